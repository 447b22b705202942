import { formatList } from './list.ts';

export type ConsumerKind =
  | 'Pod'
  | 'VirtualMachine'
  | 'VirtualMachineInstance'
  | 'VirtualMachineInstanceReplicaSet'
  | 'VirtualMachinePool'
  | 'Deployment'
  | 'StatefulSet'
  | 'DaemonSet'
  | 'CronJob'
  | 'Job'
  | 'Plan';

export interface Consumer {
  kind: ConsumerKind;
  namespace: string;
  name: string;
  /** Milliseconds since the epoch, in whole seconds. */
  createdAt: number;
}

/** The consumers of a NAD. `fresh` is true if they were just listed, which is a precondition for a deletion. */
export type Usage =
  | { kind: 'listed'; consumers: readonly Consumer[]; fresh: boolean }
  | { kind: 'unlistable'; cause: string; fresh: boolean };

/** A NAD whose consumers cannot be listed counts as in use. */
export const isInUse = (usage: Usage): boolean => usage.kind === 'unlistable' || usage.consumers.length > 0;

/** Includes a pod created in the same second as `timestamp`, because `createdAt` has a resolution of one second. */
export const isPodCreatedAtOrBefore = (consumer: Consumer, timestamp: number): boolean =>
  consumer.kind === 'Pod' && consumer.createdAt <= timestamp;

export const formatConsumers = (consumers: readonly Omit<Consumer, 'createdAt'>[]): string =>
  formatList(consumers.map(({ kind, namespace, name }) => `${kind} ${namespace}/${name}`));

export const isRunningConsumer = ({ kind }: Consumer): boolean => kind === 'Pod' || kind === 'VirtualMachineInstance';
