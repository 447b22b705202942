import assert from 'node:assert/strict';
import { computePlan } from '../../src/plan/plan.ts';
import { AAEP, describeAction, expandEpgDn, computeForecast, GRACE_PERIOD_MS, createWebFixture } from './fixture.ts';

const summarizePlan = (input) => {
  const { actions, requiredReads } = computePlan(input);
  return {
    writes: actions.map(describeAction),
    requiredReads: [
      ...requiredReads.aaeps,
      ...new Set([...requiredReads.bindings.values()].map(({ aaep }) => aaep)),
      ...requiredReads.epgs,
      ...(requiredReads.consumers ? ['consumers'] : []),
    ],
  };
};
const buildReadsOnlySummary = (...requiredReads) => ({ writes: [], requiredReads });
const NOTHING_FRESH = { aaeps: new Set(), bindings: new Set(), epgs: new Set(), annotations: false };
const stubStaleUsage = (consumers) => () => ({ kind: 'listed', consumers, fresh: false });

describe('the preconditions of a write', () => {
  const [WEB, DB] = [expandEpgDn('web'), expandEpgDn('db')];
  const moveToOwnedVlan = (fixture) => fixture.addEpg('db', 102).sync().attachEpg('web', 102);

  for (const [reason, arrange, expectedAfterEvent, expectedAfterFullList] of [
    ['AaepRemovedFromCR', (fixture) => fixture.attachEpg('x', 5, { aaep: 'B' }).setMonitoredAaeps('B'), ['B'], []],
    ['AaepNotFound', (fixture) => fixture.aaeps.delete(AAEP), [AAEP], []],
    ['AaepEpgDetached', (fixture) => fixture.detachEpg('web'), [AAEP], []],
    [
      'EpgDeleted',
      (fixture) => fixture.removeEpg('web').attachEpg('web', 101, { state: 'missing-target' }),
      [AAEP, WEB],
      [WEB],
    ],
    ['EpgNotFound', (fixture) => fixture.removeEpg('web'), [AAEP, WEB], [WEB]],
    ['NamespaceAnnotationRemoved', (fixture) => fixture.annotateEpg('web'), [AAEP, WEB], [WEB]],
    ['a custom name without a namespace', (fixture) => fixture.annotateEpg('web', undefined, 'x'), [AAEP, WEB], [WEB]],
    ['NamespaceAnnotationModified', (fixture) => fixture.annotateEpg('web', 'later'), [AAEP, WEB], [WEB]],
    ['AaepEpgAttachedWithOverlappingVlan', moveToOwnedVlan, [AAEP, WEB, DB], [WEB, DB]],
  ]) {
    it(`are fresh reads, then a consumer search, for ${reason}`, () => {
      const fixture = createWebFixture();
      arrange(fixture);
      assert.deepEqual(
        summarizePlan({ ...fixture.buildInput(), fresh: NOTHING_FRESH }),
        buildReadsOnlySummary(...expectedAfterEvent),
      );
      const polled = summarizePlan(fixture.buildInput({ epgs: [], hasSearched: false }));
      assert.deepEqual(
        polled,
        expectedAfterFullList.length > 0
          ? buildReadsOnlySummary(...expectedAfterFullList)
          : buildReadsOnlySummary('consumers'),
      );
      assert.deepEqual(summarizePlan(fixture.buildInput({ hasSearched: false })), buildReadsOnlySummary('consumers'));
      assert.equal(summarizePlan(fixture.buildInput()).writes.length, 1);
    });
  }

  it('require fresh reads again at the end of the grace period', () => {
    const fixture = createWebFixture().removeEpg('web').sync().advanceClock(GRACE_PERIOD_MS);
    assert.deepEqual(
      summarizePlan({ ...fixture.buildInput(), fresh: NOTHING_FRESH }),
      buildReadsOnlySummary(AAEP, WEB),
    );
  });

  it('require no further reads for a create or an update', () => {
    const fixture = createWebFixture().annotateEpg('web', 'shop', 'x').addEpg('db', 102);
    const input = { ...fixture.buildInput({ hasSearched: false }), fresh: NOTHING_FRESH };
    assert.deepEqual(summarizePlan(input), { writes: ['create shop/db', 'update shop/web'], requiredReads: [] });
  });

  it('require a search in the same reconcile for a deletion', () => {
    assert.deepEqual(
      summarizePlan({ ...createWebFixture().detachEpg('web').buildInput(), getUsage: stubStaleUsage([]) }),
      buildReadsOnlySummary('consumers'),
    );
  });

  it('accept a cached consumer for retaining a NAD', () => {
    const fixture = createWebFixture().startWorkload('web').detachEpg('web').sync();
    const getUsage = stubStaleUsage([...fixture.consumersByKey.values()].flat());
    assert.deepEqual(
      summarizePlan({ ...fixture.buildInput(), getUsage, fresh: NOTHING_FRESH }),
      buildReadsOnlySummary(),
    );
  });

  it('require a search in the same reconcile for an event that lists consumers', () => {
    const fixture = createWebFixture().startWorkload('web').detachEpg('web');
    assert.deepEqual(
      summarizePlan({ ...fixture.buildInput(), getUsage: stubStaleUsage([...fixture.consumersByKey.values()].flat()) }),
      buildReadsOnlySummary('consumers'),
    );
  });

  it('are unmet while an AAEP cannot be read, which blocks no other AAEP', () => {
    const fixture = createWebFixture()
      .detachEpg('web')
      .addEpg('db', 5, 'shop', { aaep: 'B' })
      .setMonitoredAaeps(AAEP, 'B');
    fixture.failRead(AAEP);
    assert.deepEqual(fixture.reconcile(), ['create shop/db']);
  });

  it('are unmet for an AAEP that was removed from the monitor while another cannot be read', () => {
    const fixture = createWebFixture().attachEpg('db', 5, { aaep: 'B' }).setMonitoredAaeps('B');
    fixture.failRead('B');
    assert.deepEqual(fixture.advanceClock(GRACE_PERIOD_MS).reconcile(), []);
  });

  it('are unmet while an EPG cannot be read, and no other EPG gets its VLAN', () => {
    const fixture = createWebFixture().addEpg('db', 101).annotateEpg('web');
    fixture.failRead(WEB);
    assert.deepEqual(fixture.advanceClock(GRACE_PERIOD_MS).reconcile(), []);
  });
});

