import assert from 'node:assert/strict';
import { KEY } from '../../src/model/nad.ts';
import { isPlacementResource } from '../../src/model/placement.ts';
import { mapBounded } from '../../src/runtime/async.ts';
import type { SandboxObject } from '../../src/sandbox/kube/api.ts';
import { updateNodeCabling } from '../../src/sandbox/kube/cabled-nodes.ts';
import { MONITOR, paths } from '../../src/sandbox/kube/paths.ts';
import { waitUntil } from '../../src/sandbox/wait.ts';
import { NODES_PATH, RacksFixture } from '../racks/racks-fixture.ts';
import { AAEP, getAnnotations, WEB } from '../support/nads.ts';
import { waitForPolls } from '../support/daemon-helpers.ts';
import { scenario } from '../support/scenario.ts';
import type { E2eFixture } from '../support/e2e-fixture.ts';

const [LEDGER, DB] = ['Fin/books/ledger', 'Prod/shop/db'];
const RACK2 = { aaep: 'Rack2' };
const NODE_WRITE = /^PATCH \S*\/nodes\//;
const FREQUENT_CHECKS = { daemon: { check_schedule: '* * * * * *' } };

/** VLAN 101 is bound to WEB on the first rack (node a) and to LEDGER on the second rack (node b). */
async function createTwoRacks(fixture: E2eFixture) {
  const racks = await RacksFixture.open(fixture, 2);
  await Promise.all([racks.addNode('a', 0), racks.addNode('b', 1)]);
  fixture.publishEpg(WEB, 101);
  fixture.publishEpg(LEDGER, 101, RACK2);
  return racks;
}

const waitForNoWarnings = (fixture: E2eFixture) =>
  fixture.waitForNad(WEB, {}, (nad) => !getAnnotations(nad)['aci-warnings']);

