import assert from 'node:assert/strict';
import { BRIDGE, DEFAULT_OPTIONS, resolveNadName, PlanFixture, createWebFixture } from './fixture.ts';

const NAME = 'prod-shop-web-1a3d895e205053a7';
const FIXED = { cniVersion: '0.3.1', name: NAME, type: 'bridge', bridge: 'br-vm', vlan: 101 };
const getContent = ({ labels, annotations, cni }) => ({ labels, annotations, cni });

describe("a NAD's content", () => {
  it('matches what the VMs and alerts of Cisco installations expect', () => {
    assert.deepEqual(getContent(createWebFixture().nads.get(`shop/${NAME}`)), {
      labels: { 'managed-by': 'cisco-network-operator', vlan: '101' },
      annotations: {
        'managed-by': 'cisco-network-operator',
        vlan: '101',
        'aaep-name': 'OCP_AAEP',
        'epg-dn': 'uni/tn-Prod/ap-shop/epg-web',
        'aci-sync-status': 'in-sync',
        'cno-name': '',
        'cno-identifier': 'cno',
        'aci-home': `shop/${NAME}`,
        'aci-applied-options': '{"disableContainerInterface":true,"mtu":1500,"preserveDefaultVlan":false}',
        description: 'ACI EPG Prod/shop/web on AAEP OCP_AAEP',
      },
      cni: { ...FIXED, mtu: 1500, disableContainerInterface: true, preserveDefaultVlan: false },
    });
  });

  it('gets the new custom name without being renamed', () => {
    const fixture = createWebFixture().annotateEpg('web', 'shop', 'Front End');
    assert.deepEqual(fixture.reconcile(), ['update shop/web']);
    assert.equal(fixture.getNad('web').annotations['cno-name'], 'Front End');
    assert.equal(fixture.annotateEpg('web', 'shop').sync().getNad('web').annotations['cno-name'], '');
  });

  for (const [description, edit] of Object.entries({
    cniVersion: { cni: { cniVersion: '1.0.0' } },
    name: { cni: { name: 'mine' } },
    type: { cni: { type: 'macvlan' } },
    vlan: { cni: { vlan: 7 } },
    'vlan, to a string': { cni: { vlan: '101' } },
    'bridge, to undefined': { cni: { bridge: undefined } },
    'the config, to invalid JSON': { config: '{"cniVersion":' },
    'the config, to an array': { config: '[]' },
    'the config, to an empty string': { config: '' },
    'the labels': { labels: { vlan: '7', 'managed-by': undefined } },
    'the vlan annotation': { annotations: { vlan: '7' } },
    'aci-sync-status': { annotations: { 'aci-sync-status': 'out-of-sync' } },
    'cno-name': { annotations: { 'cno-name': 'mine' } },
  })) {
    it(`is repaired in place after a manual edit of ${description}`, () => {
      const fixture = createWebFixture().startWorkload('web');
      const expected = getContent(fixture.getNad('web'));
      assert.deepEqual(fixture.editEpgNad('web', edit).reconcile(), ['update shop/web']);
      assert.deepEqual(getContent(fixture.getNad('web')), expected);
    });
  }

  it('is not rewritten for the key order or whitespace of its config', () => {
    const fixture = createWebFixture();
    const config = JSON.stringify(Object.fromEntries(Object.entries(fixture.getNad('web').cni).reverse()), null, 2);
    assert.deepEqual(fixture.editEpgNad('web', { config }).reconcile(), []);
  });

  it('keeps third-party labels and annotations, and an edited description', () => {
    const fixture = createWebFixture().editEpgNad('web', {
      labels: { team: 'a' },
      annotations: { note: 'b', description: 'c' },
    });
    const { labels, annotations } = fixture.attachEpg('web', 102).sync().getNad('web');
    assert.deepEqual([labels.vlan, labels.team, annotations.note, annotations.description], ['102', 'a', 'b', 'c']);
  });

  it('is recreated after the NAD is deleted', () => {
    const fixture = createWebFixture();
    fixture.nads.clear();
    assert.deepEqual(fixture.reconcile(), ['create shop/web']);
  });

  it('is updated in every NAD of the binding, under their existing names', () => {
    const fixture = new PlanFixture()
      .addEpg('web', 102)
      .addCiscoNad('web', 101, { name: 'old' })
      .addCiscoNad('web', 101, { name: 'x' });
    const actual = [...fixture.sync().nads.values()].map(({ name, cni }) => `${name} ${cni.name} ${cni.vlan}`);
    assert.deepEqual(actual, ['old old 102', 'x x 102']);
  });

  it('is not written while the NAD is orphaned', () => {
    const fixture = createWebFixture()
      .startWorkload('web')
      .editEpgNad('web', { cni: { type: 'macvlan' } });
    const before = fixture.getNad('web');
    const after = fixture.attachEpg('web', 102).annotateEpg('web').sync().getNad('web');
    assert.equal(after.annotations['aci-sync-status'], 'out-of-sync');
    assert.deepEqual([after.config, after.labels, after.annotations.vlan], [before.config, before.labels, '101']);
  });

  for (const [description, annotations] of Object.entries({
    'without managed-by': { 'managed-by': undefined },
    'of another manager': { 'managed-by': 'helm' },
    'without aaep-name': { 'aaep-name': undefined },
    'without epg-dn': { 'epg-dn': undefined },
    'whose aci-home names another NAD': { 'aci-home': `lab/${resolveNadName('web')}` },
  })) {
    it(`is never modified in a NAD ${description}`, () => {
      const fixture = createWebFixture().editEpgNad('web', { annotations });
      assert.deepEqual(fixture.attachEpg('web', 102).reconcile(), []);
      assert.deepEqual(fixture.detachEpg('web').reconcile(), []);
    });
  }
});

