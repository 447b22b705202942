import assert from 'node:assert/strict';
import { SandboxCluster, VM_KINDS } from '../../src/sandbox/kube/cluster.ts';
import { NAMESPACES, paths } from '../../src/sandbox/kube/paths.ts';
import { waitUntil } from '../../src/sandbox/wait.ts';
import { computeNadName, WEB } from '../support/nads.ts';
import { scenario } from '../support/scenario.ts';

describe('the local control plane', () => {
  scenario('serves NADs and every KubeVirt kind to kubectl', async (fixture) => {
    await fixture.createCiscoNad(WEB, 101);
    for (const kind of VM_KINDS) await fixture.cluster.createVm(fixture.ns, 'one', computeNadName(WEB), kind);
    const { stdout, log } = await fixture.runKubectl([
      'get',
      'net-attach-def,vm,vmi,vmirs,vmpool',
      '-n',
      fixture.ns,
      '-o',
      'name',
    ]);
    assert.equal(stdout.trim().split('\n').length, 5, log);
  });

  scenario("enforces a service account's RBAC permissions, also through the gateway", async (fixture) => {
    const token = await fixture.cluster.createServiceAccountToken(fixture.ns, 'nobody');
    const unprivilegedClient = new SandboxCluster({ ...fixture.cluster.access, server: fixture.gateway.url, token });
    await assert.rejects(
      unprivilegedClient.list(paths.nads()),
      new RegExp(`403 .*system:serviceaccount:${fixture.ns}:nobody`),
    );
    assert.deepEqual(fixture.gateway.forbidden, [`GET ${paths.nads()}`]);
  });

  scenario('deletes a namespace and its content when the controller manager runs', async (fixture) => {
    const manager = await fixture.plane.startControllerManager();
    fixture.addCleanup(() => manager.stop());
    await fixture.createCiscoNad(WEB, 101);
    await fixture.waitForNad(WEB);
    await fixture.cluster.call('DELETE', `${NAMESPACES}/${fixture.ns}`);
    await fixture.waitForDeletion(WEB, { seconds: 90 });
    await waitUntil(
      async () => !(await fixture.cluster.tryCall('GET', `${NAMESPACES}/${fixture.ns}`)),
      'the namespace to be deleted',
    );
  });
});
