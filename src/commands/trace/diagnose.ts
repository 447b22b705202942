import { type CheckOutput, toCheckOutput } from '../../checks/check.ts';
import { Diagnosis, DIAGNOSIS_PARTS, type DiagnosisInput } from '../../checks/diagnosis.ts';
import { buildAbsentRead, type CheckResult, appendNote } from '../../checks/finding.ts';
import { getNodeRequirements } from '../../checks/node/evaluate.ts';
import { NodeChecker } from '../../checks/node/node-checker.ts';
import { findNodeAaepByName } from '../../checks/racks/node-aaep.ts';
import { getNadVlan } from '../../model/nad-vlan.ts';
import { isManaged } from '../../model/nad.ts';
import { findNad } from '../../model/observation/cluster.ts';
import type { Observation } from '../../model/observation/observation.ts';
import { isRunning, formatWorkloadRef, type Workload, type Workloads } from '../../model/observation/workload.ts';
import { isReadFailure, toOkRead, type Read, getReadValue } from '../../model/read.ts';
import { observeParts } from '../../observe/observe.ts';
import type { ObservationSource } from '../../observe/source.ts';
import { awaitAllThenThrow } from '../../runtime/async.ts';
import { findWorkload, type WorkloadQuery, type WorkloadSearch } from './find.ts';

export interface TracedInterface {
  name: string;
  /** `namespace/name`. */
  nad: string;
  /** A DN, if the NAD is managed. */
  epg: string | null;
  vlan: number | null;
  mac: string | null;
  checks: CheckOutput[];
}

export interface Trace {
  /** For example, `vm/web`. */
  subject: string;
  namespace: string;
  interfaces: TracedInterface[];
  /** Whether a check was incomplete because of a retryable read failure. */
  isRetryable: boolean;
}

type TraceObservation = DiagnosisInput & Pick<Observation, 'configuration'>;

/** An EPG can have NADs in several namespaces, so a clone with the same MAC address may be in any. */
async function listAllWorkloads(
  source: ObservationSource,
  { workloads, namespace }: WorkloadSearch,
): Promise<Read<Workloads>> {
  if (!namespace) return toOkRead(workloads);
  const { workloads: clusterWorkloads } = await observeParts(source, ['workloads'], { skipLaunchers: true });
  if (isReadFailure(clusterWorkloads))
    return clusterWorkloads.state === 'failed'
      ? clusterWorkloads
      : toOkRead({ ...workloads, denied: new Map([['workloads', clusterWorkloads]]) });
  const otherWorkloads = clusterWorkloads.value.items.filter((workload) => workload.namespace !== namespace);
  return toOkRead({ ...clusterWorkloads.value, items: [...workloads.items, ...otherWorkloads] });
}

/** If one cause skips several checks, only the first reports it and the others refer to that check. */
function toCheckOutputs(checkResults: CheckResult[]): CheckOutput[] {
  return checkResults.map((checkResult) => {
    const { result, readFailure, note } = checkResult;
    const cause = result === 'skip' && readFailure?.cause;
    const firstWithCause =
      checkResults.find((candidate) => candidate.readFailure && candidate.readFailure.cause === cause) ?? checkResult;
    return toCheckOutput(
      firstWithCause === checkResult
        ? checkResult
        : appendNote({ ...checkResult, detail: `Not checked: see ${firstWithCause.check}.` }, note),
    );
  });
}

/** Evaluates each node on its own AAEP. Reads the access policies and unmonitored AAEPs' bindings only if required. */
async function createDiagnosis(source: ObservationSource, observation: TraceObservation): Promise<Diagnosis> {
  const nodeNames = [...(getReadValue(observation.nodes)?.keys() ?? [])];
  const nodeChecker = new NodeChecker(observation);
  const hasLldpNeighbor = (name: string): boolean =>
    [...(getReadValue(nodeChecker.getGraph(name))?.interfaces.values() ?? [])].some(
      ({ neighbors }) => neighbors.length > 0,
    );
  const { portPolicies } = nodeNames.some(hasLldpNeighbor)
    ? await observeParts(source, ['portPolicies'])
    : { portPolicies: buildAbsentRead('no port has an LLDP neighbor') };
  const aaeps = new Map(
    nodeNames.map((name) => [name, findNodeAaepByName({ ...observation, portPolicies }, name)?.aaep]),
  );
  const hasUnmonitoredAaep = [...aaeps.values()].some(
    (aaep) => aaep && getReadValue(observation.fabric)?.aaeps.has(aaep) === false,
  );
  const extraObservation = hasUnmonitoredAaep ? await observeParts(source, ['bindings']) : {};
  return new Diagnosis({ ...observation, portPolicies, ...extraObservation }, (node) => aaeps.get(node));
}

export async function traceWorkload(source: ObservationSource, query: WorkloadQuery): Promise<Trace> {
  const { workload, ...searchResult } = await findWorkload(source, query);
  const macs = workload.nics.flatMap(({ nad, mac }) => (nad && isRunning(workload) && mac) || []);
  const parts = DIAGNOSIS_PARTS.filter((part) => part !== 'workloads');
  const observeWorkloads = (workloads: Workload[]): Promise<Omit<TraceObservation, 'workloads'>> =>
    observeParts(source, [...parts, 'configuration'], { workloads });
  // The cluster-wide search is slow and rarely finds a duplicate, so the other reads run concurrently.
  const [allWorkloads, workloadObservation] = await awaitAllThenThrow([
    macs.length > 0 ? listAllWorkloads(source, searchResult) : toOkRead(searchResult.workloads),
    observeWorkloads([workload]),
  ]);
  const hasSameMac = (candidate: Workload): boolean =>
    isRunning(candidate) && candidate.nics.some(({ mac = '' }) => macs.includes(mac));
  const duplicates =
    getReadValue(allWorkloads)?.items.filter((candidate) => candidate !== workload && hasSameMac(candidate)) ?? [];
  const observation = duplicates.length > 0 ? await observeWorkloads([workload, ...duplicates]) : workloadObservation;
  // Only workloads with one of the same MAC addresses affect the checks.
  const relatedWorkloads = isReadFailure(allWorkloads)
    ? allWorkloads
    : toOkRead({ ...allWorkloads.value, items: allWorkloads.value.items.filter(hasSameMac) });
  const diagnosis = await createDiagnosis(source, { ...observation, workloads: relatedWorkloads });
  let isRetryable = false;
  const interfaces = workload.nics.flatMap((nic): TracedInterface[] => {
    if (!nic.nad) return [];
    const nad = getReadValue(findNad(observation.nads, nic.nad));
    const vlan = (nad && (isManaged(nad) ? getNadVlan(nad) : getNodeRequirements(nad)?.vlan)) ?? null;
    const checkResults = diagnosis.diagnoseInterface(workload, nic);
    isRetryable ||= checkResults.some(({ readFailure }) => readFailure?.state === 'failed');
    const checks = toCheckOutputs(checkResults);
    return [{ name: nic.name, nad: nic.nad, epg: nad?.owner?.epg ?? null, vlan, mac: nic.mac ?? null, checks }];
  });
  return { subject: formatWorkloadRef(workload), namespace: workload.namespace, interfaces, isRetryable };
}
