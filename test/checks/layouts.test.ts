import assert from 'node:assert/strict';
import { parseNodeGraph } from '../../src/checks/node/graph.ts';
import { evaluateNode, evaluateVlans } from '../../src/checks/node/evaluate.ts';
import { findPhysicalPorts, findUplinks } from '../../src/checks/node/uplinks.ts';
import { describeNodeFault } from '../../src/model/findings/nodes.ts';

const buildLink = (name, type, overrides) => ({ name, type, state: 'up', mtu: 9000, ...overrides });
const buildNic = (name, overrides) =>
  buildLink(name, 'ethernet', { driver: 'ice', ethernet: { speed: 25000 }, ...overrides });
const buildUnpluggedNic = (name, overrides) => buildNic(name, { ethernet: {}, ...overrides });
const buildBond = (port = ['e0', 'e1']) =>
  buildLink('bond1', 'bond', { 'link-aggregation': { mode: '802.3ad', port } });
const buildSubInterface = (parent, id, overrides) =>
  buildLink(`${parent}.${id}`, 'vlan', { vlan: { 'base-iface': parent, id, ...overrides } });
const buildLinuxBridge = (...port) => buildLink('br-vm', 'linux-bridge', { bridge: { port } });
const buildOvsBridge = (name, ...port) => ({ name, type: 'ovs-bridge', state: 'up', bridge: { port } });
const buildInternalPort = (name, overrides) => buildLink(name, 'ovs-interface', overrides);
const buildPatchPair = (a, b) => [
  buildInternalPort(a, { patch: { peer: b } }),
  buildInternalPort(b, { patch: { peer: a } }),
];

const buildPlainPort = (name) => ({ name });
const buildTrunkPort = (name, min = 2, max = 4094, overrides) => ({
  name,
  vlan: { mode: 'trunk', 'trunk-tags': [{ 'id-range': { min, max } }], ...overrides },
});
const buildAccessPort = (name, tag) => ({ name, vlan: { mode: 'access', tag } });
const OVS_BOND = {
  name: 'ovs-bond',
  'link-aggregation': { mode: 'balance-slb', port: [buildPlainPort('e0'), buildPlainPort('e1')] },
};

const NICS = [buildNic('e0'), buildNic('e1')];
const BONDED_NICS = [...NICS, buildBond()];
const BR_EX_PORTS = [buildPlainPort('br-ex'), buildPlainPort('patch-br-ex_w1-to-br-int')];
const buildBrEx = (...ports) => [buildOvsBridge('br-ex', ...BR_EX_PORTS, ...ports), buildInternalPort('br-ex')];
const buildPatchedBridges = (ingressPort) => [
  ...buildBrEx(buildPlainPort('patch-ex-to-phy')),
  ...buildPatchPair('patch-ex-to-phy', 'patch-phy-to-ex'),
  buildOvsBridge('br-phy', ingressPort, OVS_BOND),
  ...NICS,
];

const buildGraph = (interfaces) =>
  parseNodeGraph({ interfaces, ovn: { 'bridge-mappings': [{ localnet: 'aci', bridge: 'br-ex' }] } });
const inferNetwork = (interfaces) =>
  interfaces.some((candidate) => candidate?.name === 'br-vm')
    ? { type: 'bridge', name: 'br-vm' }
    : { type: 'localnet', name: 'aci' };
const formatResult = (result) =>
  result.reason ? `reason ${result.reason} text ${describeNodeFault(result)}` : Object.entries(result).flat().join(' ');

