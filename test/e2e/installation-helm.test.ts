import assert from 'node:assert/strict';
import { X509Certificate } from 'node:crypto';
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { MONITOR_CRD } from '../../src/model/monitor.ts';
import { MONITOR, paths } from '../../src/sandbox/kube/paths.ts';
import { CHART, RELEASED_CHART, writeParentChart } from '../install/helm.ts';
import { readDocSection, runShell, assertScriptSucceeds } from '../install/manual.ts';
import { AAEP, DB, WEB } from '../support/nads.ts';
import { scenario } from '../support/scenario.ts';
import type { E2eFixture } from '../support/e2e-fixture.ts';
import {
  useEmptyControlPlane,
  buildInstallationPath,
  runKubectlOrFail,
  RELEASED_MANIFESTS,
  removeNads,
  startPod,
} from './installed.ts';

const CRD = `/apis/apiextensions.k8s.io/v1/customresourcedefinitions/${MONITOR_CRD}`;
const DEPLOYMENT = buildInstallationPath('/apis/apps/v1', 'deployments', 'vmm-lite');
const CONFIG_MAP = buildInstallationPath('/api/v1', 'configmaps', 'vmm-lite');
const INSTALL = readDocSection('install.md', 'With Helm');
const getUpgradeStep = (step: number) => readDocSection('guides/upgrade.md', step);
const getRotationStep = (step: number) => readDocSection('guides/rotate-key.md', step);
const UPGRADE = getUpgradeStep(3).scripts[0].trim();
const NEXT_IMAGE = 'registry.example.com/vmm-lite:next';

/** Writes the manual's Helm values, with this fixture's APIC host and `overrides`. */
function writeValues(fixture: E2eFixture, { config, ...overrides } = {}) {
  const values = { ...structuredClone(INSTALL.yaml[0]), monitor: { aaeps: [AAEP] }, ...overrides };
  values.config.aci_config = { apic_hosts: [fixture.apic.host], ...config?.aci_config };
  // With leader election, each new daemon would wait for its predecessor's Lease to expire.
  values.config.daemon = { leader_election: false, removal_delay: '0s' };
  fixture.workspace.write('values.yaml', JSON.stringify(values));
  return values;
}

/** Creates the manual's prerequisites for `helm install`: the input file, the APIC user, its key and the values. */
async function prepareInstall(fixture: E2eFixture) {
  fixture.addCleanup(() => removeNads(fixture));
  cpSync(CHART, fixture.workspace.path('manifests/chart'), { recursive: true });
  const values = writeValues(fixture);
  fixture.workspace.write('input.yaml', JSON.stringify(values.config));
  const { fingerprint256 } = new X509Certificate(readFileSync(fixture.site.caFile));
  await assertScriptSucceeds(
    fixture,
    `${INSTALL.scripts[0].trim().split('\n').at(-1)} --accept-fingerprint ${fingerprint256}`,
  );
  return values;
}

/** Simulates a Deployment rollout, and waits until the new daemon has created a NAD. */
async function simulateRollout(fixture: E2eFixture) {
  await fixture.daemon?.stop('SIGTERM');
  fixture.daemon = (await startPod(fixture)).daemon;
  await fixture.publishProbeEpg();
  await fixture.waitForReady('True');
}

/** Returns a function that asserts that the monitor and all current NADs still exist with the same UIDs. */
async function captureUids({ cluster }: E2eFixture) {
  const listUids = async () =>
    [await cluster.call('GET', MONITOR), ...(await cluster.list(paths.nads()))].map(({ metadata }) => metadata.uid);
  const initialUids = await listUids();
  assert.ok(initialUids.length > 1);
  return async () => {
    const currentUids = await listUids();
    assert.deepEqual(
      initialUids.filter((uid) => !currentUids.includes(uid)),
      [],
    );
  };
}

const getImage = async ({ cluster }: E2eFixture) =>
  (await cluster.call('GET', DEPLOYMENT)).spec.template.spec.containers[0].image;
