import { randomBytes } from 'node:crypto';
import type { WebSocket } from 'ws';
import type { SimulatedMo } from './mit/mo.ts';
import type { MitQuery } from './mit/query.ts';
import { buildMitResponse, RequestRejectedError } from './mit/response.ts';
import type { SimulatedResponse } from './response.ts';
import type { TreeChange } from './tree.ts';

export interface SimulatedSession {
  user: SimulatedMo;
  /** When the token expires unless it is refreshed. */
  expiresAt: number;
  /** When the session reaches its maximum lifetime, regardless of refreshes. */
  endsAt: number;
  socket?: WebSocket;
}

interface Subscription {
  query: MitQuery;
  session: SimulatedSession;
  lifetimeMs: number;
  expiresAt: number;
}

/** The login sessions of one controller, and their subscriptions. */
export class SessionStore {
  tokenSeconds = 600;
  /** An older session is rejected, although refreshing it still returns success. */
  lifetimeSeconds = 86_400;
  /** Every token issued, so that tests can check that none appears in a log. */
  readonly issuedTokens: string[] = [];
  readonly #sessionsByToken = new Map<string, SimulatedSession>();
  readonly #subscriptions = new Map<string, Subscription>();
  /** Greater than 2^53, like real subscription IDs. */
  #nextId = 72057594037927937n;

  get subscriptionCount(): number {
    return this.#listActiveSubscriptions().length;
  }

  find(token = ''): SimulatedSession | undefined {
    return this.#sessionsByToken.get(token);
  }

  open(user: SimulatedMo, cls: 'aaaLogin' | 'webtokenSession'): SimulatedResponse {
    return this.refresh({ user, expiresAt: 0, endsAt: Date.now() + this.lifetimeSeconds * 1000 }, cls);
  }

  refresh(session: SimulatedSession, cls = 'aaaLogin'): SimulatedResponse {
    // Real tokens can contain `+` and `/`, which a client must not URL-encode.
    const token = `${randomBytes(24).toString('base64url')}+a/b`;
    session.expiresAt = Math.min(session.endsAt, Date.now() + this.tokenSeconds * 1000);
    this.#sessionsByToken.set(token, session);
    this.issuedTokens.push(token);
    const attributes = {
      token,
      refreshTimeoutSeconds: String(this.tokenSeconds),
      maximumLifetimeSeconds: String(this.lifetimeSeconds),
      userName: session.user.attrs.name ?? '',
    };
    const cookie = { 'set-cookie': `APIC-cookie=${token}; path=/; HttpOnly; Secure` };
    return { ...(cls === 'aaaLogin' && { headers: cookie }), body: buildMitResponse({ [cls]: { attributes } }) };
  }

  /** Simulates a restart of the controller. */
  clearSessions(): void {
    this.dropSockets();
    this.#sessionsByToken.clear();
    this.#subscriptions.clear();
  }

  dropSockets(): void {
    for (const { socket } of this.#sessionsByToken.values()) socket?.terminate();
  }

  /** Open WebSockets stay connected, but send no events and no pongs. New WebSockets work. */
  silenceSockets(): void {
    for (const session of this.#sessionsByToken.values()) {
      session.socket?.pause();
      delete session.socket;
    }
  }

  subscribe(query: MitQuery, session?: SimulatedSession): string {
    if (!session?.socket) throw new RequestRejectedError('Subscription requires an open websocket for this session');
    const id = String(this.#nextId++);
    const lifetimeMs = Number(query.params.get('refresh-timeout') ?? 60) * 1000;
    this.#subscriptions.set(id, { query, session, lifetimeMs, expiresAt: Date.now() + lifetimeMs });
    return id;
  }

  renew(id: string): void {
    const subscription = this.#subscriptions.get(id);
    if (!subscription || subscription.expiresAt <= Date.now())
      throw new RequestRejectedError('Subscription refresh timeout');
    subscription.expiresAt = Date.now() + subscription.lifetimeMs;
  }

  /** An event contains the DN and only the changed attributes. */
  publishChange({ mo, status, changed, before }: TreeChange): void {
    const idsBySession = new Map<SimulatedSession, string[]>();
    for (const [id, { query, session }] of this.#listActiveSubscriptions()) {
      if (query.matchesObject(mo) || (before && query.matchesObject(before)))
        idsBySession.getOrInsert(session, []).push(id);
    }
    const imdata = [{ [mo.cls]: { attributes: { childAction: '', ...changed, dn: mo.dn, rn: '', status } } }];
    for (const [{ socket }, subscriptionId] of idsBySession) socket?.send(JSON.stringify({ subscriptionId, imdata }));
  }

  #listActiveSubscriptions(): [string, Subscription][] {
    return [...this.#subscriptions].filter(([, { expiresAt, session }]) => expiresAt > Date.now() && session.socket);
  }
}
