import assert from 'node:assert/strict';
import type { PolicyRequest } from '../../src/commands/export/nmstate/export.ts';
import { toOkRead } from '../../src/model/read.ts';
import { type SandboxLeafPort, buildCabledPort } from '../../src/sandbox/kube/cabled-nodes.ts';
import { BLADE_NEIGHBOR, NmstateFixture } from './nmstate-fixture.ts';

type InterfaceEntry = { name: string; type: string } & Record<string, unknown>;
type Policy = { metadata: { name: string }; spec: { desiredState: { interfaces: InterfaceEntry[]; ovn?: unknown } } };

const ADDRESS = { ipv4: { enabled: true, address: [{ ip: '192.0.2.7' }] } };
const buildPort = (name: string, end?: SandboxLeafPort, overrides = {}) => ({
  ...buildCabledPort(name, end),
  ...overrides,
});
const buildPortPair = (portNumber: number, prefix = 'p') => [
  buildPort(`${prefix}0`, [101, portNumber]),
  buildPort(`${prefix}1`, [102, portNumber]),
];
const buildBond = (name: string, members: string[], overrides = {}) => {
  return { name, type: 'bond', 'link-aggregation': { mode: '802.3ad', port: members }, ...overrides };
};
const buildBridge = (name: string, ports: string[], overrides = {}) => {
  return { name, type: 'linux-bridge', bridge: { port: ports.map((portName) => ({ name: portName })) }, ...overrides };
};
const BOND0 = buildBond('bond0', ['p0', 'p1']);
const ALLOW_DISRUPTION = { disruptableNodes: ['n'] };
const buildTrunkBridge = (uplink: string, min = 100, max = 199, settings = {}) => {
  const vlan = { mode: 'trunk', 'trunk-tags': [{ 'id-range': { min, max } }], ...settings };
  return buildBridge('br-vm', [], { bridge: { port: [{ name: uplink, vlan }] } });
};
const buildBridgedBond = (linkAggregation: object) => [
  { ...BOND0, 'link-aggregation': { port: ['p0', 'p1'], ...linkAggregation } },
  buildTrunkBridge('bond0'),
];
/** The ports p0 and p1, each with one virtual function. */
const buildSriovPorts = (portNumber: number) =>
  buildPortPair(portNumber).flatMap((port) => [
    { ...port, ethernet: { speed: 25_000, 'sr-iov': { vfs: [{ id: 0, 'iface-name': `${port.name}v0` }] } } },
    buildPort(`${port.name}v0`),
  ]);
const BR_EX = [
  buildBridge('br-ex', ['bond0', 'br-ex'], { type: 'ovs-bridge' }),
  { name: 'br-ex', type: 'ovs-interface', ...ADDRESS },
];

