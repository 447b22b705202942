// Interleaves lists, polls, direct reads, events and failures on one reflector. The test decides when each request
// takes its snapshot of the source and when it completes, so start order, data order and completion order all differ.
import assert from 'node:assert/strict';
import { setImmediate } from 'node:timers/promises';
import * as fc from 'fast-check';
import { Reflector, splitIntoBatches } from '../../src/apic/reflector.ts';
import { ApicError } from '../../src/apic/response.ts';
import { LIST } from '../../src/apic/store.ts';
import { WorkQueue } from '../../src/apic/work-queue.ts';
import { installClock } from '../daemon/clock.ts';

/** For a longer run: `SEED=7 RUNS=20000 npx mocha -t 0 test/apic/reflector.test.ts`. */
const RUN_OPTIONS = { seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 300) };
const KEYS = ['a', 'b', 'c', 'd'];

class ReflectorFixture {
  source = new Map(KEYS.map((key) => [key, 1]));
  queue = new WorkQueue({ afterMs: 500, onRead: () => {} });
  runningRequests = [];
  /** The oracle's own clock, which shares nothing with the reflector's sequence numbers. */
  time = 0;
  /** By key or `LIST`: the time of the last invalidation, and the newest start of a successful read. */
  invalidatedAt = new Map();
  readStartedAt = new Map();
  reflector = new Reflector(this.queue, {
    formatSubject: String,
    countObjects: () => 1,
    isRelevant: () => true,
    lister: {
      maxDirtyKeys: 3,
      listAll: async () => ({ entries: await this.#sendRequest([LIST]), isVisible: true }),
      listChanges: async () => {
        const [entries, { values }] = [await this.#sendRequest([]), this.reflector.store];
        const hasDeletion = values.keys().some((key) => !entries.has(key));
        return hasDeletion ? undefined : new Map([...entries].filter(([key, value]) => values.get(key) !== value));
      },
    },
    getter: { splitKeys: (keys) => splitIntoBatches(keys, 2), getByKeys: (keys) => this.#sendRequest(keys) },
  });

  #sendRequest(keys) {
    const request = { ...Promise.withResolvers(), keys, startedAt: ++this.time };
    this.runningRequests.push(request);
    return request.promise;
  }

  applyChange(key, value) {
    if (value === 0) this.source.delete(key);
    else this.source.set(key, value);
    this.invalidate(key);
  }

  invalidate(key) {
    this.invalidatedAt.set(key, ++this.time);
    this.reflector.store.invalidate(key);
  }

  request(key) {
    this.reflector.store.request(key);
  }

  poll() {
    this.reflector.poll();
  }

  startReconcile(shouldKeepLateReads) {
    this.reflector.store.prune(shouldKeepLateReads);
    this.queue.reconcileSequence = this.queue.takeSequence();
  }

  takeSnapshot(index) {
    const request = this.runningRequests[index % this.runningRequests.length];
    if (request) request.snapshot ??= new Map(this.source);
  }

  complete(index, fault?) {
    this.takeSnapshot(index);
    const [request] = this.runningRequests.splice(index % this.runningRequests.length, 1);
    if (!request) return;
    if (fault) return request.reject(new ApicError(fault, 'injected failure'));
    for (const key of request.keys)
      this.readStartedAt.set(key, Math.max(request.startedAt, this.readStartedAt.get(key) ?? 0));
    request.resolve(request.snapshot);
  }

  /** Checks the invariants that hold after every step, and returns the fresh keys. */
  assertConsistent() {
    const { store, freshKeys, pendingKeys, metadata } = this.reflector;
    for (const key of [...freshKeys, ...(store.isFresh(store.list) ? [LIST] : [])]) {
      const invalidatedAt = Math.max(this.invalidatedAt.get(key) ?? 0, this.invalidatedAt.get(LIST));
      assert.ok(this.readStartedAt.get(key) > invalidatedAt, `${String(key)} is fresh from a read before its event`);
    }
    for (const key of KEYS.filter((key) => freshKeys.includes(key) || (metadata && !pendingKeys.includes(key))))
      assert.equal(store.values.get(key), this.source.get(key), `${key} is stale but not pending`);
    return freshKeys;
  }
}

const [key, index] = [fc.constantFrom(...KEYS), fc.nat(5)];
const defineStep = (weight, name, ...args) => ({ weight, arbitrary: fc.tuple(fc.constant(name), ...args) });
const stepArbitrary = fc.oneof(
  defineStep(5, 'applyChange', key, fc.nat(3)),
  defineStep(1, 'invalidate', fc.constant(LIST)),
  defineStep(3, 'request', fc.constantFrom(LIST, ...KEYS)),
  defineStep(2, 'poll'),
  defineStep(3, 'startReconcile', fc.boolean()),
  defineStep(5, 'takeSnapshot', index),
  defineStep(7, 'complete', index),
  defineStep(2, 'complete', index, fc.constantFrom('unreachable', 'malformed')),
);
/** Each step has a flag for whether reads are started after it, and the milliseconds to advance the clock. */
const stepsArbitrary = fc.array(fc.tuple(stepArbitrary, fc.boolean(), fc.constantFrom(0, 0, 0, 1100)), {
  maxLength: 80,
  size: 'max',
});

describe('a reflector', () => {
  for (const [title, completionOrder] of [
    ['list', [1, 0]],
    ['direct read', [0, 0]],
  ]) {
    it(`reads a key again if a list and a direct read overlap and disagree, and the ${title} ends last`, async () => {
      const fixture = new ReflectorFixture();
      const { reflector, runningRequests } = fixture;
      fixture.invalidate(LIST);
      fixture.request('a');
      reflector.sync();
      fixture.takeSnapshot(0);
      fixture.source.set('a', 2);
      for (const index of completionOrder) {
        fixture.complete(index);
        await setImmediate();
      }
      assert.deepEqual([reflector.pendingKeys, reflector.freshKeys], [['a'], []]);
      reflector.sync();
      assert.deepEqual(
        runningRequests.map(({ keys }) => keys),
        [['a']],
      );
      fixture.complete(0);
      await setImmediate();
      assert.deepEqual([reflector.store.values.get('a'), reflector.freshKeys], [2, ['a']]);
    });
  }

  it('under random interleavings reports no key as fresh or clean from a read before its event, and ends equal to its source', async () => {
    let freshKeyCount = 0;
    const property = fc.property(stepsArbitrary, async (steps) => {
      const [clock, fixture] = [installClock(), new ReflectorFixture()];
      const { reflector, runningRequests } = fixture;
      const runStep = async ([name, ...args], shouldSync = true, delayMs = 0) => {
        fixture[name](...args);
        await clock.tickAsync(0);
        if (shouldSync) reflector.sync();
        await clock.tickAsync(delayMs);
        freshKeyCount += fixture.assertConsistent().length;
      };
      const drainRequests = async () => {
        for (let count = 0; runningRequests.length > 0; count++) {
          assert.ok(count < 200, 'the reads do not converge');
          await runStep(['complete', 0]);
        }
      };
      try {
        await runStep(['invalidate', LIST]);
        for (const step of steps) await runStep(...step);
        await drainRequests();
        // A poll retries the reads that failed.
        await runStep(['poll']);
        await drainRequests();
        await fixture.queue.wait(0);
        assert.deepEqual(reflector.store.values, fixture.source);
        assert.deepEqual([reflector.pendingKeys, reflector.errors, reflector.isLoading], [[], [], false]);
      } finally {
        clock.uninstall();
      }
    });
    await fc.assert(property, RUN_OPTIONS);
    assert.ok(freshKeyCount > RUN_OPTIONS.numRuns);
  });
});
