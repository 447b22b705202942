import type { MonitorState } from '../../model/monitor.ts';
import type { Node } from '../../model/observation/cluster.ts';
import type { Observation } from '../../model/observation/observation.ts';
import { findPortPolicyGroup, type PortPolicies } from '../../model/rack-ports.ts';
import { resolveNodeAaep, type NodeAaep, type RackNode, toStoredNode } from '../../model/racks.ts';
import { type Read, getReadValue } from '../../model/read.ts';
import { type NodeGraph, parseNodeGraph } from '../node/graph.ts';
import { toNodeNetwork } from '../node/evaluate.ts';
import { resolveCabledAaep, type PolicyGroupLookup, getLldpPeer, listCabledLeaves, listUplinkPorts } from './cables.ts';

/** The data that determines a node's AAEP. */
export type RackFacts = Pick<Observation, 'configuration' | 'monitor' | 'nodes' | 'nodeStates' | 'portPolicies'>;

export const listNodeNetworks = ({ linuxBridges, localnets }: NodeGraph): NonNullable<RackNode['networks']> => ({
  bridges: [...linuxBridges.keys()].sort(),
  localnets: [...localnets.keys()].sort(),
});

export const readNodeGraph = ({ nodeStates }: Pick<RackFacts, 'nodeStates'>, name: string): NodeGraph | undefined =>
  parseNodeGraph(getReadValue(nodeStates)?.get(name)?.currentState);

export const createPolicyGroupLookup =
  (policies: Read<PortPolicies>): PolicyGroupLookup =>
  (port) =>
    policies.state === 'ok' ? findPortPolicyGroup(policies.value, port) : undefined;

/** Converts `node` to the daemon's representation. Commands do not write to nodes, so `uid` is empty. */
export function toRackNode(
  facts: Omit<RackFacts, 'monitor' | 'nodes'>,
  node: Node,
  graph = readNodeGraph(facts, node.name),
): RackNode {
  const storedNode = toStoredNode({ ...node, uid: '' });
  const network = getReadValue(facts.configuration)?.rules.network;
  const ports = graph && network ? listUplinkPorts(graph, toNodeNetwork(network)).map(getLldpPeer) : [];
  const cabledAaep = resolveCabledAaep(ports, createPolicyGroupLookup(facts.portPolicies), storedNode.annotatedAaep);
  return { ...storedNode, cabledAaep, networks: graph && listNodeNetworks(graph), leaves: listCabledLeaves(ports) };
}

/** Returns undefined if `monitor` cannot be read, because a rule in `spec.nodes` may override the cabling. */
export function readNodeAaep(monitor: Read<MonitorState>, node: RackNode): NodeAaep | undefined {
  return monitor.state === 'ok' ? resolveNodeAaep(monitor.value, node) : undefined;
}

/** Finds the AAEP of the node `name`, whether or not it is monitored. */
export function findNodeAaepByName(facts: RackFacts, name: string): NodeAaep | undefined {
  const node = getReadValue(facts.nodes)?.get(name);
  return node && readNodeAaep(facts.monitor, toRackNode(facts, node));
}
