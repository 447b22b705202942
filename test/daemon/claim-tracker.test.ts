import assert from 'node:assert/strict';
import { ClaimTracker } from '../../src/daemon/claims/claim-tracker.ts';
import { isFenced } from '../../src/model/fence.ts';
import { createLiveFabric } from '../../src/observe/live-fabric.ts';
import { createLog } from '../../src/runtime/log.ts';
import { configureHostPorts } from '../../src/sandbox/apic/access-policies.ts';
import { toPathDn } from '../../src/sandbox/apic/distinguished-names.ts';
import { AAEP, WEB } from '../support/nads.ts';
import { MINUTE, useFakeClock } from './clock.ts';
import { MemoryApic } from './memory-apic.ts';
import { useSimulation } from './simulation.ts';

const VPC = toPathDn([101, 102], 'host_vpc');
const LEDGER = 'Fin/books/ledger';
const OVERDUE_AFTER_MS = 2000;

describe('the claim tracker', () => {
  afterEach(() => abortController.abort());
  const { tick } = useFakeClock();
  let apic, tracker, abortController, reconcileCount;

  beforeEach(() => {
    [apic, abortController, reconcileCount] = [new MemoryApic(), new AbortController(), 0];
    apic.fabric.addEpg(WEB);
    configureHostPorts(apic.fabric, { host: 'host', aaep: AAEP, leaves: [101, 102], port: 4 });
    tracker = new ClaimTracker({
      fabric: createLiveFabric(apic.client),
      overdueAfterMs: OVERDUE_AFTER_MS,
      requestReconcile: () => reconcileCount++,
      log: createLog('silent'),
      signal: abortController.signal,
    });
  });

  const getReads = (isLoading = false) => tracker.getReads({ fabric: { aaeps: new Map([['Read', {}]]) }, isLoading });
  const countClaims = (vlan) => {
    const claims = getReads().pathsByVlan.get(vlan);
    return Array.isArray(claims) ? claims.length : claims;
  };
  const isFresh = (vlan) => getReads().freshVlans.has(vlan);
  async function requestReads(trackedVlans, confirmVlans = []) {
    tracker.trackAaeps([AAEP], []);
    tracker.requestReads({
      trackedVlans: new Set(trackedVlans),
      outgoingVlans: new Set(),
      confirmVlans: new Set(confirmVlans),
    });
    await tick(10);
  }

  it('reads nothing without an AAEP, and only the faults without a tracked VLAN', async () => {
    tracker.trackAaeps([], []);
    tracker.refresh();
    await tick(10);
    assert.deepEqual(apic.requests, []);
    await requestReads([]);
    await requestReads([]);
    const classes = apic.requests.map((request) => /class\/(\w+)/.exec(request)[1]);
    assert.deepEqual(classes.sort(), ['faultInst', 'infraWiNode']);
  });

  it('reads a VLAN when it is tracked and on refresh, and requests a reconcile only for a change', async () => {
    await requestReads([101]);
    apic.fabric.addStaticPort(WEB, 101, VPC);
    await requestReads([101]);
    assert.deepEqual([countClaims(101), tracker.hasPendingWork], [0, false]);
    for (const expectedCount of [1, 0]) {
      reconcileCount = 0;
      tracker.refresh();
      await tick(10);
      assert.deepEqual([countClaims(101), reconcileCount], [1, expectedCount]);
    }
    await requestReads([]);
    assert.equal(getReads().pathsByVlan.size, 0);
  });

  it("withholds a new VLAN's paths until the faults have been read again", async () => {
    await requestReads([]);
    apic.fabric.raiseFault(WEB, 'encap-already-in-use', { aaep: AAEP });
    apic.getLatencyMs = (request) => (request.includes('faultInst') ? 500 : 0);
    await requestReads([101]);
    assert.deepEqual([countClaims(101), tracker.hasPendingWork], [undefined, true]);
    await tick(500);
    assert.deepEqual([countClaims(101), getReads().faults.size], [0, 1]);
  });

  it('reports a slow first read as failed once it is overdue, and reads other VLANs meanwhile', async () => {
    apic.getLatencyMs = (request) => (request.includes('vlan-101') ? MINUTE : 0);
    await requestReads([101]);
    await requestReads([101, 102]);
    assert.deepEqual([countClaims(101), countClaims(102)], [undefined, 0]);
    reconcileCount = 0;
    await tick(OVERDUE_AFTER_MS);
    assert.deepEqual([countClaims(101), reconcileCount, tracker.hasPendingWork], ['failed', 1, false]);
    await tick(MINUTE);
    assert.equal(countClaims(101), 0);
  });

  for (const className of ['fvRsPathAtt', 'l3extRsPathL3OutAtt', 'faultInst', 'infraAccBndlGrp'])
    it(`keeps the last result, confirms nothing and backs off while ${className} fails`, async () => {
      apic.fabric.addStaticPort(WEB, 101, VPC);
      await requestReads([101]);
      apic.fault = (request) => (request.includes(`class/${className}`) ? 500 : undefined);
      apic.requests.length = 0;
      for (let second = 0; second < 60; second++) {
        await requestReads([101], [101]);
        await tick(1000);
      }
      assert.deepEqual([countClaims(101), isFresh(101), tracker.hasPendingWork], [1, false, false]);
      assert.ok(apic.requests.filter((request) => apic.fault(request)).length < 12);
      apic.fault = () => undefined;
      await tick(30_000);
      assert.deepEqual([isFresh(101), tracker.failure], [true, undefined]);
    });

  it('does not confirm a VLAN with a read that started before the request', async () => {
    apic.getLatencyMs = (request) => (request.includes('fvRsPathAtt') ? 500 : 0);
    await requestReads([101]);
    apic.fabric.addStaticPort(WEB, 101, VPC);
    await requestReads([101], [101]);
    await tick(500);
    assert.deepEqual([countClaims(101), isFresh(101)], [0, false]);
    await tick(500);
    assert.deepEqual([countClaims(101), isFresh(101)], [1, true]);
  });

  it('keeps a VLAN fresh for one reconcile, or for at most 10 s while work is pending', async () => {
    const isFreshInNextReconcile = (hasPendingWork) => (tracker.beginReconcile(hasPendingWork), isFresh(101));
    await requestReads([101], [101]);
    assert.deepEqual([false, true, false].map(isFreshInNextReconcile), [true, true, false]);
    await requestReads([101], [101]);
    await tick(10_001);
    assert.equal(isFreshInNextReconcile(true), false);
  });

  it('reports an unmonitored AAEP as failed once its read has ended without a result, or is overdue', async () => {
    tracker.trackAaeps([AAEP], ['Read', 'Unread']);
    assert.deepEqual([[...getReads(true).failedAaeps], [...getReads(false).failedAaeps]], [[], ['Unread']]);
    await tick(OVERDUE_AFTER_MS);
    assert.deepEqual([...getReads(true).failedAaeps], ['Unread']);
  });
});

