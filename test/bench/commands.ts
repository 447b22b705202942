import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { mapBounded } from '../../src/runtime/async.ts';
import { toPathDn } from '../../src/sandbox/apic/distinguished-names.ts';
import type { Child } from '../../src/sandbox/child.ts';
import { buildNodeNetworkStateCrd } from '../../src/sandbox/kube/crds.ts';
import { addNode, addRunningVm } from '../../src/sandbox/kube/hosts.ts';
import { waitUntil } from '../../src/sandbox/wait.ts';
import { AAEP, computeNadName } from '../support/nads.ts';
import type { E2eFixture } from '../support/e2e-fixture.ts';
import { APIC_LATENCY_MS, CONCURRENCY, computeMedian, NAMESPACE_COUNT, type BenchWorkload } from './bench.ts';

const COMMANDS = {
  status: ['status'],
  inventory: ['inventory', '-A'],
  report: ['report', '-o', 'report.html'],
  snapshot: ['snapshot', '--anonymize', '-o', 'snapshot.json.gz'],
};
/** These only list and print, so their time is compared with a bare client's. */
const COMMANDS_WITH_BASELINE = ['status', 'inventory'];
const VMS_PER_NODE = 50;
const RUN_COUNT = 3;
const BARE_CLIENT = fileURLToPath(new URL('bare-client.mjs', import.meta.url));

/** Creates an idle cluster with `pods` running VMs, each on one of the EPGs and learned by the fabric. */
export async function seedRunningVms(fixture: E2eFixture, { epgs, pods: vms }: BenchWorkload) {
  const namespaces = await Promise.all(
    Array.from({ length: NAMESPACE_COUNT }, (_, index) => fixture.createNamespace(`team${index}`)),
  );
  const networks = Array.from({ length: epgs }, (_, index) => {
    const team = index % NAMESPACE_COUNT;
    return { team, ns: namespaces[team], epg: `T${team}/app/e${index}`, vlan: 2 + index };
  });
  for (const team of namespaces.keys()) fixture.fabric.addBridgeDomain(`T${team}/main`, [`10.${team}.0.1/16`]);
  for (const { ns, epg, vlan } of networks) {
    fixture.publishEpg(epg, vlan, { ns });
    fixture.fabric.useBridgeDomain(epg, 'main');
  }
  await fixture.cluster.installCrd(buildNodeNetworkStateCrd());
  const nodes = Array.from({ length: Math.ceil(vms / VMS_PER_NODE) }, (_, index) => `worker-${index}`);
  await mapBounded(nodes, CONCURRENCY, (node) => addNode(fixture.cluster, node));
  await fixture.cluster.setMonitoredAaeps(AAEP);
  fixture.startDaemon();
  await waitUntil(() => fixture.mirror.current.size === epgs, 'every NAD', { seconds: 600 });
  await fixture.waitForReady('True', 600);
  await fixture.daemon.stop('SIGTERM');
  await mapBounded([...Array(vms).keys()], CONCURRENCY, (index) => {
    const [{ team, ns, epg, vlan }, node] = [networks[index % epgs], nodes[index % nodes.length]];
    const mac = `02:5a:c3:${index.toString(16).padStart(6, '0').match(/../g).join(':')}`;
    const addresses = [`10.${team}.${1 + (index >> 8)}.${index % 256}`];
    fixture.fabric.learnEndpoint(epg, mac, { vlan, paths: [toPathDn([101, 102], `${node}_vpc`)], ips: addresses });
    return addRunningVm(fixture.cluster, {
      namespace: ns,
      name: `vm${index}`,
      nad: computeNadName(epg),
      node,
      mac,
      addresses,
    });
  });
  fixture.apic.latencyMs = APIC_LATENCY_MS;
}

/** Returns the first-page request of each list that the command `args` makes. */
async function recordListRequests(fixture: E2eFixture, args: string[]) {
  const lists = [];
  fixture.gateway.fault = (_, url, { headers: { accept } }) =>
    void (url.includes('continue=') || lists.push({ url, accept }));
  await fixture.runCli(args);
  fixture.gateway.fault = undefined;
  return lists;
}

/** Returns the median wall time, CPU time and peak memory of a process, which records its own usage on exit. */
async function measureProcess(fixture: E2eFixture, start: (env: NodeJS.ProcessEnv) => Child) {
  const file = fixture.workspace.path('usage.json');
  const hook = fixture.workspace.write(
    'usage.cjs',
    `process.on('exit', () => require('fs').writeFileSync(${JSON.stringify(file)}, JSON.stringify(process.resourceUsage())));`,
  );
  const runs = [];
  for (let run = 0; run < RUN_COUNT; run++) {
    const startedAt = performance.now();
    const child = start({ KUBECONFIG: fixture.plane.kubeconfig, NODE_OPTIONS: `--require ${JSON.stringify(hook)}` });
    if ((await child.exited) !== 0) throw new Error(`The process exited with ${child.exit}:\n${child.stderr}`);
    const seconds = (performance.now() - startedAt) / 1000;
    const { userCPUTime, systemCPUTime, maxRSS } = JSON.parse(readFileSync(file, 'utf8'));
    runs.push({ seconds, cpuSeconds: (userCPUTime + systemCPUTime) / 1e6, peakMiB: maxRSS / 1024 });
  }
  return Object.fromEntries(Object.keys(runs[0]).map((name) => [name, computeMedian(runs.map((run) => run[name]))]));
}

/** Measures the commands that read the entire cluster. */
export async function measureCommands(fixture: E2eFixture, workload: BenchWorkload) {
  await seedRunningVms(fixture, workload);
  const metrics: Record<string, number> = {};
  for (const [name, args] of Object.entries(COMMANDS)) {
    const cost = await measureProcess(fixture, (env) => fixture.launch(args, { env }));
    for (const [metric, value] of Object.entries(cost)) metrics[`${name} ${metric}`] = value;
    if (!COMMANDS_WITH_BASELINE.includes(name)) continue;
    const job = JSON.stringify({ ...fixture.cluster.access, lists: await recordListRequests(fixture, args) });
    const baseline = await measureProcess(fixture, (env) =>
      fixture.workspace.spawn(process.execPath, [BARE_CLIENT, job], { env }),
    );
    metrics[`${name} / floor`] = cost.seconds / baseline.seconds;
  }
  return metrics;
}
