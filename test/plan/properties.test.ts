import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import { getActionOwner } from '../../src/model/action.ts';
import { formatEpgLabel } from '../../src/model/dn.ts';
import { REMEDIATIONS } from '../../src/model/reason.ts';
import { computePlan } from '../../src/plan/plan.ts';
import { PlanMemo } from '../../src/plan/memo.ts';
import { histories, RARE_HISTORY, replayHistory, COLLIDING_EPGS } from './arbitraries.ts';
import { expandEpgDn, computeForecast, GRACE_PERIOD_MS } from './fixture.ts';
import { RUN_PARAMETERS } from './seed.ts';

/** Calls `check` before each reconcile of each history. */
const assertForAllHistories = (check, runParameters = RUN_PARAMETERS) =>
  fc.assert(
    fc.property(histories, (history) => replayHistory(history, check)),
    { ...runParameters, examples: [[RARE_HISTORY]] },
  );
const listRemovals = ({ actions }) => actions.filter(({ action }) => action === 'mark' || action === 'delete');
const listDeletions = ({ actions }) => actions.filter(({ action }) => action === 'delete');
const getConsumers = (fixture, key) =>
  fixture.canListConsumers ? (fixture.consumersByKey.get(key) ?? []) : [{ kind: 'Pod' }];
const isNamespaceActive = (fixture, namespace) => fixture.namespaces.get(namespace)?.phase === 'active';
const toReversedMap = (map, transformValue = (value) => value) =>
  new Map([...map].reverse().map(([key, value]) => [key, transformValue(value)]));
const getPlugin = (cni) => (cni?.plugins ? { name: cni.name, ...cni.plugins[0] } : cni);
const getVlan = (cni) => getPlugin(cni)[getPlugin(cni).type === 'bridge' ? 'vlan' : 'vlanID'];

const hasContestedVlan = ({ aaeps }) =>
  [...aaeps.values()].some((bindings) =>
    bindings.some((a) => bindings.some((b) => a.encap === b.encap && a.epg !== b.epg)),
  );

/** Of two EPGs whose NAD names collide, the first to become eligible gets the name. */
const hasContestedName = ({ aaeps }) =>
  COLLIDING_EPGS.every((collidingEpg) =>
    [...aaeps.values()].flat().some(({ epg }) => epg === expandEpgDn(collidingEpg)),
  );

/** An oracle for the `allow` rules as the manual states them, independent of the implementation. */
function isAllowed({ specFields: { allow }, namespaces }, epg, namespace) {
  const createMatcher = (text) => (pattern) => new RegExp(`^${pattern.replaceAll('*', '[^/]*')}$`).test(text);
  const matchesNamespace = (rule) =>
    rule.namespaces?.some(createMatcher(namespace)) ||
    (rule.namespaceSelector && namespaces.get(namespace).labels.team);
  return !allow || allow.some((rule) => rule.epgs.some(createMatcher(formatEpgLabel(epg))) && matchesNamespace(rule));
}

/** Captures the fixture, its forecast, and the input after the forecast's actions are applied. */
function captureState(fixture) {
  const input = fixture.buildInput();
  const plan = computeForecast(input);
  const after = { ...input, nads: plan.result };
  const isWritable = !fixture.monitor.paused && fixture.monitor.naming !== 'unreadable';
  const inSync = [...after.nads.values()].filter(
    ({ owner, namespace, annotations }) =>
      isWritable && owner && isNamespaceActive(fixture, namespace) && annotations['aci-sync-status'] === 'in-sync',
  );
  return { fixture, input, plan, after, inSync };
}

