import {
  type CheckOutput,
  buildFailOutput,
  buildFindingOutput,
  buildPassOutput,
  buildWarnOutput,
} from '../../checks/check.ts';
import { listFieldChanges } from '../../cli/differences.ts';
import { type Action, getActionNad } from '../../model/action.ts';
import { REASONS_BY_CHECK } from '../../model/fabric-checks.ts';
import { isFenced } from '../../model/fence.ts';
import { formatFinding, formatFindingMessage } from '../../model/findings/format.ts';
import { describeUsage } from '../../model/findings/notes.ts';
import { findReadFailure } from '../../model/read-failure.ts';
import { type Health, computeHealth } from '../../model/health.ts';
import { formatList } from '../../model/list.ts';
import type { AbsentMonitor } from '../../model/monitor.ts';
import { KEY, type Nad, type NadContent } from '../../model/nad.ts';
import { describeTraits, hasPruneApproval, getNadTraits } from '../../model/nad-traits.ts';
import type { NadConsumers, ObservedMonitor } from '../../model/observation/cluster.ts';
import { type Read, getReadValue } from '../../model/read.ts';
import { isWarning } from '../../model/reason.ts';
import type { Rules } from '../../model/settings.ts';
import { formatTimestamp } from '../../model/time.ts';
import type { DryRun } from '../../observe/dry-run.ts';
import { observeParts } from '../../observe/observe.ts';
import type { ObservationSource } from '../../observe/source.ts';
import type { NadResult } from '../../plan/types.ts';
import { isInScope, type ExplainScope } from './scope.ts';
import { checkSuccessors } from './successor.ts';

/** `explain` runs the fabric checks itself, so its results are more recent than the daemon's warnings. */
const LIVE_CHECK_REASONS: readonly string[] = Object.values(REASONS_BY_CHECK).flat();
const IF_PERSISTENT_REMEDIATION = 'If this persists, run vmm-lite doctor.';

/** Reports the planned outcome and the warnings for each NAD in `scope`. */
export async function checkNads(
  source: ObservationSource,
  dryRun: DryRun,
  monitor: ObservedMonitor | AbsentMonitor,
  scope: ExplainScope,
): Promise<CheckOutput[]> {
  const { input, plan, suspension } = dryRun;
  const isNadInScope = ({ annotations, namespace }: NadContent): boolean =>
    isInScope(scope, { epg: annotations[KEY.epg], aaep: annotations[KEY.aaep], namespace });
  const actions = plan.actions.filter((action) => isNadInScope(getActionNad(action)));
  // A NAD that the next reconcile rebinds to another AAEP matches `scope` only in its stored form.
  const nadResults = plan.nads.filter(({ nad }) => isNadInScope(nad) || actions.some(({ key }) => key === nad.key));
  const consumers = nadResults.length > 0 ? (await observeParts(source, ['users'])).users : undefined;
  const health = monitor.kind === 'present' ? computeHealth(monitor) : undefined;

  const checks = nadResults.flatMap((nadResult) => {
    const { key } = nadResult.nad;
    const [pendingAction, storedNad] = [plan.actions.findLast((action) => action.key === key), input.nads.get(key)];
    const stateOutput =
      (pendingAction && findWriteFailure(health, pendingAction)) ??
      checkNadResult(input.rules, nadResult, pendingAction, describeNadConsumers(consumers, key));
    return [stateOutput, ...(storedNad ? checkTraits(storedNad, isFenced(nadResult.nad)) : [])];
  });
  const getNad = ({ nad }: NadResult): NadResult['nad'] => nad;
  checks.push(...(await checkSuccessors(source, nadResults.map(getNad), plan.nads.map(getNad))));
  for (const action of actions)
    if (action.action === 'delete') checks.push(findWriteFailure(health, action) ?? checkDeletion(action));
  const warnings = [
    // `problems` lists each cause once, possibly under another EPG, whereas each NAD's result has all of its warnings.
    ...nadResults.flatMap(({ warnings = [] }) =>
      warnings.map((warning) => ({ reason: warning.reason, message: formatFindingMessage(warning) })),
    ),
    ...plan.problems.filter((problem) => isWarning(problem.reason) && isInScope(scope, problem)),
    ...(health?.problems ?? []).filter((problem) => problem.reason === 'WriteContested' && isInScope(scope, problem)),
  ].filter(({ reason }) => !LIVE_CHECK_REASONS.includes(reason));
  for (const { message, reason } of new Map(warnings.map((problem) => [problem.message, problem])).values())
    checks.push({ ...buildWarnOutput('warning', message), reason });
  return suspension && actions.length > 0
    ? [...checks, buildWarnOutput('daemon', suspension.detail, suspension.remedy)]
    : checks;
}

