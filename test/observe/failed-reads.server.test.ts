// Each command runs once without faults. Then each of its reads in turn gets an empty response, HTTP 403 and HTTP 500.
// Output that changes with the empty response depends on that read, so the other two runs must not report it as known.
// Reads are discovered at run time, so one that is added to a command later is tested too.
import assert from 'node:assert/strict';
import { isRecord, parseJson } from '../../src/model/json.ts';
import { DEFAULT_DOMAIN, toPathDn } from '../../src/sandbox/apic/distinguished-names.ts';
import { VM_KINDS } from '../../src/sandbox/kube/cluster.ts';
import { buildMtvCrds, buildNodeNetworkStateCrd } from '../../src/sandbox/kube/crds.ts';
import { addRunningVm } from '../../src/sandbox/kube/hosts.ts';
import { runReconcileOnce } from '../support/commands.ts';
import { AAEP, computeNadName } from '../support/nads.ts';
import { SETUP_TIMEOUT_MS, getSharedControlPlane, getSharedCredentials } from '../support/scenario.ts';
import { E2eFixture } from '../support/e2e-fixture.ts';
import { FaultInjectingRunner, type CommandOutcome } from './fault-injection.ts';
import { addCabledNode } from './racks.ts';

const [WEB, DB, OLD, USED, NEW] = ['web', 'db', 'old', 'used', 'new'].map((name) => `Prod/shop/${name}`);
const [RACK, VMWARE, MAC] = ['Rack2', 'uni/vmmp-VMware/dom-vds', '02:5a:c3:00:00:1f'];

/** Creates two racks, a healthy VM, and for each kind of read some data that only that read returns. */
async function setUpFixture(fixture: E2eFixture) {
  await fixture.installCrds(buildNodeNetworkStateCrd(), ...buildMtvCrds());
  fixture.fabric.addAaep(RACK);
  fixture.fabric.addDomain(DEFAULT_DOMAIN, fixture.fabric.addPool('pool', [[100, 199]]));
  fixture.fabric.addDomain(VMWARE, fixture.fabric.addPool('vds', [[1000, 1099]], 'dynamic'));
  fixture.fabric.addBridgeDomain('Prod/main', ['10.1.0.1/24']);
  for (const [index, epg] of [WEB, DB, OLD, USED].entries()) {
    for (const aaep of [AAEP, RACK]) fixture.publishEpg(epg, 101 + index, { aaep });
    fixture.fabric.useBridgeDomain(epg, 'main');
    fixture.fabric.linkEpg(epg, VMWARE);
  }
  fixture.fabric.addEpg(NEW, { 'CNO-namespace': fixture.ns }, { domains: [VMWARE] });
  fixture.fabric.addStaticPort(DB, 100);
  fixture.fabric.raiseFault(DB, 'invalid-path', { aaep: AAEP });
  await addCabledNode(fixture, 'worker-1', AAEP, 1);
  await addCabledNode(fixture, 'worker-2', RACK, 2);
  await fixture.cluster.setMonitoredAaeps(AAEP, RACK);
  await runReconcileOnce(fixture);
  for (const [name, epg, mac, vlan] of [
    ['web', WEB, MAC, 101] as const,
    ['db', DB, '02:5a:c3:00:00:20', 102] as const,
  ]) {
    const addresses = [`10.1.0.${vlan}`];
    await addRunningVm(fixture.cluster, {
      namespace: fixture.ns,
      name,
      nad: computeNadName(epg),
      node: 'worker-1',
      mac,
      addresses,
    });
    fixture.fabric.learnEndpoint(epg, mac, { vlan, ips: addresses, paths: [toPathDn([101, 102], 'worker-1_vpc')] });
  }
  await fixture.createLauncherPod('plain', WEB);
  await fixture.cluster.createVm(fixture.ns, 'stopped', computeNadName(USED), VM_KINDS[0]);
  await fixture.cluster.createWorkload(fixture.ns, 'app', 'Deployment', computeNadName(DB));
  for (const epg of [OLD, USED]) fixture.fabric.unannotate(epg, 'cno-namespace');
  await runReconcileOnce(fixture, { daemon: { deletion: 'manual' } });
}

/** `NS` is a placeholder for the namespace. */
const COMMANDS = [
  ['plan', '-o', 'json'],
  ['status', '-o', 'json'],
  ['status', '-n', 'NS', '-o', 'json'],
  ['explain', DB, '-o', 'json'],
  ['explain', NEW, '-o', 'json'],
  ['trace', 'vm/web', '-n', 'NS', '-o', 'json'],
  ['trace', 'vm/db', '-n', 'NS', '-o', 'json'],
  ['inventory', '-A', '-o', 'json'],
  ['nodes', '-o', 'json'],
  ['doctor', '-o', 'json'],
  ['resolve', '--vlan', '101', '-n', 'NS', '-o', 'json'],
  ['prune', '--dry-run', '-o', 'json'],
  ['onboard', '--vmm-domain', 'vds', '-n', 'NS', '-o', 'json'],
  ['export', 'mtv', '-n', 'NS', '--source-provider', 'mtv/vsphere', '-o', 'json'],
  ['export', 'nmstate', '-o', 'json'],
  ['report'],
];

const IDENTITY_KEYS = ['check', 'anchor', 'key', 'namespace', 'kind', 'name', 'interface', 'epg'];
/** Lists for which "empty" is a statement. Every other list has an accompanying state that marks it as unknown. */
const SIGNIFICANT_LISTS = /\.(users|pool|free|subnets|actions|problems|findings|interfaces)$/;
const HEALTHY_VALUES = ['pass', 'ready'];

