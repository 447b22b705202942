import { isDeepStrictEqual } from 'node:util';
import type { ClaimReads, ClaimRequests, PathClaim } from '../../model/claims.ts';
import type { FabricReadResult } from '../../model/fabric.ts';
import type { ReadFailure } from '../../model/read.ts';
import { type EncapFault, indexEncapFaults, readEncapFaults } from '../../observe/claims/faults.ts';
import { readPathClaims } from '../../observe/claims/paths.ts';
import { type FabricSource, tryRead } from '../../observe/source.ts';
import type { ClaimsPort } from '../../reconcile/ports.ts';
import { sleepMs } from '../../runtime/async.ts';
import type { Log } from '../../runtime/log.ts';
import { FreshVlans } from './fresh-vlans.ts';
import { PolledReads } from './polled-reads.ts';

/** All faults are read with one query, so they have one key. */
const FAULTS_KEY = 'faults';

export interface ClaimTrackerOptions {
  fabric: FabricSource;
  /** After this time, a plan no longer waits for a first read. */
  overdueAfterMs: number;
  requestReconcile: () => void;
  log: Log;
  signal: AbortSignal;
}

interface ClaimView extends Omit<ClaimReads, 'failedAaeps'> {
  overdueAaeps: ReadonlySet<string>;
  overdueOutgoingVlans: ReadonlySet<number>;
  /** Whether a plan waits for a read that has neither failed nor become overdue. */
  isWaiting: boolean;
}

/** Returns the timestamps of `keys`. A key that is not in `previous` gets the current monotonic time. */
const updateTimestamps = <K>(previous: ReadonlyMap<K, number>, keys: Iterable<K>): Map<K, number> =>
  new Map([...keys].map((key) => [key, previous.get(key) ?? performance.now()]));

/** Reads the static paths, L3Out interfaces and encapsulation faults that plans request, in the background. */
export class ClaimTracker implements ClaimsPort {
  readonly #paths: PolledReads<number, readonly PathClaim[]>;
  readonly #faults: PolledReads<typeof FAULTS_KEY, readonly EncapFault[]>;
  readonly #freshVlans = new FreshVlans();
  /** By VLAN: whether the faults have been read since it was tracked. Earlier faults may precede the conflict. */
  #areFaultsCurrent = new Map<number, () => boolean>();
  /** By name: the monotonic time at which each unmonitored AAEP was tracked. */
  #aaepTrackedAt = new Map<string, number>();
  /** By VLAN: the monotonic time since which plans have listed it in `outgoingVlans`. */
  #outgoingSince = new Map<number, number>();
  #view: ClaimView;
  /** Whether a read has changed `#view` since the last plan. */
  #needsReconcile = false;
  #isFailing = false;
  readonly #termination = Promise.withResolvers<void>();
  readonly options: ClaimTrackerOptions;

  constructor(options: ClaimTrackerOptions) {
    this.options = options;
    const { fabric, signal } = options;
    const listener = { onReadEnd: () => this.#onReadEnd(), onUnexpectedError: this.#termination.reject, signal };
    this.#paths = new PolledReads({ ...listener, read: (vlans) => readPathClaims(fabric, vlans, signal) });
    this.#faults = new PolledReads({
      ...listener,
      read: async () => new Map([[FAULTS_KEY, await tryRead(readEncapFaults(fabric, signal))]] as const),
    });
    this.#view = this.#buildView();
    if (signal.aborted) this.#termination.resolve();
    else signal.addEventListener('abort', () => this.#termination.resolve());
  }

  /** Runs until `options.signal` aborts. */
  run(): Promise<void> {
    return this.#termination.promise;
  }

