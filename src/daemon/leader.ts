import { setMaxListeners } from 'node:events';
import type { ApicClient } from '../apic/client.ts';
import { FabricCache } from '../apic/fabric-cache.ts';
import type { KubeApi } from '../cluster/access/api.ts';
import type { LeadershipTerm } from '../cluster/lease/election.ts';
import { LiveConsumerSearch } from '../cluster/consumers/live-search.ts';
import { isStillConsumer } from '../cluster/consumers/consumers.ts';
import type { Settings } from '../model/settings.ts';
import { createLiveFabric } from '../observe/live-fabric.ts';
import { sleepMs, waitWithTimeout } from '../runtime/async.ts';
import { RejectedError, TransientError } from '../runtime/errors.ts';
import type { Log } from '../runtime/log.ts';
import { ClaimTracker } from './claims/claim-tracker.ts';
import { createNextRunDelay } from './cron.ts';
import { FabricChecker } from './fabric-checker.ts';
import type { DaemonListener } from './listener.ts';
import { RackController } from './racks/rack-controller.ts';
import { computeReadyCondition } from './readiness.ts';
import { type ReconcilerDependencies, type ReconcileOutcome, Reconciler } from './reconciler.ts';
import { Reporter } from './reporter.ts';
import { StatusWriter } from './status.ts';
import { type LiveMonitor, WatchedCluster } from './watched-cluster.ts';

/** How long in-flight writes may continue after leadership ends. Another replica cannot take over this soon. */
const WRITE_DRAIN_TIMEOUT_MS = 2000;
/** Maximum time for which a slow APIC response blocks each step of a reconcile. */
const SLOW_READ_THRESHOLD_MS = 500;
/** Maximum time for which a slow consumer search blocks a VLAN change. */
const SLOW_SEARCH_THRESHOLD_MS = 1000;
/** Maximum time for which a first read of the claims on a VLAN delays the NADs that depend on it. */
const SLOW_CLAIMS_THRESHOLD_MS = 2000;
/** The interval between reads of the claims if `check_schedule` is off. */
const CLAIMS_REFRESH_INTERVAL_MS = 5 * 60_000;
/** Maximum time for which the initial writes of a term delay the schedules. */
const INITIAL_SYNC_TIMEOUT_MS = 1000;
/** Maximum time for which the subscription delays the first list. A later subscription requires a second list. */
const SUBSCRIPTION_TIMEOUT_MS = 2000;

export interface LeaderOptions {
  settings: Settings;
  apic: ApicClient;
  kube: KubeApi;
  daemonListener: DaemonListener | undefined;
  log: Log;
  /** For `run --once`: no removal delay, no fabric checks, and every read is awaited. */
  isOnce: boolean;
}

/** One term of leadership: the reconciler, connected to APIC and the cluster. */
export class Leader {
  readonly #cluster: WatchedCluster;
  readonly #rackController: RackController;
  readonly #claimTracker: ClaimTracker;
  readonly #reconciler: Reconciler<LiveMonitor>;
  readonly #reporter: Reporter;
  readonly #checker: FabricChecker | undefined;
  #onOutcome: ((outcome: ReconcileOutcome<LiveMonitor>) => void) | undefined;
  readonly options: LeaderOptions;
  readonly term: LeadershipTerm;

