// The one decision on where a NAD's workloads may start: claims -> VLAN owners -> eligible nodes -> restriction.
import type { Claim, ClaimRequests } from '../../model/claims.ts';
import type { FabricReads } from '../../model/fabric.ts';
import { getNadVlan } from '../../model/nad-vlan.ts';
import type { NodeChange } from '../../model/racks.ts';
import type { PlanMemo } from '../memo.ts';
import { planNodeChanges } from '../placement/node-changes.ts';
import { type NadPlacement, Placer, type PlacementTarget } from '../placement/placement.ts';
import { findStaleReads, mergeReads } from '../reads.ts';
import type { PlanInput } from '../types.ts';
import {
  type Eligibility,
  type EligibilityContext,
  type EligibleNodes,
  getEligibleNodes,
  UNKNOWN_NODES,
} from './eligibility.ts';
import { isUsableOn, type RestrictionRequest, type StoredRestriction, toStoredRestriction } from './request.ts';
import { isLoadingOwners, listFenceReads, listLiftReads, needsPathClaims } from './required-reads.ts';
import { VlanOwners } from './vlan-owners.ts';

/** The fence, label and placement that a NAD gets in this plan. */
export interface Restriction extends StoredRestriction, NadPlacement {
  vlan: number;
  /** Another owner of `vlan`, if one is known. */
  conflict: Claim | undefined;
  /** Whether a successor owns `vlan` instead of the NAD's EPG. */
  hasSuccessor: boolean;
  /** The reads that are required before the restriction can change. */
  reads?: FabricReads | undefined;
}

interface Subject {
  request: RestrictionRequest;
  stored: StoredRestriction | undefined;
  eligibility: Eligibility;
}

const FENCED: EligibleNodes = { state: 'fenced' };
const NO_OWNERS: Eligibility = { nodes: UNKNOWN_NODES, conflicts: [], successors: [], unconfirmedEpgs: [] };

/** Decides each NAD's restriction, and collects what the decisions require. Each plan uses its own instance. */
export class Restrictor {
  readonly vlanOwners: VlanOwners;
  readonly placer: Placer;
  readonly claimRequests = {
    trackedVlans: new Set<number>(),
    outgoingVlans: new Set<number>(),
    confirmVlans: new Set<number>(),
  } satisfies ClaimRequests;
  /** Whether a restriction was left undecided because a first read is in progress. */
  isAwaitingOwners = false;
  readonly #planInput: PlanInput;
  readonly #context: EligibilityContext;
  readonly #isLoading: boolean;

