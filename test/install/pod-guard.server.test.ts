import assert from 'node:assert/strict';
import { DEFAULT_NETWORK, NETWORKS } from '../../src/catalog/workloads.ts';
import { readManifest } from '../../src/install/base.ts';
import { FENCE_PREFIX, FENCE_RESOURCE } from '../../src/model/fence.ts';
import { KEY } from '../../src/model/nad.ts';
import { createPlacement } from '../../src/model/placement.ts';
import { ControlPlane } from '../../src/sandbox/kube/control-plane.ts';
import { buildNadCrd } from '../../src/sandbox/kube/crds.ts';
import { waitUntil } from '../../src/sandbox/wait.ts';
import { applyManifests, createTemporaryObject } from '../support/commands.ts';
import type { E2eFixture } from '../support/e2e-fixture.ts';
import { scenario } from '../support/scenario.ts';

const KINDS = ['ValidatingAdmissionPolicy', 'ValidatingAdmissionPolicyBinding'];
const { resource } = createPlacement(['Rack1']);
const FENCED_BRIDGE = `${FENCE_PREFIX}VLAN 101 now belongs to another EPG`;
const ADMITTED = 'admitted';

function createNad(fixture: E2eFixture, key: string, { bridge = 'br-vm', resourceName = '', isRestricted = true }) {
  const [namespace, name] = key.split('/');
  return createTemporaryObject(
    fixture,
    `/apis/k8s.cni.cncf.io/v1/namespaces/${namespace}/network-attachment-definitions`,
    {
      apiVersion: 'k8s.cni.cncf.io/v1',
      kind: 'NetworkAttachmentDefinition',
      metadata: {
        name,
        labels: isRestricted ? { [KEY.restricted]: 'true' } : {},
        annotations: resourceName ? { [KEY.resourceName]: resourceName } : {},
      },
      spec: { config: JSON.stringify({ type: 'bridge', bridge }) },
    },
  );
}

/** Returns `ADMITTED`, or the API server's error. */
const tryCreatePod = (fixture: E2eFixture, annotations?: object, spec: object = {}, namespace = fixture.ns) =>
  fixture.cluster
    .call('POST', `/api/v1/namespaces/${namespace}/pods?dryRun=All`, {
      metadata: { name: 'app', annotations },
      spec: { containers: [{ name: 'app', image: 'app' }], ...spec },
    })
    .then(() => ADMITTED, String);

/** Applies the policy, and waits until it denies `reference`, which must name the NAD that was created last. */
async function enforcePolicy(fixture: E2eFixture, reference: string) {
  await applyManifests(fixture, readManifest('pod-guard.yaml'), KINDS);
  const isDenied = async () => (await tryCreatePod(fixture, { [NETWORKS]: reference })) !== ADMITTED;
  await waitUntil(isDenied, 'the policy to be enforced', { intervalMs: 200, seconds: 90 });
}