describe('a cluster on several racks', () => {
  scenario(
    'has the real scheduler place 200 pods only on nodes with their network, while a binding moves',
    async (fixture) => {
      const racks = await RacksFixture.open(fixture, 3);
      await Promise.all(['a1', 'a2', 'b1', 'b2', 'c1', 'c2'].map((name, index) => racks.addNode(name, index >> 1)));
      const scheduler = await fixture.plane.startScheduler();
      fixture.addCleanup(() => scheduler.stop());
      fixture.publishEpg(WEB, 101);
      fixture.publishEpg(LEDGER, 101, RACK2);
      fixture.publishEpg(DB, 102);
      fixture.fabric.attach('Rack2', DB, 102);
      fixture.startDaemon();
      await racks.waitForPlacement(WEB, ['a1', 'a2']);
      await racks.waitForPlacement(LEDGER, ['b1', 'b2'], RACK2);
      await racks.waitForPlacement(DB, ['a1', 'a2', 'b1', 'b2']);
      const previousResource = racks.getResourceName(DB);

      // As with KubeVirt, each pod requests the resource that its NAD names when the pod is created.
      const allowedNodes = new Map<string, RegExp>();
      const createPod = (index: number) => {
        const [epg, nadOptions] = ([[WEB], [LEDGER, RACK2], [DB], [DB]] as const)[index % 4]!;
        const resource = racks.getResourceName(epg, nadOptions)!;
        allowedNodes.set(
          `vm-${index}`,
          epg === WEB ? /^a/ : epg === LEDGER ? /^b/ : resource === previousResource ? /^[ab]/ : /^[ac]/,
        );
        const containers = [{ name: 'compute', image: 'launcher', resources: { limits: { [resource]: '1' } } }];
        const spec = { containers, terminationGracePeriodSeconds: 0 };
        return fixture.cluster.call('POST', paths.pods(fixture.ns), { metadata: { name: `vm-${index}` }, spec });
      };
      const createPods = (from: number, to: number) => mapBounded([...Array(to).keys()].slice(from), 4, createPod);
      type Pod = SandboxObject & { spec: { nodeName?: string }; status: { conditions?: unknown[] } };
      const listPodsIfEvaluated = async () => {
        const pods = await fixture.cluster.list<Pod>(paths.pods(fixture.ns));
        return pods.every(({ status }) => status.conditions?.length) && pods;
      };
      await createPods(0, 80);
      await waitUntil(listPodsIfEvaluated, 'the first pods to be scheduled', { seconds: 90, intervalMs: 250 });
      fixture.fabric.detach('Rack2', DB);
      fixture.publishEpg('Fin/books/tax', 102, RACK2);
      await createPods(80, 110);
      await racks.waitForPlacement(DB, ['a1', 'a2']);
      fixture.fabric.attach('Rack3', DB, 102);
      await createPods(110, 140);
      await racks.waitForPlacement(DB, ['a1', 'a2', 'c1', 'c2']);
      await createPods(140, 200);

      // A pod that requested DB's previous resource just before its removal may stay Pending. All others must be bound.
      const mayStayPending = ({ metadata }: Pod) =>
        Number(metadata.name.slice(3)) >= 80 && allowedNodes.get(metadata.name)!.source === '^[ab]';
      const listPodsIfBound = async () => {
        const pods = await listPodsIfEvaluated();
        return pods && pods.every((pod) => pod.spec.nodeName || mayStayPending(pod)) && pods;
      };
      const pods = await waitUntil(listPodsIfBound, 'all pods to be scheduled', { seconds: 90, intervalMs: 250 });
      assert.equal(pods.length, 200);
      for (const { metadata, spec } of pods)
        if (spec.nodeName) assert.match(spec.nodeName, allowedNodes.get(metadata.name)!);
      assert.ok(pods.some(({ spec }) => spec.nodeName?.startsWith('c')));
      await waitUntil(
        async () => (await racks.listNodes()).every(({ status }) => !(previousResource! in status.capacity)),
        'the previous resource to be removed',
      );
    },
  );

  scenario(
    'places a contested NAD without waiting for a slow node, and an uncontested one only after its nodes',
    async (fixture) => {
      const racks = await createTwoRacks(fixture);
      await racks.addNode('slow', 0);
      fixture.publishEpg(DB, 102);
      await Promise.all([fixture.createCiscoNad(WEB, 101), fixture.createCiscoNad(DB, 102)]);
      const latch = fixture.gateway.blockRequests(/^PATCH \S*\/nodes\/slow/);
      fixture.startDaemon();
      assert.ok(
        isPlacementResource(getAnnotations(await fixture.waitForNad(LEDGER, RACK2))['k8s.v1.cni.cncf.io/resourceName']),
      );
      await racks.waitForPlacement(WEB, ['a']);
      await fixture.waitForProblem(DB, 'PartlyAttached');
      assert.equal(racks.getResourceName(DB), undefined);
      latch.release();
      await racks.waitForPlacement(WEB, ['a', 'slow']);
      await racks.waitForPlacement(DB, ['a', 'slow']);
      await waitForNoWarnings(fixture);
    },
  );

  scenario(
    'tracks cabling, labels and kubelet resets, keeps its state across a restart, and becomes idle',
    async (fixture) => {
      const racks = await createTwoRacks(fixture);
      fixture.startDaemon(FREQUENT_CHECKS);
      await racks.waitForPlacement(WEB, ['a']);
      await racks.addNode('c', 1);
      await racks.waitForPlacement(LEDGER, ['b', 'c'], RACK2);
      await updateNodeCabling(fixture.cluster, 'c', racks.connectHost('c', 0));
      await racks.waitForPlacement(WEB, ['a', 'c']);
      fixture.fabric.put('infraRsAttEntP', 'uni/infra/funcprof/accbundle-c_vpc/rsattEntP', {
        tDn: 'uni/infra/attentp-Rack2',
      });
      await racks.waitForPlacement(WEB, ['a']);
      const nodes = [{ aaep: AAEP, nodeSelector: { matchLabels: { rack: '1' } } }];
      await fixture.cluster.call('PATCH', MONITOR, { spec: { nodes } });
      await fixture.cluster.call('PATCH', `${NODES_PATH}/c`, { metadata: { labels: { rack: '1' } } });
      await racks.waitForPlacement(WEB, ['a', 'c']);
      const zeroCapacity = { [racks.getResourceName(WEB)!]: '0' };
      await fixture.cluster.call('PATCH', `${NODES_PATH}/a/status`, {
        status: { capacity: zeroCapacity, allocatable: zeroCapacity },
      });
      await racks.waitForPlacement(WEB, ['a', 'c']);
      await waitForNoWarnings(fixture);
      await waitUntil(() => fixture.gateway.idleMs > 1500, 'the daemon to be idle');

      const listNadWrites = () =>
        fixture.gateway.listWrites().filter((line) => line.includes('network-attachment-definitions'));
      const initialWrites = [racks.listNodeWrites(), listNadWrites()];
      await fixture.restartDaemon(FREQUENT_CHECKS, () =>
        updateNodeCabling(fixture.cluster, 'b', { leafPorts: [undefined, undefined] }),
      );
      await waitForPolls(fixture);
      const conditions = [{ type: 'Ready', status: 'True', lastHeartbeatTime: new Date().toISOString() }];
      await fixture.cluster.call('PATCH', `${NODES_PATH}/b/status`, { status: { conditions } });
      await waitForPolls(fixture);
      assert.deepEqual([racks.listNodeWrites(), listNadWrites()], initialWrites);

      fixture.fabric.detach('Rack2', LEDGER);
      await fixture.cluster.setMonitoredAaeps(AAEP);
      const { metadata } = await fixture.waitForNad(WEB, {}, (nad) => !getAnnotations(nad)[KEY.resourceName]);
      // The previous resource stays on the nodes for pending pods until its retention has ended.
      await fixture.cluster.call('PATCH', `${paths.nads(fixture.ns)}/${metadata.name}`, {
        metadata: { annotations: { [KEY.placementChangedAt]: new Date(Date.now() - 600_000).toISOString() } },
      });
      const isClean = async () => !/aci\.attachmentmonitor\/(on-|aaep)/.test(JSON.stringify(await racks.listNodes()));
      await waitUntil(isClean, 'vmm-lite resources and annotations to be removed from the nodes');
      assert.equal(racks.getResourceName(WEB), undefined);
    },
  );

  scenario('is placed by one `run --once`, as `plan` predicts', async (fixture) => {
    const racks = await createTwoRacks(fixture);
    const plan = JSON.parse((await fixture.runCli(['plan', '-o', 'json'])).stdout);
    assert.deepEqual([plan.actions.length, plan.problems], [2, []]);
    assert.equal((await fixture.runCli(['run', '--once'])).exit, 0);
    await racks.waitForPlacement(WEB, ['a']);
    await racks.waitForPlacement(LEDGER, ['b'], RACK2);
    assert.equal(getAnnotations(fixture.getNad(WEB)!)['aci-warnings'], undefined);
    const file = fixture.workspace.path('snapshot.json.gz');
    assert.equal((await fixture.runCli(['snapshot', '--anonymize', '-o', file])).exit, 0);
    const runFromSnapshot = async (command: string) => {
      const child = fixture.spawn([command, '--from', file, '-o', 'json']);
      assert.equal(await child.exited, 0, child.log);
      return JSON.parse(child.stdout);
    };
    assert.deepEqual(await runFromSnapshot('plan'), JSON.parse((await fixture.runCli(['plan', '-o', 'json'])).stdout));
    const { nodes } = await runFromSnapshot('nodes');
    assert.equal(new Set(nodes.map(({ aaep }: { aaep: string }) => aaep)).size, 2);
    assert.deepEqual(
      nodes.flatMap(({ findings }: { findings: unknown[] }) => findings),
      [],
    );
    assert.doesNotMatch(JSON.stringify(nodes), /Rack2|a_vpc/);
  });

  for (const [verb, deniedPattern] of Object.entries({ list: /^GET \S*\/nodes/, patch: NODE_WRITE }))
    scenario(`works without placement when it lacks the RBAC permission to ${verb} nodes`, async (fixture) => {
      const racks = await createTwoRacks(fixture);
      await fixture.cluster.call('POST', `/api/v1/namespaces/${fixture.ns}/serviceaccounts`, {
        metadata: { name: 'unbound' },
      });
      const token = await fixture.cluster.createServiceAccountToken(fixture.ns, 'unbound');
      // These requests are sent as a service account with no role, so the API server itself denies and reviews them.
      fixture.gateway.fault = (method, url, incoming) => {
        if (deniedPattern.test(`${method} ${url}`) || url.includes('selfsubjectaccessreviews'))
          incoming.headers.authorization = `Bearer ${token}`;
        return undefined;
      };
      fixture.startDaemon();
      await fixture.waitForProblem(WEB, 'PartlyAttached');
      await fixture.waitForNad(WEB);
      await fixture.waitForReady('True');
      assert.equal(racks.getResourceName(WEB), undefined);
      fixture.gateway.fault = undefined;
      await racks.waitForPlacement(WEB, ['a'], { seconds: 70 });
    });

  scenario('uses the recorded node AAEPs while NodeNetworkStates cannot be listed', async (fixture) => {
    const racks = await createTwoRacks(fixture);
    const failNodeStateLists = () => void fixture.gateway.failNext(/^GET \S*\/nodenetworkstates/, 500, Infinity);
    failNodeStateLists();
    fixture.startDaemon();
    await fixture.waitForReady('False');
    fixture.gateway.fault = undefined;
    await racks.waitForPlacement(WEB, ['a'], { seconds: 30 });
    await racks.waitForPlacement(LEDGER, ['b'], RACK2);
    await fixture.restartDaemon({}, failNodeStateLists);
    fixture.publishEpg(DB, 102, RACK2);
    await racks.waitForPlacement(DB, ['b'], RACK2);
  });

  for (const status of [500, 403])
    scenario(`reports a node whose writes get HTTP ${status}, and places VMs on the other nodes`, async (fixture) => {
      const racks = await createTwoRacks(fixture);
      await racks.addNode('broken', 0);
      fixture.gateway.failNext(/^PATCH \S*\/nodes\/broken/, status, Infinity);
      fixture.startDaemon();
      await racks.waitForPlacement(WEB, ['a']);
      assert.match((await fixture.waitForReady('False')).message!, /node broken cannot be written/);
    });

  scenario('writes no node while it monitors one rack and no VLAN is contested', async (fixture) => {
    const racks = await createTwoRacks(fixture);
    fixture.fabric.detach('Rack2', LEDGER);
    await fixture.cluster.setMonitoredAaeps(AAEP);
    fixture.startDaemon(FREQUENT_CHECKS);
    await fixture.waitForNad(WEB);
    await waitForPolls(fixture);
    assert.deepEqual(racks.listNodeWrites(), []);
    assert.ok(racks.countPolicyReads() > 0);
    await fixture.cluster.setMonitoredAaeps(AAEP, 'Rack2');
    await racks.waitForPlacement(WEB, ['a']);
  });

  scenario("prints a node's policy without the infra VLAN, and reports why another node gets none", async (fixture) => {
    const racks = await createTwoRacks(fixture);
    await updateNodeCabling(fixture.cluster, 'b', {
      leafPorts: [racks.connectHost('x', 1).leafPorts[0], racks.connectHost('y', 1).leafPorts[1]],
    });
    fixture.fabric.put('infraProvAcc', 'uni/infra/attentp-Rack2/provacc');
    const infraDn = 'uni/infra/attentp-Rack2/provacc/rsfuncToEpg-[uni/tn-infra/ap-access/epg-default]';
    fixture.fabric.put('infraRsFuncToEpg', infraDn, { encap: 'vlan-3967' });
    const { exit, stdout, stderr } = await fixture.runCli(['export', 'nmstate', '--node', 'a']);
    assert.equal(exit, 1);
    assert.match(stdout, /hostname: a\n[^]*max: 3966\n[^]*min: 3968\n/);
    assert.match(stderr, /^No policy for b: Its ports are not connected to one port channel or vPC/m);
    const nodesResult = await fixture.runCli(['nodes']);
    assert.equal(nodesResult.exit, 1);
    assert.match(nodesResult.stdout, /^b +Rack2 +lldp +ens2f1 +104 eth1\/4 +y_vpc\n +fail Miscabled: /m);
  });
});