/** The invariants share one run over the histories, because replaying takes longer than checking. */
const INVARIANTS = {
  'no action or required read is left after a reconcile'({ after }) {
    const { actions, requiredReads } = computePlan(after);
    const noReads = { aaeps: new Set(), bindings: new Map(), epgs: new Set(), annotations: false, consumers: false };
    assert.deepEqual([actions, requiredReads], [[], noReads]);
  },

  'a plan writes each NAD at most once, and never a skipped NAD'({ input }) {
    const { actions, nads } = computePlan(input);
    const keys = [...actions, ...nads.flatMap(({ nad, state }) => (state === 'skipped' ? nad : []))].map(
      ({ key }) => key,
    );
    assert.equal(new Set(keys).size, keys.length);
    const managed = [...input.nads.values()].filter(({ owner }) => owner);
    assert.deepEqual(nads.map(({ nad }) => nad.key).sort(), managed.map(({ key }) => key).sort());
  },

  'no NAD is created where it is not allowed'({ fixture, plan }) {
    for (const { action, after } of plan.actions)
      if (action === 'create') assert.ok(isAllowed(fixture, after.annotations['epg-dn'], after.namespace));
  },

  'no NAD is renamed, or replaced by one with another name'({ plan: { actions } }) {
    const getSlotKey = ({ namespace, annotations: a }) => `${namespace} ${a['epg-dn']} ${a['aaep-name']}`;
    const createdSlots = actions.filter(({ action }) => action === 'create').map(({ after }) => getSlotKey(after));
    for (const { action, key, before, after, reason } of actions) {
      if (action !== 'delete') assert.equal(`${after.namespace}/${after.name}`, key);
      else if (reason !== 'AaepEpgAttachedWithOverlappingVlan') assert.ok(!createdSlots.includes(getSlotKey(before)));
    }
  },

  'under readable naming, no NAD is created if its EPG has one in that namespace on the same VLAN'({
    fixture,
    plan,
    inSync,
  }) {
    if (fixture.monitor.naming !== 'readable') return;
    for (const { key, after } of plan.actions.filter(({ action }) => action === 'create')) {
      const isDuplicate = ({ namespace, annotations }) =>
        namespace === after.namespace &&
        ['epg-dn', 'vlan'].every((name) => annotations[name] === after.annotations[name]);
      assert.ok(!inSync.some((nad) => nad.key !== key && isDuplicate(nad)));
    }
  },

  'no NAD is modified that is unmanaged or in a terminating namespace, or while paused'({ fixture, after }) {
    for (const [key, nad] of fixture.nads) {
      const { 'managed-by': manager, 'aci-home': home = key } = nad.annotations;
      const isReadOnly = !manager || home !== key || !isNamespaceActive(fixture, nad.namespace);
      if (isReadOnly || fixture.monitor.paused) assert.equal(after.nads.get(key), nad);
    }
  },

  'no two NADs in sync of different EPGs share an AAEP and a VLAN'({ inSync }) {
    const vlanOwners = new Map();
    for (const { owner, cni } of inSync) {
      const vlanKey = `${owner.aaep} ${getVlan(cni)}`;
      assert.equal(vlanOwners.get(vlanKey) ?? owner.epg, owner.epg);
      vlanOwners.set(vlanKey, owner.epg);
    }
  },

  'a NAD in sync has only the VLAN of its binding, in a namespace that its EPG lists'({ fixture, inSync }) {
    for (const { owner, namespace, cni } of inSync) {
      const encaps = fixture.aaeps.get(owner.aaep).flatMap(({ epg, encap }) => (epg === owner.epg ? encap : []));
      assert.ok(encaps.includes(`vlan-${getVlan(cni)}`));
      assert.equal(getPlugin(cni).vlanTrunk, undefined);
      assert.match(fixture.epgs.get(owner.epg).namespace.toLowerCase(), new RegExp(`\\b${namespace}\\b`));
    }
  },

  'the localnet NADs in sync of one network have the same config'({ inSync }) {
    const networks = new Map();
    for (const plugin of inSync.map(({ cni }) => getPlugin(cni)).filter(({ type }) => type !== 'bridge')) {
      const { netAttachDefName, cniVersion, ...shared } = plugin;
      assert.deepEqual(networks.get(plugin.name) ?? shared, shared);
      networks.set(plugin.name, shared);
    }
  },

  'no NAD in use is deleted, and no localnet NAD is edited while a pod uses it'({ fixture, plan }) {
    for (const { action, key, before, after } of plan.actions) {
      const consumers = action === 'create' ? [] : getConsumers(fixture, key);
      if (consumers.length > 0) assert.notEqual(action, 'delete');
      if (consumers.some(({ kind }) => kind === 'Pod') && getPlugin(before.cni)?.type === 'ovn-k8s-cni-overlay')
        assert.equal(after.config, before.config);
    }
  },

  'a mark changes neither config nor VLAN'({ input }) {
    const getInvariantFields = ({ config, labels, annotations }) => [config, labels.vlan, annotations.vlan];
    for (const { action, before, after } of computePlan(input).actions)
      if (action === 'mark') assert.deepEqual(getInvariantFields(after), getInvariantFields(before));
  },

  'a NAD whose AAEP or EPG is merely not visible is not deleted before the grace period ends'({ fixture, plan }) {
    for (const { before } of listDeletions(plan)) {
      const { aaep, epg } = before.owner;
      if (!fixture.monitor.aaeps?.includes(aaep) || before.annotations['aci-prune-approved']) continue;
      const bindings = fixture.aaeps.get(aaep)?.filter((binding) => binding.epg === epg);
      const isEpgNotVisible =
        !fixture.epgs.has(epg) && bindings?.length && bindings.every(({ state }) => state === 'formed');
      if (!bindings || isEpgNotVisible)
        assert.ok(Date.parse(before.annotations['aci-stale-since']) + GRACE_PERIOD_MS <= fixture.now);
    }
  },

  'a warning has an event exactly when it is added to a NAD'({ input }) {
    const getWarnings = (nad) => nad?.annotations['aci-warnings']?.split(',') ?? [];
    for (const { before, after, events } of computePlan(input).actions) {
      for (const reason of getWarnings(after)) {
        const isSyncReason = reason === after.annotations['aci-sync-reason'];
        const hasEvent = events.some((event) => event.reason === reason);
        if (!isSyncReason) assert.equal(hasEvent, !getWarnings(before).includes(reason), reason);
      }
    }
  },

  'every NAD that is out of sync is a problem, whose message does not change with time'({ fixture, after }) {
    const { problems, nextGracePeriodEnd = Infinity } = computePlan(after);
    for (const { owner, namespace, annotations } of after.nads.values()) {
      const reason = annotations['aci-sync-reason'];
      if (!owner || !isNamespaceActive(fixture, namespace) || fixture.monitor.paused || !reason) continue;
      if (annotations['aci-sync-status'] !== 'out-of-sync') continue;
      assert.ok(
        problems.some(
          (problem) => problem.epg === owner.epg && problem.namespace === namespace && problem.reason === reason,
        ),
      );
    }
    if (nextGracePeriodEnd > after.now + 1)
      assert.deepEqual(computePlan({ ...after, now: after.now + 1 }).problems, problems);
  },

  'after a restart, nothing is written while checks, consumers or an AAEP are unread'({ fixture, after }) {
    const restarted = { ...after, checks: undefined, getUsage: () => undefined };
    assert.deepEqual(computePlan(restarted).actions, []);
    // An EPG that waits for its name on one AAEP may get a NAD for another while the first is unread.
    if (fixture.monitor.naming === 'readable' && hasContestedName(fixture)) return;
    const { nads, removals } = computePlan(after);
    const rebindingNads = nads.flatMap(({ nad, state }) => (state === 'waiting' && removals.has(nad.key) ? nad : []));
    for (const unread of after.fabric.aaeps.keys()) {
      const aaeps = new Map([...after.fabric.aaeps].filter(([name]) => name !== unread));
      const fresh = { ...after.fresh, aaeps: new Set(aaeps.keys()) };
      // A binding's unused NADs wait for a used NAD that is being rebound to it, unless that NAD's AAEP is unread.
      const isUnblocked = (action) =>
        ['create', 'update'].includes(action.action) &&
        getActionOwner(action).aaep !== unread &&
        rebindingNads.some(({ owner }) => owner.aaep === unread && owner.epg === getActionOwner(action).epg);
      const { actions } = computePlan({ ...after, fresh, fabric: { ...after.fabric, aaeps } });
      assert.deepEqual(
        actions.filter((action) => !isUnblocked(action)),
        [],
      );
    }
  },

  'nothing is deleted on a consumer search from an earlier reconcile'({ input }) {
    assert.deepEqual(
      listDeletions(computePlan({ ...input, getUsage: (key) => ({ ...input.getUsage(key), fresh: false }) })),
      [],
    );
  },

  'nothing is marked or deleted because of a fabric change without fresh reads'({ fixture, input }) {
    const EPG_REASONS = ['EpgDeleted', 'EpgNotFound', 'NamespaceAnnotationRemoved'];
    const listRemovalsWithout = (stale) => listRemovals(computePlan({ ...input, fresh: { ...input.fresh, ...stale } }));
    if (fixture.monitor.aaeps?.length > 0) assert.deepEqual(listRemovalsWithout({ aaeps: new Set() }), []);
    assert.ok(!listRemovalsWithout({ epgs: new Set() }).some(({ reason }) => EPG_REASONS.includes(reason)));
  },
};

