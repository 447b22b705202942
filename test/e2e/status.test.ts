import assert from 'node:assert/strict';
import { parse } from 'yaml';
import type { NadStatus } from '../../src/commands/status/nad-status.ts';
import { buildMtvCrds } from '../../src/sandbox/kube/crds.ts';
import { LOCALNET, runReconcileOnce, createTenantKubeconfig } from '../support/commands.ts';
import { AAEP, DB, computeNadName, WEB } from '../support/nads.ts';
import { scenario } from '../support/scenario.ts';

describe('vmm-lite status', () => {
  scenario(
    'shows health, NADs, consumers, grace periods, old VLANs and tuned options, with APIC down',
    async (fixture) => {
      fixture.publishEpg(WEB, 101);
      fixture.publishEpg(DB, 102);
      fixture.fabric.annotate(WEB, 'cno-nad', 'web\u001b[2J');
      await fixture.createCiscoNad(WEB, 100, { options: { mtu: 9000 } });
      await fixture.createCiscoNad(DB, 102);
      await fixture.createLauncherPod('vm-1', WEB);
      fixture.fabric.attach(AAEP, DB, 'unknown');
      await fixture.cluster.setMonitoredAaeps(AAEP);
      await runReconcileOnce(fixture);
      await fixture.apic.stop();
      const writeCount = fixture.gateway.listWrites().length;

      const { stdout, stderr, exit } = await fixture.runCli(['status'], { aci_config: { sync_login: undefined } });
      assert.equal(exit, 0);
      assert.match(stderr, /^The daemon's state is unknown.*\n$/);
      assert.match(stdout, /^Monitor ready: .*\(OCP_AAEP\)/);
      assert.match(stdout, /\S+ +web\\u001b\[2J +Prod\/shop\/web +101 +in-sync +1\n +used by Pod \S+vm-1\n/);
      assert.match(stdout, /still on VLAN 100: Pod \S+vm-1/);
      assert.match(stdout, /mtu is 9000 \(configured: 1500\)/);
      assert.match(stdout, /Prod\/shop\/db +102 +out-of-sync +0\n +InvalidVlan; grace period ends in (20|19|18)m/);
      assert.match(stdout, /Problems:\n +Prod\/shop\/db in \S+: InvalidVlan/);
      assert.equal(fixture.gateway.listWrites().length, writeCount);
    },
  );

  scenario('flags another kind of NAD, and a missing resource name', async (fixture) => {
    fixture.publishEpg(WEB, 101, { ns: `${fixture.ns},${await fixture.createNamespace('other')}` });
    await fixture.cluster.setMonitoredAaeps(AAEP);
    const getStatus = async (vmm_lite_config: object) =>
      parse((await fixture.runCli(['status', '-o', 'yaml'], { vmm_lite_config })).stdout);
    const listDifferences = async (config: object) =>
      (await getStatus(config)).nads.map(({ vlan, differences = [] }: NadStatus) =>
        [vlan, ...differences.map(({ key }) => key)].join(),
      );
    await runReconcileOnce(fixture);
    assert.deepEqual(await listDifferences({ bridge_resource: true }), ['101,resourceName', '101,resourceName']);
    assert.deepEqual(await listDifferences(LOCALNET), ['101,type', '101,type']);
    await runReconcileOnce(fixture, { vmm_lite_config: LOCALNET });
    assert.deepEqual(await listDifferences(LOCALNET), ['101', '101']);
  });

  scenario("counts a VM once, and shows a NAD's warnings, and its AAEP when there are several", async (fixture) => {
    await fixture.createCiscoNad(WEB, 101, { annotations: { 'aci-warnings': 'FromNewerVersion,UntaggedBinding' } });
    const vlanChangeAnnotations = { 'aci-previous-vlan': '99', 'aci-vlan-changed-at': '2999-01-01T00:00:00Z' };
    const other = await fixture.createNamespace('zz');
    await fixture.createCiscoNad(DB, 102, {
      ns: other,
      annotations: { ...vlanChangeAnnotations, 'aci-warnings': 'VlanReassigned' },
    });
    await fixture.createLauncherPod('old', DB, { ns: other });
    await fixture.cluster.createVm(fixture.ns, 'web', computeNadName(WEB));
    await fixture.createLauncherPod('virt-launcher-web-x7k2p', WEB);
    await fixture.cluster.setMonitoredAaeps(AAEP, 'RACK2');
    const { stdout } = await fixture.runCli(['status']);
    assert.match(stdout, /EPG +AAEP +VLAN.*\n.* OCP_AAEP +101 +in-sync +1\n +used by VirtualMachine \S+\/web\n/);
    assert.match(stdout, /warning FromNewerVersion\n +warning UntaggedBinding: Set the binding's mode/);
    assert.match(
      stdout,
      /still on VLAN 99: .* Restart or migrate them.\n +warning VlanReassigned: Its workloads .* Restart or/,
    );
    const [nad] = parse((await fixture.runCli(['status', '-o', 'yaml'])).stdout).nads;
    assert.deepEqual([nad.users.length, nad.warnings], [2, ['FromNewerVersion', 'UntaggedBinding']]);
  });

  scenario('lists an MTV Plan in another namespace as a consumer', async (fixture) => {
    await fixture.installCrds(...buildMtvCrds());
    const mtv = await fixture.createNamespace('mtv');
    await fixture.createCiscoNad(WEB, 101);
    await fixture.cluster.createPlan(mtv, 'wave-1', { namespace: fixture.ns, name: computeNadName(WEB) });
    assert.match(
      (await fixture.runCli(['status', '-n', fixture.ns])).stdout,
      new RegExp(`in-sync +1\n +used by Plan ${mtv}/wave-1\n`),
    );
  });

  scenario('with -n requires RBAC permissions in only that namespace, and reports what it omits', async (fixture) => {
    await fixture.createCiscoNad(WEB, 101);
    await fixture.createCiscoNad(DB, 102, { ns: await fixture.createNamespace('other') });
    await fixture.createLauncherPod('vm-1', WEB);
    await fixture.cluster.setMonitoredAaeps(AAEP);
    const env = { KUBECONFIG: await createTenantKubeconfig(fixture) };
    const namespaced = fixture.spawn(['status', '-n', fixture.ns], { env });
    assert.equal(await namespaced.exited, 0, namespaced.log);
    assert.match(
      namespaced.stdout,
      new RegExp(`^NAD .*\n${fixture.ns}/${computeNadName(WEB)} .*1\\+\n +used by Pod \\S+vm-1\n$`),
    );
    for (const pattern of [/monitor is omitted/, /VirtualMachine/, /other namespaces/, /may not read the ConfigMap/]) {
      assert.match(namespaced.stderr, pattern);
    }
    const clusterWide = fixture.spawn(['status'], { env });
    assert.equal(await clusterWide.exited, 1);
    assert.match(clusterWide.stderr, /Specify -n/);

    fixture.gateway.fault = (_, url) => (url.includes('/pods') ? 500 : undefined);
    const failed = await fixture.runCli(['status']);
    assert.deepEqual([failed.exit, failed.stdout], [3, '']);
  });
});
