// Nodes with LLDP neighbors, as NMState reports them. `configureHostPorts` configures the leaf side in APIC.
import type { SandboxCluster } from './cluster.ts';
import { paths } from './paths.ts';

/** A leaf and its port: 4 for eth1/4, or the port ID that the leaf advertises, such as `Eth1/49/2`. */
export type SandboxLeafPort = readonly [leaf: number, port: number | string];

export interface CabledNodeSpec {
  /** One entry for each of the ports ens2f0, ens2f1 and so on. `undefined` means no LLDP neighbor. */
  leafPorts: readonly (SandboxLeafPort | undefined)[];
  mode?: string;
  trunk?: readonly [min: number, max: number];
  labels?: Record<string, string>;
}

const buildLldpNeighbor = ([leaf, port]: SandboxLeafPort): object[] => [
  { type: 5, 'system-name': `leaf-${leaf}` },
  { type: 6, 'system-description': `topology/pod-1/node-${leaf}` },
  { type: 2, 'port-id': typeof port === 'number' ? `Eth1/${port}` : port },
];

export function buildCabledPort(
  name: string,
  leafPort: SandboxLeafPort | undefined,
): { name: string } & Record<string, unknown> {
  const lldp = { enabled: true, neighbors: leafPort ? [buildLldpNeighbor(leafPort)] : [] };
  return { name, type: 'ethernet', state: 'up', mtu: 9000, driver: 'ice', ethernet: { speed: 25_000 }, lldp };
}

/** The `currentState` of a node whose bridge br-vm has the bond bond1 as its uplink. */
export function buildCabledState({ leafPorts, mode = '802.3ad', trunk = [2, 4094] }: CabledNodeSpec): {
  interfaces: object[];
} {
  const ports = leafPorts.map((leafPort, index) => buildCabledPort(`ens2f${index}`, leafPort));
  const vlan = { mode: 'trunk', 'trunk-tags': [{ 'id-range': { min: trunk[0], max: trunk[1] } }] };
  const up = { state: 'up', mtu: 9000 };
  return {
    interfaces: [
      ...ports,
      { name: 'bond1', type: 'bond', ...up, 'link-aggregation': { mode, port: ports.map(({ name }) => name) } },
      { name: 'br-vm', type: 'linux-bridge', ...up, bridge: { port: [{ name: 'bond1', vlan }] } },
    ],
  };
}

/** Creates a schedulable Node and its NodeNetworkState. Requires the CRD from `buildNodeNetworkStateCrd`. */
export async function addCabledNode(cluster: SandboxCluster, name: string, spec: CabledNodeSpec): Promise<void> {
  await cluster.call('POST', paths.nodeNetworkStates(), {
    apiVersion: 'nmstate.io/v1beta1',
    kind: 'NodeNetworkState',
    metadata: { name },
    status: { currentState: buildCabledState(spec) },
  });
  const labels = { 'kubevirt.io/schedulable': 'true', 'kubernetes.io/hostname': name, ...spec.labels };
  const capacity = { cpu: '64', memory: '512Gi', pods: '250', 'bridge.network.kubevirt.io/br-vm': '1k' };
  await cluster.call('POST', '/api/v1/nodes', { metadata: { name, labels }, status: { capacity } });
  // The API server taints a new node as not ready, and the sandbox has no controller to remove the taint.
  await cluster.call('PATCH', `/api/v1/nodes/${name}`, { spec: { taints: null } });
}

export async function updateNodeCabling(cluster: SandboxCluster, name: string, spec: CabledNodeSpec): Promise<void> {
  await cluster.call('PATCH', `${paths.nodeNetworkStates()}/${name}`, {
    status: { currentState: buildCabledState(spec) },
  });
}
