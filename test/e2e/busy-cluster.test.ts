import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { waitUntil } from '../../src/sandbox/wait.ts';
import { isWatch } from '../support/gateway.ts';
import { AAEP, DB, computeNadName, WEB } from '../support/nads.ts';
import { waitForLog, generateEpgs, waitForSubscriptions } from '../support/daemon-helpers.ts';
import { readResidentMiB } from '../support/processes.ts';
import { scenario } from '../support/scenario.ts';
import { NO_POLL, type E2eFixture } from '../support/e2e-fixture.ts';

/** Much shorter than any timeout after which the daemon aborts a hanging request. */
const SHORT_TIMEOUT = { seconds: 10 };
const listNadWrites = (fixture: E2eFixture, epg) =>
  fixture.gateway.listWrites().filter((line) => line.includes(fixture.getNadPath(epg)));

describe('a busy cluster', () => {
  scenario('has one namespace whose writes hang, which blocks no other namespace', async (fixture) => {
    const blocked = { ns: await fixture.createNamespace('stuck') };
    await fixture.startWithEpgs({ [WEB]: 101, [DB]: 102 });
    const webhook = fixture.gateway.blockRequests(new RegExp(`^POST .*/${blocked.ns}/`));
    for (const [epg, vlan] of Object.entries(generateEpgs(80))) fixture.publishEpg(epg, vlan, blocked);
    await webhook.waitForRequests();
    fixture.fabric.attach(AAEP, WEB, 201);
    fixture.fabric.detach(AAEP, DB);
    await Promise.all([
      fixture.publishProbeEpg(SHORT_TIMEOUT),
      fixture.waitForVlan(WEB, 201, SHORT_TIMEOUT),
      fixture.waitForDeletion(DB, SHORT_TIMEOUT),
    ]);
    webhook.release();
    for (const epg of Object.keys(generateEpgs(80))) await fixture.waitForNad(epg, blocked);
  });

  scenario('has thousands of creations queued, which block no other change', async (fixture) => {
    const other = { ns: await fixture.createNamespace('other') };
    await fixture.startWithEpgs({ [WEB]: 101, [DB]: 102 }, { daemon: { poll_schedule: NO_POLL } });
    await waitForSubscriptions(fixture.apic);
    fixture.gateway.fault = (method, url) =>
      method === 'POST' && url.includes(`/${fixture.ns}/network`) ? sleep(500) : undefined;
    for (const [epg, vlan] of Object.entries(generateEpgs(2000))) fixture.publishEpg(epg, vlan);
    await waitUntil(() => fixture.mirror.current.size > 2, 'the first queued NAD');
    fixture.fabric.attach(AAEP, WEB, 201);
    fixture.fabric.detach(AAEP, DB);
    await Promise.all([fixture.publishProbeEpg(other), fixture.waitForVlan(WEB, 201), fixture.waitForDeletion(DB)]);
    assert.ok(
      fixture.mirror.current.size < 1000,
      `${fixture.mirror.current.size} creations preceded the other changes; expected fewer than 1000`,
    );
  });

  scenario('responds to one write with 429, which also delays the other writes', async (fixture) => {
    const other = { ns: await fixture.createNamespace('other') };
    await fixture.startWithEpgs({ [WEB]: 101 });
    fixture.gateway.retryAfterSeconds = 2;
    const attemptTimes = [];
    fixture.gateway.fault = (method, url) =>
      method === 'POST' && url.includes('/network-') && attemptTimes.push(performance.now()) === 1 ? 429 : undefined;
    fixture.publishEpg(DB, 102);
    await waitUntil(() => attemptTimes.length > 0, 'the write');
    await sleep(500);
    await Promise.all([fixture.publishProbeEpg(other), fixture.waitForNad(DB)]);
    assert.ok(
      attemptTimes[1] - attemptTimes[0] > 1900,
      `expected over 1900 ms between writes, got timestamps ${attemptTimes}`,
    );
  });

  scenario('responds to the writes of one NAD with 409, which causes no full list of NADs', async (fixture) => {
    await fixture.startWithEpgs({ [WEB]: 101 });
    fixture.gateway.requests.length = 0;
    const conflicts = fixture.gateway.failNext(new RegExp(`^(PUT|PATCH) .*/${computeNadName(WEB)}`), 409, 3);
    fixture.fabric.attach(AAEP, WEB, 201);
    await fixture.waitForVlan(WEB, 201);
    assert.equal(conflicts.count, 3);
    const listRequests = fixture.gateway.requests.filter(
      (line) => /^GET .*definitions(\?|$)/.test(line) && !isWatch(line),
    );
    assert.deepEqual(listRequests, []);
  });

  scenario('has a controller that keeps changing a label: repairs back off and are reported', async (fixture) => {
    await fixture.startWithEpgs({ [WEB]: 101 });
    const overwriteLabel = () =>
      fixture.cluster.call('PATCH', fixture.getNadPath(WEB), { metadata: { labels: { vlan: 'theirs' } } });
    const revertLabel = (_, nad) => nad.metadata.labels.vlan === '101' && overwriteLabel();
    fixture.gateway.requests.length = 0;
    fixture.mirror.on('change', revertLabel);
    fixture.addCleanup(() => fixture.mirror.off('change', revertLabel));
    await overwriteLabel();
    await fixture.waitForProblem(WEB, 'WriteContested');
    await sleep(2000);
    fixture.mirror.off('change', revertLabel);
    assert.ok(listNadWrites(fixture, WEB).length <= 9, `${listNadWrites(fixture, WEB).length} repairs`);
    await fixture.publishProbeEpg(SHORT_TIMEOUT);
    await fixture.waitForNad(WEB, { seconds: 90 }, (nad) => nad.metadata.labels.vlan === '101');
  });

  scenario('has large unmanaged NADs, which the daemon does not keep in memory', async (fixture) => {
    fixture.mirror.close();
    const config = JSON.stringify({ type: 'macvlan', note: 'x'.repeat(1_000_000) });
    for (let index = 0; index < 80; index++)
      await fixture.cluster.createNad({ name: `big${index}`, namespace: fixture.ns }, config);
    fixture.publishEpg(WEB, 101);
    await fixture.cluster.setMonitoredAaeps(AAEP);
    fixture.startDaemon();
    await waitUntil(() => fixture.cluster.tryCall('GET', fixture.getNadPath(WEB)), 'the NAD', { seconds: 60 });
    const peakMiB = readResidentMiB(fixture.daemon.process.pid, 'peak');
    assert.ok(peakMiB < 200, `peak resident memory is ${peakMiB} MiB; expected under 200`);
  });
});

