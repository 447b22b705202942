import assert from 'node:assert/strict';
import { Throttle } from '../../src/apic/throttle.ts';
import { mapBounded } from '../../src/runtime/async.ts';
import { sleep, useFakeClock } from '../daemon/clock.ts';

describe('a throttled APIC', () => {
  const { tick } = useFakeClock();
  const { signal } = new AbortController();

  it('serves every request, at nearly its rate limit', async () => {
    const [throttle, servedTimes] = [new Throttle(), []];
    const sendRequest = async () => {
      await sleep(10);
      const isOverLimit = servedTimes.filter((time) => time > performance.now() - 1000).length >= 5;
      if (!isOverLimit) servedTimes.push(performance.now());
      return { status: isOverLimit ? 429 : 200, retryAfterMs: 0 };
    };
    const responses = mapBounded(Array.from({ length: 60 }), 8, () => throttle.send(sendRequest, signal));
    await tick(20_000);
    assert.equal(servedTimes.length, 60);
    assert.ok((await responses).every(({ status }) => status === 200));
  });

  for (const [status, retryAfterMs, attempts, minElapsedMs] of [
    [503, 0, 3, 200],
    [429, 2000, 8, 14_000],
  ]) {
    it(`is not retried after ${attempts} responses with HTTP ${status}`, async () => {
      const times = [];
      const response = new Throttle().send(
        async () => (times.push(performance.now()), { status, retryAfterMs }),
        signal,
      );
      await tick(60_000);
      assert.deepEqual([(await response).status, times.length, times.at(-1) >= minElapsedMs], [status, attempts, true]);
    });
  }
});