describe("a NAD's bridge", () => {
  for (const [replacesBridge, bridge, problems] of [
    [undefined, 'br-vm', ['shop/web BridgeMismatch']],
    ['br-other', 'br-vm', ['shop/web BridgeMismatch']],
    ['br-vm', 'br-new', []],
  ]) {
    it(`is ${bridge} after bridge_name becomes br-new with replaces_bridge ${replacesBridge}`, () => {
      const fixture = createWebFixture().configureNetwork({ ...BRIDGE, bridge: 'br-new', replacesBridge });
      fixture.attachEpg('web', 102).addEpg('db', 103).reconcile();
      assert.deepEqual([fixture.getNad('web').cni.bridge, fixture.getNad('web').cni.vlan], [bridge, 102]);
      assert.equal(fixture.getNad('db').cni.bridge, 'br-new');
      assert.deepEqual(fixture.problems, problems);
    });
  }

  const syncAndGetResource = (fixture) => fixture.sync().getNad('web').annotations['k8s.v1.cni.cncf.io/resourceName'];
  const WITH_RESOURCE = { ...BRIDGE, bridgeResource: true };

  it('is referenced as a resource while bridge_resource is enabled', () => {
    const fixture = createWebFixture();
    const originalAnnotations = fixture.getNad('web').annotations;
    assert.equal(syncAndGetResource(fixture.configureNetwork(WITH_RESOURCE)), 'bridge.network.kubevirt.io/br-vm');
    assert.deepEqual(fixture.configureNetwork(BRIDGE).sync().getNad('web').annotations, originalAnnotations);
  });

  it('determines the referenced resource, regardless of bridge_name', () => {
    const fixture = createWebFixture('shop', WITH_RESOURCE);
    const renamed = { ...WITH_RESOURCE, bridge: 'br-new' };
    assert.equal(syncAndGetResource(fixture.configureNetwork(renamed)), 'bridge.network.kubevirt.io/br-vm');
    fixture.configureNetwork({ ...renamed, replacesBridge: 'br-vm' });
    assert.equal(syncAndGetResource(fixture), 'bridge.network.kubevirt.io/br-new');
  });

  it('does not replace or remove a third-party resource', () => {
    const fixture = createWebFixture().editEpgNad('web', {
      annotations: { 'k8s.v1.cni.cncf.io/resourceName': 'mine' },
    });
    assert.equal(syncAndGetResource(fixture.configureNetwork(WITH_RESOURCE)), 'mine');
    assert.equal(syncAndGetResource(fixture.configureNetwork(BRIDGE)), 'mine');
  });
});