  get unmonitoredAaeps(): readonly string[] {
    return [...this.#aaepTrackedAt.keys()];
  }

  get hasPendingWork(): boolean {
    return this.#needsReconcile || this.#view.isWaiting;
  }

  /** The failure of a read that is being retried, if any. */
  get failure(): ReadFailure | undefined {
    return this.#paths.failure ?? this.#faults.failure;
  }

  /** `hadPendingWork` is from the outcome of the previous reconcile. */
  beginReconcile(hadPendingWork: boolean): void {
    this.#freshVlans.expireResults(hadPendingWork);
    this.#view = { ...this.#view, freshVlans: this.#freshVlans.vlans };
  }

  /** Reads the faults, and the paths of every tracked VLAN. */
  refresh(): void {
    this.#faults.refreshAll();
    this.#paths.refreshAll();
  }

  trackAaeps(monitored: readonly string[], unmonitored: readonly string[]): void {
    const previous = this.#aaepTrackedAt;
    this.#aaepTrackedAt = updateTimestamps(previous, unmonitored);
    // With no AAEP there is no claim, so APIC is not read.
    const faultKeys = new Set(monitored.length + unmonitored.length > 0 ? ([FAULTS_KEY] as const) : []);
    if (this.#faults.trackKeys(faultKeys) || unmonitored.some((name) => !previous.has(name))) this.#startReads();
  }

  getReads({ fabric, isLoading }: FabricReadResult): ClaimReads {
    this.#needsReconcile = false;
    const { pathsByVlan, faults, freshVlans, overdueAaeps } = this.#view;
    const hasFailed = (name: string): boolean => !fabric.aaeps.has(name) && (!isLoading || overdueAaeps.has(name));
    return { pathsByVlan, faults, freshVlans, failedAaeps: new Set(this.unmonitoredAaeps.filter(hasFailed)) };
  }

  requestReads(requests: ClaimRequests): false {
    const { outgoingVlans, confirmVlans } = requests;
    const hasNewOutgoingVlans = !outgoingVlans.isSubsetOf(this.#outgoingSince);
    this.#outgoingSince = updateTimestamps(this.#outgoingSince, outgoingVlans);
    if (hasNewOutgoingVlans) void this.#updateViewWhenOverdue(performance.now());
    const trackedVlans = requests.trackedVlans.union(this.#selectOverdue(this.#outgoingSince));
    const newVlans = trackedVlans.difference(this.#paths.entries);
    const unconfirmedVlans = this.#freshVlans.trackVlans(trackedVlans, confirmVlans);
    const haveVlansChanged = this.#paths.trackKeys(trackedVlans);
    const needsRead = newVlans.size + unconfirmedVlans.size > 0;
    const areFaultsRead = needsRead ? this.#faults.refresh(FAULTS_KEY) : () => true;
    if (haveVlansChanged)
      this.#areFaultsCurrent = new Map(
        [...trackedVlans].map((vlan) => [vlan, this.#areFaultsCurrent.get(vlan) ?? areFaultsRead]),
      );
    for (const vlan of unconfirmedVlans) {
      const arePathsRead = this.#paths.refresh(vlan);
      const isComplete = (): boolean => areFaultsRead() && arePathsRead();
      this.#freshVlans.pendingRequests.set(vlan, { requestedAt: performance.now(), isComplete });
    }
    if (needsRead) this.#startReads();
    else if (haveVlansChanged) {
      // Only `#updateView` may apply other changes, because it also requests a reconcile.
      const pathsByVlan = new Map(this.#view.pathsByVlan.entries().filter(([vlan]) => trackedVlans.has(vlan)));
      this.#view = { ...this.#view, pathsByVlan };
    }
    return false;
  }

  #isOverdue(since: number): boolean {
    return performance.now() - since >= this.options.overdueAfterMs;
  }

  #selectOverdue<K>(timestamps: ReadonlyMap<K, number>): Set<K> {
    return new Set(timestamps.keys().filter((key) => this.#isOverdue(timestamps.get(key)!)));
  }

  #buildView(): ClaimView {
    const pathsByVlan = new Map<number, readonly PathClaim[] | 'failed'>();
    const areFaultsFailing = this.#faults.failure !== undefined;
    for (const [vlan, { value, failure, trackedAt }] of this.#paths.entries) {
      const isComplete = value && (areFaultsFailing || this.#areFaultsCurrent.get(vlan)?.());
      if (isComplete || failure || this.#isOverdue(trackedAt)) pathsByVlan.set(vlan, value ?? 'failed');
    }
    const { value, trackedAt } = this.#faults.entries.get(FAULTS_KEY) ?? { value: [], trackedAt: 0 };
    const unreadState = areFaultsFailing || this.#isOverdue(trackedAt) ? 'failed' : 'loading';
    const faults = value ? indexEncapFaults(value, pathsByVlan) : unreadState;
    const isConfirming = [...this.#freshVlans.pendingRequests].some(
      ([vlan, { requestedAt }]) =>
        !areFaultsFailing && !this.#paths.entries.get(vlan)?.failure && !this.#isOverdue(requestedAt),
    );
    return {
      pathsByVlan,
      faults,
      freshVlans: this.#freshVlans.vlans,
      overdueAaeps: this.#selectOverdue(this.#aaepTrackedAt),
      overdueOutgoingVlans: this.#selectOverdue(this.#outgoingSince),
      isWaiting: faults === 'loading' || pathsByVlan.size < this.#paths.entries.size || isConfirming,
    };
  }

  #startReads(): void {
    this.#faults.startDueReads();
    this.#paths.startDueReads();
    this.#view = this.#buildView();
    void this.#updateViewWhenOverdue(performance.now());
  }

  async #updateViewWhenOverdue(since: number): Promise<void> {
    const { overdueAfterMs, signal } = this.options;
    // A timer can fire slightly early.
    while (!this.#isOverdue(since) && !signal.aborted)
      await sleepMs(Math.ceil(since + overdueAfterMs - performance.now()), signal);
    if (!signal.aborted) this.#updateView();
  }

  #updateView(): void {
    const view = this.#buildView();
    if (isDeepStrictEqual(view, this.#view)) return;
    [this.#view, this.#needsReconcile] = [view, true];
    this.options.requestReconcile();
  }

  #onReadEnd(): void {
    const [{ log }, { failure }] = [this.options, this];
    if (failure && !this.#isFailing)
      log.warn(
        { err: failure.cause },
        'cannot read the static paths, L3Outs or faults; no restriction that depends on them is lifted',
      );
    else if (!failure && this.#isFailing) log.info('the static paths, L3Outs and faults can be read again');
    this.#isFailing = failure !== undefined;
    this.#freshVlans.collectResults();
    this.#updateView();
  }
}