// prettier-ignore
const LAYOUTS = [
  ['a single port', /^ok br-vm leads to e0/, [buildNic('e0'), buildLinuxBridge(buildTrunkPort('e0'))]],
  ["VLAN IDs as strings", /^ok/, [buildNic('e0'), buildLinuxBridge({ name: 'e0', vlan: { mode: 'trunk', 'trunk-tags': [{ id: '101' }] } })]],
  ["workloads' ports beside the uplink", /^ok/, [...BONDED_NICS, buildLinuxBridge(buildAccessPort('veth1', 101), buildPlainPort('vnet0'), buildTrunkPort('bond1'))]],
  ['one access port for each VLAN', /^ok br-vm leads to bond1/, [...BONDED_NICS, buildSubInterface('bond1', 100), buildSubInterface('bond1', 101), buildLinuxBridge(buildAccessPort('bond1.100', 100), buildAccessPort('bond1.101', 101))]],
  ['another native VLAN', /^ok/, [...BONDED_NICS, buildLinuxBridge(buildTrunkPort('bond1', 2, 200, { 'enable-native': true, tag: 7 }))]],
  ['an 802.1ad sub-interface with the same number', /^ok/, [...BONDED_NICS, buildSubInterface('bond1', 101, { protocol: '802.1ad' }), buildLinuxBridge(buildTrunkPort('bond1'))]],
  ['a sub-interface of the VLAN on another port', /^ok/, [...BONDED_NICS, buildNic('e2'), buildSubInterface('e2', 101), buildLinuxBridge(buildTrunkPort('bond1'))]],
  ["virtio ports, which never report a speed", /^ok/, [buildNic('e9'), ...['e0', 'e1'].map((name) => buildUnpluggedNic(name, { driver: 'virtio_net' })), buildBond(), buildLinuxBridge(buildTrunkPort('bond1'))]],
  ['a Linux bridge on an internal port of br-ex', /^ok br-vm leads to bond1/, [...BONDED_NICS, ...buildBrEx(buildPlainPort('bond1'), buildPlainPort('vm0')), buildInternalPort('vm0'), buildLinuxBridge(buildTrunkPort('vm0'))]],
  ['br-ex on a bond', /^ok br-ex leads to bond1/, [...BONDED_NICS, ...buildBrEx(buildPlainPort('bond1'))]],
  ['an OVS bond behind a patch port', /^ok br-ex leads to ovs-bond/, buildPatchedBridges(buildPlainPort('patch-phy-to-ex'))],
  ['an OVS trunk with the tag 0', /^ok/, [...BONDED_NICS, ...buildBrEx({ name: 'bond1', vlan: { mode: 'trunk', tag: 0 } })]],

  ['an unplugged port', /UplinkDown.*e0 of br-vm has no carrier/, [buildUnpluggedNic('e0'), buildNic('e1'), buildLinuxBridge(buildTrunkPort('e0'))]],
  ['a speed of -1', /UplinkDown/, [buildNic('e0', { ethernet: { speed: 2 ** 32 - 1 } }), buildNic('e1'), buildLinuxBridge(buildTrunkPort('e0'))]],
  ['half a bond unplugged', /BondDegraded.*e1 has no carrier/, [buildNic('e0'), buildUnpluggedNic('e1'), buildBond(), buildLinuxBridge(buildTrunkPort('bond1'))]],
  ["a bond member that does not exist", /BondDegraded.*e1 does not exist/, [buildNic('e0'), buildBond(), buildLinuxBridge(buildTrunkPort('bond1'))]],
  ['an empty bond', /UplinkDown.*no link that is up/, [buildBond([]), buildLinuxBridge(buildTrunkPort('bond1'))]],
  ['a member with a small MTU', /MtuTooSmall.*e1 of br-vm has MTU 1400/, [buildNic('e0'), buildNic('e1', { mtu: 1400 }), buildBond(), buildLinuxBridge(buildTrunkPort('bond1'))]],
  ['a bond as an access port', /WrongTag.*no tag, since port bond1/, [...BONDED_NICS, buildLinuxBridge(buildAccessPort('bond1', 101))]],
  ['an OVS access port without a mode', /WrongTag.*no tag/, [...BONDED_NICS, ...buildBrEx({ name: 'bond1', vlan: { tag: 101 } })]],
  ["br-ex on the machine network's VLAN", /WrongTag.*two tags \(32 around 101\), since sub-interface bond1.32/, [...BONDED_NICS, buildSubInterface('bond1', 32), ...buildBrEx(buildPlainPort('bond1.32'))]],
  ["a trunk on the VLAN's own sub-interface", /WrongTag.*101 around 101/, [...BONDED_NICS, buildSubInterface('bond1', 101), buildLinuxBridge(buildTrunkPort('bond1.101'))]],
  ['a bridge that tags with 802.1ad', /WrongTag.*802.1ad/, [...BONDED_NICS, { ...buildLinuxBridge(), bridge: { options: { 'vlan-protocol': '802.1ad' }, port: [buildTrunkPort('bond1')] } }]],
  ['a patch port that is an access port', /VlanNotTrunked.*patch-phy-to-ex of br-phy does not trunk VLAN 101: it is an access port in VLAN 100/, buildPatchedBridges(buildAccessPort('patch-phy-to-ex', 100))],
  ["a patch port that is an access port in the same VLAN", /VlanNotTrunked/, buildPatchedBridges(buildAccessPort('patch-phy-to-ex', 101))],
  ["a sub-interface on a bond's member", /VlanTakenBySubInterface.*e1.101/, [...BONDED_NICS, buildSubInterface('e1', 101), buildLinuxBridge(buildTrunkPort('bond1'))]],
  ['a sub-interface beside an OVS bridge', /VlanTakenBySubInterface/, [...BONDED_NICS, buildSubInterface('bond1', 101), ...buildBrEx(buildPlainPort('bond1'))]],
  ["an unplugged uplink beside one for other VLANs", /UplinkDown/, [buildUnpluggedNic('e0'), buildNic('e1'), buildLinuxBridge(buildTrunkPort('e1', 200, 300), buildTrunkPort('e0'))]],
  ["a path only through br-int", /UplinkMissing/, [...BONDED_NICS, ...buildBrEx(), ...buildPatchPair(BR_EX_PORTS[1].name, 'p'), buildOvsBridge('br-int', buildPlainPort('p'), buildPlainPort('bond1'))]],
  ['an OVS bridge where a Linux one is needed', /BridgeMissing.*but an OVS bridge/, [...BONDED_NICS, buildOvsBridge('br-vm', buildPlainPort('bond1'))]],
  ['bridges in a loop', /UplinkMissing/, [...buildBrEx(buildPlainPort('a'), buildPlainPort('c')), buildOvsBridge('br-2', buildPlainPort('b'), buildPlainPort('d')), ...buildPatchPair('a', 'b'), ...buildPatchPair('c', 'd')]],

  ['a tunnel', /^unknown .*beyond vx0/, [buildLink('vx0', 'vxlan'), buildLinuxBridge(buildTrunkPort('vx0'))]],
  ['a team', /^unknown/, [buildLink('team0', 'team'), buildLinuxBridge(buildTrunkPort('team0'))]],
  ['a patch port without its peer', /^unknown/, buildBrEx(buildPlainPort('patch-ex-to-phy'))],
  ['a bond of sub-interfaces', /^unknown/, [...NICS, buildSubInterface('e0', 5), buildSubInterface('e1', 5), buildBond(['e0.5', 'e1.5']), buildLinuxBridge(buildTrunkPort('bond1'))]],
  ["a sub-interface that does not report its VLAN", /^unknown/, [...BONDED_NICS, buildLink('bond1.101', 'vlan'), buildLinuxBridge(buildTrunkPort('bond1'))]],
  ["a sub-interface that is its own parent", /^unknown/, [buildLink('v', 'vlan', { vlan: { 'base-iface': 'v', id: 5 } }), buildLinuxBridge(buildTrunkPort('v'))]],
  ["malformed entries beside a working uplink", /^ok/, [null, 7, { name: 5, bridge: [], lldp: { neighbors: [3] }, ipv4: 'x' }, buildNic('e0'), buildLinuxBridge(buildTrunkPort('e0'))]],
];

