import type { ClusterReader } from '../cluster/access/api.ts';
import { isCiscoMonitoring, STOP_CISCO_COMMANDS } from '../cluster/objects/cisco.ts';
import { findConsumers } from '../cluster/consumers/consumers.ts';
import { prefixFailureCause } from '../model/read-failure.ts';
import { MONITOR_NAME, getMonitoredAaeps, type MonitorState, PAUSED_ANNOTATION } from '../model/monitor.ts';
import type { Nad } from '../model/nad.ts';
import { isReadFailure, type ReadFailure } from '../model/read.ts';
import type { Usage } from '../model/usage.ts';
import type { Plan, PlanInput } from '../plan/types.ts';
import { INITIAL_RECONCILE_STATE } from '../reconcile/state.ts';
import { runReconcile } from '../reconcile/reconcile.ts';
import type { ClusterPort, ConsumersPort } from '../reconcile/ports.ts';
import { RecordingWriter } from '../reconcile/recording-writer.ts';
import { awaitAllThenThrow } from '../runtime/async.ts';
import { AwaitedClaims } from './claims/awaited-claims.ts';
import { openFabric } from './fabric.ts';
import { readAllNads } from './nads.ts';
import type { ObservationReader } from './observation-reader.ts';
import { readRacks } from './racks/racks.ts';
import { tryRead } from './source.ts';

/** The reason why the daemon's NAD writes are currently suspended. */
export interface WriteSuspension {
  reason: 'Paused' | 'CiscoControllerRunning';
  detail: string;
  remedy: string;
}

export const PAUSED_SUSPENSION: WriteSuspension = {
  reason: 'Paused',
  detail: 'The monitor is paused, so the daemon writes no NAD.',
  remedy: `To resume: kubectl annotate aaepmonitor ${MONITOR_NAME} ${PAUSED_ANNOTATION}-`,
};

export const CISCO_SUSPENSION: WriteSuspension = {
  reason: 'CiscoControllerRunning',
  detail: "Cisco's controller is running with AAEP monitoring on, so the daemon writes no NAD.",
  remedy: ['To hand over:', ...STOP_CISCO_COMMANDS].join('\n'),
};

export interface DryRun {
  input: PlanInput;
  /** What a reconcile would do if writes were not suspended. */
  plan: Plan;
  suspension: WriteSuspension | undefined;
  /** Reads that failed. Each `cause` is a complete message that says how the daemon's reconcile may differ. */
  readFailures: ReadFailure[];
}

/** Reconciles the entire cluster with `removalDelayMs` set to 0, and records the writes instead of sending them. */
export async function readDryRun(reader: ObservationReader): Promise<DryRun> {
  const { source, scope } = reader;
  const [{ rules }, fabricSource, storedMonitor, nads, namespaces, isCiscoRunning, { port }] = await awaitAllThenThrow([
    source.getConfiguration(),
    source.getFabric(),
    reader.requirePart('monitor'),
    reader.readOnce(readAllNads),
    reader.requirePart('namespaces'),
    isCiscoMonitoring(source.cluster),
    reader.readOnce(openFabric),
  ]);
  const presentMonitor = storedMonitor.kind === 'present' ? storedMonitor : undefined;
  const monitor: MonitorState =
    (scope.spec ?? presentMonitor)
      ? { aaeps: [], validationErrors: [], ...presentMonitor, ...scope.spec, kind: 'present', paused: false }
      : storedMonitor;
  const aaepCount = getMonitoredAaeps(monitor).length;
  const [racks, claims] = await awaitAllThenThrow([
    readRacks(reader, monitor),
    aaepCount > 0 ? AwaitedClaims.create(fabricSource) : undefined,
  ]);
  const consumers = createLazyConsumerSearch(source.cluster, nads);
  const writer = new RecordingWriter(nads);
  const cluster: ClusterPort = {
    readMonitor: () => Promise.resolve(monitor),
    isCiscoRunning: () => Promise.resolve(false),
    waitUntilLoaded: () => Promise.resolve(),
    get nads() {
      return writer.nads;
    },
    namespaces,
  };
  const { result, errors } = await runReconcile(
    { rules: { ...rules, removalDelayMs: 0 }, isPoll: true, reconcileState: INITIAL_RECONCILE_STATE },
    {
      fabric: port,
      cluster,
      consumers,
      writer,
      racks: racks && { current: racks, setMonitor() {}, submit() {} },
      claims,
      clock: { now: () => source.now, monotonic: () => 0 },
    },
  );
  if (errors[0] || !result)
    throw errors[0] ?? new Error('The dry-run reconcile returned neither a result nor an error.');
  // With one AAEP and no VLAN that may be contested, a user without access to nodes gets the same plan.
  const mayNeedPlacement = aaepCount > 1 || result.plan.claimRequests.trackedVlans.size > 0;
  const rackReadFailures = (await reader.listReadFailures(['nodes', 'nodeStates', 'portPolicies'])).filter(
    ({ state }) => mayNeedPlacement || state === 'failed',
  );
  return {
    input: { ...result.input, nads },
    plan: { ...result.plan, actions: writer.actions },
    suspension: isCiscoRunning ? CISCO_SUSPENSION : presentMonitor?.paused ? PAUSED_SUSPENSION : undefined,
    readFailures: [
      ...rackReadFailures.map((failure) => prefixFailureCause('The placement of VMs on racks may differ', failure)),
      ...(claims?.failures ?? []).map((failure) =>
        prefixFailureCause(
          'Fences and placement may differ, since static paths, L3Outs or faults cannot be read',
          failure,
        ),
      ),
      ...consumers.readFailures.map((failure) =>
        prefixFailureCause('Every NAD counts as in use, since workloads cannot be listed', failure),
      ),
    ],
  };
}

/** Searches on the planner's first request for any NAD's consumers, because the daemon's messages name them even if it writes nothing. */
function createLazyConsumerSearch(
  api: ClusterReader,
  nads: ReadonlyMap<string, Nad>,
): ConsumersPort & { readFailures: ReadFailure[] } {
  const usages = new Map<string, Usage>();
  const readFailures: ReadFailure[] = [];
  return {
    readFailures,
    getUsage: (key) => usages.get(key),
    async requestSearch(keys) {
      const unsearched = [...keys.difference(usages)];
      if (unsearched.length === 0) return false;
      const allKeys = [...nads.keys(), ...unsearched];
      const searchResult = await tryRead(findConsumers(api, allKeys));
      if (isReadFailure(searchResult)) readFailures[0] = searchResult;
      const buildUsage = (key: string): Usage =>
        isReadFailure(searchResult)
          ? { kind: 'unlistable', cause: searchResult.cause, fresh: true }
          : { kind: 'listed', consumers: searchResult.value.get(key) ?? [], fresh: true };
      for (const key of allKeys) usages.set(key, buildUsage(key));
      return true;
    },
  };
}
