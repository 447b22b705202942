import assert from 'node:assert/strict';
import { Metrics } from '../../src/daemon/metrics.ts';
import { Reporter } from '../../src/daemon/reporter.ts';
import { toNad } from '../../src/model/nad.ts';
import { createLog } from '../../src/runtime/log.ts';
import { useFakeClock } from './clock.ts';
import { RULES } from './simulation.ts';

const PROBLEM = { epg: 'uni/tn-T/ap-A/epg-e', aaep: 'A', namespace: 'shop', reason: 'NamespaceMissing', message: '' };
const WRITER = { failures: { persistentProblems: [] }, problems: [], queuedCount: 0 };

describe("the monitor's status", () => {
  const { tick } = useFakeClock();
  let reporter, reports;
  const listReadyConditions = () => reports.map(({ health }) => `${health.ready} ${health.reason}`);

  function reportOutcome({ generation = 1, hasPendingWork = false, readAaeps = ['A'], problems = [] } = {}) {
    const fabric = { aaeps: new Map(readAaeps.map((name) => [name, {}])) };
    const monitor = { kind: 'present', uid: 'uid', generation, aaeps: ['A'], validationErrors: [] };
    const result = { plan: { problems, missingAaeps: [] }, input: { fabric }, reading: { fabric } };
    return reporter.report({ monitor, result, errors: [], hasPendingWork, durationSeconds: 0 }, WRITER);
  }

  beforeEach(() => {
    reports = [];
    const statusWriter = { write: async (_monitor, report) => void reports.push(report) };
    const cluster = { nads: new Map(), isLoaded: true };
    reporter = new Reporter({ rules: RULES, cluster, statusWriter, isLeading: () => true, log: createLog('silent') });
  });

  it('is written once if the pending writes complete quickly', async () => {
    assert.equal(reportOutcome({ hasPendingWork: true }), 1000);
    await tick(900);
    reportOutcome();
    assert.deepEqual(listReadyConditions(), ['true Synced']);
  });

  it("is not ready during a generation's first long sync, and stays ready during a later one", async () => {
    for (const generation of [1, 1, 2]) {
      await tick(reportOutcome({ generation, hasPendingWork: true }));
      reportOutcome({ generation, hasPendingWork: true });
      reportOutcome({ generation });
    }
    const syncing = listReadyConditions().filter((line) => line !== 'true Synced');
    assert.deepEqual(syncing, ['false Syncing', 'true Syncing', 'false Syncing']);
  });

  it('logs a problem once, however often it is found or its message changes', () => {
    const lines = [];
    reporter.options.log = createLog('warn', { write: (line) => lines.push(JSON.parse(line).namespace) });
    const other = { ...PROBLEM, namespace: 'lab' };
    for (const problems of [
      [PROBLEM],
      [{ ...PROBLEM }],
      [other, { ...PROBLEM, message: 'Reworded.' }],
      [other],
      [other, PROBLEM],
    ])
      reportOutcome({ problems });
    assert.deepEqual(lines, ['shop', 'lab', 'shop']);
  });

  it('keeps the problems of an AAEP while that AAEP is unreadable', () => {
    for (const options of [{ problems: [PROBLEM] }, { readAaeps: [] }, {}]) reportOutcome(options);
    assert.deepEqual(
      reports.map(({ problems }) => problems.length),
      [1, 1, 0],
    );
  });
});

describe('the per-NAD metrics', () => {
  const createNad = (name, status, bridge = 'br-vm') => {
    const annotations = {
      'managed-by': 'cisco-network-operator',
      'aaep-name': 'A',
      'epg-dn': PROBLEM.epg,
      'aci-sync-status': status,
    };
    return toNad({
      namespace: 'shop',
      name,
      labels: {},
      annotations,
      config: JSON.stringify({ type: 'bridge', bridge }),
    });
  };

  it('list fenced NADs, and out-of-sync NADs until a search finds no consumer', async () => {
    const metrics = new Metrics();
    const nads = [
      createNad('synced', 'in-sync'),
      createNad('used', 'out-of-sync'),
      createNad('fenced', 'out-of-sync', 'fenced by vmm-lite: reason'),
    ];
    const cluster = { nads: new Map(nads.map((nad) => [nad.key, nad])), isLoaded: true };
    const reporter = new Reporter({ rules: RULES, cluster, daemonListener: metrics, log: createLog('silent') });
    async function collectNadSeries(usedKeys) {
      const fabric = { aaeps: new Map() };
      const getUsage = (key) => ({ kind: 'listed', consumers: usedKeys.includes(key) ? [{}] : [] });
      const result = usedKeys && {
        plan: { problems: [], missingAaeps: [] },
        input: { fabric, getUsage },
        reading: { fabric },
      };
      reporter.report({ result, errors: [], hasPendingWork: false, durationSeconds: 0 }, WRITER);
      return (await metrics.registry.metrics()).match(/^vmm_lite_nad_.*/gm);
    }
    const fencedSeries = 'vmm_lite_nad_fenced{nad_namespace="shop",nad="fenced"} 1';
    const inUseSeries = 'vmm_lite_nad_out_of_sync_in_use{nad_namespace="shop",nad="used"} 1';
    assert.deepEqual(await collectNadSeries(['shop/synced', 'shop/used']), [fencedSeries, inUseSeries]);
    assert.deepEqual(await collectNadSeries(undefined), [fencedSeries, inUseSeries]);
    assert.deepEqual(await collectNadSeries([]), [fencedSeries]);
  });
});
