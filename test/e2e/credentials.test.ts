import assert from 'node:assert/strict';
import { buildErrorResponse } from '../../src/sandbox/apic/response.ts';
import { USER } from '../../src/sandbox/apic/site.ts';
import { paths } from '../../src/sandbox/kube/paths.ts';
import { createLoopbackCertificate, createSelfSignedCertificate } from '../../src/sandbox/pki.ts';
import { waitUntil } from '../../src/sandbox/wait.ts';
import { AAEP, WEB } from '../support/nads.ts';
import { waitForLog, waitForSubscriptions } from '../support/daemon-helpers.ts';
import { scenario } from '../support/scenario.ts';

describe('credentials', () => {
  scenario('a rotated APIC key and CA file are reloaded without a restart', async (fixture) => {
    await fixture.startWithEpgs({ [WEB]: 101 });
    const [user, tls] = await Promise.all([
      createSelfSignedCertificate('next user'),
      createLoopbackCertificate('next APIC'),
    ]);
    fixture.fabric.addUser(USER, { cert: user.cert, privileges: 'read' });
    assert.match((await fixture.waitForReady('False')).message, /usercert-vmmlite\.crt/);
    fixture.workspace.write('user.key', user.key);
    await fixture.waitForReady('True');

    await fixture.apic.stop();
    fixture.apic.tls = tls;
    await fixture.apic.start();
    await waitForLog(fixture.daemon, /apic_tls_cert/);
    fixture.workspace.write('apic.crt', tls.cert);
    await fixture.waitForIdle();
    await waitForSubscriptions(fixture.apic, 60);
  });

  scenario("a rotated token in the kubeconfig's tokenFile is reloaded without a restart", async (fixture) => {
    const bindingsPath = '/apis/rbac.authorization.k8s.io/v1/clusterrolebindings';
    await fixture.cluster.call('POST', bindingsPath, {
      metadata: { name: fixture.ns },
      roleRef: { kind: 'ClusterRole', name: 'cluster-admin' },
      subjects: [{ kind: 'ServiceAccount', namespace: fixture.ns, name: 'next' }],
    });
    fixture.addCleanup(() => fixture.cluster.call('DELETE', `${bindingsPath}/${fixture.ns}`));
    const tokenFile = fixture.workspace.write('token', fixture.cluster.access.token);
    fixture.workspace.write('kubeconfig', fixture.gateway.buildKubeconfig({ tokenFile }));
    await fixture.startWithEpgs({ [WEB]: 101 });

    const nextToken = await fixture.cluster.createServiceAccountToken(fixture.ns, 'next');
    fixture.workspace.write('token', `${nextToken}\n`);
    fixture.gateway.fault = (_method, _url, { headers }) =>
      headers.authorization === `Bearer ${nextToken}` ? undefined : 401;
    fixture.gateway.dropWatches();
    await fixture.waitForIdle();
    await waitUntil(() => fixture.gateway.watchCount >= 3, 'the watches to resume');
  });

  for (const login of ['key', 'password']) {
    scenario(
      `with a ${login}, no secret appears in the log, an event or the status, although APIC echoes it`,
      async (fixture) => {
        const { user, userPassword } = fixture.site.credentials;
        const secrets = [fixture.cluster.access.token, user.key.split('\n')[3], /"(.+)"/.exec(userPassword)[1]];
        let cookie;
        fixture.apic.onRequest = (request) => {
          cookie = request.cookie;
          secrets.push(...(/(?<=Signature=)[^;]{40}/.exec(cookie) ?? []));
        };
        const conditions = [];
        const runFailureCycle = async (injectFault, clearFault) => {
          await injectFault();
          conditions.push(await fixture.waitForReady('False'));
          await clearFault();
          await fixture.waitForReady('True');
        };
        await fixture.startWithEpgs({ [WEB]: 101 }, { login, logging: { controller_log_level: 'trace' } });
        await waitForSubscriptions(fixture.apic);
        await runFailureCycle(
          () => (fixture.apic.fault = () => ({ status: 400, body: buildErrorResponse(400, `bad cookie ${cookie}`) })),
          () => (fixture.apic.fault = undefined),
        );
        fixture.apic.refuseSockets = true;
        await runFailureCycle(
          () => fixture.apic.stop(),
          () => fixture.apic.start(),
        );
        await runFailureCycle(
          () => {
            fixture.gateway.fault = (method, url) =>
              method !== 'GET' && url.includes('/network-') ? 'reset' : undefined;
            fixture.fabric.attach(AAEP, WEB, 201);
          },
          () => (fixture.gateway.fault = undefined),
        );

        await fixture.daemon.stop('SIGTERM');
        assert.match(fixture.daemon.log, /"level":"debug"/);
        const allOutput =
          fixture.daemon.log + JSON.stringify([conditions, await fixture.cluster.list(paths.events(fixture.ns))]);
        assert.deepEqual(
          [...secrets, ...fixture.apic.sessions.issuedTokens].filter((secret) => allOutput.includes(secret)),
          [],
        );
      },
    );
  }
});
