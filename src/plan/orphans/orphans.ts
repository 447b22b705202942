// Decides the state of each orphaned NAD: in its removal delay, undecided, retained, or due for deletion.
import type { FabricReads } from '../../model/fabric.ts';
import type { Finding } from '../../model/findings/finding.ts';
import type { Retention } from '../../model/findings/notes.ts';
import { getMonitoredAaeps } from '../../model/monitor.ts';
import { KEY, type ManagedNad } from '../../model/nad.ts';
import { formatTimestamp } from '../../model/time.ts';
import { isInUse, type Usage } from '../../model/usage.ts';
import { getAllowRules, findCandidate, type Candidates, isNadDisallowed } from '../candidates.ts';
import {
  computeRemainingDelayMs,
  computeGracePeriodEnd,
  getRecordedGracePeriodStart,
  isPruneApproved,
  isRestored,
} from '../removal-timing.ts';
import type { MetadataChanges } from '../changes.ts';
import { wasCircuitTripped } from '../ownership/circuit-breaker.ts';
import type { Ownership } from '../ownership/ownership.ts';
import { allowsRebind, type Rebind } from '../ownership/rebind.ts';
import { isMarkedAsWaiting, hasVlanPrecedence } from '../ownership/precedence.ts';
import { mergeReads, findStaleReads } from '../reads.ts';
import type { PlanInput, Removal } from '../types.ts';

/** A managed NAD that no binding requires. `delayMs` is its remaining removal delay. */
export type Orphan = { nad: ManagedNad; removal: Removal; delayMs: number } & (UnmarkedOrphan | MarkedOrphan);

/** An orphan that is neither marked nor deleted: it is in its removal delay, or a required input cannot be read. */
interface UnmarkedOrphan {
  state: 'delayed' | 'undecided';
}

/** An orphan that is marked out of sync, or is `due` for deletion if a fresh search finds no consumers. */
export interface MarkedOrphan {
  state: 'retained' | 'due';
  /** The reads that would make it `due` by showing that its EPG is bound to none of the unread AAEPs. */
  awaitedReads: FabricReads | undefined;
  usage: Usage | undefined;
  deadline: number | undefined;
  rebindAaep: string | undefined;
  /** The changes to its grace period annotations. */
  annotationChanges: MetadataChanges | undefined;
  /** `finding` is reported in the NAD's event, and `problem` in the monitor's status. */
  finding: Finding;
  problem: Finding;
  /** The reads that must be fresh for a deletion. */
  deletionPreconditions: FabricReads;
  /** Whether its deletion is explicit, and so does not count towards the circuit breaker. */
  isExplicit: boolean;
}

export function evaluateOrphans(input: PlanInput, candidates: Candidates, { removals, rebinds }: Ownership): Orphan[] {
  return [...removals]
    .filter(([nad]) => rebinds.get(nad)?.timing !== 'now')
    .map(([nad, removal]) =>
      evaluateOrphan(input, candidates, nad, downgradeIfRestored(input, nad, removal), rebinds.get(nad)),
    );
}

/** A restored NAD's EPG may not be bound yet. This follows the choice of rebinds, which must not wait for it. */
const downgradeIfRestored = (input: PlanInput, nad: ManagedNad, removal: Removal): Removal =>
  isRestored(input, nad) ? { ...removal, confidence: 'unconfirmed', unconfirmedCause: 'restored' } : removal;

/** Returns the orphaned NADs whose deletion has no known blocker. */
export const getPendingDeletions = (orphans: readonly Orphan[]): Set<ManagedNad> =>
  new Set(orphans.filter(({ state }) => state === 'delayed' || state === 'due').map(({ nad }) => nad));

function buildGracePeriodAnnotations(input: PlanInput, nad: ManagedNad, removal: Removal): MetadataChanges | undefined {
  if (removal.confidence !== 'unconfirmed') return undefined;
  const { reason, unconfirmedCause } = removal;
  const hasStarted = getRecordedGracePeriodStart(input, nad) !== undefined;
  const wasRestored = unconfirmedCause === 'restored';
  const hasPrecedence = hasVlanPrecedence(nad) && !wasRestored && reason !== 'AaepEpgAttachedWithOverlappingVlan';
  return {
    [KEY.staleSince]: hasStarted ? nad.annotations[KEY.staleSince] : formatTimestamp(input.now),
    [KEY.lostPrecedence]: hasPrecedence ? undefined : 'true',
    // Once the circuit breaker has tripped for a NAD, the value stays `brake` even if the removal reason changes.
    [KEY.unconfirmedCause]: !wasRestored && wasCircuitTripped(input, nad) ? 'brake' : unconfirmedCause,
  };
}

