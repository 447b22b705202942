import { X509Certificate } from 'node:crypto';
import { Agent, type RequestOptions } from 'node:https';
import type { Duplex } from 'node:stream';
import { connect, type ConnectionOptions, createSecureContext, type SecureContext, type TLSSocket } from 'node:tls';
import type { ApicSettings, Pem } from '../model/settings.ts';
import { ApicError } from './response.ts';
import { createPemLoader } from './pem.ts';

/** Shorter than a web server's keep-alive timeout (about 60 s), and longer than the default poll interval. */
const IDLE_TIMEOUT_MS = 50_000;

type ConnectCallback = (error: Error | null, socket: Duplex) => void;

function parseCertificates(pemText: string): X509Certificate[] {
  const blocks = pemText.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g);
  if (!blocks) throw new Error('it contains no PEM certificate');
  return blocks.map((block) => new X509Certificate(block));
}

/**
 * Returns the earliest expiry of the certificates currently in `trust`, in epoch milliseconds. Returns undefined if
 * `trust` is not configured or is invalid; every APIC read reports the latter.
 */
export function getEarliestCertificateExpiry({ trust }: Pick<ApicSettings, 'trust'>): number | undefined {
  if (!trust) return undefined;
  try {
    return Math.min(...createTrustLoader(trust, parseCertificates)().map(({ validTo }) => Date.parse(validTo)));
  } catch {
    return undefined;
  }
}

const createTrustLoader = <T>(trust: Pem, parse: (pemText: string) => T): (() => T) =>
  createPemLoader(trust, 'aci_config.apic_tls_cert', 'untrusted', parse);

/** Passes a socket to its request only after verifying the peer, so that nothing is sent to an untrusted host. */
class VerifyingAgent extends Agent {
  readonly #secureContext: SecureContext;
  readonly #pinnedFingerprints: Set<string>;
  /** Stored here instead of in a socket listener's closure, which would keep the first response in memory. */
  readonly #pendingCallbacks = new Map<TLSSocket, ConnectCallback>();
  readonly settings: ApicSettings;

  constructor(settings: ApicSettings, pemText?: string) {
    super({ keepAlive: true, timeout: IDLE_TIMEOUT_MS });
    this.settings = settings;
    const trustedCertificates = pemText === undefined ? undefined : parseCertificates(pemText);
    const ca = trustedCertificates?.map(String);
    this.#pinnedFingerprints = new Set(trustedCertificates?.map(({ fingerprint256 }) => fingerprint256));
    this.#secureContext = createSecureContext({ ca, allowPartialTrustChain: ca !== undefined });
  }

  override createConnection(options: RequestOptions, callback: ConnectCallback): undefined {
    const { host, port, servername } = options as ConnectionOptions;
    // The agent retains `options` for the connection's lifetime, and its object values reference the first response.
    for (const [key, value] of Object.entries(options))
      if (typeof value === 'object') Reflect.deleteProperty(options, key);
    const socket = connect({ host, port, servername, secureContext: this.#secureContext, rejectUnauthorized: false });
    const timer = setTimeout(
      () => socket.destroy(new Error(`TLS handshake timed out after ${this.settings.timeoutMs} ms`)),
      this.settings.timeoutMs,
    );
    const finishConnect = (error: Error | null): void => {
      clearTimeout(timer);
      const pendingCallback = this.#pendingCallbacks.get(socket);
      this.#pendingCallbacks.delete(socket);
      pendingCallback?.(error, socket);
    };
    this.#pendingCallbacks.set(socket, callback);
    socket.setNoDelay(true).on('error', finishConnect);
    socket.once('secureConnect', () => {
      const fingerprint = socket.getPeerX509Certificate()?.fingerprint256 ?? 'none';
      if (socket.authorized || this.#pinnedFingerprints.has(fingerprint) || this.settings.skipTlsVerify)
        return finishConnect(null);
      const message =
        `its certificate is not trusted (${String(socket.authorizationError)}; SHA-256 ${fingerprint}). ` +
        'Add it, or its CA, to the file set in aci_config.apic_tls_cert';
      socket.destroy(new ApicError('untrusted', message));
    });
    return undefined;
  }

  override destroy(): void {
    for (const socket of this.#pendingCallbacks.keys()) socket.destroy(new Error('closed'));
    super.destroy();
  }
}

/** Keep-alive connections. They are closed when the trusted certificate file changes. */
export class ApicConnectionPool {
  readonly getAgent: () => Agent;
  #currentAgent: Agent | undefined;

  constructor(settings: ApicSettings) {
    const replaceAgent = (pemText?: string): Agent => {
      const agent = new VerifyingAgent(settings, pemText);
      this.close();
      return (this.#currentAgent = agent);
    };
    this.getAgent = settings.trust
      ? createTrustLoader(settings.trust, replaceAgent)
      : () => this.#currentAgent ?? replaceAgent();
  }

  close(): void {
    this.#currentAgent?.destroy();
  }
}
