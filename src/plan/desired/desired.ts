// Computes the desired state of each NAD, and whether it can be written now.
import type { NadEvent } from '../../model/action.ts';
import type { Binding, FabricReads } from '../../model/fabric.ts';
import { isFenced } from '../../model/fence.ts';
import type { Finding } from '../../model/findings/finding.ts';
import { type PreviousVlans, getPreviousVlans } from '../../model/nad-vlan.ts';
import {
  isHashedName,
  KEY,
  type ManagedNad,
  type Nad,
  type NadContent,
  buildNadKey,
  getSyncState,
} from '../../model/nad.ts';
import { RESET } from '../../model/options-record.ts';
import { EMPTY_LIST } from '../../model/order.ts';
import { BACK_IN_SYNC, buildRebindEvent } from '../events.ts';
import { isPruneApproved } from '../removal-timing.ts';
import { withAnnotations } from '../changes.ts';
import { KINDS } from '../kinds/index.ts';
import type { PlanMemo } from '../memo.ts';
import type { Assignment } from '../ownership/assignments.ts';
import { mayBindingReappear, type Ownership } from '../ownership/ownership.ts';
import { applyRestriction, getFenceEvent } from '../restrictions/content.ts';
import type { RestrictionRequest } from '../restrictions/request.ts';
import type { Restriction, Restrictor } from '../restrictions/restrictor.ts';
import type { RequiredReads, PlanInput } from '../types.ts';
import type { DesiredNad, NadTemplate } from './content.ts';
import { type NadGroup, groupNads } from './groups.ts';
import { GRANTED, type WritePermission, evaluatePermissions } from './permissions.ts';
import { planVlanChange } from './vlan-change.ts';

/** A NAD that a binding requires and that does not exist. It is not created if `blocker` is set. */
export interface NewNad {
  key: string;
  namespace: string;
  name: string;
  assignment: Assignment;
  template: NadTemplate;
  blocker: Finding | undefined;
  permission: WritePermission;
  restriction: Restriction | undefined;
}

/** A desired NAD that exists. */
export interface ExistingNad {
  nad: ManagedNad;
  assignment: Assignment;
  /** The desired content, excluding warnings. `undefined` while the NAD must not be updated. */
  content: NadContent | undefined;
  permission: WritePermission;
  restriction: Restriction | undefined;
  /** The warnings about its config. */
  warnings: readonly Finding[];
  /** Its previous VLANs after the write. */
  oldVlans: PreviousVlans | undefined;
  events: readonly NadEvent[];
  /** The reads that must be fresh for the write. */
  preconditions: FabricReads | undefined;
  consumerSearch: RequiredReads['consumers'];
  isRedundant: boolean;
}

export interface DesiredState {
  newNads: readonly NewNad[];
  existingNads: readonly ExistingNad[];
}

interface Context {
  input: PlanInput;
  ownership: Ownership;
  restrictor: Restrictor;
}

export function buildDesiredNads(
  input: PlanInput,
  ownership: Ownership,
  pendingDeletions: ReadonlySet<Nad>,
  restrictor: Restrictor,
  memo: PlanMemo,
): DesiredState {
  const context = { input, ownership, restrictor };
  const groups = groupNads(input, ownership, memo);
  const permissions = evaluatePermissions(input, groups, pendingDeletions, memo);
  const [newNads, existingNads]: [NewNad[], ExistingNad[]] = [[], []];
  // The NAD names of different EPGs can collide.
  const claimedKeys = new Map<string, Binding>();
  groups.forEach((group, index) => {
    const { assignment, nads, desiredNads } = group;
    const permission = permissions[index]!;
    for (let nadIndex = 0; nadIndex < nads.length; nadIndex++)
      existingNads.push(planExistingNad(context, assignment, nads[nadIndex]!, desiredNads[nadIndex]!, permission));
    for (let nadIndex = 0; group.acceptsNewNads && nadIndex < assignment.missingNamespaces.length; nadIndex++) {
      const nad = planNewNad(context, group, nadIndex, permission, claimedKeys);
      if (!nad.blocker) claimedKeys.set(nad.key, assignment.candidate.binding);
      newNads.push(nad);
    }
  });
  return { newNads, existingNads };
}