/** A NAD is deleted only if fresh reads show that no other AAEP has a binding to rebind it to. */
function listRebindTargetReads({ monitor }: PlanInput, candidates: Candidates, { owner }: ManagedNad): FabricReads {
  const otherAaeps = getMonitoredAaeps(monitor).filter((aaep) => aaep !== owner.aaep);
  const isVisibleOrUnread = (aaep: string): boolean =>
    candidates.aaeps.has(aaep) || candidates.unreadAaeps.includes(aaep);
  const bindings = otherAaeps
    .filter(isVisibleOrUnread)
    .map((aaep) => ({ aaep, epg: owner.epg, isAbsenceSufficient: true as const }));
  return {
    aaeps: otherAaeps.filter((aaep) => !isVisibleOrUnread(aaep)),
    bindings,
    epgs: bindings.some((bindingRead) => findCandidate(candidates, bindingRead)) ? [owner.epg] : [],
  };
}

/** Finds the reads that must show that the NAD cannot be rebound, and those of them that concern an unread AAEP. */
function findRebindReads(
  input: PlanInput,
  candidates: Candidates,
  nad: ManagedNad,
  removal: Removal,
): Pick<MarkedOrphan, 'deletionPreconditions' | 'awaitedReads'> {
  if (!allowsRebind(input, removal) || isNadDisallowed(getAllowRules(input.monitor), input.namespaces, nad))
    return { deletionPreconditions: removal.preconditions, awaitedReads: undefined };
  const targetReads = listRebindTargetReads(input, candidates, nad);
  const bindings = targetReads.bindings?.filter(({ aaep }) => candidates.unreadAaeps.includes(aaep));
  return {
    deletionPreconditions: mergeReads([removal.preconditions, targetReads]),
    awaitedReads: findStaleReads(input.fresh, { bindings }),
  };
}

const isExplicitDeletion = ({ monitor, namespaces }: PlanInput, nad: ManagedNad, removal: Removal): boolean =>
  removal.confidence === 'explicit' || isPruneApproved(nad) || isNadDisallowed(getAllowRules(monitor), namespaces, nad);

function planRetention(
  input: PlanInput,
  nad: ManagedNad,
  removal: Removal,
  rebind: Rebind | undefined,
): Pick<Retention, 'isAwaitingPrune' | 'deadline' | 'rebindTarget'> {
  const isAwaitingPrune = input.rules.deletion === 'manual' && !isPruneApproved(nad) && !rebind;
  return {
    isAwaitingPrune,
    deadline: isAwaitingPrune ? undefined : computeGracePeriodEnd(input, nad, removal),
    rebindTarget: rebind && { aaep: rebind.target.binding.aaep, vlan: rebind.target.vlan },
  };
}

/** Whether nothing but an unread AAEP keeps the NAD from being deleted. */
function isDeletionDue(
  now: number,
  nad: ManagedNad,
  { isAwaitingPrune, rebindTarget, usage, deadline }: Retention,
): boolean {
  if (isAwaitingPrune || rebindTarget || nad.deleting || (usage && isInUse(usage))) return false;
  return deadline === undefined || now >= deadline;
}

function evaluateOrphan(
  input: PlanInput,
  candidates: Candidates,
  nad: ManagedNad,
  removal: Removal,
  rebind: Rebind | undefined,
): Orphan {
  if (removal.reason === 'NamespaceNotAllowed' && getAllowRules(input.monitor) === 'unreadable')
    return { nad, removal, delayMs: 0, state: 'undecided' };
  const usage = input.getUsage(nad.key);
  const delayMs = computeRemainingDelayMs(input, nad, removal);
  // A NAD under the circuit breaker is marked immediately, so that a restart does not cause its deletion.
  if (delayMs > 0 && (removal.unconfirmedCause !== 'brake' || rebind?.timing === 'after-delay'))
    return { nad, removal, delayMs, state: 'delayed' };

  const { deletionPreconditions, awaitedReads } = findRebindReads(input, candidates, nad, removal);
  // A NAD whose rebind was waiting, for example for its pods, is most likely still waiting.
  if (awaitedReads && isMarkedAsWaiting(nad)) return { nad, removal, delayMs, state: 'undecided' };
  const retention = {
    ...planRetention(input, nad, removal, rebind),
    usage,
    unreadAaeps: awaitedReads && candidates.unreadAaeps,
  };
  const isDue = delayMs === 0 && isDeletionDue(input.now, nad, retention);
  const annotationChanges = buildGracePeriodAnnotations(input, nad, removal);
  const finding = { ...removal, retention };
  // Until `aci-stale-since` is written (as while paused), `deadline` advances with `now`, so the status omits it.
  const isDeadlineFixed = annotationChanges?.[KEY.staleSince] === nad.annotations[KEY.staleSince];
  return {
    nad,
    removal,
    delayMs,
    state: isDue && !awaitedReads ? 'due' : 'retained',
    awaitedReads: isDue ? awaitedReads : undefined,
    usage,
    deadline: retention.deadline,
    rebindAaep: retention.rebindTarget?.aaep,
    annotationChanges,
    finding,
    problem: isDeadlineFixed ? finding : { ...removal, retention: { ...retention, deadline: undefined } },
    deletionPreconditions,
    isExplicit: isExplicitDeletion(input, nad, removal),
  };
}
