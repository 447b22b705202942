// Formats the faults on the path from a node's bridge to its physical ports.
import { formatList } from '../list.ts';
import type { Formatter, ParametersByReason } from './wording.ts';

/** A frame's tag: the VLAN ID of an 802.1Q tag, or an 802.1ad tag, which never equals a VLAN ID. */
export type Tag = number | { qinqId: number };

/** The last step that changed a frame's tags. */
export type TagChange =
  | { kind: 'sub-interface'; name: string }
  | { kind: 'assign-untagged'; bridge: string; port: string }
  | { kind: 'send-untagged'; bridge: string; port: string; vlan: number }
  | { kind: 'qinq-bridge'; bridge: string };

/** `state` is `undefined` if the interface does not exist. */
export interface DownLink {
  name: string;
  state: string | undefined;
}

interface Uplink {
  uplink: string;
  bridge: string;
}

const formatUplink = ({ uplink, bridge }: Uplink): string => `uplink ${uplink} of ${bridge}`;
const formatFoundNames = (names: readonly string[]): string => `(found: ${formatList(names) || 'none'})`;
const describeLinkState = (state: DownLink['state']): string =>
  !state ? 'does not exist' : state === 'down' ? 'is down' : 'has no carrier';
const describeDownLinks = (links: readonly DownLink[]): string =>
  formatList(links.map(({ name, state }) => `${name} ${describeLinkState(state)}`));

type MissingUplink =
  | ({ variant: 'interface' } & Uplink)
  | { variant: 'ovs-bridge'; bridge: string; localnet: string }
  | { variant: 'no-port'; bridge: string };

function describeMissingUplink(fault: MissingUplink): string {
  switch (fault.variant) {
    case 'interface':
      return `${formatUplink(fault)} does not exist`;
    case 'ovs-bridge':
      return `localnet ${fault.localnet} is mapped to ${fault.bridge}, which is not an OVS bridge on that node`;
    case 'no-port':
      return `bridge ${fault.bridge} has no uplink`;
  }
}

type DownUplink =
  | ({ variant: 'link'; state: string } & Uplink)
  | { variant: 'bridge'; bridge: string }
  | ({ variant: 'bond'; downLinks: readonly DownLink[] } & Uplink);

function describeDownUplink(fault: DownUplink): string {
  switch (fault.variant) {
    case 'link':
      return `${formatUplink(fault)} ${describeLinkState(fault.state)}`;
    case 'bridge':
      return `bridge ${fault.bridge} is down`;
    case 'bond':
      return `${formatUplink(fault)} is a bond with no link that is up${fault.downLinks.length > 0 ? `: ${describeDownLinks(fault.downLinks)}` : ''}`;
  }
}

interface BridgePortVlans {
  name: string;
  untagged: number | undefined;
  trunk: readonly (readonly [from: number, to: number])[] | undefined;
}

type UntrunkedVlans =
  { bridge: string; port: BridgePortVlans; vlan: number } | { network: string; vlans: readonly number[] };

function describeUntrunkedVlans(fault: UntrunkedVlans): string {
  if ('vlans' in fault) return `the uplink of ${fault.network} does not trunk VLAN ${formatList(fault.vlans)}`;
  const { name, trunk = [], untagged } = fault.port;
  const ranges = formatList(trunk.map(([from, to]) => (from === to ? from : `${from}-${to}`)));
  const accessConfig = untagged ? `it is an access port in VLAN ${untagged}` : 'it trunks no VLAN';
  return `port ${name} of ${fault.bridge} does not trunk VLAN ${fault.vlan}: ${ranges ? `it trunks ${ranges}` : accessConfig}`;
}

function describeTags(tags: readonly Tag[]): string {
  const labels = tags.map((tag) => (typeof tag === 'number' ? tag : `${tag.qinqId} of 802.1ad`));
  if (labels.length === 0) return 'no tag';
  return labels.length === 1
    ? `the tag ${labels[0]}`
    : `${labels.length === 2 ? 'two' : labels.length} tags (${labels.join(' around ')})`;
}

function describeTagChange(change: TagChange): string {
  switch (change.kind) {
    case 'sub-interface':
      return `sub-interface ${change.name} adds a tag`;
    case 'assign-untagged':
      return `port ${change.port} of ${change.bridge} assigns them to its untagged VLAN`;
    case 'send-untagged':
      return `port ${change.port} of ${change.bridge} sends VLAN ${change.vlan} untagged`;
    case 'qinq-bridge':
      return `the vlan-protocol of ${change.bridge} is 802.1ad`;
  }
}

/** Each result completes the sentence "On worker-1, ...". */
const CLAUSES = {
  BridgeMissing: ({
    bridge,
    foundBridges,
    isOvs,
  }: {
    bridge: string;
    foundBridges: readonly string[];
    isOvs: boolean;
  }) => `there is no bridge ${bridge} ${isOvs ? 'but an OVS bridge of that name' : formatFoundNames(foundBridges)}`,
  LocalnetNotMapped: ({ localnet, foundLocalnets }: { localnet: string; foundLocalnets: readonly string[] }) =>
    `localnet ${localnet} is not mapped ${formatFoundNames(foundLocalnets)}`,
  UplinkMissing: describeMissingUplink,
  UplinkDown: describeDownUplink,
  BondDegraded: (fault: Uplink & { downLinks: readonly DownLink[]; linkCount: number }) =>
    `${formatUplink(fault)} has ${fault.downLinks.length} of its ${fault.linkCount} links down: ${describeDownLinks(fault.downLinks)}`,
  VlanNotTrunked: describeUntrunkedVlans,
  WrongTag: ({ vlan, tags, change }: { vlan: number; tags: readonly Tag[]; change: TagChange }) =>
    `frames of VLAN ${vlan} would leave with ${describeTags(tags)}, since ${describeTagChange(change)}`,
  VlanTakenBySubInterface: ({ subInterface, parent, vlan }: { subInterface: string; parent: string; vlan: number }) =>
    `sub-interface ${subInterface} intercepts the frames of VLAN ${vlan} on ${parent} before they reach the bridge`,
  MtuTooSmall: (fault: Uplink & { mtu: number | undefined; requiredMtu: number }) =>
    `${formatUplink(fault)} has MTU ${fault.mtu}, and the NAD requires ${fault.requiredMtu}`,
} satisfies Record<string, Formatter>;

/** A finding without its `node`. */
export type NodeFault = ParametersByReason<typeof CLAUSES>;

/** Formats `fault` as a clause, so that one sentence can name several nodes. */
export const describeNodeFault = (fault: NodeFault): string => CLAUSES[fault.reason](fault as never);

const formatOnNode = (finding: NodeFault & { node: string }): string =>
  `On ${finding.node}, ${describeNodeFault(finding)}.`;

export const NODE_FORMATTERS = {
  BridgeMissing: formatOnNode,
  LocalnetNotMapped: formatOnNode,
  UplinkMissing: formatOnNode,
  UplinkDown: formatOnNode,
  BondDegraded: formatOnNode,
  // A node's own report names no node, and has one finding per bridge or localnet.
  VlanNotTrunked: (
    finding: (NodeFault & { node: string }) | { type: string; name: string; untrunkedVlans: readonly number[] },
  ) =>
    'node' in finding
      ? formatOnNode(finding)
      : `The uplink of ${finding.type} ${finding.name} does not trunk VLAN ${formatList(finding.untrunkedVlans)}.`,
  WrongTag: formatOnNode,
  VlanTakenBySubInterface: formatOnNode,
  MtuTooSmall: formatOnNode,
};
