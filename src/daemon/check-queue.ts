/** Collects keys and passes them to `processBatch`, one batch at a time. `processBatch` must not reject. */
export class CheckQueue {
  readonly #keys = new Set<string>();
  #timer: NodeJS.Timeout | undefined;
  #dueAt = Infinity;
  #isRunning = false;
  readonly processBatch: (keys: string[]) => Promise<void>;
  readonly signal: AbortSignal;

  constructor(processBatch: (keys: string[]) => Promise<void>, signal: AbortSignal) {
    this.processBatch = processBatch;
    this.signal = signal;
    signal.addEventListener('abort', () => clearTimeout(this.#timer));
  }

  get isIdle(): boolean {
    return !this.#isRunning && (this.#keys.size === 0 || this.signal.aborted);
  }

  /** Enqueues `keys`. The queue is flushed within `delayMs`, or after the running batch if that ends later. */
  add(keys: Iterable<string>, delayMs: number): void {
    for (const key of keys) this.#keys.add(key);
    if (this.#keys.size === 0) return;
    this.#dueAt = Math.min(this.#dueAt, performance.now() + delayMs);
    this.#schedule();
  }

  #schedule(): void {
    clearTimeout(this.#timer);
    if (this.#isRunning || this.#keys.size === 0 || this.signal.aborted) return;
    const remainingMs = this.#dueAt - performance.now();
    if (remainingMs > 0) this.#timer = setTimeout(() => void this.#run(), remainingMs);
    else void this.#run();
  }

  async #run(): Promise<void> {
    const keys = [...this.#keys];
    this.#keys.clear();
    this.#dueAt = Infinity;
    this.#isRunning = true;
    await this.processBatch(keys);
    this.#isRunning = false;
    this.#schedule();
  }
}
