import { getPluginConfig } from '../../model/cni.ts';
import { getUnfencedBridge, hasFencedBridge } from '../../model/fence.ts';
import type { NodeFault } from '../../model/findings/nodes.ts';
import type { Nad } from '../../model/nad.ts';
import { DEFAULT_MTU } from '../../model/options.ts';
import type { NetworkSettings } from '../../model/settings.ts';
import { traceVlan } from './frames.ts';
import type { Interface, NodeGraph } from './graph.ts';
import { findBridge, type NodeNetwork, type Uplink, findUplinks } from './uplinks.ts';

/** The node configuration that a NAD requires. */
export interface NodeRequirements extends NodeNetwork {
  /** If undefined, tags are not evaluated: an unmanaged NAD may leave tagging to a sub-interface or the leaf. */
  vlan: number | undefined;
  mtu: number;
}

/** Each string completes the sentence "On worker-1, ...". `unknown` means that the topology cannot be traced. */
export type NodeResult = { ok: string } | { unknown: string } | NodeFault;

/** The defaults of the bridge plugin and OVN-Kubernetes. */
const DEFAULTS = { bridge: 'cni0', localnetMtu: 1400 };

const toPositiveNumber = (value: unknown): number | undefined =>
  typeof value === 'number' && value > 0 ? value : undefined;
const toNonEmptyString = (value: unknown): string | undefined => (typeof value === 'string' && value) || undefined;

/** Returns undefined unless `nad` is a bridge or localnet NAD. For a fenced NAD, returns the original bridge, which its workloads still use. */
export function getNodeRequirements(nad: Nad): NodeRequirements | undefined {
  const config = getPluginConfig(nad.cni) ?? {};
  const mtu = toPositiveNumber(config.mtu);
  if (config.type === 'bridge' || config.type === 'cnv-bridge') {
    const name = hasFencedBridge(nad) ? getUnfencedBridge(nad) : (toNonEmptyString(config.bridge) ?? DEFAULTS.bridge);
    return name ? { type: 'bridge', name, vlan: toPositiveNumber(config.vlan), mtu: mtu ?? DEFAULT_MTU } : undefined;
  }
  if (config.topology !== 'localnet') return undefined;
  const name = toNonEmptyString(config.physicalNetworkName) ?? toNonEmptyString(config.name) ?? '';
  return { type: 'localnet', name, vlan: toPositiveNumber(config.vlanID), mtu: mtu ?? DEFAULTS.localnetMtu };
}

export const toNodeNetwork = (settings: NetworkSettings): NodeNetwork => ({
  type: settings.type,
  name: settings.type === 'bridge' ? settings.bridge : settings.physicalNetwork,
});

const isUp = ({ state }: Interface): boolean => state === 'up';

const TAGGING_OK = { ok: 'the VLANs leave with their tags' };

const buildUntraceableResult = (bridgeName: string, { name }: { name: string }): NodeResult => ({
  unknown: `frames from ${bridgeName} cannot be traced beyond ${name}`,
});

/** NMState's state of a patch or internal port does not indicate whether it forwards, so those are omitted. */
const listLinks = ({ steps }: Uplink): Interface[] =>
  steps.flatMap((step) => (step.kind === 'pass' && step.link.type !== 'ovs-interface' ? step.link : []));

/** Finds an interface or bridge of `uplink` that is missing or down, other than a bond's members. */
function findPathFault(uplink: Uplink, bridge: string): NodeFault | undefined {
  const { steps, ports, bond, end } = uplink;
  if (end?.kind === 'missing') return { reason: 'UplinkMissing', variant: 'interface', uplink: end.name, bridge };
  const downLink = [...listLinks(uplink), ...(bond ? [] : ports)].find((link) => !isUp(link));
  if (downLink) return { reason: 'UplinkDown', variant: 'link', uplink: downLink.name, bridge, state: downLink.state };
  const downBridge = steps.flatMap((step) => ('bridge' in step ? step.bridge : [])).find(({ isDown }) => isDown);
  return downBridge && { reason: 'UplinkDown', variant: 'bridge', bridge: downBridge.name };
}

