import type { Consumer } from './usage.ts';

export type ConsumerRef = Pick<Consumer, 'kind' | 'namespace' | 'name'>;

export const toConsumerRef = ({ kind, namespace, name }: Consumer): ConsumerRef => ({ kind, namespace, name });

/** Kubernetes truncates a `generateName` to this length and appends five characters. */
const MAX_NAME_PREFIX_LENGTH = 58;
const GENERATED_SUFFIX_LENGTH = 5;

/** Returns `consumers` with one entry for a VM, its instance and its launcher pods, which KubeVirt names after the VM. */
export function deduplicateWorkloads(consumers: readonly ConsumerRef[]): ConsumerRef[] {
  const filterByKind = (...kinds: Consumer['kind'][]): ConsumerRef[] =>
    consumers.filter(({ kind }) => kinds.includes(kind));
  const vmKeys = new Set(filterByKind('VirtualMachine').map(({ namespace, name }) => `${namespace}/${name}`));
  const launcherPrefixes = new Set(
    filterByKind('VirtualMachine', 'VirtualMachineInstance').map(
      ({ namespace, name }) => `${namespace}/${`virt-launcher-${name}-`.slice(0, MAX_NAME_PREFIX_LENGTH)}`,
    ),
  );
  return consumers.filter(({ kind, namespace, name }) => {
    if (kind === 'VirtualMachineInstance') return !vmKeys.has(`${namespace}/${name}`);
    return kind !== 'Pod' || !launcherPrefixes.has(`${namespace}/${name.slice(0, -GENERATED_SUFFIX_LENGTH)}`);
  });
}
