import type { OutgoingHttpHeaders } from 'node:http';
import type { RequestOptions } from 'node:https';
import { isDeepStrictEqual } from 'node:util';
import { type Certificates, openConnectionPool, type ConnectionPool, type ConnectionRoute } from './connection/pool.ts';
import { resolveProxy } from './connection/proxy.ts';
import { type ClusterAccess, loadKubeconfig } from './kubeconfig.ts';
import type { ConnectionTarget } from './kubeconfig/entries.ts';
import { readPem } from './kubeconfig/file.ts';
import type { CredentialProvider, ClientCredentials } from './login/credential-provider.ts';
import { buildImpersonationHeaders, createCredentialProvider, readStaticCredentials } from './login/user.ts';

/** Tokens and certificates rotate. Their files are re-read after this interval instead of on every request. */
const CACHE_TTL_MS = 1000;

/** The options common to all requests. `path` is the path prefix of the server URL, if any. */
export type BaseRequestOptions = Omit<RequestOptions, 'headers'> & { path: string; headers: OutgoingHttpHeaders };

/** The API server's address, the client credentials and the keep-alive connection pool. */
export class KubeCredentials {
  readonly #route: ConnectionRoute;
  readonly #closeController = new AbortController();
  #target: ConnectionTarget;
  #provider: CredentialProvider | undefined;
  #cachedOptions: { value: BaseRequestOptions; expiresAt: number } | undefined;
  #pendingOptions: Promise<BaseRequestOptions> | undefined;
  #pool: (ConnectionPool & { certificates: Certificates }) | undefined;
  readonly access: ClusterAccess;
  readonly env: NodeJS.ProcessEnv;

  constructor(access: ClusterAccess, env: NodeJS.ProcessEnv) {
    this.access = access;
    this.env = env;
    this.#target = loadKubeconfig(access, env);
    const { server, cluster } = this.#target;
    this.#route = {
      server,
      proxy: resolveProxy(server, cluster['proxy-url'], env),
      serverName: cluster['tls-server-name'],
      insecure: cluster['insecure-skip-tls-verify'],
    };
    // Fail fast: a file that is missing at startup is a configuration error and must not be retried.
    this.#readStaticCredentials();
  }

  get contextNamespace(): string {
    return this.#target.namespace;
  }

  /** Returns the address and credentials for a request; as a promise only when the cached value has expired. */
  getBaseOptions(): BaseRequestOptions | Promise<BaseRequestOptions> {
    if (this.#cachedOptions && performance.now() < this.#cachedOptions.expiresAt) return this.#cachedOptions.value;
    return (this.#pendingOptions ??= this.#resolveBaseOptions().finally(() => (this.#pendingOptions = undefined)));
  }

  /** Reloads the credentials after HTTP 401. Returns whether the request should be retried. */
  reload(rejectedOptions: BaseRequestOptions): boolean {
    // Another request got the same 401, and has already reloaded the credentials.
    const current = this.#cachedOptions?.value;
    if (
      current?.agent !== rejectedOptions.agent ||
      current?.headers.Authorization !== rejectedOptions.headers.Authorization
    )
      return true;
    try {
      const reloaded = loadKubeconfig({ ...this.access, context: this.#target.context }, this.env);
      // The context may have been changed to point at another cluster.
      if (reloaded.server.href !== this.#target.server.href) return false;
      if (!isDeepStrictEqual(reloaded.user, this.#target.user)) this.#provider = undefined;
      this.#target = reloaded;
    } catch {
      // A kubeconfig from a pipe can be read only once. Its token file or plugin may still return new credentials.
    }
    this.#provider?.invalidateCredentials?.();
    this.#cachedOptions = undefined;
    return true;
  }

  dropIdleConnections(): void {
    this.#pool?.dropIdle();
  }

  close(): void {
    this.#closeController.abort();
    this.#pool?.close();
  }

  /** As in kubectl, credentials are not sent over plain HTTP unless `insecure-skip-tls-verify` is set. */
  get #shouldAuthenticate(): boolean {
    return this.#route.server.protocol === 'https:' || this.#route.insecure === true;
  }

  #readStaticCredentials(): ClientCredentials & Certificates {
    const { cluster, user } = this.#target;
    return this.#shouldAuthenticate
      ? { ca: readPem(cluster, 'certificate-authority'), ...readStaticCredentials(user) }
      : {};
  }

  async #loadCredentials(): Promise<ClientCredentials & Certificates> {
    const staticCredentials = this.#readStaticCredentials();
    if (
      !this.#shouldAuthenticate ||
      staticCredentials.authorization ||
      (staticCredentials.cert && this.#target.user.exec)
    )
      return staticCredentials;
    const provider = (this.#provider ??= await createCredentialProvider(this.#target, this.env));
    this.#closeController.signal.throwIfAborted();
    return { ...staticCredentials, ...(await provider?.getCredentials(this.#closeController.signal)) };
  }

  async #resolveBaseOptions(): Promise<BaseRequestOptions> {
    const { authorization, ...certificates } = await this.#loadCredentials();
    if (!this.#pool || !isDeepStrictEqual(this.#pool.certificates, certificates)) {
      this.dropIdleConnections();
      this.#pool = { ...(await openConnectionPool(this.#route, certificates, this.env)), certificates };
    }
    const headers = { 'User-Agent': 'vmm-lite', ...buildImpersonationHeaders(this.#target.user) };
    const value = {
      ...this.#pool.options,
      path: this.#route.server.pathname.replace(/\/+$/, ''),
      headers: authorization ? { ...headers, Authorization: authorization } : headers,
    };
    this.#cachedOptions = { value, expiresAt: performance.now() + CACHE_TTL_MS };
    return value;
  }
}
