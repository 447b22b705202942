import type { Action } from '../model/action.ts';
import type { ClaimReads, ClaimRequests } from '../model/claims.ts';
import type { Binding, BindingRead, EpgView, Fabric, FabricReads, Freshness } from '../model/fabric.ts';
import type { FabricChecks } from '../model/fabric-checks.ts';
import type { Finding } from '../model/findings/finding.ts';
import type { MonitorState } from '../model/monitor.ts';
import type { ManagedNad, Nad } from '../model/nad.ts';
import type { Namespace, NamespaceList } from '../model/namespace.ts';
import type { NodeChange, Racks } from '../model/racks.ts';
import type { Problem, RemovalReason } from '../model/reason.ts';
import type { Rules } from '../model/settings.ts';
import type { Usage } from '../model/usage.ts';
import type { PlanMemo } from './memo.ts';
import type { ProblemReport } from './problems.ts';

export interface PlanInput {
  rules: Rules;
  /** As read in this reconcile. */
  monitor: MonitorState;
  fabric: Fabric;
  fresh: Freshness;
  namespaces: ReadonlyMap<string, Namespace>;
  /** Every NAD in the cluster, by `namespace/name`. */
  nads: ReadonlyMap<string, Nad>;
  /** Returns a NAD's consumers, or `undefined` if they have not been searched for. */
  getUsage: (key: string) => Usage | undefined;
  /** Whether this NAD's consumer search is so slow that a VLAN change or a fence must proceed without it. */
  isSearchSlow?: (key: string) => boolean;
  /** `undefined` if the caller does not run the fabric checks. The NADs then keep their last check results. */
  checks?: FabricChecks | 'off';
  /** `undefined` if the caller does not read nodes. Each NAD then keeps its current placement. */
  racks?: Racks | undefined;
  /** `undefined` if the caller reads no static paths, L3Outs or faults. Bindings are then the only claims. */
  claims?: ClaimReads | undefined;
  /** `undefined` before the process's first reconcile. */
  history?: RemovalHistory;
  /** Whether another client created `nad` while this process ran, and it has been neither desired nor marked since. */
  isNewlyRestored?: ((nad: Nad) => boolean) | undefined;
  /** Whether the NAD must not be written now, in which case its required reads are skipped too. */
  isDeferred?: (key: string) => boolean;
  memo?: PlanMemo;
  now: number;
}

/** The removals that this process has seen, for the removal delay and the circuit breaker. */
export interface RemovalHistory {
  /** By `namespace/name`: the milliseconds since APIC first confirmed that the NAD is orphaned. */
  orphanedForMs: ReadonlyMap<string, number>;
  /** The keys of the NADs for which the circuit breaker has tripped, including those that are not marked yet. */
  trippedKeys: ReadonlySet<string>;
  /** By AAEP: the number of NADs deleted because of fabric changes within the last grace period. */
  deletionCounts: ReadonlyMap<string, number>;
}

/** The reads that the plan's undecided results require. The caller makes them and plans again. */
export interface RequiredReads {
  aaeps: Set<string>;
  /** By `bindingKey`. */
  bindings: Map<string, BindingRead>;
  /** The DNs of the EPGs to read directly. */
  epgs: Set<string>;
  annotations: boolean;
  /** Whether a consumer search is required, and whether a write or only a warning waits for it. */
  consumers: false | 'for-warning' | 'for-write';
}

/** A binding with all the data that the planning rules use. */
export interface Candidate {
  binding: Binding;
  /** Its `bindingKey`. */
  key: string;
  epg: EpgView | undefined;
  /** The items of `<id>-namespace`, if set. Items that neither have nor get a NAD are truncated to the first few. */
  namespaces: NamespaceList | undefined;
  /** The number of items truncated from `namespaces`. */
  truncatedCount: number;
  /** The listed namespaces that exist, are not terminating, and are allowed by the monitor. */
  allowedNamespaces: readonly string[];
  vlan: number | undefined;
  /** Its managed NADs, in any namespace. */
  nads: readonly ManagedNad[];
  /** The EPG's NADs on any AAEP, except those in a namespace that `allow` denies to it. */
  epgNads: readonly ManagedNad[];
}

/** The result for a binding in one of its namespaces. Without a `blocker`, the NAD exists or is being created. */
export interface NamespaceResult {
  namespace: string;
  name?: string;
  blocker?: Finding;
  /** Under readable naming: the other AAEP whose NAD also serves this binding. */
  servingAaep?: string;
}

export interface BindingResult {
  candidate: Candidate;
  /** The binding that owns its VLAN on its AAEP, which may be the candidate's own. */
  vlanOwner: Binding | undefined;
  /** One for each of the candidate's `namespaces`. */
  namespaceResults: readonly NamespaceResult[];
}

export type Removal = Finding<RemovalReason> & {
  confidence: 'explicit' | 'confirmed' | 'unconfirmed';
  /** The reads that must be fresh before the NAD is marked or deleted. */
  preconditions: FabricReads;
};

export type NadResult = { nad: ManagedNad; warnings?: readonly Finding[] } &
  /** `isRedundant` if it was rebound to a binding with another NAD in its namespace, so `prune` may offer it. */
  (
    | { state: 'desired'; isRedundant?: true }
    /** Desired, but its update waits for its consumers. */
    | { state: 'waiting'; finding: Finding }
    /** `deadline` ends an unconfirmed removal's grace period. The NAD is then deleted, or rebound to `rebindAaep`. */
    | { state: 'orphaned'; removal: Removal; deadline?: number; rebindAaep?: string }
    /** Its namespace is terminating, its AAEP is unread, or it waits for the removal delay or a read. */
    | { state: 'skipped' }
  );

export interface Plan {
  actions: Action[];
  requiredReads: RequiredReads;
  claimRequests: ClaimRequests;
  /** Whether a NAD waits for a first read of the nodes or of its VLAN's claims. The end of that read requires a new plan. */
  isAwaitingOwners: boolean;
  bindings: BindingResult[];
  /** One for each managed NAD. */
  nads: NadResult[];
  problems: Problem[];
  /** The findings of `problems`, in the same order. */
  findings: ProblemReport[];
  /** The writes to nodes. */
  nodes: NodeChange[];
  /** The NADs whose action or required reads were omitted, because of a pause or `isDeferred`. */
  deferredKeys: Set<string>;
  /** The NADs whose result depends on their consumers, which should therefore be cached. */
  queriedUsageKeys: Set<string>;
  /** Monitored AAEPs that are not visible in APIC. */
  missingAaeps: string[];
  /** Why each NAD's own binding no longer requires it, including NADs in their removal delay or being rebound. */
  removals: Map<string, Removal>;
  /** The time until the next removal delay ends. */
  remainingDelayMs: number | undefined;
  /** The time at which the next grace period ends. */
  nextGracePeriodEnd: number | undefined;
}
