import assert from 'node:assert/strict';
import { BRIDGE, DEFAULT_OPTIONS, LOCALNET, resolveNadName, PlanFixture, createWebFixture } from './fixture.ts';

const TWO_NAMESPACES = 'shop, billing';
const buildWritesForBothNamespaces = (verb, reason = '') =>
  ['billing', 'shop'].map((name) => `${verb} ${name}/web ${reason}`.trim());
const WAIT_REASON = 'UpdateWaitsForUsers';

describe('an EPG in several namespaces', () => {
  for (const value of ['shop,billing', 'shop; billing', 'Billing shop', ',shop,,billing;shop ']) {
    it(`gets the same NAD in each of "${value}"`, () => {
      const fixture = new PlanFixture().addEpg('web', 101, value);
      assert.deepEqual([fixture.reconcile(), fixture.problems], [buildWritesForBothNamespaces('create'), []]);
      assert.equal(fixture.getNad('web', 'billing').config, fixture.getNad('web').config);
    });
  }

  for (const [value, writes, problems] of [
    ['shop, billing, lab', ['create lab/web'], []],
    ['shop', ['delete billing/web NamespaceAnnotationModified'], []],
    ['shop, billing, later', [], ['later/web NamespaceMissing']],
    ['shop, billing, l*b', [], ['/web InvalidNamespace']],
    ['shop, bill*ng', ['mark billing/web InvalidNamespace'], ['/web InvalidNamespace', 'billing/web InvalidNamespace']],
  ]) {
    it(`modifies no other namespace when "${TWO_NAMESPACES}" becomes "${value}"`, () => {
      const fixture = createWebFixture(TWO_NAMESPACES).annotateEpg('web', value);
      assert.deepEqual([fixture.reconcile(), fixture.problems], [writes, problems]);
    });
  }

  it('has its unused NAD deleted and its used NAD retained', () => {
    const writes = createWebFixture(TWO_NAMESPACES).startWorkload('web').detachEpg('web').reconcile();
    assert.deepEqual(writes, ['delete billing/web AaepEpgDetached', 'mark shop/web AaepEpgDetached']);
  });

  it('gets its NAD in one namespace even if the name is taken in another', () => {
    const fixture = new PlanFixture()
      .addEpg('web', 101, TWO_NAMESPACES)
      .addCiscoNad('web', 5, { annotations: { 'managed-by': undefined } });
    assert.deepEqual([fixture.reconcile(), fixture.problems], [['create billing/web'], ['shop/web NameTaken']]);
  });

  it('counts once for VLAN ownership', () => {
    const fixture = new PlanFixture().addEpg('web', 101, 'later, shop').addEpg('db', 101, 'billing, lab');
    assert.deepEqual(fixture.reconcile(), ['create shop/web']);
  });

  it('can have different manual overrides in each bridge NAD', () => {
    assert.deepEqual(
      createWebFixture(TWO_NAMESPACES)
        .editEpgNad('web', { cni: { mtu: 1400 } })
        .reconcile(),
      [],
    );
  });
});

