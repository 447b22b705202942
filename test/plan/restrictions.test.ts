import assert from 'node:assert/strict';
import { findSuccessor } from '../../src/checks/successor.ts';
import { getBindingKey } from '../../src/model/fabric.ts';
import { isFenced } from '../../src/model/fence.ts';
import { KEY } from '../../src/model/nad.ts';
import { getNadPlacement } from '../../src/model/placement.ts';
import { computePlan } from '../../src/plan/plan.ts';
import { VlanOwners } from '../../src/plan/restrictions/vlan-owners.ts';
import { simulateActions } from '../../src/plan/simulate.ts';
import { ReadTracker } from '../../src/reconcile/read-tracker.ts';
import { buildRackNode } from '../racks/nodes.ts';
import { AAEP, BRIDGE, LOCALNET, PlanFixture, createWebFixture, expandEpgDn } from './fixture.ts';

const LEDGER = 'Fin/books/ledger';
const L3OUT = 'uni/tn-Fin/out-wan';
const OLDEST = { modTs: 'never' };
const VM = { kind: 'VirtualMachine' };

const buildPath = (claimant, fields = {}) => ({
  kind: claimant === L3OUT ? 'l3out' : 'static-path',
  dn: `${claimant}/path`,
  aaep: AAEP,
  claimant,
  modTs: '2026-03-01T00:00:00Z',
  ...fields,
});
const buildClaims = (paths = [], fields = {}) => ({
  pathsByVlan: new Map([[101, paths]]),
  faults: new Map(),
  failedAaeps: new Set(),
  freshVlans: new Set([101]),
  ...fields,
});
const buildWebFault = (leaf) => ({
  faults: new Map([[getBindingKey({ aaep: AAEP, epg: expandEpgDn('web') }), [leaf]]]),
});
const buildRacks = (...nodes) => ({ state: 'read', nodes, writes: 'assumed' });
const ONE_NODE = buildRacks(buildRackNode('a', AAEP, { leaves: [101, 102] }));

/** Plans once with `inputFields` added to the input of `fixture`, and applies the actions. */
function applyPlan(fixture, inputFields = {}) {
  const plan = computePlan({ ...fixture.buildInput(), ...inputFields });
  fixture.nads = simulateActions(fixture.nads, plan.actions);
  return plan;
}
const isWebFenced = (fixture) => isFenced(fixture.getNad('web'));
const createOrphan = () => createWebFixture().startWorkload('web', 'vm-1', VM).detachEpg('web').sync();

