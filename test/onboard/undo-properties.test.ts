import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import { parse } from 'yaml';
import { formatPlaybook } from '../../src/commands/onboard/formats/ansible.ts';
import { formatNac, listAdoptedObjects } from '../../src/commands/onboard/formats/nac.ts';
import { formatTerraform } from '../../src/commands/onboard/formats/terraform.ts';
import { toAaepDn, toEpgDn } from '../../src/sandbox/apic/distinguished-names.ts';
import type { SimulatedFabric } from '../../src/sandbox/apic/fabric.ts';
import { RUN_PARAMETERS } from '../plan/seed.ts';
import {
  applyWave,
  captureFabricState,
  createOnboardFabric,
  getBoundVlans,
  getNamespaceAnnotation,
  NODES_DOMAIN,
  planTestWave,
} from './fixture.ts';
import { applyResources, destroyResources } from './terraform-model.ts';

const EPGS = ['a/x/e0', 'a/x/e1', 'b/y/e2'];
const TERRAFORM = { annotation: 'orchestrator:terraform' };

const historyArbitrary = fc.record({
  /** For each EPG: the AAEPs that it is bound to before any wave. */
  existingAaeps: fc.tuple(...EPGS.map(() => fc.subarray(['A', 'B']))),
  waves: fc.array(
    fc.record({
      identifier: fc.constantFrom('cno', 'east'),
      aaep: fc.subarray(['A', 'B'], { minLength: 1 }),
      epg: fc.subarray(EPGS, { minLength: 1 }),
      format: fc.constantFrom('apic', 'ansible', 'terraform', 'nac'),
      isUndoPrintedFirst: fc.boolean(),
      unbind: fc.constantFrom(false, false, true),
    }),
    { minLength: 2, maxLength: 5 },
  ),
  undoOrder: fc.shuffledSubarray([0, 1, 2, 3, 4], { minLength: 5 }),
});

const captureStateWithout = (fabric: SimulatedFabric, key: string) =>
  new Map([...captureFabricState(fabric)].filter(([dn]) => !dn.endsWith(`/annotationKey-[${key}]`)));

/** The DNs of the objects that a Nexus-as-Code file names or implies, all of which it would manage. */
function parseNacDns(text: string): string[] {
  const { tenants = [], access_policies = { aaeps: [] } } = parse(text).apic;
  const tenantDns = tenants.flatMap((tenant) => [
    `uni/tn-${tenant.name}`,
    ...tenant.application_profiles.flatMap((app) => [
      `uni/tn-${tenant.name}/ap-${app.name}`,
      ...app.endpoint_groups.flatMap(({ name, tag_annotations = [] }) => {
        const dn = toEpgDn(`${tenant.name}/${app.name}/${name}`);
        return [dn, ...tag_annotations.map(({ key }) => `${dn}/annotationKey-[${key}]`)];
      }),
    ]),
  ]);
  return [
    ...tenantDns,
    ...access_policies.aaeps.flatMap(({ name }) => [toAaepDn(name), `${toAaepDn(name)}/gen-default`]),
  ];
}

