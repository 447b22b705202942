import type { ClusterKind, ProjectedClusterObject } from '../catalog/entry.ts';
import { NODE, NODE_STATE } from '../catalog/nodes.ts';
import { hasStatus } from '../cluster/access/error.ts';
import type { Node, NodeState } from '../model/observation/cluster.ts';
import { isRunning } from '../model/observation/workload.ts';
import { BRIDGE_PREFIX } from '../model/placement.ts';
import { awaitAllThenThrow } from '../runtime/async.ts';
import { listKind } from './cluster.ts';
import type { ObservationReader } from './observation-reader.ts';

/** Up to this many nodes are read by name: a workload's current node and its migration target. */
const MAX_NODES_BY_NAME = 2;

async function listForNodes<K extends ClusterKind>(
  { source, scope }: ObservationReader,
  kind: K,
): Promise<ProjectedClusterObject<K>[]> {
  const workloadNodes = scope.workloads
    ?.filter(isRunning)
    .flatMap(({ node, targetNode }) => [node ?? [], targetNode ?? []]);
  const names = workloadNodes && [...new Set(workloadNodes.flat())];
  const listObjects = (name?: string): Promise<ProjectedClusterObject<K>[]> =>
    listKind(source, { ...kind, name }, (object) => object);
  if (!names || names.length > MAX_NODES_BY_NAME) return listObjects();
  const ignoreNotFound = (error: unknown): [] => {
    if (!hasStatus(error, 404)) throw error;
    return [];
  };
  return (await awaitAllThenThrow(names.map((name) => listObjects(name).catch(ignoreNotFound)))).flat();
}

export async function readNodes(reader: ObservationReader): Promise<ReadonlyMap<string, Node>> {
  const nodes = (await listForNodes(reader, NODE)).map(({ metadata, status }): Node => {
    const { name = '', labels = {}, annotations = {} } = metadata ?? {};
    const { capacity = {} } = status ?? {};
    const advertisedBridges = Object.keys(capacity)
      .filter((resource) => resource.startsWith(BRIDGE_PREFIX) && capacity[resource] !== '0')
      .map((resource) => resource.slice(BRIDGE_PREFIX.length));
    const formatFlags = reader.source.fromSnapshot?.format === 1 && { lacksLabels: true as const };
    return { name, labels, annotations, capacity, advertisedBridges, ...formatFlags };
  });
  return new Map(nodes.map((node) => [node.name, node]));
}

export async function readNodeStates(reader: ObservationReader): Promise<ReadonlyMap<string, NodeState>> {
  const formatFlags = reader.source.fromSnapshot?.format === 1 && { lacksDetails: true as const };
  return new Map(
    (await listForNodes(reader, NODE_STATE)).map(({ metadata, status }) => [
      metadata?.name ?? '',
      { currentState: status?.currentState, ...formatFlags },
    ]),
  );
}
