import { sleepMs } from '../runtime/async.ts';

const INITIAL_INTERVAL_MS = 100;
const INTERVAL_INCREASE_FACTOR = 1.4;
const INTERVAL_DECREASE_FACTOR = 0.9;
/** After this long without a throttled response, the interval between requests is reset to 0. */
const RESET_AFTER_MS = 5000;
const MAX_RETRY_AFTER_MS = 30_000;

/** HTTP 503 may also mean a broken controller, so it gets fewer attempts before failover. */
const RETRY_POLICY_BY_STATUS: Readonly<Record<number, { maxAttempts: number; maxIntervalMs: number }>> = {
  429: { maxAttempts: 8, maxIntervalMs: 1000 },
  503: { maxAttempts: 3, maxIntervalMs: 300 },
};

/** Adaptive rate limiter for one controller. It activates on HTTP 429 or 503, and retries the throttled requests. */
export class Throttle {
  #intervalMs = 0;
  #nextSendAt = 0;
  #lastThrottledAt = -Infinity;
  #queueTail: Promise<void> = Promise.resolve();

  async send<T extends { status: number; retryAfterMs: number }>(
    sendRequest: () => Promise<T>,
    signal: AbortSignal,
  ): Promise<T> {
    for (let attempt = 1; ; attempt++) {
      await (this.#queueTail = this.#queueTail.then(() => this.#waitForSlot(signal)));
      signal.throwIfAborted();
      const sentAt = performance.now();
      const response = await sendRequest();
      const retryPolicy = RETRY_POLICY_BY_STATUS[response.status];
      if (!retryPolicy) {
        this.#intervalMs *= INTERVAL_DECREASE_FACTOR;
        return response;
      }
      const now = performance.now();
      // Concurrent requests are throttled together, so increase the interval only once for all of them.
      if (sentAt >= this.#lastThrottledAt) {
        this.#intervalMs = Math.min(
          retryPolicy.maxIntervalMs,
          Math.max(INITIAL_INTERVAL_MS, INTERVAL_INCREASE_FACTOR * this.#intervalMs),
        );
        this.#lastThrottledAt = now;
      }
      const delayMs = Math.max(this.#intervalMs, Math.min(MAX_RETRY_AFTER_MS, response.retryAfterMs));
      this.#nextSendAt = Math.max(this.#nextSendAt, now + delayMs);
      if (attempt >= retryPolicy.maxAttempts) return response;
    }
  }

  async #waitForSlot(signal: AbortSignal): Promise<void> {
    while (this.#nextSendAt > performance.now() && !signal.aborted)
      await sleepMs(this.#nextSendAt - performance.now(), signal);
    const now = performance.now();
    if (now - this.#lastThrottledAt > RESET_AFTER_MS) this.#intervalMs = 0;
    if (!signal.aborted) this.#nextSendAt = now + this.#intervalMs;
  }
}
