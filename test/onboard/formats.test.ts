import assert from 'node:assert/strict';
import { parse } from 'yaml';
import { formatNac, listAdoptedObjects } from '../../src/commands/onboard/formats/nac.ts';
import { formatTerraform } from '../../src/commands/onboard/formats/terraform.ts';
import { toAaepDn } from '../../src/sandbox/apic/distinguished-names.ts';
import { applyWave, captureFabricState, createOnboardFabric, getNamespaceAnnotation, planTestWave } from './fixture.ts';
import { applyResources, destroyResources, parseResources } from './terraform-model.ts';

const [WEB, DB] = ['Prod/shop/web', 'Prod/shop/db'];

describe('a wave in Terraform', () => {
  it('creates the same objects as the POST, and destroys only its namespaces', async () => {
    const [fabric, postedFabric] = [createOnboardFabric([DB, WEB]), createOnboardFabric([DB, WEB])];
    for (const each of [fabric, postedFabric]) each.annotate(WEB, 'cno-namespace', 'first');
    const wave = await planTestWave(fabric, { aaep: ['A', 'B'] });
    const hcl = formatTerraform(wave.change);
    applyResources(fabric, hcl);
    applyWave(postedFabric, wave);
    assert.deepEqual(captureFabricState(fabric), captureFabricState(postedFabric));

    destroyResources(fabric, hcl);
    postedFabric.annotate(WEB, 'cno-namespace', 'first');
    postedFabric.unannotate(DB, 'cno-namespace');
    assert.deepEqual(captureFabricState(fabric), captureFabricState(postedFabric));
    assert.equal(getNamespaceAnnotation(fabric, WEB), 'first');
  });

  it('creates a missing gen-default before its bindings', async () => {
    const { change } = await planTestWave(createOnboardFabric([WEB]), { aaep: ['A', 'B'] });
    const [bindingA, parent, bindingB] = parseResources(formatTerraform(change)).slice(-3);
    assert.equal(parent!.dn, 'uni/infra/attentp-B/gen-default');
    assert.deepEqual(
      [bindingA, bindingB].map(({ body }) => /depends_on += \[(.*)\]/.exec(body)?.[1]),
      [undefined, parent!.address],
    );
  });

  it('has different addresses for one EPG in two clusters', async () => {
    const addresses: string[] = [];
    for (const identifier of ['cno', 'east']) {
      const fabric = createOnboardFabric([DB, WEB]);
      fabric.annotate(DB, `${identifier}-namespace`, 'first');
      const { change } = await planTestWave(fabric, { aaep: ['B'], identifier });
      addresses.push(...parseResources(formatTerraform(change)).map(({ address }) => address));
    }
    assert.equal(new Set(addresses).size, 14);
  });

  it('can share a module with another wave planned from the same fabric state', async () => {
    const epgs = ['1/a/b.c', '1/a/b:c'];
    const waves = await Promise.all(
      epgs.map((epg) => planTestWave(createOnboardFabric(epgs), { aaep: ['B'], epg: [epg] })),
    );
    const addresses = waves
      .flatMap(({ change }) => parseResources(formatTerraform(change)))
      .map(({ address }) => address);
    assert.equal(new Set(addresses).size, 8);
  });

  it('includes the items for the inline lists of an EPG that Terraform manages', async () => {
    const fabric = createOnboardFabric([DB, WEB]);
    fabric.setEpg(WEB, { annotation: 'orchestrator:terraform' });
    assert.deepEqual(formatTerraform((await planTestWave(fabric)).change).match(/^# {3}.*/gm), [
      '#   relation_to_domains = [{ target_dn = "uni/phys-nodes" }]',
      '#   annotations = [{ key = "cno-namespace", value = "shop" }]',
    ]);
  });
});

describe('a wave in Nexus-as-Code', () => {
  const TERRAFORM = { annotation: 'orchestrator:terraform' };
  const parents: [string, string, RegExp][] = [
    ['fvTenant', 'uni/tn-Prod', /^tenant Prod /],
    ['fvAp', 'uni/tn-Prod/ap-shop', /^application profile Prod\/shop /],
    ['fvAEPg', 'uni/tn-Prod/ap-shop/epg-web', /^EPG Prod\/shop\/web /],
    ['infraAttEntityP', toAaepDn('A'), /^AAEP A /],
  ];
  function createManagedFabric() {
    const fabric = createOnboardFabric([DB, WEB]);
    for (const [cls, dn] of parents) fabric.put(cls, dn, TERRAFORM);
    fabric.attach('A', DB, 150, TERRAFORM);
    fabric.attach('elsewhere', DB, 150);
    fabric.enableInfraVlan('A', 3967);
    return fabric;
  }
  async function listAdopted(fabric, request = {}) {
    const { survey, change } = await planTestWave(fabric, { epg: [WEB], ...request });
    return listAdoptedObjects(survey, change);
  }

  it('adopts nothing if Terraform manages every parent and every other binding', async () =>
    assert.deepEqual(await listAdopted(createManagedFabric()), []));

  for (const [cls, dn, expectedDescription] of parents) {
    it(`would adopt an ${cls} that Terraform does not manage`, async () => {
      const fabric = createManagedFabric();
      fabric.put(cls, dn, { annotation: 'orchestrator:ansible' });
      const [description, ...others] = await listAdopted(fabric);
      assert.match(description!, expectedDescription);
      assert.deepEqual(others, []);
    });
  }

  it("would adopt the gen-default of another tool's binding, unless the wave binds nothing there", async () => {
    const fabric = createManagedFabric();
    fabric.attach('A', DB, 150, { annotation: '' });
    assert.deepEqual(await listAdopted(fabric), ["gen-default of AAEP A, with other tools' bindings of Prod/shop/db"]);
    fabric.attach('A', WEB, 151);
    assert.deepEqual(await listAdopted(fabric), []);
  });

  it('identifies parents only by name, quotes ambiguous strings, and lists a changed annotation as a manual edit', async () => {
    const fabric = createOnboardFabric(['010/no/1e3', WEB]);
    fabric.annotate(WEB, 'cno-namespace', 'first\nx: y');
    const text = formatNac((await planTestWave(fabric)).change);
    const buildTenant = (name, app, epg) => ({
      name,
      application_profiles: [{ name: app, endpoint_groups: [{ physical_domains: ['nodes'], ...epg }] }],
    });
    const buildBinding = (tenant, application_profile, endpoint_group, vlan) => ({
      tenant,
      application_profile,
      endpoint_group,
      vlan,
      mode: 'regular',
    });
    for (const version of ['1.1', '1.2'] as const) {
      assert.deepEqual(parse(text, { version }), {
        apic: {
          tenants: [
            buildTenant('010', 'no', { name: '1e3', tag_annotations: [{ key: 'cno-namespace', value: 'shop' }] }),
            buildTenant('Prod', 'shop', { name: 'web' }),
          ],
          access_policies: {
            aaeps: [
              {
                name: 'A',
                endpoint_groups: [buildBinding('010', 'no', '1e3', 100), buildBinding('Prod', 'shop', 'web', 101)],
              },
            ],
          },
        },
      });
    }
    assert.match(text, /^# Edit by hand: .* Prod\/shop\/web, set cno-namespace to "first\\nx: y,shop"/m);
  });
});
