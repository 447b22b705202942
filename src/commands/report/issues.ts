import type { NodeReport } from '../../checks/racks/racks.ts';
import { buildRemediation } from '../../model/findings/wording.ts';
import { findReadFailure } from '../../model/read-failure.ts';
import { computeHealth } from '../../model/health.ts';
import { isReadFailure, type Read, getReadValue } from '../../model/read.ts';
import { REMEDIATIONS, type Team } from '../../model/reason.ts';
import { toDiagnostic } from './path.ts';
import type { ReportObservation } from './observation.ts';
import {
  toSentence,
  type ReportIssue,
  type PageLink,
  type NetworkRow,
  type Diagnostic,
  type ReportState,
} from './view.ts';

const MAX_REMEDIATIONS = 3;
const RUN_DOCTOR = 'Run vmm-lite doctor, which checks each part.';

/** Creates an installation-wide issue. Returns [] if `details` contains no string. */
export function createIssue(
  state: ReportState,
  title: string,
  details: readonly unknown[],
  text = RUN_DOCTOR,
  team: Team = 'platform',
): ReportIssue[] {
  const cases = [...new Set(details)].flatMap((detail) => (typeof detail === 'string' ? { detail } : []));
  return cases.length > 0 ? [{ state, title, cases, remediations: [{ team, text }] }] : [];
}

/** Reports each cause once, under the first read that has it, because later reads depend on earlier ones. */
export function listReadIssues(observation: ReportObservation, racks: Read<NodeReport[]>): ReportIssue[] {
  const reportedCauses = new Set<string>();
  const takeNewCauses = (...reads: (Read<unknown> | undefined)[]): string[] =>
    reads.flatMap((read) =>
      read && isReadFailure(read) && !reportedCauses.has(read.cause) && reportedCauses.add(read.cause)
        ? toSentence(read.cause)
        : [],
    );
  // A failed `vlanUses` read is reported in the VLAN map instead.
  const {
    nads,
    monitor,
    configuration,
    fabric,
    nodeStates,
    vlanUses,
    portPolicies,
    apicVersion,
    kubernetesVersion,
    ...otherReads
  } = observation;
  const [cluster, settings, apic] = [takeNewCauses(nads, monitor), takeNewCauses(configuration), takeNewCauses(fabric)];
  const nmstate = nodeStates.state === 'absent' ? takeNewCauses(nodeStates) : [];
  const otherCauses = takeNewCauses(
    ...Object.values(otherReads),
    findReadFailure(observation.workloads),
    nodeStates,
    ...(getReadValue(observation.dryRun)?.readFailures ?? []),
  );
  const cablingCauses = takeNewCauses(
    racks,
    ...(getReadValue(racks)?.flatMap(({ readFailures }) => readFailures) ?? []),
  );
  return [
    ...createIssue('fail', 'The cluster could not be read', cluster),
    ...createIssue('fail', 'The configuration could not be read', settings, `Specify --config. ${RUN_DOCTOR}`),
    ...createIssue('fail', 'APIC could not be read', apic, `Check that it is reachable. ${RUN_DOCTOR}`, 'either'),
    ...createIssue('skip', 'Some reads failed, so checks or workloads are missing', otherCauses),
    ...createIssue('skip', "The nodes' uplinks are not checked", nmstate, 'Install the NMState operator.'),
    ...createIssue('skip', "The nodes' cables are not checked", cablingCauses, 'Run vmm-lite nodes.'),
  ];
}

export function listInstallationIssues(observation: ReportObservation): ReportIssue[] {
  const [monitor, daemon, dryRun] = [
    getReadValue(observation.monitor),
    getReadValue(observation.daemon),
    getReadValue(observation.dryRun),
  ];
  const storedMonitor = monitor?.kind === 'present' ? monitor : undefined;
  const suspension = dryRun?.suspension;
  const stopped = daemon?.state === 'stopped' && daemon.detail;
  const missing = dryRun?.plan.missingAaeps.map((aaep) => `The monitor lists ${aaep}.`) ?? [];
  const faults = storedMonitor?.validationErrors ?? [];
  const isExplained = stopped || missing.length > 0 || faults.length > 0 || suspension;
  const notReady = storedMonitor && !isExplained && computeHealth(storedMonitor).notReady?.message;
  const noMonitor = monitor?.kind === 'absent' && 'No AAEP is monitored, so no EPG gets a NAD.';
  return [
    ...createIssue('fail', 'There is no monitor', [noMonitor], REMEDIATIONS.MonitorMissing),
    ...createIssue('fail', "The monitor's rules cannot be read", faults, "Correct the monitor's spec."),
    ...createIssue('fail', 'The daemon is not running', [stopped]),
    ...createIssue('fail', 'The daemon is not ready', [notReady]),
    ...createIssue('fail', 'An AAEP is not visible in APIC', missing, REMEDIATIONS.AaepNotFound, 'either'),
    ...createIssue('warn', 'The daemon has suspended writes', [suspension?.detail], suspension?.remedy),
  ];
}

