import assert from 'node:assert/strict';
import { traceWorkload } from '../../src/commands/trace/diagnose.ts';
import { KEY } from '../../src/model/nad.ts';
import { getStoredObjects, loadDemoSnapshot } from '../fixtures/snapshots.ts';
import { createSnapshotSession, NADS } from './report-fixtures.ts';

describe('trace', () => {
  it("warns of a launcher pod that lacks its NAD's resource only if the pod is newer", async () => {
    const resource = 'aci.attachmentmonitor/on-rack1-0123456789ab';
    const traceWithPod = async (containers: object[] | undefined, changedAt?: string) => {
      const snapshot = await loadDemoSnapshot();
      for (const { metadata } of getStoredObjects(snapshot, NADS))
        Object.assign((metadata.annotations ??= {}), {
          [KEY.resourceName]: resource,
          ...(changedAt && { [KEY.placementChangedAt]: changedAt }),
        });
      for (const { metadata, spec } of getStoredObjects(snapshot, 'pods')) {
        metadata.creationTimestamp = '2026-01-01T00:00:10Z';
        spec.containers = containers;
      }
      const query = { by: 'vm', value: 'ledger-1', namespace: 'billing' } as const;
      const { interfaces } = await traceWorkload(createSnapshotSession(snapshot), query);
      return interfaces[0].checks.find(({ check }) => check === 'workload');
    };
    const { result, reason, detail } = await traceWithPod([{}], '2026-01-01T00:00:09Z');
    assert.deepEqual([result, reason, detail.includes(resource)], ['warn', 'ResourceNotRequested', true]);
    assert.equal((await traceWithPod([{}])).result, 'warn');
    assert.equal((await traceWithPod([{}], '2026-01-01T00:00:10Z')).result, 'pass');
    assert.equal((await traceWithPod([{}, { resources: { requests: { [resource]: '1' } } }])).result, 'pass');
    assert.equal((await traceWithPod(undefined)).result, 'pass', 'an older snapshot has no containers');
  });
});
