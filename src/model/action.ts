import type { CoreV1Event } from '@kubernetes/client-node';
import { KEY, type ManagedNad, type NadContent } from './nad.ts';

export interface NadEvent extends Required<Pick<CoreV1Event, 'reason' | 'message'>> {
  type: 'Normal' | 'Warning';
}

interface BaseAction {
  /** `namespace/name`. */
  key: string;
  reason: string;
  /** The events to record on the NAD after the write succeeds. */
  events: readonly NadEvent[];
  /** Keys of NADs. The write is sent only if a fresh search finds the same consumers of each as the plan did. */
  consumerPreconditions?: readonly string[];
  /** DNs of EPGs. The write is not sent after an APIC change event for one of them or for the NAD's own EPG. */
  epgPreconditions?: readonly string[];
  /** The write that only restricts the NAD. It is sent instead while this write waits for a read of its EPG. */
  fallback?: Action | undefined;
}

/**
 * One write to one NAD. A `mark` is an update that only sets the NAD out of sync. `isIntended` is true for a deletion
 * that the cluster administrator caused through the monitor or `prune`; the mass-deletion circuit breaker ignores those.
 */
export type Action =
  /** `events`, and every field of `after` except `namespace` and `name`, are computed on first access. */
  | (BaseAction & { action: 'create'; after: NadContent; owner: ManagedNad['owner']; vlan: number })
  | (BaseAction & { action: 'update' | 'mark'; before: ManagedNad; after: NadContent })
  | (BaseAction & { action: 'delete'; before: ManagedNad; isIntended: boolean });

export const getActionNad = (action: Action): NadContent => (action.action === 'create' ? action.after : action.before);

/** Returns the binding that owns the NAD after the write. */
export function getActionOwner(action: Action): { aaep: string; epg: string } {
  if (action.action === 'create') return action.owner;
  const { annotations } = action.action === 'delete' ? action.before : action.after;
  return { aaep: annotations[KEY.aaep] ?? '', epg: annotations[KEY.epg] ?? '' };
}
