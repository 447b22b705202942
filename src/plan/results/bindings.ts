// Builds the result for each binding in each of its namespaces.
import type { Binding } from '../../model/fabric.ts';
import type { Finding } from '../../model/findings/finding.ts';
import { buildNadKey } from '../../model/nad.ts';
import { EMPTY_LIST } from '../../model/order.ts';
import { getAllowRules, findCandidate, type Candidates, isNamespaceActive, includesNamespace } from '../candidates.ts';
import type { DesiredState } from '../desired/desired.ts';
import type { Assignment } from '../ownership/assignments.ts';
import type { VlanReservation } from '../ownership/reservations.ts';
import { getSelectedCandidate } from '../ownership/evaluate.ts';
import type { Ownership } from '../ownership/ownership.ts';
import { ProblemReport } from '../problems.ts';
import type { BindingResult, Candidate, NamespaceResult, PlanInput } from '../types.ts';

function findBlocker(
  input: PlanInput,
  candidate: Candidate,
  vlanOwner: Binding | undefined,
  namespace: string,
): Finding | undefined {
  const { binding, vlan, allowedNamespaces } = candidate;
  const namespaceState = input.namespaces.get(namespace);
  if (namespaceState?.phase !== 'active')
    return { reason: 'NamespaceMissing', namespace, phase: namespaceState?.phase };
  if (!allowedNamespaces.includes(namespace))
    return getAllowRules(input.monitor) === 'unreadable'
      ? { reason: 'InvalidMonitor', field: 'allow' }
      : { reason: 'NamespaceNotAllowed', epg: binding.epg, namespace };
  if (vlan === undefined) return { reason: 'InvalidVlan', encap: binding.encap };
  if (vlan === input.rules.kubeapiVlan) return { reason: 'AaepEpgAttachedWithVlanInUse', vlan };
  return vlanOwner && vlanOwner !== binding
    ? { reason: 'AaepEpgAttachedWithOverlappingVlan', vlan, vlanOwner }
    : undefined;
}

/** Lists the results for the annotation's items in which the binding gets no NAD. */
function listBlockedNamespaces(
  input: PlanInput,
  candidate: Candidate,
  vlanOwner: Binding | undefined,
): NamespaceResult[] {
  const { valid = EMPTY_LIST, invalid = EMPTY_LIST } = candidate.namespaces ?? {};
  const results = [
    ...valid.flatMap((namespace) => {
      const blocker = findBlocker(input, candidate, vlanOwner, namespace);
      return blocker ? [{ namespace, blocker }] : [];
    }),
    ...invalid.map((item) => ({ namespace: '', blocker: { reason: 'InvalidNamespace', item } as const })),
  ];
  const { truncatedCount } = candidate;
  const last = results.at(-1);
  if (!last || truncatedCount === 0) return results;
  return results.with(-1, { namespace: last.namespace, blocker: { ...last.blocker, truncatedCount } });
}

function buildReservationFinding({ vlan }: Assignment, { nad }: VlanReservation): Finding | undefined {
  return nad && { reason: 'WaitsForNad', variant: 'reserves-vlan', key: nad.key, epg: nad.owner.epg, vlan };
}

/** Collects, for each desired binding, the namespaces in which it has or will have its own NAD. */
function collectOwnResults(
  { reservations }: Ownership,
  { existingNads, newNads }: DesiredState,
): Map<Candidate, NamespaceResult[]> {
  const resultsByCandidate = new Map<Candidate, NamespaceResult[]>();
  const addResult = ({ candidate }: Assignment, result: NamespaceResult): void => {
    const results = resultsByCandidate.get(candidate);
    if (!results) return void resultsByCandidate.set(candidate, [result]);
    // If a binding has several NADs in one namespace, the new NAD or its own NAD is added first and is kept.
    if (!includesNamespace(results, result.namespace)) results.push(result);
  };
  for (const { assignment, namespace, name, blocker } of newNads) addResult(assignment, { namespace, name, blocker });
  for (const { assignment, nad, isRedundant } of existingNads)
    if (!isRedundant) addResult(assignment, { namespace: nad.namespace, name: nad.name });
  for (const [assignment, reservation] of reservations) {
    const { nads, missingNamespaces, vlan } = assignment;
    for (const { namespace, name } of nads)
      addResult(assignment, { namespace, name, blocker: buildReservationFinding(assignment, reservation) });
    for (const namespace of missingNamespaces)
      addResult(assignment, {
        namespace,
        blocker: reservation.nad && {
          reason: 'AaepEpgAttachedWithOverlappingVlan',
          vlan,
          vlanOwner: reservation.nad.owner,
        },
      });
  }
  return resultsByCandidate;
}

function listSharedResults(
  candidates: Candidates,
  ownResults: ReadonlyMap<Candidate, NamespaceResult[]>,
  { candidate, sharedNads, vlan }: Assignment,
): NamespaceResult[] {
  return sharedNads.map(({ namespace, nad }) => {
    if (!nad) return { namespace };
    const { aaep, name } = nad;
    if (nad.isOnOtherVlan) {
      const blocker: Finding = {
        reason: 'WaitsForNad',
        variant: 'rebind',
        key: buildNadKey(namespace, name),
        aaep,
        vlan,
      };
      return { namespace, name, servingAaep: aaep, blocker };
    }
    const servingCandidate = findCandidate(candidates, { aaep, epg: candidate.binding.epg });
    const servingResult =
      servingCandidate && ownResults.get(servingCandidate)?.find((result) => result.namespace === namespace);
    return { namespace, name, ...servingResult, servingAaep: aaep };
  });
}

export function buildBindingResults(
  input: PlanInput,
  candidates: Candidates,
  ownership: Ownership,
  desired: DesiredState,
): BindingResult[] {
  const ownResults = collectOwnResults(ownership, desired);
  const sharingAssignments = new Map(
    ownership.assignments
      .filter(({ sharedNads }) => sharedNads.length > 0)
      .map((assignment) => [assignment.candidate, assignment]),
  );
  return candidates.items.map((candidate) => {
    const { binding, namespaces, allowedNamespaces, vlan } = candidate;
    const vlanOwner = getSelectedCandidate(ownership, binding.aaep, vlan)?.binding;
    const assignment = sharingAssignments.get(candidate);
    const candidateResults = ownResults.get(candidate) ?? EMPTY_LIST;
    const desiredResults = assignment
      ? [...candidateResults, ...listSharedResults(candidates, ownResults, assignment)]
      : candidateResults;
    const isComplete =
      !namespaces ||
      (desiredResults.length > 0 && allowedNamespaces.length === namespaces.valid.length + namespaces.invalid.length);
    return {
      candidate,
      vlanOwner,
      namespaceResults: isComplete
        ? desiredResults
        : [...listBlockedNamespaces(input, candidate, vlanOwner), ...desiredResults],
    };
  });
}

export function reportBindings({ namespaces }: PlanInput, bindingResults: readonly BindingResult[]): ProblemReport[] {
  const reports: ProblemReport[] = [];
  for (const { candidate, namespaceResults } of bindingResults) {
    for (const { namespace, blocker, name } of namespaceResults) {
      if (!blocker) continue;
      // An existing NAD in that namespace is reported by `reportNads`.
      const hasNad = isNamespaceActive(namespaces, namespace) && includesNamespace(candidate.nads, namespace);
      // A problem with the EPG itself is reported once, regardless of the number of its AAEPs.
      if (!hasNad || name !== undefined)
        reports.push(new ProblemReport(candidate.binding, namespace, blocker, 'namespace'));
    }
  }
  return reports;
}
