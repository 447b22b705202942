import assert from 'node:assert/strict';
import { INSTALL_NAMESPACE } from '../../src/model/settings.ts';
import { paths } from '../../src/sandbox/kube/paths.ts';
import { findFreePort } from '../../src/sandbox/loopback.ts';
import { waitUntil } from '../../src/sandbox/wait.ts';
import { Gateway } from '../support/gateway.ts';
import { AAEP, DB, WEB } from '../support/nads.ts';
import { waitForLog, fetchMetric, waitForSubscriptions } from '../support/daemon-helpers.ts';
import { scenario } from '../support/scenario.ts';
import type { E2eFixture } from '../support/e2e-fixture.ts';

const getLeaseHolder = async (fixture: E2eFixture) =>
  (await fixture.cluster.call('GET', paths.leases(INSTALL_NAMESPACE, 'vmm-lite'))).spec.holderIdentity;
const listNonLeaseRequests = (gateway: Gateway) => gateway.requests.filter((line) => !line.includes('/leases'));

/** Starts a leader behind the fixture's gateway, and a standby behind a second gateway. */
async function startTwoReplicas(fixture: E2eFixture) {
  await fixture.startWithEpgs({ [WEB]: 101, [DB]: 102 }, { daemon: { leader_election: true } });
  await waitForSubscriptions(fixture.apic);
  const [leader, identity] = [fixture.daemon, await getLeaseHolder(fixture)];
  const gateway = await new Gateway(fixture.plane).start();
  fixture.addCleanup(() => gateway.close());
  const listen = `127.0.0.1:${await findFreePort()}`;
  const env = { KUBECONFIG: fixture.workspace.write('standby', gateway.buildKubeconfig()) };
  await waitForLog(fixture.startDaemon({ env, daemon: { leader_election: true, listen } }), /standing by/);
  const waitForTakeover = () =>
    waitUntil(() => listNonLeaseRequests(gateway).length > 0, 'the standby to lead', { seconds: 60 });
  return { leader, identity, standby: { gateway, listen }, waitForTakeover };
}

describe('two replicas', () => {
  scenario(
    'only the leader writes and subscribes, the standby is ready, and SIGTERM releases the Lease immediately',
    async (fixture) => {
      const { leader, identity, standby, waitForTakeover } = await startTwoReplicas(fixture);
      await fixture.waitForIdle();
      assert.deepEqual(listNonLeaseRequests(standby.gateway), []);
      assert.equal(fixture.apic.sessions.issuedTokens.length, 1);
      assert.equal((await fetch(`http://${standby.listen}/readyz`)).status, 200);
      assert.equal(await fetchMetric(standby.listen, 'vmm_lite_leading'), 0);

      const singleRun = await fixture.runCli(['run', '--once'], { daemon: { leader_election: true } });
      assert.equal(singleRun.exit, 3);
      assert.ok(singleRun.stderr.includes(identity), singleRun.stderr);

      assert.equal(await leader.stop('SIGTERM'), 0);
      assert.notEqual(await getLeaseHolder(fixture), identity, 'the Lease was not released');
      await waitForTakeover();
      await fixture.waitForIdle();
      assert.equal(await fetchMetric(standby.listen, 'vmm_lite_leading'), 1);
    },
  );

  scenario('a leader that cannot reach the Lease stops writing before the standby starts', async (fixture) => {
    const { standby, waitForTakeover } = await startTwoReplicas(fixture);
    fixture.gateway.fault = (_, url) => (url.includes('/leases') ? 'hang' : undefined);
    let vlan = 200;
    const changeTimer = setInterval(() => fixture.fabric.attach(AAEP, WEB, ++vlan), 400);
    fixture.addCleanup(() => clearInterval(changeTimer));
    await fixture.waitForNad(WEB, {}, (nad) => nad.metadata.labels.vlan !== '101');
    let writesAtTakeover;
    standby.gateway.fault = (method) =>
      void (method === 'GET' || (writesAtTakeover ??= fixture.gateway.listWrites().length));
    await waitForTakeover();
    clearInterval(changeTimer);
    await fixture.waitForVlan(WEB, vlan);
    await fixture.waitForIdle();
    assert.equal(fixture.gateway.listWrites().length, writesAtTakeover);
    await waitUntil(
      () => fixture.gateway.watchCount === 0 && fixture.apic.sessions.subscriptionCount === 4,
      'the old leader to close its watches and subscriptions',
    );
  });

  scenario('a leader that was suspended just before a deletion writes nothing when it resumes', async (fixture) => {
    const { leader, waitForTakeover } = await startTwoReplicas(fixture);
    let isSuspended = false;
    fixture.gateway.fault = (_, url) => {
      if (isSuspended || !url.includes('/pods')) return;
      leader.signal('SIGSTOP');
      isSuspended = true;
    };
    fixture.fabric.detach(AAEP, DB);
    await waitUntil(() => isSuspended, 'the consumer search');
    fixture.fabric.attach(AAEP, DB, 102);
    await waitForTakeover();
    await fixture.waitForIdle();
    fixture.gateway.requests.length = 0;
    leader.signal('SIGCONT');
    await waitForLog(leader, /standing by/);
    assert.deepEqual(fixture.gateway.listWrites(), []);
    fixture.assertNeverDeleted(DB);
  });
});
