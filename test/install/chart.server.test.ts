import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { readInstalledSecretName, readInstalledSettings } from '../../src/config/installed.ts';
import { createMemoryOrigin } from '../../src/config/load.ts';
import { readProvisioning } from '../../src/config/provisioning.ts';
import { readManifestObjects } from '../../src/install/base.ts';
import { renderManifests } from '../../src/install/render.ts';
import { resolveAssetPath } from '../../src/runtime/assets.ts';
import { VERSION } from '../../src/runtime/version.ts';
import { createSelfSignedCertificate } from '../../src/sandbox/pki.ts';
import { findProgram } from '../../src/sandbox/programs/find.ts';
import { Workspace } from '../../src/sandbox/workspace.ts';
import { LOCALNET, MINIMAL, generateRsaKey, withAci, withDaemon } from '../config/files.ts';
import { SETUP_TIMEOUT_MS } from '../support/scenario.ts';
import { indexManifestsByName, CHART, runHelm, writeParentChart } from './helm.ts';
import { readDocSection } from './manual.ts';
import { EVERY_KEY } from './objects.ts';

const IMAGE = `registry.example.com/vmm-lite:${VERSION}`;
const [DEPLOYMENT, CONFIG_MAP] = ['Deployment/vmm-lite', 'ConfigMap/vmm-lite'];
const CRD = 'CustomResourceDefinition/aaepmonitors.aci.attachmentmonitor';
const SECRET = { 'user.key': btoa(generateRsaKey()) };
const readSample = (name: string) => readFileSync(resolveAssetPath(`samples/${name}`), 'utf8');

/** Removes what is specific to one installation method, and replaces the ConfigMap's data with the parsed settings. */
function normalizeObjects({ 'Namespace/aci-containers-system': _a, 'Secret/vmm-lite': _b, ...objects }) {
  const { annotations, labels } = objects[CRD].metadata;
  for (const key of ['name', 'namespace']) delete annotations[`meta.helm.sh/release-${key}`];
  delete labels['app.kubernetes.io/managed-by'];
  delete objects[DEPLOYMENT].spec.template.metadata.annotations;
  const { data } = objects[CONFIG_MAP];
  objects[CONFIG_MAP].data = [readInstalledSettings(data, SECRET, {}), readInstalledSecretName(data)];
  return objects;
}