  constructor(planInput: PlanInput, memo: PlanMemo) {
    const { monitor, racks } = (this.#planInput = planInput);
    // Unparsable `nodes` rules could select any node.
    const hasInvalidRules = racks?.state === 'read' && monitor.kind === 'present' && monitor.nodes === 'unreadable';
    const input: PlanInput = hasInvalidRules ? { ...planInput, racks: { state: 'unread' } } : planInput;
    this.vlanOwners = new VlanOwners(input, memo);
    this.#context = { input, vlanOwners: this.vlanOwners };
    this.placer = new Placer(input);
    this.#isLoading = isLoadingOwners(this.#context);
  }

  /** Computes the node writes for the restrictions that were planned so far. */
  planNodeChanges(): NodeChange[] {
    const { monitor, nads, racks } = this.#planInput;
    if (racks?.state !== 'read') return [];
    return planNodeChanges({ monitor, nodes: racks.nodes, nads, desired: this.placer.desiredPlacements });
  }

  planRestriction(request: RestrictionRequest): Restriction {
    const { nad, unfencedNad, vlan } = request;
    const stored =
      nad && getNadVlan(nad) === vlan ? toStoredRestriction(nad, this.placer.getPlacement(unfencedNad)) : undefined;
    if (this.vlanOwners.monitoredAaeps.length === 0)
      return this.#resolve({ request, stored, eligibility: NO_OWNERS }, UNKNOWN_NODES);

    const eligibility = getEligibleNodes(this.#context, request, stored);
    const subject = { request, stored, eligibility };
    const isTracked = this.#requestPathClaims(subject);
    if (this.#isLoading || (isTracked && this.#context.input.claims?.pathsByVlan.has(vlan) === false)) {
      this.isAwaitingOwners = true;
      return { ...this.#resolve(subject, UNKNOWN_NODES), mustWait: !stored, isEnforced: undefined };
    }

    const restriction = this.#resolve(subject, eligibility.nodes);
    if (!stored) return restriction;
    const confirmed = this.#requireFreshReads(subject, stored, restriction);
    const epgs = eligibility.unconfirmedEpgs;
    const epgReads = epgs.length > 0 ? findStaleReads(this.#context.input.fresh, { epgs }) : undefined;
    return epgReads ? { ...confirmed, reads: mergeReads([confirmed.reads, epgReads]) } : confirmed;
  }

  /** Returns whether the NAD waits for the paths of its VLAN. An uncontested VLAN change requires no read. */
  #requestPathClaims({ request, eligibility }: Subject): boolean {
    if (!needsPathClaims(this.#context, request, eligibility)) return false;
    const isTracked = !request.isLeavingVlan || eligibility.conflicts.length > 0;
    this.claimRequests[isTracked ? 'trackedVlans' : 'outgoingVlans'].add(request.vlan);
    return isTracked;
  }

  /** Returns `restriction` if the reads that it depends on are fresh, else one that lifts nothing and sets no fence. */
  #requireFreshReads(subject: Subject, stored: StoredRestriction, restriction: Restriction): Restriction {
    const { request, eligibility } = subject;
    const { fresh, claims } = this.#context.input;
    if (restriction.isFenced && !stored.isFenced && restriction.conflict) {
      const reads = findStaleReads(fresh, listFenceReads(this.#context, request, restriction.conflict));
      return reads ? { ...this.#resolve(subject, UNKNOWN_NODES), reads } : restriction;
    }
    const liftReads = listLiftReads(this.#context, eligibility, stored, restriction);
    if (!liftReads) return restriction;
    this.claimRequests.trackedVlans.add(request.vlan);
    const reads = findStaleReads(fresh, liftReads);
    const areClaimsFresh = claims?.freshVlans.has(request.vlan) ?? true;
    if (!reads && areClaimsFresh) return restriction;
    if (!areClaimsFresh && !this.#isDeferred(request)) this.claimRequests.confirmVlans.add(request.vlan);
    return { ...this.#resolve(subject, this.#intersect(eligibility.nodes, stored)), reads };
  }

  #isDeferred({ nad }: RestrictionRequest): boolean {
    const { monitor, isDeferred } = this.#context.input;
    return (monitor.kind === 'present' && monitor.paused) || (nad !== undefined && isDeferred?.(nad.key) === true);
  }

  /** A contested NAD loses AAEPs immediately, even while it waits to gain others. */
  #intersect(nodes: EligibleNodes, stored: StoredRestriction): EligibleNodes {
    if (nodes.state !== 'placed' || !nodes.isContested || stored.isFenced) return UNKNOWN_NODES;
    const { monitoredAaeps } = this.vlanOwners;
    return { ...nodes, aaeps: nodes.aaeps.filter((aaep) => isUsableOn(stored, aaep, monitoredAaeps)) };
  }

  #resolve(subject: Subject, nodes: EligibleNodes): Restriction {
    const { request, stored, eligibility } = subject;
    const { conflicts } = eligibility;
    const isKept = nodes.state === 'unknown';
    const isFenced = isKept ? stored?.isFenced === true : nodes.state === 'fenced';
    const isContested = isKept ? stored?.isLabelled === true : nodes.state === 'placed' && nodes.isContested;
    const placement = this.placer.computePlacement({
      nad: request.unfencedNad,
      resource: request.resource,
      target: isFenced ? 'nowhere' : toPlacementTarget(nodes, conflicts),
      isNew: !stored || stored.isFenced,
    });
    // A stored NAD whose placement cannot be written yet is fenced meanwhile.
    if (placement.mustWait && stored) return this.#resolve(subject, FENCED);
    return {
      vlan: request.vlan,
      isFenced,
      isLabelled: isFenced || isContested,
      conflict: conflicts[0],
      hasSuccessor: eligibility.successors.length > 0,
      ...placement,
    };
  }
}

function toPlacementTarget(nodes: EligibleNodes, conflicts: readonly Claim[]): PlacementTarget {
  if (nodes.state !== 'placed') return nodes.state === 'unrestricted' ? 'everywhere' : 'unchanged';
  return { aaeps: nodes.aaeps, isExclusive: nodes.isContested, conflictAaeps: conflicts.map(({ aaep }) => aaep) };
}
