import type { Diagnosis } from '../../checks/diagnosis.ts';
import { checkAttachments, listEpgSubnets } from '../../checks/fabric.ts';
import { type Binding, getNamespaceAnnotationKey, parseEncapVlan } from '../../model/fabric.ts';
import { isFenced } from '../../model/fence.ts';
import { formatFinding } from '../../model/findings/format.ts';
import type { Remediation } from '../../model/findings/wording.ts';
import { findReadFailure } from '../../model/read-failure.ts';
import { isManaged, KEY, type ManagedNad, getSyncState } from '../../model/nad.ts';
import { describeTraits, getNadTraits } from '../../model/nad-traits.ts';
import { getNadVlan } from '../../model/nad-vlan.ts';
import { parseNamespaceList } from '../../model/namespace.ts';
import { getObservedNads } from '../../model/observation/cluster.ts';
import { compareText } from '../../model/order.ts';
import { isReadFailure, getReadValue } from '../../model/read.ts';
import { isReason, isWarning } from '../../model/reason.ts';
import { listVisibleBindings } from '../../observe/fabric.ts';
import { toDiagnostic, NetworkPath, createSkippedDiagnostic } from './path.ts';
import type { ReportObservation } from './observation.ts';
import {
  toAnchor,
  truncateText,
  createEpgLink,
  type NetworkRow,
  type Diagnostic,
  compareBySeverity,
  type WorkloadRow,
} from './view.ts';
import { type AttachedInterface, formatBindingLabel, buildWorkloadRow } from './workloads.ts';

const listUnique = <T>(items: readonly (T | undefined)[]): T[] =>
  [...new Set(items)].filter((item) => item !== undefined);

/** Returns the plan's findings or, without a plan, those in the monitor's status. Write failures are only in the status. */
function listPlanDiagnostics({ dryRun, monitor }: ReportObservation): { epg: string; diagnostic: Diagnostic }[] {
  const [{ plan, input } = {}, storedMonitor] = [getReadValue(dryRun), getReadValue(monitor)];
  const reported = ((storedMonitor?.kind === 'present' && storedMonitor.reportedProblems) || [])
    .filter(({ reason }) => !plan || reason === 'WriteFailed' || reason === 'WriteContested')
    .map(({ epg, reason, message }) => ({ epg, text: { reason, detail: message } }));
  const planned = (plan?.findings ?? []).map(({ epg, finding }) => ({ epg, text: formatFinding(finding) }));
  const findings = [...planned, ...reported].map(({ epg, text }) => ({ epg, diagnostic: toDiagnostic(text) }));
  const remediations: Remediation[] = [
    { team: 'platform', text: 'The daemon does it within seconds. If not, run vmm-lite doctor.' },
  ];
  // `plan.nads` is the state after the plan's writes.
  const pendingWrites = (plan?.nads ?? []).flatMap(({ nad }): typeof findings => {
    const currentNad = input?.nads.get(nad.key);
    if (currentNad && (isFenced(currentNad) || !isFenced(nad))) return [];
    const title = `A NAD has not been ${currentNad ? 'fenced' : 'created'} yet`;
    const detail = `${nad.key} ${currentNad ? 'still lets VMs start in another EPG' : 'is desired but does not exist'}.`;
    return [
      {
        epg: nad.owner.epg,
        diagnostic: { hop: 'nad', state: currentNad ? 'fail' : 'warn', title, detail, remediations },
      },
    ];
  });
  return [...findings, ...pendingWrites];
}

function buildNadRow(nad: ManagedNad): NetworkRow['nads'][number] {
  const traits = getNadTraits(nad);
  const isInSync = !traits.fenced && getSyncState(nad) === 'in-sync';
  const status = traits.fenced ? 'Fenced' : isInSync ? 'In sync' : 'Out of sync';
  const remarks = truncateText(describeTraits(traits).join(' '), 1000);
  return {
    key: nad.key,
    customName: truncateText(nad.annotations[KEY.customName] ?? ''),
    vlan: getNadVlan(nad),
    status,
    isInSync,
    remarks,
  };
}

