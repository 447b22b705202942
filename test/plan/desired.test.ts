import assert from 'node:assert/strict';
import { expandEpgDn, KUBEAPI_VLAN, resolveNadName, PlanFixture, createWebFixture, buildNamespace } from './fixture.ts';

describe('which bindings get a NAD', () => {
  const CREATED = [['create shop/web'], []];
  const buildRejectedResult = (problem) => [[], problem ? [problem] : []];

  for (const [title, arrange, [writes, problems]] of [
    ['an annotated EPG gets one', (fixture) => fixture.addEpg('web', 101), CREATED],
    ['the annotation is trimmed and lower-cased', (fixture) => fixture.addEpg('web', 101, ' Shop\n'), CREATED],
    ['VLAN 1 gets one', (fixture) => fixture.addEpg('web', 1), CREATED],
    ['VLAN 4094 gets one', (fixture) => fixture.addEpg('web', 4094), CREATED],
    [
      'an EPG with no annotation gets none',
      (fixture) => fixture.annotateEpg('web').attachEpg('web', 101),
      buildRejectedResult(),
    ],
    [
      'a custom name alone is not enough',
      (fixture) => fixture.annotateEpg('web', undefined, 'x').attachEpg('web', 101),
      buildRejectedResult(),
    ],
    ['an EPG with no binding gets none', (fixture) => fixture.annotateEpg('web', 'shop'), buildRejectedResult()],
    [
      'an AAEP that is not monitored gives none',
      (fixture) => fixture.addEpg('web', 101, 'shop', { aaep: 'OTHER' }),
      buildRejectedResult(),
    ],
    [
      'a missing namespace is waited for',
      (fixture) => fixture.addEpg('web', 101, 'later'),
      buildRejectedResult('later/web NamespaceMissing'),
    ],
    [
      'a terminating namespace is waited for',
      (fixture) => fixture.addEpg('web', 101).namespaces.set('shop', buildNamespace('terminating')),
      buildRejectedResult('shop/web NamespaceMissing'),
    ],
    [
      'an empty annotation is reported',
      (fixture) => fixture.addEpg('web', 101, ' '),
      buildRejectedResult('/web InvalidNamespace'),
    ],
    [
      'an invalid namespace name is reported',
      (fixture) => fixture.addEpg('web', 101, 'a_b'),
      buildRejectedResult('/web InvalidNamespace'),
    ],
    ...['unknown', 'vlan-0', 'vlan-4095', 'vxlan-101', ''].map((encap) => [
      `the encap "${encap}" is reported`,
      (fixture) => fixture.addEpg('web', encap),
      buildRejectedResult('shop/web InvalidVlan'),
    ]),
    [
      'a binding on kubeapi_vlan gets none',
      (fixture) => fixture.addEpg('web', KUBEAPI_VLAN),
      buildRejectedResult('shop/web AaepEpgAttachedWithVlanInUse'),
    ],
    [
      'an unmanaged NAD keeps its name',
      (fixture) => fixture.addEpg('web', 101).addCiscoNad('web', 5, { annotations: { 'managed-by': undefined } }),
      buildRejectedResult('shop/web NameTaken'),
    ],
  ]) {
    it(title, () => {
      const fixture = new PlanFixture();
      arrange(fixture);
      assert.deepEqual(fixture.reconcile(), writes);
      assert.deepEqual(fixture.problems, problems);
    });
  }

  it('creates a NAD once its namespace is created', () => {
    const fixture = new PlanFixture().addEpg('web', 101, 'later').sync();
    fixture.namespaces.set('later', buildNamespace('active'));
    assert.deepEqual(fixture.reconcile(), ['create later/web']);
  });

  it('gives an EPG on two AAEPs a NAD for each', () => {
    const fixture = createWebFixture().attachEpg('web', 101, { aaep: 'B' }).setMonitoredAaeps('OCP_AAEP', 'B').sync();
    assert.deepEqual([...fixture.nads.keys()], [`shop/${resolveNadName('web')}`, `shop/${resolveNadName('web', 'B')}`]);
  });

  for (const [containers, vlan] of [
    [['gen-a', 'gen-default'], 102],
    [['gen-default', 'gen-a'], 101],
    [['gen-z', 'gen-b'], 102],
  ]) {
    it(`uses VLAN ${vlan} of the bindings under ${containers.join(' (101) and ')} (102)`, () => {
      const fixture = new PlanFixture().annotateEpg('web', 'shop');
      containers.forEach((container, index) => fixture.attachEpg('web', 101 + index, { container }));
      assert.deepEqual(fixture.reconcile(), ['create shop/web']);
      assert.equal(fixture.getNad('web').cni.vlan, vlan);
    });
  }

  it('gives a colliding name to only one EPG, and to the other once the first is detached', () => {
    const fixture = new PlanFixture().addEpg('T/a_/b', 101).addEpg('T/a/_b', 102);
    assert.deepEqual(fixture.reconcile(), ['create shop/_b']);
    assert.deepEqual(fixture.problems, ['shop/b NameTaken']);
    assert.deepEqual(fixture.detachEpg('T/a/_b').reconcile(), ['create shop/b', 'delete shop/_b AaepEpgDetached']);
  });
});

