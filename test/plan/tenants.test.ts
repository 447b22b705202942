// What one tenant writes, in APIC or in its own namespace, must not affect another tenant or cause unbounded work.
import assert from 'node:assert/strict';
import { toBoundedNad } from '../../src/model/nad-limits.ts';
import { computePlan } from '../../src/plan/plan.ts';
import {
  BRIDGE,
  DEFAULT_OPTIONS,
  expandEpgDn,
  GRACE_PERIOD_MS,
  LOCALNET,
  PlanFixture,
  createWebFixture,
} from './fixture.ts';

const UNUSED_EPG = 'Old/app/unused';
const createRange = (count) => Array.from({ length: count }, (_, index) => index);
const allowOnlyShop = (fixture) => fixture.setMonitorSpec({ allow: [{ epgs: ['Prod/*/*'], namespaces: ['shop'] }] });
const addForgedNad = (fixture, epg, vlan, overrides = {}) =>
  fixture.addCiscoNad(epg, vlan, { namespace: 'lab', ...overrides });
const listShopActions = (actions) => actions.filter(({ key }) => key.startsWith('shop/')).map(({ action }) => action);

describe('a NAD in a namespace that spec.allow denies to its EPG', () => {
  it("does not cause another EPG's NAD to be deleted or blocked", () => {
    for (const fixture of [createWebFixture(), new PlanFixture().addEpg('web', 101)]) {
      allowOnlyShop(fixture).annotateEpg(UNUSED_EPG).attachEpg(UNUSED_EPG, 101, { modTs: 'never' });
      addForgedNad(fixture, UNUSED_EPG, 101, { annotations: { 'cno-identifier': 'x' } }).reconcile();
      assert.ok(fixture.states.includes('shop/web in-sync'));
    }
  });

  it('gives no precedence to an EPG that is allowed elsewhere', () => {
    const fixture = allowOnlyShop(createWebFixture()).addEpg('db', 101, 'shop', { modTs: 'never' });
    assert.deepEqual(addForgedNad(fixture, 'db', 101).reconcile(), [
      'delete lab/db NamespaceAnnotationModified',
      'update lab/db',
    ]);
  });

  it('does not reserve a VLAN during its own removal delay', () => {
    const planVlanChange = (fixture) => {
      const input = addForgedNad(fixture, UNUSED_EPG, 102).attachEpg('web', 102).buildInput();
      const { actions, problems } = computePlan({ ...input, rules: { ...input.rules, removalDelayMs: 5000 } });
      return [listShopActions(actions), problems.map(({ reason }) => reason)];
    };
    assert.deepEqual(planVlanChange(createWebFixture()), [[], ['WaitsForNad', 'VlanReassigned']]);
    assert.deepEqual(planVlanChange(allowOnlyShop(createWebFixture())), [['update'], ['VlanReassigned']]);
  });

  it("does not block a localnet's new VLAN by using its network name", () => {
    const fixture = allowOnlyShop(createWebFixture('shop', LOCALNET));
    addForgedNad(fixture, UNUSED_EPG, 101, { cni: fixture.getNad('web').cni }).startWorkload(UNUSED_EPG, 'tenant-vm', {
      namespace: 'lab',
    });
    assert.equal(fixture.attachEpg('web', 102).sync().getNad('web').cni.vlanID, 102);
  });

  it("does not contribute overrides to its EPG's new localnet", () => {
    const fixture = allowOnlyShop(new PlanFixture().configureNetwork(LOCALNET).addEpg('web', 101));
    const cni = { type: 'ovn-k8s-cni-overlay', name: 'mine', subnets: '10.66.0.0/24' };
    addForgedNad(fixture, 'web', 101, { cni }).startWorkload('web', 'tenant-vm', { namespace: 'lab' }).reconcile();
    assert.deepEqual(fixture.getNad('web').cni, createWebFixture('shop', LOCALNET).getNad('web').cni);
  });

  // OVN-Kubernetes treats it as part of the network, and it may be a real NAD whose namespace used to be allowed.
  for (const [ownerDescription, annotations] of [
    ["its own EPG's", {}],
    ["an unmanaged NAD's", { 'managed-by': undefined }],
  ]) {
    it(`is reported as a problem while a localnet waits for ${ownerDescription} config`, () => {
      const fixture = allowOnlyShop(createWebFixture('shop', LOCALNET));
      addForgedNad(fixture, 'web', 101, { cni: fixture.getNad('web').cni, annotations }).startWorkload(
        'web',
        'tenant-vm',
        {
          namespace: 'lab',
        },
      );
      assert.equal(fixture.attachEpg('web', 102).sync().getNad('web').cni.vlanID, 101);
      assert.match(fixture.getProblemMessage('UpdateWaitsForUsers'), /NAD lab\/\S+ is part of the same network/);
    });
  }

  it('does not trip the circuit breaker, and its deletion does not count towards it', () => {
    const planDetach = (fixture) => {
      for (const index of createRange(30)) addForgedNad(fixture, `Old/app/e${index}`, 500 + index);
      return computePlan(fixture.detachEpg('web').buildInput()).actions;
    };
    assert.deepEqual(listShopActions(planDetach(createWebFixture())), ['mark']);
    const actions = planDetach(allowOnlyShop(createWebFixture()));
    assert.deepEqual(
      [listShopActions(actions), actions.filter(({ isIntended }) => !isIntended).length],
      [['delete'], 1],
    );
  });
});

