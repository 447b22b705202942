import { once } from 'node:events';
import WebSocket from 'ws';
import { parseAnnotatedEpgDn, parseAaepDn, parseBindingDn } from '../model/dn.ts';
import { getCustomNameAnnotationKey, type ChangeEvent, getNamespaceAnnotationKey } from '../model/fabric.ts';
import { parseJsonObject } from '../model/json.ts';
import { sleepMs, runPeriodically, runWithAbortScope, waitWithTimeout } from '../runtime/async.ts';
import { Backoff } from '../runtime/backoff.ts';
import { getErrorMessage } from '../runtime/errors.ts';
import type { Log } from '../runtime/log.ts';
import { ApicError, getAttribute, createMalformedError, parseObjects } from './response.ts';
import { type ApicClient, buildClassPath } from './client.ts';
import type { SubscriptionChannel } from './login.ts';
import { AAEP_CLASS, ANNOTATION_CLASS, buildAnnotationFilter, BINDING_CLASS, EPG_CLASS } from './queries.ts';

export interface SubscriptionListener {
  onChangeEvent(event: ChangeEvent): void;
  /** Called with `true` after each (re)connection. Events may have been missed before it. */
  onStateChange(isSubscribed: boolean): void;
}

export interface SubscriptionTiming {
  lifetimeSeconds: number;
  /** The socket is closed if it receives no pong or message between two pings. */
  pingIntervalMs: number;
}

const DEFAULT_TIMING: SubscriptionTiming = { lifetimeSeconds: 600, pingIntervalMs: 10_000 };
const RENEWAL_FRACTION = 0.4;
/** A connection that lasts this long resets the backoff. */
const STABLE_CONNECTION_MS = 5000;
/** How long the first subscription waits for the others, so that one full list follows them all. */
const SUBSCRIBE_TIMEOUT_MS = 500;
const CLASSES = [AAEP_CLASS, BINDING_CLASS, EPG_CLASS, ANNOTATION_CLASS];

function parseChangeEvents(message: string, identifier: string): ChangeEvent[] {
  const annotationSuffixes = [getNamespaceAnnotationKey(identifier), getCustomNameAnnotationKey(identifier)].map(
    (key) => `/annotationKey-[${key}]`,
  );
  try {
    return parseObjects(parseJsonObject(message)?.imdata).flatMap<ChangeEvent>((mo) => {
      const dn = getAttribute(mo, 'dn');
      const aaepAndEpg = parseBindingDn(dn);
      if (aaepAndEpg) return mo.attributes.status === 'deleted' ? { ...aaepAndEpg, isDeletion: true } : aaepAndEpg;
      // An event contains only the changed attributes, and `pcEnfPref` is the only relevant EPG attribute.
      if (mo.cls === EPG_CLASS) return 'pcEnfPref' in mo.attributes ? { epg: dn } : [];
      const [aaep, epg] = [parseAaepDn(dn), parseAnnotatedEpgDn(dn)];
      if (aaep !== undefined) return { aaep };
      return epg !== undefined && annotationSuffixes.some((suffix) => dn.endsWith(suffix)) ? { epg } : [];
    });
  } catch {
    return [{}];
  }
}

/** Subscribes to APIC's websocket. Events only invalidate cached objects; their attribute values are never stored. */
export class Subscription {
  readonly client: ApicClient;
  readonly identifier: string;
  readonly listener: SubscriptionListener;
  readonly log: Log;
  readonly timing: SubscriptionTiming;

  constructor(
    client: ApicClient,
    identifier: string,
    listener: SubscriptionListener,
    log: Log,
    timing = DEFAULT_TIMING,
  ) {
    this.client = client;
    this.identifier = identifier;
    this.listener = listener;
    this.log = log;
    this.timing = timing;
  }

