import assert from 'node:assert/strict';
import { stringify } from 'yaml';
import { REASONS_BY_CHECK } from '../../src/model/fabric-checks.ts';
import { findProgram } from '../../src/sandbox/programs/find.ts';
import { Workspace } from '../../src/sandbox/workspace.ts';
import { SETUP_TIMEOUT_MS } from '../support/scenario.ts';
import { groups, panelQueries, rules } from './manifests.ts';

const LAST_RESYNC = 'last_whole_read_timestamp_seconds';
const EXPIRY = 'apic_certificate_expiry_timestamp_seconds';
const MONTH_SECONDS = 30 * 86400;
const formatProblemsSeries = (reason) => `problems{reason="${reason}"}`;
const formatNadSeries = (metric, name) => `nad_${metric}{nad_namespace="shop",nad="${name}"}`;
const IN_USE = 'out_of_sync_in_use';

/** Samples at one-minute intervals, in promtool's notation, for the leader `a` and the standby `b`. */
const HEALTHY = {
  a: { leading: '1x400', ready: '1x400', paused: '0x400', nads_in_grace: '0x400', [LAST_RESYNC]: '0+60x400' },
  b: { leading: '0x400', ready: '0x400', paused: '0x400', nads_in_grace: '0x400', [LAST_RESYNC]: '0x400' },
};

/** Each case has a title, overrides of `HEALTHY`, and all alerts that are expected to fire, by minute. */
const CASES = [
  [
    'do not fire for a healthy pair of replicas',
    { a: { [formatProblemsSeries('VlanReassigned')]: '0x400' } },
    { 1: [], 30: [], 300: [] },
  ],
  ['do not fire for other problems', { a: { [formatProblemsSeries('NamespaceMissing')]: '5x400' } }, { 300: [] }],
  [
    'report that no replica is the leader, without also firing NotReady',
    { a: { leading: '0x400', ready: '0x400' } },
    { 4: [], 30: ['NoLeader'] },
  ],
  ['report that no replica is scraped', { a: { leading: '1 stale' }, b: { leading: '0 stale' } }, { 7: ['NoLeader'] }],
  [
    'report ten minutes without a full list',
    { a: { [LAST_RESYNC]: '0+60x20 1200x100' } },
    { 30: [], 32: ['NoWholeRead'] },
  ],
  [
    'measure those minutes from the last full list of a deleted pod',
    { a: { [LAST_RESYNC]: '0+60x20 stale' } },
    { 30: [], 32: ['NoWholeRead'], 60: ['NoWholeRead'] },
  ],
  ['report a monitor that stays not ready', { a: { ready: '0x20 1x100' } }, { 14: [], 16: ['NotReady'], 22: [] }],
  [
    'report removals early in their grace period',
    { a: { nads_in_grace: '3x19 0x100' } },
    { 1: [], 3: ['RemovalsInGrace'], 21: [] },
  ],
  [
    'report workloads that stay on an old VLAN',
    { a: { [formatProblemsSeries('WorkloadsOnOldVlan')]: '1x400' } },
    { 14: [], 16: ['WorkloadsOnOldVlan'] },
  ],
  [
    'report a reassigned VLAN within minutes',
    { a: { [formatProblemsSeries('VlanReassigned')]: '1x400' } },
    { 2: ['VlanReassigned'] },
  ],
  [
    'report a fenced NAD within minutes, across a change of leader, until the fence is lifted',
    {
      a: { [formatNadSeries('fenced', 'web')]: '1x10 stale' },
      b: { [formatNadSeries('fenced', 'web')]: '_x11 1x9 stale' },
    },
    { 2: [], 4: ['NadFenced'], 11: ['NadFenced'], 13: ['NadFenced'], 25: [] },
  ],
  [
    'report a NAD in use that has been out of sync for 15 minutes, across a change of leader',
    { a: { [formatNadSeries(IN_USE, 'web')]: '1x6 stale' }, b: { [formatNadSeries(IN_USE, 'web')]: '_x8 1x20 stale' } },
    { 14: [], 16: ['NadOutOfSyncInUse'], 35: [] },
  ],
  [
    'do not sum the durations of different NADs',
    { a: { [formatNadSeries(IN_USE, 'web')]: '1x10 stale', [formatNadSeries(IN_USE, 'db')]: '_x9 1x10 stale' } },
    { 16: [], 19: [] },
  ],
  ...['VlanAmbiguous', 'PartlyAttached'].map((reason) => [
    `report ${reason} if it persists longer than a rollout`,
    { a: { [formatProblemsSeries(reason)]: '2x10 0x10 2x20 0x100' } },
    { 10: [], 35: [], 38: ['NetworkDependsOnNode'], 50: [] },
  ]),
  ...Object.values(REASONS_BY_CHECK)
    .flat()
    .map((reason) => [
      `report ${reason} if it persists after the next check`,
      { a: { [formatProblemsSeries(reason)]: '2x6 0x10 2x20 0x100' } },
      { 6: [], 27: [], 29: ['FabricCheckFailed'], 40: [] },
    ]),
  [
    'report a certificate 30 days before it expires, until it is replaced',
    { a: { [EXPIRY]: `${MONTH_SECONDS + 3600}x100 ${12 * MONTH_SECONDS}x100` } },
    { 59: [], 80: ['ApicCertificateExpiring'], 102: [] },
  ],
  [
    'keep reporting a certificate that has expired',
    { a: { [EXPIRY]: '60x400' } },
    { 300: ['ApicCertificateExpiring'] },
  ],
  [
    'report a monitor that is paused for hours, across a change of leader',
    { a: { paused: '1x99 0x300' }, b: { paused: '0x100 1x300' } },
    { 235: [], 241: ['Paused'] },
  ],
];

