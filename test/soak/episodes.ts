// An episode is a scripted fault that matters in only one order of events. Each runs in isolation, on a new EPG.
import { setTimeout as sleep } from 'node:timers/promises';
import { waitUntil } from '../../src/sandbox/wait.ts';
import { POD_LIST } from '../support/gateway.ts';
import { RequestLatch } from '../support/request-latch.ts';
import { getNadKey } from '../support/nads.ts';
import type { E2eFixture } from '../support/e2e-fixture.ts';
import type { ChangeGenerator } from './changes.ts';
import { AAEPS, type Binding, parseBinding, getClaim, REMOVAL_DELAY_MS, isInSync, type Model } from './model.ts';
import { EPISODE_TENANT } from './policy.ts';
import type { Random } from './random.ts';
import { MIN_CONSUMER_AGE_MS, type Oracle } from './oracle.ts';
import type { Replica } from './replica.ts';

export interface EpisodeContext {
  fixture: E2eFixture;
  model: Model;
  oracle: Oracle;
  changes: ChangeGenerator;
  replicas: Replica[];
  random: Random;
  /** Waits until the cluster matches the model and is idle, then starts a new oracle round from that state. */
  waitForConvergence(): Promise<void>;
}

export function createBinding({ random }: EpisodeContext, episodeIndex: number): Binding {
  return {
    epg: `${EPISODE_TENANT}/app/e${episodeIndex}`,
    aaep: random.pick(AAEPS),
    vlan: 1000 + (episodeIndex % 2000),
  };
}

async function publishBinding({ fixture, model, changes, waitForConvergence }: EpisodeContext, binding: Binding) {
  changes.publish(binding);
  await waitForConvergence();
  return [...fixture.mirror.current.values()].find(
    (nad) => getClaim(nad) === model.listClaims(binding)[0] && isInSync(nad),
  )!;
}

/** Detaches `binding`, blocks the consumer search's response, runs `action`, and waits for `MIN_CONSUMER_AGE_MS`. Returns the latch. */
async function runDuringSearch({ changes, replicas }: EpisodeContext, binding: Binding, action: () => unknown) {
  const search = new RequestLatch(POD_LIST);
  for (const { gateway } of replicas)
    gateway.beforeResponse = (method, url) => search.waitIfMatched(`${method} ${url}`);
  changes.detach(binding);
  await search.waitForRequests();
  // Lets the lists of the other consumer kinds finish.
  await sleep(200);
  await action();
  await sleep(MIN_CONSUMER_AGE_MS + 200);
  return search;
}

export const EPISODES: Record<string, (context: EpisodeContext, binding: Binding) => Promise<void>> = {
  async 'user-during-search'(context, binding) {
    const nad = await publishBinding(context, binding);
    const search = await runDuringSearch(context, binding, () => context.changes.addWorkload(getNadKey(nad)));
    search.release();
  },

  async 'cut-off-controller'(context, binding) {
    const { controllers } = context.fixture.site;
    const stale = context.random.pick(controllers);
    const healthy = controllers.find((controller) => controller !== stale)!;
    stale.partitionFromCluster();
    await publishBinding(context, binding);
    await healthy.stop();
    // A daemon that trusted the stale controller would be ready, and would delete the NAD after the removal delay.
    let readyAt = performance.now();
    const isPersistentlyUnready = async () => {
      const { conditions } = await context.fixture.cluster.getMonitorStatus();
      if (!conditions?.some(({ reason }) => reason === 'ApicUnreadable')) readyAt = performance.now();
      return context.oracle.violations.length > 0 || performance.now() - readyAt > 2 * REMOVAL_DELAY_MS;
    };
    await waitUntil(isPersistentlyUnready, 'the daemon to report that APIC is unreadable', {
      seconds: 90,
      intervalMs: 200,
    });
    await healthy.start();
    stale.rejoinCluster();
  },

  async 'replaced-binding'(context, binding) {
    await publishBinding(context, binding);
    const { fixture, changes, oracle } = context;
    const conflicting = { ...binding, epg: `${binding.epg}-conflicting` };
    changes.publish(conflicting);
    await context.waitForConvergence();
    const hasConflictingNad = () =>
      [...fixture.mirror.current.values()].some((nad) => parseBinding(nad).epg === conflicting.epg);
    const replacedAt = performance.now();
    await changes.replace(binding, REMOVAL_DELAY_MS / 2);
    const wasInTime = performance.now() - replacedAt < REMOVAL_DELAY_MS;
    await context.waitForConvergence();
    if (!wasInTime) return;
    // A creation requires no consumer search, so a missing removal delay is detected even on a slow machine.
    const detachedAt = performance.now();
    changes.detach(binding);
    await waitUntil(hasConflictingNad, "the conflicting EPG's NAD", { seconds: 90 });
    const elapsedMs = Math.round(performance.now() - detachedAt);
    if (elapsedMs < REMOVAL_DELAY_MS)
      oracle.violations.push(
        `${conflicting.epg} got the VLAN ${elapsedMs} ms after its owner was detached; expected at least ${REMOVAL_DELAY_MS} ms`,
      );
  },

  async 'reassigned-vlan'(context, binding) {
    const { changes, waitForConvergence } = context;
    await changes.addWorkload(getNadKey(await publishBinding(context, binding)));
    changes.detach(binding);
    changes.publish({ ...binding, epg: `${binding.epg}-other-team` }, 1);
    await waitForConvergence();
    changes.publish({ ...binding, aaep: AAEPS.find((aaep) => aaep !== binding.aaep)!, vlan: binding.vlan + 2000 });
  },

  async 'binding-replaced-by-static-path'(context, binding) {
    const { changes, waitForConvergence } = context;
    await changes.addWorkload(getNadKey(await publishBinding(context, binding)));
    const foreign = { ...binding, epg: `${binding.epg}-other-team` };
    changes.detach(binding);
    changes.publish(foreign, 1);
    await waitForConvergence();
    // The VLAN is never vacant, so the oracle rejects any lift of the fence.
    changes.addStaticPath(foreign);
    changes.detach(foreign);
    await waitForConvergence();
    changes.deleteStaticPath(foreign);
  },

  async 'binding-during-search'(context, binding) {
    const nad = await publishBinding(context, binding);
    const search = await runDuringSearch(context, binding, () => context.changes.publish(binding));
    context.oracle.protectedClaims.add(getClaim(nad));
    search.release();
  },
};
