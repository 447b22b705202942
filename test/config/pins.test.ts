import assert from 'node:assert/strict';
import { loadInput, MINIMAL, loadSingleValidationError, withAci } from './files.ts';
import { createSelfSignedCertificate } from '../../src/sandbox/pki.ts';

describe('the certificates that provision pinned next to an input file', () => {
  let ownCertificate: string, otherCertificate: string, files: Record<string, string>;
  before(async () => {
    [ownCertificate, otherCertificate] = [
      (await createSelfSignedCertificate('ours')).cert,
      (await createSelfSignedCertificate('theirs')).cert,
    ];
    files = {
      'apic-pinned.pem': `# https://other.example.com\n${otherCertificate}# https://apic1.example.com\n${ownCertificate}`,
    };
  });

  it('are trusted only for the configured hosts', () => {
    assert.deepEqual(loadInput(MINIMAL, files).apic.trust, { text: ownCertificate });
    assert.equal(loadInput(MINIMAL.replace('apic1', 'apic2'), files).apic.trust, undefined);
  });

  it('are overridden by apic_tls_cert', () => {
    const { trust } = loadInput(withAci('  apic_tls_cert: ca.pem'), { ...files, 'ca.pem': otherCertificate }).apic;
    assert.match((trust as { file: string }).file, /ca.pem$/);
  });

  it('cause a validation error if their file is corrupt', () => {
    assert.match(
      loadSingleValidationError(MINIMAL, { 'apic-pinned.pem': ownCertificate.slice(0, 200) }),
      /apic-pinned.pem .*--fetch-certs/,
    );
  });
});
