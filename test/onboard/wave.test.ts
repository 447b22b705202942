import assert from 'node:assert/strict';
import { NODE_AAEP_KEY } from '../../src/model/racks.ts';
import { toOkRead } from '../../src/model/read.ts';
import { listVlansInRange } from '../../src/model/vlan-use.ts';
import { toPhysicalDomainDn, toVmwareDomainDn } from '../../src/sandbox/apic/distinguished-names.ts';
import type { SimulatedFabric } from '../../src/sandbox/apic/fabric.ts';
import { buildCabledState } from '../../src/sandbox/kube/cabled-nodes.ts';
import {
  applyWave,
  buildClusterSurvey,
  createOnboardFabric,
  buildUnmanagedNad,
  buildManagedNad,
  NODES_DOMAIN,
  buildSubInterfaceNodeStates,
  buildPlanFile,
  VDS,
  getBoundVlans,
  planTestWave,
} from './fixture.ts';

const [WEB, OTHER] = ['Prod/shop/web', 'Fin/ledger/other'];
const POOL = 'uni/infra/vlanns-[nodes]-static';

type FabricSetup = (fabric: SimulatedFabric) => unknown;

function createFabric(setUp: FabricSetup) {
  const fabric = createOnboardFabric([WEB]);
  fabric.addEpg(OTHER);
  setUp(fabric);
  return fabric;
}

const planFirstStep = async (setUp: FabricSetup, request = {}) =>
  (await planTestWave(createFabric(setUp), request)).steps[0]!;
const withEncapObject =
  (cls: string, attrs = {}): FabricSetup =>
  (fabric) =>
    fabric.put(cls, 'uni/tn-Fin/thing', { encap: 'vlan-100', ...attrs });

const withNad = (config: object) => ({ cluster: buildClusterSurvey({ nads: [buildUnmanagedNad(config)] }) });
const NODE_STATES_DENIED = buildClusterSurvey({
  nodeStates: { state: 'denied', cause: 'nodenetworkstates is forbidden' },
});

