import type { PolicyGroup } from '../../model/rack-ports.ts';

/** `lacp` and `balance-tcp` are Open vSwitch's names for LACP. */
const LACP_MODES = ['802.3ad', 'lacp', 'balance-tcp'] as const;
const STATIC_MODES = ['balance-xor'] as const;
const SWITCH_INDEPENDENT_MODES = ['active-backup', 'balance-slb'] as const;

const BOND_MODES_BY_PORT_CHANNEL_MODE: Readonly<Record<string, readonly [string, ...string[]]>> = {
  active: LACP_MODES,
  passive: LACP_MODES,
  off: STATIC_MODES,
  'mac-pin': SWITCH_INDEPENDENT_MODES,
  'mac-pin-nicload': SWITCH_INDEPENDENT_MODES,
  'explicit-failover': SWITCH_INDEPENDENT_MODES,
};

/** Returns the bond modes compatible with a policy group, preferred mode first; undefined if its mode is not visible. */
export function getCompatibleBondModes({
  kind,
  lacpMode = '',
}: PolicyGroup): readonly [string, ...string[]] | undefined {
  if (kind === 'single ports') return SWITCH_INDEPENDENT_MODES;
  return Object.hasOwn(BOND_MODES_BY_PORT_CHANNEL_MODE, lacpMode)
    ? BOND_MODES_BY_PORT_CHANNEL_MODE[lacpMode]
    : undefined;
}

/** Whether a bond in `mode` requires link aggregation on the switch. */
export const isAggregatingMode = (mode: string): boolean =>
  ![...SWITCH_INDEPENDENT_MODES, 'balance-tlb', 'balance-alb'].includes(mode);

/** Whether the leaf suspends a port in `group` that does not run LACP. */
export const needsLacp = (group: PolicyGroup): boolean => getCompatibleBondModes(group) === LACP_MODES;
