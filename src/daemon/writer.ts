import { getThrottleDelayMs } from '../cluster/access/error.ts';
import type { Action } from '../model/action.ts';
import type { Problem } from '../model/reason.ts';
import type { Plan } from '../plan/types.ts';
import { type Deletion, toDeletions } from '../reconcile/ports.ts';
import type { Log } from '../runtime/log.ts';
import { RepairLimiter } from './repair-limiter.ts';
import { UnobservedWrites } from './unobserved-writes.ts';
import { WriteFailures } from './write-failures.ts';
import { WriteQueue } from './write-queue.ts';

/**
 * Delay between a write and the next reconcile; 0 after the last queued write. It grows with the queue length, because
 * planning is more expensive with a backlog.
 */
const REPLAN_DELAY = { minMs: 1000, perQueuedWriteMs: 1, maxMs: 5000 };
const PAST_TENSE_BY_ACTION = { create: 'created', update: 'updated', mark: 'marked', delete: 'deleted' };

/** The NAD changed after the write was planned. The cache has already been refreshed when this is thrown. */
export class WriteConflictError extends Error {}

export interface WriterOptions {
  /** Rejects with `WriteConflictError` on a conflict, and otherwise with the underlying error. */
  write: (action: Action) => Promise<void>;
  requestReconcile: (withinMs: number) => void;
  log: Log;
}

/** Applies a plan's actions through the write queue, with a per-NAD backoff after failures or repeated repairs. */
export class Writer {
  readonly failures = new WriteFailures();
  deletions: Deletion[] = [];
  readonly #repairLimiter = new RepairLimiter();
  readonly #unobservedWrites = new UnobservedWrites();
  readonly #queue: WriteQueue;
  #isStillValid: (action: Action) => boolean = () => false;
  #hasDroppedWrite = false;
  #nextDueAt = Infinity;
  #replanDelayMs = REPLAN_DELAY.minMs;
  readonly options: WriterOptions;

  constructor(options: WriterOptions) {
    this.options = options;
    this.#queue = new WriteQueue({
      isStillValid: (action) => {
        const isValid = this.#isStillValid(action);
        this.#hasDroppedWrite ||= !isValid;
        return isValid;
      },
      send: (action) => this.#send(action),
      onProgress: () => options.requestReconcile(this.#queue.isIdle ? 0 : this.#replanDelayMs),
    });
  }

  get queuedCount(): number {
    return this.#queue.size;
  }

  get problems(): Problem[] {
    return [...this.failures.allProblems, ...this.#repairLimiter.problems];
  }

  /** Whether a write of the last plan is queued, or was dropped and must be replanned. */
  get isBusy(): boolean {
    return this.#hasDroppedWrite || !this.#queue.isIdle;
  }

  /** Returns the monotonic time at which to replan a write that was still delayed at the time `after`. */
  getNextRetryTime(after: number): number {
    return Math.min(this.#nextDueAt, this.failures.getNextRetryTime(after));
  }

  isInFlight(key: string): boolean {
    return this.#queue.isInFlight(key);
  }

  isDeferred(key: string): boolean {
    return this.#queue.isInFlight(key) || this.failures.isBackingOff(key);
  }

  /** Replaces all queued writes with `actions`. `isStillValid` is called just before each write. */
  submit(actions: readonly Action[], isStillValid: (action: Action) => boolean): void {
    this.#isStillValid = isStillValid;
    this.#hasDroppedWrite = false;
    this.#nextDueAt = Infinity;
    const now = performance.now();
    const getEarliestSendTime = this.#unobservedWrites.createSendTimeLookup(now);
    const dueActions = actions.filter((action) => {
      const sendAt = Math.max(this.#repairLimiter.getEarliestSendTime(action), getEarliestSendTime(action));
      if (sendAt > now) this.#nextDueAt = Math.min(this.#nextDueAt, sendAt);
      return sendAt <= now;
    });
    this.#replanDelayMs = Math.min(
      REPLAN_DELAY.maxMs,
      Math.max(REPLAN_DELAY.minMs, REPLAN_DELAY.perQueuedWriteMs * dueActions.length),
    );
    this.#queue.submit(dueActions);
  }

  cancelQueued(): void {
    this.#queue.submit([]);
  }

  /** Drops obsolete failure, repair and deletion records. Call only with a plan that requires no further reads. */
  pruneState({ actions, deferredKeys }: Plan, hasNad: (key: string) => boolean, gracePeriodMs: number): void {
    const plannedKeys = new Set(actions.map(({ key }) => key));
    const isPending = (key: string): boolean => plannedKeys.has(key) || deferredKeys.has(key);
    this.failures.prune(isPending);
    this.#repairLimiter.prune((key) => hasNad(key) || isPending(key));
    this.deletions = this.deletions.filter(({ sentAt }) => performance.now() - sentAt < gracePeriodMs);
  }

  close(): Promise<void> {
    return this.#queue.close();
  }

  async #send(action: Action): Promise<void> {
    const { write, requestReconcile, log } = this.options;
    const fields = { action: action.action, nad: action.key, reason: action.reason };
    // Record the deletion before sending it: a request that fails may still have been applied.
    for (const deletion of toDeletions(action, performance.now()))
      this.deletions = [...this.deletions.filter(({ uid }) => uid !== deletion.uid), deletion];
    this.#unobservedWrites.recordStart(action);
    try {
      await write(action);
      this.#unobservedWrites.recordEnd(action);
      this.failures.clearFailure(action.key);
      this.#repairLimiter.recordWrite(action);
      log.info(fields, `${PAST_TENSE_BY_ACTION[action.action]} a NAD`);
      // Another EPG may be waiting for this NAD's VLAN or name.
      if (action.action === 'delete' || action.action === 'mark') requestReconcile(REPLAN_DELAY.minMs);
    } catch (err) {
      this.#unobservedWrites.recordEnd(action, err);
      if (err instanceof WriteConflictError) {
        this.failures.recordConflict(action, err);
        return requestReconcile(0);
      }
      this.#queue.pause(getThrottleDelayMs(err) ?? 0);
      this.failures.recordFailure(action, err);
      log.warn({ ...fields, err }, 'cannot write a NAD');
      requestReconcile(REPLAN_DELAY.minMs);
    }
  }
}
