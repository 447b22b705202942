// The `workload` and `NAD` checks, which read only the workload's namespace.
import type { CheckReason } from '../model/check-reasons.ts';
import { getPluginConfig } from '../model/cni.ts';
import { isFenced } from '../model/fence.ts';
import type { Finding } from '../model/findings/finding.ts';
import { describeNextNad } from '../model/findings/successor.ts';
import { describeLocation } from '../model/findings/workloads.ts';
import { getPreviousVlans, getNadVlan } from '../model/nad-vlan.ts';
import { isManaged, KEY, type ManagedNad, type Nad, getSyncState } from '../model/nad.ts';
import { isRunning, type Nic, type Workload } from '../model/observation/workload.ts';
import { isReason, isWarning } from '../model/reason.ts';
import {
  buildFindingsResult,
  markIncomplete,
  buildNotCheckedResult,
  buildPassResult,
  type CheckResult,
} from './finding.ts';

/** Returns the resource of `nad` if a VM's launcher pod does not request it, though the NAD named it before the pod existed. */
function findUnrequestedResource(workload: Workload, nic: Nic, nad: Nad | undefined): string | undefined {
  const { kind, instance, requestedResources, attachedAt = 0 } = workload;
  if (!nad || !isManaged(nad) || isFenced(nad) || nic.link === 'unplugged' || (kind === 'Pod' && !instance))
    return undefined;
  const { [KEY.resourceName]: resource, [KEY.placementChangedAt]: changedAt = '' } = nad.annotations;
  // Timestamps have a resolution of 1 s, so a pod created in the same second as the change counts as older.
  const isNewer = attachedAt > (Date.parse(changedAt) || 0);
  return resource && isNewer && requestedResources?.includes(resource) === false ? resource : undefined;
}

/** `duplicates` are the other running workloads with the interface's MAC address in the same EPG. */
export function checkWorkload(
  workload: Workload,
  nic: Nic,
  nad: Nad | undefined,
  duplicates: readonly Workload[],
): CheckResult {
  const { omittedNicCount, readFailure } = workload;
  if (readFailure?.about === 'state') return buildNotCheckedResult('workload', readFailure);
  const findings: Finding<CheckReason>[] = [];
  if (!isRunning(workload)) findings.push({ reason: 'NotRunning', workload });
  else if (nic.link === 'unplugged') findings.push({ reason: 'NotAttached', workload, nic });
  else if (nic.link !== 'up') findings.push({ reason: 'LinkDown', workload, nic });
  if (duplicates.length > 0) findings.push({ reason: 'DuplicateMac', workload, nic, duplicates });
  const resource = findUnrequestedResource(workload, nic, nad);
  if (resource) findings.push({ reason: 'ResourceNotRequested', workload, nic, resource });
  if (omittedNicCount > 0) findings.push({ reason: 'TooManyInterfaces', workload });
  const location = describeLocation(workload);
  const passDetail = readFailure ? `${location}.` : `${location}, and the link is up.`;
  const checkResult =
    findings.length > 0 ? buildFindingsResult('workload', ...findings) : buildPassResult('workload', passDetail);
  if (!readFailure) return checkResult;
  return markIncomplete(
    checkResult,
    readFailure.about === 'links' ? 'The link state' : 'The cause reported by the kubelet',
    readFailure,
  );
}

/** Returns the result shared by all of a NAD's workloads. `nad` is undefined if no NAD has the `namespace/name` in `key`. */
export function checkNad(key: string, nad: Nad | undefined, successor?: ManagedNad): CheckResult {
  if (!nad) return buildFindingsResult('NAD', { reason: 'NadMissing', key });
  if (isFenced(nad)) return buildFindingsResult('NAD', { reason: 'VlanReassigned', storedIn: 'fence', nad });
  if (!isManaged(nad)) return buildFindingsResult('NAD', { reason: 'NadUnmanaged', key });
  if (getSyncState(nad) === 'in-sync')
    return buildPassResult('NAD', `${key} is in sync, with VLAN ${getNadVlan(nad)}.`);
  const annotatedReason = nad.annotations[KEY.syncReason];
  const reason = isReason(annotatedReason) && !isWarning(annotatedReason) ? annotatedReason : 'NadOutOfSync';
  return buildFindingsResult('NAD', { reason, storedIn: 'nad', nad, successor });
}

/** `nadResult` is the result of `checkNad`. Returns the same object unless there are workload-specific details. */
export function checkNadForWorkload(
  workload: Workload,
  nic: Nic,
  nad: Nad,
  nadResult: CheckResult,
  successor?: Nad,
): CheckResult {
  if (nadResult.result === 'fail') {
    if (!nic.nextNad && !successor) return nadResult;
    const replacement = { workload, nic, successor: nic.nextNad ? undefined : successor };
    return buildFindingsResult('NAD', ...nadResult.findings.map((finding) => ({ ...finding, replacement })));
  }

  const workloadFindings: Finding<CheckReason>[] = [];
  const oldVlans = isManaged(nad) ? getPreviousVlans(nad) : undefined;
  // Timestamps have a resolution of 1 s, so a workload attached in the same second as the change counts as older.
  if (oldVlans && isRunning(workload) && (workload.attachedAt ?? Infinity) <= oldVlans.changedAt)
    workloadFindings.push({
      reason: 'WorkloadsOnOldVlan',
      storedIn: 'previous-vlans',
      workload,
      nad,
      vlans: oldVlans.vlans,
    });
  if (workload.kind === 'Pod' && !workload.instance && getPluginConfig(nad.cni)?.disableContainerInterface === true)
    workloadFindings.push({ reason: 'PodInterfaceDisabled', workload, nic, key: nad.key });
  const checkResult =
    workloadFindings.length > 0 ? buildFindingsResult('NAD', ...workloadFindings, ...nadResult.findings) : nadResult;
  return nic.nextNad
    ? {
        ...checkResult,
        detail: `${checkResult.detail} ${describeNextNad(nic)} The change takes effect after a restart or migration.`,
      }
    : checkResult;
}
