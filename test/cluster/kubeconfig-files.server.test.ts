import assert from 'node:assert/strict';
import { createServer } from 'node:net';
import { stringify } from 'yaml';
import { PROXY_ONLY_HOST, testKubeconfig, getUserInfo } from './kubeconfig-fixture.ts';

describe('a kubeconfig, compared with kubectl', () => {
  for (const [title, serialize] of Object.entries({
    'in JSON, indented with tabs': (config) => JSON.stringify(config, null, '\t'),
    'with a BOM and CRLF': (config) => `\ufeff${stringify(config).replaceAll('\n', '\r\n')}`,
    'with CR alone': (config) => stringify(config).replaceAll('\n', '\r'),
    'in UTF-16, as PowerShell writes it': (config) => Buffer.from(`\ufeff${stringify(config)}`, 'utf16le'),
    'with a key repeated': (config) => `current-context: gone\nusers: []\n${stringify(config)}`,
    'with a second document': (config) => `---\n${stringify(config)}---\ncurrent-context: gone\n`,
    'with a merge key': ({ users, ...rest }) =>
      `${stringify(rest)}base: &base ${JSON.stringify(users[0].user)}\nusers: [{name: me, user: {<<: *base}}]\n`,
    'with a name that looks like a date': (config) => stringify(config).replaceAll(/\bwork$/gm, '2025-01-31'),
  })) {
    testKubeconfig(`may be written ${title}`, (fixture) =>
      Object.assign(fixture, { save: serialize }).assertSameUser(),
    );
  }

  testKubeconfig('may have unused entries that are incomplete, and keys that are empty', (fixture) => {
    fixture.config.clusters.push({ name: 'a', cluster: { server: '' } }, { name: 'b', cluster: null });
    fixture.config.contexts.push({ name: 'a', context: { cluster: '', user: '' } });
    fixture.config.users.push({ name: 'a', user: { 'client-key': 'gone', exec: {} } }, { name: 'b' });
    Object.assign(fixture.cluster, { 'proxy-url': '', 'certificate-authority': '', extensions: null });
    fixture.user = { token: fixture.access.token, tokenFile: '', exec: null, 'as-groups': null };
    return fixture.assertSameUser();
  });

  testKubeconfig('may name files relative to itself, among several in KUBECONFIG', async (fixture) => {
    const { users } = fixture.config;
    fixture.writeRelativeFile('other/token', `${fixture.access.token}\n`);
    fixture.user = { token: 'stale', tokenFile: 'token' };
    fixture.env.KUBECONFIG += `::${fixture.workspace.path(`kube/${fixture.writeRelativeFile('other/config', stringify({ users }))}`)}`;
    fixture.config.users = null;
    fixture.config.clusters[0].cluster = {
      server: fixture.access.server,
      'certificate-authority': fixture.writeRelativeFile('ca', fixture.access.ca),
    };
    await fixture.assertSameUser();
  });

  testKubeconfig('may leave out the scheme, which is then HTTP', async (fixture) => {
    fixture.cluster.server = await fixture.servers.startGateway();
    await fixture.assertSameUser('nobody');
  });

  testKubeconfig('may skip verification with a YAML 1.1 "yes"', (fixture) => {
    fixture.config.clusters[0].cluster = { server: fixture.access.server, 'insecure-skip-tls-verify': 'yes' };
    return fixture.assertSameUser();
  });

  testKubeconfig('may impersonate a user, with groups, a UID and extras', async (fixture) => {
    const extra = { 'example.com/reason': ['a', 'b'] };
    fixture.user = {
      token: fixture.access.token,
      as: 'zoë',
      'as-uid': '7',
      'as-groups': ['dev', 'ops'],
      'as-user-extra': extra,
    };
    const groups = ['dev', 'ops', 'system:authenticated'];
    assert.deepEqual(await fixture.assertSameUser('zoë'), { username: 'zoë', uid: '7', groups, extra });
  });

  describe('can connect', () => {
    const getBearerHeader = (fixture) => `Bearer ${fixture.access.token}`;

    testKubeconfig('over plain HTTP, where no token is sent', async (fixture) => {
      fixture.config.clusters[0].cluster = { server: `http://${await fixture.servers.startGateway()}` };
      await fixture.assertSameUser('nobody');
    });

    testKubeconfig('to a path, as behind Rancher', async (fixture) => {
      await fixture.useGateway(fixture.pki.server, '/k8s/clusters/c-1');
      fixture.cluster.server += '/';
      await fixture.assertSameUser(getBearerHeader(fixture));
    });

    for (const trustedCertificate of ['intermediate', 'server']) {
      testKubeconfig(`when only the ${trustedCertificate} certificate is trusted`, async (fixture) => {
        await fixture.useGateway();
        fixture.cluster['certificate-authority-data'] = btoa(fixture.pki[trustedCertificate].cert);
        await fixture.assertSameUser(getBearerHeader(fixture));
      });
    }

    testKubeconfig('to a server that the system trust store trusts', async function (fixture) {
      await fixture.useGateway();
      delete fixture.cluster['certificate-authority-data'];
      fixture.env.SSL_CERT_FILE = fixture.workspace.write('system.crt', fixture.pki.intermediate.cert);
      // On macOS, kubectl uses only the keychain.
      if (process.platform === 'linux') return fixture.assertSameUser(getBearerHeader(fixture));
      fixture.writeKubeconfigFile();
      assert.equal((await getUserInfo(fixture.openClient())).username, getBearerHeader(fixture));
    });

    testKubeconfig('to a server whose certificate matches tls-server-name', async (fixture) => {
      await fixture.useGateway(fixture.pki.proxyOnly);
      fixture.cluster['tls-server-name'] = PROXY_ONLY_HOST;
      await fixture.assertSameUser(getBearerHeader(fixture));
    });

    for (const [title, startProxy] of Object.entries({
      'an HTTP proxy with authentication': async (fixture) =>
        `http://me:p%40ss@${await fixture.servers.startHttpProxy({ login: 'me:p@ss' })}`,
      'an HTTPS proxy': async (fixture) =>
        `https://${await fixture.servers.startHttpProxy({ tls: fixture.pki.server })}`,
      'a SOCKS proxy': async (fixture) => `socks5://${await fixture.servers.startSocksProxy()}`,
    })) {
      for (const host of ['127.0.0.1', PROXY_ONLY_HOST]) {
        testKubeconfig(`through ${title} to ${host}, on one connection`, async (fixture) => {
          await fixture.useGateway(host === PROXY_ONLY_HOST ? fixture.pki.proxyOnly : fixture.pki.server);
          Object.assign(fixture.cluster, {
            server: fixture.cluster.server.replace('127.0.0.1', host),
            'proxy-url': await startProxy(fixture),
          });
          await fixture.assertSameUser(getBearerHeader(fixture));
          const api = fixture.openClient();
          fixture.servers.proxiedTargets.length = 0;
          for (let round = 0; round < 3; round++) await getUserInfo(api);
          assert.deepEqual(fixture.servers.proxiedTargets, [new URL(fixture.cluster.server).host]);
        });
      }
    }

    testKubeconfig('through HTTPS_PROXY', async (fixture) => {
      await fixture.useGateway(fixture.pki.proxyOnly);
      fixture.cluster.server = fixture.cluster.server.replace('127.0.0.1', PROXY_ONLY_HOST);
      Object.assign(fixture.env, {
        HTTPS_PROXY: await fixture.servers.startHttpProxy(),
        NO_PROXY: `.${PROXY_ONLY_HOST},10.0.0.0/8`,
      });
      await fixture.assertSameUser(getBearerHeader(fixture));
      assert.equal(fixture.servers.proxiedTargets.length, 1);
    });

    testKubeconfig('through HTTP_PROXY', async (fixture) => {
      fixture.config.clusters[0].cluster = {
        server: (await fixture.servers.startGateway()).replace('127.0.0.1', PROXY_ONLY_HOST),
      };
      fixture.env.http_proxy = await fixture.servers.startHttpProxy();
      await fixture.assertSameUser('nobody');
      assert.equal(fixture.servers.proxiedTargets.length, 1);
    });

    testKubeconfig('directly to loopback, bypassing HTTPS_PROXY', async (fixture) => {
      fixture.env.HTTPS_PROXY = await fixture.servers.startHttpProxy();
      await fixture.assertSameUser();
      assert.deepEqual(fixture.servers.proxiedTargets, []);
    });
  });

  testKubeconfig('opens one connection per concurrent request, and reuses them', async (fixture) => {
    await fixture.useGateway();
    fixture.writeKubeconfigFile();
    const api = fixture.openClient();
    for (let round = 0; round < 3; round++) await Promise.all(Array.from({ length: 20 }, () => getUserInfo(api)));
    assert.equal(fixture.servers.connectionCount, 20);
  });

  testKubeconfig('times out on a proxy that never responds', async (fixture) => {
    fixture.cluster['proxy-url'] = `http://${await fixture.servers.start(createServer())}`;
    fixture.writeKubeconfigFile();
    await assert.rejects(getUserInfo(fixture.openClient(), { timeoutMs: 1000 }), {
      message: /within 1 s/,
      isTerminal: false,
    });
  });

  describe('is rejected, with an exit code that shows whether to retry,', () => {
    for (const [title, exitCode, message, getOverrides] of [
      ['with no server', 2, /the server of the cluster "work" is empty/, () => ({ server: '' })],
      ['with an unsupported proxy scheme', 2, /proxy-url is not/, () => ({ 'proxy-url': 'ftp://127.0.0.1' })],
      [
        'with a missing CA file',
        2,
        /certificate-authority of "work" cannot be read/,
        () => ({ 'certificate-authority': 'gone', 'certificate-authority-data': '' }),
      ],
      [
        'with the wrong CA',
        1,
        /certificate/,
        (fixture) => ({ 'certificate-authority-data': btoa(fixture.pki.root.cert) }),
      ],
      ['with the wrong name', 1, /does not match/, () => ({ 'tls-server-name': PROXY_ONLY_HOST })],
      [
        'with HTTP to a TLS port',
        1,
        /HTTP 400/,
        (fixture) => ({ server: fixture.access.server.replace('https', 'http') }),
      ],
      [
        'with TLS to an HTTP port',
        1,
        /SSL/,
        async (fixture) => ({ server: `https://${await fixture.servers.startGateway()}` }),
      ],
      [
        'without the proxy credentials',
        1,
        /HTTP 407/,
        async (fixture) => ({ 'proxy-url': `http://${await fixture.servers.startHttpProxy({ login: 'me:pw' })}` }),
      ],
    ]) {
      testKubeconfig(title, async (fixture) => {
        Object.assign(fixture.cluster, await getOverrides(fixture));
        await fixture.assertBothReject(exitCode, message);
      });
    }

    testKubeconfig('while the server is down', async (fixture) => {
      await fixture.useGateway();
      fixture.servers.close();
      await fixture.assertBothReject(3, /ECONNREFUSED/);
    });
  });
});
