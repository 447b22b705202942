import assert from 'node:assert/strict';
import { readEpgFacts } from '../../src/observe/fabric-facts.ts';
import { createLiveFabric } from '../../src/observe/live-fabric.ts';
import { toEpgDn } from '../../src/sandbox/apic/fabric.ts';
import { MemoryApic } from '../daemon/memory-apic.ts';

describe('readEpgFacts with 500 EPGs', () => {
  it('returns the same facts as with fewer EPGs, using less traffic', async () => {
    const apic = new MemoryApic();
    const { fabric } = apic;
    const epgs = Array.from({ length: 500 }, (_, index) => `T${index % 3}/app/e${index}`);
    for (const epg of epgs) fabric.addEpg(epg);
    const dns = epgs.map(toEpgDn);
    const findChild = (dn, cls) => [...fabric.get(dn).children].find((mo) => mo.cls === cls);
    fabric.put('fvAEPg', dns[0], { shutdown: 'yes' });
    fabric.put('fvAEPg', dns[1], { pcEnfPref: 'enforced' });
    fabric.put('fvSubnet', `${dns[2]}/subnet-[10.9.0.1/24]`, { ip: '10.9.0.1/24' });
    findChild(dns[3], 'fvRsDomAtt').attrs.state = 'missing-target';
    findChild(dns[4], 'fvRsBd').attrs.state = 'missing-target';
    fabric.deleteEpg(epgs[5]);
    async function readFacts(epgDns) {
      apic.bytes = 0;
      return { metadata: await readEpgFacts(createLiveFabric(apic.client), epgDns), bytes: apic.bytes };
    }

    const [subtreeRead, splitRead] = [await readFacts(dns.slice(0, -1)), await readFacts(dns)];
    const [first, second, third, fourth, fifth, sixth] = dns.map((dn) => splitRead.metadata.get(dn));
    assert.deepEqual(
      [first.isShutDown, second.isIsolated, third.subnets, fourth.domains, fifth.bridgeDomain, sixth],
      [true, true, ['10.9.0.1/24'], [], undefined, undefined],
    );
    splitRead.metadata.delete(dns.at(-1));
    assert.deepEqual(splitRead.metadata, subtreeRead.metadata);
    assert.ok(splitRead.bytes < 0.8 * subtreeRead.bytes, `${splitRead.bytes} of ${subtreeRead.bytes} bytes`);
  });
});
