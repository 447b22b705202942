import { Diagnosis } from '../../checks/diagnosis.ts';
import { checkRacks } from '../../checks/racks/racks.ts';
import { findReadFailure } from '../../model/read-failure.ts';
import { isManaged } from '../../model/nad.ts';
import { getObservedNads, listVmNodes } from '../../model/observation/cluster.ts';
import { isLive } from '../../model/observation/workload.ts';
import { isReadFailure, getReadValue } from '../../model/read.ts';
import { observeParts } from '../../observe/observe.ts';
import type { ObservationSource } from '../../observe/source.ts';
import { VERSION } from '../../runtime/version.ts';
import { createIssue, listFindingIssues, listInstallationIssues, listReadIssues } from './issues.ts';
import { buildNetworkRows } from './networks.ts';
import { readReportObservation, type ReportObservation } from './observation.ts';
import { type ReportView, compareBySeverity } from './view.ts';
import { buildVlanMaps } from './vlans.ts';
import type { AttachedInterface } from './workloads.ts';

/** An interface takes about 1 KB of the page. */
export const MAX_INTERFACES = 25_000;

function buildMetadata(
  { configuration, apicVersion, kubernetesVersion }: ReportObservation,
  { fromSnapshot }: ObservationSource,
): ReportView['metadata'] {
  const hosts = getReadValue(configuration)?.apic.hosts.map((host) => host.replace('https://', '')) ?? [];
  const metadata = {
    APIC: [...hosts, getReadValue(apicVersion)].filter(Boolean).join(', '),
    Kubernetes: getReadValue(kubernetesVersion) ?? '',
    'vmm-lite': fromSnapshot?.program ?? VERSION,
    Anonymized: fromSnapshot?.isAnonymized ? 'names and addresses are not the real ones' : '',
  };
  return Object.entries(metadata).filter(([, value]) => value);
}

/** Above `MAX_INTERFACES`, sorts by interface index, so that a few workloads with many interfaces cannot displace the others. */
function listInterfaces({ workloads, nads }: ReportObservation): AttachedInterface[] {
  const liveWorkloads = getReadValue(workloads)?.items.filter(isLive) ?? [];
  const interfaces = liveWorkloads.flatMap((workload) =>
    workload.nics
      .filter(({ nad }) => nad)
      .map((nic, index) => ({ workload, nic, index, nad: getReadValue(nads)?.byKey.get(nic.nad ?? '') })),
  );
  return interfaces.length > MAX_INTERFACES ? interfaces.sort((a, b) => a.index - b.index) : interfaces;
}

export async function buildReportView(source: ObservationSource): Promise<ReportView> {
  const observation = await readReportObservation(source);
  const interfaces = listInterfaces(observation);
  const racks = checkRacks(observation);
  const nodes = getReadValue(racks) ?? [];
  const aaeps = new Map(nodes.map(({ name, aaep }) => [name, aaep ?? undefined]));
  // VMs on a node with an unmonitored AAEP are evaluated against that AAEP's bindings, which the daemon does not read.
  const hasUnmonitoredNodes = nodes.some(({ findings }) =>
    findings.some(({ reason }) => reason === 'AaepNotMonitored'),
  );
  const diagnosisInput = hasUnmonitoredNodes
    ? { ...observation, ...(await observeParts(source, ['bindings'])) }
    : observation;
  const diagnosis = new Diagnosis(diagnosisInput, (node) => aaeps.get(node));
  const networks = buildNetworkRows(observation, diagnosis, interfaces.slice(0, MAX_INTERFACES));
  const truncationMessage =
    interfaces.length > MAX_INTERFACES && `The page has ${MAX_INTERFACES} of ${interfaces.length} interfaces.`;
  const readIssues = listReadIssues(observation, racks);
  const nads = getReadValue(observation.nads) && getObservedNads(observation.nads).filter(isManaged);
  return {
    takenAt: new Date(source.now).toISOString(),
    metadata: buildMetadata(observation, source),
    counts: {
      EPGs: isReadFailure(observation.fabric) || !nads ? undefined : networks.filter(({ dn }) => dn).length,
      NADs: nads?.length,
      'VMs and pods': findReadFailure(observation.workloads)
        ? undefined
        : new Set(interfaces.map(({ workload }) => workload)).size,
      Nodes: isReadFailure(observation.nodes) ? undefined : listVmNodes(observation.nodes.value).length,
    },
    readErrors: readIssues.flatMap(({ title, cases }) => cases.slice(0, 10).map(({ detail }) => `${title}: ${detail}`)),
    issues: [
      ...readIssues,
      ...createIssue(
        'skip',
        'Some interfaces are omitted',
        [truncationMessage],
        'vmm-lite trace checks any one workload.',
      ),
      ...listInstallationIssues(observation),
      ...listFindingIssues(observation, networks, nodes),
    ].sort(compareBySeverity),
    nodes,
    aaeps: buildVlanMaps(observation),
    networks,
  };
}
