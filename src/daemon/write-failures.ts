import { getRetryAfterMs } from '../cluster/access/error.ts';
import { type Action, getActionOwner, getActionNad } from '../model/action.ts';
import type { Finding } from '../model/findings/finding.ts';
import { toProblem } from '../model/findings/format.ts';
import type { Problem } from '../model/reason.ts';
import { Backoff } from '../runtime/backoff.ts';
import { getErrorMessage } from '../runtime/errors.ts';

const MAX_BACKOFF_MS = 60_000;
/** Number of consecutive failures of one NAD that makes the monitor not ready. */
const FAILURE_THRESHOLD = 2;

interface WriteFailure {
  backoff: Backoff;
  retryAt: number;
  problem: Problem;
}

/** Tracks the NADs whose last write failed. Each has its own backoff, so it does not block the others. */
export class WriteFailures {
  readonly #failuresByKey = new Map<string, WriteFailure>();
  /** NADs whose last write had a conflict. A single conflict is normal and only requires replanning. */
  readonly #conflictedKeys = new Set<string>();

  isBackingOff(key: string): boolean {
    const failure = this.#failuresByKey.get(key);
    return failure !== undefined && failure.retryAt > performance.now();
  }

  recordFailure(action: Action, error: unknown): void {
    const backoff = this.#failuresByKey.get(action.key)?.backoff ?? new Backoff(MAX_BACKOFF_MS);
    const finding: Finding = {
      reason: 'WriteFailed',
      verb: action.action,
      key: action.key,
      errorMessage: getErrorMessage(error),
    };
    this.#failuresByKey.set(action.key, {
      backoff,
      retryAt: performance.now() + Math.max(backoff.getNextDelayMs(), getRetryAfterMs(error)),
      problem: toProblem(getActionOwner(action), getActionNad(action).namespace, finding),
    });
  }

  recordConflict(action: Action, error: unknown): void {
    if (this.#conflictedKeys.has(action.key)) this.recordFailure(action, error);
    this.#conflictedKeys.add(action.key);
  }

  clearFailure(key: string): void {
    this.#failuresByKey.delete(key);
    this.#conflictedKeys.delete(key);
  }

  /** Drops the state of every key for which `isPending` returns false. */
  prune(isPending: (key: string) => boolean): void {
    for (const key of [...this.#failuresByKey.keys(), ...this.#conflictedKeys])
      if (!isPending(key)) this.clearFailure(key);
  }

  /** Returns the earliest retry time later than the monotonic time `after`, or Infinity. */
  getNextRetryTime(after: number): number {
    let nextRetryAt = Infinity;
    for (const { retryAt } of this.#failuresByKey.values())
      if (retryAt > after) nextRetryAt = Math.min(nextRetryAt, retryAt);
    return nextRetryAt;
  }

  get allProblems(): Problem[] {
    return [...this.#failuresByKey.values()].map(({ problem }) => problem);
  }

  get persistentProblems(): Problem[] {
    return [...this.#failuresByKey.values()]
      .filter(({ backoff }) => backoff.failureCount >= FAILURE_THRESHOLD)
      .map(({ problem }) => problem);
  }
}
