import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { findPortPolicyGroup } from '../../src/model/rack-ports.ts';
import { readPortPolicies } from '../../src/observe/racks/port-policies.ts';
import { SimulatedFabric } from '../../src/sandbox/apic/fabric.ts';
import { applyPost } from '../../src/sandbox/apic/post.ts';
import { loadRealExport } from '../support/real-export.ts';
import { createPolicySource } from './site-fixture.ts';

const ACCESS_POLICIES_FILE = new URL('../../../shared/inputs/apic/access-policies.json', import.meta.url);

describe("a real fabric's access policies", () => {
  it('resolve to an AAEP for 84 leaf ports', async () => {
    const fabric = new SimulatedFabric();
    loadRealExport(fabric);
    applyPost(fabric, 'uni', JSON.parse(readFileSync(ACCESS_POLICIES_FILE, 'utf8')));
    const policies = await readPortPolicies(createPolicySource(fabric));
    let portCount = 0;
    for (let leaf = 101; leaf <= 4000; leaf++)
      for (let port = 1; port <= 128; port++) {
        const group = findPortPolicyGroup(policies, { leaf, numbers: [1, port] });
        if (typeof group === 'object' && group.aaep) portCount++;
      }
    assert.equal(portCount, 84);
  });
});
