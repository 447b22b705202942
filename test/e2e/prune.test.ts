import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { approveDeletions, findPruneCandidates } from '../../src/commands/prune/prune.ts';
import { findExecutable, listPathDirectories } from '../../src/sandbox/programs/search.ts';
import { waitUntil } from '../../src/sandbox/wait.ts';
import { openSession, runReconcileOnce } from '../support/commands.ts';
import { AAEP, getAnnotations, DB, computeNadName, WEB } from '../support/nads.ts';
import { scenario } from '../support/scenario.ts';
import type { E2eFixture } from '../support/e2e-fixture.ts';

const MANUAL = { daemon: { deletion: 'manual' } };
const [API, LOG, NEW] = ['api', 'log', 'new'].map((name) => `Prod/shop/${name}`);

const getApproval = async (fixture: E2eFixture, epg, nadOptions = {}) =>
  getAnnotations(await fixture.cluster.call('GET', fixture.getNadPath(epg, nadOptions)))['aci-prune-approved'];

async function runPrune(fixture: E2eFixture, args, input = MANUAL) {
  const child = await fixture.runCli(['prune', '-o', 'json', ...args], input);
  const states =
    child.stdout && JSON.parse(child.stdout).nads.map(({ epg, state }) => `${epg.split('-').at(-1)} ${state}`);
  return { exit: child.exit, stderr: child.stderr, states };
}