describe('a backward step of the wall clock', () => {
  const env = { NODE_OPTIONS: `--import=${new URL('../support/step-clock.mjs', import.meta.url)}` };
  const stepClockBack = (fixture: E2eFixture) => (
    fixture.daemon.signal('SIGUSR2'),
    waitForLog(fixture.daemon, /clock has stepped/)
  );

  scenario('does not stop the poll', async (fixture) => {
    await fixture.startWithEpgs({ [WEB]: 101 }, { env, daemon: { subscribe: false } });
    await stepClockBack(fixture);
    await fixture.waitForIdle();
  });

  scenario('does not stop the retry of a write or the expiry of the removal delay', async (fixture) => {
    await fixture.startWithEpgs({ [WEB]: 101 }, { env, daemon: { poll_schedule: NO_POLL, removal_delay: '2s' } });
    await waitForSubscriptions(fixture.apic);
    const failures = fixture.gateway.failNext(/^POST .*\/network-/, 500, Infinity);
    fixture.fabric.detach(AAEP, WEB);
    fixture.publishEpg(DB, 102);
    await waitUntil(() => failures.count >= 2, 'a retry');
    await stepClockBack(fixture);
    fixture.gateway.fault = undefined;
    await Promise.all([fixture.waitForNad(DB), fixture.waitForDeletion(WEB)]);
  });
});
