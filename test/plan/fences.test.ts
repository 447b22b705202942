import assert from 'node:assert/strict';
import { computePlan } from '../../src/plan/plan.ts';
import { AAEP, BRIDGE, GRACE_PERIOD_MS, LOCALNET, PlanFixture, createWebFixture } from './fixture.ts';

const LEDGER = 'Fin/books/ledger';
const ON_B = { aaep: 'B' };
const RESOURCE = 'k8s.v1.cni.cncf.io/resourceName';
const VM = { kind: 'VirtualMachine' };

const isFenced = ({ config, annotations }) =>
  config.includes('"bridge":"fenced by vmm-lite: ') || annotations[RESOURCE] === 'aci.attachmentmonitor/fenced';
const isWebFenced = (fixture) => isFenced(fixture.sync().getNad('web'));

/** The NAD of `web` has lost its binding, and is retained because a stopped VM uses it. */
const createRetainedOrphan = (network = BRIDGE) =>
  createWebFixture('shop', network).startWorkload('web', 'vm-1', VM).detachEpg('web').sync();
const addAaepB = (fixture) => (fixture.aaeps.set('B', []), fixture.setMonitoredAaeps(AAEP, 'B'));
const assignVlanToLedger = (fixture, bindingFields?) => fixture.addEpg(LEDGER, 101, 'lab', bindingFields);

