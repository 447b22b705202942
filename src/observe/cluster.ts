import { type ClusterKind, type ProjectedClusterObject, buildApiPath } from '../catalog/entry.ts';
import { projectShape } from '../catalog/shape.ts';
import { KubeError } from '../cluster/access/error.ts';
import { readMonitor } from '../cluster/objects/monitor.ts';
import { NAMESPACES } from '../cluster/objects/namespaces.ts';
import { listAll } from '../cluster/watches/watch-cache.ts';
import type { AbsentMonitor } from '../model/monitor.ts';
import type { Namespace } from '../model/namespace.ts';
import type { ObservedMonitor } from '../model/observation/cluster.ts';
import type { ObservationReader } from './observation-reader.ts';
import type { ObservationSource } from './source.ts';

/** Pages are parsed as a stream and never fully buffered, so they can be large. */
const PAGE_MIB = 8;

/** Lists `kind` page by page. Each object is projected to the catalog's fields and passed to `parse` as it arrives. */
export async function listKind<K extends ClusterKind, T>(
  source: ObservationSource,
  kind: K,
  parse: (object: ProjectedClusterObject<K>) => T,
  labelSelector?: string,
): Promise<T[]> {
  const items: T[] = [];
  const query = { ...(kind.selector && { fieldSelector: kind.selector }), ...(labelSelector && { labelSelector }) };
  const toItem = (raw: unknown): T => parse(projectShape(raw, kind.shape) as ProjectedClusterObject<K>);
  const addItem = (item: T): void => {
    items.push(item);
    source.onRead?.(1);
  };
  if (kind.name) {
    const object = await source.cluster.find(kind);
    if (!object) throw new KubeError(`GET ${buildApiPath(kind)}: HTTP 404: not found`, { status: 404 });
    addItem(toItem(object));
  } else await source.cluster.list(kind, addItem, { query, pageMiB: PAGE_MIB, projectItem: toItem });
  return items;
}

export const readKubernetesVersion = ({ source }: Pick<ObservationReader, 'source'>): Promise<string> =>
  source.cluster.readVersion();

export const readObservedMonitor = ({ source }: ObservationReader): Promise<ObservedMonitor | AbsentMonitor> =>
  readMonitor(source.cluster);

export const readNamespaces = async ({
  source,
}: Pick<ObservationReader, 'source'>): Promise<ReadonlyMap<string, Namespace>> =>
  (await listAll(source.cluster, NAMESPACES)).items;
