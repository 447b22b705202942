import assert from 'node:assert/strict';
import { parseAllDocuments } from 'yaml';
import { resolveAssetPath } from '../../src/runtime/assets.ts';
import { findProgram } from '../../src/sandbox/programs/find.ts';
import { Workspace } from '../../src/sandbox/workspace.ts';
import { Metrics } from '../../src/daemon/metrics.ts';
import { SETUP_TIMEOUT_MS } from '../support/scenario.ts';
import { loadManifest, panelQueries, rules } from './manifests.ts';

/** Returns the lines of `/metrics` on a leader after its first reconcile. */
async function collectServedSamples() {
  const metrics = new Metrics(() => Date.now());
  const nadCounts = { 'in-sync': 1, 'out-of-sync': 0 };
  metrics.onLeadershipChange(true);
  metrics.onReconcile({ durationSeconds: 1, isFullResync: true, queuedWriteCount: 0 });
  const nads = [{ namespace: 'shop', name: 'web', key: 'shop/web', owner: { epg: '' } }];
  metrics.onReport(
    { health: { ready: true }, paused: false, nadCounts, problems: [] },
    { gracePeriodCount: 0, fenced: nads, outOfSyncInUse: nads },
  );
  return (await metrics.registry.metrics()).split('\n').filter((line) => /^\w/.test(line));
}

/** The labels that Prometheus adds at scrape time. */
const TARGET_LABELS = ['namespace', 'pod', 'job', 'instance'];
const GROUPING = /\b(?:by|on) \(([^)]*)\)/g;

/** Returns the metrics, label values and labels that `query` references and `samples` lacks. */
function findUnservedNames(query, samples) {
  const [matcher, label, values] = /(\w+)=~"(.*?)"/.exec(query) ?? [];
  if (matcher)
    return values
      .split('|')
      .flatMap((value) => findUnservedNames(query.replace(matcher, `${label}="${value}"`), samples));
  const selectors = [...query.replace(GROUPING, '').matchAll(/\b([a-z]+_\w+)\b(?!\()(?:\{(.*?)\})?/g)];
  const findSamples = ([, name, label = '']) =>
    samples.filter((line) => line.split(/[{ ]/)[0] === name && line.includes(label));
  const labels = [...query.matchAll(GROUPING)].flatMap(([, names]) => names.split(', '));
  const isServed = (label) => selectors.flatMap(findSamples).some((line) => new RegExp(`[{,]${label}=`).test(line));
  assert.ok(selectors.length > 0, query);
  return [
    ...selectors.filter((selector) => findSamples(selector).length === 0).map(([text]) => text),
    ...labels.filter((label) => !TARGET_LABELS.includes(label) && !isServed(label)),
  ];
}

describe('the monitoring manifests', () => {
  it('reference only metrics and labels that the daemon serves', async () => {
    const samples = await collectServedSamples();
    const queries = [...rules.map(({ expr }) => expr), ...panelQueries];
    assert.deepEqual(
      queries.flatMap((query) => findUnservedNames(query, samples)),
      [],
    );

    const misspelledQuery =
      'max by (status) (vmm_lite_nads) or rate(vmm_lite_nad[5m]) or vmm_lite_problems{reason="Typo"}';
    assert.deepEqual(findUnservedNames(misspelledQuery, samples), [
      'vmm_lite_nad',
      'vmm_lite_problems{reason="Typo"}',
      'status',
    ]);
    assert.deepEqual(findUnservedNames('vmm_lite_problems{reason=~"FabricFault|Typo"}', samples), [
      'vmm_lite_problems{reason="Typo"}',
    ]);
  });

  it("scrape the installation's Service", () => {
    const [service, { metadata, spec }] = [
      loadManifest('service.yaml'),
      loadManifest('monitoring/service-monitor.yaml'),
    ];
    assert.equal(metadata.namespace, service.metadata.namespace);
    assert.deepEqual(spec.selector.matchLabels, service.metadata.labels);
    assert.deepEqual(
      spec.endpoints.map(({ port }) => port),
      service.spec.ports.map(({ name }) => name),
    );
  });

  it('build with kustomize, with the dashboard in a ConfigMap', async function () {
    this.timeout(SETUP_TIMEOUT_MS);
    const workspace = new Workspace();
    const kustomizeOutput = await workspace
      .run(await findProgram('kubectl'), ['kustomize', resolveAssetPath('manifests/monitoring')])
      .finally(() => workspace.close());
    const objects = Object.fromEntries(parseAllDocuments(kustomizeOutput).map((doc) => [doc.get('kind'), doc.toJS()]));
    assert.deepEqual(Object.keys(objects).sort(), ['ConfigMap', 'PrometheusRule', 'ServiceMonitor']);
    assert.deepEqual(JSON.parse(objects.ConfigMap.data['vmm-lite.json']), loadManifest('monitoring/dashboard.json'));
  });
});