/** Plans the NAD for `missingNamespaces[index]`. `claimedKeys` holds the keys that this plan has already assigned. */
function planNewNad(
  context: Context,
  group: NadGroup,
  index: number,
  groupPermission: WritePermission,
  claimedKeys: ReadonlyMap<string, Binding>,
): NewNad {
  const { input } = context;
  const { assignment, template } = group;
  const [namespace, name] = [assignment.missingNamespaces[index]!, assignment.missingNames[index]!];
  const key = buildNadKey(namespace, name);
  const kind = KINDS[template.network.type];
  // Only a NAD that joins a shared network is blocked by whatever blocks the rest of its group.
  const permission = kind.sharesNetwork ? groupPermission : GRANTED;
  const blocker =
    findCreateBlocker(input, group, key, claimedKeys.get(key)) ??
    ('finding' in permission ? permission.finding : undefined);
  const resource = kind.getDefaultResource(template.network);
  const restriction = blocker
    ? undefined
    : planRestriction(context, assignment, { namespace, nad: undefined, unfencedNad: undefined, resource });
  return { key, namespace, name, assignment, template, blocker, permission, restriction };
}

function planRestriction(
  { input, ownership, restrictor }: Context,
  { candidate, vlan }: Assignment,
  { namespace, nad, unfencedNad, resource }: Pick<RestrictionRequest, 'namespace' | 'nad' | 'unfencedNad' | 'resource'>,
): Restriction {
  const mayReappear =
    ownership.removals.size > 0 ? mayBindingReappear.bind(undefined, input, ownership, candidate.epgNads) : undefined;
  const owner = candidate.binding;
  return restrictor.planRestriction({
    owner,
    namespace,
    vlan,
    nad,
    unfencedNad,
    resource,
    mayBindingReappear: mayReappear,
  });
}

/** `conflictingBinding` is the binding to which this plan has already assigned `key`. */
function findCreateBlocker(
  { monitor, nads }: PlanInput,
  { template }: NadGroup,
  key: string,
  conflictingBinding: Binding | undefined,
): Finding | undefined {
  if (monitor.kind === 'present' && monitor.allow === 'unreadable') return { reason: 'InvalidMonitor', field: 'allow' };
  if (monitor.kind === 'present' && monitor.naming === 'unreadable')
    return { reason: 'InvalidMonitor', field: 'naming' };
  const { binding, configured, isolation, network } = template;
  const existingOwner = nads.get(key)?.owner ?? conflictingBinding;
  if (existingOwner?.epg === binding.epg)
    return { reason: 'WaitsForNad', variant: 'same-name', key, aaep: existingOwner.aaep };
  if (existingOwner) {
    const isCustomName = monitor.kind === 'present' && monitor.naming === 'readable';
    return { reason: 'NameTaken', variant: 'managed', key, ownerEpg: existingOwner.epg, isCustomName };
  }
  if (nads.has(key)) return { reason: 'NameTaken', variant: 'unmanaged', key };
  const { validationErrors } = configured;
  if (validationErrors.length > 0) return { reason: 'InvalidOptions', source: 'monitor', validationErrors };
  if (isolation === 'unknown') return { reason: 'IsolationUnknown' };
  return isolation === 'isolated' && !KINDS[network.type].canIsolate ? { reason: 'IsolationUnsupported' } : undefined;
}

/** Whether `nad` was rebound to a binding that has another NAD in its namespace. One NAD is always the primary. */
function isRedundantRebind({ nads, candidate }: Assignment, nad: ManagedNad): boolean {
  if (nads.length === 1 || !(KEY.reboundFrom in nad.annotations)) return false;
  const siblings = nads.filter(
    (sibling) =>
      sibling.namespace === nad.namespace && sibling.owner.aaep === candidate.binding.aaep && !sibling.deleting,
  );
  const primaryNad =
    siblings.find((sibling) => !(KEY.reboundFrom in sibling.annotations)) ??
    siblings.find((sibling) => !isHashedName(sibling.name)) ??
    siblings[0];
  return siblings.includes(nad) && nad !== primaryNad;
}

