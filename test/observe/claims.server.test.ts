import assert from 'node:assert/strict';
import { getBindingKey } from '../../src/model/fabric.ts';
import { indexEncapFaults, readEncapFaults } from '../../src/observe/claims/faults.ts';
import { readPathClaims } from '../../src/observe/claims/paths.ts';
import { createLiveFabric } from '../../src/observe/live-fabric.ts';
import { requireValue } from '../../src/observe/source.ts';
import { configureHostPorts } from '../../src/sandbox/apic/access-policies.ts';
import { toAaepDn, toEpgDn, toPathDn } from '../../src/sandbox/apic/distinguished-names.ts';
import { buildErrorResponse, useSimulatedApic } from '../apic/fixture.ts';
import { AAEP, DB, WEB } from '../support/nads.ts';

const VPC = toPathDn([101, 102], 'vpc-host_vpc');
const ENCAP_IN_USE = 'encap-already-in-use';

describe('the claims other than bindings', () => {
  const fixture = useSimulatedApic();
  let source;

  beforeEach(() => {
    const { fabric } = fixture;
    source = createLiveFabric(fixture.createClient());
    for (const aaep of ['Channels', 'Ports', 'Breakouts']) fabric.addAaep(aaep);
    for (const epg of [WEB, DB]) fabric.addEpg(epg);
    configureHostPorts(fabric, { host: 'vpc-host', aaep: AAEP, leaves: [101, 102], port: 4 });
    configureHostPorts(fabric, { host: 'pc-host', aaep: 'Channels', leaves: [101], port: 5 });
    configureHostPorts(fabric, { host: 'single', aaep: 'Ports', leaves: [101, 103], port: 6, mode: 'single' });
    configureHostPorts(fabric, { host: 'split', aaep: 'Breakouts', leaves: [101], port: [49, 2], mode: 'single' });
  });

  const readClaims = async (...vlans) =>
    new Map([...(await readPathClaims(source, vlans))].map(([vlan, read]) => [vlan, requireValue(read)]));
  const readAaeps = async (vlan) => (await readClaims(vlan)).get(vlan).map(({ aaep }) => aaep);
  const listRequests = (pattern) => fixture.apic.requests.map(decodeURIComponent).filter((url) => pattern.test(url));

  for (const [description, path, expectedAaeps] of [
    ['a vPC', VPC, [AAEP]],
    ['a port channel', toPathDn(101, 'pc-host_pc'), ['Channels']],
    ['a port', toPathDn(103, 'eth1/6'), ['Ports']],
    ['a breakout port', toPathDn(101, 'eth1/49/2'), ['Breakouts']],
    ['a port that no selector matches', toPathDn(102, 'eth1/6'), []],
    ['a vPC that does not exist', toPathDn([101, 102], 'removed_vpc'), []],
  ])
    it(`resolve the AAEP of ${description}`, async () => {
      fixture.fabric.addStaticPort(WEB, 101, path);
      assert.deepEqual(await readAaeps(101), expectedAaeps);
    });

  it('resolve the AAEP of a FEX port, and not that of the leaf port with its number', async () => {
    const { fabric } = fixture;
    const selector = 'uni/infra/fexprof-fex/hports-host-typ-range';
    fabric.put('infraFexP', 'uni/infra/fexprof-fex');
    fabric.put('infraHPortS', selector);
    fabric.put('infraPortBlk', `${selector}/portblk-block1`, { fromPort: '4', toPort: '4' });
    fabric.put('infraRsAccBaseGrp', `${selector}/rsaccBaseGrp`, { tDn: 'uni/infra/funcprof/accportgrp-single_ports' });
    configureHostPorts(fabric, { host: 'fex', aaep: AAEP, leaves: [101], port: 40 });
    fabric.put('infraRsAccBaseGrp', 'uni/infra/accportprof-fex/hports-uplink-typ-range/rsaccBaseGrp', {
      tDn: 'uni/infra/fexprof-fex/fexbundle-fex',
      fexId: '111',
    });
    fabric.addStaticPort(WEB, 101, 'topology/pod-1/paths-101/extpaths-111/pathep-[eth1/4]');
    fabric.addStaticPort(WEB, 102, 'topology/pod-1/paths-101/extpaths-112/pathep-[eth1/4]');
    assert.deepEqual([await readAaeps(101), await readAaeps(102)], [['Ports'], []]);
  });

  it("take the AAEP of a vPC's override", async () => {
    const { fabric } = fixture;
    const group = 'uni/infra/funcprof/accbundlepolgrp-override';
    fabric.put('infraAccBndlPolGrp', group);
    fabric.put('infraRsAttEntP', `${group}/rsattEntP`, { tDn: toAaepDn('Ports') });
    fabric.put('infraHPathS', 'uni/infra/hpaths-vpc');
    fabric.put('infraRsHPathAtt', `uni/infra/hpaths-vpc/rsHPathAtt-[${VPC}]`, { tDn: VPC });
    fabric.put('infraRsPathToAccBaseGrp', 'uni/infra/hpaths-vpc/rspathToAccBaseGrp', { tDn: group });
    fabric.addStaticPort(WEB, 101, VPC);
    assert.deepEqual(await readAaeps(101), ['Ports']);
  });

  it('name their EPG or L3Out, and have their modTs', async () => {
    fixture.fabric.addStaticPort(WEB, 101, VPC);
    fixture.fabric.addL3Out('Fin/wan', 101, VPC);
    fixture.fabric.addStaticPort(DB, 1010, VPC);
    const claims = (await readClaims(101)).get(101);
    assert.deepEqual(
      claims.map(({ kind, claimant }) => [kind, claimant]),
      [
        ['static-path', toEpgDn(WEB)],
        ['l3out', 'uni/tn-Fin/out-wan'],
      ],
    );
    for (const { dn, modTs } of claims) assert.equal(modTs, fixture.fabric.get(dn).attrs.modTs);
  });

  it('are queried by encap for any number of VLANs, without the access policies if there is no path', async () => {
    fixture.fabric.addStaticPort(WEB, 4000, VPC);
    const claims = await readClaims(...Array.from({ length: 200 }, (_, index) => 100 + index));
    assert.deepEqual([claims.size, [...claims.values()].flat()], [200, []]);
    const requests = listRequests(/class\/(?!infraWiNode)/);
    assert.equal(requests.length, 24);
    for (const url of requests) assert.match(url, /eq\((fvRsPathAtt|l3extRsPathL3OutAtt)\.encap,"vlan-\d+"\)/);
  });

  it('fail only for the VLANs with a path if the access policies cannot be read', async () => {
    fixture.fabric.addStaticPort(WEB, 101, VPC);
    const response = { status: 500, body: buildErrorResponse(500, 'internal error') };
    fixture.apic.fault = (url) => (url.includes('infraHPortS') ? response : undefined);
    const reads = await readPathClaims(source, [101, 102]);
    assert.deepEqual([reads.get(101).state, reads.get(102)], ['failed', { state: 'ok', value: [] }]);
  });

  it('have only the active encapsulation faults on their own path', async () => {
    const { fabric } = fixture;
    for (const path of [VPC, toPathDn(101, 'eth1/6'), toPathDn(103, 'eth1/6')]) fabric.addStaticPort(WEB, 101, path);
    for (const leaf of [101, 102]) fabric.raiseFault(WEB, ENCAP_IN_USE, { leaf, port: 'vpc-host_vpc' });
    fabric.raiseFault(WEB, ENCAP_IN_USE, { leaf: 103, port: 'eth1/6' });
    fabric.raiseFault(WEB, 'invalid-vlan', { leaf: 101, port: 'eth1/6' });
    fabric.raiseFault(DB, ENCAP_IN_USE, { leaf: 102, aaep: AAEP });
    fabric.clearFault(fabric.raiseFault(WEB, ENCAP_IN_USE, { aaep: AAEP }));
    assert.deepEqual(
      indexEncapFaults(await readEncapFaults(source), await readClaims(101)),
      new Map([
        [getBindingKey({ aaep: AAEP, epg: toEpgDn(DB) }), [102]],
        [`${toEpgDn(WEB)}/rspathAtt-[${VPC}]`, [101, 102]],
        [`${toEpgDn(WEB)}/rspathAtt-[${toPathDn(103, 'eth1/6')}]`, [103]],
      ]),
    );
  });

  it("have an L3Out's fault only on the VLAN that it names", async () => {
    const { fabric } = fixture;
    const l3Out = 'uni/tn-Fin/out-wan';
    fabric.addL3Out('Fin/wan', 101, VPC);
    fabric.put('l3extLIfP', `${l3Out}/lnodep-nodes/lifp-second`);
    const secondDn = `${l3Out}/lnodep-nodes/lifp-second/rspathL3OutAtt-[${VPC}]`;
    fabric.put('l3extRsPathL3OutAtt', secondDn, { encap: 'vlan-102' });
    const parent = `topology/pod-1/node-101/local/svc-policyelem-id-0/resPolCont/rtdOutCont/rtdOutDef-[${l3Out}]`;
    fabric.put('faultInst', `${parent}/node-101/stpathatt-[vpc-host_vpc]/nwissues/fault-F0467`, {
      code: 'F0467',
      descr: `Configuration failed, debug message: ${ENCAP_IN_USE}: Encap (vlan-102) is already in use by Prod:shop:web;`,
    });
    const faults = indexEncapFaults(await readEncapFaults(source), await readClaims(101, 102));
    assert.deepEqual(faults, new Map([[secondDn, [101]]]));
  });
});
