import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { parseObjects } from '../../src/apic/response.ts';
import { checkAttachments, listEpgSubnets } from '../../src/checks/fabric.ts';
import { isDangling, parseEncapVlan } from '../../src/model/fabric.ts';
import { readDomains } from '../../src/observe/domains.ts';
import { readFabricFacts, readFaults } from '../../src/observe/fabric-facts.ts';
import { createLiveFabric } from '../../src/observe/live-fabric.ts';
import { observeParts } from '../../src/observe/observe.ts';
import { useSimulatedApic } from '../apic/fixture.ts';
import { loadRealExport } from '../support/real-export.ts';

const loadResponse = (name) =>
  parseObjects(JSON.parse(readFileSync(new URL(`../../../shared/inputs/apic/${name}.imdata.json`, import.meta.url))));

describe('fabric checks on data from real fabrics', () => {
  const fixture = useSimulatedApic();

  it('report no false positives', async () => {
    loadRealExport(fixture.fabric);
    const fabric = createLiveFabric(fixture.createClient());
    const { bindings } = await observeParts({ getFabric: async () => fabric }, ['bindings']);
    const attachments = bindings.value
      .filter((binding) => !isDangling(binding))
      .map(({ aaep, epg, encap }) => ({ aaep, epg, vlan: parseEncapVlan(encap) }));
    const facts = await readFabricFacts(fabric, attachments);
    assert.equal(attachments.filter(({ epg }) => listEpgSubnets(facts, epg).state === 'ok').length, 31);
    const checkResults = attachments.flatMap((attachment) => checkAttachments(facts, attachment.epg, [attachment]));
    assert.deepEqual(
      checkResults.filter(({ result }) => result === 'fail' || result === 'skip'),
      [],
    );
  });

  it('parse faults of new and old releases, and exclude L3Out faults', async () => {
    const faultObjects = [...loadResponse('faultInst-F0467'), ...loadResponse('faultInst-F0467-older')];
    const byEpg = await readFaults(createLiveFabric({ getClass: async (_, __, parse) => faultObjects.map(parse) }), [
      'any',
    ]);
    assert.deepEqual(
      [...byEpg]
        .flatMap(([epg, faults]) =>
          faults.map(({ leaf, causes, message }) => [epg.split('epg-')[1], leaf, causes, message].join(' ')),
        )
        .sort(),
      [
        'EPG1-2 101 encap-already-in-use Encap (vlan-2011) is already in use by TK:AP1:EPG1-1',
        'EPG3-1 103 encap-already-in-use Encap (vlan-2051) is already in use by TK:VRFA:l3out-BGP:vlan-2051',
        'epg1 101 encap-already-in-use Encap is already in use by test2:app2:epg2',
        'mcast1 104 encap-already-in-use Encap is already in use by bw:physical:phys3',
      ],
    );
  });

  it('read a pool with its domain and blocks', async () => {
    const children = [...loadResponse('fvnsVlanInstP'), ...loadResponse('infraAttEntityP')];
    for (const { attributes } of children) attributes.rn = attributes.dn.slice('uni/infra/'.length);
    const getObject = async (dn) => (dn === 'uni/infra' ? { attributes: { dn }, children } : undefined);
    const { blocks } = (await readDomains(createLiveFabric({ getObject }))).poolOfDomain.get(
      'uni/vmmp-VMware/dom-jr-dvs',
    );
    assert.deepEqual(
      blocks.flatMap(({ from, to }) => [from, to]),
      [2000, 2099, 3100, 3200],
    );
  });
});
