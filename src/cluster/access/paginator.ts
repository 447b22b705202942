import type { V1ListMeta } from '@kubernetes/client-node';
import type { WithRequired } from '../../model/kubernetes.ts';
import { sleepMs, runWithAbortScope } from '../../runtime/async.ts';
import { hasStatus, KubeError, getThrottleDelayMs } from './error.ts';
import type { SizedRequest } from './transport.ts';

/** Objects can be 1 MiB each, so pages are sized in bytes, and an oversized page is retried with a lower limit. */
const PAGE_SIZE = { initialItems: 250, maxItems: 1000, targetMiB: 1, headroomMiB: 2, shrinkFactor: 8 };
const MAX_THROTTLED_ATTEMPTS = 4;

export interface PaginationOptions<T> {
  query?: Record<string, string>;
  /** Requests only the `metadata` of each object. */
  metadataOnly?: boolean;
  /** When objects are large, a page's full objects are not fetched if this returns true for every item's metadata. */
  isMetadataSufficient?: (item: T) => boolean;
  /** The target page size. Larger pages use more memory and fewer requests. */
  pageMiB?: number;
  /** Drops the unused fields of each item on arrival, so that a large page uses little memory. */
  projectItem?: (item: T) => T;
  signal?: AbortSignal | undefined;
}

export interface PageRequest extends SizedRequest {
  projectItem?: ((item: never) => unknown) | undefined;
}

interface Page<T> {
  items: T[];
  metadata: WithRequired<Omit<V1ListMeta, '_continue'>, 'resourceVersion'> & {
    /** client-node renames this JSON property to `_continue`. */
    continue?: V1ListMeta['_continue'];
  };
  bytes: number;
}

type ListResponse<T> = { items?: T[] | null; metadata?: Page<T>['metadata'] };

class PageTooLargeError extends KubeError {}

export const formatMetadataAcceptHeader = (kind: 'PartialObjectMetadata' | 'PartialObjectMetadataList'): string =>
  `application/json;as=${kind};g=meta.k8s.io;v=v1,application/json`;

/** Reads the pages of one list request. The object sizes on each page determine the next page's `limit`. */
export class ListPaginator<T> {
  #limit = PAGE_SIZE.initialItems;
  #hasLargeObjects = false;
  readonly #targetBytes: number;
  readonly send: (request: PageRequest) => Promise<ListResponse<T>>;
  readonly path: string;
  readonly options: PaginationOptions<T>;

  constructor(send: (request: PageRequest) => Promise<ListResponse<T>>, path: string, options: PaginationOptions<T>) {
    this.send = send;
    this.path = path;
    this.options = options;
    this.#targetBytes = (options.pageMiB ?? PAGE_SIZE.targetMiB) * 2 ** 20;
  }

  /** Retries a throttled or oversized page, so that the list resumes at `continueToken`. */
  async read(continueToken: string | undefined): Promise<Page<T>> {
    for (let throttledCount = 0; ;) {
      try {
        return (await this.#readMetadataPage(continueToken)) ?? (await this.#readRequestedPage(continueToken));
      } catch (cause) {
        const delayMs = getThrottleDelayMs(cause);
        if (cause instanceof PageTooLargeError) {
          this.#limit = Math.ceil(this.#limit / PAGE_SIZE.shrinkFactor);
          this.#hasLargeObjects = true;
        } else if (delayMs !== undefined && ++throttledCount < MAX_THROTTLED_ATTEMPTS)
          await runWithAbortScope(this.options.signal, ({ signal }) => sleepMs(delayMs, signal));
        // HTTP 404 means that the kind does not exist only on the first page.
        else throw continueToken && hasStatus(cause, 404) ? new KubeError(cause.message, { cause }) : cause;
      }
    }
  }

  async #readMetadataPage(continueToken: string | undefined): Promise<Page<T> | undefined> {
    const { isMetadataSufficient } = this.options;
    if (!this.#hasLargeObjects || !isMetadataSufficient) return undefined;
    const page = await this.#fetchPage(continueToken, true);
    if (!page.items.every(isMetadataSufficient)) return undefined;
    // At most double the limit, because a page with one required item is re-read with all its full objects.
    this.#limit = Math.min(this.#limit * 2, this.#computeNextLimit(page));
    return page;
  }

  async #readRequestedPage(continueToken: string | undefined): Promise<Page<T>> {
    const page = await this.#fetchPage(continueToken, this.options.metadataOnly);
    this.#limit = this.#computeNextLimit(page);
    this.#hasLargeObjects &&= this.#limit < PAGE_SIZE.initialItems;
    return page;
  }

  #computeNextLimit({ items, bytes }: Page<T>): number {
    if (items.length === 0) return this.#limit;
    return Math.min(PAGE_SIZE.maxItems, Math.floor((items.length * this.#targetBytes) / bytes) || 1);
  }

  async #fetchPage(continueToken: string | undefined, metadataOnly = false): Promise<Page<T>> {
    const { path, options } = this;
    const maxBytes = this.#limit > 1 ? this.#targetBytes + PAGE_SIZE.headroomMiB * 2 ** 20 : Infinity;
    let bytes = 1;
    const { items, metadata } = await this.send({
      method: 'GET',
      path,
      query: { ...options.query, limit: String(this.#limit), ...(continueToken && { continue: continueToken }) },
      accept: metadataOnly ? formatMetadataAcceptHeader('PartialObjectMetadataList') : undefined,
      signal: options.signal,
      projectItem: options.projectItem,
      onSize: (size) =>
        (bytes = size) > maxBytes ? new PageTooLargeError(`page exceeds ${maxBytes} bytes`) : undefined,
    });
    // An empty PartialObjectMetadataList has `items: null`.
    if (!metadata || !(items === null || Array.isArray(items)))
      throw new KubeError(`response to GET ${path} has no items array or no metadata`);
    return { items: items ?? [], metadata, bytes };
  }
}
