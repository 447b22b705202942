import type { Action } from '../model/action.ts';
import type { ClaimReads, ClaimRequests } from '../model/claims.ts';
import type { FabricReadResult, FabricReads } from '../model/fabric.ts';
import type { MonitorState } from '../model/monitor.ts';
import type { NodeChange, Racks } from '../model/racks.ts';
import type { Usage } from '../model/usage.ts';
import type { Plan, PlanInput } from '../plan/types.ts';

export interface FabricPort {
  /** Updates the fabric from APIC's change events. With `isPoll`, also finds changes that had no event. */
  update(aaeps: readonly string[], isPoll: boolean): Promise<FabricReadResult>;
  confirm(reads: FabricReads): Promise<FabricReadResult>;
}

export interface ClusterPort<M extends MonitorState = MonitorState> {
  /** Reads from the API server, not from a cache. */
  readMonitor(): Promise<M>;
  isCiscoRunning(): Promise<boolean>;
  /** Waits until `nads` and `namespaces` have been listed. */
  waitUntilLoaded(): Promise<unknown>;
  readonly nads: PlanInput['nads'];
  readonly namespaces: PlanInput['namespaces'];
}

/**
 * How urgent a consumer search is.
 * - `now`: the plan waits for the search.
 * - `soon`: a queued write has consumer preconditions, or a deletion that has them is about to be queued.
 * - `keep`: a queued write lists consumers, and the next plan would withdraw it if the search ended; or the plan waits
 *   for a slow APIC read and requires the consumers as soon as that read completes.
 */
export type SearchUrgency = 'now' | 'soon' | 'keep' | 'none';

export interface ConsumersPort {
  getUsage(key: string): Usage | undefined;
  isSlow?(key: string): boolean;
  /** Sets the NADs to search for. Returns whether there are new results; a background search returns false. */
  requestSearch(keys: ReadonlySet<string>, urgency: SearchUrgency): boolean | Promise<boolean>;
}

/** A deletion caused by a fabric change. It is recorded when it is sent, and counted once its NAD no longer exists. */
export interface Deletion {
  key: string;
  uid: string;
  aaep: string;
  /** Monotonic time in milliseconds. */
  sentAt: number;
}

export const toDeletions = (action: Action, sentAt: number): Deletion[] =>
  action.action === 'delete' && !action.isIntended
    ? [{ key: action.key, uid: action.before.uid, aaep: action.before.owner.aaep, sentAt }]
    : [];

export interface WriterPort {
  /**
   * Replaces all submitted actions that have not been sent yet. Returns whether to plan again immediately, for example
   * because the NADs already reflect `actions`.
   */
  submit(actions: readonly Action[], plan: Plan): boolean;
  /** Whether the NAD has a write in progress or is waiting for a retry. */
  isDeferred(key: string): boolean;
  readonly deletions: readonly Deletion[];
}

export interface RacksPort {
  /** Called with the monitor as soon as it is read. */
  setMonitor(monitor: MonitorState): void;
  readonly current: Racks;
  /** Replaces all node writes that have not been sent yet. */
  submit(changes: readonly NodeChange[]): void;
}

/** Reads the static paths, L3Out interfaces and encapsulation faults. */
export interface ClaimsPort {
  /** The `unmonitored` AAEPs of the last `trackAaeps`. */
  readonly unmonitoredAaeps: readonly string[];
  /** Called with the AAEPs whose bindings the reconcile reads. `unmonitored` are those that only nodes are on. */
  trackAaeps(monitored: readonly string[], unmonitored: readonly string[]): void;
  getReads(reading: FabricReadResult): ClaimReads;
  /** Replaces the previous `requests`. Returns whether there are new results; a background read returns false. */
  requestReads(requests: ClaimRequests): boolean | Promise<boolean>;
}

export interface Clock {
  /** Milliseconds since the epoch, for timestamps on NADs. */
  now(): number;
  /** Monotonic milliseconds, for delays. */
  monotonic(): number;
}

export interface Ports<M extends MonitorState = MonitorState> {
  fabric: FabricPort;
  cluster: ClusterPort<M>;
  consumers: ConsumersPort;
  writer: WriterPort;
  clock: Clock;
  racks?: RacksPort | undefined;
  claims?: ClaimsPort | undefined;
  checks?: () => PlanInput['checks'];
  isNewlyRestored?: PlanInput['isNewlyRestored'];
}