describe('a NAD whose AAEP or EPG name is longer than APIC allows', () => {
  it('is not managed', () => {
    for (const length of [257, 1500, 5000]) {
      const { annotations, ...rest } = createWebFixture().getNad('web');
      assert.equal(
        toBoundedNad({ ...rest, annotations: { ...annotations, 'epg-dn': '語'.repeat(length) } }).owner,
        undefined,
      );
    }
  });
});

describe('more than 100 NADs for one EPG in one namespace', () => {
  it('are skipped beyond the first 100, which affects no other namespace', () => {
    const fixture = createWebFixture('lab, shop');
    for (const index of createRange(150)) addForgedNad(fixture, 'web', 101, { name: `z${index}` });
    assert.equal(fixture.attachEpg('web', 102).reconcile().length, 101);
    assert.equal(fixture.getNad('web').cni.vlan, 102);
    assert.equal(fixture.lastPlan.nads.filter(({ state }) => state === 'skipped').length, 51);
  });
});

describe('a long list of namespaces', () => {
  const names = createRange(600).map((index) => (index + 36).toString(36));

  it('gives ten problems and a count, and a NAD in each eligible namespace', () => {
    const fixture = new PlanFixture().addEpg('web', 101, [...names, 'shop', 'b*d'].join());
    assert.deepEqual([fixture.reconcile(), fixture.lastPlan.problems.length], [['create shop/web'], 10]);
    assert.equal(fixture.lastPlan.problems.filter(({ message }) => /has 591 more items/.test(message)).length, 1);
  });

  it('still distinguishes a namespace that is no longer allowed from one that is no longer listed', () => {
    const fixture = allowOnlyShop(createWebFixture([...names, 'shop', 'lab'].join()));
    assert.deepEqual(fixture.reconcile(), ['mark lab/web NamespaceNotAllowed']);
    assert.deepEqual(fixture.advanceClock(GRACE_PERIOD_MS).reconcile(), ['delete lab/web NamespaceNotAllowed']);
  });
});

