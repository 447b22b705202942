import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from 'prom-client';
import type { ManagedNad } from '../model/nad.ts';
import { compareText } from '../model/order.ts';
import { REMEDIATIONS } from '../model/reason.ts';
import { LIMITS } from '../runtime/limits.ts';
import { VERSION } from '../runtime/version.ts';
import { sortRoundRobin } from './fair-share.ts';
import type { NadAlertSummary, DaemonListener, ReconcileRecord } from './listener.ts';
import type { MonitorReport } from './status.ts';

/** Prometheus sets the label `namespace` to the daemon's own namespace, so NADs use `nad_namespace`. */
const NAD_LABELS = ['nad_namespace', 'nad'];

function setNadSeries(gauge: Gauge, nads: readonly ManagedNad[]): void {
  gauge.reset();
  const items = nads
    .toSorted((a, b) => compareText(a.key, b.key))
    .map(({ namespace, name, owner }) => ({ namespace, name, epg: owner.epg }));
  for (const { namespace, name } of sortRoundRobin(items).slice(0, LIMITS.nadSeries))
    gauge.set({ nad_namespace: namespace, nad: name }, 1);
}

export class Metrics implements DaemonListener {
  readonly registry = new Registry();
  readonly #nads = this.#createGauge('nads', 'Managed NADs by state; exported by the leader only.', ['state']);
  readonly #problems = this.#createGauge('problems', 'Problems by reason; exported by the leader only.', ['reason']);
  readonly #inGracePeriod = this.#createGauge(
    'nads_in_grace',
    'NADs whose removal is unconfirmed and that are in the deletion grace period.',
  );
  readonly #fenced = this.#createGauge('nad_fenced', '1 for each NAD that is fenced.', NAD_LABELS);
  readonly #outOfSyncInUse = this.#createGauge(
    'nad_out_of_sync_in_use',
    '1 for each NAD that is out of sync and in use.',
    NAD_LABELS,
  );
  readonly #lastResyncTime = this.#createGauge(
    'last_whole_read_timestamp_seconds',
    'Unix time of the last poll on this replica in which no read failed; 0 if there was none.',
  );
  readonly #queuedWrites = this.#createGauge(
    'queued_writes',
    'NAD writes that were queued or in flight at the end of the last reconcile.',
  );
  readonly #ready = this.#createGauge(
    'ready',
    "1 if this replica is the leader and the monitor's Ready condition is True.",
  );
  readonly #paused = this.#createGauge('paused', '1 if this replica is the leader and the monitor is paused.');
  readonly #subscribed = this.#createGauge('subscribed', "1 while subscribed to APIC's websocket.");
  readonly #leading = this.#createGauge('leading', '1 while this replica is the leader.');
  readonly #requests = this.#createCounter('requests_total', 'Requests to APIC and to Kubernetes.');
  readonly #requestErrors = this.#createCounter('request_errors_total', 'Requests that failed.');
  readonly #reconcileDuration = new Histogram({
    name: 'vmm_lite_pass_duration_seconds',
    help: 'Duration of a reconcile, from its first read to its last plan.',
    buckets: [0.025, 0.1, 0.25, 1, 2.5, 10, 30, 120],
    registers: [this.registry],
  });

  /** `getCertificateExpiry` returns the earliest expiry of the trusted APIC certificates, in epoch milliseconds. */
  constructor(getCertificateExpiry: () => number | undefined = () => undefined) {
    this.#createGauge('build_info', 'Always 1; the label gives the version.', ['version']).set({ version: VERSION }, 1);
    new Gauge({
      name: 'vmm_lite_apic_certificate_expiry_timestamp_seconds',
      help: 'Unix time of the earliest certificate expiry in apic_tls_cert; absent if that file is not configured.',
      registers: [this.registry],
      collect() {
        const expiryMs = getCertificateExpiry();
        if (expiryMs === undefined) this.remove();
        else this.set(expiryMs / 1000);
      },
    });
    collectDefaultMetrics({ register: this.registry, eventLoopMonitoringPrecision: 1000 });
  }

  onRequest(target: string, hasFailed: boolean): void {
    this.#requests.inc({ target });
    if (hasFailed) this.#requestErrors.inc({ target });
  }

  onReconcile({ durationSeconds, isFullResync, queuedWriteCount }: ReconcileRecord): void {
    this.#reconcileDuration.observe(durationSeconds);
    if (isFullResync) this.#lastResyncTime.setToCurrentTime();
    this.#queuedWrites.set(queuedWriteCount);
  }

  onReport(
    { health, paused, nadCounts, problems }: MonitorReport,
    { gracePeriodCount, fenced, outOfSyncInUse }: NadAlertSummary,
  ): void {
    this.#ready.set(Number(health.ready));
    this.#paused.set(Number(paused));
    this.#inGracePeriod.set(gracePeriodCount);
    setNadSeries(this.#fenced, fenced);
    setNadSeries(this.#outOfSyncInUse, outOfSyncInUse);
    for (const [state, count] of Object.entries(nadCounts ?? {})) this.#nads.set({ state }, count);
    if (!problems) return;
    const problemsByReason = Map.groupBy(problems, ({ reason }): string => reason);
    for (const reason of Object.keys(REMEDIATIONS))
      this.#problems.set({ reason }, problemsByReason.get(reason)?.length ?? 0);
  }

  onSubscriptionChange(isSubscribed: boolean): void {
    this.#subscribed.set(Number(isSubscribed));
  }

  onLeadershipChange(isLeading: boolean): void {
    this.#leading.set(Number(isLeading));
    // A standby's values would be stale, and queries would sum them with the leader's.
    for (const gauge of [
      this.#nads,
      this.#problems,
      this.#inGracePeriod,
      this.#fenced,
      this.#outOfSyncInUse,
      this.#queuedWrites,
      this.#ready,
      this.#paused,
    ])
      gauge.reset();
  }

  #createGauge(name: string, help: string, labelNames: string[] = []): Gauge {
    return new Gauge({ name: `vmm_lite_${name}`, help, labelNames, registers: [this.registry] });
  }

  #createCounter(name: string, help: string): Counter {
    const counter = new Counter({ name: `vmm_lite_${name}`, help, labelNames: ['target'], registers: [this.registry] });
    for (const target of ['apic', 'kubernetes']) counter.inc({ target }, 0);
    return counter;
  }
}
