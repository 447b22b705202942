// Collects warnings: conditions that need attention but do not cause a NAD to be created, changed or deleted.
import { getEpgIsolation } from '../../model/fabric.ts';
import { isFenced } from '../../model/fence.ts';
import type { Finding } from '../../model/findings/finding.ts';
import { getPreviousVlans, getNadVlan } from '../../model/nad-vlan.ts';
import { isManaged, KEY, type ManagedNad, type NadContent, type StringMap } from '../../model/nad.ts';
import { GLOBAL_NAMESPACES } from '../../model/namespace.ts';
import { EMPTY_LIST } from '../../model/order.ts';
import type { Problem } from '../../model/reason.ts';
import { getAllowRules, type Candidates, canShareNads } from '../candidates.ts';
import type { DesiredState, ExistingNad } from '../desired/desired.ts';
import type { FenceDecisions } from '../fences/fences.ts';
import { KINDS } from '../kinds/index.ts';
import type { Orphan } from '../orphans/orphans.ts';
import type { PlanMemo } from '../memo.ts';
import type { Assignment } from '../ownership/assignments.ts';
import type { Ownership } from '../ownership/ownership.ts';
import type { Restriction } from '../restrictions/restrictor.ts';
import type { VlanOwners } from '../restrictions/vlan-owners.ts';
import type { PlanInput } from '../types.ts';
import { evaluateBindingConflicts, evaluateBindingSettings } from './bindings.ts';
import { getBindingChecks, evaluateChecks, formatSubnets } from './checks.ts';
import { mergeWarnings, toWarningSet, NO_WARNINGS, type WarningSet, toUnknownWarnings } from './warning-set.ts';
import {
  type NadWarnings,
  type BindingRef,
  buildNadWarnings,
  parseWarnings,
  type NadWarningsInput,
} from './nad-warnings.ts';
import { buildFenceWarning, evaluateOldVlans, evaluateVlanReassignment, MAY_BE_REASSIGNED } from './workloads.ts';

/** By `namespace/name`. A NAD with nothing to report or update has no entry. */
export type WarningsByNad = ReadonlyMap<string, NadWarnings>;

type NadMetadata = Pick<NadContent, 'namespace' | 'annotations'>;

interface Context {
  input: PlanInput;
  candidates: Candidates;
  ownership: Ownership;
  vlanOwners: VlanOwners;
  fenceDecisions: FenceDecisions;
  memo: PlanMemo;
}

/** A NAD that serves several AAEPs can have these warnings because of any of its bindings. */
const PER_BINDING_UNKNOWN = toUnknownWarnings([
  'UntaggedBinding',
  'PrivateVlan',
  'DomainMissing',
  'VlanNotInPool',
  'FabricFault',
]);
/** The annotations of a NAD that does not exist yet. */
const NEW_NAD_ANNOTATIONS: StringMap = {};
const NOT_ISOLATED = toWarningSet([{ reason: 'IsolationUnsupported' }]);
const MAYBE_NOT_ISOLATED = toUnknownWarnings(['IsolationUnsupported']);

/** Indexes the `VlanAmbiguous` problems by VLAN. A problem has no VLAN field, so it is taken from the EPG's NADs. */
function indexVlanProblems(nads: PlanInput['nads'], reported: readonly Problem[]): Map<number | undefined, Problem> {
  const ambiguous = reported.filter(({ reason }) => reason === 'VlanAmbiguous');
  const byOwner = new Map(ambiguous.map((problem) => [`${problem.aaep} ${problem.epg}`, problem]));
  const byVlan = new Map<number | undefined, Problem>();
  for (const nad of byOwner.size > 0 ? nads.values() : EMPTY_LIST) {
    const problem = isManaged(nad) && byOwner.get(`${nad.owner.aaep} ${nad.owner.epg}`);
    const vlan = getNadVlan(nad);
    if (!problem || vlan === undefined) continue;
    // The result must not depend on the order of `nads`.
    const previous = byVlan.get(vlan);
    if (!previous || ambiguous.indexOf(problem) < ambiguous.indexOf(previous)) byVlan.set(vlan, problem);
  }
  return byVlan;
}