function describeNadConsumers(consumers: Read<NadConsumers> | undefined, key: string): string {
  const readFailure = consumers && findReadFailure(consumers);
  if (readFailure) return describeUsage({ kind: 'unlistable', cause: readFailure.cause, fresh: true });
  return describeUsage({
    kind: 'listed',
    consumers: (consumers && getReadValue(consumers)?.byNad.get(key)) ?? [],
    fresh: true,
  });
}

/**
 * Cisco's CRD stores only the status line, with no problems or conditions. The line contains a NAD's key only if a
 * write of that NAD failed, so the key is matched as a whole token, whatever the wording around it.
 */
function isFailedInStatusLine({ state, notReady, message }: Health, key: string): boolean {
  if (notReady ? notReady.reason !== 'WriteFailed' : state === 'ready') return false;
  return message.match(/[\w./-]*\w/g)?.includes(key) ?? false;
}

/** A dry run cannot predict that the API server rejects a write, so this uses the daemon's status. */
function findWriteFailure(health: Health | undefined, action: Action): CheckOutput | undefined {
  const { namespace, annotations } = getActionNad(action);
  const scope = { namespace, epg: annotations[KEY.epg] ?? '', aaep: annotations[KEY.aaep] };
  const problem = health?.problems.find(
    (candidate) => candidate.reason === 'WriteFailed' && isInScope(scope, candidate),
  );
  const detail = problem?.message ?? (health && isFailedInStatusLine(health, action.key) ? health.message : undefined);
  return detail === undefined ? undefined : { ...buildFailOutput('NAD', detail), reason: 'WriteFailed' };
}

/** Reports the traits of the stored NAD, which apply to VMs until the daemon's next write. */
function checkTraits(nad: Nad, needsFence: boolean): CheckOutput[] {
  const { fenced, ...otherTraits } = getNadTraits(nad);
  const lines = describeTraits(otherTraits).map((sentence) => buildPassOutput('NAD', `${nad.key}: ${sentence}`));
  const liftDetail = needsFence ? '' : ' The next reconcile lifts the fence.';
  const pendingFenceDetail =
    'The NAD is not fenced yet, though its VLAN belongs to another EPG or an L3Out. The next reconcile fences it.';
  const fenceDetail = fenced ? describeTraits({ fenced }).join() + liftDetail : needsFence && pendingFenceDetail;
  return fenceDetail
    ? [...lines, { ...buildFailOutput('fence', `${nad.key}: ${fenceDetail}`), reason: 'VlanReassigned' }]
    : lines;
}

const checkDeletion = ({ key, reason, events }: Action): CheckOutput => ({
  ...buildWarnOutput('NAD', `The daemon is about to delete ${key}. ${events.at(-1)?.message ?? ''}`),
  reason,
});

function describeOrphanOutcome(
  { deletion }: Rules,
  { nad, deadline, rebindAaep }: NadResult & { state: 'orphaned' },
): string {
  if (rebindAaep)
    return `It will be rebound to AAEP ${rebindAaep}${deadline ? ` at ${formatTimestamp(deadline)}` : ''}.`;
  if (deletion === 'manual' && !hasPruneApproval(nad))
    return 'It is kept until no workload uses it and vmm-lite prune is run.';
  return `It will be deleted once no workload uses it${deadline ? `, and not before ${formatTimestamp(deadline)}` : ''}.`;
}

function checkNadResult(
  rules: Rules,
  nadResult: NadResult,
  pendingAction: Action | undefined,
  consumersDetail: string,
): CheckOutput {
  const { key } = nadResult.nad;
  switch (nadResult.state) {
    case 'skipped':
      return buildWarnOutput('NAD', `${key} is skipped, because its namespace is terminating.`);
    case 'waiting': {
      const text = formatFinding(nadResult.finding);
      return buildFindingOutput('NAD', { ...text, detail: `${key} is out of sync. ${text.detail}` });
    }
    case 'orphaned': {
      const { removal } = nadResult;
      const detail = `${key} is orphaned. ${formatFinding(removal).detail}${consumersDetail} ${describeOrphanOutcome(rules, nadResult)}`;
      // The failed condition is reported as a separate check.
      return { ...buildFindingOutput('NAD', { reason: removal.reason, detail }), result: 'warn' };
    }
    case 'desired': {
      const redundantDetail = nadResult.isRedundant
        ? ' Its binding has another NAD, so vmm-lite prune offers to delete it once it is unused.'
        : '';
      if (!pendingAction) return buildPassOutput('NAD', `${key} is in sync.${consumersDetail}${redundantDetail}`);
      if (pendingAction.action === 'create')
        return buildWarnOutput(
          'NAD',
          `${key} does not exist yet. The next reconcile creates it.`,
          IF_PERSISTENT_REMEDIATION,
        );
      const fields = formatList(listFieldChanges(pendingAction).map(({ field }) => field));
      return buildWarnOutput(
        'NAD',
        `${key} is outdated. The next reconcile updates ${fields}.${consumersDetail}`,
        IF_PERSISTENT_REMEDIATION,
      );
    }
  }
}
