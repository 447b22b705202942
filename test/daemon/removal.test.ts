import assert from 'node:assert/strict';
import { AAEP, DB, WEB } from '../support/nads.ts';
import { MINUTE } from './clock.ts';
import {
  REMOVAL_DELAY_MS,
  GRACE_PERIOD_MS,
  getNadKey,
  generateEpgVlans,
  POLL_INTERVAL_MS,
  useSimulation,
} from './simulation.ts';

const getUnconfirmedCause = (nad) => nad.annotations['aci-doubt'];

describe('the removal delay', () => {
  const { publishAndStart, tick } = useSimulation();

  it('leaves the NAD unchanged and reserves its VLAN against a conflicting binding, until it expires', async () => {
    const sim = await publishAndStart({ [WEB]: 101, [DB]: 101 });
    sim.fabric.detach(AAEP, WEB);
    await tick(REMOVAL_DELAY_MS - 100);
    assert.equal(sim.listWrites().length, 1);
    await tick(300);
    assert.deepEqual([...sim.cluster.nads.keys()], [getNadKey(DB)]);
  });

  it('lets a binding be replaced, even if a conflicting binding takes its VLAN meanwhile', async () => {
    const sim = await publishAndStart({ [WEB]: 101, [DB]: 102 });
    sim.fabric.detach(AAEP, WEB);
    sim.fabric.attach(AAEP, DB, 101);
    await tick(REMOVAL_DELAY_MS - 100);
    assert.equal(sim.listWrites().length, 2);
    sim.fabric.attach(AAEP, WEB, 101);
    await tick(2 * REMOVAL_DELAY_MS);
    assert.deepEqual(
      sim
        .listWrites()
        .slice(2)
        .map(({ action, key }) => [action, key]),
      [['delete', getNadKey(DB)]],
    );
  });

  it('restarts when the binding was added and removed between two reads', async () => {
    const sim = await publishAndStart({ [WEB]: 101 });
    sim.fabric.detach(AAEP, WEB);
    await tick(REMOVAL_DELAY_MS - 100);
    sim.fabric.attach(AAEP, WEB, 101);
    sim.fabric.detach(AAEP, WEB);
    await tick(REMOVAL_DELAY_MS - 100);
    assert.ok(sim.getNad(WEB));
    await tick(300);
    assert.ok(!sim.getNad(WEB));
  });

  it('does not apply to an explicit removal from the monitor', async () => {
    const sim = await publishAndStart({ [WEB]: 101 });
    sim.setMonitor({ aaeps: [] });
    await tick(100);
    assert.ok(!sim.getNad(WEB));
  });
});

describe('the mass-deletion circuit breaker', () => {
  const { publishAndStart, tick } = useSimulation();
  const detachEpgs = (sim, epgs) => Object.keys(epgs).forEach((epg) => sim.fabric.detach(AAEP, epg));

  it('counts the earlier deletions of a gradual cleanup', async () => {
    const sim = await publishAndStart(generateEpgVlans(30), { removalDelayMs: 0 });
    for (const epg of Object.keys(generateEpgVlans(30))) {
      sim.fabric.detach(AAEP, epg);
      await tick(800);
    }
    await tick(2000);
    assert.equal(sim.listWrites('delete').length, 15);
    assert.deepEqual(new Set([...sim.cluster.nads.values()].map(getUnconfirmedCause)), new Set(['brake']));
  });

  it('ignores deletions that are older than the grace period', async () => {
    const sim = await publishAndStart(generateEpgVlans(20), { deletionGraceMs: MINUTE });
    detachEpgs(sim, generateEpgVlans(10));
    await tick(MINUTE + POLL_INTERVAL_MS);
    detachEpgs(sim, generateEpgVlans(10, 1010));
    await tick(2 * REMOVAL_DELAY_MS);
    assert.equal(sim.cluster.nads.size, 0);
  });

  it('retains the marked NADs through a repair and a restart, until the grace period ends', async () => {
    const sim = await publishAndStart(generateEpgVlans(20));
    detachEpgs(sim, generateEpgVlans(20));
    await tick(1000);
    for (const [epg, vlan] of Object.entries(generateEpgVlans(15))) sim.fabric.attach(AAEP, epg, vlan);
    await tick(1000);
    sim.start();
    await tick(GRACE_PERIOD_MS - 5000);
    assert.equal(sim.listWrites('delete').length, 0);
    await tick(10_000);
    assert.equal(sim.cluster.nads.size, 15);
  });

  it('retains the NADs that tripped it and could not be marked yet', async () => {
    const sim = await publishAndStart(generateEpgVlans(20));
    sim.cluster.podListLatencyMs = 3000;
    detachEpgs(sim, generateEpgVlans(20));
    await tick(1000);
    assert.equal(sim.listWrites('mark').length, 0);
    for (const [epg, vlan] of Object.entries(generateEpgVlans(15))) sim.fabric.attach(AAEP, epg, vlan);
    await tick(POLL_INTERVAL_MS);
    assert.deepEqual([sim.listWrites('mark').length, sim.listWrites('delete').length], [5, 0]);
  });
});