describe('vmm-lite prune', () => {
  scenario('makes the daemon delete unused NADs, and only after approval', async (fixture) => {
    await fixture.startWithEpgs({ [WEB]: 101, [DB]: 102, [API]: 103 }, MANUAL);
    await fixture.createLauncherPod('vm-1', DB);
    for (const epg of [WEB, DB]) fixture.fabric.detach(AAEP, epg);
    for (const epg of [WEB, DB]) await fixture.waitForOutOfSync(epg, 'AaepEpgDetached');
    const withoutYes = await runPrune(fixture, []);
    assert.deepEqual([withoutYes.exit, withoutYes.states], [2, ['db in-use', 'web unused']]);
    assert.match(withoutYes.stderr, /not a terminal.*--yes/);
    const dryRun = await fixture.runCli(['prune', '--dry-run'], MANUAL);
    assert.equal(dryRun.exit, 0);
    assert.match(dryRun.stdout, /Prod\/shop\/db +102 +AaepEpgDetached +in-use\n +kept for Pod \S+vm-1\n/);
    assert.equal(await getApproval(fixture, WEB), undefined);

    assert.deepEqual(await runPrune(fixture, ['--yes']), {
      exit: 0,
      stderr: '',
      states: ['db in-use', 'web approved'],
    });
    await fixture.waitForDeletion(WEB);
    assert.deepEqual([await getApproval(fixture, DB), await getApproval(fixture, API)], [undefined, undefined]);
  });

  scenario('lists NADs that are due or in their grace period, respects -n, and approves once', async (fixture) => {
    const other = await fixture.createNamespace('other');
    fixture.publishEpg(DB, 'unknown');
    await fixture.createCiscoNad(DB, 102);
    await fixture.createCiscoNad(WEB, 101);
    await fixture.createCiscoNad(API, 103, { ns: other });
    await fixture.cluster.setMonitoredAaeps(AAEP);
    for (let round = 0; round < 2; round++) {
      assert.deepEqual((await runPrune(fixture, ['-y', '-n', fixture.ns], {})).states, ['db approved', 'web approved']);
      assert.equal(fixture.gateway.listWrites().length, 2);
    }
    assert.match(await getApproval(fixture, DB), /^\d{4}-\d\d-\d\dT[\d:.]+Z$/);
    assert.equal(await getApproval(fixture, API, { ns: other }), undefined);
    assert.match((await runPrune(fixture, ['-y', '-n', `${other}x`])).stderr, /There is no namespace/);
  });

  scenario(
    'lists a NAD that was rebound to another rack, once it is unused and its binding has another NAD',
    async (fixture) => {
      fixture.fabric.addAaep('RACK2');
      for (const epg of [WEB, DB])
        for (const aaep of [AAEP, 'RACK2']) fixture.publishEpg(epg, epg === WEB ? 101 : 102, { aaep });
      await fixture.cluster.setMonitoredAaeps(AAEP, 'RACK2');
      await runReconcileOnce(fixture);
      await fixture.createLauncherPod('vm-1', DB);
      assert.deepEqual((await runPrune(fixture, ['--dry-run'], {})).states, []);
      await fixture.cluster.setMonitoredAaeps('RACK2');
      await runReconcileOnce(fixture);
      assert.match((await fixture.runCli(['status'])).stdout, /101 +in-sync +0\n +It was created for AAEP OCP_AAEP/);
      assert.match(
        (await fixture.runCli(['explain', WEB])).stdout,
        /has another NAD, so vmm-lite prune offers to delete it/,
      );
      assert.equal(
        (await fixture.runCli(['resolve', '--epg', WEB, '-n', fixture.ns])).stdout,
        `${fixture.ns}/${computeNadName(WEB, 'RACK2')}\n`,
      );

      assert.deepEqual((await runPrune(fixture, ['--yes'], {})).states, ['web approved']);
      await runReconcileOnce(fixture);
      const remainingNames = JSON.parse((await fixture.runCli(['status', '-o', 'json'])).stdout).nads.map(
        ({ name }) => name,
      );
      assert.deepEqual(
        remainingNames.sort(),
        [computeNadName(DB), computeNadName(DB, 'RACK2'), computeNadName(WEB, 'RACK2')].sort(),
      );
    },
  );

  // util-linux `script` runs a command in a pseudo-terminal.
  const script = process.platform === 'linux' && findExecutable('script', listPathDirectories(process.env));
  (script ? scenario : it.skip)('prompts on a terminal, and approves only on yes', async (fixture: E2eFixture) => {
    await fixture.createCiscoNad(WEB, 101);
    await fixture.cluster.setMonitoredAaeps(AAEP);
    const env = {
      ...process.env,
      KUBECONFIG: fixture.kubeconfig,
      VMM_LITE_CONFIG: fixture.site.writeInput(MANUAL, 'prune.yaml'),
    };
    const respondToPrompt = async (keystrokes) => {
      const child = spawn(script, ['-qec', `'${process.execPath}' dist/vmm-lite.js prune`, '/dev/null'], { env });
      fixture.addCleanup(() => child.kill());
      const exited = once(child, 'exit');
      let output = '';
      child.stdout.on('data', (chunk) => (output += chunk));
      await waitUntil(() => /AaepEpgDetached[^]*delete the 1 unused NAD/.test(output), 'the list and the prompt');
      child.stdin.write(keystrokes);
      return (await exited)[0];
    };
    assert.deepEqual([await respondToPrompt('\r'), await getApproval(fixture, WEB)], [1, undefined]);
    assert.equal(await respondToPrompt('y\r'), 0);
    assert.ok(await getApproval(fixture, WEB));
  });

  scenario('approves nothing after a failed read, and continues after a rejected write', async (fixture) => {
    await fixture.createCiscoNad(DB, 102);
    await fixture.createCiscoNad(WEB, 101);
    await fixture.cluster.setMonitoredAaeps(AAEP);
    fixture.gateway.fault = (_, url) => (url.includes('/pods') ? 403 : undefined);
    assert.equal((await runPrune(fixture, ['-y'])).exit, 1);
    assert.deepEqual(fixture.gateway.listWrites(), []);
    fixture.gateway.fault = (method, url) => (method === 'PATCH' && url.includes(computeNadName(DB)) ? 403 : undefined);
    const { exit, states, stderr } = await runPrune(fixture, ['-y']);
    assert.deepEqual([exit, states], [1, ['db failed', 'web approved']]);
    assert.match(stderr, /HTTP 403/);
  });

  scenario('re-evaluates a NAD that was modified while the prompt was open', async (fixture) => {
    const epgs = [API, DB, LOG, NEW, WEB];
    for (const [index, epg] of epgs.entries()) await fixture.createCiscoNad(epg, 101 + index);
    await fixture.cluster.setMonitoredAaeps(AAEP);
    const session = openSession(fixture, MANUAL);
    const { candidates } = await findPruneCandidates(session);
    for (const epg of epgs)
      await fixture.cluster.call('PATCH', fixture.getNadPath(epg), { metadata: { labels: { touched: 'yes' } } });
    fixture.publishEpg(DB, 102);
    await fixture.createLauncherPod('vm-1', WEB);
    for (const epg of [LOG, NEW]) await fixture.cluster.call('DELETE', fixture.getNadPath(epg));
    await fixture.createCiscoNad(NEW, 104);

    const approvals = await approveDeletions(session, candidates);
    assert.deepEqual(
      epgs.map((epg) => approvals.get(`${fixture.ns}/${computeNadName(epg)}`).state),
      ['approved', 'changed', 'gone', 'changed', 'changed'],
    );
    for (const epg of [DB, NEW, WEB]) assert.equal(await getApproval(fixture, epg), undefined);
  });
});
