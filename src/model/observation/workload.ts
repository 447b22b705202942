import type { ReadFailure } from '../read.ts';

/** A pod's annotations can list thousands of networks, so at most this many are read for each workload. */
export const MAX_NICS = 64;

/** One network interface of a workload. */
export interface Nic {
  name: string;
  /** `namespace/name` of the current or pending NAD; undefined for the pod network. */
  nad: string | undefined;
  /** The NAD in a running VM's spec, if it differs from `nad`. It applies after a restart or a migration. */
  nextNad?: string;
  /** The index in the VirtualMachine's `networks` list. */
  networkIndex?: number;
  /** In lower case. */
  mac: string | undefined;
  addresses: readonly string[];
  /** `disabled`: set down by the VM's spec. `unplugged`: requested but not yet attached. */
  link: 'up' | 'down' | 'disabled' | 'unplugged';
}

/** A pod, or a VM together with its instance and its launcher pods. */
export interface Workload {
  kind: 'VirtualMachine' | 'VirtualMachineInstance' | 'Pod';
  namespace: string;
  name: string;
  /** The status that KubeVirt or Kubernetes reports, such as `Running`. */
  state: string;
  node: string | undefined;
  /** The target node of a live migration in progress. */
  targetNode: string | undefined;
  /** When its interfaces were last attached, in milliseconds since the epoch. */
  attachedAt: number | undefined;
  nics: readonly Nic[];
  /** The number of interfaces beyond `MAX_NICS`. */
  omittedNicCount: number;
  /** The component that blocks the workload from starting, and its message. */
  blocker?: { by: 'scheduler' | 'kubelet' | 'KubeVirt'; message: string };
  /** The names of its launcher pods. */
  launcherPods: readonly string[];
  /** The extended resources that its pod requests; undefined if the pod or its containers were not read. */
  requestedResources?: readonly string[] | undefined;
  /** For a launcher pod whose VM is not visible, the name of that VM. */
  instance?: string;
  /** A failed read of the workload's run state, link states or `blocker`. */
  readFailure?: ReadFailure & { about: 'state' | 'links' | 'blocker' };
}

export interface Workloads {
  /** Sorted by namespace and name. Includes terminated pods. */
  items: readonly Workload[];
  /** The kinds that the user may not list, such as `pods`. If this is not empty, workload counts may be too low. */
  denied: ReadonlyMap<string, ReadFailure>;
}

export const isRunning = ({ state }: Workload): boolean => state === 'Running';

export const isFinished = (phase: string | undefined): boolean => phase === 'Succeeded' || phase === 'Failed';

/** A terminated pod has no interfaces, whereas a stopped VM keeps them for its next start. */
export const isLive = ({ kind, state }: Workload): boolean => kind !== 'Pod' || !isFinished(state);

/** Formats a workload as an argument of `trace`: `vm/web` or `pod/web`. */
export const formatWorkloadRef = ({ kind, name }: Workload): string => `${kind === 'Pod' ? 'pod' : 'vm'}/${name}`;

/** Normalizes a MAC address with colons, dashes or Cisco's dots (`025a.c300.001f`) to lower case with colons. */
export function parseMac(text: string | undefined): string | undefined {
  if (text && /^([\da-f]{2}:){5}[\da-f]{2}$/.test(text)) return text;
  if (!text || !/^(([\da-f]{2}[:-]){5}[\da-f]{2}|([\da-f]{4}\.){2}[\da-f]{4})$/i.test(text)) return undefined;
  return text.toLowerCase().replace(/[:.-]/g, '').match(/../g)?.join(':');
}
