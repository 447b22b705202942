import assert from 'node:assert/strict';
import { cpSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import manifest from '../../package.json' with { type: 'json' };
import { findProgram } from '../../src/sandbox/programs/find.ts';
import { Workspace } from '../../src/sandbox/workspace.ts';
import { indexManifestsByKind, getPodSpec } from '../install/objects.ts';
import { SETUP_TIMEOUT_MS } from '../support/scenario.ts';
import { IMAGE } from './provision-fixture.ts';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
/** `--prefer-offline` uses the build tools that the project's setup put into npm's cache. */
const NPM_FLAGS = ['--prefer-offline', '--no-audit', '--no-fund', '--no-update-notifier'];
/** Omits the prefix variables that `npm test` sets, which would bind a nested npm to this checkout. */
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^npm_config_(local_|global_)?prefix$/.test(name)),
);

describe('the package, installed outside the checkout', function () {
  this.timeout(SETUP_TIMEOUT_MS);
  let workspace: Workspace;
  let source: string;
  const runProgram = (cwd: string, program: string, ...args: string[]) => workspace.run(program, args, { cwd, env });

  // Uses a copy of the working tree, because `npm pack` rebuilds the bundle that other tests are running.
  before(async () => {
    workspace = new Workspace();
    source = workspace.path('source');
    const excludedPaths = ['node_modules', 'dist', '.git'].map((name) => join(ROOT, name));
    cpSync(ROOT, source, { recursive: true, filter: (path) => !excludedPaths.includes(path) });
    const identity = ['-c', 'user.name=test', '-c', 'user.email=test@example.com', '-c', 'commit.gpgsign=false'];
    for (const args of [['init'], ['add', '--all'], [...identity, 'commit', '--no-verify', '-m', 'Copy']])
      await runProgram(source, 'git', ...args);
  });
  after(() => workspace.close());

  /** Installs into a new prefix or project, and returns a function that runs the installed command. */
  async function installPackage(kind: 'global' | 'local', name: string, ...args: string[]) {
    const directory = workspace.path(`${kind}-${name}`);
    mkdirSync(directory);
    if (kind === 'local') writeFileSync(join(directory, 'package.json'), '{}');
    await runProgram(
      directory,
      'npm',
      'install',
      ...(kind === 'global' ? ['--global', '--prefix', directory] : []),
      ...NPM_FLAGS,
      ...args,
    );
    const [bin, modules] = kind === 'global' ? ['bin', 'lib/node_modules'] : ['node_modules/.bin', 'node_modules'];
    const runVmmLite = (...commandArgs: string[]) =>
      runProgram(directory, join(directory, bin, 'vmm-lite'), ...commandArgs);

    await runVmmLite('provision', '--sample', '-o', 'input.yaml');
    const objects = indexManifestsByKind(await runVmmLite('provision', '-c', 'input.yaml', '--image', IMAGE));
    assert.equal(getPodSpec(objects).containers[0].image, IMAGE);
    const dependencyTree = await runProgram(
      directory,
      'npm',
      'ls',
      '--all',
      '--parseable',
      ...(kind === 'global' ? ['--global', '--prefix', directory] : []),
    );
    assert.ok(dependencyTree.includes(join(modules, 'vmm-lite/node_modules/axios\n')), dependencyTree);
    return runVmmLite;
  }

  for (const kind of ['global', 'local'] as const) {
    it(`works from a git URL, as a ${kind} package`, () => installPackage(kind, 'git', `git+${pathToFileURL(source)}`));
  }

  it('works from npm pack in a fresh clone, with no registry, and runs the demo', async () => {
    await runProgram(source, 'npm', 'pack', '--pack-destination', workspace.dir, '--loglevel=error', ...NPM_FLAGS);
    const archive = workspace.path(`${manifest.name}-${manifest.version}.tgz`);
    const args = ['--offline', '--cache', workspace.path('empty-cache'), archive];
    await installPackage('local', 'pack', ...args);
    const runVmmLite = await installPackage('global', 'pack', ...args);
    assert.match(await runVmmLite('demo'), /prod-shop-web-[0-9a-f]{16}[^]*out-of-sync/);
  });
});

describe('the set of bundled dependencies', () => {
  const directory = join(ROOT, 'dist/third-party');
  const listBundledPackages = () =>
    readdirSync(directory, { recursive: true })
      .filter((path) => path.endsWith('/package.json'))
      .map((path) => path.replace('/package.json', ''));
  const lockfile = readFileSync(join(ROOT, 'package-lock.json'), 'utf8');

  it('is covered by npm audit --omit=dev', () => {
    const audited = Object.entries(JSON.parse(lockfile).packages)
      .filter(([, { dev }]) => !dev)
      .map(([path, { version }]) => `${path.split('node_modules/').at(-1)}@${version}`);
    const bundledPackages = listBundledPackages();
    assert.deepEqual(
      bundledPackages.filter((packageId) => !audited.includes(packageId)),
      [],
      'bundled, but a development dependency',
    );
    const unused = Object.keys(manifest.dependencies).filter(
      (name) => !bundledPackages.some((packageId) => packageId.startsWith(`${name}@`)),
    );
    assert.deepEqual(unused, [], 'a dependency, but not bundled');
  });

  it('is included in the package', () =>
    assert.deepEqual(manifest.bundleDependencies.toSorted(), Object.keys(manifest.dependencies).sort()));

  it('installs from any registry', () => assert.doesNotMatch(lockfile, /"resolved"/));

  it('is in the SBOM, with licences that require only attribution', async function () {
    this.timeout(SETUP_TIMEOUT_MS);
    const workspace = new Workspace();
    const sbom = await workspace
      .run(process.execPath, ['scripts/sbom.ts'], { cwd: ROOT })
      .finally(() => workspace.close());
    const components = JSON.parse(sbom).components.filter(({ name }) => name !== manifest.name);
    assert.deepEqual(components.map(({ name, version }) => `${name}@${version}`).sort(), listBundledPackages().sort());
    for (const { name, version, licenses } of components) {
      assert.match(
        JSON.stringify(licenses ?? []),
        /"(MIT|ISC|0BSD|BSD-[23]-Clause|Apache-2\.0|BlueOak-1\.0\.0)"/,
        name,
      );
      // tr46 publishes only the licence's name.
      if (name !== 'tr46')
        assert.ok(readdirSync(join(directory, `${name}@${version}`)).length > 1, `${name} has no licence text`);
    }
  });
});

describe('the workflow', () => {
  it('passes actionlint', async function () {
    this.timeout(SETUP_TIMEOUT_MS);
    const workspace = new Workspace();
    try {
      const actionlint = await findProgram('actionlint', { onProgress: console.error });
      const directory = join(ROOT, '.github/workflows');
      const files = readdirSync(directory).map((name) => join(directory, name));
      assert.equal(await workspace.run(actionlint, files), '');
    } finally {
      await workspace.close();
    }
  });
});
