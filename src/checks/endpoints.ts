// The `endpoint` and `address` checks: the endpoints that the fabric has learned for a guest.
import ipaddr from 'ipaddr.js';
import { type AddressComparison, describeAddresses, formatPortSuffix } from '../model/findings/endpoints.ts';
import { formatList } from '../model/list.ts';
import type { Endpoint } from '../model/observation/fabric.ts';
import type { Observation } from '../model/observation/observation.ts';
import type { Nic } from '../model/observation/workload.ts';
import { isReadFailure, getReadValue } from '../model/read.ts';
import { buildFindingsResult, buildPassResult, buildSkipResult, type CheckResult } from './finding.ts';
import { isLinkLocal } from './node/graph.ts';

/**
 * Returns an interface's addresses and the DNs of the leaf ports where its MAC address is learned: in `epg`, otherwise
 * in any EPG. `paths` is `null` if the endpoints could not be read.
 */
export function findInterfaceLocation(
  endpoints: Observation['endpoints'],
  { mac = '', addresses }: Nic,
  epg: string | undefined,
): { addresses: readonly string[]; paths: string[] | null } {
  if (mac && isReadFailure(endpoints)) return { addresses, paths: null };
  const macEndpoints = getReadValue(endpoints)?.get(mac) ?? [];
  const epgEndpoints = macEndpoints.filter((endpoint) => endpoint.epg === epg);
  return {
    // Without a guest agent, only the fabric has the addresses.
    addresses: addresses.length > 0 ? addresses : epgEndpoints.flatMap((endpoint) => endpoint.addresses),
    paths: [...new Set((epgEndpoints.length > 0 ? epgEndpoints : macEndpoints).flatMap(({ paths }) => paths))].sort(),
  };
}

/** `learnedEndpoints` are all endpoints in the fabric with this MAC address. */
export function checkEndpoint(
  expected: Pick<Endpoint, 'mac' | 'epg' | 'vlan'>,
  learnedEndpoints: readonly Endpoint[],
): CheckResult {
  const { mac, epg, vlan } = expected;
  const match = learnedEndpoints.find(
    (endpoint) => endpoint.epg === epg && (endpoint.vlan === undefined || endpoint.vlan === vlan),
  );
  if (match) return buildPassResult('endpoint', `The fabric has learned ${mac}${formatPortSuffix(match)}.`);
  return buildFindingsResult(
    'endpoint',
    learnedEndpoints.length === 0
      ? { reason: 'EndpointNotLearnt', mac }
      : { reason: 'EndpointElsewhere', expected, learnedEndpoints },
  );
}

/** Removes the prefix length or zone ID. */
export const stripAddressSuffix = (address: string): string => address.replace(/[/%].*/s, '');

const isIpv6 = (address: string): boolean => address.includes(':');

function parseAddress(address: string): ipaddr.IPv4 | ipaddr.IPv6 | undefined {
  try {
    return (isIpv6(address) ? ipaddr.IPv6 : ipaddr.IPv4).parse(address);
  } catch {
    return undefined;
  }
}

/** `subnet` is in CIDR notation; without a prefix length, it matches a single address. */
export function isInSubnet(address: string, subnet: string): boolean {
  const addressBits = isIpv6(subnet) ? 128 : 32;
  const [base = '', prefixLength = addressBits] = subnet.split('/');
  if (isIpv6(address) !== isIpv6(base) || !(Number(prefixLength) <= addressBits)) return false;
  const network = parseAddress(base);
  return network !== undefined && parseAddress(address)?.match(network, Number(prefixLength)) === true;
}

export function checkAddress(reportedAddresses: readonly string[], subnets: readonly string[]): CheckResult {
  const addresses = reportedAddresses
    .map(stripAddressSuffix)
    .filter((address) => parseAddress(address) && !isLinkLocal(address));
  if (addresses.length === 0) return buildSkipResult('address', 'Neither the guest nor the fabric reports an address.');
  const listSameFamilySubnets = (address: string): string[] =>
    subnets.filter((subnet) => isIpv6(subnet) === isIpv6(address));
  const comparableAddresses = addresses.filter((address) => listSameFamilySubnets(address).length > 0);
  if (comparableAddresses.length === 0)
    return buildSkipResult('address', `The EPG has no subnet to compare ${formatList(addresses)} with.`);
  const outsideAddresses = comparableAddresses.filter(
    (address) => !subnets.some((subnet) => isInSubnet(address, subnet)),
  );
  const withSubnets = (subset: string[]): AddressComparison => ({
    addresses: subset,
    subnets: [...new Set(subset.flatMap(listSameFamilySubnets))],
  });
  return outsideAddresses.length === 0
    ? buildPassResult('address', describeAddresses(withSubnets(comparableAddresses), 'in'))
    : buildFindingsResult('address', { reason: 'AddressOutsideSubnet', ...withSubnets(outsideAddresses) });
}
