import * as z from 'zod/mini';
import { validateIpam } from '../model/ipam.ts';
import { TYPOGRAPHIC_QUOTES, booleanScalar, defineIntegerScalar, defineEnumScalar, withJsonSchema } from './scalars.ts';
import { isMapping } from './source.ts';

/** In CNI, `ipam: {}` means no IPAM, so it counts as not set. */
const ipam = z.transform((value: unknown, context) => {
  const addIssue = (path: string[], message: string): never => {
    context.issues.push({ code: 'custom', path, message, input: value });
    return z.NEVER;
  };
  if (!isMapping(value)) return addIssue([], 'must be a mapping of indented keys, such as "type: dhcp"');
  if (Object.keys(value).length === 0) return undefined;
  const ipamError = validateIpam(value);
  if (ipamError) return addIssue(ipamError.key ? [ipamError.key] : [], ipamError.message);
  if (TYPOGRAPHIC_QUOTES.pattern.test(JSON.stringify(value))) return addIssue([], TYPOGRAPHIC_QUOTES.message);
  return value;
});

export const BRIDGE_OPTIONS = {
  isGateway: booleanScalar,
  isDefaultGateway: booleanScalar,
  forceAddress: booleanScalar,
  ipMasq: booleanScalar,
  ipMasqBackend: defineEnumScalar(['iptables', 'nftables']),
  mtu: defineIntegerScalar(576, 9216),
  hairpinMode: booleanScalar,
  promiscMode: booleanScalar,
  enabledad: booleanScalar,
  macspoofchk: booleanScalar,
  disableContainerInterface: booleanScalar,
  portIsolation: booleanScalar,
  preserveDefaultVlan: booleanScalar,
  ipam: withJsonSchema(ipam, { type: ['object'] }),
};
