import { setTimeout as sleep } from 'node:timers/promises';
import { waitUntil } from '../../src/sandbox/wait.ts';
import { parseNadConfig } from '../support/nads.ts';
import type { E2eFixture } from '../support/e2e-fixture.ts';
import { readResourceUsage } from './usage.ts';

const AAEPS = ['Rack1', 'Rack2', 'Rack3', 'Rack4'];
const EPGS_PER_AAEP = 3750;
const NAMESPACE_COUNT = 50;
/** Every tenth poll is followed by a full list and a run of the fabric checks. */
const POLLS_PER_HOUR = 120;
const WAIT_OPTIONS = { seconds: 1200, intervalMs: 500 };

/** Measures the daemon's peak memory per stage with 15,000 NADs on four AAEPs. An hour's polls run 1 s apart. */
export async function measureAtScale(fixture: E2eFixture) {
  const namespaces = await Promise.all(
    Array.from({ length: NAMESPACE_COUNT }, (_, index) => fixture.createNamespace(`team${index}`)),
  );
  const bindings = AAEPS.flatMap((aaep) =>
    Array.from({ length: EPGS_PER_AAEP }, (_, index) => ({
      aaep,
      epg: `T${index % NAMESPACE_COUNT}/${aaep}/e${index}`,
      index,
    })),
  );
  for (const aaep of AAEPS) fixture.fabric.addAaep(aaep);
  for (const { aaep, epg, index } of bindings)
    fixture.publishEpg(epg, 2 + index, { aaep, ns: namespaces[index % NAMESPACE_COUNT] });
  await fixture.cluster.setMonitoredAaeps(...AAEPS);
  const metrics: Record<string, number> = {};
  const measureStage = async (name: string, work: () => Promise<unknown>) => {
    const startedAt = performance.now();
    await work();
    metrics[`${name}Seconds`] = (performance.now() - startedAt) / 1000;
    metrics[`${name}PeakMiB`] = readResourceUsage(fixture.daemon).peakMiB;
    console.error(`${name}: ${Math.round(metrics[`${name}PeakMiB`])} MiB`);
  };
  const launchOptions = {
    daemon: { leader_election: undefined, listen: '127.0.0.1:0', check_schedule: '*/10 * * * * *' },
  };
  const isSynced = async () => (await fixture.cluster.getMonitorStatus()).conditions?.[0]?.reason === 'Synced';

  await measureStage('start', async () => {
    fixture.startDaemon(launchOptions);
    await waitUntil(
      async () => fixture.mirror.current.size === bindings.length && isSynced(),
      'every NAD',
      WAIT_OPTIONS,
    );
  });
  await measureStage('polls', async () => {
    for (let round = 0; round < POLLS_PER_HOUR / 10; round++) {
      // A malformed change event triggers a full list.
      fixture.apic.sessions.find(fixture.apic.sessions.issuedTokens.at(-1))?.socket?.send('?');
      await sleep(10_000);
    }
  });
  await measureStage('newVlans', async () => {
    for (const { aaep, epg, index } of bindings) fixture.fabric.attach(aaep, epg, 1 + EPGS_PER_AAEP - index);
    const hasNewVlan = ({ aaep, epg, index }) =>
      parseNadConfig(fixture.getNad(epg, { aaep, ns: namespaces[index % NAMESPACE_COUNT] })).vlan ===
      1 + EPGS_PER_AAEP - index;
    await waitUntil(async () => bindings.every(hasNewVlan) && isSynced(), 'every new VLAN', WAIT_OPTIONS);
  });
  await measureStage('restart', async () => {
    await fixture.daemon.stop('SIGTERM');
    fixture.publishEpg('Zz/app/last', 3850, { aaep: AAEPS[0] });
    fixture.startDaemon(launchOptions);
    await fixture.waitForNad('Zz/app/last', { aaep: AAEPS[0], seconds: WAIT_OPTIONS.seconds });
    await sleep(10_000);
  });
  return metrics;
}
