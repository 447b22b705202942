import { setMaxListeners } from 'node:events';
import { waitUnlessAborted } from '../runtime/async.ts';
import { ApicError, createCountMismatchError } from './response.ts';
import { type ControllerHealth, HEALTH_CLASS, evaluateHealth } from './health.ts';
import type { ApicAuthenticator } from './login.ts';

/** A controller's health result is reused by the reads that start within this time. */
const HEALTH_TTL_MS = 2000;
const FAILBACK_INTERVAL_MS = 30_000;

interface CachedHealth {
  health: Promise<ControllerHealth>;
  startedAt: number;
}

/** Selects the APIC controller for each request, with failover. Rejects reads from a partitioned controller. */
export class ControllerPool {
  /** The controller that served the last successful read. It is tried first. */
  currentHost: string | undefined;
  /** The health of the controller that served the last successful read. */
  health: ControllerHealth | undefined;
  onFailover: ((host: string) => void) | undefined;
  readonly #healthByHost = new Map<string, CachedHealth>();
  readonly #abortController = new AbortController();
  #nextFailbackAt = 0;
  readonly hosts: readonly string[];
  readonly login: ApicAuthenticator;

  constructor(hosts: readonly string[], login: ApicAuthenticator) {
    this.hosts = hosts;
    this.login = login;
    this.currentHost = hosts[0];
    setMaxListeners(0, this.#abortController.signal);
  }

  /** Runs `operation` on each host until one succeeds, `currentHost` first. The error lists them in `hosts` order. */
  async tryEach<T>(operation: (host: string) => Promise<T>): Promise<T> {
    const { hosts } = this;
    const startIndex = hosts.indexOf(this.currentHost ?? '');
    const errors = new Map<string, ApicError>();
    for (const host of [...hosts.slice(startIndex), ...hosts.slice(0, startIndex)]) {
      try {
        return await operation(host);
      } catch (error) {
        if (!(error instanceof ApicError)) throw error;
        errors.set(host, error);
      }
    }
    const allErrors = [...errors.values()];
    const cause = allErrors.find(({ fault }) => fault !== 'unreachable') ?? allErrors[0];
    const message = hosts
      .map((host) => `APIC ${host.replace('https://', '')}: ${errors.get(host)?.message}`)
      .join('; ');
    throw new ApicError(cause?.fault ?? 'unreachable', message, { cause, status: cause?.status });
  }

  /** Like `tryEach`, but checks each controller's health concurrently with `operation`. */
  read<T>(operation: (host: string) => Promise<T>, signal?: AbortSignal): Promise<T> {
    const initialHost = this.currentHost;
    return this.tryEach(async (host) => {
      const [result, health] = await Promise.all([operation(host), this.assertNotPartitioned(host, signal)]);
      this.health = health;
      if (host !== initialHost) this.#setCurrentHost(host);
      else if (health.state === 'hidden') this.#tryFailback();
      return result;
    });
  }

  /** Returns the health of `host`, or throws an `ApicError` if it is partitioned. */
  async assertNotPartitioned(host: string, signal?: AbortSignal): Promise<ControllerHealth> {
    const health = await waitUnlessAborted(this.getHealth(host), signal);
    if (health.state === 'partitioned') throw new ApicError('error', health.detail);
    return health;
  }

  /** Rejects if the query fails. A role without the privilege gets an empty response, not an error. */
  getHealth(host: string): Promise<ControllerHealth> {
    const now = performance.now();
    const cached = this.#healthByHost.get(host);
    if (cached && now - cached.startedAt < HEALTH_TTL_MS) return cached.health;
    const health = this.#readHealth(host).catch((error: unknown) => {
      entry.startedAt = -Infinity;
      throw error;
    });
    const entry: CachedHealth = { health, startedAt: now };
    this.#healthByHost.set(host, entry);
    return health;
  }

  /** Clears the cache, so that the next read queries the health again. */
  expireHealth(): void {
    this.#healthByHost.clear();
  }

  get isClosed(): boolean {
    return this.#abortController.signal.aborted;
  }

  close(): void {
    this.#abortController.abort();
  }

  async #readHealth(host: string): Promise<ControllerHealth> {
    const request = { method: 'GET', path: `/api/class/${HEALTH_CLASS}.json` } as const;
    const { totalCount, objects } = await this.login.send(host, request, this.#abortController.signal);
    if (totalCount !== objects.length) throw createCountMismatchError(totalCount, objects.length);
    return evaluateHealth(objects);
  }

  #setCurrentHost(host: string): void {
    if (host === this.currentHost) return;
    this.currentHost = host;
    this.#nextFailbackAt = 0;
    this.onFailover?.(host);
  }

  /**
   * If the role cannot read the health, a partition of the failover controller would go undetected. Reads therefore
   * fail back to the first configured host as soon as it responds.
   */
  #tryFailback(): void {
    const [preferredHost] = this.hosts;
    if (preferredHost === undefined || preferredHost === this.currentHost || performance.now() < this.#nextFailbackAt)
      return;
    this.#nextFailbackAt = performance.now() + FAILBACK_INTERVAL_MS;
    this.login.send(preferredHost, { method: 'GET', path: '/api/mo/uni.json' }, this.#abortController.signal).then(
      () => this.#setCurrentHost(preferredHost),
      () => undefined,
    );
  }
}
