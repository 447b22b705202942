import assert from 'node:assert/strict';
import { X509Certificate } from 'node:crypto';
import { AAEP, computeNadName, WEB } from '../support/nads.ts';
import { scenario } from '../support/scenario.ts';

describe('a certificate pinned by provision', () => {
  scenario('is trusted by plan and doctor, given the same input', async (fixture) => {
    await fixture.cluster.setMonitoredAaeps(AAEP);
    fixture.publishEpg(WEB, 101);
    const runCommand = (...args: string[]) => fixture.runCli(args, { aci_config: { apic_tls_cert: undefined } });
    for (const command of ['plan', 'doctor']) assert.match((await runCommand(command)).log, /not\s+trusted/);

    const { fingerprint256 } = new X509Certificate(fixture.apic.tls.cert);
    assert.equal((await runCommand('provision', '--fetch-certs', '--accept-fingerprint', fingerprint256)).exit, 0);
    assert.ok((await runCommand('plan')).stdout.includes(computeNadName(WEB)));
    const { log } = await runCommand('doctor');
    assert.ok(log.includes(AAEP) && !/not\s+trusted/.test(log), log);
  });
});
