// Chooses the mode of a node's bond.
import type { Bond } from '../../../checks/node/graph.ts';
import { getCompatibleBondModes, isAggregatingMode } from '../../../checks/racks/bond-modes.ts';
import { type Cable, hasPolicyGroup } from '../../../checks/racks/cabling.ts';
import { describePolicyGroup, formatPortNames } from '../../../model/findings/racks.ts';
import { formatList } from '../../../model/list.ts';
import type { PolicyGroup } from '../../../model/rack-ports.ts';
import { LLDP_REMEDIATION, PORTS_REMEDIATION, SkipNodeError } from './skip-node-error.ts';

/** Requires no configuration on the switch, so it is safe wherever the ports end. */
const DEFAULT_MODE = 'active-backup';

const describePolicyGroups = (groups: readonly PolicyGroup[]): string => formatList(groups.map(describePolicyGroup));

function getPreferredMode(groups: readonly PolicyGroup[]): string {
  const [mode = DEFAULT_MODE, otherMode] = new Set(groups.map((group) => getCompatibleBondModes(group)?.[0]));
  if (!otherMode) return mode;
  throw new SkipNodeError(
    `Its ports' policy groups need different bonds: ${describePolicyGroups(groups)}. ${PORTS_REMEDIATION}`,
  );
}

/** Only the policy groups that LLDP shows count: a port with no leaf as its neighbor may end on a blade switch. */
export function chooseBondMode(
  cables: readonly Cable[],
  { requestedMode, existingBond }: { requestedMode: string | undefined; existingBond: Bond | undefined },
): string {
  const groups = [...new Set(cables.filter(hasPolicyGroup).map(({ group }) => group))];
  const listIncompatibleGroups = (mode: string): PolicyGroup[] =>
    groups.filter((group) => getCompatibleBondModes(group)?.includes(mode) === false);
  if (requestedMode) {
    const incompatibleGroups = listIncompatibleGroups(requestedMode);
    if (incompatibleGroups.length === 0) return requestedMode;
    throw new SkipNodeError(
      `--bond-mode ${requestedMode} is incompatible with policy group ${describePolicyGroups(incompatibleGroups)}.`,
    );
  }
  const groupWithoutMode = groups.find((group) => !getCompatibleBondModes(group));
  if (groupWithoutMode)
    throw new SkipNodeError(
      `The port channel mode of policy group ${groupWithoutMode.name} is not visible in APIC. Pass --bond-mode.`,
    );
  if (existingBond?.mode && listIncompatibleGroups(existingBond.mode).length === 0) return existingBond.mode;
  const mode = getPreferredMode(groups);
  const unverifiedCables = cables.filter((cable) => !hasPolicyGroup(cable));
  if (isAggregatingMode(mode) && unverifiedCables.length > 0)
    throw new SkipNodeError(
      `Policy group ${describePolicyGroups(groups)} needs the mode ${mode}, but LLDP does not show ${formatPortNames(unverifiedCables)} in it. ${LLDP_REMEDIATION} Or pass --bond-mode.`,
    );
  return mode;
}
