import type { Action } from '../../model/action.ts';
import { buildDeletionEvent } from '../events.ts';
import type { FenceDecision } from '../fences/fences.ts';
import type { Orphan, MarkedOrphan } from '../orphans/orphans.ts';
import { findStaleReads } from '../reads.ts';
import type { PlanInput } from '../types.ts';
import type { NadWarnings } from '../warnings/nad-warnings.ts';
import { buildFenceAction, buildMarkAction, type NadStep } from './steps.ts';

function buildDeleteAction({ nad, removal, isExplicit, deletionPreconditions }: Orphan & MarkedOrphan): Action {
  return {
    action: 'delete',
    key: nad.key,
    reason: removal.reason,
    events: [buildDeletionEvent(removal)],
    before: nad,
    isIntended: isExplicit,
    consumerPreconditions: [nad.key],
    epgPreconditions: deletionPreconditions.epgs,
  };
}

/** Deletes or marks the NAD once its preconditions are met. A fence change does not wait for them. */
export function planOrphanStep(
  input: PlanInput,
  orphan: Orphan,
  fenceDecision: FenceDecision | undefined,
  nadWarnings: NadWarnings | undefined,
): NadStep {
  const { nad, removal } = orphan;
  const { key } = nad;
  const fenceAction = buildFenceAction(nad, fenceDecision, nadWarnings);
  if (orphan.state !== 'retained' && orphan.state !== 'due') return { key, action: fenceAction };
  const { usage, finding, annotationChanges } = orphan;
  const isDue = orphan.state === 'due';
  // The API server can reject a deletion for a long time, so the restriction is written first.
  if (isDue && fenceDecision?.restriction.isLabelled && fenceAction)
    return { key, action: fenceAction, needsConsumers: !usage };
  const write = isDue
    ? buildDeleteAction(orphan)
    : buildMarkAction(nad, finding, annotationChanges, fenceDecision, nadWarnings);
  if (!write) return { key, action: fenceAction };

  // An event is recorded only once, so it must list the consumers from a fresh search.
  const needsUsers = !usage || (!usage.fresh && write.events.length > 0);
  // APIC is read before and after a consumer search. A read during the search would not affect the result.
  const isSearching = needsUsers && input.isSearchSlow?.(key) === true;
  const reads = isSearching
    ? undefined
    : findStaleReads(input.fresh, isDue ? orphan.deletionPreconditions : removal.preconditions);
  if (reads || needsUsers) return { key, action: fenceAction, reads, needsConsumers: !reads };
  return { key, action: isDue ? write : { ...write, epgPreconditions: removal.preconditions.epgs } };
}
