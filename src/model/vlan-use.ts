import { getPluginConfig } from './cni.ts';
import { parseVlan } from './fabric.ts';
import { isRecord } from './json.ts';
import { getPreviousVlans, getNadVlan } from './nad-vlan.ts';
import { isManaged, type ManagedNad, type Nad } from './nad.ts';
import type { NodeState } from './observation/cluster.ts';
import type { NetworkSettings } from './settings.ts';

/** An object that uses a VLAN, which makes the VLAN unavailable for allocation. */
export interface VlanUse {
  vlan: number;
  /** The object's description for messages, such as "a static port of Prod/shop/web". */
  description: string;
  /** The DN of the EPG that uses the VLAN, if any. */
  epg?: string;
  /** Set if the object is a binding to an AAEP. */
  aaep?: string;
  /** Whether `epg` can be bound to another AAEP with this VLAN. */
  isReusable?: boolean;
  /** Set for an unmanaged NAD, which attaches workloads to whichever EPG has the VLAN. */
  isUnmanaged?: boolean;
}

/** Returns the valid VLAN IDs from `from` to `to`, inclusive. */
export function listVlansInRange(from: number, to: number): number[] {
  const [first, last] = [Math.max(from, 1), Math.min(to, 4094)];
  return Array.from({ length: last - first + 1 }, (_, index) => first + index);
}

/** Formats ascending `numbers` as `2-5, 9`. The list is never truncated, because users copy it. */
export function formatNumberRanges(numbers: readonly number[]): string {
  const ranges: { from: number; to: number }[] = [];
  for (const number of numbers) {
    const last = ranges.at(-1);
    if (last?.to === number - 1) last.to = number;
    else ranges.push({ from: number, to: number });
  }
  return ranges.map(({ from, to }) => (from === to ? from : `${from}-${to}`)).join(', ');
}

const toRecords = (value: unknown): Record<string, unknown>[] => [value].flat().filter(isRecord);
const filterValidVlans = (...values: unknown[]): number[] =>
  values.flatMap((value) => (typeof value === 'number' && parseVlan(`${value}`)) || []);

function listUnmanagedVlanRanges({ cni }: Nad, bridges: readonly unknown[]): number[][] {
  const { topology, vlanID, bridge, vlan, vlanTrunk } = getPluginConfig(cni) ?? {};
  if (topology === 'localnet') return [filterValidVlans(vlanID)];
  if (!bridges.includes(bridge)) return [];
  return [
    filterValidVlans(vlan),
    ...toRecords(vlanTrunk).flatMap(({ id, minID, maxID }) => [filterValidVlans(id), filterValidVlans(minID, maxID)]),
  ];
}

/** Returns at most one use per VLAN, because any number of `ranges` can cover all VLANs. */
export function expandVlanRanges(ranges: readonly { from: number; to: number; description: string }[]): VlanUse[] {
  let highestListedVlan = 0;
  return ranges
    .toSorted((a, b) => a.from - b.from)
    .flatMap(({ from, to, description }) => {
      const vlans = listVlansInRange(Math.max(from, highestListedVlan + 1), to);
      highestListedVlan = Math.max(highestListedVlan, to);
      return vlans.map((vlan) => ({ vlan, description }));
    });
}

function listUnmanagedVlanUses(nads: readonly Nad[], bridges: readonly unknown[]): VlanUse[] {
  const ranges = nads.flatMap((nad) =>
    listUnmanagedVlanRanges(nad, bridges).flatMap(([from, to = from]) =>
      from && to ? { from, to, description: `NAD ${nad.key}` } : [],
    ),
  );
  return expandVlanRanges(ranges).map((use) => ({ ...use, isUnmanaged: true }));
}

function listManagedVlanUses(nad: ManagedNad): VlanUse[] {
  const [description, { epg }, vlan] = [`NAD ${nad.key}`, nad.owner, getNadVlan(nad)];
  // Running VMs stay on a NAD's previous VLAN, and would join the next EPG that is allocated that VLAN.
  const previousUses = (getPreviousVlans(nad)?.vlans ?? []).map((previousVlan) => ({
    vlan: previousVlan,
    description: `the workloads of ${description}`,
    epg,
  }));
  return vlan === undefined ? previousUses : [{ vlan, description, epg, isReusable: true }, ...previousUses];
}

/** Returns the VLAN uses of managed NADs, and of unmanaged NADs on the configured bridge or on any localnet. */
export function listNadVlanUses(nads: Iterable<Nad>, network: NetworkSettings): VlanUse[] {
  const allNads = [...nads];
  const bridges = network.type === 'bridge' ? [network.bridge, network.replacesBridge ?? network.bridge] : [];
  const unmanagedNads = allNads.filter((nad) => !isManaged(nad));
  return [...allNads.filter(isManaged).flatMap(listManagedVlanUses), ...listUnmanagedVlanUses(unmanagedNads, bridges)];
}

/** Returns the VLAN uses of the nodes' sub-interfaces. Linux delivers their frames to the sub-interface instead of the bridge. */
export const listNodeVlanUses = (states: ReadonlyMap<string, NodeState>): VlanUse[] =>
  [...states].flatMap(([node, { currentState }]) =>
    toRecords(toRecords(currentState)[0]?.interfaces).flatMap(({ name, type, vlan }) => {
      const description = `the sub-interface ${String(name)} on ${node}`;
      return type === 'vlan' ? filterValidVlans(toRecords(vlan)[0]?.id).map((id) => ({ vlan: id, description })) : [];
    }),
  );
