import type { Consumer } from '../../model/usage.ts';
import { sleepMs, runWithAbortScope } from '../../runtime/async.ts';
import { getObjectKey, type KubeApi, type KubeObject } from '../access/api.ts';
import { KubeError } from '../access/error.ts';
import { watchResource, type WatchEvent } from '../watches/watch.ts';
import { listConsumerKind, SEARCHED_KINDS, type SearchedKind, KIND_DESCRIPTORS } from './kinds.ts';
import { ConsumerIndex } from './consumer-index.ts';

/** Watches start only after this delay, so that a short search needs none. */
const WATCH_START_DELAY_MS = 350;
const WATCH_DURATION_MS = 1000;
/** Once the lists have taken longer than this, watches are suspended until they finish. */
const SLOW_LIST_THRESHOLD_MS = 5000;

interface KindWatch {
  kind: SearchedKind;
  path: string;
  resourceVersion: string;
  onEvent: (event: WatchEvent<KubeObject>) => void;
  onProgress: () => void;
  signal: AbortSignal;
}

/**
 * A consumer search that stays current. A list reflects its start time, so watches from its resourceVersion deliver
 * the later changes. Each watch lasts 1 s, because only the end of a watch proves that no event is outstanding.
 */
export class LiveConsumerSearch {
  readonly #index: ConsumerIndex;
  readonly #syncedAtByKind = new Map<SearchedKind, number>();
  readonly #pendingKinds = new Set(SEARCHED_KINDS);
  readonly #startedAt = performance.now();
  readonly api: KubeApi;
  readonly nadKeys: ReadonlySet<string>;

  constructor(api: KubeApi, nadKeys: ReadonlySet<string>) {
    this.api = api;
    this.nadKeys = nadKeys;
    this.#index = new ConsumerIndex(nadKeys);
  }

  /** The `performance.now()` time up to which all consumers are known. */
  get asOf(): number {
    return this.#pendingKinds.size > 0 ? -Infinity : Math.min(...this.#syncedAtByKind.values());
  }

  getConsumers(keys: Iterable<string>): Map<string, Consumer[]> {
    return this.#index.getConsumers(keys);
  }

  /** Runs until `stopSignal` aborts or a kind cannot be read. Calls `onProgress` whenever `asOf` may have advanced. */
  run(onProgress: () => void, stopSignal: AbortSignal): Promise<unknown> {
    return runWithAbortScope(stopSignal, ({ signal }) =>
      Promise.all(SEARCHED_KINDS.map((kind) => this.#listAndWatch(kind, onProgress, signal))),
    );
  }

  async #listAndWatch(kind: SearchedKind, onProgress: () => void, signal: AbortSignal): Promise<void> {
    // Poll a kind that is not installed, because its CRD may be added later.
    while (!signal.aborted) {
      const requestedAt = performance.now();
      /** Objects reported by the watch, whose state is newer than any list page. */
      const watchedKeys = new Set<string>();
      const indexObject = (object: KubeObject): void => {
        if (!watchedKeys.has(getObjectKey(object))) this.#index.set(kind, object);
      };
      const onEvent = ({ type, object }: WatchEvent<KubeObject>): void => {
        if (this.#pendingKinds.has(kind)) watchedKeys.add(getObjectKey(object));
        if (type === 'DELETED') this.#index.delete(kind, object);
        else this.#index.set(kind, object);
      };
      let watchPromise: Promise<void> | undefined;
      const onFirstPage = (path: string, resourceVersion: string): void => {
        this.#pendingKinds.add(kind);
        watchPromise = this.#watch({ kind, path, resourceVersion, onEvent, onProgress, signal });
        // A rejection is handled when the promise is awaited, after the list completes.
        watchPromise.catch(() => undefined);
      };
      await listConsumerKind(this.api, kind, indexObject, { onFirstPage, signal });
      this.#advanceSyncTime(kind, requestedAt);
      this.#pendingKinds.delete(kind);
      onProgress();
      await (watchPromise ?? this.#sleepUntil(requestedAt + WATCH_DURATION_MS, signal));
    }
  }

  async #watch({ kind, path, resourceVersion, onEvent, onProgress, signal }: KindWatch): Promise<void> {
    const { query, metadataOnly } = KIND_DESCRIPTORS[kind];
    const options = { resourceVersion, query, metadataOnly, seconds: WATCH_DURATION_MS / 1000, signal };
    for (
      await this.#sleepUntil(this.#startedAt + WATCH_START_DELAY_MS, signal);
      !signal.aborted;
      await this.#sleepUntil(0, signal)
    ) {
      const sentAt = performance.now();
      await watchResource(this.api, path, options, (event) => {
        options.resourceVersion = event.object.metadata.resourceVersion;
        if (event.type !== 'BOOKMARK') onEvent(event);
      });
      // The API server also closes a watch early when its event buffer overflows.
      if (performance.now() - sentAt < 0.95 * WATCH_DURATION_MS)
        throw new KubeError(`watch ${path} closed before its ${WATCH_DURATION_MS} ms timeout`);
      this.#advanceSyncTime(kind, Math.min(performance.now(), sentAt + WATCH_DURATION_MS));
      onProgress();
    }
  }

  #advanceSyncTime(kind: SearchedKind, asOf: number): void {
    this.#syncedAtByKind.set(kind, Math.max(asOf, this.#syncedAtByKind.get(kind) ?? asOf));
  }

  /** Sleeps until `wakeAt`, and then for as long as a slow list blocks the search. */
  async #sleepUntil(wakeAt: number, signal: AbortSignal): Promise<void> {
    if (wakeAt > performance.now()) await sleepMs(wakeAt - performance.now(), signal);
    const isStalled = (): boolean =>
      this.#pendingKinds.size > 0 && performance.now() - this.#startedAt > SLOW_LIST_THRESHOLD_MS;
    while (isStalled() && !signal.aborted) await sleepMs(WATCH_DURATION_MS / 10, signal);
  }
}
