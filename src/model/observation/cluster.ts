import type { Monitor } from '../monitor.ts';
import type { Nad, StringMap } from '../nad.ts';
import { toOkRead, type Read, type ReadFailure } from '../read.ts';
import type { Consumer, ConsumerKind } from '../usage.ts';

export interface ObservedMonitor extends Monitor {
  generation: number;
  /** The status that the daemon last wrote. */
  status: Readonly<Record<string, unknown>>;
}

/** Whether a daemon is running, according to its Lease. The monitor keeps the last status of a daemon that has exited. */
export interface DaemonState {
  state: 'running' | 'stopped' | 'unknown';
  detail: string;
}

export interface NadIndex {
  /** The managed and unmanaged NADs of the namespaces that were read, keyed and sorted by `namespace/name`. */
  byKey: ReadonlyMap<string, Nad>;
  /** The read failure of each namespace that could not be read. Empty after a successful cluster-wide list. */
  failuresByNamespace: ReadonlyMap<string, ReadFailure>;
}

/** Looks up the NAD with `key` (`namespace/name`). The value is `undefined` only if the NAD is known not to exist. */
export function findNad(nads: Read<NadIndex>, key: string): Read<Nad | undefined> {
  if (nads.state !== 'ok') return nads;
  return nads.value.failuresByNamespace.get(key.slice(0, key.indexOf('/'))) ?? toOkRead(nads.value.byKey.get(key));
}

/** Returns an empty array if the read failed; the caller must report the failure. */
export const getObservedNads = (nads: Read<NadIndex>): Nad[] =>
  nads.state === 'ok' ? [...nads.value.byKey.values()] : [];

export interface NadConsumers {
  /** By `namespace/name`, with an entry for each managed NAD. */
  byNad: ReadonlyMap<string, readonly Consumer[]>;
  /** The kinds that the user may not list. If this is not empty, a NAD without consumers may still be in use. */
  denied: ReadonlyMap<ConsumerKind, ReadFailure>;
  /** Whether any kind could be listed only in the requested namespace. */
  isNamespaceScoped: boolean;
}

export interface Node {
  name: string;
  labels: StringMap;
  /** Only vmm-lite's annotations. */
  annotations: StringMap;
  /** Only the bridges and vmm-lite's own resources. */
  capacity: StringMap;
  /** The names of the bridges in `capacity`. */
  advertisedBridges: readonly string[];
  /** Set for a node from a format 1 snapshot, which stores only the label `kubevirt.io/schedulable`. */
  lacksLabels?: true;
}

export interface NodeState {
  /** `status.currentState` of the NodeNetworkState, with the fields that src/catalog/nodes.ts lists. */
  currentState: unknown;
  /** Set for a state from a format 1 snapshot, which lacks speeds, drivers, peers, sub-interface VLANs and LLDP. */
  lacksDetails?: true;
}

/** Returns the nodes that KubeVirt labels as schedulable, or all nodes if none has that label. */
export function listVmNodes(nodes: ReadonlyMap<string, Node>): Node[] {
  const schedulableNodes = [...nodes.values()].filter(({ labels }) => labels['kubevirt.io/schedulable'] === 'true');
  return schedulableNodes.length > 0 ? schedulableNodes : [...nodes.values()];
}
