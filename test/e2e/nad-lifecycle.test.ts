import assert from 'node:assert/strict';
import { toEpgDn } from '../../src/sandbox/apic/fabric.ts';
import { MONITOR, NAMESPACES } from '../../src/sandbox/kube/paths.ts';
import { waitUntil } from '../../src/sandbox/wait.ts';
import { AAEP, getAnnotations, parseNadConfig, DB, MANAGER, WEB } from '../support/nads.ts';
import { waitForPolls } from '../support/daemon-helpers.ts';
import { scenario } from '../support/scenario.ts';
import { NO_POLL } from '../support/e2e-fixture.ts';

describe('the lifecycle of a NAD', () => {
  scenario('it is created, updated in place and deleted, with polling only', async (fixture) => {
    await fixture.startWithEpgs({ [WEB]: 101 }, { daemon: { subscribe: false } });
    const created = fixture.getNad(WEB);
    const name = 'prod-shop-web-1a3d895e205053a7';
    assert.deepEqual(parseNadConfig(created), {
      ...{ cniVersion: '0.3.1', name, type: 'bridge', bridge: 'br-vm', vlan: 101 },
      ...{ mtu: 1500, disableContainerInterface: true, preserveDefaultVlan: false },
    });
    assert.deepEqual(created.metadata.labels, { 'managed-by': MANAGER, vlan: '101' });
    const { description, 'aci-applied-options': applied, ...annotations } = getAnnotations(created);
    assert.deepEqual(annotations, {
      ...{ 'managed-by': MANAGER, vlan: '101', 'aaep-name': AAEP, 'epg-dn': toEpgDn(WEB), 'cno-name': '' },
      ...{ 'aci-sync-status': 'in-sync', 'cno-identifier': 'cno', 'aci-home': `${fixture.ns}/${name}` },
    });

    fixture.fabric.attach(AAEP, WEB, 201);
    fixture.fabric.annotate(WEB, 'cno-nad', 'storefront');
    const updated = await fixture.waitForNad(WEB, {}, (nad) => getAnnotations(nad)['cno-name'] === 'storefront');
    assert.deepEqual([updated.metadata.uid, parseNadConfig(updated).vlan], [created.metadata.uid, 201]);
    assert.equal(getAnnotations(updated)['aci-previous-vlan'], undefined);

    fixture.fabric.detach(AAEP, WEB);
    await fixture.waitForDeletion(WEB);
    assert.equal(fixture.apic.sessions.issuedTokens.length, 0);
  });

  scenario(
    'without polling, it is created when its namespace is, and is restored after an edit or a deletion',
    async (fixture) => {
      const later = { ns: fixture.reserveNamespaceName('later') };
      fixture.publishEpg(DB, 102, later);
      await fixture.startWithEpgs({ [WEB]: 101 }, { daemon: { poll_schedule: NO_POLL, subscribe: false } });
      await fixture.waitForProblem(DB, 'NamespaceMissing');
      await fixture.createNamespace('later');
      await fixture.waitForInSync(DB, later);

      const config = JSON.stringify({ ...parseNadConfig(fixture.getNad(WEB)), vlan: 999, mtu: 1400 });
      await fixture.cluster.call('PATCH', fixture.getNadPath(WEB), {
        metadata: { labels: { team: 'shop' } },
        spec: { config },
      });
      const repaired = await fixture.waitForNad(
        WEB,
        {},
        (nad) => nad.metadata.labels.team && parseNadConfig(nad).vlan === 101,
      );
      assert.equal(parseNadConfig(repaired).mtu, 1400);

      await fixture.cluster.call('DELETE', fixture.getNadPath(WEB));
      await fixture.waitForNad(WEB, {}, (nad) => nad.metadata.uid !== repaired.metadata.uid);
    },
  );

  scenario('a terminating namespace gets no writes', async (fixture) => {
    const terminating = { ns: await fixture.createNamespace('ending') };
    fixture.publishEpg(DB, 102, terminating);
    await fixture.startWithEpgs({ [WEB]: 101 });
    await fixture.waitForNad(DB, terminating);
    await fixture.cluster.call('DELETE', `${NAMESPACES}/${terminating.ns}`);
    await fixture.waitForProblem(DB, 'NamespaceMissing');
    fixture.gateway.requests.length = 0;
    await fixture.cluster.call('DELETE', fixture.getNadPath(DB, terminating));
    await fixture.waitForIdle();
    assert.deepEqual(
      fixture.gateway.listWrites().filter((line) => line.includes(terminating.ns)),
      [],
    );
  });

  scenario(
    'a new VLAN is applied under a running pod, and the previous VLAN is recorded until that pod is deleted',
    async (fixture) => {
      await fixture.startWithEpgs({ [WEB]: 101 });
      await fixture.createLauncherPod('virt-launcher-old', WEB);
      fixture.fabric.attach(AAEP, WEB, 201);
      const annotationsAfterChange = getAnnotations(await fixture.waitForVlan(WEB, 201));
      assert.equal(annotationsAfterChange['aci-previous-vlan'], '101');
      const event = await fixture.waitForEvent(WEB, ({ reason }) => reason === 'VlanUpdatedInAaepEpgAttach');
      assert.equal(event.type, 'Warning');
      assert.match(event.message, /virt-launcher-old/);
      await fixture.waitForProblem(WEB, 'WorkloadsOnOldVlan');

      fixture.publishEpg(DB, 101);
      await fixture.waitForProblem(WEB, 'VlanReassigned');
      // A pod's creationTimestamp has a resolution of one second.
      await waitUntil(
        () => Date.now() > Date.parse(annotationsAfterChange['aci-vlan-changed-at']) + 2000,
        'a later second',
      );
      await fixture.createLauncherPod('virt-launcher-new', WEB);
      await fixture.deletePod('virt-launcher-old');
      await fixture.waitForNad(
        WEB,
        {},
        (nad) => !getAnnotations(nad)['aci-previous-vlan'] && !getAnnotations(nad)['aci-vlan-changed-at'],
      );
      await waitUntil(
        async () => !(await fixture.cluster.getMonitorStatus()).problems?.length,
        'the warnings to be cleared',
      );
    },
  );

  scenario(
    'while the monitor is paused no NAD is written, and the deferred changes are applied on resume',
    async (fixture) => {
      const setPaused = (value) =>
        fixture.cluster.call('PATCH', MONITOR, {
          metadata: { annotations: { 'aci.attachmentmonitor/paused': value } },
        });
      await fixture.startWithEpgs({ [WEB]: 101, [DB]: 102 });
      await setPaused('true');
      await waitUntil(
        async () => /paused/i.test((await fixture.cluster.getMonitorStatus()).status),
        'the status to report the pause',
      );
      fixture.gateway.requests.length = 0;
      fixture.fabric.detach(AAEP, WEB);
      fixture.fabric.attach(AAEP, DB, 202);
      fixture.publishEpg('Prod/shop/new', 103);
      await waitForPolls(fixture);
      assert.deepEqual(
        fixture.gateway.listWrites().filter((line) => !line.includes('aaepmonitors')),
        [],
      );
      await setPaused(null);
      await Promise.all([
        fixture.waitForDeletion(WEB),
        fixture.waitForVlan(DB, 202),
        fixture.waitForNad('Prod/shop/new'),
      ]);
    },
  );

  scenario(
    'a namespace that rejects writes is reported, blocks no other namespace, and is retried',
    async (fixture) => {
      const locked = { ns: await fixture.createNamespace('locked') };
      fixture.gateway.fault = (method, url) => (method !== 'GET' && url.includes(`/${locked.ns}/`) ? 403 : undefined);
      fixture.publishEpg(DB, 102, locked);
      fixture.publishEpg(WEB, 101);
      await fixture.cluster.setMonitoredAaeps(AAEP);
      fixture.startDaemon({ daemon: { poll_schedule: NO_POLL } });
      await fixture.waitForNad(WEB);
      await fixture.waitForProblem(DB, 'WriteFailed');
      await fixture.waitForReady('False');
      fixture.gateway.fault = undefined;
      await fixture.waitForNad(DB, { ...locked, seconds: 60 });
      await fixture.waitForReady('True');
    },
  );
});
