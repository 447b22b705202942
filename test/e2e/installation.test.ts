import assert from 'node:assert/strict';
import { cpSync, mkdirSync, readFileSync } from 'node:fs';
import { readInstalledSettings } from '../../src/config/installed.ts';
import { INSTALL_NAME, INSTALL_NAMESPACE } from '../../src/model/settings.ts';
import { resolveAssetPath } from '../../src/runtime/assets.ts';
import { toEpgDn } from '../../src/sandbox/apic/fabric.ts';
import { applyPost } from '../../src/sandbox/apic/post.ts';
import { VM_KINDS } from '../../src/sandbox/kube/cluster.ts';
import { MONITOR, paths } from '../../src/sandbox/kube/paths.ts';
import { waitUntil } from '../../src/sandbox/wait.ts';
import { readDocSection } from '../install/manual.ts';
import { indexManifestsByKind, getPodSpec } from '../install/objects.ts';
import { AAEP, getAnnotations, DB, computeNadName, WEB } from '../support/nads.ts';
import { scenario } from '../support/scenario.ts';
import type { E2eFixture } from '../support/e2e-fixture.ts';
import {
  useEmptyControlPlane,
  buildInstallationPath,
  createInstalledScenario,
  runKubectlOrFail,
  provisionManifests,
  RELEASED_MANIFESTS,
  startPod,
} from './installed.ts';

const SERVICE_ACCOUNT = `system:serviceaccount:${INSTALL_NAMESPACE}:${INSTALL_NAME}`;
const readSample = (name: string) => readFileSync(resolveAssetPath(`samples/${name}`), 'utf8');

async function assertIdempotentApply(fixture: E2eFixture, args: string[], objectCount: number) {
  const getResourceVersions = () =>
    runKubectlOrFail(fixture, ['get', ...args, '-o', 'jsonpath={..metadata.resourceVersion}']);
  await runKubectlOrFail(fixture, ['apply', ...args]);
  await runKubectlOrFail(fixture, ['wait', '--for=condition=Established', 'crd/aaepmonitors.aci.attachmentmonitor']);
  const initialVersions = await getResourceVersions();
  const lines = (await runKubectlOrFail(fixture, ['apply', ...args])).trim().split('\n');
  // kubectl always resends a PodDisruptionBudget's selector and reports "configured", so resourceVersions are compared too.
  assert.deepEqual(
    lines.filter((line) => !/ unchanged$|^poddisruptionbudget/.test(line)),
    [],
  );
  assert.deepEqual([lines.length, await getResourceVersions()], [objectCount, initialVersions]);
}

describe('the kustomize base', () => {
  const plane = useEmptyControlPlane();
  scenario(
    'applies to an empty cluster, and again without a change',
    (fixture) => assertIdempotentApply(fixture, ['-k', resolveAssetPath('manifests')], 20),
    plane,
  );

  scenario(
    "works with the manual's overlay",
    async (fixture) => {
      const { workspace, site } = fixture;
      cpSync(resolveAssetPath('manifests'), workspace.path('vmm-lite/manifests'), { recursive: true });
      mkdirSync(workspace.path('overlay'));
      workspace.write('overlay/kustomization.yaml', JSON.stringify(readDocSection('gitops.md', 'Kustomize').yaml[0]));
      site.writeInput(
        { aci_config: { apic_tls_cert: 'apic-ca.pem', sync_login: { keyfile: 'user.key' } } },
        'overlay/config.yaml',
      );
      cpSync(site.caFile, workspace.path('overlay/apic-ca.pem'));
      cpSync(site.keyFile, workspace.path('overlay/user.key'));
      const objects = indexManifestsByKind(await runKubectlOrFail(fixture, ['kustomize', workspace.path('overlay')]));
      assert.deepEqual(readInstalledSettings(objects.ConfigMap.data, objects.Secret.data, {}).apic.hosts, [
        `https://${fixture.apic.host}`,
      ]);
      assert.deepEqual([objects.ConfigMap.metadata.name, objects.Secret.metadata.name], [INSTALL_NAME, INSTALL_NAME]);
      assert.match(getPodSpec(objects).containers[0].image, /^registry.example.org/);
    },
    plane,
  );
});

