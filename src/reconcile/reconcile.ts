import type { FabricReadResult } from '../model/fabric.ts';
import { getMonitoredAaeps, type MonitorState } from '../model/monitor.ts';
import { listNodeAaeps } from '../model/racks.ts';
import type { Rules } from '../model/settings.ts';
import { computePlan } from '../plan/plan.ts';
import type { Plan, PlanInput } from '../plan/types.ts';
import type { PlanMemo } from '../plan/memo.ts';
import { awaitAllThenThrow } from '../runtime/async.ts';
import { TransientError } from '../runtime/errors.ts';
import { ReadTracker } from './read-tracker.ts';
import { buildRemovalHistory, type ReconcileState, computeNextState } from './state.ts';
import type { Ports, SearchUrgency } from './ports.ts';

/** The maximum number of plans per reconcile. Each read or write can free a name or a VLAN and require a new plan. */
const MAX_ROUNDS = 24;
/** How long before the end of a NAD's removal delay its consumer search may start. */
const SEARCH_LEAD_TIME_MS = 5000;

export interface ReconcileRequest {
  rules: Rules;
  /** Whether to also look for changes for which APIC sent no change event. */
  isPoll: boolean;
  /** Allows reading APIC concurrently with the monitor. If the monitor lists other AAEPs, APIC is read again. */
  prefetchAaeps?: readonly string[];
  reconcileState: ReconcileState;
  memo?: PlanMemo;
}

export interface ReconcileResult<M extends MonitorState = MonitorState> {
  /** `undefined` if the read failed. */
  monitor?: M;
  isCiscoRunning: boolean;
  /** The last plan with its input and duration; `undefined` if a failed read aborted the reconcile. */
  result?: { input: PlanInput; plan: Plan; planMs: number; reading: FabricReadResult };
  /** Every read error, whether or not it aborted the reconcile. */
  errors: Error[];
  /** The state for the next `ReconcileRequest`. */
  reconcileState: ReconcileState;
  /** The time until a removal delay or a grace period requires another reconcile. */
  requeueAfterMs: number;
}

/**
 * Reads the inputs, then repeatedly plans, submits the writes and makes the required reads, until none is left to try.
 */
export async function runReconcile<M extends MonitorState>(
  request: ReconcileRequest,
  ports: Ports<M>,
): Promise<ReconcileResult<M>> {
  const clusterStatus: Pick<ReconcileResult<M>, 'monitor' | 'isCiscoRunning'> = { isCiscoRunning: false };
  const { cluster, clock } = ports;
  try {
    const monitorRead = cluster.readMonitor().then((monitor) => {
      ports.racks?.setMonitor(monitor);
      return (clusterStatus.monitor = monitor);
    });
    const [monitor, , , readTracker] = await awaitAllThenThrow([
      monitorRead,
      cluster.waitUntilLoaded(),
      cluster.isCiscoRunning().then((isRunning) => (clusterStatus.isCiscoRunning = isRunning)),
      readFabric(request, ports, monitorRead),
    ]);
    const { hasReachedRoundLimit, ...lastRound } = await planUntilConverged(
      request,
      ports,
      monitor,
      readTracker,
      clusterStatus.isCiscoRunning,
    );
    const { reading } = readTracker;
    return {
      ...clusterStatus,
      result: { ...lastRound, reading },
      errors: reading.errors,
      reconcileState: computeNextState(request.reconcileState, lastRound.plan, clock.monotonic()),
      requeueAfterMs: hasReachedRoundLimit ? 0 : computeRequeueDelayMs(lastRound.plan, clock.now()),
    };
  } catch (error) {
    if (!(error instanceof TransientError)) throw error;
    return {
      ...clusterStatus,
      errors: [error],
      reconcileState: computeNextState(request.reconcileState, undefined, 0),
      requeueAfterMs: Infinity,
    };
  }
}

