// Builds the result and the problem reports for each managed NAD.
import type { Action } from '../../model/action.ts';
import { KEY, type ManagedNad, getSyncState } from '../../model/nad.ts';
import { EMPTY_LIST } from '../../model/order.ts';
import { isReason } from '../../model/reason.ts';
import type { Decisions } from '../actions/actions.ts';
import { ProblemReport } from '../problems.ts';
import type { NadResult } from '../types.ts';

export function buildNadResults({ ownership, orphans, desired, warnings: warningsByKey }: Decisions): NadResult[] {
  const getWarnings = ({ key }: ManagedNad): NadResult['warnings'] => warningsByKey.get(key)?.warnings ?? EMPTY_LIST;
  const toSkippedResult = (nad: ManagedNad): NadResult => ({ nad, state: 'skipped', warnings: getWarnings(nad) });
  const desiredResults = desired.existingNads.map(({ nad, permission, isRedundant }): NadResult => {
    const warnings = getWarnings(nad);
    if (permission.state === 'rejected') return { nad, state: 'waiting', finding: permission.finding, warnings };
    return isRedundant ? { nad, state: 'desired', isRedundant, warnings } : { nad, state: 'desired', warnings };
  });
  const orphanResults = orphans.map((orphan): NadResult => {
    if (orphan.state !== 'retained' && orphan.state !== 'due') return toSkippedResult(orphan.nad);
    const { nad, removal, deadline, rebindAaep } = orphan;
    return { nad, state: 'orphaned', removal, deadline, rebindAaep, warnings: getWarnings(nad) };
  });
  const reservedVlanNads = [...ownership.reservations.keys()].flatMap(({ nads }) => nads);
  return desiredResults.concat(orphanResults, [...ownership.unevaluatedNads, ...reservedVlanNads].map(toSkippedResult));
}

/** A skipped NAD is still reported as a problem if it is out of sync. */
function reportSkippedNad(nad: ManagedNad): ProblemReport[] {
  const reason = nad.annotations[KEY.syncReason];
  if (getSyncState(nad) === 'in-sync' || !isReason(reason)) return [];
  return [new ProblemReport(nad.owner, nad.namespace, { reason, storedIn: 'sync-reason' })];
}

export function reportNads(
  { orphans, desired, warnings }: Decisions,
  nadResults: readonly NadResult[],
  actions: readonly Action[],
): ProblemReport[] {
  const deletedKeys = new Set(actions.filter(({ action }) => action === 'delete').map(({ key }) => key));
  const reports = nadResults.filter(({ state }) => state === 'skipped').flatMap(({ nad }) => reportSkippedNad(nad));
  for (const { nad, permission } of desired.existingNads)
    if ('finding' in permission) reports.push(new ProblemReport(nad.owner, nad.namespace, permission.finding));
  for (const orphan of orphans)
    if ('problem' in orphan && !deletedKeys.has(orphan.nad.key))
      reports.push(new ProblemReport(orphan.nad.owner, orphan.nad.namespace, orphan.problem));
  for (const nadWarnings of warnings.values()) reports.push(...nadWarnings.reports);
  return reports;
}
