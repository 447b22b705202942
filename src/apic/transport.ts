import type { ClientRequest } from 'node:http';
import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import axios, { type AxiosResponse, isAxiosError } from 'axios';
import { isRecord } from '../model/json.ts';
import type { ApicSettings } from '../model/settings.ts';
import { runWithAbortScope } from '../runtime/async.ts';
import { getErrorMessage } from '../runtime/errors.ts';
import { type ApicResponse, ApicError, createMalformedError, parseApicResponse } from './response.ts';
import { Throttle } from './throttle.ts';
import { ApicConnectionPool } from './tls.ts';

/** A full AAEP or page is about 3 MiB. Parsing needs several times the response size, and reads run concurrently. */
const MAX_RESPONSE_MIB = 16;

/** `path` and `query` are unencoded; the transport percent-encodes them where required. */
export interface ApicRequest {
  method: 'GET' | 'POST' | 'DELETE';
  path: string;
  query?: Query;
  body?: string;
}

export type Query = Readonly<Record<string, string | number>>;

export interface ApicCredentials {
  cookie?: string;
  /** Redacted from error messages, in case APIC echoes them. */
  secrets: readonly string[];
}

function formatQuery(query: Query | undefined, encode: (value: string) => string): string {
  return Object.entries(query ?? {})
    .map(([name, value]) => `${name}=${encode(String(value))}`)
    .join('&');
}

// Typical requests need no encoding, so their signature is valid whether APIC verifies it before or after decoding.
const encodeMatches = (unsafePattern: RegExp, text: string): string =>
  text.replace(unsafePattern, (character) =>
    Buffer.from(character).toString('hex').toUpperCase().replace(/../g, '%$&'),
  );
const encodePath = (path: string): string => encodeMatches(/[^\w.:/[\]=-]/gu, path);
const encodeValue = (value: string): string => encodeMatches(/[^\w.:/[\]"(),|-]/gu, value);

/** Returns the text that the request signature covers. */
export function buildSignaturePayload({ method, path, query, body = '' }: ApicRequest): string {
  return `${method}${path}${query ? `?${formatQuery(query, String)}` : ''}${body}`;
}

/** Sends one request to one controller. Never throws an axios error, because those contain the credentials. */
export class Transport {
  readonly connections: ApicConnectionPool;
  readonly #throttles = new Map<string, Throttle>();
  readonly settings: ApicSettings;
  readonly onRequest: (hasFailed: boolean) => void;

  constructor(settings: ApicSettings, onRequest: (hasFailed: boolean) => void = () => {}) {
    this.settings = settings;
    this.onRequest = onRequest;
    this.connections = new ApicConnectionPool(settings);
  }

  async send(
    host: string,
    request: ApicRequest,
    credentials: ApicCredentials,
    signal?: AbortSignal,
  ): Promise<ApicResponse> {
    const redactSecrets = (text: string): string =>
      credentials.secrets.reduce(
        (redacted, secret) => (secret ? redacted.replaceAll(secret, '[hidden]') : redacted),
        text,
      );
    const throttle = this.#throttles.getOrInsertComputed(host, () => new Throttle());
    let attemptCount = 0;
    const sendAttempt = async (): Promise<{ status: number; data: string; retryAfterMs: number }> => {
      if (attemptCount++ > 0) this.onRequest(true);
      const { status, data, headers } = await this.#sendWithTimeout(host, request, credentials.cookie, signal);
      return { status, data, retryAfterMs: 1000 * Number(headers['retry-after']) || 0 };
    };
    let hasFailed = true;
    try {
      const { status, data } = await runWithAbortScope(signal, (scope) => throttle.send(sendAttempt, scope.signal));
      const response = parseApicResponse(status, data, redactSecrets);
      hasFailed = false;
      return response;
    } finally {
      if (!signal?.aborted) this.onRequest(hasFailed);
    }
  }

  #sendWithTimeout(
    host: string,
    request: ApicRequest,
    cookie?: string,
    signal?: AbortSignal,
  ): Promise<AxiosResponse<string>> {
    const { timeoutMs } = this.settings;
    return runWithAbortScope(signal, async (scope) => {
      // Axios's `timeout` option does not abort a response body that arrives slowly.
      const timer = setTimeout(() => scope.abort(), timeoutMs);
      try {
        for (;;) {
          try {
            return await this.#sendHttpRequest(host, request, cookie, scope.signal);
          } catch (error) {
            signal?.throwIfAborted();
            if (scope.signal.aborted)
              throw new ApicError('unreachable', `no response within ${timeoutMs / 1000} s`, { timeoutMs });
            if (!wasIdleConnectionClosed(error)) throw toSanitizedError(error);
          }
        }
      } finally {
        clearTimeout(timer);
      }
    });
  }

  async #sendHttpRequest(
    host: string,
    request: ApicRequest,
    cookie: string | undefined,
    signal: AbortSignal,
  ): Promise<AxiosResponse<string>> {
    const { method, path, query, body } = request;
    const response = await axios.request<Readable>({
      method,
      url: host + encodePath(path),
      params: query,
      paramsSerializer: { serialize: () => formatQuery(query, encodeValue) },
      data: body,
      headers: { Cookie: cookie, 'Content-Type': body === undefined ? undefined : 'application/json' },
      transformRequest: [],
      transformResponse: [],
      // With 'text', axios buffers every chunk until the end, and off-heap memory is freed late.
      responseType: 'stream',
      validateStatus: null,
      maxContentLength: MAX_RESPONSE_MIB * 2 ** 20,
      maxRedirects: 0,
      proxy: false,
      httpsAgent: this.connections.getAgent(),
      signal,
    });
    return { ...response, data: await text(response.data) };
  }
}

function wasIdleConnectionClosed(error: unknown): boolean {
  if (!isAxiosError(error) || error.code !== 'ECONNRESET' || error.response) return false;
  return (error.request as ClientRequest | undefined)?.reusedSocket === true;
}

function toSanitizedError(error: unknown): ApicError {
  const cause: unknown = isAxiosError(error) ? error.cause : error;
  if (cause instanceof ApicError) return cause;
  if (getErrorMessage(error).startsWith('maxContentLength'))
    return createMalformedError(`exceeds the size limit of ${MAX_RESPONSE_MIB} MiB`);
  // HTTP parser errors include the raw packet, which may contain a token.
  if (isRecord(cause)) delete cause.rawPacket;
  return new ApicError('unreachable', getErrorMessage(cause ?? error), isAxiosError(cause) ? undefined : { cause });
}