describe('waves of two clusters, on a fabric with existing bindings, that are undone in any order', () => {
  it("change only their own annotation without --unbind, and never unbind the other cluster's EPG", async () => {
    const counts = { apic: 0, ansible: 0, terraform: 0, nac: 0, unbound: 0, blocked: 0 };
    const property = fc.property(historyArbitrary, async ({ existingAaeps, waves, undoOrder }) => {
      const fabric = createOnboardFabric(EPGS);
      for (const [index, aaeps] of existingAaeps.entries()) {
        for (const aaep of aaeps) fabric.attach(aaep, EPGS[index]!, 150 + index);
        if (aaeps.length > 0) fabric.linkEpg(EPGS[index]!, NODES_DOMAIN);
      }
      const appliedWaves = [];
      for (const [index, { unbind, ...options }] of waves.entries()) {
        const request = { ...options, namespace: `w${index}` };
        const [wave, firstUndo] = [
          await planTestWave(fabric, request),
          await planTestWave(fabric, { ...request, undo: true }),
        ];
        if (request.format === 'terraform') applyResources(fabric, formatTerraform(wave.change));
        else applyWave(fabric, wave);
        appliedWaves.push({ request, unbind, wave, firstUndo });
      }

      for (const { request, unbind, wave, firstUndo } of undoOrder.flatMap((index) => appliedWaves[index] ?? [])) {
        const { identifier, format, isUndoPrintedFirst } = request;
        const key = `${identifier}-namespace`;
        if (unbind) {
          const otherIdentifier = identifier === 'cno' ? 'east' : 'cno';
          const listSharedBindings = () =>
            Object.keys(getBoundVlans(fabric)).filter((name) =>
              getNamespaceAnnotation(fabric, name.slice(2), otherIdentifier),
            );
          const [expectedBindings, undo] = [
            listSharedBindings(),
            await planTestWave(fabric, { ...request, undo: true, unbind }),
          ];
          applyWave(fabric, undo);
          assert.deepEqual(listSharedBindings(), expectedBindings);
          counts.unbound += undo.change.epgs.filter(({ bindings }) => bindings.length > 0).length;
          counts.blocked += undo.steps.filter(({ blocker }) => blocker).length;
          continue;
        }
        const expectedState = captureStateWithout(fabric, key);
        const undo = isUndoPrintedFirst ? firstUndo : await planTestWave(fabric, { ...request, undo: true });
        if (format === 'terraform') destroyResources(fabric, formatTerraform(wave.change));
        // The undo in Nexus-as-Code is to delete the file's tag_annotations.
        else if (format === 'nac')
          for (const dn of parseNacDns(formatNac(wave.change)).filter((dn) => dn.includes('/annotationKey-')))
            fabric.remove(dn);
        // tools.server.test.ts runs such a playbook. Here, aci_tag must be the only module that writes.
        else if (format === 'ansible') {
          const modules = formatPlaybook(undo.change, true).match(/(?<=cisco\.aci\.)\w+(?::\n +method: \w+)?/g)!;
          assert.deepEqual(
            modules.filter((module) => !module.endsWith('method: get')),
            ['aci_tag'],
          );
        }
        // APIC rejects an outdated undo that modifies a deleted annotation.
        else if (undo.change.epgs.every(({ epg }) => fabric.get(`${epg}/annotationKey-[${key}]`)))
          applyWave(fabric, undo);
        assert.deepEqual(captureStateWithout(fabric, key), expectedState);
        counts[format]++;
      }
    });
    await fc.assert(property, RUN_PARAMETERS);
    assert.ok(
      Object.values(counts).every((count) => count > 2),
      JSON.stringify(counts),
    );
  });
});

describe('a Nexus-as-Code file', () => {
  it("is rejected exactly if it would manage a parent that is not Terraform's, or another tool's binding", async () => {
    const counts = { accepted: 0, rejected: 0 };
    const isManagedArbitrary = fc.constantFrom(true, true, true, true, true, false);
    const property = fc.property(
      historyArbitrary,
      fc.array(isManagedArbitrary, { minLength: 16, maxLength: 16 }),
      async ({ existingAaeps, waves }, isManaged) => {
        const fabric = createOnboardFabric(EPGS);
        for (const [index, aaeps] of existingAaeps.entries())
          for (const aaep of aaeps) fabric.attach(aaep, EPGS[index]!, 150 + index);
        const objects = ['fvTenant', 'fvAp', 'fvAEPg', 'infraAttEntityP', 'infraRsFuncToEpg'].flatMap((cls) =>
          fabric.listByClass(cls),
        );
        const unmanagedObjects = objects.filter((_, index) => !isManaged[index]);
        for (const object of objects)
          if (!unmanagedObjects.includes(object)) fabric.put(object.cls, object.dn, TERRAFORM);

        const { survey, change } = await planTestWave(fabric, { ...waves[0], unbind: false });
        const fileDns = parseNacDns(formatNac(change));
        const isHarmful = unmanagedObjects.some(({ cls, dn, parent }) =>
          fileDns.includes(cls === 'infraRsFuncToEpg' ? parent!.dn : dn),
        );
        assert.equal(listAdoptedObjects(survey, change).length > 0, isHarmful);
        counts[isHarmful ? 'rejected' : 'accepted']++;
      },
    );
    await fc.assert(property, RUN_PARAMETERS);
    assert.ok(counts.accepted > 2 && counts.rejected > 2, JSON.stringify(counts));
  });
});
