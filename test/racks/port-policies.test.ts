import assert from 'node:assert/strict';
import { findPortPolicyGroup } from '../../src/model/rack-ports.ts';
import { readPortPolicies } from '../../src/observe/racks/port-policies.ts';
import { configureHostPorts } from '../../src/sandbox/apic/access-policies.ts';
import type { SimulatedFabric } from '../../src/sandbox/apic/fabric.ts';
import { SiteFixture, createPolicySource } from './site-fixture.ts';

const SELECTOR = 'uni/infra/accportprof-a/hports-uplink-typ-range';
const B_GROUP = 'uni/infra/funcprof/accportgrp-b_ports';

describe("a leaf port's policy group", () => {
  let fabric: SimulatedFabric;
  beforeEach(() => {
    ({ fabric } = new SiteFixture());
    configureHostPorts(fabric, { host: 'a', aaep: 'Rack1', leaves: [101, 102], port: 4 });
    configureHostPorts(fabric, { host: 'b', aaep: 'Rack2', leaves: [101], port: 20, mode: 'single' });
  });

  async function describeGroupAt(leaf: number, ...numbers: number[]) {
    const group = findPortPolicyGroup(await readPortPolicies(createPolicySource(fabric)), { leaf, numbers });
    return typeof group === 'string' ? group : `${group.name} ${group.kind} ${group.aaep} ${group.lacpMode}`;
  }

  it('is found for a vPC, a port channel, single ports and a breakout', async () => {
    configureHostPorts(fabric, { host: 'c', aaep: 'Rack2', leaves: [103], port: [49, 2], mode: 'off' });
    assert.equal(await describeGroupAt(102, 1, 4), 'a_vpc vPC Rack1 active');
    assert.equal(await describeGroupAt(101, 1, 20), 'b_ports single ports Rack2 undefined');
    assert.equal(await describeGroupAt(103, 1, 49, 2), 'c_pc port channel Rack2 off');
    for (const port of [
      [103, 1, 4],
      [101, 2, 4],
      [101, 1, 4, 1],
      [103, 1, 49, 3],
      [103, 1, 49],
    ] as const)
      assert.equal(await describeGroupAt(port[0], ...port.slice(1)), 'none', String(port));
  });

  it('follows ranges of leaves and ports, by number', async () => {
    fabric.put('infraNodeBlk', 'uni/infra/nprof-a/leaves-leaves-typ-range/nodeblk-x', { from_: '999', to_: '1002' });
    fabric.put('infraPortBlk', `${SELECTOR}/portblk-x`, { fromCard: '1', toCard: '1', fromPort: '8', toPort: '12' });
    assert.match(await describeGroupAt(1001, 1, 10), /^a_vpc/);
    assert.equal(await describeGroupAt(1001, 1, 13), 'none');
  });

  it('is that of an all-ports selector only if no other selector matches the port', async () => {
    fabric.put('infraHPortS', 'uni/infra/accportprof-a/hports-rest-typ-ALL');
    fabric.put('infraRsAccBaseGrp', 'uni/infra/accportprof-a/hports-rest-typ-ALL/rsaccBaseGrp', { tDn: B_GROUP });
    assert.match(`${await describeGroupAt(102, 1, 4)} ${await describeGroupAt(102, 1, 5)}`, /^a_vpc .* b_ports/);
  });

  it("is an interface override's", async () => {
    const path = 'topology/pod-1/paths-102/pathep-[eth1/4]';
    fabric.put('infraHPathS', 'uni/infra/hpaths-x');
    fabric.put('infraRsHPathAtt', `uni/infra/hpaths-x/rsHPathAtt-[${path}]`, { tDn: path });
    assert.match(await describeGroupAt(102, 1, 4), /^a_vpc/, 'an override that only describes the port');
    fabric.put('infraRsPathToAccBaseGrp', 'uni/infra/hpaths-x/rspathToAccBaseGrp', { tDn: B_GROUP });
    assert.match(`${await describeGroupAt(101, 1, 4)} ${await describeGroupAt(102, 1, 4)}`, /^a_vpc .* b_ports/);
  });

  it('is unclear if selectors conflict, or reference a group that is not visible', async () => {
    configureHostPorts(fabric, { host: 'c', aaep: 'Rack2', leaves: [102], port: 4 });
    fabric.remove(B_GROUP);
    assert.deepEqual([await describeGroupAt(102, 1, 4), await describeGroupAt(101, 1, 20)], ['unclear', 'unclear']);
  });

  for (const cls of ['infraNodeBlk', 'infraRsAccPortP', 'infraPortBlk', 'infraRsAccBaseGrp', 'infraRsAttEntP'])
    it(`is a read failure, and not "none", when ${cls} is not visible`, async () => {
      for (const { dn } of fabric.listByClass(cls)) fabric.remove(dn);
      await assert.rejects(describeGroupAt(101, 1, 4), /No access policies .* are visible to this APIC user/);
    });
});