describe('a localnet NAD', () => {
  const createLocalnetFixture = () => createWebFixture(TWO_NAMESPACES, LOCALNET);
  const listConfigValues = (fixture, key) => [...fixture.nads.values()].map(({ cni }) => cni[key]);

  it("has OVN-Kubernetes's config, with one network name for the binding", () => {
    const fixture = createLocalnetFixture();
    for (const namespace of ['shop', 'billing']) {
      assert.deepEqual(fixture.getNad('web', namespace).cni, {
        cniVersion: '0.3.1',
        name: 'prod-shop-web-1a3d895e205053a7',
        type: 'ovn-k8s-cni-overlay',
        topology: 'localnet',
        physicalNetworkName: 'aci',
        vlanID: 101,
        mtu: 1500,
        netAttachDefName: `${namespace}/prod-shop-web-1a3d895e205053a7`,
      });
    }
  });

  for (const [key, value, change] of [
    ['vlanID', 102, (fixture) => fixture.attachEpg('web', 102)],
    ['mtu', 9000, (fixture) => fixture.configureNetwork({ ...LOCALNET, options: { mtu: 9000 } })],
    ['physicalNetworkName', 'other', (fixture) => fixture.configureNetwork({ ...LOCALNET, physicalNetwork: 'other' })],
  ]) {
    it(`gets a new ${key} immediately while its network is unused`, () => {
      const fixture = change(createLocalnetFixture());
      assert.deepEqual(
        [fixture.reconcile(), listConfigValues(fixture, key)],
        [buildWritesForBothNamespaces('update'), [value, value]],
      );
    });

    it(`defers a new ${key}, in every namespace, until its network's consumers stop`, () => {
      const fixture = createLocalnetFixture().startWorkload('web');
      const { config } = fixture.getNad('web', 'billing');
      assert.deepEqual(
        change(fixture).annotateEpg('web', `${TWO_NAMESPACES}, lab`).reconcile(),
        buildWritesForBothNamespaces('mark', WAIT_REASON),
      );
      assert.equal(fixture.getNad('web', 'billing').config, config);
      assert.deepEqual(fixture.problems, [
        `billing/web ${WAIT_REASON}`,
        `lab/web ${WAIT_REASON}`,
        `shop/web ${WAIT_REASON}`,
      ]);
      assert.deepEqual(fixture.reconcile(), []);
      assert.deepEqual(fixture.stopWorkload().reconcile(), [
        'create lab/web',
        ...buildWritesForBothNamespaces('update'),
      ]);
      assert.deepEqual([listConfigValues(fixture, key), fixture.problems], [[value, value, value], []]);
    });
  }

  it('gets a namespace and a custom name while in use, because neither edits the network', () => {
    const writes = createLocalnetFixture()
      .startWorkload('web')
      .annotateEpg('web', `${TWO_NAMESPACES}, lab`, 'x')
      .reconcile();
    assert.deepEqual(writes, ['create lab/web', ...buildWritesForBothNamespaces('update')]);
  });

  it('waits for the consumers of an orphaned NAD', () => {
    const writes = createLocalnetFixture().startWorkload('web').addEpg('web', 102, 'billing').reconcile();
    assert.deepEqual(writes, [`mark billing/web ${WAIT_REASON}`, 'mark shop/web NamespaceAnnotationModified']);
  });

  it('waits for the consumers of a third-party copy', () => {
    const fixture = createLocalnetFixture().startWorkload('web', 'vm', { namespace: 'lab' });
    fixture.storeNad({ ...fixture.getNad('web'), namespace: 'lab' });
    assert.deepEqual(fixture.attachEpg('web', 102).reconcile(), buildWritesForBothNamespaces('mark', WAIT_REASON));
  });

  it('does not wait for a stopped VM or a Deployment, and has the precondition that no pod starts in the meantime', () => {
    const fixture = createLocalnetFixture()
      .startWorkload('web', 'vm', { kind: 'VirtualMachine' })
      .startWorkload('web', 'app', { kind: 'Deployment' });
    assert.deepEqual(fixture.attachEpg('web', 102).reconcile(), buildWritesForBothNamespaces('update'));
    for (const { consumerPreconditions } of fixture.actions)
      assert.deepEqual(consumerPreconditions, [...fixture.nads.keys()].sort());
  });

  it('waits for a VM instance', () => {
    const fixture = createLocalnetFixture().startWorkload('web', 'vm', { kind: 'VirtualMachineInstance' });
    assert.deepEqual(fixture.attachEpg('web', 102).reconcile(), buildWritesForBothNamespaces('mark', WAIT_REASON));
  });

  it('waits for an unused copy whose config would conflict, and names it', () => {
    const fixture = createLocalnetFixture();
    fixture.storeNad({ ...fixture.getNad('web'), namespace: 'lab' });
    assert.deepEqual(
      [fixture.reconcile(), fixture.attachEpg('web', 102).reconcile()],
      [[], buildWritesForBothNamespaces('mark', WAIT_REASON)],
    );
    assert.match(
      fixture.getProblemMessage(WAIT_REASON),
      /^NAD lab\/prod-shop-web-\w+ is part of the same network.* Delete that NAD/,
    );
    assert.deepEqual(
      fixture.editEpgNad('web', { cni: { vlanID: 102 } }, 'lab').reconcile(),
      buildWritesForBothNamespaces('update'),
    );
  });

  it('is updated only after an orphaned NAD has been deleted, and is not marked in the meantime', () => {
    const fixture = createLocalnetFixture().addEpg('web', 102, 'billing').sync();
    assert.deepEqual(
      fixture.actions.map(({ action }) => action),
      ['delete', 'update'],
    );
  });

  it('waits while consumers cannot be listed', () => {
    const fixture = Object.assign(createLocalnetFixture().attachEpg('web', 102), { canListConsumers: false });
    assert.deepEqual(fixture.reconcile(), buildWritesForBothNamespaces('mark', WAIT_REASON));
  });

  it('is in sync again when the change is reverted, and keeps its VLAN against an older binding', () => {
    const fixture = createLocalnetFixture()
      .startWorkload('web')
      .configureNetwork({ ...LOCALNET, physicalNetwork: 'other' })
      .sync();
    assert.deepEqual(fixture.addEpg('db', 101, 'lab', { modTs: 'never' }).reconcile(), []);
    assert.deepEqual(fixture.configureNetwork(LOCALNET).reconcile(), buildWritesForBothNamespaces('update'));
  });

  it('is overridden and reset together with its entire network', () => {
    const fixture = createLocalnetFixture()
      .editEpgNad('web', { cni: { mtu: 1400 } })
      .annotateEpg('web', `${TWO_NAMESPACES}, lab`)
      .sync();
    assert.deepEqual(listConfigValues(fixture, 'mtu'), [1400, 1400, 1400]);
    fixture.editEpgNad('web', { annotations: { 'aci-applied-options': 'reset' } }, 'lab').reconcile();
    assert.deepEqual(listConfigValues(fixture, 'mtu'), [1500, 1500, 1500]);
  });

  it('keeps a reset pending while its network must wait', () => {
    const reset = { annotations: { 'aci-applied-options': 'reset' } };
    const fixture = createLocalnetFixture()
      .startWorkload('web')
      .editEpgNad('web', { cni: { mtu: 1400 } })
      .editEpgNad('web', reset, 'billing')
      .sync();
    assert.deepEqual(listConfigValues(fixture.stopWorkload().sync(), 'mtu'), [1500, 1500]);
  });

  it("does not join another EPG's network of the same name", () => {
    const fixture = new PlanFixture()
      .configureNetwork(LOCALNET)
      .addEpg('T/a_/b', 101, 'shop')
      .addEpg('T/a/_b', 102, 'lab');
    assert.deepEqual([fixture.reconcile(), fixture.problems], [['create lab/_b'], ['shop/b NameTaken']]);
  });
});

