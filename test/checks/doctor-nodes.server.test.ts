import { RACK_PARTS } from '../../src/checks/racks/racks.ts';
import { checkNodes } from '../../src/commands/doctor/nodes.ts';
import { observeParts } from '../../src/observe/observe.ts';
import { buildNodeNetworkStateCrd } from '../../src/sandbox/kube/crds.ts';
import { buildNetworkState } from '../../src/sandbox/kube/hosts.ts';
import { MONITOR, paths } from '../../src/sandbox/kube/paths.ts';
import { AAEP, DB, WEB } from '../support/nads.ts';
import { scenario } from '../support/scenario.ts';
import type { E2eFixture } from '../support/e2e-fixture.ts';
import { createTemporaryObject, LOCALNET, openSession, assertCheck } from '../support/commands.ts';

async function runNodeChecks(fixture: E2eFixture, vmm_lite_config = {}) {
  return checkNodes(await observeParts(openSession(fixture, { vmm_lite_config }), RACK_PARTS));
}

function addNode(fixture: E2eFixture, name: string, bridges: string[], runsVms = true) {
  const capacity = Object.fromEntries(bridges.map((bridge) => [`bridge.network.kubevirt.io/${bridge}`, '1k']));
  const metadata = { name, labels: { 'kubevirt.io/schedulable': String(runsVms) } };
  return createTemporaryObject(fixture, '/api/v1/nodes', { metadata, status: { capacity } });
}

async function installNmstate(fixture: E2eFixture, states: Record<string, object>) {
  await fixture.installCrds(buildNodeNetworkStateCrd());
  for (const [name, currentState] of Object.entries(states)) {
    await addNode(fixture, name, []);
    const state = {
      apiVersion: 'nmstate.io/v1beta1',
      kind: 'NodeNetworkState',
      metadata: { name },
      status: { currentState },
    };
    await fixture.cluster.call('POST', paths.nodeNetworkStates(), state);
  }
}

const buildTrunkPort = (name: string, ...tags: object[]) => ({ name, vlan: { mode: 'trunk', 'trunk-tags': tags } });
const buildBridgeInterfaces = (...port: object[]) => [
  { name: 'bond1', type: 'ethernet' },
  { name: 'br-vm', type: 'linux-bridge', bridge: { port } },
];
const buildBridgeMapping = (localnet: string) => ({ 'bridge-mappings': [{ localnet, bridge: 'br-ex' }] });

