import type { Binding, EpgAnnotations, Fabric } from '../fabric.ts';
import type { AbsentMonitor } from '../monitor.ts';
import type { Namespace } from '../namespace.ts';
import type { PortPolicies } from '../rack-ports.ts';
import type { Read } from '../read.ts';
import type { ApicSettings, Settings } from '../settings.ts';
import type { DaemonState, NadIndex, NadConsumers, Node, NodeState, ObservedMonitor } from './cluster.ts';
import type { Endpoint, FabricFacts, NearMiss } from './fabric.ts';
import type { Workloads } from './workload.ts';

export interface ObservedConfiguration extends Pick<Settings, 'rules' | 'daemon'> {
  apic: Omit<ApicSettings, 'login'>;
}

/** The state of the cluster and the fabric at one time. Each field is read independently and can fail independently. */
export interface Observation extends FabricFacts {
  configuration: Read<ObservedConfiguration>;

  kubernetesVersion: Read<string>;
  monitor: Read<ObservedMonitor | AbsentMonitor>;
  daemon: Read<DaemonState>;
  namespaces: Read<ReadonlyMap<string, Namespace>>;
  nads: Read<NadIndex>;
  users: Read<NadConsumers>;
  workloads: Read<Workloads>;
  /** By name. */
  nodes: Read<ReadonlyMap<string, Node>>;
  /** By the node's name. It is `absent` in a cluster without NMState. */
  nodeStates: Read<ReadonlyMap<string, NodeState>>;

  apicVersion: Read<string>;
  /** The monitored AAEPs with their bindings, and vmm-lite's EPG annotations, as the daemon reads them. */
  fabric: Read<Fabric>;
  /** The bindings on every AAEP, monitored or not. */
  bindings: Read<readonly Binding[]>;
  /** vmm-lite's annotations by EPG DN. An EPG with neither annotation has no entry. */
  annotations: Read<ReadonlyMap<string, EpgAnnotations>>;
  nearMisses: Read<readonly NearMiss[]>;
  /** The DNs of all visible EPGs. */
  allEpgs: Read<readonly string[]>;
  /** The names of all visible AAEPs. */
  allAaeps: Read<readonly string[]>;
  /** The policy group and AAEP of each leaf port. */
  portPolicies: Read<PortPolicies>;
  /** By MAC address, in lower case. */
  endpoints: Read<ReadonlyMap<string, readonly Endpoint[]>>;
}
