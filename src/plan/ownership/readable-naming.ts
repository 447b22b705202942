// Under `naming: readable`, an EPG has one NAD per namespace for all its bindings on the same VLAN.
import { getMonitoredAaeps } from '../../model/monitor.ts';
import { getAnnotatedVlan, getNadVlan } from '../../model/nad-vlan.ts';
import { parseCustomName, isHashedName, type ManagedNad, buildNadKey } from '../../model/nad.ts';
import { EMPTY_LIST } from '../../model/order.ts';
import { type Candidates, includesNamespace, canShareNads } from '../candidates.ts';
import type { PlanMemo } from '../memo.ts';
import type { PlanInput } from '../types.ts';
import type { Assignment, SharedNad } from './assignments.ts';
import { getHashedName, getReadableName } from './names.ts';
import type { Rebinds } from './rebind.ts';

interface Context {
  input: PlanInput;
  unreadAaeps: readonly string[];
  rebinds: Rebinds;
  memo: PlanMemo;
  /** Maps the key of each new NAD in this plan to its EPG. */
  claimedKeys: Map<string, string>;
}

/** What a binding gets in a namespace where it has no NAD: a new NAD, or another binding's. */
type NadAllocation = { assignment: Assignment; namespace: string } & (
  { name: string } | { nad: SharedNad['nad']; provider?: Assignment }
);

type ServingNad = { nad: NonNullable<SharedNad['nad']>; provider?: Assignment };

/** Converts `hashedAssignments`, which assume hashed naming, to the monitor's naming mode. */
export function applyNaming(
  input: PlanInput,
  { unreadAaeps }: Candidates,
  rebinds: Rebinds,
  hashedAssignments: readonly Assignment[],
  memo: PlanMemo,
): readonly Assignment[] {
  if (!canShareNads(input) || hashedAssignments.every(({ missingNamespaces }) => missingNamespaces.length === 0))
    return hashedAssignments;
  const context: Context = { input, unreadAaeps, rebinds, memo, claimedKeys: new Map() };
  const getAaepIndex = ({ candidate }: Assignment): number =>
    getMonitoredAaeps(input.monitor).indexOf(candidate.binding.aaep);
  const renamed = new Map<Assignment, Assignment>();
  for (const siblings of Map.groupBy(hashedAssignments, ({ candidate }) => candidate.binding.epg).values()) {
    if (siblings.every(({ missingNamespaces }) => missingNamespaces.length === 0)) continue;
    siblings.sort((a, b) => getAaepIndex(a) - getAaepIndex(b));
    const allocations = siblings[0]!.candidate.allowedNamespaces.flatMap((namespace) =>
      allocateNads(context, namespace, siblings),
    );
    for (const sibling of siblings) renamed.set(sibling, applyAllocations(sibling, allocations));
  }
  return hashedAssignments.map((assignment) => renamed.get(assignment) ?? assignment);
}

function applyAllocations(assignment: Assignment, allocations: readonly NadAllocation[]): Assignment {
  const created = allocations
    .filter((allocation) => 'name' in allocation)
    .filter((allocation) => allocation.assignment === assignment);
  const sharing = allocations.filter((allocation) => 'nad' in allocation);
  const served = sharing
    .filter(({ provider }) => provider === assignment)
    .map((allocation) => allocation.assignment.candidate);
  return {
    ...assignment,
    missingNamespaces: created.map(({ namespace }) => namespace),
    missingNames: created.map(({ name }) => name),
    sharedNads: sharing.filter((allocation) => allocation.assignment === assignment),
    alsoServes: served.length > 1 ? [...new Set(served)] : served,
  };
}

