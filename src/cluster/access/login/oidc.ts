import { accessSync, constants, writeFileSync } from 'node:fs';
import { request as httpRequest, type RequestOptions } from 'node:http';
import axios, { type AxiosRequestConfig } from 'axios';
import { isRecord, parseJsonObject } from '../../../model/json.ts';
import { getErrorMessage, RejectedError } from '../../../runtime/errors.ts';
import { openConnectionPool } from '../connection/pool.ts';
import { resolveProxy } from '../connection/proxy.ts';
import { type EntryLocation, KubeconfigUser } from '../kubeconfig/entries.ts';
import { validateEntry, readPem, readDocument, readKubeconfig } from '../kubeconfig/file.ts';
import { formatBearerHeader, type CredentialProvider, type ClientCredentials } from './credential-provider.ts';

const TIMEOUT_MS = 30_000;
/** A token is refreshed this long before it expires, so that it does not expire during a request. */
const EXPIRY_MARGIN_MS = 10_000;

type OidcConfig = Partial<Record<string, string>>;

const createLoginError = (reason: string): RejectedError =>
  new RejectedError(`the OIDC login has expired, and ${reason}; log in again`);

function isTokenValid(token: string | undefined): boolean {
  const { exp } = parseJsonObject(Buffer.from(token?.split('.')[1] ?? '', 'base64url').toString()) ?? {};
  return typeof exp === 'number' && exp * 1000 > Date.now() + EXPIRY_MARGIN_MS;
}

/**
 * kubectl's `oidc` auth-provider. An issuer may accept each refresh token only once, so the new one is written to the
 * kubeconfig, where kubectl reads it. client-node's provider would discard it.
 */
export class OidcProvider implements CredentialProvider {
  #config: OidcConfig;
  readonly user: KubeconfigUser & EntryLocation;
  readonly env: NodeJS.ProcessEnv;

  constructor(user: KubeconfigUser & EntryLocation, env: NodeJS.ProcessEnv) {
    this.user = user;
    this.env = env;
    this.#config = (user['auth-provider']?.config ?? {}) as OidcConfig;
  }

  async getCredentials(signal: AbortSignal): Promise<ClientCredentials> {
    if (!isTokenValid(this.#config['id-token'])) {
      // kubectl may already have refreshed the token.
      const { config } = this.#readStoredConfig();
      this.#config = isTokenValid(config['id-token']) ? config : await this.#refresh(config, signal);
    }
    return { authorization: formatBearerHeader(this.#config['id-token']) };
  }

  #readStoredConfig(): { index: number; config: OidcConfig } {
    const { file, name } = this.user;
    const { users = [] } = readKubeconfig(file);
    const index = users.findIndex((entry) => entry?.name === name);
    const user = validateEntry(KubeconfigUser, users[index]?.user, file, `the user "${name}"`);
    return { index, config: (user['auth-provider']?.config ?? {}) as OidcConfig };
  }

  async #refresh(config: OidcConfig, signal: AbortSignal): Promise<OidcConfig> {
    const { 'idp-issuer-url': issuer, 'refresh-token': token, 'client-id': id = '', 'client-secret': secret } = config;
    if (!issuer || !token) throw createLoginError('the kubeconfig has no idp-issuer-url or no refresh-token');
    const { file } = this.user;
    try {
      accessSync(file, constants.W_OK);
    } catch {
      throw createLoginError(`a new token could not be saved to ${file}`);
    }
    const ca = readPem({ ...config, name: this.user.name, file }, 'idp-certificate-authority');
    const discoveryUrl = `${issuer.replace(/\/$/, '')}/.well-known/openid-configuration`;
    const { token_endpoint: endpoint } = await this.#sendRequest(discoveryUrl, ca, { signal });
    const grant = { grant_type: 'refresh_token', refresh_token: token, client_id: id };
    const response = await this.#sendRequest(String(endpoint), ca, {
      method: 'POST',
      data: new URLSearchParams(grant),
      auth: secret ? { username: encodeURIComponent(id), password: encodeURIComponent(secret) } : undefined,
      signal,
    });
    if (typeof response.id_token !== 'string') throw createLoginError('the issuer returned no id_token');
    const nextRefreshToken = typeof response.refresh_token === 'string' ? response.refresh_token : token;
    const tokens = { 'id-token': response.id_token, 'refresh-token': nextRefreshToken };

    const document = readDocument(file);
    const path = ['users', this.#readStoredConfig().index, 'user', 'auth-provider', 'config'];
    if (document?.hasIn(path)) {
      for (const [key, value] of Object.entries(tokens)) document.setIn([...path, key], value);
      // A JSON file would otherwise be written as flow-style YAML, which kubectl parses as invalid JSON.
      writeFileSync(file, document.toString({ collectionStyle: 'block', lineWidth: 0 }));
    }
    return { ...config, ...tokens };
  }

  async #sendRequest(
    url: string,
    ca: string | undefined,
    request: AxiosRequestConfig,
  ): Promise<Record<string, unknown>> {
    if (!URL.canParse(url)) throw createLoginError(`the issuer URL ${url} is invalid`);
    const server = new URL(url);
    const pool = await openConnectionPool(
      { server, proxy: resolveProxy(server, undefined, this.env) },
      { ca },
      this.env,
    );
    const transport = {
      request: (options: RequestOptions, onResponse: () => void) =>
        httpRequest({ ...options, ...pool.options }, onResponse),
    };
    const { status, data } = await axios
      .request<unknown>({ ...request, url, timeout: TIMEOUT_MS, validateStatus: null, proxy: false, transport })
      .catch((error: NodeJS.ErrnoException) => {
        // An axios error references the request, which contains the refresh token.
        throw Object.assign(new Error(`the OIDC issuer ${server.origin}: ${getErrorMessage(error)}`), {
          code: error.code,
        });
      })
      .finally(() => pool.close());
    if (status === 200 && isRecord(data)) return data;
    const reason = `${url} returned HTTP ${status}`;
    throw status >= 500 || status === 429 ? new Error(reason) : createLoginError(reason);
  }
}