interface IssueCase {
  diagnostic: Diagnostic;
  subject: PageLink;
  /** The number of affected workloads. */
  weight: number;
}

function listIssueCases({ label, anchor, path: { diagnostics }, workloads }: NetworkRow): IssueCase[] {
  // The warnings of a failing workload are usually consequences of the failure, so they appear only in its row.
  const workloadCases = workloads.flatMap((workload) =>
    workload.path.diagnostics
      .filter(
        ({ state, reason }) =>
          state === workload.state && !diagnostics.some((epgDiagnostic) => epgDiagnostic.reason === reason),
      )
      .map((diagnostic) => ({ diagnostic, subject: { label: workload.label, anchor: workload.anchor }, weight: 1 })),
  );
  const epgDiagnostics = diagnostics.filter(({ state }) => state !== 'unused');
  return [
    ...epgDiagnostics.map((diagnostic) => ({ diagnostic, subject: { label, anchor }, weight: workloads.length })),
    ...workloadCases,
  ];
}

/** Returns one issue per cause and remediation. `VlanReassigned` comes first, then the issues that affect the most workloads. */
export function listFindingIssues(
  observation: ReportObservation,
  rows: NetworkRow[],
  nodes: NodeReport[],
): ReportIssue[] {
  const nodeCases = nodes.flatMap(({ name, findings }) =>
    findings.map((finding) => ({
      diagnostic: toDiagnostic(finding),
      subject: { label: name, anchor: `node/${name}` },
      weight: 1,
    })),
  );
  const reads = [...Object.values<Read<unknown>>(observation), findReadFailure(observation.workloads)];
  const causes = reads.map((read) => read && isReadFailure(read) && toSentence(read.cause));
  const hasRacks = (getReadValue(observation.fabric)?.aaeps.size ?? 0) > 1;
  // Omit checks that were skipped because of an already reported read failure. With one AAEP, `NodeAaepUnknown` has no effect.
  const allCases = [...rows.flatMap(listIssueCases), ...nodeCases].filter(({ diagnostic }) =>
    diagnostic.state === 'skip'
      ? !causes.includes(diagnostic.detail) && !isReadFailure(observation.nads)
      : hasRacks || diagnostic.reason !== 'NodeAaepUnknown',
  );
  const toIssue = (group: IssueCase[], isMixed = false): ReportIssue & { weight: number } => {
    const { state, title, reason, remediations } = group[0]!.diagnostic;
    const weight =
      reason === 'VlanReassigned'
        ? Number.MAX_SAFE_INTEGER
        : group.reduce((sum, issueCase) => sum + issueCase.weight, 0);
    const cases = group.map(({ subject, diagnostic }) => ({ subject, detail: diagnostic.detail }));
    return {
      state,
      title,
      reason,
      remediations: isMixed && reason ? [buildRemediation(reason)] : remediations,
      cases,
      weight,
    };
  };
  const issues = [...Map.groupBy(allCases, ({ diagnostic }) => diagnostic.title).values()].flatMap((group) => {
    const remediationGroups = [
      ...Map.groupBy(group, ({ diagnostic }) => diagnostic.remediations.map(({ text }) => text).join()).values(),
    ];
    // With more than `MAX_REMEDIATIONS` variants, show the generic remediation. Each case's row shows its own.
    return remediationGroups.length > MAX_REMEDIATIONS
      ? toIssue(group, true)
      : remediationGroups.map((subgroup) => toIssue(subgroup));
  });
  return issues.sort((a, b) => b.weight - a.weight);
}