describe('the VLAN that a NAD is about to leave', () => {
  const fixture = useSimulation();

  it('is not read if the write is sent', async () => {
    const sim = await fixture.publishAndStart({ [WEB]: 101 });
    sim.apic.requests.length = 0;
    sim.fabric.attach(AAEP, WEB, 102);
    await fixture.tick(10_000);
    assert.equal(sim.getNad(WEB).link.vlan, 102);
    assert.deepEqual(
      sim.apic.requests.filter((request) => /RsPath|faultInst/.test(request)),
      [],
    );
  });

  it('is read, and its NAD fenced, if the write waits for a slow read', async () => {
    const sim = await fixture.publishAndStart({ [WEB]: 101 });
    configureHostPorts(sim.fabric, { host: 'host', aaep: AAEP, leaves: [101, 102], port: 4 });
    sim.fabric.addEpg(LEDGER);
    sim.fabric.addStaticPort(LEDGER, 101, VPC);
    sim.apic.getLatencyMs = (request) => (request.includes('tagAnnotation') ? MINUTE : 0);
    sim.fabric.attach(AAEP, WEB, 102);
    await fixture.tick(10_000);
    assert.deepEqual([sim.getNad(WEB).link.vlan, isFenced(sim.getNad(WEB))], [101, true]);
  });
});
