import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import { KubeError } from '../../src/cluster/access/error.ts';
import { getActionOwner } from '../../src/model/action.ts';
import { formatEpgLabel } from '../../src/model/dn.ts';
import { AAEP, DB, WEB } from '../support/nads.ts';
import { installClock, sleep } from './clock.ts';
import { RULES, Simulation, useSimulation } from './simulation.ts';

const RUN_OPTIONS = { seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 25) };
const RACK = 'RACK_2';
const LOCALNET = { type: 'localnet', physicalNetwork: 'aci', options: { mtu: 1500 } };

function enableReadableNaming(sim) {
  sim.fabric.addAaep(RACK);
  sim.setMonitor({ naming: 'readable', aaeps: [AAEP, RACK] });
}

/** Excludes rebound NADs: rebinding, even back to the original AAEP, can legitimately give a binding several. */
function listAssignedBindings(sim) {
  const rebinds = sim.listWrites('update').filter((write) => getActionOwner(write).aaep !== write.before.owner.aaep);
  const reboundUids = new Set(rebinds.map(({ before }) => before.uid));
  return [...sim.cluster.nads.values()]
    .filter(({ uid }) => !reboundUids.has(uid))
    .map(({ namespace, owner }) => `${namespace} ${owner.epg} ${owner.aaep}`);
}

const summarizeNads = ({ cluster }) =>
  [...cluster.nads.values()].map(({ name, owner, labels }) => [
    name.replace(/-\w{16}$/, '-#'),
    owner.aaep,
    labels.vlan,
  ]);

describe('a binding gets no second NAD under another name', () => {
  const fixture = useSimulation();
  const { publishAndStart, tick } = fixture;

  async function beginSlowCreation(aaep) {
    enableReadableNaming(fixture.sim);
    const sim = await publishAndStart({});
    sim.cluster.getWriteLatencyMs = () => 3000;
    sim.apic.publish(WEB, 101, { aaep });
    await tick(100);
    assert.deepEqual([sim.listWrites('create').length, sim.cluster.nads.size], [1, 0]);
    return sim;
  }

  it('when an earlier AAEP gains the EPG during the creation', async () => {
    const sim = await beginSlowCreation(RACK);
    sim.fabric.attach(AAEP, WEB, 102);
    await tick(10_000);
    assert.deepEqual(summarizeNads(sim), [
      ['prod-shop-web', RACK, '101'],
      ['prod-shop-web-#', AAEP, '102'],
    ]);
  });

  it('when the EPG gets a custom name during the creation, which blocks no other EPG', async () => {
    const sim = await beginSlowCreation(AAEP);
    sim.fabric.annotate(WEB, 'cno-nad', 'front');
    sim.apic.publish(DB, 102);
    await tick(100);
    assert.equal(sim.listWrites('create').length, 2);
    await tick(10_000);
    assert.deepEqual([...sim.cluster.nads.keys()], ['shop/prod-shop-web', 'shop/prod-shop-db']);
  });

  it('when the naming changes during the creation', async () => {
    const sim = await beginSlowCreation(AAEP);
    sim.setMonitor({ naming: 'hashed' });
    await tick(10_000);
    assert.deepEqual(summarizeNads(sim), [['prod-shop-web', AAEP, '101']]);
  });

  for (const [title, status, isStored, name] of [
    ['returned HTTP 504, and the watch then delivers its NAD', 504, true, 'prod-shop-web'],
    ['failed without a response, and the new name is then used', undefined, false, 'front'],
  ]) {
    it(`when the creation ${title}`, async () => {
      const sim = await beginSlowCreation(AAEP);
      const { key, after } = sim.listWrites('create')[0];
      sim.cluster.getWriteError = (action) => action.key === key && new KubeError('timeout', { status });
      sim.cluster.getWriteLatencyMs = () => 5;
      sim.fabric.annotate(WEB, 'cno-nad', 'front');
      if (isStored) void sleep(4500).then(() => (sim.cluster.store(after), sim.reconciler.onNadChange(key)));
      await tick(6000);
      assert.deepEqual(summarizeNads(sim), [[name, AAEP, '101']]);
    });
  }

  it('and a rejected name does not block its replacement', async () => {
    const sim = await beginSlowCreation(AAEP);
    sim.cluster.getWriteError = ({ key }) => key !== 'shop/front' && new KubeError('denied', { status: 403 });
    sim.cluster.getWriteLatencyMs = () => 5;
    sim.fabric.annotate(WEB, 'cno-nad', 'front');
    await tick(3100);
    assert.deepEqual([...sim.cluster.nads.keys()], ['shop/front']);
  });
});

describe('random interleavings of slow writes and name changes', () => {
  const [epg, aaep] = [fc.constantFrom(WEB, DB), fc.constantFrom(AAEP, RACK)];
  const STEPS = {
    attach: (sim, aaep, epg, vlan) => sim.fabric.attach(aaep, epg, vlan),
    detach: (sim, aaep, epg) => sim.fabric.detach(aaep, epg),
    rename: (sim, epg, name) => sim.fabric.annotate(epg, 'cno-nad', name),
    setNaming: (sim, naming) => sim.setMonitor({ naming }),
    delayWrites: (sim, ms) => (sim.cluster.getWriteLatencyMs = () => ms),
  };
  const defineStep = (name, ...args) => fc.tuple(fc.constant(name), ...args);
  const stepArbitrary = fc.oneof(
    { weight: 5, arbitrary: defineStep('attach', aaep, epg, fc.integer({ min: 101, max: 103 })) },
    { weight: 4, arbitrary: defineStep('detach', aaep, epg) },
    defineStep('rename', epg, fc.constantFrom('front', 'back', '')),
    defineStep('setNaming', fc.constantFrom('readable', 'readable', 'hashed')),
    defineStep('delayWrites', fc.constantFrom(5, 600, 3000)),
  );
  const historyArbitrary = fc.array(fc.tuple(stepArbitrary, fc.constantFrom(1, 15, 300, 2000)), {
    minLength: 15,
    maxLength: 40,
  });

  const isOwnNameConflict = (epg, message) => message.includes(`belongs to EPG ${formatEpgLabel(epg)}.`);

  it('never create two NADs for one binding in a namespace, nor block a binding or a localnet permanently', async () => {
    let rebindCount = 0;
    const property = fc.property(historyArbitrary, fc.constantFrom(RULES.network, LOCALNET), async (steps, network) => {
      const [clock, sim] = [installClock(), new Simulation()];
      try {
        enableReadableNaming(sim);
        for (const epg of [WEB, DB]) sim.fabric.addEpg(epg, { 'cno-namespace': 'shop, lab' });
        STEPS.delayWrites(sim, 600);
        sim.start({ removalDelayMs: 1500, network });
        for (const [[name, ...args], ms] of [...steps, [['delayWrites', 5], 10_000]]) {
          STEPS[name](sim, ...args);
          await clock.tickAsync(ms);
          assert.deepEqual(listAssignedBindings(sim), [...new Set(listAssignedBindings(sim))]);
        }
        const { problems } = sim.outcomes.at(-1).result.plan;
        assert.deepEqual(
          problems.filter(
            ({ epg, message }) =>
              /network name|same network|has the same name/.test(message) || isOwnNameConflict(epg, message),
          ),
          [],
        );
        rebindCount += sim
          .listWrites('update')
          .filter((write) => getActionOwner(write).aaep !== write.before.owner.aaep).length;
      } finally {
        sim.stop();
        await clock.tickAsync(5000);
        clock.uninstall();
      }
    });
    await fc.assert(property, RUN_OPTIONS);
    assert.ok(rebindCount > 0);
  });
});
