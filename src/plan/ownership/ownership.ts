import type { ManagedNad } from '../../model/nad.ts';
import type { Candidates } from '../candidates.ts';
import { computeRemainingDelayMs } from '../removal-timing.ts';
import type { PlanMemo } from '../memo.ts';
import type { PlanInput } from '../types.ts';
import { assignNads, type Assignment } from './assignments.ts';
import { findVlanReservations, type VlanReservations } from './reservations.ts';
import { evaluateOwnership, type OwnershipEvaluation } from './evaluate.ts';
import { type Rebinds, planRebinds } from './rebind.ts';
import { applyNaming } from './readable-naming.ts';

/** Which binding each VLAN and each NAD belongs to. */
export interface Ownership extends OwnershipEvaluation {
  rebinds: Rebinds;
  assignments: readonly Assignment[];
  reservations: VlanReservations;
}

export function resolveOwnership(input: PlanInput, candidates: Candidates, memo: PlanMemo): Ownership {
  const evaluation = evaluateOwnership(input, candidates);
  const rebinds = planRebinds(input, candidates, evaluation, memo);
  const hashedAssignments = assignNads(input, candidates, evaluation, rebinds, memo);
  const assignments = applyNaming(input, candidates, rebinds, hashedAssignments, memo);
  return {
    ...evaluation,
    rebinds,
    assignments,
    reservations: findVlanReservations(input, candidates, evaluation, assignments),
  };
}

/** Whether the EPG's binding on `aaep` was removed within the removal delay, and so may be about to be recreated. */
export function mayBindingReappear(
  input: PlanInput,
  { removals }: Ownership,
  epgNads: readonly ManagedNad[],
  aaep: string,
): boolean {
  if (removals.size === 0) return false;
  for (const nad of epgNads) {
    const removal = nad.owner.aaep === aaep ? removals.get(nad) : undefined;
    if (removal && computeRemainingDelayMs(input, nad, removal) > 0) return true;
  }
  return false;
}
