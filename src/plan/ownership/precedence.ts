import { getAnnotatedVlan } from '../../model/nad-vlan.ts';
import { KEY, type ManagedNad, getSyncState } from '../../model/nad.ts';
import { REMOVAL_REASONS } from '../../model/reason.ts';
import { parseTimestamp } from '../../model/time.ts';
import { findCandidate, type Candidates, isEligible, canShareNads } from '../candidates.ts';
import type { Candidate, PlanInput } from '../types.ts';

/** A lower value takes precedence. */
const PRECEDENCE = {
  inSync: 0,
  wasInSync: 1,
  onVlan: 2,
  rebindingNad: 3,
  sharedNad: 4,
  anyNad: 5,
  formerVlan: 6,
  noNad: 7,
};

/** Whether the NAD was last marked because its update had to wait, not because it was orphaned. */
export function isMarkedAsWaiting({ annotations }: ManagedNad): boolean {
  const reason = annotations[KEY.syncReason];
  return reason !== undefined && !(reason in REMOVAL_REASONS);
}

/** Whether the NAD is in sync, or is out of sync only because its update waits or its removal is unconfirmed. */
export function hasVlanPrecedence(nad: ManagedNad): boolean {
  if (getSyncState(nad) === 'in-sync') return true;
  const { [KEY.staleSince]: staleSince, [KEY.lostPrecedence]: lostPrecedence } = nad.annotations;
  return isMarkedAsWaiting(nad) || (staleSince !== undefined && !lostPrecedence);
}

function computePrecedence(input: PlanInput, allCandidates: Candidates, candidate: Candidate, vlan: number): number {
  if (candidate.vlan !== vlan) return PRECEDENCE.formerVlan;
  const computeNadPrecedence = (nad: ManagedNad): number => {
    const isOnVlan = getAnnotatedVlan(nad) === vlan;
    if (nad.owner.aaep === candidate.binding.aaep) {
      if (!isOnVlan) return PRECEDENCE.anyNad;
      return getSyncState(nad) === 'in-sync'
        ? PRECEDENCE.inSync
        : hasVlanPrecedence(nad)
          ? PRECEDENCE.wasInSync
          : PRECEDENCE.onVlan;
    }
    // Under readable naming, the EPG's NAD of another AAEP also serves this binding. A NAD without its own binding
    // would be deleted unless it is rebound to this one, so it takes precedence over a NAD that still has one.
    if (!canShareNads(input) || !isOnVlan || !hasVlanPrecedence(nad)) return PRECEDENCE.noNad;
    return allCandidates.unreadAaeps.includes(nad.owner.aaep) || findCandidate(allCandidates, nad.owner)
      ? PRECEDENCE.sharedNad
      : PRECEDENCE.rebindingNad;
  };
  return candidate.epgNads.reduce((best, nad) => Math.min(best, computeNadPrecedence(nad)), PRECEDENCE.noNad);
}

function hasHigherPrecedence(
  input: PlanInput,
  allCandidates: Candidates,
  a: Candidate,
  b: Candidate,
  vlan: number,
): boolean {
  const [precedenceA, precedenceB] = [
    computePrecedence(input, allCandidates, a, vlan),
    computePrecedence(input, allCandidates, b, vlan),
  ];
  if (precedenceA !== precedenceB) return precedenceA < precedenceB;
  // A binding that was never modified has the `modTs` "never", and counts as the oldest.
  const [timeA, timeB] = [parseTimestamp(a.binding.modTs) ?? -Infinity, parseTimestamp(b.binding.modTs) ?? -Infinity];
  return timeA === timeB ? a.binding.dn < b.binding.dn : timeA < timeB;
}

/**
 * Selects the binding with precedence on each VLAN of one AAEP. A binding whose NAD has an unconfirmed removal still competes. If its
 * encap is unusable, it competes for its NAD's VLAN, but only against EPGs that have no NAD.
 */
export function selectCandidates(
  input: PlanInput,
  allCandidates: Candidates,
  candidates: Iterable<Candidate>,
  isUnconfirmed: (nad: ManagedNad) => boolean,
): Map<number, Candidate> {
  const selectedCandidates = new Map<number, Candidate>();
  const addCandidate = (candidate: Candidate, vlan: number | undefined): void => {
    if (vlan === undefined) return;
    const currentOwner = selectedCandidates.get(vlan);
    if (!currentOwner || hasHigherPrecedence(input, allCandidates, candidate, currentOwner, vlan))
      selectedCandidates.set(vlan, candidate);
  };
  for (const candidate of candidates) {
    if (isEligible(input, candidate)) addCandidate(candidate, candidate.vlan);
    else {
      for (const nad of candidate.epgNads) {
        if (nad.owner.aaep === candidate.binding.aaep && isUnconfirmed(nad))
          addCandidate(candidate, candidate.vlan ?? getAnnotatedVlan(nad));
      }
    }
  }
  return selectedCandidates;
}
