// Finds the node interfaces that NADs use directly, as the macvlan, ipvlan, vlan, host-device and bond plugins do.
import { isRecord } from '../../../model/json.ts';
import type { Nad } from '../../../model/nad.ts';

/** The plugins use Go's JSON decoder, which matches keys case-insensitively. */
const listFieldValues = (object: unknown, ...keys: string[]): unknown[] =>
  isRecord(object)
    ? Object.entries(object).flatMap(([key, value]) => (keys.includes(key.toLowerCase()) ? value : []))
    : [];

function listDeviceNames({ cni }: Nad): string[] {
  return [cni, ...listFieldValues(cni, 'plugins')]
    .flatMap((plugin) => [
      ...listFieldValues(plugin, 'master', 'device'),
      ...listFieldValues(plugin, 'links').flatMap((link) => listFieldValues(link, 'name')),
    ])
    .filter((name) => typeof name === 'string');
}

/** Returns the `namespace/name` of one NAD that uses each interface, by interface name. */
export const indexNadsByDevice = (nads: readonly Nad[]): ReadonlyMap<string, string> =>
  new Map(nads.flatMap((nad) => listDeviceNames(nad).map((name) => [name, nad.key] as const)));
