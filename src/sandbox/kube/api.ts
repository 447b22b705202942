import type { IncomingMessage } from 'node:http';
import { Agent, request } from 'node:https';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import type { ObjectMetadata } from '../../model/kubernetes.ts';

export interface SandboxObject {
  metadata: ObjectMetadata;
}

export interface SandboxAccess {
  server: string;
  /** PEM. */
  ca: string;
  token: string;
}

export class StatusError extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

/** The API server closes a socket after 90 s of inactivity, and a request that races with the close fails. */
export const IDLE_SOCKET_MS = 30_000;

/** A minimal client that shares no code with the daemon's, so that a bug in one cannot mask a bug in the other. */
export class SandboxKubeApi {
  readonly agent: Agent;
  readonly access: SandboxAccess;

  constructor(access: SandboxAccess) {
    this.access = access;
    this.agent = new Agent({ keepAlive: true, timeout: IDLE_SOCKET_MS, ca: access.ca });
  }

  /** A PATCH is a JSON merge patch. */
  async call<T = SandboxObject>(method: string, path: string, body?: unknown): Promise<T> {
    const response = await this.#send(method, path, body);
    const responseText = await text(response);
    return (response.headers['content-type']?.includes('json') ? JSON.parse(responseText) : responseText) as T;
  }

  /** Like `call`, but returns `undefined` on HTTP 409 for a POST and on HTTP 404 for any other method. */
  async tryCall<T = SandboxObject>(method: string, path: string, body?: unknown): Promise<T | undefined> {
    try {
      return await this.call<T>(method, path, body);
    } catch (error) {
      if (error instanceof StatusError && error.status === (method === 'POST' ? 409 : 404)) return undefined;
      throw error;
    }
  }

  async list<T = SandboxObject>(path: string): Promise<T[]> {
    return (await this.call<{ items: T[] }>('GET', path)).items;
  }

  /** Yields the events after `version`, until the server closes the watch or `signal` aborts. */
  async *watch<T>(path: string, version: string, signal: AbortSignal): AsyncGenerator<{ type: string; object: T }> {
    const response = await this.#send('GET', `${path}?watch=true&resourceVersion=${version}`, undefined, signal);
    const lines = createInterface({ input: response, crlfDelay: Infinity });
    response.on('error', () => lines.close());
    lines.on('error', () => lines.close());
    for await (const line of lines) yield JSON.parse(line) as { type: string; object: T };
  }

  async #send(method: string, path: string, body: unknown, signal?: AbortSignal): Promise<IncomingMessage> {
    const headers = {
      authorization: `Bearer ${this.access.token}`,
      'content-type': method === 'PATCH' ? 'application/merge-patch+json' : 'application/json',
    };
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      request(this.access.server + path, { method, headers, agent: this.agent, signal }, resolve)
        .on('error', reject)
        .end(body === undefined ? undefined : JSON.stringify(body));
    });
    const status = response.statusCode ?? 0;
    if (status >= 300) throw new StatusError(status, `${method} ${path}: ${status} ${await text(response)}`);
    return response;
  }
}

/** Returns the content of a kubeconfig file. */
export function formatKubeconfig(server: string, ca: string, user: { token: string } | { tokenFile: string }): string {
  const name = 'sandbox';
  return JSON.stringify({
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': name,
    clusters: [{ name, cluster: { server, 'certificate-authority-data': Buffer.from(ca).toString('base64') } }],
    users: [{ name, user }],
    contexts: [{ name, context: { cluster: name, user: name } }],
  });
}