describe('an unconfirmed removal', () => {
  const { publishAndStart, tick } = useSimulation();

  it('lasts while a controller is not fully fit, and no longer', async () => {
    const sim = await publishAndStart({ [WEB]: 101 });
    sim.fabric.setControllersDown([3]);
    sim.fabric.detach(AAEP, WEB);
    await tick(MINUTE);
    assert.equal(getUnconfirmedCause(sim.getNad(WEB)), 'controllers');
    sim.fabric.setControllersDown([]);
    await tick(POLL_INTERVAL_MS);
    assert.ok(!sim.getNad(WEB));
  });

  it('results from annotations that the role can no longer read, even if an event precedes any poll', async () => {
    const sim = await publishAndStart({ [WEB]: 101, [DB]: 102 });
    sim.fabric.hiddenClasses = ['tagAnnotation'];
    sim.fabric.attach(AAEP, WEB, 111);
    await tick(3 * REMOVAL_DELAY_MS);
    assert.deepEqual(
      [WEB, DB].map((epg) => getUnconfirmedCause(sim.getNad(epg))),
      ['annotations', 'annotations'],
    );
  });

  it('does not result from removing the annotation of the only EPG that has NADs', async () => {
    const sim = await publishAndStart({ [WEB]: 101 });
    sim.fabric.unannotate(WEB, 'cno-namespace');
    await tick(2 * REMOVAL_DELAY_MS);
    assert.ok(!sim.getNad(WEB));
  });
});

describe('manual deletion', () => {
  const { publishAndStart, tick } = useSimulation();
  const approvePrune = (sim) => sim.editNad(WEB, { annotations: { 'aci-prune-approved': new Date().toISOString() } });

  it('only marks, even for an explicit removal, until the NAD is pruned and unused', async () => {
    const sim = await publishAndStart({ [WEB]: 101 }, { deletion: 'manual' });
    sim.setMonitor({ aaeps: [] });
    await tick(MINUTE);
    assert.equal(sim.getNad(WEB).annotations['aci-sync-reason'], 'AaepRemovedFromCR');
    sim.cluster.addPod('vm', getNadKey(WEB));
    approvePrune(sim);
    await tick(MINUTE);
    assert.ok(sim.getNad(WEB));
    sim.cluster.deletePod('vm');
    await tick(POLL_INTERVAL_MS + 1000);
    assert.ok(!sim.getNad(WEB));
  });

  it('revokes an approval when the NAD is desired again', async () => {
    const sim = await publishAndStart({ [WEB]: 101 }, { deletion: 'manual' });
    approvePrune(sim);
    await tick(1000);
    sim.fabric.detach(AAEP, WEB);
    await tick(MINUTE);
    assert.equal(sim.getNad(WEB).annotations['aci-sync-status'], 'out-of-sync');
  });

  it('reports no pending work while it searches for the consumers of a marked NAD only for a warning', async () => {
    const sim = await publishAndStart({ [WEB]: 101, [DB]: 101 }, { deletion: 'manual' });
    sim.cluster.podListLatencyMs = 3000;
    sim.fabric.detach(AAEP, WEB);
    await tick(MINUTE);
    const [reconcileCount, podListCount] = [sim.outcomes.length, sim.cluster.podListCount];
    await tick(2 * POLL_INTERVAL_MS + 5000);
    assert.ok(sim.cluster.podListCount > podListCount && sim.problems.includes('VlanReassigned'));
    assert.ok(sim.outcomes.slice(reconcileCount).every(({ hasPendingWork }) => !hasPendingWork));
  });

  it('is not required for prune to end a grace period', async () => {
    const sim = await publishAndStart({ [WEB]: 101 });
    sim.fabric.hidden = ['uni/infra'];
    await tick(MINUTE);
    assert.ok(sim.getNad(WEB).annotations['aci-stale-since']);
    approvePrune(sim);
    await tick(1000);
    assert.ok(!sim.getNad(WEB));
  });
});

