const INITIAL_DELAY_MS = 500;

/** Exponential backoff up to `maxDelayMs`, with jitter: each delay is between 50% and 100% of its ceiling. */
export class Backoff {
  failureCount = 0;
  readonly maxDelayMs: number;

  constructor(maxDelayMs = 30_000) {
    this.maxDelayMs = maxDelayMs;
  }

  getNextDelayMs(): number {
    const ceiling = Math.min(this.maxDelayMs, INITIAL_DELAY_MS * 2 ** this.failureCount++);
    return ceiling * (0.5 + Math.random() / 2);
  }

  reset(): void {
    this.failureCount = 0;
  }
}
