import { isDeepStrictEqual } from 'node:util';
import { parseTimestamp } from '../model/time.ts';
import type { ApicClient } from './client.ts';
import { ApicError, type ApicResponse, createCountMismatchError, createMalformedError, type Mo } from './response.ts';
import type { Store } from './store.ts';
import type { Query } from './transport.ts';

/** Tried in turn. The first exceeds 1, so that one `modTs` that is ahead of APIC's own clock masks no change. */
const PAGE_SIZES = [4, 64];

/** The query for a set of objects of one class, and how each object contributes to a store's value. */
interface Listing<Value> {
  cls: string;
  path: string;
  query: Query;
  /** Undefined for an object that APIC counts but that is not stored, such as the infra VLAN. */
  getKey(mo: Mo): string | undefined;
  merge(value: Value | undefined, mo: Mo): Value;
}

const parseModTs = ({ attributes: { modTs } }: Mo): number =>
  (typeof modTs === 'string' ? parseTimestamp(modTs) : undefined) ?? NaN;

/** Returns NaN if an object has no `modTs`. Ignores future values, which would make every real change look older. */
export function findNewestModTs(objects: Iterable<Mo>): number {
  const now = Date.now();
  const times = Iterator.from(objects).map(parseModTs);
  return times.reduce((newest, time) => (time > now ? newest : Math.max(newest, time)), -Infinity);
}

/** Finds changes that had no event: the newest objects show additions and modifications, and the count deletions. */
export class ModTsPoller<Value> {
  /** Set by each full list. Every change up to `modTs` is in the store; `unstoredCount` objects have no key. */
  baseline = { modTs: NaN, unstoredCount: 0 };
  readonly #client: ApicClient;
  readonly #listing: Listing<Value>;
  readonly #signal: AbortSignal | undefined;

  constructor(client: ApicClient, signal: AbortSignal | undefined, listing: Listing<Value>) {
    this.#client = client;
    this.#listing = listing;
    this.#signal = signal;
  }

  /** Returns the baseline `modTs` for a list that starts now. */
  async readNewestModTs(): Promise<number> {
    const page = await this.#listModifiedSince(Date.now());
    return page ? findNewestModTs(page.objects) : NaN;
  }

  /** Returns the entries that differ from `store`, or undefined if a full list is required. */
  async listChanges({ values, countObjects }: Store<Value>): Promise<Map<string, Value> | undefined> {
    const { modTs, unstoredCount } = this.baseline;
    // The local clock may have stepped back.
    const page = modTs <= Date.now() ? await this.#listModifiedSince(modTs) : undefined;
    if (!page) return undefined;
    const changes = new Map<string, Value>();
    for (const mo of page.objects) {
      const [key, isNew] = [this.#listing.getKey(mo), parseModTs(mo) > modTs];
      // A new unstored object could mask a deletion in the count.
      if (key === undefined && isNew) return undefined;
      if (key === undefined) continue;
      const storedValue = changes.get(key) ?? values.get(key);
      const value = this.#listing.merge(storedValue, mo);
      if (isDeepStrictEqual(value, storedValue)) continue;
      // A change with an old `modTs` shows that the timestamps are unreliable, so there may be others.
      if (!isNew) return undefined;
      changes.set(key, value);
    }
    let objectCount = unstoredCount;
    for (const [key, value] of values) if (!changes.has(key)) objectCount += countObjects(value);
    for (const value of changes.values()) objectCount += countObjects(value);
    if (objectCount !== page.totalCount) return undefined;
    this.baseline.modTs = Math.max(modTs, findNewestModTs(page.objects));
    return changes;
  }

  /** Returns the count and the newest objects back to `modTs`, or undefined if they do not fit in one small page. */
  async #listModifiedSince(modTs: number): Promise<ApicResponse | undefined> {
    const { cls, path, query } = this.#listing;
    for (const pageSize of PAGE_SIZES) {
      const validatePage = (page: ApicResponse): ApicResponse => {
        const { totalCount, objects } = page;
        if (objects.length !== Math.min(pageSize, totalCount))
          throw createCountMismatchError(totalCount, objects.length);
        if (objects.some((mo) => mo.cls !== cls)) throw createMalformedError(`has objects of another class for ${cls}`);
        return page;
      };
      const pageQuery = { ...query, 'order-by': `${cls}.modTs|desc`, 'page-size': pageSize, page: 0 };
      const page = await this.#client.get(path, pageQuery, this.#signal, validatePage).catch((error: unknown) => {
        if (!(error instanceof ApicError) || error.status !== 400) throw error;
      });
      const times = page?.objects.map(parseModTs) ?? [];
      if (!page || !times.every((time, index) => time <= (times[index - 1] ?? Infinity))) return undefined;
      if (page.totalCount <= pageSize || times.some((time) => time <= modTs)) return page;
    }
    return undefined;
  }
}
