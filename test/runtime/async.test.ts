import assert from 'node:assert/strict';
import { getEventListeners } from 'node:events';
import { setImmediate as waitForImmediate, setTimeout as sleep } from 'node:timers/promises';
import { awaitAllThenThrow, mapBounded, sleepMs, runWithAbortScope } from '../../src/runtime/async.ts';
import { Backoff } from '../../src/runtime/backoff.ts';

describe('abortable waits', () => {
  it('exceed the maximum timer delay, and end when the signal aborts', async () => {
    const controller = new AbortController();
    const sleeping = sleepMs(Infinity, controller.signal).then(() => 'ended');
    assert.equal(await Promise.race([sleeping, sleep(20, 'waiting')]), 'waiting');
    controller.abort();
    assert.equal(await sleeping, 'ended');
    await sleepMs(Infinity, controller.signal);
  });

  it('leave no listener on a long-lived signal', async () => {
    const { signal } = new AbortController();
    await sleepMs(1, signal);
    await assert.rejects(runWithAbortScope(signal, () => Promise.reject(new Error('failed'))));
    assert.deepEqual(getEventListeners(signal, 'abort'), []);
  });

  it('abort their scope when the task settles, or with the reason of the parent signal', async () => {
    assert.equal((await runWithAbortScope(undefined, async ({ signal }) => signal)).aborted, true);
    assert.equal(
      await runWithAbortScope(AbortSignal.abort('shutdown'), async ({ signal }) => signal.reason),
      'shutdown',
    );
  });
});

describe('concurrent execution', () => {
  it('respects the concurrency limit and preserves the result order', async () => {
    let [runningCount, maxRunning] = [0, 0];
    const results = await mapBounded([9, 1, 5, 1, 2], 2, async (ms) => {
      maxRunning = Math.max(maxRunning, ++runningCount);
      await sleep(ms);
      runningCount--;
      return ms * 2;
    });
    assert.deepEqual([results, maxRunning], [[18, 2, 10, 2, 4], 2]);
  });

  it('starts no item after a failure, and rejects only after the started items settle', async () => {
    const completedItems = [];
    const processItem = async (item) =>
      item === 1 ? waitForImmediate().then(() => assert.fail('failed')) : completedItems.push(await sleep(20, item));
    await assert.rejects(mapBounded([1, 2, 3, 4], 2, processItem), /failed/);
    assert.deepEqual(completedItems, [2]);
  });

  it('rejects with the first failure in array order, not the earliest', async () => {
    const lateRejection = waitForImmediate().then(() => assert.fail('first'));
    await assert.rejects(awaitAllThenThrow([lateRejection, Promise.reject(new Error('second'))]), /first/);
  });
});

describe('a backoff', () => {
  it('doubles up to its maximum, with jitter, for any number of failures', () => {
    const backoff = new Backoff(4000);
    const delays = Array.from({ length: 2000 }, () => backoff.getNextDelayMs());
    delays.forEach((delay, index) => {
      const ceiling = [500, 1000, 2000][index] ?? 4000;
      assert.ok(delay >= ceiling / 2 && delay <= ceiling, `${delay} at ${index}`);
    });
    assert.ok(new Set(delays).size > 1000);
    backoff.reset();
    assert.ok(backoff.getNextDelayMs() <= 500);
  });
});
