import { ApicClient } from '../../src/apic/client.ts';
import { generateRsaKeyPair, stubHealthCheck } from './fixture.ts';

/** Nothing listens on these addresses: nock intercepts the requests. */
export const [FIRST_HOST, SECOND_HOST] = ['https://127.0.0.1:1', 'https://127.0.0.1:2'];

/** Activates nock for each test of the enclosing suite. It is imported lazily, because it patches `https` globally. */
export function useNock() {
  const key = { kind: 'key', key: { text: generateRsaKeyPair().privateKey }, certName: 'reader.crt' };
  // nock's sockets have no certificate to verify. Certificate verification is tested against real TLS servers.
  const defaults = { hosts: [FIRST_HOST], username: 'reader', login: key, skipTlsVerify: true, timeoutMs: 30_000 };
  const fixture = {
    createClient: (settings = {}, onRequest?) =>
      stubHealthCheck(new ApicClient({ ...defaults, ...settings }, onRequest)),
  };
  beforeEach(async () => {
    fixture.nock = (await import('nock')).default;
    if (!fixture.nock.isActive()) fixture.nock.activate();
    fixture.nock.disableNetConnect();
  });
  afterEach(() => {
    for (const method of ['abortPendingRequests', 'cleanAll', 'enableNetConnect', 'restore']) fixture.nock[method]();
  });
  return fixture;
}
