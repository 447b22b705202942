import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import {
  readInstalledConfiguration,
  readInstalledSecretName,
  readInstalledSettings,
} from '../../src/config/installed.ts';
import { createMemoryOrigin, readSettings } from '../../src/config/load.ts';
import { readProvisioning } from '../../src/config/provisioning.ts';
import { renderManifests } from '../../src/install/render.ts';
import { resolveAssetPath } from '../../src/runtime/assets.ts';
import { createSelfSignedCertificate } from '../../src/sandbox/pki.ts';
import { LOCALNET, MINIMAL, captureValidationErrors, generateRsaKey, withAci, withDaemon } from '../config/files.ts';
import { EVERY_KEY, indexManifestsByKind, getPodSpec } from './objects.ts';

const IMAGE = 'registry.example.com/vmm-lite:1';
const KEY = generateRsaKey();

const buildOrigin = (input: string, files = {}) =>
  createMemoryOrigin('input.yaml', new Map(Object.entries({ 'input.yaml': input, 'user-reader.key': KEY, ...files })));
const parseInput = (input: string) => readProvisioning(buildOrigin(input), '1.2.3');
const renderText = (input: string, key = KEY) =>
  renderManifests(parseInput(input), { image: IMAGE, key, trust: undefined });
const renderObjects = (input: string, key?: string) => indexManifestsByKind(renderText(input, key));

