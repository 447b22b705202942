import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import type { Server } from 'node:net';
import { INSTALL_NAMESPACE } from '../../src/model/settings.ts';
import { makeCredentials, USER } from '../../src/sandbox/apic/site.ts';
import { formatKubeconfig } from '../../src/sandbox/kube/api.ts';
import { ControlPlane } from '../../src/sandbox/kube/control-plane.ts';
import { paths } from '../../src/sandbox/kube/paths.ts';
import { createSelfSignedCertificate } from '../../src/sandbox/pki.ts';
import { waitUntil } from '../../src/sandbox/wait.ts';
import { buildInstallationPath, runKubectlOrFail } from '../e2e/installed.ts';
import { CHART, runHelm } from '../install/helm.ts';
import { AAEP, DB, WEB } from '../support/nads.ts';
import { SETUP_TIMEOUT_MS } from '../support/scenario.ts';
import { E2eFixture } from '../support/e2e-fixture.ts';
import { Guest, NODE_NAME } from './guest.ts';
import { createLink, forwardPort, HOST, KUBERNETES, serveKubernetes } from './network.ts';
import { IMAGE, NEXT_IMAGE, installNodePrograms } from './programs.ts';

const SLOW_WAIT = { seconds: 240, intervalMs: 500 };
const CONTROLLERS = 'deployment,replicaset,serviceaccount,root-ca-cert-publisher,nodelifecycle';

const isReady = ({ status }) =>
  status.conditions?.some((condition) => condition.type === 'Ready' && condition.status === 'True');

