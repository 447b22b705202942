// A pod requests the resource that its NAD named when the pod was created. While such a pod may be pending, the NAD
// records that placement, which keeps the resource on the nodes.
import { KEY, type Nad } from '../../model/nad.ts';
import {
  formatPlacementList,
  MAX_PREVIOUS_PLACEMENTS,
  type Placement,
  type PlacementCache,
} from '../../model/placement.ts';
import { parseTimestamp } from '../../model/time.ts';
import { isPodCreatedAtOrBefore } from '../../model/usage.ts';
import type { PlanInput } from '../types.ts';
import type { NodesByAaep } from './nodes.ts';

/** A controller with a stale cache can still create a pod with the previous resource during this time. */
const MIN_RETENTION_MS = 5 * 60_000;
/** A consumer search does not tell a pending pod from a running one, which could retain the resource indefinitely. */
const MAX_RETENTION_MS = 7 * 24 * 3_600_000;

interface Context {
  input: PlanInput;
  nodes: NodesByAaep | undefined;
  cache: PlacementCache;
}

export interface PreviousPlacements {
  /** The value for `aci-previous-placements`. */
  records: string | undefined;
  needsConsumers?: boolean;
}

const NONE: PreviousPlacements = { records: undefined };

function evaluateRetention(
  { now, getUsage }: PlanInput,
  nad: Nad,
  changedAt: number,
): 'retained' | 'expired' | 'needs-search' {
  if (now - changedAt < MIN_RETENTION_MS) return 'retained';
  if (now - changedAt > MAX_RETENTION_MS) return 'expired';
  const usage = getUsage(nad.key);
  if (usage?.kind === 'unlistable') return 'retained';
  if (usage?.consumers.some((pod) => isPodCreatedAtOrBefore(pod, changedAt + MIN_RETENTION_MS))) return 'retained';
  return usage?.fresh ? 'expired' : 'needs-search';
}

/** `next` replaces `current`. A previous placement is retained only while all its nodes are eligible for `next`. */
export function planPreviousPlacements(
  { input, nodes, cache }: Context,
  nad: Nad,
  current: Placement | undefined,
  next: Placement | undefined,
): PreviousPlacements {
  const records = nad.annotations[KEY.previousPlacements];
  const replaced = current === next ? undefined : current;
  if (records === undefined && !replaced) return NONE;
  if (!nodes) return { records };
  const isRetained = (placement: Placement): boolean => placement !== next && nodes.isAdvertisedWithin(placement, next);
  const retained = cache.parseList(records).filter(isRetained);
  if (replaced && isRetained(replaced))
    return { records: formatPlacementList([...new Set([replaced, ...retained])].slice(0, MAX_PREVIOUS_PLACEMENTS)) };
  const changedAt = parseTimestamp(nad.annotations[KEY.placementChangedAt]);
  const retention =
    retained.length > 0 && changedAt !== undefined ? evaluateRetention(input, nad, changedAt) : 'expired';
  if (retention === 'expired') return NONE;
  return { records: formatPlacementList(retained), needsConsumers: retention === 'needs-search' };
}
