import type { KubeApi } from '../cluster/access/api.ts';
import { hasStatus, mayHaveTakenEffect } from '../cluster/access/error.ts';
import { recordEvent } from '../cluster/objects/nads.ts';
import type { NadEvent } from '../model/action.ts';
import { type Nad, buildNadKey } from '../model/nad.ts';
import { sleepMs } from '../runtime/async.ts';
import { Backoff } from '../runtime/backoff.ts';
import { LIMITS, WindowCounter } from '../runtime/limits.ts';
import type { Log } from '../runtime/log.ts';

/** The write that an event reports is not repeated, so a failed event is retried here or lost. */
const MAX_ATTEMPTS = 3;

/** Records Kubernetes Events on NADs, and logs those of type Warning. */
export class EventRecorder {
  readonly #hourlyEventCounts = new WindowCounter(3_600_000);
  readonly api: KubeApi;
  readonly log: Log;
  readonly signal: AbortSignal;

  constructor(api: KubeApi, log: Log, signal: AbortSignal) {
    this.api = api;
    this.log = log;
    this.signal = signal;
  }

  /** Never rejects. */
  async record(subject: Pick<Nad, 'namespace' | 'name' | 'uid'>, event: NadEvent): Promise<void> {
    const { api, log, signal } = this;
    const { namespace, name } = subject;
    const nad = buildNadKey(namespace, name);
    if (event.type === 'Warning')
      log.warn({ nad, reason: event.reason, detail: event.message }, 'a NAD needs attention');
    const eventCount = this.#hourlyEventCounts.increment(namespace);
    if (eventCount === LIMITS.eventsPerHour + 1)
      log.warn({ namespace }, 'event limit reached; dropping events in this namespace for up to an hour');
    if (eventCount > LIMITS.eventsPerHour) return;
    for (const backoff = new Backoff(); ; await sleepMs(backoff.getNextDelayMs(), signal)) {
      try {
        return await recordEvent(api, subject, event, signal);
      } catch (err) {
        const isRetryable = hasStatus(err, 429) || mayHaveTakenEffect(err);
        if (!isRetryable || backoff.failureCount + 1 === MAX_ATTEMPTS)
          return log.warn({ nad, err }, 'cannot record an event');
      }
    }
  }
}
