import type { Bond, Bridge, BridgePort, Interface, NodeGraph } from './graph.ts';

/** The network that a NAD attaches workloads to: a Linux bridge, or a localnet by its physical network name. */
export interface NodeNetwork {
  type: 'bridge' | 'localnet';
  name: string;
}

export type UplinkStep =
  | { kind: 'leave' | 'enter'; bridge: Bridge; port: BridgePort }
  /** The frame passes through a bond, sub-interface, patch port or similar. */
  | { kind: 'pass'; link: Interface };

/** One path from a bridge out of the node, regardless of VLAN. */
export interface Uplink {
  /** From the bridge's port up to, but excluding, the physical ports. */
  steps: readonly UplinkStep[];
  /** The physical ports: one, or the members of `bond` that exist. */
  ports: readonly Interface[];
  bond?: Bond;
  /** Set if the path ends before a physical port: at a `missing` interface, or an `opaque` one that cannot be traced. */
  end?: { kind: 'missing' | 'opaque'; name: string };
}

/** OVN's integration bridge, which forwards by flows instead of VLANs. */
const OVN_BRIDGE = 'br-int';
/** Interface types that terminate on the node, unless they have a peer or are a port of another bridge. */
const INTERNAL_TYPES = ['veth', 'tun', 'dummy', 'ovs-interface'];
/** Ports of workloads and of OVN, which a NodeNetworkState often lists with no interface. */
const INTERNAL_NAME = /^(veth|tap|vnet)|^patch-.*br-int$/;
/** Terminates loops of bridges or sub-interfaces. Larger than any real topology. */
const MAX_STEPS = 12;

export const findBridge = (graph: NodeGraph, { type, name }: NodeNetwork): Bridge | undefined =>
  type === 'bridge' ? graph.linuxBridges.get(name) : graph.ovsBridges.get(graph.localnets.get(name) ?? '');

const buildIncompleteUplink = (steps: UplinkStep[], kind: 'missing' | 'opaque', name: string): Uplink[] => [
  { steps, ports: [], end: { kind, name } },
];

function traceBond(graph: NodeGraph, bond: Bond, steps: UplinkStep[]): Uplink[] {
  const ports = bond.members?.flatMap((name) => graph.interfaces.get(name) ?? []);
  return ports?.every(({ type }) => type === 'ethernet')
    ? [{ steps, ports, bond }]
    : buildIncompleteUplink(steps, 'opaque', bond.name);
}

/** Traces into each unvisited bridge that has the port `name`, and out through that bridge's other ports. */
function traceBridgeIngress(graph: NodeGraph, name: string, steps: UplinkStep[]): Uplink[] {
  return [...graph.linuxBridges.values(), ...graph.ovsBridges.values()].flatMap((bridge) => {
    const port = bridge.ports.find((candidate) => candidate.name === name);
    const isUnvisited = bridge.name !== OVN_BRIDGE && !steps.some((step) => 'bridge' in step && step.bridge === bridge);
    return port && isUnvisited
      ? traceBridgeEgress(graph, bridge, [...steps, { kind: 'enter', bridge, port }], port)
      : [];
  });
}

function traceInterface(graph: NodeGraph, name: string, previousSteps: UplinkStep[]): Uplink[] {
  const link = graph.interfaces.get(name);
  if (INTERNAL_NAME.test(name) && !link?.peer) return [];
  // A patch port whose peer is not listed cannot be traced.
  if (name.startsWith('patch-') && !link?.peer) return buildIncompleteUplink(previousSteps, 'opaque', name);
  if (!link) return buildIncompleteUplink(previousSteps, 'missing', name);
  if (link.type === 'ethernet') return [{ steps: previousSteps, ports: [link] }];
  const steps: UplinkStep[] = [...previousSteps, { kind: 'pass', link }];
  if (steps.length > MAX_STEPS) return buildIncompleteUplink(steps, 'opaque', name);
  if (link.bond) return traceBond(graph, link.bond, steps);
  if (link.vlan) return traceInterface(graph, link.vlan.parent, steps);
  if (!INTERNAL_TYPES.includes(link.type)) return buildIncompleteUplink(steps, 'opaque', name);
  const peer = graph.interfaces.get(link.peer ?? '');
  return traceBridgeIngress(graph, link.peer ?? name, peer ? [...steps, { kind: 'pass', link: peer }] : steps);
}

function traceBridgeEgress(
  graph: NodeGraph,
  bridge: Bridge,
  previousSteps: UplinkStep[],
  ingressPort?: BridgePort,
): Uplink[] {
  return bridge.ports.flatMap((port) => {
    // An OVS bridge's internal interface exists even if the state omits it.
    if (port === ingressPort || (port.name === bridge.name && !graph.interfaces.has(port.name))) return [];
    const steps: UplinkStep[] = [...previousSteps, { kind: 'leave', bridge, port }];
    return port.bond ? traceBond(graph, port.bond, steps) : traceInterface(graph, port.name, steps);
  });
}

/** Finds every path from the bridge of `network` out of the node. Returns none if the bridge does not exist. */
export function findUplinks(graph: NodeGraph, network: NodeNetwork): Uplink[] {
  const bridge = findBridge(graph, network);
  return bridge ? traceBridgeEgress(graph, bridge, []) : [];
}

/** Finds the physical egress ports of an interface, which may be a bridge's interface or a sub-interface of one. */
export function findPhysicalPorts(graph: NodeGraph, { name }: Interface): Interface[] {
  const expandBridge = (uplink: Uplink): Uplink[] => {
    const bridge = graph.linuxBridges.get(uplink.end?.name ?? '');
    return bridge ? traceBridgeEgress(graph, bridge, []) : [uplink];
  };
  const uplinks = traceInterface(graph, name, []).flatMap(expandBridge);
  return [...new Set(uplinks.flatMap(({ ports }) => ports))];
}
