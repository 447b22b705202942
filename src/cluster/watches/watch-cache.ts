import { buildApiPath, type ResourceRef } from '../../catalog/entry.ts';
import { sleepMs, runWithAbortScope } from '../../runtime/async.ts';
import { Backoff } from '../../runtime/backoff.ts';
import type { Log } from '../../runtime/log.ts';
import { type ClusterReader, getObjectKey, type KubeApi, type KubeObject } from '../access/api.ts';
import { hasStatus, KubeError, getRetryAfterMs } from '../access/error.ts';
import { watchResource, type WatchEvent } from './watch.ts';

export interface Resource<T, Raw extends KubeObject = KubeObject> {
  ref: ResourceRef;
  /** The CRD that serves the resource, for the error message when it is not installed. */
  crd?: string;
  metadataOnly?: boolean;
  /** Lets a list skip the bodies of large objects that no rule reads. */
  bodies?: {
    /** Decides from the object's metadata whether its body is required. */
    isNeeded(raw: Raw): boolean;
    /** Whether `item` makes the bodies of all objects required. */
    requiresAllBodies(item: T): boolean;
  };
  parse(raw: Raw): T;
  /** Whether a change from `a` to `b` can be ignored. */
  isEquivalent(a: T, b: T): boolean;
}

export interface WatchCacheListener<T> {
  /** If `key` is undefined, any object may have changed. */
  onChange(key?: string): void;
  /** Called only for a DELETED watch event, not for an object that is missing from a relist. */
  onDeleted?(item: T): void;
  /** Called for every object removed from the cache: by a watch event, a relist or this process's own deletion. */
  onEvicted?(item: T): void;
  /** Limits the backoff before the list that follows `error`. */
  getMaxRetryDelayMs?(error: unknown): number;
}

const WATCH_SECONDS = 25;
/** Periodic relist, in case a watch has lost an event. The interval grows with the number of objects. */
const RELIST = { perObjectMs: 200, minIntervalMs: 20_000, maxIntervalMs: 10 * 60_000 };
const BACKOFF_CAP_MS = 15_000;
/** A shorter watch counts as failed, even if it closes cleanly. */
const MIN_WATCH_DURATION_MS = 1000;

/** The resource versions of one kind are increasing decimal numbers that may exceed 2^53. */
const isNewer = (a: string, b: string): boolean => (a.length === b.length ? a > b : a.length > b.length);

/** Lists a kind once, without a watch. Unchanged objects are reused from `getCachedItems` to save memory. */
export async function listAll<T, Raw extends KubeObject>(
  api: ClusterReader,
  resource: Resource<T, Raw>,
  signal?: AbortSignal,
  getCachedItems?: () => ReadonlyMap<string, T>,
): Promise<{ items: Map<string, T>; version: string }> {
  const { ref, crd, metadataOnly, bodies } = resource;
  const items = new Map<string, T>();
  let hasMetadataOnlyItems = false;
  const addItem = (raw: Raw): void => {
    hasMetadataOnlyItems ||= raw.kind === 'PartialObjectMetadata';
    const [key, item] = [getObjectKey(raw), resource.parse(raw)];
    const cachedItem = getCachedItems?.().get(key);
    items.set(key, cachedItem !== undefined && resource.isEquivalent(cachedItem, item) ? cachedItem : item);
  };
  try {
    const isMetadataSufficient = bodies && ((raw: Raw): boolean => !bodies.isNeeded(raw));
    const version = await api.list<Raw>(ref, addItem, { metadataOnly, isMetadataSufficient, signal });
    if (bodies && hasMetadataOnlyItems && [...items.values()].some((item) => bodies.requiresAllBodies(item)))
      return await listAll(api, { ...resource, bodies: undefined }, signal, getCachedItems);
    return { items, version };
  } catch (cause) {
    if (!crd || !hasStatus(cause, 404)) throw cause;
    throw new KubeError(`the CRD ${crd} is not installed`, { status: 404, cause });
  }
}

/** Caches all objects of a kind by list and watch. This process's own writes are applied immediately. */
export class WatchCache<T, Raw extends KubeObject = KubeObject> {
  items = new Map<string, T>();
  /** The resourceVersion of the last list or event. */
  #version = '';
  /** Own writes that the watch has not reported yet. Older events for these objects are ignored. */
  #pendingWrites = new Map<string, { version: string; item: T | undefined }>();
  #listResult: { error: unknown } | 'done' | undefined;
  #waiters: (() => void)[] = [];
  readonly api: KubeApi;
  readonly resource: Resource<T, Raw>;
  readonly listener: WatchCacheListener<T>;
  readonly log: Log;

  constructor(api: KubeApi, resource: Resource<T, Raw>, listener: WatchCacheListener<T>, log: Log) {
    this.api = api;
    this.resource = resource;
    this.listener = listener;
    this.log = log;
  }

  get isLoaded(): boolean {
    return this.#listResult === 'done';
  }