describe('the rendered manifests', () => {
  for (const [title, input] of Object.entries({
    everything: EVERY_KEY,
    'a localnet': LOCALNET,
    'no grace period': withDaemon('deletion_grace: 0s, removal_delay: 0s, check_schedule: off, listen: off'),
  })) {
    it(`give the CLI and the daemon the settings of an input with ${title}`, async () => {
      const files = {
        'ca.pem': (await createSelfSignedCertificate('CA')).cert,
        'b.yaml': 'mtu: 9000\nipam: {type: dhcp, a: "no", b: 1}',
      };
      const expected = readSettings(buildOrigin(input, files), {});
      const renderInputs = { image: IMAGE, key: KEY, trust: expected.apic.trust && files['ca.pem'] };
      const { ConfigMap, Secret } = indexManifestsByKind(
        renderManifests(readProvisioning(buildOrigin(input, files), '1'), renderInputs),
      );
      assert.deepEqual(readInstalledSettings(ConfigMap.data, Secret.data, {}), expected);
      assert.equal(readInstalledSecretName(ConfigMap.data), Secret.metadata.name);
    });
  }

  it('come from a base whose own configuration is valid', () => {
    const { ConfigMap } = indexManifestsByKind(readFileSync(resolveAssetPath('manifests/config.yaml'), 'utf8'));
    assert.equal(readInstalledConfiguration(ConfigMap.data).apic.username, 'vmm-lite');
  });

  it("omit acc-provision's keys, including passwords", () => {
    const input = `${withAci('  apic_login: {password: hunter2}')}net_config: {a: 1}\n`;
    assert.equal(renderText(input), renderText(MINIMAL));
    assert.deepEqual(parseInput(input).skipped, ['aci_config.apic_login', 'net_config']);
  });

  it('roll the pods for a changed setting, but not for a comment or a new key', () => {
    const renderPodTemplate = (input: string, key?: string) => renderObjects(input, key).Deployment.spec.template;
    assert.notDeepEqual(renderPodTemplate(withDaemon('deletion_grace: 1h')), renderPodTemplate(MINIMAL));
    assert.deepEqual(renderPodTemplate(`# A comment\n${MINIMAL}`, generateRsaKey()), renderPodTemplate(MINIMAL));
  });

  it('mount an existing Secret instead of their own', () => {
    const objects = renderObjects(withDaemon('existing_secret: aci-user-cert'));
    assert.equal(objects.Secret, undefined);
    assert.equal(getPodSpec(objects).volumes[0].projected.sources[1].secret.name, 'aci-user-cert');
    assert.equal(readInstalledSecretName(objects.ConfigMap.data), 'aci-user-cert');
  });

  it('omit the admission policies on request, along with the RBAC permission that they restrict', () => {
    const countAdmissionKinds = (input: string) =>
      Object.keys(renderObjects(input)).filter((kind) => kind.includes('Admission')).length;
    assert.deepEqual([countAdmissionKinds(MINIMAL), countAdmissionKinds(withDaemon('deletion_guard: false'))], [2, 0]);
    const mayPatchNodes = (input: string) => JSON.stringify(renderObjects(input)).includes('"nodes/status"');
    assert.deepEqual([mayPatchNodes(MINIMAL), mayPatchNodes(withDaemon('deletion_guard: false'))], [true, false]);
  });

  it('honour the pull secret and policy', () => {
    const pod = getPodSpec(
      renderObjects(`${MINIMAL}registry: {image_pull_secret: pull}\nkube_config: {image_pull_policy: always}`),
    );
    const [{ image, imagePullPolicy }] = pod.containers;
    assert.deepEqual([pod.imagePullSecrets, image, imagePullPolicy], [[{ name: 'pull' }], IMAGE, 'Always']);
  });

  it('probe the configured port, or nothing', () => {
    assert.deepEqual(getPodSpec(renderObjects(withDaemon('listen: 9000'))).containers[0].ports, [
      { name: 'metrics', containerPort: 9000 },
    ]);
    const objects = renderObjects(withDaemon('listen: off'));
    assert.deepEqual(
      Object.keys(getPodSpec(objects).containers[0]).filter((key) => /Probe|ports/.test(key)),
      [],
    );
    assert.equal(objects.Service, undefined);
    assert.match(
      captureValidationErrors(() => parseInput(withDaemon('listen: "127.0.0.1:8091"'))).join(),
      /:7: daemon.listen: in a pod/,
    );
  });

  it("use the host's network only on request, and then stop the old pod before starting the new one", () => {
    assert.equal(getPodSpec(renderObjects(MINIMAL)).hostNetwork, undefined);
    const objects = renderObjects(withDaemon('host_network: true'));
    assert.deepEqual(
      [getPodSpec(objects).hostNetwork, getPodSpec(objects).dnsPolicy],
      [true, 'ClusterFirstWithHostNet'],
    );
    assert.equal(objects.Deployment.spec.strategy.rollingUpdate.maxSurge, 0);
    assert.deepEqual(objects.Role.rules.at(-1).resourceNames, ['hostnetwork-v2']);
  });

  it('never run two pods without leader election', () => {
    assert.equal(renderObjects(MINIMAL).Deployment.spec.replicas, 2);
    const { replicas, strategy } = renderObjects(withDaemon('leader_election: false')).Deployment.spec;
    assert.deepEqual([replicas, strategy], [1, { type: 'Recreate' }]);
  });
});

describe('the image', () => {
  const digest = `registry.example.com:5000/vmm-lite@sha256:${'0'.repeat(64)}`;
  for (const [keys, expected] of [
    ['registry: {image_prefix: registry.example.com/net/}', 'registry.example.com/net/vmm-lite:1.2.3'],
    [`registry: {image_prefix: other.example.com}\ndaemon: {image: "${digest}"}`, digest],
    ['registry: {image_prefix: noiro}', undefined],
    ['registry: {image_prefix: quay.io/noiro}', undefined],
  ]) {
    it(`is ${expected} for ${JSON.stringify(keys)}`, () =>
      assert.equal(parseInput(MINIMAL + keys).deployment.image, expected));
  }

  it("needs a tag or a digest, and a registry's port is neither", () => {
    const input = withDaemon('image: "registry.example.com:5000/vmm-lite"');
    assert.match(
      captureValidationErrors(() => parseInput(input)).join(),
      /daemon.image: must be an image with a tag or a digest/,
    );
  });
});
