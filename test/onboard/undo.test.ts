import assert from 'node:assert/strict';
import { toOkRead } from '../../src/model/read.ts';
import { toEpgDn } from '../../src/sandbox/apic/distinguished-names.ts';
import type { SimulatedFabric } from '../../src/sandbox/apic/fabric.ts';
import {
  getNamespaceAnnotation,
  applyWave,
  buildClusterSurvey,
  captureFabricState,
  createOnboardFabric,
  buildManagedNad,
  getBoundVlans,
  planTestWave,
} from './fixture.ts';

const [WEB, DB] = ['Prod/shop/web', 'Prod/shop/db'];

describe("a wave's body for APIC", () => {
  const concurrentChanges: [string, RegExp, (fabric: SimulatedFabric) => unknown][] = [
    ['an EPG has been deleted', /not found/, (fabric) => fabric.deleteEpg(WEB)],
    [
      'another team has annotated an EPG',
      /already exists/,
      (fabric) => fabric.annotate(WEB, 'cno-namespace', 'theirs'),
    ],
    ['another user has bound an EPG', /already exists/, (fabric) => fabric.attach('A', WEB, 150)],
  ];
  for (const [title, expectedError, changeFabric] of concurrentChanges) {
    it(`is rejected entirely if ${title} since it was printed`, async () => {
      const fabric = createOnboardFabric([DB, WEB]);
      const wave = await planTestWave(fabric);
      changeFabric(fabric);
      const before = captureFabricState(fabric);
      assert.throws(() => applyWave(fabric, wave), expectedError);
      assert.deepEqual(captureFabricState(fabric), before);
    });
  }
});

describe('an undo that is printed before its wave is applied', () => {
  it('removes only the annotation, unless --unbind is set', async () => {
    const fabric = createOnboardFabric([WEB]);
    const undo = await planTestWave(fabric, { undo: true });
    applyWave(fabric, await planTestWave(fabric));
    const expectedState = captureFabricState(fabric);
    assert.ok(expectedState.delete(`${toEpgDn(WEB)}/annotationKey-[cno-namespace]`));
    applyWave(fabric, undo);
    assert.deepEqual(captureFabricState(fabric), expectedState);
  });

  it('blocks --unbind for an EPG that another cluster publishes', async () => {
    const fabric = createOnboardFabric([DB, WEB]);
    fabric.annotate(WEB, 'east-namespace', 'shop');
    const { report, change } = await planTestWave(fabric, { undo: true, unbind: true });
    assert.match(report.epgs[1]!.reason!, /Another cluster .* east-namespace/);
    assert.deepEqual(
      change.epgs.map(({ epg }) => epg),
      [toEpgDn(DB)],
    );
  });

  it("leaves a later wave's binding on an AAEP that had none", async () => {
    const fabric = createOnboardFabric([DB, WEB]);
    const firstRequest = { aaep: ['B'], epg: [WEB] };
    const undo = await planTestWave(fabric, { ...firstRequest, undo: true, unbind: true });
    applyWave(fabric, await planTestWave(fabric, firstRequest));
    applyWave(fabric, await planTestWave(fabric, { aaep: ['B'], epg: [DB] }));
    applyWave(fabric, undo);
    assert.deepEqual(getBoundVlans(fabric), { [`B ${DB}`]: 100 });
  });

  it('skips an EPG that an earlier wave published to the same namespace, with a warning', async () => {
    const fabric = createOnboardFabric([DB, WEB]);
    applyWave(fabric, await planTestWave(fabric, { epg: [DB] }));
    const before = captureFabricState(fabric);
    const undo = await planTestWave(fabric, { undo: true, unbind: true });
    applyWave(fabric, await planTestWave(fabric));
    applyWave(fabric, undo);
    assert.deepEqual(captureFabricState(fabric), before);
    assert.match(undo.report.warnings.join(), /skips 1 EPG/);
  });
});

