import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { checkControllers } from '../../src/commands/doctor/apic.ts';
import { checkCrds } from '../../src/commands/doctor/crds.ts';
import { runDoctorChecks } from '../../src/commands/doctor/doctor.ts';
import { checkPermissions } from '../../src/commands/doctor/permissions.ts';
import { KEY } from '../../src/model/nad.ts';
import type { InputOverrides } from '../../src/sandbox/apic/site.ts';
import { readMonitorCrd, buildNadCrd, buildNodeNetworkStateCrd, buildStubCrd } from '../../src/sandbox/kube/crds.ts';
import { CRDS, MONITOR, paths } from '../../src/sandbox/kube/paths.ts';
import { createLoopbackCertificate, createSelfSignedCertificate } from '../../src/sandbox/pki.ts';
import { waitUntil } from '../../src/sandbox/wait.ts';
import { AAEP, DB, WEB } from '../support/nads.ts';
import { scenario } from '../support/scenario.ts';
import type { E2eFixture } from '../support/e2e-fixture.ts';
import {
  applyManifests,
  createTemporaryObject,
  CISCO_NAMESPACE,
  LOCALNET,
  openSession,
  pauseMonitor,
  createCiscoDeployment,
  assertCheck,
  runReconcileOnce,
  createTenantKubeconfig,
} from '../support/commands.ts';

const ADMISSION_API = '/apis/admissionregistration.k8s.io/v1';
const readManifest = (name: string) => readFileSync(new URL(`../../manifests/${name}`, import.meta.url), 'utf8');

const runDoctor = (fixture: E2eFixture, input?: InputOverrides, kubeconfig?: string) =>
  runDoctorChecks(openSession(fixture, input, kubeconfig));

const runControllerChecks = async (fixture: E2eFixture, input?: InputOverrides) =>
  checkControllers(await openSession(fixture, input).getApicClient());

