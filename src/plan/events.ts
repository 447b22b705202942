// Formats the events that are recorded on a NAD.
import type { NadEvent } from '../model/action.ts';
import type { Finding } from '../model/findings/finding.ts';
import { formatEventMessage, formatFinding } from '../model/findings/format.ts';
import { getNadVlan } from '../model/nad-vlan.ts';
import type { ManagedNad } from '../model/nad.ts';
import { type Consumer, formatConsumers } from '../model/usage.ts';

export const BACK_IN_SYNC: NadEvent = {
  type: 'Normal',
  reason: 'BackInSync',
  message: 'The NAD matches its EPG again.',
};

export const FENCE_LIFTED: NadEvent = {
  type: 'Normal',
  reason: 'FenceLifted',
  message: 'The NAD no longer connects to another EPG or an L3Out, so workloads can start on it again.',
};

export const buildFencedEvent = (vlan: number): NadEvent => ({
  type: 'Warning',
  reason: 'Fenced',
  message: `VLAN ${vlan} belongs to another EPG or an L3Out, so the NAD is fenced: no VM can start on it or migrate.`,
});

export const buildFindingEvent = (finding: Finding): NadEvent => ({
  type: 'Warning',
  reason: finding.reason,
  message: formatEventMessage(finding),
});

export const buildDeletionEvent = (removal: Finding): NadEvent => ({
  type: 'Normal',
  reason: 'Deleted',
  message: `${formatFinding(removal).detail} No workload used the NAD.`,
});

export const buildPruneEvent = (aaep: string): NadEvent => ({
  type: 'Normal',
  reason: 'Deleted',
  message: `The EPG has another NAD in this namespace for AAEP ${aaep}, and vmm-lite prune approved deleting this one. No workload used it.`,
});

export function buildRebindEvent(nad: ManagedNad, aaep: string, vlan: number): NadEvent {
  const vlanSuffix = getNadVlan(nad) === vlan ? '' : ` Its VLAN changed from ${getNadVlan(nad)} to ${vlan}.`;
  const message = `The NAD was rebound from AAEP ${nad.owner.aaep} to the EPG's binding on AAEP ${aaep}.`;
  return { type: 'Normal', reason: 'AaepChanged', message: message + vlanSuffix };
}

/** `pods` stay on `vlans`. It is `undefined` if they could not be listed. */
export function buildVlanChangeEvent(
  pods: readonly Consumer[] | undefined,
  vlans: readonly number[],
  fromVlan: number,
  toVlan: number,
): NadEvent {
  const podNames = pods ? formatConsumers(pods) : 'Its pods, which could not be listed,';
  const message =
    `The VLAN changed from ${fromVlan} to ${toVlan}. ` +
    `${podNames} will stay on VLAN ${vlans.join(' or ')} until restarted or migrated.`;
  return { type: 'Warning', reason: 'VlanUpdatedInAaepEpgAttach', message };
}
