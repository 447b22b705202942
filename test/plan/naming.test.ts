import assert from 'node:assert/strict';
import { computePlan } from '../../src/plan/plan.ts';
import {
  AAEP,
  BRIDGE,
  expandEpgDn,
  GRACE_PERIOD_MS,
  LOCALNET,
  resolveNadName,
  PlanFixture,
  createWebFixture,
} from './fixture.ts';

const READABLE = { naming: 'readable' };
const [ON_A, ON_B] = [{ aaep: 'A' }, { aaep: 'B' }];
const KEY = 'shop/prod-shop-web';

/** Binds `web` to VLAN 101 on the AAEPs B and A, which the monitor lists in that order. */
const createTwoAaepFixture = (network = BRIDGE) =>
  new PlanFixture()
    .configureNetwork(network)
    .setMonitorSpec(READABLE)
    .setMonitoredAaeps('B', 'A')
    .addEpg('web', 101, 'shop', ON_A)
    .attachEpg('web', 101, ON_B);
const describeNads = (fixture) =>
  [...fixture.nads.values()].map(({ name, owner, annotations }) => `${name} ${owner.aaep} ${annotations.vlan}`).sort();

describe('readable naming', () => {
  for (const [customName, name] of [
    [undefined, 'prod-shop-web'],
    [' StoreFront ', 'storefront'],
    ...['a.b', '0day', 'a b', 'a-', 'x'.repeat(254)].map((invalidName) => [invalidName, 'prod-shop-web']),
  ]) {
    it(`names a NAD ${name} for the custom name ${customName?.slice(0, 12)}`, () => {
      const fixture = new PlanFixture()
        .setMonitorSpec(READABLE)
        .addEpg('web', 101)
        .annotateEpg('web', 'shop', customName)
        .sync();
      assert.deepEqual([...fixture.nads.keys()], [`shop/${name}`]);
    });
  }

  it('renames nothing, and lets a hashed NAD serve a second AAEP', () => {
    const fixture = createWebFixture()
      .setMonitorSpec(READABLE)
      .setMonitoredAaeps(AAEP, 'B')
      .attachEpg('web', 101, ON_B);
    assert.deepEqual(fixture.reconcile(), []);
    assert.deepEqual(describeNads(fixture.detachEpg('web').sync()), [`${resolveNadName('web')} B 101`]);
  });

  it("keeps an EPG's existing NADs", () => {
    const fixture = createTwoAaepFixture().setMonitorSpec({}).sync();
    assert.deepEqual([fixture.setMonitorSpec(READABLE).reconcile(), fixture.nads.size], [[], 2]);
  });

  it("does not take another EPG's name", () => {
    const fixture = new PlanFixture()
      .setMonitorSpec(READABLE)
      .addEpg('web', 101)
      .annotateEpg('web', 'shop', 'x')
      .sync();
    assert.deepEqual(fixture.addEpg('db', 102).annotateEpg('db', 'shop', 'x').reconcile(), []);
    assert.deepEqual(fixture.problems, ['shop/db NameTaken']);
  });

  describe('when the NAD names of two EPGs collide', () => {
    const [FIRST_EPG, SECOND_EPG] = ['Prod/net/10.1.11.0', 'Prod/net/10.11.1.0'];
    const listNadNames = (fixture) => [...fixture.nads.values()].map(({ name }) => name).sort();
    const createReadableFixture = () => new PlanFixture().setMonitorSpec(READABLE);

    it('gives the second a hashed name, whether they are added together or one after the other', () => {
      for (const fixture of [
        createReadableFixture().addEpg(FIRST_EPG, 101),
        createReadableFixture().addEpg(FIRST_EPG, 101).sync(),
      ]) {
        fixture.addEpg(SECOND_EPG, 102).reconcile();
        assert.deepEqual(
          [listNadNames(fixture), fixture.problems],
          [['prod-net-101110', resolveNadName(SECOND_EPG)], []],
        );
        assert.deepEqual(fixture.detachEpg(FIRST_EPG).reconcile(), ['delete shop/10.1.11.0 AaepEpgDetached']);
      }
    });

    it('still creates only one NAD for the second EPG on two AAEPs', () => {
      const fixture = createReadableFixture().setMonitoredAaeps('A', 'B').addEpg(FIRST_EPG, 101, 'shop', ON_A).sync();
      fixture.addEpg(SECOND_EPG, 102, 'shop', ON_A).attachEpg(SECOND_EPG, 102, ON_B).reconcile();
      assert.deepEqual(listNadNames(fixture), ['prod-net-101110', resolveNadName(SECOND_EPG, 'A')]);
    });

    it('waits if an unmanaged NAD has the name', () => {
      const fixture = createReadableFixture().storeNad({
        namespace: 'shop',
        name: 'prod-shop-web',
        labels: {},
        annotations: {},
        config: '',
      });
      assert.deepEqual([fixture.addEpg('web', 101).reconcile(), fixture.problems], [[], ['shop/web NameTaken']]);
    });
  });

  it("creates one NAD for two AAEPs, owned by the monitor's first, and a hashed one for another VLAN", () => {
    const fixture = createTwoAaepFixture().sync();
    assert.deepEqual([describeNads(fixture), fixture.problems], [['prod-shop-web B 101'], []]);
    assert.deepEqual(describeNads(fixture.attachEpg('web', 102, ON_A).sync()), [
      'prod-shop-web B 101',
      `${resolveNadName('web', 'A')} A 102`,
    ]);
  });

  for (const [title, arrange] of [
    ['is detached', (fixture) => fixture.detachEpg('web', 'B')],
    ['is removed from the monitor', (fixture) => fixture.setMonitoredAaeps('A')],
    ['loses its VLAN', (fixture) => fixture.attachEpg('web', 'unknown', ON_B)],
  ]) {
    for (const network of [BRIDGE, LOCALNET]) {
      it(`rebinds a ${network.type} NAD, with its config unchanged, when its binding ${title}`, () => {
        const fixture = createTwoAaepFixture(network).sync();
        const { config } = fixture.nads.get(KEY);
        fixture.consumersByKey.set(KEY, [{ kind: 'Pod', namespace: 'shop', name: 'vm', createdAt: 0 }]);
        assert.deepEqual(arrange(fixture).reconcile(), ['update shop/web']);
        assert.deepEqual([describeNads(fixture), fixture.nads.get(KEY).config], [['prod-shop-web A 101'], config]);
        assert.ok(fixture.events.includes('Normal AaepChanged'));
        fixture.setMonitoredAaeps('B', 'A').attachEpg('web', 101, ON_B).reconcile();
        assert.deepEqual(describeNads(fixture), ['prod-shop-web A 101']);
      });
    }
  }

  describe('when rebinding a localnet NAD that a pod uses requires another config', () => {
    function createUsedFixture() {
      const fixture = new PlanFixture().configureNetwork(LOCALNET).setMonitorSpec(READABLE).setMonitoredAaeps('A', 'B');
      fixture.addEpg('web', 101, 'shop', ON_A).sync();
      fixture.consumersByKey.set(KEY, [{ kind: 'Pod', namespace: 'shop', name: 'vm-1', createdAt: 0 }]);
      return fixture.detachEpg('web', 'A').annotateEpg('web', 'lab, shop');
    }

    for (const [title, vlan, network] of [
      ['VLAN', 102, LOCALNET],
      ['MTU', 101, { ...LOCALNET, options: { mtu: 9000 } }],
    ]) {
      it(`defers its ${title}, its AAEP and a new namespace until the pod has stopped`, () => {
        const fixture = createUsedFixture().configureNetwork(network).attachEpg('web', vlan, ON_B);
        const { config } = fixture.nads.get(KEY);
        assert.deepEqual(fixture.reconcile(), ['mark shop/web UpdateWaitsForUsers']);
        assert.deepEqual([describeNads(fixture), fixture.nads.get(KEY).config], [['prod-shop-web A 101'], config]);
        for (const namespace of ['lab', 'shop'])
          assert.ok(fixture.problems.includes(`${namespace}/web UpdateWaitsForUsers`));
        assert.deepEqual(fixture.advanceClock(2 * GRACE_PERIOD_MS).reconcile(), []);
        assert.deepEqual(fixture.stopWorkload().reconcile().sort(), ['create lab/web', 'update shop/web']);
        assert.deepEqual(describeNads(fixture), Array(2).fill(`prod-shop-web B ${vlan}`));
        assert.deepEqual(fixture.states, ['lab/web in-sync', 'shop/web in-sync']);
      });
    }

    it('warns if another EPG takes the VLAN that the pod is still on', () => {
      const fixture = createUsedFixture().attachEpg('web', 102, ON_B).sync();
      assert.equal(fixture.getProblemMessage('VlanReassigned'), undefined);
      fixture.addEpg('db', 101, 'lab', ON_A).reconcile();
      assert.match(
        fixture.getProblemMessage('VlanReassigned'),
        /belongs to EPG Prod\/shop\/db on AAEP A, .*shop\/vm-1/,
      );
    });
  });

  describe('when a localnet NAD has kept its network name after a rebind to another AAEP', () => {
    const createReboundFixture = () =>
      createTwoAaepFixture(LOCALNET).annotateEpg('web', 'lab, shop').sync().detachEpg('web', 'B').sync();
    const describeNetworks = (fixture) =>
      [...fixture.nads.values()].map(({ namespace, cni }) => `${namespace} ${cni.vlanID} ${cni.name}`).sort();
    const prefixWithBothNamespaces = (...networks) =>
      ['lab', 'shop'].flatMap((namespace) => networks.map((network) => `${namespace} ${network}`));

    for (const [title, vlan, naming] of [
      ['on another VLAN', 102, 'readable'],
      ['on the same VLAN, under hashed naming', 101, 'hashed'],
    ]) {
      it(`gives the original binding its own network if it is recreated ${title}`, () => {
        const fixture = createReboundFixture().setMonitorSpec({ naming }).attachEpg('web', vlan, ON_B);
        fixture.consumersByKey.set(KEY, [{ kind: 'Pod', namespace: 'shop', name: 'vm', createdAt: 0 }]);
        const networks = prefixWithBothNamespaces(
          `101 ${resolveNadName('web', 'B')}`,
          `${vlan} ${resolveNadName('web', 'B#2')}`,
        ).sort();
        assert.deepEqual(describeNetworks(fixture.sync()), networks);
        assert.deepEqual(
          [fixture.reconcile(), new Set(fixture.states.map((state) => state.split(' ')[1]))],
          [[], new Set(['in-sync'])],
        );
      });
    }

    for (const [aaep, changedNamespace, unchangedNamespace, name] of [
      ['A', 'shop', 'lab', 'A'],
      ['B', 'lab', 'shop', 'B#2'],
    ]) {
      it(`splits that network between its two bindings once ${aaep} gets another VLAN`, () => {
        const fixture = createReboundFixture().attachEpg('web', 101, ON_B).sync();
        const annotations = { 'aaep-name': 'B', 'aci-network-aaep': undefined, 'aci-passed-from': undefined };
        assert.deepEqual(fixture.editNad(fixture.nads.get('lab/prod-shop-web'), { annotations }).reconcile(), []);
        fixture.attachEpg('web', 102, { aaep }).reconcile();
        assert.deepEqual(
          describeNetworks(fixture),
          prefixWithBothNamespaces(`101 ${resolveNadName('web', 'B')}`, `102 ${resolveNadName('web', name)}`),
        );
        const getVlan = (namespace) => fixture.nads.get(`${namespace}/prod-shop-web`).cni.vlanID;
        assert.deepEqual([getVlan(changedNamespace), getVlan(unchangedNamespace)], [102, 101]);
      });
    }
  });

  it('owns the VLAN on every AAEP that the NAD serves, and has their warnings', () => {
    const fixture = createTwoAaepFixture()
      .sync()
      .addEpg('db', 101, 'lab', { ...ON_A, modTs: 'never' });
    assert.deepEqual(fixture.attachEpg('web', 101, { ...ON_A, mode: 'native' }).reconcile(), ['update shop/web']);
    assert.match(fixture.nads.get(KEY).annotations['aci-warnings'], /UntaggedBinding/);
  });

  it('gives a NAD that must be rebound precedence over one that has its own binding', () => {
    const fixture = new PlanFixture().setMonitorSpec(READABLE).setMonitoredAaeps('A', 'B', 'C');
    fixture.addEpg('db', 101, 'shop', { aaep: 'C' }).addEpg('web', 101, 'shop', ON_A).sync();
    fixture.attachEpg('db', 101, ON_B).attachEpg('web', 101, ON_B).detachEpg('web', 'A').reconcile();
    assert.deepEqual(describeNads(fixture), ['prod-shop-db C 101', 'prod-shop-web B 101']);
  });

  it("creates no second NAD while the first one's AAEP cannot be read", () => {
    const fixture = createTwoAaepFixture().sync().attachEpg('web', 102, ON_A);
    fixture.failRead('B');
    assert.deepEqual(fixture.reconcile(), []);
    fixture.failingReads.clear();
    assert.ok(fixture.reconcile().includes('create shop/web'));
  });

  it('deletes a NAD only once fresh reads show no binding on any AAEP', () => {
    const input = createTwoAaepFixture().sync().detachEpg('web', 'A').detachEpg('web', 'B').buildInput();
    const { actions, requiredReads } = computePlan({ ...input, fresh: { ...input.fresh, aaeps: new Set(['B']) } });
    assert.deepEqual(
      [actions, [...requiredReads.bindings.values()]],
      [[], [{ aaep: 'A', epg: expandEpgDn('web'), isAbsenceSufficient: true }]],
    );
    assert.equal(computePlan(input).actions[0].action, 'delete');
  });

  it('creates nothing while spec.naming is invalid, but still rebinds a NAD', () => {
    const fixture = createTwoAaepFixture()
      .sync()
      .setMonitorSpec({ naming: 'Readable' })
      .detachEpg('web', 'B')
      .addEpg('db', 102, 'shop', ON_A);
    assert.deepEqual([fixture.reconcile(), describeNads(fixture)], [['update shop/web'], ['prod-shop-web A 101']]);
    assert.ok(fixture.problems.includes('shop/db InvalidMonitor'));
  });
});
