import type { Action } from '../../model/action.ts';
import { KEY, type NadContent } from '../../model/nad.ts';
import { isInUse } from '../../model/usage.ts';
import { buildPruneEvent } from '../events.ts';
import { isPruneApproved } from '../removal-timing.ts';
import { withAnnotations, hasContentChanged } from '../changes.ts';
import { buildNewNad } from '../desired/content.ts';
import type { ExistingNad, NewNad } from '../desired/desired.ts';
import type { FenceDecision } from '../fences/fences.ts';
import { defineLazyFields } from '../lazy.ts';
import { findStaleReads } from '../reads.ts';
import { applyRestriction, getFenceEvent } from '../restrictions/content.ts';
import type { PlanInput } from '../types.ts';
import { toWarningEvents, type NadWarnings } from '../warnings/nad-warnings.ts';
import { buildFenceAction, buildMarkAction, buildRestrictingAction, type NadStep } from './steps.ts';

const withLazyContent = defineLazyFields<Omit<NadContent, 'namespace' | 'name'>>('labels', 'annotations', 'config');
const withLazyEvents = defineLazyFields<Pick<Action, 'events'>>('events');

export function planCreateStep(
  newNadPlan: NewNad,
  nadWarnings: NadWarnings | undefined,
  now: number,
): NadStep | undefined {
  const { key, namespace, name, template, permission, restriction } = newNadPlan;
  if (!restriction || restriction.mustWait) return undefined;
  if (permission.state !== 'granted') return { key, needsConsumers: true };
  // The write queue keeps these closures longer than the plan, so they capture only the values that they use.
  const [warningAnnotations, newWarnings] = [nadWarnings?.annotationChanges, nadWarnings?.newWarnings];
  const after = withLazyContent({ namespace, name }, () =>
    withAnnotations(
      applyRestriction(buildNewNad(template, namespace, name), restriction, undefined, now),
      warningAnnotations,
    ),
  );
  const { binding: owner, vlan } = template;
  const { consumerPreconditions } = permission;
  const action = { action: 'create' as const, key, reason: 'EpgAttached', after, owner, vlan, consumerPreconditions };
  const buildEvents = (): Pick<Action, 'events'> => ({
    events: [getFenceEvent(undefined, restriction) ?? [], toWarningEvents(newWarnings)].flat(),
  });
  return { key, action: withLazyEvents(action, buildEvents) };
}

export function planUpdateStep(
  input: PlanInput,
  existing: ExistingNad,
  fenceDecision: FenceDecision | undefined,
  nadWarnings: NadWarnings | undefined,
): NadStep | undefined {
  const { nad, content, permission, consumerSearch } = existing;
  const { key } = nad;
  if (permission.state === 'rejected')
    return planRejectedUpdateStep(input, existing, permission, fenceDecision, nadWarnings);
  const needsConsumers = consumerSearch === 'for-write';
  if (!content) return { key, action: buildFenceAction(nad, fenceDecision, nadWarnings), needsConsumers };
  const pruneStep = existing.isRedundant && isPruneApproved(nad) ? planPruneStep(input, existing) : undefined;
  if (pruneStep?.action) return pruneStep;
  const after = withAnnotations(content, nadWarnings?.annotationChanges);
  if (!hasContentChanged(nad, after)) return pruneStep;
  const reads = findStaleReads(input.fresh, existing.preconditions);
  if (reads) return { key, action: buildRestrictingAction(nad, fenceDecision), reads, needsConsumers };
  const action: Action = {
    action: 'update',
    key,
    reason: getUpdateReason(existing, content, after),
    events: [...existing.events, ...toWarningEvents(nadWarnings?.newWarnings)],
    before: nad,
    after,
    consumerPreconditions:
      permission.state === 'granted' && after.config !== nad.config ? permission.consumerPreconditions : undefined,
  };
  return { key, action, needsConsumers };
}

/** These annotations can change on a correct NAD, so a change has its own reason and does not count as a repair. */
const NON_REPAIR_REASONS = [
  [KEY.warnings, 'WarningsChanged'],
  [KEY.subnets, 'SubnetsChanged'],
] as const;

function getUpdateReason({ nad, events }: ExistingNad, content: NadContent, after: NadContent): string {
  const event = events.find(({ reason }) => reason === 'Fenced') ?? events.at(-1);
  if (event) return event.reason;
  if (after.config !== nad.config) return 'ConfigChanged';
  const hasChanged = (key: string): boolean => after.annotations[key] !== nad.annotations[key];
  if (
    [KEY.placement, KEY.previousPlacements].some(hasChanged) ||
    after.labels[KEY.restricted] !== nad.labels[KEY.restricted]
  )
    return 'PlacementChanged';
  const changed = NON_REPAIR_REASONS.find(([key]) => hasChanged(key));
  return changed && !hasContentChanged(nad, content) ? changed[1] : 'MetadataChanged';
}

/** Marks a desired NAD out of sync because the write to its config was rejected. */
function planRejectedUpdateStep(
  input: PlanInput,
  { nad, assignment: { candidate }, preconditions }: ExistingNad,
  { finding, isFromStaleSearch }: ExistingNad['permission'] & { state: 'rejected' },
  fenceDecision: FenceDecision | undefined,
  nadWarnings: NadWarnings | undefined,
): NadStep {
  const { key, annotations } = nad;
  // A NAD that is being rebound to another AAEP has completed its grace period, which must not restart.
  const isRebinding = nad.owner.aaep !== candidate.binding.aaep;
  const gracePeriodAnnotations = isRebinding
    ? { [KEY.staleSince]: annotations[KEY.staleSince], [KEY.unconfirmedCause]: annotations[KEY.unconfirmedCause] }
    : undefined;
  const markAction = buildMarkAction(nad, finding, gracePeriodAnnotations, fenceDecision, nadWarnings);
  const reads =
    markAction && findStaleReads(input.fresh, isRebinding ? preconditions : { bindings: [candidate.binding] });
  if (markAction && !reads && !isFromStaleSearch) return { key, action: markAction };
  return {
    key,
    action: buildFenceAction(nad, fenceDecision, nadWarnings),
    reads,
    needsConsumers: markAction && !reads,
  };
}

/** Deletes a redundant NAD that `vmm-lite prune` has approved, once a fresh search finds no consumers. */
function planPruneStep({ getUsage, fresh }: PlanInput, { nad }: ExistingNad): NadStep | undefined {
  const { key, owner } = nad;
  const usage = getUsage(key);
  if (usage && isInUse(usage)) return undefined;
  const reads = findStaleReads(fresh, { bindings: [owner] });
  if (reads || !usage?.fresh) return { key, reads, needsConsumers: !reads };
  return {
    key,
    action: {
      action: 'delete',
      key,
      reason: 'AaepChanged',
      events: [buildPruneEvent(owner.aaep)],
      before: nad,
      isIntended: true,
      consumerPreconditions: [key],
    },
  };
}
