import assert from 'node:assert/strict';
import { paths } from '../../src/sandbox/kube/paths.ts';
import { AAEP, getAnnotations, parseNadConfig, DB, LOCALNET, computeNadName, WEB } from '../support/nads.ts';
import { waitForPolls } from '../support/daemon-helpers.ts';
import { scenario } from '../support/scenario.ts';

const RESOURCE_NAME = 'k8s.v1.cni.cncf.io/resourceName';
const OVN = 'ovn-k8s-cni-overlay';

const buildLocalnetInput = (overrides) => ({
  vmm_lite_config: { ...LOCALNET, ...overrides },
});
const isOfType = (type) => (nad) =>
  parseNadConfig(nad).type === type && getAnnotations(nad)['aci-sync-status'] === 'in-sync';

describe('localnet NADs', () => {
  scenario(
    'share one network name, are updated together while unused, and are deleted like bridge NADs',
    async (fixture) => {
      const other = { ns: await fixture.createNamespace('other') };
      fixture.publishEpg(WEB, 101, { ns: `${fixture.ns},${other.ns}` });
      await fixture.startWithEpgs({}, buildLocalnetInput());
      for (const ns of [fixture.ns, other.ns]) {
        assert.deepEqual(parseNadConfig(await fixture.waitForInSync(WEB, { ns })), {
          ...{ cniVersion: '0.3.1', name: computeNadName(WEB), type: OVN, topology: 'localnet' },
          ...{
            physicalNetworkName: 'physnet',
            vlanID: 101,
            mtu: 1500,
            netAttachDefName: `${ns}/${computeNadName(WEB)}`,
          },
        });
      }
      fixture.fabric.attach(AAEP, WEB, 201);
      await Promise.all([fixture.waitForVlan(WEB, 201), fixture.waitForVlan(WEB, 201, other)]);

      await fixture.createLauncherPod('virt-launcher-web', WEB, other);
      fixture.fabric.detach(AAEP, WEB);
      await Promise.all([fixture.waitForDeletion(WEB), fixture.waitForOutOfSync(WEB, 'AaepEpgDetached', other)]);
      await fixture.deletePod('virt-launcher-web', other.ns);
      await fixture.waitForDeletion(WEB, other);
    },
  );

  scenario(
    'are not updated while in use in any namespace, which also defers creation in a new namespace',
    async (fixture) => {
      const [used, joining] = [
        { ns: await fixture.createNamespace('used') },
        { ns: await fixture.createNamespace('joining') },
      ];
      fixture.publishEpg(WEB, 101, { ns: `${fixture.ns},${used.ns}` });
      await fixture.startWithEpgs({}, buildLocalnetInput());
      await fixture.createLauncherPod('virt-launcher-web', WEB, used);
      fixture.fabric.attach(AAEP, WEB, 201);
      fixture.fabric.annotate(WEB, 'cno-namespace', `${fixture.ns},${used.ns},${joining.ns}`);
      await fixture.waitForOutOfSync(WEB, 'UpdateWaitsForUsers');
      await fixture.waitForEvent(
        WEB,
        ({ type, message }) => type === 'Warning' && message.includes('virt-launcher-web'),
      );
      await waitForPolls(fixture);
      for (const nadOptions of [{}, used])
        assert.equal(
          parseNadConfig(await fixture.waitForOutOfSync(WEB, 'UpdateWaitsForUsers', nadOptions)).vlanID,
          101,
        );
      fixture.assertNeverCreated(WEB, joining);

      await fixture.deletePod('virt-launcher-web', used.ns);
      for (const nadOptions of [{}, used, joining]) {
        await fixture.waitForVlan(WEB, 201, nadOptions);
        await fixture.waitForInSync(WEB, nadOptions);
        fixture.assertNeverDeleted(WEB, nadOptions);
      }
    },
  );

  scenario(
    'get a new mtu when unused, and are created in a new namespace immediately if no update is pending',
    async (fixture) => {
      const joining = { ns: await fixture.createNamespace('joining') };
      await fixture.startWithEpgs({ [WEB]: 101, [DB]: 102 }, buildLocalnetInput());
      await fixture.cluster.createVm(fixture.ns, 'db', computeNadName(DB), 'VirtualMachineInstance');
      fixture.fabric.annotate(DB, 'cno-namespace', `${fixture.ns},${joining.ns}`);
      await fixture.waitForInSync(DB, joining);
      await fixture.restartDaemon(
        buildLocalnetInput({ bridge_nad_config_file: fixture.workspace.write('options.yaml', 'mtu: 9000') }),
      );
      await fixture.waitForNad(WEB, {}, (nad) => parseNadConfig(nad).mtu === 9000);
      assert.equal(parseNadConfig(await fixture.waitForOutOfSync(DB, 'UpdateWaitsForUsers', joining)).mtu, 1500);
    },
  );

  scenario(
    'are updated under a stopped VM, but not if an orphaned NAD of the network would then differ',
    async (fixture) => {
      const orphaned = { ns: await fixture.createNamespace('left') };
      fixture.publishEpg(DB, 102, { ns: `${fixture.ns},${orphaned.ns}` });
      await fixture.startWithEpgs({ [WEB]: 101 }, buildLocalnetInput());
      await fixture.waitForNad(DB, orphaned);
      await fixture.cluster.createVm(fixture.ns, 'web', computeNadName(WEB));
      await fixture.cluster.createVm(orphaned.ns, 'db', computeNadName(DB));
      fixture.fabric.annotate(DB, 'cno-namespace', fixture.ns);
      await fixture.waitForOutOfSync(DB, 'NamespaceAnnotationModified', orphaned);
      fixture.fabric.attach(AAEP, DB, 202);
      fixture.fabric.attach(AAEP, WEB, 201);
      await fixture.waitForVlan(WEB, 201);
      assert.equal(parseNadConfig(await fixture.waitForOutOfSync(DB, 'UpdateWaitsForUsers')).vlanID, 102);
      await fixture.cluster.call('DELETE', paths.VirtualMachine(orphaned.ns, 'db'));
      await Promise.all([fixture.waitForDeletion(DB, orphaned), fixture.waitForVlan(DB, 202)]);
    },
  );
});

