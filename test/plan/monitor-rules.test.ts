import assert from 'node:assert/strict';
import { GRACE_PERIOD_MS, LOCALNET, PlanFixture, createWebFixture } from './fixture.ts';

const PROD = ['Prod/*/*'];
const buildAllowSpec = (...namespaces) => ({ allow: [{ epgs: PROD, namespaces }] });
const buildOptionsSpec = (...optionSets) => ({ options: optionSets.map((set) => ({ epgs: PROD, set })) });

describe("the monitor's spec.allow", () => {
  it('evaluates each namespace separately, and allows nothing if empty', () => {
    const fixture = new PlanFixture().setMonitorSpec({ allow: [] }).addEpg('web', 101, 'shop, lab');
    assert.deepEqual(fixture.reconcile(), []);
    assert.deepEqual(fixture.setMonitorSpec(buildAllowSpec('sh*')).reconcile(), ['create shop/web']);
    assert.deepEqual(fixture.problems, ['lab/web NamespaceNotAllowed']);
  });

  it('gives no NAD precedence to an EPG that is allowed in no namespace, whose older binding still owns the VLAN', () => {
    const fixture = new PlanFixture().setMonitorSpec(buildAllowSpec('*')).addEpg('Fin/a/older', 101).addEpg('web', 101);
    assert.deepEqual(
      [fixture.reconcile(), fixture.problems],
      [['create shop/web'], ['shop/older NamespaceNotAllowed', 'shop/web VlanReassigned']],
    );
  });

  it('treats a removed label as an unconfirmed removal, during which the NAD is retained but does not reserve its VLAN', () => {
    const allow = [{ epgs: PROD, namespaceSelector: { matchLabels: { team: 'a' } } }];
    const fixture = new PlanFixture()
      .setMonitorSpec({ allow })
      .setNamespaceLabels('shop', { team: 'a' })
      .setNamespaceLabels('lab', { team: 'a' });
    fixture.addEpg('web', 101).addEpg('db', 101, 'lab').reconcile();
    assert.deepEqual(fixture.setNamespaceLabels('shop', {}).reconcile(), [
      'create lab/db',
      'mark shop/web NamespaceNotAllowed',
    ]);
    assert.deepEqual(fixture.advanceClock(GRACE_PERIOD_MS).reconcile(), ['delete shop/web NamespaceNotAllowed']);
  });

  it('allows no new NAD and deletes no NAD while it is invalid', () => {
    const fixture = createWebFixture('shop, lab').setMonitorSpec(buildAllowSpec('shop')).sync();
    fixture
      .setMonitorSpec({ allow: 'all' })
      .addEpg('db', 102)
      .addEpg('web', 105, 'shop, lab, billing')
      .advanceClock(GRACE_PERIOD_MS);
    assert.deepEqual(fixture.reconcile(), ['update shop/web']);
    assert.deepEqual(fixture.problems, [
      'billing/web InvalidMonitor',
      'lab/web NamespaceNotAllowed',
      'shop/db InvalidMonitor',
    ]);
  });

  it('causes one problem for an EPG on two AAEPs', () => {
    const fixture = new PlanFixture().setMonitorSpec({ allow: [] }).setMonitoredAaeps('A', 'B');
    fixture.addEpg('web', 101, 'shop', { aaep: 'A' }).attachEpg('web', 101, { aaep: 'B' }).reconcile();
    assert.deepEqual(fixture.problems, ['shop/web NamespaceNotAllowed']);
  });
});

describe("the monitor's spec.options", () => {
  it('use a three-way merge in which the later rule wins, and are removed with their rule', () => {
    const fixture = createWebFixture('shop, lab').editEpgNad('web', { cni: { mtu: 1400 } }, 'lab');
    const listOptions = () =>
      ['shop', 'lab'].map((namespace) => fixture.getNad('web', namespace).cni).map((cni) => [cni.mtu, cni.macspoofchk]);
    fixture.setMonitorSpec(buildOptionsSpec({ mtu: 9000, macspoofchk: true }, { mtu: 8000 })).reconcile();
    assert.deepEqual(listOptions(), [
      [8000, true],
      [1400, true],
    ]);
    fixture.setMonitorSpec({}).reconcile();
    assert.deepEqual(listOptions(), [
      [1500, undefined],
      [1400, undefined],
    ]);
  });

  for (const [title, invalidSpec, network] of [
    ['an invalid combination', buildOptionsSpec({ hairpinMode: true }, { promiscMode: true })],
    ['an unparsable value', buildOptionsSpec({ mtu: 'jumbo' })],
    ['a bridge option on a localnet', buildOptionsSpec({ macspoofchk: true }), LOCALNET],
  ]) {
    it(`with ${title} keep a NAD's options, block a new NAD, and block neither a VLAN change nor another EPG`, () => {
      const fixture = createWebFixture('shop', network)
        .setMonitorSpec(buildOptionsSpec({ mtu: 9000 }))
        .sync();
      const appliedOptions = fixture.getNad('web').annotations['aci-applied-options'];
      fixture.setMonitorSpec(invalidSpec).attachEpg('web', 105).addEpg('db', 102).addEpg('Fin/a/other', 103);
      assert.deepEqual(fixture.reconcile(), ['create shop/other', 'update shop/web']);
      assert.deepEqual(fixture.problems, ['shop/db InvalidOptions', 'shop/web InvalidOptions']);
      const { cni, annotations } = fixture.getNad('web');
      assert.deepEqual([cni.mtu, annotations.vlan, annotations['aci-applied-options']], [9000, '105', appliedOptions]);
      assert.equal(fixture.editEpgNad('web', { config: '{' }).sync().getNad('web').cni.mtu, 9000);
    });
  }
});