  async run(signal: AbortSignal): Promise<void> {
    const backoff = new Backoff();
    while (!signal.aborted) {
      const startedAt = performance.now();
      try {
        const closeReason = await this.client.tryHosts((host) =>
          runWithAbortScope(signal, (abortController) => this.#connect(host, abortController)),
        );
        if (performance.now() - startedAt > STABLE_CONNECTION_MS) backoff.reset();
        if (!signal.aborted) this.log.info({ err: closeReason }, 'the APIC websocket closed; polling continues');
      } catch (err) {
        const level = backoff.failureCount === 0 && !signal.aborted ? 'warn' : 'debug';
        this.log[level]({ err }, 'cannot subscribe to APIC; polling continues');
      }
      this.listener.onStateChange(false);
      await sleepMs(backoff.getNextDelayMs(), signal);
    }
  }

  /** Throws if subscribing fails. Otherwise resolves to the close reason when the socket closes. */
  async #connect(host: string, abortController: AbortController): Promise<unknown> {
    const { signal } = abortController;
    await this.client.controllers.assertNotPartitioned(host, signal);
    const channel = await this.client.login.openChannel(host, signal);
    let attempts: Map<string, Promise<string>>;
    let socket: WebSocket;
    try {
      socket = this.#openSocket(host, channel, abortController);
      await once(socket, 'open', { signal });
      attempts = new Map(CLASSES.map((className) => [className, this.#subscribe(channel, className, signal)]));
      await Promise.any(attempts.values()).catch(({ errors }: AggregateError) => Promise.reject(errors[0] as Error));
      await waitWithTimeout(SUBSCRIBE_TIMEOUT_MS, Promise.allSettled(attempts.values()));
      signal.throwIfAborted();
    } catch (error) {
      const cause: unknown = signal.aborted ? signal.reason : error;
      throw cause instanceof ApicError ? cause : new ApicError('unreachable', `websocket: ${getErrorMessage(cause)}`);
    }
    this.log.info({ host }, 'subscribed to APIC');
    this.listener.onStateChange(true);
    this.client.controllers.onFailover = (nextHost) =>
      nextHost === host || abortController.abort(new Error(`reads failed over to ${nextHost}`));
    const tasks = [
      this.#runPingLoop(socket, signal),
      ...attempts.entries().map(([className, attempt]) => this.#runClassLoop(channel, className, attempt, signal)),
      this.#runSessionRefreshLoop(channel, signal),
    ];
    await Promise.all(tasks.map((task) => task.catch((error: unknown) => abortController.abort(error))));
    return signal.reason;
  }

  #openSocket(host: string, channel: SubscriptionChannel, abortController: AbortController): WebSocket {
    abortController.signal.throwIfAborted();
    const socket = new WebSocket(host.replace(/^https/, 'wss') + channel.socketPath, {
      agent: this.client.transport.connections.getAgent(),
      headers: { Cookie: channel.socketCookie },
      handshakeTimeout: this.client.settings.timeoutMs,
      perMessageDeflate: false,
    });
    socket.on('message', (data: Buffer) =>
      parseChangeEvents(data.toString(), this.identifier).forEach((event) => this.listener.onChangeEvent(event)),
    );
    socket.on('error', (error) => abortController.abort(error));
    socket.on('close', () => abortController.abort(new Error('APIC closed the socket')));
    abortController.signal.addEventListener('abort', () => socket.terminate());
    return socket;
  }

  /** EPGs are not filtered by `pcEnfPref`, because APIC may send no event when an object stops matching a filter. */
  async #subscribe(channel: SubscriptionChannel, className: string, signal: AbortSignal): Promise<string> {
    const filter = className === ANNOTATION_CLASS && buildAnnotationFilter(this.identifier);
    const query = {
      ...filter,
      subscription: 'yes',
      'refresh-timeout': this.timing.lifetimeSeconds,
      'page-size': 1,
      page: 0,
    };
    const { subscriptionId } = await channel.send({ method: 'GET', path: buildClassPath(className), query }, signal);
    if (subscriptionId === undefined) throw createMalformedError('has no subscriptionId');
    return subscriptionId;
  }

  async #runPingLoop(socket: WebSocket, signal: AbortSignal): Promise<void> {
    let hasReceivedData = true;
    for (const eventName of ['pong', 'message']) socket.on(eventName, () => (hasReceivedData = true));
    await runPeriodically(this.timing.pingIntervalMs, signal, () => {
      if (!hasReceivedData)
        throw new Error(`the websocket received no pong or message within ${this.timing.pingIntervalMs} ms`);
      hasReceivedData = false;
      socket.ping();
    });
  }

  /** Retries a rejected subscription while the others keep working. A failed renewal throws, and so reconnects. */
  async #runClassLoop(
    channel: SubscriptionChannel,
    className: string,
    firstAttempt: Promise<string>,
    signal: AbortSignal,
  ): Promise<void> {
    const backoff = new Backoff();
    const retrySubscription = async (err: unknown): Promise<string> => {
      signal.throwIfAborted();
      const level = backoff.failureCount === 0 ? 'warn' : 'debug';
      this.log[level]({ err, className }, 'cannot subscribe to an APIC class; polling continues');
      await sleepMs(backoff.getNextDelayMs(), signal);
      return this.#subscribe(channel, className, signal).catch(retrySubscription);
    };
    const isLate = !(await waitWithTimeout(0, firstAttempt));
    const id = await firstAttempt.catch(retrySubscription);
    // APIC does not replay the events since the last full list.
    if (isLate || backoff.failureCount > 0) this.listener.onChangeEvent({});
    await runPeriodically(this.timing.lifetimeSeconds * 1000 * RENEWAL_FRACTION, signal, () =>
      channel.send({ method: 'GET', path: '/api/subscriptionRefresh.json', query: { id } }, signal),
    );
  }

  async #runSessionRefreshLoop(channel: SubscriptionChannel, signal: AbortSignal): Promise<void> {
    while (!signal.aborted)
      await sleepMs(Math.min(await channel.refreshSession(signal), this.timing.pingIntervalMs), signal);
  }
}
