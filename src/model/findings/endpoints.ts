// Formats the findings of the `endpoint` and `address` checks.
import { formatEpgLabel } from '../dn.ts';
import { formatList } from '../list.ts';
import type { Endpoint } from '../observation/fabric.ts';
import type { Wording } from './wording.ts';

const LEAF_PORT = /\/(?:prot)?paths-([\d-]+)\/(?:ext(?:prot)?paths-([\d-]+)\/)?pathep-\[(.+)\]$/;

/** Formats a path DN as `leaf 101 eth1/4` or `leaves 101-102 worker-1_vpc`. */
export function formatLeafPort(dn: string): string {
  const [, leaves, fex, port] = LEAF_PORT.exec(dn) ?? [];
  if (!leaves) return dn;
  return `${leaves.includes('-') ? 'leaves' : 'leaf'} ${leaves}${fex ? ` FEX ${fex}` : ''} ${port}`;
}

export const formatPortSuffix = ({ paths }: Endpoint): string =>
  paths.length > 0 ? ` on ${formatList(paths.map(formatLeafPort))}` : '';

interface MisplacedEndpoint {
  expected: Pick<Endpoint, 'mac' | 'epg' | 'vlan'>;
  learnedEndpoints: readonly Endpoint[];
}

function formatMisplacedEndpoint({ expected: { mac, epg, vlan }, learnedEndpoints }: MisplacedEndpoint): string {
  const locations = learnedEndpoints.map(
    (endpoint) =>
      `in ${formatEpgLabel(endpoint.epg)} with VLAN ${endpoint.vlan ?? 'unknown'}${formatPortSuffix(endpoint)}`,
  );
  return `${mac} should be in ${formatEpgLabel(epg)} with VLAN ${vlan}, but the fabric has learned it only ${formatList(locations, ', and ')}.`;
}

/** `failedCheck` is an earlier check whose failure explains the missing endpoint. */
const formatMissingEndpoint = ({ mac, failedCheck }: { mac: string; failedCheck?: string }): string | Wording =>
  failedCheck
    ? { detail: `The fabric has not learned the MAC address, as expected while ${failedCheck} fails.`, remedy: '' }
    : `The fabric has not learned ${mac}; the guest may not have sent traffic yet.`;

export interface AddressComparison {
  addresses: readonly string[];
  subnets: readonly string[];
}

export const describeAddresses = ({ addresses, subnets }: AddressComparison, relation: 'in' | 'outside'): string =>
  `${formatList(addresses)} ${addresses.length > 1 ? 'are' : 'is'} ${relation} the EPG's subnets: ${formatList(subnets)}.`;

export const ENDPOINT_FORMATTERS = {
  EndpointElsewhere: formatMisplacedEndpoint,
  EndpointNotLearnt: formatMissingEndpoint,
  AddressOutsideSubnet: (comparison: AddressComparison) => describeAddresses(comparison, 'outside'),
};
