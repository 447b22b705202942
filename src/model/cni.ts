// Parses a NAD's `spec.config` as the CNI plugins do. It is either a single plugin config or a chain with
// `cniVersion`, `name` and a `plugins` array.
import { isDeeperThan, isRecord, parseJsonObject } from './json.ts';
import type { Options } from './options.ts';

/** The CNI `type` of each NAD kind, and the key that holds its VLAN. */
export const CNI_KINDS = {
  bridge: { type: 'bridge', vlanKey: 'vlan' },
  localnet: { type: 'ovn-k8s-cni-overlay', vlanKey: 'vlanID' },
} as const;

export type CniKind = keyof typeof CNI_KINDS;

/** The network to which a config attaches a workload, independent of the NAD's annotations. */
export interface NadLink {
  /** Undefined if the config's `type` is not in `CNI_KINDS`. */
  kind: CniKind | undefined;
  vlan: number | undefined;
  bridge: string | undefined;
  /** The localnet network name. All NADs with this name form one network, across namespaces. */
  network: string | undefined;
}

/** Limits nesting, so that a crafted NAD cannot overflow the stack of the code that compares and serializes configs. */
const MAX_DEPTH = 64;

const CANONICAL_KEYS = [
  ...['cniVersion', 'name', 'type', 'plugins', 'bridge', 'vlan', 'vlanTrunk', 'mtu', 'ipam', 'portIsolation'],
  ...['isGateway', 'isDefaultGateway', 'forceAddress', 'ipMasq', 'ipMasqBackend', 'hairpinMode', 'promiscMode'],
  ...['enabledad', 'macspoofchk', 'disableContainerInterface', 'preserveDefaultVlan'],
  ...['topology', 'physicalNetworkName', 'vlanID', 'netAttachDefName'],
];

/** Go uses Unicode case folding, which also maps the long s and the Kelvin sign to `s` and `k`. */
const toFoldedCase = (key: string): string => key.toUpperCase().toLowerCase();
const CANONICAL_KEY_BY_ALIAS = new Map(
  CANONICAL_KEYS.flatMap((key) => [[key, key] as const, [toFoldedCase(key), key] as const]),
);
const toCanonicalKey = (key: string): string =>
  CANONICAL_KEY_BY_ALIAS.get(key) ?? CANONICAL_KEY_BY_ALIAS.get(toFoldedCase(key)) ?? key;

/** The plugins use Go's JSON decoder, which matches keys case-insensitively and keeps the last duplicate. */
function normalizeKeys(object: Options): Options {
  for (const key in object) {
    if (toCanonicalKey(key) !== key)
      return Object.fromEntries(Object.entries(object).map(([key, value]) => [toCanonicalKey(key), value]));
  }
  return object;
}

function toCniKind(type: unknown): CniKind | undefined {
  return type === CNI_KINDS.bridge.type ? 'bridge' : type === CNI_KINDS.localnet.type ? 'localnet' : undefined;
}

/** Returns the index in `plugins` of the entry that attaches to the VLAN, or -1. If its `type` was edited, its keys identify it. */
function findVlanPluginIndex(plugins: readonly unknown[]): number {
  const findEntryIndex = (predicate: (entry: Options) => unknown): number =>
    plugins.findIndex((entry) => isRecord(entry) && predicate(normalizeKeys(entry)));
  const typedIndex = findEntryIndex(({ type }) => toCniKind(type));
  return typedIndex >= 0 ? typedIndex : findEntryIndex((entry) => 'bridge' in entry || 'physicalNetworkName' in entry);
}

/** A config whose `type` is in `CNI_KINDS` is a chain only if `plugins` contains the VLAN plugin. */
function getPluginChain({ plugins, type }: Options): unknown[] | undefined {
  return Array.isArray(plugins) && (!toCniKind(type) || findVlanPluginIndex(plugins) >= 0) ? plugins : undefined;
}

export function parseCniConfig(config: string): Options | undefined {
  const parsed = parseJsonObject(config);
  return isDeeperThan(parsed, MAX_DEPTH) ? undefined : parsed;
}

/** Returns the config of the plugin that attaches to the VLAN, unwrapped from any chain and with canonical keys. */
export function getPluginConfig(cni: Options | undefined): Options | undefined {
  const topLevel = cni && normalizeKeys(cni);
  const plugins = topLevel && getPluginChain(topLevel);
  if (!plugins) return topLevel;
  const entry = plugins[findVlanPluginIndex(plugins)];
  return isRecord(entry)
    ? { ...normalizeKeys(entry), cniVersion: topLevel.cniVersion, name: topLevel.name }
    : undefined;
}

/** Returns `cni` with its VLAN plugin config replaced by `plugin`. A chain remains a chain. */
export function replacePluginConfig(cni: Options | undefined, plugin: Options): Options {
  const topLevel = cni && normalizeKeys(cni);
  const plugins = topLevel && getPluginChain(topLevel);
  if (!plugins) return plugin;
  const { cniVersion, name, ...rest } = plugin;
  const index = findVlanPluginIndex(plugins);
  // The chain's `cniVersion` and `name` override the entry's, so the entry keeps its existing values.
  const overriddenEntries = Object.entries(plugins[index] ?? {}).filter(
    ([key]) => key === 'cniVersion' || key === 'name',
  );
  const entry = { ...Object.fromEntries(overriddenEntries), ...rest };
  // Multus treats a config with a top-level `type` as a single plugin and ignores `plugins`.
  const { type, ...chainFields } = topLevel;
  return { ...chainFields, cniVersion, name, plugins: index < 0 ? [entry, ...plugins] : plugins.with(index, entry) };
}

export function parseNadLink(cni: Options | undefined): NadLink {
  const plugin = getPluginConfig(cni) ?? {};
  const kind = toCniKind(plugin.type);
  const vlan = kind && plugin[CNI_KINDS[kind].vlanKey];
  return {
    kind,
    vlan: typeof vlan === 'number' ? vlan : undefined,
    bridge: kind !== 'localnet' && typeof plugin.bridge === 'string' ? plugin.bridge : undefined,
    network: kind === 'localnet' && typeof plugin.name === 'string' ? plugin.name : undefined,
  };
}
