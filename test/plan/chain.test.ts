import assert from 'node:assert/strict';
import { BRIDGE, DEFAULT_OPTIONS, LOCALNET, createWebFixture } from './fixture.ts';

const TUNING = { type: 'tuning', mtu: 1300 };

function createChainFixture(buildPlugins, network = BRIDGE, outerFields = {}) {
  const fixture = createWebFixture('shop', network);
  const { cniVersion, name, ...plugin } = fixture.getNad('web').cni;
  const config = JSON.stringify({ cniVersion, name, ...outerFields, plugins: buildPlugins(plugin) });
  return { fixture: fixture.editEpgNad('web', { config }), plugin, header: { cniVersion, name } };
}

describe('a config that was converted to a plugin chain', () => {
  it('is not written while it is correct', () => {
    const { fixture } = createChainFixture((plugin) => [TUNING, { name: 'own', ...plugin }], BRIDGE, {
      disableCheck: true,
    });
    assert.deepEqual(fixture.reconcile(), []);
  });

  it('gets VLAN and option changes in its bridge entry only', () => {
    const { fixture, plugin, header } = createChainFixture((plugin) => [plugin, TUNING]);
    fixture
      .configureNetwork({ ...BRIDGE, options: { ...DEFAULT_OPTIONS, mtu: 9000 } })
      .attachEpg('web', 102)
      .reconcile();
    assert.deepEqual(fixture.getNad('web').cni, { ...header, plugins: [{ ...plugin, vlan: 102, mtu: 9000 }, TUNING] });
  });

  for (const [title, buildPlugins, outerFields] of [
    ['a vlanTrunk', (plugin) => [{ ...plugin, vlanTrunk: [{ id: 7 }] }, TUNING]],
    ['another type', (plugin) => [{ ...plugin, type: 'cnv-bridge' }, TUNING]],
    ['no bridge entry', () => [TUNING]],
    ['a type that hides the chain', (plugin) => [plugin, TUNING], { type: 'bridge' }],
  ]) {
    it(`is repaired from ${title}`, () => {
      const { fixture, plugin, header } = createChainFixture(buildPlugins, BRIDGE, outerFields);
      assert.deepEqual(fixture.sync().getNad('web').cni, { ...header, plugins: [plugin, TUNING] });
    });
  }

  it('is still treated as a localnet, which cannot be updated while a pod uses it', () => {
    const { fixture } = createChainFixture((plugin) => [plugin], LOCALNET);
    assert.deepEqual(fixture.startWorkload('web').attachEpg('web', 102).reconcile(), [
      'mark shop/web UpdateWaitsForUsers',
    ]);
  });
});

describe('a vlanTrunk', () => {
  it('is removed, even from a NAD without aci-applied-options', () => {
    const edit = { cni: { vlanTrunk: [{ id: 7 }] }, annotations: { 'aci-applied-options': undefined } };
    assert.deepEqual(
      createWebFixture().editEpgNad('web', edit).sync().getNad('web').cni,
      createWebFixture().getNad('web').cni,
    );
  });
});
