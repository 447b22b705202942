import { buildApiPath, type ResourceRef } from '../../catalog/entry.ts';
import type { ClusterReader, ListOptions } from '../../cluster/access/api.ts';
import { hasStatus, KubeError } from '../../cluster/access/error.ts';
import { getValueAtPath } from '../../cluster/consumers/references.ts';
import { AbsentError } from '../source.ts';
import { NON_LAUNCHER_SELECTOR } from '../workloads.ts';
import type { StoredClusterObject, Snapshot } from './format.ts';

/** A snapshot has no pod labels, so this selector is ignored. `readWorkloads` also identifies launcher pods by their owner. */
const SUPPORTED_LABEL_SELECTORS = [undefined, NON_LAUNCHER_SELECTOR];

/** `selector` has the form `status.phase!=Failed,metadata.name=web`. */
function matchesFieldSelector(object: StoredClusterObject, selector = ''): boolean {
  return selector.split(',').every((term) => {
    const [, field, operator, value] = /^([\w.]+)(!=|==?)(.*)$/.exec(term) ?? [];
    if (!field) return true;
    return ((getValueAtPath(object, field.split('.')) ?? '') === value) === (operator !== '!=');
  });
}

const createAbsentError = (path: string): AbsentError => new AbsentError(`GET ${path}: not in the snapshot`);

/** Returns the stored objects that `ref` selects. A read that failed at capture time fails with the same error. */
function selectObjects({ cluster }: Snapshot, ref: ResourceRef): StoredClusterObject[] {
  const { api, plural, namespace, name } = ref;
  // A namespaced read follows the cluster-wide read, and exists only if that one was forbidden.
  const read = cluster.findLast(
    (candidate) =>
      candidate.api === api &&
      candidate.plural === plural &&
      (candidate.namespace ?? namespace) === namespace &&
      (candidate.name ?? name) === name,
  );
  if (!read) throw createAbsentError(buildApiPath(ref));
  if (read.failure) throw new KubeError(read.failure.message, { status: read.failure.status });
  return read.objects.filter(
    ({ metadata }) =>
      (namespace === undefined || metadata.namespace === namespace) && (name === undefined || metadata.name === name),
  );
}

export function createSnapshotClusterReader(snapshot: Snapshot): ClusterReader {
  const { contextNamespace, versions } = snapshot;
  return {
    contextNamespace,
    find: <T>(ref: ResourceRef) =>
      Promise.try(() => selectObjects(snapshot, ref)[0] as T | undefined).catch((error: unknown) => {
        if (!hasStatus(error, 404)) throw error;
        return undefined;
      }),
    list: <T>(ref: ResourceRef, visit: (item: T) => void, { query, projectItem }: ListOptions<T> = {}) =>
      Promise.try(() => {
        if (!SUPPORTED_LABEL_SELECTORS.includes(query?.labelSelector)) throw createAbsentError(buildApiPath(ref));
        for (const object of selectObjects(snapshot, ref))
          if (matchesFieldSelector(object, query?.fieldSelector))
            visit(projectItem ? projectItem(object as T) : (object as T));
        return '';
      }),
    readVersion: () =>
      versions.kubernetes ? Promise.resolve(versions.kubernetes) : Promise.reject(createAbsentError('/version')),
  };
}
