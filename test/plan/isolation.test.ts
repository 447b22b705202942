import assert from 'node:assert/strict';
import { BRIDGE, DEFAULT_OPTIONS, LOCALNET, PlanFixture, createWebFixture } from './fixture.ts';

const syncAndGetPortIsolation = (fixture) => fixture.sync().getNad('web').cni.portIsolation;
const createIsolatedFixture = (network = BRIDGE) =>
  new PlanFixture().configureNetwork(network).addEpg('web', 101).setIsolation('web').sync();

describe("an isolated EPG's bridge NAD", () => {
  it('has portIsolation from its first write, and no other NAD does', () => {
    const fixture = new PlanFixture().addEpg('web', 101).addEpg('db', 102).setIsolation('web');
    assert.deepEqual(fixture.reconcile(), ['create shop/db', 'create shop/web']);
    assert.deepEqual([syncAndGetPortIsolation(fixture), fixture.getNad('db').cni.portIsolation], [true, undefined]);
  });

  for (const [title, edit] of [
    ['turned off', { cni: { portIsolation: false } }],
    ['turned off with a lower-case key', { cni: { portisolation: false } }],
    ['deleted', { cni: { portIsolation: undefined } }],
    ['reset', { annotations: { 'aci-applied-options': 'reset' } }],
    ['lost with the entire config', { config: 'nonsense' }],
  ]) {
    it(`gets portIsolation again if it is ${title}`, () => {
      assert.deepEqual(
        createIsolatedFixture().editEpgNad('web', edit).sync().getNad('web').cni,
        createIsolatedFixture().getNad('web').cni,
      );
    });
  }

  it("gets portIsolation regardless of the options, even if they are invalid or were written by Cisco's controller", () => {
    const withOptions = (set) => createWebFixture().setMonitorSpec({ options: [{ epgs: ['*/*/*'], set }] });
    for (const fixture of [withOptions({ portIsolation: false }), withOptions({ isGateway: true })])
      assert.equal(syncAndGetPortIsolation(fixture.setIsolation('web')), true);
    assert.equal(
      syncAndGetPortIsolation(new PlanFixture().addCiscoNad('web', 101).addEpg('web', 101).setIsolation('web')),
      true,
    );
  });

  it('is restored once the isolation ends', () => {
    const createPortIsolationFixture = () =>
      createWebFixture('shop', { ...BRIDGE, options: { ...DEFAULT_OPTIONS, portIsolation: true } });
    for (const fixture of [
      createWebFixture(),
      createPortIsolationFixture(),
      createWebFixture().editEpgNad('web', { cni: { portIsolation: true } }),
    ]) {
      const { cni, annotations } = fixture.getNad('web');
      const after = fixture.setIsolation('web').sync().setIsolation('web', 'open').sync().getNad('web');
      assert.deepEqual([after.cni, after.annotations], [cni, annotations]);
    }
  });

  it('keeps portIsolation if the options have enabled it in the meantime', () => {
    const fixture = createIsolatedFixture().setMonitorSpec({
      options: [{ epgs: ['*/*/*'], set: { portIsolation: true } }],
    });
    assert.equal(syncAndGetPortIsolation(fixture.sync().setIsolation('web', 'open')), true);
  });
});

describe('an isolated EPG on a localnet', () => {
  it('gets no new NAD', () => {
    const fixture = createIsolatedFixture(LOCALNET);
    assert.deepEqual([fixture.nads.size, fixture.problems], [0, ['shop/web IsolationUnsupported']]);
  });

  it('keeps its existing NAD, which has a warning and still gets VLAN changes', () => {
    const { cni, annotations } = createWebFixture('shop', LOCALNET)
      .setIsolation('web')
      .attachEpg('web', 102)
      .sync()
      .getNad('web');
    assert.deepEqual(
      [cni.vlanID, cni.portIsolation, annotations['aci-warnings']],
      [102, undefined, 'IsolationUnsupported'],
    );
  });

  it('has the warning even while the NAD waits for its pods to change its VLAN or become a bridge', () => {
    for (const change of [(fixture) => fixture.attachEpg('web', 102), (fixture) => fixture.configureNetwork(BRIDGE)]) {
      const fixture = change(createWebFixture('shop', LOCALNET).startWorkload('web').setIsolation('web').sync()).sync();
      assert.deepEqual(fixture.problems, ['shop/web IsolationUnsupported', 'shop/web UpdateWaitsForUsers']);
    }
  });

  it('does not convert a bridge NAD to a localnet', () => {
    const fixture = createIsolatedFixture().configureNetwork(LOCALNET);
    assert.deepEqual([syncAndGetPortIsolation(fixture), fixture.states], [true, ['shop/web IsolationUnsupported']]);
  });
});

describe("while an EPG's isolation is unknown", () => {
  it('its NADs are unchanged', () => {
    for (const fixture of [
      createWebFixture(),
      createIsolatedFixture(),
      createWebFixture('shop', LOCALNET).setIsolation('web').sync(),
    ])
      assert.deepEqual(fixture.setIsolation('web', 'unknown').reconcile(), []);
  });

  it('its NADs still get VLAN changes, because the old VLAN may now belong to another EPG', () => {
    const { cni } = createIsolatedFixture().setIsolation('web', 'unknown').attachEpg('web', 102).sync().getNad('web');
    assert.deepEqual([cni.vlan, cni.portIsolation], [102, true]);
  });

  it('it gets no new NAD', () => {
    const fixture = new PlanFixture().addEpg('web', 101).setIsolation('web', 'unknown');
    assert.deepEqual([fixture.reconcile(), fixture.problems], [[], ['shop/web IsolationUnknown']]);
  });
});
