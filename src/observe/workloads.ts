import type { ClusterKind, ProjectedClusterObject } from '../catalog/entry.ts';
import { ATTACH_FAILURE, POD, VM, VM_INSTANCE } from '../catalog/workloads.ts';
import type { Workload, Workloads } from '../model/observation/workload.ts';
import { compareText } from '../model/order.ts';
import { isReadFailure, toOkRead, type Read, type ReadFailure, getReadValue } from '../model/read.ts';
import { awaitAllThenThrow } from '../runtime/async.ts';
import { listKind } from './cluster.ts';
import type { ObservationReader } from './observation-reader.ts';
import { createBlocker, toPod } from './pods.ts';
import { tryRead, requireValue } from './source.ts';
import { mergeVm, toInstance, toVm, type VmInstance } from './vms.ts';

export const NON_LAUNCHER_SELECTOR = 'kubevirt.io!=virt-launcher';

const formatKey = ({ namespace, name }: { namespace: string; name: string }): string => `${namespace}/${name}`;

/** Merges each VM with its instance and launcher pods, and sorts the workloads. */
function mergeWorkloads(
  pods: ReturnType<typeof toPod>[],
  instances: readonly VmInstance[],
  storedVms: readonly Workload[],
  areInstancesDenied: boolean,
): Workload[] {
  const podsByInstance = Map.groupBy(
    pods,
    (pod) => pod.instance && formatKey({ namespace: pod.namespace, name: pod.instance }),
  );
  const vms = new Map(storedVms.map((vm) => [formatKey(vm), vm]));
  // Without permission to list VMIs, a running VM would appear stopped, so its launcher pod is reported instead.
  if (areInstancesDenied) for (const key of podsByInstance.keys()) vms.delete(key ?? '');
  for (const instance of instances) {
    const key = formatKey(instance);
    vms.set(key, mergeVm(vms.get(key), instance, podsByInstance.get(key) ?? []));
  }
  const otherPods = [...podsByInstance].flatMap(([key, group]) => (key && vms.has(key) ? [] : group));
  return [...vms.values(), ...otherPods].sort(
    (a, b) => compareText(a.namespace, b.namespace) || compareText(a.name, b.name),
  );
}

/** Without VMIs, a launcher pod shows that a VM runs, but not its links. Without pods too, its state is unknown. */
function markUnknownStates(workloads: readonly Workload[], instanceDenial: ReadFailure, arePodsDenied: boolean): void {
  for (const workload of workloads) {
    if (workload.instance) workload.readFailure = { ...instanceDenial, about: 'links' };
    else if (arePodsDenied) workload.readFailure = { ...instanceDenial, about: 'state' };
  }
}

/** A kind that the user cannot list is recorded in `denied` and skipped. Missing RBAC permissions throw only if no kind can be listed. */
export async function readWorkloads(reader: ObservationReader): Promise<Workloads> {
  const { namespace, skipLaunchers } = reader.scope;
  const tryListKind = <K extends ClusterKind, T>(
    kind: K,
    parse: (object: ProjectedClusterObject<K>) => T,
    labelSelector?: string,
  ): Promise<Read<T[]>> => tryRead(listKind(reader.source, { ...kind, namespace }, parse, labelSelector));
  const reads = await awaitAllThenThrow([
    tryListKind(POD, toPod, skipLaunchers ? NON_LAUNCHER_SELECTOR : undefined),
    tryListKind(VM_INSTANCE, toInstance),
    skipLaunchers ? toOkRead([]) : tryListKind(VM, toVm),
  ]);
  const instanceDenial = reads[1].state === 'denied' && reads[1];
  if (skipLaunchers && instanceDenial) reads[0] = await tryListKind(POD, toPod);
  const denied = new Map<string, ReadFailure>();
  for (const [index, { plural }] of [POD, VM_INSTANCE, VM].entries()) {
    const read = reads[index] as Read<unknown>;
    if (read.state === 'denied') denied.set(plural, read);
    // The KubeVirt kinds may be absent, but pods must exist.
    else if (read.state !== 'absent' || plural === POD.plural) requireValue(read);
  }
  if (reads.slice(0, skipLaunchers ? 2 : 3).every(({ state }) => state !== 'ok')) requireValue(reads[0]);

  const pods = getReadValue(reads[0])?.filter(({ instance }) => !instance || !skipLaunchers || instanceDenial) ?? [];
  const items = mergeWorkloads(
    pods,
    getReadValue(reads[1]) ?? [],
    getReadValue(reads[2]) ?? [],
    Boolean(instanceDenial),
  );
  if (instanceDenial) markUnknownStates(items, instanceDenial, denied.has(POD.plural));
  if (!skipLaunchers) await addAttachFailures(reader, items);
  return { items, denied };
}

/** The kubelet reports network attachment failures only in events. */
async function addAttachFailures({ source, scope }: ObservationReader, workloads: Workload[]): Promise<void> {
  const starting = workloads.filter(
    ({ state, blocker }) => ['Pending', 'Scheduling', 'Scheduled'].includes(state) && blocker?.by !== 'scheduler',
  );
  if (starting.length === 0) return;
  const read = await tryRead(
    listKind(source, { ...ATTACH_FAILURE, namespace: scope.namespace }, (event) => ({
      pod: formatKey({ namespace: event.metadata?.namespace ?? '', name: event.involvedObject?.name ?? '' }),
      timestamp: Math.max(
        ...[event.lastTimestamp, event.metadata?.creationTimestamp].map((time) => Date.parse(time ?? '') || 0),
      ),
      message: event.message,
    })),
  );
  const byPod = Map.groupBy(getReadValue(read) ?? [], ({ pod }) => pod);
  for (const workload of starting) {
    const { kind, namespace, name, launcherPods, attachedAt = 0 } = workload;
    const [latest] = (kind === 'Pod' ? [name] : launcherPods)
      .flatMap((pod) => byPod.get(formatKey({ namespace, name: pod })) ?? [])
      // An older event is about an earlier pod of the same name.
      .filter(({ timestamp }) => !(timestamp < attachedAt))
      .sort((a, b) => b.timestamp - a.timestamp);
    workload.blocker = createBlocker('kubelet', latest?.message) ?? workload.blocker;
    if (isReadFailure(read)) workload.readFailure ??= { ...read, about: 'blocker' };
  }
}
