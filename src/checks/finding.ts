import { type CheckReason, REASONS } from '../model/check-reasons.ts';
import type { Finding } from '../model/findings/finding.ts';
import { formatFinding } from '../model/findings/format.ts';
import type { ReadFailure } from '../model/read.ts';
import type { ReasonInfo } from '../model/reason.ts';

export type Severity = ReasonInfo['severity'];

export const getSeverity = ({ reason }: { reason: CheckReason }): Severity => REASONS[reason].severity;

/** The result of one check. */
export interface CheckResult {
  /** The check's name, such as `node`. */
  check: string;
  result: 'pass' | 'skip' | Severity;
  detail: string;
  /** The findings of a `warn` or `fail` result, most severe first. */
  findings: readonly Finding<CheckReason>[];
  /** The failure of a read that the check requires. Never set on a `pass`, or on a check that does not apply. */
  readFailure?: ReadFailure;
  /** The suffix of `detail` that is relevant regardless of `result`. */
  note?: string;
}

const NO_FINDINGS: readonly never[] = [];

export const buildPassResult = (check: string, detail: string): CheckResult => ({
  check,
  result: 'pass',
  detail,
  findings: NO_FINDINGS,
});

export const buildSkipResult = (check: string, detail: string): CheckResult => ({
  check,
  result: 'skip',
  detail,
  findings: NO_FINDINGS,
});

export const buildNotCheckedResult = (check: string, readFailure: ReadFailure): CheckResult => ({
  ...buildSkipResult(check, `Not checked: ${readFailure.cause.replace(/\.$/, '')}.`),
  readFailure,
});

/** Builds the failure of a read that succeeded but did not return the required data. */
export const buildAbsentRead = (cause: string): ReadFailure => ({ state: 'absent', cause });

/** Builds the result for one or more findings. */
export function buildFindingsResult(check: string, ...allFindings: Finding<CheckReason>[]): CheckResult {
  const failures = allFindings.filter((candidate) => getSeverity(candidate) === 'fail');
  const findings = [...new Set([...failures, ...allFindings])];
  const detail = [...new Set(findings.map((finding) => formatFinding(finding).detail))].join(' ');
  return { check, result: failures.length > 0 ? 'fail' : 'warn', detail, findings };
}

export const hasFailed = ({ result }: Pick<CheckResult, 'result'>): boolean => result === 'fail';

const RESULTS_BY_SEVERITY: readonly CheckResult['result'][] = ['fail', 'warn', 'skip', 'pass'];

/** Merges two results of the same check: the more severe `result`, and both details. */
export function mergeResults(first: CheckResult, second: CheckResult): CheckResult {
  if (first.detail === second.detail) return first;
  const [worse, other] =
    RESULTS_BY_SEVERITY.indexOf(second.result) < RESULTS_BY_SEVERITY.indexOf(first.result)
      ? [second, first]
      : [first, second];
  const findings = [...worse.findings, ...other.findings];
  return {
    ...worse,
    detail: `${first.detail} ${second.detail}`,
    findings,
    readFailure: worse.readFailure ?? other.readFailure,
  };
}

export const appendNote = (checkResult: CheckResult, note: string | false | undefined): CheckResult =>
  note ? { ...checkResult, detail: `${checkResult.detail} ${note}`, note } : checkResult;

/** Records that `missingData` could not be read. A `pass` becomes `skip`; `warn` and `fail` are unchanged. */
export function markIncomplete(checkResult: CheckResult, missingData: string, readFailure: ReadFailure): CheckResult {
  const detail = `${checkResult.detail} ${missingData} is unknown: ${readFailure.cause.replace(/\.$/, '')}.`;
  return { ...checkResult, result: checkResult.result === 'pass' ? 'skip' : checkResult.result, detail, readFailure };
}