export function collectWarnings(
  context: Context,
  orphans: readonly Orphan[],
  { newNads, existingNads }: DesiredState,
): WarningsByNad {
  const { input, ownership, memo } = context;
  const reported = (input.monitor.kind === 'present' && input.monitor.reportedProblems) || EMPTY_LIST;
  const warningsByKey = new Map<string, NadWarnings>();
  let vlanProblems: Map<number | undefined, Problem> | undefined;
  const findVlanProblem = (key: string): Problem | undefined => {
    const nad = input.nads.get(key);
    return nad && (vlanProblems ??= indexVlanProblems(input.nads, reported)).get(getNadVlan(nad));
  };
  const addWarnings = (
    key: string,
    owner: BindingRef,
    nad: NadMetadata,
    warningSet: WarningSet,
    subnets: string | undefined,
  ): void => {
    const { [KEY.warnings]: annotation, [KEY.subnets]: storedSubnets } = nad.annotations;
    const { active, unknownReasons, needsConsumers = false } = warningSet;
    if (annotation === undefined && active.length === 0 && subnets === storedSubnets && !needsConsumers) return;
    // Unknown reasons only affect a NAD that has warnings, and the memo retains its arguments.
    const relevantUnknown = annotation === undefined ? EMPTY_LIST : unknownReasons;
    const isAmbiguityKept =
      relevantUnknown.includes('VlanAmbiguous') && parseWarnings(annotation).includes('VlanAmbiguous');
    const vlanProblem = isAmbiguityKept ? findVlanProblem(key) : undefined;
    const warningsInput: NadWarningsInput = {
      nad,
      owner,
      active,
      unknownReasons: relevantUnknown,
      needsConsumers,
      subnets,
      reported: relevantUnknown.length > 0 ? reported : EMPTY_LIST,
      vlanProblem,
    };
    warningsByKey.set(
      key,
      nad.annotations === NEW_NAD_ANNOTATIONS
        ? buildNadWarnings(warningsInput)
        : memo.callWithOptions(buildNadWarnings, nad, warningsInput),
    );
  };
  const addDesiredNad = (key: string, { candidate }: Assignment, nad: NadMetadata, warningSet: WarningSet): void =>
    addWarnings(
      key,
      candidate.binding,
      nad,
      warningSet,
      formatSubnets(getBindingChecks(input, candidate), nad.annotations[KEY.subnets]),
    );
  const addSkippedNad = (nad: ManagedNad): void =>
    addWarnings(nad.key, nad.owner, nad, evaluateSkippedNad(context, nad), nad.annotations[KEY.subnets]);

  for (const existingNad of existingNads)
    addDesiredNad(
      existingNad.nad.key,
      existingNad.assignment,
      existingNad.nad,
      evaluateExistingNad(context, existingNad),
    );
  for (const { key, assignment, namespace, restriction } of newNads) {
    if (!restriction) continue;
    const { epg } = assignment.candidate.binding;
    const warningSet = mergeWarnings(
      restriction.isFenced ? buildFenceWarning(context, undefined, epg, restriction) : NO_WARNINGS,
      evaluateAssignment(context, assignment, namespace, restriction),
    );
    addDesiredNad(key, assignment, { namespace, annotations: NEW_NAD_ANNOTATIONS }, warningSet);
  }
  for (const { nad, state } of orphans) {
    const subnets = input.checks === 'off' ? undefined : nad.annotations[KEY.subnets];
    if (state === 'delayed' || state === 'undecided') addSkippedNad(nad);
    else addWarnings(nad.key, nad.owner, nad, evaluateOutOfSyncNad(context, nad), subnets);
  }
  for (const nad of ownership.unevaluatedNads) addSkippedNad(nad);
  for (const { nads } of ownership.reservations.keys()) for (const nad of nads) addSkippedNad(nad);
  return warningsByKey;
}

/** Adds the fence warning. If the fence's cause is known, the stored `VlanReassigned` message is not reused. */
function addFenceWarning(
  context: Context,
  nad: ManagedNad,
  warningSet: WarningSet,
  restriction = context.fenceDecisions.get(nad)?.restriction,
): WarningSet {
  if (!restriction || (!restriction.isFenced && !isFenced(nad))) return warningSet;
  const unknownReasons = warningSet.unknownReasons.filter((reason) => reason !== 'VlanReassigned');
  const otherWarnings = { ...warningSet, unknownReasons };
  return restriction.isFenced
    ? mergeWarnings(otherWarnings, buildFenceWarning(context, nad.key, nad.owner.epg, restriction))
    : otherWarnings;
}

/** A skipped NAD keeps its stored warnings. */
const evaluateSkippedNad = (context: Context, nad: ManagedNad): WarningSet =>
  addFenceWarning(context, nad, toUnknownWarnings(parseWarnings(nad.annotations[KEY.warnings])));

