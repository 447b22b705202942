import assert from 'node:assert/strict';
import { ApicError } from '../../src/apic/response.ts';
import type { WaveReport } from '../../src/commands/onboard/report.ts';
import { readFabricSurvey } from '../../src/observe/onboard/survey.ts';
import { toEpgDn } from '../../src/sandbox/apic/distinguished-names.ts';
import { applyPost } from '../../src/sandbox/apic/post.ts';
import { buildNodeNetworkStateCrd } from '../../src/sandbox/kube/crds.ts';
import { addNode } from '../../src/sandbox/kube/hosts.ts';
import { MONITOR } from '../../src/sandbox/kube/paths.ts';
import { openSession, runReconcileOnce } from '../support/commands.ts';
import { createOnboardFabric, getBoundVlans, VDS } from '../onboard/fixture.ts';
import { DB, WEB } from '../support/nads.ts';
import { scenario } from '../support/scenario.ts';
import type { E2eFixture } from '../support/e2e-fixture.ts';

/** A flag in `args` overrides the default before it. */
const runOnboard = (fixture: E2eFixture, ...args: string[]) =>
  fixture.runCli(['onboard', '--vmm-domain', 'vds', '-n', fixture.ns, ...args]);

async function getJsonOutput(fixture: E2eFixture, ...args: string[]) {
  const child = await runOnboard(fixture, ...args);
  assert.equal(child.exit, 0, child.log);
  return JSON.parse(child.stdout);
}

const getReport = (fixture: E2eFixture, ...args: string[]): Promise<WaveReport> =>
  getJsonOutput(fixture, '-o', 'json', ...args);
const listStates = ({ epgs }: WaveReport) => epgs.map(({ state }) => state);

