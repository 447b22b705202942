// Determines which binding has precedence on each VLAN, and which NADs are orphaned.
import type { ManagedNad } from '../../model/nad.ts';
import { compareByKey, EMPTY_LIST } from '../../model/order.ts';
import {
  getAllowRules,
  findCandidate,
  type Candidates,
  isNamespaceActive,
  isEligible,
  isNadDisallowed,
} from '../candidates.ts';
import type { Candidate, PlanInput, Removal } from '../types.ts';
import { shouldTripCircuitBreaker, markRemovalUnconfirmed } from './circuit-breaker.ts';
import { selectCandidates } from './precedence.ts';
import { findRemoval, buildOverlapRemoval } from './removals.ts';

export interface OwnershipEvaluation {
  /** By AAEP, then by VLAN. */
  selectedCandidates: ReadonlyMap<string, ReadonlyMap<number, Candidate>>;
  /** Sorted by NAD key. */
  removals: ReadonlyMap<ManagedNad, Removal>;
  /** NADs of an unread AAEP or in a terminating namespace, and `Candidates.excessNads`; all if the annotations are unread. */
  unevaluatedNads: readonly ManagedNad[];
}

interface AaepEvaluation {
  selectedCandidates: ReadonlyMap<number, Candidate>;
  removals: ReadonlyMap<ManagedNad, Removal>;
}

export const getSelectedCandidate = (
  { selectedCandidates }: OwnershipEvaluation,
  aaep: string,
  vlan: number | undefined,
): Candidate | undefined => (vlan === undefined ? undefined : selectedCandidates.get(aaep)?.get(vlan));

/** Whether `candidate` should have a NAD in each of its allowed namespaces. */
export const isBindingDesired = (
  input: PlanInput,
  evaluation: OwnershipEvaluation,
  candidate: Candidate,
): candidate is Candidate & { vlan: number } =>
  getSelectedCandidate(evaluation, candidate.binding.aaep, candidate.vlan) === candidate &&
  isEligible(input, candidate);

export function evaluateOwnership(input: PlanInput, candidates: Candidates): OwnershipEvaluation {
  const canEvaluate = ({ namespace, owner }: ManagedNad): boolean =>
    !input.fabric.areAnnotationsUnread &&
    isNamespaceActive(input.namespaces, namespace) &&
    !candidates.unreadAaeps.includes(owner.aaep);
  const nadsByAaep = Map.groupBy(candidates.nads, (nad) => (canEvaluate(nad) ? nad.owner.aaep : undefined));
  const aaeps = [...new Set([...candidates.visibleAaeps, ...nadsByAaep.keys()])].filter((aaep) => aaep !== undefined);
  const evaluations = aaeps.map((aaep) => ({
    aaep,
    ...evaluateAaep(input, candidates, aaep, nadsByAaep.get(aaep) ?? EMPTY_LIST),
  }));
  return {
    selectedCandidates: new Map(evaluations.map(({ aaep, selectedCandidates }) => [aaep, selectedCandidates])),
    removals: new Map(evaluations.flatMap(({ removals }) => [...removals]).sort(([a], [b]) => compareByKey(a, b))),
    unevaluatedNads: [...(nadsByAaep.get(undefined) ?? EMPTY_LIST), ...candidates.excessNads].sort(compareByKey),
  };
}

function evaluateAaep(
  input: PlanInput,
  candidates: Candidates,
  aaep: string,
  nads: readonly ManagedNad[],
): AaepEvaluation {
  const initial = resolveOwnersAndRemovals(input, candidates, aaep, nads, false);
  const allow = getAllowRules(input.monitor);
  const orphanCount = [...initial.removals.keys()].filter(
    (nad) => !isNadDisallowed(allow, input.namespaces, nad),
  ).length;
  const countDesiredNads = (): number => {
    const eligibleOwners = [...initial.selectedCandidates.values()].filter((candidate) => isEligible(input, candidate));
    const desiredCount = eligibleOwners.reduce((count, { allowedNamespaces }) => count + allowedNamespaces.length, 0);
    return Math.max(nads.length - initial.removals.size, desiredCount);
  };
  // An open circuit makes more removals unconfirmed. Those NADs keep their precedence, so ownership is recomputed.
  return shouldTripCircuitBreaker(input, aaep, orphanCount, countDesiredNads)
    ? resolveOwnersAndRemovals(input, candidates, aaep, nads, true)
    : initial;
}

function resolveOwnersAndRemovals(
  input: PlanInput,
  candidates: Candidates,
  aaep: string,
  nads: readonly ManagedNad[],
  isCircuitOpen: boolean,
): AaepEvaluation {
  const removals = new Map<ManagedNad, Removal>();
  for (const nad of nads) {
    const removal = findRemoval(input, candidates, nad);
    if (removal) removals.set(nad, markRemovalUnconfirmed(input, nad, removal, isCircuitOpen));
  }
  const bindings = candidates.aaeps.get(aaep)?.byEpg.values() ?? EMPTY_LIST;
  const selectedCandidates = selectCandidates(
    input,
    candidates,
    bindings,
    (nad) => removals.get(nad)?.confidence === 'unconfirmed',
  );
  for (const nad of nads) {
    const ownCandidate = findCandidate(candidates, nad.owner);
    if (ownCandidate?.vlan === undefined || removals.has(nad)) continue;
    const vlanOwner = selectedCandidates.get(ownCandidate.vlan);
    if (vlanOwner && vlanOwner !== ownCandidate)
      removals.set(
        nad,
        markRemovalUnconfirmed(
          input,
          nad,
          buildOverlapRemoval(input, nad, ownCandidate.vlan, vlanOwner.binding),
          isCircuitOpen,
        ),
      );
  }
  return { selectedCandidates, removals };
}