describe('the rendered installation', () => {
  const plane = useEmptyControlPlane();
  const installedScenario = createInstalledScenario(plane);

  scenario(
    'applies over the installation of commit bf5a0bf, preserving its monitor, and again without a change',
    async (fixture) => {
      await runKubectlOrFail(fixture, ['apply', '-f', RELEASED_MANIFESTS]);
      await runKubectlOrFail(fixture, [
        'wait',
        '--for=condition=Established',
        'crd/aaepmonitors.aci.attachmentmonitor',
      ]);
      await fixture.cluster.setMonitoredAaeps(AAEP);
      const monitor = await fixture.cluster.call('GET', MONITOR);
      const canListJobs = async () =>
        (await fixture.runKubectl(['auth', 'can-i', '--as', SERVICE_ACCOUNT, 'list', 'jobs', '-A'])).exit === 0;
      assert.equal(await canListJobs(), false);
      await assertIdempotentApply(fixture, ['-f', await provisionManifests(fixture)], 20);
      await waitUntil(canListJobs, 'the new RBAC permissions');
      assert.deepEqual(await fixture.cluster.call('GET', MONITOR), monitor);
    },
    plane,
  );

  scenario(
    'applies with each of its options',
    async (fixture) => {
      for (const daemon of [{ host_network: true, listen: 9000 }, { leader_election: false, listen: 'off' }, {}]) {
        assert.match(
          await runKubectlOrFail(fixture, ['apply', '-f', await provisionManifests(fixture, { daemon })]),
          /deployment.* configured/,
        );
      }
    },
    plane,
  );

  installedScenario(
    'accepts one monitor, with or without a namespace, whose status is stale until the daemon writes it',
    async (fixture) => {
      const misnamed = await fixture.runKubectl(
        ['apply', '-f', '-'],
        readSample('monitor.yaml').replace('name: aaepmonitor', 'name: other'),
      );
      assert.match(misnamed.stderr, /Only one instance with name aaepmonitor allowed/);
      await runKubectlOrFail(
        fixture,
        ['apply', '-f', '-'],
        readSample('monitor.yaml').replace('metadata:', `metadata:\n  namespace: ${INSTALL_NAMESPACE}`),
      );
      assert.equal((await fixture.cluster.call('GET', MONITOR)).metadata.namespace, undefined);
      assert.deepEqual(await fixture.cluster.getMonitorStatus(), { observedGeneration: -1 });
      assert.match(await runKubectlOrFail(fixture, ['get', 'aaepmonitor']), /^NAME +READY +IN SYNC +OUT OF SYNC +AGE/);
    },
  );

  installedScenario('has pods that satisfy the restricted Pod Security level and set no user ID', async (fixture) => {
    const spec = getPodSpec(indexManifestsByKind(readFileSync(fixture.workspace.path('vmm-lite.yaml'), 'utf8')));
    await runKubectlOrFail(fixture, [
      'label',
      'namespace',
      fixture.ns,
      'pod-security.kubernetes.io/enforce=restricted',
    ]);
    const createPodDryRun = (spec: object) =>
      fixture.cluster.call('POST', `${paths.pods(fixture.ns)}?dryRun=All`, { metadata: { name: 'a' }, spec });
    await createPodDryRun(spec);
    await assert.rejects(createPodDryRun({ ...spec, securityContext: {} }), /violates PodSecurity/);
    assert.doesNotMatch(JSON.stringify(spec), /runAsUser|runAsGroup|fsGroup/);
  });

  installedScenario('grants the daemon no wildcard, no Secret and no other Lease', async (fixture) => {
    const { Role, ClusterRole } = indexManifestsByKind(readFileSync(fixture.workspace.path('vmm-lite.yaml'), 'utf8'));
    assert.doesNotMatch(JSON.stringify([Role.rules, ClusterRole.rules]), /\*|secrets/);
    const checkPermission = async (request: string) =>
      (await fixture.runKubectl(['auth', 'can-i', '--as', SERVICE_ACCOUNT, ...request.split(' ')])).stdout.trim();
    const namespaceFlag = `-n ${INSTALL_NAMESPACE}`;
    assert.equal(await checkPermission(`update leases/vmm-lite ${namespaceFlag}`), 'yes');
    for (const request of [
      `get secrets ${namespaceFlag}`,
      `update leases/other ${namespaceFlag}`,
      'create leases -n kube-system',
      `delete pods ${namespaceFlag}`,
    ]) {
      assert.equal(await checkPermission(request), 'no', request);
    }
  });

  installedScenario("runs a NAD's full lifecycle on two replicas without any 403", async (fixture) => {
    const { cluster, fabric, ns } = fixture;
    const firstPod = await startPod(fixture);
    const lease = buildInstallationPath('/apis/coordination.k8s.io/v1', 'leases', INSTALL_NAME);
    const getLeaseHolder = async () => (await cluster.tryCall('GET', lease))?.spec.holderIdentity;
    const leader = await waitUntil(getLeaseHolder, 'a leader');
    const secondPod = await startPod(fixture);

    await runKubectlOrFail(fixture, ['apply', '-f', resolveAssetPath('samples/monitor.yaml')]);
    fabric.addEpg(WEB);
    fabric.attach(AAEP, WEB, 101);
    applyPost(fabric, toEpgDn(WEB), JSON.parse(readSample('epg-annotation.json').replace('"shop"', `"${ns}"`)));
    assert.equal(getAnnotations(await fixture.waitForInSync(WEB))['cno-name'], 'web');
    await fixture.waitForReady('True');
    for (const url of [...firstPod.probes, ...secondPod.probes]) {
      await waitUntil(
        () =>
          fetch(url).then(
            ({ ok }) => ok,
            () => false,
          ),
        `${url} to succeed`,
      );
    }

    await fixture.createLauncherPod('launcher', WEB);
    fabric.attach(AAEP, WEB, 102);
    await fixture.waitForEvent(WEB, ({ reason }) => reason === 'VlanUpdatedInAaepEpgAttach');
    assert.equal(await firstPod.daemon.stop('SIGTERM'), 0);
    await waitUntil(async () => ![leader, undefined, ''].includes(await getLeaseHolder()), 'the other replica to lead');

    await runKubectlOrFail(
      fixture,
      ['apply', '-f', '-'],
      readSample('vm.yaml').replace('namespace: shop', `namespace: ${ns}`).replace('shop/prod', `${ns}/prod`),
    );
    await fixture.deletePod('launcher');
    fabric.detach(AAEP, WEB);
    await fixture.waitForEvent(WEB, ({ reason, message }) => reason === 'AaepEpgDetached' && message.includes('web-1'));
    // Each consumer in turn is the only one, so that the daemon requests it by name.
    let consumerPath = paths.VirtualMachine(ns, 'web-1');
    for (const kind of [...VM_KINDS, 'pods'] as const) {
      await (kind === 'pods'
        ? fixture.createLauncherPod('user', WEB)
        : cluster.createVm(ns, 'user', computeNadName(WEB), kind));
      await cluster.call('DELETE', consumerPath);
      consumerPath = paths[kind](ns, 'user');
      await waitUntil(
        () => fixture.gateway.requests.includes(`GET ${consumerPath}`),
        `the daemon to request the ${kind}`,
      );
    }
    fixture.assertNeverDeleted(WEB);
    await cluster.call('DELETE', consumerPath);
    await fixture.waitForDeletion(WEB);

    fixture.publishEpg(DB, 103);
    await fixture.waitForInSync(DB);
    await cluster.call('DELETE', MONITOR);
    await fixture.waitForDeletion(DB);
    assert.deepEqual(fixture.gateway.forbidden, []);
  });

  installedScenario('leaves only the NADs when it is uninstalled as the manual describes', async (fixture) => {
    await fixture.cluster.setMonitoredAaeps(AAEP);
    const nad = await fixture.createCiscoNad(WEB, 101);
    await readDocSection('install.md', 'Uninstall').runCommands(fixture, { linePattern: /^kubectl/ });
    const remaining = await runKubectlOrFail(fixture, [
      'get',
      '-f',
      fixture.workspace.path('vmm-lite.yaml'),
      '--ignore-not-found',
      '-o',
      'name',
    ]);
    assert.equal(remaining.trim(), `namespace/${INSTALL_NAMESPACE}`);
    assert.deepEqual(await fixture.cluster.call('GET', fixture.getNadPath(WEB)), nad);
  });
});
