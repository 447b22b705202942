import assert from 'node:assert/strict';
import { findOptionConflicts } from '../../src/model/options.ts';
import type { SandboxNad } from '../../src/sandbox/kube/cluster.ts';
import { AAEP, getAnnotations, parseNadConfig, DB, WEB } from '../support/nads.ts';
import { SETUP_TIMEOUT_MS, getSharedControlPlane, getSharedCredentials } from '../support/scenario.ts';
import { E2eFixture } from '../support/e2e-fixture.ts';
import { Kernel } from './kernel.ts';
import { type Guest, Network } from './network.ts';
import { installKernel, PLUGINS } from './programs.ts';

const LEDGER = 'Fin/books/ledger';
const IPAM = { type: 'static', addresses: [{ address: '198.51.100.2/24', gateway: '198.51.100.1' }] };

/** Excludes `macspoofchk`, which requires nft. */
const OPTIONS = Object.entries({
  ipam: IPAM,
  isGateway: true,
  isDefaultGateway: true,
  forceAddress: true,
  ipMasq: true,
  ipMasqBackend: 'nftables',
  hairpinMode: true,
  promiscMode: true,
  enabledad: true,
  disableContainerInterface: true,
  portIsolation: true,
});

/** Returns NADs that the built daemon wrote to a real API server. Their VLANs are verified only with real frames. */
async function writeNads() {
  const fixture = await new E2eFixture(await getSharedControlPlane(), await getSharedCredentials()).open();
  try {
    await fixture.startWithEpgs({ [WEB]: 101, [DB]: 4094 });
    const [web, db] = [await fixture.waitForNad(WEB), await fixture.waitForNad(DB)];
    fixture.fabric.attach(AAEP, WEB, 201);
    const moved = await fixture.waitForNad(WEB, {}, (nad) => getAnnotations(nad).vlan === '201');
    await fixture.restartDaemon({
      vmm_lite_config: { bridge_nad_config_file: fixture.workspace.write('options.yaml', 'mtu: 9000') },
    });
    const jumbo = await fixture.waitForNad(WEB, {}, (nad) => parseNadConfig(nad).mtu === 9000);

    await fixture.createLauncherPod('virt-launcher-db', DB);
    fixture.fabric.detach(AAEP, DB);
    fixture.fabric.addEpg(LEDGER);
    fixture.fabric.attach(AAEP, LEDGER, 4094);
    const fenced = await fixture.waitForNad(DB, {}, (nad) => 'aci-former-bridge' in getAnnotations(nad));
    fixture.fabric.detach(AAEP, LEDGER);
    const lifted = await fixture.waitForNad(DB, {}, (nad) => !('aci-former-bridge' in getAnnotations(nad)));
    fixture.fabric.setEpg(WEB, { pcEnfPref: 'enforced' });
    const isolated = await fixture.waitForNad(WEB, {}, (nad) => 'aci-isolated' in getAnnotations(nad));
    return { web, db, moved, jumbo, fenced, lifted, isolated };
  } finally {
    await fixture.close();
  }
}

const getConfigText = (nad: SandboxNad) => nad.spec.config;
const overrideConfig = (nad: SandboxNad, changes: object) => JSON.stringify({ ...parseNadConfig(nad), ...changes });