describe('the shipped pod guard', () => {
  scenario('denies exactly the pods that reference a fenced NAD', async (fixture) => {
    const { ns } = fixture;
    await createNad(fixture, `${ns}/web`, { bridge: FENCED_BRIDGE });
    await createNad(fixture, `${ns}/web.v2`, { bridge: FENCED_BRIDGE });
    await createNad(fixture, `${ns}/localnet`, { resourceName: FENCE_RESOURCE });
    await createNad(fixture, `${ns}/${ns}`, { bridge: FENCED_BRIDGE });
    await createNad(fixture, 'default/shared', { bridge: FENCED_BRIDGE });
    await enforcePolicy(fixture, 'default/shared');

    const selectionsByNad = {
      [`${ns}/web`]: [
        'web',
        'web@net1',
        `db, ${ns}/web@net2 ,cache`,
        ` ${ns} / web @ net1`,
        '/web',
        '[{"name":"web"}]',
        `[{"name":"db","namespace":"other"},\n {\n\t"NameSpace" : "${ns}", "NAME" : "web" }]`,
        '[{"name":"web","namespace":""}]',
        '[{"name":"web","namespace":null,"other":"other"}]',
        '[{"name":"db","Name":"web"}]',
        '[{"ips":["10.0.0.1/24","fd00::1/64"],"mac":"02:00:00:00:00:01","name":"web"}]',
        '[{"cni-args":{"namespace":"other","a":{"b":[{"name":"db"}]}},"name":"web"}]',
        String.raw`[{"interface":"}\"{\\","name":"web"}]`,
        String.raw`[{"n\u0061\u006De":"\u0077eb"}]`,
        JSON.stringify([...Array.from({ length: 100 }, (_, index) => ({ name: `db-${index}` })), { name: 'web' }]),
      ],
      [`${ns}/localnet`]: ['localnet', '[{"name":"localnet","interface":"net1"}]'],
      'default/shared': ['default/shared@net1', '[{"name":"shared","namespace":"default"}]'],
    };
    const otherSelections = [
      '',
      'db',
      'web-2, my-web, webs, web-v2',
      'db@web',
      'web/db',
      'other/web',
      `${ns}/db`,
      `${ns}-2/web, my-${ns}/web`,
      'shared',
      'default/web',
      'default-2/shared',
      '[]',
      '[{"name":"web-2"},{"name":"WEB"},{"name":"shared"}]',
      `[{"name":"db","namespace":"${ns}"}]`,
      '[{"name":"db","namespace":"web","interface":"web"}]',
      `[{"name":"web","namespace":"other"},{"name":"db","namespace":"${ns}"}]`,
      '[{"name":"shared"},{"name":"db","namespace":"default"}]',
      '[{"name":"web","name":"db"}]',
      '[{"name":"db","cni-args":{"name":"web"}}]',
      '[{"name":"db","hostname":"web"}]',
      String.raw`[{"name":"db","interface":"\"name\":\"web\""}]`,
      '{"web',
    ];
    for (const annotation of [NETWORKS, DEFAULT_NETWORK]) {
      for (const [key, selections] of Object.entries(selectionsByNad))
        for (const selection of selections)
          assert.match(
            await tryCreatePod(fixture, { [annotation]: selection }),
            new RegExp(`NAD ${key} is fenced by vmm-lite: .* vmm-lite explain ${key}`),
            selection,
          );
      for (const selection of otherSelections)
        assert.equal(await tryCreatePod(fixture, { [annotation]: selection }), ADMITTED, selection);
    }
    assert.equal(await tryCreatePod(fixture), ADMITTED);
    assert.equal(await tryCreatePod(fixture, { description: 'web' }), ADMITTED);
    assert.match(await tryCreatePod(fixture, { [NETWORKS]: '[{"name":"db"}]', [DEFAULT_NETWORK]: 'web' }), /fenced/);
    assert.match(await tryCreatePod(fixture, { [NETWORKS]: 'shared' }, {}, 'default'), /default\/shared is fenced/);
    assert.equal(await tryCreatePod(fixture, { [NETWORKS]: 'web' }, {}, 'default'), ADMITTED);
    const containers = [{ name: 'compute', image: 'app', resources: { limits: { [FENCE_RESOURCE]: '1' } } }];
    assert.match(await tryCreatePod(fixture, { [NETWORKS]: 'localnet' }, { containers }), /is fenced/);
  });

  scenario('denies a pod on a contested NAD unless it requests the resource of that NAD', async (fixture) => {
    await createNad(fixture, `${fixture.ns}/uncontested`, { resourceName: resource, isRestricted: false });
    await createNad(fixture, `${fixture.ns}/unplaced`, {});
    await createNad(fixture, `${fixture.ns}/web`, { resourceName: resource });
    await enforcePolicy(fixture, 'web');
    const buildContainers = (limits: object) => [{ name: 'main', image: 'app', resources: { limits } }];
    const tryWithSpec = (spec: object) => tryCreatePod(fixture, { [NETWORKS]: 'web' }, spec);

    for (const limits of [{}, { [resource]: '0' }, { [createPlacement(['Rack2']).resource]: '1' }])
      assert.match(
        await tryWithSpec({ containers: buildContainers(limits) }),
        new RegExp(`NAD ${fixture.ns}/web .*${resource}: 1.* resources.limits`),
      );
    const requestingContainers = buildContainers({ [resource]: '1' });
    assert.equal(await tryWithSpec({ containers: [{ name: 'log', image: 'app' }, ...requestingContainers] }), ADMITTED);
    assert.equal(await tryWithSpec({ initContainers: requestingContainers }), ADMITTED);
    assert.equal(await tryCreatePod(fixture, { [NETWORKS]: 'uncontested,unplaced' }), ADMITTED);
  });

  // The shared API server would still have the NAD kind in its discovery cache.
  let controlPlane: ControlPlane | undefined;
  after(() => controlPlane?.stop());
  scenario(
    'admits every pod while the NAD CRD is absent, and takes effect once it is installed',
    async (fixture) => {
      await fixture.cluster.removeCrd(buildNadCrd());
      await applyManifests(fixture, readManifest('pod-guard.yaml'), KINDS);
      await waitForPolicyLoad(fixture);
      for (const annotations of [undefined, { [NETWORKS]: 'web' }, { [NETWORKS]: 'default/web' }])
        assert.equal(await tryCreatePod(fixture, annotations), ADMITTED);

      await fixture.cluster.installCrd(buildNadCrd());
      await createNad(fixture, `${fixture.ns}/web`, { bridge: FENCED_BRIDGE });
      await enforcePolicy(fixture, 'web');
    },
    async () => (controlPlane = await ControlPlane.start({ onProgress: console.error })),
  );
});

/** The API server reloads all policies at once, so a newer policy that is enforced proves that the others are loaded. */
async function waitForPolicyLoad(fixture: E2eFixture) {
  const [apiVersion, metadata] = ['admissionregistration.k8s.io/v1', { name: 'marker' }];
  const rule = { apiGroups: [''], apiVersions: ['v1'], resources: ['pods'], operations: ['CREATE'] };
  const validations = [{ expression: '!object.metadata.?annotations.marker.hasValue()' }];
  const objects = [
    { apiVersion, kind: KINDS[0], metadata, spec: { matchConstraints: { resourceRules: [rule] }, validations } },
    { apiVersion, kind: KINDS[1], metadata, spec: { policyName: 'marker', validationActions: ['Deny'] } },
  ];
  await applyManifests(fixture, objects.map((object) => JSON.stringify(object)).join('\n---\n'), KINDS);
  const isDenied = async () => (await tryCreatePod(fixture, { marker: 'true' })) !== ADMITTED;
  await waitUntil(isDenied, 'the marker policy to be enforced', { intervalMs: 200 });
}