describe('the owner of a VLAN', () => {
  const OUT_OF_SYNC = { annotations: { 'aci-sync-status': 'out-of-sync' } };
  const withModTs = (modTs) => ({ modTs });
  const listVlan101Owners = (fixture) =>
    [...fixture.sync().nads.values()]
      .filter(({ annotations }) => annotations.vlan === '101' && annotations['aci-sync-status'] === 'in-sync')
      .map(({ owner }) => owner.epg);

  // Unless a case changes it, `a` is older than `b` and has the lower DN.
  for (const [title, arrange, expectedOwner] of [
    ['is the older binding', (fixture) => fixture.attachEpg('a', 101), 'b'],
    [
      'is the older binding, compared as an instant and not as a string',
      (fixture) =>
        fixture
          .attachEpg('a', 101, withModTs('2026-01-01T05:00:00.000-07:00'))
          .attachEpg('b', 101, withModTs('2026-01-01T11:00:00+00:00')),
      'b',
    ],
    ['is a binding that was never modified', (fixture) => fixture.attachEpg('b', 101, withModTs('never')), 'b'],
    [
      'is the lower DN at the same instant',
      (fixture) =>
        fixture
          .attachEpg('b', 101, withModTs('2026-01-01T10:00:00Z'))
          .attachEpg('a', 101, withModTs('2026-01-01T12:00:00+02:00')),
      'a',
    ],
    ['is the EPG with any NAD, even if the other is older', (fixture) => fixture.addCiscoNad('b', 300), 'b'],
    [
      'is the EPG with a NAD on that VLAN, rather than on another',
      (fixture) => fixture.addCiscoNad('a', 300).addCiscoNad('b', 101, OUT_OF_SYNC),
      'b',
    ],
    [
      'is the EPG whose NAD is in sync',
      (fixture) => fixture.addCiscoNad('a', 101, OUT_OF_SYNC).addCiscoNad('b', 101),
      'b',
    ],
    ['is the older of two that are in sync', (fixture) => fixture.addCiscoNad('a', 101).addCiscoNad('b', 101), 'a'],
    [
      'is determined by the vlan annotation, not the config',
      (fixture) => fixture.addCiscoNad('a', 300, { cni: { vlan: 101 } }).addCiscoNad('b', 101, { cni: { vlan: 300 } }),
      'b',
    ],
    ['is not an EPG without the annotation', (fixture) => fixture.annotateEpg('a'), 'b'],
    ['is not an EPG that waits for its namespace', (fixture) => fixture.annotateEpg('a', 'later'), 'b'],
    ['may be in another namespace', (fixture) => fixture.annotateEpg('a', 'lab'), 'a'],
  ]) {
    it(title, () => {
      const fixture = new PlanFixture().addEpg('a', 101).addEpg('b', 101);
      arrange(fixture);
      assert.deepEqual(listVlan101Owners(fixture), [expandEpgDn(expectedOwner)]);
    });
  }

  it('is named in the problem of the conflicting binding', () => {
    const fixture = createWebFixture().addEpg('db', 101).sync();
    assert.deepEqual(fixture.problems, ['shop/db AaepEpgAttachedWithOverlappingVlan']);
    assert.match(fixture.getProblemMessage('AaepEpgAttachedWithOverlappingVlan'), /Prod\/shop\/web owns VLAN 101/);
  });

  it('is replaced by the next binding when it is detached', () => {
    const fixture = createWebFixture().addEpg('db', 101).addEpg('cache', 101).detachEpg('web');
    assert.deepEqual(fixture.reconcile(), ['create shop/db', 'delete shop/web AaepEpgDetached']);
  });

  it('is replaced immediately even if its NAD is retained', () => {
    const fixture = createWebFixture().startWorkload('web').addEpg('db', 101).detachEpg('web');
    assert.deepEqual(fixture.reconcile(), ['create shop/db', 'mark shop/web AaepEpgDetached']);
  });

  it('does not regain the VLAN from its replacement', () => {
    const fixture = createWebFixture().startWorkload('web').addEpg('db', 101).annotateEpg('web').sync();
    fixture.annotateEpg('web', 'shop').reconcile();
    assert.deepEqual(fixture.states, ['shop/db in-sync', 'shop/web AaepEpgAttachedWithOverlappingVlan']);
  });

  it('lets two EPGs swap VLANs, even if older bindings wait for both', () => {
    const fixture = createWebFixture()
      .addEpg('db', 102)
      .sync()
      .addEpg('x', 101)
      .addEpg('y', 102)
      .attachEpg('web', 102)
      .attachEpg('db', 101);
    assert.deepEqual(fixture.reconcile(), ['update shop/db', 'update shop/web']);
    assert.deepEqual([fixture.getNad('web').cni.vlan, fixture.getNad('db').cni.vlan], [102, 101]);
  });

  for (const [reason, causeUnconfirmedRemoval] of [
    ['EpgNotFound', (fixture) => fixture.removeEpg('web')],
    ['InvalidNamespace', (fixture) => fixture.annotateEpg('web', 'sh*p')],
    ['InvalidVlan', (fixture) => fixture.attachEpg('web', 'unknown')],
  ]) {
    it(`keeps its precedence during ${reason}, until the grace period ends`, () => {
      const fixture = causeUnconfirmedRemoval(createWebFixture().addEpg('db', 101));
      assert.deepEqual(fixture.reconcile(), [`mark shop/web ${reason}`]);
      assert.deepEqual(fixture.advanceClock(60_000).reconcile(), []);
      assert.deepEqual(fixture.advanceClock(19 * 60_000).reconcile(), ['create shop/db', `delete shop/web ${reason}`]);
    });
  }

  it('keeps its precedence during an unconfirmed removal over an older binding with a retained NAD', () => {
    const fixture = new PlanFixture()
      .addEpg('db', 101)
      .addEpg('web', 101)
      .addCiscoNad('web', 101)
      .addCiscoNad('db', 101, OUT_OF_SYNC)
      .startWorkload('db');
    assert.deepEqual(fixture.sync().removeEpg('web').sync().states, [
      'shop/db AaepEpgAttachedWithOverlappingVlan',
      'shop/web EpgNotFound',
    ]);
    assert.deepEqual(fixture.annotateEpg('web', 'shop').sync().states, [
      'shop/db AaepEpgAttachedWithOverlappingVlan',
      'shop/web in-sync',
    ]);
  });

  it('gains no precedence from an unconfirmed removal', () => {
    const fixture = new PlanFixture()
      .addEpg('db', 101)
      .addEpg('web', 101)
      .addCiscoNad('web', 101)
      .addCiscoNad('db', 101, OUT_OF_SYNC);
    fixture
      .startWorkload('db')
      .sync()
      .removeEpg('db')
      .removeEpg('web')
      .sync()
      .annotateEpg('db', 'shop')
      .annotateEpg('web', 'shop');
    assert.deepEqual(fixture.sync().states, ['shop/db AaepEpgAttachedWithOverlappingVlan', 'shop/web in-sync']);
  });

  it("causes no other EPG's NAD to be deleted while its encap is invalid", () => {
    const fixture = createWebFixture().addEpg('db', 102).sync().attachEpg('web', 'unknown').attachEpg('db', 101);
    assert.deepEqual(fixture.reconcile(), ['mark shop/web InvalidVlan', 'update shop/db']);
  });
});
