import assert from 'node:assert/strict';
import { waitUntil } from '../../src/sandbox/wait.ts';
import { isWatch } from '../support/gateway.ts';
import { AAEP, WEB } from '../support/nads.ts';
import { waitForSubscriptions } from '../support/daemon-helpers.ts';
import { scenario } from '../support/scenario.ts';
import { NO_POLL, type E2eFixture } from '../support/e2e-fixture.ts';

/** One watch each for the monitor, the namespaces and the NADs. */
const WATCH_COUNT = 3;
const waitForWatches = (fixture: E2eFixture) =>
  waitUntil(() => fixture.gateway.watchCount >= WATCH_COUNT, 'the watches', { seconds: 60 });

async function startWithoutPolling(fixture: E2eFixture) {
  await fixture.startWithEpgs({ [WEB]: 101 }, { daemon: { poll_schedule: NO_POLL } });
  await Promise.all([waitForWatches(fixture), waitForSubscriptions(fixture.apic)]);
}

/** Without polling, each of these changes reaches the daemon only through the watch of its resource kind. */
async function assertEachWatchDelivers(fixture: E2eFixture, name, vlan) {
  const [epg, inNewNamespace, onNewAaep] = [
    `Prod/shop/${name}`,
    { ns: fixture.reserveNamespaceName(name), seconds: 60 },
    { aaep: name, seconds: 60 },
  ];
  fixture.fabric.addAaep(name);
  fixture.publishEpg(epg, vlan, inNewNamespace);
  fixture.fabric.attach(name, WEB, 101);
  const { uid } = await fixture.cluster.call('DELETE', fixture.getNadPath(WEB)).then(({ details }) => details);
  await fixture.createNamespace(name);
  await fixture.waitForNad(epg, inNewNamespace);
  await fixture.waitForNad(WEB, { seconds: 60 }, (nad) => nad.metadata.uid !== uid, 'to be recreated');
  await fixture.cluster.setMonitoredAaeps(AAEP, name);
  await fixture.waitForNad(WEB, onNewAaep);
}

describe('the watches', () => {
  scenario('relist after a 410', async (fixture) => {
    await startWithoutPolling(fixture);
    fixture.gateway.requests.length = 0;
    fixture.gateway.expireWatches();
    await assertEachWatchDelivers(fixture, 'expired', 102);
    assert.ok(fixture.gateway.requests.some((line) => /namespaces\?/.test(line) && !isWatch(line)));
  });

  for (const fault of [500, 'reset']) {
    scenario(
      `resync after a period in which every request gets a ${fault}, and back off during it`,
      async (fixture) => {
        await startWithoutPolling(fixture);
        const attemptTimes = [];
        fixture.gateway.fault = (_, url) => (/namespaces\?/.test(url) && attemptTimes.push(performance.now()), fault);
        fixture.gateway.dropWatches();
        await waitUntil(() => attemptTimes.length >= 3, 'three attempts');
        assert.ok(
          attemptTimes[2] - attemptTimes[0] >= 500,
          `expected at least 500 ms for three attempts, got timestamps ${attemptTimes}`,
        );
        fixture.gateway.fault = undefined;
        await assertEachWatchDelivers(fixture, 'failed', 102);
      },
    );
  }

  scenario('wait for the Retry-After of a 429', async (fixture) => {
    await startWithoutPolling(fixture);
    const attemptTimes = [];
    fixture.gateway.retryAfterSeconds = 3;
    fixture.gateway.fault = (_, url) =>
      /namespaces\?/.test(url) && attemptTimes.push(performance.now()) === 1 ? 429 : undefined;
    fixture.gateway.dropWatches();
    await assertEachWatchDelivers(fixture, 'throttled', 102);
    assert.ok(
      attemptTimes[1] - attemptTimes[0] >= 2990,
      `expected at least 2990 ms between attempts, got timestamps ${attemptTimes}`,
    );
  });

  scenario('survive a restart of the API server, during which an APIC change deletes no NAD', async (fixture) => {
    await startWithoutPolling(fixture);
    await fixture.plane.stopApiServer();
    fixture.fabric.attach(AAEP, WEB, 201);
    await fixture.plane.startApiServer();
    await fixture.waitForVlan(WEB, 201, { seconds: 60 });
    fixture.assertNeverDeleted(WEB);
    await assertEachWatchDelivers(fixture, 'restarted', 102);
  });

  scenario("reconnect when they stall, as does APIC's websocket", async (fixture) => {
    await startWithoutPolling(fixture);
    fixture.gateway.stallWatches();
    fixture.apic.sessions.silenceSockets();
    await assertEachWatchDelivers(fixture, 'silent', 102);
  });
});
