import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { parseObjects } from '../../src/apic/response.ts';
import { evaluateHealth } from '../../src/apic/health.ts';

const REAL_RESPONSE_URL = new URL('../../../shared/inputs/apic/infraWiNode.imdata.json', import.meta.url);

describe("a controller's health", () => {
  it('is fit for a response from a real APIC', () => {
    assert.deepEqual(evaluateHealth(parseObjects(JSON.parse(readFileSync(REAL_RESPONSE_URL, 'utf8')))), {
      state: 'fit',
    });
  });
});
