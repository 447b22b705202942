import assert from 'node:assert/strict';
import { computePlan } from '../../src/plan/plan.ts';
import {
  AAEP,
  BRIDGE,
  expandEpgDn,
  computeForecast,
  GRACE_PERIOD_MS,
  LOCALNET,
  resolveNadName,
  PlanFixture,
} from './fixture.ts';

const ON_B = { aaep: 'B' };
const [OLD_NAME, NEW_NAME] = [resolveNadName('web'), resolveNadName('web', 'B')];
const getVlan = ({ cni }) => cni.vlan ?? cni.vlanID;
const describeNads = (fixture) =>
  [...fixture.nads.values()].map((nad) => `${nad.name} ${nad.owner.aaep} ${getVlan(nad)}`).sort();
const getSyncState = (fixture) => fixture.getNad('web').annotations['aci-sync-reason'] ?? 'in-sync';
const listRedundantNads = (fixture) =>
  fixture.lastPlan.nads.filter(({ isRedundant }) => isRedundant).map(({ nad }) => nad.name);

/** Binds `web` to VLAN 101 on the default AAEP and to `vlan` on B, with a NAD for each. */
const createTwoAaepFixture = (vlan, network = BRIDGE) =>
  new PlanFixture()
    .configureNetwork(network)
    .setMonitoredAaeps(AAEP, 'B')
    .addEpg('web', 101)
    .attachEpg('web', vlan, ON_B)
    .sync();

const BINDING_REMOVALS = {
  AaepRemovedFromCR: (fixture) => fixture.setMonitoredAaeps('B'),
  AaepEpgDetached: (fixture) => fixture.detachEpg('web'),
  AaepNotFound: (fixture) => (fixture.aaeps.delete(AAEP), fixture),
};