function buildInputSeries(overrides) {
  return Object.keys(HEALTHY).flatMap((pod) =>
    Object.entries({ ...HEALTHY[pod], ...overrides[pod] }).map(([metric, values]) => {
      const [name, label = ''] = metric.split(/[{}]/);
      return { series: `vmm_lite_${name}{namespace="aci-containers-system",pod="${pod}",${label}}`, values };
    }),
  );
}

const buildFiringAssertion = ([minute, alerts]) => ({
  eval_time: `${minute}m`,
  expr: 'count by (alertname) (ALERTS{alertstate="firing"})',
  exp_samples: alerts.map((alert) => ({ labels: `{alertname="VmmLite${alert}"}`, value: 1 })),
});

describe('the alert rules', () => {
  let workspace, runPromtool;

  before(async function () {
    this.timeout(SETUP_TIMEOUT_MS);
    workspace = new Workspace();
    const program = await findProgram('promtool', { onProgress: console.error });
    runPromtool = (command, content) =>
      workspace.run(program, [command, 'rules', workspace.write('input.yaml', stringify(content))]);
    workspace.write('rules.yaml', stringify({ groups }));
  });

  after(() => workspace.close());

  it("are valid, and so are the dashboard's queries", async () => {
    const dashboard = {
      name: 'dashboard',
      rules: panelQueries.map((expr, index) => ({ record: `panel:q${index}`, expr })),
    };
    const report = await runPromtool('check', { groups: [...groups, dashboard] });
    assert.match(report, new RegExp(`SUCCESS: ${rules.length + panelQueries.length} rules found`));
  });

  for (const [title, overrides, expectedAlerts] of CASES) {
    it(title, async () => {
      const test = {
        interval: '1m',
        input_series: buildInputSeries(overrides),
        promql_expr_test: Object.entries(expectedAlerts).map(buildFiringAssertion),
      };
      assert.match(await runPromtool('test', { rule_files: ['rules.yaml'], tests: [test] }), /SUCCESS/);
    });
  }

  it('each fire in one of these cases', () => {
    const fired = CASES.flatMap(([, , expectedAlerts]) => Object.values(expectedAlerts).flat()).map(
      (alert) => `VmmLite${alert}`,
    );
    assert.deepEqual(new Set(fired), new Set(rules.map(({ alert }) => alert)));
  });
});
