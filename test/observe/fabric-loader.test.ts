import assert from 'node:assert/strict';
import { mock } from 'node:test';
import { FabricCache } from '../../src/apic/fabric-cache.ts';
import { ANNOTATION } from '../../src/catalog/fabric.ts';
import { captureFabric } from '../../src/commands/snapshot/capture-fabric.ts';
import { getEpgIsolation } from '../../src/model/fabric.ts';
import { FabricLoader } from '../../src/observe/fabric-loader.ts';
import { createLiveFabric } from '../../src/observe/live-fabric.ts';
import { createStoredFabric } from '../../src/observe/stored-fabric.ts';
import { toEpgDn } from '../../src/sandbox/apic/fabric.ts';
import { MemoryApic } from '../daemon/memory-apic.ts';

describe('FabricLoader', () => {
  const AAEPS = ['Rack1', 'Rack10', 'Missing', 'not a name'];
  const EPGS = ['t/a/web', 't/a/isolated', 't/a/plain', 't/a/deleted'].map(toEpgDn);
  const createLoader = (source) => new FabricLoader(source, 'cno', () => source.read(ANNOTATION));

  function createApic() {
    const apic = new MemoryApic();
    const { fabric } = apic;
    for (const aaep of ['Rack1', 'Rack10']) fabric.addAaep(aaep);
    for (const [index, epg] of ['t/a/web', 't/a/isolated', 't/a/plain'].entries()) {
      fabric.addEpg(epg);
      fabric.attach(index === 0 ? 'Rack10' : 'Rack1', epg, 100 + index);
    }
    fabric.annotate('t/a/web', 'cno-namespace', 'shop');
    fabric.annotate('t/a/web', 'cno-nad', 'front');
    fabric.annotate('t/a/plain', 'other-namespace', 'shop');
    fabric.setEpg('t/a/isolated', { pcEnfPref: 'enforced' });
    return apic;
  }

  async function readPlannerInput(port) {
    await port.update(AAEPS, true);
    const { fabric, fresh } = await port.confirm({ epgs: EPGS });
    return {
      bindings: AAEPS.map((name) => fabric.aaeps.get(name).bindings?.toSorted((a, b) => a.dn.localeCompare(b.dn))),
      epgs: EPGS.map((dn) => [fabric.epgs.get(dn), fresh.epgs.has(dn)]),
      isolation: EPGS.slice(0, 3).map((dn) => getEpgIsolation(fabric, dn)),
    };
  }

  it('gives the planner the same input as the daemon, from APIC and from a snapshot', async () => {
    const { client } = createApic();
    const expected = await readPlannerInput(new FabricCache(client, 'cno'));
    assert.deepEqual(expected.isolation, ['open', 'isolated', 'open']);
    const liveSource = createLiveFabric(client);
    const storedObjects = (await captureFabric(liveSource, 'cno', [])).flatMap(({ objects }) => objects);
    for (const source of [liveSource, createStoredFabric(storedObjects, () => undefined)])
      assert.deepEqual(await readPlannerInput(createLoader(source)), expected);
  });

  it('reads nothing twice', async () => {
    const source = createLiveFabric(createApic().client);
    const loader = createLoader(source);
    await readPlannerInput(loader);
    const methods = ['read', 'readSubtree', 'hasObjects'].map((name) => mock.method(source, name));
    await readPlannerInput(loader);
    await loader.confirm({ aaeps: AAEPS, annotations: true });
    assert.deepEqual(
      methods.map((method) => method.mock.callCount()),
      [0, 0, 0],
    );
  });

  for (const [description, cls, attributes] of [
    ['a binding without its parent', 'infraRsFuncToEpg', { dn: `uni/infra/attentp-Rack1/rsfuncToEpg-[${EPGS[0]}]` }],
    [
      'an annotation without a value',
      'tagAnnotation',
      { dn: `${EPGS[0]}/annotationKey-[cno-namespace]`, key: 'cno-namespace' },
    ],
  ]) {
    it(`fails on ${description}, instead of skipping it`, async () => {
      const objects = [
        { cls: 'infraAttEntityP', attributes: { dn: 'uni/infra/attentp-Rack1' } },
        { cls, attributes },
      ];
      await assert.rejects(createLoader(createStoredFabric(objects, () => undefined)).update(['Rack1']), {
        fault: 'malformed',
      });
    });
  }
});
