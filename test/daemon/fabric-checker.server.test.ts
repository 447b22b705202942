import assert from 'node:assert/strict';
import { ApicError } from '../../src/apic/response.ts';
import { FabricCache } from '../../src/apic/fabric-cache.ts';
import { FabricChecker } from '../../src/daemon/fabric-checker.ts';
import { getBindingKey } from '../../src/model/fabric.ts';
import { createLog } from '../../src/runtime/log.ts';
import { DEFAULT_DOMAIN, toEpgDn } from '../../src/sandbox/apic/distinguished-names.ts';
import { waitUntil } from '../../src/sandbox/wait.ts';
import { useSimulatedApic } from '../apic/fixture.ts';
import { AAEP, DB, WEB } from '../support/nads.ts';

describe('the fabric checker', () => {
  const fixture = useSimulatedApic();
  let checker, abortController, changeCount, requestCount, onAfterRead;

  beforeEach(() => {
    [abortController, changeCount, requestCount, onAfterRead] = [new AbortController(), 0, 0, () => {}];
    const client = fixture.createClient();
    const createSpy =
      (method) =>
      async (...args) => {
        requestCount++;
        const [hook, response] = [onAfterRead, await client[method](...args)];
        await hook(args[0]);
        return response;
      };
    const apic = { getObject: createSpy('getObject'), getClass: createSpy('getClass') };
    checker = new FabricChecker(apic, createLog('silent'), () => changeCount++, abortController.signal);
  });
  afterEach(() => abortController.abort());

  const bindEpg = (epg, vlan) => (fixture.fabric.addEpg(epg), fixture.fabric.attach(AAEP, epg, vlan));
  const getResult = (epg) => checker.results.get(getBindingKey({ aaep: AAEP, epg: toEpgDn(epg) }));
  const listReasons = ({ domain = [], epg = [], faults = [] }) =>
    [...domain, ...epg, ...faults].map((finding) => finding.reason);
  const formatReasons = (epg) => listReasons(getResult(epg) ?? {}).join();
  const waitUntilIdle = () => waitUntil(() => checker.isIdle, 'the checker');
  const runFullCheck = () => (checker.checkAll(), waitUntilIdle());
  const readBindings = async () =>
    (await new FabricCache(fixture.createClient(), 'cno').update([AAEP], true)).fabric.aaeps.get(AAEP).bindings;
  const trackBindings = async () => (checker.trackBindings(await readBindings()), waitUntilIdle());

  it('finds each fault and the subnets, and calls onChange only on a change', async () => {
    bindEpg(WEB, 101);
    fixture.fabric.addBridgeDomain('common/default', ['10.2.0.1/24', '10.1.0.1/24']);
    fixture.fabric.addEpgSubnet(WEB, '10.2.0.1/24');
    await trackBindings();
    const firstResult = getResult(WEB);
    assert.deepEqual(firstResult, {
      vlan: 101,
      domain: [],
      epg: [],
      faults: [],
      subnets: ['10.1.0.1/24', '10.2.0.1/24'],
    });
    await trackBindings();
    assert.equal(requestCount, 4);
    await runFullCheck();
    assert.deepEqual([requestCount, changeCount, getResult(WEB) === firstResult], [8, 1, true]);

    fixture.fabric.addPool('sandbox', [[1, 100]]);
    fixture.fabric.setEpg(WEB, { shutdown: 'yes' });
    fixture.fabric.raiseFault(WEB, 'invalid-vlan');
    await runFullCheck();
    assert.deepEqual([formatReasons(WEB), changeCount], ['VlanNotInPool,EpgShutDown,FabricFault', 2]);
  });

  it('checks many EPGs with as few requests as one, and batches a burst of new bindings', async () => {
    for (let i = 0; i < 200; i++) bindEpg(`T${i % 10}/app/e${i}`, 200 + i);
    await trackBindings();
    assert.deepEqual([requestCount, [...checker.results.values()].filter(({ subnets }) => subnets).length], [4, 200]);
    bindEpg(WEB, 101);
    const firstBindings = await readBindings();
    bindEpg(DB, 102);
    const secondBindings = await readBindings();
    checker.trackBindings(firstBindings);
    checker.trackBindings(secondBindings);
    await waitUntilIdle();
    assert.deepEqual([requestCount, checker.results.size], [8, 202]);
  });

  it('keeps the previous result while a read fails, runs the other checks, and retries', async () => {
    bindEpg(WEB, 101);
    const fault = fixture.fabric.raiseFault(WEB, 'encap-already-in-use');
    await trackBindings();
    fixture.fabric.clearFault(fault);
    fixture.fabric.setEpg(WEB, { shutdown: 'yes' });
    onAfterRead = (cls) => cls === 'faultInst' && Promise.reject(new ApicError('error', 'HTTP 500'));
    await runFullCheck();
    assert.equal(formatReasons(WEB), 'EpgShutDown,FabricFault');
    onAfterRead = () => {};
    await waitUntil(() => formatReasons(WEB) === 'EpgShutDown', 'the retry');
  });

  it('checks a new binding while a full check hangs, which then overwrites no later result', async () => {
    bindEpg(WEB, 101);
    await trackBindings();
    let blockedCount = 0;
    const { promise: blocked, resolve: release } = Promise.withResolvers<void>();
    onAfterRead = () => (blockedCount++, blocked);
    checker.checkAll();
    await waitUntil(() => blockedCount === 3, 'the full check to receive its responses');
    onAfterRead = () => {};
    fixture.fabric.unlinkEpg(WEB, DEFAULT_DOMAIN);
    fixture.fabric.attach(AAEP, WEB, 201);
    checker.trackBindings(await readBindings());
    await waitUntil(() => formatReasons(WEB) === 'DomainMissing', 'the changed binding to be checked');
    release();
    await waitUntilIdle();
    assert.deepEqual([getResult(WEB).vlan, formatReasons(WEB)], [201, 'DomainMissing']);
  });

  it('rechecks a new binding whose domain is added just after it', async () => {
    bindEpg(WEB, 101);
    await trackBindings();
    fixture.fabric.addEpg(DB, {}, { domains: [] });
    bindEpg(DB, 102);
    await trackBindings();
    assert.equal(formatReasons(DB), 'DomainMissing');
    fixture.fabric.linkEpg(DB, DEFAULT_DOMAIN);
    await waitUntil(() => formatReasons(DB) === '', 'the recheck');
  });

  it('drops the result of a detached binding, but not those of an AAEP that is not visible', async () => {
    bindEpg(WEB, 101);
    bindEpg(DB, 102);
    await trackBindings();
    checker.trackBindings([]);
    await runFullCheck();
    assert.equal(checker.results.size, 2);
    fixture.fabric.detach(AAEP, DB);
    await trackBindings();
    await runFullCheck();
    assert.deepEqual([checker.results.size, getResult(WEB).vlan], [1, 101]);
  });

  it('reports a missing bridge domain, but neither isolation nor a fault on another path', async () => {
    bindEpg(WEB, 101);
    fixture.fabric.setEpg(WEB, { pcEnfPref: 'enforced' });
    fixture.fabric.raiseFault(WEB, 'invalid-path', { port: 'eth1/7' });
    fixture.fabric.raiseFault(WEB, 'invalid-path', { aaep: 'esxi' });
    await trackBindings();
    assert.deepEqual([getResult(WEB).epg, getResult(WEB).faults], [[], []]);
    fixture.fabric.useBridgeDomain(WEB, 'gone');
    await runFullCheck();
    assert.equal(formatReasons(WEB), 'BridgeDomainMissing');
  });
});