describe("an EPG's VLAN", () => {
  const cases: [string, number, FabricSetup, object?][] = [
    ['is the lowest of the pool', 100, () => {}],
    ['is never 1', 2, (fabric) => fabric.addPool('nodes', [[1, 9]])],
    [
      'is not from a dynamic block',
      30,
      (fabric) =>
        fabric.addPool('nodes', [
          [30, 39],
          [20, 29, 'dynamic'],
        ]),
    ],
    [
      'is from a static block of a dynamic pool',
      30,
      (fabric) =>
        fabric.addDomain(
          NODES_DOMAIN,
          fabric.addPool(
            'd',
            [
              [20, 29],
              [30, 39, 'static'],
            ],
            'dynamic',
          ),
        ),
    ],
    ['is the one that it has on one of the AAEPs', 150, (fabric) => fabric.attach('B', WEB, 150), { aaep: ['A', 'B'] }],
    ['is the one that it has on another AAEP', 150, (fabric) => fabric.attach('elsewhere', WEB, 150)],
    ['is that of its static port', 150, (fabric) => fabric.addStaticPort(WEB, 150)],
    ['is not one that the pool lacks', 100, (fabric) => fabric.attach('elsewhere', WEB, 250)],
    [
      'is not one that it shares',
      100,
      (fabric) => (fabric.attach('elsewhere', WEB, 150), fabric.addStaticPort(OTHER, 150)),
    ],
    ["is not a binding's", 101, (fabric) => fabric.attach('elsewhere', OTHER, 100)],
    ["is not that of a deleted EPG's binding", 101, (fabric) => fabric.attach('A', 'gone/gone/gone', 100)],
    [
      "is not a private VLAN's primary",
      101,
      (fabric) => fabric.attach('elsewhere', OTHER, 7, { primaryEncap: 'vlan-100' }),
    ],
    ["is not a static port's", 101, (fabric) => fabric.addStaticPort(OTHER, 100)],
    ["is not an L3Out's", 101, (fabric) => fabric.addL3Out('common/wan', 100)],
    ["is not a port group's static one", 101, (fabric) => fabric.linkEpg(OTHER, NODES_DOMAIN, { encap: 'vlan-100' })],
    ['is not the infra VLAN', 101, (fabric) => fabric.enableInfraVlan('elsewhere', 100)],
    ['is not kubeapi_vlan', 101, () => {}, { kubeapiVlan: 100 }],
    [
      "is not a trunk port group's",
      102,
      (fabric) => fabric.put('fvnsEncapBlk', `${VDS}/usraggr-fw/from-[vlan-100]-to-[vlan-101]`),
    ],
    [
      "is not a custom trunk's",
      101,
      (fabric) => fabric.put('fvnsEncapBlk', `${VDS}/usrcustomaggr-k/from-[vlan-100]-to-[vlan-100]`),
    ],
    [
      'is not that of an unmanaged NAD on the configured bridge',
      101,
      () => {},
      withNad({ type: 'cnv-bridge', bridge: 'br-vm', vlan: 100 }),
    ],
    [
      'is not that of a plugin chain on the configured bridge',
      101,
      () => {},
      withNad({ plugins: [{ type: 'bridge', Bridge: 'br-vm', VLAN: 100 }] }),
    ],
    [
      "is not in a NAD's trunk",
      103,
      () => {},
      withNad({ type: 'bridge', bridge: 'br-vm', vlanTrunk: [{ id: 100 }, { minID: 101, maxID: 102 }] }),
    ],
    [
      'is not that of any localnet',
      101,
      () => {},
      withNad({ type: 'ovn-k8s-cni-overlay', topology: 'localnet', vlanID: 100 }),
    ],
    [
      'may be that of a NAD on another bridge',
      100,
      () => {},
      withNad({ type: 'bridge', bridge: 'br-other', vlan: 100 }),
    ],
    [
      'is kept although an unmanaged NAD uses it',
      100,
      (fabric) => fabric.attach('A', WEB, 100),
      { ...withNad({ bridge: 'br-vm', vlan: 100 }), aaep: ['B'] },
    ],
    [
      "is not that of a node's sub-interface",
      101,
      () => {},
      { cluster: buildClusterSurvey({ nodeStates: toOkRead(buildSubInterfaceNodeStates(100)) }) },
    ],
    [
      'is not that of a NAD whose binding was deleted',
      101,
      () => {},
      { cluster: buildClusterSurvey({ nads: [buildManagedNad(OTHER, 100)] }) },
    ],
    [
      'is that of its own NAD, whose binding was deleted',
      150,
      () => {},
      { cluster: buildClusterSurvey({ nads: [buildManagedNad(WEB, 150)] }) },
    ],
    [
      'is the one on a monitored AAEP, even from a dynamic block',
      150,
      (fabric) => (fabric.addPool('nodes', [[150, 150, 'dynamic']]), fabric.attach('A', WEB, 150)),
      { aaep: ['B'], cluster: buildClusterSurvey() },
    ],
    ['is from --vlans', 120, () => {}, { vlans: new Set([5, 120, 121]) }],
    [
      "is the plan's, also outside --vlans",
      150,
      () => {},
      { vlans: new Set([120]), plan: buildPlanFile(`${WEB},,150`) },
    ],
    [
      'is from --vlans if the nodes cannot be read',
      120,
      () => {},
      { vlans: new Set([120]), cluster: NODE_STATES_DENIED },
    ],
    ...[
      'fvStCEp',
      'vnsCIf',
      'l3extRsDynPathAtt',
      'fvRsNodeAtt',
      'l3extVirtualLIfP',
      'l2extRsEBd',
      'vnsLIf',
      'mgmtInB',
      'vmmEpPD',
    ].map((cls): [string, number, FabricSetup] => [`is not that of a ${cls}`, 101, withEncapObject(cls)]),
  ];
  for (const [title, vlan, setUp, request] of cases) {
    it(title, async () => {
      const step = await planFirstStep(setUp, request);
      assert.deepEqual([step.vlan, step.blocker], [vlan, undefined]);
    });
  }
});