function evaluateUplink(graph: NodeGraph, uplink: Uplink, bridge: string, { vlan, mtu }: NodeRequirements): NodeResult {
  const { ports, bond, end } = uplink;
  const taggingFault = vlan === undefined ? undefined : traceVlan(graph, uplink, vlan);
  if (taggingFault?.reason === 'VlanNotTrunked') return taggingFault;
  const pathFault = findPathFault(uplink, bridge);
  if (pathFault) return pathFault;
  if (end) return buildUntraceableResult(bridge, end);

  const name = (bond ?? ports[0])?.name ?? '';
  const members = bond?.members ?? [];
  const upPorts = ports.filter(isUp);
  const downLinks = members
    .filter((member) => !upPorts.some((port) => port.name === member))
    .map((member) => ({ name: member, state: graph.interfaces.get(member)?.state }));
  if (upPorts.length === 0) return { reason: 'UplinkDown', variant: 'bond', uplink: name, bridge, downLinks };
  if (taggingFault) return taggingFault;
  const lowMtuLink = [...listLinks(uplink), ...upPorts].find((link) => (link.mtu ?? mtu) < mtu);
  if (lowMtuLink)
    return { reason: 'MtuTooSmall', uplink: lowMtuLink.name, bridge, mtu: lowMtuLink.mtu, requiredMtu: mtu };
  if (downLinks.length > 0)
    return { reason: 'BondDegraded', uplink: name, bridge, downLinks, linkCount: members.length };
  const unknownSubInterface = graph.subInterfaces.find((link) => !link.vlan);
  if (vlan && unknownSubInterface)
    return { unknown: `the VLAN of sub-interface ${unknownSubInterface.name} is not reported` };
  return { ok: `${bridge} leads to ${name}, which is up${vlan ? ` and trunks VLAN ${vlan}` : ''}` };
}

/** The uplink with the lowest value determines the bridge's result: a working one, otherwise one that trunks the VLAN. */
function getResultPriority(result: NodeResult): number {
  if (!('reason' in result)) return 'ok' in result ? 0 : 2;
  return result.reason === 'BondDegraded' ? 1 : result.reason === 'VlanNotTrunked' ? 4 : 3;
}

function buildMissingBridgeFault(graph: NodeGraph, { type, name }: NodeNetwork): NodeFault {
  if (type === 'bridge')
    return {
      reason: 'BridgeMissing',
      bridge: name,
      foundBridges: [...graph.linuxBridges.keys()].sort(),
      isOvs: graph.ovsBridges.has(name),
    };
  const bridge = graph.localnets.get(name);
  return bridge === undefined
    ? { reason: 'LocalnetNotMapped', localnet: name, foundLocalnets: [...graph.localnets.keys()].sort() }
    : { reason: 'UplinkMissing', variant: 'ovs-bridge', localnet: name, bridge };
}

/** Traces a NAD's frames through a node, from the bridge to a physical port. */
export function evaluateNode(graph: NodeGraph, requirements: NodeRequirements): NodeResult {
  const bridge = findBridge(graph, requirements);
  if (!bridge) return buildMissingBridgeFault(graph, requirements);
  const [best] = findUplinks(graph, requirements)
    .map((uplink) => evaluateUplink(graph, uplink, bridge.name, requirements))
    .sort((a, b) => getResultPriority(a) - getResultPriority(b));
  return best ?? { reason: 'UplinkMissing', variant: 'no-port', bridge: bridge.name };
}

/** Evaluates `vlans` against the node's configuration, ignoring link state. Returns no results if there is no uplink. */
export function evaluateVlans(graph: NodeGraph, network: NodeNetwork, vlans: readonly number[]): NodeResult[] {
  const uplinks = findUplinks(graph, network).filter(({ end }) => end?.kind !== 'missing');
  const untrunkedVlans: number[] = [];
  // Keep one example per reason: a double-tagging uplink affects thousands of VLANs.
  const examples = new Map<string, NodeResult>();
  for (const vlan of uplinks.length > 0 ? vlans : []) {
    const result = uplinks
      .map(
        (uplink): NodeResult =>
          traceVlan(graph, uplink, vlan) ??
          (uplink.end ? buildUntraceableResult(network.name, uplink.end) : TAGGING_OK),
      )
      .reduce((best, next) => (getResultPriority(next) < getResultPriority(best) ? next : best));
    if (!('reason' in result)) examples.set(result === TAGGING_OK ? 'ok' : 'unknown', result);
    else if (result.reason === 'VlanNotTrunked') untrunkedVlans.push(vlan);
    else if (result.reason === 'VlanTakenBySubInterface')
      examples.set(`${result.subInterface} ${result.parent} ${result.vlan}`, result);
    else if (!examples.has(result.reason)) examples.set(result.reason, result);
  }
  const untrunked: NodeFault = { reason: 'VlanNotTrunked', network: network.name, vlans: untrunkedVlans };
  return [...(untrunkedVlans.length > 0 ? [untrunked] : []), ...examples.values()];
}