async function readFabric(
  { isPoll, prefetchAaeps: expectedAaeps = [] }: ReconcileRequest,
  { fabric, racks, claims }: Ports,
  monitorRead: Promise<MonitorState>,
): Promise<ReadTracker> {
  const prefetchAaeps = [...new Set([...expectedAaeps, ...(claims?.unmonitoredAaeps ?? [])])];
  const prefetch = expectedAaeps.length > 0 ? fabric.update(prefetchAaeps, isPoll) : undefined;
  const aaepsRead = monitorRead.then((monitor) => {
    const monitored = getMonitoredAaeps(monitor);
    if (!claims) return monitored;
    const unmonitored = listNodeAaeps(monitor, racks?.current).filter((aaep) => !monitored.includes(aaep));
    claims.trackAaeps(monitored, unmonitored);
    return [...monitored, ...unmonitored];
  });
  await Promise.allSettled([prefetch, aaepsRead]);
  const aaeps = await aaepsRead;
  const isPrefetchValid = aaeps.length === prefetchAaeps.length && aaeps.every((aaep) => prefetchAaeps.includes(aaep));
  return new ReadTracker(await (prefetch && isPrefetchValid ? prefetch : fabric.update(aaeps, isPoll)));
}

async function planUntilConverged(
  { rules, reconcileState, memo }: ReconcileRequest,
  { fabric, cluster, consumers, writer, clock, racks, claims, checks, isNewlyRestored }: Ports,
  monitor: MonitorState,
  readTracker: ReadTracker,
  isCiscoRunning: boolean,
): Promise<{ input: PlanInput; plan: Plan; planMs: number; hasReachedRoundLimit: boolean }> {
  for (let round = 1; ; round++) {
    const { nads, namespaces } = cluster;
    const input: PlanInput = {
      rules,
      monitor,
      fabric: readTracker.reading.fabric,
      fresh: readTracker.reading.fresh,
      namespaces,
      nads,
      getUsage: (key) => consumers.getUsage(key),
      isSearchSlow: (key) => consumers.isSlow?.(key) ?? false,
      isDeferred: (key) => isCiscoRunning || writer.isDeferred(key),
      racks: racks?.current,
      claims: claims?.getReads(readTracker.reading),
      checks: checks?.(),
      isNewlyRestored,
      history: buildRemovalHistory(reconcileState, writer.deletions, { nads, rules }, clock.monotonic()),
      memo,
      now: clock.now(),
    };
    const startedAt = clock.monotonic();
    const nextPlan = computePlan(input);
    const planMs = clock.monotonic() - startedAt;
    if (round === MAX_ROUNDS) return { input, plan: nextPlan, planMs, hasReachedRoundLimit: true };
    if (writer.submit(readTracker.filterReadyActions(nextPlan.actions), nextPlan)) continue;
    racks?.submit(isCiscoRunning ? [] : nextPlan.nodes);
    if (await claims?.requestReads(nextPlan.claimRequests)) continue;
    const reads = readTracker.takeUnattemptedReads(nextPlan.requiredReads);
    if (reads) readTracker.add(await fabric.confirm(reads));
    else if (
      !(await consumers.requestSearch(nextPlan.queriedUsageKeys, getSearchUrgency(nextPlan, readTracker.reading)))
    )
      return { input, plan: nextPlan, planMs, hasReachedRoundLimit: false };
  }
}

function getSearchUrgency(
  { requiredReads, actions, queriedUsageKeys, remainingDelayMs = Infinity }: Plan,
  { isLoading }: FabricReadResult,
): SearchUrgency {
  if (requiredReads.consumers) return 'now';
  if (remainingDelayMs <= SEARCH_LEAD_TIME_MS || actions.some(({ consumerPreconditions }) => consumerPreconditions))
    return 'soon';
  return isLoading || actions.some(({ key }) => queriedUsageKeys.has(key)) ? 'keep' : 'none';
}

function computeRequeueDelayMs(
  { nextGracePeriodEnd = Infinity, remainingDelayMs = Infinity }: Plan,
  now: number,
): number {
  return Math.min(
    nextGracePeriodEnd - now,
    remainingDelayMs > SEARCH_LEAD_TIME_MS ? remainingDelayMs - SEARCH_LEAD_TIME_MS : remainingDelayMs,
  );
}