describe('a NAD is rebound', () => {
  for (const network of [BRIDGE, LOCALNET]) {
    for (const [reason, removeBinding] of Object.entries(BINDING_REMOVALS)) {
      it(`to a binding on its own VLAN immediately, as a ${network.type} in use, for ${reason}`, () => {
        const fixture = createTwoAaepFixture(101, network).startWorkload('web');
        const { config } = fixture.getNad('web');
        removeBinding(fixture).reconcile();
        assert.deepEqual(describeNads(fixture), [`${OLD_NAME} B 101`, `${NEW_NAME} B 101`]);
        assert.deepEqual([fixture.getNad('web').config, getSyncState(fixture)], [config, 'in-sync']);
        assert.ok(fixture.events.includes('Normal AaepChanged'));
      });
    }

    it(`and is then updated and deleted together with that binding's own ${network.type} NAD`, () => {
      const fixture = createTwoAaepFixture(101, network).setMonitoredAaeps('B').sync();
      assert.deepEqual(describeNads(fixture.attachEpg('web', 201, ON_B).sync()), [
        `${OLD_NAME} B 201`,
        `${NEW_NAME} B 201`,
      ]);
      assert.deepEqual(fixture.detachEpg('web', 'B').reconcile(), Array(2).fill('delete shop/web AaepEpgDetached'));
    });

    it(`and is reclaimed by the binding whose name it has, as a ${network.type}`, () => {
      const fixture = createTwoAaepFixture(101, network);
      const { annotations } = fixture.getNad('web');
      fixture.detachEpg('web').sync().attachEpg('web', 102).reconcile();
      assert.deepEqual(describeNads(fixture), [`${OLD_NAME} ${AAEP} 102`, `${NEW_NAME} B 101`]);
      fixture.attachEpg('web', 101).reconcile();
      assert.deepEqual(fixture.getNad('web').annotations, annotations);
    });
  }

  it('to a new VLAN immediately if the removal is explicit or confirmed, and reports the pods on the old VLAN', () => {
    for (const removeBinding of [BINDING_REMOVALS.AaepRemovedFromCR, BINDING_REMOVALS.AaepEpgDetached]) {
      const fixture = removeBinding(createTwoAaepFixture(201).startWorkload('web')).sync();
      assert.deepEqual(describeNads(fixture), [`${OLD_NAME} B 201`, `${NEW_NAME} B 201`]);
      assert.ok(fixture.events.includes('Warning VlanUpdatedInAaepEpgAttach'));
    }
  });

  it('to a new VLAN only after the grace period if the removal is unconfirmed, and reports that', () => {
    const fixture = BINDING_REMOVALS.AaepNotFound(createTwoAaepFixture(201)).sync();
    assert.match(fixture.getProblemMessage('AaepNotFound'), /will be rebound to AAEP B with VLAN 201/);
    assert.equal(fixture.lastPlan.nextGracePeriodEnd, fixture.now + GRACE_PERIOD_MS);
    assert.deepEqual(
      [fixture.advanceClock(GRACE_PERIOD_MS - 1).reconcile(), getVlan(fixture.getNad('web'))],
      [[], 101],
    );
    assert.deepEqual([fixture.advanceClock(1).reconcile(), getVlan(fixture.getNad('web'))], [['update shop/web'], 201]);
  });

  it('from an unmonitored AAEP to its own VLAN while a third AAEP cannot be read', () => {
    const fixture = createTwoAaepFixture(101).addEpg('db', 102).sync().setMonitoredAaeps('B', 'C');
    fixture.failRead('C');
    assert.equal(fixture.sync().getNad('web').owner.aaep, 'B');
    assert.match(fixture.getProblemMessage('AaepRemovedFromCR'), /It lists "C", which has not been read\./);
  });

  it('even under manual deletion', () => {
    const fixture = createTwoAaepFixture(201);
    fixture.rules = { ...fixture.rules, deletion: 'manual' };
    BINDING_REMOVALS.AaepNotFound(fixture).sync().advanceClock(GRACE_PERIOD_MS).reconcile();
    assert.deepEqual([getVlan(fixture.getNad('web')), getSyncState(fixture)], [201, 'in-sync']);
  });

  it('only after the removal delay, because its binding may be about to be recreated', () => {
    const fixture = createTwoAaepFixture(101).detachEpg('web');
    const listReasonsAfter = (elapsedMs) => {
      const history = {
        orphanedForMs: new Map([[`shop/${OLD_NAME}`, elapsedMs]]),
        trippedKeys: new Set(),
        deletionCounts: new Map(),
      };
      const { actions } = computePlan({
        ...fixture.buildInput(),
        rules: { ...fixture.rules, removalDelayMs: 5000 },
        history,
      });
      return actions.filter(({ key }) => key === `shop/${OLD_NAME}`).map(({ reason }) => reason);
    };
    assert.deepEqual([listReasonsAfter(4999), listReasonsAfter(5000)], [[], ['AaepChanged']]);
  });

  it('when so many bindings are removed that the circuit breaker trips', () => {
    const epgs = Array.from({ length: 12 }, (_, index) => `e${index}`);
    const fixture = new PlanFixture().setMonitoredAaeps(AAEP, 'B');
    epgs.forEach((epg, index) => fixture.addEpg(epg, 200 + index).attachEpg(epg, index ? 200 + index : 300, ON_B));
    fixture.sync().aaeps.set(AAEP, []);
    fixture.nads = computeForecast(fixture.buildInput()).result;
    const outOfSync = fixture.states.filter((state) => !state.endsWith('in-sync'));
    assert.deepEqual([fixture.nads.size, outOfSync], [24, ['shop/e0 AaepEpgDetached']]);
  });

  it("to a binding on its own VLAN in preference to an earlier AAEP's", () => {
    const fixture = createTwoAaepFixture(201)
      .setMonitoredAaeps(AAEP, 'B', 'C')
      .attachEpg('web', 101, { aaep: 'C' })
      .sync();
    assert.equal(fixture.detachEpg('web').sync().getNad('web').owner.aaep, 'C');
  });

  it('but never to a new VLAN that another EPG has on a monitored AAEP', () => {
    const fixture = createTwoAaepFixture(201).annotateEpg('other').attachEpg('other', 201).detachEpg('web').sync();
    assert.deepEqual(describeNads(fixture), [`${NEW_NAME} B 201`]);
  });

  it('but not in a namespace to which the EPG is not published, nor for another removal reason', () => {
    assert.equal(createTwoAaepFixture(101).annotateEpg('web', 'lab').detachEpg('web').sync().getNad('web'), undefined);
    assert.equal(getSyncState(createTwoAaepFixture(101).attachEpg('web', 'unknown').sync()), 'InvalidVlan');
  });

  it('only on fresh reads of both bindings, and of every AAEP for a new VLAN', () => {
    for (const [vlan, aaeps, bindings] of [
      [101, [], [AAEP, 'B']],
      [201, [AAEP, 'B'], []],
    ]) {
      const input = createTwoAaepFixture(vlan).detachEpg('web').buildInput();
      const { actions, requiredReads } = computePlan({ ...input, fresh: { ...input.fresh, aaeps: new Set() } });
      assert.ok(!actions.some(({ key }) => key === `shop/${OLD_NAME}`));
      assert.deepEqual(
        [[...requiredReads.aaeps], [...requiredReads.bindings.values()].map(({ aaep }) => aaep)],
        [aaeps, bindings],
      );
    }
  });

  it('later, so it is marked and not deleted while another AAEP cannot be read, and blocks no other EPG', () => {
    const fixture = createTwoAaepFixture(101).detachEpg('web').addEpg('db', 101);
    fixture.failRead('B');
    assert.deepEqual(fixture.advanceClock(GRACE_PERIOD_MS).reconcile(), [
      'create shop/db',
      'mark shop/web AaepEpgDetached',
    ]);
    assert.match(fixture.getProblemMessage('AaepEpgDetached'), /is retained while AAEP B cannot be read/);
    fixture.failingReads.clear();
    assert.deepEqual([fixture.sync().getNad('web').owner.aaep, getSyncState(fixture)], ['B', 'in-sync']);
  });

  it('without restarting its grace period if it is a localnet that waits for its pods', () => {
    const fixture = BINDING_REMOVALS.AaepNotFound(createTwoAaepFixture(201, LOCALNET).startWorkload('web'))
      .sync()
      .advanceClock(GRACE_PERIOD_MS)
      .sync();
    assert.deepEqual([getSyncState(fixture), fixture.reconcile()], ['UpdateWaitsForUsers', []]);
    fixture.failRead('B');
    assert.deepEqual(fixture.reconcile(), []);
    fixture.failingReads.clear();
    assert.deepEqual(describeNads(fixture.stopWorkload().sync()), [`${OLD_NAME} B 201`, `${NEW_NAME} B 201`]);
  });

  it('while the new binding still gets a NAD with its own hashed name', () => {
    const fixture = new PlanFixture()
      .addEpg('web', 101)
      .sync()
      .attachEpg('web', 201, ON_B)
      .setMonitoredAaeps('B')
      .sync();
    assert.deepEqual(describeNads(fixture), [`${OLD_NAME} B 201`, `${NEW_NAME} B 201`]);
  });

  it('under readable naming without a second NAD, even during the removal delay', () => {
    const fixture = new PlanFixture()
      .setMonitorSpec({ naming: 'readable' })
      .setMonitoredAaeps(AAEP, 'B')
      .addEpg('web', 101)
      .sync();
    fixture.detachEpg('web').attachEpg('web', 201, ON_B);
    const { actions, problems } = computePlan({
      ...fixture.buildInput(),
      rules: { ...fixture.rules, removalDelayMs: 5000 },
    });
    assert.deepEqual([actions, problems.filter(({ reason }) => reason === 'WaitsForNad').length], [[], 1]);
    assert.deepEqual(describeNads(fixture.sync()), ['prod-shop-web B 201']);
  });

  it('and not reclaimed if an earlier release gave its original binding a numbered NAD', () => {
    const numberedName = resolveNadName('web', `${AAEP}#2`);
    const fixture = new PlanFixture().setMonitoredAaeps(AAEP, 'B').addEpg('web', 102).attachEpg('web', 101, ON_B);
    fixture
      .addCiscoNad('web', 101, { annotations: { 'aaep-name': 'B' } })
      .addCiscoNad('web', 102, { name: numberedName });
    assert.deepEqual(describeNads(fixture.sync()), [`${OLD_NAME} B 101`, `${numberedName} ${AAEP} 102`].sort());
  });
});