describe('export nmstate', () => {
  let site: NmstateFixture;
  beforeEach(() => {
    site = new NmstateFixture();
  });

  async function runExport(
    interfaces: object[],
    request: Partial<PolicyRequest> = {},
    { name = 'n', labels = {}, state = {} } = {},
  ) {
    site.addNode(name, { interfaces, ...state }, labels);
    const { policies, skipped, warnings } = await site.exportPolicies(request);
    const policy = policies[0] as Policy | undefined;
    const findInterface = (type: string) => policy?.spec.desiredState.interfaces.find((entry) => entry.type === type);
    return {
      policy,
      of: findInterface,
      message: skipped[0]?.message ?? '',
      warnings,
      links: findInterface('bond')?.['link-aggregation'],
    };
  }

  it('configures a bare node so that `nodes` reports no findings', async () => {
    site.network.options = { mtu: 9000 };
    site.addNad({ vlan: 101, mtu: 9216 }, 'Rack1');
    const ports = buildPortPair(1).map((port) => ({ ...port, mtu: 1500 }));
    const { policy } = await runExport([...ports, buildPort('mgmt', undefined, ADDRESS)]);
    const { interfaces } = policy!.spec.desiredState;
    assert.deepEqual(
      interfaces.map(({ name, mtu }) => `${name} ${mtu}`),
      ['p0 9000', 'p1 9000', 'bond1 9000', 'br-vm 9000'],
    );
    assert.deepEqual([interfaces[0]?.lldp, interfaces[3]?.ipv4], [{ enabled: true }, { enabled: false }]);
    const currentState = { interfaces: [...ports, ...interfaces.slice(2)] };
    const [node] = await site.checkNodes({ nodeStates: toOkRead(new Map([['n', { currentState }]])) });
    assert.deepEqual([node?.aaep, node?.findings], ['Rack1', []]);
    assert.deepEqual((await runExport(currentState.interfaces)).policy, policy, 'a second export');
  });

  for (const [portNumber, mode] of [
    [1, '802.3ad'],
    [3, 'balance-xor'],
    [4, 'active-backup'],
    [5, 'active-backup'],
  ] as const)
    it(`gives policy group ${portNumber} the mode ${mode}`, async () => {
      assert.deepEqual((await runExport(buildPortPair(portNumber))).links, { mode, port: ['p0', 'p1'] });
    });

  it("trunks the static blocks and the NADs' VLANs, excluding the infra VLAN and kubeapi_vlan", async () => {
    const pool = site.fabric.addPool('own', [
      [100, 199],
      [3966, 3968],
      [4001, 4001],
    ]);
    site.fabric.put('fvnsEncapBlk', `${pool}/from-[vlan-300]-to-[vlan-399]`, { allocMode: 'dynamic' });
    site.fabric.addDomain('uni/phys-own', pool);
    site.fabric.deleteAaep('Rack1');
    site.fabric.addAaep('Rack1', { domains: ['uni/phys-own'] });
    site.addNad({ vlan: 200 }, 'Rack1');
    site.addNad({ vlan: 700 });
    site.addNad({ vlanTrunk: [{ minID: 1, maxID: 4094 }] });
    site.addNad({ vlan: 800, bridge: 'br-other' });
    const tags = [{ 'id-range': { min: 100, max: 200 } }, { id: 700 }, { id: 3966 }, { id: 3968 }];
    const { port } = (await runExport(buildPortPair(1))).of('linux-bridge')!.bridge as { port: unknown };
    assert.deepEqual(port, [{ name: 'bond1', vlan: { mode: 'trunk', 'trunk-tags': tags } }]);
  });

  it("skips the node's own bond on the same AAEP, and does not reuse its name", async () => {
    const { of: findInterface, links: linkAggregation } = await runExport([
      ...buildPortPair(1),
      buildBond('bond1', ['p0', 'p1'], ADDRESS),
      ...buildPortPair(2, 'q'),
    ]);
    assert.deepEqual(
      [findInterface('bond')?.name, linkAggregation],
      ['bond2', { mode: '802.3ad', port: ['q0', 'q1'] }],
    );
  });

  it('maps a localnet to an OVS bridge that keeps the patch ports of OVN', async () => {
    site.network = { type: 'localnet', physicalNetwork: 'aci', options: {} };
    const { policy, of: findInterface } = await runExport([
      ...buildPortPair(1),
      BOND0,
      ...BR_EX,
      ...buildPortPair(2, 'q'),
    ]);
    assert.deepEqual(policy?.spec.desiredState.ovn, {
      'bridge-mappings': [{ localnet: 'aci', bridge: 'br-aci', state: 'present' }],
    });
    assert.match(JSON.stringify(findInterface('ovs-bridge')), /"br-aci".*"allow-extra-patch-ports":true/);
    const state = { ovn: { 'bridge-mappings': [{ localnet: 'aci', bridge: 'br-ex' }] } };
    assert.match(
      (await runExport([...buildPortPair(1), BOND0, ...BR_EX, ...buildPortPair(2, 'q')], {}, { state })).message,
      /own address 192.0.2.7, on br-ex/,
    );
  });

  for (const [title, neighbor] of Object.entries({ 'no LLDP neighbor': {}, 'a blade switch': BLADE_NEIGHBOR }))
    it(`keeps the mode or takes active-backup for ports with ${title}, if the AAEP is known`, async () => {
      const [ports, request] = [
        ['p0', 'p1'].map((name) => buildPort(name, undefined, neighbor)),
        { ports: ['p0', 'p1'] },
      ];
      const exportMode = async (interfaces: object[], overrides = {}) =>
        (await runExport([...ports, ...interfaces], { ...request, ...overrides })).links?.mode;
      assert.match((await runExport(ports, request)).message, /its AAEP is not known/);
      // The only policy group of Rack2 runs LACP.
      site.spec = { aaeps: ['Rack2'] };
      assert.equal(await exportMode([]), 'active-backup');
      assert.equal(await exportMode([], { bondMode: '802.3ad' }), '802.3ad');
      for (const mode of ['active-backup', '802.3ad']) assert.equal(await exportMode(buildBridgedBond({ mode })), mode);
      const existingBond = buildBridgedBond({ mode: 'active-backup' });
      assert.equal(await exportMode(existingBond, { bondMode: '802.3ad' }), undefined);
      assert.equal(await exportMode(existingBond, { bondMode: '802.3ad', ...ALLOW_DISRUPTION }), '802.3ad');
    });

  it('aggregates a port that LLDP does not show in the vPC only with --bond-mode', async () => {
    const [ports, request] = [[buildPort('p0', [101, 1]), buildPort('p1')], { ports: ['p0', 'p1'] }];
    assert.match((await runExport(ports, request)).message, /LLDP does not show p1 in it.*--bond-mode/);
    assert.equal((await runExport(ports, { ...request, bondMode: '802.3ad' })).links.mode, '802.3ad');
  });

  for (const [portNumber, mode, options] of [
    [1, '802.3ad', { lacp_rate: 'fast', miimon: 140 }],
    [4, 'balance-xor', { 'balance-slb': true, xmit_hash_policy: 'vlan+srcmac' }],
    [5, 'active-backup', { primary: 'p1' }],
  ] as const)
    it(`keeps a compatible ${mode} bond with its options ${Object.keys(options)}`, async () => {
      for (const request of [{}, ALLOW_DISRUPTION]) {
        const { links, warnings } = await runExport(
          [...buildPortPair(portNumber), ...buildBridgedBond({ mode, options })],
          request,
        );
        assert.deepEqual([links, warnings], [{ mode, options, port: ['p0', 'p1'] }, []]);
      }
    });

  it('drops the options that contradict a new mode or new ports', async () => {
    const slbBond = buildBridgedBond({ mode: 'balance-xor', options: { 'balance-slb': true } });
    assert.deepEqual((await runExport([...buildPortPair(3), ...slbBond], ALLOW_DISRUPTION)).links.options, {});
    const backupBond = buildBridgedBond({ mode: 'active-backup', options: { primary: 'p1', miimon: 140 } });
    const { links } = await runExport([...buildPortPair(5), ...backupBond], { ports: ['p0'], ...ALLOW_DISRUPTION });
    assert.deepEqual(links.options, { miimon: 140 });
  });

  const DISRUPTION_CASES: [string, object[], Partial<PolicyRequest>?][] = [
    ['changes the mode of bond0 from active-backup to 802.3ad', buildBridgedBond({ mode: 'active-backup' })],
    ['changes the ports of bond0 from p0 to p0, p1', buildBridgedBond({ mode: '802.3ad', port: ['p0'] })],
    ['replaces bond0 with vm', [BOND0, buildTrunkBridge('bond0')], { bond: 'vm' }],
    ["replaces the bridge's uplink p0 with bond1", [buildTrunkBridge('p0')]],
    ['removes VLAN 3967, 4001 from the trunk', [BOND0, buildTrunkBridge('bond0', 2, 4094)]],
    [
      'stops sending VLAN 7 untagged on bond0',
      [BOND0, buildTrunkBridge('bond0', 2, 9, { tag: 7, 'enable-native': true })],
    ],
    ['removes the uplink from bridge br-old, which no NAD uses', [BOND0, buildBridge('br-old', ['bond0'])]],
  ];
  for (const [disruption, interfaces, request] of DISRUPTION_CASES)
    it(`${disruption} only for a node that --node names`, async () => {
      const runWithNodes = (...disruptableNodes: string[]) =>
        runExport([...buildPortPair(1), ...interfaces], { ...request, disruptableNodes });
      assert.match((await runWithNodes('other')).message, new RegExp(`^Its policy ${disruption}\\. .*--node`));
      const { policy, warnings } = await runWithNodes('n');
      assert.ok(policy);
      assert.deepEqual(warnings, [{ node: 'n', message: `The policy ${disruption}.` }]);
    });

  it('adds VLAN settings to an uplink without --node, unless a NAD sends untagged frames', async () => {
    const interfaces = [...buildPortPair(1), BOND0, buildBridge('br-vm', ['bond0'])];
    assert.ok((await runExport(interfaces)).policy);
    site.addNad({});
    assert.match((await runExport(interfaces)).message, /drops the untagged frames of NAD ns\/nad0/);
  });

  for (const config of [
    { type: 'macvlan', master: 'p1' },
    { type: 'host-device', Device: 'p1' },
    { type: undefined, plugins: [{ type: 'ipvlan', master: 'p1' }, { type: 'tuning' }] },
    { type: 'bond', links: [{ name: 'p1' }] },
    { type: 'macvlan', master: 'p1v0' },
  ])
    it(`leaves out the port of a NAD with ${JSON.stringify(config)}, and names the NAD`, async () => {
      site.addNad({ bridge: undefined, ...config });
      for (const portNumber of [4, 5]) {
        const { links, warnings } = await runExport(buildSriovPorts(portNumber));
        assert.deepEqual(links.port, ['p0']);
        assert.match(warnings[0].message, /^p1 is used by NAD ns\/nad0.*left out/);
      }
      assert.match((await runExport(buildSriovPorts(1))).message, /NAD ns\/nad0.*same port channel or vPC/);
      assert.match((await runExport(buildSriovPorts(5), { ports: ['p0', 'p1'] })).message, /NAD ns\/nad0/);
    });

  it('takes a physical function only if all of its virtual functions are idle', async () => {
    const ports = buildSriovPorts(1);
    assert.deepEqual((await runExport(ports)).links.port, ['p0', 'p1']);
    const vfBond = buildBond('bond0', ['p0v0', 'p1v0']);
    for (const [interfaces, expectedReason] of [
      [[...ports, vfBond, ...BR_EX], /p0 has the virtual function p0v0, and p0v0 carries the node's own address/],
      [[...ports, vfBond], /p0v0 is a port of bond0/],
      [ports.filter(({ name }) => name !== 'p1v0'), /p1 has a virtual function that is assigned to workloads/],
    ] as const)
      assert.match((await runExport([...interfaces], ALLOW_DISRUPTION)).message, expectedReason);
  });

  for (const [sharedName, entry] of [
    ['bond1', buildBond('bond1', ['x0'])],
    ['br-vm', { name: 'br-vm', type: 'linux-bridge', state: 'absent' }],
    ['bond1', { name: 'v7', type: 'vlan', vlan: { 'base-iface': 'bond1', id: 7 } }],
    ['p1', buildBond('bond7', ['p1'])],
    ['p0', { name: 'p0', type: 'ethernet', mtu: 1500 }],
  ] as const)
    it(`prints nothing while another policy for the node configures ${sharedName} through ${entry.name}`, async () => {
      const desiredState = { interfaces: [entry] };
      site.addPolicy('lldp', { interfaces: [{ name: 'p0', type: 'ethernet', lldp: { enabled: true } }] });
      site.addPolicy('vmm-lite-n', desiredState, { 'kubernetes.io/hostname': 'n' });
      site.addPolicy('elsewhere', desiredState, { rack: '2' });
      assert.ok((await runExport(buildPortPair(1), {}, { labels: { rack: '1' } })).policy);
      site.addPolicy('older', desiredState, sharedName === 'br-vm' ? undefined : { rack: '1' });
      const { message } = await runExport(buildPortPair(1), ALLOW_DISRUPTION, { labels: { rack: '1' } });
      assert.match(message, new RegExp(`Policy older also configures ${sharedName}\\.`));
    });

  it('prints nothing while another policy maps the localnet to another bridge', async () => {
    site.network = { type: 'localnet', physicalNetwork: 'aci', options: {} };
    site.addPolicy('older', { ovn: { 'bridge-mappings': [{ localnet: 'aci', bridge: 'br-ex' }] } });
    assert.match((await runExport(buildPortPair(1))).message, /older also configures the localnet aci/);
  });

  it('does not replace a policy of the same name that selects another node', async () => {
    site.addNode('other', undefined);
    site.addPolicy('vmm-lite-n', {});
    assert.match((await runExport(buildPortPair(1))).message, /vmm-lite-n would be replaced/);
  });

  it('omits a node on an AAEP that --aaep excludes, without a message', async () => {
    const { policy, message: skipReason } = await runExport(buildPortPair(1), {
      aaeps: ['Rack2'],
      hasAaepFilter: true,
    });
    assert.deepEqual([policy, skipReason], [undefined, '']);
  });

  it('never removes the uplink from another bridge that a NAD uses', async () => {
    site.addNad({ bridge: 'br-old' });
    const interfaces = [...buildPortPair(1), BOND0, buildBridge('br-old', ['bond0'])];
    assert.match((await runExport(interfaces, ALLOW_DISRUPTION)).message, /br-old, which is in use/);
  });

  it('names the NAD whose vlanTrunk has a VLAN that it removes from the trunk', async () => {
    site.fabric.addDomain('uni/phys-own', site.fabric.addPool('own', [[100, 199]]));
    site.fabric.deleteAaep('Rack1');
    site.fabric.addAaep('Rack1', { domains: ['uni/phys-own'] });
    site.addNad({ vlanTrunk: [{ minID: 190, maxID: 400 }] });
    site.addNad({ vlanTrunk: [{ id: 50 }], bridge: 'br-other' });
    assert.match(
      (await runExport([...buildPortPair(1), BOND0, buildTrunkBridge('bond0', 50, 299)])).message,
      /removes VLAN 50-99, 200-299 from the trunk \(used by NAD ns\/nad0\)/,
    );
    assert.deepEqual((await runExport(buildPortPair(1))).warnings, []);
  });

  it('truncates the policy name to the maximum length of a label value', async () => {
    const name = `worker.${'a'.repeat(38)}.example.com`;
    assert.match(
      (await runExport(buildPortPair(1), {}, { name })).policy!.metadata.name,
      /^vmm-lite-worker\.a{38}-\w{8}$/,
    );
  });

  const buildSubInterface = (parent: string, overrides = {}) => ({
    name: 'v7',
    type: 'vlan',
    vlan: { 'base-iface': parent, id: 7 },
    ...overrides,
  });
  const ADDRESSED_LAYOUTS: Record<string, object[]> = {
    'a port has an address': [buildPort('p0', [101, 1], ADDRESS), buildPort('p1', [102, 1])],
    'the bond has an address': [...buildPortPair(1), { ...BOND0, ...ADDRESS }],
    'a sub-interface has an address': [...buildPortPair(1), BOND0, buildSubInterface('bond0', ADDRESS)],
    'br-ex has an address': [...buildPortPair(1), BOND0, ...BR_EX],
    'the bridge itself has an address': [...buildPortPair(1), BOND0, buildBridge('br-vm', ['bond0'], ADDRESS)],
    "the bridge's sub-interface has an address": [
      ...buildPortPair(1),
      BOND0,
      buildBridge('br-vm', ['bond0']),
      buildSubInterface('br-vm', ADDRESS),
    ],
    'a macvlan has an address': [...buildPortPair(1), { name: 'm', type: 'mac-vlan', ...ADDRESS }],
    'the bridge has an address, on other ports': [
      ...buildPortPair(1),
      buildPort('x'),
      buildBridge('br-vm', ['x'], ADDRESS),
    ],
  };
  for (const [title, interfaces] of Object.entries(ADDRESSED_LAYOUTS))
    it(`prints nothing if ${title}, even for named ports`, async () => {
      const [withoutPortsOption, withPortsOption] = [
        await runExport(interfaces),
        await runExport(interfaces, { ports: ['p0', 'p1'] }),
      ];
      assert.deepEqual([withoutPortsOption.policy, withPortsOption.policy], [undefined, undefined]);
      assert.match(withPortsOption.message, /address/);
    });

  const SKIP_CASES: [RegExp, object[], Partial<PolicyRequest>?][] = [
    [/No port has a leaf as its LLDP neighbor/, [buildPort('p0')]],
    [/are not connected to one port channel/, [buildPort('p0', [101, 1]), buildPort('p1', [102, 2])]],
    [/several AAEPs/, [buildPort('p0', [101, 1]), buildPort('p1', [102, 9])]],
    [/need different bonds/, [...buildPortPair(1), ...buildPortPair(5, 'q')]],
    [/p1 has no LLDP neighbor/, [buildPort('p0', [101, 1]), buildPort('p1'), BOND0]],
    [/Only p0 has an LLDP neighbor in the vPC/, [buildPort('p0', [101, 1]), buildPort('p1')]],
    [/sub-interface v7/, [...buildPortPair(1), BOND0, buildSubInterface('bond0')]],
    [/no physical port p7/, buildPortPair(1), { ports: ['p7'] }],
    [/FEX.*pass --ports/, [buildPort('p0', [101, 'Eth101/1/1'])]],
    [
      /different kinds of switch/,
      [buildPort('p0', [101, 5]), buildPort('p1', undefined, BLADE_NEIGHBOR)],
      { ports: ['p0', 'p1'] },
    ],
    [/--bond-mode 802.3ad is incompatible/, buildPortPair(5), { bondMode: '802.3ad' }],
    [/sub-interface m0/, [...buildPortPair(1), { name: 'm0', type: 'mac-vtap', 'mac-vtap': { 'base-iface': 'p0' } }]],
    [/does not list the ports of bond0/, [...buildPortPair(1), { name: 'bond0', type: 'bond' }]],
    [
      /has the port veth-a, which is neither/,
      [
        ...buildPortPair(1),
        BOND0,
        buildBridge('br-vm', ['bond0', 'veth-a']),
        { name: 'veth-a', type: 'veth', veth: { peer: 'veth-b' } },
        buildBridge('br-other', ['veth-b']),
      ],
    ],
    [/interface bond0 already/, [...buildPortPair(1), buildBond('bond0', [])], { bond: 'bond0' }],
    [/br-vm is not the bridge/, [...buildPortPair(1), buildBridge('br-vm', [], { type: 'ovs-bridge' })]],
  ];
  for (const [expectedReason, interfaces, request] of SKIP_CASES)
    it(`prints nothing, and reports ${expectedReason}`, async () => {
      const result = await runExport(interfaces, request);
      assert.equal(result.policy, undefined);
      assert.match(result.message, expectedReason);
    });

  it('prints nothing if the monitor and the cables disagree', async () => {
    site.spec = { ...site.spec, nodes: [{ aaep: 'Rack2', nodeSelector: {} }] };
    assert.match(
      (await runExport(buildPortPair(1))).message,
      /The monitor assigns it to AAEP Rack2, but p0 is connected/,
    );
  });
});
