import { sleepMs, runWithAbortScope } from '../runtime/async.ts';
import { Backoff } from '../runtime/backoff.ts';

/** Just long enough to coalesce the events of one APIC change. */
const DEBOUNCE_MS = 1;
/** Token bucket. One change takes several consecutive reconciles; beyond `burstSize`, one runs per `intervalMs`. */
const RATE_LIMIT = { burstSize: 8, intervalMs: 200 };
const STUCK_THRESHOLD_MS = 15 * 60_000;

export interface RequeueResult {
  /** Delay until the next reconcile if nothing requests one sooner. */
  requeueAfterMs: number;
  /** Minimum delay before the next reconcile, even if one is requested. */
  cooldownMs?: number;
  /** Set if anything failed: a poll follows with backoff. If `isPlanMissing`, no reconcile runs before that poll. */
  failure?: { isPlanMissing: boolean; retryAfterMs: number };
}

/** Schedules reconciles; other components only request them. Reconciles never overlap. Uses the monotonic clock. */
export class Scheduler {
  #nextReconcileAt = 0;
  #nextPollAt = 0;
  #isWaitingForPoll = false;
  #bucketRefilledAt = 0;
  #cooldownEndsAt = 0;
  #reconcileStartedAt: number | undefined;
  #sleepController: AbortController | undefined;
  readonly #backoff = new Backoff();
  readonly reconcile: (isPoll: boolean) => Promise<RequeueResult>;
  readonly signal: AbortSignal;

  constructor(reconcile: (isPoll: boolean) => Promise<RequeueResult>, signal: AbortSignal) {
    this.reconcile = reconcile;
    this.signal = signal;
  }

  get isStuck(): boolean {
    return this.#reconcileStartedAt !== undefined && performance.now() - this.#reconcileStartedAt > STUCK_THRESHOLD_MS;
  }

  /** Requests a reconcile that starts within `withinMs`. One that is already running does not satisfy the request. */
  request(withinMs = 0): void {
    const dueAt = performance.now() + withinMs;
    if (dueAt >= this.#nextReconcileAt) return;
    this.#nextReconcileAt = dueAt;
    this.#sleepController?.abort();
  }

  /** Requests an immediate poll, bypassing any backoff. A poll also detects changes for which no event arrived. */
  poll(): void {
    this.#nextPollAt = 0;
    this.#sleepController?.abort();
  }

  /** Calls `onTick` after each delay that `getNextDelayMs` returns. Wall-clock steps do not affect a running delay. */
  async runPeriodically(getNextDelayMs: () => number, onTick: () => void): Promise<void> {
    while (!this.signal.aborted) {
      const dueAt = performance.now() + getNextDelayMs();
      while (performance.now() < dueAt && !this.signal.aborted) await sleepMs(dueAt - performance.now(), this.signal);
      if (!this.signal.aborted) onTick();
    }
  }

  /** The first reconcile is a poll and starts immediately. */
  async run(): Promise<void> {
    while (!this.signal.aborted) {
      const now = (this.#reconcileStartedAt = performance.now());
      const isPoll = this.#nextPollAt <= now;
      if (isPoll) this.#nextPollAt = Infinity;
      this.#nextReconcileAt = Infinity;
      this.#bucketRefilledAt = Math.max(now, this.#bucketRefilledAt) + RATE_LIMIT.intervalMs;
      try {
        this.#scheduleNext(await this.reconcile(isPoll), isPoll);
      } catch (error) {
        if (!this.signal.aborted) throw error;
      }
      this.#reconcileStartedAt = undefined;
      await this.#waitUntilDue();
    }
  }

  #scheduleNext({ requeueAfterMs, cooldownMs = 0, failure }: RequeueResult, wasPoll: boolean): void {
    this.#cooldownEndsAt = performance.now() + cooldownMs;
    this.request(requeueAfterMs);
    this.#isWaitingForPoll = failure?.isPlanMissing === true;
    if (!failure) {
      if (wasPoll) this.#backoff.reset();
    } else if (this.#nextPollAt === Infinity) {
      this.#nextPollAt = performance.now() + Math.max(this.#backoff.getNextDelayMs(), failure.retryAfterMs);
    }
  }

  async #waitUntilDue(): Promise<void> {
    const getRemainingMs = (): number =>
      Math.min(this.#nextPollAt, this.#isWaitingForPoll ? Infinity : this.#nextReconcileAt) - performance.now();
    while (getRemainingMs() > 0 && !this.signal.aborted)
      await runWithAbortScope(this.signal, (sleepController) =>
        sleepMs(Math.ceil(getRemainingMs()), (this.#sleepController = sleepController).signal),
      );
    const delayMs =
      Math.max(this.#cooldownEndsAt, this.#bucketRefilledAt - RATE_LIMIT.burstSize * RATE_LIMIT.intervalMs) -
      performance.now();
    await sleepMs(Math.max(DEBOUNCE_MS, delayMs), this.signal);
  }
}
