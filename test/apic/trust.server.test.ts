import assert from 'node:assert/strict';
import { KeyObject, webcrypto, X509Certificate } from 'node:crypto';
import { rmSync } from 'node:fs';
import { loadX509 } from '../../src/runtime/x509.ts';
import { toUserDn } from '../../src/sandbox/apic/fabric.ts';
import { createSelfSignedCertificate } from '../../src/sandbox/pki.ts';
import { inspectDeeply, expectApicError, useSimulatedApic } from './fixture.ts';

const YEAR_MS = 365 * 86_400_000;

async function issueCertificate(name, { issuer, address, isCa = false, expired = false } = {}) {
  const x509 = await loadX509();
  const algorithm = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
  const keys = await webcrypto.subtle.generateKey(algorithm, true, ['sign', 'verify']);
  const cert = await x509.X509CertificateGenerator.create({
    subject: `CN=${name}`,
    issuer: `CN=${issuer?.name ?? name}`,
    publicKey: keys.publicKey,
    signingKey: (issuer?.keys ?? keys).privateKey,
    signingAlgorithm: algorithm,
    notBefore: new Date(Date.now() - 2 * YEAR_MS),
    notAfter: new Date(Date.now() + (expired ? -YEAR_MS : YEAR_MS)),
    extensions: [
      new x509.BasicConstraintsExtension(isCa, undefined, true),
      ...(address ? [new x509.SubjectAlternativeNameExtension([{ type: 'ip', value: address }])] : []),
    ],
  });
  const key = KeyObject.from(keys.privateKey).export({ type: 'pkcs8', format: 'pem' });
  return { name, keys, key, cert: `${cert.toString('pem')}\n` };
}

describe("trust in APIC's certificate", () => {
  const fixture = useSimulatedApic();
  const certs = {};

  before(async () => {
    const address = '127.0.0.1';
    certs.ca = await issueCertificate('CA', { isCa: true });
    certs.intermediate = await issueCertificate('Intermediate', { issuer: certs.ca, isCa: true });
    certs.issued = await issueCertificate('APIC', { issuer: certs.ca, address });
    certs.sibling = await issueCertificate('APIC', { issuer: certs.ca, address });
    certs.deep = await issueCertificate('APIC', { issuer: certs.intermediate, address });
    certs.misnamed = await issueCertificate('APIC', { issuer: certs.ca, address: '127.0.0.2' });
    certs.expired = await issueCertificate('APIC', { issuer: certs.ca, address, expired: true });
    certs.factory = await issueCertificate('APIC');
    certs.otherFactory = await issueCertificate('APIC');
    certs.forged = await issueCertificate('APIC 2', { issuer: certs.factory, address });
  });

  async function serveCertificate(name, settings) {
    const apic = await fixture.site.addController({ key: certs[name].key, cert: certs[name].cert });
    return { apic, client: fixture.createClient('password', { hosts: [`https://${apic.host}`], ...settings }) };
  }

  for (const [title, served, trusted, isTrusted] of [
    ['a certificate from the CA', 'issued', ['ca'], true],
    ['a certificate from an intermediate CA that is listed alone', 'deep', ['intermediate'], true],
    ["the CA's certificate for another host", 'misnamed', ['ca'], false],
    ["the CA's expired certificate", 'expired', ['ca'], false],
    ['a pinned factory certificate, which names no host', 'factory', ['otherFactory', 'factory'], true],
    ['a pinned certificate for another host, without its CA', 'misnamed', ['misnamed'], true],
    ['a pinned certificate that has expired', 'expired', ['expired'], true],
    ['another factory certificate of the same name', 'otherFactory', ['factory'], false],
    ['another certificate from the CA of a pinned one', 'sibling', ['issued'], false],
    ['a certificate signed by a pinned one', 'forged', ['factory'], false],
    ["a private CA's certificate, with only the system's roots", 'issued', [], false],
  ]) {
    it(`is ${isTrusted ? 'granted' : 'denied, before the password is sent,'} to ${title}`, async () => {
      const text = trusted.map((name) => certs[name].cert).join('');
      const { apic, client } = await serveCertificate(served, { trust: text ? { text } : undefined });
      if (isTrusted) return assert.equal((await client.getObject('uni')).cls, 'polUni');
      const { fault, message } = await expectApicError(client.getObject('uni'));
      assert.deepEqual([fault, apic.requests], ['untrusted', []]);
      assert.ok(message.includes(new X509Certificate(certs[served].cert).fingerprint256), message);
    });
  }

  it('is granted to any certificate with insecure_skip_tls_verify', async () => {
    const { client } = await serveCertificate('factory', { trust: undefined, skipTlsVerify: true });
    assert.equal((await client.getObject('uni')).cls, 'polUni');
  });

  it('is reloaded when the file changes, also for an open connection', async () => {
    const client = fixture.createClient();
    await client.getObject('uni');
    for (const [content, message] of [
      [certs.ca.cert, /not trusted/],
      ['', /apic\.crt.*no PEM certificate/],
    ]) {
      fixture.site.workspace.write('apic.crt', content);
      assert.match((await expectApicError(client.getObject('uni'))).message, message);
    }
    fixture.site.workspace.write(
      'apic.crt',
      `# Saved on Windows\n${fixture.site.credentials.tls.cert}`.replaceAll('\n', '\r\n'),
    );
    assert.equal((await client.getObject('uni')).cls, 'polUni');
  });
});

describe("the APIC user's key", () => {
  const fixture = useSimulatedApic();

  it('is reloaded from its file after a rotation', async () => {
    const client = fixture.createClient();
    await client.getObject('uni');
    const { key, cert } = await createSelfSignedCertificate('User');
    fixture.fabric.put('aaaUserCert', `${toUserDn('vmmlite')}/usercert-vmmlite.crt`, { data: cert });
    assert.equal((await expectApicError(client.getObject('uni'))).fault, 'denied');
    fixture.site.workspace.write('user.key', key);
    assert.equal((await client.getObject('uni')).cls, 'polUni');
  });

  it('is not leaked, and its file is named, when that file is corrupt or missing', async () => {
    const { key } = fixture.site.credentials.user;
    fixture.site.workspace.write('user.key', key.slice(0, 600));
    const damaged = await expectApicError(fixture.createClient().getObject('uni'));
    assert.ok(!inspectDeeply(damaged).includes(key.split('\n')[3]));
    rmSync(fixture.site.keyFile);
    for (const { message } of [damaged, await expectApicError(fixture.createClient().getObject('uni'))]) {
      assert.match(message, /cannot use the APIC user's key \(.*user\.key\)/);
    }
  });
});
