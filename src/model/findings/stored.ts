// Formats the findings whose reason the daemon stored in an earlier reconcile, without their parameters.
import { type CheckReason, REASONS } from '../check-reasons.ts';
import type { Nad } from '../nad.ts';
import type { Wording } from './wording.ts';
import {
  formatFencedNad,
  formatOutOfSyncNad,
  type OutOfSyncNad,
  formatWorkloadOnOldVlan,
  type WorkloadOnOldVlan,
} from './workloads.ts';

/** `storedIn` is where the reason was read. The planner reports the first three, and the `NAD` check the others. */
export type StoredFinding =
  | { storedIn: 'warnings' | 'sync-reason' }
  | { storedIn: 'status'; message: string }
  | ({ storedIn: 'nad' } & OutOfSyncNad)
  | { storedIn: 'fence'; nad: Nad }
  | ({ storedIn: 'previous-vlans' } & WorkloadOnOldVlan);

export function formatStoredFinding(finding: { reason: CheckReason } & StoredFinding): string | Wording {
  switch (finding.storedIn) {
    case 'warnings':
      return 'This was detected earlier and has not been rechecked yet.';
    case 'sync-reason':
      return 'The NAD keeps its last sync status.';
    case 'status': {
      // Both branches reproduce `message` exactly, even if an earlier release stored it with another `remedy`.
      const [{ message }, defaultRemedy] = [finding, ` ${REASONS[finding.reason].remedy}`];
      return message.endsWith(defaultRemedy)
        ? message.slice(0, -defaultRemedy.length)
        : { detail: message, remedy: '' };
    }
    case 'nad':
      return formatOutOfSyncNad(finding);
    case 'fence':
      return formatFencedNad(finding.nad);
    case 'previous-vlans':
      return formatWorkloadOnOldVlan(finding);
  }
}
