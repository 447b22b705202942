import assert from 'node:assert/strict';
import { parseAllDocuments } from 'yaml';
import { ApicClient } from '../../src/apic/client.ts';
import { CommandSession } from '../../src/cli/session.ts';
import type { CheckOutput } from '../../src/checks/check.ts';
import type { InputOverrides } from '../../src/sandbox/apic/site.ts';
import { MONITOR } from '../../src/sandbox/kube/paths.ts';
import { waitUntil } from '../../src/sandbox/wait.ts';
import type { E2eFixture } from './e2e-fixture.ts';

export const CISCO_NAMESPACE = 'aci-containers-system';
export const LOCALNET = { network_type: 'localnet', physical_network_name: 'aci', bridge_name: undefined };

/** Opens a command `Session` in the test process, which is faster than one child process per case. */
export function openSession(fixture: E2eFixture, input: InputOverrides = {}, kubeconfig = fixture.kubeconfig) {
  const options = { config: fixture.site.writeInput(input, 'session.yaml'), kubeconfig };
  // Under mocha a dynamic import loads a second copy of each module, whose error classes fail `instanceof`.
  const session = new CommandSession(options, undefined, () => Promise.resolve({ ApicClient }));
  fixture.addCleanup(() => session.close());
  return session;
}

/** Asserts that `checks` has an entry with this `check` and `result` whose detail, remedy or reason matches `pattern`. */
export function assertCheck(checks: CheckOutput[], result: CheckOutput['result'], check: string, pattern = /./) {
  const isMatch = (actual: CheckOutput) =>
    actual.check === check &&
    actual.result === result &&
    pattern.test([actual.detail, actual.remedy, actual.reason].join(' '));
  assert.ok(
    checks.some(isMatch),
    `expected check ${check} with result ${result} matching ${pattern} in ${JSON.stringify(checks, null, 1)}`,
  );
}

/** Creates `object` at `path`, and deletes it when the test ends. */
export async function createTemporaryObject(
  fixture: E2eFixture,
  path: string,
  object: { metadata: { name: string }; [field: string]: unknown },
) {
  await fixture.cluster.call('POST', path, object);
  fixture.addCleanup(() => fixture.cluster.tryCall('DELETE', `${path}/${object.metadata.name}`));
}

/** Applies the objects in `yaml` whose kind is in `kinds`, and deletes them when the test ends. */
export async function applyManifests(fixture: E2eFixture, yaml: string, kinds: string[]) {
  const items = parseAllDocuments(yaml)
    .map((document) => document.toJS())
    .filter(({ kind }) => kinds.includes(kind));
  const result = await fixture.runKubectl(
    ['apply', '-f', '-'],
    JSON.stringify({ apiVersion: 'v1', kind: 'List', items }),
  );
  assert.equal(result.exit, 0, result.log);
  fixture.addCleanup(() => deleteObjects(fixture, items));
}

const PLURALS: Record<string, string> = { ValidatingAdmissionPolicy: 'validatingadmissionpolicies' };

function deleteObjects(
  fixture: E2eFixture,
  items: { apiVersion: string; kind: string; metadata: Record<string, string> }[],
) {
  const deleteObject = ({ apiVersion, kind, metadata: { namespace, name } }: (typeof items)[number]) => {
    const group = apiVersion === 'v1' ? '/api/v1' : `/apis/${apiVersion}`;
    const plural = PLURALS[kind] ?? `${kind.toLowerCase()}s`;
    return fixture.cluster.tryCall(
      'DELETE',
      `${group}${namespace ? `/namespaces/${namespace}` : ''}/${plural}/${name}`,
    );
  };
  return Promise.all(items.map(deleteObject));
}

/** Returns the path of a kubeconfig for a service account that can only list `resources` in `fixture.ns`. */
export async function createTenantKubeconfig(
  fixture: E2eFixture,
  resources = ['network-attachment-definitions', 'pods'],
) {
  const rbac = `/apis/rbac.authorization.k8s.io/v1/namespaces/${fixture.ns}`;
  const metadata = { name: 'tenant' };
  await createTemporaryObject(fixture, `${rbac}/roles`, {
    metadata,
    rules: [{ apiGroups: ['*'], resources, verbs: ['list'] }],
  });
  await createTemporaryObject(fixture, `${rbac}/rolebindings`, {
    metadata,
    roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', name: 'tenant' },
    subjects: [{ kind: 'ServiceAccount', name: 'tenant', namespace: fixture.ns }],
  });
  const resourceAttributes = { namespace: fixture.ns, verb: 'list', group: 'any', resource: resources[0] };
  const spec = { user: `system:serviceaccount:${fixture.ns}:tenant`, resourceAttributes };
  const requestAccessReview = () =>
    fixture.cluster.call<{ status: { allowed: boolean } }>(
      'POST',
      '/apis/authorization.k8s.io/v1/subjectaccessreviews',
      {
        spec,
      },
    );
  await waitUntil(async () => (await requestAccessReview()).status.allowed, "the tenant's RBAC permissions");
  return fixture.workspace.write(
    'tenant',
    fixture.gateway.buildKubeconfig({ token: await fixture.cluster.createServiceAccountToken(fixture.ns, 'tenant') }),
  );
}

export const pauseMonitor = (fixture: E2eFixture) =>
  fixture.cluster.call('PATCH', MONITOR, { metadata: { annotations: { 'aci.attachmentmonitor/paused': 'true' } } });

export function createCiscoDeployment(fixture: E2eFixture) {
  const labels = { app: 'cisco' };
  const template = { metadata: { labels }, spec: { containers: [{ name: 'controller', image: 'controller' }] } };
  return createTemporaryObject(fixture, `/apis/apps/v1/namespaces/${CISCO_NAMESPACE}/deployments`, {
    metadata: { name: 'aci-containers-controller' },
    spec: { replicas: 1, selector: { matchLabels: labels }, template },
  });
}

/** Runs one reconcile with the built program (`run --once`), and asserts exit code 0. */
export async function runReconcileOnce(fixture: E2eFixture, input?: InputOverrides) {
  const child = await fixture.runCli(['run', '--once'], input);
  assert.equal(child.exit, 0, child.log);
}
