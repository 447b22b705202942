import type { Diagnosis } from '../../checks/diagnosis.ts';
import { findInterfaceLocation } from '../../checks/endpoints.ts';
import { buildNotCheckedResult, buildAbsentRead, type CheckResult } from '../../checks/finding.ts';
import { formatLeafPort } from '../../model/findings/endpoints.ts';
import type { Nad } from '../../model/nad.ts';
import { getNadVlan } from '../../model/nad-vlan.ts';
import { isRunning, type Nic, type Workload } from '../../model/observation/workload.ts';
import { NetworkPath } from './path.ts';
import { toAnchor, truncateText, HOPS, type WorkloadRow } from './view.ts';

const MAX_ADDRESSES = 16;
const NOT_MANAGED = buildAbsentRead('The NAD is not managed by vmm-lite, so its EPG is not known.');

/** A workload interface that references a NAD. */
export interface AttachedInterface {
  workload: Workload;
  nic: Nic;
  /** Absent if it is missing or cannot be read. */
  nad: Nad | undefined;
}

/** An unmanaged NAD is not a problem. It only makes the fabric side of the path unknown. */
function toUnmanagedNadResult(checkResult: CheckResult): CheckResult {
  if (checkResult.check === 'workload' || checkResult.check === 'node') return checkResult;
  if (checkResult.check !== 'NAD') return buildNotCheckedResult(checkResult.check, NOT_MANAGED);
  const findings = checkResult.findings.filter(({ reason }) => reason !== 'NadUnmanaged');
  return { ...checkResult, findings, result: findings.length > 0 ? checkResult.result : 'pass' };
}

export const formatBindingLabel = (aaep: string, vlan: number | undefined): string =>
  `${aaep}, VLAN ${vlan ?? 'unknown'}`;

/** A stopped VM is not a problem, so its `workload` check is omitted. */
function buildWorkloadPath(
  diagnosis: Diagnosis,
  { workload, nic, nad }: AttachedInterface,
  epgPath: NetworkPath,
  isStopped: boolean,
): NetworkPath {
  const path = new NetworkPath(epgPath);
  for (const checkResult of diagnosis.diagnoseInterface(workload, nic))
    if (!isStopped || checkResult.check !== 'workload')
      path.addCheckResult(nad && !nad.owner ? toUnmanagedNadResult(checkResult) : checkResult);
  return path;
}

/** Also updates the hop states of `epgPath`, unless the workload is a stopped VM that could start. */
export function buildWorkloadRow(
  diagnosis: Diagnosis,
  { workload, nic, nad }: AttachedInterface,
  epgPath: NetworkPath,
): WorkloadRow {
  const { node, namespace, name, blocker, readFailure } = workload;
  const isStopped = !isRunning(workload) && !blocker && !readFailure;
  const path = buildWorkloadPath(diagnosis, { workload, nic, nad }, epgPath, isStopped);
  const isIdle = isStopped && path.hops.nad !== 'fail';
  if (!isIdle) for (const hop of HOPS) epgPath.markHop(hop, path.hops[hop]);
  const kind = workload.kind === 'Pod' ? 'pod' : 'VM';
  const { addresses, paths } = findInterfaceLocation(diagnosis.observation.endpoints, nic, nad?.owner?.epg);
  const aaep = (node && diagnosis.getNodeAaep(node)) || nad?.owner?.aaep;
  return {
    label: `${namespace}/${name}`,
    anchor: toAnchor(`${kind.toLowerCase()}/${namespace}/${name}/${truncateText(nic.name, 64)}`),
    description: `${kind}, ${truncateText(nic.name, 64)}`,
    nad: nic.nad ?? '',
    binding: nad && formatBindingLabel(aaep ?? 'AAEP unknown', getNadVlan(nad)),
    node,
    mac: nic.mac,
    addresses: addresses.slice(0, MAX_ADDRESSES),
    ports: paths?.map(formatLeafPort),
    state: isIdle ? 'unused' : path.state,
    path,
  };
}
