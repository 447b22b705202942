import { isDangling, parseEncapVlan } from '../../model/fabric.ts';
import { isFenced } from '../../model/fence.ts';
import type { Finding } from '../../model/findings/finding.ts';
import { isManaged, getSyncState } from '../../model/nad.ts';
import type { Observation } from '../../model/observation/observation.ts';
import { getReadValue } from '../../model/read.ts';
import { findUntrunkedVlans } from '../node/frames.ts';
import type { NodeGraph } from '../node/graph.ts';
import { getNodeRequirements } from '../node/evaluate.ts';
import { type NodeNetwork, findUplinks } from '../node/uplinks.ts';

/** The VLANs that NADs use on one bridge or localnet, in ascending order. */
export interface UsedVlans {
  network: NodeNetwork;
  vlans: number[];
}

/** Lists the VLANs of in-sync NADs on `aaep`. If `aaep` is undefined, any VM can run on the node, so all VLANs are listed. */
export function listUsedVlans(
  { nads, fabric }: Pick<Observation, 'nads' | 'fabric'>,
  aaep: string | undefined,
): UsedVlans[] {
  const view = aaep === undefined ? undefined : getReadValue(fabric)?.aaeps.get(aaep);
  const bindings = view?.isVisible ? view.bindings.filter((binding) => !isDangling(binding)) : [];
  const boundKeys = new Set(bindings.map(({ epg, encap }) => `${parseEncapVlan(encap)} ${epg}`));
  const uses = [...(getReadValue(nads)?.byKey.values() ?? [])].filter(isManaged).flatMap((nad) => {
    const requirements = getSyncState(nad) === 'in-sync' && !isFenced(nad) ? getNodeRequirements(nad) : undefined;
    if (requirements?.vlan === undefined) return [];
    const isOnAaep =
      aaep === undefined || nad.owner.aaep === aaep || boundKeys.has(`${requirements.vlan} ${nad.owner.epg}`);
    return isOnAaep ? [{ network: requirements, vlan: requirements.vlan }] : [];
  });
  return [...Map.groupBy(uses, ({ network }) => `${network.type} ${network.name}`).values()].map((networkUses) => ({
    network: networkUses[0]!.network,
    vlans: [...new Set(networkUses.map(({ vlan }) => vlan))].sort((a, b) => a - b),
  }));
}

/** Returns one finding per bridge or localnet whose uplink does not trunk all its VLANs. Skips those without an uplink. */
export function checkTrunkedVlans(graph: NodeGraph, usedVlanSets: readonly UsedVlans[]): Finding<'VlanNotTrunked'>[] {
  return usedVlanSets.flatMap(({ network, vlans }) => {
    const uplinks = findUplinks(graph, network);
    const untrunkedVlans = uplinks.length > 0 ? findUntrunkedVlans(graph, uplinks, vlans) : [];
    return untrunkedVlans.length > 0
      ? { reason: 'VlanNotTrunked', type: network.type, name: network.name, untrunkedVlans }
      : [];
  });
}
