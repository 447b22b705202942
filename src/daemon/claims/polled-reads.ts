import type { Read, ReadFailure } from '../../model/read.ts';
import { Backoff } from '../../runtime/backoff.ts';

interface Entry<V> {
  /** The result of the last successful read. */
  value?: V;
  /** Set if the last read failed. */
  failure?: ReadFailure;
  /** Monotonic time in milliseconds. */
  trackedAt: number;
  /** Incremented by each `refresh`. */
  requestedVersion: number;
  /** The `requestedVersion` at which the last successful read started. */
  readVersion: number;
  isDue: boolean;
  isReading: boolean;
}

export interface PolledReadsOptions<K, V> {
  /** Must return an entry for each of `keys`. */
  read(keys: K[]): Promise<ReadonlyMap<K, Read<V>>>;
  onReadEnd: () => void;
  onUnexpectedError: (error: unknown) => void;
  signal: AbortSignal;
}

/**
 * Caches values for which APIC sends no change events. A key has at most one read in flight, which delays no other key.
 * A failed read keeps the previous value, and is retried with backoff.
 */
export class PolledReads<K, V> {
  readonly #entries = new Map<K, Entry<V>>();
  readonly #backoff = new Backoff();
  #retryTimer: NodeJS.Timeout | undefined;
  readonly options: PolledReadsOptions<K, V>;

  constructor(options: PolledReadsOptions<K, V>) {
    this.options = options;
    options.signal.addEventListener('abort', () => clearTimeout(this.#retryTimer));
  }

  get entries(): ReadonlyMap<K, Readonly<Entry<V>>> {
    return this.#entries;
  }

  get failure(): ReadFailure | undefined {
    return this.#entries.values().find(({ failure }) => failure)?.failure;
  }

  /** Replaces the tracked keys, and returns whether they changed. The next `startDueReads` reads the new ones. */
  trackKeys(keys: ReadonlySet<K>): boolean {
    const changedKeys = keys.symmetricDifference(this.#entries);
    const trackedAt = performance.now();
    for (const key of changedKeys)
      if (!this.#entries.delete(key))
        this.#entries.set(key, { trackedAt, requestedVersion: 0, readVersion: -1, isDue: true, isReading: false });
    return changedKeys.size > 0;
  }

  /**
   * Marks `key` as due. Returns a predicate that holds once a read that started after this call has succeeded.
   * It always holds for a key that is not tracked.
   */
  refresh(key: K): () => boolean {
    const entry = this.#entries.get(key);
    if (!entry) return () => true;
    const version = ++entry.requestedVersion;
    entry.isDue = true;
    return () => entry.readVersion >= version;
  }

  refreshAll(): void {
    for (const key of this.#entries.keys()) this.refresh(key);
    this.startDueReads();
  }

  startDueReads(): void {
    const { signal, onUnexpectedError } = this.options;
    const batch = new Map([...this.#entries].filter(([, { isDue, isReading }]) => isDue && !isReading));
    if (batch.size > 0 && !signal.aborted)
      this.#readBatch(batch).catch((error: unknown) => signal.aborted || onUnexpectedError(error));
  }

  async #readBatch(batch: ReadonlyMap<K, Entry<V>>): Promise<void> {
    const reads = [...batch].map(([key, entry]) => {
      [entry.isDue, entry.isReading] = [false, true];
      return { key, entry, version: entry.requestedVersion };
    });
    const results = await this.options.read([...batch.keys()]);
    if (this.options.signal.aborted) return;
    for (const { key, entry, version } of reads) {
      const result = results.get(key)!;
      entry.isReading = false;
      if (result.state === 'ok') [entry.value, entry.readVersion, entry.failure] = [result.value, version, undefined];
      else entry.failure = result;
    }
    this.#scheduleRetry();
    this.startDueReads();
    this.options.onReadEnd();
  }

  #scheduleRetry(): void {
    if (!this.failure) return this.#backoff.reset();
    this.#retryTimer ??= setTimeout(() => {
      this.#retryTimer = undefined;
      for (const entry of this.#entries.values()) if (entry.failure && !entry.isReading) entry.isDue = true;
      this.startDueReads();
    }, this.#backoff.getNextDelayMs());
  }
}
