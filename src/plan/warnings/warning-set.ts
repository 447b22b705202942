import type { Finding } from '../../model/findings/finding.ts';
import type { Reason } from '../../model/reason.ts';

/** A finding, and how the monitor's status reports it. */
export type Warning = Finding & {
  /** The binding's AAEP, for a warning about a binding or an EPG, which is the same on all their NADs. */
  reportAaep?: string;
  /** Warnings with the same `reportCause` are one problem, even if they are about different EPGs. */
  reportCause?: string | number;
};

/** A NAD's warnings according to one source. */
export interface WarningSet {
  active: readonly Warning[];
  /** The reasons that depend on data that has not been read yet. A NAD that has one of them keeps it. */
  unknownReasons: readonly Reason[];
  /** Whether a search for the NAD's consumers is required to complete the result. */
  needsConsumers?: boolean;
}

export const NO_WARNINGS: WarningSet = { active: [], unknownReasons: [] };

export const toWarningSet = (warnings: readonly Warning[]): WarningSet =>
  warnings.length > 0 ? { active: warnings, unknownReasons: NO_WARNINGS.unknownReasons } : NO_WARNINGS;

export const toUnknownWarnings = (reasons: readonly Reason[]): WarningSet => ({
  active: NO_WARNINGS.active,
  unknownReasons: reasons,
});

/** Uses `concat`, because a spread would over-allocate each of thousands of arrays. */
const joinLists = <T>(a: readonly T[], b: readonly T[]): readonly T[] =>
  a.length === 0 ? b : b.length === 0 ? a : a.concat(b);

/** Does not copy if `a` or `b` is empty, which both are for most NADs. */
export function mergeWarnings(a: WarningSet, b: WarningSet): WarningSet {
  if (a === NO_WARNINGS || b === NO_WARNINGS) return a === NO_WARNINGS ? b : a;
  return {
    active: joinLists(a.active, b.active),
    unknownReasons: joinLists(a.unknownReasons, b.unknownReasons),
    needsConsumers: a.needsConsumers || b.needsConsumers,
  };
}
