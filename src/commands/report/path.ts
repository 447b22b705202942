import type { CheckResult } from '../../checks/finding.ts';
import { type CheckReason, REASONS } from '../../model/check-reasons.ts';
import type { Finding } from '../../model/findings/finding.ts';
import { type FindingText, formatFinding, listRemediations } from '../../model/findings/format.ts';
import type { Hop } from '../../model/reason.ts';
import { toSentence, truncateText, type Diagnostic, type ReportState, pickMoreSevere } from './view.ts';

/** The hop that each check of `trace` belongs to. All other checks belong to the `workload` hop. */
const HOP_BY_CHECK: Record<string, Hop> = {
  EPG: 'epg',
  binding: 'binding',
  domain: 'binding',
  faults: 'leaf',
  endpoint: 'leaf',
  node: 'node',
  NAD: 'nad',
};

const PER_WORKLOAD_CHECKS = ['workload', 'node', 'endpoint', 'address'];

/** Whether `finding` can differ between the workloads of one EPG. */
const isPerWorkload = (check: string, finding: Finding<CheckReason>): boolean =>
  PER_WORKLOAD_CHECKS.includes(check) ||
  'workload' in finding ||
  'replacement' in finding ||
  finding.reason === 'NadMissing';

export function toDiagnostic(text: FindingText): Diagnostic {
  const { reason, detail } = text;
  const { hop, severity: state, summary: title } = REASONS[reason];
  const truncated = listRemediations(text).map((remediation) => ({
    ...remediation,
    text: truncateText(remediation.text, 500),
  }));
  return { hop, state, title, reason, detail: truncateText(detail, 1000), remediations: truncated };
}

export const createSkippedDiagnostic = (hop: Hop, cause: string): Diagnostic => ({
  hop,
  state: 'skip',
  title: 'Some checks could not be run',
  detail: toSentence(cause),
  remediations: [],
});

/** Collects the check results for the path from an EPG to all of its workloads, or to one of them. */
export class NetworkPath {
  readonly hops: Record<Hop, ReportState> = {
    epg: 'unused',
    binding: 'unused',
    leaf: 'unused',
    node: 'unused',
    nad: 'unused',
    workload: 'unused',
  };
  readonly diagnostics: Diagnostic[] = [];
  state: ReportState = 'unused';
  readonly epgPath: NetworkPath | undefined;

  /** `epgPath` is set for a workload's path, and is the path of its EPG. */
  constructor(epgPath?: NetworkPath) {
    this.epgPath = epgPath;
  }

  markHop(hop: Hop, state: ReportState): void {
    this.hops[hop] = pickMoreSevere(this.hops[hop], state);
    this.state = pickMoreSevere(this.state, state);
  }

  /** Adds `diagnostic` unless one with the same reason and detail exists. Returns the stored one. */
  addDiagnostic(diagnostic: Diagnostic): Diagnostic {
    const existing = this.diagnostics.find(
      ({ reason, detail }) => reason === diagnostic.reason && detail === diagnostic.detail,
    );
    if (!existing) this.diagnostics.push(diagnostic);
    this.markHop(diagnostic.hop, diagnostic.state);
    return existing ?? diagnostic;
  }

  /** Findings that apply to all workloads of the EPG, and skipped checks, are stored once, in `epgPath`. */
  addCheckResult({ check, result, findings, readFailure }: CheckResult): void {
    const hop = HOP_BY_CHECK[check] ?? 'workload';
    const addShared = (diagnostic: Diagnostic): Diagnostic =>
      this.addDiagnostic(this.epgPath?.addDiagnostic(diagnostic) ?? diagnostic);
    this.markHop(hop, result === 'skip' && !readFailure ? 'unused' : result);
    if (readFailure) addShared(createSkippedDiagnostic(hop, readFailure.cause));
    for (const finding of findings) {
      const diagnostic = toDiagnostic(formatFinding(finding));
      if (isPerWorkload(check, finding)) this.addDiagnostic(diagnostic);
      else addShared(diagnostic);
    }
  }
}
