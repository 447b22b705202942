// Formats the findings of the `workload` and `NAD` checks.
import type { CheckReason } from '../check-reasons.ts';
import { formatEpgLabel } from '../dn.ts';
import { formatList } from '../list.ts';
import { getNadVlan } from '../nad-vlan.ts';
import type { ManagedNad, Nad } from '../nad.ts';
import { formatWorkloadRef, MAX_NICS, type Nic, type Workload } from '../observation/workload.ts';
import { describeRestart, describeSuccessor } from './successor.ts';
import { buildRemediation, type Wording } from './wording.ts';

interface WorkloadNic {
  workload: Workload;
  nic: Nic;
}

export const describeLocation = ({ node, targetNode }: Workload): string =>
  `The workload runs on ${node ?? 'an unknown node'}${targetNode ? `, migrating to ${targetNode}` : ''}`;

function formatNotRunning({ workload: { state, blocker } }: { workload: Workload }): string | Wording {
  const detail = `The workload is ${state}, not running.`;
  if (!blocker) return detail;
  const reporter = blocker.by === 'KubeVirt' ? blocker.by : `The ${blocker.by}`;
  return { detail: `${detail} ${reporter} reports: ${blocker.message}`, remedy: 'Fix the reported cause.' };
}

const formatLinkDown = ({ workload, nic: { name, link } }: WorkloadNic): Wording => ({
  detail: `${describeLocation(workload)}, but the link of ${name} is down, and should be up.`,
  remedy:
    link === 'disabled'
      ? `Set the state of interface ${name} to up, in the VM's spec.`
      : `Check that interface ${name} has the state up in the VM's spec.`,
});

export interface OutOfSyncNad {
  nad: ManagedNad;
  successor: ManagedNad | undefined;
}

export function formatOutOfSyncNad({ reason, nad, successor }: OutOfSyncNad & { reason: CheckReason }): Wording {
  const detail = `${nad.key} is out of sync with EPG ${formatEpgLabel(nad.owner.epg)}, so VLAN ${getNadVlan(nad)} may belong to another EPG.`;
  if (!successor)
    return {
      detail,
      remediations: [...new Set([reason, 'NadOutOfSync'] as const)].map((name) => buildRemediation(name)),
    };
  return {
    detail: `${detail} ${describeSuccessor(successor)}`,
    remediations: [buildRemediation('NadOutOfSync', `Move its workloads to ${successor.key}.`)],
  };
}

export function formatFencedNad(nad: Nad): Wording {
  const vlan = getNadVlan(nad);
  return {
    detail: `${nad.key} is fenced, since VLAN ${vlan} belongs to another EPG or an L3Out. No VM on it can start or migrate, and any running VM is inside that network.`,
    remediations: [
      { team: 'owner', text: 'Stop its workloads now, or move them to a NAD that is in sync.' },
      {
        team: 'network',
        text: `Bind the NAD's EPG with an unused VLAN. Or bind it with VLAN ${vlan}, and remove the other binding, static path or L3Out interface.`,
      },
    ],
  };
}

export interface WorkloadOnOldVlan {
  workload: Workload;
  nad: Nad;
  vlans: readonly number[];
}

export const formatWorkloadOnOldVlan = ({ workload, nad, vlans }: WorkloadOnOldVlan): Wording => ({
  detail: `${nad.key} has VLAN ${getNadVlan(nad)} now, but the workload started on VLAN ${vlans.join(' or ')} and still uses it.`,
  remedy: describeRestart(workload),
});

export const WORKLOAD_FORMATTERS = {
  NotRunning: formatNotRunning,
  NotAttached: ({ workload, nic }: WorkloadNic) =>
    `${describeLocation(workload)}, but ${nic.name} is not attached yet.`,
  TooManyInterfaces: ({ workload }: { workload: Workload }) =>
    `The workload has ${workload.omittedNicCount} more interfaces than the ${MAX_NICS} that are checked.`,
  ResourceNotRequested: ({ nic, resource }: WorkloadNic & { resource: string }) =>
    `The VM's pod does not request ${resource}, which ${nic.nad} names, so it may run on a node that lacks this network.`,
  LinkDown: formatLinkDown,
  DuplicateMac: ({ nic, duplicates }: WorkloadNic & { duplicates: readonly Workload[] }) =>
    `MAC address ${nic.mac} is also used by ${formatList(duplicates.map((other) => `${formatWorkloadRef(other)} in ${other.namespace}`))}, in the same EPG.`,
  NadMissing: ({ key }: { key: string }) => ({
    detail: `The interface references NAD ${key}, which does not exist.`,
    remedy: `Use a NAD that vmm-lite status lists. If this NAD should exist, run vmm-lite explain ${key}.`,
  }),
  NadOutOfSync: formatOutOfSyncNad,
  NadUnmanaged: ({ key }: { key: string }) => `${key} is not managed by vmm-lite, so its EPG is unknown.`,
  PodInterfaceDisabled: ({ key, nic }: WorkloadNic & { key: string }) =>
    `${key} has disableContainerInterface, which VMs require, so the pod's ${nic.name} stays down unless the pod brings it up.`,
};
