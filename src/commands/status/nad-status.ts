import type { MonitorState } from '../../model/monitor.ts';
import { KEY, type ManagedNad, type SyncState, getSyncState } from '../../model/nad.ts';
import { getSyncReason } from '../../model/nad-selection.ts';
import { hasPruneApproval, type NadTraits, getNadTraits } from '../../model/nad-traits.ts';
import { getPreviousVlans, findPodsOnPreviousVlan, getNadVlan } from '../../model/nad-vlan.ts';
import { type ConsumerRef, toConsumerRef } from '../../model/consumer-refs.ts';
import type { NadConsumers } from '../../model/observation/cluster.ts';
import { resolveEpgOptions } from '../../model/option-rules.ts';
import type { Options } from '../../model/options.ts';
import { parseOptionsRecord } from '../../model/options-record.ts';
import { isReason, REMOVAL_REASONS } from '../../model/reason.ts';
import type { Rules } from '../../model/settings.ts';
import { formatTimestamp, parseTimestamp } from '../../model/time.ts';
import { type Deviation, findDeviations } from '../../plan/kinds/deviations.ts';

export interface NadStatus extends NadTraits {
  namespace: string;
  name: string;
  customName: string;
  /** The EPG's DN. */
  epg: string;
  aaep: string;
  vlan?: number;
  state: SyncState;
  reason?: string;
  grace?: { endsAt: string; secondsLeft: number };
  /** Whether deletion requires `vmm-lite prune`, or has been approved by it. */
  prune?: 'needed' | 'approved';
  /** The reasons in its annotation `aci-warnings`. */
  warnings: string[];
  /** With `mayHaveMoreUsers`, omitted unless some were found, because an empty list would mean no consumers. */
  users?: ConsumerRef[];
  mayHaveMoreUsers?: true;
  oldVlan?: { vlans: number[]; changedAt: string; pods: ConsumerRef[] };
  differences?: Deviation[];
}

/** Each field is undefined if it cannot be read. */
interface NadStatusContext {
  rules: Rules | undefined;
  monitor: MonitorState | undefined;
  consumers: NadConsumers | undefined;
}

/** `reason` is set if the NAD is out of sync. */
function getDeletionState(
  nad: ManagedNad,
  reason: string | undefined,
  rules: Rules | undefined,
  now: number,
): Pick<NadStatus, 'grace' | 'prune'> {
  if (hasPruneApproval(nad)) return { prune: 'approved' };
  if (reason === undefined || !rules) return {};
  const isOrphaned = !isReason(reason) || reason in REMOVAL_REASONS;
  if (isOrphaned && rules.deletion === 'manual') return { prune: 'needed' };
  const staleSince = parseTimestamp(nad.annotations[KEY.staleSince]);
  if (staleSince === undefined) return {};
  const endsAt = staleSince + rules.deletionGraceMs;
  return { grace: { endsAt: formatTimestamp(endsAt), secondsLeft: Math.max(0, Math.ceil((endsAt - now) / 1000)) } };
}

export function describeNad(
  nad: ManagedNad,
  { rules, monitor, consumers: allConsumers }: NadStatusContext,
  now: number,
): NadStatus {
  const state = getSyncState(nad);
  const reason = state === 'out-of-sync' ? getSyncReason(nad) : undefined;
  const nadConsumers = allConsumers?.byNad.get(nad.key) ?? [];
  const isPartial = !allConsumers || allConsumers.denied.size > 0 || allConsumers.isNamespaceScoped;
  const oldVlans = getPreviousVlans(nad);
  const pods = oldVlans ? findPodsOnPreviousVlan(oldVlans, nadConsumers).map(toConsumerRef) : [];
  return {
    namespace: nad.namespace,
    name: nad.name,
    customName: nad.annotations[KEY.customName] ?? '',
    ...nad.owner,
    vlan: getNadVlan(nad),
    state,
    reason,
    ...getNadTraits(nad),
    ...getDeletionState(nad, reason, rules, now),
    warnings: nad.annotations[KEY.warnings]?.split(',').filter(Boolean) ?? [],
    users: isPartial && nadConsumers.length === 0 ? undefined : nadConsumers.map(toConsumerRef),
    mayHaveMoreUsers: isPartial || undefined,
    // The daemon keeps these annotations only while such pods exist, so they also cover pods that the user cannot list.
    oldVlan:
      oldVlans && (pods.length > 0 || isPartial)
        ? { ...oldVlans, changedAt: formatTimestamp(oldVlans.changedAt), pods }
        : undefined,
    differences: rules && findDeviations(nad, rules.network, resolveConfiguredOptions(nad, rules, monitor)),
  };
}

/** If the user cannot read the monitor, falls back to the options recorded in the NAD's annotation. */
function resolveConfiguredOptions(nad: ManagedNad, { network }: Rules, monitor: MonitorState | undefined): Options {
  if (monitor?.kind === 'present') return resolveEpgOptions(monitor, network, nad.owner.epg).options;
  return parseOptionsRecord(nad.annotations[KEY.appliedOptions]) ?? network.options;
}
