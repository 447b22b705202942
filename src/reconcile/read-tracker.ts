import { type Action, getActionOwner } from '../model/action.ts';
import { getBindingKey, type BindingRead, type FabricReadResult, type FabricReads } from '../model/fabric.ts';
import { isRebindableReason } from '../plan/ownership/rebind.ts';
import type { RequiredReads } from '../plan/types.ts';

function isLosingBinding(action: Action): boolean {
  if (action.action === 'create') return false;
  return action.action === 'update'
    ? action.before.owner.aaep !== getActionOwner(action).aaep
    : isRebindableReason(action.reason);
}

/** Tracks the fabric reads that one reconcile has completed or attempted. */
export class ReadTracker {
  reading: FabricReadResult;
  readonly #attemptedReads = new Set<string>();

  constructor(initialReading: FabricReadResult) {
    this.reading = initialReading;
  }

  add(next: FabricReadResult): void {
    this.reading = { ...next, errors: [...new Set([...this.reading.errors, ...next.errors])] };
  }

  /** Returns the `actions` that do not depend on a changed object that is still being read, and the `fallback` of the others. */
  filterReadyActions(actions: readonly Action[]): readonly Action[] {
    const { pendingReads, fabric } = this.reading;
    if (!pendingReads || pendingReads.epgs.size + pendingReads.bindings.size === 0) return actions;
    return actions.flatMap((action) => {
      const { aaep, epg } = getActionOwner(action);
      // A NAD that keeps its binding depends only on that AAEP. One that loses it may be rebound to any other AAEP.
      const aaeps = isLosingBinding(action) ? [...fabric.aaeps.keys()] : [aaep];
      const isUnread = (epg: string): boolean =>
        pendingReads.epgs.has(epg) || aaeps.some((aaep) => pendingReads.bindings.has(getBindingKey({ aaep, epg })));
      return isUnread(epg) || action.epgPreconditions?.some(isUnread) ? (action.fallback ?? []) : action;
    });
  }

  /** Returns the `requiredReads` that this reconcile has not attempted yet, if any, and records them as attempted. */
  takeUnattemptedReads(requiredReads: RequiredReads): FabricReads | undefined {
    const previousCount = this.#attemptedReads.size;
    const tryMarkAttempted = (readKey: string): boolean =>
      !this.#attemptedReads.has(readKey) && Boolean(this.#attemptedReads.add(readKey));
    // An AAEP whose read failed, or whose first read is still in progress, is not read again in this reconcile.
    const isAaepLoaded = (aaep: string): boolean => this.reading.fabric.aaeps.has(aaep);
    const reads = {
      aaeps: [...requiredReads.aaeps].filter((aaep) => isAaepLoaded(aaep) && tryMarkAttempted(`aaep ${aaep}`)),
      bindings: [...requiredReads.bindings.values()].filter(
        (bindingRead: BindingRead) =>
          (bindingRead.isAbsenceSufficient === true || isAaepLoaded(bindingRead.aaep)) &&
          tryMarkAttempted(`binding ${getBindingKey(bindingRead)}`),
      ),
      epgs: [...requiredReads.epgs].filter((dn) => tryMarkAttempted(`epg ${dn}`)),
      annotations: requiredReads.annotations && tryMarkAttempted('annotations'),
    };
    return this.#attemptedReads.size > previousCount ? reads : undefined;
  }
}
