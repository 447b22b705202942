import { isRunningConsumer, type Usage, type Consumer } from '../model/usage.ts';
import type { SearchUrgency, ConsumersPort } from '../reconcile/ports.ts';
import { mapBounded, runWithAbortScope } from '../runtime/async.ts';
import { getErrorMessage } from '../runtime/errors.ts';

/**
 * Maximum age of a fresh search result. A workload created 2 s before a deletion must block it, so this leaves 400 ms
 * for the DELETE request.
 */
const MAX_RESULT_AGE_MS = 1600;
/** If the last search took longer than this, the next one starts during the removal delay instead of after it. */
const PREFETCH_THRESHOLD_MS = 300;
const RECHECK_CONCURRENCY = 8;
/** With more cached NADs than this, one search is cheaper than one request per NAD. */
const MAX_RECHECK_COUNT = 100;
/** A NAD that waits for its grace period or for `prune` may gain a consumer. Only alerts depend on that. */
const FULL_SEARCH_INTERVAL_MS = 5 * 60_000;

export interface ConsumerSearch {
  readonly nadKeys: ReadonlySet<string>;
  /** Monotonic time. The results include every consumer that existed at this time. */
  readonly asOf: number;
  getConsumers(keys: Iterable<string>): Map<string, Consumer[]>;
  run(onProgress: () => void, signal: AbortSignal): Promise<unknown>;
}

export interface ConsumerSource {
  /** How long a VLAN change waits for the names of the pods that remain on the old VLAN. */
  slowAfterMs: number;
  /** Creates a search that covers `keys` and all existing NADs. */
  createSearch(keys: Iterable<string>): ConsumerSearch;
  isStillConsumer(consumer: Consumer, key: string, signal: AbortSignal): Promise<boolean>;
}

type CachedUsage = { kind: 'listed'; users: readonly Consumer[]; asOf: number } | { kind: 'unlistable'; cause: string };

/** Tracks the consumers of the NADs that the planner requested. Searches run concurrently with reconciles. */
export class ConsumerTracker implements ConsumersPort {
  readonly #usageByKey = new Map<string, CachedUsage>();
  /** By NAD key: when its consumers were requested. A result is fresh only if its `asOf` is not earlier. */
  #requestedAt = new Map<string, number>();
  /** By NAD key: when it was orphaned, or its EPG had a change event, during a search. `asOf` must reach this time. */
  readonly #invalidatedAt = new Map<string, number>();
  #activeSearch: { search: ConsumerSearch; abortController: AbortController; hasFreshResult: boolean } | undefined;
  #isAwaited = false;
  #isRechecking = false;
  #mustSearch = false;
  #lastSearchDurationMs = 0;
  #lastSearchAt = -Infinity;
  /** Keys of the NADs whose consumers the last plan depended on. */
  #relevantKeys: ReadonlySet<string> = new Set();
  readonly source: ConsumerSource;
  readonly requestReconcile: (withinMs: number) => void;
  readonly signal: AbortSignal;

  constructor(source: ConsumerSource, requestReconcile: (withinMs: number) => void, signal: AbortSignal) {
    this.source = source;
    this.requestReconcile = requestReconcile;
    this.signal = signal;
  }

