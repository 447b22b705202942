import assert from 'node:assert/strict';
import { Subscription } from '../../src/apic/subscription.ts';
import { createLog } from '../../src/runtime/log.ts';
import { toEpgDn } from '../../src/sandbox/apic/fabric.ts';
import { waitUntil } from '../../src/sandbox/wait.ts';
import { AAEP, WEB } from '../support/nads.ts';
import { useSimulatedApic } from './fixture.ts';

for (const login of ['key', 'password']) {
  describe(`a subscription with a ${login}`, () => {
    let abortController, runPromise, events, states, logLines, vlan;

    afterEach(async () => {
      abortController.abort();
      await runPromise;
      const tokens = fixture.site.controllers.flatMap(({ sessions }) => sessions.issuedTokens);
      assert.deepEqual(
        logLines.filter((line) => tokens.some((token) => line.includes(token))),
        [],
      );
    });
    const fixture = useSimulatedApic();

    function startSubscription(timing = {}, client = fixture.createClient(login)) {
      [abortController, events, states, logLines, vlan] = [new AbortController(), [], [], [], 100];
      fixture.fabric.addEpg(WEB);
      const listener = { onChangeEvent: (event) => events.push(event), onStateChange: (state) => states.push(state) };
      const log = createLog('trace', { write: (line) => logLines.push(line) });
      const subscription = new Subscription(client, 'cno', listener, log, {
        lifetimeSeconds: 600,
        pingIntervalMs: 10_000,
        ...timing,
      });
      runPromise = subscription.run(abortController.signal);
    }

    const waitUntilSubscribed = (times = 1) =>
      waitUntil(() => states.filter(Boolean).length >= times, 'a subscription');
    const countRequests = (text) => fixture.apic.requests.filter((line) => line.includes(text)).length;

    async function captureEvent(change) {
      events = [];
      change();
      return waitUntil(() => events[0], 'a change event');
    }

    /** Changes a binding repeatedly, because under load a short-lived subscription may be reconnecting. */
    function waitForChangeEvent() {
      events = [];
      return waitUntil(() => {
        fixture.fabric.attach(AAEP, WEB, ++vlan);
        return events.length > 0;
      }, 'a change event');
    }

    it('emits an event that identifies the changed object', async () => {
      startSubscription();
      await waitUntilSubscribed();
      const [{ fabric }, epg] = [fixture, toEpgDn(WEB)];
      assert.deepEqual(await captureEvent(() => fabric.attach(AAEP, WEB, 101)), { aaep: AAEP, epg });
      assert.deepEqual(await captureEvent(() => fabric.annotate(WEB, 'cno-namespace', 'shop')), { epg });
      assert.deepEqual(await captureEvent(() => fabric.detach(AAEP, WEB)), { aaep: AAEP, epg, isDeletion: true });
      assert.deepEqual(await captureEvent(() => fabric.put('fvAEPg', epg, { pcEnfPref: 'enforced' })), { epg });
      assert.deepEqual(await captureEvent(() => fabric.put('fvAEPg', epg, { pcEnfPref: 'unenforced' })), { epg });
      const makeUnrelatedChangesThenAddAaep = () => {
        fabric.put('fvAEPg', epg, { descr: 'The shop' });
        fabric.annotate(WEB, 'owner', 'me');
        fabric.addAaep('New');
      };
      assert.deepEqual(await captureEvent(makeUnrelatedChangesThenAddAaep), { aaep: 'New' });
    });

    it('requests a full list after a message that it cannot parse', async () => {
      startSubscription();
      await waitUntilSubscribed();
      const { socket } = fixture.apic.sessions.find(fixture.apic.sessions.issuedTokens.at(-1));
      assert.deepEqual(await captureEvent(() => socket.send('<html>')), {});
    });

    it('is renewed by its exact id beyond its initial lifetime', async () => {
      startSubscription({ lifetimeSeconds: 2 });
      await waitUntil(() => countRequests('subscriptionRefresh') >= 12, 'three renewals');
      assert.ok(countRequests('subscriptionRefresh.json?id=72057594037927937') > 0);
      await waitForChangeEvent();
    });

    for (const [title, timing, injectFault] of [
      ['its socket is dropped', {}, ({ sessions }) => sessions.dropSockets()],
      ['its socket stops responding', { pingIntervalMs: 300 }, ({ sessions }) => sessions.silenceSockets()],
      ['APIC invalidates its session', {}, ({ sessions }) => sessions.clearSessions()],
      ['APIC restarts', {}, (apic) => apic.stop().then(() => apic.start())],
    ]) {
      it(`reports the disconnect and resubscribes when ${title}`, async () => {
        startSubscription(timing);
        await waitUntilSubscribed();
        await injectFault(fixture.apic);
        await waitUntilSubscribed(2);
        assert.deepEqual(states.slice(0, 2), [true, false]);
        await waitForChangeEvent();
      });
    }

    it('fails over to the next controller when its own stops', async () => {
      await fixture.site.addController();
      startSubscription();
      await waitUntilSubscribed();
      await fixture.apic.stop();
      await waitUntilSubscribed(2);
      await waitForChangeEvent();
    });

    it('fails over when the reads do', async () => {
      const [second, client] = [await fixture.site.addController(), fixture.createClient(login)];
      startSubscription({}, client);
      await waitUntilSubscribed();
      fixture.apic.fault = () => ({ status: 503, body: '' });
      await client.getObject('uni');
      await waitUntilSubscribed(2);
      assert.equal(second.sessions.subscriptionCount, 4);
    });

    it('warns once while websockets are rejected, does not block reads, and keeps retrying', async () => {
      const client = fixture.createClient(login);
      fixture.apic.refuseSockets = true;
      startSubscription({}, client);
      await waitUntil(() => states.length >= 2, 'two attempts');
      assert.equal((await client.getObject('uni')).cls, 'polUni');
      fixture.apic.refuseSockets = false;
      await waitUntilSubscribed();
      assert.equal(logLines.filter((line) => JSON.parse(line).level === 'warn').length, 1);
      assert.equal(fixture.apic.logins, login === 'key' ? 0 : 1);
    });

    it('keeps the other classes subscribed while one is rejected, and requests a full list once its retry succeeds', async () => {
      fixture.apic.fault = (url) => (url.includes('fvAEPg') ? { status: 400, body: '' } : undefined);
      startSubscription();
      await waitUntil(() => countRequests('fvAEPg') >= 2, 'a retry');
      assert.equal(fixture.apic.sessions.subscriptionCount, 3);
      await waitForChangeEvent();
      fixture.apic.fault = () => undefined;
      await waitUntil(() => events.some((event) => Object.keys(event).length === 0), 'a request for a full list');
      assert.deepEqual([fixture.apic.sessions.subscriptionCount, states], [4, [true]]);
      assert.equal(logLines.filter((line) => JSON.parse(line).level === 'warn').length, 1);
    });

    it('reports the other classes as subscribed while the request for one hangs', async () => {
      fixture.apic.fault = (url) => (url.includes('tagAnnotation') ? 'hang' : undefined);
      startSubscription();
      await waitUntilSubscribed();
      await waitForChangeEvent();
    });

    it('ends when it is stopped, even if the health query never responds', async () => {
      fixture.apic.fault = () => 'hang';
      startSubscription({}, fixture.createClient(login, { timeoutMs: 300_000 }));
      await waitUntil(() => countRequests('infraWiNode') > 0, 'the health query');
      let hasEnded = false;
      void runPromise.then(() => (hasEnded = true));
      abortController.abort();
      await waitUntil(() => hasEnded, 'the subscription to end', { seconds: 5 });
    });

    it('closes its socket when it is stopped', async () => {
      startSubscription();
      await waitUntilSubscribed();
      abortController.abort();
      await waitUntil(() => fixture.apic.sessions.subscriptionCount === 0, 'the socket to close');
      assert.equal(states.at(-1), false);
    });

    if (login !== 'password') return;

    it('refreshes its session without a poll, and logs in again at the maximum lifetime', async () => {
      Object.assign(fixture.apic.sessions, { tokenSeconds: 2, lifetimeSeconds: 3 });
      startSubscription();
      await waitUntilSubscribed(2);
      assert.ok(countRequests('aaaRefresh') > 0 && fixture.apic.logins > 1);
      await waitForChangeEvent();
    });
  });
}
