import type { ApicSettings } from '../model/settings.ts';
import { type ApicResponse, ApicError, getAttribute, isDeniedError, createMalformedError } from './response.ts';
import type { SubscriptionChannel, ApicAuthenticator } from './login.ts';
import { LoginBackoff } from './login-backoff.ts';
import type { ApicRequest, ApicCredentials, Transport } from './transport.ts';

/** APIC throttles logins, so a session without a successful request is kept this long before it is replaced. */
const UNVERIFIED_SESSION_TTL_MS = 10_000;

interface LoginSession {
  token: string;
  createdAt: number;
  refreshAt: number;
  expiresAt: number;
  /** After the maximum session lifetime, a refresh can succeed while every query fails. */
  lifetimeEndsAt: number;
  isVerified: boolean;
}

/** Password authentication: logs in once per controller and refreshes that session. */
export class PasswordLogin implements ApicAuthenticator {
  readonly #password: string;
  readonly #sessions = new Map<string, LoginSession>();
  readonly #renewals = new Map<string, { session: Promise<LoginSession>; signal?: AbortSignal }>();
  readonly #loginBackoff: LoginBackoff;
  readonly transport: Pick<Transport, 'send'>;
  readonly settings: Pick<ApicSettings, 'username' | 'hosts'>;

  constructor(
    transport: Pick<Transport, 'send'>,
    settings: Pick<ApicSettings, 'username' | 'hosts'>,
    password: string,
  ) {
    this.transport = transport;
    this.settings = settings;
    this.#password = password;
    this.#loginBackoff = new LoginBackoff(settings.hosts.length);
  }

  async send(host: string, request: ApicRequest, signal?: AbortSignal): Promise<ApicResponse> {
    const session = await this.#getSession(host, signal);
    try {
      return await this.#sendInSession(session, host, request, signal);
    } catch (error) {
      if (!isDeniedError(error) || this.#sessions.get(host) === session) throw error;
      return this.#sendInSession(await this.#getSession(host, signal), host, request, signal);
    }
  }

  async openChannel(host: string, signal: AbortSignal): Promise<SubscriptionChannel> {
    const session = await this.#getSession(host, signal);
    // A rejected websocket handshake gives no reason. A refresh request does, and so detects an invalidated session.
    if (session.isVerified)
      await this.#refreshToken(session, host, signal).catch((error: unknown) =>
        this.#discardSessionIfDenied(session, host, error),
      );
    const currentSession = await this.#getSession(host, signal);
    return {
      socketPath: `/socket${currentSession.token}`,
      socketCookie: `APIC-cookie=${currentSession.token}`,
      send: (request, signal) => this.#sendInSession(currentSession, host, request, signal),
      refreshSession: async (signal) => {
        if ((await this.#getSession(host, signal)) !== currentSession)
          throw new ApicError('denied', 'the session has ended');
        return Math.min(currentSession.refreshAt, currentSession.lifetimeEndsAt) - performance.now();
      },
    };
  }

  async #sendInSession(
    session: LoginSession,
    host: string,
    request: ApicRequest,
    signal?: AbortSignal,
  ): Promise<ApicResponse> {
    try {
      const response = await this.transport.send(host, request, this.#buildCredentials(session), signal);
      session.isVerified = true;
      return response;
    } catch (error) {
      if (
        isDeniedError(error) &&
        (session.isVerified || performance.now() > session.createdAt + UNVERIFIED_SESSION_TTL_MS)
      ) {
        this.#discardSessionIfDenied(session, host, error);
      }
      throw error;
    }
  }

  #discardSessionIfDenied(session: LoginSession, host: string, error: unknown): void {
    if (!isDeniedError(error)) throw error;
    if (this.#sessions.get(host) === session) this.#sessions.delete(host);
  }

  #buildCredentials({ token }: LoginSession): ApicCredentials {
    return { cookie: `APIC-cookie=${token}`, secrets: [token] };
  }

  /** Concurrent requests share one login or refresh. */
  async #getSession(host: string, signal?: AbortSignal): Promise<LoginSession> {
    const session = this.#sessions.get(host);
    if (session && performance.now() < Math.min(session.refreshAt, session.lifetimeEndsAt)) return session;
    const renewal = this.#renewals.get(host) ?? {
      signal,
      session: this.#renewSession(host, session, signal).finally(() => this.#renewals.delete(host)),
    };
    this.#renewals.set(host, renewal);
    try {
      return await renewal.session;
    } catch (error) {
      // The shared login was aborted by another request's signal, so start a new one.
      if (renewal.signal?.aborted && !signal?.aborted) return this.#getSession(host, signal);
      throw error;
    }
  }

  async #renewSession(host: string, session: LoginSession | undefined, signal?: AbortSignal): Promise<LoginSession> {
    if (session && performance.now() < Math.min(session.expiresAt, session.lifetimeEndsAt)) {
      try {
        return await this.#refreshToken(session, host, signal);
      } catch (error) {
        this.#discardSessionIfDenied(session, host, error);
      }
    }
    const newSession = await this.#logIn(host, signal);
    this.#sessions.set(host, newSession);
    return newSession;
  }

  async #refreshToken(session: LoginSession, host: string, signal?: AbortSignal): Promise<LoginSession> {
    const request = { method: 'GET', path: '/api/aaaRefresh.json' } as const;
    const { token, refreshAt, expiresAt } = parseSession(
      await this.transport.send(host, request, this.#buildCredentials(session), signal),
    );
    return Object.assign(session, { token, refreshAt, expiresAt });
  }

  async #logIn(host: string, signal?: AbortSignal): Promise<LoginSession> {
    this.#loginBackoff.throwIfBackingOff(host);
    const { username } = this.settings;
    const body = JSON.stringify({ aaaUser: { attributes: { name: username, pwd: this.#password } } });
    const secrets = [this.#password, JSON.stringify(this.#password).slice(1, -1)];
    try {
      const response = await this.transport.send(
        host,
        { method: 'POST', path: '/api/aaaLogin.json', body },
        { secrets },
        signal,
      );
      this.#loginBackoff.recordSuccess();
      return parseSession(response);
    } catch (cause) {
      if (!isDeniedError(cause)) throw cause;
      const error = new ApicError(
        'denied',
        `the login of ${username} was rejected (${cause.message}). Check the password`,
        { cause },
      );
      this.#loginBackoff.recordRejection(host, error);
      throw error;
    }
  }
}

function parseSession({ objects: [login] }: ApicResponse): LoginSession {
  if (!login) throw createMalformedError('to the login has no token');
  const createdAt = performance.now();
  const getDurationMs = (name: string, defaultSeconds: number): number =>
    1000 * (Number(login.attributes[name]) || defaultSeconds);
  const tokenTtlMs = getDurationMs('refreshTimeoutSeconds', 600);
  return {
    token: getAttribute(login, 'token'),
    createdAt,
    refreshAt: createdAt + tokenTtlMs / 2,
    expiresAt: createdAt + tokenTtlMs,
    lifetimeEndsAt: createdAt + 0.95 * getDurationMs('maximumLifetimeSeconds', 86_400),
    isVerified: false,
  };
}
