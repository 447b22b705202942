import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { dirname } from 'node:path';
import { stringify } from 'yaml';
import { listenOnLoopback } from '../../src/sandbox/loopback.ts';
import { getEnvtestPlatform } from '../../src/sandbox/programs/envtest.ts';
import { findProgram } from '../../src/sandbox/programs/find.ts';
import { findExecutable, listPathDirectories } from '../../src/sandbox/programs/search.ts';
import { waitUntil } from '../../src/sandbox/wait.ts';
import { Workspace } from '../../src/sandbox/workspace.ts';

const ENVTEST_PROGRAMS = ['etcd', 'kube-apiserver', 'kubectl'];

describe('finding a program', () => {
  let home, server, origin, responses, requests, env;

  function writeExecutable(path, script = '') {
    mkdirSync(dirname(home.path(path)), { recursive: true });
    writeFileSync(home.path(path), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
    return home.path(path);
  }

  /** Writes a fake conda installer, whose fourth argument is the prefix. */
  const writeInstaller = (name, extraScript = '') =>
    writeExecutable(
      `bin/${name}`,
      `echo "$@" >> "$HOME/calls"; mkdir -p "$4/bin"; cp "$0" "$4/bin/etcd"; cp "$0" "$4/bin/kube-apiserver"; ${extraScript}`,
    );
  const listCache = () => readdirSync(home.path('.cache/vmm-lite'));

  /** Serves an envtest release for each of `versions`. Its programs print that version. */
  async function publishReleases(versions, corrupt = (archive) => archive) {
    const releases = {};
    for (const version of versions) {
      for (const name of ENVTEST_PROGRAMS) writeExecutable(`controller-tools/envtest/${name}`, `echo ${version}`);
      await home.run('tar', ['-czf', 'archive', 'controller-tools'], { cwd: home.dir });
      const [file, archive] = [`envtest-${version}-${getEnvtestPlatform()}.tar.gz`, readFileSync(home.path('archive'))];
      const hash = createHash('sha512').update(archive).digest('hex');
      releases[version] = { [file]: { hash, selfLink: `${origin}/${file}` } };
      responses.set(`/${file}`, corrupt(archive));
    }
    responses.set('/index.yaml', stringify({ releases }));
  }

  beforeEach(async () => {
    [home, responses, requests] = [new Workspace(), new Map(), []];
    server = createServer((request, response) => {
      requests.push(request.url);
      response.writeHead(responses.has(request.url) ? 200 : 404).end(responses.get(request.url));
    });
    origin = `http://127.0.0.1:${await listenOnLoopback(server)}`;
    mkdirSync(home.path('bin'));
    for (const tool of ['tar', 'gzip', 'mkdir', 'cp', 'sleep']) {
      symlinkSync(findExecutable(tool, listPathDirectories(process.env)), home.path(`bin/${tool}`));
    }
    env = { HOME: home.dir, PATH: home.path('bin'), VMM_LITE_ENVTEST_INDEX: `${origin}/index.yaml` };
  });

  afterEach(async () => {
    server.close().closeAllConnections();
    await home.close();
  });

  it('prefers KUBEBUILDER_ASSETS to PATH, and installs nothing', async () => {
    const [asset, onPath] = [writeExecutable('assets/etcd'), writeExecutable('bin/etcd')];
    assert.equal(await findProgram('etcd', { env: { ...env, KUBEBUILDER_ASSETS: dirname(asset) } }), asset);
    assert.equal(await findProgram('etcd', { env }), onPath);
    assert.ok(!existsSync(home.path('.cache')));
  });

  it("prefers the kubectl in the API server's directory to the one on PATH", async () => {
    writeExecutable('bin/kubectl');
    await publishReleases(['v1.34.1']);
    assert.equal(await findProgram('kubectl', { env }), home.path('.cache/vmm-lite/envtest/bin/kubectl'));
  });

  for (const name of ['micromamba', 'mamba', 'conda']) {
    it(`installs from conda-forge alone with ${name}, once, under XDG_CACHE_HOME`, async () => {
      writeInstaller(name);
      const progressLines = [];
      const options = {
        env: { ...env, XDG_CACHE_HOME: home.path('xdg') },
        onProgress: (line) => progressLines.push(line),
      };
      const bin = home.path('xdg/vmm-lite/conda-kubernetes-server/bin');
      assert.equal(await findProgram('etcd', options), `${bin}/etcd`);
      assert.equal(await findProgram('kube-apiserver', options), `${bin}/kube-apiserver`);
      assert.match(
        readFileSync(home.path('calls'), 'utf8'),
        /^create .* --override-channels --channel conda-forge (--relocate-prefix \S+conda-kubernetes-server )?kubernetes-server kubernetes-client etcd\n$/,
      );
      assert.match(progressLines.join(), /^Installing .* from conda-forge/);
      assert.deepEqual(requests, []);
    });
  }

  it('falls back to the envtest releases, and selects the tested minor version', async () => {
    writeInstaller('micromamba', 'exit 1');
    await publishReleases(['v1.34.9', 'v1.34.10', 'v1.34.11-alpha.1', 'v1.35.0']);
    assert.equal(await home.run(await findProgram('etcd', { env }), []), 'v1.34.10\n');
    assert.deepEqual(listCache(), ['envtest']);
  });

  it('selects the newest release when the tested one is not listed', async () => {
    await publishReleases(['v1.35.0', 'v1.9.0', 'v1.31.0']);
    assert.equal(await home.run(await findProgram('etcd', { env }), []), 'v1.35.0\n');
  });

  it('rejects an archive with a wrong checksum, and caches nothing', async () => {
    await publishReleases(['v1.34.1'], (archive) => Buffer.concat([archive, Buffer.from([0])]));
    await assert.rejects(findProgram('etcd', { env }), /does not match its SHA-512 sum/);
    assert.deepEqual(listCache(), []);
  });

  it('reports why each source failed, and what to install', async () => {
    const error = await findProgram('etcd', { env }).catch((caught) => caught);
    assert.equal(error.exitCode, 1);
    assert.match(error.message, /none of micromamba, mamba, conda is on PATH\n.*404\nInstall etcd and put it on PATH/);
  });

  it('leaves no files after an aborted installation', async () => {
    writeInstaller('micromamba', ': > "$HOME/halfway"; sleep 600');
    const abortController = new AbortController();
    const searchPromise = findProgram('etcd', { env, signal: abortController.signal });
    await waitUntil(() => existsSync(home.path('halfway')), 'the installer');
    abortController.abort();
    await assert.rejects(searchPromise, { name: 'AbortError' });
    assert.deepEqual([listCache(), requests], [[], []]);
  });

  it('supports concurrent installations', async () => {
    await publishReleases(['v1.34.1']);
    const programPaths = await Promise.all(ENVTEST_PROGRAMS.map((name) => findProgram(name, { env })));
    for (const path of programPaths) assert.equal(await home.run(path, []), 'v1.34.1\n');
    assert.deepEqual(listCache(), ['envtest']);
  });

  it('reinstalls a program that was deleted from the cache', async () => {
    await publishReleases(['v1.34.1']);
    rmSync(await findProgram('etcd', { env }));
    assert.equal(await home.run(await findProgram('etcd', { env }), []), 'v1.34.1\n');
  });
});