describe('a slow consumer search', () => {
  const { publishAndStart, tick } = useSimulation();

  async function startSlowSearch() {
    const sim = await publishAndStart({ [WEB]: 101 }, { removalDelayMs: 0 });
    sim.cluster.podListLatencyMs = 8000;
    sim.fabric.detach(AAEP, WEB);
    await tick(1000);
    assert.equal(sim.cluster.podListCount, 1);
    return sim;
  }

  it('ends in a deletion, after one list', async () => {
    const sim = await startSlowSearch();
    await tick(9000);
    assert.deepEqual([sim.getNad(WEB), sim.cluster.podListCount], [undefined, 1]);
  });

  it('is preceded and followed by reads of the binding, with none in between', async () => {
    const sim = await startSlowSearch();
    const [reconcileCount, requestCount] = [sim.outcomes.length, sim.apic.requests.length];
    await tick(5000);
    assert.ok(sim.outcomes.length > reconcileCount);
    // The VLAN's other claims are read once, because the deletion has been due for over 2 s.
    const classes = sim.apic.requests
      .slice(requestCount)
      .map((request) => /class\/(\w+)/.exec(JSON.stringify(request))?.[1]);
    assert.deepEqual(classes.sort(), ['faultInst', 'fvRsPathAtt', 'infraWiNode', 'l3extRsPathL3OutAtt']);
    await tick(4000);
    assert.ok(!sim.getNad(WEB) && sim.apic.requests.length > requestCount + classes.length);
  });

  it('finds a consumer that is created meanwhile', async () => {
    const sim = await startSlowSearch();
    sim.cluster.addPod('vm', getNadKey(WEB));
    await tick(9000);
    assert.match(sim.listWrites('mark')[0].events[0].message, /in use by Pod shop\/vm/);
  });

  it('is followed by a new read of the binding, even if APIC sent no change event', async () => {
    const sim = await startSlowSearch();
    sim.isDroppingEvents = true;
    sim.fabric.attach(AAEP, WEB, 101);
    await tick(9000);
    assert.equal(sim.listWrites().length, 1);
  });

  it('does not block a VLAN change, whose event names the pods later', async () => {
    const sim = await publishAndStart({ [WEB]: 101 });
    sim.cluster.addPod('vm', getNadKey(WEB));
    sim.cluster.podListLatencyMs = 8000;
    sim.fabric.attach(AAEP, WEB, 201);
    await tick(1500);
    assert.deepEqual([sim.getNad(WEB).cni.vlan, sim.getNad(WEB).annotations['aci-previous-vlan']], [201, '101']);
    await tick(9000);
    const events = sim
      .listWrites()
      .flatMap(({ events }) => events)
      .filter(({ reason }) => reason === 'VlanUpdatedInAaepEpgAttach');
    assert.equal(events.length, 1);
    assert.match(events[0].message, /from 101 to 201. Pod shop\/vm/);
  });

  for (const [cause, orphanNad] of Object.entries({
    'its binding is deleted': (sim) => sim.fabric.detach(AAEP, WEB),
    'its AAEP is removed from the monitor': (sim) => sim.setMonitor({ aaeps: [] }),
  })) {
    it(`that started for a VLAN change finds a consumer created before ${cause}`, async () => {
      const sim = await publishAndStart({ [WEB]: 101 }, { removalDelayMs: 0 });
      sim.cluster.podListLatencyMs = 300;
      sim.fabric.attach(AAEP, WEB, 201);
      await tick(100);
      assert.equal(sim.cluster.podListCount, 1);
      sim.cluster.addPod('vm', getNadKey(WEB));
      orphanNad(sim);
      await tick(3000);
      assert.equal(sim.getNad(WEB)?.annotations['aci-sync-status'], 'out-of-sync');
    });
  }

  it('runs once for a backlog of VLAN changes', async () => {
    const sim = await publishAndStart(generateEpgVlans(200));
    Object.assign(sim.cluster, { podListLatencyMs: 500, getWriteLatencyMs: () => 400 });
    for (const [epg, vlan] of Object.entries(generateEpgVlans(200))) sim.fabric.attach(AAEP, epg, vlan + 1000);
    await tick(10_000);
    assert.deepEqual([sim.listWrites('update').length, sim.cluster.podListCount], [200, 1]);
  });

  it('is not repeated for a NAD in use while its consumer exists', async () => {
    const sim = await publishAndStart({ [WEB]: 101 });
    sim.cluster.addPod('vm', getNadKey(WEB));
    sim.fabric.detach(AAEP, WEB);
    await tick(5 * POLL_INTERVAL_MS);
    assert.deepEqual([sim.listWrites('mark').length, sim.cluster.podListCount], [1, 1]);
  });

  it('that fails keeps the NAD, and is retried', async () => {
    const sim = await publishAndStart({ [WEB]: 101 });
    sim.cluster.canListPods = false;
    sim.fabric.detach(AAEP, WEB);
    await tick(MINUTE);
    assert.match(sim.outcomes.at(-1).errors[0].message, /cannot be listed: HTTP 403/);
    assert.ok(sim.getNad(WEB) && sim.cluster.podListCount < 15);
    sim.cluster.canListPods = true;
    await tick(POLL_INTERVAL_MS + 1000);
    assert.deepEqual([sim.getNad(WEB), sim.outcomes.at(-1).errors], [undefined, []]);
  });
});
