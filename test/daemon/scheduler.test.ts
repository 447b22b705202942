import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import { createNextRunDelay } from '../../src/daemon/cron.ts';
import { Scheduler } from '../../src/daemon/scheduler.ts';
import { MINUTE, sleep, useFakeClock } from './clock.ts';

describe('the scheduler', () => {
  let abortController;
  afterEach(() => abortController.abort());
  const { tick, stepWallClock } = useFakeClock();

  /** Records each reconcile, which takes `durationMs` and returns the result of `getResult`. */
  function startScheduler({ durationMs = 10, getResult = () => ({}) } = {}) {
    abortController = new AbortController();
    const reconciles = [];
    const scheduler = new Scheduler(async (isPoll) => {
      const reconcile = { isPoll, startedAt: performance.now() };
      reconciles.push(reconcile);
      await sleep(durationMs);
      reconcile.endedAt = performance.now();
      return { requeueAfterMs: Infinity, ...getResult(reconcile) };
    }, abortController.signal);
    void scheduler.run();
    return { scheduler, reconciles };
  }

  it('waits for the cooldown that a reconcile returns, even if a poll is due', async () => {
    const { scheduler, reconciles } = startScheduler({ getResult: () => ({ cooldownMs: 800 }) });
    await tick(20);
    scheduler.poll();
    await tick(MINUTE);
    assert.deepEqual(
      reconciles.map(({ startedAt }) => startedAt),
      [0, 810],
    );
  });

  it('polls immediately, and then runs no reconcile without a request', async () => {
    const { reconciles } = startScheduler();
    await tick(60 * MINUTE);
    assert.deepEqual(reconciles, [{ isPoll: true, startedAt: 0, endedAt: 10 }]);
  });

  it('requeues once after the delay that a reconcile returns', async () => {
    const { reconciles } = startScheduler({ getResult: ({ isPoll }) => isPoll && { requeueAfterMs: 5000 } });
    await tick(MINUTE);
    assert.deepEqual(
      reconciles.map(({ startedAt }) => startedAt),
      [0, 5011],
    );
  });

  it('coalesces a flood of requests into five reconciles per second', async () => {
    const { scheduler, reconciles } = startScheduler();
    for (let count = 0; count < 200; count++) await tick(25).then(() => scheduler.request());
    assert.ok(reconciles.length >= 25 && reconciles.length <= 35, `${reconciles.length} reconciles`);
  });

  it('ignores requests while backing off after a reconcile without a plan, but not a poll', async () => {
    const { scheduler, reconciles } = startScheduler({
      getResult: () => ({ failure: { isPlanMissing: true, retryAfterMs: 2000 } }),
    });
    for (let count = 0; count < 60; count++) await tick(1000).then(() => scheduler.request());
    assert.ok(
      reconciles.length > 4 &&
        reconciles.length < 10 &&
        reconciles.every(({ isPoll }) => isPoll) &&
        reconciles[1].startedAt > 2000,
    );
    const countBefore = reconciles.length;
    scheduler.poll();
    await tick(50);
    assert.equal(reconciles.length, countBefore + 1);
  });

  it('follows a cron schedule when the wall clock steps backwards', async () => {
    const { scheduler, reconciles } = startScheduler();
    void scheduler.runPeriodically(createNextRunDelay('*/30 * * * * *', abortController.signal), () =>
      scheduler.poll(),
    );
    await tick(40_000);
    stepWallClock(-60 * MINUTE);
    await tick(85_000);
    assert.deepEqual(
      reconciles.map(({ startedAt }) => Math.round(startedAt / 1000)),
      [0, 30, 60, 90, 120],
    );
  });

  it('reports a reconcile as stuck after 15 minutes', async () => {
    const { scheduler } = startScheduler({ durationMs: 20 * MINUTE });
    const states = [];
    for (const minutes of [14, 2, 5]) states.push(await tick(minutes * MINUTE).then(() => scheduler.isStuck));
    assert.deepEqual(states, [false, true, false]);
  });

  it('starts a reconcile after every request, and never runs two concurrently', async () => {
    const requestsArbitrary = fc.array(fc.tuple(fc.boolean(), fc.nat(400)), { minLength: 1, maxLength: 20 });
    const property = fc.property(requestsArbitrary, fc.nat(300), async (steps, durationMs) => {
      const { scheduler, reconciles } = startScheduler({ durationMs });
      const requests = [];
      for (const [isPoll, delayMs] of steps) {
        await tick(delayMs);
        requests.push({ isPoll, at: performance.now(), after: reconciles.length });
        if (isPoll) scheduler.poll();
        else scheduler.request();
      }
      await tick(2000);
      abortController.abort();
      reconciles.slice(1).forEach(({ startedAt }, index) => assert.ok(startedAt >= reconciles[index].endedAt));
      for (const { isPoll, at, after } of requests)
        assert.ok(reconciles[after].startedAt <= at + durationMs + 202 && (reconciles[after].isPoll || !isPoll));
    });
    await fc.assert(property, { seed: 1, numRuns: 30 });
  });
});
