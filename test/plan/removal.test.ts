import assert from 'node:assert/strict';
import {
  AAEP,
  GRACE_PERIOD_MS,
  KUBEAPI_VLAN,
  PlanFixture,
  START_TIME,
  createWebFixture,
  buildNamespace,
} from './fixture.ts';

const createMonitorRemover = (wasDeletionObserved, isCrdRetained) => (fixture) =>
  (fixture.monitor = { kind: 'absent', wasDeletionObserved, isCrdRetained });
const setNewIdentifier = (fixture) => Object.assign(fixture.rules, { identifier: 'new' }) && fixture;
const DANGLING = { state: 'missing-target' };
const filterWebLines = (lines) => lines.filter((line) => line.includes('shop/web'));

/** In order of precedence. Where possible, a case also sets up the cause of a later case. */
const REMOVAL_CASES = [
  ["the monitor's deletion was observed", 'CRDeleted', 'now', createMonitorRemover(true, true)],
  ['the monitor was deleted with its CRD', 'MonitorMissing', 'later', createMonitorRemover(true, false)],
  [
    'there is no monitor',
    'MonitorMissing',
    'later',
    (fixture) => createMonitorRemover(false, true)(fixture.detachEpg('web')),
  ],
  [
    'the monitor lists another AAEP',
    'AaepRemovedFromCR',
    'now',
    (fixture) => fixture.attachEpg('x', 5, { aaep: 'B' }).setMonitoredAaeps('B'),
  ],
  [
    'the monitor lists no AAEP',
    'AaepRemovedFromCR',
    'now',
    (fixture) => fixture.setMonitoredAaeps().aaeps.delete(AAEP),
  ],
  [
    'the monitor lists an AAEP that is not visible in APIC',
    'AaepRemovedFromCR',
    'later',
    (fixture) => fixture.attachEpg('x', 5, { aaep: 'B' }).detachEpg('web').setMonitoredAaeps('B', 'OCP_AEP'),
  ],
  [
    'the AAEP is not visible in APIC',
    'AaepNotFound',
    'later',
    (fixture) => fixture.removeEpg('web').aaeps.delete(AAEP),
  ],
  ['the binding was deleted', 'AaepEpgDetached', 'now', (fixture) => fixture.detachEpg('web')],
  [
    'the binding and the EPG were deleted',
    'AaepEpgDetached',
    'now',
    (fixture) => setNewIdentifier(fixture).detachEpg('web').removeEpg('web'),
  ],
  [
    'the EPG was deleted and the binding is dangling',
    'EpgDeleted',
    'now',
    (fixture) => fixture.removeEpg('web').attachEpg('web', '', DANGLING),
  ],
  [
    'the EPG is not visible in APIC',
    'EpgNotFound',
    'later',
    (fixture) => setNewIdentifier(fixture).removeEpg('web').attachEpg('web', 'unknown'),
  ],
  [
    'the EPG of an unformed binding is not visible in APIC',
    'EpgNotFound',
    'later',
    (fixture) => fixture.removeEpg('web').attachEpg('web', 101, { state: 'unformed' }),
  ],
  [
    'the identifier has changed',
    'IdentifierChanged',
    'later',
    (fixture) => setNewIdentifier(fixture).annotateEpg('web').attachEpg('web', ''),
  ],
  [
    'the identifier has changed and another EPG owns the VLAN',
    'IdentifierChanged',
    'later',
    (fixture) => setNewIdentifier(fixture.addEpg('db', 102).sync()).attachEpg('web', 102),
  ],
  ['the encap is invalid', 'InvalidVlan', 'later', (fixture) => fixture.attachEpg('web', 'unknown').annotateEpg('web')],
  ['the annotation is invalid', 'InvalidNamespace', 'later', (fixture) => fixture.addEpg('web', KUBEAPI_VLAN, 'sh*p')],
  ['the annotation is empty', 'InvalidNamespace', 'later', (fixture) => fixture.annotateEpg('web', '')],
  [
    'the annotation was removed',
    'NamespaceAnnotationRemoved',
    'now',
    (fixture) => fixture.annotateEpg('web').attachEpg('web', KUBEAPI_VLAN),
  ],
  [
    'only the custom name is left',
    'NamespaceAnnotationRemoved',
    'now',
    (fixture) => fixture.annotateEpg('web', undefined, 'x'),
  ],
  [
    'the annotation lists another namespace',
    'NamespaceAnnotationModified',
    'now',
    (fixture) => fixture.addEpg('web', KUBEAPI_VLAN, 'lab'),
  ],
  [
    'the annotation lists a missing namespace',
    'NamespaceAnnotationModified',
    'now',
    (fixture) => fixture.annotateEpg('web', 'later'),
  ],
  [
    'the VLAN is kubeapi_vlan',
    'AaepEpgAttachedWithVlanInUse',
    'now',
    (fixture) => fixture.attachEpg('web', KUBEAPI_VLAN),
  ],
  [
    'another EPG owns the VLAN',
    'AaepEpgAttachedWithOverlappingVlan',
    'now',
    (fixture) => fixture.addEpg('db', 102).sync().attachEpg('web', 102),
  ],
];