const listSpecFields = async ({ cluster }: E2eFixture) =>
  Object.keys((await cluster.call('GET', CRD)).spec.versions[0].schema.openAPIV3Schema.properties.spec.properties);

describe('the Helm chart, in an empty cluster', () => {
  scenario(
    'installs, rotates the key, uninstalls and reinstalls, preserving the monitor and the NADs',
    async (fixture) => {
      const { cluster, workspace } = fixture;
      const { config } = await prepareInstall(fixture);
      await assertScriptSucceeds(fixture, INSTALL.scripts[1]);
      fixture.publishEpg(WEB, 101);
      fixture.publishEpg(DB, 102);
      await simulateRollout(fixture);
      await fixture.waitForInSync(DB);
      fixture.fabric.detach(AAEP, DB);
      await fixture.waitForDeletion(DB);
      assert.deepEqual(fixture.gateway.forbidden, []);
      const assertUidsUnchanged = await captureUids(fixture);

      const aci_config = { ...config.aci_config, ...getRotationStep(1).yaml[0].aci_config };
      workspace.write('input-2.yaml', JSON.stringify({ ...config, aci_config }));
      for (const step of [2, 3]) await getRotationStep(step).runCommands(fixture);
      const newKey = getRotationStep(4).yaml[0];
      writeValues(fixture, newKey);
      await getRotationStep(4).runCommands(fixture);
      await fixture.publishProbeEpg();
      await simulateRollout(fixture);
      for (const step of [5, 6]) await getRotationStep(step).runCommands(fixture);
      await fixture.publishProbeEpg();
      assert.match((await runShell(fixture, 'vmm-lite plan -c input.yaml')).log, /403|reject/);

      writeValues(fixture, { ...newKey, monitor: {} });
      await assertScriptSucceeds(fixture, UPGRADE);
      await assertUidsUnchanged();
      writeValues(fixture, newKey);
      await assertScriptSucceeds(fixture, UPGRADE);

      // The daemon outlives the release, as a terminating pod briefly does.
      await assertScriptSucceeds(fixture, readDocSection('install.md', 'Uninstall').scripts[0]);
      assert.equal(await cluster.tryCall('GET', DEPLOYMENT), undefined);
      await fixture.daemon.stop('SIGTERM');
      await assertUidsUnchanged();

      const misnamed = await runShell(fixture, 'helm install other manifests/chart -f values.yaml');
      assert.match(misnamed.stderr, /Name the release vmm-lite/);
      await assertScriptSucceeds(fixture, `${UPGRADE} --install --set networkPolicy.enabled=true`);
      await assertUidsUnchanged();
    },
    useEmptyControlPlane(),
  );
});

describe('the Helm chart, over version 0.1.0', () => {
  scenario(
    'upgrades and rolls back, preserving every NAD, and removes the APIC CA only on request',
    async (fixture) => {
      const { cluster } = fixture;
      const { image } = await prepareInstall(fixture);
      await assertScriptSucceeds(fixture, INSTALL.scripts[1].replace('manifests/chart', RELEASED_CHART));
      fixture.publishEpg(WEB, 101);
      await simulateRollout(fixture);
      assert.ok(!(await listSpecFields(fixture)).includes('nodes'));
      const assertUidsUnchanged = await captureUids(fixture);

      const nodes = [{ aaep: AAEP, nodeSelector: { matchLabels: { rack: 'one' } } }];
      writeValues(fixture, { image: NEXT_IMAGE, monitor: { aaeps: [AAEP], nodes } });
      const upgradeWithoutCa = UPGRADE.replace(/ --set-file.*/, '');
      assert.match((await runShell(fixture, upgradeWithoutCa)).stderr, /Add --set-file apicCa=FILE/);
      assert.equal(await getImage(fixture), image);
      for (const step of [2, 3]) await getUpgradeStep(step).runCommands(fixture);
      assert.equal(await getImage(fixture), NEXT_IMAGE);
      assert.deepEqual((await cluster.call('GET', MONITOR)).spec.nodes, nodes);
      await simulateRollout(fixture);
      await getUpgradeStep(4).runCommands(fixture);
      await assertUidsUnchanged();

      await getUpgradeStep(5).runCommands(fixture);
      assert.equal(await getImage(fixture), image);
      assert.ok(!(await listSpecFields(fixture)).includes('nodes'));
      await simulateRollout(fixture);
      await assertUidsUnchanged();

      writeValues(fixture);
      const hasApicCa = async () => 'apic-ca.pem' in (await cluster.call('GET', CONFIG_MAP)).data;
      assert.ok(await hasApicCa());
      await assertScriptSucceeds(fixture, `${upgradeWithoutCa} --set apicCa=none`);
      assert.ok(!(await hasApicCa()));
    },
    useEmptyControlPlane(),
  );
});

