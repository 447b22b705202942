// The confidence of a removal determines how long its NAD waits before deletion.
import { KEY, type ManagedNad, getSyncState } from '../model/nad.ts';
import { parseTimestamp } from '../model/time.ts';
import type { PlanInput, Removal } from './types.ts';

/** Whether APIC's responses confirm the removal, even if an `unconfirmedCause` has downgraded its `confidence`. */
export const isConfirmedByApic = ({ confidence, unconfirmedCause }: Removal): boolean =>
  confidence === 'confirmed' || unconfirmedCause !== undefined;

/** Whether another client created `nad` while a daemon ran, as a restore does, and it has been orphaned ever since. */
export const isRestored = ({ isNewlyRestored }: PlanInput, nad: ManagedNad): boolean =>
  isNewlyRestored?.(nad) === true || nad.annotations[KEY.unconfirmedCause] === 'restored';

/**
 * Computes the remaining removal delay. Terraform and Ansible replace a binding by deleting and recreating it, which
 * cannot be the case for a NAD that is already out of sync or was restored.
 */
export function computeRemainingDelayMs(input: PlanInput, nad: ManagedNad, removal: Removal): number {
  if (!isConfirmedByApic(removal) || getSyncState(nad) === 'out-of-sync' || isRestored(input, nad)) return 0;
  return Math.max(0, input.rules.removalDelayMs - (input.history?.orphanedForMs.get(nad.key) ?? 0));
}

/** Returns the start of the grace period in `aci-stale-since`, unless that value was restored from a backup. */
export function getRecordedGracePeriodStart({ isNewlyRestored }: PlanInput, nad: ManagedNad): number | undefined {
  return isNewlyRestored?.(nad) ? undefined : parseTimestamp(nad.annotations[KEY.staleSince]);
}

export const isPruneApproved = (nad: ManagedNad): boolean => nad.annotations[KEY.pruneApproved] !== undefined;

/** Computes when an unconfirmed removal's grace period ends. A NAD that `vmm-lite prune` has approved has none. */
export function computeGracePeriodEnd(input: PlanInput, nad: ManagedNad, removal: Removal): number | undefined {
  if (removal.confidence !== 'unconfirmed' || isPruneApproved(nad)) return undefined;
  return (getRecordedGracePeriodStart(input, nad) ?? input.now) + input.rules.deletionGraceMs;
}
