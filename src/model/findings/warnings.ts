// Formats the warnings about a NAD, its bindings and its workloads.
import type { Claim } from '../claims.ts';
import { formatEpgLabel } from '../dn.ts';
import { type Binding, parseEncapVlan } from '../fabric.ts';
import { formatList, quoteText } from '../list.ts';
import { type Consumer, formatConsumers } from '../usage.ts';
import type { Wording } from './wording.ts';

const DEPENDS_ON_NODE = "A VM's network may depend on its node.";

/** `otherBinding` is another EPG's binding on the same VLAN, or the same EPG's binding on another VLAN. */
function formatAmbiguity({ binding, otherBinding }: { binding: Binding; otherBinding: Binding }): string {
  const vlan = parseEncapVlan(binding.encap);
  return otherBinding.epg === binding.epg
    ? `The EPG has VLAN ${vlan} on AAEP ${binding.aaep}, and ${parseEncapVlan(otherBinding.encap)} on AAEP ${otherBinding.aaep}. ${DEPENDS_ON_NODE}`
    : `VLAN ${vlan} is bound to EPG ${formatEpgLabel(binding.epg)} on AAEP ${binding.aaep}, ` +
        `and to EPG ${formatEpgLabel(otherBinding.epg)} on AAEP ${otherBinding.aaep}. ${DEPENDS_ON_NODE}`;
}

interface OptionErrors {
  source: 'monitor' | 'nad';
  validationErrors: readonly string[];
}

function formatOptionErrors({ source, validationErrors }: OptionErrors): string | Wording {
  if (source === 'nad') return `The NAD's options are invalid: ${validationErrors.join('; ')}.`;
  return {
    detail: `The monitor's options for this EPG are not applied: ${formatList(validationErrors, '; ')}.`,
    remedy: "Ask the cluster's administrator to correct the monitor's spec.options.",
  };
}

interface Reassignment {
  /** `previous-vlan`: the NAD no longer has `vlan`, but `consumers` do. Otherwise the NAD still has it. */
  variant: 'previous-vlan' | 'fenced' | 'unfenced';
  vlan: number;
  /** The DN of the NAD's EPG. */
  epg: string;
  newOwner: Claim;
  consumers: readonly Consumer[];
}

function formatClaimant({ kind, claimant }: Claim): string {
  if (kind === 'l3out') return `L3Out ${claimant.replace(/^uni\/tn-([^/]+)\/out-/, '$1/')}`;
  return `${kind === 'static-path' ? 'a static path of ' : ''}EPG ${formatEpgLabel(claimant)}`;
}

function formatReassignment({ variant, vlan, epg, newOwner, consumers }: Reassignment): string | Wording {
  const owner = `${formatClaimant(newOwner)} on AAEP ${newOwner.aaep}`;
  const change = `VLAN ${vlan} belonged to EPG ${formatEpgLabel(epg)} and now belongs to ${owner}.`;
  const workloads = formatConsumers(consumers);
  switch (variant) {
    case 'previous-vlan':
      return {
        detail: `${change} These pods still run on it, inside that network: ${workloads}.`,
        remedy: "Restart or migrate them now, which puts them on the NAD's current VLAN.",
      };
    case 'fenced': {
      // A NAD can be fenced from its creation, so `epg` may never have owned `vlan`.
      const effect = `The NAD is fenced, so no VM can start on it or migrate, and any running VM is inside that network.${workloads && ` Its workloads: ${workloads}.`}`;
      return {
        detail: `VLAN ${vlan} belongs to ${owner}, not to EPG ${formatEpgLabel(epg)}. ${effect}`,
        redactedDetail: `VLAN ${vlan} belongs to another EPG or an L3Out. ${effect}`,
        remedy: 'Attach its EPG with an unused VLAN, which lifts the fence; or move its workloads to another NAD.',
      };
    }
    case 'unfenced':
      if (workloads)
        return `${change} The NAD still has that VLAN, so its workloads are inside that network: ${workloads}.`;
      return {
        detail: `${change} The NAD still has that VLAN, so any workload that starts on it will be inside that network.`,
        remedy: 'Run vmm-lite prune now, to delete the NAD.',
      };
  }
}

export const WARNING_FORMATTERS = {
  BridgeMismatch: ({ bridge, configuredBridge }: { bridge: string; configuredBridge: string }) =>
    `The NAD stays on bridge ${quoteText(bridge)}, though bridge_name is "${configuredBridge}".`,
  InvalidOptions: formatOptionErrors,
  IsolationUnsupported: () =>
    'The EPG isolates its endpoints, which a localnet does not support: workloads on the same node can reach each other.',
  UntaggedBinding: ({ binding: { aaep, mode, encap } }: { binding: Binding }) =>
    `The binding's mode on AAEP ${aaep} is ${quoteText(mode)}, so the leaf sends VLAN ${parseEncapVlan(encap)} untagged.`,
  PrivateVlan: ({ binding: { aaep, encap }, primaryEncap }: { binding: Binding; primaryEncap: string }) =>
    `The binding on AAEP ${aaep} has the primary encap ${quoteText(primaryEncap)}, ` +
    `so the leaf sends on that encap instead of VLAN ${parseEncapVlan(encap)}.`,
  PartlyAttached: ({ missingAaeps }: { missingAaeps: readonly string[] }) =>
    `The EPG is not attached to AAEP ${formatList(missingAaeps)}. ${DEPENDS_ON_NODE}`,
  SharedNamespace: ({ namespace, isGlobal }: { namespace: string; isGlobal: boolean }) =>
    isGlobal
      ? `Every workload in the cluster may use the NADs of namespace ${namespace}.`
      : `Namespace ${namespace} is a system namespace.`,
  VlanAmbiguous: formatAmbiguity,
  WorkloadsOnOldVlan: ({ vlans, pods }: { vlans: readonly number[]; pods: readonly Consumer[] }) =>
    `Still on VLAN ${vlans.join(' or ')}: ${formatConsumers(pods)}.`,
  VlanReassigned: formatReassignment,
  WriteContested: ({ key }: { key: string }) =>
    `Another client keeps modifying NAD ${key}, so it is repaired with exponential backoff.`,
};