describe("doctor's node checks", () => {
  scenario('warns about a node with an unknown AAEP if several AAEPs are monitored', async (fixture) => {
    await installNmstate(fixture, { one: buildNetworkState(), two: buildNetworkState() });
    await fixture.cluster.setMonitoredAaeps(AAEP);
    assertCheck(await runNodeChecks(fixture), 'skip', 'racks', /one, two: .*LLDP is disabled/);
    fixture.fabric.addAaep('B');
    await fixture.cluster.setMonitoredAaeps(AAEP, 'B');
    assertCheck(await runNodeChecks(fixture), 'warn', 'racks', /^one, two: .*NodeAaepUnknown/);
    await fixture.cluster.call('PATCH', MONITOR, { spec: { nodes: [{ aaep: 'B', nodeSelector: {} }] } });
    assertCheck(await runNodeChecks(fixture), 'pass', 'racks', /are on B/);
  });

  scenario('finds the nodes that run VMs and lack the bridge', async (fixture) => {
    assertCheck(await runNodeChecks(fixture), 'skip', 'nodes', /no nodes/);
    await addNode(fixture, 'master', [], false);
    assertCheck(await runNodeChecks(fixture), 'skip', 'nodes', /No node advertises/);
    assertCheck(
      await runNodeChecks(fixture, { bridge_resource: true }),
      'fail',
      'nodes',
      /No node advertises bridge br-vm/,
    );
    await addNode(fixture, 'worker-1', ['br-vm']);
    assertCheck(await runNodeChecks(fixture), 'pass', 'nodes', /1 node of 1/);
    assertCheck(await runNodeChecks(fixture), 'skip', 'trunks', /NMState/);
    assertCheck(await runNodeChecks(fixture, LOCALNET), 'skip', 'nodes', /NMState/);
    assertCheck(await runNodeChecks(fixture, { bridge_name: 'br-mv' }), 'fail', 'nodes', /Did you mean br-vm\?/);
    await addNode(fixture, 'worker-2', ['br-other']);
    assertCheck(await runNodeChecks(fixture), 'warn', 'nodes', /missing on worker-2\..*bridge_resource/);
    assertCheck(await runNodeChecks(fixture, { bridge_resource: true }), 'pass', 'nodes', /prevents scheduling VMs/);
  });

  scenario('skips nodes whose NodeNetworkState cannot be read', async (fixture) => {
    await installNmstate(fixture, { one: { ...buildNetworkState(), ovn: buildBridgeMapping('aci') } });
    await addNode(fixture, 'two', []);
    assertCheck(
      await runNodeChecks(fixture, LOCALNET),
      'skip',
      'nodes',
      /1 node of 2\. The others have no NodeNetworkState/,
    );
    assertCheck(await runNodeChecks(fixture, { bridge_name: 'br-x' }), 'warn', 'nodes', /missing on one\./);
    fixture.gateway.fault = (_, url) => (url.includes('nodenetworkstates') ? 403 : undefined);
    const checks = await runNodeChecks(fixture);
    for (const check of ['nodes', 'uplinks', 'trunks']) assertCheck(checks, 'skip', check, /HTTP 403/);
  });

  scenario('finds VLANs that a node does not trunk, and localnets that it does not map', async (fixture) => {
    const range = { 'id-range': { min: 100, max: 101 } };
    await installNmstate(fixture, {
      full: {
        interfaces: buildBridgeInterfaces(buildTrunkPort('bond1', range, { id: 300 })),
        ovn: buildBridgeMapping('aci'),
      },
      short: {
        interfaces: buildBridgeInterfaces(buildTrunkPort('bond1', range), buildTrunkPort('veth12ab', { id: 300 })),
        ovn: buildBridgeMapping('physnet'),
      },
    });
    assertCheck(await runNodeChecks(fixture), 'pass', 'nodes', /2 nodes of 2/);
    assertCheck(await runNodeChecks(fixture), 'skip', 'trunks', /No NAD/);
    await fixture.createCiscoNad(WEB, 101);
    assertCheck(await runNodeChecks(fixture), 'pass', 'trunks');
    await fixture.createCiscoNad(DB, 300);
    assertCheck(
      await runNodeChecks(fixture),
      'fail',
      'trunks',
      /^On short, the uplink of br-vm does not trunk VLAN 300\. .*VlanNotTrunked/,
    );
    const subInterface = { name: 'bond1.101', type: 'vlan', vlan: { 'base-iface': 'bond1', id: 101 } };
    const currentState = {
      interfaces: [...buildBridgeInterfaces(buildTrunkPort('bond1', range, { id: 300 })), subInterface],
    };
    await fixture.cluster.call('PATCH', `${paths.nodeNetworkStates()}/full`, { status: { currentState } });
    assertCheck(await runNodeChecks(fixture), 'fail', 'trunks', /^On full, sub-interface bond1.101 intercepts/);

    assertCheck(await runNodeChecks(fixture, LOCALNET), 'warn', 'nodes', /no bridge mapping on short\./);
    assertCheck(
      await runNodeChecks(fixture, { ...LOCALNET, physical_network_name: 'acii' }),
      'fail',
      'nodes',
      /Did you mean aci\?/,
    );
  });

  scenario('finds a link that is down, an MTU that is too small and a localnet without an uplink', async (fixture) => {
    await installNmstate(fixture, { one: buildNetworkState(), two: buildNetworkState({ mtu: 1500 }) });
    const setNodeState = (currentState) =>
      fixture.cluster.call('PATCH', `${paths.nodeNetworkStates()}/one`, { status: { currentState } });
    assertCheck(await runNodeChecks(fixture), 'pass', 'uplinks');
    await setNodeState({ interfaces: [{ name: 'vx0', type: 'vxlan' }, ...buildBridgeInterfaces({ name: 'vx0' })] });
    assertCheck(await runNodeChecks(fixture), 'skip', 'uplinks', /On one, .*cannot be traced beyond vx0/);
    await setNodeState(buildNetworkState({ members: ['up', 'down'] }));
    assertCheck(await runNodeChecks(fixture), 'warn', 'uplinks', /^On one, .* links down: ens2f1/);
    await setNodeState(buildNetworkState({ state: 'down' }));
    assertCheck(await runNodeChecks(fixture), 'fail', 'uplinks', /^On one, uplink bond1 of br-vm is down/);

    await setNodeState({
      interfaces: [{ name: 'br-ex', type: 'ovs-bridge', bridge: { port: [] } }],
      ovn: buildBridgeMapping('aci'),
    });
    assertCheck(await runNodeChecks(fixture, LOCALNET), 'fail', 'uplinks', /^On one, bridge br-ex has no uplink/);
    await fixture.createCiscoNad(WEB, 101, { options: { mtu: 9000 } });
    assertCheck(await runNodeChecks(fixture), 'fail', 'uplinks', /^On two, .* MTU 1500, and the NAD requires 9000/);
  });
});
