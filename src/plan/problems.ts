import type { Finding } from '../model/findings/finding.ts';
import { toProblem, formatFindingMessage } from '../model/findings/format.ts';
import { compareText } from '../model/order.ts';
import { isWarning, type Problem, type Reason } from '../model/reason.ts';

/** A problem as one planning stage reports it, with its deduplication keys. */
export class ProblemReport {
  #problem: Problem | undefined;
  readonly epg: string;
  readonly aaep: string;
  readonly namespace: string;
  readonly finding: Finding;
  /** Reports with the same message and EPG are duplicates: in any namespace (`epg`), or in the same `namespace`. */
  readonly dedupeScope: 'epg' | 'namespace' | undefined;
  /** Reports with the same `cause` are duplicates, regardless of their EPGs. */
  readonly cause: string | number | undefined;

  constructor(
    { epg, aaep }: { epg: string; aaep: string },
    namespace: string,
    finding: Finding,
    dedupeScope?: 'epg' | 'namespace',
    cause?: string | number,
  ) {
    this.epg = epg;
    this.aaep = aaep;
    this.namespace = namespace;
    this.finding = finding;
    this.dedupeScope = dedupeScope;
    this.cause = cause;
  }

  /** Built lazily for a listed report, and the same object for as long as the memo caches the report. */
  get problem(): Problem {
    return (this.#problem ??= toProblem(this, this.namespace, this.finding));
  }
}

/** Same order as `compareProblems`, but builds the messages only if all other fields are equal. */
const compareReports = (a: ProblemReport, b: ProblemReport): number =>
  Number(isWarning(a.finding.reason)) - Number(isWarning(b.finding.reason)) ||
  compareText(a.epg, b.epg) ||
  compareText(a.aaep, b.aaep) ||
  compareText(a.namespace, b.namespace) ||
  compareText(a.finding.reason, b.finding.reason) ||
  compareText(formatFindingMessage(a.finding), formatFindingMessage(b.finding));

const buildDedupeKey = ({ finding, dedupeScope, namespace }: ProblemReport): string =>
  `${finding.reason} ${dedupeScope === 'epg' ? '' : namespace} ${formatFindingMessage(finding)}`;

/** Sorts `reports` in the order of the monitor's status, and keeps the first of each set of duplicates. */
export function listProblems(reports: readonly ProblemReport[]): { problems: Problem[]; findings: ProblemReport[] } {
  const seenCauses = new Set<ProblemReport['cause']>();
  // Messages are compared only if one EPG has the same reason twice.
  const firstByReason = new Map<Reason, ProblemReport>();
  const seenKeys = new Set<string>();
  const uniqueReports = reports.toSorted(compareReports).filter((current, index, sorted) => {
    if (seenKeys.size > 0 && sorted[index - 1]?.epg !== current.epg) seenKeys.clear();
    const isCauseSeen = seenCauses.has(current.cause);
    if (current.cause !== undefined) seenCauses.add(current.cause);
    if (!current.dedupeScope) return !isCauseSeen;
    const first = firstByReason.get(current.finding.reason);
    if (first?.epg !== current.epg) {
      firstByReason.set(current.finding.reason, current);
      return !isCauseSeen;
    }
    const dedupeKey = buildDedupeKey(current);
    const isDuplicate = seenKeys.add(buildDedupeKey(first)).has(dedupeKey);
    seenKeys.add(dedupeKey);
    return !isDuplicate && !isCauseSeen;
  });
  return { problems: uniqueReports.map(({ problem }) => problem), findings: uniqueReports };
}
