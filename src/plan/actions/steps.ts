import type { Action } from '../../model/action.ts';
import type { FabricReads } from '../../model/fabric.ts';
import type { Finding } from '../../model/findings/finding.ts';
import { KEY, type ManagedNad, getSyncState } from '../../model/nad.ts';
import { EMPTY_LIST } from '../../model/order.ts';
import { withAnnotations, type MetadataChanges, hasContentChanged } from '../changes.ts';
import { buildFindingEvent, FENCE_LIFTED } from '../events.ts';
import type { FenceDecision } from '../fences/fences.ts';
import { toWarningEvents, type NadWarnings } from '../warnings/nad-warnings.ts';

/** The next step for one NAD: a write, or the reads and the consumer search that the write requires. */
export interface NadStep {
  key: string;
  action?: Action | undefined;
  reads?: FabricReads | undefined;
  needsConsumers?: boolean | undefined;
}

/** Builds the update that changes only the fence or placement of `nad`, if any. It requires no consumer search. */
export function buildFenceAction(
  nad: ManagedNad,
  fenceDecision: FenceDecision | undefined,
  nadWarnings: NadWarnings | undefined,
): Action | undefined {
  if (!fenceDecision || !hasContentChanged(nad, fenceDecision.content)) return undefined;
  const { content, event } = fenceDecision;
  const baseAction = { action: 'update', key: nad.key, before: nad } as const;
  if (!event) return { ...baseAction, reason: 'PlacementChanged', events: EMPTY_LIST, after: content };
  const events = [event, ...toWarningEvents(nadWarnings?.newWarnings)];
  return {
    ...baseAction,
    reason: event.reason,
    events,
    after: withAnnotations(content, nadWarnings?.annotationChanges),
  };
}

/** Like `buildFenceAction`, for a fenced or contested NAD whose other write waits for a read. It lifts no fence. */
export function buildRestrictingAction(nad: ManagedNad, fenceDecision: FenceDecision | undefined): Action | undefined {
  const isRestricting = fenceDecision?.restriction.isLabelled && fenceDecision.event !== FENCE_LIFTED;
  return isRestricting ? buildFenceAction(nad, fenceDecision, undefined) : undefined;
}

/** Builds the write that marks `nad` out of sync and applies `fenceDecision`, unless `nad` already has these marks. */
export function buildMarkAction(
  nad: ManagedNad,
  finding: Finding,
  annotationChanges: MetadataChanges | undefined,
  fenceDecision: FenceDecision | undefined,
  nadWarnings: NadWarnings | undefined,
): Action | undefined {
  const { reason } = finding;
  const content = fenceDecision?.content ?? nad;
  const after = withAnnotations(content, {
    [KEY.syncStatus]: 'out-of-sync',
    [KEY.syncReason]: reason,
    [KEY.staleSince]: undefined,
    [KEY.lostPrecedence]: undefined,
    [KEY.unconfirmedCause]: undefined,
    ...annotationChanges,
    ...nadWarnings?.annotationChanges,
  });
  if (after === content) return undefined;
  const isNewReason = getSyncState(nad) === 'in-sync' || nad.annotations[KEY.syncReason] !== reason;
  const reasonEvents = isNewReason ? [buildFindingEvent(finding)] : [];
  const events = [
    ...reasonEvents,
    ...(fenceDecision?.event ? [fenceDecision.event] : []),
    ...toWarningEvents(nadWarnings?.newWarnings),
  ];
  const baseAction = { key: nad.key, events, before: nad, after };
  return fenceDecision?.event
    ? { ...baseAction, action: 'update', reason: fenceDecision.event.reason }
    : { ...baseAction, action: 'mark', reason };
}
