import type { CommandSession } from '../../cli/session.ts';
import { hasStatus, KubeError } from '../../cluster/access/error.ts';
import { getNadsPath } from '../../cluster/objects/nads.ts';
import { findReadFailure } from '../../model/read-failure.ts';
import { isManaged, KEY, type ManagedNad } from '../../model/nad.ts';
import { hasPruneApproval } from '../../model/nad-traits.ts';
import { compareText } from '../../model/order.ts';
import { formatTimestamp } from '../../model/time.ts';
import type { Consumer } from '../../model/usage.ts';
import type { WriteSuspension } from '../../observe/dry-run.ts';
import { observeParts } from '../../observe/observe.ts';
import { requireValue, type ObservationSource } from '../../observe/source.ts';
import { mapBounded } from '../../runtime/async.ts';
import { ExitError } from '../../runtime/errors.ts';

const WRITE_CONCURRENCY = 6;
const MAX_ATTEMPTS = 3;

export interface PruneCandidate {
  /** The NAD as stored in the cluster. */
  nad: ManagedNad;
  reason: string;
  /** If set, approval rebinds the NAD to the binding on this AAEP instead of deleting it. */
  passesTo?: string;
  consumers: readonly Consumer[];
}

/** `changed`: the NAD, its reason or its consumers differ from what was confirmed. `gone`: the NAD was deleted in the meantime. */
export type Approval = { state: 'approved' | 'gone' | 'changed' } | { state: 'failed'; error: KubeError };

/** Throws unless every consumer kind can be listed in all namespaces. */
export async function findPruneCandidates(
  source: ObservationSource,
  namespace?: string,
): Promise<{ candidates: PruneCandidate[]; suspension?: WriteSuspension }> {
  const observation = await observeParts(source, ['dryRun', 'users']);
  const { input, plan, suspension } = requireValue(observation.dryRun);
  const readFailure = findReadFailure(observation.users);
  const getConsumers = (key: string): readonly Consumer[] =>
    requireValue(readFailure ?? observation.users).byNad.get(key) ?? [];
  const reasons = new Map<string, Pick<PruneCandidate, 'reason' | 'passesTo'>>();
  for (const nadResult of plan.nads) {
    if (nadResult.state === 'orphaned')
      reasons.set(nadResult.nad.key, { reason: nadResult.removal.reason, passesTo: nadResult.rebindAaep });
    if (nadResult.state === 'desired' && nadResult.isRedundant && getConsumers(nadResult.nad.key).length === 0)
      reasons.set(nadResult.nad.key, { reason: 'AaepChanged' });
  }
  // `plan.nads` is the state after the dry run's writes, so a deleted NAD appears only in `plan.actions`.
  for (const { action, key, reason } of plan.actions) if (action === 'delete') reasons.set(key, { reason });
  const candidates = [...reasons].flatMap(([key, details]) => {
    const nad = input.nads.get(key);
    const isListed = nad && isManaged(nad) && !nad.deleting && nad.namespace === (namespace ?? nad.namespace);
    return isListed ? { nad, ...details, consumers: getConsumers(key) } : [];
  });
  return { candidates: candidates.sort((a, b) => compareText(a.nad.key, b.nad.key)), suspension };
}

async function annotateApproval({ getKubeApi, now }: CommandSession, nad: ManagedNad): Promise<Approval> {
  if (hasPruneApproval(nad)) return { state: 'approved' };
  const metadata = { resourceVersion: nad.resourceVersion, annotations: { [KEY.pruneApproved]: formatTimestamp(now) } };
  try {
    await getKubeApi().send({ method: 'PATCH', path: `${getNadsPath(nad.namespace)}/${nad.name}`, body: { metadata } });
    return { state: 'approved' };
  } catch (error) {
    if (hasStatus(error, 404)) return { state: 'gone' };
    if (hasStatus(error, 409)) return { state: 'changed' };
    if (error instanceof KubeError) return { state: 'failed', error };
    throw error;
  }
}

/**
 * Annotates each NAD with a `resourceVersion` precondition. On a conflict, such as when the daemon marks the NAD while
 * the prompt is open, the NAD is evaluated again. The result is keyed by `namespace/name`.
 */
export async function approveDeletions(
  source: CommandSession,
  confirmed: readonly PruneCandidate[],
): Promise<Map<string, Approval>> {
  const approvals = new Map<string, Approval>();
  let pending = confirmed;
  for (let attemptCount = 1; ; attemptCount++) {
    await mapBounded(pending, WRITE_CONCURRENCY, async ({ nad }) => {
      approvals.set(nad.key, await annotateApproval(source, nad));
    });
    const conflicts = pending.filter(({ nad }) => approvals.get(nad.key)?.state === 'changed');
    if (conflicts.length === 0 || attemptCount === MAX_ATTEMPTS) return approvals;
    const reasons = new Map(conflicts.map(({ nad, reason }) => [nad.uid, reason]));
    try {
      const { candidates } = await findPruneCandidates(source);
      pending = candidates.filter(
        ({ nad, reason, consumers }) => reasons.get(nad.uid) === reason && consumers.length === 0,
      );
    } catch (error) {
      // The approvals so far must still be reported. The remaining NADs are reported as `changed`.
      if (error instanceof ExitError) return approvals;
      throw error;
    }
  }
}
