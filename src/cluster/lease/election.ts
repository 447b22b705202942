import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import { sleepMs, runPeriodically, runWithAbortScope } from '../../runtime/async.ts';
import { TransientError } from '../../runtime/errors.ts';
import type { Log } from '../../runtime/log.ts';
import type { KubeApi } from '../access/api.ts';
import { getRetryAfterMs } from '../access/error.ts';
import { Lease } from './lease.ts';

/** A period in which this replica is the leader, and so the only writer. */
export interface LeadershipTerm {
  signal: AbortSignal;
  /** Call before each write: a suspended process may resume before its timers fire. */
  isValid(): boolean;
}

export interface ElectionTiming {
  leaseMs: number;
  /** How long writes are allowed after a renewal. The remainder of `leaseMs` lets in-flight writes finish. */
  termMs: number;
  retryMs: number;
}

const DEFAULT_TIMING: ElectionTiming = { leaseMs: 15_000, termMs: 10_000, retryMs: 2000 };

/** Uses both clocks, because the monotonic clock stops while the machine is suspended. */
function startCountdown(ms: number): () => number {
  const [monotonicStart, wallClockStart] = [performance.now(), Date.now()];
  return () => ms - Math.max(performance.now() - monotonicStart, Date.now() - wallClockStart);
}

export class LeaderElection {
  /** Whether the last request for the Lease succeeded, regardless of its holder. */
  isLeaseReachable = false;
  readonly #lease: Lease;
  #getRemainingMs = (): number => 0;
  readonly log: Log;
  readonly timing: ElectionTiming;

  constructor(api: KubeApi, namespace: string, log: Log, timing = DEFAULT_TIMING) {
    this.log = log;
    this.timing = timing;
    this.#lease = new Lease(api, namespace, `${hostname()}_${randomBytes(4).toString('hex')}`, timing.leaseMs);
  }

  /** Runs `work` whenever this replica is the leader, until `stopSignal` aborts. */
  async run(work: (term: LeadershipTerm) => Promise<void>, stopSignal: AbortSignal): Promise<void> {
    let loggedLeader: string | undefined;
    while (!stopSignal.aborted) {
      let delayMs = this.timing.retryMs * (0.9 + Math.random() / 10);
      const isLeader = await this.#acquireLease(stopSignal).catch((err: unknown) => {
        if (!stopSignal.aborted) this.log.warn({ err }, 'cannot reach the lease');
        delayMs = Math.max(delayMs, getRetryAfterMs(err));
        return false;
      });
      const leader = this.#lease.otherHolder?.holder;
      if (isLeader) await this.#runAsLeader(work, stopSignal);
      else if (leader !== loggedLeader) this.log.info({ leader }, 'standing by');
      loggedLeader = leader;
      await sleepMs(delayMs, stopSignal);
    }
  }

  /** Runs `work` once as the leader. Waits for an unrenewed lease to expire; throws if another replica renews it. */
  async runOnce(work: (term: LeadershipTerm) => Promise<void>, stopSignal: AbortSignal): Promise<void> {
    while (!(await this.#acquireLease(stopSignal))) {
      const { otherHolder } = this.#lease;
      if (otherHolder?.renewalCount)
        throw new TransientError(`${otherHolder.holder} holds the lease and keeps the NADs in sync.`);
      await sleepMs(this.timing.retryMs, stopSignal);
    }
    await this.#runAsLeader(work, stopSignal);
  }

  async #acquireLease(signal: AbortSignal): Promise<boolean> {
    // Start before the request, so that the term ends before any other replica considers the lease expired.
    const getRemainingMs = startCountdown(this.timing.termMs);
    try {
      const isLeader = await this.#lease.tryAcquireOrRenew(this.timing.termMs / 3, signal);
      this.#getRemainingMs = isLeader ? getRemainingMs : () => 0;
      this.isLeaseReachable = true;
      return isLeader;
    } catch (error) {
      this.isLeaseReachable = false;
      throw error;
    }
  }

  async #runAsLeader(work: (term: LeadershipTerm) => Promise<void>, stopSignal: AbortSignal): Promise<void> {
    this.log.info({ identity: this.#lease.identity }, 'leading');
    try {
      await runWithAbortScope(stopSignal, async (scope) => {
        const { signal } = scope;
        const isValid = (): boolean => !signal.aborted && this.#getRemainingMs() > 0;
        const tasks = [
          this.#renewLease(scope),
          this.#waitForExpiry(scope),
          work({ signal, isValid }).finally(() => scope.abort()),
        ];
        await Promise.all(tasks);
      });
    } finally {
      await this.#lease
        .release(this.timing.retryMs)
        .catch((err: unknown) => this.log.warn({ err }, 'cannot release the lease'));
    }
  }

  async #renewLease(scope: AbortController): Promise<void> {
    const { signal } = scope;
    await runPeriodically(this.timing.retryMs, signal, async () => {
      try {
        // An expired term is not extended, because another replica may have written since.
        if (this.#getRemainingMs() <= 0 || !(await this.#acquireLease(signal))) this.#endTerm(scope);
      } catch (err) {
        if (!signal.aborted) this.log.warn({ err }, 'cannot renew the lease');
      }
    });
  }

  async #waitForExpiry(scope: AbortController): Promise<void> {
    while (!scope.signal.aborted && this.#getRemainingMs() > 0) await sleepMs(this.#getRemainingMs(), scope.signal);
    this.#endTerm(scope);
  }

  #endTerm(scope: AbortController): void {
    if (!scope.signal.aborted) this.log.warn('lost the lease, and stopped writing');
    scope.abort(new TransientError('The lease was lost.'));
  }
}
