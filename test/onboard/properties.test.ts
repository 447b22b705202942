import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import { isEmptyChange } from '../../src/commands/onboard/change.ts';
import { formatEpgLabel } from '../../src/model/dn.ts';
import { parseNamespaceList } from '../../src/model/namespace.ts';
import { toAaepDn } from '../../src/sandbox/apic/distinguished-names.ts';
import type { SimulatedVlanBlock } from '../../src/sandbox/apic/networks.ts';
import { RUN_PARAMETERS } from '../plan/seed.ts';
import {
  getNamespaceAnnotation,
  applyWave,
  captureFabricState,
  createOnboardFabric,
  NODES_DOMAIN,
  buildPlanFile,
  createFabricSource,
  VDS,
  getBoundVlans,
  planTestWave,
} from './fixture.ts';

/** A small range, so that VLANs collide. */
const vlanArbitrary = fc.integer({ min: 1, max: 14 });
const toOptional = <T>(value: fc.Arbitrary<T>) => fc.oneof({ weight: 3, arbitrary: fc.constant(undefined) }, value);

const epgArbitrary = fc.record({
  tenant: fc.constantFrom('Prod', 'prod', 'a.b'),
  isInVds: fc.constantFrom(true, true, true, false),
  isInDomain: fc.boolean(),
  annotation: fc.constantFrom(undefined, undefined, '', ' Shop ', 'other;', 'not_valid'),
  bindings: fc.record({
    A: toOptional(vlanArbitrary),
    B: toOptional(vlanArbitrary),
    elsewhere: toOptional(vlanArbitrary),
  }),
  primary: toOptional(toOptional(vlanArbitrary)),
  staticPort: toOptional(vlanArbitrary),
  inVmm: toOptional(vlanArbitrary),
});

const caseArbitrary = fc.record({
  epgs: fc.array(epgArbitrary, { minLength: 1, maxLength: 7 }),
  modes: fc.array(fc.constantFrom('static', undefined, undefined, 'dynamic'), { minLength: 4, maxLength: 4 }),
  l3Out: toOptional(vlanArbitrary),
  infra: toOptional(vlanArbitrary),
  kubeapiVlan: toOptional(vlanArbitrary),
  aaep: fc.constantFrom(['A'], ['B'], ['B', 'A']),
  namespace: fc.constantFrom('shop', 'vms-{tenant}'),
});

/** Builds the fabric, and records every VLAN use as the oracle. */
function buildFabric({
  epgs,
  modes,
  l3Out,
  infra,
  kubeapiVlan,
}: typeof caseArbitrary extends fc.Arbitrary<infer T> ? T : never) {
  const blocks = modes.map((mode, index): SimulatedVlanBlock => [index * 3 + 1, index * 3 + 3, mode]);
  const fabric = createOnboardFabric([], blocks);
  const vlanUses = [l3Out, infra, kubeapiVlan].map((vlan) => ({ vlan, epg: 'nobody' }));
  if (l3Out) fabric.addL3Out('common/wan', l3Out);
  if (infra) fabric.enableInfraVlan('elsewhere', infra);
  for (const [index, epgSpec] of epgs.entries()) {
    const epg = `${epgSpec.tenant}/app/e${index}`;
    const recordVlanUses = (...vlans: (number | undefined)[]) =>
      vlanUses.push(...vlans.map((vlan) => ({ vlan, epg: `uni/tn-${epgSpec.tenant}/ap-app/epg-e${index}` })));
    fabric.addEpg(epg, epgSpec.annotation === undefined ? {} : { 'cno-namespace': epgSpec.annotation }, {
      domains: [],
    });
    if (epgSpec.isInDomain) fabric.linkEpg(epg, NODES_DOMAIN);
    if (epgSpec.isInVds) fabric.linkEpg(epg, VDS, epgSpec.inVmm ? { encap: `vlan-${epgSpec.inVmm}` } : {});
    if (epgSpec.staticPort) fabric.addStaticPort(epg, epgSpec.staticPort);
    recordVlanUses(epgSpec.staticPort, epgSpec.isInVds ? epgSpec.inVmm : undefined);
    for (const [aaep, boundVlan] of Object.entries(epgSpec.bindings)) {
      if (!boundVlan) continue;
      fabric.attach(aaep, epg, boundVlan, epgSpec.primary ? { primaryEncap: `vlan-${epgSpec.primary}` } : {});
      recordVlanUses(boundVlan, epgSpec.primary);
    }
  }
  return {
    fabric,
    ancestorClasses: vlanUses,
    isStatic: (vlan: number) => blocks.some(([a, b, mode]) => a <= vlan && vlan <= b && mode !== 'dynamic'),
  };
}

