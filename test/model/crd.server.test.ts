import assert from 'node:assert/strict';
import { MONITORS } from '../../src/sandbox/kube/paths.ts';
import { scenario } from '../support/scenario.ts';
import { INVALID_SPECS, VALID_SPECS } from './monitor-specs.ts';

const applyMonitor = (fixture, fields) =>
  fixture.cluster.call('POST', `${MONITORS}?dryRun=All`, {
    apiVersion: 'aci.attachmentmonitor/v1',
    kind: 'AaepMonitor',
    metadata: { name: 'aaepmonitor' },
    spec: { aaeps: ['A'], ...fields },
  });

describe("the monitor's CRD", () => {
  scenario('rejects each invalid spec with an error that names the field', async (fixture) => {
    for (const [path, fields] of INVALID_SPECS) {
      const outcome = await applyMonitor(fixture, fields).catch((error) => error);
      assert.equal(outcome.status, 422, JSON.stringify(fields));
      assert.ok(outcome.message.includes(path), `${path}: ${outcome.message}`);
    }
  });

  scenario('preserves every field of each valid spec, including one with thousands of rules', async (fixture) => {
    const buildRules = (rule) => Array.from({ length: 2000 }, (_, index) => ({ epgs: [`T${index}/*/*`], ...rule }));
    const largeSpec = {
      allow: buildRules({ namespaceSelector: { matchLabels: { team: 'fin', 'example.com/stage': 'prod' } } }),
      options: buildRules({ set: { mtu: 9000 } }),
    };
    for (const fields of [...VALID_SPECS, largeSpec])
      assert.deepEqual((await applyMonitor(fixture, fields)).spec, { aaeps: ['A'], ...fields });
  });
});