  /** Waits for the first list, and throws if the most recent list failed. */
  async waitUntilLoaded(): Promise<void> {
    if (!this.#listResult) await new Promise<void>((resolve) => this.#waiters.push(resolve));
    if (typeof this.#listResult === 'object') throw this.#listResult.error;
  }

  /** Re-reads one object after a write has shown that the cache is stale. */
  async refresh(key: string, path: string, signal: AbortSignal): Promise<'gone' | undefined> {
    const previousItem = this.items.get(key);
    const raw = await this.api.find<Raw>(path, signal);
    // A watch event arrived during the request, and may be newer than this response.
    if (this.items.get(key) !== previousItem) return undefined;
    if (!raw) return 'gone';
    this.items.set(key, this.resource.parse(raw));
    this.recordStoredObject(raw);
    return undefined;
  }

  recordStoredObject(raw: Raw): void {
    const { resourceVersion: version } = raw.metadata;
    if (!isNewer(version, this.#version)) return;
    const item = this.resource.parse(raw);
    this.#pendingWrites.set(getObjectKey(raw), { version, item });
    this.items.set(getObjectKey(raw), item);
  }

  /** Records this process's deletion of `item`, whose resourceVersion was `version`. */
  recordDeletedObject(key: string, version: string, item: T): void {
    const current = this.items.get(key);
    if (current === undefined || !this.resource.isEquivalent(current, item)) return;
    this.#pendingWrites.set(key, { version, item: undefined });
    this.items.delete(key);
    this.listener.onEvicted?.(item);
  }

  async run(signal: AbortSignal): Promise<void> {
    const backoff = new Backoff(BACKOFF_CAP_MS);
    while (!signal.aborted) {
      await runWithAbortScope(signal, async (cycle) => {
        try {
          await this.#relist(cycle.signal);
          await this.#watchUntilRelist(backoff, cycle.signal);
        } catch (err) {
          if (cycle.signal.aborted) return;
          const isCrdMissing = hasStatus(err, 404) && this.resource.crd;
          this.log[hasStatus(err, 410) ? 'debug' : 'warn'](
            { err },
            isCrdMissing ? 'waiting for a CRD' : 'cannot list or watch the cluster',
          );
          const delayMs = Math.min(backoff.getNextDelayMs(), this.listener.getMaxRetryDelayMs?.(err) ?? Infinity);
          await sleepMs(Math.max(delayMs, getRetryAfterMs(err)), cycle.signal);
        }
      });
    }
    this.#setListResult({ error: signal.reason });
  }

  async #relist(signal: AbortSignal): Promise<void> {
    const earlierWrites = new Set(this.#pendingWrites.values());
    const { items, version } = await listAll(this.api, this.resource, signal, () => this.items).catch(
      (error: unknown) => {
        if (!signal.aborted) this.#setListResult({ error });
        throw error;
      },
    );
    for (const [key, write] of this.#pendingWrites) {
      // The list includes every write made before it started, and may lack later ones.
      if (earlierWrites.has(write) || (write.item && !isNewer(write.version, version))) this.#pendingWrites.delete(key);
      else if (write.item) items.set(key, write.item);
      else items.delete(key);
    }
    let hasChanged = items.size !== this.items.size;
    for (const [key, item] of items) {
      const cachedItem = this.items.get(key);
      // Preserving object identity lets the planner reuse its cached result.
      if (cachedItem !== undefined && this.resource.isEquivalent(cachedItem, item)) items.set(key, cachedItem);
      else hasChanged = true;
    }
    for (const [key, item] of this.items) if (!items.has(key)) this.listener.onEvicted?.(item);
    [this.items, this.#version] = [items, version];
    this.#setListResult('done', hasChanged);
  }

  #setListResult(listResult: { error: unknown } | 'done', hasChanged = true): void {
    // Callers that wait for the first list read the cache next, so they need no notification.
    const shouldNotify = this.#listResult !== undefined && (hasChanged || this.#listResult !== 'done');
    this.#listResult = listResult;
    for (const resolve of this.#waiters.splice(0)) resolve();
    if (shouldNotify) this.listener.onChange();
  }

  /** Watches until the next relist. A failed watch is resumed once; after that, relists keep the cache current. */
  async #watchUntilRelist(backoff: Backoff, signal: AbortSignal): Promise<void> {
    const { ref, metadataOnly } = this.resource;
    const path = buildApiPath(ref);
    const relistAt =
      performance.now() + Math.min(RELIST.maxIntervalMs, RELIST.minIntervalMs + RELIST.perObjectMs * this.items.size);
    while (performance.now() < relistAt) {
      const startedAt = performance.now();
      const hasMinDuration = (): boolean => performance.now() - startedAt >= MIN_WATCH_DURATION_MS;
      const options = { resourceVersion: this.#version, metadataOnly, seconds: WATCH_SECONDS, signal };
      try {
        await watchResource<Raw>(this.api, path, options, (event) => this.#applyEvent(event));
        if (!hasMinDuration()) throw new KubeError(`watch ${path} closed in less than ${MIN_WATCH_DURATION_MS} ms`);
        backoff.reset();
      } catch (err) {
        if (hasMinDuration() && (err as KubeError).status === undefined) backoff.reset();
        if (signal.aborted || backoff.failureCount > 0 || hasStatus(err, 404, 410)) throw err;
        this.log.debug({ err }, 'resuming a watch');
        await sleepMs(Math.max(backoff.getNextDelayMs(), getRetryAfterMs(err)), signal);
      }
    }
  }

  #applyEvent({ type, object }: WatchEvent<Raw>): void {
    this.#version = object.metadata.resourceVersion;
    if (type === 'BOOKMARK') return;
    const key = getObjectKey(object);
    const write = this.#pendingWrites.get(key);
    if (write && !isNewer(this.#version, write.version)) {
      if (write.item && write.version === this.#version) this.#pendingWrites.delete(key);
      return;
    }
    this.#pendingWrites.delete(key);
    const previousItem = this.items.get(key);
    const item = this.resource.parse(object);
    if (type === 'DELETED') {
      this.listener.onDeleted?.(item);
      this.listener.onEvicted?.(item);
      if (this.items.delete(key)) this.listener.onChange(key);
    } else if (previousItem === undefined || !this.resource.isEquivalent(previousItem, item)) {
      this.items.set(key, item);
      this.listener.onChange(key);
    }
  }
}
