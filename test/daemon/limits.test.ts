import assert from 'node:assert/strict';
import { KubeError } from '../../src/cluster/access/error.ts';
import { EventRecorder } from '../../src/daemon/events.ts';
import { NadBudget } from '../../src/daemon/nad-budget.ts';
import { StatusWriter } from '../../src/daemon/status.ts';
import { toNad } from '../../src/model/nad.ts';
import { truncateToBytes, LIMITS } from '../../src/runtime/limits.ts';
import { createLog } from '../../src/runtime/log.ts';
import { MINUTE, useFakeClock } from './clock.ts';

const createRange = (count) => Array.from({ length: count }, (_, index) => index);
const { signal } = new AbortController();

function createCapturingLog(lines) {
  return createLog('info', { write: (line) => lines.push(JSON.parse(line)) });
}

describe('per-tenant resource limits', () => {
  const { tick } = useFakeClock();

  it('are measured in bytes, with truncation at character boundaries', () => {
    assert.deepEqual(
      [truncateToBytes('語語語', 8), truncateToBytes('a😀', 4), truncateToBytes('abc', 3)],
      ['語語', 'a', 'abc'],
    );
  });

  describe('in the status', () => {
    const createProblem = (tenant, namespace, message = '', reason = 'NamespaceMissing') => ({
      epg: `uni/tn-${tenant}/ap-a/epg-e`,
      aaep: 'A',
      namespace,
      reason,
      message,
    });
    async function writeStatus(problems, message = '') {
      let sentStatus;
      const api = { send: async ({ body }) => ({ metadata: {}, status: (sentStatus = body.status) }) };
      const report = { health: { ready: false, reason: 'WriteFailed', message }, problems };
      await new StatusWriter(api).write({ uid: 'uid', generation: 1, status: {} }, report, 0, signal);
      return sentStatus;
    }

    for (const character of ['語', '<', '\u0001']) {
      it(`bound the size for strings of ${JSON.stringify(character)}`, async () => {
        const longText = character.repeat(100_000);
        const status = await writeStatus(
          createRange(300).map(() => ({ ...createProblem(longText, longText, longText), aaep: longText })),
          longText,
        );
        assert.ok(Buffer.byteLength(JSON.stringify(status).replaceAll('<', '\\u003c')) < LIMITS.statusBytes + 40_000);
        assert.ok(status.problems.length > 10);
        assert.equal(status.problems.length + status.moreProblems, 300);
      });
    }

    for (const [title, createNoisyProblem] of [
      ['in many namespaces', (index) => createProblem('Aaa', `ns${index}`)],
      ['in one namespace, under the same APIC tenant', () => createProblem('Prod', 'aaa')],
      ['in one namespace, under many APIC tenants', (index) => createProblem(`A${index}`, 'aaa')],
    ]) {
      it(`leave room for another tenant's warning, with a thousand problems ${title}`, async () => {
        const otherWarning = createProblem('Prod', 'shop', 'Other tenant.', 'VlanReassigned');
        const { problems, moreProblems } = await writeStatus([
          ...createRange(1000).map(createNoisyProblem),
          otherWarning,
        ]);
        assert.deepEqual([problems.length, moreProblems, problems.at(-1)], [200, 801, otherWarning]);
      });
    }
  });

  it('in the log truncate and rate-limit warnings, and drop no record of a write', async () => {
    const lines = [];
    const log = createCapturingLog(lines);
    const countLines = (msg) => lines.filter((line) => line.msg.startsWith(msg)).length;
    const longText = 'x'.repeat(3000);
    for (let index = 0; index < 1100; index++) {
      log.warn({ message: longText, err: new Error(longText) }, 'found a problem');
      log.info({}, 'deleted a NAD');
    }
    log.warn('cannot write a NAD');
    assert.deepEqual(['found', 'suppressing', 'deleted', 'cannot'].map(countLines), [1000, 1, 1100, 1]);
    assert.deepEqual([lines[0].message.length, lines[0].err.length], [2048, 2048]);
    await tick(MINUTE);
    log.warn({}, 'found a problem');
    assert.equal(countLines('found'), 1001);
  });

  describe('in events', () => {
    const EVENT = { type: 'Normal', reason: 'Deleted', message: '語'.repeat(400) };

    it('cap the events per hour, without affecting another namespace', async () => {
      const [sentEvents, lines] = [[], []];
      const recorder = new EventRecorder(
        { send: async ({ body }) => sentEvents.push(body) },
        createCapturingLog(lines),
        signal,
      );
      const recordEvent = (namespace) => recorder.record({ namespace, name: 'n', uid: 'u' }, EVENT);
      for (let index = 0; index < LIMITS.eventsPerHour + 5; index++) await recordEvent('noisy');
      await recordEvent('shop');
      await tick(60 * MINUTE).then(() => recordEvent('noisy'));
      assert.deepEqual([sentEvents.length, lines.length], [LIMITS.eventsPerHour + 2, 1]);
      assert.equal(Buffer.byteLength(sentEvents[0].message), 1023);
    });

    for (const [status, attempts] of [
      [503, 3],
      [403, 1],
    ]) {
      it(`allow ${attempts} attempts for an event that gets HTTP ${status}`, async () => {
        let attemptCount = 0;
        const lines = [];
        const sendRequest = () => (attemptCount++, Promise.reject(new KubeError('rejected', { status })));
        const recorded = new EventRecorder({ send: sendRequest }, createCapturingLog(lines), signal).record(
          { namespace: 'shop' },
          EVENT,
        );
        await Promise.all([recorded, tick(MINUTE)]);
        assert.deepEqual([attemptCount, lines.map(({ msg }) => msg)], [attempts, ['cannot record an event']]);
      });
    }
  });

  it('in memory cap the NAD bytes per namespace, and release those of a deleted NAD', () => {
    const lines = [];
    const budget = new NadBudget(createCapturingLog(lines));
    const annotations = { 'managed-by': 'cisco-network-operator', 'aaep-name': 'A', 'epg-dn': 'uni/tn-T/ap-a/epg-e' };
    const config = 'x'.repeat(65_000);
    const isManaged = (namespace, index) =>
      budget.reserve(toNad({ namespace, name: `n${index}`, labels: {}, annotations, config })).owner !== undefined;
    const listManagedIndexes = () => createRange(1000).filter((index) => isManaged('noisy', index));
    assert.deepEqual(
      [listManagedIndexes(), listManagedIndexes(), isManaged('shop', 0), lines.length],
      [createRange(507), createRange(507), true, 1],
    );
    budget.release({ namespace: 'noisy', name: 'n0' });
    assert.ok(isManaged('noisy', 999));
  });
});
