import { crc32 } from 'node:zlib';
import { type Action, getActionOwner } from '../model/action.ts';
import { toProblem } from '../model/findings/format.ts';
import { KEY, type NadContent } from '../model/nad.ts';
import type { Problem } from '../model/reason.ts';
import { FENCE_LIFTED } from '../plan/events.ts';

const REPAIR_WINDOW_MS = 60_000;
const MAX_UNDELAYED_REPAIRS = 2;
const INITIAL_DELAY_MS = 1000;
const MAX_DELAY_MS = 30_000;

const REPAIR_REASONS = ['MetadataChanged', 'ConfigChanged'];
/** Excludes `staleSince`, because a mark that was removed externally is restored with a new timestamp. */
const CHECKSUM_ANNOTATION_KEYS = Object.values(KEY).filter(
  (key) => key !== KEY.description && key !== KEY.staleSince && key !== KEY.placementChangedAt,
);

const computeChecksum = ({ config, annotations }: NadContent): number =>
  crc32(CHECKSUM_ANNOTATION_KEYS.map((key) => annotations[key] ?? '').join('\n'), crc32(config));

interface RepairHistory {
  /** Monotonic times of the repairs within `REPAIR_WINDOW_MS`. */
  timestamps: number[];
  /** Set when `MAX_UNDELAYED_REPAIRS` is exceeded: the number of delayed repairs, and the problem to report. */
  contention?: { delayCount: number; problem: Problem };
}

/**
 * Rate-limits the repairs of a NAD that another client keeps modifying. A repair rewrites the content that the daemon
 * last wrote, or restores a fence that the daemon has not lifted.
 */
export class RepairLimiter {
  readonly #writtenChecksums = new Map<string, number>();
  readonly #fencedKeys = new Set<string>();
  readonly #histories = new Map<string, RepairHistory>();

  /** Returns the earliest monotonic time at which `action` may be sent, or 0 if it is not delayed. */
  getEarliestSendTime(action: Action): number {
    const history = this.#histories.get(action.key);
    if (!history || action.action === 'delete' || !this.#isRepeatedWrite(action, computeChecksum(action.after)))
      return 0;
    if (!history.contention && filterRecent(history.timestamps).length < MAX_UNDELAYED_REPAIRS) return 0;
    history.contention ??= {
      delayCount: 0,
      problem: toProblem(getActionOwner(action), action.after.namespace, { reason: 'WriteContested', key: action.key }),
    };
    return (
      (history.timestamps.at(-1) ?? 0) + Math.min(MAX_DELAY_MS, INITIAL_DELAY_MS * 2 ** history.contention.delayCount)
    );
  }

  recordWrite(action: Action): void {
    const { key } = action;
    if (action.action === 'delete') return this.#removeEntry(key);
    const checksum = computeChecksum(action.after);
    // For the first write of a NAD since startup, an update with one of `REPAIR_REASONS` counts as a repair.
    const isRepair = this.#writtenChecksums.has(key)
      ? this.#isRepeatedWrite(action, checksum)
      : REPAIR_REASONS.includes(action.reason);
    this.#writtenChecksums.set(key, checksum);
    if (action.reason === 'Fenced') this.#fencedKeys.add(key);
    else if (action.events.includes(FENCE_LIFTED)) this.#fencedKeys.delete(key);
    if (!isRepair) return;
    const history = this.#histories.get(key) ?? { timestamps: [] };
    if (history.contention) history.contention.delayCount++;
    this.#histories.set(key, { ...history, timestamps: [...filterRecent(history.timestamps), performance.now()] });
  }

  /** Drops the histories with no repair within `REPAIR_WINDOW_MS`, and all state of keys that fail `isKnown`. */
  prune(isKnown: (key: string) => boolean): void {
    for (const [key, { timestamps }] of this.#histories)
      if (filterRecent(timestamps).length === 0) this.#histories.delete(key);
    for (const key of this.#writtenChecksums.keys()) if (!isKnown(key)) this.#removeEntry(key);
  }

  get problems(): Problem[] {
    return [...this.#histories.values()].flatMap(({ contention }) => contention?.problem ?? []);
  }

  #isRepeatedWrite({ key, reason }: Action, checksum: number): boolean {
    return reason === 'Fenced' ? this.#fencedKeys.has(key) : this.#writtenChecksums.get(key) === checksum;
  }

  #removeEntry(key: string): void {
    this.#fencedKeys.delete(key);
    this.#writtenChecksums.delete(key);
    this.#histories.delete(key);
  }
}

const filterRecent = (timestamps: number[]): number[] =>
  timestamps.filter((timestamp) => performance.now() - timestamp < REPAIR_WINDOW_MS);