describe('getVlanOwner', () => {
  const getClaimant = (fixture, inputFields = {}) =>
    new VlanOwners({ ...fixture.buildInput(), ...inputFields }).getVlanOwner(AAEP, 101).claimant;
  const addOlderBinding = (fixture) => fixture.annotateEpg(LEDGER).attachEpg(LEDGER, 101, OLDEST);

  it('tells a vacant VLAN from an AAEP that is unread or not visible', () => {
    const fixture = new PlanFixture().setMonitoredAaeps(AAEP, 'B', 'C').failRead('B');
    const owners = new VlanOwners(fixture.attachEpg('web', 101, { state: 'missing-target' }).buildInput());
    assert.deepEqual(
      owners.aaeps.map((aaep) => owners.getVlanOwner(aaep, 101)),
      ['unread', 'invisible', 'vacant'],
    );
  });

  it('selects the oldest claim of any kind, then the lowest DN', () => {
    const fixture = new PlanFixture().attachEpg('web', 101, OLDEST).attachEpg('db', 101, OLDEST);
    assert.equal(getClaimant(fixture), expandEpgDn('db'));
    const claims = buildClaims([buildPath(L3OUT, OLDEST), buildPath(expandEpgDn(LEDGER), { ...OLDEST, aaep: 'B' })]);
    assert.equal(getClaimant(new PlanFixture().attachEpg('web', 101), { claims }), L3OUT);
  });

  it('prefers an EPG with a usable NAD to an older claim, and one in sync to one out of sync', () => {
    const fixture = addOlderBinding(createWebFixture());
    assert.equal(getClaimant(fixture), expandEpgDn('web'));
    fixture.addCiscoNad(LEDGER, 101, { namespace: 'lab', annotations: { [KEY.syncStatus]: 'out-of-sync' } });
    assert.equal(getClaimant(fixture), expandEpgDn('web'));
  });

  for (const [title, editFixture] of Object.entries({
    'is fenced': (fixture) => fixture.editEpgNad('web', { cni: { bridge: 'fenced by vmm-lite: x' } }),
    'has another VLAN': (fixture) => fixture.editEpgNad('web', { cni: { vlan: 102 } }),
    'is not allowed in its namespace': (fixture) =>
      fixture.setMonitorSpec({ allow: [{ epgs: ['*/*/*'], namespaces: ['lab'] }] }),
    'is placed on another AAEP': (fixture) => {
      fixture.detachEpg('web').attachEpg('web', 101, { aaep: 'B' }).setMonitoredAaeps(AAEP, 'B');
      applyPlan(fixture, { racks: ONE_NODE });
      return fixture.attachEpg('web', 101);
    },
  }))
    it(`gives no precedence for a NAD that ${title}`, () =>
      assert.equal(getClaimant(editFixture(addOlderBinding(createWebFixture()))), expandEpgDn(LEDGER)));

  it('passes over a claim with a fault on a leaf that a node is on, or may be on', () => {
    const getClaimantWith = (leaf, racks) =>
      getClaimant(createWebFixture(), { racks, claims: buildClaims([buildPath(L3OUT)], buildWebFault(leaf)) });
    const withUnknownLeaves = buildRacks(...ONE_NODE.nodes, buildRackNode('b', AAEP));
    assert.deepEqual(
      [getClaimantWith(101, ONE_NODE), getClaimantWith(201, ONE_NODE), getClaimantWith(201, withUnknownLeaves)],
      [L3OUT, expandEpgDn('web'), L3OUT],
    );
  });
});

describe("a NAD whose EPG's binding does not own its VLAN", () => {
  for (const network of [BRIDGE, LOCALNET])
    it(`is created as a fenced and labelled ${network.type}, which stays unchanged until the other claim ends`, () => {
      const fixture = new PlanFixture().configureNetwork(network).annotateEpg(LEDGER).attachEpg(LEDGER, 101);
      assert.deepEqual(fixture.addEpg('web', 101).reconcile(), ['create shop/web']);
      assert.deepEqual(fixture.events.slice(0, 2), ['Warning Fenced', 'Warning VlanReassigned']);
      assert.deepEqual([isWebFenced(fixture), fixture.getNad('web').labels[KEY.restricted]], [true, 'true']);
      assert.deepEqual(fixture.advanceClock(60_000).reconcile(), []);
      const manualLift =
        network === BRIDGE ? { cni: { bridge: 'br-vm' } } : { annotations: { [KEY.resourceName]: undefined } };
      assert.ok(isWebFenced(fixture.editEpgNad('web', manualLift).sync()));
      assert.deepEqual(fixture.detachEpg(LEDGER).sync().getNad('web'), createWebFixture('shop', network).getNad('web'));
    });

  it('is fenced in the write that changes its VLAN', () => {
    const fixture = createWebFixture().annotateEpg(LEDGER).attachEpg(LEDGER, 102).sync().attachEpg('web', 102);
    assert.deepEqual(
      [applyPlan(fixture).actions.map(({ reason }) => reason), fixture.getNad('web').cni.vlan, isWebFenced(fixture)],
      [['Fenced'], 102, true],
    );
  });

  it('is only reported if the owner is a successor', () => {
    const fixture = createWebFixture().startWorkload('web', 'vm-1', VM).annotateEpg('db', 'shop');
    const claims = buildClaims([buildPath(expandEpgDn('db'))], buildWebFault(101));
    const { problems } = applyPlan(fixture, { claims });
    assert.deepEqual([isWebFenced(fixture), problems.map(({ reason }) => reason)], [false, ['VlanReassigned']]);
  });

  it("names an L3Out in the monitor's status, and not in the NAD's events", () => {
    const claims = buildClaims([buildPath(L3OUT)], buildWebFault(101));
    const { problems, actions } = applyPlan(createWebFixture(), { claims });
    assert.match(problems[0].message, /belongs to L3Out Fin\/wan on AAEP OCP_AAEP, not to EPG Prod\/shop\/web\./);
    assert.doesNotMatch(JSON.stringify(actions), /wan/);
    for (const { message } of actions[0].events) assert.match(message, /another EPG or an L3Out/);
  });

  it('is not reported as a former owner if it is created fenced', () => {
    const { problems } = applyPlan(new PlanFixture().annotateEpg(LEDGER).attachEpg(LEDGER, 101).addEpg('web', 101));
    assert.match(
      problems.find(({ reason }) => reason === 'VlanReassigned').message,
      /^VLAN 101 belongs to EPG Fin\/books\/ledger on AAEP OCP_AAEP, not to EPG Prod\/shop\/web\./,
    );
  });
});

