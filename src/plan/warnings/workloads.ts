// The warnings about workloads that are not on their EPG's VLAN.
import type { Claim } from '../../model/claims.ts';
import { isDangling } from '../../model/fabric.ts';
import { type PreviousVlans, findPodsOnPreviousVlan, getNadVlan } from '../../model/nad-vlan.ts';
import type { ManagedNad } from '../../model/nad.ts';
import { EMPTY_LIST } from '../../model/order.ts';
import { getNadPlacement, isAaepAdmitted } from '../../model/placement.ts';
import { findCandidate, type Candidates } from '../candidates.ts';
import type { Restriction } from '../restrictions/restrictor.ts';
import type { VlanOwners } from '../restrictions/vlan-owners.ts';
import type { PlanInput } from '../types.ts';
import {
  mergeWarnings,
  toWarningSet,
  NO_WARNINGS,
  type WarningSet,
  toUnknownWarnings,
  type Warning,
} from './warning-set.ts';

export interface WorkloadWarningContext {
  input: PlanInput;
  candidates: Candidates;
  vlanOwners: VlanOwners;
}

export const MAY_BE_REASSIGNED = toUnknownWarnings(['VlanReassigned']);

/** Finds the owner of `vlan` on the first of `aaeps` where it is not `epg`. */
function findOtherOwner(
  vlanOwners: VlanOwners,
  aaeps: readonly string[],
  epg: string,
  vlan: number,
): Claim | undefined {
  const owners = aaeps.map((aaep) => vlanOwners.getVlanOwner(aaep, vlan));
  return owners.filter((owner) => typeof owner === 'object').find(({ claimant }) => claimant !== epg);
}

/** Evaluates a NAD whose VLAN changed while pods were running. `aaeps` are the AAEPs on which the pods may run. */
export function evaluateOldVlans(
  context: WorkloadWarningContext,
  nad: ManagedNad,
  oldVlans: PreviousVlans,
  aaeps: readonly string[],
): WarningSet {
  const usage = context.input.getUsage(nad.key);
  const pods = usage?.kind === 'listed' ? findPodsOnPreviousVlan(oldVlans, usage.consumers) : [];
  if (pods.length === 0) {
    // A search from an earlier reconcile may predate the pods.
    if (usage?.kind === 'listed' && usage.fresh) return NO_WARNINGS;
    return { ...toUnknownWarnings(['WorkloadsOnOldVlan', 'VlanReassigned']), needsConsumers: !usage };
  }
  const { vlanOwners, candidates } = context;
  // The pods of an AAEP that is no longer monitored or visible may be on any rack.
  const podAaeps = aaeps.every((aaep) => candidates.aaeps.has(aaep)) ? aaeps : [...aaeps, ...vlanOwners.aaeps];
  const reassigned = oldVlans.vlans.flatMap((vlan): Warning[] => {
    const newOwner = findOtherOwner(vlanOwners, podAaeps, nad.owner.epg, vlan);
    return newOwner
      ? [{ reason: 'VlanReassigned', variant: 'previous-vlan', vlan, epg: nad.owner.epg, newOwner, consumers: pods }]
      : [];
  });
  const warningSet = toWarningSet([{ reason: 'WorkloadsOnOldVlan', vlans: oldVlans.vlans, pods }, ...reassigned]);
  return candidates.unreadAaeps.length > 0 ? mergeWarnings(warningSet, MAY_BE_REASSIGNED) : warningSet;
}

/** `key` is `undefined` for a NAD that does not exist yet. */
export function buildFenceWarning(
  { input }: WorkloadWarningContext,
  key: string | undefined,
  epg: string,
  { conflict, vlan }: Restriction,
): WarningSet {
  if (!conflict) return MAY_BE_REASSIGNED;
  const usage = key === undefined ? undefined : input.getUsage(key);
  const consumers = usage?.kind === 'listed' ? usage.consumers : EMPTY_LIST;
  const warning: Warning = { reason: 'VlanReassigned', variant: 'fenced', vlan, epg, newOwner: conflict, consumers };
  return { ...toWarningSet([warning]), needsConsumers: key !== undefined && !usage };
}

/** Evaluates an unfenced NAD that is out of sync, or whose VLAN a successor owns. */
export function evaluateVlanReassignment(context: WorkloadWarningContext, nad: ManagedNad): WarningSet {
  const { input, candidates, vlanOwners } = context;
  const unreadWarnings =
    candidates.unreadAaeps.length > 0 && !findCandidate(candidates, nad.owner) ? MAY_BE_REASSIGNED : NO_WARNINGS;
  const vlan = getNadVlan(nad);
  if (vlan === undefined) return unreadWarnings;
  const { aaep, epg } = nad.owner;
  const ownBinding = findCandidate(candidates, nad.owner)?.binding;
  const isUsable = (name: string): boolean => isAaepAdmitted(getNadPlacement(nad), name, vlanOwners.monitoredAaeps);
  // Without its binding, the NAD may be in use on any rack that its placement admits.
  const aaeps = ownBinding && !isDangling(ownBinding) ? [aaep] : [aaep, ...vlanOwners.aaeps.filter(isUsable)];
  const newOwner = findOtherOwner(vlanOwners, aaeps, epg, vlan);
  if (!newOwner) return unreadWarnings;
  const usage = input.getUsage(nad.key);
  const warningSet = usage?.kind === 'listed' ? unreadWarnings : { ...MAY_BE_REASSIGNED, needsConsumers: !usage };
  const consumers = usage?.kind === 'listed' ? usage.consumers : EMPTY_LIST;
  // An unused NAD is reported only if it is not deleted automatically.
  if (consumers.length === 0 && (!usage || input.rules.deletion !== 'manual')) return warningSet;
  const warning: Warning = {
    reason: 'VlanReassigned',
    variant: 'unfenced',
    vlan,
    epg: nad.owner.epg,
    newOwner,
    consumers,
  };
  return mergeWarnings(warningSet, toWarningSet([warning]));
}
