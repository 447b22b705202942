import assert from 'node:assert/strict';
import { parseNodeGraph } from '../../src/checks/node/graph.ts';
import { evaluateNode } from '../../src/checks/node/evaluate.ts';
import { SETUP_TIMEOUT_MS } from '../support/scenario.ts';
import { Kernel } from './kernel.ts';
import { WiredNode } from './nodes.ts';
import { installKernel, PLUGINS } from './programs.ts';

const NAD = { cniVersion: '0.3.1', name: 'web', type: 'bridge', bridge: 'br-vm', vlan: 101, mtu: 1500 };

const addSubInterface = (parent, id) => `node link add link ${parent} name ${parent}.${id} up type vlan id ${id}`;
const addBridgePort = (name, bridge = 'br-vm') => `node link set ${name} master ${bridge} up`;
const addTrunkPort = (name, vlans = '2-299', bridge = 'br-vm') =>
  `${addBridgePort(name, bridge)}; vlan add dev ${name} vid ${vlans}`;
const addAccessPort = (name, vlan, bridge = 'br-vm') =>
  `${addBridgePort(name, bridge)}; vlan del dev ${name} vid 1; vlan add dev ${name} vid ${vlan} pvid untagged`;
const addSecondBridge = (options = '') => `
  node link add br-phy mtu 9000 up type bridge mcast_snooping 0 ${options}
  node link add to-phy mtu 9000 up type veth peer name to-vm mtu 9000
  ${addTrunkPort('to-phy')}`;

/** Each row: title, expected result, setup commands, and for a failing layout the commands that fix it. */
// prettier-ignore
const LAYOUTS: [string, string, string[], string?][] = [
  ['a bond as a trunk', 'ok', [addTrunkPort('bond1')]],
  ["a bond as a trunk, beside the node's own VLAN", 'ok', [addTrunkPort('bond1'), addSubInterface('bond1', 32)]],
  ['a sub-interface of the VLAN as an access port', 'ok', [addSubInterface('bond1', 101), addAccessPort('bond1.101', 101)]],
  ['a sub-interface of the VLAN on the bridge itself', 'ok', [addTrunkPort('bond1'), addSubInterface('br-vm', 101)]],
  ['a second bridge that does not filter', 'ok', [addSecondBridge(), addBridgePort('to-vm', 'br-phy'), addBridgePort('bond1', 'br-phy')]],
  ['a bond with one link down', 'BondDegraded', [addTrunkPort('bond1'), 'leaf link set eth0 down']],

  ['a bond with both links down', 'UplinkDown', [addTrunkPort('bond1'), 'leaf link set eth0 down; leaf link set eth1 down'],
    'leaf link set eth0 up; leaf link set eth1 up'],
  ['a trunk without the VLAN', 'VlanNotTrunked', [addTrunkPort('bond1', '200-299')],
    'vlan add dev bond1 vid 101'],
  ['a port with no VLAN settings', 'VlanNotTrunked', [addBridgePort('bond1')],
    'vlan add dev bond1 vid 101'],
  ['a sub-interface as a trunk, which tags twice', 'WrongTag', [addSubInterface('bond1', 32), addTrunkPort('bond1.32')],
    `node link del bond1.32; ${addTrunkPort('bond1')}`],
  ["another VLAN's sub-interface as an access port", 'WrongTag', [addSubInterface('bond1', 32), addAccessPort('bond1.32', 101)],
    `node link del bond1.32; ${addTrunkPort('bond1')}`],
  ['the VLAN as the native one', 'WrongTag', [addTrunkPort('bond1'), 'vlan add dev bond1 vid 101 pvid untagged'],
    'vlan add dev bond1 vid 101'],
  ['a sub-interface of the VLAN beside the bridge', 'VlanTakenBySubInterface', [addTrunkPort('bond1'), addSubInterface('bond1', 101)],
    'node link del bond1.101'],
  ['such a sub-interface that is down', 'VlanTakenBySubInterface', [addTrunkPort('bond1'), addSubInterface('bond1', 101), 'node link set bond1.101 down'],
    'node link del bond1.101'],
  ['a second bridge whose entry lacks the VLAN', 'VlanNotTrunked', [addSecondBridge('vlan_filtering 1'), addAccessPort('to-vm', 32, 'br-phy'), addTrunkPort('bond1', '2-299', 'br-phy')],
    'vlan add dev to-vm vid 101'],
  ['a bond with a small MTU', 'MtuTooSmall', [addTrunkPort('bond1'), 'node link set bond1 mtu 1400'],
    'node link set bond1 mtu 9000'],
];

describe('the node check, against real frames', function () {
  this.timeout(SETUP_TIMEOUT_MS);
  let kernel: Kernel;
  let plugins: string;

  before(async () => {
    const root = await installKernel();
    [kernel, plugins] = [new Kernel(root), await PLUGINS.current()];
    await kernel.run(`cd '${root}'/usr/lib/uml/modules/*; load bonding max_bonds=0`);
  });
  afterEach(() => kernel.run('ip -all netns delete'));
  after(() => kernel?.stop());

  async function evaluateLayout(node: WiredNode) {
    const requirements = { type: 'bridge', name: NAD.bridge, vlan: NAD.vlan, mtu: NAD.mtu } as const;
    const result = evaluateNode(parseNodeGraph(await node.readCurrentState())!, requirements);
    return 'reason' in result ? result.reason : Object.keys(result)[0];
  }

  for (const [layout, expected, steps, fixScript] of LAYOUTS) {
    it(`${layout}: ${expected}`, async () => {
      const node = await new WiredNode(kernel, plugins).build(steps.join('\n'), NAD);
      assert.equal(await evaluateLayout(node), expected);
      if (fixScript) {
        assert.equal(await node.canReachServer(NAD.mtu, 2), false);
        // Connectivity after the fix proves that only this fault blocked the frames.
        await node.runScript(fixScript);
        assert.equal(await evaluateLayout(node), 'ok');
      }
      assert.equal(await node.canReachServer(NAD.mtu, 60), true);
    });
  }
});
