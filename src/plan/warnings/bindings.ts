// The warnings that depend only on the bindings.
import { listBindingWarnings } from '../../checks/bindings.ts';
import type { Binding } from '../../model/fabric.ts';
import { EMPTY_LIST } from '../../model/order.ts';
import { listBindingsOnVlan, findCandidate, type Candidates } from '../candidates.ts';
import type { PlanMemo } from '../memo.ts';
import type { Assignment } from '../ownership/assignments.ts';
import { mayBindingReappear, type Ownership } from '../ownership/ownership.ts';
import type { PlanInput } from '../types.ts';
import { mergeWarnings, toWarningSet, NO_WARNINGS, type WarningSet, toUnknownWarnings } from './warning-set.ts';

const DEPENDS_ON_NODE = toUnknownWarnings(['PartlyAttached', 'VlanAmbiguous']);

interface Context {
  input: PlanInput;
  candidates: Candidates;
  ownership: Ownership;
  memo: PlanMemo;
}

/** Evaluates the warnings about the settings of `binding` itself. */
export function evaluateBindingSettings(binding: Binding): WarningSet {
  const warnings = listBindingWarnings(binding);
  return warnings.length > 0
    ? toWarningSet(warnings.map((warning) => ({ ...warning, reportAaep: binding.aaep })))
    : NO_WARNINGS;
}

/** `otherBinding` is another EPG's binding on the same VLAN, or the same EPG's binding on another VLAN. */
function buildAmbiguityWarning(binding: Binding, vlan: number, otherBinding: Binding): WarningSet {
  const reportCause = otherBinding.epg === binding.epg ? binding.epg : vlan;
  return toWarningSet([{ reason: 'VlanAmbiguous', binding, otherBinding, reportAaep: binding.aaep, reportCause }]);
}

/** The arguments are only the memo key, so the same cache is returned until the visible AAEPs change. */
const createWarningCache = (_memo: PlanMemo, _aaeps: readonly string[]): Map<string, WarningSet> => new Map();

/** Thousands of bindings can share one warning. `unattachedAaeps` has a space before each AAEP name. */
function getPartlyAttachedWarning({ candidates, memo }: Context, aaep: string, unattachedAaeps: string): WarningSet {
  const cache = memo.call(createWarningCache, memo, candidates.visibleAaeps);
  const key = aaep + unattachedAaeps;
  return cache.getOrInsertComputed(key, () =>
    toWarningSet([{ reason: 'PartlyAttached', missingAaeps: unattachedAaeps.trim().split(' '), reportAaep: aaep }]),
  );
}

/** Ignores an annotated EPG on the same AAEP, which gets no NAD on `vlan` and is reported for that instead. */
function findConflictingBinding(candidates: Candidates, aaep: string, own: Binding, vlan: number): Binding | undefined {
  for (const binding of listBindingsOnVlan(candidates, aaep, vlan)) {
    if (binding.epg === own.epg) continue;
    const other = findCandidate(candidates, binding);
    if (aaep !== own.aaep || !other?.namespaces || other.vlan !== vlan) return binding;
  }
  return undefined;
}

/**
 * Evaluates the warnings that compare the binding with other bindings. `isPlaced` is whether its VMs are restricted to
 * the nodes that have its network, which makes other AAEPs irrelevant. It is `undefined` until the nodes are read.
 */
export function evaluateBindingConflicts(
  context: Context,
  { candidate, vlan }: Assignment,
  isPlaced: boolean | undefined,
): WarningSet {
  const { input, candidates, ownership, memo } = context;
  const own = candidate.binding;
  const mayRunAnywhere = isPlaced === false && candidates.aaeps.size > 1;
  let conflictingBinding = mayRunAnywhere ? undefined : findConflictingBinding(candidates, own.aaep, own, vlan);
  let otherVlanBinding: Binding | undefined;
  let unattachedAaeps = '';
  for (const aaep of mayRunAnywhere ? candidates.visibleAaeps : EMPTY_LIST) {
    conflictingBinding ??= findConflictingBinding(candidates, aaep, own, vlan);
    const sibling = candidates.aaeps.get(aaep)?.byEpg.get(own.epg);
    if (!sibling && !mayBindingReappear(input, ownership, candidate.epgNads, aaep)) unattachedAaeps += ` ${aaep}`;
    if (sibling?.vlan !== undefined && sibling.vlan !== vlan) otherVlanBinding ??= sibling.binding;
  }
  const other = conflictingBinding ?? otherVlanBinding;
  const ambiguity = other ? memo.call(buildAmbiguityWarning, own, vlan, other) : NO_WARNINGS;
  const warningSet = unattachedAaeps
    ? mergeWarnings(ambiguity, getPartlyAttachedWarning(context, own.aaep, unattachedAaeps))
    : ambiguity;
  return isPlaced === undefined || candidates.unreadAaeps.length > 0
    ? mergeWarnings(warningSet, DEPENDS_ON_NODE)
    : warningSet;
}