describe('NADs on the real bridge plugin', function () {
  this.timeout(SETUP_TIMEOUT_MS);
  let kernel: Kernel;
  let nads: Awaited<ReturnType<typeof writeNads>>;

  before(async () => {
    kernel = new Kernel(await installKernel());
    nads = await writeNads();
  });
  after(() => kernel?.stop());

  for (const [release, install] of Object.entries(PLUGINS)) {
    describe(`the ${release} release`, () => {
      let plugins: string;
      let network: Network;
      const assertEgressVlan = async (guest: Guest, vlan: number) =>
        assert.deepEqual(await network.listVlansAtLeaf(guest), [vlan]);

      before(async () => (plugins = await install()));
      beforeEach(async () => (network = await new Network(kernel, plugins).build()));
      afterEach(() => network.remove());

      it("sends a guest's frames up the uplink with its EPG's VLAN, and no other", async () => {
        await assertEgressVlan(await network.attach(getConfigText(nads.web)), 101);
        await assertEgressVlan(await network.attach(getConfigText(nads.db)), 4094);
      });

      it('lets a guest receive frames from its own EPG, but not from another NAD or VLAN 1', async () => {
        const [web, peer] = [
          await network.attach(getConfigText(nads.web)),
          await network.attach(getConfigText(nads.web)),
        ];
        const [db, dbPeer] = [
          await network.attach(getConfigText(nads.db)),
          await network.attach(getConfigText(nads.db)),
        ];
        const [server, untagged] = [await network.addServer(101), await network.addServer(1)];
        const leaky = await network.attach(overrideConfig(nads.web, { preserveDefaultVlan: true }));
        const guests = [web, peer, db, dbPeer, server, untagged, leaky];
        assert.deepEqual(await network.findReceivers(web, guests), [peer, server, leaky]);
        assert.deepEqual(await network.findReceivers(server, guests), [web, peer, leaky]);
        assert.deepEqual(await network.findReceivers(db, guests), [dbPeer]);
        assert.deepEqual(await network.findReceivers(untagged, guests), [leaky]);
      });

      it(`${release === 'old' ? 'leaks' : 'does not leak'} VLAN 1 without preserveDefaultVlan`, async () => {
        const withoutOption = await network.attach(overrideConfig(nads.web, { preserveDefaultVlan: undefined }));
        const leaky = await network.attach(overrideConfig(nads.web, { preserveDefaultVlan: true }));
        const receivers = await network.findReceivers(await network.addServer(1), [withoutOption, leaky]);
        assert.deepEqual(receivers, release === 'old' ? [withoutOption, leaky] : [leaky]);
      });

      it('attaches nothing to a fenced NAD, and reports the reason', async () => {
        const before = await network.listInterfaces();
        const { guest, error } = await network.tryAttach(getConfigText(nads.fenced));
        assert.match(error ?? '', /fenced by vmm-lite: VLAN 4094 now belongs to another EPG/);
        assert.deepEqual(
          [await network.listInterfaces(), (await network.listInterfaces(guest)).includes('net1')],
          [before, false],
        );
        assert.equal(await network.detach(guest, getConfigText(nads.fenced)), undefined);
      });

      it('leaves an attachment from before the fence working, and deletes it', async () => {
        const before = await network.listInterfaces();
        const earlierGuest = await network.attach(getConfigText(nads.db));
        assert.ok((await network.tryAttach(getConfigText(nads.fenced))).error);
        await assertEgressVlan(earlierGuest, 4094);
        assert.equal(await network.detach(earlierGuest, getConfigText(nads.fenced)), undefined);
        assert.deepEqual(await network.listInterfaces(), before);
      });

      it('attaches to the VLAN again once the fence is lifted', async () => {
        assert.ok((await network.tryAttach(getConfigText(nads.fenced))).error);
        await assertEgressVlan(await network.attach(getConfigText(nads.lifted)), 4094);
      });

      it(`${release === 'old' ? 'does not isolate' : 'isolates'} the guests of an isolated EPG on one node`, async () => {
        const [one, two] = [
          await network.attach(getConfigText(nads.isolated)),
          await network.attach(getConfigText(nads.isolated)),
        ];
        const server = await network.addServer(201);
        assert.deepEqual(await network.findReceivers(one, [two, server]), release === 'old' ? [two, server] : [server]);
      });

      if (release === 'old') return;

      it('fails the VLAN tag assertion for a NAD with a wrong or missing VLAN', async () => {
        await assert.rejects(assertEgressVlan(await network.attach(overrideConfig(nads.web, { vlan: 102 })), 101), {
          actual: [102],
        });
        await assert.rejects(
          assertEgressVlan(await network.attach(overrideConfig(nads.web, { vlan: undefined })), 101),
          { actual: [1] },
        );
      });

      it('applies a changed VLAN to a new attachment only', async () => {
        const earlierGuest = await network.attach(getConfigText(nads.web));
        await assertEgressVlan(await network.attach(getConfigText(nads.moved)), 201);
        await assertEgressVlan(earlierGuest, 101);
      });

      it("gives the guest the NAD's MTU, and carries a frame of that size to the leaf", async () => {
        const server = await network.addServer(201);
        for (const [nad, mtu] of [[nads.moved, 1500] as const, [nads.jumbo, 9000] as const]) {
          const guest = await network.attach(getConfigText(nad));
          assert.equal((await network.getLink(guest)).mtu, mtu);
          assert.equal(await network.countFragments(guest, server, mtu), 0);
          assert.equal(await network.countFragments(guest, server, mtu + 1), 2);
        }
      });

      it('attaches to a misspelled bridge without an error, and no frame reaches the leaf', async () => {
        await assertEgressVlan(await network.attach(getConfigText(nads.web)), 101);
        assert.deepEqual(
          await network.listVlansAtLeaf(await network.attach(overrideConfig(nads.web, { bridge: 'br-mv' }))),
          [],
        );
      });

      it('fails for a gateway with an overlong bridge name exactly when vmm-lite predicts it', async () => {
        const options = { ipam: IPAM, isGateway: true, disableContainerInterface: false };
        for (const bridge of ['b'.repeat(10), 'b'.repeat(11)]) {
          const { error } = await network.tryAttach(overrideConfig(nads.db, { ...options, bridge }));
          const isPredictedToFail = findOptionConflicts(options, bridge).some(({ failsInPlugin }) => failsInPlugin);
          assert.deepEqual([error !== undefined, isPredictedToFail], [bridge.length > 10, bridge.length > 10], error);
        }
      });

      it("leaves the guest's link down, for KubeVirt to bring up", async () => {
        const isUp = async (config: string) => (await network.getLink((await network.tryAttach(config)).guest)).isUp;
        assert.equal(await isUp(getConfigText(nads.web)), false);
        assert.equal(await isUp(overrideConfig(nads.web, { disableContainerInterface: false })), true);
      });

      it('fails for exactly the options and option pairs that vmm-lite predicts', async () => {
        const pairs = OPTIONS.flatMap((first, index) =>
          OPTIONS.slice(index).map((second) => Object.fromEntries([first, second])),
        );
        const [failed, predicted]: string[][] = [[], []];
        // Masquerading runs iptables or nft.
        for (const options of pairs.filter(({ ipam, ipMasq }) => !(ipam && ipMasq))) {
          const name = Object.keys(options).join(' with ');
          const { error } = await network.tryAttach(
            overrideConfig(nads.web, { disableContainerInterface: false, ...options }),
          );
          if (error !== undefined) failed!.push(/"msg": "cannot /.test(error) ? name : `${name}: ${error}`);
          if (findOptionConflicts(options, 'br-vm').some((combination) => combination.failsInPlugin))
            predicted!.push(name);
        }
        assert.deepEqual(failed, predicted);
        assert.notDeepEqual(predicted, []);
      });
    });
  }
});
