interface FairShareItem {
  namespace: string;
  /** The EPG's DN. */
  epg: string;
}

const getTenantDn = ({ epg }: FairShareItem): string => epg.slice(0, epg.indexOf('/ap-'));

/** Returns a function that returns 1 on its first call for a `group`, 2 on the second, and so on. */
function createGroupCounter(): (group: string) => number {
  const counts = new Map<string, number>();
  return (group) => {
    const count = (counts.get(group) ?? 0) + 1;
    counts.set(group, count);
    return count;
  };
}

/**
 * Orders `items` for a list of limited length: round-robin over namespaces and over APIC tenants, so that none
 * starves the others. An item for which `getWeight` returns 10 is selected a tenth as often.
 */
export function sortRoundRobin<T extends FairShareItem>(
  items: readonly T[],
  getWeight: (item: T) => number = () => 1,
): T[] {
  const [countInNamespace, countInTenant] = [createGroupCounter(), createGroupCounter()];
  const entries = items
    .map((item) => ({ item, round: countInNamespace(item.namespace) }))
    .sort((a, b) => a.round - b.round);
  // Any user can put any EPG DN in a NAD, so each tenant's share is also distributed round-robin over namespaces.
  for (const entry of entries)
    entry.round = getWeight(entry.item) * Math.max(entry.round, countInTenant(getTenantDn(entry.item)));
  return entries.sort((a, b) => a.round - b.round).map(({ item }) => item);
}
