import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import { KubeError } from '../../src/cluster/access/error.ts';
import { toBindingDn, toEpgDn } from '../../src/sandbox/apic/fabric.ts';
import { AAEP } from '../support/nads.ts';
import { installClock } from './clock.ts';
import { getNadKey, Simulation } from './simulation.ts';

/** For a longer run: `SEED=7 RUNS=2000 npx mocha -t 0 test/daemon/interleavings.test.ts`. */
const RUN_OPTIONS = { seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 25) };
const EPGS = ['a', 'b', 'c', 'd'].map((name) => `Prod/shop/${name}`);
const REMOVAL_DELAY_MS = 1500;

const epg = fc.constantFrom(...EPGS);
const vlan = fc.integer({ min: 101, max: 105 });
const namespace = fc.constantFrom('shop', 'lab');
const defineStep = (name, ...args) => fc.tuple(fc.constant(name), ...args);
const STEPS = {
  attach: (sim, epg, vlan) => sim.fabric.attach(AAEP, epg, vlan),
  detach: (sim, epg) => sim.fabric.detach(AAEP, epg),
  annotate: (sim, epg, namespace) => sim.fabric.annotate(epg, 'cno-namespace', namespace),
  unannotate: (sim, epg) => sim.fabric.unannotate(epg, 'cno-namespace'),
  addPod: (sim, epg) => sim.cluster.pods.has(epg.at(-1)) || sim.cluster.addPod(epg.at(-1), getNadKey(epg)),
  deletePod: (sim, epg) => sim.cluster.deletePod(epg.at(-1)),
  modifyLabel: (sim, epg) => sim.getNad(epg) && sim.editNad(epg, { labels: { vlan: 'modified' } }),
  delayReads: (sim, ms) => (sim.apic.getLatencyMs = (request) => (request.length % 3) * ms),
  failReads: (sim, text) => (sim.apic.fault = (request) => text && request.includes(text) && 500),
  delaySearch: (sim, ms) => (sim.cluster.podListLatencyMs = ms),
  delayWrites: (sim, ms) => (sim.cluster.getWriteLatencyMs = () => ms),
  failWrites: (sim, status) => (sim.cluster.getWriteError = () => status && new KubeError('rejected', { status })),
  restart: (sim) => sim.start({ removalDelayMs: REMOVAL_DELAY_MS, deletionGraceMs: 10_000 }),
};
const historyArbitrary = fc.array(
  fc.tuple(
    fc.oneof(
      { weight: 4, arbitrary: defineStep('attach', epg, vlan) },
      { weight: 4, arbitrary: defineStep('detach', epg) },
      { weight: 2, arbitrary: defineStep('annotate', epg, namespace) },
      defineStep('unannotate', epg),
      { weight: 2, arbitrary: defineStep('addPod', epg) },
      defineStep('deletePod', epg),
      defineStep('modifyLabel', epg),
      defineStep('delayReads', fc.constantFrom(0, 20, 700)),
      defineStep('failReads', fc.constantFrom('', '', 'attentp', 'tagAnnotation', 'epg-b', 'infraWiNode')),
      { weight: 2, arbitrary: defineStep('delaySearch', fc.constantFrom(10, 900, 4000)) },
      defineStep('delayWrites', fc.constantFrom(5, 600, 3000)),
      defineStep('failWrites', fc.constantFrom(0, 0, 429, 500)),
      defineStep('restart'),
    ),
    fc.constantFrom(0, 1, 15, 300, 1400, 1520, 3000),
  ),
  { minLength: 15, maxLength: 40 },
);

/** Returns the NAD key and VLAN of each annotated binding, computed from the fabric without the planner. */
function listClaims({ fabric }) {
  return EPGS.flatMap((epg) => {
    const encap = fabric.get(toBindingDn(AAEP, epg))?.attrs.encap;
    const namespace = fabric.get(`${toEpgDn(epg)}/annotationKey-[cno-namespace]`)?.attrs.value;
    return encap && namespace ? { key: getNadKey(epg, namespace), vlan: encap.slice('vlan-'.length) } : [];
  });
}

/** Checks each write when it is sent, and appends any violation to `violations`. */
function installOracle(sim, violations) {
  const lastDesiredAt = new Map();
  const listUncontestedClaims = () =>
    listClaims(sim).filter((claim, _, claims) => claims.every((other) => other === claim || other.vlan !== claim.vlan));
  const recordDesired = () => listUncontestedClaims().forEach(({ key }) => lastDesiredAt.set(key, performance.now()));
  sim.cluster.onWrite = ({ action, key, before, after }) => {
    const now = performance.now();
    if (action === 'delete') {
      if (listUncontestedClaims().some((claim) => claim.key === key))
        violations.push(`${key} was deleted while desired`);
      if (now - lastDesiredAt.get(key) < REMOVAL_DELAY_MS)
        violations.push(`${key} was deleted within the removal delay`);
      if ([...sim.cluster.pods.values()].some(({ nadKey, createdAt }) => nadKey === key && now - createdAt > 2000))
        violations.push(`${key} was deleted while a pod used it`);
    } else if (after.annotations.vlan !== before?.annotations.vlan) {
      if (!listClaims(sim).some((claim) => claim.key === key && claim.vlan === after.annotations.vlan))
        violations.push(`${key} got VLAN ${after.annotations.vlan}, which its EPG does not have`);
    }
  };
  return recordDesired;
}

describe('random interleavings of events, reads, searches and writes', () => {
  it('never delete a NAD that is desired or in use, never write a wrong VLAN, and end in sync and idle', async () => {
    const seenActions = new Set();
    const property = fc.property(historyArbitrary, async (steps) => {
      const clock = installClock();
      const [sim, violations] = [new Simulation(), []];
      try {
        const recordDesired = installOracle(sim, violations);
        EPGS.forEach((epg, index) => sim.apic.publish(epg, 101 + index));
        STEPS.restart(sim);
        await clock.tickAsync(100);
        for (const [[name, ...args], ms] of steps) {
          recordDesired();
          STEPS[name](sim, ...args);
          await clock.tickAsync(ms);
        }
        for (const name of ['delayReads', 'failReads', 'delaySearch', 'delayWrites', 'failWrites']) STEPS[name](sim, 0);
        EPGS.forEach((epg) => STEPS.deletePod(sim, epg));
        await clock.tickAsync(120_000);
        assert.deepEqual(violations, []);
        const [nads, claims, writeCount] = [[...sim.cluster.nads.values()], listClaims(sim), sim.listWrites().length];
        assert.deepEqual(
          nads.map(({ labels }) => labels.vlan).sort(),
          [...new Set(claims.map(({ vlan }) => vlan))].sort(),
        );
        for (const { key, cni, annotations } of nads) {
          assert.equal(String(cni.vlan), claims.find((claim) => claim.key === key)?.vlan);
          assert.equal(annotations['aci-sync-status'], 'in-sync');
        }
        await clock.tickAsync(31_000);
        assert.equal(sim.listWrites().length, writeCount);
        for (const { action } of sim.listWrites()) seenActions.add(action);
      } finally {
        sim.stop();
        await clock.tickAsync(5000);
        clock.uninstall();
      }
    });
    await fc.assert(property, RUN_OPTIONS);
    assert.deepEqual([...seenActions].sort(), ['create', 'delete', 'mark', 'update']);
  });
});