const countWorkloads = (interfaces: AttachedInterface[]): number =>
  new Set(interfaces.map(({ workload }) => workload)).size;

interface EpgRowInputs {
  dn: string;
  bindings: Binding[];
  nads: ManagedNad[];
  planned: { diagnostic: Diagnostic }[];
  interfaces: AttachedInterface[];
}

/** Returns `undefined` if the EPG has no annotation. */
function listAnnotatedNamespaces({ fabric }: ReportObservation, dn: string): readonly string[] | undefined {
  const view = getReadValue(fabric)?.epgs.get(dn);
  return view?.isVisible && view.namespace !== undefined ? parseNamespaceList(view.namespace).valid : undefined;
}

/** Without a NAD there is no path to trace, but the fabric side can still be checked. */
function diagnoseEpgWithoutNads(
  path: NetworkPath,
  observation: ReportObservation,
  { dn, bindings, planned }: EpgRowInputs,
): void {
  const isAnnotated = listAnnotatedNamespaces(observation, dn) !== undefined;
  if (planned.length === 0 && !(isAnnotated && bindings.length > 0) && !isReadFailure(observation.nads)) {
    const key = getNamespaceAnnotationKey(getReadValue(observation.configuration)?.rules.identifier ?? '');
    const detail = isAnnotated ? 'The EPG is on no monitored AAEP.' : `The EPG has no annotation ${key}.`;
    path.addDiagnostic({ hop: 'nad', state: 'unused', title: '', detail, remediations: [] });
    return;
  }
  const attachments = bindings.flatMap(({ aaep, encap }) => {
    const vlan = parseEncapVlan(encap);
    return vlan === undefined ? [] : { aaep, epg: dn, vlan };
  });
  for (const checkResult of checkAttachments(observation, dn, attachments)) path.addCheckResult(checkResult);
  if (isReadFailure(observation.dryRun)) path.addDiagnostic(createSkippedDiagnostic('nad', observation.dryRun.cause));
}

/** Skips the problems that a check also found. For an out-of-sync NAD, appends the details that only the planner has. */
function addPlanDiagnostics(
  path: NetworkPath,
  workloads: readonly WorkloadRow[],
  { nads, planned }: EpgRowInputs,
): void {
  if (planned.length === 0) return;
  const checkDiagnostics = [path, ...workloads.map((workload) => workload.path)].flatMap(
    ({ diagnostics }) => diagnostics,
  );
  for (const { diagnostic } of planned) {
    const duplicate = diagnostic.reason && checkDiagnostics.find(({ reason }) => reason === diagnostic.reason);
    if (!duplicate) path.addDiagnostic(diagnostic);
    else if (nads.length === 1 && isReason(diagnostic.reason) && !isWarning(diagnostic.reason))
      duplicate.detail += ` ${diagnostic.detail}`;
  }
}

