import { type IncomingMessage, type OutgoingHttpHeaders, request as httpRequest } from 'node:http';
import type { RequestOptions } from 'node:https';
import { sleepMs, runWithAbortScope } from '../../runtime/async.ts';
import { KubeCredentials, type BaseRequestOptions } from './credentials.ts';
import { hasStatus, createStatusError } from './error.ts';
import type { ClusterAccess } from './kubeconfig.ts';
import { toKubeError } from './terminal-error.ts';

const DEFAULT_TIMEOUT_MS = 30_000;

export interface KubeRequest {
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  path: string;
  query?: Record<string, string>;
  /** A PATCH is a JSON merge patch. */
  body?: unknown;
  accept?: string;
  /** Covers the request and the complete response. */
  timeoutMs?: number;
  signal?: AbortSignal | undefined;
}

/** Called with the number of response bytes received so far. If it returns an error, the read is aborted. */
type SizeCheck = (byteCount: number) => Error | undefined;

export interface SizedRequest extends KubeRequest {
  onSize?: SizeCheck;
}

/** Buffers the chunks outside the V8 heap, because string fragments would grow the young generation. */
export function readText(response: IncomingMessage, onSize?: SizeCheck): Promise<string> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let byteCount = 0;
    response.on('data', (chunk: Buffer) => {
      chunks.push(chunk);
      const error = onSize?.((byteCount += chunk.length));
      if (error) reject(error);
    });
    response.on('error', reject).on('end', () => resolve(Buffer.concat(chunks.splice(0)).toString()));
  });
}

/** Sends requests to the API server, each with a timeout. */
export class KubeTransport {
  readonly #optionalCredentials: KubeCredentials | undefined;
  readonly onRequest: (hasFailed: boolean) => void;

  /** `access` is undefined for a subclass that serves responses from another source. */
  constructor(
    access: ClusterAccess | undefined,
    env: NodeJS.ProcessEnv,
    onRequest: (hasFailed: boolean) => void = () => {},
  ) {
    this.onRequest = onRequest;
    this.#optionalCredentials = access && new KubeCredentials(access, env);
  }

  get #credentials(): KubeCredentials {
    if (!this.#optionalCredentials) throw new Error('cannot send a request: no cluster connection is configured');
    return this.#optionalCredentials;
  }

  /** The namespace of the kubeconfig's context, as kubectl would use it. */
  get contextNamespace(): string {
    return this.#credentials.contextNamespace;
  }

  /** Passes a successful response to `consume`. Every failure except an abort is thrown as a `KubeError`. */
  async sendRequest<T>(request: KubeRequest, consume: (response: IncomingMessage) => Promise<T>): Promise<T> {
    const requestLabel = `${request.method} ${request.path}`;
    let baseOptions: BaseRequestOptions | undefined;
    const sendAttempt = async (): Promise<T> =>
      this.#send(request, (baseOptions = await this.#getBaseOptions(request)), async (response) => {
        if ((response.statusCode ?? 0) >= 300)
          throw createStatusError(requestLabel, response, await readText(response));
        return consume(response);
      });
    try {
      const result = await sendAttempt().catch((error: unknown) => {
        if (!baseOptions || !this.#shouldRetry(request, baseOptions, error)) throw error;
        return sendAttempt();
      });
      this.onRequest(false);
      return result;
    } catch (cause) {
      request.signal?.throwIfAborted();
      // HTTP 404 and 409 are expected responses and do not count as failures.
      this.onRequest(!hasStatus(cause, 404, 409));
      throw toKubeError(request.method, request.path, cause);
    }
  }

  close(): void {
    this.#optionalCredentials?.close();
  }

  /** Returns whether a retry can succeed: with a rotated token, or on a new connection. */
  #shouldRetry({ method }: KubeRequest, baseOptions: BaseRequestOptions, error: unknown): boolean {
    if (error instanceof StaleConnectionError) return method === 'GET';
    return hasStatus(error, 401) && this.#credentials.reload(baseOptions);
  }

  /** A credential plugin may wait for user input, so only an explicit `timeoutMs` applies, not the default. */
  #getBaseOptions({ signal, timeoutMs = Infinity }: KubeRequest): BaseRequestOptions | Promise<BaseRequestOptions> {
    const baseOptions = this.#credentials.getBaseOptions();
    if (!(baseOptions instanceof Promise)) return baseOptions;
    return runWithAbortScope(signal, async (scope) => {
      const resolvedOptions = await Promise.race([baseOptions, sleepMs(timeoutMs, scope.signal)]);
      if (!resolvedOptions) throw new Error(`no credentials within ${Math.round(timeoutMs / 1000)} s`);
      return resolvedOptions;
    });
  }

  #send<T>(
    request: KubeRequest,
    baseOptions: BaseRequestOptions,
    consume: (response: IncomingMessage) => Promise<T>,
  ): Promise<T> {
    const { body, signal, timeoutMs = DEFAULT_TIMEOUT_MS } = request;
    signal?.throwIfAborted();
    const outgoing = httpRequest(buildRequestOptions(request, baseOptions));
    let timer: NodeJS.Timeout;
    let abort: () => void;
    // With a string body, Node would encode the header bytes a second time.
    const payload = body === undefined ? undefined : Buffer.from(JSON.stringify(body));
    // Node does not set Content-Length for a DELETE body.
    if (payload) outgoing.setHeader('Content-Length', payload.length);
    return new Promise<T>((resolve, reject) => {
      // A request that is still waiting for a proxy emits no event when it is destroyed.
      const failRequest = (message: string, details?: { timeoutMs: number }): void => {
        reject(Object.assign(new Error(message), details));
        outgoing.destroy();
      };
      abort = () => failRequest('aborted');
      signal?.addEventListener('abort', abort);
      timer = setTimeout(() => {
        failRequest(`no response within ${Math.round(timeoutMs / 1000)} s`, { timeoutMs });
        // This connection timed out, so the idle ones to the same server are most likely dead too.
        this.#credentials.dropIdleConnections();
      }, timeoutMs);
      let hasResponse = false;
      outgoing.on('error', (error: NodeJS.ErrnoException) => {
        const isStale = !hasResponse && outgoing.reusedSocket && error.code === 'ECONNRESET';
        reject(isStale ? new StaleConnectionError(error.message) : error);
      });
      outgoing.on('response', (response) => {
        hasResponse = true;
        consume(response).then(resolve, (error: Error) => {
          reject(error);
          if (!response.complete) outgoing.destroy();
        });
      });
      outgoing.end(payload);
    }).finally(() => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', abort);
      // A keep-alive socket references the request that opened it. These listeners would then retain the caches of a
      // replica that has since lost the lease.
      outgoing.removeAllListeners('response').removeAllListeners('error').on('error', ignoreError);
    });
  }
}

const ignoreError = (): void => {};

function buildRequestOptions(
  { method, path, query, body, accept = 'application/json' }: KubeRequest,
  baseOptions: BaseRequestOptions,
): RequestOptions {
  const headers: OutgoingHttpHeaders = { ...baseOptions.headers, Accept: accept };
  if (body !== undefined)
    headers['Content-Type'] = method === 'PATCH' ? 'application/merge-patch+json' : 'application/json';
  return {
    ...baseOptions,
    method,
    headers,
    path: baseOptions.path + path + (query ? `?${new URLSearchParams(query).toString()}` : ''),
  };
}

/** The server closed a keep-alive connection before it was reused. */
class StaleConnectionError extends Error {}
