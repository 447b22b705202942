import { isFenced } from '../model/fence.ts';
import { isManaged, KEY, type ManagedNad, type Nad, type SyncState, getSyncState } from '../model/nad.ts';
import { compareText } from '../model/order.ts';
import { isWarning, type Problem } from '../model/reason.ts';
import type { Rules } from '../model/settings.ts';
import { parseTimestamp } from '../model/time.ts';
import { Backoff } from '../runtime/backoff.ts';
import type { Log } from '../runtime/log.ts';
import { sortRoundRobin } from './fair-share.ts';
import type { NadAlertSummary, DaemonListener } from './listener.ts';
import { type ReadyCondition, computeReadyCondition, createSyncingCondition } from './readiness.ts';
import type { ReconcileOutcome } from './reconciler.ts';
import type { MonitorReport, StatusWriter } from './status.ts';
import type { LiveMonitor, WatchedCluster } from './watched-cluster.ts';
import type { Writer } from './writer.ts';

/** If pending writes complete within this time, the status never shows `Syncing`. */
const SYNCING_DEBOUNCE_MS = 1000;

const getProblemKey = ({ epg, aaep, namespace, reason }: Problem): string => [epg, aaep, namespace, reason].join('\n');

/** The sort order of `status.problems`, ignoring `message`, which is formatted lazily. */
const compareProblemKeys = (a: Problem, b: Problem): number =>
  Number(isWarning(a.reason)) - Number(isWarning(b.reason)) ||
  compareText(a.epg, b.epg) ||
  compareText(a.aaep, b.aaep) ||
  compareText(a.namespace, b.namespace) ||
  compareText(a.reason, b.reason);

/** Returns the `problems` that are not in `previousProblems`, ignoring `message`. Both lists must be sorted. */
function findNewProblems(problems: readonly Problem[], previousProblems: readonly Problem[]): Problem[] {
  let index = 0;
  return problems.filter((problem) => {
    for (let previous; (previous = previousProblems[index]); index++) {
      const order = compareProblemKeys(previous, problem);
      if (order >= 0) return order > 0;
    }
    return true;
  });
}

export interface ReporterOptions {
  rules: Rules;
  cluster: Pick<WatchedCluster, 'nads' | 'isLoaded'>;
  statusWriter: Pick<StatusWriter, 'write'>;
  daemonListener: DaemonListener | undefined;
  isLeading: () => boolean;
  requestReconcile: (withinMs: number) => void;
  log: Log;
  signal: AbortSignal;
}

/** Reports each reconcile to the metrics and the monitor's status, and logs the changes. */
export class Reporter {
  /** Resolves when the last status write completes: to its error, or to undefined on success. */
  lastStatusWrite: Promise<unknown> = Promise.resolve();
  #lastCondition: ReadyCondition | undefined;
  #planProblems: readonly Problem[] = [];
  #loggedProblems: readonly Problem[] = [];
  #inUseKeys = new Set<string>();
  #pendingSince: number | undefined;
  /** The monitor's UID and generation at the last reconcile that left no write pending. */
  #syncedVersion: string | undefined;
  readonly #backoff = new Backoff();
  readonly options: ReporterOptions;

  constructor(options: ReporterOptions) {
    this.options = options;
  }