describe('a NAD whose VLAN was reassigned to another EPG', () => {
  for (const network of [BRIDGE, LOCALNET]) {
    it(`is fenced and reported as a ${network.type}, and is restored once the VLAN is free again`, () => {
      const fixture = createRetainedOrphan(network);
      const before = fixture.getNad('web');
      assert.ok(isWebFenced(assignVlanToLedger(fixture)));
      assert.ok(fixture.events.includes('Warning Fenced'));
      assert.doesNotMatch(JSON.stringify(fixture.actions.filter(({ key }) => key === before.key)), /Fin|ledger/);
      assert.match(
        fixture.getProblemMessage('VlanReassigned'),
        /is fenced.*VirtualMachine shop\/vm-1.*lifts the fence/,
      );
      assert.deepEqual(fixture.reconcile(), []);
      fixture.detachEpg(LEDGER).reconcile();
      assert.deepEqual(fixture.getNad('web'), before);
      assert.ok(fixture.events.includes('Normal FenceLifted'));
    });

    it(`gets its EPG's new VLAN as a ${network.type}, with no fence annotations left`, () => {
      const expected = createRetainedOrphan(network).attachEpg('web', 111).sync().getNad('web');
      assert.deepEqual(
        assignVlanToLedger(createRetainedOrphan(network)).sync().attachEpg('web', 111).sync().getNad('web'),
        expected,
      );
    });
  }

  it('gets a message as its bridge name, which discloses no other tenant, and keeps its overrides and plugin chain', () => {
    const fixture = createRetainedOrphan();
    const { cniVersion, name, ...plugin } = fixture.getNad('web').cni;
    const buildChain = (bridge) => ({
      cniVersion,
      name,
      plugins: [{ ...plugin, mtu: 1400, bridge }, { type: 'tuning' }],
    });
    assignVlanToLedger(fixture.editEpgNad('web', { config: JSON.stringify(buildChain('br-own')) })).reconcile();
    assert.deepEqual(fixture.getNad('web').cni, buildChain('fenced by vmm-lite: VLAN 101 now belongs to another EPG'));
    assert.deepEqual(fixture.detachEpg(LEDGER).sync().getNad('web').cni, buildChain('br-own'));
  });

  it("keeps a localnet's config, and restores a third-party resource", () => {
    const fixture = createRetainedOrphan(LOCALNET).editEpgNad('web', {
      annotations: { [RESOURCE]: 'example.com/nic' },
    });
    const { config } = fixture.getNad('web');
    assert.deepEqual([isWebFenced(assignVlanToLedger(fixture)), fixture.getNad('web').config], [true, config]);
    assert.equal(fixture.attachEpg('web', 111).sync().getNad('web').annotations[RESOURCE], 'example.com/nic');
  });

  for (const [title, network, edit] of [
    ['bridge', BRIDGE, { cni: { bridge: 'br-vm' } }],
    ['bridge with an upper-case key', BRIDGE, { cni: { BRIDGE: 'br-vm' } }],
    ['resource', LOCALNET, { annotations: { [RESOURCE]: undefined } }],
  ]) {
    it(`is fenced again if a manual edit restores its ${title}`, () => {
      const fixture = assignVlanToLedger(createRetainedOrphan(network)).sync();
      const { config, annotations } = fixture.getNad('web');
      assert.deepEqual(fixture.editEpgNad('web', edit).reconcile(), ['update shop/web']);
      assert.deepEqual([fixture.getNad('web').config, fixture.getNad('web').annotations], [config, annotations]);
    });
  }

  it('gets the configured bridge if aci-former-bridge is missing', () => {
    const fixture = assignVlanToLedger(createRetainedOrphan())
      .sync()
      .editEpgNad('web', { annotations: { 'aci-former-bridge': undefined } });
    assert.equal(fixture.attachEpg('web', 111).sync().getNad('web').cni.bridge, 'br-vm');
  });

  for (const [title, arrange, expected] of [
    ['that EPG is not annotated', () => createRetainedOrphan().annotateEpg(LEDGER).attachEpg(LEDGER, 101), true],
    [
      'that EPG has two bindings',
      () => assignVlanToLedger(createRetainedOrphan(), { container: 'gen-a' }).attachEpg(LEDGER, 102),
      true,
    ],
    ['that EPG is a successor', () => createRetainedOrphan().addEpg('db', 101, 'lab, shop'), false],
    [
      'that EPG is in its application profile and another namespace',
      () => createRetainedOrphan().addEpg('db', 101, 'lab'),
      true,
    ],
    [
      'that EPG is published to its namespace by another tenant',
      () => createRetainedOrphan().addEpg('Fin/shop/db', 101),
      true,
    ],
    [
      'that EPG is published to its namespace in another application profile',
      () => createRetainedOrphan().addEpg('Prod/hr/db', 101),
      true,
    ],
    [
      'a successor owns the VLAN before that EPG',
      () => assignVlanToLedger(createRetainedOrphan().addEpg('db', 101)),
      false,
    ],
    [
      'that EPG owns the VLAN before a successor',
      () => assignVlanToLedger(createRetainedOrphan()).addEpg('db', 101),
      true,
    ],
    [
      'that EPG lists its namespace but is not allowed there',
      () =>
        createRetainedOrphan()
          .setMonitorSpec({ allow: [{ epgs: ['Prod/shop/web'], namespaces: ['shop'] }] })
          .addEpg('db', 101),
      true,
    ],
    [
      'that EPG was deleted',
      () => assignVlanToLedger(createRetainedOrphan(), { state: 'missing-target' }).removeEpg(LEDGER),
      false,
    ],
    [
      'its own EPG has the VLAN too',
      () => assignVlanToLedger(createRetainedOrphan().attachEpg('web', 101).annotateEpg('web')),
      false,
    ],
    [
      'its own EPG was deleted',
      () =>
        assignVlanToLedger(createRetainedOrphan().attachEpg('web', 101, { state: 'missing-target' }).removeEpg('web')),
      true,
    ],
    [
      'it is unused and in its grace period',
      () => assignVlanToLedger(createWebFixture().attachEpg('web', 'unknown').removeEpg('web').sync()),
      true,
    ],
    [
      "that EPG is on another AAEP and the NAD's binding is missing",
      () => assignVlanToLedger(addAaepB(createRetainedOrphan()), ON_B),
      true,
    ],
    [
      "that EPG is on another AAEP and the NAD's binding has no VLAN",
      () => assignVlanToLedger(addAaepB(createRetainedOrphan().attachEpg('web', 'x')), ON_B),
      true,
    ],
    [
      'its AAEP was removed from the monitor',
      () => assignVlanToLedger(createRetainedOrphan().attachEpg('web', 101).setMonitoredAaeps('B'), ON_B),
      true,
    ],
    ['that EPG is on an unmonitored AAEP without nodes', () => assignVlanToLedger(createRetainedOrphan(), ON_B), false],
    [
      'it is a localnet whose new VLAN waits for a pod',
      () => assignVlanToLedger(createWebFixture('shop', LOCALNET).startWorkload('web').attachEpg('web', 111)),
      true,
    ],
  ]) {
    it(`is ${expected ? '' : 'not '}fenced if ${title}`, () => assert.equal(isWebFenced(arrange()), expected));
  }

  it('is fenced without a consumer search, but only on fresh reads', () => {
    const input = assignVlanToLedger(createRetainedOrphan()).buildInput({ hasSearched: false });
    const countFenceActions = (planInput) =>
      computePlan(planInput).actions.filter(({ reason }) => reason === 'Fenced').length;
    const staleInput = { ...input, fresh: { ...input.fresh, aaeps: new Set() } };
    assert.deepEqual(
      [countFenceActions(input), countFenceActions(staleInput), computePlan(staleInput).requiredReads.bindings.size],
      [1, 0, 2],
    );
  });

  it('stays fenced until a fresh read shows that the VLAN is free', () => {
    const createFencedFixture = () => assignVlanToLedger(createRetainedOrphan()).sync().detachEpg(LEDGER);
    const input = createFencedFixture().buildInput();
    const { actions, requiredReads } = computePlan({ ...input, fresh: { ...input.fresh, aaeps: new Set() } });
    assert.deepEqual([actions, [...requiredReads.aaeps]], [[], [AAEP]]);
    const readFailures = [
      (fixture) => fixture.failRead(AAEP),
      (fixture) => fixture.aaeps.delete(AAEP),
      (fixture) => (fixture.monitor = { kind: 'absent', wasDeletionObserved: false, isCrdRetained: true }),
    ];
    for (const breakRead of readFailures) {
      const fixture = createFencedFixture();
      breakRead(fixture);
      assert.ok(isWebFenced(fixture.advanceClock(GRACE_PERIOD_MS)));
      assert.ok(fixture.problems.includes('shop/web VlanReassigned'));
    }
    assert.ok(!isWebFenced(createFencedFixture()));
  });

  it('is not fenced during a pause', () => {
    const fixture = assignVlanToLedger(createRetainedOrphan());
    fixture.monitor = { ...fixture.monitor, paused: true };
    assert.deepEqual(fixture.reconcile(), []);
  });

  it('is fenced during its removal delay', () => {
    const listFenceReasons = (fixture, bindingFields?) => {
      const input = assignVlanToLedger(addAaepB(fixture).detachEpg('web'), bindingFields).buildInput();
      const { actions } = computePlan({ ...input, rules: { ...input.rules, removalDelayMs: 5000 } });
      return actions.filter(({ key }) => key.startsWith('shop/')).map(({ reason }) => reason);
    };
    const createUsedFixture = () => createWebFixture().startWorkload('web', 'vm-1', VM);
    assert.deepEqual(
      [
        listFenceReasons(createWebFixture()),
        listFenceReasons(createUsedFixture()),
        listFenceReasons(createUsedFixture(), ON_B),
      ],
      [['Fenced'], ['Fenced'], ['Fenced']],
    );
  });

  it('is fenced and reported while its new VLAN waits for another NAD', () => {
    const fixture = createWebFixture().addEpg('db', 102).sync().detachEpg('db').attachEpg('web', 102);
    const { actions, problems } = computePlan({
      ...assignVlanToLedger(fixture).buildInput(),
      rules: { ...fixture.rules, removalDelayMs: 5000 },
    });
    assert.deepEqual(actions.map(({ reason }) => reason).sort(), ['EpgAttached', 'Fenced']);
    assert.deepEqual(
      problems.map(({ reason }) => reason),
      ['WaitsForNad', 'VlanReassigned'],
    );
  });

  it("reports the fence's cause even while it is unknown whether pods run on a previous VLAN", () => {
    const fixture = createWebFixture()
      .startWorkload('web')
      .attachEpg('web', 102)
      .sync()
      .detachEpg('web')
      .addEpg(LEDGER, 102, 'lab')
      .sync();
    const { problems } = computePlan(fixture.buildInput({ hasSearched: false }));
    assert.match(
      problems.find(({ reason }) => reason === 'VlanReassigned').message,
      /VLAN 102 belongs to EPG Fin.* is fenced/,
    );
  });

  it('is still deleted once it has no consumers', () => {
    assert.deepEqual(assignVlanToLedger(createRetainedOrphan()).sync().stopWorkload().reconcile(), [
      'delete shop/web AaepEpgDetached',
    ]);
  });

  it('does not count a pod that was created while it was fenced as running on the old VLAN', () => {
    const fixture = assignVlanToLedger(createRetainedOrphan().startWorkload('web', 'early'))
      .sync()
      .startWorkload('web', 'late')
      .attachEpg('web', 111)
      .sync();
    assert.match(fixture.getProblemMessage('WorkloadsOnOldVlan'), /VLAN 101: Pod shop\/early\. /);
  });
});

describe('two tenants that swap their VLANs', () => {
  it('get their new VLANs without being fenced', () => {
    const fixture = new PlanFixture().addEpg('web', 101).addEpg(LEDGER, 102, 'lab').sync().startWorkload('web');
    fixture.attachEpg('web', 102).attachEpg(LEDGER, 101).reconcile();
    assert.deepEqual([fixture.getNad('web').cni.vlan, fixture.events.includes('Warning Fenced')], [102, false]);
  });
});
