import assert from 'node:assert/strict';
import { mock } from 'node:test';
import { toCsv } from '../../src/commands/inventory/csv.ts';
import { readInventory } from '../../src/commands/inventory/rows.ts';
import { traceWorkload } from '../../src/commands/trace/diagnose.ts';
import { loadDemoSnapshot, failReads, getStoredObjects } from '../fixtures/snapshots.ts';
import {
  addPod,
  failClusterReads,
  findObjectByName,
  NADS,
  buildSnapshotReport,
  createSnapshotSession,
} from './report-fixtures.ts';

const DENIED = { status: 403, message: 'forbidden on purpose' };

async function traceLedgerVm(snapshot) {
  const query = { by: 'vm', value: 'ledger-1', namespace: 'billing' } as const;
  const { interfaces, isRetryable } = await traceWorkload(createSnapshotSession(snapshot), query);
  return { ...Object.fromEntries(interfaces[0].checks.map((output) => [output.check, output])), isRetryable };
}

describe('trace', () => {
  it('does not report a VM as stopped if neither its instance nor its pod can be read', async () => {
    const snapshot = await loadDemoSnapshot();
    for (const plural of ['virtualmachineinstances', 'pods']) failClusterReads(snapshot, DENIED, plural);
    const { workload, NAD, node } = await traceLedgerVm(snapshot);
    assert.deepEqual([workload.result, NAD.result], ['skip', 'pass']);
    assert.deepEqual(
      [workload.detail, node.detail],
      ['Not checked: forbidden on purpose.', 'Not checked: see workload.'],
    );
    const states = (await buildSnapshotReport(snapshot)).networks.flatMap(({ workloads }) =>
      workloads.map((workload) => workload.state),
    );
    assert.deepEqual([states.includes('skip'), states.includes('unused')], [true, false]);
  });

  it("does not report a link as up if the VM's instance cannot be read", async () => {
    const { workload } = await traceLedgerVm(
      failClusterReads(await loadDemoSnapshot(), DENIED, 'virtualmachineinstances'),
    );
    assert.equal(workload.result, 'skip');
    assert.match(workload.detail, /^The workload runs on \S+\. The link state is unknown: forbidden on purpose/);
  });

  it("reports a failed read of the kubelet's events, and whether it is retryable", async () => {
    const snapshot = await loadDemoSnapshot();
    findObjectByName(snapshot, 'virtualmachineinstances', 'ledger-1').status = { phase: 'Scheduling' };
    const resultWithoutEvents = await traceLedgerVm(snapshot);
    assert.match(
      resultWithoutEvents.workload.detail,
      /The cause reported by the kubelet is unknown: .*not in the snapshot/,
    );
    snapshot.cluster.push({ api: '/api/v1', plural: 'events', objects: [], failure: { status: 500, message: 'down' } });
    const { workload, isRetryable } = await traceLedgerVm(snapshot);
    assert.deepEqual([workload.reason, resultWithoutEvents.isRetryable, isRetryable], ['NotRunning', false, true]);
  });
});

describe('inventory', () => {
  it('reports leaf ports that could not be read as unknown, like the report', async () => {
    const snapshot = failReads(await loadDemoSnapshot(), { fault: 'error', message: 'HTTP 500' }, 'fvCEp');
    const row = (await readInventory(createSnapshotSession(snapshot))).interfaces.find(
      ({ name }) => name === 'ledger-1',
    );
    assert.equal(row.paths, null);
    assert.match(toCsv([row]), /,unknown\n$/);
    const reportedWorkloads = (await buildSnapshotReport(snapshot)).networks.flatMap(({ workloads }) => workloads);
    assert.equal(reportedWorkloads.find(({ label }) => label === 'billing/ledger-1').ports, undefined);
  });

  it('makes a bounded number of requests, however many namespaces the pods reference', async () => {
    const snapshot = await loadDemoSnapshot();
    const web = findObjectByName(snapshot, NADS, 'shop-web').metadata.name;
    for (let pod = 0; pod < 20; pod++) {
      addPod(snapshot, 'billing', `odd-${pod}`, []);
      const names = Array.from({ length: 60 }, (_, index) => `ns-${pod}-${index}/a`);
      getStoredObjects(snapshot, 'pods').at(-1).metadata.annotations['k8s.v1.cni.cncf.io/networks'] =
        `${names},shop/${web}`;
    }
    const runInventory = async () => {
      const source = createSnapshotSession(snapshot);
      const list = mock.method(source.cluster, 'list');
      const { interfaces, readFailures } = await readInventory(source, 'billing');
      return {
        requests: list.mock.callCount(),
        readFailures,
        odd: interfaces.filter(({ name }) => /^odd/.test(name)).length,
      };
    };
    const clusterWideResult = await runInventory();
    assert.deepEqual(
      [clusterWideResult.requests < 10, clusterWideResult.odd, clusterWideResult.readFailures],
      [true, 20, []],
    );

    const nads = snapshot.cluster.find(({ plural }) => plural === NADS);
    snapshot.cluster.push({ ...nads, namespace: 'billing' }, { ...nads, namespace: 'shop' });
    nads.failure = DENIED;
    const namespacedResult = await runInventory();
    assert.deepEqual([namespacedResult.requests < 80, namespacedResult.odd], [true, 20]);
    assert.match(namespacedResult.readFailures[0].cause, /^Some interfaces are omitted: forbidden/);
  });
});
