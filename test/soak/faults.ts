import type { ApicController } from '../../src/sandbox/apic/controller.ts';
import { buildErrorResponse } from '../../src/sandbox/apic/response.ts';
import type { SandboxNad } from '../../src/sandbox/kube/cluster.ts';
import { paths } from '../../src/sandbox/kube/paths.ts';
import { RequestLatch } from '../support/request-latch.ts';
import { getNadKey } from '../support/nads.ts';
import type { E2eFixture } from '../support/e2e-fixture.ts';
import { TENANTS } from './changes.ts';
import { getClaim, REMOVAL_DELAY_MS } from './model.ts';
import type { Random } from './random.ts';
import type { Oracle } from './oracle.ts';
import { findLeader, type Replica } from './replica.ts';

type FaultCleanup = (() => unknown) | void;

export interface Fault {
  weight: number;
  /** Faults in the same queue run sequentially, and concurrently with those in the other queue. */
  queue: 'apic' | 'cluster';
  /** Added to the fault's random duration. */
  extraMs?: number;
  /** Injects the fault. May return a function that clears it. */
  begin(random: Random): FaultCleanup | Promise<FaultCleanup>;
}

export const KILL_LEADER = 'kill -9 of the leader';

export function buildFaultTable(fixture: E2eFixture, oracle: Oracle, replicas: Replica[]): Record<string, Fault> {
  const {
    site: { controllers },
    fabric,
    mirror,
  } = fixture;
  const createApicFault = (begin: Fault['begin'], weight = 1): Fault => ({ weight, queue: 'apic', begin });
  const createClusterFault = (begin: Fault['begin'], weight = 1): Fault => ({ weight, queue: 'cluster', begin });
  const setOnAll = <T extends object>(targets: T[], values: Partial<T>, defaults: Partial<T>) => {
    for (const target of targets) Object.assign(target, values);
    return () => targets.forEach((target) => Object.assign(target, defaults));
  };
  const createApicResponseFault = (fault: ApicController['fault']) =>
    createApicFault(() => setOnAll(controllers, { fault }, { fault: undefined }));
  const createVisibilityFault = (field: 'hidden' | 'hiddenClasses', choices: string[]) =>
    createApicFault(
      (random) => (
        oracle.recordVisibilityFault(),
        setOnAll([fabric], { [field]: [random.pick(choices)] }, { [field]: [] })
      ),
      2,
    );
  const createSessionFault = (method: 'clearSessions' | 'dropSockets' | 'silenceSockets') =>
    createApicFault(() => controllers.forEach((controller) => controller.sessions[method]()));
  const createClusterResponseFault = (
    fault: (request: string, random: Random) => ReturnType<NonNullable<Replica['fault']>>,
  ) =>
    createClusterFault((random) =>
      setOnAll(replicas, { fault: (method, url) => fault(`${method} ${url}`, random) }, { fault: undefined }),
    );
  const disruptWatches = (method: 'dropWatches' | 'expireWatches' | 'stallWatches') =>
    replicas.forEach(({ gateway }) => gateway[method]());
  const createKillFault = (selectReplica: () => Replica) =>
    createClusterFault(async () => {
      const replica = selectReplica();
      await replica.stop('SIGKILL');
      return () => replica.start();
    });

  return {
    'APIC responds with HTML': createApicResponseFault(() => ({
      status: 503,
      body: '<html>Service Unavailable</html>',
    })),
    'APIC returns an error with status 200': createApicResponseFault(() => ({
      body: buildErrorResponse(503, 'Resolve timeout'),
    })),
    'APIC truncates its responses': createApicResponseFault((_, response) => ({
      body: JSON.stringify(response).slice(0, -9),
    })),
    'APIC returns fewer items than totalCount': createApicResponseFault((_, response) => ({
      body: { ...response, imdata: [] },
    })),
    'APIC hangs': createApicResponseFault(() => 'hang'),
    'a tenant is not visible': createVisibilityFault(
      'hidden',
      TENANTS.map((tenant) => `uni/tn-${tenant}`),
    ),
    'the AAEPs are not visible': createVisibilityFault('hidden', ['uni/infra']),
    'the annotations are not visible': {
      ...createVisibilityFault('hiddenClasses', ['tagAnnotation']),
      extraMs: REMOVAL_DELAY_MS,
    },
    'APIC throttles': createApicFault((random) => {
      const throttle = { perSecond: 3, status: random.pick([429, 503] as const) };
      return setOnAll(controllers, { throttle }, { throttle: undefined });
    }),
    'annotations keep changing': createApicFault((random) => {
      const churnTimer = setInterval(() => {
        const [epg, key] = [
          `Churn/app/e${random.pickInteger(1, 9)}`,
          random.pick(['cno-namespace', 'other-namespace']),
        ];
        fabric.deleteEpg(epg);
        if (random.pickInteger(0, 1)) fabric.addEpg(epg, { [key]: 'elsewhere' });
      }, 20);
      return () => clearInterval(churnTimer);
    }),
    'a controller is not fully fit': createApicFault(() => {
      fabric.setControllersDown([3]);
      return () => fabric.setControllersDown([]);
    }),
    'APIC sends no change events': createApicFault(() => setOnAll(controllers, { mute: true }, { mute: false })),
    'APIC invalidates its sessions': createSessionFault('clearSessions'),
    'the websocket drops': createSessionFault('dropSockets'),
    'the websocket stalls': createSessionFault('silenceSockets'),
    'a controller restarts': createApicFault(async (random) => {
      const controller = random.pick(controllers);
      await controller.stop();
      return () => controller.start();
    }),
    'the API server responds with 500': createClusterResponseFault(() => 500),
    'the API server responds with 429': createClusterResponseFault(() => 429),
    'some requests get a 429': createClusterResponseFault((_, random) => random.pick([429, undefined, undefined])),
    'writes of NADs conflict': createClusterResponseFault((request) =>
      /^(PUT|PATCH|DELETE) .*network-/.test(request) ? 409 : undefined,
    ),
    "a namespace's writes hang": {
      ...createClusterFault((random) => {
        const webhook = new RequestLatch(
          new RegExp(`^(?!GET).*/namespaces/${random.pick([...oracle.model.namespaces])}/`),
        );
        const fault: Replica['fault'] = (method, url) => webhook.waitIfMatched(`${method} ${url}`)?.then(() => 500);
        const restore = setOnAll(replicas, { fault }, { fault: undefined });
        return () => (restore(), webhook.release());
      }),
      extraMs: REMOVAL_DELAY_MS,
    },
    'another controller keeps overwriting a label': createClusterFault(async (random) => {
      const target = random.pick(
        [...mirror.current.values()].filter((nad) => oracle.protectedClaims.has(getClaim(nad))),
      );
      const overwriteLabel = async (_: string, nad: SandboxNad) => {
        if (getNadKey(nad) !== getNadKey(target) || nad.metadata.labels?.vlan === 'theirs') return;
        const { namespace, name } = nad.metadata;
        await fixture.cluster.tryCall('PATCH', paths.nads(namespace, name), {
          metadata: { labels: { vlan: 'theirs' } },
        });
      };
      if (!target) return;
      mirror.on('change', overwriteLabel);
      await overwriteLabel('MODIFIED', target);
      return () => mirror.off('change', overwriteLabel);
    }),
    'half the connections are reset': createClusterResponseFault((_, random) => random.pick(['reset', undefined])),
    'pods are forbidden': createClusterResponseFault((request) => (request.includes('/pods') ? 403 : undefined)),
    'the watches drop': createClusterFault(() => disruptWatches('dropWatches')),
    'the watches expire': createClusterFault(() => disruptWatches('expireWatches')),
    'the watches stall, and later drop': createClusterFault(() => {
      disruptWatches('stallWatches');
      return () => disruptWatches('dropWatches');
    }, 2),
    'kill -9 of the standby': createKillFault(() => replicas.find((replica) => replica !== findLeader(replicas))!),
    [KILL_LEADER]: { ...createKillFault(() => findLeader(replicas)), weight: 2 },
  };
}