describe('an EPG is blocked', () => {
  const bothAaeps = { aaep: ['A', 'B'] };
  const cases: [RegExp, FabricSetup, object?][] = [
    [/no free VLAN/, (fabric) => (fabric.addPool('nodes', [[100, 100]]), fabric.addStaticPort(OTHER, 100))],
    [/micro-segmented/, (fabric) => fabric.setEpg(WEB, { isAttrBasedEPg: 'yes' })],
    [/has no VLAN/, (fabric) => fabric.attach('A', WEB, 'unknown')],
    [
      /100 on AAEP A and 101 on AAEP B/,
      (fabric) => (fabric.attach('A', WEB, 100), fabric.attach('B', WEB, 101)),
      bothAaeps,
    ],
    [/untagged/, (fabric) => fabric.attach('A', WEB, 100, { mode: 'native' })],
    [/private VLAN/, (fabric) => fabric.attach('A', WEB, 100, { primaryEncap: 'vlan-7' })],
    [/kubeapi_vlan/, (fabric) => fabric.attach('A', WEB, 100), { kubeapiVlan: 100 }],
    [/lacks its VLAN 250/, (fabric) => fabric.attach('A', WEB, 250)],
    [/other on AAEP B/, (fabric) => (fabric.attach('A', WEB, 100), fabric.attach('B', OTHER, 100)), bothAaeps],
    [/a static port of Fin/, (fabric) => (fabric.attach('A', WEB, 100), fabric.addStaticPort(OTHER, 100)), bothAaeps],
    [
      /a static port of Fin/,
      (fabric) => (fabric.attach('A', WEB, 100), fabric.addStaticPort(OTHER, 100)),
      { aaep: ['B'], cluster: buildClusterSurvey() },
    ],
    [
      /plan assigns it VLAN 150, but it has 100/,
      (fabric) => fabric.attach('A', WEB, 100),
      { plan: buildPlanFile(`${WEB},,150`) },
    ],
    [
      /150 is used by a static port/,
      (fabric) => fabric.addStaticPort(OTHER, 150),
      { plan: buildPlanFile(`${WEB},,150`) },
    ],
    [/No static block .* has VLAN 250/, () => {}, { plan: buildPlanFile(`${WEB},,250`) }],
    [/150 is kubeapi_vlan/, () => {}, { plan: buildPlanFile(`${WEB},,150`), kubeapiVlan: 150 }],
    [/within --vlans/, () => {}, { vlans: new Set([5]) }],
    [/No VLAN is known to be free.*forbidden/, () => {}, { cluster: NODE_STATES_DENIED }],
    [
      /In Orchestrator, add the physical domain nodes and set its annotation cno-namespace to "shop"/,
      (fabric) => fabric.setEpg(WEB, { annotation: 'orchestrator:msc-shadow:no' }),
    ],
    [/2048 characters/, (fabric) => fabric.annotate(WEB, 'cno-namespace', 'a,'.repeat(1023))],
    [/is not a valid namespace name/, () => {}, { namespace: `${'a'.repeat(62)}{epg}` }],
  ];
  for (const [reason, setUp, request] of cases) {
    it(`with ${reason}, and nothing is written for it`, async () => {
      const { steps, change } = await planTestWave(createFabric(setUp), request);
      assert.match(steps[0]!.blocker ?? '', reason);
      assert.deepEqual(change.epgs, []);
    });
  }
});

describe('a wave is rejected', () => {
  const secondDomain = toPhysicalDomainDn('second');
  const cases: [RegExp, FabricSetup, object?][] = [
    [/No VLAN pool/, (fabric) => (fabric.hidden = [POOL])],
    [/No VLAN pool with a block/, (fabric) => (fabric.hiddenClasses = ['fvnsEncapBlk'])],
    [
      /EPG Fin.* is not visible in APIC/,
      (fabric) => (fabric.attach('elsewhere', OTHER, 7), (fabric.hidden = ['uni/tn-Fin'])),
    ],
    [/No AAEP elsewere is visible in APIC. Did you mean elsewhere/, () => {}, { aaep: ['elsewere'] }],
    [/no physical domain node. Did you mean nodes/, () => {}, { domain: 'node' }],
    [/share no physical domain/, () => {}, { aaep: ['A', 'elsewhere'] }],
    [/No physical domain is visible on AAEP A/, (fabric) => fabric.unlinkAaep('A', NODES_DOMAIN)],
    [/nodes, second with --domain/, (fabric) => fabric.linkAaep('A', fabric.addDomain(secondDomain, POOL))],
  ];
  for (const [message, setUp, request] of cases) {
    it(`with ${message}`, () => assert.rejects(planFirstStep(setUp, request), message));
  }
});