describe('the static paths of a VLAN', () => {
  const unread = buildClaims([], { pathsByVlan: new Map(), freshVlans: new Set() });
  const listTrackedVlans = (fixture, claims = unread) => [...applyPlan(fixture, { claims }).claimRequests.trackedVlans];

  it('are requested only for a NAD that is contested, lacks a binding or has a fault', () => {
    assert.deepEqual(listTrackedVlans(createWebFixture()), []);
    assert.deepEqual(listTrackedVlans(createOrphan()), [101]);
    assert.deepEqual(listTrackedVlans(createWebFixture(), { ...unread, ...buildWebFault(101) }), [101]);
    const contested = new PlanFixture().annotateEpg(LEDGER).attachEpg(LEDGER, 101).addEpg('web', 101);
    assert.deepEqual(listTrackedVlans(contested), [101]);
  });

  it('delay the creation of such a NAD until their first read ends or fails', () => {
    const fixture = new PlanFixture().addEpg('web', 101).attachEpg('db', 102, { aaep: 'B' });
    fixture.setMonitoredAaeps(AAEP, 'B');
    assert.deepEqual(applyPlan(fixture, { claims: unread }).actions, []);
    assert.equal(applyPlan(fixture, { claims: buildClaims('failed') }).actions.length, 1);
  });

  it('must be fresh before a fence is lifted, also after a restart', () => {
    const fixture = createWebFixture();
    applyPlan(fixture, { claims: buildClaims([buildPath(expandEpgDn(LEDGER))], buildWebFault(101)) });
    for (const claims of [unread, { ...unread, faults: 'failed' }, buildClaims([], { freshVlans: new Set() })]) {
      const { actions, claimRequests } = applyPlan(fixture, { claims });
      assert.deepEqual([actions, [...claimRequests.confirmVlans], isWebFenced(fixture)], [[], [101], true]);
    }
    applyPlan(fixture, { claims: buildClaims() });
    assert.equal(isWebFenced(fixture), false);
  });
});

describe('a contested NAD that moves to another rack', () => {
  it('leaves the first rack immediately, and gains the second only on fresh reads', () => {
    const racks = buildRacks(buildRackNode('a', AAEP), buildRackNode('b', 'B'));
    const fixture = createWebFixture().attachEpg(LEDGER, 101, { aaep: 'B' }).setMonitoredAaeps(AAEP, 'B');
    const listAaeps = (inputFields) => {
      applyPlan(fixture, { racks, ...inputFields });
      return getNadPlacement(fixture.getNad('web')).aaeps;
    };
    assert.deepEqual(listAaeps({}), [AAEP]);
    fixture.detachEpg('web').detachEpg(LEDGER, 'B').attachEpg(LEDGER, 101).attachEpg('web', 101, { aaep: 'B' });
    assert.deepEqual(listAaeps({ claims: buildClaims([], { freshVlans: new Set() }) }), []);
    assert.deepEqual(listAaeps({ claims: buildClaims() }), ['B']);
  });
});

