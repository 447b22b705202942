import { configureHostPorts } from '../../sandbox/apic/access-policies.ts';
import type { SimulatedFabric } from '../../sandbox/apic/fabric.ts';
import { addCabledNode, type CabledNodeSpec } from '../../sandbox/kube/cabled-nodes.ts';
import type { SandboxCluster } from '../../sandbox/kube/cluster.ts';

/** Each rack has an AAEP of the same name, and two leaves. */
export const RACK_LEAVES = { Rack1: [101, 102], Rack2: [103, 104] } as const;

export type DemoRack = keyof typeof RACK_LEAVES;

/** Adds a node and configures `port` on both leaves of `rack`. `spec.leafPorts` overrides the actual cabling. */
export function addWorker(
  fabric: SimulatedFabric,
  cluster: SandboxCluster,
  { name, rack, port, ...spec }: { name: string; rack: DemoRack; port: number } & Partial<CabledNodeSpec>,
): Promise<void> {
  configureHostPorts(fabric, { host: name, aaep: rack, leaves: RACK_LEAVES[rack], port });
  return addCabledNode(cluster, name, { leafPorts: RACK_LEAVES[rack].map((leaf) => [leaf, port]), ...spec });
}
