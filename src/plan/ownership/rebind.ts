// Rebinds a NAD to its EPG's binding on another AAEP instead of deleting it.
import type { FabricReads } from '../../model/fabric.ts';
import { getMonitoredAaeps } from '../../model/monitor.ts';
import { getNadVlan } from '../../model/nad-vlan.ts';
import type { ManagedNad } from '../../model/nad.ts';
import { EMPTY_LIST } from '../../model/order.ts';
import type { RemovalReason } from '../../model/reason.ts';
import { listBindingsOnVlan, findCandidate, type Candidates, canShareNads } from '../candidates.ts';
import { computeRemainingDelayMs, computeGracePeriodEnd } from '../removal-timing.ts';
import type { PlanMemo } from '../memo.ts';
import { mergeReads } from '../reads.ts';
import type { Candidate, PlanInput, Removal } from '../types.ts';
import { isBindingDesired, type OwnershipEvaluation } from './evaluate.ts';
import { getHashedName, isReclaimable, getOriginalAaep } from './names.ts';

export type RebindTarget = Candidate & { vlan: number };

export interface Rebind {
  target: RebindTarget;
  /** `after-delay` is after the removal delay, or once every monitored AAEP has been read. */
  timing: 'now' | 'after-delay' | 'after-grace-period';
  /** The reads that must be fresh for the write. */
  preconditions: FabricReads;
}

export type Rebinds = ReadonlyMap<ManagedNad, Rebind>;

const BINDING_MISSING_REASONS: readonly RemovalReason[] = ['AaepRemovedFromCR', 'AaepNotFound', 'AaepEpgDetached'];
const BINDING_UNUSABLE_REASONS: readonly RemovalReason[] = [
  'InvalidVlan',
  'AaepEpgAttachedWithVlanInUse',
  'AaepEpgAttachedWithOverlappingVlan',
];

/** Under readable naming a NAD serves all its EPG's bindings on its VLAN, so an unusable binding also qualifies. */
export const allowsRebind = (input: PlanInput, { reason }: Removal): boolean =>
  BINDING_MISSING_REASONS.includes(reason) || (canShareNads(input) && BINDING_UNUSABLE_REASONS.includes(reason));

/** Whether a NAD that is orphaned for `reason` can be rebound under at least one naming mode. */
export const isRebindableReason = (reason: string): boolean =>
  [BINDING_MISSING_REASONS, BINDING_UNUSABLE_REASONS].some((reasons) => reasons.includes(reason as RemovalReason));

export function planRebinds(
  input: PlanInput,
  candidates: Candidates,
  evaluation: OwnershipEvaluation,
  memo: PlanMemo,
): Rebinds {
  const rebinds = new Map<ManagedNad, Rebind>();
  for (const [nad, removal] of evaluation.removals) {
    if (!allowsRebind(input, removal) || nad.deleting) continue;
    const rebind = chooseRebind(input, candidates, nad, removal, listRebindTargets(input, candidates, evaluation, nad));
    if (rebind) rebinds.set(nad, rebind);
  }
  for (const target of candidates.items) {
    for (const nad of listReclaimedNads(memo, target)) {
      if (candidates.unreadAaeps.includes(nad.owner.aaep) || !isBindingDesired(input, evaluation, target)) continue;
      rebinds.set(nad, { target, timing: 'now', preconditions: { bindings: [target.binding] } });
    }
  }
  return rebinds;
}

/** Lists the EPG's bindings on other AAEPs that require a NAD in the namespace of `nad`, in the monitor's order. */
function listRebindTargets(
  input: PlanInput,
  candidates: Candidates,
  evaluation: OwnershipEvaluation,
  nad: ManagedNad,
): RebindTarget[] {
  return getMonitoredAaeps(input.monitor).flatMap((aaep) => {
    const candidate = aaep === nad.owner.aaep ? undefined : findCandidate(candidates, { aaep, epg: nad.owner.epg });
    return candidate &&
      isBindingDesired(input, evaluation, candidate) &&
      candidate.allowedNamespaces.includes(nad.namespace)
      ? candidate
      : [];
  });
}

function chooseRebind(
  input: PlanInput,
  candidates: Candidates,
  nad: ManagedNad,
  removal: Removal,
  targets: readonly RebindTarget[],
): Rebind | undefined {
  const isDelayed = computeRemainingDelayMs(input, nad, removal) > 0;
  const sameVlanTarget = targets.find(({ vlan }) => vlan === getNadVlan(nad));
  if (sameVlanTarget) {
    // Reading the other AAEPs only detects a typo in the monitor, and this NAD is rebound in either case.
    const removalReads = removal.reason === 'AaepRemovedFromCR' ? undefined : removal.preconditions;
    const preconditions = mergeReads([removalReads, { bindings: [sameVlanTarget.binding] }]);
    return { target: sameVlanTarget, timing: isDelayed ? 'after-delay' : 'now', preconditions };
  }
  if (!BINDING_MISSING_REASONS.includes(removal.reason)) return undefined;
  // The NAD's VMs may run on any rack, so no other EPG may have the new VLAN on any monitored AAEP.
  const aaeps = getMonitoredAaeps(input.monitor);
  const isVlanFree = ({ vlan }: RebindTarget): boolean =>
    aaeps.every((aaep) => listBindingsOnVlan(candidates, aaep, vlan).every(({ epg }) => epg === nad.owner.epg));
  const target = targets.find(isVlanFree);
  if (!target) return undefined;
  const isInGracePeriod = (computeGracePeriodEnd(input, nad, removal) ?? -Infinity) > input.now;
  const timing = isInGracePeriod
    ? 'after-grace-period'
    : isDelayed || candidates.unreadAaeps.length > 0
      ? 'after-delay'
      : 'now';
  return { target, timing, preconditions: mergeReads([removal.preconditions, { aaeps }]) };
}

/** Lists the NADs that have this binding's hashed name and were rebound only because this binding was missing. */
function listReclaimedNads(memo: PlanMemo, candidate: Candidate): readonly ManagedNad[] {
  const { binding, epgNads } = candidate;
  let reclaimed: readonly ManagedNad[] = EMPTY_LIST;
  for (const nad of epgNads) {
    const hasHashedName = nad.owner.aaep !== binding.aaep && nad.name === getHashedName(memo, binding);
    if (hasHashedName && canReclaim(memo, nad, candidate)) reclaimed = [...reclaimed, nad];
  }
  return reclaimed;
}

function canReclaim(memo: PlanMemo, nad: ManagedNad, { binding, nads, allowedNamespaces }: Candidate): boolean {
  if (nad.deleting || !allowedNamespaces.includes(nad.namespace)) return false;
  // Releases before 0.2 did not record a NAD's original AAEP, and gave a recreated binding a NAD with another name.
  const hasOwnNad = nads.some((ownNad) => ownNad.namespace === nad.namespace && !isReclaimable(memo, ownNad, binding));
  return getOriginalAaep(nad) === binding.aaep || !hasOwnNad;
}
