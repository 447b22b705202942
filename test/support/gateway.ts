import type { IncomingMessage, ServerResponse } from 'node:http';
import { Agent, createServer, request } from 'node:https';
import { IDLE_SOCKET_MS, formatKubeconfig } from '../../src/sandbox/kube/api.ts';
import type { ControlPlane } from '../../src/sandbox/kube/control-plane.ts';
import { listenOnLoopback, LOOPBACK } from '../../src/sandbox/loopback.ts';
import { RequestLatch } from './request-latch.ts';

/** An HTTP status code to respond with, a connection reset, or no response. `undefined` forwards the request. */
export type Fault = number | 'reset' | 'hang' | undefined;

export const isWatch = (url: string) => /[?&]watch=(true|1)/.test(url);

/** Matches the `METHOD url` of a pod list request, which every consumer search sends. */
export const POD_LIST = /^GET \S*\/pods(?!.*watch=)(\?|$)/;

const buildFailureStatus = (code: number) => ({
  kind: 'Status',
  apiVersion: 'v1',
  status: 'Failure',
  message: 'injected',
  code,
});

/** A proxy between the program and the API server that records requests and injects faults. It adds no credentials. */
export class Gateway {
  /** Each request as `METHOD url`. */
  readonly requests: string[] = [];
  /** The requests to which the API server itself responded with 403. */
  readonly forbidden: string[] = [];
  /** The request is blocked until the result settles, so a test can also act just before a request is forwarded. */
  fault?: (method: string, url: string, incoming: IncomingMessage) => Fault | Promise<Fault>;
  /** Delays a response that the API server has already sent, so that it is stale on arrival. */
  beforeResponse?: (method: string, url: string) => Promise<void> | undefined;
  retryAfterSeconds = 1;
  /** Overrides the `limit` of list requests, so that a few objects span several pages. */
  pageSize?: number;
  url = '';
  #lastActiveAt = 0;
  #activeRequestCount = 0;
  /** Maps each open watch to the function that detaches it from the upstream response. */
  readonly #watches = new Map<ServerResponse, () => void>();
  readonly #server;
  readonly #agent;
  readonly plane: ControlPlane;

  constructor(plane: ControlPlane) {
    this.plane = plane;
    const options = { ...plane.tls, noDelay: true, keepAliveTimeout: 90_000 };
    this.#server = createServer(options, (incoming, response) => void this.#serve(incoming, response));
    this.#agent = new Agent({ keepAlive: true, timeout: IDLE_SOCKET_MS, ca: plane.tls.cert });
  }

  async start() {
    this.url = `https://${LOOPBACK}:${await listenOnLoopback(this.#server)}`;
    return this;
  }

  close() {
    this.#server.close().closeAllConnections();
    this.#agent.destroy();
  }

  /** Returns kubeconfig text that points at this gateway. `user` defaults to the administrator's token. */
  buildKubeconfig(user: Parameters<typeof formatKubeconfig>[2] = { token: this.plane.cluster.access.token }) {
    return formatKubeconfig(this.url, this.plane.tls.cert, user);
  }

  /** Returns the write requests so far, excluding those to the Lease. */
  listWrites() {
    return this.requests.filter((line) => !line.startsWith('GET') && !line.includes('/leases'));
  }

  /** Injects `fault` into the next `maxCount` requests whose `METHOD url` matches `pattern`. Returns a live counter. */
  failNext(pattern: RegExp, fault: Fault, maxCount = 1) {
    const failures = { count: 0 };
    this.fault = (method, url) =>
      failures.count < maxCount && pattern.test(`${method} ${url}`) ? (failures.count++, fault) : undefined;
    return failures;
  }

  /** Blocks requests whose `METHOD url` matches `pattern` until the returned latch is released. */
  blockRequests(pattern: RegExp) {
    const latch = new RequestLatch(pattern);
    this.fault = (method, url) => latch.waitIfMatched(`${method} ${url}`);
    return latch;
  }

  /** Forwards requests whose `METHOD url` matches `pattern`, but blocks their responses until the latch is released. */
  blockResponses(pattern: RegExp) {
    const latch = new RequestLatch(pattern);
    this.beforeResponse = (method, url) => latch.waitIfMatched(`${method} ${url}`);
    return latch;
  }

  /** Time since the last write (excluding the Lease) or consumer search ended; 0 while one is in flight. */
  get idleMs() {
    return this.#activeRequestCount > 0 ? 0 : performance.now() - this.#lastActiveAt;
  }

  get watchCount() {
    return this.#watches.size;
  }

  dropWatches() {
    for (const response of this.#watches.keys()) response.destroy();
  }

  /** Stops forwarding events to the open watches without closing them. New watches are unaffected. */
  stallWatches() {
    for (const detach of this.#watches.values()) detach();
  }

  /** Ends the open watches with 410 Expired, as the API server does when their resourceVersion is too old. */
  expireWatches() {
    this.stallWatches();
    const event = { type: 'ERROR', object: { ...buildFailureStatus(410), reason: 'Expired' } };
    for (const response of this.#watches.keys()) response.end(`${JSON.stringify(event)}\n`);
    this.#watches.clear();
  }

  async #serve(incoming: IncomingMessage, response: ServerResponse) {
    const { method = 'GET', url = '/' } = incoming;
    this.requests.push(`${method} ${url}`);
    const fault = await this.fault?.(method, url, incoming);
    if (response.destroyed) return;
    if (fault === undefined) return this.#forward(incoming, response);
    incoming.resume();
    if (fault === 'reset') response.destroy();
    if (typeof fault !== 'number') return;
    const retryHeader = fault === 429 && { 'retry-after': this.retryAfterSeconds };
    response
      .writeHead(fault, { 'content-type': 'application/json', ...retryHeader })
      .end(JSON.stringify(buildFailureStatus(fault)));
  }

  #forward(incoming: IncomingMessage, response: ServerResponse) {
    const { method = 'GET', url = '/' } = incoming;
    const { host, connection, ...headers } = incoming.headers;
    let isDetached = false;
    const abortResponse = () => isDetached || response.destroy();
    const pagedUrl = this.pageSize ? url.replace(/\blimit=\d+/, `limit=${this.pageSize}`) : url;
    const upstream = request(this.plane.cluster.access.server + pagedUrl, { method, headers, agent: this.#agent });
    if (method === 'GET' ? POD_LIST.test(`GET ${url}`) : !url.includes('/leases')) {
      this.#activeRequestCount++;
      upstream.on(
        'close',
        () => ([this.#activeRequestCount, this.#lastActiveAt] = [this.#activeRequestCount - 1, performance.now()]),
      );
    }
    upstream.on('error', abortResponse).on('response', async (upstreamResponse) => {
      if (upstreamResponse.statusCode === 403) this.forbidden.push(`${method} ${url}`);
      upstreamResponse.on('error', abortResponse);
      await this.beforeResponse?.(method, url);
      if (response.destroyed) return;
      response.writeHead(upstreamResponse.statusCode ?? 502, upstreamResponse.headers);
      upstreamResponse.pipe(response);
      if (!isWatch(url) || upstreamResponse.statusCode !== 200) return;
      response.flushHeaders();
      this.#watches.set(response, () => {
        isDetached = true;
        upstreamResponse.unpipe(response).destroy();
      });
    });
    response.on('close', () => {
      this.#watches.delete(response);
      if (!response.writableFinished) upstream.destroy();
    });
    incoming.pipe(upstream);
  }
}