describe('a change of network_type', () => {
  const bridge = { ...BRIDGE, bridgeResource: true };

  for (const [from, to] of [
    [bridge, LOCALNET],
    [LOCALNET, bridge],
  ]) {
    it(`from ${from.type} waits for the consumers, and then produces the content of a new NAD`, () => {
      const fixture = createWebFixture(TWO_NAMESPACES, from).startWorkload('web').configureNetwork(to);
      // A new localnet NAD joins the network whose update is waiting, so it waits too.
      const [earlyWrites, lateWrites] = to.type === 'bridge' ? [['create lab/web'], []] : [[], ['create lab/web']];
      assert.deepEqual(fixture.annotateEpg('web', `${TWO_NAMESPACES}, lab`).reconcile(), [
        ...earlyWrites,
        ...buildWritesForBothNamespaces('mark', WAIT_REASON),
      ]);
      assert.deepEqual(fixture.stopWorkload().reconcile(), [...lateWrites, ...buildWritesForBothNamespaces('update')]);
      const [changed, expected] = [fixture.getNad('web'), createWebFixture(TWO_NAMESPACES, to).getNad('web')];
      // Only an update records when the NAD gained its resource.
      const { 'aci-placement-changed-at': changedAt, ...annotations } = changed.annotations;
      assert.deepEqual([changed.cni, annotations], [expected.cni, expected.annotations]);
      assert.equal(changedAt !== undefined, to.type === 'bridge');
    });
  }

  it("carries over none of the other kind's keys", () => {
    const { cni } = createWebFixture('shop', LOCALNET)
      .editEpgNad('web', { cni: { mtu: 1400 } })
      .configureNetwork(BRIDGE)
      .sync()
      .getNad('web');
    assert.deepEqual(cni, {
      cniVersion: '0.3.1',
      name: resolveNadName('web'),
      type: 'bridge',
      bridge: 'br-vm',
      vlan: 101,
      ...DEFAULT_OPTIONS,
    });
  });
});
