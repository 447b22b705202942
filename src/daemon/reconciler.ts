import { isDeepStrictEqual } from 'node:util';
import { getRetryAfterMs } from '../cluster/access/error.ts';
import { type Action, getActionNad } from '../model/action.ts';
import type { Binding, ChangeEvent } from '../model/fabric.ts';
import type { FabricChecks } from '../model/fabric-checks.ts';
import type { MonitorState } from '../model/monitor.ts';
import type { NadContent } from '../model/nad.ts';
import type { Rules } from '../model/settings.ts';
import type { Plan } from '../plan/types.ts';
import { PlanMemo } from '../plan/memo.ts';
import { type ReconcileState, INITIAL_RECONCILE_STATE } from '../reconcile/state.ts';
import { runReconcile, type ReconcileResult } from '../reconcile/reconcile.ts';
import type { ClaimsPort, ClusterPort, FabricPort, Ports, RacksPort } from '../reconcile/ports.ts';
import { TransientError } from '../runtime/errors.ts';
import type { Log } from '../runtime/log.ts';
import { PendingChanges } from './pending-changes.ts';
import { ConsumerTracker, type ConsumerSource } from './consumer-tracker.ts';
import type { NadSource } from './racks/rack-controller.ts';
import { RestoredNads } from './restored-nads.ts';
import { type RequeueResult, Scheduler } from './scheduler.ts';
import { Writer } from './writer.ts';

/** A mark or delete action that has been queued for longer than this is dropped and replanned from new reads. */
const REMOVAL_PLAN_TTL_MS = 10_000;
/**
 * Planning blocks the event loop, so no write is sent during it. While writes are queued, each reconcile is therefore
 * followed by a cooldown of twice the planning time, capped at this value.
 */
const MAX_COOLDOWN_MS = 1000;

/** The result of a reconcile, plus the state of the background work. */
export interface ReconcileOutcome<M extends MonitorState> extends ReconcileResult<M> {
  /** Whether the reconcile was a poll in which no read failed. */
  isFullResync: boolean;
  durationSeconds: number;
  /** Whether writes are pending: queued, or waiting for a consumer search or a read. */
  hasPendingWork: boolean;
}

export interface ReconcilerDependencies<M extends MonitorState> {
  fabric: FabricPort & { invalidate(event: ChangeEvent): boolean; countPoll(): void };
  cluster: ClusterPort<M> & {
    readonly prefetchAaeps: readonly string[];
    /** Whether the last lists of `nads` and `namespaces` succeeded. */
    readonly isLoaded: boolean;
    /** Whether the watch has reported a monitor change, such as a pause, since the last `readMonitor`. */
    readonly hasMonitorChanged: boolean;
    write(action: Action): Promise<void>;
  };
  consumers: ConsumerSource;
  racks?: RacksPort & {
    /** Whether the initial node list or any node write is in progress. */
    readonly hasPendingWork: boolean;
    /** The rack controller retries these failures itself. */
    readonly errors: readonly Error[];
    cancelQueued(): void;
    maintainResources(getNads: NadSource): void;
  };
  claims: ClaimsPort & { readonly hasPendingWork: boolean; beginReconcile(hadPendingWork: boolean): void };
  checks?: 'off' | { readonly results: FabricChecks; trackBindings(bindings: readonly Binding[]): void };
  /** Checked before each write. */
  isLeading(): boolean;
  /** Returns the milliseconds until the reporter needs another reconcile, or Infinity. */
  report(outcome: ReconcileOutcome<M>): number;
}

/** Coordinates the scheduler, reconciles, the write queue and consumer searches for one leadership term. */
export class Reconciler<M extends MonitorState> {
  readonly scheduler: Scheduler;
  readonly writer: Writer;
  readonly #consumerTracker: ConsumerTracker;
  readonly #pendingChanges = new PendingChanges();
  readonly #restoredNads = new RestoredNads();
  readonly #planCache = new PlanMemo();
  #state: ReconcileState = INITIAL_RECONCILE_STATE;
  /** By EPG DN: the monotonic time of its latest change event since the last reconcile started. */
  #epgChangeTimes = new Map<string, number>();
  /** The `removals` of the last plan. */
  #lastRemovals: Plan['removals'] = new Map();
  /** From the outcome of the last reconcile. */
  #hadPendingWork = false;
  readonly rules: Rules;
  readonly dependencies: ReconcilerDependencies<M>;
  readonly signal: AbortSignal;

