import { isIPv4, isIPv6 } from 'node:net';
import * as z from 'zod/mini';
import type { DaemonSettings } from '../model/settings.ts';
import { ScalarError, parseBoolean, parseInteger, defineScalar, withJsonSchema } from './scalars.ts';

const HOST_NAME = /^\w[\w-]*(\.\w[\w-]*)*\.?$/;

export const apicHost = defineScalar('a host, host:port or https:// URL', (text) => {
  if (text.includes('@')) return new ScalarError('must not contain a username or password');
  if (/^http:\/\//i.test(text)) return new ScalarError('plain http:// would expose the credentials; use https://');
  const address = isIPv6(text) ? `[${text}]` : text.replace(/^https:\/\//i, '');
  if (!URL.canParse(`https://${address}`)) return undefined;
  const url = new URL(`https://${address}`);
  if (url.pathname !== '/' || url.search || url.port === '0') return undefined;
  // The URL parser reads 010.1.1.1 as octal, and 10.1.1 as 10.1.0.1.
  if (isIPv4(url.hostname) && address.split(/[:/#]/)[0] !== url.hostname) return undefined;
  return url.hostname.startsWith('[') || HOST_NAME.test(url.hostname) ? url.origin : undefined;
});

export const apicHosts = withJsonSchema(
  z.pipe(
    z.transform((value: unknown) => (typeof value === 'string' ? value.split(/[,;]/) : value)),
    z.array(apicHost, { error: 'must be a list of hosts' }).check(z.minLength(1, { error: 'must name a controller' })),
  ),
  { type: ['array', 'string'], minItems: 1, items: { type: 'string' } },
);

export type ListenAddress = NonNullable<DaemonSettings['listen']>;

export const listen = defineScalar<ListenAddress | 'off'>(
  'a port, host:port, or off',
  (text) => {
    if (parseBoolean(text) === false) return 'off';
    const [, ipv6, name, digits = ''] = /^(?:(?:\[(.+)\]|([^:]*)):)?(\d+)$/.exec(text) ?? [];
    const port = parseInteger(digits, 0, 65535);
    if (port === undefined || (ipv6 && !isIPv6(ipv6)) || (name && !HOST_NAME.test(name))) return undefined;
    const host = ipv6 ?? name;
    return host ? { host, port } : { port };
  },
  { type: ['integer', 'string', 'boolean'], not: { const: true } },
);