describe('an orphaned NAD', () => {
  for (const [title, reason, timing, arrange] of REMOVAL_CASES) {
    it(`is deleted ${timing === 'now' ? 'immediately' : 'after the grace period'} as ${reason} if ${title}`, () => {
      const fixture = createWebFixture();
      arrange(fixture);
      if (timing === 'later') {
        assert.deepEqual(filterWebLines(fixture.reconcile()), [`mark shop/web ${reason}`]);
        assert.deepEqual(filterWebLines(fixture.problems), [`shop/web ${reason}`]);
        assert.deepEqual(fixture.advanceClock(GRACE_PERIOD_MS - 1).reconcile(), []);
        fixture.advanceClock(1);
      }
      assert.deepEqual(filterWebLines(fixture.reconcile()), [`delete shop/web ${reason}`]);
    });

    it(`is retained while in use if ${title}`, () => {
      const fixture = createWebFixture().startWorkload('web', 'stopped', { kind: 'VirtualMachine' });
      arrange(fixture);
      assert.deepEqual(filterWebLines(fixture.reconcile()), [`mark shop/web ${reason}`]);
      const { annotations } = fixture.getNad('web');
      assert.deepEqual([annotations['aci-sync-status'], annotations['aci-sync-reason']], ['out-of-sync', reason]);
      assert.deepEqual(fixture.events, [`Warning ${reason}`]);
      assert.match(fixture.actions.at(-1).events[0].message, /in use by VirtualMachine shop\/stopped/);
      assert.deepEqual(fixture.advanceClock(10 * GRACE_PERIOD_MS).reconcile(), []);
      assert.deepEqual(filterWebLines(fixture.stopWorkload('stopped').reconcile()), [`delete shop/web ${reason}`]);
    });
  }

  it('counts as in use while consumers cannot be listed', () => {
    const fixture = Object.assign(createWebFixture().detachEpg('web'), { canListConsumers: false });
    assert.deepEqual(fixture.reconcile(), ['mark shop/web AaepEpgDetached']);
    assert.match(fixture.getProblemMessage('AaepEpgDetached'), /cannot be listed \(403\)/);
  });

  it('keeps the reason CRDeleted across a restart', () => {
    const fixture = createWebFixture().startWorkload('web');
    createMonitorRemover(true, true)(fixture);
    createMonitorRemover(false, true)(fixture.sync());
    assert.deepEqual(fixture.stopWorkload().reconcile(), ['delete shop/web CRDeleted']);
  });

  it('is restored, with a Normal event, once it is desired again', () => {
    const fixture = createWebFixture();
    const before = fixture.getNad('web').annotations;
    assert.deepEqual(fixture.removeEpg('web').sync().annotateEpg('web', 'shop').reconcile(), ['update shop/web']);
    assert.deepEqual([fixture.getNad('web').annotations, fixture.events], [before, ['Normal BackInSync']]);
  });

  it('is desired again once its EPG is annotated for the new identifier', () => {
    const fixture = setNewIdentifier(createWebFixture()).annotateEpg('web').sync().annotateEpg('web', 'shop').sync();
    assert.deepEqual([fixture.getNad('web').annotations['cno-identifier'], fixture.problems], ['new', []]);
  });

  it('is skipped in a terminating namespace', () => {
    const fixture = createWebFixture().detachEpg('web');
    fixture.namespaces.set('shop', buildNamespace('terminating'));
    assert.deepEqual(fixture.reconcile(), []);
  });

  it('is not deleted again while a third-party finalizer blocks its deletion', () => {
    const fixture = createWebFixture().editEpgNad('web', { deleting: true }).detachEpg('web');
    assert.deepEqual([fixture.reconcile(), fixture.reconcile()], [['mark shop/web AaepEpgDetached'], []]);
  });
});