  constructor(rules: Rules, dependencies: ReconcilerDependencies<M>, log: Log, signal: AbortSignal) {
    this.rules = rules;
    this.dependencies = dependencies;
    this.signal = signal;
    this.scheduler = new Scheduler((isPoll) => this.#reconcile(isPoll), signal);
    const requestReconcile = (withinMs: number): void => this.scheduler.request(withinMs);
    this.writer = new Writer({ write: (action) => this.#writeNad(action), requestReconcile, log });
    this.#consumerTracker = new ConsumerTracker(dependencies.consumers, requestReconcile, signal);
  }

  async run(): Promise<void> {
    try {
      await this.scheduler.run();
    } finally {
      await this.writer.close();
    }
  }

  onChangeEvent(event: ChangeEvent): void {
    if (!this.dependencies.fabric.invalidate(event)) return;
    this.#pendingChanges.add(event);
    if (event.epg !== undefined) this.#epgChangeTimes.set(event.epg, performance.now());
    this.scheduler.request();
  }

  /** APIC does not replay earlier events, and a change may leave `modTs` unchanged, so this forces a full list. */
  onSubscribed(): void {
    this.dependencies.fabric.invalidate({});
    this.scheduler.poll();
  }

  onPollDue(): void {
    this.dependencies.fabric.countPoll();
    this.scheduler.poll();
  }

  /** Ignores the watch event for an in-flight write, because completing the write requests a reconcile. */
  onNadChange(key?: string): void {
    if (key === undefined || !this.writer.isInFlight(key)) this.scheduler.request();
  }

  onMonitorChange(): void {
    if (!this.dependencies.cluster.hasMonitorChanged) return;
    this.#cancelQueuedWrites();
    this.scheduler.poll();
  }

  async #writeNad(action: Action): Promise<void> {
    const { cluster } = this.dependencies;
    await cluster.write(action);
    this.#restoredNads.recordWrite(action, cluster.nads.get(action.key));
  }

  #cancelQueuedWrites(): void {
    this.writer.cancelQueued();
    this.dependencies.racks?.cancelQueued();
  }

  async #reconcile(isPoll: boolean): Promise<RequeueResult> {
    const { rules, writer } = this;
    const { cluster, racks, claims } = this.dependencies;
    const startedAt = performance.now();
    if (isPoll) void this.#consumerTracker.refresh();
    this.#consumerTracker.invalidate((key) => this.#epgChangeTimes.get(cluster.nads.get(key)?.owner?.epg ?? ''));
    // If the list fails, `runReconcile` reports the error.
    cluster.waitUntilLoaded().then(
      () => this.#restoredNads.recordInitialNads(cluster.nads),
      () => {},
    );
    this.#pendingChanges.beginRead();
    claims.beginReconcile(this.#hadPendingWork);
    const request = {
      rules,
      isPoll,
      prefetchAaeps: cluster.prefetchAaeps,
      reconcileState: this.#takeState(),
      memo: this.#planCache,
    };
    const reconciliation = await runReconcile(request, this.#createPorts());
    this.#state = reconciliation.reconcileState;
    const { result } = reconciliation;
    if (result) this.#restoredNads.recordPlan(result.plan, cluster.nads);
    // Yield so that the queued writes are sent first: reporting is slow with many NADs.
    if (result?.plan.actions.length) await new Promise((resolve) => setImmediate(resolve));
    if (this.signal.aborted) return { requeueAfterMs: Infinity };

    this.#updateBackgroundWork(reconciliation);
    this.onMonitorChange();
    const { listFailure } = this.#consumerTracker;
    const errors = [
      ...reconciliation.errors,
      ...(listFailure ? [new TransientError(`the workloads that use NADs cannot be listed: ${listFailure}`)] : []),
    ];
    const hasPendingWork = (this.#hadPendingWork = this.#hasPendingWork(reconciliation));
    const durationSeconds = (performance.now() - startedAt) / 1000;
    const reportRequeueMs = this.dependencies.report({
      ...reconciliation,
      errors: [...errors, ...(racks?.errors ?? [])],
      isFullResync: isPoll && errors.length === 0,
      durationSeconds,
      hasPendingWork,
    });
    return {
      requeueAfterMs: Math.min(
        reconciliation.requeueAfterMs,
        reportRequeueMs,
        result ? writer.getNextRetryTime(startedAt) - performance.now() : Infinity,
      ),
      cooldownMs: writer.isBusy ? Math.min(MAX_COOLDOWN_MS, 2 * (result?.planMs ?? 0)) : 0,
      failure: errors.length > 0 ? { isPlanMissing: !result, retryAfterMs: getRetryAfterMs(errors[0]) } : undefined,
    };
  }

  #updateBackgroundWork({ result, isCiscoRunning }: ReconcileResult<M>): void {
    const { cluster, racks, checks } = this.dependencies;
    if (result && checks && checks !== 'off') checks.trackBindings(listAnnotatedBindings(result.plan));
    if (!result) {
      this.#cancelQueuedWrites();
      this.#consumerTracker.stopSearch();
      if (!isCiscoRunning) racks?.maintainResources(() => (cluster.isLoaded ? cluster.nads : undefined));
    } else if (isPlanComplete(result.plan))
      this.writer.pruneState(result.plan, (key) => cluster.nads.has(key), this.rules.deletionGraceMs);
  }

  #hasPendingWork({ result, requeueAfterMs }: ReconcileResult<M>): boolean {
    const { cluster, racks, claims } = this.dependencies;
    return (
      result !== undefined &&
      (this.writer.isBusy ||
        result.plan.requiredReads.consumers === 'for-write' ||
        result.plan.isAwaitingOwners ||
        result.reading.isLoading ||
        racks?.hasPendingWork === true ||
        claims.hasPendingWork ||
        cluster.hasMonitorChanged ||
        requeueAfterMs <= 0)
    );
  }

  /**
   * Returns the state for the next reconcile and clears `#epgChangeTimes`. A binding or annotation may have been added
   * and removed between two reads, so a change event restarts the removal delay of the NADs that depend on its EPG.
   */
  #takeState(): ReconcileState {
    const [epgChangeTimes, { nads }] = [this.#epgChangeTimes, this.dependencies.cluster];
    this.#epgChangeTimes = new Map();
    const isUnchanged = (key: string): boolean => {
      const { epgs = [], bindings = [] } = this.#lastRemovals.get(key)?.preconditions ?? {};
      return ![nads.get(key)?.owner?.epg ?? '', ...epgs, ...bindings.map(({ epg }) => epg)].some((dn) =>
        epgChangeTimes.has(dn),
      );
    };
    const retainedEntries = [...this.#state.orphanedSince].filter(([key]) => isUnchanged(key));
    return { ...this.#state, orphanedSince: new Map(retainedEntries) };
  }

  #createPorts(): Ports<M> {
    const { writer } = this;
    const { fabric, cluster, racks, claims, checks } = this.dependencies;
    return {
      fabric,
      cluster,
      racks,
      claims,
      consumers: this.#consumerTracker,
      isNewlyRestored: this.#restoredNads.isNewlyRestored,
      writer: {
        get deletions() {
          return writer.deletions;
        },
        isDeferred: (key) => writer.isDeferred(key),
        submit: (actions, { removals }) => {
          // A search that started before a NAD was orphaned may miss its newest consumers, and the NAD's event is
          // recorded only once.
          const [now, previousRemovals] = [performance.now(), this.#lastRemovals];
          this.#lastRemovals = removals;
          if (
            this.#consumerTracker.invalidate((key) =>
              removals.has(key) && !previousRemovals.has(key) ? now : undefined,
            )
          )
            return true;
          this.#pendingChanges.endRead();
          writer.submit(actions, this.#createPreconditionCheck(actions));
          return false;
        },
      },
      clock: { now: () => Date.now(), monotonic: () => performance.now() },
      checks: () => (checks === 'off' ? checks : checks?.results),
    };
  }

  /** Returns a predicate that checks, just before an action is sent, that its preconditions still hold. */
  #createPreconditionCheck(actions: readonly Action[]): (action: Action) => boolean {
    const plannedAt = performance.now();
    const consumerTracker = this.#consumerTracker;
    const plannedUsage = new Map(
      actions.flatMap(({ consumerPreconditions = [] }) =>
        consumerPreconditions.map((key) => [key, consumerTracker.getUsage(key)]),
      ),
    );
    const { cluster } = this.dependencies;
    const namespaceNames = new Set(actions.map((action) => getActionNad(action).namespace));
    const namespaces = new Map([...namespaceNames].map((name) => [name, cluster.namespaces.get(name)]));
    // A namespace's labels determine which EPGs may be published to it.
    const isNamespaceUnchanged = ({ namespace }: NadContent): boolean =>
      cluster.namespaces.get(namespace) === namespaces.get(namespace);
    return (action) =>
      this.dependencies.isLeading() &&
      !cluster.hasMonitorChanged &&
      isNamespaceUnchanged(getActionNad(action)) &&
      !this.#pendingChanges.isInvalidated(action) &&
      (action.action === 'create' ||
        action.action === 'update' ||
        performance.now() - plannedAt < REMOVAL_PLAN_TTL_MS) &&
      (action.consumerPreconditions ?? []).every((key) =>
        isDeepStrictEqual(consumerTracker.getUsage(key), { ...plannedUsage.get(key), fresh: true }),
      );
  }
}

const isPlanComplete = ({ requiredReads }: Plan): boolean =>
  !requiredReads.consumers &&
  !requiredReads.annotations &&
  requiredReads.aaeps.size + requiredReads.bindings.size + requiredReads.epgs.size === 0;

function listAnnotatedBindings({ bindings }: Plan): Binding[] {
  return bindings.filter(({ candidate }) => candidate.namespaces).map(({ candidate }) => candidate.binding);
}
