// Measures the report of a large fabric: node test/browser/bench.ts
import { writeFileSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { ApicClient } from '../../src/apic/client.ts';
import { CommandSession } from '../../src/cli/session.ts';
import { loadSettings } from '../../src/config/load.ts';
import { captureFabric } from '../../src/commands/snapshot/capture-fabric.ts';
import { createLiveFabric } from '../../src/observe/live-fabric.ts';
import { observeParts } from '../../src/observe/observe.ts';
import { encodeSnapshot } from '../../src/observe/snapshot/file.ts';
import { requireValue } from '../../src/observe/source.ts';
import { buildHashedNadName } from '../../src/model/nad.ts';
import { toEpgDn, toPathDn } from '../../src/sandbox/apic/distinguished-names.ts';
import { ApicSite, makeCredentials } from '../../src/sandbox/apic/site.ts';
import { buildVmObjects } from '../../src/sandbox/kube/hosts.ts';
import { Workspace } from '../../src/sandbox/workspace.ts';
import { loadDemoSnapshot, getStoredObjects } from '../fixtures/snapshots.ts';
import { renderSnapshotPage } from '../commands/report-fixtures.ts';
import { launchChromium } from './chromium.ts';

const [EPG_COUNT, VM_COUNT, NAMESPACE_COUNT, ROUND_COUNT] = [3000, 5000, 100, 5];
const TARGETS_MS = { open: 2000, search: 200 };
const SEARCHES = ['e', 'vm-4321', '2500', '02:5a:c3:00:10:00', '10.7.100.20', 'tenant7 worker-2', ''];
const AAEP = 'OCP_AAEP';

const buildEpgSpec = (index: number) => ({
  epg: `tenant${index % 30}/app${index % 7}/epg${index}`,
  namespace: `team-${index % NAMESPACE_COUNT}`,
  vlan: 100 + index,
  network: `10.${index >> 8}.${index & 255}`,
});

/** Returns the demo snapshot with a large fabric from the simulated APIC, and with the NADs that a reconcile would create. */
async function buildLargeSnapshot(site: ApicSite) {
  const { fabric } = site;
  const snapshot = await loadDemoSnapshot();
  const plurals = [
    'network-attachment-definitions',
    'virtualmachines',
    'virtualmachineinstances',
    'pods',
    'namespaces',
  ];
  const [nads, vms, instances, pods, namespaces] = plurals.map((plural) =>
    Object.assign(getStoredObjects(snapshot, plural), { length: 0 }),
  );
  const macs = new Set<string>();
  fabric.addAaep(AAEP);
  for (let index = 0; index < EPG_COUNT; index++) {
    const { epg, namespace, vlan, network } = buildEpgSpec(index);
    fabric.addEpg(epg, { 'cno-namespace': namespace });
    fabric.addEpgSubnet(epg, `${network}.1/24`);
    fabric.attach(AAEP, epg, vlan);
    if (index % 100 === 0) fabric.raiseFault(epg, 'invalid-path');
    if (index < NAMESPACE_COUNT) namespaces.push({ metadata: { name: namespace } });
  }
  for (let index = 0; index < VM_COUNT; index++) {
    const { epg, namespace, vlan, network } = buildEpgSpec(index % EPG_COUNT);
    const mac = `02:5a:c3:00${index.toString(16).padStart(4, '0').replace(/../g, ':$&')}`;
    const [node, addresses] = [`worker-${1 + (index % 3)}`, [`${network}.${20 + Math.floor(index / EPG_COUNT)}`]];
    fabric.learnEndpoint(epg, mac, { vlan, ips: addresses, paths: [toPathDn([101, 102], `${node}_vpc`)] });
    const { vm, instance, launcher } = buildVmObjects({
      namespace,
      name: `vm-${index}`,
      nad: buildHashedNadName(toEpgDn(epg), AAEP),
      node,
      mac,
      addresses,
    });
    macs.add(mac);
    vms.push(vm);
    instances.push(instance);
    pods.push(launcher);
  }
  for (const { status } of getStoredObjects(snapshot, 'nodenetworkstates'))
    status.currentState.interfaces.at(-1).bridge.port[0].vlan['trunk-tags'] = [{ 'id-range': { min: 2, max: 4094 } }];
  await site.addController();
  const apic = new ApicClient(loadSettings(site.writeInput(), {}).apic);
  snapshot.apic = await measureDuration('read APIC', () => captureFabric(createLiveFabric(apic), 'cno', macs));
  apic.close();
  for (const action of requireValue((await observeParts(new CommandSession({}, snapshot), ['dryRun'])).dryRun).plan
    .actions) {
    if (action.action !== 'create') continue;
    const { config, ...metadata } = action.after;
    nads.push({ metadata, spec: { config } });
  }
  return snapshot;
}

async function measureDuration<T>(label: string, work: () => Promise<T>) {
  const start = performance.now();
  const result = await work();
  console.log(`${label}: ${Math.round(performance.now() - start)} ms`);
  return result;
}

const computeMedian = (values: number[]) => Math.round(values.sort((a, b) => a - b)[values.length >> 1]);
const formatMegabytes = (bytes: number) => `${(bytes / 1e6).toFixed(1)} MB`;
/** Resolves with the time once the next frame has been drawn. */
const WAIT_FOR_PAINT = 'new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))';

const workspace = new Workspace();
const site = new ApicSite(workspace, await makeCredentials());
const browser = await launchChromium();
try {
  const snapshot = await buildLargeSnapshot(site);
  const html = await measureDuration('render the page', () => renderSnapshotPage(snapshot));
  const file = process.argv[2] ?? workspace.path('report.html');
  writeFileSync(file, html);
  console.log(
    `snapshot: ${formatMegabytes((await encodeSnapshot(snapshot)).length)}; page: ${formatMegabytes(Buffer.byteLength(html))}`,
  );

  const openTimes: number[] = [];
  const searches = new Map(SEARCHES.map((text) => [text, [] as number[]]));
  for (let round = 0; round < ROUND_COUNT; round++) {
    const page = await browser.newPage();
    await page.goto(pathToFileURL(file).href, { timeout: 120_000 });
    openTimes.push(await page.evaluate(WAIT_FOR_PAINT));
    await page.evaluate(`document.getElementById('epgs').scrollIntoView(); ${WAIT_FOR_PAINT}`);
    for (const [text, times] of searches) {
      const search = `(async () => {
        const [start, { q }] = [performance.now(), document.forms[0]];
        q.value = ${JSON.stringify(text)};
        q.dispatchEvent(new Event('input', { bubbles: true }));
        return (await ${WAIT_FOR_PAINT}) - start;
      })()`;
      times.push(await page.evaluate(search));
      if ((await page.evaluate('document.forms[0].found.value')) === 'Nothing matches.')
        throw new Error(`search for "${text}" has no results`);
    }
    await page.context().close();
  }
  console.log(`open: ${computeMedian(openTimes)} ms (goal ${TARGETS_MS.open}), the median of ${ROUND_COUNT}`);
  for (const [text, times] of searches)
    console.log(`search "${text}": ${computeMedian(times)} ms (goal ${TARGETS_MS.search})`);
  if (
    computeMedian(openTimes) > TARGETS_MS.open ||
    [...searches.values()].some((times) => computeMedian(times) > TARGETS_MS.search)
  )
    process.exitCode = 1;
} finally {
  await browser.close();
  await site.stop();
  await workspace.close();
}
