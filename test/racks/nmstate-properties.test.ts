import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import { buildCabledPort } from '../../src/sandbox/kube/cabled-nodes.ts';
import { RUN_PARAMETERS } from '../plan/seed.ts';
import { BLADE_NEIGHBOR, NmstateFixture } from './nmstate-fixture.ts';
import { applyDesiredState, listTrafficPaths } from './nmstate-oracle.ts';

const ADDRESS = { ipv4: { enabled: true, address: [{ ip: '192.0.2.7' }] } };
const PREFIXES = ['p', 'q', 'r'];
const buildTrunk = (min: number, max: number) => ({ mode: 'trunk', 'trunk-tags': [{ 'id-range': { min, max } }] });

/** Generates undefined in two cases out of three, and otherwise one of `values`. */
const buildOptionalArbitrary = (...values) =>
  fc.oneof({ weight: 2, arbitrary: fc.constant(undefined) }, fc.constantFrom(...values));

/** Two ports, and the interfaces that are stacked on them. */
const stackArbitrary = fc.record({
  leafPort: fc.integer({ min: 1, max: 5 }),
  neighbors: buildOptionalArbitrary('one silent', 'silent', 'blade'),
  virtualFunctions: buildOptionalArbitrary('idle', 'stacked'),
  bond: fc.constantFrom(
    undefined,
    { mode: '802.3ad', options: { lacp_rate: 'fast' } },
    { mode: 'active-backup', options: { miimon: 140 } },
    { mode: 'balance-xor' },
    { mode: 'balance-xor', options: { 'balance-slb': true, xmit_hash_policy: 'vlan+srcmac' } },
  ),
  memberCount: fc.constantFrom(2, 2, 2, 1),
  bridge: fc.constantFrom(undefined, 'target', 'target', 'other', 'br-ex'),
  portVlans: fc.constantFrom(buildTrunk(100, 199), buildTrunk(100, 199), buildTrunk(2, 4094), undefined, {
    ...buildTrunk(100, 199),
    tag: 7,
    'enable-native': true,
  }),
  use: buildOptionalArbitrary('address', 'sub-interface', 'macvlan on port', 'macvlan on top'),
});

const layoutArbitrary = fc.record({
  stacks: fc.array(stackArbitrary, { minLength: 1, maxLength: PREFIXES.length }),
  isLocalnet: fc.boolean(),
  otherPolicyTarget: buildOptionalArbitrary('bond1', 'bond-p', 'bond-q', 'br-vm'),
  request: fc.record({
    ports: buildOptionalArbitrary(['p0', 'p1'], ['p0'], ['p0', 'q1'], ['p0v0', 'p1v0']),
    bond: buildOptionalArbitrary('bond-p', 'vm'),
    bondMode: buildOptionalArbitrary('802.3ad', 'balance-xor', 'active-backup'),
  }),
});

function buildPorts({ leafPort, neighbors, virtualFunctions }, prefix: string) {
  return [0, 1].flatMap((index) => {
    const name = `${prefix}${index}`;
    const isSilent = neighbors === 'silent' || (neighbors === 'one silent' && index === 1);
    const port = {
      ...buildCabledPort(name, isSilent ? undefined : [101 + index, leafPort]),
      ...(neighbors === 'blade' && BLADE_NEIGHBOR),
    };
    const ethernet = { speed: 25_000, 'sr-iov': { vfs: [{ id: 0, 'iface-name': `${name}v0` }] } };
    return virtualFunctions ? [{ ...port, ethernet }, buildCabledPort(`${name}v0`, undefined)] : port;
  });
}

