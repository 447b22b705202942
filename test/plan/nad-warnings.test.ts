import assert from 'node:assert/strict';
import { computePlan } from '../../src/plan/plan.ts';
import { AAEP, expandEpgDn, PlanFixture, createWebFixture } from './fixture.ts';

const getWarnings = (fixture, epg = 'web', namespace?) => fixture.getNad(epg, namespace).annotations['aci-warnings'];
const setCheckResults = (fixture, entry) =>
  Object.assign(fixture, { checks: new Map([[`${AAEP} ${expandEpgDn('web')}`, entry]]) });
const NO_FINDINGS = { vlan: 101, domain: [], epg: [], faults: [], subnets: [] };
const WITH_FINDINGS = {
  ...NO_FINDINGS,
  domain: [{ reason: 'DomainMissing', epg: 'uni/tn-T/ap-A/epg-web', aaep: 'A', epgDomains: [], aaepDomains: [] }],
  subnets: ['10.1.0.1/24', '10.2.0.1/24'],
};
const storeProblemsInStatus = (fixture) =>
  Object.assign(fixture, { monitor: { ...fixture.monitor, reportedProblems: fixture.lastPlan.problems } });

describe("a NAD's warnings", () => {
  it('are set at its creation, with its subnets and an event for each', () => {
    const fixture = setCheckResults(new PlanFixture().addEpg('web', 101, 'shop', { mode: 'native' }), WITH_FINDINGS);
    assert.deepEqual(fixture.reconcile(), ['create shop/web']);
    assert.equal(getWarnings(fixture), 'DomainMissing,UntaggedBinding');
    assert.equal(fixture.getNad('web').annotations['aci-subnets'], '10.1.0.1/24,10.2.0.1/24');
    assert.deepEqual(fixture.events.sort(), ['Warning DomainMissing', 'Warning UntaggedBinding']);
  });

  for (const [title, arrange] of [
    ['no checks', (fixture) => (fixture.checks = undefined)],
    ['no entry', (fixture) => (fixture.checks = new Map())],
    ['parts that were not read', (fixture) => setCheckResults(fixture, { vlan: 101, epg: [] })],
    ['a check of another VLAN', (fixture) => setCheckResults(fixture, { vlan: 7, domain: [] })],
  ]) {
    it(`are kept, with their problem, given ${title}`, () => {
      const fixture = storeProblemsInStatus(setCheckResults(createWebFixture(), WITH_FINDINGS).sync());
      const { problems } = fixture.lastPlan;
      arrange(fixture);
      assert.deepEqual([fixture.reconcile(), fixture.lastPlan.problems, problems.length], [[], problems, 1]);
    });
  }

  for (const [title, arrange] of [
    ['clean', (fixture) => setCheckResults(fixture, NO_FINDINGS)],
    ['off', (fixture) => Object.assign(fixture, { checks: 'off' })],
  ]) {
    it(`are removed once the checks are ${title}`, () => {
      const fixture = arrange(setCheckResults(createWebFixture(), WITH_FINDINGS).sync()).sync();
      assert.deepEqual(
        [fixture.getNad('web').annotations, fixture.problems],
        [createWebFixture().getNad('web').annotations, []],
      );
    });
  }

  it('are on the NADs of both EPGs for a shared cause, even while one AAEP cannot be read', () => {
    const fixture = createWebFixture('shop, lab')
      .setMonitoredAaeps(AAEP, 'B')
      .addEpg('db', 101, 'shop', { aaep: 'B' })
      .sync();
    for (const { annotations } of fixture.nads.values()) assert.match(annotations['aci-warnings'], /VlanAmbiguous/);
    assert.deepEqual(fixture.problems, ['lab/web PartlyAttached', 'shop/db PartlyAttached', 'shop/db VlanAmbiguous']);
    const { problems } = storeProblemsInStatus(fixture).lastPlan;
    fixture.failRead('B');
    assert.deepEqual([fixture.reconcile(), fixture.lastPlan.problems], [[], problems]);
  });

  it('keep one problem for a shared VLAN, regardless of the stored message text', () => {
    const fixture = createWebFixture('shop, lab')
      .setMonitoredAaeps(AAEP, 'B')
      .addEpg('db', 101, 'shop', { aaep: 'B' })
      .sync();
    const reportedProblems = fixture.lastPlan.problems.map((problem) => ({
      ...problem,
      message: `Stored ${problem.reason}.`,
    }));
    Object.assign(fixture, { monitor: { ...fixture.monitor, reportedProblems } }).failRead('B');
    assert.deepEqual([fixture.reconcile(), fixture.lastPlan.problems], [[], reportedProblems]);
  });

  it('are kept, with their problems, until the consumers are known again', () => {
    const fixture = storeProblemsInStatus(
      createWebFixture().startWorkload('web').attachEpg('web', 102).addEpg('db', 101).sync(),
    );
    assert.equal(getWarnings(fixture), 'VlanReassigned,WorkloadsOnOldVlan');
    assert.ok(fixture.events.includes('Warning VlanReassigned'));
    const { actions, problems } = computePlan(fixture.buildInput({ hasSearched: false }));
    assert.deepEqual([actions, problems], [[], fixture.lastPlan.problems]);
  });

  it('are not caused by a binding that may be about to be recreated', () => {
    const fixture = createWebFixture()
      .setMonitoredAaeps(AAEP, 'B')
      .attachEpg('web', 101, { aaep: 'B' })
      .sync()
      .detachEpg('web', 'B');
    fixture.rules.removalDelayMs = 5000;
    assert.deepEqual(fixture.reconcile(), []);
    fixture.rules.removalDelayMs = 0;
    assert.equal(getWarnings(fixture.sync()), 'PartlyAttached');
  });

  it('include VlanReassigned without a consumer, under manual deletion', () => {
    const fixture = createWebFixture().detachEpg('web').addEpg('db', 101);
    fixture.rules.deletion = 'manual';
    assert.deepEqual(fixture.reconcile(), ['create shop/db', 'mark shop/web AaepEpgDetached']);
    assert.deepEqual(fixture.events, ['Warning AaepEpgDetached', 'Warning VlanReassigned']);
    assert.match(fixture.getProblemMessage('VlanReassigned'), /any workload that starts on it .* vmm-lite prune/);
  });

  for (const namespace of ['default', 'kube-system', 'openshift-cnv', 'openshift-etcd']) {
    it(`include SharedNamespace in ${namespace}, unless the monitor has allow rules`, () => {
      const fixture = new PlanFixture().setNamespaceLabels(namespace, {}).addEpg('web', 101, namespace).sync();
      assert.equal(getWarnings(fixture, 'web', namespace), 'SharedNamespace');
      fixture.setMonitorSpec({ allow: [{ epgs: ['*/*/*'], namespaces: ['*'] }] }).reconcile();
      assert.equal(getWarnings(fixture, 'web', namespace), undefined);
    });
  }
});
