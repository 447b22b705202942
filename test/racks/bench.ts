// Benchmarks the built daemon with 500 nodes, 4 AAEPs and 3,000 EPGs. Fails if the daemon exceeds the Deployment's
// memory limit, or writes while only the nodes' own status changes.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { mapBounded } from '../../src/runtime/async.ts';
import { makeCredentials } from '../../src/sandbox/apic/site.ts';
import { ControlPlane } from '../../src/sandbox/kube/control-plane.ts';
import { paths } from '../../src/sandbox/kube/paths.ts';
import { waitUntil } from '../../src/sandbox/wait.ts';
import { readResourceUsage } from '../bench/usage.ts';
import { getAnnotations } from '../support/nads.ts';
import { E2eFixture } from '../support/e2e-fixture.ts';
import { NODES_PATH, RacksFixture, RACKS } from './racks-fixture.ts';

const [NODE_COUNT, EPG_COUNT, IDLE_SECONDS] = [500, 3000, 40];
const WAIT_OPTIONS = { seconds: 600, intervalMs: 200 };
const DEFAULT_SETTINGS = { daemon: { poll_schedule: undefined, leader_election: undefined } };

const deployment = readFileSync(new URL('../../manifests/deployment.yaml', import.meta.url), 'utf8');
const limitMiB = Number(/limits:[^]*?memory: (\d+)Mi/.exec(deployment)?.[1]);
const nodeNames = Array.from({ length: NODE_COUNT }, (_, index) => `worker-${index}`);

/** A real node's status lists 50 images, which make up most of its size. */
const images = Array.from({ length: 50 }, (_, index) => ({ names: [`${'image'.repeat(30)}:${index}`], sizeBytes: 1 }));

async function measureSeconds(action: () => Promise<unknown>) {
  const startedAt = performance.now();
  await action();
  return Math.round(performance.now() - startedAt) / 1000;
}

async function runBenchmark(fixture: E2eFixture) {
  const racks = await RacksFixture.open(fixture, RACKS.length);
  const patchStatus = (name: string, status: object) =>
    fixture.cluster.call('PATCH', `${NODES_PATH}/${name}/status`, { status });
  await mapBounded([...nodeNames.entries()], 8, async ([index, name]) => {
    await racks.addNode(name, index % RACKS.length);
    await patchStatus(name, { images });
  });
  // The EPGs cycle through the 15 non-empty subsets of four racks, and have one NAD each.
  await fixture.cluster.call('PATCH', '/apis/aci.attachmentmonitor/v1/aaepmonitors/aaepmonitor', {
    spec: { naming: 'readable' },
  });
  for (let index = 0; index < EPG_COUNT; index++) {
    const epgAaeps = RACKS.filter((_, rack) => ((index % 15) + 1) & (1 << rack));
    for (const aaep of epgAaeps) fixture.publishEpg(`Prod/bulk/e${index}`, 100 + index, { aaep });
  }

  const isPlaced = () => {
    const nads = [...fixture.mirror.current.values()].map(getAnnotations);
    return (
      nads.length === EPG_COUNT &&
      nads.every((annotations) => !annotations['aci-warnings']) &&
      fixture.gateway.idleMs > 1000
    );
  };
  const firstSyncSeconds = await measureSeconds(
    () => (fixture.startDaemon(DEFAULT_SETTINGS), waitUntil(isPlaced, 'all NADs', WAIT_OPTIONS)),
  );
  await waitUntil(() => fixture.gateway.idleMs > 5000, 'the daemon to be idle', WAIT_OPTIONS);
  const listNodeWrites = racks.listNodeWrites().length;
  const [writes, before] = [fixture.gateway.listWrites().length, readResourceUsage(fixture.daemon)];
  let statusChanges = 0;
  for (const end = performance.now() + IDLE_SECONDS * 1000; performance.now() < end; await sleep(5)) {
    const [name, now] = [nodeNames[statusChanges++ % NODE_COUNT]!, new Date().toISOString()];
    await patchStatus(name, { conditions: [{ type: 'Ready', status: 'True', lastHeartbeatTime: now }] });
    await fixture.cluster.call('PATCH', `${paths.nodeNetworkStates()}/${name}`, {
      status: { lastSuccessfulUpdateTime: now },
    });
  }
  const [idleWriteCount, after] = [fixture.gateway.listWrites().length - writes, readResourceUsage(fixture.daemon)];

  const hasResources = async () => {
    const node = await fixture.cluster.call('GET', `${NODES_PATH}/late`);
    return JSON.stringify(node).includes('aci.attachmentmonitor/on-');
  };
  const newNodeSeconds = await measureSeconds(() =>
    racks.addNode('late', 0).then(() => waitUntil(hasResources, 'a new node', WAIT_OPTIONS)),
  );
  const idleCpuPercent = Math.round((100 * (after.cpuSeconds - before.cpuSeconds)) / IDLE_SECONDS);
  const { peakMiB } = readResourceUsage(fixture.daemon);
  console.log({
    firstSyncSeconds,
    listNodeWrites,
    newNodeSeconds,
    statusChanges,
    writesAtRest: idleWriteCount,
    cpuPercentAtRest: idleCpuPercent,
    peakMiB,
    limitMiB,
  });
  assert.equal(idleWriteCount, 0);
  assert.ok(peakMiB < limitMiB, 'the daemon exceeded its memory limit');
}

const controlPlane = await ControlPlane.start({ onProgress: console.error });
const fixture = await new E2eFixture(controlPlane, await makeCredentials()).open();
try {
  await runBenchmark(fixture);
} finally {
  await fixture.workspace.close();
  fixture.mirror.close();
  fixture.gateway.close();
  await fixture.site.stop();
  await controlPlane.stop();
}
