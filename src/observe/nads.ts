import { NADS } from '../cluster/objects/nads.ts';
import { listConsumerKind, type SearchedKind, CONSUMER_KINDS } from '../cluster/consumers/kinds.ts';
import { ConsumerIndex } from '../cluster/consumers/consumer-index.ts';
import { listAll } from '../cluster/watches/watch-cache.ts';
import { isManaged, type Nad } from '../model/nad.ts';
import { isNamespaceName } from '../model/namespace.ts';
import type { NadIndex, NadConsumers } from '../model/observation/cluster.ts';
import type { Workload } from '../model/observation/workload.ts';
import { compareText } from '../model/order.ts';
import { isReadFailure, toOkRead, type Read, type ReadFailure, getReadValue } from '../model/read.ts';
import type { ConsumerKind } from '../model/usage.ts';
import { awaitAllThenThrow, mapBounded } from '../runtime/async.ts';
import type { ObservationReader } from './observation-reader.ts';
import { tryRead, requireValue, type ObservationSource } from './source.ts';

const LIST_CONCURRENCY = 4;
/** Workloads can reference any number of namespaces. Above this count, one cluster-wide list is used instead. */
const MAX_NAMESPACES = 64;

const toSortedMap = (nads: Nad[]): Map<string, Nad> =>
  new Map(
    nads
      .sort((a, b) => compareText(a.namespace, b.namespace) || compareText(a.name, b.name))
      .map((nad) => [nad.key, nad]),
  );

async function listNads(source: ObservationSource, namespace?: string): Promise<Nad[]> {
  const { items } = await listAll(source.cluster, { ...NADS, ref: { ...NADS.ref, namespace } });
  source.onRead?.(items.size);
  return [...items.values()];
}

export const readAllNads = async ({ source }: ObservationReader): Promise<ReadonlyMap<string, Nad>> =>
  toSortedMap(await listNads(source));

export const listNadKeys = (workloads: readonly Workload[]): string[] =>
  workloads.flatMap(({ nics }) => nics.flatMap(({ nad, nextNad }) => [nad ?? [], nextNad ?? []].flat()));

/** Lists can fail for some of the namespaces. Throws only if all of them fail. */
export async function readNads(reader: ObservationReader): Promise<NadIndex> {
  const { source, scope } = reader;
  if (!scope.namespace && !scope.workloads)
    return { byKey: await reader.readOnce(readAllNads), failuresByNamespace: new Map() };
  const listNamespace = async (namespace: string): Promise<[string, Read<Nad[]>]> => [
    namespace,
    await tryRead(listNads(source, namespace)),
  ];
  const listReferencedNamespaces = async (): Promise<[string, Read<Nad[]>][]> => {
    const observed = reader.requestedParts.includes('workloads')
      ? getReadValue(await reader.readPart('workloads'))?.items
      : undefined;
    const referenced = new Set(
      listNadKeys(scope.workloads ?? observed ?? []).map((key) => key.slice(0, key.indexOf('/'))),
    );
    const otherNamespaces = [...referenced].filter((name) => name !== scope.namespace && isNamespaceName(name));
    if (otherNamespaces.length <= MAX_NAMESPACES) return mapBounded(otherNamespaces, LIST_CONCURRENCY, listNamespace);
    const clusterWideRead = await tryRead(listNads(source));
    const fallbackLists = isReadFailure(clusterWideRead)
      ? await mapBounded(otherNamespaces.splice(0, MAX_NAMESPACES), LIST_CONCURRENCY, listNamespace)
      : [];
    const byNamespace = Map.groupBy(getReadValue(clusterWideRead) ?? [], ({ namespace }) => namespace);
    return fallbackLists.concat(
      otherNamespaces.map((name) => [
        name,
        isReadFailure(clusterWideRead) ? clusterWideRead : toOkRead(byNamespace.get(name) ?? []),
      ]),
    );
  };
  const [scopeList, referencedLists] = await awaitAllThenThrow([
    scope.namespace ? listNamespace(scope.namespace) : undefined,
    listReferencedNamespaces(),
  ]);
  const lists = scopeList ? [scopeList, ...referencedLists] : referencedLists;
  const failuresByNamespace = new Map(lists.filter((entry): entry is [string, ReadFailure] => isReadFailure(entry[1])));
  if (lists[0] && failuresByNamespace.size === lists.length) requireValue(lists[0][1]);
  return { byKey: toSortedMap(lists.flatMap(([, read]) => getReadValue(read) ?? [])), failuresByNamespace };
}

/** A placeholder for the keys of the managed NADs. `has` returns true for every key until `resolvedKeys` is set. */
class PendingKeySet extends Set<string> {
  resolvedKeys: ReadonlySet<string> | undefined;

  override has(key: string): boolean {
    return this.resolvedKeys?.has(key) ?? true;
  }
}

/** Lists each consumer kind cluster-wide, or in `scope.namespace` if that is denied, concurrently with the NAD list. */
export async function readConsumers(reader: ObservationReader): Promise<NadConsumers> {
  const { source, scope } = reader;
  const keys = new PendingKeySet();
  const index = new ConsumerIndex(keys);
  const denied = new Map<ConsumerKind, ReadFailure>();
  let isNamespaceScoped = false;
  const indexKind = (kind: SearchedKind, namespace?: string): Promise<Read<void>> => {
    const indexObject: Parameters<typeof listConsumerKind>[2] = (object) => {
      index.set(kind, object);
      source.onRead?.(1);
    };
    return tryRead(listConsumerKind(source.cluster, kind, indexObject, { namespace }));
  };
  const searchKind = async (kind: SearchedKind): Promise<void> => {
    let read = await indexKind(kind);
    if (read.state === 'denied' && scope.namespace) {
      isNamespaceScoped = true;
      read = await indexKind(kind, scope.namespace);
    }
    // A Plan references its NADs through a NetworkMap.
    if (read.state === 'denied') denied.set(kind === 'NetworkMap' ? 'Plan' : kind, read);
    else requireValue(read);
  };
  const resolveManagedKeys = async (): Promise<Set<string>> => {
    const managed = [...(await reader.requirePart('nads')).byKey.values()].filter(isManaged);
    return (keys.resolvedKeys = new Set(managed.map(({ key }) => key)));
  };
  const [managedKeys] = await awaitAllThenThrow([
    resolveManagedKeys(),
    ...[...CONSUMER_KINDS, 'NetworkMap' as const].map(searchKind),
  ]);
  const sortedDenials = CONSUMER_KINDS.flatMap((kind) => [...denied].filter(([deniedKind]) => deniedKind === kind));
  if (sortedDenials[0] && denied.size === CONSUMER_KINDS.length) requireValue(sortedDenials[0][1]);
  return { byNad: index.getConsumers(managedKeys), denied: new Map(sortedDenials), isNamespaceScoped };
}