describe("a NAD's options", () => {
  const withOptions = (options) => ({ ...BRIDGE, options });
  const getAppliedOptions = (fixture) => JSON.parse(fixture.getNad('web').annotations['aci-applied-options']);
  const buildIpam = (range, extraFields?) => ({ ipam: { type: 'whereabouts', range, ...extraFields } });

  for (const [title, before, overrides, configured, expected] of [
    ['follow the configuration', { mtu: 1500 }, {}, { mtu: 9000 }, { mtu: 9000 }],
    ['keep a manual override', { mtu: 1500 }, { mtu: 1400 }, { mtu: 9000 }, { mtu: 1400 }],
    ['gain a key', {}, {}, { macspoofchk: true }, { macspoofchk: true }],
    ['lose a key', { macspoofchk: true }, {}, {}, {}],
    ['keep a key that was added manually', {}, { mtu: 1400 }, { macspoofchk: true }, { mtu: 1400, macspoofchk: true }],
    ['stay without a key that was removed manually', { mtu: 1500 }, { mtu: undefined }, { mtu: 9000 }, {}],
    ['keep an overridden key that the configuration removes', { mtu: 1500 }, { mtu: 1400 }, {}, { mtu: 1400 }],
    ['follow a new ipam', buildIpam('a'), {}, buildIpam('b'), buildIpam('b')],
    [
      'keep an overridden ipam in its entirety',
      buildIpam('a'),
      buildIpam('a', { gateway: 'g' }),
      buildIpam('b'),
      buildIpam('a', { gateway: 'g' }),
    ],
  ]) {
    it(title, () => {
      const fixture = createWebFixture('shop', withOptions(before)).editEpgNad('web', { cni: overrides });
      assert.deepEqual(fixture.configureNetwork(withOptions(configured)).sync().getNad('web').cni, {
        ...FIXED,
        ...expected,
      });
      assert.deepEqual(getAppliedOptions(fixture), configured);
    });
  }

  for (const appliedOptions of [undefined, 'nonsense', '[]']) {
    it(`are unchanged if aci-applied-options is ${appliedOptions}, and the NAD gets a valid annotation`, () => {
      const annotations = { 'aci-applied-options': appliedOptions };
      const fixture = new PlanFixture().addEpg('web', 101).addCiscoNad('web', 101, { annotations, cni: { mtu: 9000 } });
      assert.deepEqual(fixture.sync().getNad('web').cni, { ...FIXED, mtu: 9000 });
      assert.deepEqual(getAppliedOptions(fixture), DEFAULT_OPTIONS);
    });
  }

  it('are set to the configured options on reset', () => {
    const edit = { cni: { mtu: 1400, portIsolation: true }, annotations: { 'aci-applied-options': 'reset' } };
    const fixture = createWebFixture().editEpgNad('web', edit).sync();
    assert.deepEqual(fixture.getNad('web').cni, { ...FIXED, ...DEFAULT_OPTIONS });
    assert.deepEqual(getAppliedOptions(fixture), DEFAULT_OPTIONS);
  });

  it('are unchanged, as is aci-applied-options, while the merge result is invalid; the VLAN is still updated', () => {
    const fixture = createWebFixture('shop', withOptions({ mtu: 1500 })).editEpgNad('web', {
      cni: { hairpinMode: true },
    });
    fixture
      .configureNetwork(withOptions({ mtu: 9000, promiscMode: true }))
      .attachEpg('web', 102)
      .reconcile();
    assert.deepEqual(fixture.getNad('web').cni, { ...FIXED, vlan: 102, mtu: 1500, hairpinMode: true });
    assert.deepEqual([getAppliedOptions(fixture), fixture.problems], [{ mtu: 1500 }, ['shop/web InvalidOptions']]);

    fixture.editEpgNad('web', { cni: { hairpinMode: undefined } }).reconcile();
    assert.deepEqual(fixture.getNad('web').cni, { ...FIXED, vlan: 102, mtu: 9000, promiscMode: true });
    assert.deepEqual(fixture.problems, []);
  });
});