  /** Returns the milliseconds until the reporter needs another reconcile, or Infinity. */
  report(outcome: ReconcileOutcome<LiveMonitor>, writer: Writer): number {
    const { cluster, daemonListener, log } = this.options;
    const { monitor, hasPendingWork, isFullResync, durationSeconds } = outcome;
    const now = performance.now();
    const version = monitor?.kind === 'present' ? `${monitor.uid} ${monitor.generation}` : undefined;
    this.#pendingSince = hasPendingWork ? (this.#pendingSince ?? now) : undefined;
    if (outcome.result && !hasPendingWork) this.#syncedVersion = version;
    const condition = computeReadyCondition(outcome, writer.failures.persistentProblems);
    const isSyncing = condition.ready && hasPendingWork && condition.reason !== 'Paused';
    const debounceMs = isSyncing ? (this.#pendingSince ?? now) + SYNCING_DEBOUNCE_MS - now : 0;
    log.debug({ seconds: durationSeconds, readWhole: isFullResync }, 'reconcile finished');
    daemonListener?.onReconcile({ durationSeconds, isFullResync, queuedWriteCount: writer.queuedCount });
    if (debounceMs > 0) return debounceMs;

    const report: MonitorReport = {
      health: isSyncing ? createSyncingCondition(this.#syncedVersion === version) : condition,
      paused: monitor?.kind === 'present' && monitor.paused,
      nadCounts: cluster.isLoaded ? countStates(cluster.nads.values()) : undefined,
      problems: this.#collectProblems(outcome, writer),
    };
    this.#logChanges(report);
    daemonListener?.onReport(report, this.#buildAlertSummary(outcome));
    this.#writeStatus(monitor, report, now - 1000 * durationSeconds);
    return Infinity;
  }

  #writeStatus(monitor: LiveMonitor | undefined, report: MonitorReport, reconcileStartedAt: number): void {
    const { statusWriter, isLeading, signal } = this.options;
    if (monitor?.kind !== 'present' || !isLeading()) return;
    this.lastStatusWrite = statusWriter.write(monitor, report, reconcileStartedAt, signal).then(
      () => this.#backoff.reset(),
      (err: unknown) => this.#scheduleStatusRetry(err),
    );
  }

  /** A NAD counts as in use until a successful search finds no consumer, so that a failed read resolves no alert. */
  #buildAlertSummary({ result }: ReconcileOutcome<LiveMonitor>): NadAlertSummary {
    const { rules, cluster } = this.options;
    const [fenced, outOfSyncInUse]: [ManagedNad[], ManagedNad[]] = [[], []];
    let gracePeriodCount = 0;
    for (const nad of cluster.nads.values()) {
      if (!isManaged(nad)) continue;
      if (isFenced(nad)) fenced.push(nad);
      if (getSyncState(nad) === 'in-sync') continue;
      if (isInGracePeriod(nad, rules)) gracePeriodCount++;
      const usage = result?.input.getUsage(nad.key);
      if (usage?.kind === 'listed' ? usage.consumers.length > 0 : this.#inUseKeys.has(nad.key))
        outOfSyncInUse.push(nad);
    }
    this.#inUseKeys = new Set(outOfSyncInUse.map(({ key }) => key));
    return { gracePeriodCount, fenced, outOfSyncInUse };
  }

  /** While an AAEP is unreadable, its previous problems are retained. */
  #collectProblems({ monitor, result }: ReconcileOutcome<LiveMonitor>, writer: Writer): readonly Problem[] | undefined {
    if (!result) return undefined;
    const { plan, input } = result;
    const unreadAaeps =
      monitor?.kind === 'present' ? monitor.aaeps.filter((aaep) => !input.fabric.aaeps.has(aaep)) : [];
    const retainedProblems = this.#planProblems.filter(({ aaep }) => unreadAaeps.includes(aaep));
    const retainedKeys = new Set(retainedProblems.map(getProblemKey));
    this.#planProblems =
      retainedKeys.size === 0
        ? plan.problems
        : retainedProblems.concat(plan.problems.filter((problem) => !retainedKeys.has(getProblemKey(problem))));
    const writerProblems = writer.problems;
    // `plan.problems` is already sorted.
    const allProblems =
      retainedKeys.size + writerProblems.length === 0
        ? plan.problems
        : this.#planProblems.concat(writerProblems).sort(compareProblemKeys);
    // There can be tens of thousands of problems. Returning the same array lets callers skip an unchanged list.
    const loggedProblems = this.#loggedProblems;
    return allProblems.length === loggedProblems.length &&
      allProblems.every((problem, index) => problem === loggedProblems[index])
      ? loggedProblems
      : allProblems;
  }

  #scheduleStatusRetry(err: unknown): unknown {
    const { log, signal, requestReconcile } = this.options;
    if (signal.aborted) return undefined;
    log.warn({ err }, "cannot write the monitor's status");
    requestReconcile(this.#backoff.getNextDelayMs());
    return err;
  }

  #logChanges({ health, problems }: MonitorReport): void {
    const { log } = this.options;
    if (health.message !== this.#lastCondition?.message) {
      const fields = { reason: health.reason, detail: health.message };
      if (health.reason === 'Syncing') log.info(fields, 'syncing');
      else if (health.ready) log.info(fields, 'ready');
      else log.error(fields, 'not ready');
    }
    this.#lastCondition = health;
    if (!problems || problems === this.#loggedProblems) return;
    const newProblems = findNewProblems(problems, this.#loggedProblems);
    for (const problem of sortRoundRobin(newProblems)) log.warn(problem, 'found a problem');
    this.#loggedProblems = problems;
  }
}

function countStates(nads: Iterable<Nad>): Record<SyncState, number> {
  const counts = { 'in-sync': 0, 'out-of-sync': 0 };
  for (const nad of nads) if (isManaged(nad)) counts[getSyncState(nad)]++;
  return counts;
}

function isInGracePeriod({ annotations }: Nad, { deletion, deletionGraceMs }: Rules): boolean {
  const staleSince = parseTimestamp(annotations[KEY.staleSince]);
  return deletion !== 'manual' && staleSince !== undefined && staleSince + deletionGraceMs > Date.now();
}
