import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parse } from 'yaml';
import { readInstalledConfiguration } from '../../src/config/installed.ts';
import { INSTALL_NAME, INSTALL_NAMESPACE } from '../../src/model/settings.ts';
import { ADMIN } from '../../src/sandbox/apic/site.ts';
import { ControlPlane } from '../../src/sandbox/kube/control-plane.ts';
import { paths } from '../../src/sandbox/kube/paths.ts';
import { findFreePort } from '../../src/sandbox/loopback.ts';
import { waitUntil } from '../../src/sandbox/wait.ts';
import { indexManifestsByKind, getPodSpec } from '../install/objects.ts';
import { MANAGER } from '../support/nads.ts';
import { scenario, SETUP_TIMEOUT_MS } from '../support/scenario.ts';
import type { LaunchOptions } from '../support/base-fixture.ts';
import type { E2eFixture } from '../support/e2e-fixture.ts';
import { IMAGE } from './provision-fixture.ts';

export const RELEASED_MANIFESTS = fileURLToPath(new URL('fixtures/released-manifests.yaml', import.meta.url));

export const buildInstallationPath = (prefix: string, plural: string, name = '') =>
  `${prefix}/namespaces/${INSTALL_NAMESPACE}/${plural}${name && `/${name}`}`;

/** Registers hooks that run an empty control plane for the enclosing `describe`. Returns a getter for it. */
export function useEmptyControlPlane() {
  let plane: ControlPlane | undefined;
  before(async function () {
    this.timeout(SETUP_TIMEOUT_MS);
    plane = await ControlPlane.start({ installation: 'absent', onProgress: console.error });
  });
  after(() => plane?.stop());
  return async () => plane!;
}

/** Returns kubectl's stdout. Asserts exit code 0 and an empty stderr. */
export async function runKubectlOrFail(fixture: E2eFixture, args: string[], input?: string) {
  const { exit, stdout, stderr } = await fixture.runKubectl(args, input);
  assert.deepEqual({ exit, stderr }, { exit: 0, stderr: '' });
  return stdout;
}

/** Renders the manifests for a new APIC user, with the in-pod defaults, and returns their path. */
export async function provisionManifests(
  fixture: E2eFixture,
  { daemon, ...launchOptions }: LaunchOptions = {},
  args = ['-a', '-u', ADMIN],
) {
  const outputPath = fixture.workspace.path('vmm-lite.yaml');
  const child = await fixture.runCli(['provision', ...args, '--image', IMAGE, '-o', outputPath], {
    aci_config: { sync_login: undefined },
    vmm_lite_config: { apic_username: 'reader' },
    daemon: { leader_election: undefined, listen: undefined, ...daemon },
    env: { ACC_PROVISION_PASS: fixture.site.credentials.adminPassword },
    ...launchOptions,
  });
  assert.equal(child.exit, 0, child.log);
  return outputPath;
}

/** Deletes all NADs, with retries: the API server notices a terminating namespace or a deleted webhook after a delay. */
export async function removeNads({ cluster }: E2eFixture) {
  for (const { metadata } of await cluster.list(paths.nads())) {
    const path = paths.nads(metadata.namespace, metadata.name);
    await cluster.tryCall('PATCH', path, { metadata: { annotations: { 'managed-by': null } } });
    await waitUntil(
      () =>
        cluster.tryCall('DELETE', path).then(
          () => true,
          () => false,
        ),
      `${path} to be deleted`,
    );
  }
}

/** Applies the manifests, and waits until the API server enforces the deletion guard. */
async function installManifests(fixture: E2eFixture) {
  fixture.addCleanup(() => removeNads(fixture));
  await runKubectlOrFail(fixture, ['apply', '-f', await provisionManifests(fixture)]);
  await runKubectlOrFail(fixture, ['wait', '--for=condition=Established', 'crd/aaepmonitors.aci.attachmentmonitor']);
  const canary = paths.nads(fixture.ns, 'canary');
  await fixture.cluster.createNad(
    { name: 'canary', namespace: fixture.ns, annotations: { 'managed-by': MANAGER } },
    '{}',
  );
  await waitUntil(
    () =>
      fixture.cluster.call('DELETE', `${canary}?dryRun=All`).then(
        () => false,
        ({ status }) => status === 403,
      ),
    'the deletion guard',
  );
}

/** Returns a variant of `scenario` whose tests start with vmm-lite installed. */
export const createInstalledScenario =
  (getControlPlane: () => Promise<ControlPlane>) => (title: string, runTest: (fixture: E2eFixture) => Promise<void>) =>
    scenario(title, (fixture) => installManifests(fixture).then(() => runTest(fixture)), getControlPlane);

/**
 * Simulates the kubelet for the installed Deployment: its volume, arguments, environment and token.
 * There is no pod IP, so the daemon listens on a free loopback port. Returns the daemon and the URL of each probe.
 */
export async function startPod(fixture: E2eFixture) {
  const { cluster, workspace } = fixture;
  const getObject = (prefix: string, plural: string, name: string) =>
    cluster.call<{ data: Record<string, string> }>('GET', buildInstallationPath(prefix, plural, name));
  const pod = getPodSpec(
    indexManifestsByKind(JSON.stringify(await getObject('/apis/apps/v1', 'deployments', INSTALL_NAME))),
  );
  const [{ args, env, volumeMounts, ports, livenessProbe, readinessProbe }] = pod.containers;

  const files: Record<string, string> = {};
  for (const { configMap, secret } of pod.volumes[0].projected.sources) {
    if (configMap) Object.assign(files, (await getObject('/api/v1', 'configmaps', configMap.name)).data);
    for (const { key, path } of secret?.items ?? [])
      files[path] = atob((await getObject('/api/v1', 'secrets', secret.name)).data[key]);
  }
  const address = `127.0.0.1:${await findFreePort()}`;
  const input = parse(files['config.yaml']);
  assert.deepEqual(readInstalledConfiguration(files).daemon.listen, { port: ports[0].containerPort });
  files['config.yaml'] = JSON.stringify({ ...input, daemon: { ...input.daemon, listen: address } });
  const volume = workspace.path(`pod-${fixture.programs.length}`);
  mkdirSync(volume);
  for (const [name, text] of Object.entries(files)) writeFileSync(join(volume, name), text);

  const token = await cluster.createServiceAccountToken(INSTALL_NAMESPACE, pod.serviceAccountName);
  const fields = { 'metadata.namespace': INSTALL_NAMESPACE };
  const variables = env.map(({ name, value, valueFrom }) => [name, value ?? fields[valueFrom.fieldRef.fieldPath]]);
  const daemon = fixture.spawn(
    args.map((arg: string) => (dirname(arg) === volumeMounts[0].mountPath ? join(volume, basename(arg)) : arg)),
    {
      cwd: '/',
      env: {
        ...Object.fromEntries(variables),
        KUBECONFIG: workspace.write('pod.kubeconfig', fixture.gateway.buildKubeconfig({ token })),
      },
    },
  );
  return { daemon, probes: [livenessProbe, readinessProbe].map(({ httpGet }) => `http://${address}${httpGet.path}`) };
}