describe('vmm-lite onboard', () => {
  scenario(
    'tracks a wave from its APIC change to its NADs, and reports what is missing in the cluster',
    async (fixture) => {
      createOnboardFabric([WEB, DB], undefined, fixture.fabric);
      fixture.fabric.linkEpg(DB, VDS, { customEpgName: 'Shop Database' });
      await fixture.installCrds(buildNodeNetworkStateCrd());
      await addNode(fixture.cluster, 'worker-1', { trunk: [2, 100] });
      fixture.addCleanup(() => fixture.cluster.tryCall('DELETE', '/api/v1/nodes/worker-1'));
      const ns = fixture.reserveNamespaceName('later');
      const waveArgs = ['-n', ns, '--aaep', 'B'];

      const initialReport = await getReport(fixture, ...waveArgs);
      assert.deepEqual(initialReport.epgs[0], {
        ...{ epg: toEpgDn(DB), portGroup: 'Shop Database', namespace: ns, vlan: 100, state: 'needs-changes' },
        changes: ['add domain nodes', 'bind to B', 'annotate'],
      });
      assert.deepEqual(
        [initialReport.missingNamespaces, initialReport.missingVlans],
        [[ns], [{ node: 'worker-1', vlans: [101] }]],
      );
      assert.match(
        (await runOnboard(fixture, ...waveArgs)).stdout,
        /to create: later-.*\n.*worker-1 lacks VLAN 101\.[^]*2 needs-changes/,
      );
      applyPost(fixture.fabric, 'uni', await getJsonOutput(fixture, ...waveArgs, '-o', 'apic'));

      const assertWaiting = async (reason: RegExp) => {
        const currentReport = await getReport(fixture, ...waveArgs);
        assert.deepEqual(listStates(currentReport), ['waiting', 'waiting']);
        assert.match(currentReport.epgs[0]!.reason!, reason);
      };
      await assertWaiting(/No monitor lists AAEP B/);
      await fixture.cluster.setMonitoredAaeps('B');
      await assertWaiting(/Create the namespace/);
      await fixture.createNamespace('later');
      await assertWaiting(/has not written/);
      await runReconcileOnce(fixture);
      assert.deepEqual(listStates(await getReport(fixture, '-n', ns)), ['ready', 'ready']);
      assert.deepEqual((await getJsonOutput(fixture, '-n', ns, '-o', 'apic')).polUni.children, []);

      await fixture.createLauncherPod('vm', WEB, { ns, aaep: 'B' });
      const blocked = await runOnboard(fixture, '-n', ns, '-o', 'ansible', '--undo');
      assert.deepEqual([blocked.exit, blocked.stdout], [1, '']);
      assert.match(blocked.stderr, /^Blocked: Prod\/shop\/web: Its NAD .* is in use by Pod/);
    },
  );

  scenario(
    'avoids a VLAN that VMs may still use, and requires no RBAC permissions for pods or nodes',
    async (fixture) => {
      createOnboardFabric([WEB], undefined, fixture.fabric);
      await fixture.cluster.setMonitoredAaeps('A');
      await fixture.createCiscoNad('Prod/shop/gone', 100, { aaep: 'A' });
      fixture.gateway.failNext(/GET .*\/(pods|nodes)\b/, 403, Infinity);
      const { epgs, warnings } = await getReport(fixture);
      assert.equal(epgs[0]!.vlan, 101);
      assert.match(warnings.join(), /trunks and sub-interfaces were not checked/);
    },
  );

  scenario('prints no change for a wave with an EPG that is not allowed', async (fixture) => {
    createOnboardFabric([WEB, 'Fin/ledger/db'], undefined, fixture.fabric);
    await fixture.cluster.setMonitoredAaeps('A');
    await fixture.cluster.call('PATCH', MONITOR, {
      spec: { allow: [{ epgs: ['Prod/*/*'], namespaces: [fixture.ns] }] },
    });
    const json = await runOnboard(fixture, '-o', 'json');
    assert.deepEqual([json.exit, listStates(JSON.parse(json.stdout))], [1, ['blocked', 'needs-changes']]);
    for (const format of ['apic', 'nac']) {
      const { exit, stdout, stderr } = await runOnboard(fixture, '-o', format);
      assert.deepEqual([exit, stdout], [1, '']);
      assert.match(stderr, /Fin\/ledger\/db: It is not allowed/);
    }
    assert.match((await runOnboard(fixture, '--epg', 'Prod/*/*', '-o', 'terraform')).stdout, /encap += "vlan-101"/);

    applyPost(fixture.fabric, 'uni', await getJsonOutput(fixture, '-o', 'apic', '--skip-blocked'));
    assert.deepEqual(getBoundVlans(fixture.fabric), { [`A ${WEB}`]: 101 });
    const allBlocked = await runOnboard(fixture, '-o', 'apic', '--skip-blocked', '--exclude', 'Prod/*/*');
    assert.deepEqual([allBlocked.exit, allBlocked.stdout], [1, '']);
  });

  scenario('prints a Nexus-as-Code file that would adopt other objects only with --force', async (fixture) => {
    createOnboardFabric([WEB], undefined, fixture.fabric);
    const rejected = await runOnboard(fixture, '--aaep', 'A', '-o', 'nac');
    assert.deepEqual([rejected.exit, rejected.stdout], [1, '']);
    assert.match(rejected.stderr, /would delete tenant Prod [^]*would delete AAEP A [^]*--force/);
    const forced = await runOnboard(fixture, '--aaep', 'A', '-o', 'nac', '--force');
    assert.equal(forced.exit, 0, forced.log);
    assert.match(forced.stdout, /vlan: 100/);
    assert.match(forced.stderr, /^Warning: removing the file would delete tenant Prod /m);
  });

  scenario('reports invalid input with its cause and the closest name', async (fixture) => {
    createOnboardFabric([WEB], undefined, fixture.fabric);
    const cases: [string[], number, RegExp][] = [
      [['--vmm-domain', 'vsd'], 1, /No VMware domain vsd is visible in APIC. Did you mean vds\?/],
      [['--epg', 'Prod/*/*', '--epg', 'prod/*/w*'], 1, /matches prod\/\*\/w\*. Did you mean Prod\/\*\/w\*\?/],
      [['--epg', 'Prod'], 2, /tenant\/app\/epg/],
      [['-n', '{team}'], 2, /may contain \{tenant\}/],
      [['--undo', '-o', 'terraform'], 2, /remove the wave's file/],
      [['--unbind'], 2, /requires --undo/],
      [['--bind-only', '--undo'], 2, /requires --unbind/],
      [['--wave', '1'], 2, /requires --plan/],
      [['--vlans', '399-300'], 2, /ascending ranges/],
      [['--plan', 'none.csv'], 2, /Cannot read the plan.*none.csv/],
      [[], 2, /--aaep/],
    ];
    for (const [args, exit, message] of cases) {
      const child = await runOnboard(fixture, ...args);
      assert.deepEqual([child.exit, child.stdout], [exit, ''], child.log);
      assert.match(child.stderr, message);
    }
  });

  scenario('only reads APIC, and prints no change if any one read fails', async (fixture) => {
    createOnboardFabric([WEB], undefined, fixture.fabric);
    await fixture.cluster.setMonitoredAaeps('A');
    const runSurvey = async () => readFabricSurvey(await openSession(fixture).getFabric(), { identifier: 'cno' });
    await runSurvey();
    const requests = [...new Set(fixture.apic.requests)];
    assert.deepEqual(
      requests.filter((line) => !line.startsWith('GET ')),
      [],
    );
    // Controller health is requested separately, and is allowed to be not visible.
    const reads = requests.filter((line) => !line.includes('infraWiNode'));
    assert.ok(reads.length > 15, reads.join('\n'));
    for (const read of reads) {
      fixture.apic.fault = () =>
        fixture.apic.requests.at(-1) === read ? { body: { totalCount: '3', imdata: [] } } : undefined;
      await assert.rejects(runSurvey(), ApicError, read);
    }
    fixture.apic.fault = () =>
      fixture.apic.requests.at(-1)?.includes('fvRsPathAtt') ? { status: 500, body: '' } : undefined;
    const { exit, stdout } = await runOnboard(fixture, '-o', 'apic');
    assert.deepEqual([exit, stdout], [3, '']);
  });

  scenario('plans 4,000 EPGs with few requests', async (fixture) => {
    createOnboardFabric(
      Array.from({ length: 4000 }, (_, index) => `t${index % 40}/app/e${index}`),
      [[2, 4094]],
      fixture.fabric,
    );
    await fixture.cluster.setMonitoredAaeps('A');
    const { epgs } = await getReport(fixture);
    assert.equal(new Set(epgs.map(({ vlan }) => vlan)).size, 4000);
    assert.ok(
      fixture.apic.requests.length < 60,
      `expected fewer than 60 requests, got ${fixture.apic.requests.length}`,
    );
  });
});
