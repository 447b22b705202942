import assert from 'node:assert/strict';
import { Metrics } from '../../src/daemon/metrics.ts';
import { readManualSection, listTableTerms } from '../model/manual.ts';
import { rules } from './manifests.ts';

describe('docs/operations.md', () => {
  it('has a section for each alert', () => {
    const headings = [...readManualSection('operations.md', '## Alerts').matchAll(/^### (.*)/gm)].map(
      ([, name]) => name,
    );
    assert.deepEqual(
      headings,
      rules.map(({ alert }) => alert),
    );
  });

  it('lists the metrics that the daemon serves', () => {
    const servedMetrics = new Metrics().registry.getMetricsAsArray().map(({ name }) => name);
    const documentedMetrics = listTableTerms(readManualSection('operations.md', '### Metrics'));
    assert.deepEqual(documentedMetrics.sort(), servedMetrics.filter((name) => name.startsWith('vmm_lite_')).sort());
  });
});
