import assert from 'node:assert/strict';
import { AAEP, getAnnotations, parseNadConfig, DB, getStaleSince, WEB } from '../support/nads.ts';
import { generateEpgs, waitForPolls, waitForSubscriptions } from '../support/daemon-helpers.ts';
import { scenario } from '../support/scenario.ts';
import { NO_POLL, type E2eFixture } from '../support/e2e-fixture.ts';

const countDeletions = (fixture: E2eFixture) => fixture.mirror.history.filter(({ type }) => type === 'DELETED').length;

describe('the removal delay', () => {
  scenario(
    'preserves the NAD, tuning and VLAN of a replaced binding, and does not delay an explicit removal',
    async (fixture) => {
      await fixture.startWithEpgs({ [WEB]: 101 }, { daemon: { removal_delay: '5m' } });
      const config = JSON.stringify({ ...parseNadConfig(fixture.getNad(WEB)), mtu: 9000 });
      const tuned = await fixture.cluster.call('PATCH', fixture.getNadPath(WEB), { spec: { config } });
      fixture.publishEpg(DB, 101);
      await fixture.waitForProblem(DB, 'AaepEpgAttachedWithOverlappingVlan');
      const writeCount = fixture.gateway.listWrites().length;
      fixture.fabric.detach(AAEP, WEB);
      await fixture.waitForIdle();
      assert.ok(
        !fixture.gateway
          .listWrites()
          .slice(writeCount)
          .some((line) => line.includes(fixture.getNadPath(WEB))),
      );
      fixture.fabric.attach(AAEP, WEB, 101);
      await fixture.waitForIdle();
      const kept = await fixture.waitForInSync(WEB);
      assert.deepEqual([kept.metadata.uid, kept.spec.config], [tuned.metadata.uid, config]);
      fixture.assertNeverCreated(DB);

      await fixture.cluster.setMonitoredAaeps();
      await fixture.waitForDeletion(WEB);
    },
  );

  scenario('expires without polling, and only then does the next EPG get the VLAN', async (fixture) => {
    await fixture.startWithEpgs({ [WEB]: 101 }, { daemon: { removal_delay: '2s', poll_schedule: NO_POLL } });
    await waitForSubscriptions(fixture.apic);
    fixture.publishEpg(DB, 101);
    await fixture.waitForIdle();
    const startTime = performance.now();
    fixture.fabric.detach(AAEP, WEB);
    await Promise.race([fixture.waitForDeletion(WEB), fixture.waitForNad(DB)]);
    assert.ok(performance.now() - startTime > 1900, 'expected the removal delay to last over 1900 ms');
    await Promise.all([fixture.waitForDeletion(WEB), fixture.waitForNad(DB)]);
  });

  scenario('is skipped by `run --once`', async (fixture) => {
    await fixture.createCiscoNad(DB, 102);
    await fixture.cluster.setMonitoredAaeps(AAEP);
    assert.equal((await fixture.runCli(['run', '--once'], { daemon: { removal_delay: '5m' } })).exit, 0);
    await fixture.waitForDeletion(DB);
  });
});

describe('the mass-deletion circuit breaker', () => {
  scenario('counts past deletions, and so stops a gradual cleanup at half of the NADs', async (fixture) => {
    const epgs = Object.keys(generateEpgs(24));
    await fixture.startWithEpgs(generateEpgs(24));
    for (const batch of [epgs.slice(0, 6), epgs.slice(6, 12)]) {
      for (const epg of batch) fixture.fabric.detach(AAEP, epg);
      for (const epg of batch) await fixture.waitForDeletion(epg);
    }
    fixture.fabric.detach(AAEP, epgs[12]);
    assert.ok(getStaleSince(await fixture.waitForOutOfSync(epgs[12], 'AaepEpgDetached')));
    await fixture.waitForIdle();
    assert.equal(countDeletions(fixture), 12);
  });

  scenario(
    'keeps deferring deletions during a fabric repair and after a restart, until the removal is explicit',
    async (fixture) => {
      const epgs = Object.entries(generateEpgs(16));
      await fixture.startWithEpgs(generateEpgs(16));
      await fixture.restartDaemon({}, () => epgs.forEach(([epg]) => fixture.fabric.detach(AAEP, epg)));
      for (const [epg] of epgs) await fixture.waitForNad(epg, {}, getStaleSince);
      for (const [epg, vlan] of epgs.slice(4)) fixture.fabric.attach(AAEP, epg, vlan);
      for (const [epg] of epgs.slice(4)) await fixture.waitForInSync(epg);
      await fixture.restartDaemon();
      await fixture.waitForIdle();
      assert.equal(countDeletions(fixture), 0);
      await fixture.cluster.setMonitoredAaeps();
      for (const [epg] of epgs) await fixture.waitForDeletion(epg);
    },
  );
});

describe('manual deletion', () => {
  const manual = { daemon: { deletion: 'manual' } };
  const runPrune = async (fixture: E2eFixture, launchOptions) => {
    const { exit, log } = await fixture.runCli(['prune', '--yes'], launchOptions);
    assert.equal(exit, 0, log);
  };

  scenario(
    'only marks, even for an explicit removal, reports a reassigned VLAN, and prunes unused NADs',
    async (fixture) => {
      await fixture.startWithEpgs({ [WEB]: 101, [DB]: 102 }, manual);
      await fixture.createLauncherPod('virt-launcher-db', DB);
      fixture.fabric.detach(AAEP, WEB);
      fixture.publishEpg('Prod/shop/next', 101);
      await fixture.waitForProblem(WEB, 'VlanReassigned');
      await fixture.cluster.setMonitoredAaeps();
      for (const epg of [WEB, DB, 'Prod/shop/next']) await fixture.waitForOutOfSync(epg, 'AaepRemovedFromCR');
      assert.equal(countDeletions(fixture), 0);
      await runPrune(fixture, manual);
      await Promise.all([fixture.waitForDeletion(WEB), fixture.waitForDeletion('Prod/shop/next')]);
      fixture.assertNeverDeleted(DB);
    },
  );

  scenario('discards an approval once the NAD is desired again', async (fixture) => {
    await fixture.startWithEpgs({ [WEB]: 101 }, manual);
    fixture.fabric.detach(AAEP, WEB);
    const markedAnnotations = getAnnotations(await fixture.waitForOutOfSync(WEB, 'AaepEpgDetached'));
    await fixture.restartDaemon(manual, async () => {
      await runPrune(fixture, manual);
      await fixture.waitForNad(WEB, {}, (nad) =>
        Object.keys(getAnnotations(nad)).some((key) => !(key in markedAnnotations)),
      );
      fixture.fabric.attach(AAEP, WEB, 101);
    });
    await fixture.waitForInSync(WEB);
    fixture.fabric.detach(AAEP, WEB);
    await fixture.waitForOutOfSync(WEB, 'AaepEpgDetached');
    await waitForPolls(fixture, 1);
    fixture.assertNeverDeleted(WEB);
  });

  scenario('is not required for `prune` to end a grace period', async (fixture) => {
    await fixture.startWithEpgs({ [WEB]: 101 });
    fixture.fabric.hidden = ['uni/tn-Prod'];
    await fixture.waitForOutOfSync(WEB, 'EpgNotFound');
    await runPrune(fixture);
    await fixture.waitForDeletion(WEB);
  });
});
