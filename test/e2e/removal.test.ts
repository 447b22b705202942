import assert from 'node:assert/strict';
import { readMonitorCrd } from '../../src/sandbox/kube/crds.ts';
import { MONITOR } from '../../src/sandbox/kube/paths.ts';
import { waitUntil } from '../../src/sandbox/wait.ts';
import { AAEP, getAnnotations, DB, getStaleSince, WEB } from '../support/nads.ts';
import { waitForLog, generateEpgs, waitForPolls, waitForSubscriptions } from '../support/daemon-helpers.ts';
import { scenario } from '../support/scenario.ts';
import { NO_POLL } from '../support/e2e-fixture.ts';

describe('removing a NAD', () => {
  scenario(
    'an unconfirmed removal waits for the grace period, across a restart, and runs at the deadline without polling',
    async (fixture) => {
      const launchOptions = { daemon: { poll_schedule: NO_POLL, subscribe: false, deletion_grace: '5s' } };
      await fixture.startWithEpgs({ [WEB]: 101, [DB]: 102 }, launchOptions);
      await fixture.createLauncherPod('virt-launcher-db', DB);
      await fixture.restartDaemon(launchOptions, () => (fixture.fabric.hidden = ['uni/tn-Prod']));
      const since = getStaleSince(await fixture.waitForOutOfSync(WEB, 'EpgNotFound'));
      const timestamps = new Set([since]);
      fixture.mirror.on(
        'change',
        (_, nad) => nad.metadata.name.includes('-web-') && timestamps.add(getStaleSince(nad)),
      );
      await fixture.restartDaemon(launchOptions);
      await fixture.waitForDeletion(WEB);
      assert.ok(Date.now() >= Date.parse(since) + 5000, 'the NAD was deleted before the deadline');
      assert.deepEqual([...timestamps], [since]);
      await fixture.waitForOutOfSync(DB, 'EpgNotFound');
      fixture.assertNeverDeleted(DB);
    },
  );

  scenario('aci-stale-since is removed when the AAEP is visible in APIC again', async (fixture) => {
    await fixture.startWithEpgs({ [WEB]: 101 });
    fixture.fabric.hidden = ['uni/infra'];
    assert.ok(getStaleSince(await fixture.waitForOutOfSync(WEB, 'AaepNotFound')));
    assert.match((await fixture.waitForReady('False')).message, new RegExp(AAEP));
    fixture.fabric.hidden = [];
    assert.equal(getStaleSince(await fixture.waitForInSync(WEB)), undefined);
    await fixture.waitForReady('True');
    fixture.assertNeverDeleted(WEB);
  });

  scenario(
    'the circuit breaker defers a mass removal for the grace period, but not after the monitor is deleted',
    async (fixture) => {
      const epgs = generateEpgs(12);
      await fixture.startWithEpgs({ ...epgs, [WEB]: 101 });
      for (const epg of Object.keys(epgs)) fixture.fabric.detach(AAEP, epg);
      for (const epg of Object.keys(epgs))
        assert.ok(getStaleSince(await fixture.waitForOutOfSync(epg, 'AaepEpgDetached')));
      await waitForPolls(fixture, 1);
      for (const epg of Object.keys(epgs)) fixture.assertNeverDeleted(epg);
      await fixture.createLauncherPod('virt-launcher-web', WEB);
      await fixture.cluster.call('DELETE', MONITOR);
      await fixture.waitForOutOfSync(WEB, 'CRDeleted');
      await waitUntil(() => fixture.mirror.current.size === 1, 'the unused NADs to be deleted');

      await fixture.restartDaemon({}, () => fixture.deletePod('virt-launcher-web'));
      await fixture.waitForDeletion(WEB);
    },
  );

  scenario(
    'a misspelled AAEP in the monitor is an unconfirmed removal, and an empty list is an explicit one',
    async (fixture) => {
      await fixture.startWithEpgs({ [WEB]: 101 });
      await fixture.cluster.setMonitoredAaeps(AAEP.toLowerCase());
      assert.ok(getStaleSince(await fixture.waitForOutOfSync(WEB, 'AaepRemovedFromCR')));
      fixture.assertNeverDeleted(WEB);
      await fixture.cluster.setMonitoredAaeps();
      await fixture.waitForDeletion(WEB);
    },
  );

  scenario(
    "deleting the monitor's CRD deletes no NAD immediately, and the daemon logs the missing CRD and waits",
    async (fixture) => {
      fixture.addCleanup(() => fixture.cluster.installCrd(readMonitorCrd()));
      await fixture.startWithEpgs({ [WEB]: 101 });
      await fixture.cluster.removeCrd(readMonitorCrd());
      await waitForLog(fixture.daemon, /aaepmonitors\.aci\.attachmentmonitor/);
      await fixture.cluster.installCrd(readMonitorCrd());
      await fixture.cluster.setMonitoredAaeps(AAEP);
      await fixture.waitForIdle({ seconds: 60 });
      await fixture.waitForInSync(WEB);
      fixture.assertNeverDeleted(WEB);
    },
  );

  scenario('a NAD that becomes unmanaged just before its deletion is kept', async (fixture) => {
    await fixture.startWithEpgs({ [WEB]: 101 });
    let released;
    fixture.gateway.fault = async (method) => {
      const releasePatch = { metadata: { annotations: { 'managed-by': null } } };
      if (method === 'DELETE') released = await fixture.cluster.call('PATCH', fixture.getNadPath(WEB), releasePatch);
    };
    fixture.fabric.detach(AAEP, WEB);
    await waitUntil(() => released, 'the deletion');
    await fixture.waitForIdle();
    assert.equal(fixture.getNad(WEB)?.metadata.resourceVersion, released.metadata.resourceVersion);
  });

  scenario('a stale watch deletes nothing: the monitor is read again first', async (fixture) => {
    await fixture.startWithEpgs({ [WEB]: 101 });
    await waitUntil(() => fixture.gateway.watchCount >= 3, 'the watches');
    fixture.gateway.stallWatches();
    await fixture.cluster.call('PATCH', MONITOR, {
      metadata: { annotations: { 'aci.attachmentmonitor/paused': 'true' } },
    });
    fixture.fabric.detach(AAEP, WEB);
    await waitForPolls(fixture);
    fixture.assertNeverDeleted(WEB);
  });

  scenario('a partial read during a reconcile does not count as a read of the AAEP', async (fixture) => {
    await fixture.startWithEpgs({ [WEB]: 101, [DB]: 102 }, { daemon: { poll_schedule: NO_POLL } });
    await waitForSubscriptions(fixture.apic);
    await fixture.waitForIdle();
    // While the AAEP is read to confirm one removal, another EPG changes. From then on the bindings are not visible.
    const isAaepRead = (url) => url.includes(`attentp-${AAEP}.json`);
    fixture.apic.latencyMs = 100;
    fixture.apic.onRequest = ({ url }) => isAaepRead(url) && fixture.fabric.annotate(WEB, 'cno-nad', 'storefront');
    fixture.apic.fault = (url) => void (isAaepRead(url) && (fixture.fabric.hidden = ['uni/infra']));
    fixture.fabric.detach(AAEP, DB);
    await waitUntil(
      () => getAnnotations(fixture.getNad(WEB))['aci-sync-status'] !== 'in-sync',
      'the missing binding to be detected',
    );
    fixture.assertNeverDeleted(WEB);
    await fixture.waitForOutOfSync(WEB, 'AaepNotFound');
  });

  scenario(
    "a partial read of an AAEP that is not visible does not reassign the owner's VLAN to a conflicting EPG",
    async (fixture) => {
      await fixture.startWithEpgs({ [WEB]: 101 }, { daemon: { poll_schedule: NO_POLL } });
      await waitForSubscriptions(fixture.apic);
      fixture.publishEpg(DB, 101);
      await fixture.waitForIdle();
      fixture.fabric.hidden = ['uni/infra'];
      fixture.fabric.annotate(WEB, 'cno-nad', 'storefront');
      await fixture.waitForOutOfSync(WEB, 'AaepNotFound');
      fixture.assertNeverCreated(DB);
    },
  );
});
