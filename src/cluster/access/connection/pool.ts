import { setMaxListeners } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { Agent as HttpAgent } from 'node:http';
import { Agent, type AgentOptions, type RequestOptions } from 'node:https';
import { isIP } from 'node:net';
import tls from 'node:tls';
import { getErrorMessage, UsageError } from '../../../runtime/errors.ts';
import { getUrlHost, getUrlPort } from './proxy.ts';

/** Longer than the default poll interval, and shorter than the API server's idle timeout of 90 s. */
const IDLE_TIMEOUT_MS = 50_000;
/** The system CA bundles of Debian, Alpine and Red Hat, which include any corporate CAs. */
const SYSTEM_CA_FILES = ['/etc/ssl/certs/ca-certificates.crt', '/etc/pki/tls/certs/ca-bundle.crt'];

export interface ConnectionRoute {
  server: URL;
  proxy: URL | undefined;
  /** The name to verify the server certificate against. Defaults to the host of `server`. */
  serverName?: string;
  insecure?: boolean;
}

/** All values are PEM-encoded. */
export interface Certificates {
  ca?: string;
  cert?: string;
  key?: string;
}

/** A keep-alive connection pool with no size limit. */
export interface ConnectionPool {
  options: RequestOptions & { agent: HttpAgent };
  dropIdle(): void;
  close(): void;
}

export async function openConnectionPool(
  route: ConnectionRoute,
  certificates: Certificates,
  env: NodeJS.ProcessEnv,
): Promise<ConnectionPool> {
  const { server, proxy, serverName = getUrlHost(server), insecure } = route;
  const isTls = server.protocol === 'https:';
  const usesTls = isTls || proxy?.protocol === 'https:';
  const tlsOptions = usesTls && { secureContext: buildSecureContext(certificates, env), rejectUnauthorized: !insecure };
  const serverTlsOptions: AgentOptions = {
    ...tlsOptions,
    // SNI allows only host names, but the certificate may still have to match an IP address.
    servername: isIP(serverName) ? '' : serverName,
    checkServerIdentity: (_host, certificate) => tls.checkServerIdentity(serverName, certificate),
  };
  const keepAliveOptions = { keepAlive: true, timeout: IDLE_TIMEOUT_MS };
  // `agent.destroy()` does not close a connection that is still waiting for the proxy's response.
  const closeController = new AbortController();
  setMaxListeners(0, closeController.signal);
  const agent = proxy
    ? (await import('./proxy-agent.ts')).createProxyAgent(proxy, server, {
        ...keepAliveOptions,
        ...tlsOptions,
        signal: closeController.signal,
      })
    : new (isTls ? Agent : HttpAgent)({ ...keepAliveOptions, ...serverTlsOptions });
  return {
    options: {
      agent,
      protocol: server.protocol,
      hostname: getUrlHost(server),
      port: getUrlPort(server),
      // A proxy agent uses its own TLS options for the proxy, and the request's TLS options for the server.
      ...(proxy && serverTlsOptions),
    },
    dropIdle: () =>
      Object.values(agent.freeSockets).forEach((sockets) => [...(sockets ?? [])].forEach((socket) => socket.destroy())),
    close() {
      agent.destroy();
      closeController.abort();
    },
  };
}

function buildSecureContext({ ca, cert, key }: Certificates, env: NodeJS.ProcessEnv): tls.SecureContext {
  try {
    // Like Go, accept any configured certificate as a trust anchor, including an intermediate CA.
    return tls.createSecureContext({ ca: ca ?? loadSystemCas(env), cert, key, allowPartialTrustChain: true });
  } catch (error) {
    throw new UsageError(`The kubeconfig's client certificate and key cannot be used: ${getErrorMessage(error)}.`);
  }
}

/** kubectl uses the system trust store, whereas Node defaults to its bundled root certificates. */
function loadSystemCas({ SSL_CERT_FILE, NODE_EXTRA_CA_CERTS }: NodeJS.ProcessEnv): string[] {
  const files = [...(SSL_CERT_FILE ? [SSL_CERT_FILE] : SYSTEM_CA_FILES), NODE_EXTRA_CA_CERTS ?? ''];
  return [
    ...tls.rootCertificates,
    // Includes the certificate stores of macOS and Windows.
    ...tls.getCACertificates('system'),
    ...files.filter((file) => existsSync(file)).map((file) => readFileSync(file, 'utf8')),
  ];
}