describe('a pause', () => {
  const pauseMonitor = (fixture) => Object.assign(fixture, { monitor: { ...fixture.monitor, paused: true } });

  it('defers every write until it ends', () => {
    const fixture = createWebFixture()
      .addEpg('db', 102)
      .addEpg('x', 103)
      .sync()
      .attachEpg('web', 105)
      .detachEpg('db')
      .removeEpg('x')
      .addEpg('y', 9);
    assert.deepEqual(pauseMonitor(fixture).reconcile(), []);
    assert.equal(fixture.lastPlan.deferredKeys.size, 4);
    const writes = ['create shop/y', 'delete shop/db AaepEpgDetached', 'mark shop/x EpgNotFound', 'update shop/web'];
    assert.deepEqual(fixture.setMonitoredAaeps(AAEP).reconcile(), writes);
  });

  it('still reports a NAD that would be deleted, with or without a consumer search', () => {
    const fixture = pauseMonitor(createWebFixture().detachEpg('web'));
    for (const hasSearched of [true, false]) {
      const reasons = computePlan(fixture.buildInput({ hasSearched })).problems.map(({ reason }) => reason);
      assert.deepEqual(reasons, ['AaepEpgDetached']);
    }
  });

  it('reports an unconfirmed removal with the same message at every poll', () => {
    const fixture = pauseMonitor(createWebFixture().removeEpg('web')).sync();
    assert.equal(
      fixture.getProblemMessage('EpgNotFound'),
      fixture.advanceClock(30_000).sync().getProblemMessage('EpgNotFound'),
    );
  });
});

describe('a deferred NAD', () => {
  it('is neither written nor searched for, and blocks no other NAD', () => {
    const fixture = createWebFixture().detachEpg('web').addEpg('db', 102);
    const input = {
      ...fixture.buildInput({ hasSearched: false }),
      isDeferred: (key) => key === fixture.getNad('web').key,
    };
    assert.deepEqual(summarizePlan(input), { writes: ['create shop/db'], requiredReads: [] });
  });
});

describe('a forecast', () => {
  it('includes the actions of later rounds of the reconcile, and writes nothing', () => {
    const fixture = createWebFixture().addEpg('db', 101).removeEpg('web').sync().advanceClock(GRACE_PERIOD_MS);
    assert.deepEqual(summarizePlan(fixture.buildInput()).writes, ['delete shop/web EpgNotFound']);
    const { actions } = computeForecast(fixture.buildInput());
    assert.deepEqual(actions.map(describeAction), ['create shop/db', 'delete shop/web EpgNotFound']);
    assert.deepEqual([...fixture.nads.keys()], [fixture.getNad('web').key]);
  });
});
