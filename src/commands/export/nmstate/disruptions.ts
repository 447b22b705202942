// Finds the changes of a policy that can interrupt a node's existing traffic. Each requires `--node`.
import { formatList } from '../../../model/list.ts';
import { formatNumberRanges, listVlansInRange } from '../../../model/vlan-use.ts';
import type { NodeLayout } from './policy.ts';
import type { PortUses } from './port-uses.ts';
import type { TrunkRequirements } from './requirements.ts';

// Each function returns predicates that complete the sentence "The policy ...".

function listBondChanges({ existingBond, replacedBonds, bond, mode, ports }: NodeLayout): string[] {
  const changes = replacedBonds.map((name) => `replaces ${name} with ${bond}`);
  if (existingBond?.name !== bond) return changes;
  const { mode: currentMode = 'an unknown one', members = [] } = existingBond;
  if (currentMode !== mode) changes.push(`changes the mode of ${bond} from ${currentMode} to ${mode}`);
  if (new Set(members).symmetricDifference(new Set(ports)).size > 0)
    changes.push(`changes the ports of ${bond} from ${formatList(members)} to ${formatList(ports)}`);
  return changes;
}

function listBridgeChanges(uses: PortUses, { bond, ports, replacedBonds }: NodeLayout): string[] {
  const bridges = new Set(ports.flatMap((port) => uses.findBridge(port) ?? []));
  return [
    ...[...bridges]
      .filter((bridge) => bridge !== uses.targetBridge)
      .map(({ name }) => `removes the uplink from bridge ${name}, which no NAD uses`),
    ...uses.targetUplinks
      .filter(({ name }) => name !== bond && !replacedBonds.includes(name))
      .map(({ name }) => `replaces the bridge's uplink ${name} with ${bond}`),
  ];
}

function listTrunkChanges(
  { targetUplinks }: PortUses,
  { vlans }: NodeLayout,
  requirements: TrunkRequirements,
): string[] {
  const currentVlans = targetUplinks.flatMap(({ trunk = [] }) => trunk.flatMap((range) => listVlansInRange(...range)));
  const removedVlans = new Set(currentVlans).difference(new Set(vlans));
  const changes = targetUplinks.flatMap(({ name, untagged }) =>
    untagged === undefined ? [] : `stops sending VLAN ${untagged} untagged on ${name}`,
  );
  // A bridge port with no VLAN settings passes untagged frames, and an explicit trunk does not.
  if (requirements.untaggedNad && targetUplinks.some(({ hasVlanSettings }) => !hasVlanSettings))
    changes.push(`drops the untagged frames of NAD ${requirements.untaggedNad}`);
  if (removedVlans.size === 0) return changes;
  const removedUses = requirements.unmanagedUses.filter(({ vlan }) => removedVlans.has(vlan));
  const descriptions = [...new Set(removedUses.map(({ description }) => description))];
  const ranges = formatNumberRanges([...removedVlans].sort((a, b) => a - b));
  return [
    ...changes,
    `removes VLAN ${ranges} from the trunk${descriptions.length > 0 ? ` (used by ${formatList(descriptions)})` : ''}`,
  ];
}

export const listDisruptions = (uses: PortUses, layout: NodeLayout, requirements: TrunkRequirements): string[] => [
  ...listBondChanges(layout),
  ...listBridgeChanges(uses, layout),
  ...listTrunkChanges(uses, layout, requirements),
];