describe('the chart and the image, on a real node', function () {
  this.timeout(SETUP_TIMEOUT_MS);
  this.bail(true);
  let controlPlane: ControlPlane, fixture: E2eFixture, guest: Guest;
  const servers: Server[] = [];

  const waitOnNode = (condition, description: string) =>
    waitUntil(() => (guest.assertRunning(), condition()), description, SLOW_WAIT);
  const listPods = () => controlPlane.cluster.list(buildInstallationPath('/api/v1', 'pods'));
  const getLeaseHolder = async () =>
    (await controlPlane.cluster.list(paths.leases(INSTALL_NAMESPACE)))[0]?.spec.holderIdentity;
  const waitForReadyPods = (image: string) =>
    waitOnNode(async () => {
      const allPods = await listPods();
      return (
        allPods.length === 2 &&
        allPods.every((pod) => isReady(pod) && pod.spec.containers[0].image === image) &&
        allPods
      );
    }, `two ready pods of ${image}`);

  async function runHelmRelease(verb: string, image: string) {
    const values = {
      image,
      apicCa: readFileSync(fixture.site.caFile, 'utf8'),
      config: {
        aci_config: { apic_hosts: [`${HOST}:${new URL(`https://${fixture.apic.host}`).port}`] },
        vmm_lite_config: { aaep_monitoring_enabled: true, apic_username: USER, bridge_name: 'br-vm' },
      },
      monitor: { aaeps: [AAEP] },
    };
    const file = fixture.workspace.write('values.json', JSON.stringify(values));
    const args = [verb, 'vmm-lite', CHART, '-n', INSTALL_NAMESPACE, '-f', file];
    const { exit, log } = await runHelm(fixture.workspace, args, controlPlane.kubeconfig);
    assert.equal(exit, 0, log);
  }

  before(async () => {
    const programs = await installNodePrograms();
    createLink(programs.busybox);
    // The sandbox disables the admission plugin that mounts a pod's service account token.
    controlPlane = await ControlPlane.start({
      installation: 'absent',
      apiServerFlags: { 'disable-admission-plugins': '' },
    });
    fixture = await new E2eFixture(controlPlane, await makeCredentials()).open();
    const identity = await createSelfSignedCertificate('kubernetes', KUBERNETES);
    servers.push(serveKubernetes(identity, controlPlane.port, controlPlane.tls.cert));
    servers.push(forwardPort(Number(new URL(`https://${fixture.apic.host}`).port)));

    const commonFlags = [`--kubeconfig=${controlPlane.kubeconfig}`, '--leader-elect=false', '--secure-port=0'];
    const rootCa = `--root-ca-file=${controlPlane.workspace.write('root-ca.crt', identity.cert)}`;
    controlPlane.workspace.spawn(programs.controllerManager, [...commonFlags, rootCa, `--controllers=${CONTROLLERS}`], {
      env: {},
    });
    controlPlane.workspace.spawn(programs.scheduler, commonFlags, { env: {} });
    const guestKubeconfig = formatKubeconfig(`https://${KUBERNETES}`, identity.cert, {
      token: controlPlane.cluster.access.token,
    });
    guest = new Guest(programs, process.env.NODE_TEST_IMAGES!, guestKubeconfig);
    await waitOnNode(async () => (await controlPlane.cluster.list('/api/v1/nodes')).some(isReady), NODE_NAME);
  });

  afterEach(async function () {
    if (this.currentTest?.state === 'failed') console.error((await fixture.runKubectl(['get', 'events', '-A'])).log);
  });

  after(async function () {
    if (this.test?.parent?.tests.some(({ state }) => state !== 'passed')) console.error(guest?.readLogTails());
    await guest?.stop();
    for (const server of servers) server.close();
    await fixture?.close();
    await controlPlane?.stop();
  });

  it('start two ready pods with one helm install, under the restricted Pod Security Standard', async () => {
    await runKubectlOrFail(fixture, ['create', 'namespace', INSTALL_NAMESPACE]);
    await runKubectlOrFail(fixture, [
      'label',
      'namespace',
      INSTALL_NAMESPACE,
      'pod-security.kubernetes.io/enforce=restricted',
    ]);
    const key = `--from-file=user.key=${fixture.site.keyFile}`;
    await runKubectlOrFail(fixture, ['create', 'secret', 'generic', 'vmm-lite', '-n', INSTALL_NAMESPACE, key]);
    await runHelmRelease('install', IMAGE);
    await waitForReadyPods(IMAGE);
  });

  it('create a NAD, and report the monitor as Ready', async () => {
    fixture.publishEpg(WEB, 101);
    await fixture.waitForVlan(WEB, 101, SLOW_WAIT);
    await fixture.waitForReady('True', SLOW_WAIT.seconds);
  });

  it('run under their own service account, without root, capabilities or a writable root filesystem, and with the memory limit', async () => {
    const output = await guest.run(`
      cd /proc/$(grep -l 'vmm-lite.j[s]' /proc/[0-9]*/cmdline | head -n 1 | cut -d / -f 3)
      cat status; echo "Root: $(awk '$2 == "/" { print substr($4, 1, 2) }' mounts)"
      echo "Memory: $(cat /sys/fs/cgroup$(cut -d : -f 3 cgroup)/memory.max)"
      echo "Token: $(cut -d . -f 2 root/var/run/secrets/kubernetes.io/serviceaccount/token)"`);
    const getField = (name: string) => new RegExp(`^${name}:\\s+(\\S+)`, 'm').exec(output)?.[1];
    assert.deepEqual(
      ['Uid', 'CapBnd', 'NoNewPrivs', 'Seccomp', 'Root', 'Memory'].map(getField),
      ['65532', '0000000000000000', '1', '2', 'ro', String(512 * 2 ** 20)],
      output,
    );
    const { sub } = JSON.parse(Buffer.from(getField('Token')!, 'base64url').toString());
    assert.equal(sub, `system:serviceaccount:${INSTALL_NAMESPACE}:vmm-lite`);
  });

  it('complete a rolling upgrade, with a ready pod throughout and no NAD deleted', async () => {
    const { uid } = fixture.getNad(WEB).metadata;
    const previousPods = await listPods();
    await runHelmRelease('upgrade', NEXT_IMAGE);
    await waitOnNode(async () => {
      const allPods = await listPods();
      assert.ok(allPods.some((pod) => isReady(pod) && !pod.metadata.deletionTimestamp));
      return !allPods.some(({ metadata }) => previousPods.some((pod) => pod.metadata.uid === metadata.uid));
    }, 'the previous pods to be deleted');
    const currentPods = await waitForReadyPods(NEXT_IMAGE);

    fixture.publishEpg(DB, 102);
    await fixture.waitForVlan(DB, 102, SLOW_WAIT);
    const holder = await getLeaseHolder();
    assert.ok(
      currentPods.some(({ metadata }) => holder.startsWith(metadata.name)),
      holder,
    );
    assert.equal(fixture.getNad(WEB).metadata.uid, uid);
    fixture.assertNeverDeleted(WEB);
    for (const { status } of [...previousPods, ...(await listPods())])
      assert.equal(status.containerStatuses[0].restartCount, 0);
  });

  it('delete the NAD of a detached EPG, which requires the RBAC permissions to list its consumers', async () => {
    fixture.fabric.detach(AAEP, DB);
    await fixture.waitForDeletion(DB, SLOW_WAIT);
  });
});
