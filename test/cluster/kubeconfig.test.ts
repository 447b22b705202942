import assert from 'node:assert/strict';
import { mkdirSync } from 'node:fs';
import { delimiter } from 'node:path';
import { stringify } from 'yaml';
import { resolveProxy } from '../../src/cluster/access/connection/proxy.ts';
import { loadKubeconfig } from '../../src/cluster/access/kubeconfig.ts';
import { readPem } from '../../src/cluster/access/kubeconfig/file.ts';
import { readStaticCredentials } from '../../src/cluster/access/login/user.ts';
import { UsageError } from '../../src/runtime/errors.ts';
import { Workspace } from '../../src/sandbox/workspace.ts';

const matchUsageError = (message) => (error) => error instanceof UsageError && message.test(error.message);

describe('the kubeconfig', () => {
  let workspace;
  beforeEach(() => (workspace = new Workspace()));
  afterEach(() => workspace.close());

  /** Builds a context, cluster and user called `name`, with the server on `port`. */
  const buildEntries = (name, port, user = { token: `token-${port}` }) => ({
    contexts: [{ name, context: { cluster: name, user: name } }],
    clusters: [{ name, cluster: { server: `https://127.0.0.1:${port}` } }],
    users: [{ name, user }],
  });
  const writeConfig = (name, currentContext, content) =>
    workspace.write(name, stringify({ 'current-context': currentContext, ...content }));
  const loadFiles = (files, access = {}, env = {}) =>
    loadKubeconfig(access, { HOME: workspace.dir, KUBECONFIG: files.join(delimiter), ...env }, workspace.dir);
  const getPort = ({ server }) => Number(server.port);

  it('is taken from --kubeconfig, then KUBECONFIG, then ~/.kube/config', () => {
    mkdirSync(workspace.path('.kube'));
    const [, envFile, flagFile] = ['.kube/config', 'b', 'c'].map((name, index) =>
      writeConfig(name, 'x', buildEntries('x', index + 1)),
    );
    assert.deepEqual(
      [loadFiles([]), loadFiles([envFile]), loadFiles([envFile], { kubeconfig: flagFile })].map(getPort),
      [1, 2, 3],
    );
  });

  it('is merged so that the first file to set something wins, and missing and empty files are skipped', () => {
    const files = [
      workspace.path('missing'),
      workspace.write('empty', ''),
      writeConfig('a', undefined, buildEntries('x', 1)),
    ];
    const target = loadFiles([
      ...files,
      writeConfig('b', 'x', buildEntries('x', 2)),
      writeConfig('c', 'y', buildEntries('y', 3)),
    ]);
    assert.deepEqual([getPort(target), readStaticCredentials(target.user).authorization], [1, 'Bearer token-1']);
  });

  it('takes a context from one file with its cluster from another, and --context over the current one', () => {
    const { contexts, ...rest } = buildEntries('y', 2);
    const files = [
      writeConfig('a', 'x', buildEntries('x', 1)),
      writeConfig('b', '', { contexts }),
      writeConfig('c', '', rest),
    ];
    assert.equal(getPort(loadFiles(files, { context: 'y' })), 2);
  });

  it("falls back to the pod's service account only if no context is selected", () => {
    for (const name of ['token', 'ca.crt', 'namespace']) workspace.write(name, `the-${name}`);
    const podEnv = { KUBERNETES_SERVICE_HOST: 'fd00::1', KUBERNETES_SERVICE_PORT: '6443' };
    for (const files of [[], [workspace.write('empty', '')]]) {
      const { server, namespace, cluster, user } = loadFiles(files, {}, podEnv);
      assert.deepEqual(
        [server.href, namespace, readPem(cluster, 'certificate-authority'), readStaticCredentials(user).authorization],
        ['https://[fd00::1]:6443/', 'the-namespace', 'the-ca.crt', 'Bearer the-token'],
      );
    }
    assert.equal(getPort(loadFiles([writeConfig('a', 'x', buildEntries('x', 1))], {}, podEnv)), 1);
    assert.throws(() => loadFiles([], { context: 'y' }, podEnv), matchUsageError(/No kubeconfig/));
  });

  it('reports a missing file or context', () => {
    assert.throws(() => loadFiles([]), matchUsageError(/No kubeconfig at .*\.kube\/config/));
    assert.throws(() => loadFiles([], { kubeconfig: workspace.path('typo') }), matchUsageError(/typo: ENOENT/));
    assert.throws(
      () => loadFiles([writeConfig('a', 'x', buildEntries('x', 1))], { context: 'y' }),
      matchUsageError(/context "y".*available contexts: x/),
    );
    assert.throws(() => loadFiles([writeConfig('a', '', buildEntries('x', 1))]), matchUsageError(/no current context/));
  });

  it('names the invalid key', () => {
    const invalidFile = writeConfig('a', 'x', buildEntries('x', 1, { exec: { command: 'login', args: 'one' } }));
    assert.throws(() => loadFiles([invalidFile]), matchUsageError(/exec\.args is missing or invalid in the user "x"/));
    assert.throws(
      () => loadFiles([workspace.write('b', 'some text')]),
      matchUsageError(/its content is not a mapping/),
    );
  });

  it('does not quote a token next to a syntax error', () => {
    const malformedFile = workspace.write('a', 'users:\n  - user:\n      token: "s3cret\n   x: [');
    assert.throws(() => loadFiles([malformedFile]), matchUsageError(/^(?!.*s3cret).*not valid YAML at line \d/s));
  });
});

describe('the proxy', () => {
  const getProxyHost = (server, env, clusterProxyUrl?) => resolveProxy(new URL(server), clusterProxyUrl, env)?.host;

  it("is the cluster's proxy-url, otherwise the variable for the server's scheme, upper case first", () => {
    const env = { HTTPS_PROXY: 'big:1', https_proxy: 'small:1', http_proxy: 'http://plain:1' };
    assert.equal(getProxyHost('https://127.0.0.1', { ...env, NO_PROXY: '*' }, 'socks5://own:1'), 'own:1');
    assert.deepEqual([getProxyHost('https://a.test', env), getProxyHost('http://a.test', env)], ['big:1', 'plain:1']);
    assert.throws(
      () => getProxyHost('https://a.test', { HTTPS_PROXY: 'ftp://me:pw@a' }),
      matchUsageError(/^HTTPS_PROXY is not/),
    );
  });

  for (const [rules, direct, proxied] of [
    ['', ['localhost', '127.0.0.2', '[::1]'], ['a.test', '10.0.0.1']],
    ['*', ['a.test', '10.0.0.1'], []],
    ['x.test, A.test', ['a.test', 'api.a.test'], ['ba.test']],
    ['.a.test,*.b.test', ['api.a.test', 'api.b.test'], ['a.test', 'b.test']],
    ['a.test:6443,b.test:443', ['a.test:6443', 'b.test'], ['a.test']],
    ['10.0.0.0/8,192.0.2.1,192.0.2.0/99', ['10.9.9.9', '192.0.2.1'], ['11.0.0.1', '192.0.2.10']],
    ['fd00::/8,[2001:db8::1]:6443', ['[fd00::5]', '[2001:db8::1]:6443'], ['[2001:db8::1]']],
  ]) {
    it(`is bypassed according to NO_PROXY="${rules}"`, () => {
      const env = { HTTPS_PROXY: 'proxy:1', no_proxy: rules };
      assert.deepEqual(
        [...direct, ...proxied].filter((host) => getProxyHost(`https://${host}`, env)),
        proxied,
      );
    });
  }
});
