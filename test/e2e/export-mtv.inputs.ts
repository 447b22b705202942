import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { toVmwareDomainDn } from '../../src/sandbox/apic/distinguished-names.ts';
import { DB, WEB } from '../support/nads.ts';
import { scenario } from '../support/scenario.ts';

const MTV_CRD = new URL('../../../shared/inputs/crds/forklift.konveyor.io_networkmaps.yaml', import.meta.url);

describe('vmm-lite export mtv', () => {
  scenario("prints a NetworkMap that passes strict validation against MTV's CRD", async (fixture) => {
    await fixture.installCrds(parse(readFileSync(MTV_CRD, 'utf8')));
    for (const [index, epg] of [WEB, DB].entries()) {
      fixture.fabric.addEpg(epg, {}, { domains: [fixture.fabric.addDomain(toVmwareDomainDn('vds'))] });
      await fixture.createCiscoNad(epg, 101 + index);
    }
    fixture.fabric.put('hvsExtPol', 'comp/prov-VMware/ctrlr-[vds]-vc/sw-dvs-1/extpol-1', {
      name: 'Prod|shop|db',
      oid: 'dvportgroup-1',
    });
    const { stdout } = await fixture.runCli([
      'export',
      'mtv',
      '-n',
      fixture.ns,
      '--source-provider',
      `${fixture.ns}/vcenter`,
    ]);
    assert.match(stdout, /id: dvportgroup-1/);
    const validateMap = (map: string) =>
      fixture.runKubectl(['create', '--dry-run=server', '--validate=strict', '-f', '-'], map);
    const result = await validateMap(stdout);
    assert.equal(result.exit, 0, result.log);
    assert.match((await validateMap(stdout.replace('type: multus', 'type: bridge'))).log, /Unsupported value/);
  });
});
