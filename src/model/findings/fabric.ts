// Formats the findings of the `domain`, `EPG` and `faults` checks. `epg` and domains are DNs.
import { formatEpgLabel } from '../dn.ts';
import { formatList } from '../list.ts';
import type { LeafFault, VlanPool } from '../observation/fabric.ts';
import { compareText } from '../order.ts';

export const parseDomainName = (dn: string): string => dn.replace(/^uni\/(vmmp-[^/]+\/dom|\w+)-/, '');
export const formatDomainNames = (dns: readonly string[]): string =>
  formatList(dns.map(parseDomainName).sort()) || 'none';

interface EpgOnAaep {
  epg: string;
  aaep: string;
}

interface DomainPool {
  domain: string;
  pool: VlanPool | null | undefined;
}

const formatPair = ({ epg, aaep }: EpgOnAaep): string => `EPG ${formatEpgLabel(epg)} and AAEP ${aaep}`;

function describePool({ domain, pool }: DomainPool): string {
  if (!pool) return `domain ${parseDomainName(domain)} has no pool`;
  const blocks = pool.blocks.map(({ from, to }) => (from === to ? from : `${from}-${to}`));
  return `pool ${pool.name} of domain ${parseDomainName(domain)} has ${formatList(blocks) || 'no VLANs'}`;
}

const formatFaultCause = ({ causes, message }: LeafFault): string =>
  (causes.join(', ') || 'no cause given') + (message ? ` (${message})` : '');

function formatFaults({ epg, faults }: { epg: string; faults: readonly LeafFault[] }): string {
  const faultsByCause = [...Map.groupBy(faults, formatFaultCause)].sort(([a], [b]) => compareText(a, b));
  const parts = faultsByCause.map(([cause, causeFaults]) => {
    const leaves = [...new Set(causeFaults.map(({ leaf }) => Number(leaf)))].sort((a, b) => a - b);
    return `on ${leaves.length > 1 ? 'leaves' : 'leaf'} ${formatList(leaves)}: ${cause}`;
  });
  return `EPG ${formatEpgLabel(epg)} has fault F0467 ${formatList(parts, '; ')}.`;
}

export const FABRIC_FORMATTERS = {
  DomainMissing: (finding: EpgOnAaep & { epgDomains: readonly string[]; aaepDomains: readonly string[] }) =>
    `${formatPair(finding)} share no domain: the EPG has ${formatDomainNames(finding.epgDomains)}, and the AAEP has ${formatDomainNames(finding.aaepDomains)}.`,
  VlanNotInPool: (finding: EpgOnAaep & { vlan: number; pools: readonly DomainPool[] }) =>
    `VLAN ${finding.vlan} is in no pool of a domain that ${formatPair(finding)} share: ${finding.pools.map(describePool).join('; ')}.`,
  EpgShutDown: ({ epg }: { epg: string }) =>
    `EPG ${formatEpgLabel(epg)} is shut down, so no leaf forwards its traffic.`,
  BridgeDomainMissing: ({ epg, bridgeDomain }: { epg: string; bridgeDomain: string }) =>
    `EPG ${formatEpgLabel(epg)} ${bridgeDomain ? `references bridge domain ${bridgeDomain}, which does not exist` : 'has no bridge domain'}.`,
  EpgIsolated: ({ epg }: { epg: string }) =>
    `${formatEpgLabel(epg)} is up, but isolates its endpoints from one another.`,
  FabricFault: formatFaults,
};
