import { isFenced } from './fence.ts';
import { isSameValue } from './json.ts';
import { KEY, type Nad, getSyncState } from './nad.ts';
import type { Options } from './options.ts';

export type NadSelection =
  | { kind: 'chosen'; nad: Nad; equivalents: Nad[] }
  /** `keys` lists the config keys in which the candidates differ. */
  | { kind: 'ambiguous'; candidates: Nad[]; keys: string[] }
  | { kind: 'none' };

export const isSelectable = (nad: Nad): boolean => getSyncState(nad) === 'in-sync' && !nad.deleting && !isFenced(nad);

export const getSyncReason = (nad: Nad): string => nad.annotations[KEY.syncReason] ?? 'no reason recorded';

export const describeUnselectable = (nad: Nad): string =>
  nad.deleting ? 'being deleted' : isFenced(nad) ? 'fenced (VlanReassigned)' : `out of sync (${getSyncReason(nad)})`;

/** Returns the config that affects a workload, without the naming fields; undefined if the config is empty or unparsable. */
export function getEffectiveConfig({ cni, key, annotations }: Nad): Options | undefined {
  if (!cni || Object.keys(cni).length === 0) return undefined;
  const { name, netAttachDefName, ...rest } = cni;
  // In a localnet NAD, `netAttachDefName` repeats the NAD's own key.
  const foreignReference = netAttachDefName === key ? undefined : netAttachDefName;
  return { ...rest, netAttachDefName: foreignReference, [KEY.resourceName]: annotations[KEY.resourceName] };
}

const isRebound = (nad: Nad): boolean => nad.owner !== undefined && KEY.reboundFrom in nad.annotations;
const getNamespacedBindingKey = ({ namespace, owner }: Nad): string => `${namespace} ${owner?.aaep} ${owner?.epg}`;

/** Selects a NAD from the sorted `matches`. The result is `ambiguous` unless the candidates are equivalent. */
export function selectNad(matches: readonly Nad[], namespace: string): NadSelection {
  const selectableNads = matches.filter(isSelectable);
  const localNads = selectableNads.filter((nad) => nad.namespace === namespace);
  // A rebound NAD is kept for the VMs that reference it. A new VM gets the binding's own NAD if one exists.
  const bindingsWithOwnNad = new Set(selectableNads.filter((nad) => !isRebound(nad)).map(getNamespacedBindingKey));
  const candidates = (localNads.length > 0 ? localNads : selectableNads).filter(
    (nad) => !isRebound(nad) || !bindingsWithOwnNad.has(getNamespacedBindingKey(nad)),
  );
  const [nad, ...equivalents] = candidates;
  if (!nad) return { kind: 'none' };
  const configs = candidates.flatMap<Options>((candidate) => getEffectiveConfig(candidate) ?? []);
  const keys = [...new Set(configs.flatMap(Object.keys))]
    .filter((key) => configs.some((config) => !isSameValue(config[key], configs[0]?.[key])))
    .sort();
  const areEquivalent = equivalents.length === 0 || (keys.length === 0 && configs.length === candidates.length);
  return areEquivalent ? { kind: 'chosen', nad, equivalents } : { kind: 'ambiguous', candidates, keys };
}

/** A workload's namespace, and the other namespaces whose NADs it may use under Multus namespace isolation. */
export interface NadAccessScope {
  namespace: string;
  globalNamespaces: readonly string[];
}

export const canUseNad = ({ namespace, globalNamespaces }: NadAccessScope, nad: Nad): boolean =>
  nad.namespace === namespace || globalNamespaces.includes(nad.namespace);
