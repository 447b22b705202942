import assert from 'node:assert/strict';
import { cpSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname } from 'node:path';
import { findProgram } from '../../src/sandbox/programs/find.ts';
import { waitUntil } from '../../src/sandbox/wait.ts';
import { Workspace } from '../../src/sandbox/workspace.ts';
import { findLeakedResources } from '../support/processes.ts';
import { SETUP_TIMEOUT_MS } from '../support/scenario.ts';
import { PROGRAM } from '../support/base-fixture.ts';

describe('vmm-lite demo', function () {
  this.timeout(SETUP_TIMEOUT_MS);
  let workspace, tempDirectory;

  /** Runs the demo as npm installs it: only dist/, outside any node_modules, through a symlink. */
  function startDemo(args, env = {}) {
    const options = { cwd: '/', env: { ...process.env, TMPDIR: tempDirectory, ...env } };
    return workspace.spawn(process.execPath, [workspace.path('vmm-lite'), 'demo', ...args], options);
  }

  function waitForOutput(demo, pattern) {
    const hasOutput = () => pattern.test(demo.log) || (demo.exit !== undefined && assert.fail(demo.log));
    return waitUntil(hasOutput, `the demo output to match ${pattern}`, { seconds: 120 });
  }

  before(() => findProgram('kubectl').then(() => findProgram('etcd')));

  beforeEach(() => {
    workspace = new Workspace();
    cpSync(dirname(PROGRAM), workspace.path('dist'), { recursive: true });
    symlinkSync('dist/vmm-lite.js', workspace.path('vmm-lite'));
    // The printed commands must work with a path that requires quoting.
    mkdirSync((tempDirectory = workspace.path("it's tmp")));
  });

  afterEach(() => workspace.close());

  it('runs its scenario, exits, and leaks no files or processes', async () => {
    const demo = startDemo([], { KUBECONFIG: '/nonexistent', VMM_LITE_CONFIG: '/nonexistent' });
    assert.equal(await demo.exited, 0, demo.log);
    const steps = demo.stdout.split(/^\d+\. .*\n/m).slice(1);
    const summarizeStep = (step) =>
      [...step.matchAll(/(\w+) +Rack(\d) +(\d+) +(\S+) +(\S+)$|^ +! \S+\/(\w+): (\w+)$/gm)]
        .map((match) => match.slice(1).filter(Boolean).join(' '))
        .join(', ');
    const [faultyTrace, fixedTrace] = steps.splice(9, 2);
    const [web, db, ledger] = ['web 1 101 in-sync any', 'db 1 102 in-sync any', 'ledger 1 103 in-sync any'];
    assert.deepEqual(steps.map(summarizeStep), [
      web,
      `${web}, db AaepEpgAttachedWithOverlappingVlan`,
      `${db}, ${web}`,
      `${db}, ${web}, ledger NamespaceMissing`,
      `${ledger}, ${db}, ${web}`,
      `${ledger}, ${db}, web 1 201 in-sync any`,
      `${ledger}, ${db}, web 1 201 out-of-sync any, web AaepEpgDetached`,
      `${ledger}, ${db}, web 1 201 fenced any, web AaepEpgDetached, web VlanReassigned`,
      `${ledger}, ${db}`,
      `ledger 2 103 in-sync any, ${ledger}, db 1 102 in-sync worker-1`,
      'ledger 2 103 in-sync any, ledger 2 103 in-sync any, db 2 202 in-sync any, db 2 202 in-sync any',
    ]);
    assert.deepEqual(faultyTrace.match(/^ +fail +\w+/gm), ['   fail  domain']);
    assert.equal(fixedTrace.match(/^ +pass /gm).length, 9);
    assert.deepEqual(findLeakedResources(tempDirectory), []);
  });

  it('with --report writes the report page for a fabric with faults', async () => {
    const demo = startDemo(['--report', 'page.html'], { INIT_CWD: workspace.dir });
    assert.equal(await demo.exited, 0, demo.log);
    const page = readFileSync(workspace.path('page.html'), 'utf8');
    assert.match(page, /^<!doctype html>[^]*<\/html>\s*$/i);
    assert.ok(page.includes('Finance/billing/ledger') && page.includes('DomainMissing'));
    assert.deepEqual(findLeakedResources(tempDirectory), []);
  });

  it('with --keep prints working commands, and exits cleanly on Ctrl-C', async () => {
    const demo = startDemo(['--keep']);
    await waitForOutput(demo, /Ctrl-C stops/);
    const script = demo.stdout.slice(demo.stdout.indexOf('\n# '), demo.stdout.indexOf('Changes are printed here'));
    const env = { PATH: process.env.PATH, HOME: workspace.dir };
    const output = await workspace.run('sh', ['-ec', script.slice(0, script.indexOf('# Query'))], { env });
    assert.match(output, /^shop +prod-shop-db-\w+ .*vlan=202$/m);
    assert.match(output, /^aaepmonitor +True +4 +0 /m);
    assert.doesNotMatch(output, /"error"/);
    await waitForOutput(demo, /ledger +Rack2 +103 +in-sync +any\n.* Prod\/shop\/cache +Rack2 +300 +in-sync +any\n$/);

    const queryScript = `${/^export .*/m.exec(script)}\n${script.slice(script.indexOf('# Query'))}`;
    assert.match(await workspace.run('sh', ['-ec', queryScript], { env }), /prod-shop-cache-[^]*prod-shop-cache-/);
    assert.equal(await demo.stop('SIGINT'), 0);
    assert.deepEqual(findLeakedResources(tempDirectory), []);
  });

  it('leaks no files or processes after Ctrl-C during server startup', async () => {
    const demo = startDemo([]);
    await waitUntil(
      () => findLeakedResources(tempDirectory).some((line) => line.includes('--secure-port')),
      'the API server',
    );
    assert.equal(await demo.stop('SIGINT'), 130);
    assert.deepEqual(findLeakedResources(tempDirectory), []);
  });

  it('leaks no files or processes after kill -9', async () => {
    const demo = startDemo([]);
    await waitUntil(
      () => findLeakedResources(tempDirectory).some((line) => line.includes('--secure-port')),
      'the API server',
    );
    await demo.stop('SIGKILL');
    await waitUntil(() => findLeakedResources(tempDirectory).length === 0, 'all files and processes to be removed');
  });

  it('reports why a server did not start', async () => {
    mkdirSync(workspace.path('assets'));
    symlinkSync(process.execPath, workspace.path('assets/etcd'));
    const demo = startDemo([], { KUBEBUILDER_ASSETS: workspace.path('assets') });
    assert.equal(await demo.exited, 3);
    assert.match(demo.stderr, /did not start\. etcd exited with \d+:\n.*bad option/);
    assert.deepEqual(findLeakedResources(tempDirectory), []);
  });
});
