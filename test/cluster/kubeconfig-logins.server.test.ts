import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { waitUntil } from '../../src/sandbox/wait.ts';
import { testKubeconfig, getUserInfo } from './kubeconfig-fixture.ts';

const readLines = (fixture, name) => readFileSync(fixture.workspace.path(name), 'utf8').trimEnd().split('\n');
const buildJwt = (exp) =>
  ['{}', JSON.stringify({ exp }), 'x'].map((part) => Buffer.from(part).toString('base64url')).join('.');

describe("a kubeconfig's user, compared with kubectl", () => {
  testKubeconfig('may have a certificate, in a file or inline', async (fixture) => {
    await fixture.useGateway();
    const { cert, key } = fixture.pki.client;
    fixture.user = { 'client-certificate': fixture.writeRelativeFile('me.crt', cert), 'client-key-data': btoa(key) };
    await fixture.assertSameUser('carol');
  });

  testKubeconfig('may have a password', async (fixture) => {
    await fixture.useGateway();
    fixture.user = { username: 'me', password: 'p:w' };
    await fixture.assertSameUser(`Basic ${btoa('me:p:w')}`);
  });

  testKubeconfig('is rejected with a key that does not match the certificate', async (fixture) => {
    fixture.user = {
      'client-certificate-data': btoa(fixture.pki.client.cert),
      'client-key-data': btoa(fixture.pki.root.key),
    };
    await fixture.assertBothReject(1, /client certificate and key cannot be used/);
  });

  testKubeconfig('is rejected with a missing token file', async (fixture) => {
    fixture.user = { tokenFile: 'gone' };
    await fixture.assertBothReject(2, /tokenFile of "me" cannot be read/);
  });

  describe('with a credential plugin', () => {
    testKubeconfig('passes the arguments, the environment and the cluster info to the plugin', async (fixture) => {
      fixture.cluster.extensions = [
        { name: 'client.authentication.k8s.io/exec', extension: { audience: 'a', ttl: 5 } },
      ];
      const exec = { args: [fixture.access.token], env: [{ name: 'OUT', value: 'info' }], provideClusterInfo: true };
      fixture.useExecPlugin({ token: '$1' }, exec, 'printf "%s\\n" "$KUBERNETES_EXEC_INFO" >> "$HOME/$OUT"');
      await fixture.assertSameUser();
      const [kubectlInfo, vmmLiteInfo] = readLines(fixture, 'info').filter(Boolean);
      assert.deepEqual(JSON.parse(vmmLiteInfo), JSON.parse(kubectlInfo));
    });

    testKubeconfig('finds the plugin on PATH, with apiVersion v1beta1', async (fixture) => {
      const apiVersion = 'client.authentication.k8s.io/v1beta1';
      fixture.useExecPlugin(
        { token: fixture.access.token },
        { apiVersion, command: 'login', interactiveMode: undefined },
      );
      fixture.env.PATH = `${fixture.workspace.path('kube/bin')}:${fixture.env.PATH}`;
      await fixture.assertSameUser();
    });

    testKubeconfig('uses a client certificate from the plugin', async (fixture) => {
      await fixture.useGateway();
      fixture.useExecPlugin({ clientCertificateData: fixture.pki.client.cert, clientKeyData: fixture.pki.client.key });
      await fixture.assertSameUser('carol');
    });

    testKubeconfig('does not run the plugin if the user has a token', async (fixture) => {
      fixture.useExecPlugin({}, {}, 'exit 1');
      fixture.config.users[0].user.token = fixture.access.token;
      await fixture.assertSameUser();
    });

    for (const [title, status, expectedRunCount] of [
      ['once if its token has no expiry', {}, 1],
      ['again when its token has expired', { expirationTimestamp: '2020-01-01T00:00:00Z' }, 2],
    ]) {
      testKubeconfig(`runs the plugin ${title}`, async (fixture) => {
        fixture.useExecPlugin({ token: fixture.access.token, ...status }, {}, 'echo run >> "$HOME/runs"');
        fixture.writeKubeconfigFile();
        const api = fixture.openClient();
        await Promise.all([getUserInfo(api), getUserInfo(api)]);
        // Credentials are cached for one second.
        await sleep(1100);
        await getUserInfo(api);
        assert.equal(readLines(fixture, 'runs').length, expectedRunCount);
      });
    }

    testKubeconfig('reruns the plugin only once when concurrent requests get HTTP 401', async (fixture) => {
      await fixture.useGateway();
      fixture.useExecPlugin(
        { token: '$token' },
        {},
        'token=new; [ -e "$HOME/runs" ] || token=revoked; echo run >> "$HOME/runs"',
      );
      fixture.writeKubeconfigFile();
      const api = fixture.openClient();
      for (const { username } of await Promise.all([1, 2, 3].map(() => getUserInfo(api))))
        assert.equal(username, 'Bearer new');
      assert.equal(readLines(fixture, 'runs').length, 2);
    });

    testKubeconfig('enforces the request timeout while the plugin hangs, and kills it on close', async (fixture) => {
      fixture.useExecPlugin({}, {}, 'echo $$ > "$HOME/new"; mv "$HOME/new" "$HOME/pid"; exec sleep 600');
      fixture.writeKubeconfigFile();
      const api = fixture.openClient();
      await assert.rejects(getUserInfo(api, { timeoutMs: 1000 }), { message: /no credentials within 1 s/ });
      await waitUntil(() => existsSync(fixture.workspace.path('pid')), 'the plugin to start');
      const isRunning = async () => process.kill(Number(readLines(fixture, 'pid')[0]), 0);
      assert.ok(await isRunning());
      api.close();
      await waitUntil(async () => !(await isRunning().catch(() => false)), 'the plugin to exit');
    });

    for (const [title, message, exec, script] of [
      ['fails, and shows its stderr', /Open the browser[^]*exited with 7/, {}, 'echo Open the browser >&2; exit 7'],
      ['prints no ExecCredential', /^(?!.*s3cret).*no ExecCredential/s, {}, 'echo s3cret; exit'],
      ['is missing, and shows installHint', /ENOENT.*Ask IT/s, { command: 'no-such-login', installHint: 'Ask IT' }],
      ['requires a terminal', /requires a terminal/, { interactiveMode: 'Always' }],
    ]) {
      testKubeconfig(`is rejected if the plugin ${title}`, (fixture) => {
        fixture.useExecPlugin({ token: fixture.access.token }, exec, script);
        return fixture.assertBothReject(1, message);
      });
    }
  });

  describe('with an auth-provider', () => {
    const VALID_TOKEN = buildJwt(4_000_000_000);

    async function configureOidc(fixture, overrides) {
      await fixture.useGateway();
      const config = {
        'idp-issuer-url': await fixture.servers.startOidcIssuer(fixture.pki.server, VALID_TOKEN),
        'idp-certificate-authority-data': btoa(fixture.pki.intermediate.cert),
        'client-id': 'client',
        'client-secret': 'secret',
        'id-token': buildJwt(1),
        ...overrides,
      };
      fixture.user = { 'auth-provider': { name: 'oidc', config } };
    }

    testKubeconfig('sends an OIDC token that is valid', async (fixture) => {
      await configureOidc(fixture, { 'id-token': VALID_TOKEN });
      await fixture.assertSameUser(`Bearer ${VALID_TOKEN}`);
    });

    for (const format of ['YAML', 'JSON']) {
      testKubeconfig(
        `refreshes an OIDC token, and saves the next refresh token for kubectl in a ${format} file`,
        async (fixture) => {
          await configureOidc(fixture, { 'refresh-token': 'refresh-0' });
          if (format === 'JSON') fixture.serializeConfig = (config) => JSON.stringify(config);
          fixture.writeKubeconfigFile();
          const vmmLite = await fixture.runStatusCommand();
          assert.match(vmmLite.stderr, new RegExp(`User "Bearer ${VALID_TOKEN}" cannot`));
          fixture.writeRelativeFile('config', readFileSync(fixture.file, 'utf8').replace(VALID_TOKEN, buildJwt(1)));
          const kubectl = await fixture.runKubectlWhoAmI();
          assert.ok(kubectl.stdout.includes(VALID_TOKEN), kubectl.log);
          assert.match(readFileSync(fixture.file, 'utf8'), /refresh-2/);
        },
      );
    }

    testKubeconfig('is rejected with an already used OIDC refresh token', async (fixture) => {
      await configureOidc(fixture, { 'refresh-token': 'spent' });
      await fixture.assertBothReject(1, /HTTP 400; log in again/);
    });

    for (const [name, advice] of Object.entries({ gcp: 'gke-gcloud-auth-plugin', azure: 'kubelogin', other: 'oidc' })) {
      testKubeconfig(`rejects the provider ${name}, and names ${advice}`, async (fixture) => {
        fixture.user = { 'auth-provider': { name, config: { 'access-token': fixture.access.token } } };
        await fixture.assertBothReject(2, new RegExp(`auth-provider ${name} .* is not supported.*${advice}`));
      });
    }
  });
});
