// Formats the findings that keep a desired NAD missing or outdated. `key` is a NAD's `namespace/name`.
import { formatEpgLabel } from '../dn.ts';
import type { Usage } from '../usage.ts';
import { describeUsage } from './notes.ts';
import type { Wording } from './wording.ts';

type NameConflict =
  | { variant: 'unmanaged'; key: string }
  | { variant: 'managed'; key: string; ownerEpg: string; isCustomName: boolean }
  | { variant: 'network'; network: string; owner: { epg: string; aaep: string } };

function formatNameConflict(conflict: NameConflict): string | Wording {
  switch (conflict.variant) {
    case 'unmanaged':
      return `NAD ${conflict.key} exists and is not managed.`;
    case 'managed':
      return {
        detail: `NAD ${conflict.key} belongs to EPG ${formatEpgLabel(conflict.ownerEpg)}.`,
        remedy: conflict.isCustomName ? "Set a different name in this EPG's NAD name annotation." : undefined,
      };
    case 'network':
      return `A NAD of EPG ${formatEpgLabel(conflict.owner.epg)} on AAEP ${conflict.owner.aaep} has the network name ${conflict.network}.`;
  }
}

type BlockedUpdate = { key: string } & ({ variant: 'in-use'; usage: Usage } | { variant: 'conflicting-config' });

function formatBlockedUpdate(update: BlockedUpdate): string | Wording {
  if (update.variant === 'in-use')
    return `The network must change, and NAD ${update.key} cannot be edited now.${describeUsage(update.usage)}`;
  return {
    detail: `NAD ${update.key} is part of the same network and would have a conflicting config.`,
    remedy: "Delete that NAD or give it this network's config; the update then proceeds.",
  };
}

type AwaitedNad = { key: string } & (
  | { variant: 'reserves-vlan'; epg: string; vlan: number }
  | { variant: 'rebind'; aaep: string; vlan: number }
  | { variant: 'same-name'; aaep: string }
  | { variant: 'same-network' }
);

function formatAwaitedNad(nad: AwaitedNad): string {
  switch (nad.variant) {
    case 'reserves-vlan':
      return `NAD ${nad.key} of EPG ${formatEpgLabel(nad.epg)} still reserves VLAN ${nad.vlan} and is pending deletion.`;
    case 'rebind':
      return `NAD ${nad.key} is about to be rebound from AAEP ${nad.aaep} to this binding, with VLAN ${nad.vlan}.`;
    case 'same-name':
      return `NAD ${nad.key} has the same name and belongs to the EPG's binding on AAEP ${nad.aaep}.`;
    case 'same-network':
      return `NAD ${nad.key} is part of the same network and must first be deleted or moved to another network.`;
  }
}

export const WAITING_FORMATTERS = {
  NamespaceMissing: ({ namespace, phase }: { namespace: string; phase: 'terminating' | undefined }) =>
    `Namespace ${namespace} ${phase ? 'is terminating' : 'does not exist'}.`,
  NameTaken: formatNameConflict,
  InvalidMonitor: ({ field }: { field: 'allow' | 'naming' }) =>
    `The monitor's spec.${field} is invalid, so no NAD is created.`,
  UpdateWaitsForUsers: formatBlockedUpdate,
  WaitsForNad: formatAwaitedNad,
  IsolationUnknown: () =>
    'APIC has not reported whether the EPG isolates its endpoints, so no NAD is created or changes its kind.',
  WriteFailed: ({ verb, key, errorMessage }: { verb: string; key: string; errorMessage: string }) =>
    `Cannot ${verb} NAD ${key}: ${errorMessage}.`,
};
