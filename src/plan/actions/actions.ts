// Builds a plan's actions and required reads. This is the only module that defers a write because the monitor is
// paused or `isDeferred` is true for the NAD.
import type { Action } from '../../model/action.ts';
import { getBindingKey, type FabricReads } from '../../model/fabric.ts';
import { compareByKey, EMPTY_LIST } from '../../model/order.ts';
import type { Candidates } from '../candidates.ts';
import type { DesiredState } from '../desired/desired.ts';
import type { FenceDecisions } from '../fences/fences.ts';
import type { Orphan } from '../orphans/orphans.ts';
import type { Ownership } from '../ownership/ownership.ts';
import { findStaleReads } from '../reads.ts';
import type { RequiredReads, Plan, PlanInput } from '../types.ts';
import type { WarningsByNad } from '../warnings/warnings.ts';
import { buildFenceAction, buildRestrictingAction, type NadStep } from './steps.ts';
import { planOrphanStep } from './orphan-steps.ts';
import { planUpdateStep, planCreateStep } from './desired-steps.ts';

/** The results of the earlier planning stages. */
export interface Decisions {
  candidates: Candidates;
  ownership: Ownership;
  orphans: readonly Orphan[];
  desired: DesiredState;
  fenceDecisions: FenceDecisions;
  warnings: WarningsByNad;
}

function buildSteps(input: PlanInput, { ownership, orphans, desired, fenceDecisions, warnings }: Decisions): NadStep[] {
  const steps: NadStep[] = [];
  const addStep = (step: NadStep | undefined): void => {
    const { action } = step ?? {};
    const fallback =
      action && action.action !== 'create' && buildRestrictingAction(action.before, fenceDecisions.get(action.before));
    if (step && action && fallback) steps.push({ ...step, action: { ...action, fallback } });
    else if (step && (action ?? step.reads ?? step.needsConsumers)) steps.push(step);
  };
  for (const newNad of desired.newNads) addStep(planCreateStep(newNad, warnings.get(newNad.key), input.now));
  for (const existingNad of desired.existingNads)
    addStep(planUpdateStep(input, existingNad, fenceDecisions.get(existingNad.nad), warnings.get(existingNad.nad.key)));
  for (const orphan of orphans)
    addStep(planOrphanStep(input, orphan, fenceDecisions.get(orphan.nad), warnings.get(orphan.nad.key)));
  for (const nad of [...ownership.unevaluatedNads, ...[...ownership.reservations.keys()].flatMap(({ nads }) => nads)])
    addStep({ key: nad.key, action: buildFenceAction(nad, fenceDecisions.get(nad), warnings.get(nad.key)) });
  for (const { nad, restriction } of desired.existingNads)
    if (restriction?.reads) addStep({ key: nad.key, reads: restriction.reads });
  for (const [{ key }, { restriction }] of fenceDecisions) addStep({ key, reads: restriction.reads });
  return steps;
}

/** Lists the reads that the evaluation results depend on, even if no write is planned. */
function listEvaluationReads(
  { fabric, fresh }: PlanInput,
  { candidates, ownership, orphans }: Decisions,
): FabricReads[] {
  const epgs = orphans
    .flatMap(({ removal }) => removal.preconditions.epgs ?? EMPTY_LIST)
    .filter((dn) => !fabric.epgs.has(dn));
  const reservationReads = [...ownership.reservations.values()].flatMap(
    ({ reads }) => findStaleReads(fresh, reads) ?? [],
  );
  const awaitedReads = orphans.flatMap((orphan) => ('awaitedReads' in orphan && orphan.awaitedReads) || []);
  return [{ aaeps: candidates.unreadAaeps, epgs }, ...reservationReads, ...awaitedReads];
}

function buildRequiredReads(
  { fabric }: PlanInput,
  reads: readonly FabricReads[],
  consumers: RequiredReads['consumers'],
): RequiredReads {
  const aaeps = new Set(reads.flatMap((read) => read.aaeps ?? EMPTY_LIST));
  const bindings = reads
    .flatMap((read) => read.bindings ?? EMPTY_LIST)
    .filter(
      (bindingRead) =>
        !aaeps.has(bindingRead.aaep) || (bindingRead.isAbsenceSufficient && !fabric.aaeps.has(bindingRead.aaep)),
    );
  return {
    aaeps,
    bindings: new Map(bindings.map((bindingRead) => [getBindingKey(bindingRead), bindingRead])),
    epgs: new Set(reads.flatMap((read) => read.epgs ?? EMPTY_LIST)),
    annotations: reads.some((read) => read.annotations),
    consumers,
  };
}

export function planActions(
  input: PlanInput,
  decisions: Decisions,
): Pick<Plan, 'actions' | 'requiredReads' | 'deferredKeys'> {
  const { monitor, isDeferred } = input;
  const steps = buildSteps(input, decisions);
  const isPaused = monitor.kind === 'present' && monitor.paused;
  const deferredKeys = new Set(steps.filter(({ key }) => isPaused || isDeferred?.(key)).map(({ key }) => key));
  const activeSteps = steps.filter(({ key }) => !deferredKeys.has(key));
  const needsSearchForWarning =
    decisions.desired.existingNads.some(
      ({ consumerSearch, restriction }) => consumerSearch === 'for-warning' || restriction?.needsConsumers,
    ) ||
    decisions.fenceDecisions.values().some(({ restriction }) => restriction.needsConsumers) ||
    [...decisions.warnings.values()].some(({ needsConsumers }) => needsConsumers);
  const consumers = activeSteps.some(({ needsConsumers }) => needsConsumers)
    ? 'for-write'
    : needsSearchForWarning && 'for-warning';
  const reads = activeSteps.map((step) => step.reads).filter((read) => read !== undefined);
  return {
    actions: activeSteps
      .map(({ action }): Action | undefined => action)
      .filter((action) => action !== undefined)
      .sort(compareByKey),
    requiredReads: buildRequiredReads(input, [...listEvaluationReads(input, decisions), ...reads], consumers),
    deferredKeys,
  };
}
