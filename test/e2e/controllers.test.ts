import assert from 'node:assert/strict';
import { waitUntil } from '../../src/sandbox/wait.ts';
import { AAEP, DB, getStaleSince, WEB } from '../support/nads.ts';
import { waitForPolls, waitForSubscriptions } from '../support/daemon-helpers.ts';
import { scenario } from '../support/scenario.ts';
import { NO_POLL } from '../support/e2e-fixture.ts';

describe('a partitioned controller', () => {
  scenario(
    'is not trusted when the healthy controller fails, which is used again after it recovers',
    async (fixture) => {
      const stale = await fixture.site.addController();
      fixture.publishEpg(WEB, 99);
      stale.partitionFromCluster();
      await fixture.startWithEpgs({ [WEB]: 101, [DB]: 102 });
      stale.requests.length = 0;
      fixture.apic.fault = () => ({ status: 502, body: '<html>Bad Gateway</html>' });
      assert.equal((await fixture.waitForReady('False')).reason, 'ApicUnreadable');
      assert.ok(stale.requests.length > 0, 'the other controller was not tried');
      fixture.apic.fault = undefined;
      await fixture.waitForIdle();
      assert.deepEqual(fixture.getVlanHistory(WEB), [101]);
      assert.equal(getStaleSince(fixture.getNad(DB)), undefined);
      fixture.assertNeverDeleted(DB);
    },
  );

  scenario('triggers a failover, although it was the active controller and still responds', async (fixture) => {
    const other = await fixture.site.addController();
    await fixture.startWithEpgs({ [WEB]: 101 });
    await waitForSubscriptions(fixture.apic);
    fixture.apic.partitionFromCluster();
    fixture.fabric.attach(AAEP, WEB, 201);
    await fixture.waitForVlan(WEB, 201);
    await waitForSubscriptions(other);
    await fixture.waitForIdle();
    assert.deepEqual(fixture.getVlanHistory(WEB), [101, 201]);
  });
});

describe('a fabric with a controller down', () => {
  scenario('has NADs created, while removals are unconfirmed and the status gives the cause', async (fixture) => {
    await fixture.startWithEpgs({ [WEB]: 101 });
    fixture.fabric.setControllersDown([3]);
    fixture.fabric.detach(AAEP, WEB);
    assert.ok(getStaleSince(await fixture.waitForOutOfSync(WEB, 'AaepEpgDetached')));
    await fixture.waitForIdle();
    await waitUntil(
      async () => /\bfit\b/.test(JSON.stringify(await fixture.cluster.getMonitorStatus())),
      'the status to give the cause',
    );
    fixture.assertNeverDeleted(WEB);
  });
});

describe('a role without read privileges for a class', () => {
  scenario('makes the removal of every annotation unconfirmed', async (fixture) => {
    await fixture.startWithEpgs({ [WEB]: 101, [DB]: 102 });
    fixture.fabric.hiddenClasses = ['tagAnnotation'];
    for (const epg of [WEB, DB])
      assert.ok(getStaleSince(await fixture.waitForOutOfSync(epg, 'NamespaceAnnotationRemoved')));
    await waitForPolls(fixture, 1);
    fixture.fabric.hiddenClasses = [];
    for (const epg of [WEB, DB]) {
      await fixture.waitForInSync(epg);
      fixture.assertNeverDeleted(epg);
    }
  });

  scenario("does not block removals if that class is the controllers' health", async (fixture) => {
    fixture.fabric.hiddenClasses = ['infraWiNode'];
    await fixture.startWithEpgs({ [WEB]: 101 });
    fixture.fabric.detach(AAEP, WEB);
    await fixture.waitForDeletion(WEB);
  });
});

describe('a password login', () => {
  scenario(
    'tries the next controller after a 401, and opens a websocket with a token that contains + and /',
    async (fixture) => {
      const other = await fixture.site.addController();
      fixture.apic.refuseLogins = true;
      await fixture.startWithEpgs({ [WEB]: 101 }, { login: 'password', daemon: { poll_schedule: NO_POLL } });
      await waitForSubscriptions(other);
      await fixture.publishProbeEpg();
      assert.match(other.sessions.issuedTokens[0], /\+.*\//);
      assert.equal(fixture.apic.logins, 1, 'repeated login attempts would lock the account');
    },
  );
});
