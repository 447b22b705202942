import { TEAM_NAMES } from '../model/check-reasons.ts';
import { type FindingText, formatFinding, listRemediations } from '../model/findings/format.ts';
import type { Remediation } from '../model/findings/wording.ts';
import { isWarning, REMEDIATIONS, type Reason } from '../model/reason.ts';
import type { CheckResult } from './finding.ts';

/** One check in the output of `trace`, `explain` or `doctor`, in both table and JSON format. */
export interface CheckOutput {
  check: string;
  result: CheckResult['result'];
  detail: string;
  /** The remediation; may span several lines. */
  remedy?: string;
  /** One of `REASONS`, or `Unreachable`. */
  reason?: string;
}

/** The reason of a check that failed with a retryable error. */
export const UNREACHABLE = 'Unreachable';

const createOutputBuilder =
  (result: CheckOutput['result']) =>
  (check: string, detail: string, remedy?: string): CheckOutput => ({ check, result, detail, remedy });

export const [buildPassOutput, buildWarnOutput, buildFailOutput, buildSkipOutput] = [
  createOutputBuilder('pass'),
  createOutputBuilder('warn'),
  createOutputBuilder('fail'),
  createOutputBuilder('skip'),
];

export const buildSkipOutputs = (checkNames: readonly string[], detail: string): CheckOutput[] =>
  checkNames.map((name) => buildSkipOutput(name, detail));

/** Uses the daemon's severity: a finding that blocks no NAD is a warning. */
export function buildFindingOutput(
  check: string,
  { reason, detail, remedy = REMEDIATIONS[reason] }: FindingText<Reason>,
): CheckOutput {
  return { check, result: isWarning(reason) ? 'warn' : 'fail', detail, remedy: remedy || undefined, reason };
}

const formatRemediation = ({ team, text, command }: Remediation): string =>
  `${TEAM_NAMES[team]}: ${text.charAt(0).toLowerCase()}${text.slice(1)}${command ? `\n${command}` : ''}`;

export function toCheckOutput({ check, result, detail, findings, readFailure }: CheckResult): CheckOutput {
  const remedy =
    [...new Set(findings.map(formatFinding).flatMap(listRemediations).map(formatRemediation))].join('\n') || undefined;
  const reason = findings[0]?.reason ?? (readFailure?.state === 'failed' ? UNREACHABLE : undefined);
  return { check, result, detail, remedy, reason };
}