/** Maps each VLAN to the NAD that serves, or is about to serve, the EPG's bindings on it in one namespace. */
function indexServingNads(
  { unreadAaeps, rebinds }: Context,
  namespaceNads: readonly ManagedNad[],
  siblings: readonly Assignment[],
): Map<number | undefined, ServingNad> {
  const servingByVlan = new Map<number | undefined, ServingNad>();
  for (const nad of namespaceNads) {
    const [{ name, owner }, rebind] = [nad, rebinds.get(nad)];
    if (unreadAaeps.includes(owner.aaep)) servingByVlan.set(getAnnotatedVlan(nad), { nad: { aaep: owner.aaep, name } });
    if (rebind?.timing === 'after-delay')
      servingByVlan.set(rebind.target.vlan, {
        nad: { aaep: owner.aaep, name, isOnOtherVlan: getNadVlan(nad) !== rebind.target.vlan },
      });
  }
  for (const provider of siblings.toReversed()) {
    const name = provider.nads.find((nad) => namespaceNads.includes(nad))?.name;
    if (name) servingByVlan.set(provider.vlan, { nad: { aaep: provider.candidate.binding.aaep, name }, provider });
  }
  return servingByVlan;
}

function allocateNads(context: Context, namespace: string, siblings: readonly Assignment[]): readonly NadAllocation[] {
  const siblingsWithoutNad = siblings.filter(({ nads }) => !includesNamespace(nads, namespace));
  if (siblingsWithoutNad.length === 0) return EMPTY_LIST;
  const { epgNads, binding } = siblings[0]!.candidate;
  const namespaceNads = epgNads.filter((nad) => nad.namespace === namespace);
  const servingByVlan = indexServingNads(context, namespaceNads, siblings);
  // A new NAD's binding and name depend on the VLANs of the EPG's bindings that already have NADs.
  const hasUnreadAaep = epgNads.some(({ owner }) => context.unreadAaeps.includes(owner.aaep));
  // Bindings with NADs in other namespaces come first, so that one binding owns all the NADs of a VLAN.
  siblingsWithoutNad.sort((a, b) => Number(b.nads.length > 0) - Number(a.nads.length > 0));
  return siblingsWithoutNad.map((sibling): NadAllocation => {
    const servingNad = servingByVlan.get(sibling.vlan);
    if (servingNad || hasUnreadAaep)
      return { assignment: sibling, namespace, nad: servingNad?.nad, provider: servingNad?.provider };
    const name = chooseNadName(context, namespace, sibling, siblings, namespaceNads);
    const key = buildNadKey(namespace, name);
    if (!context.claimedKeys.has(key)) context.claimedKeys.set(key, binding.epg);
    servingByVlan.set(sibling.vlan, { nad: { aaep: sibling.candidate.binding.aaep, name }, provider: sibling });
    return { assignment: sibling, namespace, name };
  });
}

/** The readable name is assigned to the VLAN that already has it, else to that of the monitor's first AAEP. */
function chooseNadName(
  { input, memo, claimedKeys }: Context,
  namespace: string,
  { candidate, vlan }: Assignment,
  siblings: readonly Assignment[],
  namespaceNads: readonly ManagedNad[],
): string {
  const { binding } = candidate;
  const readableName = getReadableName(memo, candidate);
  const primary = siblings.find(({ nads }) => nads.some(({ name }) => !isHashedName(name))) ?? siblings[0];
  if (primary?.vlan !== vlan || namespaceNads.some(({ name }) => name === readableName))
    return getHashedName(memo, binding);
  const key = buildNadKey(namespace, readableName);
  const owningEpg = input.nads.get(key)?.owner?.epg ?? claimedKeys.get(key) ?? binding.epg;
  // On a collision, a custom name is reported as `NameTaken`, and a default name falls back to the hashed name.
  const shouldUseHashedName = owningEpg !== binding.epg && !hasCustomName(candidate);
  return shouldUseHashedName ? getHashedName(memo, binding) : readableName;
}

const hasCustomName = ({ epg }: Assignment['candidate']): boolean =>
  epg?.isVisible === true && parseCustomName(epg.customName) !== undefined;
