import assert from 'node:assert/strict';
import { mock } from 'node:test';
import { ReadProgress } from '../../src/cli/progress.ts';

/** Returns the output written during a task that reads `objectCount` objects and takes `durationMs`. */
async function captureOutput(isTTY: boolean, objectCount: number, durationMs: number) {
  const lines: string[] = [];
  const progress = new ReadProgress({ isTTY, write: (text) => lines.push(String(text)) > 0 }, {});
  const { promise, resolve: finish } = Promise.withResolvers<void>();
  const work = progress.showProgress(promise);
  progress.onRead(objectCount);
  mock.timers.tick(durationMs);
  finish();
  await work;
  return lines;
}

describe('progress', () => {
  beforeEach(() => mock.timers.enable({ apis: ['setInterval', 'Date'] }));
  afterEach(() => mock.timers.reset());

  it('is shown on a terminal after 2 s, and is cleared before the result', async () => {
    const lines = await captureOutput(true, 12_000, 3000);
    assert.match(lines.at(-2) ?? '', /Reading: 12,000 objects, 3 s$/);
    assert.equal(lines.at(-1), '\r\u001b[K');
  });

  it('is not shown for a fast command, in a pipe, or while a login may be prompting', async () => {
    assert.deepEqual(await captureOutput(true, 5, 1900), []);
    assert.deepEqual(await captureOutput(false, 5, 3000), []);
    assert.deepEqual(await captureOutput(true, 0, 3000), []);
  });
});
