// Traces the frames of one VLAN along an uplink, using the forwarding rules of Linux and Open vSwitch.
import type { NodeFault, Tag, TagChange } from '../../model/findings/nodes.ts';
import type { Bridge, BridgePort, Interface, NodeGraph } from './graph.ts';
import type { Uplink, UplinkStep } from './uplinks.ts';

/** A Linux bridge assigns untagged frames to this VLAN on ports that have no PVID configured. */
const DEFAULT_VLAN = 1;

const isVlanTrunked = ({ trunk = [], untagged }: BridgePort, vlan: number): boolean =>
  vlan !== untagged && trunk.some(([from, to]) => from <= vlan && vlan <= to);

/** In OVS, a trunk's untagged frames are in no VLAN. */
const getUntaggedVlan = ({ isOvs }: Bridge, port: BridgePort): number => port.untagged ?? (isOvs ? 0 : DEFAULT_VLAN);

/** Linux delivers a frame to a sub-interface with its VLAN ID, even one that is down, instead of the bridge or bond. */
function findSubInterfaceConflict(
  graph: NodeGraph,
  { steps }: Uplink,
  link: Interface,
  tag: Tag | undefined,
): NodeFault | undefined {
  for (const subInterface of graph.subInterfaces) {
    const { name, vlan } = subInterface;
    if (vlan?.parent !== link.name || vlan.id !== tag || vlan.isQinQ) continue;
    if (steps.some((step) => step.kind === 'pass' && step.link === subInterface)) continue;
    return { reason: 'VlanTakenBySubInterface', subInterface: name, parent: link.name, vlan: vlan.id };
  }
  return undefined;
}

interface Frame {
  /** Outermost first. In a VLAN-filtering bridge, `tags[0]` is the frame's VLAN. */
  tags: readonly Tag[];
  change?: TagChange;
}

/** Passes `frame` through a port of a VLAN-filtering bridge. Returns a fault if the port drops it. */
function crossBridgePort(
  frame: Frame,
  { kind, bridge, port }: Exclude<UplinkStep, { kind: 'pass' }>,
): Frame | NodeFault {
  const [outerTag, ...innerTags] = frame.tags;
  const untaggedVlan = getUntaggedVlan(bridge, port);
  if (typeof outerTag !== 'number')
    return {
      tags: [untaggedVlan, ...frame.tags],
      change: { kind: 'assign-untagged', bridge: bridge.name, port: port.name },
    };
  if (!isVlanTrunked(port, outerTag))
    return kind === 'leave' && outerTag === untaggedVlan
      ? { tags: innerTags, change: { kind: 'send-untagged', bridge: bridge.name, port: port.name, vlan: outerTag } }
      : { reason: 'VlanNotTrunked', bridge: bridge.name, port, vlan: outerTag };
  return kind === 'leave' && bridge.isQinQ
    ? { tags: [{ qinqId: outerTag }, ...innerTags], change: { kind: 'qinq-bridge', bridge: bridge.name } }
    : frame;
}

function crossLink(frame: Frame, { name, vlan }: Interface): Frame {
  if (!vlan) return frame;
  return {
    tags: [vlan.isQinQ ? { qinqId: vlan.id } : vlan.id, ...frame.tags],
    change: { kind: 'sub-interface', name },
  };
}

/** Returns the configuration fault, if any, that prevents single-tagged frames of `vlan` from reaching the leaf or returning. */
export function traceVlan(graph: NodeGraph, uplink: Uplink, vlan: number): NodeFault | undefined {
  let frame: Frame = { tags: [vlan] };
  let isFiltering = true;
  let conflict: NodeFault | undefined;
  for (const step of uplink.steps) {
    if (step.kind === 'pass') {
      conflict ??= findSubInterfaceConflict(graph, uplink, step.link, frame.tags[0]);
      frame = crossLink(frame, step.link);
      continue;
    }
    // The bridge plugin enables VLAN filtering on the NAD's bridge. Another Linux bridge may forward all frames unchanged.
    if (step.kind === 'enter') isFiltering = step.bridge.isOvs || step.bridge.ports.some(({ trunk }) => trunk);
    if (!isFiltering) continue;
    const result = crossBridgePort(frame, step);
    if ('reason' in result) return result;
    frame = result;
  }
  if (uplink.end) return undefined;
  const { tags, change } = frame;
  if (change && (tags.length !== 1 || tags[0] !== vlan)) return { reason: 'WrongTag', vlan, tags, change };
  for (const port of uplink.ports) conflict ??= findSubInterfaceConflict(graph, uplink, port, vlan);
  return conflict;
}

/** Returns the subset of `vlans` that no uplink trunks. */
export const findUntrunkedVlans = (graph: NodeGraph, uplinks: readonly Uplink[], vlans: readonly number[]): number[] =>
  vlans.filter((vlan) => uplinks.every((uplink) => traceVlan(graph, uplink, vlan)?.reason === 'VlanNotTrunked'));
