import { mayHaveTakenEffect } from '../cluster/access/error.ts';
import { type Action, getActionOwner, getActionNad } from '../model/action.ts';

/** How long to wait for the watch to deliver a write that failed but may have been applied. */
const WATCH_LAG_TIMEOUT_MS = 2000;

/** Returns `<namespace> <EPG DN>` if `action` assigns a NAD to a binding by creating or rebinding it. */
function getAssignmentKey(action: Action): string | undefined {
  const { aaep, epg } = getActionOwner(action);
  const assignsNad = action.action === 'create' || action.before.owner.aaep !== aaep;
  return assignsNad ? `${getActionNad(action).namespace} ${epg}` : undefined;
}

/**
 * Tracks writes that assign a NAD to a binding and that the watch cache may not reflect yet. A new NAD's name depends
 * on the EPG's other NADs, so a plan made from that cache could create a duplicate under another name.
 */
export class UnobservedWrites {
  readonly #writesByKey = new Map<string, { assignmentKey: string; expiresAt: number }>();

  recordStart(action: Action): void {
    const assignmentKey = getAssignmentKey(action);
    if (assignmentKey) this.#writesByKey.set(action.key, { assignmentKey, expiresAt: Infinity });
  }

  recordEnd({ key }: Action, error?: unknown): void {
    const write = this.#writesByKey.get(key);
    if (write && mayHaveTakenEffect(error)) write.expiresAt = performance.now() + WATCH_LAG_TIMEOUT_MS;
    else this.#writesByKey.delete(key);
  }

  /** Returns a function that gives the earliest send time of an action planned at `now`, or 0 if it is not delayed. */
  createSendTimeLookup(now: number): (action: Action) => number {
    for (const [key, { expiresAt }] of this.#writesByKey) if (expiresAt <= now) this.#writesByKey.delete(key);
    const writesByAssignment = Map.groupBy(
      this.#writesByKey,
      ([, { assignmentKey }]): string | undefined => assignmentKey,
    );
    return (action) => {
      // Writes with the same key need no delay: the API server rejects a duplicate name.
      const otherWrites = writesByAssignment.get(getAssignmentKey(action))?.filter(([key]) => key !== action.key) ?? [];
      return Math.max(0, ...otherWrites.map(([, { expiresAt }]) => expiresAt));
    };
  }
}
