import { type Health, computeHealth } from '../../model/health.ts';
import type { AbsentMonitor } from '../../model/monitor.ts';
import { isManaged } from '../../model/nad.ts';
import type { DaemonState, ObservedMonitor } from '../../model/observation/cluster.ts';
import { isReadFailure, getReadValue } from '../../model/read.ts';
import { requireNads, requireNamespace } from '../../observe/namespace.ts';
import { observeParts } from '../../observe/observe.ts';
import { requireValue, type ObservationSource } from '../../observe/source.ts';
import { describeNad, type NadStatus } from './nad-status.ts';

export interface StatusReport {
  /** Omitted if the user lacks the RBAC permission to read the monitor. */
  monitor?: Health | { state: 'missing'; message: string };
  daemon: DaemonState;
  nads: NadStatus[];
  /** Notes on omitted or possibly stale data, with the cause. */
  notes: string[];
}

/** Reads only the cluster. Data that the user cannot read is omitted and listed in `notes`; a failed read throws. */
export async function readStatus(source: ObservationSource, namespace?: string): Promise<StatusReport> {
  const observation = await observeParts(source, ['nads', 'users', 'monitor', 'daemon', 'configuration'], {
    namespace,
  });
  const allNads = requireNads(observation.nads, namespace, 'Specify -n with a namespace in which you can list NADs.');
  for (const read of [observation.users, observation.monitor, observation.daemon, observation.configuration])
    if (read.state === 'failed') requireValue(read);
  const isNamespaceUnconfirmed = namespace && allNads.length === 0 && !(await requireNamespace(source, namespace));
  const [monitor, consumers, nads] = [
    getReadValue(observation.monitor),
    getReadValue(observation.users),
    allNads.filter(isManaged),
  ];
  const daemon: DaemonState = isReadFailure(observation.daemon)
    ? { state: 'unknown', detail: observation.daemon.cause }
    : observation.daemon.value;
  const deniedKinds = [...(consumers?.denied.keys() ?? [])].join(', ');
  const consumerNotes = [
    isReadFailure(observation.users) && `Workloads are omitted: ${observation.users.cause}`,
    deniedKinds &&
      `Workloads of these kinds are omitted, because you lack the RBAC permission to list them: ${deniedKinds}.`,
    consumers?.isNamespaceScoped && 'Workloads in other namespaces are omitted.',
  ];
  const notes = [
    isNamespaceUnconfirmed && `Namespace ${namespace} may not exist: you lack the RBAC permission to read it.`,
    !monitor && 'The monitor is omitted: you lack the RBAC permission to read it.',
    daemon.state === 'unknown' && `The daemon's state is unknown, so this status may be stale. ${daemon.detail}`,
    daemon.state === 'stopped' && 'No daemon is running, so this status may be stale. Run vmm-lite doctor.',
    ...(nads.length > 0 ? consumerNotes : []),
    isReadFailure(observation.configuration) &&
      `Grace periods and differing options are omitted. ${observation.configuration.cause}`,
  ];
  const context = { rules: getReadValue(observation.configuration)?.rules, monitor, consumers };
  return {
    monitor: monitor && describeMonitor(monitor, daemon, namespace),
    daemon,
    nads: nads.map((nad) => describeNad(nad, context, source.now)),
    notes: notes.filter((note): note is string => Boolean(note)),
  };
}

function describeMonitor(
  monitor: ObservedMonitor | AbsentMonitor,
  daemon: DaemonState,
  namespace?: string,
): StatusReport['monitor'] {
  if (monitor.kind === 'absent')
    return { state: 'missing', message: 'Apply an AaepMonitor named aaepmonitor that lists the AAEPs.' };
  const health = computeHealth(monitor);
  const problems = health.problems.filter((problem) => !namespace || problem.namespace === namespace);
  if (daemon.state !== 'stopped') return { ...health, problems };
  const hasReadyCondition = health.state === 'ready' || health.state === 'not-ready';
  const staleDetail = hasReadyCondition
    ? `Ready=${health.state === 'ready' ? 'True' : 'False'} on the monitor is stale. Last report: `
    : '';
  const message = `No daemon is running. ${daemon.detail} ${staleDetail}${health.message}`;
  return { ...health, problems, message, state: monitor.paused ? 'paused' : 'unknown' };
}
