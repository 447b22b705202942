// Formats the findings about a node's cabling and AAEP.
import { formatList } from '../list.ts';
import { formatPortName, type LeafPort, type PolicyGroup } from '../rack-ports.ts';
import type { ReadFailure } from '../read.ts';
import type { Wording } from './wording.ts';

/** The fields of a cable that messages show. */
interface CableEnds {
  port: { name: string };
  lldpPeer: LeafPort | 'silent' | 'no-leaf';
  group: PolicyGroup | 'none' | 'unclear' | undefined;
}

export const formatPortNames = (cables: readonly CableEnds[]): string =>
  formatList(cables.map(({ port }) => port.name));

/** For example, "ens2f0 is connected to leaf 101 eth1/4, in policy group a_vpc of AAEP Rack1". */
function describeCable({ port, lldpPeer, group }: CableEnds): string {
  if (lldpPeer === 'silent') return `${port.name} has no LLDP neighbor`;
  if (lldpPeer === 'no-leaf')
    return `${port.name} has an LLDP neighbor that is not a leaf port, such as a FEX or a blade switch`;
  const connection = `${port.name} is connected to leaf ${lldpPeer.leaf} ${formatPortName(lldpPeer)}`;
  if (group === undefined) return connection;
  if (group === 'none') return `${connection}, which has no policy group`;
  if (group === 'unclear') return `${connection}, whose policy group is ambiguous or not visible`;
  return `${connection}, in policy group ${group.name} ${group.aaep ? `of AAEP ${group.aaep}` : 'with no AAEP'}`;
}

export const describeCables = (cables: readonly CableEnds[]): string => formatList(cables.map(describeCable), '; ');

export const describePolicyGroup = ({ name, kind, lacpMode }: PolicyGroup): string =>
  `${name} (${kind}${lacpMode ? `, mode ${lacpMode}` : ''})`;

type Miscabling = { cables: readonly CableEnds[] } & (
  { variant: 'no-policy-group' } | { variant: 'split-bond'; bond: string } | { variant: 'other-aaep'; aaep: string }
);

function formatMiscabling(finding: Miscabling): string {
  const cables = describeCables(finding.cables);
  switch (finding.variant) {
    case 'no-policy-group':
      return `${cables}.`;
    case 'split-bond':
      return `The ports of ${finding.bond} are not in one port channel or vPC: ${cables}.`;
    case 'other-aaep':
      return `The monitor assigns the node to AAEP ${finding.aaep}, but ${cables}.`;
  }
}

interface BondModeMismatch {
  bond: { name: string; mode: string | undefined } | undefined;
  port: string;
  group: PolicyGroup;
  requiredMode: string;
}

function formatBondModeMismatch({ bond, port, group, requiredMode }: BondModeMismatch): Wording {
  const actual = bond ? `${bond.name} has mode ${bond.mode}` : `${port} is not in a bond`;
  return {
    detail: `${actual}, but policy group ${describePolicyGroup(group)} requires a bond with mode ${requiredMode}.`,
    remedy: `Set the bond's mode to ${requiredMode}, as vmm-lite export nmstate does.`,
  };
}

type UnknownAaep =
  | { variant: 'invalid-rules' }
  | { variant: 'no-state'; readFailure: ReadFailure }
  | { variant: 'no-network' | 'no-port'; network: { type: string; name: string } }
  | {
      variant: 'lldp-disabled' | 'no-neighbor' | 'unresolved';
      cables: readonly CableEnds[];
      readFailure?: ReadFailure;
    };

function formatUnknownAaep(finding: UnknownAaep): Wording {
  const withCause = (cause: string, remedy?: string): Wording => ({
    detail: `The node's AAEP is unknown: ${cause.replace(/\.$/, '')}.`,
    remedy,
  });
  switch (finding.variant) {
    case 'invalid-rules':
      return withCause(
        "the monitor's spec.nodes cannot be read",
        "Correct spec.nodes; the monitor's Ready condition names the invalid field.",
      );
    case 'no-state':
      return withCause(finding.readFailure.cause);
    case 'no-network':
      return withCause(`it has no ${finding.network.type} ${finding.network.name}`);
    case 'no-port':
      return withCause(`no physical port is found under ${finding.network.type} ${finding.network.name}`);
    case 'lldp-disabled':
      return withCause(`LLDP is disabled on ${formatPortNames(finding.cables)}`);
    case 'no-neighbor':
      return withCause(
        describeCables(finding.cables),
        "Enable LLDP in the leaf ports' policy group and wait a minute, or select the node in the monitor's spec.nodes.",
      );
    case 'unresolved':
      return withCause(
        finding.readFailure?.cause ?? describeCables(finding.cables),
        "Select the node in the monitor's spec.nodes.",
      );
  }
}

export const RACK_FORMATTERS = {
  Miscabled: formatMiscabling,
  BondModeMismatch: formatBondModeMismatch,
  AaepNotMonitored: ({ aaep, subject }: { aaep: string; subject: 'node' | 'binding' }) =>
    subject === 'node'
      ? `The node is on AAEP ${aaep}, which the monitor does not list.`
      : `The node's AAEP ${aaep} is not monitored.`,
  SingleLeaf: ({ cables, leaf }: { cables: readonly CableEnds[]; leaf: number }) =>
    `The uplink (${formatPortNames(cables)}) is connected only to leaf ${leaf}, so the node's VMs lose connectivity while that leaf is down.`,
  NodeAaepUnknown: formatUnknownAaep,
};