describe('a NAD that was rebound to a binding with another NAD', () => {
  const approvePrune = (fixture) => fixture.editEpgNad('web', { annotations: { 'aci-prune-approved': 'now' } });
  const createReboundFixture = () => createTwoAaepFixture(101).setMonitoredAaeps('B').sync();

  it('is redundant, and is deleted once it is approved and unused', () => {
    const fixture = createReboundFixture().startWorkload('web');
    assert.deepEqual(
      [listRedundantNads(fixture), fixture.reconcile(), approvePrune(fixture).reconcile()],
      [[OLD_NAME], [], []],
    );
    assert.deepEqual(
      [fixture.stopWorkload().reconcile(), describeNads(fixture)],
      [['delete shop/web AaepChanged'], [`${NEW_NAME} B 101`]],
    );
  });

  it('is not deleted on a stale consumer search', () => {
    const input = approvePrune(createReboundFixture()).buildInput();
    const { actions, requiredReads } = computePlan({
      ...input,
      getUsage: () => ({ kind: 'listed', consumers: [], fresh: false }),
    });
    assert.deepEqual([actions, requiredReads.consumers], [[], 'for-write']);
  });

  it('loses its approval when it is reclaimed', () => {
    const fixture = approvePrune(createReboundFixture().startWorkload('web')).setMonitoredAaeps(AAEP, 'B').sync();
    assert.deepEqual(
      [fixture.getNad('web').annotations['aci-prune-approved'], fixture.stopWorkload().reconcile()],
      [undefined, []],
    );
  });

  it('is not redundant if it is the last one', () => {
    const fixture = createTwoAaepFixture(101)
      .setMonitorSpec({ naming: 'readable' })
      .setMonitoredAaeps('C')
      .attachEpg('web', 101, { aaep: 'C' })
      .sync();
    assert.deepEqual([fixture.nads.size, listRedundantNads(fixture)], [2, [NEW_NAME]]);
    assert.deepEqual(new Set([...fixture.nads.values()].map(({ owner }) => owner.epg)), new Set([expandEpgDn('web')]));
  });
});