describe('the Helm chart, over the manifests of commit bf5a0bf applied with kubectl', () => {
  scenario(
    'adopts the installation as the manual describes, with its monitor and NADs, and then upgrades without a conflict',
    async (fixture) => {
      const { cluster } = fixture;
      await prepareInstall(fixture);
      await runKubectlOrFail(fixture, ['apply', '-f', RELEASED_MANIFESTS]);
      await runKubectlOrFail(fixture, ['wait', '--for=condition=Established', `crd/${MONITOR_CRD}`]);
      await assertScriptSucceeds(fixture, INSTALL.scripts[1].trim().split('\n').at(-1));
      await cluster.setMonitoredAaeps(AAEP);
      await fixture.createCiscoNad(WEB, 101);
      fixture.publishEpg(WEB, 101);
      const assertUidsUnchanged = await captureUids(fixture);

      // The image equals the one that kubectl set, so server-side apply would keep kubectl as a manager of that field.
      writeValues(fixture, { image: await getImage(fixture) });
      await readDocSection('gitops.md', 'From applied manifests to Helm').runCommands(fixture);
      await simulateRollout(fixture);
      await fixture.waitForInSync(WEB);
      assert.equal((await cluster.call('GET', MONITOR)).metadata.annotations['helm.sh/resource-policy'], 'keep');
      assert.deepEqual(fixture.gateway.forbidden, []);

      writeValues(fixture, { image: NEXT_IMAGE, monitor: { aaeps: [AAEP, 'Second'] } });
      await getUpgradeStep(3).runCommands(fixture);
      assert.equal(await getImage(fixture), NEXT_IMAGE);
      assert.deepEqual((await cluster.call('GET', MONITOR)).spec.aaeps, [AAEP, 'Second']);
      await assertUidsUnchanged();
    },
    useEmptyControlPlane(),
  );
});

describe('the Helm chart, as a dependency of a release with another name', () => {
  scenario(
    'installs with the monitor, upgrades the CRD, and turns leader election off',
    async (fixture) => {
      const parent = writeParentChart(fixture.workspace, INSTALL.yaml[0]);
      await fixture.cluster.createNamespace('aci-containers-system');
      await assertScriptSucceeds(fixture, `helm install site ${parent} --take-ownership`);
      assert.deepEqual((await fixture.cluster.call('GET', MONITOR)).spec, INSTALL.yaml[0].monitor);
      const crdFile = `${parent}/charts/vmm-lite/crds/aaepmonitors.yaml`;
      writeFileSync(crdFile, readFileSync(crdFile, 'utf8').replace('name: Age', 'name: Newer'));
      await assertScriptSucceeds(
        fixture,
        `helm upgrade site ${parent} --set vmm-lite.config.daemon.leader_election=false`,
      );
      assert.deepEqual((await fixture.cluster.call('GET', DEPLOYMENT)).spec.strategy, { type: 'Recreate' });
      assert.match(JSON.stringify(await fixture.cluster.call('GET', CRD)), /"Newer"/);
    },
    useEmptyControlPlane(),
  );
});