describe('doctor', () => {
  scenario('checks the reachability, certificate and login of each controller', async (fixture) => {
    const untrustedController = await fixture.site.addController(await createLoopbackCertificate('another'));
    const stoppedController = await fixture.site.addController();
    await stoppedController.stop();
    const checks = await runControllerChecks(fixture);
    assertCheck(checks, 'pass', 'APIC login', new RegExp(fixture.apic.host));
    assertCheck(checks, 'fail', 'APIC certificate', new RegExp(`${untrustedController.host}.*SHA-256.*--fetch-certs`));
    assertCheck(checks, 'warn', 'APIC reach', new RegExp(stoppedController.host));
    assert.deepEqual(untrustedController.requests, []);

    assertCheck(
      await runControllerChecks(fixture, { aci_config: { apic_hosts: [stoppedController.host] } }),
      'fail',
      'APIC reach',
    );
    assertCheck(
      await runControllerChecks(fixture, { daemon: { insecure_skip_tls_verify: true } }),
      'warn',
      'APIC certificate',
    );
    const keyfile = fixture.workspace.write('wrong.key', (await createSelfSignedCertificate('wrong')).key);
    assertCheck(
      await runControllerChecks(fixture, { aci_config: { sync_login: { keyfile } } }),
      'fail',
      'APIC login',
      /provision --apic/,
    );
    fixture.apic.fault = (url) => (url.includes('infraAttEntityP') ? { status: 500, body: 'busy' } : undefined);
    assertCheck(await runControllerChecks(fixture), 'fail', 'APIC login', /HTTP 500.*Unreachable/);
  });

  scenario('fails a partitioned controller, and warns if health is degraded or not visible', async (fixture) => {
    const secondController = await fixture.site.addController();
    assertCheck(await runControllerChecks(fixture), 'pass', 'APIC health', new RegExp(secondController.host));
    secondController.partitionFromCluster();
    const checks = await runControllerChecks(fixture);
    assertCheck(checks, 'fail', 'APIC health', new RegExp(`${secondController.host} is partitioned`));
    assertCheck(checks, 'warn', 'APIC health', new RegExp(`${fixture.apic.host}: .*not fully fit`));
    secondController.rejoinCluster();
    fixture.fabric.hidden = ['topology'];
    assertCheck(await runControllerChecks(fixture), 'warn', 'APIC health', /does not expose the controllers' health/);
  });

  scenario('reports AAEPs and EPGs that are not visible, and an EPG on only some AAEPs', async (fixture) => {
    assertCheck(await runDoctor(fixture), 'skip', 'AAEPs', /No AAEP is monitored/);
    await fixture.cluster.setMonitoredAaeps(AAEP);
    assertCheck(await runDoctor(fixture), 'warn', 'EPGs', /0 with cno-namespace/);
    fixture.fabric.addAaep('RACK2');
    fixture.publishEpg(WEB, 101);
    fixture.publishEpg(DB, 102);
    fixture.publishEpg(DB, 102, { aaep: 'RACK2' });
    await fixture.cluster.setMonitoredAaeps(AAEP, 'RACK2');
    const checks = await runDoctor(fixture);
    assertCheck(checks, 'pass', 'EPGs', /2 attached EPGs, 2 with/);
    assertCheck(checks, 'warn', 'bindings', /^Prod\/shop\/web is not on RACK2\./);
    fixture.gateway.fault = (_, url) => (url.includes('/network-attachment-definitions?') ? 403 : undefined);
    assertCheck(await runDoctor(fixture), 'skip', 'bindings', /You lack the RBAC permission/);
    fixture.gateway.fault = undefined;
    fixture.fabric.hidden = ['uni/tn-Prod'];
    await fixture.cluster.setMonitoredAaeps(AAEP, 'rack2');
    const restrictedChecks = await runDoctor(fixture);
    assertCheck(restrictedChecks, 'fail', 'AAEPs', /AAEP rack2 is not visible in APIC\. Did you mean RACK2\?/);
    assertCheck(restrictedChecks, 'skip', 'bindings', /Not every monitored AAEP is visible/);
    assertCheck(restrictedChecks, 'fail', 'EPGs', /Prod\/shop\/db, Prod\/shop\/web/);
    fixture.apic.fault = (url) => (url.includes('attentp') ? { status: 500, body: 'down' } : undefined);
    assertCheck(await runDoctor(fixture), 'fail', 'EPGs', /check could not run/);
  });

  scenario('reports the monitor as missing, then ready, then paused', async (fixture) => {
    assertCheck(await runDoctor(fixture), 'fail', 'monitor', /no AaepMonitor/);
    await fixture.cluster.setMonitoredAaeps();
    assertCheck(await runDoctor(fixture), 'warn', 'monitor', /lists no AAEP/);
    await fixture.cluster.setMonitoredAaeps(AAEP);
    assertCheck(await runDoctor(fixture), 'warn', 'monitor', /No daemon has reported yet/);
    fixture.publishEpg(WEB, 101, { ns: 'nowhere' });
    await runReconcileOnce(fixture);
    assertCheck(await runDoctor(fixture), 'warn', 'monitor', /ready, with 1 problem\./);
    await fixture.cluster.setMonitoredAaeps(AAEP, 'GONE');
    assertCheck(await runDoctor(fixture), 'warn', 'monitor', /since the monitor was changed/);
    await fixture.runCli(['run', '--once']);
    assertCheck(await runDoctor(fixture), 'fail', 'monitor', /not ready.*GONE/);
    await pauseMonitor(fixture);
    const paused = await runDoctor(fixture);
    assertCheck(paused, 'warn', 'monitor', /paused-/);
    assertCheck(paused, 'fail', 'monitor', /not ready.*GONE/);
  });

  scenario("distinguishes the current CRD from an older one, from Cisco's and from a missing one", async (fixture) => {
    const api = openSession(fixture).cluster;
    assertCheck(await checkCrds(api), 'pass', 'CRDs');
    fixture.addCleanup(() =>
      Promise.all([buildNadCrd(), readMonitorCrd()].map((crd) => fixture.cluster.installCrd(crd))),
    );
    const [version] = readMonitorCrd().spec.versions;
    const checkWithSchema = async (properties) => {
      const schema = { openAPIV3Schema: { type: 'object', properties } };
      await fixture.cluster.call('PATCH', `${CRDS}/${readMonitorCrd().metadata.name}`, {
        spec: { versions: [{ ...version, schema }] },
      });
      return checkCrds(api);
    };
    const { spec: shippedSpec, status } = version.schema.openAPIV3Schema.properties;
    const spec = { type: 'object', properties: { aaeps: shippedSpec.properties.aaeps } };
    const olderCrdChecks = await checkWithSchema({ spec, status });
    assertCheck(
      olderCrdChecks,
      'fail',
      'CRDs',
      /silently drops spec\.allow, spec\.options, spec\.naming, spec\.nodes\./,
    );
    assert.equal(olderCrdChecks.length, 1);
    assertCheck(
      await checkWithSchema({ spec: { ...spec, 'x-kubernetes-preserve-unknown-fields': true }, status }),
      'pass',
      'CRDs',
    );
    const statusLineSchema = { type: 'object', properties: { status: { type: 'string' } } };
    assertCheck(await checkWithSchema({ spec, status: statusLineSchema }), 'warn', 'CRDs', /is not vmm-lite's/);
    await Promise.all([buildNadCrd(), readMonitorCrd()].map((crd) => fixture.cluster.removeCrd(crd)));
    const checks = await checkCrds(api);
    assertCheck(checks, 'fail', 'CRDs', /network-attachment-definitions.*Multus/);
    assertCheck(checks, 'fail', 'CRDs', /aaepmonitors/);
  });

  scenario('finds an RBAC permission that the service account lacks', async (fixture) => {
    const api = openSession(fixture).cluster;
    await fixture.cluster.tryCall('DELETE', paths.serviceAccounts(CISCO_NAMESPACE, 'vmm-lite'));
    assertCheck(await checkPermissions(api), 'fail', 'rights', /no service account/);
    await applyManifests(fixture, readManifest('rbac.yaml'), [
      'ServiceAccount',
      'ClusterRole',
      'ClusterRoleBinding',
      'Role',
      'RoleBinding',
    ]);
    await waitUntil(async () => (await checkPermissions(api))[0].result === 'pass', 'the RBAC permissions to apply');
    await applyManifests(fixture, readManifest('rbac.yaml').replace('patch, delete]', 'patch]'), ['ClusterRole']);
    const missingPermissionPattern = /lacks the RBAC permission to delete network-attachment-definitions\.$/;
    await waitUntil(
      async () => missingPermissionPattern.test((await checkPermissions(api))[0].detail),
      'the delete permission to be revoked',
    );
    assertCheck(await checkPermissions(api), 'warn', 'node guard', /not installed/);
    await applyManifests(fixture, readManifest('rbac.yaml').replace('[nodes/status]', '[nodes/proxy]'), [
      'ClusterRole',
    ]);
    await waitUntil(
      async () => (await checkPermissions(api))[0].result === 'warn',
      'the nodes/status permission to be revoked',
    );
    const [firstCheck, ...otherChecks] = await checkPermissions(api);
    assert.match(
      firstCheck.detail,
      /lacks the RBAC permission to patch nodes\/status\. VMs are therefore not restricted/,
    );
    assert.deepEqual(otherChecks, []);
  });

  scenario("finds a deletion guard without the Deny action, and Cisco's controller and webhook", async (fixture) => {
    const initialChecks = await runDoctor(fixture);
    assertCheck(initialChecks, 'warn', 'deletion guard', /not installed/);
    assertCheck(initialChecks, 'pass', "Cisco's controller");
    assertCheck(initialChecks, 'pass', "Cisco's webhook");
    // This copy matches no resource, so it has no effect if the API server still caches it after the test.
    const guard = readManifest('deletion-guard.yaml').replace('[k8s.cni.cncf.io]', '[example.com]');
    await applyManifests(fixture, guard, ['ValidatingAdmissionPolicy', 'ValidatingAdmissionPolicyBinding']);
    assertCheck(await runDoctor(fixture), 'pass', 'deletion guard');
    const binding = `${ADMISSION_API}/validatingadmissionpolicybindings/vmm-lite`;
    await fixture.cluster.call('PATCH', binding, { spec: { validationActions: ['Audit'] } });
    await createCiscoDeployment(fixture);
    await createTemporaryObject(fixture, `${ADMISSION_API}/mutatingwebhookconfigurations`, {
      metadata: { name: 'aci-containers-webhook' },
    });
    const checks = await runDoctor(fixture);
    assertCheck(checks, 'warn', 'deletion guard', /has no binding vmm-lite with the Deny action/);
    assertCheck(checks, 'fail', "Cisco's controller", /--replicas=0/);
    assertCheck(checks, 'warn', "Cisco's webhook", /kubectl delete/);
  });

  scenario('warns unless the pod guard has both of its bindings', async (fixture) => {
    assertCheck(await runDoctor(fixture), 'warn', 'pod guard', /not installed/);
    const kinds = ['ValidatingAdmissionPolicy', 'ValidatingAdmissionPolicyBinding'];
    await applyManifests(fixture, readManifest('pod-guard.yaml'), kinds);
    assertCheck(await runDoctor(fixture), 'pass', 'pod guard');
    await fixture.cluster.call('DELETE', `${ADMISSION_API}/validatingadmissionpolicybindings/vmm-lite-pods-default`);
    assertCheck(await runDoctor(fixture), 'warn', 'pod guard', /no binding vmm-lite-pods-default/);
  });

  scenario("fails if a NAD names a resource that nothing would request for a VM's pod", async (fixture) => {
    const check = 'resource injection';
    await fixture.cluster.setMonitoredAaeps(AAEP);
    fixture.publishEpg(WEB, 101);
    await runReconcileOnce(fixture);
    assertCheck(await runDoctor(fixture), 'pass', check, /No managed NAD names a resource/);
    const { name } = (await fixture.waitForNad(WEB)).metadata;
    await fixture.cluster.call('PATCH', `${paths.nads(fixture.ns)}/${name}`, {
      metadata: { annotations: { [KEY.resourceName]: 'bridge.network.kubevirt.io/br-vm' } },
    });
    assertCheck(await runDoctor(fixture), 'skip', check, /KubeVirt is not installed/);

    await fixture.installCrds(buildStubCrd('kubevirt.io', { kind: 'KubeVirt', plural: 'kubevirts' }));
    const path = `/apis/kubevirt.io/v1/namespaces/${fixture.ns}/kubevirts`;
    const kubeVirt = { apiVersion: 'kubevirt.io/v1', kind: 'KubeVirt', metadata: { name: 'kubevirt' } };
    await createTemporaryObject(fixture, path, kubeVirt);
    assertCheck(await runDoctor(fixture), 'warn', check, /reports no version/);
    const gate = ['ExternalNetResourceInjection'];
    for (const [status, gates, expectedResult] of [
      [{ observedKubeVirtVersion: 'v0.59.2' }, {}, 'pass'],
      [{ observedKubeVirtVersion: 'v1.8.1' }, {}, 'pass'],
      [{ observedKubeVirtVersion: 'v1.8.1' }, { featureGates: gate }, 'fail'],
      [{ observedKubeVirtVersion: 'v1.9.0' }, {}, 'fail'],
      [{ observedKubeVirtVersion: 'v1.9.0' }, { disabledFeatureGates: gate }, 'pass'],
      [{ observedKubeVirtVersion: 'v1.10.0' }, { disabledFeatureGates: gate }, 'fail'],
      [{ observedKubeVirtVersion: 'sha256:0a1b', operatorVersion: 'v2.0.0-12-g0a1b' }, {}, 'fail'],
    ] as const) {
      const developerConfiguration = { featureGates: null, disabledFeatureGates: null, ...gates };
      await fixture.cluster.call('PATCH', `${path}/kubevirt`, {
        spec: { configuration: { developerConfiguration } },
        status,
      });
      assertCheck(await runDoctor(fixture), expectedResult, check);
    }
    await createTemporaryObject(fixture, `${ADMISSION_API}/mutatingwebhookconfigurations`, {
      metadata: { name: 'virt-network-resources-injector-config' },
    });
    assertCheck(await runDoctor(fixture), 'pass', check, /webhook virt-network-resources-injector-config/);
    fixture.gateway.fault = (_, url) => (url.includes('/mutatingwebhookconfigurations?') ? 403 : undefined);
    assertCheck(await runDoctor(fixture), 'skip', check, /You lack the RBAC permission/);
  });

  scenario('fails a localnet on an OpenShift that ignores its physical network', async (fixture) => {
    const runLocalnetDoctor = () => runDoctor(fixture, { vmm_lite_config: LOCALNET });
    assertCheck(await runLocalnetDoctor(), 'skip', 'OpenShift', /No release/);
    const names = { kind: 'ClusterVersion', plural: 'clusterversions' };
    const { metadata, spec, ...crd } = buildNodeNetworkStateCrd();
    const versions = [{ ...spec.versions[0], name: 'v1' }];
    const group = 'config.openshift.io';
    await fixture.installCrds({
      ...crd,
      metadata: { name: `clusterversions.${group}` },
      spec: { ...spec, group, names, versions },
    });
    const path = `/apis/${group}/v1/clusterversions`;
    const buildVersionStatus = (state) => ({
      desired: { version: '4.18.3' },
      history: [
        { state, version: '4.18.3' },
        { state: 'Completed', version: '4.9.17' },
      ],
    });
    await createTemporaryObject(fixture, path, {
      apiVersion: `${group}/v1`,
      kind: names.kind,
      metadata: { name: 'version' },
      status: buildVersionStatus('Partial'),
    });
    assertCheck(await runLocalnetDoctor(), 'fail', 'OpenShift', /4\.9\.17 ignores physicalNetworkName.*4\.18/);
    assert.ok(!(await runDoctor(fixture)).some(({ check }) => check === 'OpenShift'));
    await fixture.cluster.call('PATCH', `${path}/version`, { status: buildVersionStatus('Completed') });
    assertCheck(await runLocalnetDoctor(), 'pass', 'OpenShift', /4\.18\.3/);
  });

  scenario('passes the leader check only if the lease is renewed', async (fixture) => {
    const daemon = { leader_election: true };
    assertCheck(await runDoctor(fixture), 'skip', 'leader', /leader_election is off/);
    assertCheck(await runDoctor(fixture, { daemon }), 'fail', 'leader', /No replica/);
    await fixture.startWithEpgs({ [WEB]: 101 }, { daemon });
    const runningChecks = await runDoctor(fixture, { daemon });
    assertCheck(runningChecks, 'pass', 'leader', /is renewing/);
    assertCheck(runningChecks, 'pass', 'monitor');
    await fixture.daemon.stop();
    const spec = { holderIdentity: 'dead', leaseDurationSeconds: 1 };
    await fixture.cluster.call('PATCH', paths.leases(CISCO_NAMESPACE, 'vmm-lite'), { spec });
    const stoppedChecks = await runDoctor(fixture, { daemon });
    assertCheck(stoppedChecks, 'fail', 'leader', /dead .* did not renew/);
    assertCheck(stoppedChecks, 'skip', 'monitor', /last reported ready, but no running daemon/);
  });

  scenario(
    'skips checks that the user lacks permission for, and those that require an unreachable cluster',
    async (fixture) => {
      await fixture.cluster.setMonitoredAaeps(AAEP);
      const checks = await runDoctor(fixture, {}, await createTenantKubeconfig(fixture));
      for (const check of ['CRDs', 'monitor', 'rights', 'nodes'])
        assertCheck(checks, 'skip', check, /You lack the RBAC permission/);
      assert.ok(checks.every(({ result }) => result !== 'fail'));
      fixture.gateway.fault = (_, url) => (url === MONITOR ? 500 : undefined);
      assertCheck(await runDoctor(fixture), 'fail', 'monitor', /check could not run.*HTTP 500/);
      fixture.gateway.fault = () => 503;
      const unreachableChecks = await runDoctor(fixture);
      assertCheck(unreachableChecks, 'fail', 'cluster');
      assertCheck(unreachableChecks, 'skip', 'monitor', /does not respond/);
      assertCheck(unreachableChecks, 'pass', 'APIC login');
    },
  );
});
