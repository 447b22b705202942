import assert from 'node:assert/strict';
import { createServer } from 'node:net';
import { buildNadCrd } from '../../src/sandbox/kube/crds.ts';
import { listenOnLoopback } from '../../src/sandbox/loopback.ts';
import { waitUntil } from '../../src/sandbox/wait.ts';
import { AAEP, DB, WEB } from '../support/nads.ts';
import { waitForLog } from '../support/daemon-helpers.ts';
import { scenario } from '../support/scenario.ts';
import type { E2eFixture } from '../support/e2e-fixture.ts';

describe('vmm-lite run --once', () => {
  const runOnce = (fixture: E2eFixture, launchOptions) => fixture.runCli(['run', '--once'], launchOptions);

  scenario('runs one full reconcile, logs JSON lines, and exits with 0', async (fixture) => {
    await fixture.createCiscoNad(DB, 102);
    await fixture.createCiscoNad('Prod/shop/used', 103);
    await fixture.createLauncherPod('virt-launcher-used', 'Prod/shop/used');
    fixture.publishEpg(WEB, 101);
    await fixture.cluster.setMonitoredAaeps(AAEP);
    const { exit, stdout, stderr } = await runOnce(fixture);
    assert.deepEqual([exit, stderr], [0, '']);
    for (const line of stdout.trim().split('\n')) assert.ok(JSON.parse(line).msg);
    await Promise.all([
      fixture.waitForInSync(WEB),
      fixture.waitForDeletion(DB),
      fixture.waitForOutOfSync('Prod/shop/used', 'AaepEpgDetached'),
    ]);
    assert.equal((await fixture.listEvents('Prod/shop/used')).length, 1);
    assert.equal((await fixture.cluster.getMonitorStatus()).inSync, 1);
  });

  scenario('exits with 2 for an invalid configuration, before sending any request', async (fixture) => {
    const { exit, stderr } = await runOnce(fixture, { daemon: { deletion_grase: '5m' } });
    assert.equal(exit, 2);
    assert.match(stderr, /deletion_grase.*deletion_grace/);
    assert.deepEqual([fixture.apic.requests, fixture.gateway.requests], [[], []]);
  });

  scenario('exits with 3, and deletes no NAD, when APIC, the cluster or a write fails', async (fixture) => {
    await fixture.createCiscoNad(DB, 102);
    await fixture.cluster.setMonitoredAaeps(AAEP);
    fixture.apic.fault = () => ({ status: 503, body: '<html>busy</html>' });
    assert.equal((await runOnce(fixture)).exit, 3);
    fixture.apic.fault = undefined;
    fixture.gateway.fault = () => 500;
    assert.equal((await runOnce(fixture)).exit, 3);
    fixture.gateway.fault = (method) => (method === 'DELETE' ? 500 : undefined);
    assert.equal((await runOnce(fixture)).exit, 3);
    fixture.assertNeverDeleted(DB);
  });

  scenario('exits with 1 for a non-retryable error', async (fixture) => {
    await fixture.cluster.setMonitoredAaeps(AAEP);
    const denied = await runOnce(fixture, { login: 'password', env: { APIC_PASSWORD: 'wrong' } });
    assert.equal(denied.exit, 1);
    assert.match(denied.log, /password/);
    fixture.workspace.write(
      'kubeconfig',
      fixture.gateway.buildKubeconfig({ token: await fixture.cluster.createServiceAccountToken(fixture.ns, 'nobody') }),
    );
    const forbidden = await runOnce(fixture);
    assert.equal(forbidden.exit, 1);
    assert.match(forbidden.log, /forbidden/i);
  });
});

describe('vmm-lite run', () => {
  scenario('exits with 0 on SIGTERM, although its APIC and cluster requests hang', async (fixture) => {
    await fixture.startWithEpgs({ [WEB]: 101 }, { daemon: { apic_timeout: '5m' } });
    let isHanging = false;
    fixture.gateway.fault = () => 'hang';
    fixture.apic.fault = () => (isHanging = 'hang');
    await waitUntil(() => isHanging, 'a poll');
    fixture.daemon.signal('SIGTERM');
    await waitUntil(() => fixture.daemon.exit !== undefined, 'the daemon to exit', { seconds: 15 });
    assert.deepEqual([fixture.daemon.exit, fixture.daemon.stderr], [0, '']);
  });

  scenario('waits for the NAD CRD, and logs which CRD is missing', async (fixture) => {
    fixture.addCleanup(() => fixture.cluster.installCrd(buildNadCrd()));
    await fixture.cluster.removeCrd(buildNadCrd());
    fixture.publishEpg(WEB, 101);
    await fixture.cluster.setMonitoredAaeps(AAEP);
    await waitForLog(fixture.startDaemon(), /network-attachment-definitions\.k8s\.cni\.cncf\.io/);
    assert.match((await fixture.waitForReady('False')).message, /network-attachment-definitions/);
    await fixture.cluster.installCrd(buildNadCrd());
    await fixture.waitForNad(WEB);
    await fixture.waitForReady('True');
  });

  scenario('reports that its port is in use', async (fixture) => {
    const otherServer = createServer();
    fixture.addCleanup(() => otherServer.close());
    const port = await listenOnLoopback(otherServer);
    const { exit, log } = await fixture.runCli(['run'], { daemon: { listen: `127.0.0.1:${port}` } });
    assert.notEqual(exit, 0);
    assert.match(log, /daemon\.listen/);
    assert.doesNotMatch(log, /^\s+at /m);
  });
});
