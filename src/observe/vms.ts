import type { ProjectedClusterObject } from '../catalog/entry.ts';
import type { VM, VM_INSTANCE } from '../catalog/workloads.ts';
import { isFinished, isRunning, MAX_NICS, type Nic, parseMac, type Workload } from '../model/observation/workload.ts';
import { truncateNic, findConditionMessage, parseNadReference, createBlocker } from './pods.ts';

type RawInstance = ProjectedClusterObject<typeof VM_INSTANCE>;

export interface VmInstance extends Workload {
  /** The interface name in the launcher pod for each entry of `nics`. */
  podInterfaces: (string | undefined)[];
}

function parseLinkState(reportedState: string | undefined, specState: string | undefined): Nic['link'] {
  if ((reportedState || specState) !== 'down') return 'up';
  return specState === 'down' ? 'disabled' : 'down';
}

function parseInstanceNics(
  namespace: string,
  { spec, status }: RawInstance,
): Pick<VmInstance, 'nics' | 'omittedNicCount'> {
  const { networks = [], domain } = spec ?? {};
  const nics = networks.slice(0, MAX_NICS).flatMap(({ name = '', multus }): Nic[] => {
    const device = domain?.devices?.interfaces?.find((candidate) => candidate.name === name);
    const reported = status?.interfaces?.find((candidate) => candidate.name === name);
    if (device?.state === 'absent' && !reported) return [];
    const { ipAddress, ipAddresses = [], linkState } = reported ?? {};
    return [
      {
        name,
        nad: parseNadReference(namespace, multus?.networkName),
        mac: parseMac(reported?.mac || device?.macAddress),
        addresses: ipAddresses.length === 0 && ipAddress ? [ipAddress] : ipAddresses,
        link: parseLinkState(linkState, device?.state),
      },
    ];
  });
  return { nics: nics.map(truncateNic), omittedNicCount: Math.max(0, networks.length - MAX_NICS) };
}

/** Converts a VirtualMachine, ignoring any running instance. */
export function toVm({ metadata, spec, status }: ProjectedClusterObject<typeof VM>): Workload {
  const { namespace = '', name = '' } = metadata ?? {};
  const state = status?.printableStatus || 'Stopped';
  const { nics, omittedNicCount } = parseInstanceNics(namespace, { spec: spec?.template?.spec });
  for (const nic of nics)
    nic.networkIndex = spec?.template?.spec?.networks?.findIndex((network) => network.name === nic.name);
  return {
    kind: 'VirtualMachine',
    namespace,
    name,
    state: state === 'Running' ? 'Stopped' : state,
    node: undefined,
    targetNode: undefined,
    attachedAt: undefined,
    nics,
    omittedNicCount,
    blocker: createBlocker('KubeVirt', findConditionMessage(status?.conditions, 'Failure', 'True')),
    launcherPods: [],
  };
}

export function toInstance(raw: RawInstance): VmInstance {
  const { namespace = '', name = '', creationTimestamp = '' } = raw.metadata ?? {};
  const { phase, nodeName, conditions, interfaces, migrationState: migration } = raw.status ?? {};
  const isPaused = conditions?.some((condition) => condition.type === 'Paused' && condition.status === 'True');
  const migratedAt = migration?.completed && !migration.failed ? migration.startTimestamp : undefined;
  const isMigrating = migration && !migration.completed && !migration.failed;
  const { nics, omittedNicCount } = parseInstanceNics(namespace, raw);
  return {
    kind: 'VirtualMachineInstance',
    namespace,
    name,
    state: isPaused ? 'Paused' : phase || 'Pending',
    node: nodeName || undefined,
    targetNode: (isMigrating && migration.targetNode !== nodeName && migration.targetNode) || undefined,
    attachedAt: Date.parse(migratedAt || creationTimestamp),
    nics,
    omittedNicCount,
    podInterfaces: nics.map((nic) => interfaces?.find((candidate) => candidate.name === nic.name)?.podInterfaceName),
    blocker:
      createBlocker('scheduler', findConditionMessage(conditions, 'PodScheduled', 'False')) ??
      createBlocker('KubeVirt', findConditionMessage(conditions, 'Synchronized', 'False')),
    launcherPods: [],
  };
}

/** The VMI determines the interfaces. The launcher pod on its node determines their NADs and `attachedAt`. */
export function mergeVm(vm: Workload | undefined, vmInstance: VmInstance, pods: readonly Workload[]): Workload {
  const { podInterfaces, ...instance } = vmInstance;
  const launcherPods = pods.map(({ name }) => name);
  if (vm && isFinished(instance.state)) return { ...vm, launcherPods };
  const livePods = pods.filter(({ state }) => !isFinished(state));
  const currentPod = livePods.findLast(({ node }) => node === instance.node);
  const targetPod = livePods.find(
    ({ node, attachedAt = 0 }) => node !== instance.node && attachedAt > (currentPod?.attachedAt ?? Infinity),
  );
  const runningNics = instance.nics.map((nic, index): Nic => {
    const podNic =
      currentPod?.nics.find(({ name }) => name === podInterfaces[index]) ??
      currentPod?.nics.find(({ mac }) => mac && mac === nic.mac);
    const nad = (nic.nad && podNic?.nad) ?? nic.nad;
    const { nad: nextNad = nic.nad, networkIndex } = vm?.nics.find(({ name }) => name === nic.name) ?? {};
    return { ...nic, nad, networkIndex, ...(nextNad !== nad && { nextNad }) };
  });
  const addedNics = vm?.nics.filter(({ name }) => !runningNics.some((nic) => nic.name === name)) ?? [];
  const nics = [...runningNics, ...addedNics.map((nic): Nic => ({ ...nic, link: 'unplugged' }))];
  const schedulingBlocker = livePods.find(({ blocker }) => blocker)?.blocker;
  return {
    ...instance,
    kind: vm?.kind ?? instance.kind,
    targetNode: instance.targetNode ?? targetPod?.node,
    attachedAt: currentPod?.attachedAt ?? instance.attachedAt,
    requestedResources: currentPod?.requestedResources,
    nics: nics.slice(0, MAX_NICS),
    omittedNicCount: Math.max(instance.omittedNicCount, vm?.omittedNicCount ?? 0, nics.length - MAX_NICS),
    blocker: isRunning(instance) ? undefined : (schedulingBlocker ?? instance.blocker ?? vm?.blocker),
    launcherPods,
  };
}