function buildLayout({ stacks, isLocalnet }) {
  const [interfaces, nadDevices] = [[], []];
  const addUplink = (name: string, type: string, port: object) => {
    if (!interfaces.some((entry) => entry.name === name)) interfaces.push({ name, type, bridge: { port: [] } });
    interfaces.find((entry) => entry.name === name).bridge.port.push(port);
  };
  for (const [index, stack] of stacks.entries()) {
    const prefix = PREFIXES[index];
    const suffix = stack.virtualFunctions === 'stacked' ? 'v0' : '';
    const members = [`${prefix}0${suffix}`, `${prefix}1${suffix}`].slice(0, stack.memberCount);
    const top = stack.bond ? `bond-${prefix}` : members[0];
    interfaces.push(...buildPorts(stack, prefix));
    if (stack.bond) interfaces.push({ name: top, type: 'bond', 'link-aggregation': { ...stack.bond, port: members } });
    const uplink = { name: top, vlan: stack.portVlans };
    if (stack.bridge === 'target') addUplink('br-vm', isLocalnet ? 'ovs-bridge' : 'linux-bridge', uplink);
    if (stack.bridge === 'other') addUplink(`br-${prefix}`, 'linux-bridge', uplink);
    if (stack.bridge === 'br-ex') {
      const name = `br-ex-${prefix}`;
      for (const port of [{ name: top }, { name }]) addUplink(name, 'ovs-bridge', port);
      interfaces.push({ name, type: 'ovs-interface', ...ADDRESS });
    }
    if (stack.use === 'address')
      Object.assign(
        interfaces.find(({ name }) => name === top),
        ADDRESS,
      );
    if (stack.use === 'sub-interface')
      interfaces.push({ name: `${top}.7`, type: 'vlan', vlan: { 'base-iface': top, id: 7 } });
    if (stack.use?.startsWith('macvlan')) nadDevices.push(stack.use.endsWith('top') ? top : `${prefix}1${suffix}`);
  }
  return { interfaces, nadDevices };
}

/** Returns undefined if the node gets no policy, and otherwise the paths that the policy breaks. */
async function findBrokenPaths(layout, disruptableNodes: string[]) {
  const site = new NmstateFixture();
  const { interfaces, nadDevices } = buildLayout(layout);
  site.spec = { aaeps: ['Rack1'] };
  if (layout.isLocalnet) site.network = { type: 'localnet', physicalNetwork: 'vm', options: {} };
  const isMapped = layout.isLocalnet && interfaces.some(({ name }) => name === 'br-vm');
  site.addNode('n', { interfaces, ovn: { 'bridge-mappings': isMapped ? [{ localnet: 'vm', bridge: 'br-vm' }] : [] } });
  for (const master of nadDevices) site.addNad({ type: 'macvlan', bridge: undefined, master });
  const otherInterfaces = interfaces.filter(({ name }) => name === layout.otherPolicyTarget);
  if (layout.otherPolicyTarget === 'bond1') otherInterfaces.push({ name: 'bond1', type: 'bond', state: 'absent' });
  site.addPolicy('other', { interfaces: otherInterfaces });

  const [policy] = (await site.exportPolicies({ ...layout.request, disruptableNodes })).policies;
  if (!policy) return undefined;
  const applied = applyDesiredState(interfaces, policy.spec.desiredState.interfaces);
  const [pathsBefore, pathsAfter, pathsAfterReapply] = [
    interfaces,
    applied,
    applyDesiredState(applied, otherInterfaces),
  ].map((state) => listTrafficPaths(state, nadDevices));
  return [...pathsBefore.difference(pathsAfter), ...pathsAfter.difference(pathsAfterReapply)];
}

describe('export nmstate, for any node layout', function () {
  this.timeout(120_000);
  const parameters = { ...RUN_PARAMETERS, numRuns: RUN_PARAMETERS.numRuns * 20 };

  it('changes the path of no address and no VLAN without --node, and is undone by no other policy', async () => {
    let policyCount = 0;
    const property = fc.property(layoutArbitrary, async (layout) => {
      const brokenPaths = await findBrokenPaths(layout, []);
      if (brokenPaths) policyCount++;
      assert.deepEqual(brokenPaths ?? [], []);
    });
    await fc.assert(property, parameters);
    assert.ok(policyCount > parameters.numRuns / 30, `only ${policyCount} layouts got a policy`);
  });

  it('changes the path of VLANs with --node, but never that of an address or of a NAD on a port', async () => {
    let disruptionCount = 0;
    const property = fc.property(layoutArbitrary, async (layout) => {
      const brokenPaths = (await findBrokenPaths(layout, ['n'])) ?? [];
      if (brokenPaths.length > 0) disruptionCount++;
      assert.deepEqual(
        brokenPaths.filter((path) => !path.startsWith('VLAN ')),
        [],
      );
    });
    await fc.assert(property, parameters);
    assert.ok(disruptionCount > 0, 'the oracle detected no change');
  });
});