describe('an undo that is printed after its wave is applied', () => {
  const VM = { kind: 'VirtualMachine', namespace: 'shop', name: 'web', createdAt: 0 };
  const buildConsumers = (byNad: object, denied = {}) =>
    toOkRead({
      byNad: new Map(Object.entries(byNad)),
      denied: new Map(Object.entries(denied)),
      isNamespaceScoped: false,
    });

  async function applyAndPlanUndo(request = {}, setUp = (_: SimulatedFabric): unknown => 0) {
    const fabric = createOnboardFabric([DB, WEB]);
    fabric.annotate(DB, 'cno-namespace', 'First;');
    applyWave(fabric, await planTestWave(fabric));
    setUp(fabric);
    return { fabric, ...(await planTestWave(fabric, { undo: true, unbind: true, ...request })) };
  }

  it('keeps every binding without --unbind, and is not blocked by another cluster', async () => {
    const undo = await applyAndPlanUndo({ unbind: false }, (fabric) => fabric.annotate(WEB, 'east-namespace', 'shop'));
    applyWave(undo.fabric, undo);
    assert.deepEqual(
      ['cno', 'east'].map((identifier) => getNamespaceAnnotation(undo.fabric, WEB, identifier)),
      [undefined, 'shop'],
    );
    assert.deepEqual(getBoundVlans(undo.fabric), { [`A ${DB}`]: 100, [`A ${WEB}`]: 101 });
  });

  it('with --bind-only, removes the bindings that an earlier undo left, except those of a published EPG', async () => {
    const { fabric, ...undo } = await applyAndPlanUndo({ unbind: false });
    applyWave(fabric, undo);
    const { report } = await planTestWave(fabric, { undo: true, unbind: true });
    assert.match(report.warnings.join(), /add --bind-only/);
    applyWave(fabric, await planTestWave(fabric, { undo: true, unbind: true, bindOnly: true }));
    assert.deepEqual([getBoundVlans(fabric), getNamespaceAnnotation(fabric, DB)], [{ [`A ${DB}`]: 100 }, 'First']);
  });

  it('with --skip-blocked, reverts a wave that skipped an EPG', async () => {
    const fabric = createOnboardFabric([DB, WEB]);
    fabric.setEpg(DB, { isAttrBasedEPg: 'yes' });
    applyWave(fabric, await planTestWave(fabric));
    const undo = await planTestWave(fabric, { undo: true, unbind: true, skipBlocked: true });
    assert.match(undo.report.warnings.join(), /The wave is applied/);
    applyWave(fabric, undo);
    assert.deepEqual([getBoundVlans(fabric), getNamespaceAnnotation(fabric, WEB)], [{}, undefined]);
  });

  it('with --unbind, removes the binding only if the EPG has no namespace left', async () => {
    const undo = await applyAndPlanUndo({
      cluster: buildClusterSurvey({ nads: [buildManagedNad(WEB, 101)] }),
      users: buildConsumers({ 'shop/net': [] }),
    });
    applyWave(undo.fabric, undo);
    assert.deepEqual(
      [getNamespaceAnnotation(undo.fabric, DB), getNamespaceAnnotation(undo.fabric, WEB)],
      ['First', undefined],
    );
    assert.deepEqual(getBoundVlans(undo.fabric), { [`A ${DB}`]: 100 });
    assert.deepEqual(
      undo.report.epgs.map(({ changes }) => changes),
      [['take shop out of annotation'], ['unbind from A', 'remove annotation']],
    );
  });

  it('keeps a binding outside gen-default, which no wave has created', async () => {
    const binding = `uni/infra/attentp-A/gen-other/rsfuncToEpg-[${toEpgDn(WEB)}]`;
    const { report } = await applyAndPlanUndo({}, (fabric) => {
      fabric.put('infraGeneric', 'uni/infra/attentp-A/gen-other', { name: 'other' });
      fabric.put('infraRsFuncToEpg', binding, { tDn: toEpgDn(WEB), encap: 'vlan-101' });
      fabric.detach('A', WEB);
    });
    assert.deepEqual(report.epgs[1]!.changes, ['remove annotation']);
  });

  it("is not blocked by the consumers of another namespace's NAD", async () => {
    const cluster = buildClusterSurvey({ nads: [buildManagedNad(DB, 100, 'first')] });
    assert.equal(
      (await applyAndPlanUndo({ cluster, users: buildConsumers({ 'first/net': [VM] }) })).change.epgs.length,
      2,
    );
  });

  const cluster = buildClusterSurvey({ nads: [buildManagedNad(WEB, 101)] });
  const cases: [RegExp, object, ((fabric: SimulatedFabric) => unknown)?][] = [
    [/shop\/net is in use by VirtualMachine shop\/web/, { cluster, users: buildConsumers({ 'shop/net': [VM] }) }],
    [
      /former\/net is in use/,
      {
        cluster: buildClusterSurvey({ nads: [buildManagedNad(WEB, 101, 'former')] }),
        users: buildConsumers({ 'former/net': [VM] }),
      },
    ],
    [
      /may be in use: forbidden/,
      { cluster, users: buildConsumers({ 'shop/net': [] }, { Pod: { state: 'denied', cause: 'forbidden' } }) },
    ],
    [/may be in use: no pods/, { cluster, users: { state: 'denied', cause: 'no pods' } }],
    [
      /also bound to AAEP B/,
      { cluster: buildClusterSurvey({ aaeps: ['A', 'B'] }), users: buildConsumers({}) },
      (fabric) => fabric.attach('B', WEB, 101),
    ],
    [
      /Another cluster .* east-namespace/,
      {},
      (fabric) => [DB, WEB].map((epg) => fabric.annotate(epg, 'east-namespace', 'x')),
    ],
    [/Orchestrator owns it/, {}, (fabric) => fabric.setEpg(WEB, { annotation: 'orchestrator:msc' })],
  ];
  for (const [reason, request, setUp] of cases) {
    it(`blocks an EPG with ${reason}`, async () => {
      const { epgs } = (await applyAndPlanUndo(request, setUp)).report;
      assert.deepEqual(
        epgs.map(({ state }) => state),
        ['needs-changes', 'blocked'],
      );
      assert.match(epgs[1]!.reason!, reason);
    });
  }
});
