import assert from 'node:assert/strict';
import { MONITOR_CRD } from '../../src/model/monitor.ts';
import { USER } from '../../src/sandbox/apic/site.ts';
import type { SandboxNad } from '../../src/sandbox/kube/cluster.ts';
import { MONITOR } from '../../src/sandbox/kube/paths.ts';
import { readDocSection } from '../install/manual.ts';
import { AAEP, getAnnotations, DB, WEB } from '../support/nads.ts';
import { scenario } from '../support/scenario.ts';
import { buildCiscoManifests } from './cisco.ts';
import {
  useEmptyControlPlane,
  buildInstallationPath,
  runKubectlOrFail,
  provisionManifests,
  removeNads,
  startPod,
} from './installed.ts';

const GUIDE = 'switching.md';
const [IN_USE, NEW] = ['Prod/shop/held', 'Prod/shop/new'];
const getUidAndConfig = (nad: SandboxNad) => [nad.metadata.uid, nad.spec.config];

describe('the switching guide', () => {
  const plane = useEmptyControlPlane();

  scenario(
    "preserves the UID and config of Cisco's NADs when switching and when switching back",
    async (fixture) => {
      const { cluster, gateway } = fixture;
      fixture.addCleanup(async () => {
        await cluster.tryCall('DELETE', '/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations');
        await removeNads(fixture);
      });
      const ciscoManifestPath = fixture.workspace.write(
        'aci_deployment_vmm_lite.yaml',
        buildCiscoManifests(fixture.site.credentials.user),
      );
      await runKubectlOrFail(fixture, ['apply', '-f', ciscoManifestPath]);
      await runKubectlOrFail(fixture, ['wait', '--for=condition=Established', `crd/${MONITOR_CRD}`]);
      await cluster.setMonitoredAaeps(AAEP);
      const monitor = await cluster.call('GET', MONITOR);

      // One NAD as configured, one edited manually, and one whose EPG was detached while a VM used it.
      const nads = [
        await fixture.createCiscoNad(WEB, 101),
        await fixture.createCiscoNad(DB, 102, { options: { mtu: 9000, macspoofchk: true } }),
        await fixture.createCiscoNad(IN_USE, 103, { annotations: { 'aci-sync-status': 'out-of-sync' } }),
      ];
      await fixture.createLauncherPod('vm', IN_USE);
      for (const [epg, vlan] of Object.entries({ [WEB]: 101, [DB]: 102, [NEW]: 104 })) fixture.publishEpg(epg, vlan);
      const getCurrentNads = () =>
        Promise.all([WEB, DB, IN_USE].map((epg) => cluster.call<SandboxNad>('GET', fixture.getNadPath(epg))));
      const assertNadsUnchanged = async () =>
        assert.deepEqual((await getCurrentNads()).map(getUidAndConfig), nads.map(getUidAndConfig));

      const { daemon: daemonConfig } = readDocSection(GUIDE, 'Render').yaml[0];
      await provisionManifests(fixture, { vmm_lite_config: { apic_username: USER }, daemon: daemonConfig }, []);
      await readDocSection(GUIDE, 'Install beside it').runCommands(fixture, { linePattern: /^kubectl/ });
      const firstPod = await startPod(fixture);
      const { message } = await fixture.waitForReady('False');
      assert.match(message!, /kubectl .*scale .*aci-containers-controller/);
      assert.match(message!, /kubectl .*delete mutatingwebhookconfiguration aci-containers-webhook/);
      assert.deepEqual(
        gateway.listWrites().filter((line) => line.includes('network-attachment-definitions')),
        [],
      );

      await readDocSection(GUIDE, 'Hand over').runCommands(fixture, { linePattern: /^kubectl/ });
      await fixture.waitForInSync(NEW);
      await fixture.waitForOutOfSync(IN_USE, 'AaepEpgDetached');
      await fixture.waitForIdle();
      await assertNadsUnchanged();
      assert.ok(getAnnotations(fixture.getNad(DB))['aci-applied-options']);

      const adopted = await getCurrentNads();
      await firstPod.daemon.stop('SIGTERM');
      const secondPod = await startPod(fixture);
      await fixture.waitForIdle();
      assert.deepEqual(await getCurrentNads(), adopted);
      fixture.fabric.detach(AAEP, NEW);
      await fixture.waitForDeletion(NEW);
      assert.deepEqual(gateway.forbidden, []);

      await secondPod.daemon.stop('SIGTERM');
      await readDocSection(GUIDE, 'Go back').runCommands(fixture, { linePattern: /^kubectl/ });
      await assertNadsUnchanged();
      assert.equal((await cluster.call('GET', MONITOR)).metadata.uid, monitor.metadata.uid);
      const controller = await cluster.call(
        'GET',
        buildInstallationPath('/apis/apps/v1', 'deployments', 'aci-containers-controller'),
      );
      assert.equal(controller.spec.replicas, 1);
    },
    plane,
  );
});
