import assert from 'node:assert/strict';
import { KubeError } from '../../src/cluster/access/error.ts';
import { WriteConflictError } from '../../src/daemon/writer.ts';
import { toEpgDn } from '../../src/sandbox/apic/distinguished-names.ts';
import { AAEP, DB, WEB } from '../support/nads.ts';
import { MINUTE } from './clock.ts';
import { getNadKey, generateEpgVlans, POLL_INTERVAL_MS, useSimulation } from './simulation.ts';

describe('writes', () => {
  const fixture = useSimulation();
  const { publishAndStart, tick } = fixture;

  it('to namespaces that hang block no other namespace', async () => {
    const sim = await publishAndStart({});
    sim.cluster.getWriteLatencyMs = ({ key }) => (key.startsWith('shop/') ? 5 : 30_000);
    for (const [epg, vlan] of Object.entries(generateEpgVlans(40)))
      sim.apic.publish(epg, vlan, { namespace: 'lab, fin' });
    await tick(100);
    assert.equal(sim.listWrites().length, 16);
    sim.apic.publish(WEB, 101);
    await tick(1000);
    assert.deepEqual([...sim.cluster.nads.keys()], [getNadKey(WEB)]);
  });

  it('of a new change go before a backlog in the same namespace', async () => {
    fixture.sim.cluster.getWriteLatencyMs = () => 400;
    const sim = await publishAndStart(generateEpgVlans(300));
    sim.apic.publish(WEB, 101);
    await tick(1000);
    assert.ok(sim.getNad(WEB) && sim.cluster.nads.size < 200 && sim.outcomes.at(-1).hasPendingWork);
  });

  it('that only add gateways wait for the creations, which include them too', async () => {
    const checks = (fixture.sim.checks = { results: new Map(), trackBindings() {} });
    fixture.sim.cluster.getWriteLatencyMs = () => 400;
    const sim = await publishAndStart(generateEpgVlans(300));
    const writeCount = sim.listWrites().length;
    const toCheckResultEntry = ([epg, vlan]) => [`${AAEP} ${toEpgDn(epg)}`, { vlan, subnets: ['10.1.0.1/24'] }];
    checks.results = new Map(Object.entries(generateEpgVlans(300)).map(toCheckResultEntry));
    sim.reconciler.scheduler.request();
    await tick(POLL_INTERVAL_MS);
    assert.ok(writeCount > 100 && sim.listWrites('update').length <= writeCount + 16);
    assert.ok(
      sim
        .listWrites()
        .slice(0, 300)
        .every(({ action }) => action === 'create'),
    );
    assert.ok([...sim.cluster.nads.values()].every(({ annotations }) => annotations['aci-subnets']));
  });

  it('are not sent once their VLAN has changed or the monitor is paused', async () => {
    fixture.sim.cluster.getWriteLatencyMs = () => 400;
    const sim = await publishAndStart(generateEpgVlans(200));
    const queuedEpg = Object.keys(generateEpgVlans(200)).find(
      (epg) => !sim.listWrites().some(({ key }) => key === getNadKey(epg)),
    );
    sim.apic.getLatencyMs = () => 900;
    sim.fabric.attach(AAEP, queuedEpg, 77);
    await tick(850);
    sim.setMonitor({ paused: true });
    const writeCount = sim.listWrites().length;
    await tick(5000);
    assert.equal(sim.listWrites().length, writeCount);
    sim.setMonitor({ paused: false });
    await tick(10_000);
    const vlans = sim
      .listWrites()
      .filter(({ key }) => key === getNadKey(queuedEpg))
      .map(({ after }) => after.labels.vlan);
    assert.deepEqual([vlans, sim.cluster.nads.size], [['77'], 200]);
  });

  it('all wait for Retry-After', async () => {
    const sim = await publishAndStart({});
    sim.cluster.getWriteError = () => new KubeError('HTTP 429', { status: 429, retryAfterMs: 3000 });
    for (const [epg, vlan] of Object.entries(generateEpgVlans(40))) sim.apic.publish(epg, vlan);
    await tick(2900);
    assert.equal(sim.listWrites().length, 16);
    sim.cluster.getWriteError = () => undefined;
    await tick(1000);
    assert.deepEqual([sim.cluster.nads.size, sim.problems], [40, []]);
  });

  for (const [title, error] of [
    ['are rejected', new KubeError('HTTP 403', { status: 403 })],
    ['always conflict', new WriteConflictError('HTTP 409')],
  ]) {
    it(`that ${title} back off and are reported, even if the wall clock steps backwards`, async () => {
      fixture.sim.cluster.getWriteError = ({ key }) => key === getNadKey(WEB) && error;
      const sim = await publishAndStart({ [WEB]: 101, [DB]: 102 });
      fixture.stepWallClock(-60 * MINUTE);
      await tick(POLL_INTERVAL_MS);
      assert.ok(sim.getNad(DB) && sim.listWrites().length < 12);
      assert.deepEqual(sim.problems, ['WriteFailed']);
      sim.cluster.getWriteError = () => undefined;
      await tick(MINUTE);
      assert.deepEqual([sim.cluster.nads.size, sim.problems], [2, []]);
    });
  }

  it('are rate-limited from the third repair, but not for a change in the fabric', async () => {
    const sim = await publishAndStart({ [WEB]: 101 });
    const overwriteLabel = async (ms) => {
      if (sim.getNad(WEB).labels.vlan !== 'modified') sim.editNad(WEB, { labels: { vlan: 'modified' } });
      await tick(ms);
    };
    for (let round = 0; round < 2; round++) await overwriteLabel(100);
    assert.deepEqual([sim.listWrites('update').length, sim.problems], [2, []]);
    for (let round = 0; round < 100; round++) await overwriteLabel(100);
    assert.deepEqual([sim.listWrites('update').length, sim.problems], [5, ['WriteContested']]);
    sim.fabric.attach(AAEP, WEB, 201);
    await tick(500);
    assert.equal(sim.getNad(WEB).cni.vlan, 201);
    await tick(2 * MINUTE);
    assert.deepEqual(sim.problems, []);
  });

  for (const [marker, changeFabric] of [
    ['mark', (fabric) => fabric.deleteAaep(AAEP)],
    [
      'fence',
      (fabric) => (fabric.detach(AAEP, WEB), fixture.sim.apic.publish('Fin/app/db', 101, { namespace: 'fin' })),
    ],
  ]) {
    it(`are rate-limited and reported if another client keeps reverting a ${marker}`, async () => {
      const sim = await publishAndStart({ [WEB]: 101 });
      const original = sim.getNad(WEB);
      sim.cluster.addPod('vm', original.key);
      changeFabric(sim.fabric);
      sim.reconciler.onSubscribed();
      await tick(10_000);
      for (let round = 0; round < 5; round++) {
        sim.cluster.store(original);
        sim.reconciler.onNadChange(original.key);
        await tick(2000);
      }
      assert.ok(sim.problems.includes('WriteContested'));
      await tick(MINUTE);
      assert.equal(sim.getNad(WEB).annotations['aci-sync-status'], 'out-of-sync');
    });
  }

  it('are not contested when a fence is repeatedly set and lifted', async () => {
    const sim = await publishAndStart({ [WEB]: 101 }, { removalDelayMs: 0 });
    sim.cluster.addPod('vm', sim.getNad(WEB).key);
    sim.fabric.detach(AAEP, WEB);
    sim.fabric.addEpg('Fin/app/db');
    for (const vlan of [101, 102, 101, 102, 101, 102, 101, 102, 101]) {
      sim.fabric.attach(AAEP, 'Fin/app/db', vlan);
      await tick(2000);
      assert.equal(sim.getNad(WEB).cni.bridge === 'br-vm', vlan === 102);
      assert.ok(!sim.problems.includes('WriteContested'));
    }
  });

  it('are not contested when the VLAN in the fabric flaps', async () => {
    const sim = await publishAndStart({ [WEB]: 101 });
    for (const vlan of [102, 101, 102, 101, 102, 101]) {
      sim.fabric.attach(AAEP, WEB, vlan);
      await tick(600);
      assert.deepEqual([sim.getNad(WEB).cni.vlan, sim.problems], [vlan, []]);
    }
  });

  it('are deferred for an AAEP whose read fails or hangs, and continue for the others', async () => {
    for (const [name, value] of [
      ['fault', 500],
      ['getLatencyMs', 20_000],
    ]) {
      const { sim } = fixture;
      const epg = `Prod/shop/${name}`;
      sim.fabric.addAaep('Other');
      sim.fabric.addEpg(epg);
      sim.fabric.attach(AAEP, epg, 300);
      sim.setMonitor({ aaeps: [AAEP, 'Other'] });
      await publishAndStart({});
      sim.apic[name] = (request) => (request.includes(`attentp-${AAEP}`) ? value : 0);
      sim.isDroppingEvents = true;
      sim.fabric.attach(AAEP, epg, name.length);
      sim.isDroppingEvents = false;
      sim.fabric.annotate(epg, 'cno-namespace', 'shop');
      sim.apic.publish(`${epg}2`, 100 + name.length, { aaep: 'Other' });
      await tick(1500);
      assert.deepEqual(
        [sim.cluster.nads.has(getNadKey(`${epg}2`, 'shop', 'Other')), sim.getNad(epg)],
        [true, undefined],
      );
      sim.apic[name] = () => 0;
      await tick(MINUTE);
      assert.deepEqual(
        sim
          .listWrites()
          .filter(({ key }) => key === getNadKey(epg))
          .map(({ after }) => after.labels.vlan),
        [String(name.length)],
      );
    }
  });
});