/** Collects each state, each count and the emptiness of each list in `value`, by JSON path. */
function collectStatements(value: unknown, jsonPath = '', statements = new Map<string, unknown>()) {
  if (Array.isArray(value)) {
    statements.set(jsonPath, value.length > 0 ? 'some' : 'none');
    for (const [index, item] of value.entries()) {
      const identity = isRecord(item) ? IDENTITY_KEYS.flatMap((key) => item[key] ?? []).join() : '';
      // One check can have several entries. An entry that is not a pass takes precedence.
      const itemPath = `${jsonPath}[${identity || index}]`;
      if (
        !statements.has(`${itemPath}.result`) ||
        HEALTHY_VALUES.includes(statements.get(`${itemPath}.result`) as string)
      )
        collectStatements(item, itemPath, statements);
    }
  } else if (isRecord(value)) {
    for (const [key, fieldValue] of Object.entries(value))
      collectStatements(fieldValue, `${jsonPath}.${key}`, statements);
  } else if (/\.(result|state)$|[cC]ounts?(\.|$)/.test(jsonPath)) statements.set(jsonPath, value);
  return statements;
}

/** Returns the statements of the `faulty` run that depend on the failed read. */
function findFalseClaims(baseline: CommandOutcome, empty: CommandOutcome, faulty: CommandOutcome): string[] {
  const serializeOutcome = (outcome: CommandOutcome) => JSON.stringify(outcome);
  if (serializeOutcome(baseline) === serializeOutcome(empty)) return [];
  if (serializeOutcome(faulty) === serializeOutcome(baseline)) return ['output equals that of a successful read'];
  if (serializeOutcome(faulty) === serializeOutcome(empty)) return ['output equals that of an empty response'];
  const [baselineStatements, emptyStatements, faultyStatements] = [baseline, empty, faulty].map(({ stdout }) =>
    collectStatements(parseJson(stdout)),
  );
  return [...faultyStatements]
    .filter(
      ([jsonPath]) =>
        baselineStatements.has(jsonPath) &&
        emptyStatements.has(jsonPath) &&
        baselineStatements.get(jsonPath) !== emptyStatements.get(jsonPath),
    )
    .filter(([jsonPath, value]) =>
      value === 'none'
        ? emptyStatements.get(jsonPath) === 'none' && SIGNIFICANT_LISTS.test(jsonPath)
        : HEALTHY_VALUES.includes(value as string) || typeof value === 'number',
    )
    .map(([jsonPath, value]) => `${jsonPath} is ${value}`);
}

/** Known false positives of `findFalseClaims`. */
const ALLOWED_CLAIMS = [
  // The plan's notes say that every NAD counts as in use.
  /^plan: .*\/virtualmachineinstances \w+: \.counts\.delete is 0/,
  // Without a binding the domain check is skipped, but its result does not depend on the binding.
  /^trace .*attentp-.*checks\[domain\]\.result is pass/,
  // A NAD is in sync regardless of its placement, and a namespace that contains NADs exists.
  /^onboard .*\/api\/v1\/nodes \w+: output equals that of a successful read/,
  /^report: \/api\/v1\/namespaces /,
  // The page's footer omits an unknown version.
  /^report: (\/version|\S+firmwareCtrlrRunning\.json) /,
];

describe('a denied or failed read is never reported as a pass, a count or an empty result', function () {
  this.timeout(SETUP_TIMEOUT_MS);
  let fixture: E2eFixture;
  let runner: FaultInjectingRunner;
  before(async () => {
    fixture = await new E2eFixture(await getSharedControlPlane(), await getSharedCredentials()).open();
    await setUpFixture(fixture);
    runner = new FaultInjectingRunner(fixture);
  });
  after(() => fixture?.close());

  for (const command of COMMANDS) {
    const title = command.join(' ').replace(/ -o json$/, '');
    it(`in ${title}`, async () => {
      const args = command.map((word) => (word === 'NS' ? fixture.ns : word));
      const baseline = await runner.run(args);
      assert.ok(parseJson(baseline.stdout), `stdout is not JSON; stderr: ${baseline.stderr}`);
      const reads = new Set(runner.recordedReads);
      assert.notEqual(reads.size, 0);
      const claims: string[] = [];
      for (const read of reads) {
        const empty = await runner.run(args, read, 'empty');
        for (const fault of ['denied', 'failed'] as const) {
          const runClaims = findFalseClaims(baseline, empty, await runner.run(args, read, fault));
          claims.push(...runClaims.map((claim) => `${title}: ${read} ${fault}: ${claim}`));
        }
      }
      const unexpectedClaims = claims.filter((claim) => !ALLOWED_CLAIMS.some((pattern) => pattern.test(claim)));
      assert.ok(unexpectedClaims.length === 0, unexpectedClaims.join('\n'));
    });
  }

  it('in snapshot, which records it as failed', async () => {
    const args = ['snapshot', '-o', fixture.workspace.path('faulty.json.gz')];
    assert.doesNotMatch((await runner.run(args)).stderr, /failed/);
    // An unknown version is omitted, not recorded as a failure.
    for (const read of [...runner.recordedReads].filter((name) => name !== '/version')) {
      for (const fault of ['denied', 'failed'] as const) {
        const { exit, stderr } = await runner.run(args, read, fault);
        assert.deepEqual(
          [exit, /Recorded as failed: .*injected/.test(stderr)],
          [0, true],
          `${read} ${fault}: ${stderr}`,
        );
      }
    }
  });
});
