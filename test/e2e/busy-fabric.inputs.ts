import assert from 'node:assert/strict';
import { paths } from '../../src/sandbox/kube/paths.ts';
import { loadRealExport } from '../support/real-export.ts';
import { scenario } from '../support/scenario.ts';

describe('a fabric', () => {
  scenario('from a real export gets a NAD for each binding', async (fixture) => {
    loadRealExport(fixture.fabric);
    for (const { dn } of fixture.fabric.listByClass('fvAEPg')) {
      fixture.fabric.put('tagAnnotation', `${dn}/annotationKey-[cno-namespace]`, { value: fixture.ns });
    }
    await fixture.cluster.setMonitoredAaeps(
      ...fixture.fabric.listByClass('infraAttEntityP').map(({ attrs }) => attrs.name),
    );
    fixture.startDaemon();
    await fixture.waitForReady('True');
    const aaepVlans = fixture.fabric
      .listByClass('infraRsFuncToEpg')
      .filter(
        ({ parent, attrs }) => parent.cls === 'infraGeneric' && attrs.state === 'formed' && attrs.encap !== 'unknown',
      )
      .map(({ parent, attrs }) => `${parent.parent.attrs.name} ${attrs.encap}`);
    const nads = await fixture.cluster.list(paths.nads(fixture.ns));
    assert.equal(nads.length, 31);
    assert.deepEqual(
      nads.map(({ metadata: { annotations } }) => `${annotations['aaep-name']} vlan-${annotations.vlan}`).sort(),
      [...new Set(aaepVlans)].sort(),
    );
  });
});
