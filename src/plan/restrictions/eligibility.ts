// Derives the nodes on which a NAD's workloads may start from the owners of its VLAN.
import type { Claim } from '../../model/claims.ts';
import { EMPTY_LIST } from '../../model/order.ts';
import type { PlanInput } from '../types.ts';
import { isUsableOn, type RestrictionRequest, type StoredRestriction } from './request.ts';
import { evaluateSuccessor } from './successors.ts';
import type { VlanOwners } from './vlan-owners.ts';

export type EligibleNodes =
  | { state: 'unrestricted' }
  /** The nodes on `aaeps`, and unless the NAD is contested, those on unknown and unmonitored AAEPs. */
  | { state: 'placed'; aaeps: readonly string[]; isContested: boolean }
  | { state: 'fenced' }
  /** The VLAN has no owner on any AAEP. The NAD keeps its placement and needs no fence. */
  | { state: 'vacant' }
  /** An input is unread. The NAD keeps its restriction. */
  | { state: 'unknown' };

export interface Eligibility {
  nodes: EligibleNodes;
  /** The other owners of the VLAN. The one on the NAD's own AAEP is first. */
  conflicts: readonly Claim[];
  /** The DNs of the EPGs that count as the NAD's own. */
  successors: readonly string[];
  /** The DNs of the EPGs that must be read to rule them out as successors. */
  unconfirmedEpgs: readonly string[];
}

export interface EligibilityContext {
  input: PlanInput;
  vlanOwners: VlanOwners;
}

/** The VLAN on one AAEP, relative to one NAD. */
interface AaepState {
  aaep: string;
  state: 'own' | 'other' | 'vacant' | 'unread' | 'invisible';
  claim: Claim | undefined;
  /** Whether the stored NAD lets a workload start there. */
  isUsable: boolean;
}

const UNRESTRICTED: EligibleNodes = { state: 'unrestricted' };
export const UNKNOWN_NODES: EligibleNodes = { state: 'unknown' };

const isUnknown = ({ state }: AaepState): boolean => state === 'unread' || state === 'invisible';

function listAaepStates(
  { input, vlanOwners }: EligibilityContext,
  { owner, vlan }: RestrictionRequest,
  stored: StoredRestriction | undefined,
): AaepState[] {
  // While the nodes are unread, only the placement shows which unmonitored AAEPs they are on.
  const placedAaeps = input.racks?.state === 'unread' ? stored?.placement?.aaeps : undefined;
  const aaeps = placedAaeps ? [...new Set([...vlanOwners.aaeps, ...placedAaeps])].sort() : vlanOwners.aaeps;
  return aaeps.map((aaep) => {
    const vlanOwner = vlanOwners.getVlanOwner(aaep, vlan);
    const isUsable = isUsableOn(stored, aaep, vlanOwners.monitoredAaeps);
    if (typeof vlanOwner === 'string') return { aaep, state: vlanOwner, claim: undefined, isUsable };
    return { aaep, state: vlanOwner.claimant === owner.epg ? 'own' : 'other', claim: vlanOwner, isUsable };
  });
}

/** Updates the `states` in which the other owner is, or may be, a successor. */
function applySuccessors(
  input: PlanInput,
  request: RestrictionRequest,
  stored: StoredRestriction | undefined,
  states: readonly AaepState[],
): Pick<Eligibility, 'successors' | 'unconfirmedEpgs'> {
  const [successors, unconfirmedEpgs]: [string[], string[]] = [[], []];
  // The NAD's own EPG may own the VLAN on an unread AAEP, and then has no successor.
  const hasUnreadAaep = states.some(({ state }) => state === 'unread');
  for (const aaepState of states) {
    const epg = aaepState.claim?.claimant;
    if (epg === undefined) continue;
    const result = evaluateSuccessor(input, request, epg);
    if (result === 'successor' && (aaepState.isUsable || !hasUnreadAaep)) {
      aaepState.state = 'own';
      successors.push(epg);
    } else if (result === 'unconfirmed' && stored?.isFenced === false) {
      aaepState.state = 'unread';
      unconfirmedEpgs.push(epg);
    }
  }
  return { successors, unconfirmedEpgs };
}

/** Whether the EPG may own the VLAN on an unread AAEP: the NAD's own, or one that kept a contested NAD unfenced. */
const mayOwnUnread = (
  { owner }: RestrictionRequest,
  stored: StoredRestriction | undefined,
  states: readonly AaepState[],
): boolean =>
  states.some(
    ({ aaep, state, claim, isUsable }) =>
      state === 'unread' && isUsable && (aaep === owner.aaep || stored?.isLabelled || claim !== undefined),
  );

function selectNodes(
  { input, vlanOwners: { monitoredAaeps } }: EligibilityContext,
  request: RestrictionRequest,
  stored: StoredRestriction | undefined,
  states: readonly AaepState[],
): EligibleNodes {
  const hasConflict = states.some(({ state }) => state === 'other');
  const hasUnknownInput = input.racks?.state === 'unread' || states.some(isUnknown);
  if (!states.some(({ state }) => state === 'own')) {
    if (!hasConflict) return hasUnknownInput ? UNKNOWN_NODES : { state: 'vacant' };
    if (!mayOwnUnread(request, stored, states)) return { state: 'fenced' };
  }
  const wasContested = stored !== undefined && (stored.isFenced || stored.isLabelled);
  const isContested = hasConflict || (hasUnknownInput && wasContested);
  const isEligible = ({ aaep, state, isUsable }: AaepState): boolean => {
    if (state === 'own' || state === 'other') return state === 'own';
    if (state !== 'vacant') return isUsable;
    return !monitoredAaeps.includes(aaep) || (isUsable && request.mayBindingReappear?.(aaep) === true);
  };
  const aaeps = states.filter(isEligible).map(({ aaep }) => aaep);
  if (isContested) return { state: 'placed', aaeps, isContested };
  if (monitoredAaeps.every((aaep) => aaeps.includes(aaep))) return UNRESTRICTED;
  // An uncontested placement admits unmonitored AAEPs anyway, so its resource name does not depend on them.
  const monitored = aaeps.filter((aaep) => monitoredAaeps.includes(aaep));
  return { state: 'placed', aaeps: monitored.length > 0 ? monitored : aaeps, isContested };
}

export function getEligibleNodes(
  context: EligibilityContext,
  request: RestrictionRequest,
  stored: StoredRestriction | undefined,
): Eligibility {
  const states = listAaepStates(context, request, stored);
  const { successors, unconfirmedEpgs } = states.some(({ state }) => state === 'own')
    ? { successors: EMPTY_LIST, unconfirmedEpgs: EMPTY_LIST }
    : applySuccessors(context.input, request, stored, states);
  const conflicts: Claim[] = [];
  for (const { aaep, state, claim } of states)
    if (state === 'other' && claim) conflicts[aaep === request.owner.aaep ? 'unshift' : 'push'](claim);
  return { nodes: selectNodes(context, request, stored, states), conflicts, successors, unconfirmedEpgs };
}
