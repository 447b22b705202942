import assert from 'node:assert/strict';
import { resolveNad, type NadSelector } from '../../src/commands/resolve/resolve.ts';
import { AAEP, DB, computeNadName, WEB } from '../support/nads.ts';
import { scenario } from '../support/scenario.ts';
import type { E2eFixture } from '../support/e2e-fixture.ts';
import { LOCALNET, openSession, runReconcileOnce, createTenantKubeconfig } from '../support/commands.ts';

const RESOURCE = 'k8s.v1.cni.cncf.io/resourceName';
const SHOP = { annotations: { 'cno-name': 'shop' } };

function runResolve(
  fixture: E2eFixture,
  by: NadSelector['by'],
  value: string,
  namespace = fixture.ns,
  { global = [''], as = fixture.kubeconfig, local = false } = {},
) {
  return resolveNad(openSession(fixture, {}, as), { by, value }, { namespace, globalNamespaces: global }, local);
}

const createUnmanagedNad = (
  fixture: E2eFixture,
  namespace: string,
  name: string,
  config: string,
  resource = 'sriov/a',
) => fixture.cluster.createNad({ namespace, name, annotations: { [RESOURCE]: resource } }, config);

describe('resolve', () => {
  scenario("finds a NAD by each property, and prefers the workload's own namespace", async (fixture) => {
    await fixture.createCiscoNad(WEB, 101, SHOP);
    await fixture.createCiscoNad(DB, 101, { ...SHOP, ns: await fixture.createNamespace('a'), options: { mtu: 9000 } });
    const expected = { namespace: fixture.ns, name: computeNadName(WEB), equivalents: [], warnings: [] };
    assert.deepEqual(await runResolve(fixture, 'custom name', 'shop'), expected);
    assert.deepEqual(await runResolve(fixture, 'EPG', WEB), expected);
    assert.deepEqual(await runResolve(fixture, 'VLAN', '101'), expected);
    await fixture.createCiscoNad(DB, 102, SHOP);
    await assert.rejects(runResolve(fixture, 'custom name', 'shop'), {
      exitCode: 1,
      message: /^2 NADs .* differ in vlan:/,
    });
  });

  scenario(
    'selects the first of equivalent NADs, managed or not, and warns about namespace isolation',
    async (fixture) => {
      const [a, b] = [await fixture.createNamespace('a'), await fixture.createNamespace('b')];
      await createUnmanagedNad(fixture, b, 'one', '{"name":"one","type":"sriov","ipam":{"a":1,"b":2}}');
      await createUnmanagedNad(fixture, a, 'two', '{ "ipam": {"b":2,"a":1}, "type": "sriov", "name": "two" }');
      const match = await runResolve(fixture, 'resource name', 'sriov/a');
      assert.deepEqual([match.namespace, match.name, match.equivalents], [a, 'two', [`${b}/one`]]);
      assert.match(match.warnings.join(), /isolation would deny/);
      assert.match(
        (await runResolve(fixture, 'resource name', 'sriov/a', fixture.ns, { global: [a] })).warnings.join(),
        /another team's network\. --local/,
      );
      assert.match(
        (await runResolve(fixture, 'resource name', 'sriov/a', fixture.ns, { global: [b] })).warnings.join(),
        /allow .*\/one/,
      );
    },
  );

  scenario(
    'treats an empty or unparsable config as equivalent to no other, but accepts it as the only match',
    async (fixture) => {
      for (const [index, config] of ['', '{}', '{broken'].entries()) {
        const resource = `sriov/${index}`;
        await createUnmanagedNad(fixture, fixture.ns, `first-${index}`, config, resource);
        assert.equal((await runResolve(fixture, 'resource name', resource)).name, `first-${index}`);
        await createUnmanagedNad(fixture, fixture.ns, `second-${index}`, config, resource);
        await assert.rejects(runResolve(fixture, 'resource name', resource), {
          exitCode: 1,
          message: /empty or cannot be parsed/,
        });
      }
    },
  );

  scenario('rejects NADs that differ only in their resource name', async (fixture) => {
    await fixture.createCiscoNad(WEB, 101);
    await fixture.createCiscoNad(DB, 101, { annotations: { [RESOURCE]: 'bridge.network.kubevirt.io/br-vm' } });
    await assert.rejects(runResolve(fixture, 'VLAN', '101'), /differ in k8s.v1.cni.cncf.io\/resourceName:/);
  });

  scenario("treats one EPG's localnet NADs in several namespaces as equivalent", async (fixture) => {
    const [a, b] = [await fixture.createNamespace('a'), await fixture.createNamespace('b')];
    fixture.publishEpg(WEB, 101, { ns: `${a},${b}` });
    await fixture.cluster.setMonitoredAaeps(AAEP);
    await runReconcileOnce(fixture, { vmm_lite_config: LOCALNET });
    assert.deepEqual((await runResolve(fixture, 'VLAN', '101')).equivalents, [`${b}/${computeNadName(WEB)}`]);
  });

  scenario(
    'does not fall back to another namespace if the local NAD is out of sync, or with --local',
    async (fixture) => {
      const financeNamespace = await fixture.createNamespace('fin');
      await fixture.createCiscoNad(DB, 102, { ...SHOP, ns: financeNamespace });
      const otherNamespaceMatch = await runResolve(fixture, 'custom name', 'shop');
      assert.equal(otherNamespaceMatch.namespace, financeNamespace);
      assert.match(otherNamespaceMatch.warnings.join(), /\(EPG Prod\/shop\/db\) may be another team's/);
      const message = new RegExp(`^No NAD in ${fixture.ns} has the custom name shop`);
      await assert.rejects(runResolve(fixture, 'custom name', 'shop', fixture.ns, { local: true }), {
        exitCode: 1,
        message,
      });

      const outOfSyncAnnotations = {
        ...SHOP.annotations,
        'aci-sync-status': 'out-of-sync',
        'aci-sync-reason': 'EpgDeleted',
      };
      await fixture.createCiscoNad(WEB, 101, { annotations: outOfSyncAnnotations });
      const outOfSyncPattern = new RegExp(`${fixture.ns}/${computeNadName(WEB)}: out of sync \\(EpgDeleted\\)`);
      await assert.rejects(runResolve(fixture, 'custom name', 'shop'), { exitCode: 1, message: outOfSyncPattern });
    },
  );

  scenario("prefers a binding's own NAD to a rebound one, and never returns a fenced one", async (fixture) => {
    const { metadata, spec } = await fixture.createCiscoNad(WEB, 101, SHOP);
    const createReboundNad = (name: string, mtu: number) =>
      fixture.cluster.createNad(
        { namespace: fixture.ns, name, annotations: { ...metadata.annotations, 'aci-passed-from': 'Old' } },
        JSON.stringify({ ...JSON.parse(spec.config), name, mtu }),
      );
    await createReboundNad('a-tuned', 9000);
    assert.equal((await runResolve(fixture, 'EPG', WEB)).name, computeNadName(WEB));
    await fixture.cluster.call('DELETE', fixture.getNadPath(WEB));
    assert.equal((await runResolve(fixture, 'EPG', WEB)).name, 'a-tuned');
    await createReboundNad('b-tuned', 1400);
    await assert.rejects(runResolve(fixture, 'EPG', WEB), /differ in mtu/);

    await fixture.createCiscoNad(DB, 102, {
      options: { bridge: 'fenced by vmm-lite: VLAN 102 now belongs to another EPG' },
    });
    await assert.rejects(runResolve(fixture, 'VLAN', '102'), { exitCode: 1, message: /: fenced \(VlanReassigned\)/ });
  });

  scenario('lists near matches if no NAD matches', async (fixture) => {
    await fixture.createCiscoNad(WEB, 101, SHOP);
    const outOfSyncAnnotations = {
      'cno-name': 'db',
      'aci-sync-status': 'out-of-sync',
      'aci-sync-reason': 'EpgDeleted',
    };
    await fixture.createCiscoNad(DB, 102, { annotations: outOfSyncAnnotations });
    await assert.rejects(runResolve(fixture, 'custom name', 'db'), {
      exitCode: 1,
      message: /out of sync \(EpgDeleted\)/,
    });
    await assert.rejects(runResolve(fixture, 'custom name', 'shpo'), { exitCode: 1, message: /Did you mean shop\?/ });
    await assert.rejects(runResolve(fixture, 'custom name', WEB), /For an EPG, use --epg/);
    await assert.rejects(runResolve(fixture, 'VLAN', '103'), /VLAN 103\.\nFound instead: 101\./);
  });

  scenario('does not treat a failed list request as no match', async (fixture) => {
    await fixture.createCiscoNad(WEB, 101, SHOP);
    const as = await createTenantKubeconfig(fixture);
    assert.equal((await runResolve(fixture, 'custom name', 'shop', fixture.ns, { as })).name, computeNadName(WEB));
    await assert.rejects(runResolve(fixture, 'custom name', 'db', fixture.ns, { as }), {
      exitCode: 1,
      message: /do not have permission to list the NADs of all/,
    });
    fixture.gateway.fault = () => 404;
    await assert.rejects(runResolve(fixture, 'custom name', 'shop'), {
      exitCode: 1,
      message: /does not serve the NAD API/,
    });
    for (const fault of ['reset', 401, 500] as const) {
      fixture.gateway.fault = () => fault;
      await assert.rejects(runResolve(fixture, 'custom name', 'shop'), { exitCode: 3 });
    }
  });
});
