import { createPrivateKey, type KeyObject, sign } from 'node:crypto';
import type { Pem } from '../model/settings.ts';
import { type ApicResponse, ApicError, getAttribute, isDeniedError, createMalformedError } from './response.ts';
import type { SubscriptionChannel, ApicAuthenticator } from './login.ts';
import { createPemLoader } from './pem.ts';
import { type ApicRequest, type ApicCredentials, buildSignaturePayload, type Transport } from './transport.ts';

/** Signature-based authentication: signs each request with the user's private key. */
export class KeyLogin implements ApicAuthenticator {
  readonly #getPrivateKey: () => KeyObject;
  readonly #certificateDn: string;
  readonly transport: Pick<Transport, 'send'>;

  constructor(transport: Pick<Transport, 'send'>, username: string, { key, certName }: { key: Pem; certName: string }) {
    this.transport = transport;
    this.#getPrivateKey = createPemLoader(key, "the APIC user's key", 'denied', createPrivateKey);
    this.#certificateDn = `uni/userext/user-${username}/usercert-${certName}`;
  }

  async send(host: string, request: ApicRequest, signal?: AbortSignal, token?: string): Promise<ApicResponse> {
    const credentials = this.#signRequest(request, token);
    try {
      return await this.transport.send(host, request, credentials, signal);
    } catch (cause) {
      if (!isDeniedError(cause)) throw cause;
      throw new ApicError(
        'denied',
        `${cause.message}. Check that ${this.#certificateDn} contains this key's certificate`,
        { cause },
      );
    }
  }

  async openChannel(host: string, signal: AbortSignal): Promise<SubscriptionChannel> {
    const [session] = (await this.send(host, { method: 'GET', path: '/api/webtokenSession.json' }, signal)).objects;
    if (!session) throw createMalformedError('has no websocket token');
    const token = getAttribute(session, 'token');
    const socketPath = `/socket${token}`;
    return {
      socketPath,
      socketCookie: this.#signRequest({ method: 'GET', path: socketPath }, token).cookie,
      send: (request, signal) => this.send(host, request, signal, token),
      refreshSession: () => Promise.resolve(Infinity),
    };
  }

  #signRequest(request: ApicRequest, token?: string): Required<ApicCredentials> {
    const signature = sign('sha256', Buffer.from(buildSignaturePayload(request)), this.#getPrivateKey()).toString(
      'base64',
    );
    const cookies = [
      `APIC-Request-Signature=${signature}`,
      'APIC-Certificate-Algorithm=v1.0',
      'APIC-Certificate-Fingerprint=fingerprint',
      `APIC-Certificate-DN=${this.#certificateDn}`,
      ...(token ? [`APIC-WebSocket-Session=${token}`] : []),
    ];
    return { cookie: cookies.join('; '), secrets: [signature, token ?? ''] };
  }
}