describe('a bridge NAD', () => {
  scenario(
    'stays a plugin chain if edited into one, has its VLAN updated in the chain, and has vlanTrunk removed',
    async (fixture) => {
      await fixture.startWithEpgs({ [WEB]: 101, [DB]: 102 });
      const patchConfig = (epg, config) =>
        fixture.cluster.call('PATCH', fixture.getNadPath(epg), { spec: { config: JSON.stringify(config) } });
      const { cniVersion, name, ...bridge } = parseNadConfig(fixture.getNad(WEB));
      const [tuning, vlanTrunk, originalConfig] = [
        { type: 'tuning', mac: '02:00:00:00:00:01' },
        [{ id: 7 }],
        parseNadConfig(fixture.getNad(DB)),
      ];
      await patchConfig(WEB, { cniVersion, name, plugins: [{ ...bridge, vlanTrunk }, tuning] });
      await patchConfig(DB, { ...originalConfig, mtu: 1400, vlanTrunk });
      fixture.fabric.attach(AAEP, WEB, 201);
      const chain = await fixture.waitForNad(WEB, {}, (nad) => getAnnotations(nad).vlan === '201');
      assert.deepEqual(parseNadConfig(chain), { cniVersion, name, plugins: [{ ...bridge, vlan: 201 }, tuning] });
      await fixture.waitForNad(DB, {}, (nad) => parseNadConfig(nad).mtu === 1400 && !parseNadConfig(nad).vlanTrunk);
    },
  );
});

describe('a change of network_type', () => {
  for (const [from, to, type] of [
    [{}, buildLocalnetInput(), OVN],
    [buildLocalnetInput(), {}, 'bridge'],
  ]) {
    scenario(
      `to ${type} rewrites an unused NAD in place, and a used one after its consumer is deleted`,
      async (fixture) => {
        await fixture.startWithEpgs({ [WEB]: 101, [DB]: 102 }, from);
        const originalConfig = fixture.getNad(DB).spec.config;
        await fixture.createLauncherPod('virt-launcher-db', DB);
        await fixture.restartDaemon(to, () => fixture.publishEpg('Prod/shop/new', 103));
        const created = await fixture.waitForNad('Prod/shop/new');
        const rewritten = await fixture.waitForNad(WEB, {}, isOfType(type));
        assert.deepEqual(Object.keys(parseNadConfig(rewritten)).sort(), Object.keys(parseNadConfig(created)).sort());
        assert.equal((await fixture.waitForOutOfSync(DB, 'UpdateWaitsForUsers')).spec.config, originalConfig);
        await fixture.deletePod('virt-launcher-db');
        await fixture.waitForNad(DB, {}, isOfType(type));
        for (const epg of [WEB, DB]) fixture.assertNeverDeleted(epg);
      },
    );
  }
});

describe('bridge_resource', () => {
  scenario("names the NAD's own bridge, whether in use or not, and is removed when disabled", async (fixture) => {
    const waitForResourceName = (name) =>
      Promise.all(
        [WEB, DB].map((epg) => fixture.waitForNad(epg, {}, (nad) => getAnnotations(nad)[RESOURCE_NAME] === name)),
      );
    await fixture.startWithEpgs({ [WEB]: 101, [DB]: 102 }, { vmm_lite_config: { bridge_resource: true } });
    await waitForResourceName('bridge.network.kubevirt.io/br-vm');
    await fixture.createLauncherPod('virt-launcher-db', DB);

    await fixture.restartDaemon({ vmm_lite_config: { bridge_resource: true, bridge_name: 'br-new' } });
    await fixture.waitForProblem(WEB, 'BridgeMismatch');
    await waitForResourceName('bridge.network.kubevirt.io/br-vm');
    await fixture.restartDaemon({
      vmm_lite_config: { bridge_resource: true, bridge_name: 'br-new', replaces_bridge: 'br-vm' },
    });
    for (const nad of await waitForResourceName('bridge.network.kubevirt.io/br-new'))
      assert.equal(parseNadConfig(nad).bridge, 'br-new');
    await fixture.restartDaemon({ vmm_lite_config: { bridge_name: 'br-new' } });
    await waitForResourceName(undefined);
    await fixture.restartDaemon({ vmm_lite_config: { bridge_resource: true, bridge_name: 'br-new' } });
    await waitForResourceName('bridge.network.kubevirt.io/br-new');

    for (const epg of [WEB, DB]) fixture.fabric.detach(AAEP, epg);
    await Promise.all([fixture.waitForDeletion(WEB), fixture.waitForOutOfSync(DB, 'AaepEpgDetached')]);
    fixture.assertNeverDeleted(DB);
  });
});
