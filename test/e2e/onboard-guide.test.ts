import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { toPhysicalDomainDn, toVmwareDomainDn } from '../../src/sandbox/apic/distinguished-names.ts';
import { applyPost } from '../../src/sandbox/apic/post.ts';
import { readDocSection } from '../install/manual.ts';
import { runReconcileOnce } from '../support/commands.ts';
import { createArchive, exportFabric, formatXml } from '../onboard/apic-export-fixture.ts';
import { captureFabricState, getBoundVlans } from '../onboard/fixture.ts';
import { AAEP, DB, computeNadName, WEB } from '../support/nads.ts';
import { scenario } from '../support/scenario.ts';
import type { E2eFixture } from '../support/e2e-fixture.ts';

const PAGE = 'migrating-vms.md';

const runSection = (
  fixture: E2eFixture,
  heading: string,
  env: object = { VMM_LITE_CONFIG: fixture.site.writeInput() },
) => readDocSection(PAGE, heading).runCommands(fixture, { linePattern: /^vmm-lite/, env });

describe('the guide to two clusters on one fabric', () => {
  scenario("publishes and withdraws the second cluster's network, and keeps the first cluster's", async (fixture) => {
    const { fabric, workspace } = fixture;
    const readStep = (stepNumber: number) => readDocSection('guides/two-clusters.md', stepNumber);
    const env = { VMM_LITE_CONFIG: fixture.site.writeInput(readStep(1).yaml[0], 'east.yaml') };
    const runStep = (stepNumber: number) => readStep(stepNumber).runCommands(fixture, { env });
    const postFile = (file: string) => applyPost(fabric, 'uni', JSON.parse(readFileSync(workspace.path(file), 'utf8')));
    await fixture.cluster.createNamespace((fixture.ns = 'shop'));
    fixture.addCleanup(() => fixture.cluster.removeNamespace('shop'));
    fixture.addCleanup(() => fixture.cluster.call('DELETE', '/api/v1/namespaces/shop/events'));
    fixture.publishEpg(WEB, 101);
    await fixture.cluster.setMonitoredAaeps(AAEP);
    fixture.startDaemon(readStep(1).yaml[0]);
    const initialState = captureFabricState(fabric);

    await runStep(2);
    postFile('web.json');
    await fixture.waitForVlan(WEB, 101);
    for (const stepNumber of [3, 4]) await runStep(stepNumber);
    postFile('undo.json');
    await runStep(5);
    assert.deepEqual(captureFabricState(fabric), initialState);
  });
});

describe('the guide to migrating VMs', () => {
  scenario(
    'goes from an export to NADs and a NetworkMap, leaves the VMware domain, and rolls back',
    async (fixture) => {
      const { fabric, workspace } = fixture;
      const readWorkspaceFile = (file: string) => readFileSync(workspace.path(file), 'utf8');
      const vds = fabric.addDomain(toVmwareDomainDn('vds'));
      fabric.deleteAaep(AAEP);
      fabric.addAaep(AAEP, {
        domains: [fabric.addDomain(toPhysicalDomainDn('ocp'), fabric.addPool('ocp', [[100, 299]]))],
        bare: true,
      });
      for (const epg of [WEB, DB, 'Fin/ledger/db']) fabric.addEpg(epg, {}, { domains: [vds] });

      workspace.write(
        'export.tar.gz',
        (await createArchive({ 'ce2_daily_1.xml': formatXml(exportFabric(fabric)) })) as never,
      );
      const assessment = await runSection(fixture, '1. Assess', { KUBECONFIG: fixture.kubeconfig });
      assert.ok(assessment.includes(readDocSection(PAGE, '1. Assess').outputBlocks[0]!), assessment);
      assert.deepEqual([...fixture.apic.requests, ...fixture.gateway.requests], []);

      await fixture.cluster.setMonitoredAaeps(AAEP);
      await runSection(fixture, '2. Plan');
      workspace.write('plan.csv', readWorkspaceFile('plan.csv').replace('web,shop,102', 'web,shop,240'));
      await runSection(fixture, '3. Apply');
      applyPost(fabric, 'uni', JSON.parse(readWorkspaceFile('wave.json')));
      assert.deepEqual(getBoundVlans(fabric), { [`${AAEP} ${DB}`]: 101, [`${AAEP} ${WEB}`]: 240 });

      await fixture.cluster.createNamespace('shop');
      fixture.addCleanup(() => fixture.cluster.removeNamespace('shop'));
      await runReconcileOnce(fixture);
      assert.match(await runSection(fixture, '4. Check'), /2 EPGs: 2 ready/);
      await runSection(fixture, '5. Map');
      const { metadata, spec } = parse(readWorkspaceFile('map.yaml'));
      assert.deepEqual(
        [metadata.name, spec.map.map(({ destination }) => destination.name)],
        ['aci-shop', [computeNadName(DB), computeNadName(WEB)]],
      );
      assert.ok((await runSection(fixture, '6. Migrate')).includes(computeNadName(WEB)));

      for (const epg of [WEB, DB]) fabric.unlinkEpg(epg, vds);
      assert.match(await runSection(fixture, '7. Leave the VMware domain'), /2 EPGs: 2 ready/);
      await runSection(fixture, 'Reverting a wave');
      applyPost(fabric, 'uni', JSON.parse(readWorkspaceFile('undo.json')));
      assert.deepEqual([Object.keys(getBoundVlans(fabric)).length, fabric.listByClass('tagAnnotation')], [2, []]);
      await runSection(fixture, 'Removing its bindings');
      applyPost(fabric, 'uni', JSON.parse(readWorkspaceFile('unbind.json')));
      assert.deepEqual(getBoundVlans(fabric), {});
    },
  );
});
