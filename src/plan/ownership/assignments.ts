// Assigns the existing NADs to each desired binding, and names the NADs that it is missing.
import type { ManagedNad } from '../../model/nad.ts';
import { filterOrReuse, EMPTY_LIST } from '../../model/order.ts';
import { findCandidate, type Candidates } from '../candidates.ts';
import type { PlanMemo } from '../memo.ts';
import type { Candidate, PlanInput } from '../types.ts';
import { isBindingDesired, type OwnershipEvaluation } from './evaluate.ts';
import { getHashedName, isReclaimable } from './names.ts';
import type { Rebinds, RebindTarget } from './rebind.ts';

/** A namespace in which another binding's NAD also serves this binding. */
export interface SharedNad {
  namespace: string;
  /** `undefined` while the AAEP of a NAD that may serve this binding is unread. */
  nad?: { aaep: string; name: string; isOnOtherVlan?: boolean };
}

/** The desired NADs of one binding that owns its VLAN. */
export interface Assignment {
  candidate: Candidate;
  vlan: number;
  /** The existing NADs: the binding's own, then those that are rebound to it in this plan. */
  nads: readonly ManagedNad[];
  /** The namespaces in which a NAD must be created. `missingNames` has the NAD name for each, by index. */
  missingNamespaces: readonly string[];
  missingNames: readonly string[];
  sharedNads: readonly SharedNad[];
  /** The EPG's other bindings that these NADs also serve, in any namespace. */
  alsoServes: readonly Candidate[];
}

/** Assumes hashed naming, where each binding has a NAD with its hashed name in each of its namespaces. */
export function assignNads(
  input: PlanInput,
  candidates: Candidates,
  evaluation: OwnershipEvaluation,
  rebinds: Rebinds,
  memo: PlanMemo,
): Assignment[] {
  const incomingNads = Map.groupBy(rebinds.keys(), (nad) =>
    rebinds.get(nad)?.timing === 'now' ? rebinds.get(nad)?.target : undefined,
  );
  const outgoingNads = Map.groupBy(rebinds.keys(), ({ owner }) => findCandidate(candidates, owner));
  const assignments: Assignment[] = [];
  candidates.items.forEach((candidate) => {
    if (isBindingDesired(input, evaluation, candidate))
      assignments.push(
        buildAssignment(
          candidate,
          outgoingNads.get(candidate) ?? EMPTY_LIST,
          incomingNads.get(candidate) ?? EMPTY_LIST,
          memo,
        ),
      );
  });
  return assignments;
}

function buildAssignment(
  candidate: RebindTarget,
  outgoingNads: readonly ManagedNad[],
  incomingNads: readonly ManagedNad[],
  memo: PlanMemo,
): Assignment {
  const { binding, vlan, allowedNamespaces } = candidate;
  const ownNads = filterOrReuse(
    candidate.nads,
    (nad) => allowedNamespaces.includes(nad.namespace) && !outgoingNads.includes(nad),
  );
  const nads = incomingNads.length > 0 ? [...ownNads, ...incomingNads] : ownNads;
  const isMissing = (namespace: string): boolean =>
    !nads.some((nad) => nad.namespace === namespace && !isReclaimable(memo, nad, binding));
  const missingNamespaces = allowedNamespaces.some(isMissing)
    ? filterOrReuse(allowedNamespaces, isMissing)
    : EMPTY_LIST;
  const missingNames =
    missingNamespaces.length > 0 ? missingNamespaces.map(() => getHashedName(memo, binding)) : EMPTY_LIST;
  return { candidate, vlan, nads, missingNamespaces, missingNames, sharedNads: EMPTY_LIST, alsoServes: EMPTY_LIST };
}
