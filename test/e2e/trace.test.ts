import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { DEFAULT_DOMAIN, toEpgDn, toPathDn } from '../../src/sandbox/apic/distinguished-names.ts';
import { buildNodeNetworkStateCrd } from '../../src/sandbox/kube/crds.ts';
import { addNode, addRunningVm } from '../../src/sandbox/kube/hosts.ts';
import { paths } from '../../src/sandbox/kube/paths.ts';
import { createTenantKubeconfig } from '../support/commands.ts';
import { AAEP, getAnnotations, DB, computeNadName, WEB } from '../support/nads.ts';
import { scenario } from '../support/scenario.ts';
import type { E2eFixture } from '../support/e2e-fixture.ts';

const MAC = '02:5a:c3:00:00:1f';
const PORT = toPathDn([101, 102], 'worker-1_vpc');

/** Creates the running VM `web`, which has no guest agent. */
async function createWorkingVm(fixture: E2eFixture, annotations = {}) {
  await fixture.installCrds(buildNodeNetworkStateCrd());
  await addNode(fixture.cluster, 'worker-1');
  fixture.addCleanup(() => fixture.cluster.tryCall('DELETE', '/api/v1/nodes/worker-1'));
  fixture.publishEpg(WEB, 101);
  fixture.fabric.addEpgSubnet(WEB, '10.1.0.1/24');
  fixture.fabric.learnEndpoint(WEB, MAC, { vlan: 101, paths: [PORT], ips: ['10.1.0.20'] });
  await fixture.cluster.setMonitoredAaeps(AAEP);
  await fixture.createCiscoNad(WEB, 101, { annotations });
  await addRunningVm(fixture.cluster, {
    namespace: fixture.ns,
    name: 'web',
    nad: computeNadName(WEB),
    node: 'worker-1',
    mac: MAC,
  });
}

function summarizeResults({ exit, stdout, log }) {
  assert.ok(stdout, log);
  return [
    exit,
    JSON.parse(stdout)
      .interfaces[0].checks.map(({ result }) => result[0])
      .join(''),
  ];
}

