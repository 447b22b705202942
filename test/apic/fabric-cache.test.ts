import assert from 'node:assert/strict';
import { FabricCache } from '../../src/apic/fabric-cache.ts';
import { getEpgIsolation } from '../../src/model/fabric.ts';
import { toEpgDn } from '../../src/sandbox/apic/fabric.ts';
import { markPartitioned } from '../../src/sandbox/apic/health.ts';
import { useFakeClock } from '../daemon/clock.ts';
import { MemoryApic } from '../daemon/memory-apic.ts';
import { AAEP, DB, WEB } from '../support/nads.ts';

const [web, db] = [WEB, DB].map(toEpgDn);
const getEpgName = (index) => `Prod/many/e${String(index).padStart(4, '0')}`;

describe('reading the fabric', () => {
  const { tick } = useFakeClock();
  let apic, fabric, cache, reading;
  const listEncaps = () =>
    reading.fabric.aaeps
      .get(AAEP)
      .bindings.map(({ encap }) => encap)
      .sort();
  const publishEpgs = (count) =>
    Array.from(
      { length: count },
      (_, index) => (apic.publish(getEpgName(index), 1000 + index), toEpgDn(getEpgName(index))),
    );

  /** Runs `read` and returns the number of requests it sent, excluding health queries. */
  async function countRequests(read) {
    // The simulated fabric's clock advances 1 ms per change, so let the wall clock catch up.
    await tick(10_000);
    Object.assign(apic, { requests: [], bytes: 0 });
    reading = await read();
    return apic.requests.filter((request) => !request.includes('infraWiNode')).length;
  }
  const runPoll = (aaeps = [AAEP]) => countRequests(() => cache.update(aaeps, true));
  const sendEvents = (...events) =>
    countRequests(() => (events.forEach((event) => cache.invalidate(event)), cache.update([AAEP], false)));
  const wasFullList = () =>
    apic.requests.some((request) => /rsp-subtree=full|tagAnnotation.*page-size=1000/.test(request));

  beforeEach(() => {
    apic = new MemoryApic(['a', 'b']);
    ({ fabric } = apic);
    cache = new FabricCache(apic.client, 'cno');
    apic.publish(WEB, 101);
  });

  it('sends no request when no AAEP is monitored', async () =>
    assert.deepEqual([await runPoll([]), apic.requests], [0, []]));

  it('transfers a few KiB for a new binding, a poll and a removal, regardless of the number of bindings', async () => {
    publishEpgs(200);
    await runPoll();
    for (const [change, read, expectedRequestCount] of [
      [() => apic.publish(DB, 102), () => sendEvents({ aaep: AAEP, epg: db }), 2],
      [() => fabric.detach(AAEP, WEB), () => sendEvents({ aaep: AAEP, epg: web, isDeletion: true }), 1],
      [() => {}, () => runPoll().then(() => runPoll()), 3],
    ]) {
      change();
      assert.equal(await read(), expectedRequestCount, apic.requests.join('\n'));
      assert.ok(apic.bytes < 6000, `${apic.bytes} bytes`);
    }
    assert.deepEqual([listEncaps().includes('vlan-101'), listEncaps().includes('vlan-102')], [false, true]);
  });

  it('detects with a poll a change that had no event, although a later change had one', async () => {
    publishEpgs(20);
    await runPoll();
    fabric.attach(AAEP, WEB, 105);
    fabric.annotate(WEB, 'cno-namespace', 'lab');
    apic.publish(DB, 102);
    await sendEvents({ aaep: AAEP, epg: db });
    await runPoll();
    assert.deepEqual(
      [listEncaps().includes('vlan-105'), reading.fabric.epgs.get(web).namespace, wasFullList()],
      [true, 'lab', false],
    );
  });

  it('detects with a poll a deletion that an addition masks in the count', async () => {
    await runPoll();
    fabric.detach(AAEP, WEB);
    fabric.unannotate(WEB, 'cno-namespace');
    apic.publish(DB, 102);
    await runPoll();
    assert.deepEqual([listEncaps(), [...reading.fabric.epgs.keys()]], [['vlan-102'], [db]]);
  });

  it('runs a full list within five minutes, to detect a change that did not update modTs', async () => {
    publishEpgs(20);
    await runPoll();
    const [binding] = fabric.listByClass('infraRsFuncToEpg');
    binding.attrs = { ...binding.attrs, encap: 'vlan-7' };
    await tick(260_000).then(() => runPoll());
    assert.ok(!listEncaps().includes('vlan-7'));
    await tick(30_000).then(() => runPoll());
    assert.ok(listEncaps().includes('vlan-7'));
  });

  for (const [title, count] of [
    ['one modTs in the future', 1],
    ['many of them', 30],
    ['more of them than a poll reads', 80],
  ]) {
    it(`detects with a poll a change that sorts after ${title}`, async () => {
      publishEpgs(100);
      const modTs = new Date(Date.now() + 86_400_000).toISOString();
      for (const className of ['infraRsFuncToEpg', 'tagAnnotation'])
        for (const mo of fabric.listByClass(className).slice(-count)) mo.attrs = { ...mo.attrs, modTs };
      await runPoll();
      for (const vlan of [105, 106]) {
        fabric.attach(AAEP, WEB, vlan);
        fabric.annotate(WEB, 'cno-namespace', `ns${vlan}`);
        await runPoll();
        assert.deepEqual(
          [listEncaps().includes(`vlan-${vlan}`), reading.fabric.epgs.get(web).namespace],
          [true, `ns${vlan}`],
        );
      }
    });
  }

  it('falls back to full lists if APIC rejects the filtered queries', async () => {
    apic.fault = (request) => /modTs|query-target=subtree/.test(request) && 400;
    await runPoll();
    fabric.attach(AAEP, WEB, 105);
    await sendEvents({ aaep: AAEP, epg: web });
    apic.publish(DB, 102);
    await runPoll();
    assert.deepEqual([listEncaps(), reading.errors, reading.fabric.epgs.size], [['vlan-102', 'vlan-105'], [], 2]);
  });

  it('ignores annotation events of an EPG until it is bound to a monitored AAEP', async () => {
    apic.publish(DB, 102, { aaep: AAEP });
    fabric.detach(AAEP, DB);
    await runPoll();
    fabric.annotate(DB, 'cno-namespace', 'lab');
    assert.deepEqual(
      [cache.invalidate({ epg: db }), cache.invalidate({ aaep: 'Theirs', epg: db }), await sendEvents()],
      [false, false, 0],
    );
    fabric.attach(AAEP, DB, 102);
    await sendEvents({ aaep: AAEP });
    assert.equal(reading.fabric.epgs.get(db).namespace, 'lab');
  });

  it('lists only the new AAEP when one is added', async () => {
    fabric.addAaep('Rack2');
    await runPoll();
    assert.equal(await countRequests(() => cache.update([AAEP, 'Rack2'], false)), 1);
  });

  it('takes the VLAN from a new read when a bound EPG is annotated', async () => {
    await runPoll();
    fabric.attach(AAEP, WEB, 105);
    await sendEvents({ epg: web });
    assert.deepEqual(listEncaps(), ['vlan-105']);
  });

  it('does not treat a binding as detached when its AAEP is not visible', async () => {
    await runPoll();
    fabric.hidden = ['uni/infra'];
    await sendEvents({ aaep: AAEP, epg: web });
    assert.deepEqual(reading.fabric.aaeps.get(AAEP), { isVisible: false });
  });

  it('runs a full list for a burst of changes', async () => {
    await runPoll();
    const events = publishEpgs(150).map((epg) => ({ aaep: AAEP, epg }));
    assert.deepEqual([await sendEvents(...events), listEncaps().length, reading.fabric.epgs.size], [5, 151, 151]);
  });

  it('re-reads the objects that shift between pages', async () => {
    const dns = publishEpgs(1100);
    let removedCount = 0;
    apic.fault = (request) =>
      void (
        request.includes('page=1') &&
        [1, 2, 3].forEach(() => fabric.unannotate(getEpgName(removedCount++), 'cno-namespace'))
      );
    await runPoll();
    assert.deepEqual([removedCount, dns.filter((dn) => !reading.fabric.epgs.get(dn)?.namespace)], [3, []]);
  });

  it('returns and confirms the bindings while the annotations were never listed', async () => {
    apic.fault = (request) => request.includes('tagAnnotation') && 500;
    await runPoll();
    assert.match(reading.errors[0].message, /HTTP 500 \(reading the annotations\)/);
    assert.deepEqual(
      [listEncaps(), reading.fabric.areAnnotationsUnread, reading.isLoading],
      [['vlan-101'], true, false],
    );
    await sendEvents({ aaep: AAEP, epg: web });
    await countRequests(() => cache.confirm({ bindings: [{ aaep: AAEP, epg: web }], annotations: true }));
    assert.deepEqual(
      [reading.fresh.bindings.size, reading.fresh.annotations, reading.pendingReads.epgs.size],
      [1, false, 0],
    );
    apic.fault = () => undefined;
    await runPoll();
    assert.deepEqual([reading.fabric.areAnnotationsUnread, reading.errors], [undefined, []]);
  });

  it('defers a changed EPG that cannot be read, and reads it with the next poll', async () => {
    await runPoll();
    apic.publish(DB, 102);
    apic.fault = (request) => request.includes('tagAnnotation') && 500;
    await sendEvents({ aaep: AAEP, epg: db });
    assert.deepEqual([...reading.pendingReads.epgs], [db]);
    assert.match(reading.errors[0].message, /HTTP 500 \(reading EPG Prod\/shop\/db\)/);
    apic.fault = () => undefined;
    await runPoll();
    assert.deepEqual([listEncaps().length, reading.fabric.epgs.size, reading.errors], [2, 2, []]);
  });

  it('distinguishes an unreadable AAEP from one that is not visible, and reads the others', async () => {
    fabric.addAaep('Busy');
    await runPoll([AAEP, 'Busy']);
    apic.fault = (request) => request.includes('attentp-Busy') && 500;
    await runPoll([AAEP, 'Busy', 'Typo']);
    const visibility = [AAEP, 'Busy', 'Typo'].map((aaep) => reading.fabric.aaeps.get(aaep)?.isVisible);
    assert.deepEqual([visibility, reading.errors.length], [[true, undefined, false], 1]);
  });

  it('confirms many EPGs in few requests, and puts no unsafe name into a filter', async () => {
    const dns = publishEpgs(40);
    fabric.deleteEpg(getEpgName(0));
    fabric.unannotate(getEpgName(1), 'cno-namespace');
    assert.equal(await countRequests(() => cache.confirm({ epgs: [...dns, toEpgDn('Prod/shop/x"),eq(')] })), 4);
    const views = dns.slice(0, 3).map((dn) => reading.fabric.epgs.get(dn));
    assert.deepEqual(
      [views, reading.errors],
      [[{ isVisible: false }, { isVisible: true }, { isVisible: true, namespace: 'shop' }], []],
    );
  });

  it('leaves an EPG that cannot be read unconfirmed, and confirms the others', async () => {
    apic.fault = (request) => request.includes('epg-web') && 500;
    await countRequests(() => cache.confirm({ epgs: [web, db] }));
    assert.deepEqual([reading.fresh.epgs, reading.errors.length], [new Set([db]), 1]);
  });

  describe("for an EPG's isolation", () => {
    const listIsolations = () => [web, db].map((dn) => getEpgIsolation(reading.fabric, dn));
    const setIsolated = (dn, isIsolated) =>
      fabric.put('fvAEPg', dn, { pcEnfPref: isIsolated ? 'enforced' : 'unenforced' });
    beforeEach(async () => {
      apic.publish(DB, 102);
      setIsolated(web, true);
      await runPoll();
    });

    it('reports it from the first read', () => assert.deepEqual(listIsolations(), ['isolated', 'open']));

    for (const [title, read] of [
      ['events', () => sendEvents({ epg: web }, { epg: db })],
      ['a poll', () => runPoll()],
    ]) {
      it(`updates it after ${title}`, async () => {
        setIsolated(web, false);
        setIsolated(db, true);
        await read();
        assert.deepEqual(listIsolations(), ['open', 'isolated']);
      });
    }

    it('transfers a few KiB per poll, regardless of the number of isolated EPGs', async () => {
      for (const dn of publishEpgs(300)) setIsolated(dn, true);
      for (let round = 0; round < 3; round++) await runPoll();
      assert.ok(apic.bytes < 9000, `${apic.bytes} bytes`);
      setIsolated(toEpgDn(getEpgName(0)), false);
      setIsolated(db, true);
      await runPoll();
      assert.deepEqual(
        [listIsolations()[1], getEpgIsolation(reading.fabric, toEpgDn(getEpgName(0)))],
        ['isolated', 'open'],
      );
    });

    for (const [title, injectFault, errorCount] of [
      ['the query fails', () => (apic.fault = (request) => request.includes('fvAEPg') && 403), 1],
      ['EPGs are not visible to the role', () => (fabric.hiddenClasses = ['fvAEPg']), 0],
    ]) {
      it(`treats no EPG as open while ${title}, after a restart too`, async () => {
        injectFault();
        await runPoll();
        assert.deepEqual([listIsolations(), reading.errors.length], [['isolated', 'unknown'], errorCount]);
        cache = new FabricCache(apic.client, 'cno');
        await runPoll();
        assert.deepEqual(listIsolations(), ['unknown', 'unknown']);
        apic.fault = () => undefined;
        fabric.hiddenClasses = [];
        await runPoll();
        assert.deepEqual(listIsolations(), ['isolated', 'open']);
      });
    }
  });

  describe('from several controllers', () => {
    const failHostA = (status) => (apic.fault = (_, host) => host === 'a' && status);

    it('rejects a partitioned controller, and fails back to the healthy one', async () => {
      apic.trees.b = markPartitioned(fabric.copy(), 2);
      fabric.attach(AAEP, WEB, 105);
      failHostA(500);
      await runPoll();
      assert.match(reading.errors[0].message, /APIC b: it reaches only 1 of the 3 controllers/);
      assert.equal(reading.fabric.aaeps.size, 0);
      failHostA(0);
      await runPoll();
      assert.deepEqual([listEncaps(), reading.fabric.degraded], [['vlan-105'], undefined]);
    });

    it('reports which are not fully fit', async () => {
      fabric.setControllersDown([3]);
      await runPoll();
      assert.match(reading.fabric.degraded, /controllers 1, 2, 3 are not fully fit/);
    });

    it('continues if their health is not visible to the role, and fails back to the first', async () => {
      fabric.hiddenClasses = ['infraWiNode'];
      apic.trees.b = fabric.copy();
      fabric.attach(AAEP, WEB, 105);
      failHostA(500);
      await runPoll();
      assert.deepEqual(listEncaps(), ['vlan-101']);
      failHostA(0);
      for (let round = 0; round < 2; round++) await tick(30_000).then(() => runPoll());
      assert.deepEqual(listEncaps(), ['vlan-105']);
    });

    for (const status of [400, 403, 500]) {
      it(`treats HTTP ${status} on the health query as a failed read, and still rejects a partitioned one`, async () => {
        await runPoll();
        apic.fault = (request) => request.includes('infraWiNode') && status;
        await runPoll();
        assert.match(reading.errors[0].message, new RegExp(`HTTP ${status}`));
        assert.equal(reading.fabric.aaeps.size, 0);
        apic.fault = () => undefined;
        apic.trees.a = apic.trees.b = markPartitioned(fabric.copy(), 1);
        await tick(60_000).then(() => runPoll());
        assert.match(reading.errors[0].message, /it reaches only 1 of the 3 controllers/);
      });
    }
  });
});
