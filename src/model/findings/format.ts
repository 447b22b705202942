// Converts findings to text.
import { type CheckReason, REASONS } from '../check-reasons.ts';
import type { Problem } from '../reason.ts';
import { type Finding, FORMATTERS } from './finding.ts';
import { formatNotes } from './notes.ts';
import { formatStoredFinding } from './stored.ts';
import { formatReplacement } from './successor.ts';
import { type Wording, buildRemediation, type Formatter, type Remediation } from './wording.ts';

export interface FindingText<R extends CheckReason = CheckReason> extends Wording {
  reason: R;
}

export function formatFinding<R extends CheckReason>(finding: Finding<CheckReason> & { reason: R }): FindingText<R> {
  const reason: R = finding.reason;
  // The compiler cannot correlate `FORMATTERS[reason]` with the parameters of the same `reason`.
  const formatter: Formatter = 'storedIn' in finding ? formatStoredFinding : FORMATTERS[reason];
  const wording = formatter(finding as never);
  const text: FindingText<R> = typeof wording === 'string' ? { reason, detail: wording } : { reason, ...wording };
  text.detail += formatNotes(finding);
  if (finding.replacement) text.remediations = [formatReplacement(finding.replacement)];
  return text;
}

/** Formats `findings` as one text per reason, which has all their details and the first one's remediation. */
export function formatFindingsByReason(findings: readonly Finding<CheckReason>[]): FindingText[] {
  return [...Map.groupBy(findings.map(formatFinding), ({ reason }) => reason).values()].map((texts) => ({
    ...texts[0]!,
    detail: texts.map(({ detail }) => detail).join(' '),
  }));
}

export const listRemediations = ({ reason, remedy, remediations }: FindingText): readonly Remediation[] =>
  remediations ?? (remedy === '' ? [] : [buildRemediation(reason, remedy)]);

const appendRemedy = (detail: string, { reason, remedy = REASONS[reason].remedy }: FindingText): string =>
  remedy ? `${detail} ${remedy}` : detail;

/** Formats the observed condition followed by the remediation. */
export function formatFindingMessage(finding: Finding): string {
  const text = formatFinding(finding);
  return appendRemedy(text.detail, text);
}

/** Like `formatFindingMessage`, for a NAD's event, which the NAD's owner can read. */
export function formatEventMessage(finding: Finding): string {
  const text = formatFinding(finding);
  return appendRemedy(text.redactedDetail ?? text.detail, text);
}

export function toProblem({ epg, aaep }: { epg: string; aaep: string }, namespace: string, finding: Finding): Problem {
  return { epg, aaep, namespace, reason: finding.reason, message: formatFindingMessage(finding) };
}