  /** The error message, if the consumers of any NAD could not be listed. */
  get listFailure(): string | undefined {
    for (const usage of this.#usageByKey.values()) if (usage.kind === 'unlistable') return usage.cause;
    return undefined;
  }

  getUsage(key: string): Usage | undefined {
    const usage = this.#usageByKey.get(key);
    if (usage?.kind !== 'listed') return usage && { ...usage, fresh: true };
    const minAsOf = Math.max(this.#requestedAt.get(key) ?? Infinity, this.#invalidatedAt.get(key) ?? -Infinity);
    const fresh = usage.asOf >= minAsOf && performance.now() - usage.asOf < MAX_RESULT_AGE_MS;
    return { kind: 'listed', consumers: usage.users, fresh };
  }

  isSlow(key: string): boolean {
    return performance.now() - (this.#requestedAt.get(key) ?? Infinity) >= this.source.slowAfterMs;
  }

  requestSearch(keys: ReadonlySet<string>, urgency: SearchUrgency): boolean {
    this.#relevantKeys = keys;
    for (const key of this.#usageByKey.keys()) if (!keys.has(key)) this.#usageByKey.delete(key);
    const shouldPrefetch = this.#activeSearch
      ? urgency !== 'none'
      : urgency === 'soon' && this.#lastSearchDurationMs > PREFETCH_THRESHOLD_MS && !this.listFailure;
    this.#isAwaited = keys.size > 0 && (urgency === 'now' || this.#mustSearch);
    this.#setSearchKeys(this.#isAwaited || shouldPrefetch ? keys : []);
    if (urgency === 'now' && [...keys].some((key) => !this.isSlow(key)))
      this.requestReconcile(this.source.slowAfterMs + 1);
    return false;
  }

  /**
   * Invalidates the results for each requested NAD that are older than the time `getChangeTime` returns for its key.
   * Returns whether it returned a time for any key.
   */
  invalidate(getChangeTime: (key: string) => number | undefined): boolean {
    let hasInvalidated = false;
    for (const key of this.#requestedAt.keys()) {
      const changeTime = getChangeTime(key);
      if (changeTime !== undefined)
        this.#invalidatedAt.set(key, Math.max(changeTime, this.#invalidatedAt.get(key) ?? changeTime));
      hasInvalidated ||= changeTime !== undefined;
    }
    return hasInvalidated;
  }

  /** Aborts the active search. Called while no reconcile can use its result. */
  stopSearch(): void {
    this.#setSearchKeys([]);
  }

  /** Called on each poll. Verifies that one cached consumer of each NAD still exists, and searches again if not. */
  async refresh(): Promise<void> {
    if (this.#activeSearch || this.#isRechecking) return;
    for (const [key, usage] of this.#usageByKey)
      if (usage.kind === 'listed' && usage.users.length === 0) this.#usageByKey.delete(key);
    const isStillInUse = async ([key, usage]: [string, CachedUsage]): Promise<boolean> => {
      const consumers = usage.kind === 'listed' ? usage.users : [];
      // A localnet update waits only for running workloads, so prefer a running consumer.
      const consumer = consumers.find(isRunningConsumer) ?? consumers[0];
      return consumer !== undefined && this.source.isStillConsumer(consumer, key, this.signal).catch(() => false);
    };
    this.#isRechecking = true;
    const areAllInUse =
      this.#usageByKey.size <= MAX_RECHECK_COUNT &&
      (await mapBounded([...this.#usageByKey], RECHECK_CONCURRENCY, isStillInUse)).every(Boolean);
    this.#isRechecking = false;
    const isFullSearchDue = performance.now() - this.#lastSearchAt > FULL_SEARCH_INTERVAL_MS;
    const uncachedKeys = isFullSearchDue ? [...this.#relevantKeys.difference(this.#usageByKey)] : [];
    if ((areAllInUse || this.#usageByKey.size === 0) && uncachedKeys.length === 0) return;
    this.#isAwaited = this.#mustSearch = true;
    this.#setSearchKeys([...this.#usageByKey.keys(), ...this.#requestedAt.keys(), ...uncachedKeys]);
  }

  #setSearchKeys(keys: Iterable<string>): void {
    const now = performance.now();
    this.#requestedAt = new Map([...keys].map((key) => [key, this.#requestedAt.get(key) ?? now]));
    for (const key of this.#invalidatedAt.keys()) if (!this.#requestedAt.has(key)) this.#invalidatedAt.delete(key);
    const requestedKeys = [...this.#requestedAt.keys()];
    const coveredCount = requestedKeys.filter((key) => this.#activeSearch?.search.nadKeys.has(key)).length;
    // A NAD created after the search started waits for its first result, or a stream of new NADs would starve searches.
    if (coveredCount > 0 && (coveredCount === requestedKeys.length || !this.#activeSearch?.hasFreshResult)) return;
    this.#activeSearch?.abortController.abort();
    this.#activeSearch = undefined;
    if (requestedKeys.length > 0)
      void runWithAbortScope(this.signal, (abortController) => this.#runSearch(abortController));
    else this.#mustSearch = false;
  }

  async #runSearch(abortController: AbortController): Promise<void> {
    // The API server may close a watch at any time, so a search that fails after its initial list is retried once.
    for (let attempt = 1; !abortController.signal.aborted; attempt++) {
      const startedAt = (this.#lastSearchAt = performance.now());
      const search = this.source.createSearch(this.#requestedAt.keys());
      const activeSearch = (this.#activeSearch = { search, abortController, hasFreshResult: false as boolean });
      let asOf = -Infinity;
      const onProgress = (): void => {
        if (search.asOf <= asOf || abortController.signal.aborted) return;
        if (asOf === -Infinity) this.#lastSearchDurationMs = performance.now() - startedAt;
        asOf = search.asOf;
        const coveredKeys = [...this.#requestedAt.keys()].filter((key) => search.nadKeys.has(key));
        for (const [key, users] of search.getConsumers(coveredKeys))
          this.#usageByKey.set(key, { kind: 'listed', users, asOf });
        if (performance.now() - asOf >= MAX_RESULT_AGE_MS) return;
        activeSearch.hasFreshResult = true;
        this.#notifyResult();
      };
      try {
        await search.run(onProgress, abortController.signal);
      } catch (error) {
        if (abortController.signal.aborted || (attempt === 1 && asOf > -Infinity)) continue;
        for (const key of this.#requestedAt.keys())
          this.#usageByKey.set(key, { kind: 'unlistable', cause: getErrorMessage(error) });
        this.#isAwaited = true;
        this.#notifyResult();
        this.#setSearchKeys([]);
      }
    }
  }

  #notifyResult(): void {
    if (this.#isAwaited) this.requestReconcile(0);
    this.#isAwaited = this.#mustSearch = false;
  }
}
