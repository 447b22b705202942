// Decides when a NAD may change kind, and when a localnet (one network with NADs in many namespaces) may be written.
import { parseCniConfig, getPluginConfig } from '../../model/cni.ts';
import type { Binding } from '../../model/fabric.ts';
import type { Finding } from '../../model/findings/finding.ts';
import { isSameValue } from '../../model/json.ts';
import { isManaged, KEY, type Nad, buildHashedNadName } from '../../model/nad.ts';
import { compareByKey, filterOrReuse, EMPTY_LIST } from '../../model/order.ts';
import { isInUse, isRunningConsumer, type Usage } from '../../model/usage.ts';
import { getAllowRules, isNadDisallowed } from '../candidates.ts';
import { needsKindChange, KINDS } from '../kinds/index.ts';
import type { PlanMemo } from '../memo.ts';
import type { PlanInput } from '../types.ts';
import { buildNewNad } from './content.ts';
import type { NadGroup } from './groups.ts';

/** Whether the configs of a group's NADs may be written. */
export type WritePermission =
  | { state: 'granted'; consumerPreconditions?: readonly string[] }
  /** A consumer search is required first. */
  | { state: 'needs-search' }
  /** Temporary: until a pending deletion completes or APIC responds. */
  | { state: 'pending'; finding: Finding }
  /** `isFromStaleSearch` is true if the blocking consumers may have stopped since the search. */
  | { state: 'rejected'; finding: Finding; isFromStaleSearch?: boolean };

export const GRANTED: WritePermission = { state: 'granted' };

interface Context {
  input: PlanInput;
  pendingDeletions: ReadonlySet<Nad>;
  /** Lists the managed and unmanaged NADs of `network`, except disallowed NADs of EPGs other than `epg`. */
  listMembers: (network: string | undefined, epg: string) => readonly Nad[];
  /** Returns the config that `nad` will have after this plan. */
  getDesiredConfig: (nad: Nad) => string;
}

const buildNetworkName = ({ epg }: Binding, networkAaep: string): string => buildHashedNadName(epg, networkAaep);

/** Returns one permission per group. `pendingDeletions` are the orphans whose deletion has no known blocker. */
export function evaluatePermissions(
  input: PlanInput,
  groups: readonly NadGroup[],
  pendingDeletions: ReadonlySet<Nad>,
  memo: PlanMemo,
): WritePermission[] {
  const { network } = input.rules;
  const context = createContext(input, groups, pendingDeletions);
  if (!KINDS[network.type].sharesNetwork)
    return groups.map((group) =>
      isChangingKind(input, group) ? evaluateGroupPermission(context, group, EMPTY_LIST) : GRANTED,
    );

  // The network names of different EPGs can collide.
  const claimedNames = new Map<string, { epg: string; aaep: string }>();
  return groups.map((group) => {
    const { template, nads } = group;
    const name = memo.call(buildNetworkName, template.binding, template.networkAaep);
    const members = context.listMembers(name, template.binding.epg);
    const otherMembers = members.filter((member) => !nads.some((nad) => nad === member)).sort(compareByKey);
    if (otherMembers.length === 0 && members.length > 0 && !isChangingConfig(group)) return GRANTED;
    const owners = otherMembers.flatMap(({ owner }) => owner ?? []);
    const isOwnNetwork = otherMembers.length < members.length || owners.some(({ epg }) => epg === template.binding.epg);
    const conflictingOwner = isOwnNetwork ? undefined : (owners[0] ?? claimedNames.get(name));
    if (conflictingOwner)
      return {
        state: 'rejected',
        finding: { reason: 'NameTaken', variant: 'network', network: name, owner: conflictingOwner },
      };
    if (!isOwnNetwork) claimedNames.set(name, template.binding);
    return evaluateGroupPermission(context, group, otherMembers);
  });
}

function createContext(input: PlanInput, groups: readonly NadGroup[], pendingDeletions: ReadonlySet<Nad>): Context {
  const allow = getAllowRules(input.monitor);
  let members: Map<string | undefined, Nad[]> | undefined;
  let configs: Map<string, string> | undefined;
  const isUntrusted = (nad: Nad, epg: string): boolean =>
    isManaged(nad) && nad.owner.epg !== epg && isNadDisallowed(allow, input.namespaces, nad);
  return {
    input,
    pendingDeletions,
    listMembers(network, epg) {
      if (network === undefined) return EMPTY_LIST;
      members ??= Map.groupBy(input.nads.values(), ({ link }) => link.network);
      const networkNads = members.get(network) ?? EMPTY_LIST;
      return allow ? filterOrReuse(networkNads, (nad) => !isUntrusted(nad, epg)) : networkNads;
    },
    getDesiredConfig({ key, config }) {
      configs ??= new Map(
        groups.flatMap(({ desiredNads }) =>
          desiredNads.map((desiredNad) => [desiredNad.key, desiredNad.content.config] as const),
        ),
      );
      return configs.get(key) ?? config;
    },
  };
}

