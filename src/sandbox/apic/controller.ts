import { once } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { createServer, type Server } from 'node:https';
import type { Duplex } from 'node:stream';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { WebSocketServer } from 'ws';
import { RequestRejectedError } from './mit/response.ts';
import { listenOnLoopback, LOOPBACK } from '../loopback.ts';
import type { SandboxKeyPair } from '../pki.ts';
import type { SimulatedFabric } from './fabric.ts';
import { markPartitioned } from './health.ts';
import { buildErrorResponse, type SimulatedResponse } from './response.ts';
import { type Backend, type SimulatedRequest, routeRequest } from './router.ts';
import { SessionStore } from './sessions.ts';
import type { Tree } from './tree.ts';

const KEEP_ALIVE_MS = 65_000;

/** One simulated APIC on loopback. Several can serve one fabric, each with its own sessions and faults. */
export class ApicController implements Backend {
  readonly sessions = new SessionStore();
  /** Each request as `METHOD url`. */
  readonly requests: string[] = [];
  /** The total size of all response bodies. */
  bytesSent = 0;
  /** Called before each request is handled. */
  onRequest?: (request: SimulatedRequest) => void;
  /** Fault injection: called with each authenticated query and its correct response, and may return another. */
  fault: Backend['fault'];
  /** Delays a response that is already computed, so that it is stale on arrival. */
  beforeResponse?: (request: SimulatedRequest) => Promise<void> | undefined;
  latencyMs = 0;
  /** Requests above `perSecond` are rejected with an HTML page, as APIC's web server does. */
  throttle?: { perSecond: number; status: 429 | 503 };
  /** The number of requests that `throttle` has rejected. */
  throttledCount = 0;
  /** Rejects every password, as when the controller cannot reach the authentication server. */
  refuseLogins = false;
  /** A query with more results than this is rejected as too big. */
  resultLimit = 100_000;
  /** While true, no change events are sent, although the WebSockets stay open. */
  mute = false;
  refuseSockets = false;
  #staleTree?: Tree;
  #admittedTimes: number[] = [];
  #port = 0;
  #server?: Server;
  readonly #websockets = new WebSocketServer({ noServer: true });
  readonly #connections = new Set<Duplex>();
  readonly sharedFabric: SimulatedFabric;
  tls: SandboxKeyPair;
  /** The controller's node ID in the fabric. */
  readonly node: number;

  /** A change to `tls` takes effect at the next `start`. */
  constructor(sharedFabric: SimulatedFabric, tls: SandboxKeyPair, node = 1) {
    this.sharedFabric = sharedFabric;
    this.tls = tls;
    this.node = node;
    sharedFabric.on('change', (change) => this.mute || this.isPartitioned || this.sessions.publishChange(change));
  }

  /** The tree that it serves: the shared one, or its own stale copy while it is partitioned. */
  get fabric(): Tree {
    return this.#staleTree ?? this.sharedFabric;
  }

  get isPartitioned(): boolean {
    return this.#staleTree !== undefined;
  }

  /** Serves a frozen copy of the tree and rejects writes. The other controllers report this one as unavailable. */
  partitionFromCluster(): void {
    this.#staleTree = markPartitioned(this.sharedFabric.copy(), this.node);
    this.sharedFabric.setControllersDown([this.node]);
  }

  rejoinCluster(): void {
    this.#staleTree = undefined;
    this.sharedFabric.setControllersDown([]);
  }

  get host(): string {
    return `${LOOPBACK}:${this.#port}`;
  }

  get logins(): number {
    return this.requests.filter((line) => line.includes('/aaaLogin.json')).length;
  }

  /** After `stop`, restarts on the same port. */
  async start(): Promise<this> {
    const options = { ...this.tls, keepAliveTimeout: KEEP_ALIVE_MS, noDelay: true };
    const server = createServer(options, (request, response) => void this.#serve(request, response));
    server.on('upgrade', (request, socket, head) => this.#upgradeToWebSocket(request, socket, head));
    server.on('connection', (socket) => {
      this.#connections.add(socket.on('close', () => this.#connections.delete(socket)));
    });
    this.#port = await listenOnLoopback(server, this.#port);
    this.#server = server;
    return this;
  }

  async stop(): Promise<void> {
    const server = this.#server?.close();
    this.#server = undefined;
    this.sessions.clearSessions();
    for (const socket of this.#connections) socket.destroy();
    if (server) await once(server, 'close');
  }

  async #serve(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const { method = 'GET', url = '/', headers } = incoming;
    const body = await text(incoming).catch(() => undefined);
    if (body === undefined) return;
    const request = { method, url, cookie: headers.cookie ?? '', body };
    this.requests.push(`${method} ${url}`);
    this.onRequest?.(request);
    if (this.latencyMs > 0) await sleep(this.latencyMs);
    const reply = this.#throttleRequest() ?? this.#handleRequest(request);
    if (reply === 'hang') return;
    await this.beforeResponse?.(request);
    response.writeHead(reply.status ?? 200, { 'content-type': 'application/json', ...reply.headers });
    const responseBody = typeof reply.body === 'string' ? reply.body : JSON.stringify(reply.body);
    this.bytesSent += Buffer.byteLength(responseBody);
    response.end(responseBody);
  }

  #throttleRequest(): SimulatedResponse | undefined {
    if (!this.throttle) return undefined;
    const now = performance.now();
    this.#admittedTimes = this.#admittedTimes.filter((admittedAt) => admittedAt > now - 1000);
    if (this.#admittedTimes.length < this.throttle.perSecond) return void this.#admittedTimes.push(now);
    this.throttledCount++;
    const { status } = this.throttle;
    return {
      status,
      headers: { 'content-type': 'text/html' },
      body: `<html><body><h1>${status}</h1>nginx</body></html>`,
    };
  }

  #handleRequest(request: SimulatedRequest): SimulatedResponse | 'hang' {
    try {
      return routeRequest(this, request);
    } catch (error) {
      if (error instanceof RequestRejectedError)
        return { status: error.status, body: buildErrorResponse(error.code, error.message) };
      const isUnparsable =
        error instanceof SyntaxError || error instanceof URIError || !URL.canParse(request.url, 'https://apic');
      if (!isUnparsable) throw error;
      return { status: 400, body: buildErrorResponse(400, 'The URL or the JSON is malformed') };
    }
  }

  #upgradeToWebSocket(request: IncomingMessage, socket: Duplex, head: Buffer): void {
    socket.on('error', () => socket.destroy());
    const session = this.sessions.find(request.url?.replace(/^\/socket/, ''));
    if (!session || this.refuseSockets) return void socket.end('HTTP/1.1 403 Forbidden\r\n\r\n');
    this.#websockets.handleUpgrade(request, socket, head, (websocket) => {
      session.socket = websocket;
      websocket.on('error', () => websocket.terminate());
      websocket.on('close', () => session.socket === websocket && delete session.socket);
    });
  }
}
