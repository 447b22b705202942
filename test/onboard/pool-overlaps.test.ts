import assert from 'node:assert/strict';
import { loadExportedFabric } from '../../src/observe/apic-export/source.ts';
import { toPhysicalDomainDn } from '../../src/sandbox/apic/distinguished-names.ts';
import { Workspace } from '../../src/sandbox/workspace.ts';
import { exportFabric } from './apic-export-fixture.ts';
import { applyWave, buildPlanFile, createOnboardFabric, NODES_DOMAIN, planTestWave } from './fixture.ts';

const [API, DB, WEB] = ['Prod/shop/api', 'Prod/shop/db', 'Prod/shop/web'];
const LEGACY_DOMAIN = toPhysicalDomainDn('legacy');

/** The nodes' pool is 100-199. `WEB` also has a domain whose pool is 50 to `lastVlan`, and that no AAEP has. */
function createOverlappingFabric({ validateOverlappingVlans = 'no', lastVlan = 149 } = {}) {
  const fabric = createOnboardFabric([API, DB, WEB]);
  fabric.put('infraSetPol', 'uni/infra/settings', { validateOverlappingVlans });
  fabric.linkEpg(WEB, fabric.addDomain(LEGACY_DOMAIN, fabric.addPool('legacy', [[50, lastVlan]])));
  return fabric;
}

const listVlans = async (fabric, request = {}) => (await planTestWave(fabric, request)).steps.map(({ vlan }) => vlan);

describe("a pool that overlaps the pool of an EPG's other domain", () => {
  it('blocks only that EPG if the fabric validates overlaps, also in an export', async () => {
    const fabric = createOverlappingFabric({ validateOverlappingVlans: 'yes' });
    const workspace = new Workspace();
    const source = await loadExportedFabric(
      workspace.write('export.json', JSON.stringify(exportFabric(fabric))),
    ).finally(() => workspace.close());
    for (const request of [{}, { source }]) {
      const { epgs } = (await planTestWave(fabric, request)).report;
      assert.deepEqual(
        epgs.map(({ state }) => state),
        ['needs-changes', 'needs-changes', 'blocked'],
      );
      assert.match(epgs[2]!.reason!, /nodes overlaps the pool legacy of its domain uni\/phys-legacy in VLAN 100-149/);
    }
  });

  it('does not block an EPG that has both domains already', async () => {
    const fabric = createOverlappingFabric({ validateOverlappingVlans: 'yes' });
    fabric.linkEpg(WEB, NODES_DOMAIN);
    assert.equal((await planTestWave(fabric)).change.epgs.length, 3);
  });

  it('is no overlap if both domains share the pool', async () => {
    const fabric = createOverlappingFabric({ validateOverlappingVlans: 'yes' });
    fabric.addDomain(LEGACY_DOMAIN, 'uni/infra/vlanns-[nodes]-static');
    assert.deepEqual(await listVlans(fabric), [100, 101, 102]);
  });

  it('otherwise yields a VLAN outside the overlap, whichever waves are applied first', async () => {
    const fabric = createOverlappingFabric();
    assert.deepEqual(await listVlans(fabric), [100, 101, 150]);
    for (const epg of [API, WEB]) {
      applyWave(fabric, await planTestWave(fabric, { epg: [epg] }));
      assert.deepEqual(await listVlans(fabric), [100, 101, 150]);
    }
  });

  it("yields a VLAN outside the overlap if VLANs are too few, or the plan uses the EPG's own", async () => {
    const fabric = createOverlappingFabric();
    assert.deepEqual(await listVlans(fabric, { epg: [DB, WEB], vlans: new Set([149, 150]) }), [149, 150]);
    assert.deepEqual(await listVlans(fabric, { plan: buildPlanFile(`${DB},,150`, `${WEB},,`) }), [150, 151]);
  });

  it("does not reuse a static port's VLAN inside the overlap", async () => {
    const fabric = createOverlappingFabric();
    fabric.addStaticPort(WEB, 120);
    assert.deepEqual(await listVlans(fabric, { epg: [WEB] }), [150]);
  });

  it('yields a warning if every VLAN is inside the overlap', async () => {
    const { steps, report } = await planTestWave(createOverlappingFabric({ lastVlan: 300 }), { epg: [WEB] });
    assert.deepEqual([steps[0]!.vlan, steps[0]!.blocker], [100, undefined]);
    assert.match(report.warnings.join('\n'), /^Prod\/shop\/web: .*legacy.*vPC peers/m);
  });
});
