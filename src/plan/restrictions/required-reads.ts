// The reads that setting or lifting a restriction requires.
import type { Claim } from '../../model/claims.ts';
import type { FabricReads } from '../../model/fabric.ts';
import type { Eligibility, EligibilityContext } from './eligibility.ts';
import { isUsableOn, type RestrictionRequest, type StoredRestriction } from './request.ts';

/** A fabric can have 100,000 static paths, so they are read only for a VLAN that may have another owner. */
export function needsPathClaims(
  { input, vlanOwners }: EligibilityContext,
  { owner, vlan }: RestrictionRequest,
  { conflicts }: Eligibility,
): boolean {
  const isDeployed = (claim: Claim): boolean =>
    claim.kind === 'binding' && claim.claimant === owner.epg && !vlanOwners.hasFault(claim);
  const lacksBinding = (aaep: string): boolean =>
    input.fabric.aaeps.get(aaep)?.isVisible === true && !vlanOwners.listClaims(aaep, vlan).some(isDeployed);
  return conflicts.length > 0 || vlanOwners.aaeps.some(lacksBinding);
}

/** Whether a first read of the nodes, the faults or an unmonitored AAEP is in progress and not yet overdue. */
export function isLoadingOwners({ input: { racks, claims, fabric }, vlanOwners }: EligibilityContext): boolean {
  const isLoading = (aaep: string): boolean =>
    !fabric.aaeps.has(aaep) && !vlanOwners.monitoredAaeps.includes(aaep) && claims?.failedAaeps.has(aaep) === false;
  return racks?.state === 'loading' || claims?.faults === 'loading' || vlanOwners.aaeps.some(isLoading);
}

/** A fence depends on the bindings of the NAD's EPG and of `conflict`, and on no annotation. */
export function listFenceReads(
  { input, vlanOwners }: EligibilityContext,
  { owner }: RestrictionRequest,
  { kind, aaep, claimant }: Claim,
): FabricReads {
  const ownView = vlanOwners.aaeps.includes(owner.aaep) ? input.fabric.aaeps.get(owner.aaep) : undefined;
  const bindings = [{ aaep, epg: owner.epg }];
  if (kind === 'binding') bindings.push({ aaep, epg: claimant });
  if (ownView?.isVisible) bindings.push(owner);
  return { bindings, aaeps: ownView?.isVisible === false ? [owner.aaep] : [] };
}

/** Returns `undefined` if `next` lifts no part of `stored`. A lift also requires fresh paths and faults. */
export function listLiftReads(
  { input, vlanOwners }: EligibilityContext,
  { successors }: Eligibility,
  stored: StoredRestriction,
  next: StoredRestriction,
): FabricReads | undefined {
  if (next.isFenced) return undefined;
  const isUncontested =
    ((stored.isFenced || stored.isLabelled) && !next.isLabelled) ||
    (stored.placement?.isExclusive === true && !next.placement?.isExclusive);
  if (!isUncontested && !stored.isFenced && stored.placement === next.placement) return undefined;
  const { aaeps, monitoredAaeps } = vlanOwners;
  const added = aaeps.filter(
    (aaep) => isUsableOn(next, aaep, monitoredAaeps) && !isUsableOn(stored, aaep, monitoredAaeps),
  );
  if (!isUncontested && added.length === 0) return undefined;
  const dependencies = isUncontested || successors.length > 0 ? aaeps : added;
  return { aaeps: dependencies.filter((aaep) => input.fabric.aaeps.has(aaep)), epgs: successors };
}
