// A fabric's leaf ports and their policy groups.

export interface LeafPort {
  leaf: number;
  /** Card and port, as `[1, 4]`. A breakout port has a third number. */
  numbers: readonly number[];
}

/** Formats a port in APIC's notation, such as `eth1/4`. */
export const formatPortName = ({ numbers }: LeafPort): string => `eth${numbers.join('/')}`;

export interface PolicyGroup {
  dn: string;
  name: string;
  kind: 'single ports' | 'port channel' | 'vPC';
  aaep: string | undefined;
  /** For a port channel or a vPC: the mode of its port channel policy, such as `active`, if the policy is visible. */
  lacpMode: string | undefined;
}

export type Range = readonly [from: number, to: number];

/** One port selector, with the leaves that it applies to. */
export interface PortSelection {
  leaves: readonly Range[];
  /** Each block has a range for each of a port's numbers. */
  blocks: readonly (readonly Range[])[] | 'all';
  /** The policy group's DN. */
  group: string;
}

export interface PortPolicies {
  selections: readonly PortSelection[];
  /** Interface overrides: a policy group's DN by path, which is `101 eth1/4` or the name of a bundle's group. */
  overrides: ReadonlyMap<string, string>;
  /** By DN. */
  groups: ReadonlyMap<string, PolicyGroup>;
}

const isInRange = (value: number | undefined, [from, to]: Range): boolean =>
  value !== undefined && from <= value && value <= to;

/**
 * Returns the policy group of `port`: `none` if no selector matches it, and `unclear` if the selectors conflict or
 * reference something other than a visible policy group, such as a FEX uplink.
 */
export function findPortPolicyGroup(policies: PortPolicies, port: LeafPort): PolicyGroup | 'none' | 'unclear' {
  const { selections, overrides, groups } = policies;
  const { leaf, numbers } = port;
  const leafSelections = selections.filter(({ leaves }) => leaves.some((range) => isInRange(leaf, range)));
  const containsPort = (block: readonly Range[]): boolean =>
    block.length === numbers.length && block.every((range, index) => isInRange(numbers[index], range));
  const rangeSelections = leafSelections.filter(({ blocks }) => blocks !== 'all' && blocks.some(containsPort));
  const matchingSelections =
    rangeSelections.length > 0 ? rangeSelections : leafSelections.filter(({ blocks }) => blocks === 'all');
  const override = overrides.get(`${leaf} ${formatPortName(port)}`);
  const [dn, conflictingDn] =
    override === undefined ? new Set(matchingSelections.map(({ group }) => group)) : [override];
  if (dn === undefined) return 'none';
  const group = groups.get(dn);
  if (!group || conflictingDn !== undefined) return 'unclear';
  return group.kind !== 'single ports' && overrides.has(group.name) ? 'unclear' : group;
}
