import assert from 'node:assert/strict';
import { computeReadyCondition } from '../../src/daemon/readiness.ts';
import { isFenced } from '../../src/model/fence.ts';
import { toBindingDn } from '../../src/sandbox/apic/fabric.ts';
import { AAEP, DB, WEB } from '../support/nads.ts';
import { MINUTE } from './clock.ts';
import { REMOVAL_DELAY_MS, getNadKey, generateEpgVlans, POLL_INTERVAL_MS, useSimulation } from './simulation.ts';

const [FIN, RACK] = ['Fin/app/db', 'Rack2'];
const FIN_EPG_QUERY = /(mo\/|fvAEPg.dn,")uni\/tn-Fin/;
const HANG_MS = 60 * MINUTE;

describe('a slow or failing read of APIC', () => {
  const fixture = useSimulation();
  const { tick } = fixture;
  const getVlan = (epg) => Number(fixture.sim.getNad(epg)?.labels.vlan);
  const getReadyCondition = () => computeReadyCondition(fixture.sim.outcomes.at(-1), []);
  const delayReads = (pattern, ms) => (fixture.sim.apic.getLatencyMs = (request) => (pattern.test(request) ? ms : 0));
  const failReads = (pattern) => (fixture.sim.apic.fault = (request) => pattern.test(request) && 500);

  async function startWithSecondRack() {
    const { sim } = fixture;
    sim.fabric.addAaep(RACK);
    sim.apic.publish(FIN, 300, { aaep: RACK });
    sim.setMonitor({ aaeps: [AAEP, RACK] });
    return fixture.publishAndStart({ [WEB]: 101, [DB]: 102 });
  }

  /** Asserts that another team's update, creation and removal are applied without extra delay. */
  async function assertOtherEpgsSync(sim) {
    sim.fabric.attach(AAEP, WEB, 201);
    sim.apic.publish('Prod/shop/new', 202);
    await tick(2000);
    assert.deepEqual([getVlan(WEB), getVlan('Prod/shop/new')], [201, 202]);
    sim.fabric.unannotate(DB, 'cno-namespace');
    await tick(REMOVAL_DELAY_MS + 2000);
    assert.equal(sim.getNad(DB), undefined);
  }

  for (const [failureMode, injectFault] of [
    ['hangs', (pattern) => delayReads(pattern, HANG_MS)],
    ['fails', failReads],
  ]) {
    it(`blocks no other EPG when the read after a change event ${failureMode}`, async () => {
      const sim = await fixture.publishAndStart({ [WEB]: 101, [DB]: 102, [FIN]: 103 });
      injectFault(FIN_EPG_QUERY);
      sim.fabric.unannotate(FIN, 'cno-namespace');
      await tick(1);
      await assertOtherEpgsSync(sim);
      await tick(3 * POLL_INTERVAL_MS);
      assert.equal(sim.getNad(FIN).annotations['aci-sync-status'], 'in-sync');
      assert.match(getReadyCondition().message, /reading EPG Fin\/app\/db/);
    });

    it(`blocks no other EPG of the same query when the read of one ${failureMode}`, async () => {
      const epgs = generateEpgVlans(10);
      const sim = await fixture.publishAndStart({ [WEB]: 101 });
      injectFault(FIN_EPG_QUERY);
      for (const [epg, vlan] of Object.entries({ ...epgs, [FIN]: 103 })) sim.apic.publish(epg, vlan);
      await tick(2000);
      assert.deepEqual(Object.keys(epgs).map(getVlan), Object.values(epgs));
      assert.ok(sim.apic.requests.some((request) => /fvAEPg.dn.*tn-Fin/.test(request)));
    });

    it(`blocks no other AAEP when the read that a deletion requires ${failureMode}`, async () => {
      const sim = await startWithSecondRack();
      sim.fabric.detach(RACK, FIN);
      await tick(REMOVAL_DELAY_MS - 500);
      injectFault(/attentp-Rack2/);
      await tick(501);
      await assertOtherEpgsSync(sim);
      assert.ok(sim.cluster.nads.has(getNadKey(FIN, 'shop', RACK)));
    });

    it(`blocks no other EPG when every request that names one ${failureMode}`, async () => {
      const sim = await fixture.publishAndStart({ [WEB]: 101, [DB]: 102, [FIN]: 103 });
      injectFault(/tn-Fin/);
      sim.fabric.attach(AAEP, FIN, 104);
      await tick(1);
      await assertOtherEpgsSync(sim);
    });

    it(`deletes a detached NAD while another AAEP's read ${failureMode}, unless it may be rebound there`, async () => {
      const sim = await startWithSecondRack();
      injectFault(/attentp-Rack2/);
      await tick(POLL_INTERVAL_MS);
      sim.isDroppingEvents = true;
      sim.fabric.attach(RACK, WEB, 101);
      sim.isDroppingEvents = false;
      for (const epg of [WEB, DB]) sim.fabric.detach(AAEP, epg);
      await tick(REMOVAL_DELAY_MS + 3000);
      assert.deepEqual([getVlan(WEB), sim.getNad(DB)], [101, undefined]);
      await tick(2 * POLL_INTERVAL_MS);
      assert.equal(getVlan(WEB), 101);
    });

    it(`writes only a fence while the first read of the annotations ${failureMode}`, async () => {
      const sim = await fixture.publishAndStart({ [WEB]: 101, [DB]: 102 });
      sim.cluster.addPod('vm', getNadKey(WEB));
      sim.stop();
      const writeCount = sim.listWrites().length;
      sim.fabric.detach(AAEP, WEB);
      sim.apic.publish(FIN, 101);
      injectFault(/tagAnnotation/);
      sim.start();
      await tick(5000);
      assert.ok(isFenced(sim.getNad(WEB)));
      await tick(3 * POLL_INTERVAL_MS);
      assert.deepEqual(
        sim
          .listWrites()
          .slice(writeCount)
          .map(({ key }) => key),
        [getNadKey(WEB)],
      );
      assert.match(getReadyCondition().message, /reading the annotations/);
    });

    it(`applies change events when the list of annotations ${failureMode}`, async () => {
      const sim = await fixture.publishAndStart({ [WEB]: 101 });
      injectFault(/class\/tagAnnotation/);
      await tick(3 * POLL_INTERVAL_MS);
      assert.match(getReadyCondition().message, /reading the annotations/);
      sim.apic.publish(DB, 102);
      await tick(2000);
      assert.equal(getVlan(DB), 102);
    });
  }

  it('creates a NAD from the annotation list when the direct read of its EPG keeps failing', async () => {
    const sim = await fixture.publishAndStart({ [WEB]: 101 });
    failReads(FIN_EPG_QUERY);
    sim.apic.publish(FIN, 103);
    await tick(2000);
    assert.equal(getVlan(FIN), 103);
    await tick(POLL_INTERVAL_MS);
    assert.equal(getReadyCondition().ready, true);
  });

  it('makes the monitor not ready after two polls without a successful read of an AAEP, until one succeeds', async () => {
    await startWithSecondRack();
    delayReads(/attentp-Rack2/, 3 * POLL_INTERVAL_MS);
    await tick(2 * POLL_INTERVAL_MS);
    assert.equal(getReadyCondition().ready, true);
    await tick(POLL_INTERVAL_MS);
    assert.match(getReadyCondition().message, /no response for two polls \(reading AAEP Rack2\)/);
    delayReads(/attentp-Rack2/, 0);
    await tick(POLL_INTERVAL_MS);
    assert.equal(getReadyCondition().ready, true);
  });

  for (const [title, pattern] of [
    ['an AAEP', /attentp-/],
    ['all of APIC', /./],
  ]) {
    it(`creates, updates and deletes while ${title} is slow and keeps changing`, async () => {
      const sim = await fixture.publishAndStart({ [WEB]: 101, [DB]: 102, [FIN]: 103 });
      delayReads(pattern, 1500);
      sim.fabric.attach(AAEP, WEB, 201);
      sim.fabric.detach(AAEP, DB);
      sim.fabric.unannotate(FIN, 'cno-namespace');
      const epgs = Object.entries(generateEpgVlans(25));
      for (const [epg, vlan] of epgs) await tick(1000).then(() => sim.apic.publish(epg, vlan));
      assert.deepEqual(
        [getVlan(WEB), sim.getNad(DB), sim.getNad(FIN), getReadyCondition().ready],
        [201, undefined, undefined, true],
      );
      assert.deepEqual(
        epgs.slice(0, 20).filter(([epg, vlan]) => getVlan(epg) !== vlan),
        [],
      );
    });
  }

  it('runs one reconcile for a poll that finds no change, and writes the change that a poll finds', async () => {
    const sim = await fixture.publishAndStart({ [WEB]: 101, [DB]: 102 });
    await tick(POLL_INTERVAL_MS);
    delayReads(/./, 1500);
    const reconcileCount = sim.outcomes.length;
    await tick(2 * POLL_INTERVAL_MS + 10_000);
    assert.equal(sim.outcomes.length - reconcileCount, 2);
    sim.isDroppingEvents = true;
    sim.fabric.attach(AAEP, WEB, 201);
    await tick(POLL_INTERVAL_MS);
    assert.equal(getVlan(WEB), 201);
    sim.fabric.setEpg(DB, { pcEnfPref: 'enforced' });
    await tick(POLL_INTERVAL_MS);
    assert.equal(JSON.parse(sim.getNad(DB).config).portIsolation, true);
  });

  it('does not delete a NAD whose binding is restored while a slow read that lacks it is in flight', async () => {
    const sim = await fixture.publishAndStart({ [WEB]: 101 });
    sim.fabric.detach(AAEP, WEB);
    await tick(REMOVAL_DELAY_MS - 100);
    delayReads(/attentp-/, 3000);
    await tick(2000);
    sim.fabric.attach(AAEP, WEB, 101);
    await tick(POLL_INTERVAL_MS);
    assert.deepEqual(sim.listWrites('delete'), []);
  });

  it('creates no NAD from a binding that was read before an annotation change that had no event', async () => {
    const { sim } = fixture;
    sim.fabric.addEpg(DB);
    sim.fabric.attach(AAEP, DB, 102);
    await fixture.publishAndStart({ [WEB]: 101 });
    sim.isDroppingEvents = true;
    delayReads(/attentp-/, 5000);
    sim.fabric.attach(AAEP, DB, 202);
    sim.fabric.annotate(DB, 'cno-namespace', 'shop');
    await tick(2 * POLL_INTERVAL_MS);
    assert.deepEqual(
      sim.listWrites().map(({ after }) => after.labels.vlan),
      ['101', '202'],
    );
  });

  for (const [property, pattern, change, expected] of [
    ['isolation', /fvAEPg/, (fabric) => fabric.setEpg(DB, { pcEnfPref: 'enforced' }), ['shop', true]],
    ['annotation', /class\/tagAnn/, (fabric) => fabric.annotate(DB, 'cno-namespace', 'lab'), ['lab', undefined]],
  ]) {
    it(`creates no NAD from an EPG's stale ${property} when a binding is added without an event`, async () => {
      const { sim } = fixture;
      sim.fabric.addEpg(DB, { 'cno-namespace': 'shop' });
      await fixture.publishAndStart({ [WEB]: 101 });
      sim.isDroppingEvents = true;
      delayReads(pattern, 5000);
      change(sim.fabric);
      sim.fabric.attach(AAEP, DB, 102);
      await tick(2 * POLL_INTERVAL_MS);
      const [, ...created] = sim.listWrites('create');
      assert.deepEqual(
        created.map(({ after }) => [after.namespace, JSON.parse(after.config).portIsolation]),
        [expected],
      );
    });
  }

  it('treats no EPG as open once EPGs are not visible to the role, although annotations still are', async () => {
    const { sim } = fixture;
    sim.apic.publish(WEB, 101);
    sim.fabric.setEpg(WEB, { pcEnfPref: 'enforced' });
    await fixture.publishAndStart({});
    sim.fabric.hiddenClasses = ['fvAEPg'];
    sim.fabric.attach(AAEP, WEB, 201);
    sim.apic.publish(DB, 102);
    sim.fabric.setEpg(DB, { pcEnfPref: 'enforced' });
    await tick(3 * POLL_INTERVAL_MS);
    assert.deepEqual([sim.getNad(WEB).cni.portIsolation, sim.getNad(DB)], [true, undefined]);
  });

  it('deletes a NAD whose annotation was removed while the read of the other AAEP of its EPG hangs', async () => {
    const sim = await startWithSecondRack();
    sim.fabric.attach(RACK, DB, 102);
    await tick(1000);
    delayReads(/attentp-Rack2/, HANG_MS);
    await assertOtherEpgsSync(sim);
  });

  it('detects after resubscribing a change that a poll cannot detect', async () => {
    const sim = await fixture.publishAndStart({ [WEB]: 101, [DB]: 102, ...generateEpgVlans(10) });
    await tick(POLL_INTERVAL_MS);
    for (const [epg, encap] of [
      [WEB, 'vlan-102'],
      [DB, 'vlan-101'],
    ]) {
      const binding = sim.fabric.get(toBindingDn(AAEP, epg));
      binding.attrs = { ...binding.attrs, encap, modTs: '2020-01-01T00:00:00.000+00:00' };
    }
    await tick(POLL_INTERVAL_MS);
    assert.equal(getVlan(WEB), 101);
    sim.reconciler.onSubscribed();
    await tick(1000);
    assert.deepEqual([getVlan(WEB), getVlan(DB)], [102, 101]);
  });

  it('sends no queued write to a namespace whose labels have changed since it was planned', async () => {
    const { sim } = fixture;
    sim.cluster.getWriteLatencyMs = () => 400;
    await fixture.publishAndStart(generateEpgVlans(300));
    const writeCount = sim.listWrites().length;
    assert.ok(writeCount < 200);
    // `readMonitor` hangs, so no new plan cancels the queued writes.
    sim.cluster.readMonitor = () => new Promise(() => {});
    sim.cluster.namespaces.set('shop', { phase: 'active', labels: { team: 'another' } });
    await tick(5000);
    assert.equal(sim.listWrites().length, writeCount);
  });
});
