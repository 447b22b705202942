import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { loadExportedFabric } from '../../src/observe/apic-export/source.ts';
import { SimulatedFabric } from '../../src/sandbox/apic/fabric.ts';
import { applyPost } from '../../src/sandbox/apic/post.ts';
import { Workspace } from '../../src/sandbox/workspace.ts';
import { createArchive, formatXml } from './apic-export-fixture.ts';
import { applyWave, getBoundVlans, planTestWave } from './fixture.ts';

const WAVE = { vmmDomain: 'B12-CEDAR_vds', aaep: ['B12DELTA_aaep'], namespace: 'vms-{tenant}' };

function loadRealFabric() {
  const readInput = (name: string) =>
    JSON.parse(readFileSync(new URL(`../../../shared/inputs/apic/${name}`, import.meta.url), 'utf8'));
  const [fabric, files] = [new SimulatedFabric(), [readInput('fabric-export.json'), readInput('access-policies.json')]];
  for (const file of files) applyPost(fabric, 'uni', file);
  return { fabric, files };
}

describe('onboarding a real fabric', () => {
  const workspace = new Workspace();
  after(() => workspace.close());

  it('starts from a simulator that has loaded the entire export', () => {
    const { fabric } = loadRealFabric();
    assert.equal(fabric.listByClass('fvAEPg').length, 340);
    assert.ok(fabric.listByClass('fvRsBd').filter(({ attrs }) => attrs.state === 'formed').length > 300);
  });

  for (const [type, serialize] of Object.entries({ json: JSON.stringify, xml: formatXml })) {
    it(`plans the same wave for its 324 EPGs from a ${type} export as from the live fabric`, async () => {
      const { fabric, files } = loadRealFabric();
      const archive = await createArchive(
        Object.fromEntries(files.map((file, index) => [`ce2_daily_${index + 1}.${type}`, serialize(file)])),
      );
      const source = await loadExportedFabric(workspace.write('export.tar.gz', archive as never));
      const [live, exported] = [await planTestWave(fabric, WAVE), await planTestWave(fabric, { ...WAVE, source })];
      // Nexus Dashboard Orchestrator owns one of them.
      assert.deepEqual([live.report.epgs.length, live.change.epgs.length], [324, 323]);
      assert.deepEqual([exported.report.epgs, exported.change], [live.report.epgs, live.change]);
    });
  }

  it('allocates a unique VLAN to each EPG of six tenant waves printed from the same fabric state', async () => {
    const { fabric } = loadRealFabric();
    const waves = await Promise.all(
      [1, 2, 3, 4, 5, 6].map((tenantNumber) => planTestWave(fabric, { ...WAVE, epg: [`CEDAR${tenantNumber}/*/*`] })),
    );
    for (const wave of waves.reverse()) applyWave(fabric, wave);
    const vlans = Object.entries(getBoundVlans(fabric)).filter(([binding]) => /^B12DELTA_aaep CEDAR\d\//.test(binding));
    assert.equal(vlans.length, waves.flatMap(({ steps }) => steps).length);
    assert.equal(new Set(vlans.map(([, vlan]) => vlan)).size, vlans.length);
  });
});