describe('the grace period', () => {
  const getStaleSince = (fixture) => fixture.getNad('web').annotations['aci-stale-since'];

  it("starts at the NAD's aci-stale-since, and the plan reports when it ends", () => {
    const fixture = createWebFixture().removeEpg('web').sync().advanceClock(5000).sync();
    assert.deepEqual(
      [getStaleSince(fixture), fixture.lastPlan.nextGracePeriodEnd],
      ['2026-03-01T12:00:00.000Z', START_TIME + GRACE_PERIOD_MS],
    );
    assert.match(fixture.getProblemMessage('EpgNotFound'), /will be deleted at 2026-03-01T12:20:00/);
  });

  it('wakes the daemon only once for a NAD in use', () => {
    assert.equal(
      createWebFixture().startWorkload('web').removeEpg('web').sync().advanceClock(GRACE_PERIOD_MS).sync().lastPlan
        .nextGracePeriodEnd,
      undefined,
    );
  });

  it('continues when one unconfirmed removal reason follows another', () => {
    const fixture = createWebFixture().removeEpg('web').sync().advanceClock(GRACE_PERIOD_MS).annotateEpg('web', 'sh*p');
    assert.deepEqual(fixture.reconcile(), ['delete shop/web InvalidNamespace']);
  });

  it('ends when the removal is confirmed', () => {
    assert.deepEqual(createWebFixture().removeEpg('web').sync().detachEpg('web').reconcile(), [
      'delete shop/web AaepEpgDetached',
    ]);
  });

  for (const timestamp of ['', '1', 'yesterday', '2020-01-01', '2020-13-01T00:00:00Z']) {
    it(`restarts if aci-stale-since is "${timestamp}"`, () => {
      const fixture = createWebFixture().removeEpg('web').sync().advanceClock(GRACE_PERIOD_MS);
      fixture.editEpgNad('web', { annotations: { 'aci-stale-since': timestamp } }).reconcile();
      assert.deepEqual([getStaleSince(fixture), fixture.events], ['2026-03-01T12:20:00.000Z', []]);
    });
  }
});

describe('the mass-deletion circuit breaker', () => {
  function createFixtureWithOrphans(orphanCount, managedCount, orphanNad = (fixture, epg) => fixture.detachEpg(epg)) {
    const fixture = new PlanFixture();
    for (let index = 0; index < managedCount; index++) fixture.addEpg(`e${index}`, 100 + index);
    fixture.reconcile();
    for (let index = 0; index < orphanCount; index++) orphanNad(fixture, `e${index}`);
    return fixture;
  }
  const reconcileAndListVerbs = (fixture) => fixture.reconcile().map((line) => line.split(' ')[0]);

  for (const [orphanCount, managedCount, verb] of [
    [10, 10, 'delete'],
    [11, 11, 'mark'],
    [11, 21, 'mark'],
    [11, 22, 'delete'],
  ]) {
    it(`${verb === 'mark' ? 'trips for' : 'does not trip for'} ${orphanCount} of ${managedCount} NADs`, () => {
      assert.deepEqual(
        reconcileAndListVerbs(createFixtureWithOrphans(orphanCount, managedCount)),
        Array(orphanCount).fill(verb),
      );
    });
  }

  it('retains the NADs for the grace period', () => {
    const fixture = createFixtureWithOrphans(11, 11).sync();
    assert.deepEqual(
      [
        reconcileAndListVerbs(fixture.advanceClock(GRACE_PERIOD_MS - 1)),
        reconcileAndListVerbs(fixture.advanceClock(1)),
      ],
      [[], Array(11).fill('delete')],
    );
  });

  it('counts unconfirmed removals too', () => {
    const fixture = createFixtureWithOrphans(11, 11, (fixture, epg) =>
      epg === 'e0' ? fixture.detachEpg(epg) : fixture.removeEpg(epg),
    );
    assert.deepEqual(reconcileAndListVerbs(fixture), Array(11).fill('mark'));
  });

  it('counts each AAEP separately', () => {
    const fixture = createFixtureWithOrphans(0, 30)
      .addEpg('web', 5, 'shop', { aaep: 'B' })
      .setMonitoredAaeps(AAEP, 'B')
      .sync();
    fixture.aaeps.set(AAEP, []);
    assert.deepEqual(reconcileAndListVerbs(fixture.detachEpg('web', 'B')), ['delete', ...Array(30).fill('mark')]);
  });

  it('does not apply to explicit removals', () => {
    assert.deepEqual(
      reconcileAndListVerbs(createFixtureWithOrphans(0, 11).setMonitoredAaeps()),
      Array(11).fill('delete'),
    );
  });

  it('stays tripped for its NADs even if enough are desired again', () => {
    assert.deepEqual(reconcileAndListVerbs(createFixtureWithOrphans(11, 11).sync().attachEpg('e0', 100)), ['update']);
  });

  it('preserves the VLAN precedence of the NADs that it retains', () => {
    const fixture = createFixtureWithOrphans(11, 11, (fixture, epg) => fixture.annotateEpg(epg)).addEpg('web', 100);
    assert.deepEqual(reconcileAndListVerbs(fixture), Array(11).fill('mark'));
  });
});