function buildUpdateEvents(
  nad: ManagedNad,
  assignment: Assignment,
  vlanEvent: NadEvent | undefined,
  fenceEvent: NadEvent | undefined,
): readonly NadEvent[] {
  const { aaep } = assignment.candidate.binding;
  const [isBackInSync, isRebound] = [getSyncState(nad) === 'out-of-sync', nad.owner.aaep !== aaep];
  if (!isBackInSync && !isRebound && !fenceEvent && !vlanEvent) return EMPTY_LIST;
  const events = [
    isBackInSync && BACK_IN_SYNC,
    fenceEvent,
    isRebound && buildRebindEvent(nad, aaep, assignment.vlan),
    vlanEvent,
  ];
  return events.filter((event) => typeof event === 'object');
}

/** Removes an obsolete prune approval from `content`, and keeps an option reset that cannot be applied yet. */
function applyRequestAnnotations(
  content: NadContent,
  nad: ManagedNad,
  permission: WritePermission,
  isRedundant: boolean,
): NadContent {
  const result =
    !isRedundant && isPruneApproved(nad) ? withAnnotations(content, { [KEY.pruneApproved]: undefined }) : content;
  // A reset applies to the entire network, so the annotation stays until the other NADs can be updated too.
  return permission.state !== 'granted' && nad.annotations[KEY.appliedOptions] === RESET
    ? withAnnotations(result, { [KEY.appliedOptions]: RESET })
    : result;
}

/** A VLAN change that lifts a fence requires a fresh read of the binding. */
const getUpdatePreconditions = (
  { rebinds }: Ownership,
  nad: ManagedNad,
  { candidate, vlan }: Assignment,
): FabricReads | undefined =>
  rebinds.get(nad)?.preconditions ??
  (isFenced(nad) && nad.link.vlan !== vlan ? { bindings: [candidate.binding] } : undefined);

const isConfigChangeBlocked = ({ content, unfencedNad }: DesiredNad, permission: WritePermission): boolean =>
  permission.state !== 'granted' && content.config !== unfencedNad?.config;

function planExistingNad(
  context: Context,
  assignment: Assignment,
  nad: ManagedNad,
  desired: DesiredNad,
  permission: WritePermission,
): ExistingNad {
  const { input, ownership } = context;
  const isBlocked = isConfigChangeBlocked(desired, permission);
  const { unfencedNad, resource } = desired;
  // The restriction is planned during a consumer search too. Otherwise each plan would drop either the search or the
  // reads and node writes that the restriction waits for.
  const plannedRestriction =
    isBlocked && permission.state !== 'needs-search'
      ? undefined
      : planRestriction(context, assignment, { namespace: nad.namespace, nad, unfencedNad, resource });
  const restriction = isBlocked ? undefined : plannedRestriction;
  const vlanChange = restriction?.mustWait === false ? planVlanChange(input, nad, assignment.vlan) : undefined;
  const isRedundant = isRedundantRebind(assignment, nad);

  const content =
    restriction && vlanChange && !vlanChange.mustWait
      ? withAnnotations(applyRestriction(desired.content, restriction, nad, input.now), vlanChange.annotationChanges)
      : undefined;
  return {
    nad,
    assignment,
    content: content && applyRequestAnnotations(content, nad, permission, isRedundant),
    permission: isBlocked || permission.state === 'granted' ? permission : GRANTED,
    restriction,
    warnings: desired.warnings,
    oldVlans: vlanChange ? vlanChange.oldVlans : getPreviousVlans(nad),
    events: buildUpdateEvents(nad, assignment, vlanChange?.event, restriction && getFenceEvent(nad, restriction)),
    preconditions: getUpdatePreconditions(ownership, nad, assignment),
    consumerSearch: isBlocked
      ? permission.state === 'needs-search' && 'for-write'
      : (vlanChange?.consumerSearch ?? false),
    isRedundant,
  };
}
