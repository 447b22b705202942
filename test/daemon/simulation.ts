import { FabricCache } from '../../src/apic/fabric-cache.ts';
import { LiveConsumerSearch } from '../../src/cluster/consumers/live-search.ts';
import { isStillConsumer } from '../../src/cluster/consumers/consumers.ts';
import { ClaimTracker } from '../../src/daemon/claims/claim-tracker.ts';
import { RackController } from '../../src/daemon/racks/rack-controller.ts';
import { Reconciler } from '../../src/daemon/reconciler.ts';
import { parseAnnotatedEpgDn, parseBindingDn } from '../../src/model/dn.ts';
import { createLiveFabric } from '../../src/observe/live-fabric.ts';
import { runWithAbortScope } from '../../src/runtime/async.ts';
import { createLog } from '../../src/runtime/log.ts';
import { computeNadName } from '../support/nads.ts';
import { MINUTE, useFakeClock } from './clock.ts';
import { MemoryApic } from './memory-apic.ts';
import { MemoryCluster } from './memory-cluster.ts';

export const [REMOVAL_DELAY_MS, GRACE_PERIOD_MS, POLL_INTERVAL_MS] = [5000, 20 * MINUTE, 30_000];
export const CHECK_INTERVAL_MS = 5 * MINUTE;
export const RULES = {
  identifier: 'cno',
  deletionGraceMs: GRACE_PERIOD_MS,
  removalDelayMs: REMOVAL_DELAY_MS,
  deletion: 'auto',
  network: { type: 'bridge', bridge: 'br-vm', bridgeResource: false, options: { mtu: 1500 } },
};

export const getNadKey = (epg, namespace = 'shop', aaep?) => `${namespace}/${computeNadName(epg, aaep)}`;

/** The real scheduler, reconciler, write queue, consumer search and APIC client, on an in-memory fabric and cluster. */
export class Simulation {
  apic = new MemoryApic(['a', 'b']);
  fabric = this.apic.fabric;
  cluster = new MemoryCluster();
  /** While true, APIC change events are not delivered. */
  isDroppingEvents = false;
  outcomes = [];
  /** The interval of `check_schedule`. Set it before calling `start`. */
  checkIntervalMs = CHECK_INTERVAL_MS;
  /** Stub for the fabric checker. Set it before calling `start`. */
  checks;
  /** A `MemoryNodeApi`, without which no rack controller runs. Set it before calling `start`. */
  nodeApi;

  constructor() {
    this.fabric.on('change', ({ mo }) => {
      const epg = mo.cls === 'fvAEPg' ? mo.dn : parseAnnotatedEpgDn(mo.dn);
      const event = parseBindingDn(mo.dn) ?? (epg && { epg });
      if (event && !this.isDroppingEvents) this.reconciler?.onChangeEvent(event);
    });
  }

  start(rules = {}) {
    this.stop();
    const { cluster } = this;
    void runWithAbortScope(undefined, async (scope) => {
      const { signal } = (this.scope = scope);
      const slowReads = { afterMs: 500, onRead: () => reconciler.scheduler.request() };
      const claims = (this.claims = new ClaimTracker({
        fabric: createLiveFabric(this.apic.client),
        overdueAfterMs: 2000,
        requestReconcile: () => reconciler.scheduler.request(),
        log: createLog('silent'),
        signal,
      }));
      const racks = (this.racks =
        this.nodeApi &&
        new RackController({
          kube: this.nodeApi,
          apic: this.apic.client,
          network: { ...RULES, ...rules }.network,
          isLeading: () => !signal.aborted,
          requestReconcile: (withinMs) => reconciler.scheduler.request(withinMs),
          log: createLog('silent'),
          signal,
        }));
      const dependencies = {
        fabric: new FabricCache(this.apic.client, 'cno', { signal, slowReads }),
        cluster,
        consumers: {
          slowAfterMs: 1000,
          createSearch: (keys) => new LiveConsumerSearch(cluster.api, new Set([...cluster.nads.keys(), ...keys])),
          isStillConsumer: (consumer, key) => isStillConsumer(cluster.api, consumer, key),
        },
        checks: this.checks,
        racks,
        claims,
        isLeading: () => !signal.aborted,
        report: (outcome) => (this.outcomes.push(outcome), Infinity),
      };
      const reconciler = (this.reconciler = new Reconciler(
        { ...RULES, ...rules },
        dependencies,
        createLog('silent'),
        signal,
      ));
      await Promise.all([
        reconciler.run(),
        claims.run(),
        racks?.run(),
        reconciler.scheduler.runPeriodically(
          () => this.checkIntervalMs,
          () => this.runChecks(),
        ),
        reconciler.scheduler.runPeriodically(
          () => POLL_INTERVAL_MS,
          () => reconciler.onPollDue(),
        ),
      ]);
    });
  }

  /** Makes the reads of `check_schedule`. */
  runChecks() {
    this.claims.refresh();
    this.racks?.refresh();
  }

  stop() {
    this.scope?.abort();
  }

  getNad(epg, namespace?) {
    return this.cluster.nads.get(getNadKey(epg, namespace));
  }

  /** Simulates another client modifying the NAD of `epg`. */
  editNad(epg, { labels, annotations }) {
    const nad = this.getNad(epg);
    this.cluster.store({
      ...nad,
      labels: { ...nad.labels, ...labels },
      annotations: { ...nad.annotations, ...annotations },
    });
    this.reconciler.onNadChange(nad.key);
  }

  setMonitor(changes) {
    Object.assign(this.cluster, { monitor: { ...this.cluster.monitor, ...changes }, hasMonitorChanged: true });
    this.reconciler?.onMonitorChange();
  }

  listWrites(action?) {
    return this.cluster.writes.filter((write) => write.action === (action ?? write.action));
  }

  get problems() {
    return [...this.outcomes.at(-1).result.plan.problems, ...this.reconciler.writer.problems].map(
      ({ reason }) => reason,
    );
  }
}

/** Creates `fixture.sim` and a fake clock for each test of the enclosing suite. */
export function useSimulation() {
  afterEach(() => fixture.sim.stop());
  const fixture = {
    ...useFakeClock(),
    /** Publishes each EPG in `vlans` on its VLAN, starts the daemon and advances the clock by 3 s. */
    async publishAndStart(vlans, rules?) {
      for (const [epg, vlan] of Object.entries(vlans)) fixture.sim.apic.publish(epg, vlan);
      fixture.sim.start(rules);
      await fixture.tick(3000);
      return fixture.sim;
    },
  };
  beforeEach(() => (fixture.sim = new Simulation()));
  return fixture;
}

export const generateEpgVlans = (count, firstVlan = 1000) =>
  Object.fromEntries(
    Array.from({ length: count }, (_, index) => [`Prod/bulk/e${firstVlan + index}`, firstVlan + index]),
  );
