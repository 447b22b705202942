// Restricts each NAD on the VLAN that it has now, for when it gets no other write or that write must wait.
import type { NadEvent } from '../../model/action.ts';
import { KEY, type ManagedNad, type NadContent } from '../../model/nad.ts';
import { EMPTY_LIST } from '../../model/order.ts';
import { BRIDGE_PREFIX, type Placement } from '../../model/placement.ts';
import { findCandidate, type Candidates, isNamespaceActive } from '../candidates.ts';
import type { DesiredState, ExistingNad } from '../desired/desired.ts';
import { removeFence } from '../kinds/index.ts';
import type { Orphan } from '../orphans/orphans.ts';
import { mayBindingReappear, type Ownership } from '../ownership/ownership.ts';
import { applyRestriction, getFenceEvent } from '../restrictions/content.ts';
import type { RestrictionRequest } from '../restrictions/request.ts';
import type { Restriction, Restrictor } from '../restrictions/restrictor.ts';
import type { PlanInput } from '../types.ts';

export interface FenceDecision {
  /** The stored NAD with `restriction` applied. */
  content: NadContent;
  restriction: Restriction;
  /** Present if the fence is set or lifted. */
  event: NadEvent | undefined;
}

export type FenceDecisions = ReadonlyMap<ManagedNad, FenceDecision>;

interface Context {
  input: PlanInput;
  candidates: Candidates;
  ownership: Ownership;
  restrictor: Restrictor;
}

const isLeavingVlan = ({ nad, content }: ExistingNad): boolean =>
  content !== undefined && content.annotations[KEY.vlan] !== String(nad.link.vlan);

export function planFences(context: Context, orphans: readonly Orphan[], desired: DesiredState): FenceDecisions {
  const { input, ownership } = context;
  // A NAD that only waits for a fast consumer search is about to change its VLAN.
  const needsDecision = ({ nad, content, consumerSearch }: ExistingNad): boolean =>
    content ? content !== nad : !consumerSearch || input.isSearchSlow?.(nad.key) === true;
  const changingNads = desired.existingNads.filter(needsDecision);
  const nadsLeavingVlan = new Set(
    [...changingNads.filter(isLeavingVlan), ...orphans.filter(({ state }) => state === 'due')].map(({ nad }) => nad),
  );
  const nads = [
    ...ownership.unevaluatedNads.filter(({ namespace }) => isNamespaceActive(input.namespaces, namespace)),
    ...orphans.map(({ nad }) => nad),
    ...ownership.reservations.keys().flatMap((assignment) => assignment.nads),
    ...changingNads.map(({ nad }) => nad),
  ];
  const decisions = new Map<ManagedNad, FenceDecision>();
  for (const nad of nads) {
    const { kind, vlan } = nad.link;
    // A config with an unknown kind or no VLAN was edited manually, and attaches no workload to a VLAN.
    if (kind && vlan !== undefined)
      decisions.set(nad, planFence(context, nad, { vlan, isLeavingVlan: nadsLeavingVlan.has(nad) }));
  }
  return decisions;
}

/** Returns the resource that `nad` would reference without placement. */
function getBridgeResource(nad: ManagedNad, placement: Placement | undefined): string | undefined {
  if (placement?.bridge !== undefined) return BRIDGE_PREFIX + placement.bridge;
  const appliedResource = nad.annotations[KEY.appliedResource];
  return appliedResource?.startsWith(BRIDGE_PREFIX) ? appliedResource : undefined;
}

function planFence(
  { input, candidates, ownership, restrictor }: Context,
  nad: ManagedNad,
  { vlan, isLeavingVlan }: Pick<RestrictionRequest, 'vlan' | 'isLeavingVlan'>,
): FenceDecision {
  const { owner, namespace } = nad;
  const unfencedNad = removeFence(nad, input.rules.network);
  const epgNads = findCandidate(candidates, owner)?.epgNads ?? EMPTY_LIST;
  const restriction = restrictor.planRestriction({
    owner,
    namespace,
    vlan,
    isLeavingVlan,
    nad,
    unfencedNad,
    resource: getBridgeResource(unfencedNad, restrictor.placer.getPlacement(unfencedNad)),
    mayBindingReappear: (aaep) => mayBindingReappear(input, ownership, [nad, ...epgNads], aaep),
  });
  const content = applyRestriction(unfencedNad, restriction, nad, input.now);
  return { content, restriction, event: getFenceEvent(nad, restriction) };
}
