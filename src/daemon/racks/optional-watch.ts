import { buildApiPath } from '../../catalog/entry.ts';
import type { KubeApi, KubeObject } from '../../cluster/access/api.ts';
import { hasStatus } from '../../cluster/access/error.ts';
import { type Resource, WatchCache } from '../../cluster/watches/watch-cache.ts';
import type { Log } from '../../runtime/log.ts';

/** A proxy or a restarting API server can send HTTP 403, so only this many consecutive denials show missing RBAC. */
export const DENIAL_THRESHOLD = { count: 3, durationMs: 5000, retryDelayMs: 1000 };

export interface OptionalWatchOptions<T, Raw extends KubeObject> {
  kube: KubeApi;
  resource: Resource<T, Raw>;
  /** If `key` is undefined, any object or `state` may have changed. */
  onChange: (key?: string) => void;
  log: Log;
}

/** Watches a resource kind that the daemon can run without. */
export class OptionalWatch<T, Raw extends KubeObject> {
  readonly cache: WatchCache<T, Raw>;
  /** `unavailable` if the kind is not installed (HTTP 404), or its list reached `DENIAL_THRESHOLD`. */
  state: 'unread' | 'read' | 'unavailable' = 'unread';
  /** The error of the last list, except for HTTP 403 and 404. Objects from an earlier list stay cached. */
  error: Error | undefined;
  /** The consecutive denials so far, while they are below `DENIAL_THRESHOLD`. */
  #denials: { count: number; firstAt: number } | undefined;
  readonly #options: OptionalWatchOptions<T, Raw>;

  constructor(options: OptionalWatchOptions<T, Raw>) {
    this.#options = options;
    const { kube, resource, onChange, log } = options;
    // Log at debug level: the cache would warn on every retry while an RBAC permission is deliberately not granted.
    const debug = log.debug.bind(log);
    const listener = {
      onChange: (key?: string) => (key === undefined ? void this.#updateStateAfterList() : onChange(key)),
      getMaxRetryDelayMs: (error: unknown) =>
        hasStatus(error, 403) && this.state !== 'unavailable' ? DENIAL_THRESHOLD.retryDelayMs : Infinity,
    };
    this.cache = new WatchCache(kube, resource, listener, { debug, info: debug, warn: debug, error: debug });
  }

  /** Whether the first list is in progress. */
  get isLoading(): boolean {
    return this.state === 'unread' && !this.error && !this.#denials;
  }

  /** Whether the last list was denied, but `DENIAL_THRESHOLD` has not been reached. */
  get isConfirmingDenial(): boolean {
    return this.#denials !== undefined;
  }

  run(signal: AbortSignal): Promise<unknown> {
    return Promise.all([this.cache.run(signal), this.#updateStateAfterList()]);
  }

  async #updateStateAfterList(): Promise<void> {
    const { resource, onChange, log } = this.#options;
    const error = await this.cache.waitUntilLoaded().then(
      () => undefined,
      (cause: Error) => cause,
    );
    const previousDenials = this.#denials;
    this.#denials = undefined;
    if (!hasStatus(error, 403, 404)) {
      [this.state, this.error] = [error ? this.state : 'read', error];
      return onChange();
    }
    const hadError = this.error !== undefined;
    this.error = undefined;
    if (this.state === 'unavailable') return hadError ? onChange() : undefined;
    const now = performance.now();
    const denials = { count: (previousDenials?.count ?? 0) + 1, firstAt: previousDenials?.firstAt ?? now };
    const isConfirmed = denials.count >= DENIAL_THRESHOLD.count && now - denials.firstAt >= DENIAL_THRESHOLD.durationMs;
    if (error.status === 404 || isConfirmed) {
      log.info({ err: error }, `continuing without ${buildApiPath(resource.ref)}`);
      this.state = 'unavailable';
    } else this.#denials = denials;
    onChange();
  }
}