function buildEpgRow(observation: ReportObservation, diagnosis: Diagnosis, inputs: EpgRowInputs): NetworkRow {
  const { dn, bindings, nads, interfaces } = inputs;
  const aaepVlans =
    bindings.length > 0
      ? bindings.map(({ aaep, encap }) => ({ aaep, vlan: parseEncapVlan(encap) }))
      : nads.map((nad) => ({ aaep: nad.owner.aaep, vlan: getNadVlan(nad) }));
  const path = new NetworkPath();
  for (const nad of nads) for (const checkResult of diagnosis.diagnoseNad(nad)) path.addCheckResult(checkResult);
  const workloads = interfaces
    .map((attachment) => buildWorkloadRow(diagnosis, attachment, path))
    .sort(compareBySeverity);
  const readFailure = isReadFailure(observation.nads) ? observation.nads : findReadFailure(observation.workloads);
  if (nads.length === 0) diagnoseEpgWithoutNads(path, observation, inputs);
  else {
    if (readFailure) path.addDiagnostic(createSkippedDiagnostic('workload', readFailure.cause));
    // Without a plan, the problems come from the monitor's status. If that cannot be read either, they are unknown.
    if (isReadFailure(observation.monitor))
      path.addDiagnostic(createSkippedDiagnostic('binding', observation.monitor.cause));
  }
  addPlanDiagnostics(path, workloads, inputs);
  const { label, anchor } = createEpgLink(dn);
  return {
    label,
    anchor,
    dn,
    state: path.state,
    bindings: listUnique(aaepVlans.map(({ aaep, vlan }) => formatBindingLabel(aaep, vlan))),
    vlans: listUnique([...aaepVlans.map(({ vlan }) => vlan), ...nads.map(getNadVlan)]),
    subnets: getReadValue(listEpgSubnets(observation, dn)) ?? nads[0]?.annotations[KEY.subnets]?.split(','),
    namespaces: listUnique([
      ...(listAnnotatedNamespaces(observation, dn) ?? []),
      ...nads.map((nad) => nad.namespace),
      ...interfaces.map((attachment) => attachment.workload.namespace),
    ]),
    nads: nads.map(buildNadRow),
    workloadCount: readFailure ? undefined : countWorkloads(interfaces),
    workloads,
    path,
  };
}

/** Builds the row for the workloads in `namespace` whose NADs are missing, unreadable or unmanaged, and so have no known EPG. */
function buildUnknownEpgRow(
  observation: ReportObservation,
  diagnosis: Diagnosis,
  namespace: string,
  interfaces: AttachedInterface[],
): NetworkRow {
  const path = new NetworkPath();
  const workloads = interfaces
    .map((attachment) => buildWorkloadRow(diagnosis, attachment, path))
    .sort(compareBySeverity);
  const link = { label: `No known EPG, in ${namespace}`, anchor: toAnchor(`other/${namespace}`) };
  const vlans = listUnique(interfaces.map(({ nad }) => nad?.link.vlan));
  const workloadCount = findReadFailure(observation.workloads) ? undefined : countWorkloads(interfaces);
  return {
    ...link,
    state: path.state,
    bindings: [],
    vlans,
    namespaces: [namespace],
    nads: [],
    workloadCount,
    workloads,
    path,
  };
}

/** Returns a row for each EPG that is bound, annotated or has a NAD, and rows for workloads with no known EPG, sorted by severity. */
export function buildNetworkRows(
  observation: ReportObservation,
  diagnosis: Diagnosis,
  interfaces: AttachedInterface[],
): NetworkRow[] {
  const fabric = getReadValue(observation.fabric);
  const bindings = Map.groupBy(fabric ? listVisibleBindings(fabric) : [], ({ epg }) => epg);
  const nads = Map.groupBy(getObservedNads(observation.nads).filter(isManaged), ({ owner }) => owner.epg);
  const planned = Map.groupBy(listPlanDiagnostics(observation), ({ epg }) => epg);
  const interfacesByEpg = Map.groupBy(interfaces, ({ nad }) => nad?.owner?.epg);
  const annotated = [...(fabric?.epgs ?? [])].flatMap(([dn, view]) =>
    view.isVisible && view.namespace !== undefined ? dn : [],
  );
  const epgs = listUnique([...bindings.keys(), ...nads.keys(), ...planned.keys(), ...annotated]).map((dn) =>
    buildEpgRow(observation, diagnosis, {
      dn,
      bindings: bindings.get(dn) ?? [],
      nads: nads.get(dn) ?? [],
      planned: planned.get(dn) ?? [],
      interfaces: interfacesByEpg.get(dn) ?? [],
    }),
  );
  const unknownEpgGroups = [...Map.groupBy(interfacesByEpg.get(undefined) ?? [], ({ workload }) => workload.namespace)];
  const rows = [
    ...epgs,
    ...unknownEpgGroups.map(([namespace, group]) => buildUnknownEpgRow(observation, diagnosis, namespace, group)),
  ];
  return rows.sort((a, b) => compareBySeverity(a, b) || compareText(a.anchor, b.anchor));
}