/** Evaluates a NAD that is out of sync, whether it is desired or orphaned. */
function evaluateOutOfSyncNad(context: Context, nad: ManagedNad): WarningSet {
  const oldVlans = getPreviousVlans(nad);
  const warningSet = oldVlans ? evaluateOldVlans(context, nad, oldVlans, [nad.owner.aaep]) : NO_WARNINGS;
  if (context.fenceDecisions.get(nad)?.restriction.isFenced) return addFenceWarning(context, nad, warningSet);
  return mergeWarnings(warningSet, evaluateVlanReassignment(context, nad));
}

function evaluateExistingNad(
  context: Context,
  { nad, assignment, content, permission, restriction: desiredRestriction, warnings, oldVlans }: ExistingNad,
): WarningSet {
  const restriction = content ? desiredRestriction : context.fenceDecisions.get(nad)?.restriction;
  const assignmentWarnings = evaluateAssignment(context, assignment, nad.namespace, desiredRestriction ?? restriction);
  const isolationWarnings = evaluateIsolation(context.input, nad, content ? undefined : nad.link.kind);
  if (permission.state === 'rejected') {
    const ownWarnings = mergeWarnings(
      toWarningSet(warnings.filter(({ reason }) => reason !== permission.finding.reason)),
      isolationWarnings,
    );
    return mergeWarnings(mergeWarnings(ownWarnings, evaluateOutOfSyncNad(context, nad)), assignmentWarnings);
  }
  let warningSet = mergeWarnings(toWarningSet(warnings), isolationWarnings);
  if (restriction?.hasSuccessor) warningSet = mergeWarnings(warningSet, evaluateVlanReassignment(context, nad));
  // The successor that a stored warning names may be on an unread AAEP.
  else if (context.candidates.unreadAaeps.length > 0 && !isFenced(nad))
    warningSet = mergeWarnings(warningSet, MAY_BE_REASSIGNED);
  if (oldVlans) {
    const servedAaeps = [assignment.candidate, ...assignment.alsoServes].map(({ binding }) => binding.aaep);
    const originalAaep = (content ?? nad).annotations[KEY.reboundFrom];
    warningSet = mergeWarnings(
      warningSet,
      evaluateOldVlans(
        context,
        nad,
        oldVlans,
        originalAaep === undefined ? servedAaeps : [...servedAaeps, originalAaep],
      ),
    );
  }
  return mergeWarnings(
    restriction?.isFenced ? addFenceWarning(context, nad, warningSet, restriction) : warningSet,
    assignmentWarnings,
  );
}

/** `kind` is passed for a NAD that keeps its current kind in this plan. */
function evaluateIsolation({ rules, fabric }: PlanInput, { owner }: ManagedNad, kind = rules.network.type): WarningSet {
  const isolation = KINDS[kind].canIsolate ? 'open' : getEpgIsolation(fabric, owner.epg);
  return isolation === 'open' ? NO_WARNINGS : isolation === 'isolated' ? NOT_ISOLATED : MAYBE_NOT_ISOLATED;
}

function checkSharedNamespace(namespace: string): Finding | undefined {
  const isGlobal = GLOBAL_NAMESPACES.includes(namespace);
  const isShared = isGlobal || namespace.startsWith('kube-') || namespace.startsWith('openshift-');
  return isShared ? { reason: 'SharedNamespace', namespace, isGlobal } : undefined;
}

/** Evaluates the warnings that a NAD has because of its bindings and its namespace. */
function evaluateAssignment(
  context: Context,
  assignment: Assignment,
  namespace: string,
  restriction: Restriction | undefined,
): WarningSet {
  const { input, candidates } = context;
  const { candidate, alsoServes } = assignment;
  let warningSet = evaluateBindingSettings(candidate.binding);
  warningSet = mergeWarnings(
    warningSet,
    evaluateBindingConflicts(context, assignment, restriction ? restriction.isEnforced : false),
  );
  warningSet = mergeWarnings(warningSet, evaluateChecks(candidate, getBindingChecks(input, candidate)));
  for (const other of alsoServes)
    warningSet = mergeWarnings(
      mergeWarnings(warningSet, evaluateBindingSettings(other.binding)),
      evaluateChecks(other, getBindingChecks(input, other)),
    );
  if (candidates.unreadAaeps.length > 0 && canShareNads(input))
    warningSet = mergeWarnings(warningSet, PER_BINDING_UNKNOWN);
  const sharedNamespaceFinding = getAllowRules(input.monitor) ? undefined : checkSharedNamespace(namespace);
  return sharedNamespaceFinding ? mergeWarnings(warningSet, toWarningSet([sharedNamespaceFinding])) : warningSet;
}
