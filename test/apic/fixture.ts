import assert from 'node:assert/strict';
import { generateKeyPairSync } from 'node:crypto';
import { inspect } from 'node:util';
import { ApicError } from '../../src/apic/response.ts';
import { ApicClient } from '../../src/apic/client.ts';
import { ApicSite, USER } from '../../src/sandbox/apic/site.ts';
import { Workspace } from '../../src/sandbox/workspace.ts';
import { AAEP } from '../support/nads.ts';
import { getSharedCredentials } from '../support/scenario.ts';

/** Uses 1024 bits, the key length that acc-provision generates. */
export const generateRsaKeyPair = () =>
  generateKeyPairSync('rsa', {
    modulusLength: 1024,
    privateKeyEncoding: { type: 'pkcs1', format: 'pem' },
    publicKeyEncoding: { type: 'spki', format: 'pem' },
  });

export const buildMo = (className, attributes, ...children) => ({ [className]: { attributes, children } });
export const buildResponse = (...imdata) => ({ totalCount: String(imdata.length), imdata });
export const buildErrorResponse = (code, text) => buildResponse(buildMo('error', { code: String(code), text }));
export const inspectDeeply = (error) => inspect(error, { depth: null, showHidden: true, maxStringLength: null });

/** Disables the concurrent health query of `client`, for tests that count or order requests. */
export function stubHealthCheck(client) {
  client.controllers.getHealth = async () => ({ state: 'fit' });
  return client;
}

/** Asserts that `promise` rejects with an `ApicError`, and returns that error. */
export async function expectApicError(promise) {
  const error = await promise.then(
    () => assert.fail('Expected an ApicError, but the read succeeded.'),
    (error) => error,
  );
  assert.ok(error instanceof ApicError, error);
  return error;
}

/** For each test of the enclosing suite, starts a simulated APIC over TLS with one AAEP. */
export function useSimulatedApic() {
  const clients = [];
  const fixture = {
    createClient(login = 'key', settings = {}) {
      const { site } = fixture;
      const client = new ApicClient({
        hosts: site.controllers.map(({ host }) => `https://${host}`),
        username: USER,
        login:
          login === 'key'
            ? { kind: 'key', key: { file: site.keyFile }, certName: `${USER}.crt` }
            : { kind: 'password', password: site.credentials.userPassword },
        trust: { file: site.caFile },
        skipTlsVerify: false,
        timeoutMs: 30_000,
        ...settings,
      });
      clients.push(client);
      return client;
    },
  };
  beforeEach(async () => {
    const site = new ApicSite(new Workspace(), await getSharedCredentials());
    Object.assign(fixture, { site, fabric: site.fabric, apic: await site.addController() });
    site.fabric.addAaep(AAEP);
  });
  afterEach(async () => {
    for (const client of clients.splice(0)) client.close();
    await Promise.all([fixture.site.stop(), fixture.site.workspace.close()]);
  });
  return fixture;
}
