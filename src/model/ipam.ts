import type { Options } from './options.ts';

/** The address keys of each IPAM plugin; at least one of them is required. */
export const IPAM_ADDRESS_KEYS = new Map([
  ['dhcp', []],
  ['host-local', ['subnet', 'ranges']],
  ['static', []],
  ['whereabouts', ['range', 'ipRanges']],
]);

function isSubnet(value: unknown): boolean {
  const [, address = '', prefixLength] = (typeof value === 'string' && /^([\da-f.:]+)\/(\d{1,3})$/i.exec(value)) || [];
  if (address.includes(':')) return URL.canParse(`http://[${address}]`) && Number(prefixLength) <= 128;
  return /^((25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)\.){4}$/.test(`${address}.`) && Number(prefixLength) <= 32;
}

/** Returns the validation error in `ipam` and the key that causes it. Only `type` and the address keys are validated. */
export function validateIpam(ipam: Options): { key?: string; message: string } | undefined {
  if (Object.keys(ipam).length === 0) return undefined;
  const addressKeys = typeof ipam.type === 'string' ? IPAM_ADDRESS_KEYS.get(ipam.type) : undefined;
  if (!addressKeys) return { key: 'type', message: `must be one of ${[...IPAM_ADDRESS_KEYS.keys()].join(', ')}` };
  if (addressKeys.length > 0 && !addressKeys.some((key) => ipam[key]))
    return { message: `${String(ipam.type)} needs ${addressKeys.join(' or ')}` };
  if ('subnet' in ipam && !isSubnet(ipam.subnet))
    return { key: 'subnet', message: 'must be a subnet, such as 192.0.2.0/24' };
  return undefined;
}
