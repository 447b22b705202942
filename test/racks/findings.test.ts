import assert from 'node:assert/strict';
import { resolveCabledAaep } from '../../src/checks/racks/cables.ts';
import { listUncheckedCauses } from '../../src/checks/racks/racks.ts';
import { listRemediations } from '../../src/model/findings/format.ts';
import { NODE_AAEP_KEY } from '../../src/model/racks.ts';
import { configureHostPorts, type CablingSpec } from '../../src/sandbox/apic/access-policies.ts';
import { type CabledNodeSpec, buildCabledPort, buildCabledState } from '../../src/sandbox/kube/cabled-nodes.ts';
import { SiteFixture } from './site-fixture.ts';

type LeafPorts = CabledNodeSpec['leafPorts'];

const buildLeafPorts = (firstPort: number | string, secondPort = firstPort): LeafPorts => [
  [101, firstPort],
  [102, secondPort],
];
const RULES = [{ aaep: 'Rack2', nodeSelector: { matchLabels: { rack: '2' } } }];

describe("a node's AAEP and findings", () => {
  let site: SiteFixture;
  beforeEach(() => {
    site = new SiteFixture();
    site.fabric.addAaep('Other');
    const groups: [CablingSpec['port'], string, CablingSpec['mode']][] = [
      [1, 'Rack1', 'active'],
      [2, 'Rack1', 'passive'],
      [3, 'Rack1', 'off'],
      [4, 'Rack1', 'mac-pin'],
      [5, 'Rack1', 'single'],
      [6, 'Rack1', 'single'],
      [7, 'Rack2', 'single'],
      [8, 'Other', 'active'],
      [[49, 2], 'Rack2', 'active'],
    ];
    for (const [index, [port, aaep, mode]] of groups.entries())
      configureHostPorts(site.fabric, { host: `h${index + 1}`, aaep, leaves: [101, 102], port, mode });
  });

  async function evaluateNode(state: unknown, labels = {}, overrides = {}) {
    site.addNode('n', state, labels);
    const [node] = await site.checkNodes(overrides);
    const text = node!.findings.map((finding) => `${finding.detail} ${listRemediations(finding)[0]?.text}`).join('\n');
    return {
      ...node!,
      text,
      summary: [node!.aaep, ...node!.findings.map(({ reason }) => reason)].map(String).join(' '),
    };
  }

  const CASES: [string, LeafPorts, string, string][] = [
    ['a vPC with LACP', buildLeafPorts(1), '802.3ad', 'Rack1'],
    ['passive LACP', buildLeafPorts(2), '802.3ad', 'Rack1'],
    ['a static port channel', buildLeafPorts(3), 'balance-xor', 'Rack1'],
    ['MAC pinning', buildLeafPorts(4), 'balance-slb', 'Rack1'],
    ['a breakout', buildLeafPorts('Eth1/49/2'), '802.3ad', 'Rack2'],
    ['separate groups of one AAEP, for a bond that does not aggregate', buildLeafPorts(5, 6), 'active-backup', 'Rack1'],
    ['separate groups, for a bond that aggregates', buildLeafPorts(5, 6), '802.3ad', 'Rack1 Miscabled'],
    ['a cable into the next vPC', buildLeafPorts(1, 2), '802.3ad', 'Rack1 Miscabled'],
    ['a cable into another AAEP', buildLeafPorts(5, 7), 'active-backup', 'null Miscabled NodeAaepUnknown'],
    ['a cable into a port without a group', buildLeafPorts(1, 30), '802.3ad', 'Rack1 Miscabled'],
    ['no LACP where the leaf has it', buildLeafPorts(1), 'active-backup', 'Rack1 BondModeMismatch'],
    ['LACP on a static port channel', buildLeafPorts(3), '802.3ad', 'Rack1 BondModeMismatch'],
    ['LACP on single ports', buildLeafPorts(5), '802.3ad', 'Rack1 BondModeMismatch'],
    ['an AAEP that is not monitored', buildLeafPorts(8), '802.3ad', 'Other AaepNotMonitored'],
    [
      'one leaf',
      [
        [101, 5],
        [101, 6],
      ],
      'active-backup',
      'Rack1 SingleLeaf',
    ],
    ['one port without an LLDP neighbor', [[101, 1], undefined], '802.3ad', 'Rack1'],
    ['a FEX', buildLeafPorts('Eth101/1/1'), '802.3ad', 'null NodeAaepUnknown'],
    ['no LLDP neighbors', [undefined, undefined], '802.3ad', 'null NodeAaepUnknown'],
  ];
  for (const [title, leafPorts, mode, expected] of CASES)
    it(`are correct for ${title}`, async () =>
      assert.equal((await evaluateNode(buildCabledState({ leafPorts, mode }))).summary, expected));

  it('name both ends of a crossed cable, and mark only the cable that has no group', async () => {
    const { text } = await evaluateNode(buildCabledState({ leafPorts: buildLeafPorts(1, 2) }));
    assert.match(
      text,
      /ens2f0 is connected to leaf 101 eth1\/1, in policy group h1_vpc.*ens2f1 .* 102 eth1\/2.*h2_vpc/,
    );
    const { ports } = await evaluateNode(buildCabledState({ leafPorts: buildLeafPorts(1, 30) }));
    assert.deepEqual(
      ports.map(({ isMiscabled }) => isMiscabled),
      [false, true],
    );
  });

  it("prefer the monitor's rule, and report cabling that contradicts it", async () => {
    site.spec = { ...site.spec, nodes: RULES };
    const { summary, source } = await evaluateNode(buildCabledState({ leafPorts: buildLeafPorts(1) }), { rack: '2' });
    assert.deepEqual([summary, source], ['Rack2 Miscabled', 'monitor']);
  });

  it("are unknown behind a blade switch, even one that forwards the leaf's LLDP frames", async () => {
    const state = JSON.stringify(buildCabledState({ leafPorts: buildLeafPorts(1) }));
    const blade = '[{"type":6,"system-description":"Blade switch"},{"type":2,"port-id":"Eth1/1"}],';
    const { summary, text } = await evaluateNode(
      JSON.parse(state.replaceAll('"neighbors":[', `"neighbors":[${blade}`)),
    );
    assert.equal(summary, 'null NodeAaepUnknown');
    assert.match(text, /blade switch.*spec\.nodes/);
  });

  it('report missing data while a port has no LLDP neighbor', async () => {
    assert.deepEqual(listUncheckedCauses(await evaluateNode(buildCabledState({ leafPorts: buildLeafPorts(1) }))), []);
    assert.match(
      listUncheckedCauses(await evaluateNode(buildCabledState({ leafPorts: [[101, 1], undefined] })))[0]!,
      /ens2f1 has no LLDP neighbor/,
    );
  });

  it('explain how to enable LLDP', async () => {
    const state = JSON.stringify(buildCabledState({ leafPorts: [undefined] })).replace(
      '"enabled":true',
      '"enabled":false',
    );
    assert.match((await evaluateNode(JSON.parse(state))).text, /LLDP is disabled on ens2f0.*lldp\.enabled: true/);
  });

  it('follow a localnet to an OVS bond', async () => {
    site.network = { type: 'localnet', physicalNetwork: 'aci', options: {} };
    const bond = { name: 'bond2', 'link-aggregation': { mode: 'balance-slb', port: [{ name: 'p0' }, { name: 'p1' }] } };
    const bridge = { name: 'br-aci', type: 'ovs-bridge', bridge: { port: [bond] } };
    const interfaces = [
      buildCabledPort('p0', [101, 5]),
      buildCabledPort('p1', [102, 6]),
      buildCabledPort('other', [101, 7]),
      bridge,
    ];
    const { summary, ports } = await evaluateNode({
      interfaces,
      ovn: { 'bridge-mappings': [{ localnet: 'aci', bridge: 'br-aci' }] },
    });
    assert.deepEqual([summary, ports.length], ['Rack1', 2]);
  });

  it("report only missing trunk VLANs of the node's own AAEP", async () => {
    site.addNad({ vlan: 500 }, 'Rack2');
    site.addNad({ vlan: 501 });
    const state = buildCabledState({ leafPorts: buildLeafPorts(1), trunk: [100, 299] });
    assert.equal((await evaluateNode(state)).summary, 'Rack1');
    site.addNad({ vlan: 300 }, 'Rack1');
    assert.match((await evaluateNode(state)).text, /^The uplink of bridge br-vm does not trunk VLAN 300\./);
  });

  it('use the AAEP that the daemon last recorded, and report no miscabling, while the access policies cannot be read', async () => {
    const portPolicies = { state: 'failed', cause: 'APIC is down' } as const;
    const { summary, text, readFailures } = await evaluateNode(
      buildCabledState({ leafPorts: buildLeafPorts(1, 2) }),
      {},
      { portPolicies },
    );
    assert.deepEqual([summary, readFailures], ['null NodeAaepUnknown', [portPolicies]]);
    assert.match(text, /APIC is down/);
    site.addNode('n', undefined, {}, { [NODE_AAEP_KEY]: 'Rack2' });
    assert.equal((await site.checkNodes({ portPolicies }))[0]?.aaep, 'Rack2');
  });

  it("discard the recorded AAEP only when every port's LLDP neighbor contradicts it", () => {
    const port = { leaf: 101, numbers: [1, 1] };
    assert.equal(
      resolveCabledAaep([port, 'silent'], () => 'none', 'Rack1'),
      'Rack1',
    );
    assert.equal(
      resolveCabledAaep([port, 'no-leaf'], () => 'none', 'Rack1'),
      undefined,
    );
  });
});