describe('waves that are printed from the same fabric', () => {
  const [A, B, C] = ['a/x/e', 'b/x/e', 'c/x/e'];
  const getVlanAndWarnings = async (fabric: SimulatedFabric, epg: string, request = {}) => {
    const { steps, report } = await planTestWave(fabric, { epg: [epg], ...request });
    return [
      steps[0]!.vlan,
      ...report.warnings.filter((warning) => /wave/.test(warning) && !/not reserved/.test(warning)),
    ];
  };

  it('get different VLANs, and keep them while others are applied', async () => {
    const fabric = createOnboardFabric([A, B, C]);
    assert.deepEqual([await getVlanAndWarnings(fabric, A), await getVlanAndWarnings(fabric, C)], [[100], [102]]);
    applyWave(fabric, await planTestWave(fabric, { epg: [B] }));
    assert.deepEqual([await getVlanAndWarnings(fabric, A), await getVlanAndWarnings(fabric, C)], [[100], [102]]);
  });

  it('get different VLANs from two VMware domains, and from none', async () => {
    const fabric = createOnboardFabric([C]);
    fabric.addEpg(B, {}, { domains: [fabric.addDomain(toVmwareDomainDn('second'))] });
    fabric.addEpg(A);
    const vlans = [
      await getVlanAndWarnings(fabric, A, { vmmDomain: undefined }),
      await getVlanAndWarnings(fabric, B, { vmmDomain: 'second' }),
    ];
    assert.deepEqual(
      [...vlans, await getVlanAndWarnings(fabric, C), await getVlanAndWarnings(fabric, C, { vmmDomain: undefined })],
      [[102], [100], [101], [101]],
    );
  });

  it('are allocated from the first free VLAN, with a warning, if there are too few VLANs for all', async () => {
    const [vlan, warning] = await getVlanAndWarnings(createOnboardFabric([A, B, C]), C, {
      vlans: new Set(listVlansInRange(110, 111)),
    });
    assert.equal(vlan, 110);
    assert.match(String(warning), /too few VLANs for all waves: 2 free, for 3 EPGs/);
  });

  it('avoid the VLANs of EPGs outside VMware when a plan uses their own VLAN', async () => {
    const fabric = createOnboardFabric([A, B]);
    fabric.addEpg(C);
    const request = { vmmDomain: undefined, plan: buildPlanFile(`${A},,`, `${B},,100`, `${C},,`) };
    const [[firstVlan], [secondVlan]] = [
      await getVlanAndWarnings(fabric, A, request),
      await getVlanAndWarnings(fabric, C, request),
    ];
    assert.deepEqual([firstVlan, secondVlan], [103, 102]);
  });

  it('warn if the pool is too small to avoid the VLANs of EPGs outside VMware', async () => {
    const fabric = createOnboardFabric([A, B], [[100, 102]]);
    fabric.addEpg(C);
    const request = { vmmDomain: undefined, plan: buildPlanFile(`${A},,`, `${B},,100`, `${C},,`) };
    const [[vlan], [otherVlan]] = [
      await getVlanAndWarnings(fabric, A, request),
      await getVlanAndWarnings(fabric, C, request),
    ];
    assert.deepEqual([vlan, otherVlan], [102, 102]);
    const { report } = await planTestWave(fabric, { ...request, epg: [A] });
    assert.match(report.warnings.join(), /outside VMware may also be allocated VLAN 102/);
  });

  it("avoid the VLANs of a plan's other rows, and of each other", async () => {
    const fabric = createOnboardFabric([A, B, C]);
    assert.deepEqual(await getVlanAndWarnings(fabric, A, { plan: buildPlanFile(`${A},,`, `${B},,100`) }), [103]);
    const [vlan, warning] = await getVlanAndWarnings(fabric, A, { plan: buildPlanFile(`${A},,102`) });
    assert.equal(vlan, 102);
    assert.match(String(warning), /without this plan may allocate VLAN 102 to c\/x\/e/);
  });
});

