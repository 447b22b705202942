import assert from 'node:assert/strict';
import { buildErrorResponse } from '../../src/sandbox/apic/response.ts';
import { waitUntil } from '../../src/sandbox/wait.ts';
import { AAEP, getAnnotations, DB, WEB } from '../support/nads.ts';
import { generateEpgs, waitForSubscriptions } from '../support/daemon-helpers.ts';
import { scenario } from '../support/scenario.ts';
import { NO_POLL } from '../support/e2e-fixture.ts';

const buildNoPollOptions = (login) => ({ login, daemon: { poll_schedule: NO_POLL } });

describe("APIC's websocket", () => {
  for (const login of ['key', 'password']) {
    scenario(
      `with a ${login}, delivers each change without polling, and resyncs after a disconnect`,
      async (fixture) => {
        await fixture.startWithEpgs({ [WEB]: 101 }, buildNoPollOptions(login));
        await waitForSubscriptions(fixture.apic);
        fixture.publishEpg(DB, 102);
        await fixture.waitForNad(DB);
        fixture.fabric.attach(AAEP, DB, 202);
        await fixture.waitForVlan(DB, 202);
        fixture.fabric.deleteEpg(DB);
        await fixture.waitForDeletion(DB);

        fixture.apic.sessions.clearSessions();
        fixture.fabric.attach(AAEP, WEB, 201);
        await fixture.waitForVlan(WEB, 201);
        await waitForSubscriptions(fixture.apic);
        fixture.fabric.unannotate(WEB, 'cno-namespace');
        await fixture.waitForDeletion(WEB);
      },
    );

    scenario(`with a ${login}, resubscribes after a failover`, async (fixture) => {
      await fixture.site.addController();
      await fixture.startWithEpgs({ [WEB]: 101 }, buildNoPollOptions(login));
      const activeController = await waitUntil(
        () => fixture.site.controllers.find((controller) => controller.sessions.subscriptionCount),
        'a subscription',
      );
      await activeController.stop();
      await waitForSubscriptions(fixture.site.controllers.find((controller) => controller !== activeController));
      await fixture.waitForIdle();
      fixture.assertNeverDeleted(WEB);
    });
  }

  scenario('is subscribed to before the first list, so that a start lists the AAEP once', async (fixture) => {
    await fixture.startWithEpgs({ [WEB]: 101 }, { daemon: { poll_schedule: NO_POLL, check_schedule: 'off' } });
    await waitForSubscriptions(fixture.apic);
    await fixture.waitForIdle();
    const isFullList = (request) =>
      request.includes(`attentp-${AAEP}.json?rsp-subtree=full&rsp-subtree-class=infraRsFuncToEpg`);
    const { requests } = fixture.apic;
    assert.equal(requests.filter(isFullList).length, 1, requests.join('\n'));
    assert.ok(
      requests.findIndex(isFullList) > requests.findLastIndex((request) => request.includes('subscription=yes')),
    );
  });

  scenario('coalesces a burst of events into a few reads', async (fixture) => {
    // Fabric checks are off: they may read before or after the last NAD is created, and their own tests count those reads.
    await fixture.startWithEpgs({ [WEB]: 101 }, { daemon: { poll_schedule: NO_POLL, check_schedule: 'off' } });
    await waitForSubscriptions(fixture.apic);
    await fixture.waitForIdle();
    fixture.apic.latencyMs = 20;
    fixture.apic.requests.length = 0;
    const epgs = Object.entries(generateEpgs(100));
    for (const [epg, vlan] of epgs) fixture.publishEpg(epg, vlan);
    for (const [epg, vlan] of epgs) await fixture.waitForVlan(epg, vlan);
    assert.ok(
      fixture.apic.requests.length <= 15,
      `expected at most 15 requests for 200 events, got:\n${fixture.apic.requests.join('\n')}`,
    );
  });

  scenario('survives session expiry by refreshing the token and then logging in again', async (fixture) => {
    Object.assign(fixture.apic.sessions, { tokenSeconds: 2, lifetimeSeconds: 4 });
    await fixture.startWithEpgs({ [WEB]: 101 }, buildNoPollOptions('password'));
    await waitUntil(() => fixture.apic.logins >= 2, 'a second login');
    Object.assign(fixture.apic.sessions, { tokenSeconds: 600, lifetimeSeconds: 600 });
    assert.ok(fixture.apic.requests.some((line) => line.includes('aaaRefresh')));
    await fixture.waitForIdle();
    fixture.assertNeverDeleted(WEB);
  });

  scenario('falls back to polling while the connection is rejected, and reconnects afterwards', async (fixture) => {
    fixture.apic.refuseSockets = true;
    await fixture.startWithEpgs({ [WEB]: 101 });
    fixture.fabric.attach(AAEP, WEB, 201);
    await fixture.waitForVlan(WEB, 201);
    fixture.apic.refuseSockets = false;
    await waitForSubscriptions(fixture.apic, 60);
  });
});

describe('a failing APIC', () => {
  scenario(
    'causes no NAD deletion in any failure mode, is reported, and is retried without polling',
    async (fixture) => {
      await fixture.startWithEpgs({ [WEB]: 101, [DB]: 102 }, { daemon: { apic_timeout: '1s' } });
      for (const fault of [
        () => ({ status: 404, body: '<html>Not Found</html>' }),
        () => ({ body: buildErrorResponse(503, 'Unable to deliver the message') }),
        (_, response) => ({ body: JSON.stringify(response).slice(0, -9) }),
        (_, response) => ({ body: { ...response, imdata: [] } }),
        () => 'hang',
      ]) {
        fixture.apic.fault = fault;
        assert.match((await fixture.waitForReady('False')).message, /APIC/);
        fixture.apic.fault = undefined;
        await fixture.waitForReady('True');
      }
      assert.deepEqual(
        fixture.mirror.history.map(({ type }) => type),
        ['ADDED', 'ADDED'],
      );

      await fixture.apic.stop();
      await fixture.restartDaemon({ daemon: { poll_schedule: NO_POLL, subscribe: false } });
      await fixture.waitForReady('False');
      fixture.fabric.attach(AAEP, WEB, 201);
      await fixture.apic.start();
      await fixture.waitForVlan(WEB, 201);
    },
  );

  scenario('cannot inject control characters into logs, events or the status', async (fixture) => {
    const text = 'a\u001b[2J\u009b\n{"level":"error"}\u202e%s/../x';
    await fixture.startWithEpgs({ [WEB]: 101 }, { logging: { controller_log_level: 'debug' } });
    fixture.fabric.annotate(WEB, 'cno-nad', text);
    await fixture.waitForNad(WEB, {}, (nad) => getAnnotations(nad)['cno-name'] === text);
    fixture.fabric.annotate(WEB, 'cno-namespace', text);
    await fixture.waitForOutOfSync(WEB, 'InvalidNamespace');
    const event = await fixture.waitForEvent(WEB, ({ type }) => type === 'Warning');
    const problem = await fixture.waitForProblem(WEB, 'InvalidNamespace');
    fixture.apic.fault = () => ({ status: 400, body: buildErrorResponse(400, text) });
    const ready = await fixture.waitForReady('False');
    const lines = fixture.daemon.log.trimEnd().split('\n');
    for (const output of [event.message, problem.message, ready.message, ...lines])
      assert.doesNotMatch(output, /[\p{Cc}\u202e]/u);
  });
});
