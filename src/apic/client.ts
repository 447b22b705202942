import type { ApicSettings } from '../model/settings.ts';
import {
  type ApicResponse,
  getAttribute,
  createMalformedError,
  createCountMismatchError,
  type Mo,
} from './response.ts';
import { ControllerPool } from './controller-pool.ts';
import type { ControllerHealth } from './health.ts';
import { KeyLogin } from './key-login.ts';
import type { ApicAuthenticator } from './login.ts';
import { isConsistent, PAGE_SIZE, type PagedResult, readPages } from './pages.ts';
import { PasswordLogin } from './password-login.ts';
import { type ApicRequest, type Query, Transport } from './transport.ts';

/** A fabric change between two page requests makes their `totalCount` values differ, so the list is retried. */
const MAX_LIST_ATTEMPTS = 3;

export const buildMoPath = (dn: string): string => `/api/mo/${dn}.json`;
export const buildClassPath = (className: string): string => `/api/class/${className}.json`;

/** Builds the request for one page of a class query. Without `order-by`, pages repeat and omit objects. */
export const buildClassPageRequest = (className: string, query: Query, pageSize: number, page = 0): ApicRequest => ({
  method: 'GET',
  path: buildClassPath(className),
  query: { ...query, 'order-by': `${className}.dn`, 'page-size': pageSize, page },
});

/**
 * Client for a fabric's APIC cluster. Every read returns a complete result from a controller that is not partitioned,
 * or throws an `ApicError`.
 */
export class ApicClient {
  readonly transport: Transport;
  readonly login: ApicAuthenticator;
  readonly controllers: ControllerPool;
  readonly settings: ApicSettings;

  /** If given, `transportOverride` handles the requests instead of the HTTPS transport. */
  constructor(
    settings: ApicSettings,
    onRequest?: (hasFailed: boolean) => void,
    transportOverride?: Pick<Transport, 'send'>,
  ) {
    this.settings = settings;
    const { login, hosts, username } = settings;
    this.transport = new Transport(settings, onRequest);
    const sender = transportOverride ?? this.transport;
    this.login =
      login.kind === 'key'
        ? new KeyLogin(sender, username, login)
        : new PasswordLogin(sender, settings, login.password);
    this.controllers = new ControllerPool(hosts, this.login);
  }

  /** Returns the object at `dn`, or undefined if it does not exist or is not visible to the user. */
  getObject(dn: string, query?: Query, signal?: AbortSignal): Promise<Mo | undefined> {
    return this.get(buildMoPath(dn), query, signal, ({ totalCount, objects }) => {
      if (totalCount !== objects.length) throw createCountMismatchError(totalCount, objects.length);
      if (objects.length > 1 || objects.some((mo) => getAttribute(mo, 'dn') !== dn))
        throw createMalformedError(`contains an object other than ${dn}`);
      return objects[0];
    });
  }

  /** Sends one GET request. If `parse` throws an `ApicError`, the next controller is tried. */
  async get<T>(
    path: string,
    query: Query | undefined,
    signal: AbortSignal | undefined,
    parse: (response: ApicResponse) => T,
  ): Promise<T> {
    const result = await this.controllers.read(
      async (host) => parse(await this.login.send(host, { method: 'GET', path, query }, signal)),
      signal,
    );
    // The result also waited for the health check, and the caller may have aborted in the meantime.
    signal?.throwIfAborted();
    return result;
  }

  /** Lists all objects of `className`, with pagination. */
  getClass<T>(className: string, query: Query, parse: (mo: Mo) => T, signal?: AbortSignal): Promise<T[]> {
    return this.controllers.read(async (host) => {
      for (let attempt = 1; ; attempt++) {
        const pages = await this.#readPages(host, className, query, parse, signal);
        if (isConsistent(pages)) return [...pages.objectsByDn.values()];
        if (attempt === MAX_LIST_ATTEMPTS)
          throw createCountMismatchError(Math.max(...pages.totalCounts), pages.objectsByDn.size);
      }
    }, signal);
  }

  /** Like `getClass`, but without retries: the caller must handle objects that shifted between pages. */
  getPages<T>(className: string, query: Query, parse: (mo: Mo) => T, signal?: AbortSignal): Promise<PagedResult<T>> {
    return this.controllers.read((host) => this.#readPages(host, className, query, parse, signal), signal);
  }

  /** Creates the object at `dn`, or merges `body` into it. The daemon never calls this. */
  async post(dn: string, body: unknown, signal?: AbortSignal): Promise<void> {
    const request = { method: 'POST', path: buildMoPath(dn), body: JSON.stringify(body) } as const;
    await this.tryHosts((host) => this.login.send(host, request, signal));
  }

  async delete(dn: string, signal?: AbortSignal): Promise<void> {
    await this.tryHosts((host) => this.login.send(host, { method: 'DELETE', path: buildMoPath(dn) }, signal));
  }

  tryHosts<T>(operation: (host: string) => Promise<T>): Promise<T> {
    return this.controllers.tryEach(operation);
  }

  getHealth(host: string): Promise<ControllerHealth> {
    return this.controllers.getHealth(host);
  }

  close(): void {
    this.controllers.close();
    this.transport.connections.close();
  }

  async #readPages<T>(
    host: string,
    className: string,
    query: Query,
    parse: (mo: Mo) => T,
    signal?: AbortSignal,
  ): Promise<PagedResult<T>> {
    const fetchPage = (page: number): Promise<ApicResponse> =>
      this.login.send(host, buildClassPageRequest(className, query, PAGE_SIZE, page), signal);
    const pages = await readPages(className, fetchPage, parse);
    // With a single page, a count mismatch cannot be caused by shifted pages.
    if (pages.totalCounts.length === 1 && !isConsistent(pages))
      throw createCountMismatchError(Math.max(...pages.totalCounts), pages.objectsByDn.size);
    return pages;
  }
}
