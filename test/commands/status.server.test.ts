import assert from 'node:assert/strict';
import { readStatus } from '../../src/commands/status/status.ts';
import { MONITOR, paths } from '../../src/sandbox/kube/paths.ts';
import { AAEP, parseNadConfig, DB, WEB } from '../support/nads.ts';
import { scenario } from '../support/scenario.ts';
import {
  CISCO_NAMESPACE,
  openSession,
  pauseMonitor,
  runReconcileOnce,
  createTenantKubeconfig,
} from '../support/commands.ts';

const ELECTION = { daemon: { leader_election: true } };

const fetchStatus = (fixture, input = {}, namespace = undefined, kubeconfig = undefined) =>
  readStatus(openSession(fixture, input, kubeconfig), namespace);

const buildLeaseSpec = (instant) => ({
  holderIdentity: 'pod-a',
  leaseDurationSeconds: 15,
  renewTime: new Date(instant).toISOString().replace('Z', '000Z'),
});

describe('status', () => {
  scenario('is ready only while a daemon holds the Lease', async (fixture) => {
    await fixture.startWithEpgs({ [WEB]: 101 }, ELECTION);
    const runningStatus = await fetchStatus(fixture, ELECTION);
    assert.deepEqual(
      [runningStatus.monitor.state, runningStatus.daemon.state, runningStatus.notes],
      ['ready', 'running', []],
    );
    await fixture.daemon.stop();
    const lease = paths.leases(CISCO_NAMESPACE, 'vmm-lite');
    for (const [spec, expectedMessage] of [
      [
        buildLeaseSpec(Date.now() - 20_000),
        /^No daemon is running\. The Lease .* has not been renewed .* Ready=True on the monitor is stale\. Last report: NADs: 1 in sync/,
      ],
      [{ holderIdentity: '' }, /^No daemon is running\. The Lease \S+ has no holder/],
      [undefined, /^No daemon is running\. There is no Lease/],
    ]) {
      await (spec ? fixture.cluster.call('PATCH', lease, { spec }) : fixture.cluster.call('DELETE', lease));
      const { monitor, daemon } = await fetchStatus(fixture, ELECTION);
      assert.deepEqual([monitor.state, daemon.state], ['unknown', 'stopped']);
      assert.match(monitor.message, expectedMessage);
    }
    assert.match(
      (await fetchStatus(fixture)).notes.join(),
      /unknown, so this status may be stale\. leader_election is off/,
    );
  });

  scenario('treats a Lease that is being renewed as live, regardless of local clock skew', async (fixture) => {
    await fixture.startWithEpgs({}, ELECTION);
    const { daemon } = await readStatus(Object.assign(openSession(fixture, ELECTION), { now: Date.now() + 3_600_000 }));
    assert.equal(daemon.state, 'running');
  });

  scenario('reports a failure while the monitor is paused', async (fixture) => {
    await fixture.cluster.setMonitoredAaeps(AAEP);
    await runReconcileOnce(fixture);
    await pauseMonitor(fixture);
    assert.equal((await fetchStatus(fixture)).monitor.message, 'No NAD is written while the monitor is paused.');
    await fixture.apic.stop();
    await fixture.runCli(['run', '--once']);
    const { monitor } = await fetchStatus(fixture);
    assert.equal(monitor.state, 'paused');
    assert.match(monitor.message, /is paused\. It is also not ready: .*ECONNREFUSED/);

    await fixture.cluster.call('PATCH', `${MONITOR}/status`, { status: { conditions: null } });
    assert.match((await fetchStatus(fixture)).monitor.message, /Last report: .*ECONNREFUSED/);
  });

  scenario('distinguishes a misspelled namespace from an empty one', async (fixture) => {
    const billing = await fixture.createNamespace('billing');
    assert.deepEqual((await fetchStatus(fixture, {}, billing)).nads, []);
    const message = new RegExp(`^There is no namespace .* Did you mean ${billing}\\?`);
    await assert.rejects(fetchStatus(fixture, {}, billing.replace('ll', 'l')), { exitCode: 1, message });
    assert.match(
      (await fetchStatus(fixture, {}, fixture.ns, await createTenantKubeconfig(fixture))).notes.join(),
      /may not exist: you lack the RBAC permission to read it/,
    );
  });

  scenario("reports no deviation for the monitor's options or a plugin chain", async (fixture) => {
    fixture.publishEpg(WEB, 101);
    await fixture.cluster.setMonitoredAaeps(AAEP);
    await fixture.cluster.call('PATCH', MONITOR, { spec: { options: [{ epgs: [WEB], set: { mtu: 9000 } }] } });
    await runReconcileOnce(fixture);
    const readDifferences = async (kubeconfig = undefined) =>
      (await fetchStatus(fixture, {}, fixture.ns, kubeconfig)).nads[0].differences;
    assert.deepEqual([await readDifferences(), await readDifferences(await createTenantKubeconfig(fixture))], [[], []]);

    const { cniVersion, name, ...bridge } = parseNadConfig(await fixture.cluster.call('GET', fixture.getNadPath(WEB)));
    const setPluginChain = (entry) => {
      const config = JSON.stringify({ cniVersion, name, plugins: [entry, { type: 'tuning' }] });
      return fixture.cluster.call('PATCH', fixture.getNadPath(WEB), { spec: { config } });
    };
    await setPluginChain(bridge);
    assert.deepEqual(await readDifferences(), []);
    await setPluginChain({ ...bridge, mtu: 1400 });
    assert.deepEqual(await readDifferences(), [{ key: 'mtu', actual: 1400, configured: 9000 }]);
  });

  scenario('reports no grace period while deletion is manual', async (fixture) => {
    const staleAnnotations = { 'aci-sync-status': 'out-of-sync', 'aci-stale-since': new Date().toISOString() };
    await fixture.createCiscoNad(DB, 102, {
      annotations: { ...staleAnnotations, 'aci-prune-approved': new Date().toISOString() },
    });
    await fixture.createCiscoNad(WEB, 101, { annotations: staleAnnotations });
    const readDeletionStates = async (deletion) =>
      (await fetchStatus(fixture, { daemon: { deletion } })).nads.map(
        ({ grace, prune }) => prune ?? (grace && 'grace'),
      );
    assert.deepEqual(await readDeletionStates('auto'), ['approved', 'grace']);
    assert.deepEqual(await readDeletionStates('manual'), ['approved', 'needed']);
  });
});