const isChangingConfig = ({ nads, desiredNads }: NadGroup): boolean =>
  nads.some((nad, index) => desiredNads[index]?.content.config !== nad.config);

const isChangingKind = ({ rules }: PlanInput, { nads }: NadGroup): boolean =>
  nads.some((nad) => needsKindChange(nad, rules.network));

/** Blocks a change of kind that would drop the NADs' configured options or their port isolation. */
function checkKindChange({ template, nads }: NadGroup): WritePermission | undefined {
  const { network, isolation } = template;
  const { validationErrors } = template.configured;
  if (validationErrors.length > 0)
    return { state: 'rejected', finding: { reason: 'InvalidOptions', source: 'monitor', validationErrors } };
  if (isolation === 'open') return undefined;
  const isIsolated = isolation === 'isolated' || nads.some(({ annotations }) => KEY.isolated in annotations);
  if (isIsolated)
    return KINDS[network.type].canIsolate
      ? undefined
      : { state: 'rejected', finding: { reason: 'IsolationUnsupported' } };
  return { state: 'pending', finding: { reason: 'IsolationUnknown' } };
}

/** Whether configs `a` and `b` are equal, ignoring the per-NAD keys. */
function areConfigsConsistent(a: string, b: string | undefined): boolean {
  const perNadKeys = { netAttachDefName: undefined, cniVersion: undefined };
  return isSameValue(
    { ...getPluginConfig(parseCniConfig(a)), ...perNadKeys },
    { ...getPluginConfig(parseCniConfig(b ?? '')), ...perNadKeys },
  );
}

/** `otherMembers` are the NADs outside `group` that belong to the group's desired network. */
function evaluateGroupPermission(context: Context, group: NadGroup, otherMembers: readonly Nad[]): WritePermission {
  const { input, pendingDeletions, listMembers, getDesiredConfig } = context;
  const { template, nads } = group;
  const kindChangeBlocker = isChangingKind(input, group) ? checkKindChange(group) : undefined;
  if (kindChangeBlocker) return kindChangeBlocker;
  const expectedConfig = otherMembers.length > 0 ? buildNewNad(template, '', '').config : undefined;
  const isLeaving = (nad: Nad): boolean =>
    pendingDeletions.has(nad) || !isSameNetwork(getDesiredConfig(nad), expectedConfig);
  const conflictingNads = otherMembers.filter((nad) => !areConfigsConsistent(getDesiredConfig(nad), expectedConfig));
  const permanentConflict = conflictingNads.find((nad) => !isLeaving(nad));
  if (permanentConflict)
    return {
      state: 'rejected',
      finding: { reason: 'UpdateWaitsForUsers', variant: 'conflicting-config', key: permanentConflict.key },
    };
  const temporaryConflict = conflictingNads.find((nad) => !areConfigsConsistent(nad.config, expectedConfig));
  if (!isChangingConfig(group) && !temporaryConflict) return GRANTED;
  const currentMembers = nads.flatMap(({ link }) => listMembers(link.network, template.binding.epg));
  const permission = checkConsumers(
    input,
    [...new Set([...nads, ...otherMembers, ...currentMembers].map(({ key }) => key))].sort(),
  );
  if (permission.state !== 'granted' || !temporaryConflict) return permission;
  return { state: 'pending', finding: { reason: 'WaitsForNad', variant: 'same-network', key: temporaryConflict.key } };
}

const isSameNetwork = (a: string, b: string | undefined): boolean =>
  getPluginConfig(parseCniConfig(a))?.name === getPluginConfig(parseCniConfig(b ?? ''))?.name;

/** Only running consumers block an update. A stopped VM or a Deployment gets the current config at its next start. */
const filterRunningConsumers = (usage: Usage): Usage =>
  usage.kind === 'listed' ? { ...usage, consumers: usage.consumers.filter(isRunningConsumer) } : usage;

function checkConsumers({ getUsage }: PlanInput, keys: readonly string[]): WritePermission {
  let areAllFresh = true;
  for (const key of keys) {
    const fullUsage = getUsage(key);
    const usage = fullUsage && filterRunningConsumers(fullUsage);
    if (usage && isInUse(usage)) {
      const finding: Finding = { reason: 'UpdateWaitsForUsers', variant: 'in-use', key, usage };
      return { state: 'rejected', finding, isFromStaleSearch: !usage.fresh };
    }
    areAllFresh &&= usage?.fresh === true;
  }
  return areAllFresh ? { state: 'granted', consumerPreconditions: keys } : { state: 'needs-search' };
}
