import assert from 'node:assert/strict';
import { parse } from 'yaml';
import { toVmwareDomainDn } from '../../src/sandbox/apic/distinguished-names.ts';
import { runReconcileOnce } from '../support/commands.ts';
import { AAEP, DB, computeNadName, WEB } from '../support/nads.ts';
import { scenario } from '../support/scenario.ts';
import type { E2eFixture } from '../support/e2e-fixture.ts';

const exportMtv = (fixture: E2eFixture, ...args: string[]) =>
  fixture.runCli(['export', 'mtv', '-n', fixture.ns, '--source-provider', 'openshift-mtv/vcenter', ...args]);

const buildMapEntry = (portGroup: string, namespace: string, epg: string) => ({
  source: { name: portGroup },
  destination: { type: 'multus', namespace, name: computeNadName(epg) },
});

describe('vmm-lite export mtv', () => {
  scenario(
    'maps each port group to a NAD that the VMs may use, and gives a reason for each omitted EPG',
    async (fixture) => {
      const [shared, other] = [await fixture.createNamespace('shared'), await fixture.createNamespace('other')];
      fixture.fabric.addAaep('RACK2');
      fixture.publishEpg(WEB, 101, { ns: `${shared}, ${fixture.ns}` });
      fixture.publishEpg(DB, 102, { ns: `${other}, ${shared}` });
      fixture.publishEpg('Prod/shop/private', 103, { ns: other });
      fixture.publishEpg('Prod/shop/second', 101);
      fixture.publishEpg('Prod/shop/torn', 104);
      fixture.publishEpg('Prod/shop/torn', 204, { aaep: 'RACK2' });
      await fixture.createCiscoNad('Prod/shop/stale', 105);
      await fixture.createLauncherPod('vm-1', 'Prod/shop/stale');
      await fixture.cluster.setMonitoredAaeps(AAEP, 'RACK2');
      await runReconcileOnce(fixture);

      const { stdout, stderr, exit } = await exportMtv(fixture, '--global-namespaces', shared);
      assert.equal(exit, 0, stderr);
      const buildReference = (name: string) => ({ namespace: 'openshift-mtv', name });
      assert.deepEqual(parse(stdout), {
        apiVersion: 'forklift.konveyor.io/v1beta1',
        kind: 'NetworkMap',
        metadata: buildReference(`aci-${fixture.ns}`),
        spec: {
          provider: { source: buildReference('vcenter'), destination: buildReference('host') },
          map: [buildMapEntry('Prod|shop|db', shared, DB), buildMapEntry('Prod|shop|web', fixture.ns, WEB)],
        },
      });
      const reasons = [
        /^Warning: .* names are guessed.*No VMware domain/m,
        /^Excluded: 1 EPG not published to/m,
        /^Warning: Prod\/shop\/db: PartlyAttached/m,
        /^Warning: Prod\/shop\/web: PartlyAttached/m,
        /second: .*OverlappingVlan/,
        /stale: .*out of sync/,
        /torn: .*differ in vlan/,
        /^Note: MTV .* drops a VM's second NIC/m,
      ];
      assert.equal(stderr.trim().split('\n').length, reasons.length);
      for (const reason of reasons) assert.match(stderr, reason);
    },
  );

  scenario('accepts another delimiter and provider, and maps no name that matches two EPGs', async (fixture) => {
    const empty = await exportMtv(fixture);
    assert.deepEqual([empty.exit, empty.stdout], [1, '']);
    await fixture.createCiscoNad(WEB, 101);
    await fixture.createCiscoNad('a_b/c/d', 102);
    await fixture.createCiscoNad('a/b_c/d', 103);
    const { stdout, stderr } = await exportMtv(
      fixture,
      '--delimiter',
      '_',
      '--destination-provider',
      'mtv/there',
      '-o',
      'json',
    );
    const { provider, map } = JSON.parse(stdout).spec;
    assert.deepEqual(provider.destination, { namespace: 'mtv', name: 'there' });
    assert.deepEqual(map, [buildMapEntry('Prod_shop_web', fixture.ns, WEB)]);
    assert.equal(stderr.match(/a_b_c_d matches/g)?.length, 2);
  });

  scenario('maps no NAD that MTV would reject', async (fixture) => {
    await fixture.cluster.createNamespace('openshift-cnv');
    fixture.addCleanup(() => fixture.cluster.removeNamespace('openshift-cnv'));
    await fixture.createCiscoNad(WEB, 101, { ns: 'default' });
    fixture.addCleanup(() => fixture.cluster.tryCall('DELETE', fixture.getNadPath(WEB, { ns: 'default' })));
    await fixture.createCiscoNad(DB, 102, { ns: 'openshift-cnv' });
    assert.deepEqual(parse((await exportMtv(fixture)).stdout).spec.map, [
      buildMapEntry('Prod|shop|web', 'default', WEB),
    ]);
  });

  scenario('maps the port groups of a VMware domain by their actual names', async (fixture) => {
    const [vds, secondDomain] = [
      fixture.fabric.addDomain(toVmwareDomainDn('vds'), undefined, { delimiter: '_' }),
      toVmwareDomainDn('second'),
    ];
    fixture.fabric.addDomain(secondDomain);
    const [customDelimiter, otherDomain, attributeBased, unbound] = [
      'Prod/shop/own',
      'Prod/shop/away',
      'Prod/shop/sorted',
      'Prod/shop/unbound',
    ] as const;
    for (const [index, epg] of [WEB, DB, customDelimiter, otherDomain, attributeBased].entries())
      fixture.publishEpg(epg, 101 + index);
    fixture.fabric.addEpg(unbound, { 'cno-namespace': fixture.ns }, { domains: [vds] });
    for (const epg of ['Fin/a/b', 'Fin/a/c']) fixture.fabric.addEpg(epg, {}, { domains: [vds] });
    fixture.fabric.linkEpg(WEB, vds);
    fixture.fabric.linkEpg(WEB, secondDomain, { customEpgName: 'Not this one' });
    fixture.fabric.linkEpg(DB, vds, { customEpgName: 'Shop: "Database"' });
    fixture.fabric.linkEpg(customDelimiter, vds, { delimiter: '~' });
    fixture.fabric.linkEpg(otherDomain, secondDomain);
    fixture.fabric.linkEpg(attributeBased, vds);
    fixture.fabric.setEpg(attributeBased, { isAttrBasedEPg: 'yes' });
    await fixture.cluster.setMonitoredAaeps(AAEP);
    await runReconcileOnce(fixture);

    const { stdout, stderr } = await exportMtv(fixture, '--vmm-domain', 'vds');
    const expected = [
      buildMapEntry('Shop: "Database"', fixture.ns, DB),
      buildMapEntry('Prod~shop~own', fixture.ns, customDelimiter),
      buildMapEntry('Prod_shop_web', fixture.ns, WEB),
    ];
    assert.deepEqual(parse(stdout).spec.map, expected);
    assert.match(
      stderr,
      /^Excluded: 2 EPGs .*\n.*away: It has no port group.*\n.*sorted: It has no port group.*\n.*unbound: It is annotated.*\nNote: .*\n$/,
    );

    const misspelled = await exportMtv(fixture, '--vmm-domain', 'secnod');
    assert.deepEqual([misspelled.exit, misspelled.stdout], [1, '']);
    assert.match(misspelled.stderr, /Did you mean second\?/);
    assert.equal((await exportMtv(fixture, '--vmm-domain', 'vds', '--delimiter', '_')).exit, 2);
  });

  scenario(
    'detects the VMware domain, requires --vmm-domain only if there are several, and guesses only without APIC',
    async (fixture) => {
      const [vds, secondDomain] = ['vds', 'second'].map((name) => fixture.fabric.addDomain(toVmwareDomainDn(name)));
      fixture.fabric.addEpg(WEB);
      fixture.fabric.linkEpg(WEB, vds!, { customEpgName: 'Web' });
      await fixture.createCiscoNad(WEB, 101);
      assert.deepEqual(parse((await exportMtv(fixture)).stdout).spec.map, [buildMapEntry('Web', fixture.ns, WEB)]);

      fixture.fabric.linkEpg(WEB, secondDomain!);
      const ambiguous = await exportMtv(fixture);
      assert.deepEqual([ambiguous.exit, ambiguous.stdout], [2, '']);
      assert.match(ambiguous.stderr, /second, vds.*--vmm-domain/);

      await fixture.site.stop();
      const guessed = await exportMtv(fixture);
      assert.deepEqual(parse(guessed.stdout).spec.map, [buildMapEntry('Prod|shop|web', fixture.ns, WEB)]);
      assert.match(guessed.stderr, /names are guessed.*APIC cannot be read/);
      assert.equal((await exportMtv(fixture, '--vmm-domain', 'vds')).exit, 3);
    },
  );
});
