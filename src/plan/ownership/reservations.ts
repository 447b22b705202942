// Finds VLANs that appear to be free but may still belong to another EPG.
import type { FabricReads } from '../../model/fabric.ts';
import { getAnnotatedVlan } from '../../model/nad-vlan.ts';
import { type ManagedNad, getSyncState } from '../../model/nad.ts';
import { getAllowRules, type Candidates, isNadDisallowed } from '../candidates.ts';
import { computeRemainingDelayMs } from '../removal-timing.ts';
import { mergeReads, findStaleReads } from '../reads.ts';
import type { PlanInput } from '../types.ts';
import type { Assignment } from './assignments.ts';
import type { OwnershipEvaluation } from './evaluate.ts';
import { hasVlanPrecedence } from './precedence.ts';

/** A temporary condition that keeps a VLAN's owner from using the VLAN. */
export interface VlanReservation {
  /** Another EPG's NAD on that VLAN, which is in its removal delay or whose removal awaits fresh reads. */
  nad: ManagedNad | undefined;
  /** The reads that are required first. */
  reads: FabricReads | undefined;
}

export type VlanReservations = ReadonlyMap<Assignment, VlanReservation>;

export function findVlanReservations(
  input: PlanInput,
  candidates: Candidates,
  { removals }: OwnershipEvaluation,
  assignments: readonly Assignment[],
): VlanReservations {
  const allow = getAllowRules(input.monitor);
  const reservingOrphans = [...removals].filter(
    ([nad]) => hasVlanPrecedence(nad) && !isNadDisallowed(allow, input.namespaces, nad),
  );
  const orphansByVlan = Map.groupBy(reservingOrphans, ([nad]) => getAnnotatedVlan(nad));
  const reservations = new Map<Assignment, VlanReservation>();
  for (const assignment of assignments) {
    const { candidate, vlan, nads, missingNamespaces } = assignment;
    const { aaep, epg } = candidate.binding;
    const vlanBindings = candidates.aaeps.get(aaep)?.byVlan.get(vlan) ?? [];
    if ((vlanBindings.length < 2 && !orphansByVlan.has(vlan)) || nads.length + missingNamespaces.length === 0) continue;
    if (nads.some((nad) => getAnnotatedVlan(nad) === vlan && getSyncState(nad) === 'in-sync')) continue;

    const otherEpgOrphans =
      orphansByVlan.get(vlan)?.filter(([{ owner }]) => owner.aaep === aaep && owner.epg !== epg) ?? [];
    const delayed = otherEpgOrphans.find(([nad, removal]) => computeRemainingDelayMs(input, nad, removal) > 0);
    const awaitingReads = otherEpgOrphans.filter(
      ([nad, removal]) => getSyncState(nad) === 'in-sync' && findStaleReads(input.fresh, removal.preconditions),
    );
    // The annotation list is paginated and can change between pages, so an EPG that it omits may still be annotated.
    const epgs = vlanBindings.map((binding) => binding.epg).filter((dn) => !input.fabric.epgs.has(dn));
    if (delayed) reservations.set(assignment, { nad: delayed[0], reads: { epgs } });
    else if (awaitingReads.length + epgs.length > 0) {
      const reads = mergeReads([{ epgs }, ...awaitingReads.map(([, { preconditions }]) => preconditions)]);
      reservations.set(assignment, { nad: awaitingReads[0]?.[0], reads });
    }
  }
  return reservations;
}
