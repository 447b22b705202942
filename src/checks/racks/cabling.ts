// Evaluates the cabling of one uplink, and whether its bond mode is compatible with the leaf ports.
import type { NodeReason } from '../../model/check-reasons.ts';
import type { Finding } from '../../model/findings/finding.ts';
import type { LeafPort, PolicyGroup } from '../../model/rack-ports.ts';
import type { Bond, Interface } from '../node/graph.ts';
import { isAggregatingMode, getCompatibleBondModes, needsLacp } from './bond-modes.ts';
import { type PolicyGroupLookup, type LldpPeer, getLldpPeer, isLeafPort } from './cables.ts';

/** A node's physical port and its remote end. */
export interface Cable {
  port: Interface;
  lldpPeer: LldpPeer;
  group: ReturnType<PolicyGroupLookup>;
}

export type GroupedCable = Cable & { lldpPeer: LeafPort; group: PolicyGroup };

export function resolveCable(port: Interface, getPolicyGroup: PolicyGroupLookup): Cable {
  const lldpPeer = getLldpPeer(port);
  return { port, lldpPeer, group: isLeafPort(lldpPeer) ? getPolicyGroup(lldpPeer) : undefined };
}

export const hasPolicyGroup = (cable: Cable): cable is GroupedCable => typeof cable.group === 'object';

export type CablingFault = Finding<NodeReason> & {
  /** The cables that are connected to the wrong leaf port. */
  miscabled?: readonly Cable[];
  /** The cables that the finding describes, if that is a superset of `miscabled`. */
  describedCables?: readonly Cable[];
};

/** Whether the leaves' configuration of these ports is inconsistent with one bond in `mode`. */
export function isBondSplit(cables: readonly GroupedCable[], mode: string | undefined): boolean {
  const countDistinct = (getKey: (cable: GroupedCable) => unknown): number => new Set(cables.map(getKey)).size;
  if (countDistinct(({ group }) => group.aaep) > 1) return true;
  // If `mode` is unknown, use the preferred modes of the policy groups.
  const preferredModes = cables.map(({ group }) => getCompatibleBondModes(group)?.[0]);
  if (!(mode ? [mode] : preferredModes).some((candidate) => candidate !== undefined && isAggregatingMode(candidate)))
    return false;
  // Unlike a vPC, one port channel group on two leaves makes two port channels.
  return (
    countDistinct(({ group, lldpPeer }) => `${group.dn} ${group.kind === 'port channel' ? lldpPeer.leaf : ''}`) > 1
  );
}

export function evaluateCabling(cables: readonly Cable[], bond: Bond | undefined): CablingFault | undefined {
  const groupedCables = cables.filter(hasPolicyGroup);
  const ungroupedCables = cables.filter(({ group }) => group === 'none');
  if (ungroupedCables.length > 0)
    return {
      reason: 'Miscabled',
      variant: 'no-policy-group',
      cables,
      miscabled: ungroupedCables,
      describedCables: cables,
    };
  if (bond && isBondSplit(groupedCables, bond.mode))
    return {
      reason: 'Miscabled',
      variant: 'split-bond',
      bond: bond.name,
      cables: groupedCables,
      miscabled: groupedCables,
    };
  for (const { group, port } of groupedCables) {
    const modes = getCompatibleBondModes(group);
    if (!modes || (bond ? !bond.mode || modes.includes(bond.mode) : !needsLacp(group))) continue;
    return { reason: 'BondModeMismatch', bond, port: port.name, group, requiredMode: modes[0] };
  }
  return undefined;
}