describe('trace and inventory', () => {
  scenario('find a VM by any of its identifiers, and distinguish a fault from a failed read', async (fixture) => {
    await createWorkingVm(fixture);
    const runTrace = (...args) => fixture.runCli(['trace', ...args, '-o', 'json']);
    const byName = await runTrace('vm/web', '-n', fixture.ns);
    assert.deepEqual(summarizeResults(byName), [0, 'ppppppppp']);
    const { subject, interfaces } = JSON.parse(byName.stdout);
    const { checks, ...nic } = interfaces[0];
    const nad = `${fixture.ns}/${computeNadName(WEB)}`;
    assert.deepEqual([subject, nic], ['vm/web', { name: 'nic1', nad, epg: toEpgDn(WEB), vlan: 101, mac: MAC }]);
    for (const args of [
      ['pod/virt-launcher-web-x7k2p', '-n', fixture.ns],
      ['--mac', '025a.c300.001f'],
      ['--ip', '10.1.0.20'],
    ])
      assert.equal((await runTrace(...args)).stdout, byName.stdout, args.join(' '));

    fixture.fabric.learnEndpoint(WEB, MAC, { vlan: 101, paths: [PORT], ips: ['10.1.0.20', '2001:db8::a'] });
    assert.deepEqual(summarizeResults(await runTrace('--ip', '2001:0DB8:0:0::000A')), [0, 'ppppppppp']);

    const misspelled = await runTrace('vm/wep', '-n', fixture.ns);
    assert.equal(misspelled.exit, 1);
    assert.match(misspelled.stderr, /Did you mean vm\/web\?/);
    assert.equal((await runTrace('vm/web', '--mac', MAC)).exit, 2);

    fixture.fabric.unlinkEpg(WEB, DEFAULT_DOMAIN);
    assert.deepEqual(summarizeResults(await runTrace('vm/web', '-n', fixture.ns)), [1, 'ppppfpppp']);
    await fixture.apic.stop();
    assert.deepEqual(summarizeResults(await runTrace('vm/web', '-n', fixture.ns)), [3, 'pppssssss']);
  });

  scenario('work for a user with RBAC permissions in one namespace and no APIC access', async (fixture) => {
    await createWorkingVm(fixture, { 'aci-warnings': 'DomainMissing', 'aci-subnets': '10.1.0.1/24' });
    const KUBECONFIG = await createTenantKubeconfig(fixture, ['*']);
    const runAsTenant = async (...args) => {
      const child = fixture.spawn(args, { env: { KUBECONFIG } });
      return { exit: await child.exited, stdout: child.stdout, log: child.log };
    };
    const traced = await runAsTenant('trace', 'vm/web', '-n', fixture.ns, '-o', 'json');
    assert.deepEqual(summarizeResults(traced), [0, 'ppsssssss']);
    assert.match(traced.stdout, /nodenetworkstates[^]*warnings on the NAD: DomainMissing[^]*10\.1\.0\.1\/24/);

    const status = { interfaces: [{ name: 'nic1', mac: MAC, linkState: 'down' }] };
    await fixture.cluster.call('PATCH', paths.VirtualMachineInstance(fixture.ns, 'web'), { status });
    assert.deepEqual(summarizeResults(await runAsTenant('trace', 'vm/web', '-n', fixture.ns, '-o', 'json')), [
      1,
      'fpsssssss',
    ]);

    const inventory = await runAsTenant('inventory', '-n', fixture.ns);
    assert.equal(inventory.exit, 0, inventory.log);
    assert.match(inventory.log, /web +vm +nic1 +worker-1 .* 101 +unknown$/m);
    assert.match(inventory.log, /leaf ports are omitted/);
    const { interfaces, unknown } = JSON.parse((await runAsTenant('inventory', '-n', fixture.ns, '-o', 'json')).stdout);
    assert.deepEqual(interfaces[0].paths, []);
    assert.match(unknown.join(), /leaf ports are omitted/);
    assert.equal((await runAsTenant('inventory', '-A')).exit, 1);
  });

  scenario('print a command that moves a VM to the successor of its EPG', async (fixture) => {
    await createWorkingVm(fixture, { 'aci-sync-status': 'out-of-sync', 'aci-sync-reason': 'EpgDeleted' });
    await fixture.createCiscoNad(DB, 101);
    const getNadCheck = async () =>
      JSON.parse((await fixture.runCli(['trace', 'vm/web', '-n', fixture.ns, '-o', 'json'])).stdout).interfaces[0]
        .checks[1];
    const [, command] = (await getNadCheck()).remedy.split('\n');
    const commandArgs = execFileSync('sh', ['-c', `printf '%s\\n' ${command}`], { encoding: 'utf8' });
    const patched = await fixture.runKubectl(commandArgs.trim().split('\n').slice(1));
    assert.equal(patched.exit, 0, patched.log);
    assert.match(
      (await getNadCheck()).remedy,
      new RegExp(`now references ${fixture.ns}/${computeNadName(DB)}\\. Restart`),
    );
  });

  scenario("quote the kubelet, and find a clone in another of the EPG's namespaces", async (fixture) => {
    await createWorkingVm(fixture);
    const getWorkloadCheck = async (name) =>
      JSON.parse((await fixture.runCli(['trace', name, '-n', fixture.ns, '-o', 'json'])).stdout).interfaces[0]
        .checks[0];
    await fixture.cluster.createPod(fixture.ns, 'app', { 'k8s.v1.cni.cncf.io/networks': computeNadName(WEB) });
    await fixture.cluster.call('POST', `/api/v1/namespaces/${fixture.ns}/events`, {
      metadata: { name: 'app.1' },
      involvedObject: { kind: 'Pod', namespace: fixture.ns, name: 'app' },
      type: 'Warning',
      reason: 'FailedCreatePodSandBox',
      message: 'failed to create bridge',
    });
    assert.match((await getWorkloadCheck('pod/app')).detail, /The kubelet reports: failed to create bridge/);

    const namespace = await fixture.createNamespace('other');
    await fixture.createCiscoNad(WEB, 101, { ns: namespace });
    await addRunningVm(fixture.cluster, {
      namespace,
      name: 'clone',
      nad: computeNadName(WEB),
      node: 'worker-1',
      mac: MAC,
    });
    const { reason, detail } = await getWorkloadCheck('vm/web');
    assert.equal(reason, 'DuplicateMac');
    assert.match(detail, new RegExp(`vm/clone in ${namespace}`));
  });

  scenario('list a VM, its instance and its launcher as one workload, beside pods and stopped VMs', async (fixture) => {
    await createWorkingVm(fixture);
    await fixture.cluster.createVm(fixture.ns, 'stopped', computeNadName(WEB));
    await fixture.cluster.createVm(fixture.ns, 'foreign', 'not-ours');
    await fixture.cluster.createPod(fixture.ns, 'app', {
      'k8s.v1.cni.cncf.io/networks': `${computeNadName(WEB)}@=1+1`,
    });
    const commonColumns = `${fixture.ns}/${computeNadName(WEB)},${toEpgDn(WEB)},101,`;
    const { stdout, log } = await fixture.runCli(['inventory', '-A', '-o', 'csv']);
    const expected = [
      'namespace,kind,name,interface,node,mac,addresses,nad,epg,vlan,paths',
      `${fixture.ns},Pod,app,'=1+1,,,,${commonColumns}`,
      `${fixture.ns},VirtualMachine,stopped,nic1,,,,${commonColumns}`,
      `${fixture.ns},VirtualMachine,web,nic1,worker-1,${MAC},10.1.0.20,${commonColumns}${PORT}`,
    ];
    assert.deepEqual(stdout.trimEnd().split('\n'), expected, log);
  });
});

describe("the daemon's fabric checks", () => {
  scenario('warn about a new binding, run on schedule, and change no config', async (fixture) => {
    fixture.fabric.addEpg(WEB);
    fixture.fabric.addEpgSubnet(WEB, '10.1.0.1/24');
    await fixture.startWithEpgs({ [WEB]: 101 }, { daemon: { check_schedule: '*/2 * * * * *' } });
    await fixture.waitForNad(WEB, {}, (nad) => getAnnotations(nad)['aci-subnets'] === '10.1.0.1/24');
    fixture.fabric.addEpg(DB, {}, { domains: [] });
    fixture.publishEpg(DB, 102);
    await fixture.waitForProblem(DB, 'DomainMissing');
    const { spec } = await fixture.waitForNad(DB, {}, (nad) => getAnnotations(nad)['aci-warnings'] === 'DomainMissing');
    fixture.fabric.linkEpg(DB, DEFAULT_DOMAIN);
    const fixed = await fixture.waitForNad(DB, {}, (nad) => !getAnnotations(nad)['aci-warnings']);
    assert.deepEqual([fixed.spec, getAnnotations(fixed)['aci-sync-status']], [spec, 'in-sync']);
  });
});
