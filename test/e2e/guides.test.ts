import assert from 'node:assert/strict';
import { cpSync, readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { resolveAssetPath } from '../../src/runtime/assets.ts';
import { configureHostPorts } from '../../src/sandbox/apic/access-policies.ts';
import { applyPost } from '../../src/sandbox/apic/post.ts';
import { addCabledNode } from '../../src/sandbox/kube/cabled-nodes.ts';
import { buildNodeNetworkPolicyCrd, buildNodeNetworkStateCrd } from '../../src/sandbox/kube/crds.ts';
import { addRunningVm } from '../../src/sandbox/kube/hosts.ts';
import { paths } from '../../src/sandbox/kube/paths.ts';
import { waitUntil } from '../../src/sandbox/wait.ts';
import { assertScriptSucceeds, readDocSection } from '../install/manual.ts';
import { AAEP, getAnnotations, parseNadConfig, DB, computeNadName, WEB } from '../support/nads.ts';
import { scenario } from '../support/scenario.ts';
import type { E2eFixture } from '../support/e2e-fixture.ts';

const MAC = '02:5A:C3:00:00:01';
const RESOURCE = 'k8s.v1.cni.cncf.io/resourceName';
const [RACK1, RACK2] = [{ aaep: 'Rack1' }, { aaep: 'Rack2' }];
const POLICIES_PATH = '/apis/nmstate.io/v1/nodenetworkconfigurationpolicies';

/** Creates the namespace and files that the guides refer to. Returns a function that runs one step of `page`. */
async function openGuide(fixture: E2eFixture, page: string) {
  await fixture.cluster.createNamespace((fixture.ns = 'shop'));
  fixture.addCleanup(() => fixture.cluster.removeNamespace('shop'));
  fixture.addCleanup(() => fixture.cluster.call('DELETE', '/api/v1/namespaces/shop/events'));
  cpSync(resolveAssetPath('samples'), fixture.workspace.path('samples'), { recursive: true });
  const env = { VMM_LITE_CONFIG: fixture.site.writeInput() };
  return async (stepNumber: number) => {
    const section = readDocSection(page, stepNumber);
    const monitor = parse(readFileSync(resolveAssetPath('samples/monitor.yaml'), 'utf8'));
    if (section.yaml[0]) fixture.workspace.write('monitor.yaml', JSON.stringify({ ...monitor, ...section.yaml[0] }));
    return section.runCommands(fixture, { env });
  };
}

async function installNodeCrds(fixture: E2eFixture) {
  await fixture.installCrds(buildNodeNetworkStateCrd(), buildNodeNetworkPolicyCrd());
  fixture.addCleanup(() => fixture.cluster.call('DELETE', '/api/v1/nodes'));
}

/** Adds a node that is cabled to port 4 of its own two leaves. */
function addWorker(fixture: E2eFixture, workerNumber: number, aaep: string) {
  const [host, leaves] = [`worker-${workerNumber}`, [99 + 2 * workerNumber, 100 + 2 * workerNumber]];
  configureHostPorts(fixture.fabric, { host, aaep, leaves, port: 4 });
  return addCabledNode(fixture.cluster, host, { leafPorts: leaves.map((leaf) => [leaf, 4] as const), trunk: [2, 299] });
}

/** Runs the manual's loop, and acts as NMState. Each of `nodes` must get its policy only after the previous one is available. */
async function applyNodePolicies(fixture: E2eFixture, nodes: string[]) {
  const { scripts } = readDocSection('commands/export-nmstate.md', 'Apply one node at a time');
  const listPolicyNames = async () =>
    (await fixture.cluster.list(POLICIES_PATH)).map(({ metadata }) => metadata.name).filter((name) => name !== 'lldp');
  const names = nodes.map((node) => `vmm-lite-${node}`);
  const simulateNmstate = async () => {
    for (const [index, name] of names.entries()) {
      await waitUntil(async () => (await listPolicyNames()).includes(name), `policy ${name}`, { intervalMs: 200 });
      assert.deepEqual(await listPolicyNames(), names.slice(0, index + 1));
      const conditions = [{ type: 'Available', status: 'True' }];
      await fixture.cluster.call('PATCH', `${POLICIES_PATH}/${name}`, { status: { conditions } });
    }
  };
  const [output] = await Promise.all([assertScriptSucceeds(fixture, scripts.join('')), simulateNmstate()]);
  assert.equal(output.match(/condition met/g).length, nodes.length);
}

const postAsNetworkTeam = (fixture: E2eFixture, file: string) =>
  applyPost(fixture.fabric, 'uni', JSON.parse(readFileSync(fixture.workspace.path(file), 'utf8')));
const runVm = (fixture: E2eFixture, aaep = AAEP) =>
  addRunningVm(fixture.cluster, {
    namespace: 'shop',
    name: 'web-1',
    nad: computeNadName(WEB, aaep),
    node: 'worker-1',
    mac: MAC,
  });

async function stopVm({ cluster }: E2eFixture) {
  await cluster.call('DELETE', paths.pods('shop'));
  await cluster.call('DELETE', paths.VirtualMachineInstance('shop'));
}

describe('the guides, step by step', () => {
  scenario('a first network', async (fixture) => {
    const runStep = await openGuide(fixture, 'first-network.md');
    await installNodeCrds(fixture);
    for (const workerNumber of [1, 2]) await addWorker(fixture, workerNumber, AAEP);
    fixture.fabric.addEpg(WEB, {}, { domains: [] });
    await fixture.startWithEpgs({});
    fixture.workspace.write(
      'lldp.yaml',
      JSON.stringify(readDocSection('commands/export-nmstate.md', 'First turn LLDP on').yaml[0]),
    );
    for (const stepNumber of [2, 3]) await runStep(stepNumber);
    await applyNodePolicies(fixture, ['worker-1', 'worker-2']);
    assert.doesNotMatch(await runStep(4), /warn|fail/);
    await runStep(5);
    postAsNetworkTeam(fixture, 'web.json');
    for (const stepNumber of [6, 7]) await runStep(stepNumber);

    // KubeVirt is not running, so the test recreates the VM together with its instance and pod.
    const [vm] = await fixture.cluster.list(paths.VirtualMachine('shop'));
    assert.equal(vm.spec.template.spec.networks[0].multus.networkName, `shop/${computeNadName(WEB)}`);
    await fixture.cluster.call('DELETE', paths.VirtualMachine('shop'));
    await runVm(fixture);
    fixture.fabric.learnEndpoint(WEB, MAC, { vlan: parseNadConfig(await fixture.waitForNad(WEB)).vlan });
    assert.doesNotMatch(await runStep(8), /warn|fail/);
  });

  scenario('add a rack', async (fixture) => {
    const runStep = await openGuide(fixture, 'guides/add-rack.md');
    await installNodeCrds(fixture);
    fixture.fabric.addAaep('Rack1');
    await addWorker(fixture, 1, 'Rack1');
    fixture.publishEpg(WEB, 101, RACK1);
    await fixture.cluster.setMonitoredAaeps('Rack1');
    fixture.startDaemon();
    await fixture.waitForInSync(WEB, RACK1);

    fixture.fabric.addAaep('Rack2');
    await runStep(2);
    await addWorker(fixture, 2, 'Rack2');
    await runStep(3);
    await applyNodePolicies(fixture, ['worker-2']);
    assert.doesNotMatch(await runStep(4), /warn|fail/);
    await fixture.waitForNad(WEB, RACK1, (nad) => getAnnotations(nad)[RESOURCE], 'to exclude VMs from Rack2');
    await runStep(5);
    postAsNetworkTeam(fixture, 'bindings.json');
    await fixture.waitForVlan(WEB, 101, RACK2);
    await runStep(6);
    await fixture.waitForNad(WEB, RACK1, (nad) => !getAnnotations(nad)[RESOURCE], 'to allow VMs on both racks');
  });

  scenario('retire a rack', async (fixture) => {
    const runStep = await openGuide(fixture, 'guides/retire-rack.md');
    await installNodeCrds(fixture);
    for (const [index, nadOptions] of [RACK1, RACK2].entries()) {
      fixture.fabric.addAaep(nadOptions.aaep);
      await addWorker(fixture, index + 1, nadOptions.aaep);
      fixture.publishEpg(WEB, 101, nadOptions);
      fixture.publishEpg(DB, 102, nadOptions);
    }
    await fixture.cluster.createVm('shop', 'web-1', computeNadName(WEB, 'Rack1'));
    await fixture.cluster.setMonitoredAaeps('Rack1', 'Rack2');
    fixture.startDaemon();
    for (const epg of [WEB, DB]) for (const nadOptions of [RACK1, RACK2]) await fixture.waitForInSync(epg, nadOptions);

    for (const stepNumber of [2, 3, 4]) await runStep(stepNumber);
    for (const epg of [WEB, DB])
      await fixture.waitForNad(epg, RACK1, (nad) => getAnnotations(nad)['aaep-name'] === 'Rack2');
    assert.doesNotMatch(await runStep(5), /out-of-sync/);
    assert.ok((await runStep(6)).includes(computeNadName(DB, 'Rack1')));
    await fixture.runCli(['prune', '--yes']);
    await fixture.waitForDeletion(DB, RACK1);
    fixture.assertNeverDeleted(WEB, RACK1);
  });

  scenario('recover at another site', async (fixture) => {
    const runStep = await openGuide(fixture, 'guides/recover-site.md');
    await fixture.startWithEpgs({ [WEB]: 101 });
    await runStep(2);

    // The same servers now simulate the recovery site, where the old VLAN belongs to another EPG.
    await fixture.daemon.stop();
    await fixture.cluster.call('DELETE', paths.nads('shop'));
    await fixture.waitForDeletion(WEB);
    const recovery = { aaep: 'Recovery' };
    fixture.fabric.deleteAaep(AAEP);
    fixture.fabric.addAaep(recovery.aaep);
    fixture.publishEpg(WEB, 201, recovery);
    fixture.publishEpg('Fin/books/ledger', 101, { ...recovery, ns: await fixture.createNamespace('fin') });
    await fixture.cluster.setMonitoredAaeps(recovery.aaep);
    fixture.startDaemon({ vmm_lite_config: { bridge_name: 'br-dr', replaces_bridge: 'br-vm' } });
    await fixture.waitForInSync(WEB, recovery);

    await runStep(3);
    await runStep(4);
    assert.doesNotMatch(await runStep(5), /out-of-sync/);
    await fixture.waitForVlan(WEB, 201);
    assert.equal(parseNadConfig(fixture.getNad(WEB)).bridge, 'br-dr');
  });

  scenario('replace an EPG', async (fixture) => {
    const runStep = await openGuide(fixture, 'guides/replace-epg.md');
    const successor = 'Prod/shop/frontend';
    await fixture.startWithEpgs({ [WEB]: 101 });
    await runVm(fixture);
    fixture.fabric.detach(AAEP, WEB);
    fixture.publishEpg(successor, 101);
    assert.match(await runStep(2), new RegExp(`kubectl patch virtualmachine web-1 .*${computeNadName(successor)}`));
    await runStep(3);
    const [vm] = await fixture.cluster.list(paths.VirtualMachine('shop'));
    assert.equal(vm.spec.template.spec.networks[0].multus.networkName, computeNadName(successor));
    assert.equal(parseNadConfig(fixture.getNad(WEB)).bridge, 'br-vm');
    await stopVm(fixture);
    await fixture.waitForDeletion(WEB);
    await runStep(5);
  });

  scenario('lift a fence', async (fixture) => {
    const runStep = await openGuide(fixture, 'guides/lift-fence.md');
    await fixture.startWithEpgs({ [WEB]: 101 });
    await runVm(fixture);
    fixture.fabric.detach(AAEP, WEB);
    fixture.publishEpg('Fin/books/ledger', 101, { ns: await fixture.createNamespace('fin') });
    await fixture.waitForNad(WEB, {}, (nad) => parseNadConfig(nad).bridge.startsWith('fenced by vmm-lite'));

    for (const stepNumber of [1, 2]) await runStep(stepNumber);
    postAsNetworkTeam(fixture, 'web.json');
    await runStep(3);
    await waitUntil(
      () => parseNadConfig(fixture.getNad(WEB)).bridge === 'br-vm' && parseNadConfig(fixture.getNad(WEB)).vlan !== 101,
      'a new VLAN',
    );
    assert.match(await runStep(4), /web-1/);
  });
});