describe('the Helm chart, rendered by helm', () => {
  let workspace: Workspace;
  before(async function () {
    this.timeout(SETUP_TIMEOUT_MS);
    await Promise.all([findProgram('helm'), findProgram('kubectl'), findProgram('kustomize')]);
    workspace = new Workspace();
  });
  after(() => workspace.close());

  /** Indents `input` under `config` as text, so that helm's own YAML parser reads it. */
  function runHelmWithInput(command: string, input: string, values = {}) {
    const config = workspace.write('config.yaml', `config:\n${input.replace(/^/gm, '  ')}`);
    const valuesFile = workspace.write('rest.json', JSON.stringify({ image: IMAGE, ...values }));
    return runHelm(workspace, [...command.split(' '), CHART, '-f', config, '-f', valuesFile]);
  }
  async function renderChart(input: string, values = {}) {
    const { exit, stdout, stderr } = await runHelmWithInput('template --include-crds', input, values);
    assert.deepEqual({ exit, stderr }, { exit: 0, stderr: '' });
    return indexManifestsByName(stdout);
  }
  const runKustomize = async (directory: string) =>
    indexManifestsByName(
      execFileSync(await findProgram('kubectl'), ['kustomize', resolveAssetPath(directory)], { encoding: 'utf8' }),
    );

  it('passes helm lint, with the default values and with all components enabled', async () => {
    const allValues = {
      monitor: { aaeps: ['A'] },
      monitoring: { enabled: true, dashboard: true },
      networkPolicy: { enabled: true },
    };
    for (const { exit, log } of [
      await runHelm(workspace, ['lint', '--strict', CHART]),
      await runHelmWithInput('lint --strict', MINIMAL, allValues),
    ])
      assert.equal(exit, 0, log);
  });

  it("has the package's version, as does the base's image", async () => {
    const { version, appVersion } = parse((await runHelm(workspace, ['show', 'chart', CHART])).stdout);
    const [{ image }] = readManifestObjects('deployment.yaml')[0].spec.template.spec.containers;
    assert.deepEqual([version, appVersion, image.split(':')[1]], [VERSION, VERSION, VERSION]);
  });

  it('renders the same as a subchart, whose parent passes enabled and global and can disable it', async () => {
    const values = { image: IMAGE, config: parse(MINIMAL), monitor: { aaeps: ['A'] } };
    const parent = writeParentChart(workspace, values);
    const renderAsSubchart = async (...flags) => {
      const { exit, stdout, stderr } = await runHelm(workspace, [
        'template',
        'site',
        parent,
        '--include-crds',
        ...flags,
      ]);
      assert.equal(exit, 0, stderr);
      return indexManifestsByName(stdout);
    };
    assert.deepEqual(await renderAsSubchart(), await renderChart(MINIMAL, values));
    assert.deepEqual(await renderAsSubchart('--set=vmm-lite.enabled=false'), {});
  });

  it("renders the same through kustomize, from the manual's kustomization", async () => {
    const values = { image: IMAGE, config: parse(MINIMAL), monitor: { aaeps: ['A'] } };
    cpSync(CHART, workspace.path('site/charts/vmm-lite'), { recursive: true });
    workspace.write('site/values.yaml', JSON.stringify(values));
    workspace.write(
      'site/kustomization.yaml',
      JSON.stringify(readDocSection('gitops.md', 'Kustomize with the chart').yaml[0]),
    );
    const args = ['build', '--enable-helm', `--helm-command=${await findProgram('helm')}`, workspace.path('site')];
    const built = await workspace.run(await findProgram('kustomize'), args, { env: { HOME: workspace.dir } });
    assert.deepEqual(indexManifestsByName(built), await renderChart(MINIMAL, values));
  });

  it('equals the kustomize base, with its monitoring and its network policy', async () => {
    const base = { ...(await runKustomize('manifests')), ...(await runKustomize('manifests/monitoring')) };
    base['NetworkPolicy/vmm-lite'] = readManifestObjects('network-policy.yaml')[0];
    const values = { monitoring: { enabled: true, dashboard: true }, networkPolicy: { enabled: true } };
    assert.deepEqual(
      normalizeObjects(await renderChart(base[CONFIG_MAP].data['config.yaml'], values)),
      normalizeObjects(base),
    );
  });

  for (const [title, input] of Object.entries({
    'the sample': readSample('input.yaml'),
    'every key': EVERY_KEY,
    'a localnet': LOCALNET,
    "the host's network": withDaemon('host_network: yes, listen: 9000, existing_secret: aci-user-cert'),
    'all optional features off': withDaemon('listen: off, check_schedule: off, deletion_guard: false, subscribe: no'),
    "acc-provision's keys": `${withAci('  system_id: a')}  kubeapi_vlan: "4001"\nnet_config: {a: 1}\nregistry: {image_pull_secret: pull}\nkube_config: {image_pull_policy: Always}`,
  })) {
    it(`equals what provision renders for ${title}`, async () => {
      const files = {
        input,
        'ca.pem': (await createSelfSignedCertificate('CA')).cert,
        'b.yaml': 'mtu: 9000\nipam: {type: dhcp, a: "no", b: 1}',
      };
      const provisioning = readProvisioning(createMemoryOrigin('input', new Map(Object.entries(files))), '1');
      const trust = provisioning.configuration.apic.trust && files['ca.pem'];
      const values = trust ? { apicCa: trust, bridgeOptions: parse(files['b.yaml']) } : {};
      const provisioned = indexManifestsByName(renderManifests(provisioning, { image: IMAGE, key: undefined, trust }));
      assert.deepEqual(normalizeObjects(await renderChart(input, values)), normalizeObjects(provisioned));
    });
  }

  it('accepts the spec of each sample monitor, and protects it from pruning like the sample and the CRD', async () => {
    for (const name of readdirSync(resolveAssetPath('samples')).filter((file) => file.startsWith('monitor'))) {
      const { metadata, spec } = parse(readSample(name));
      const { 'AaepMonitor/aaepmonitor': monitor, [CRD]: crd } = await renderChart(MINIMAL, { monitor: spec });
      assert.deepEqual(monitor.spec, spec);
      for (const { annotations } of [metadata, monitor.metadata, crd.metadata]) {
        assert.equal(annotations['helm.sh/resource-policy'], 'keep');
        assert.equal(annotations['argocd.argoproj.io/sync-options'], 'Prune=false,Delete=false');
        assert.equal(annotations['kustomize.toolkit.fluxcd.io/prune'], 'disabled');
      }
    }
  });

  it("renders neither acc-provision's password nor a key that shares the CA's file", async () => {
    const { key, cert } = await createSelfSignedCertificate('CA');
    const apicCa = (key + cert).replaceAll('\n', '\r\n');
    const objects = await renderChart(withAci('  apic_login: {password: hunter2}'), { apicCa });
    assert.equal(objects[CONFIG_MAP].data['apic-ca.pem'], cert);
    assert.doesNotMatch(JSON.stringify(objects), /hunter2|PRIVATE KEY/);
  });

  it('rolls the pods for a changed setting or CA, but not for a changed monitor', async () => {
    const renderPodTemplate = async (input: string, values = {}) =>
      (await renderChart(input, values))[DEPLOYMENT].spec.template;
    const baseline = await renderPodTemplate(MINIMAL);
    assert.notDeepEqual(await renderPodTemplate(withDaemon('deletion: manual')), baseline);
    assert.notDeepEqual(
      await renderPodTemplate(MINIMAL, { apicCa: (await createSelfSignedCertificate('CA')).cert }),
      baseline,
    );
    assert.deepEqual(await renderPodTemplate(MINIMAL, { monitor: { aaeps: ['A'] } }), baseline);
  });

  it('merges resources, placement and labels into the base', async () => {
    const tolerations = [{ operator: 'Exists' }];
    const objects = await renderChart(MINIMAL, {
      replicas: 0,
      resources: { limits: { memory: '1Gi' } },
      nodeSelector: { infra: '' },
      tolerations,
      podLabels: { team: 'net', 'app.kubernetes.io/name': 'other' },
      monitoring: { enabled: true, labels: { release: 'prometheus' } },
    });
    const { replicas, template } = objects[DEPLOYMENT].spec;
    const { requests, limits } = template.spec.containers[0].resources;
    assert.deepEqual([replicas, limits, Object.keys(requests)], [0, { memory: '1Gi' }, ['cpu', 'memory']]);
    assert.deepEqual(template.spec.nodeSelector, { 'kubernetes.io/os': 'linux', infra: '' });
    assert.deepEqual(template.spec.tolerations, tolerations);
    assert.deepEqual(template.metadata.labels, { 'app.kubernetes.io/name': 'vmm-lite', team: 'net' });
    assert.equal(objects['ServiceMonitor/vmm-lite'].metadata.labels.release, 'prometheus');
  });

  it("opens the network policy to APIC's ports, and restricts it to the configured peers", async () => {
    const hosts = '[a.example:8443, "https://b.example:8443/", "2001:db8::1", "[2001:db8::2]:9443", c.example:443]';
    const [egressTo, metricsFrom] = [[{ ipBlock: { cidr: '192.0.2.0/24' } }], [{ podSelector: {} }]];
    const networkPolicy = { enabled: true, egressTo, metricsFrom, extraPorts: [7443] };
    const objects = await renderChart(MINIMAL.replace('[apic1.example.com]', hosts), { networkPolicy });
    const { egress, ingress } = objects['NetworkPolicy/vmm-lite'].spec;
    assert.deepEqual(
      egress[0].ports.map(({ port }) => port),
      [443, 6443, 7443, 8443, 9443],
    );
    assert.deepEqual([egress[0].to, egress[1].to, ingress[0].from], [egressTo, undefined, metricsFrom]);
  });

  it('allows ingress only to the port of daemon.listen, by number', async () => {
    const renderIngress = async (input: string) =>
      (await renderChart(input, { networkPolicy: { enabled: true } }))['NetworkPolicy/vmm-lite'].spec.ingress;
    assert.deepEqual(await renderIngress(MINIMAL), [{ ports: [{ protocol: 'TCP', port: 8091 }] }]);
    assert.deepEqual(await renderIngress(withDaemon("listen: ':9100'")), [
      { ports: [{ protocol: 'TCP', port: 9100 }] },
    ]);
    assert.equal(await renderIngress(withDaemon('listen: off')), undefined);
  });

  for (const [input, values, cause] of [
    [MINIMAL, { existingSecrt: 'a' }, /existingSecrt/],
    [`${MINIMAL}  kubeapi_vlam: 7`, {}, /kubeapi_vlam/],
    [`${MINIMAL}deamon: {deletion: manual}`, {}, /deamon/],
    [withAci('  apic_tls_crt: ca.pem'), {}, /apic_tls_crt/],
    [MINIMAL, { bridgeOptions: { mut: 9000 } }, /mut/],
    [MINIMAL, { monitor: { aaeps: ['A'], alow: [] } }, /alow/],
    [MINIMAL, { monitor: { aaeps: ['A'], allow: [{ epgs: ['a/b/c'], namespace: ['a'] }] } }, /namespace\b/],
    [MINIMAL, { monitor: { naming: 'readable' } }, /aaeps/],
    [withDaemon('deletion: manuel'), {}, /deletion/],
    [withDaemon('deletion_grace: "20"'), {}, /deletion_grace/],
    [`${MINIMAL}  kubeapi_vlan: 4095`, {}, /kubeapi_vlan/],
    // Helm would parse 0100 as a number, which would change the bridge name.
    [MINIMAL.replace('br-vm', '0100'), {}, /bridge_name/],
    [MINIMAL.replace('bridge_name: br-vm', ''), {}, /bridge_name is required/],
    [MINIMAL, { enabled: false }, /only in a parent chart/],
    [MINIMAL, { image: null }, /image is required/],
    [withAci('  apic_tls_cert: ca.pem'), {}, /--set-file apicCa/],
    [`${MINIMAL}  bridge_nad_config_file: b.yaml`, {}, /under bridgeOptions/],
    [withDaemon('listen: "127.0.0.1:8091"'), {}, /for the probes to reach it/],
    [withDaemon('leader_election: false'), { replicas: 2 }, /needs config.daemon.leader_election/],
  ] as const) {
    it(`rejects invalid values, and names ${cause.source}`, async () => {
      const { exit, stderr } = await runHelmWithInput('template', input, values);
      assert.equal(exit, 1);
      assert.match(stderr, cause);
    });
  }
});
