import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { stringify } from 'yaml';
import { KubeApi } from '../../src/cluster/access/api.ts';
import { LOOPBACK } from '../../src/sandbox/loopback.ts';
import { findProgram } from '../../src/sandbox/programs/find.ts';
import { Workspace } from '../../src/sandbox/workspace.ts';
import { SETUP_TIMEOUT_MS, getSharedControlPlane } from '../support/scenario.ts';
import { PROGRAM } from '../support/base-fixture.ts';
import { issueCertificate, TestServers } from './kubeconfig-servers.ts';

const SELF_REVIEWS_PATH = '/apis/authentication.k8s.io/v1/selfsubjectreviews';
const SELF_REVIEW = { apiVersion: 'authentication.k8s.io/v1', kind: 'SelfSubjectReview' };
export const EXEC_V1 = 'client.authentication.k8s.io/v1';
/** A name that only the tests' proxies can resolve. */
export const PROXY_ONLY_HOST = 'api.cluster.invalid';

export const getUserInfo = async (api: KubeApi, requestOverrides = {}) =>
  (await api.send({ method: 'POST', path: SELF_REVIEWS_PATH, body: SELF_REVIEW, ...requestOverrides })).status.userInfo;

/** A kubeconfig that a test modifies and then passes to both kubectl and vmm-lite. It starts with admin credentials. */
export class KubeconfigFixture {
  readonly workspace = new Workspace();
  readonly file = this.workspace.path('kube/config');
  readonly env: NodeJS.ProcessEnv = { PATH: process.env.PATH, HOME: this.workspace.dir, KUBECONFIG: this.file };
  readonly servers;
  readonly cluster;
  readonly config;
  /** Serializes `config` to the file content. */
  serializeConfig: (config) => string | Buffer = (config) => stringify(config);
  readonly #apis: KubeApi[] = [];
  readonly access;
  readonly pki;

  constructor(access, pki) {
    this.access = access;
    this.pki = pki;
    this.servers = new TestServers(access);
    this.cluster = { server: access.server, 'certificate-authority-data': btoa(access.ca) };
    this.config = {
      apiVersion: 'v1',
      kind: 'Config',
      'current-context': 'work',
      clusters: [{ name: 'work', cluster: this.cluster }],
      contexts: [{ name: 'work', context: { cluster: 'work', user: 'me' } }],
      users: [{ name: 'me', user: { token: access.token } }],
    };
  }

  set user(user) {
    this.config.users[0].user = user;
  }

  /** Writes a file relative to the kubeconfig's directory, and returns the relative path. */
  writeRelativeFile(name: string, content: string | Buffer) {
    const path = this.workspace.path(`kube/${name}`);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content, { mode: 0o700 });
    return name;
  }

  /** Points the cluster entry at a gateway whose certificate is signed by the intermediate CA. */
  async useGateway(tls = this.pki.server, prefix = '') {
    this.cluster.server = `https://${await this.servers.startGateway(tls, prefix)}${prefix}`;
    this.cluster['certificate-authority-data'] = btoa(this.pki.intermediate.cert + this.pki.root.cert);
  }

  /** Configures an exec plugin that runs `script` and then prints `status`, with shell variables expanded. */
  useExecPlugin(status: object, exec = {}, script = '') {
    const credential = JSON.stringify({ apiVersion: exec.apiVersion ?? EXEC_V1, kind: 'ExecCredential', status });
    this.writeRelativeFile('bin/login', `#!/bin/sh\n${script}\ncat <<END\n${credential}\nEND\n`);
    this.user = { exec: { apiVersion: EXEC_V1, command: './bin/login', interactiveMode: 'Never', ...exec } };
  }

  writeKubeconfigFile() {
    this.writeRelativeFile('config', this.serializeConfig(this.config));
  }

  openClient() {
    this.#apis.unshift(new KubeApi({}, this.env));
    return this.#apis[0];
  }

  async runKubectlWhoAmI() {
    const args = ['auth', 'whoami', '--output', 'json'];
    const child = this.workspace.spawn(await findProgram('kubectl'), args, { env: this.env });
    await child.exited;
    return child;
  }

  /** Asserts that kubectl and vmm-lite both authenticate as `username`, through the same proxies. */
  async assertSameUser(username = 'admin') {
    this.writeKubeconfigFile();
    const kubectl = await this.runKubectlWhoAmI();
    assert.equal(kubectl.exit, 0, `kubectl rejected the kubeconfig: ${kubectl.log}`);
    const [expected, expectedProxyTargets] = [
      JSON.parse(kubectl.stdout).status.userInfo,
      new Set(this.servers.proxiedTargets.splice(0)),
    ];
    assert.equal(expected.username, username);
    this.writeKubeconfigFile();
    assert.deepEqual(await getUserInfo(this.openClient()), expected);
    assert.deepEqual(new Set(this.servers.proxiedTargets), expectedProxyTargets);
    return expected;
  }

  /** Runs `vmm-lite status` from the build, and waits for it to exit. */
  async runStatusCommand() {
    const child = this.workspace.spawn(process.execPath, [PROGRAM, 'status', '-n', 'default'], { env: this.env });
    await child.exited;
    return child;
  }

  async assertBothReject(exitCode: number, message: RegExp) {
    this.writeKubeconfigFile();
    const [kubectl, vmmLite] = await Promise.all([this.runKubectlWhoAmI(), this.runStatusCommand()]);
    assert.notEqual(kubectl.exit, 0);
    assert.match(vmmLite.stderr, message);
    assert.equal(vmmLite.exit, exitCode, vmmLite.log);
  }

  async close() {
    for (const api of this.#apis) api.close();
    this.servers.close();
    await this.workspace.close();
  }
}

async function makePki() {
  const root = await issueCertificate('root');
  const intermediate = await issueCertificate('intermediate', root);
  const server = await issueCertificate('server', intermediate, [{ type: 'ip', value: LOOPBACK }]);
  const proxyOnly = await issueCertificate('far', intermediate, [{ type: 'dns', value: PROXY_ONLY_HOST }]);
  return { root, intermediate, server, proxyOnly, client: await issueCertificate('carol', root) };
}

export function testKubeconfig(title: string, runTest: (fixture: KubeconfigFixture) => Promise<unknown>) {
  it(title, async function () {
    this.timeout(SETUP_TIMEOUT_MS);
    const fixture = new KubeconfigFixture((await getSharedControlPlane()).cluster.access, await makePki());
    await runTest(fixture).finally(() => fixture.close());
  });
}