  constructor(options: LeaderOptions, term: LeadershipTerm) {
    this.options = options;
    this.term = term;
    const { settings, apic, kube, daemonListener, log, isOnce } = options;
    const { signal } = term;
    const rules = isOnce ? { ...settings.rules, removalDelayMs: 0 } : settings.rules;
    const isLeading = (): boolean => term.isValid();
    const requestReconcile = (withinMs = 0): void => this.#reconciler.scheduler.request(withinMs);
    const listener = {
      onNadChange: (key?: string) => this.#reconciler.onNadChange(key),
      onNamespaceChange: requestReconcile,
      onMonitorChange: () => this.#reconciler.onMonitorChange(),
    };
    const cluster = (this.#cluster = new WatchedCluster({
      api: kube,
      network: rules.network,
      listener,
      log,
      signal,
      writeSignal: createDelayedSignal(signal, WRITE_DRAIN_TIMEOUT_MS),
    }));
    const slowReads = isOnce ? undefined : { afterMs: SLOW_READ_THRESHOLD_MS, onRead: () => requestReconcile() };
    const hasChecks = settings.daemon.checkSchedule !== undefined;
    this.#claimTracker = new ClaimTracker({
      fabric: createLiveFabric(apic),
      overdueAfterMs: isOnce ? Infinity : SLOW_CLAIMS_THRESHOLD_MS,
      requestReconcile,
      log,
      signal,
    });
    const onChecksChange = (hasEncapFault: boolean): void => {
      // The checker reads a changed binding's faults before the schedule does.
      if (hasEncapFault) this.#claimTracker.refresh();
      requestReconcile();
    };
    this.#checker = hasChecks && !isOnce ? new FabricChecker(apic, log, onChecksChange, signal) : undefined;
    this.#rackController = new RackController({
      kube,
      apic,
      network: rules.network,
      isLeading,
      requestReconcile,
      log,
      signal,
    });
    const statusWriter = new StatusWriter(kube);
    this.#reporter = new Reporter({
      rules,
      cluster,
      statusWriter,
      daemonListener,
      isLeading,
      requestReconcile,
      log,
      signal,
    });
    const dependencies: ReconcilerDependencies<LiveMonitor> = {
      fabric: new FabricCache(apic, rules.identifier, { signal, slowReads }),
      cluster,
      racks: this.#rackController,
      claims: this.#claimTracker,
      consumers: {
        slowAfterMs: isOnce ? Infinity : SLOW_SEARCH_THRESHOLD_MS,
        createSearch: (keys) => new LiveConsumerSearch(kube, new Set([...cluster.nads.keys(), ...keys])),
        isStillConsumer: (consumer, key, signal) => isStillConsumer(kube, consumer, key, signal),
      },
      checks: hasChecks || isOnce ? this.#checker : 'off',
      isLeading,
      report: (outcome) => {
        const requeueAfterMs = this.#reporter.report(outcome, this.#reconciler.writer);
        this.#onOutcome?.(outcome);
        return requeueAfterMs;
      },
    };
    this.#reconciler = new Reconciler(rules, dependencies, log, signal);
  }

  get isStuck(): boolean {
    return this.#reconciler.scheduler.isStuck;
  }

  get isLoaded(): boolean {
    return this.#cluster.isLoaded;
  }

  async run(): Promise<void> {
    const triggers = this.#waitForInitialSync().then(() =>
      this.term.signal.aborted ? undefined : this.#runTriggers(),
    );
    const firstAttempt = Promise.withResolvers<void>();
    const subscription = this.#subscribe(firstAttempt.resolve);
    const canList = waitWithTimeout(SUBSCRIPTION_TIMEOUT_MS, Promise.race([firstAttempt.promise, subscription]));
    await Promise.all([this.#runComponents(canList), subscription, triggers]);
  }

  /** Reconciles until no write is pending, and returns the errors. The caller must then end the term. */
  async runOnce(): Promise<Error[]> {
    const termEnded = this.#runComponents();
    const isDone = ({ hasPendingWork, result }: ReconcileOutcome<LiveMonitor>): boolean =>
      !hasPendingWork && !result?.plan.requiredReads.consumers;
    const outcome = await Promise.race([this.#waitForOutcome(isDone), termEnded]);
    if (!outcome) return [new TransientError('The reconcile was interrupted.')];
    const failures = this.#reconciler.writer.failures.allProblems.map(({ message }) => new TransientError(message));
    const statusError = await this.#reporter.lastStatusWrite;
    if (outcome.isCiscoRunning) return [new RejectedError(computeReadyCondition(outcome, []).message)];
    // Without a tracked VLAN, a failed read of the faults has deferred no write.
    const claimsError = outcome.result?.plan.claimRequests.trackedVlans.size && this.#claimTracker.failure?.error;
    return [...outcome.errors, ...failures, ...[claimsError, statusError].filter((error) => error instanceof Error)];
  }

  async #runComponents(canList: Promise<unknown> = Promise.resolve()): Promise<undefined> {
    await Promise.all([
      this.#cluster.run(),
      this.#rackController.run(),
      this.#claimTracker.run(),
      canList.then(() => this.#reconciler.run()),
    ]);
  }

  /** Waits for the first reconcile and its writes, which starting the schedules would slow down. */
  async #waitForInitialSync(): Promise<void> {
    if (!(await this.#waitForOutcome(() => true))?.hasPendingWork) return;
    await Promise.race([
      this.#waitForOutcome(({ hasPendingWork }) => !hasPendingWork),
      sleepMs(INITIAL_SYNC_TIMEOUT_MS, this.term.signal),
    ]);
  }

  /** Resolves to the first outcome that satisfies `predicate`, or to undefined if the term ends first. */
  #waitForOutcome(
    predicate: (outcome: ReconcileOutcome<LiveMonitor>) => boolean,
  ): Promise<ReconcileOutcome<LiveMonitor> | undefined> {
    const { signal } = this.term;
    return new Promise((resolve) => {
      // An outcome references the entire plan, so drop every reference to the promise to avoid a memory leak.
      const finishWait = (outcome?: ReconcileOutcome<LiveMonitor>): void => {
        this.#onOutcome = undefined;
        signal.removeEventListener('abort', onAbort);
        resolve(outcome);
      };
      const onAbort = (): void => finishWait();
      this.#onOutcome = (outcome) => predicate(outcome) && finishWait(outcome);
      signal.addEventListener('abort', onAbort);
    });
  }

  async #runTriggers(): Promise<void> {
    const { pollSchedule, checkSchedule } = this.options.settings.daemon;
    const { scheduler } = this.#reconciler;
    const { signal } = this.term;
    await Promise.all([
      scheduler.runPeriodically(createNextRunDelay(pollSchedule, signal), () => this.#reconciler.onPollDue()),
      checkSchedule
        ? scheduler.runPeriodically(createNextRunDelay(checkSchedule, signal), () => {
            this.#checker?.checkAll();
            this.#rackController.refresh();
            this.#claimTracker.refresh();
          })
        : scheduler.runPeriodically(
            () => CLAIMS_REFRESH_INTERVAL_MS,
            () => this.#claimTracker.refresh(),
          ),
    ]);
  }

  /** Calls `onAttempt` after each attempt to subscribe, whether or not it succeeded. */
  async #subscribe(onAttempt: () => void): Promise<void> {
    if (!this.options.settings.daemon.subscribe) return;
    const { Subscription } = await import('../apic/subscription.ts');
    const { settings, apic, daemonListener, log } = this.options;
    const reconciler = this.#reconciler;
    const subscription = new Subscription(
      apic,
      settings.rules.identifier,
      {
        onChangeEvent: (event) => reconciler.onChangeEvent(event),
        onStateChange: (isSubscribed) => {
          daemonListener?.onSubscriptionChange(isSubscribed);
          if (isSubscribed) reconciler.onSubscribed();
          onAttempt();
        },
      },
      log,
    );
    await subscription.run(this.term.signal);
  }
}

function createDelayedSignal(signal: AbortSignal, delayMs: number): AbortSignal {
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  signal.addEventListener('abort', () => setTimeout(() => controller.abort(), delayMs).unref());
  return controller.signal;
}
