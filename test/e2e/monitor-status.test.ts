import assert from 'node:assert/strict';
import { toEpgDn } from '../../src/sandbox/apic/fabric.ts';
import { readMonitorCrd } from '../../src/sandbox/kube/crds.ts';
import { MONITOR } from '../../src/sandbox/kube/paths.ts';
import { waitUntil } from '../../src/sandbox/wait.ts';
import { AAEP, DB, WEB } from '../support/nads.ts';
import { generateEpgs, waitForPolls } from '../support/daemon-helpers.ts';
import { scenario } from '../support/scenario.ts';
import { NO_POLL } from '../support/e2e-fixture.ts';

/** Returns Cisco's CRD, with which the API server prunes every status field except `status`. */
function buildCiscoCrd() {
  const crd = readMonitorCrd();
  const status = { type: 'object', properties: { status: { type: 'string' } } };
  crd.spec.versions[0].schema.openAPIV3Schema.properties.status = status;
  return crd;
}

describe("the monitor's status", () => {
  scenario(
    'counts the NADs, lists the problems, tracks the generation, and is not written while idle',
    async (fixture) => {
      await fixture.startWithEpgs({ [WEB]: 101, [DB]: 102 });
      await fixture.createLauncherPod('virt-launcher-db', DB);
      fixture.fabric.detach(AAEP, DB);
      fixture.publishEpg('Prod/shop/second', 101);
      fixture.fabric.addAaep('RACK_2');
      await fixture.cluster.setMonitoredAaeps(AAEP, 'RACK_2');
      const status = await waitUntil(async () => {
        const current = await fixture.cluster.getMonitorStatus();
        return current.observedGeneration === 2 && current.problems?.length === 3 && current.outOfSync === 1 && current;
      }, 'the status');
      assert.deepEqual(
        status.problems.map(({ message, ...rest }) => rest),
        [
          { epg: toEpgDn(DB), aaep: AAEP, namespace: fixture.ns, reason: 'AaepEpgDetached' },
          {
            epg: toEpgDn('Prod/shop/second'),
            aaep: AAEP,
            namespace: fixture.ns,
            reason: 'AaepEpgAttachedWithOverlappingVlan',
          },
          { epg: toEpgDn(WEB), aaep: AAEP, namespace: fixture.ns, reason: 'PartlyAttached' },
        ],
      );
      assert.match((await fixture.runKubectl(['get', 'aaepmonitor'])).log, /^aaepmonitor +True +1 +1 /m);

      await waitForPolls(fixture, 1);
      fixture.gateway.requests.length = 0;
      await waitForPolls(fixture);
      await fixture.restartDaemon();
      await waitForPolls(fixture);
      assert.deepEqual(fixture.gateway.listWrites(), []);
    },
  );

  scenario('does not report Synced while the first reconcile is still writing', async (fixture) => {
    const creation = fixture.gateway.blockRequests(/^POST .*network-attachment-definitions/);
    fixture.publishEpg(WEB, 101);
    await fixture.cluster.setMonitoredAaeps(AAEP);
    fixture.startDaemon();
    await creation.waitForRequests();
    await waitForPolls(fixture, 1);
    assert.ok(!(await fixture.cluster.getMonitorStatus()).conditions?.some(({ reason }) => reason === 'Synced'));
    creation.release();
    assert.equal((await fixture.waitForReady('True')).reason, 'Synced');
  });

  for (const blockMethod of ['blockRequests', 'blockResponses']) {
    const timing = blockMethod === 'blockRequests' ? 'before' : 'after';
    scenario(`misses no change of the monitor just ${timing} it is written, without polling`, async (fixture) => {
      const write = fixture.gateway[blockMethod](/^(PATCH|PUT) .*aaepmonitor\/status/);
      fixture.fabric.addAaep('RACK_2');
      fixture.publishEpg(DB, 102, { aaep: 'RACK_2' });
      await fixture.cluster.setMonitoredAaeps(AAEP);
      fixture.startDaemon({ daemon: { poll_schedule: NO_POLL, subscribe: false } });
      await write.waitForRequests();
      await fixture.cluster.setMonitoredAaeps(AAEP, 'RACK_2');
      write.release();
      await fixture.waitForNad(DB, { aaep: 'RACK_2' });
      await waitUntil(
        async () => (await fixture.cluster.getMonitorStatus()).observedGeneration === 2,
        'the new generation',
      );
    });
  }

  scenario('lists at most 200 problems, and counts the remainder', async (fixture) => {
    for (const [epg, vlan] of Object.entries(generateEpgs(205))) fixture.publishEpg(epg, vlan, { ns: 'absent' });
    await fixture.startWithEpgs({});
    const { problems, moreProblems } = await fixture.cluster.getMonitorStatus();
    assert.deepEqual([problems.length, moreProblems], [200, 5]);
  });

  scenario("with Cisco's CRD is one line, which is not written while idle either", async (fixture) => {
    const isCountPersisted = async () =>
      (await fixture.cluster.call('PATCH', `${MONITOR}/status`, { status: { inSync: 0 } })).status?.inSync === 0;
    fixture.addCleanup(() =>
      fixture.cluster.installCrd(readMonitorCrd()).then(() => waitUntil(isCountPersisted, "vmm-lite's schema")),
    );
    await fixture.cluster.setMonitoredAaeps(AAEP);
    await fixture.cluster.installCrd(buildCiscoCrd());
    await waitUntil(async () => !(await isCountPersisted()), "Cisco's schema");
    fixture.publishEpg(WEB, 101);
    fixture.publishEpg(DB, 101);
    fixture.startDaemon();
    await fixture.waitForNad(WEB);
    await waitForPolls(fixture);
    fixture.gateway.requests.length = 0;
    await waitForPolls(fixture);
    assert.deepEqual(fixture.gateway.listWrites(), []);
    assert.deepEqual(Object.keys(await fixture.cluster.getMonitorStatus()), ['status']);
  });
});