describe("a node's layout", () => {
  for (const [layout, expected, interfaces] of LAYOUTS) {
    it(layout, () => {
      assert.match(
        formatResult(evaluateNode(buildGraph(interfaces), { ...inferNetwork(interfaces), vlan: 101, mtu: 1500 })),
        expected,
      );
    });
  }

  it('allows tagging by a sub-interface if the NAD has no VLAN', () => {
    const interfaces = [...BONDED_NICS, buildSubInterface('bond1', 32), buildLinuxBridge(buildPlainPort('bond1.32'))];
    assert.match(formatResult(evaluateNode(buildGraph(interfaces), { ...inferNetwork(interfaces), mtu: 1500 })), /^ok/);
  });

  it('sends VLAN 1 tagged only if the trunk lists it', () => {
    const evaluateTrunkFrom = (min) => {
      const interfaces = [...BONDED_NICS, buildLinuxBridge(buildTrunkPort('bond1', min))];
      return formatResult(evaluateNode(buildGraph(interfaces), { ...inferNetwork(interfaces), vlan: 1, mtu: 1500 }));
    };
    assert.match(evaluateTrunkFrom(1), /^ok/);
    assert.match(evaluateTrunkFrom(2), /WrongTag.*no tag/);
  });

  it('is evaluated for several VLANs at once', () => {
    const interfaces = [
      ...BONDED_NICS,
      buildSubInterface('bond1', 102),
      buildSubInterface('bond1', 103),
      buildLinuxBridge(buildTrunkPort('bond1', 100, 199)),
    ];
    const results = evaluateVlans(buildGraph(interfaces), inferNetwork(interfaces), [99, 101, 102, 103, 200]);
    assert.match(
      results.map(formatResult).join('\n'),
      /does not trunk VLAN 99, 200\nok .*\n.*bond1.102.*\n.*bond1.103[^\n]*$/,
    );
  });

  it('lists the physical ports and bond of an uplink, and the physical ports of a node interface', () => {
    const interfaces = buildPatchedBridges(buildPlainPort('patch-phy-to-ex'));
    const graph = buildGraph(interfaces);
    const [{ ports, bond }, ...otherUplinks] = findUplinks(graph, inferNetwork(interfaces));
    assert.deepEqual([ports.map(({ name }) => name), bond.mode, otherUplinks], [['e0', 'e1'], 'balance-slb', []]);
    assert.deepEqual(findPhysicalPorts(graph, graph.interfaces.get('br-ex')), ports);
    const bridgedGraph = buildGraph([
      ...BONDED_NICS,
      buildLinuxBridge(buildTrunkPort('bond1')),
      buildSubInterface('br-vm', 32),
    ]);
    assert.equal(findPhysicalPorts(bridgedGraph, bridgedGraph.interfaces.get('br-vm.32')).length, 2);
  });
});
