import assert from 'node:assert/strict';
import type { PlanOutput } from '../../src/commands/plan/output.ts';
import { buildNodeNetworkStateCrd } from '../../src/sandbox/kube/crds.ts';
import { MONITOR } from '../../src/sandbox/kube/paths.ts';
import { addCabledNode } from '../observe/racks.ts';
import { pauseMonitor, createCiscoDeployment, runReconcileOnce } from '../support/commands.ts';
import { AAEP, DB, computeNadName, WEB } from '../support/nads.ts';
import { scenario } from '../support/scenario.ts';
import type { E2eFixture } from '../support/e2e-fixture.ts';

const summarizeActions = ({ actions }: Pick<PlanOutput, 'actions'>) =>
  actions.map(({ action, reason }) => `${action} ${reason}`);
const runPlan = async (fixture: E2eFixture, ...args: string[]): Promise<PlanOutput> =>
  JSON.parse((await fixture.runCli(['plan', '-o', 'json', ...args])).stdout);

describe('vmm-lite plan', () => {
  scenario('shows each create, update, mark and delete with its reason, and writes nothing', async (fixture) => {
    fixture.publishEpg('Prod/shop/new', 100);
    fixture.publishEpg('Prod/shop/lost', 105, { ns: 'nowhere' });
    fixture.publishEpg(WEB, 111);
    await fixture.createCiscoNad(WEB, 101);
    await fixture.createCiscoNad(DB, 102);
    await fixture.createCiscoNad('Prod/shop/old', 103);
    await fixture.createLauncherPod('vm-1', DB);
    await fixture.cluster.setMonitoredAaeps(AAEP);
    const { stdout, exit } = await fixture.runCli(['plan', '--exit-code']);
    assert.equal(exit, 1);
    assert.match(stdout, /^\+ create \S+-new-\w+ \(EpgAttached\)\n( .*\n)* +\+ config.vlan: 100$/m);
    assert.match(stdout, /^~ update \S+-web-\w+ \(ConfigChanged\)\n( .*\n)* +~ config.vlan: 101 -> 111$/m);
    assert.match(stdout, /^! mark \S+-db-\w+ \(AaepEpgDetached\)\n.*\n.*in use by Pod \S+vm-1/m);
    assert.ok(stdout.includes(`- delete ${fixture.ns}/${computeNadName('Prod/shop/old')} (AaepEpgDetached)`));
    assert.match(stdout, /Prod\/shop\/lost in nowhere: NamespaceMissing/);
    assert.match(stdout, /Plan: 1 to create, 1 to update, 1 to mark, 1 to delete\.\n$/);
    assert.deepEqual(
      [...fixture.gateway.listWrites(), ...fixture.apic.requests.filter((line) => !line.startsWith('GET'))],
      [],
    );

    await runReconcileOnce(fixture);
    const afterReconcile = await fixture.runCli(['plan', '--exit-code']);
    assert.equal(afterReconcile.exit, 0);
    assert.match(afterReconcile.stdout, /Nothing to do/);
  });

  scenario('previews a monitor that is not applied', async (fixture) => {
    fixture.publishEpg(WEB, 101);
    assert.deepEqual(summarizeActions(await runPlan(fixture)), []);
    const preview = await runPlan(fixture, '--aaep', AAEP, '--aaep', 'TYPO');
    assert.deepEqual([summarizeActions(preview), preview.missingAaeps], [['create EpgAttached'], ['TYPO']]);
  });

  scenario('uses the entire spec from --monitor, and merges --aaep with the stored spec', async (fixture) => {
    fixture.publishEpg(WEB, 101);
    fixture.publishEpg(DB, 102);
    await fixture.cluster.setMonitoredAaeps();
    const allow = [{ epgs: [WEB], namespaces: [fixture.ns] }];
    const options = [{ epgs: [WEB], set: { mtu: 9000 } }];
    await fixture.cluster.call('PATCH', MONITOR, { spec: { allow, options, naming: 'readable' } });
    const listNamesAndMtus = ({ actions }) =>
      actions.map(({ name, changes }) => [name, changes.find(({ field }) => field === 'config.mtu').to]);
    assert.deepEqual(listNamesAndMtus(await runPlan(fixture, '--aaep', AAEP)), [['prod-shop-web', 9000]]);

    const writeMonitorFile = (annotations = {}) => {
      const metadata = { name: 'aaepmonitor', annotations };
      const monitor = {
        apiVersion: 'aci.attachmentmonitor/v1',
        kind: 'AaepMonitor',
        metadata,
        spec: { aaeps: [AAEP] },
      };
      return fixture.workspace.write('monitor.json', JSON.stringify(monitor));
    };
    const preview = await runPlan(fixture, '--monitor', writeMonitorFile());
    assert.deepEqual(listNamesAndMtus(preview), [
      [computeNadName(DB), 1500],
      [computeNadName(WEB), 1500],
    ]);
    assert.deepEqual(preview.counts, { create: 2, update: 0, mark: 0, delete: 0 });
    const paused = await runPlan(fixture, '--monitor', writeMonitorFile({ 'aci.attachmentmonitor/paused': 'yes' }));
    assert.deepEqual([paused.actions, paused.hold?.counts.create], [[], 2]);
    assert.deepEqual(fixture.gateway.listWrites(), []);
  });

  scenario(
    "has no actions while the monitor is paused or Cisco's controller runs, and shows the deferred actions",
    async (fixture) => {
      fixture.publishEpg(WEB, 101);
      await fixture.cluster.setMonitoredAaeps(AAEP);
      await pauseMonitor(fixture);
      const { actions, counts, hold } = await runPlan(fixture);
      assert.deepEqual([actions, hold?.reason, hold && summarizeActions(hold)], [[], 'Paused', ['create EpgAttached']]);
      assert.deepEqual([counts.create, hold?.counts], [0, { create: 1, update: 0, mark: 0, delete: 0 }]);
      await createCiscoDeployment(fixture);
      assert.match(
        (await fixture.runCli(['plan'])).stdout,
        /\+ create[^]*Cisco's controller is running[^]*Suspended: 1 to create.*\n$/,
      );
    },
  );

  scenario(
    "shows the node writes that a monitor's racks would cause, or reports that nodes cannot be read",
    async (fixture) => {
      await fixture.installCrds(buildNodeNetworkStateCrd());
      fixture.fabric.addAaep('Rack2');
      fixture.publishEpg(WEB, 101);
      await addCabledNode(fixture, 'worker-1', AAEP, 1);
      await addCabledNode(fixture, 'worker-2', AAEP, 2, {}, { rack: 'two' });
      await fixture.cluster.setMonitoredAaeps(AAEP);
      await runReconcileOnce(fixture);
      const spec = {
        aaeps: [AAEP, 'Rack2'],
        nodes: [{ aaep: 'Rack2', nodeSelector: { matchLabels: { rack: 'two' } } }],
      };
      const monitor = {
        apiVersion: 'aci.attachmentmonitor/v1',
        kind: 'AaepMonitor',
        metadata: { name: 'aaepmonitor' },
        spec,
      };
      const args = ['--monitor', fixture.workspace.write('monitor.yaml', JSON.stringify(monitor))];
      assert.equal((await runPlan(fixture)).nodes, undefined);
      const { nodes = [], actions } = await runPlan(fixture, ...args);
      const resource = actions[0]?.changes.find(({ field }) => field.endsWith('resourceName'))?.to;
      assert.deepEqual(
        nodes.filter(({ add }) => add.length > 0),
        [{ name: 'worker-1', add: [resource], remove: [], aaep: AAEP }],
      );
      assert.match(
        (await fixture.runCli(['plan', ...args])).stdout,
        /^~ update 1 node worker-1\n.*OCP_AAEP\n +\+ aci\S+\/on-/m,
      );

      fixture.gateway.fault = (_, url) => (url.startsWith('/api/v1/nodes') ? 500 : undefined);
      const withoutNodes = await fixture.runCli(['plan', ...args]);
      assert.equal(withoutNodes.exit, 3);
      assert.match(withoutNodes.stdout, /The placement of VMs on racks may differ: .*HTTP 500/);
    },
  );

  scenario('keeps a NAD whose consumers cannot be listed, and prints no plan after a failed read', async (fixture) => {
    await fixture.createCiscoNad(DB, 102);
    await fixture.cluster.setMonitoredAaeps(AAEP);
    fixture.gateway.fault = (_, url) => (url.includes('/pods') ? 403 : undefined);
    const forecast = await runPlan(fixture);
    assert.deepEqual(summarizeActions(forecast), ['mark AaepEpgDetached']);
    assert.match(forecast.problems[0]?.message ?? '', /cannot be listed/);
    assert.match(forecast.notes?.join() ?? '', /Every NAD counts as in use.*403/);

    fixture.apic.fault = (url) => (url.includes('attentp') ? { status: 503, body: 'busy' } : undefined);
    const failed = await fixture.runCli(['plan']);
    assert.deepEqual([failed.exit, failed.stdout], [3, '']);
    assert.match(failed.stderr, /HTTP 503.*\n.*vmm-lite doctor/);
    const rejected = await fixture.runCli(['plan'], { login: 'password', env: { APIC_PASSWORD: 'wrong' } });
    assert.deepEqual([rejected.exit, rejected.stdout, fixture.apic.logins], [1, '', 1]);
  });
});