describe("a wave's namespaces", () => {
  it("are derived from an EPG's names", async () => {
    const { steps } = await planTestWave(createOnboardFabric(['My_Team/a.b/_Web']), {
      namespace: '{tenant}-{app}-{epg}',
    });
    assert.deepEqual(steps[0]!.namespaces, ['my-team-a-b-web']);
  });

  it('may be several for one EPG, which gets one VLAN', async () => {
    const fabric = createOnboardFabric([WEB]);
    const wave = await planTestWave(fabric, {
      plan: buildPlanFile(`${WEB},one,`, `${WEB},"two, one",150`, `${WEB},,`),
    });
    assert.deepEqual(
      wave.report.epgs.map(({ namespace }) => namespace),
      ['one', 'two', 'shop'],
    );
    assert.equal(wave.change.epgs[0]!.annotation.after, 'one,two,shop');
    applyWave(fabric, wave);
    assert.deepEqual(getBoundVlans(fabric), { [`A ${WEB}`]: 150 });
  });
});

describe("a wave's VLAN is reported as missing from the trunks", () => {
  it("of nodes on the wave's AAEPs or an unknown one, and not on another rack", async () => {
    const racks = { here: 'A', there: 'B', unknown: undefined };
    const nodes = Object.entries(racks).map(([name, aaep]) => {
      const annotations = aaep ? { [NODE_AAEP_KEY]: aaep } : {};
      return [name, { name, labels: {}, annotations, capacity: {}, advertisedBridges: [] }] as const;
    });
    const currentState = buildCabledState({ leafPorts: [undefined], trunk: [2, 9] });
    const nodeStates = toOkRead(new Map(nodes.map(([name]) => [name, { currentState }])));
    const cluster = buildClusterSurvey({ aaeps: ['A', 'B'], nodes: toOkRead(new Map(nodes)), nodeStates });
    assert.deepEqual((await planTestWave(createOnboardFabric([WEB]), { cluster })).report.missingVlans, [
      { node: 'here', vlans: [100] },
      { node: 'unknown', vlans: [100] },
    ]);
  });
});

describe('a wave warns', () => {
  const markTerraformManaged: FabricSetup = (fabric) => fabric.setEpg(WEB, { annotation: 'orchestrator:terraform' });
  const cases: [RegExp, FabricSetup, object?][] = [
    [/Terraform manages Prod\/shop\/web/, markTerraformManaged],
    [/Terraform manages Prod.*Unless Nexus-as-Code/, markTerraformManaged, { output: 'nac' }],
    [/VLAN 100: not reserved.*--plan/, () => {}],
    [/shop would mix the tenants Fin, Prod/, (fabric) => fabric.annotate(OTHER, 'cno-namespace', 'x, shop')],
    [/shop would mix the tenants Fin, Prod/, (fabric) => fabric.linkEpg(OTHER, VDS)],
    [/Every workload .* default/, () => {}, { namespace: 'default' }],
    [
      /Prod and prod become one namespace/,
      (fabric) => fabric.addEpg('prod/a/b', {}, { domains: [VDS] }),
      { namespace: '{tenant}' },
    ],
    [/gets VLAN 100, though it has 250 on AAEP elsewhere/, (fabric) => fabric.attach('elsewhere', WEB, 250)],
    [/changes the annotation of Prod.*print that again/, (fabric) => fabric.annotate(WEB, 'cno-namespace', 'first')],
    [/Micro-segmentation is allowed/, (fabric) => fabric.linkEpg(WEB, VDS, { classPref: 'useg' })],
  ];
  const listWarnings = async (setUp: FabricSetup, request = {}) =>
    (await planTestWave(createFabric(setUp), { cluster: buildClusterSurvey(), ...request })).report.warnings.filter(
      (warning) => !/NMState/.test(warning),
    );
  for (const [warning, setUp, request] of cases) {
    it(`with ${warning}`, async () => assert.match((await listWarnings(setUp, request)).join('\n'), warning));
  }

  it('about nothing if a plan fixes the VLAN, nor about Terraform with -o terraform', async () => {
    const plan = buildPlanFile(`${WEB},,100`);
    assert.deepEqual(await listWarnings(() => {}, { plan }), []);
    assert.deepEqual(await listWarnings(markTerraformManaged, { plan, output: 'terraform' }), []);
  });
});
