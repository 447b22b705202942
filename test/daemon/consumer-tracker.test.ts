import assert from 'node:assert/strict';
import { AAEP, DB, WEB } from '../support/nads.ts';
import { MINUTE } from './clock.ts';
import { getNadKey, POLL_INTERVAL_MS, useSimulation } from './simulation.ts';

describe('the cached consumers of a NAD', () => {
  const fixture = useSimulation();
  const { tick } = fixture;

  it('include a new consumer of a NAD that waits for prune, with one search every 5 minutes', async () => {
    const sim = await fixture.publishAndStart({ [WEB]: 101, [DB]: 102 }, { deletion: 'manual' });
    const listConsumerNames = () =>
      sim.outcomes
        .at(-1)
        .result.input.getUsage(getNadKey(WEB))
        ?.consumers.map(({ name }) => name);
    sim.fabric.detach(AAEP, WEB);
    await tick(2 * POLL_INTERVAL_MS);
    const podListCount = sim.cluster.podListCount;
    await tick(11 * MINUTE);
    assert.equal(sim.cluster.podListCount - podListCount, 2);
    sim.cluster.addPod('late', getNadKey(WEB));
    await tick(6 * MINUTE);
    assert.deepEqual(listConsumerNames(), ['late']);
    sim.start({ deletion: 'manual' });
    await tick(POLL_INTERVAL_MS + 1000);
    assert.deepEqual(listConsumerNames(), ['late']);
  });

  it('are resolved while another client keeps creating NADs that also require a search', async () => {
    const sim = await fixture.publishAndStart({ [WEB]: 101, [DB]: 102 }, { removalDelayMs: 0 });
    const template = sim.getNad(WEB);
    sim.cluster.podListLatencyMs = 2000;
    sim.fabric.detach(AAEP, DB);
    for (let count = 0; count < 12; count++) {
      const [name, key] = [`fake${count}`, `lab/fake${count}`];
      sim.cluster.addPod(name, key);
      sim.cluster.store({
        ...template,
        namespace: 'lab',
        name,
        annotations: { ...template.annotations, 'aci-home': key },
      });
      sim.reconciler.onNadChange(key);
      await tick(500);
    }
    assert.equal(sim.getNad(DB), undefined);
    await tick(10_000);
    const marked = new Set(sim.listWrites('mark').map(({ key }) => key));
    assert.deepEqual([sim.listWrites('delete').length, marked.size], [1, 12]);
  });

  // A new leader searches for the pods on a NAD's previous VLAN, and is not subscribed yet.
  it('are current in the event for a detachment that a poll finds during the first search of a new leader', async () => {
    const sim = await fixture.publishAndStart({ [WEB]: 101, [DB]: 102 }, { removalDelayMs: 0 });
    sim.cluster.addPod('launcher', getNadKey(WEB));
    await tick(2000);
    sim.fabric.attach(AAEP, WEB, 103);
    await tick(5000);
    assert.equal(sim.getNad(WEB).annotations['aci-previous-vlan'], '101');

    sim.isDroppingEvents = true;
    sim.cluster.podListLatencyMs = 100;
    sim.start({ removalDelayMs: 0 });
    await tick(20);
    sim.apic.getLatencyMs = () => 120;
    sim.cluster.addPod('web-1', getNadKey(WEB));
    sim.cluster.deletePod('launcher');
    sim.fabric.detach(AAEP, WEB);
    sim.reconciler.onSubscribed();
    await tick(5000);
    const events = sim
      .listWrites()
      .flatMap(({ events }) => events.filter(({ reason }) => reason === 'AaepEpgDetached'));
    assert.equal(events.length, 1);
    assert.match(events[0].message, /web-1/);
  });
});