describe('a config key in a different letter case', () => {
  for (const [network, cni] of [
    [BRIDGE, { vlantrunk: [{ minID: 100, maxID: 199 }] }],
    [BRIDGE, { VLANTRUNK: [{ id: 7 }] }],
    [BRIDGE, { 'vlanTrun\u212a': [{ id: 7 }] }],
    [BRIDGE, { VLAN: 7, Type: 'macvlan', NAME: 'x' }],
    [LOCALNET, { vlanid: 7, 'phy\u017ficalNetworkName': 'other' }],
  ]) {
    it(`is repaired like the key itself: ${Object.keys(cni).join(', ')}`, () => {
      const fixture = createWebFixture('shop', network);
      const before = fixture.getNad('web').cni;
      assert.deepEqual(fixture.editEpgNad('web', { cni }).sync().getNad('web').cni, before);
    });
  }

  it('is repaired in a chain too', () => {
    const fixture = createWebFixture();
    const { cniVersion, name, ...plugin } = fixture.getNad('web').cni;
    const { type, ...rest } = plugin;
    const config = JSON.stringify({ cniVersion, name, Plugins: [{ ...rest, TYPE: type, vlantrunk: [{ id: 7 }] }] });
    assert.deepEqual(fixture.editEpgNad('web', { config }).sync().getNad('web').cni, {
      cniVersion,
      name,
      plugins: [plugin],
    });
  });

  it('is a manual override if it is an option, and is validated as one', () => {
    const fixture = createWebFixture().editEpgNad('web', { cni: { MTU: 1400, HairpinMode: true, promiscmode: true } });
    assert.deepEqual([fixture.sync().getNad('web').cni.mtu, fixture.problems], [1400, ['shop/web InvalidOptions']]);
  });
});

describe('options of over 4 KB', () => {
  const buildIpam = (count) => ({
    type: 'static',
    routes: createRange(count).map((index) => ({ dst: `10.${index >> 8}.${index & 255}.0/24` })),
  });
  const buildOptions = (count, mtu = 1500) => ({ ipam: buildIpam(count), mtu });
  /** Reads the NADs back through `boundedNad`, as the daemon does. */
  const configureOptions = (fixture, ...args) => {
    for (const nad of fixture.nads.values()) fixture.nads.set(nad.key, toBoundedNad(nad));
    return fixture.configureNetwork({ ...BRIDGE, options: buildOptions(...args) });
  };
  const createLargeOptionsFixture = () =>
    configureOptions(configureOptions(new PlanFixture().addEpg('web', 101), 300).sync(), 300);

  it('cause no writes while unchanged, and follow the configuration', () => {
    assert.deepEqual(createLargeOptionsFixture().reconcile(), []);
    const { cni } = configureOptions(createLargeOptionsFixture(), 301, 9000).sync().getNad('web');
    assert.deepEqual([cni.ipam, cni.mtu], [buildIpam(301), 9000]);
  });

  it('keep a manual override', () => {
    const { cni } = configureOptions(
      createLargeOptionsFixture().editEpgNad('web', { cni: { ipam: buildIpam(299) } }),
      301,
      9000,
    )
      .sync()
      .getNad('web');
    assert.deepEqual([cni.ipam, cni.mtu], [buildIpam(299), 9000]);
  });

  it('follow the configuration even if an earlier release stored them in full in aci-applied-options', () => {
    const createLegacyFixture = () =>
      createLargeOptionsFixture().editEpgNad('web', {
        annotations: { 'aci-applied-options': JSON.stringify(buildOptions(300)) },
      });
    assert.deepEqual(configureOptions(createLegacyFixture(), 300).reconcile(), []);
    assert.deepEqual(configureOptions(createLegacyFixture(), 301).sync().getNad('web').cni.ipam, buildIpam(301));
  });

  it('are rejected above 60 KiB, because a NAD of that size is not read back', () => {
    const fixture = configureOptions(createWebFixture(), 4000).addEpg('db', 102).sync();
    assert.deepEqual(fixture.problems, ['shop/db InvalidOptions', 'shop/web InvalidOptions']);
    assert.deepEqual(
      [fixture.getNad('web').cni.mtu, fixture.getNad('web').owner.epg],
      [DEFAULT_OPTIONS.mtu, expandEpgDn('web')],
    );
  });
});
