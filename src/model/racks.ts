// The node state that placement uses.
import { findNodeRule } from './monitor-nodes.ts';
import type { MonitorState } from './monitor.ts';
import type { StringMap } from './nad.ts';
import { BRIDGE_PREFIX, isPlacementResource } from './placement.ts';

/** The node annotation that persists the AAEP last discovered from the node's cabling across restarts. */
export const NODE_AAEP_KEY = 'aci.attachmentmonitor/aaep';

/** The parts of a Node object that placement reads. */
export interface StoredNode {
  name: string;
  uid: string;
  labels: StringMap;
  /** The bridges that it advertises. */
  bridges: readonly string[];
  /** The placement resources in the node's status. The value is `false` for zero, which a re-registering kubelet sets. */
  resources: ReadonlyMap<string, boolean>;
  /** The value of the annotation `NODE_AAEP_KEY`. */
  annotatedAaep: string | undefined;
}

export function toStoredNode(
  node: Pick<StoredNode, 'name' | 'uid' | 'labels'> & { annotations: StringMap; capacity: StringMap },
): StoredNode {
  const { name, uid, labels, annotations, capacity } = node;
  const availability = Object.entries(capacity).map(([resource, amount]) => [resource, amount !== '0'] as const);
  const bridges = availability.flatMap(([resource, isAvailable]) =>
    isAvailable && resource.startsWith(BRIDGE_PREFIX) ? resource.slice(BRIDGE_PREFIX.length) : [],
  );
  const resources = new Map(availability.filter(([resource]) => isPlacementResource(resource)));
  return { name, uid, labels, bridges, resources, annotatedAaep: annotations[NODE_AAEP_KEY] };
}

export interface RackNode extends StoredNode {
  /** The AAEP that is currently, or was last, discovered from the node's cabling. */
  cabledAaep: string | undefined;
  /** The names of the Linux bridges and localnets that NMState reports, if it reports on this node. */
  networks: { bridges: readonly string[]; localnets: readonly string[] } | undefined;
  /** The IDs of the leaves that its uplink is cabled to, if they are known. */
  leaves?: readonly number[] | undefined;
  /** Whether the last write to it failed. */
  isFailing?: boolean;
}

/**
 * Whether node writes succeed. It is `untried` until a write succeeds or is forbidden. A dry run writes nothing and
 * uses `assumed`, which treats every node as having its resources immediately.
 */
export type NodeWriteState = 'untried' | 'working' | 'denied' | 'assumed';

export type Racks =
  | { state: 'read'; nodes: readonly RackNode[]; writes: NodeWriteState }
  /** The first reads began a few seconds ago at most. The planner waits for them. */
  | { state: 'loading' }
  /** The initial list is overdue, or has failed and is being retried. */
  | { state: 'unread' }
  /** The service account may not list nodes. */
  | { state: 'denied' };

/** One write to one node. */
export interface NodeChange {
  name: string;
  uid: string;
  add: readonly string[];
  remove: readonly string[];
  /** The desired value of the annotation `NODE_AAEP_KEY`. */
  aaep: string | undefined;
}

export interface NodeAaep {
  aaep: string;
  source: 'monitor' | 'lldp';
}

/** Returns the AAEP of the first `spec.nodes` rule that matches `labels`, or else `cabledAaep`. */
export function resolveNodeAaep(
  monitor: MonitorState,
  { labels, cabledAaep }: Pick<RackNode, 'labels' | 'cabledAaep'>,
): NodeAaep | undefined {
  const rules = monitor.kind === 'present' ? monitor.nodes : undefined;
  if (rules === 'unreadable') return undefined;
  const rule = rules && findNodeRule(rules, labels);
  if (rule) return { aaep: rule.aaep, source: 'monitor' };
  return cabledAaep === undefined ? undefined : { aaep: cabledAaep, source: 'lldp' };
}

/** Returns the AAEP of the first `spec.nodes` rule that matches `labels`. */
export const findRuleAaep = (monitor: MonitorState, labels: StringMap): string | undefined =>
  resolveNodeAaep(monitor, { labels, cabledAaep: undefined })?.aaep;

/** Lists the AAEPs that nodes are on, monitored or not, sorted. */
export function listNodeAaeps(monitor: MonitorState, racks: Racks | undefined): string[] {
  const nodes = racks?.state === 'read' ? racks.nodes : [];
  return [...new Set(nodes.flatMap((node) => resolveNodeAaep(monitor, node)?.aaep ?? []))].sort();
}
