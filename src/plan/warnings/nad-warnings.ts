// Converts a NAD's `WarningSet` into its `aci-warnings` annotation, its events and the monitor's problems.
import type { NadEvent } from '../../model/action.ts';
import type { Finding } from '../../model/findings/finding.ts';
import { formatFinding } from '../../model/findings/format.ts';
import { KEY, type NadContent } from '../../model/nad.ts';
import { filterOrReuse, EMPTY_LIST } from '../../model/order.ts';
import { isReason, isWarning, type Problem, type Reason } from '../../model/reason.ts';
import type { MetadataChanges } from '../changes.ts';
import { buildFindingEvent } from '../events.ts';
import { ProblemReport } from '../problems.ts';
import type { WarningSet, Warning } from './warning-set.ts';

/** A NAD's warnings, and the changes that they add to its next write. */
export interface NadWarnings {
  warnings: readonly Finding[];
  /** `undefined` if the NAD's annotations are already correct. */
  annotationChanges: MetadataChanges | undefined;
  /** The warnings that the NAD does not have yet, each of which gets an event. */
  newWarnings: readonly Warning[];
  reports: readonly ProblemReport[];
  needsConsumers: boolean;
}

export type BindingRef = { aaep: string; epg: string };

/** These warnings are about one NAD. The others are about a binding or an EPG, and apply to all its NADs. */
const PER_NAD_REASONS: ReadonlySet<Reason> = new Set<Reason>([
  'BridgeMismatch',
  'InvalidOptions',
  'SharedNamespace',
  'WorkloadsOnOldVlan',
  'VlanReassigned',
]);

/** Parses `aci-warnings`. `WriteContested` is never stored there, because storing it would be a contested write. */
export function parseWarnings(annotation: string | undefined): readonly Reason[] {
  if (annotation === undefined) return EMPTY_LIST;
  const reasons = isReason(annotation) ? [annotation] : [...new Set(annotation.split(','))].filter(isReason);
  return filterOrReuse(reasons, (reason) => isWarning(reason) && reason !== 'WriteContested');
}

const createWarningReport = (
  owner: BindingRef,
  namespace: string,
  warning: Finding,
  cause?: ProblemReport['cause'],
): ProblemReport =>
  new ProblemReport(owner, namespace, warning, PER_NAD_REASONS.has(warning.reason) ? 'namespace' : 'epg', cause);

export const toWarningEvents = (newWarnings: readonly Warning[] = EMPTY_LIST): NadEvent[] =>
  newWarnings.map(buildFindingEvent);

/** A warning that cannot be evaluated now keeps its message from the monitor's status, to avoid a status write. */
function restoreReport(
  reported: readonly Problem[],
  owner: BindingRef,
  namespace: string,
  reason: Reason,
  vlanProblem: Problem | undefined,
): ProblemReport {
  const reasonProblems = reported.filter((problem) => problem.reason === reason);
  const ownProblems = reasonProblems.filter(
    (problem) => problem.epg === owner.epg && (problem.namespace === namespace || !PER_NAD_REASONS.has(reason)),
  );
  const previousProblem =
    ownProblems.find(({ aaep }) => aaep === owner.aaep) ??
    ownProblems[0] ??
    // One problem covers both EPGs that share a VLAN.
    (reason === 'VlanAmbiguous' ? vlanProblem : undefined);
  if (!previousProblem) return createWarningReport(owner, namespace, { reason, storedIn: 'warnings' });
  const { message } = previousProblem;
  return createWarningReport(previousProblem, previousProblem.namespace, { reason, storedIn: 'status', message });
}

export interface NadWarningsInput extends Required<WarningSet> {
  nad: Pick<NadContent, 'namespace' | 'annotations'>;
  owner: BindingRef;
  /** The value for `aci-subnets`. */
  subnets: string | undefined;
  /** The problems currently in the monitor's status. */
  reported: readonly Problem[];
  /** The `VlanAmbiguous` problem in `reported` for the NAD's VLAN. */
  vlanProblem: Problem | undefined;
}

const isSameWarning = (a: Warning, b: Warning): boolean =>
  a.reason === b.reason && formatFinding(a).detail === formatFinding(b).detail;

export function buildNadWarnings(warningsInput: NadWarningsInput): NadWarnings {
  const { owner, active, unknownReasons, needsConsumers, subnets, reported, vlanProblem } = warningsInput;
  const { namespace, annotations } = warningsInput.nad;
  const storedReasons = parseWarnings(annotations[KEY.warnings]);
  const retainedReasons = filterOrReuse(storedReasons, (reason) => unknownReasons.includes(reason));
  const isNew = (warning: Warning, index: number): boolean =>
    !retainedReasons.includes(warning.reason) &&
    !active.some((other, otherIndex) => otherIndex < index && isSameWarning(other, warning));
  const current = active.every(isNew) ? active : active.filter(isNew);
  const reports = retainedReasons
    .map((reason) => restoreReport(reported, owner, namespace, reason, vlanProblem))
    .concat(
      current.map((warning) =>
        createWarningReport(
          { epg: owner.epg, aaep: warning.reportAaep ?? owner.aaep },
          namespace,
          warning,
          warning.reportCause,
        ),
      ),
    );
  const warnings = retainedReasons.length === 0 ? current : reports.map(({ finding }) => finding);
  const annotation =
    warnings.length > 1 ? [...new Set(warnings.map(({ reason }) => reason))].sort().join(',') : warnings[0]?.reason;
  const isUnchanged = annotation === annotations[KEY.warnings] && subnets === annotations[KEY.subnets];
  const newWarnings = filterOrReuse(current, ({ reason }) => !storedReasons.includes(reason));
  return {
    warnings,
    annotationChanges: isUnchanged ? undefined : { [KEY.warnings]: annotation, [KEY.subnets]: subnets },
    newWarnings: newWarnings.length > 0 ? newWarnings : EMPTY_LIST,
    reports,
    needsConsumers,
  };
}
