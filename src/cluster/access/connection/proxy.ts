import { BlockList, isIP } from 'node:net';
import { UsageError } from '../../../runtime/errors.ts';

const LOOPBACK_RANGES = ['127.0.0.0/8', '::1'];

export const getUrlHost = ({ hostname }: URL): string => hostname.replace(/^\[|\]$/g, '');
export const getUrlPort = ({ port, protocol }: URL): string => port || (protocol === 'https:' ? '443' : '80');

/** Selects the proxy as kubectl does: `clusterProxyUrl` if set, otherwise from `env` by Go's rules. */
export function resolveProxy(
  server: URL,
  clusterProxyUrl: string | undefined,
  env: NodeJS.ProcessEnv,
): URL | undefined {
  if (clusterProxyUrl) return parseProxy(clusterProxyUrl, "The cluster's proxy-url");
  const variable = server.protocol === 'https:' ? 'HTTPS_PROXY' : 'HTTP_PROXY';
  const readEnv = (name: string): string => env[name] || env[name.toLowerCase()] || '';
  if (!readEnv(variable) || server.hostname === 'localhost') return undefined;
  const noProxyRules = [...LOOPBACK_RANGES, ...readEnv('NO_PROXY').toLowerCase().split(',')];
  return noProxyRules.some((rule) => matchesNoProxyRule(rule.trim(), server))
    ? undefined
    : parseProxy(readEnv(variable), variable);
}

function parseProxy(text: string, source: string): URL {
  const url = text.includes('://') ? text : `http://${text}`;
  if (/^(https?|socks\w*):/i.test(url) && URL.canParse(url)) return new URL(url);
  // The message omits the URL, which may contain a password.
  throw new UsageError(`${source} is not an http, https or socks5 URL.`);
}

/** Node's NO_PROXY libraries support neither CIDR ranges nor matching the subdomains of a domain. */
function matchesNoProxyRule(rule: string, server: URL): boolean {
  if (rule === '*') return true;
  const [, name = rule, port] = /^\[(.+)\](?::(\d+))?$/.exec(rule) ?? /^([^:]+):(\d+)$/.exec(rule) ?? [];
  if (!name || (port && port !== getUrlPort(server))) return false;
  const host = getUrlHost(server);
  if (isIP(host)) return isInRange(host, name);
  const domain = name.replace(/^\*\./, '.');
  return domain.startsWith('.') ? host.endsWith(domain) : `.${host}`.endsWith(`.${domain}`);
}

function isInRange(address: string, range: string): boolean {
  const [family, bits] = isIP(address) === 4 ? (['ipv4', 32] as const) : (['ipv6', 128] as const);
  const [network = '', length = String(bits)] = range.split('/');
  if (isIP(network) !== isIP(address) || !/^\d+$/.test(length) || Number(length) > bits) return false;
  const list = new BlockList();
  list.addSubnet(network, Number(length), family);
  return list.check(address, family);
}