describe('for any history of a fabric and a cluster', () => {
  const coveredCases = new Set();
  const failedInvariants = new Set();

  before(() =>
    assertForAllHistories(
      (fixture) => {
        const state = captureState(fixture);
        const { actions, problems, bindings } = state.plan;
        for (const { action, reason } of actions)
          coveredCases.add(`${action} ${fixture.rules.network.type}`).add(reason);
        for (const { reason, message } of problems)
          coveredCases.add(reason).add(/circuit breaker tripped/.test(message) && 'CircuitOpen');
        if (bindings.some(({ namespaceResults }) => namespaceResults.some(({ servingAaep }) => servingAaep)))
          coveredCases.add('a shared NAD');
        for (const [title, check] of Object.entries(INVARIANTS)) {
          try {
            check(state);
          } catch {
            failedInvariants.add(title);
          }
        }
      },
      { ...RUN_PARAMETERS, numRuns: RUN_PARAMETERS.numRuns + 90 },
    ),
  );

  // A failed invariant is run again on its own, to shrink its history.
  for (const [title, check] of Object.entries(INVARIANTS)) {
    it(title, async () => {
      if (failedInvariants.has(title))
        await assertForAllHistories((fixture) => check(captureState(fixture)), {
          ...RUN_PARAMETERS,
          numRuns: RUN_PARAMETERS.numRuns + 90,
        });
      assert.ok(!failedInvariants.has(title));
    });
  }

  it('the histories cover every write for both kinds, every reason, the circuit breaker and shared NADs', () => {
    const writes = ['create', 'update', 'mark', 'delete'].flatMap((verb) => [`${verb} bridge`, `${verb} localnet`]);
    // The planner does not report write errors, and `WaitsForNad` only occurs within a reconcile.
    const reasons = Object.keys(REMEDIATIONS).filter((reason) => !/^(Write|WaitsForNad)/.test(reason));
    const expectedCases = [...writes, ...reasons, 'CircuitOpen', 'a shared NAD', 'AaepChanged', 'Fenced'];
    assert.deepEqual(
      expectedCases.filter((expectedCase) => !coveredCases.has(expectedCase)),
      [],
    );
  });

  it('a reconcile that makes its required reads incrementally has the same result as a forecast with all reads', () =>
    assertForAllHistories((fixture) => {
      const forecast = computeForecast(fixture.buildInput()).result;
      // A NAD that is created one round earlier on one AAEP gives its EPG precedence on another, so either of two EPGs
      // that contest a VLAN there may own it. Only a NAD that has yet to change to that VLAN may depend on the owner.
      const isRace = (fixture.monitor.naming === 'readable' && hasContestedVlan(fixture)) || hasContestedName(fixture);
      const isMoving = ({ owner, annotations }) =>
        fixture.aaeps
          .get(owner?.aaep)
          ?.some(({ epg, encap }) => epg === owner.epg && encap !== `vlan-${annotations.vlan}`);
      const existing = [...fixture.nads.values()].filter((nad) => !isMoving(nad)).map(({ key }) => key);
      const { nads } = fixture.sync();
      if (isRace) for (const key of existing) assert.equal(nads.has(key), forecast.has(key), key);
      else assert.deepEqual(nads, forecast);
    }));

  it("the order of the input does not matter, except for the monitor's AAEPs", () =>
    assertForAllHistories((fixture) => {
      const input = fixture.buildInput();
      const { fabric, namespaces, nads } = input;
      const reversedPlan = computePlan({
        ...input,
        fabric: {
          aaeps: toReversedMap(fabric.aaeps, (view) => ({ ...view, bindings: view.bindings?.toReversed() })),
          epgs: toReversedMap(fabric.epgs),
          isolation: fabric.isolation,
        },
        namespaces: toReversedMap(namespaces),
        nads: toReversedMap(nads),
      });
      assert.deepEqual(reversedPlan, computePlan(input));
    }));

  it('a memo from earlier plans never changes a plan', async () => {
    const memo = new PlanMemo();
    await assertForAllHistories((fixture) => {
      for (const input of [fixture.buildInput({ epgs: [], hasSearched: false }), fixture.sync().buildInput()])
        assert.deepEqual(computePlan({ ...input, memo }), computePlan(input));
    });
  });
});