describe('while the annotations are unread', () => {
  function applyPlanWithoutAnnotations(fixture) {
    const { fabric, fresh } = fixture.buildInput({ epgs: [] });
    return applyPlan(fixture, {
      fabric: { ...fabric, epgs: new Map(), areAnnotationsUnread: true },
      fresh: { ...fresh, annotations: false },
    }).actions.map(({ reason }) => reason);
  }

  it('a NAD is fenced, and nothing else is written', () => {
    const fixture = createWebFixture().addEpg('db', 102).sync().detachEpg('db').attachEpg('web', 103);
    assert.deepEqual(applyPlanWithoutAnnotations(fixture.addEpg(LEDGER, 101, 'lab')), ['Fenced']);
  });

  it('an owner in the same application profile changes no fence', () => {
    assert.deepEqual(applyPlanWithoutAnnotations(createOrphan().addEpg('db', 101, 'lab')).includes('Fenced'), false);
    const fenced = createOrphan().addEpg('db', 101, 'lab').sync().annotateEpg('db', 'lab, shop');
    assert.deepEqual([applyPlanWithoutAnnotations(fenced), isWebFenced(fenced)], [[], true]);
  });

  it("a NAD is fenced instead of getting its EPG's new VLAN", () => {
    const input = createWebFixture().attachEpg('web', 102).annotateEpg(LEDGER).attachEpg(LEDGER, 101).buildInput();
    const listReadyReasons = (...epgs) =>
      new ReadTracker({ ...input, errors: [], pendingReads: { epgs: new Set(epgs), bindings: new Set() } })
        .filterReadyActions(computePlan(input).actions)
        .map(({ reason }) => reason);
    assert.deepEqual([listReadyReasons(), listReadyReasons(expandEpgDn('web'))], [['ConfigChanged'], ['Fenced']]);
  });
});

describe('findSuccessor', () => {
  it('proposes only an EPG of the same tenant and application profile', () => {
    const findSuccessorOf = (epg) => {
      const fixture = createOrphan().addEpg(epg, 101).sync();
      return findSuccessor(fixture.getNad('web'), fixture.nads.values())?.owner.epg;
    };
    assert.deepEqual(['db', 'Prod/hr/db', 'Fin/shop/db'].map(findSuccessorOf), [
      expandEpgDn('db'),
      undefined,
      undefined,
    ]);
  });
});

describe('a plan that waits for the owners of a VLAN', () => {
  it("reports the wait until a node's unmonitored AAEP has been read or has failed", () => {
    const racks = buildRacks(buildRackNode('a', 'Unmonitored'));
    const planWith = (failedAaeps) =>
      applyPlan(new PlanFixture().addEpg('web', 101), { racks, claims: buildClaims([], { failedAaeps }) });
    const summarizePlan = ({ isAwaitingOwners, actions }) => [isAwaitingOwners, actions.length];
    assert.deepEqual(summarizePlan(planWith(new Set())), [true, 0]);
    assert.deepEqual(summarizePlan(planWith(new Set(['Unmonitored']))), [false, 1]);
  });
});

describe("the static paths of an orphan's VLAN", () => {
  const listRequestedVlans = (fixture) => {
    const { trackedVlans, outgoingVlans } = applyPlan(fixture, { claims: buildClaims() }).claimRequests;
    return { tracked: [...trackedVlans], outgoing: [...outgoingVlans] };
  };

  it('are read immediately if a workload retains the NAD', () => {
    assert.deepEqual(listRequestedVlans(createOrphan()), { tracked: [101], outgoing: [] });
  });

  it('are read only if a deletion that is due takes long', () => {
    assert.deepEqual(listRequestedVlans(createWebFixture().detachEpg('web')), { tracked: [], outgoing: [101] });
  });
});