describe('onboarding a generated fabric', () => {
  it('allocates only unused VLANs, each once, completes in one POST, and is undone exactly', async () => {
    const counts = { bound: 0, blocked: 0 };
    const property = fc.property(caseArbitrary, async (testCase) => {
      const { fabric, ancestorClasses: vlanUses, isStatic } = buildFabric(testCase);
      fc.pre(testCase.epgs.some(({ isInVds }) => isInVds));
      const before = captureFabricState(fabric);
      const wave = await planTestWave(fabric, testCase);
      const { steps, change } = wave;
      assert.deepEqual(
        (await planTestWave(fabric, { ...testCase, source: createFabricSource(fabric, true) })).change,
        change,
        "the change depends on the order of objects in APIC's responses",
      );

      applyWave(fabric, wave);
      const after = captureFabricState(fabric);
      const bindings = fabric
        .listByClass('infraRsFuncToEpg')
        .map(({ dn, attrs }) => ({ dn, epg: attrs.tDn, vlan: Number(attrs.encap!.slice(5)) }));
      for (const { epg, vlan } of bindings.filter(({ dn }) => !before.has(dn))) {
        counts.bound++;
        assert.deepEqual(
          [...vlanUses, ...bindings].filter((use) => use.vlan === vlan && use.epg !== epg),
          [],
        );
        const epgBindings = bindings.filter(
          (binding) => binding.epg === epg && testCase.aaep.some((aaep) => binding.dn.startsWith(`${toAaepDn(aaep)}/`)),
        );
        assert.deepEqual(
          epgBindings.map((binding) => binding.vlan),
          testCase.aaep.map(() => vlan),
        );
        assert.ok(epgBindings.some(({ dn }) => before.has(dn)) || (vlan > 1 && isStatic(vlan)));
      }
      for (const [dn, { value = '', ...attrs }] of before) {
        const { value: valueAfter = '', ...attrsAfter } = after.get(dn)!;
        assert.deepEqual(attrsAfter, attrs);
        assert.ok(valueAfter.startsWith(value));
      }

      const replanned = await planTestWave(fabric, testCase);
      assert.deepEqual(replanned.change.epgs, []);
      for (const [index, step] of steps.entries()) {
        if (step.blocker) counts.blocked++;
        else assert.ok(isEmptyChange(replanned.steps[index]!.change) && !replanned.steps[index]!.blocker);
      }

      applyWave(fabric, wave, true);
      assert.deepEqual(captureFabricState(fabric), before);
    });
    await fc.assert(property, { ...RUN_PARAMETERS, numRuns: 3 * RUN_PARAMETERS.numRuns });
    assert.ok(counts.bound > 20 && counts.blocked > 20, JSON.stringify(counts));
  });
});

const EPGS = ['a/x/e0', 'a/x/e1', 'b/x/e2', 'b/y/e3', 'c/x/e4', 'c/x/e5', 'd/x/e6', 'd/x/e7'];

const historyArbitrary = fc.record({
  /** For each EPG: whether it is published before the waves, its static port's VLAN, and whether it is in the VMware domain. */
  epgs: fc.tuple(
    ...EPGS.map(() =>
      fc.record({
        isAnothers: toOptional(fc.boolean()),
        staticPort: toOptional(vlanArbitrary),
        isInVds: fc.constantFrom(true, true, false),
      }),
    ),
  ),
  aaep: fc.constantFrom(['A'], ['B'], ['A', 'B']),
  waves: fc.array(fc.subarray(EPGS, { minLength: 1, maxLength: 3 }), { minLength: 2, maxLength: 5 }),
  /** Each operation applies the wave with this index, or undoes it if it is applied. */
  turns: fc.array(fc.record({ wave: fc.nat(), isPrintedAgain: fc.boolean() }), { minLength: 6, maxLength: 14 }),
});

