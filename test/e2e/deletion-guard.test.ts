import assert from 'node:assert/strict';
import { NAMESPACES, paths } from '../../src/sandbox/kube/paths.ts';
import { waitUntil } from '../../src/sandbox/wait.ts';
import { computeNadName, WEB } from '../support/nads.ts';
import { useEmptyControlPlane, createInstalledScenario, runKubectlOrFail } from './installed.ts';

describe('the deletion guard', () => {
  const installedScenario = createInstalledScenario(useEmptyControlPlane());

  installedScenario(
    'allows an administrator to delete a managed NAD only as its message describes',
    async (fixture) => {
      await fixture.createCiscoNad(WEB, 101);
      const deleteArgs = ['delete', 'network-attachment-definitions', '-n', fixture.ns, computeNadName(WEB)];
      const { exit, stderr } = await fixture.runKubectl(deleteArgs);
      assert.equal(exit, 1);
      await assert.rejects(fixture.cluster.call('DELETE', paths.nads(fixture.ns)), /managed-by annotation/);
      assert.match(stderr, /To remove it, detach the EPG from the AAEP/);
      await runKubectlOrFail(fixture, ['annotate', ...deleteArgs.slice(1), 'managed-by-']);
      await runKubectlOrFail(fixture, deleteArgs);

      await fixture.cluster.createNad({ name: 'bare', namespace: fixture.ns }, '{}');
      await fixture.cluster.call('DELETE', paths.nads(fixture.ns, 'bare'));
    },
  );

  installedScenario('allows the deletion of a namespace that contains managed NADs', async (fixture) => {
    const { cluster, plane } = fixture;
    const namespace = await fixture.createNamespace('doomed');
    for (let index = 0; index < 30; index++)
      await fixture.createCiscoNad(`t/a/e${index}`, 100 + index, { ns: namespace });
    const manager = await plane.startControllerManager();
    fixture.addCleanup(() => manager.stop());
    await cluster.call('DELETE', `${NAMESPACES}/${namespace}`);
    await waitUntil(
      async () => !(await cluster.tryCall('GET', `${NAMESPACES}/${namespace}`)),
      'the namespace to be deleted',
      {
        seconds: 90,
        intervalMs: 250,
      },
    );
  });

  installedScenario('allows the garbage collector to delete a managed NAD', async (fixture) => {
    await fixture.createCiscoNad(WEB, 101);
    const collector = 'system:serviceaccount:kube-system:generic-garbage-collector';
    await runKubectlOrFail(fixture, ['delete', '--raw', fixture.getNadPath(WEB), '--as', collector]);
    assert.equal(await fixture.cluster.tryCall('GET', fixture.getNadPath(WEB)), undefined);
  });
});
