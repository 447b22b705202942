import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { AAEP, DB, WEB } from '../support/nads.ts';
import { waitForSubscriptions } from '../support/daemon-helpers.ts';
import { readResidentMiB } from '../support/processes.ts';
import { scenario } from '../support/scenario.ts';
import { NO_POLL, type E2eFixture } from '../support/e2e-fixture.ts';

/** Adds an annotated EPG with no binding. Its DN sorts before those of the tenant Prod. */
const addUnboundEpg = (fixture: E2eFixture, name) =>
  fixture.fabric.addEpg(`Many/app/${name}`, { 'cno-namespace': fixture.ns }, { domains: [] });
const addUnboundEpgs = (fixture: E2eFixture, count) =>
  Array.from({ length: count }, (_, index) => addUnboundEpg(fixture, `e${index}`));

describe('a busy fabric', () => {
  scenario('gets no NAD with a stale VLAN while its AAEP cannot be read', async (fixture) => {
    fixture.fabric.addEpg(DB);
    fixture.fabric.attach(AAEP, DB, 102);
    await fixture.startWithEpgs({ [WEB]: 101 }, { daemon: { poll_schedule: NO_POLL } });
    await waitForSubscriptions(fixture.apic);
    await fixture.waitForIdle();
    fixture.apic.fault = (url) =>
      /attentp-|infraAttEntityP|FuncToEpg/.test(url) ? { status: 500, body: '' } : undefined;
    fixture.fabric.attach(AAEP, DB, 202);
    fixture.fabric.annotate(DB, 'cno-namespace', fixture.ns);
    await fixture.waitForReady('False');
    fixture.apic.fault = undefined;
    await fixture.waitForNad(DB);
    assert.deepEqual(fixture.getVlanHistory(DB), [202]);
  });

  scenario(
    "does not assign a VLAN to a conflicting EPG when the owner's annotation is skipped at a page boundary",
    async (fixture) => {
      addUnboundEpgs(fixture, 1000);
      fixture.publishEpg(DB, 101);
      fixture.publishEpg(WEB, 101);
      let shiftCount = 0;
      fixture.apic.fault = (url, { totalCount, imdata }) => {
        if (url.includes('subscription') || imdata.length >= Number(totalCount) || shiftCount++ > 0) return;
        // totalCount is unchanged, and the first item of the next page moves to the page that was already sent.
        fixture.fabric.deleteEpg('Many/app/e0');
        fixture.fabric.addEpg('Zoo/app/last', { 'cno-namespace': fixture.ns });
      };
      await fixture.startWithEpgs({}, { daemon: { subscribe: false } });
      await fixture.waitForNad(DB);
      assert.ok(shiftCount > 0, 'expected the annotations to span several pages');
      fixture.assertNeverCreated(WEB);
    },
  );

  scenario('has all its AAEPs read at a rate limit of 5 requests per second', async (fixture) => {
    const aaeps = Array.from({ length: 30 }, (_, index) => `Rack${index}`);
    for (const aaep of aaeps) {
      fixture.fabric.addAaep(aaep);
      fixture.publishEpg(`Prod/racks/${aaep}`, 100 + aaeps.indexOf(aaep), { aaep });
    }
    fixture.apic.throttle = { perSecond: 5, status: 503 };
    await fixture.cluster.setMonitoredAaeps(...aaeps);
    fixture.startDaemon({ daemon: { poll_schedule: NO_POLL } });
    for (const aaep of aaeps) await fixture.waitForNad(`Prod/racks/${aaep}`, { aaep, seconds: 60 });
    assert.ok(fixture.apic.throttledCount > 0);
  });

  scenario('is read although its annotations change between any two pages', async (fixture) => {
    addUnboundEpgs(fixture, 2100);
    let addedCount = 0;
    fixture.apic.onRequest = ({ url }) =>
      url.includes('class/tagAnnotation') && addUnboundEpg(fixture, `a${addedCount++}`);
    await fixture.startWithEpgs({ [WEB]: 101, [DB]: 102 }, { daemon: { subscribe: false } });
    fixture.fabric.detach(AAEP, DB);
    await fixture.waitForDeletion(DB);
    assert.ok(addedCount >= 3);
    fixture.assertNeverDeleted(WEB);
  });

  scenario('causes no full list per annotation change, whether for this cluster or another', async (fixture) => {
    addUnboundEpgs(fixture, 20);
    await fixture.startWithEpgs({ [WEB]: 101 }, { daemon: { poll_schedule: NO_POLL } });
    await waitForSubscriptions(fixture.apic);
    await fixture.waitForIdle();
    fixture.apic.requests.length = 0;
    for (let batch = 0; batch < 10; batch++, await sleep(150)) {
      fixture.fabric.annotate(WEB, 'other-namespace', `theirs-${batch}`);
      for (let index = 0; index < 8; index++)
        fixture.fabric.annotate(`Many/app/e${index}`, 'cno-namespace', `ours-${batch}`);
    }
    await fixture.waitForIdle();
    const fullLists = fixture.apic.requests.filter((line) => line.includes('class/tagAnnotation'));
    assert.ok(fullLists.length <= 3, fullLists.join('\n'));
  });

  scenario('cannot exhaust memory with one response', async (fixture) => {
    await fixture.startWithEpgs({ [WEB]: 101 }, { daemon: { subscribe: false } });
    const body = `{"totalCount":"0","imdata":[],"padding":"${'x'.repeat(150 * 2 ** 20)}"}`;
    fixture.apic.fault = () => ((fixture.apic.fault = () => ({ status: 500, body: '' })), { body });
    await fixture.waitForReady('False');
    const peakMiB = readResidentMiB(fixture.daemon.process.pid, 'peak');
    assert.ok(peakMiB < 256, `peak resident memory is ${peakMiB} MiB; expected under 256`);
    fixture.assertNeverDeleted(WEB);
  });
});