describe('waves that are printed from the same fabric state, and applied and undone in any order', () => {
  it("never assign one VLAN to two EPGs, and never remove another wave's NAD", async () => {
    const counts = { applied: 0, rejected: 0, undoneAsPrinted: 0, undoneAfterwards: 0, shared: 0 };
    const property = fc.property(historyArbitrary, async ({ epgs, aaep, waves, turns: operations }) => {
      const fabric = createOnboardFabric([], [[2, 30]]);
      const nads = new Map<string, string[]>();
      for (const [index, { isAnothers: isPrePublished, staticPort, isInVds }] of epgs.entries()) {
        fabric.addEpg(EPGS[index]!, isPrePublished ? { 'cno-namespace': 'old' } : {}, {
          domains: isInVds ? [VDS] : [],
        });
        if (staticPort) fabric.addStaticPort(EPGS[index]!, staticPort);
        if (isPrePublished) for (const name of aaep) fabric.attach(name, EPGS[index]!, 20 + index);
        if (isPrePublished) nads.set('old', [...(nads.get('old') ?? []), EPGS[index]!]);
      }
      const printWave = (index: number, undo = false) =>
        planTestWave(fabric, {
          vmmDomain: undefined,
          aaep,
          undo,
          plan: buildPlanFile(...waves[index]!.map((epg) => `${epg},w${index},`)),
        });
      const printed = await Promise.all(waves.map((_, index) => printWave(index)));
      /** The waves that onboard has warned must be printed again, because another wave changes one of their annotations. */
      const outdated = new Set<number>();

      for (const { wave, isPrintedAgain } of operations) {
        const index = wave % waves.length;
        const overlappingWaves = [...waves.keys()].filter(
          (other) => other !== index && waves[other]!.some((epg) => waves[index]!.includes(epg)),
        );
        const isFresh = isPrintedAgain || outdated.has(index);
        if (nads.delete(`w${index}`)) {
          applyWave(fabric, isFresh ? await printWave(index, true) : printed[index]!, true);
          counts[isFresh ? 'undoneAfterwards' : 'undoneAsPrinted']++;
          for (const epg of waves[index]!)
            assert.doesNotMatch(getNamespaceAnnotation(fabric, epg) ?? '', new RegExp(`w${index}`));
          // An undo printed after the wave was applied keeps the physical domain, which the original file expects to create.
          if (isFresh) outdated.add(index);
        } else {
          if (isFresh) printed[index] = await printWave(index);
          outdated.delete(index);
          try {
            applyWave(fabric, printed[index]!);
          } catch (error) {
            assert.match(String(error), /already exists/);
            assert.ok(overlappingWaves.length > 0, 'a wave that shares no EPG was rejected');
            counts.rejected++;
            continue;
          }
          nads.set(`w${index}`, waves[index]!);
          counts.applied++;
        }
        if (printed[index]!.report.warnings.some((warning) => /print that again/.test(warning)) || isFresh)
          for (const other of overlappingWaves) outdated.add(other);

        const boundVlans = getBoundVlans(fabric);
        const epgByVlan = new Map<number, string>();
        const ports = fabric
          .listByClass('fvRsPathAtt')
          .map(({ attrs, parent }) => [Number(attrs.encap!.slice(5)), formatEpgLabel(parent!.dn)] as const);
        for (const [binding, vlan] of Object.entries(boundVlans)) {
          const epg = binding.slice(2);
          assert.equal(epgByVlan.get(vlan) ?? epg, epg, `VLAN ${vlan} is shared`);
          assert.deepEqual(
            ports.filter((port) => port[0] === vlan && port[1] !== epg),
            [],
          );
          epgByVlan.set(vlan, epg);
        }
        for (const [namespace, publishedEpgs] of nads) {
          for (const epg of publishedEpgs) {
            const { valid } = parseNamespaceList(getNamespaceAnnotation(fabric, epg) ?? '');
            assert.ok(
              valid.includes(namespace) && aaep.every((name) => boundVlans[`${name} ${epg}`]),
              `${namespace} lost ${epg}`,
            );
            if (valid.length > 1) counts.shared++;
          }
        }
      }
    });
    await fc.assert(property, { ...RUN_PARAMETERS, numRuns: 2 * RUN_PARAMETERS.numRuns });
    assert.ok(
      Object.values(counts).every((count) => count > 5),
      JSON.stringify(counts),
    );
  });
});
