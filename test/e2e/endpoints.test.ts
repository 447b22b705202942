import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { findFreePort } from '../../src/sandbox/loopback.ts';
import { waitUntil } from '../../src/sandbox/wait.ts';
import { AAEP, DB, computeNadName, WEB } from '../support/nads.ts';
import { waitForLog, fetchMetric, waitForPolls } from '../support/daemon-helpers.ts';
import { scenario } from '../support/scenario.ts';

const fetchStatusCode = (listen, path) =>
  fetch(`http://${listen}${path}`).then(
    ({ status }) => status,
    () => undefined,
  );

describe('the HTTP endpoints', () => {
  scenario('/metrics tracks the NADs, the problems and APIC, whose outage fails no probe', async (fixture) => {
    const listen = `127.0.0.1:${await findFreePort()}`;
    const readMetric = (name) => fetchMetric(listen, `vmm_lite_${name}`);
    const waitForMetric = (name, expected) =>
      waitUntil(async () => (await readMetric(name)) === expected, `${name} to be ${expected}`);
    const startSeconds = Date.now() / 1000;
    await fixture.startWithEpgs({ [WEB]: 101, [DB]: 102, 'Prod/shop/third': 103 }, { daemon: { listen } });
    await fixture.createLauncherPod('virt-launcher-db', DB);
    fixture.fabric.detach(AAEP, DB);
    await waitForPolls(fixture, 1);
    await waitForMetric('nads{state="out-of-sync"}', 1);
    await waitForMetric('nads{state="in-sync"}', 2);
    await waitForMetric('problems{reason="AaepEpgDetached"}', 1);
    await waitForMetric('subscribed', 1);
    assert.equal(await readMetric('request_errors_total'), 0);
    for (const name of ['leading', 'pass_duration_seconds_count', 'requests_total{target="kubernetes"}']) {
      assert.ok((await readMetric(name)) > 0, name);
    }

    await fixture.apic.stop();
    await fixture.waitForReady('False');
    await waitForMetric('subscribed', 0);
    const [lastFullList, reconcileCount] = [
      await readMetric('last_whole_read'),
      await readMetric('pass_duration_seconds_count'),
    ];
    await waitUntil(
      async () => (await readMetric('pass_duration_seconds_count')) > reconcileCount,
      'another reconcile',
    );
    assert.ok(lastFullList > startSeconds);
    assert.equal(await readMetric('last_whole_read'), lastFullList);
    assert.ok((await readMetric('request_errors_total{target="apic"}')) > 0);
    const statusCodes = await Promise.all(
      ['/healthz', '/readyz', '/other'].map((path) => fetchStatusCode(listen, path)),
    );
    assert.deepEqual(statusCodes, [200, 200, 404]);
  });

  scenario('/metrics and the log include the version, and a deletion is logged as "deleted"', async (fixture) => {
    const listen = `127.0.0.1:${await findFreePort()}`;
    const { version } = JSON.parse(readFileSync(new URL('../../package.json', import.meta.url), 'utf8'));
    await fixture.startWithEpgs({ [WEB]: 101 }, { daemon: { listen } });
    assert.equal(await fetchMetric(listen, `vmm_lite_build_info{version="${version}"`), 1);
    assert.ok(fixture.daemon.log.includes(`"version":"${version}"`));
    fixture.fabric.detach(AAEP, WEB);
    await waitForLog(fixture.daemon, new RegExp(`^(?=.*${computeNadName(WEB)}).*"msg":"[^"]*\\bdeleted\\b`, 'im'));
  });

  scenario('/readyz waits for the cluster, and /healthz does not', async (fixture) => {
    const listen = `127.0.0.1:${await findFreePort()}`;
    fixture.gateway.fault = () => 503;
    fixture.startDaemon({ daemon: { listen } });
    await waitUntil(async () => (await fetchStatusCode(listen, '/healthz')) === 200, '/healthz');
    assert.equal(await fetchStatusCode(listen, '/readyz'), 503);
    fixture.gateway.fault = undefined;
    await waitUntil(async () => (await fetchStatusCode(listen, '/readyz')) === 200, '/readyz');
  });
});
