// Tracks the pods that remain on the old VLAN after a NAD's VLAN changes.
import type { NadEvent } from '../../model/action.ts';
import { parseVlan } from '../../model/fabric.ts';
import { hasFencedBridge } from '../../model/fence.ts';
import {
  getAnnotatedVlan,
  type PreviousVlans,
  getPreviousVlans,
  findPodsOnPreviousVlan,
} from '../../model/nad-vlan.ts';
import { KEY, type ManagedNad } from '../../model/nad.ts';
import { formatTimestamp, parseTimestamp } from '../../model/time.ts';
import { isPodCreatedAtOrBefore, type Usage, type Consumer } from '../../model/usage.ts';
import type { MetadataChanges } from '../changes.ts';
import { buildVlanChangeEvent } from '../events.ts';
import type { RequiredReads, PlanInput } from '../types.ts';

export interface VlanChange {
  /** The NAD's previous VLANs after the write. */
  oldVlans: PreviousVlans | undefined;
  annotationChanges?: MetadataChanges;
  event?: NadEvent;
  consumerSearch?: RequiredReads['consumers'];
  /** Whether the write waits for `consumerSearch`. */
  mustWait?: true;
}

const UNCHANGED: VlanChange = { oldVlans: undefined };
const CLEARED: VlanChange = {
  oldVlans: undefined,
  annotationChanges: { [KEY.previousVlan]: undefined, [KEY.vlanChangedAt]: undefined, [KEY.vlanEventDue]: undefined },
};

export function planVlanChange(input: PlanInput, nad: ManagedNad, vlan: number): VlanChange {
  const earlierVlans = getPreviousVlans(nad);
  // If either the config or the annotation already has `vlan`, the other was edited manually and the VLAN is unchanged.
  const fromVlan = nad.link.vlan === vlan ? vlan : (getAnnotatedVlan(nad) ?? nad.link.vlan);
  if (fromVlan !== undefined && fromVlan !== vlan) return planNewVlan(input, nad, earlierVlans, fromVlan, vlan);
  if (earlierVlans) return trackEarlierChange(input, nad, earlierVlans, vlan);
  const { annotations } = nad;
  return KEY.previousVlan in annotations || KEY.vlanChangedAt in annotations || KEY.vlanEventDue in annotations
    ? CLEARED
    : UNCHANGED;
}

function planNewVlan(
  input: PlanInput,
  nad: ManagedNad,
  earlierVlans: PreviousVlans | undefined,
  fromVlan: number,
  toVlan: number,
): VlanChange {
  // A pod that was created while the NAD was fenced has not attached yet, and will get the new VLAN.
  const fencedAt = hasFencedBridge(nad) ? parseTimestamp(nad.annotations[KEY.fencedAt]) : undefined;
  const lastAttachAt = Math.min(input.now, fencedAt ?? Infinity);
  const usage = input.getUsage(nad.key);
  const transition = { earlierVlans, fromVlan, toVlan, lastAttachAt, wasFenced: fencedAt !== undefined };
  if (usage?.fresh) return recordVlanChange(usage, transition);
  if (!input.isSearchSlow?.(nad.key)) return { oldVlans: earlierVlans, consumerSearch: 'for-write', mustWait: true };
  // The search is slow, so write the VLAN as if pods exist. The event is recorded once they have been listed.
  const { oldVlans, annotationChanges } = recordVlanChange(undefined, transition);
  return {
    oldVlans,
    annotationChanges: { ...annotationChanges, [KEY.vlanEventDue]: String(fromVlan) },
    consumerSearch: 'for-write',
  };
}

function trackEarlierChange(
  { getUsage }: PlanInput,
  nad: ManagedNad,
  oldVlans: PreviousVlans,
  vlan: number,
): VlanChange {
  const usage = getUsage(nad.key);
  const pods = usage?.kind === 'listed' ? findPodsOnPreviousVlan(oldVlans, usage.consumers) : undefined;
  const pendingEventVlan = parseVlan(nad.annotations[KEY.vlanEventDue]);
  // A stale search that found no pods on the old VLAN may predate the VLAN change.
  if (!usage?.fresh)
    return {
      oldVlans,
      consumerSearch: (!usage || pods?.length === 0 || pendingEventVlan !== undefined) && 'for-warning',
    };
  if (pods?.length === 0) return CLEARED;
  if (pendingEventVlan === undefined) return { oldVlans };
  return {
    oldVlans,
    annotationChanges: { [KEY.vlanEventDue]: undefined },
    event: buildVlanChangeEvent(pods, oldVlans.vlans, pendingEventVlan, vlan),
  };
}

interface VlanTransition {
  earlierVlans: PreviousVlans | undefined;
  fromVlan: number;
  toVlan: number;
  /** The last time at which a pod could attach to `fromVlan`. */
  lastAttachAt: number;
  wasFenced: boolean;
}

function recordVlanChange(
  usage: Usage | undefined,
  { earlierVlans, fromVlan, toVlan, lastAttachAt, wasFenced }: VlanTransition,
): VlanChange {
  const isAttached = (consumer: Consumer): boolean =>
    wasFenced ? isPodCreatedAtOrBefore(consumer, lastAttachAt) : consumer.kind === 'Pod';
  const pods = usage?.kind === 'listed' ? usage.consumers.filter(isAttached) : undefined;
  const podsOnEarlierVlans = earlierVlans && pods ? findPodsOnPreviousVlan(earlierVlans, pods) : [];
  const vlansStillInUse =
    earlierVlans && (!pods || podsOnEarlierVlans.length > 0)
      ? earlierVlans.vlans.filter((vlan) => vlan !== toVlan)
      : [];
  const hasPodsOnFromVlan = !pods || pods.length > podsOnEarlierVlans.length;
  const vlans = [...new Set(hasPodsOnFromVlan ? [...vlansStillInUse, fromVlan] : vlansStillInUse)];
  if (vlans.length === 0) return CLEARED;

  const changedAt = hasPodsOnFromVlan || !earlierVlans ? lastAttachAt : earlierVlans.changedAt;
  return {
    oldVlans: { vlans, changedAt },
    annotationChanges: {
      [KEY.previousVlan]: vlans.join(','),
      [KEY.vlanChangedAt]: formatTimestamp(changedAt),
      [KEY.vlanEventDue]: undefined,
    },
    event: buildVlanChangeEvent(pods, vlans, fromVlan, toVlan),
  };
}
