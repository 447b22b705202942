import { getMonitoredAaeps } from '../model/monitor.ts';
import { planActions, type Decisions } from './actions/actions.ts';
import { collectCandidates } from './candidates.ts';
import { buildDesiredNads } from './desired/desired.ts';
import { planFences } from './fences/fences.ts';
import { getPendingDeletions, evaluateOrphans } from './orphans/orphans.ts';
import { PlanMemo } from './memo.ts';
import { resolveOwnership } from './ownership/ownership.ts';
import { listProblems } from './problems.ts';
import { Restrictor } from './restrictions/restrictor.ts';
import type { Plan, PlanInput } from './types.ts';
import { buildBindingResults, reportBindings } from './results/bindings.ts';
import { buildNadResults, reportNads } from './results/nads.ts';
import { collectWarnings } from './warnings/warnings.ts';

/** Computes a plan from `planInput` alone. The order of its maps and bindings does not affect the result. */
export function computePlan(planInput: PlanInput): Plan {
  const memo = planInput.memo ?? new PlanMemo();
  const queriedUsageKeys = new Set<string>();
  const input: PlanInput = { ...planInput, getUsage: (key) => (queriedUsageKeys.add(key), planInput.getUsage(key)) };

  // Collect each binding with its EPG's namespaces and NADs.
  const candidates = collectCandidates(input, memo);
  // Resolve which binding gets the NADs of each VLAN, the NADs to rebind to another AAEP, and the names of new NADs.
  const ownership = resolveOwnership(input, candidates, memo);
  // Orphans are evaluated first, because a localnet update depends on which of them are pending deletion.
  const orphans = evaluateOrphans(input, candidates, ownership);
  // Build the desired NADs, each with the fence or placement that the owners of its VLAN require.
  const restrictor = new Restrictor(input, memo);
  const desired = buildDesiredNads(input, ownership, getPendingDeletions(orphans), restrictor, memo);
  // Restrict the NADs that stay on their current VLAN, or may have to.
  const fenceDecisions = planFences({ input, candidates, ownership, restrictor }, orphans, desired);
  const { vlanOwners, claimRequests } = restrictor;
  const warningContext = { input, candidates, ownership, vlanOwners, fenceDecisions, memo };
  const warnings = collectWarnings(warningContext, orphans, desired);
  const decisions: Decisions = { candidates, ownership, orphans, desired, fenceDecisions, warnings };
  // Emit the writes whose preconditions are met, and the reads that the other writes require.
  const { actions, requiredReads, deferredKeys } = planActions(input, decisions);

  const bindings = buildBindingResults(input, candidates, ownership, desired);
  const nads = buildNadResults(decisions);
  return {
    actions,
    nodes: restrictor.planNodeChanges(),
    requiredReads,
    claimRequests,
    isAwaitingOwners: restrictor.isAwaitingOwners,
    bindings,
    nads,
    ...listProblems(reportBindings(input, bindings).concat(reportNads(decisions, nads, actions))),
    deferredKeys,
    queriedUsageKeys,
    missingAaeps: getMonitoredAaeps(input.monitor)
      .filter((aaep) => input.fabric.aaeps.get(aaep)?.isVisible === false)
      .sort(),
    removals: new Map([...ownership.removals].map(([{ key }, removal]) => [key, removal])),
    ...computeTimers(input, decisions),
  };
}

function computeTimers(
  { now }: PlanInput,
  { orphans }: Decisions,
): Pick<Plan, 'remainingDelayMs' | 'nextGracePeriodEnd'> {
  const findMinimum = (values: number[]): number | undefined =>
    values.length > 0 ? values.reduce((a, b) => Math.min(a, b)) : undefined;
  return {
    remainingDelayMs: findMinimum(orphans.map(({ delayMs }) => delayMs).filter((ms) => ms > 0)),
    nextGracePeriodEnd: findMinimum(
      orphans.map((orphan) => ('deadline' in orphan && orphan.deadline) || now).filter((deadline) => deadline > now),
    ),
  };
}
