import { compareText } from '../../model/order.ts';
import type { Consumer } from '../../model/usage.ts';
import { getObjectKey, type KubeObject } from '../access/api.ts';
import { type SearchedKind, KIND_DESCRIPTORS, CONSUMER_KINDS } from './kinds.ts';
import { getValueAtPath, parseObjectReference, getArrayAtPath, getStringAtPath } from './references.ts';

interface IndexEntry {
  consumer: Consumer;
  nads: string[];
  /** For a Plan: its NetworkMap's key, and the default namespaces for a destination that has none. */
  map?: { key: string; namespaces: string[] };
}

/** Sorts the oldest pod first: while it runs, a workload is still on a previous VLAN. */
const compareConsumers = (a: Consumer, b: Consumer): number =>
  CONSUMER_KINDS.indexOf(a.kind) - CONSUMER_KINDS.indexOf(b.kind) ||
  a.createdAt - b.createdAt ||
  compareText(a.namespace, b.namespace) ||
  compareText(a.name, b.name);

const getNameFromKey = (key: string): string => key.slice(key.indexOf('/') + 1);

export const getNetworkMapKey = (plan: KubeObject): string | undefined =>
  parseObjectReference(getValueAtPath(plan, ['spec', 'map', 'network']), [plan.metadata.namespace ?? ''])[0];

/** Indexes the consumers of the NADs in `nadKeys`. Objects that use none of them are not stored. */
export class ConsumerIndex {
  readonly #entries = new Map<string, IndexEntry>();
  readonly #destinations = new Map<string, unknown[]>();
  /** One string per NAD key, shared by all entries that reference it. */
  readonly #internedKeys = new Map<string, string>();
  #nadNames: Set<string> | undefined;
  readonly nadKeys: ReadonlySet<string>;

  constructor(nadKeys: ReadonlySet<string>) {
    this.nadKeys = nadKeys;
  }

  set(kind: SearchedKind, object: KubeObject): void {
    this.delete(kind, object);
    if (kind === 'NetworkMap') {
      const destinations = getArrayAtPath(object, ['spec', 'map']).map((pair) => getValueAtPath(pair, ['destination']));
      this.#destinations.set(getObjectKey(object), this.#filterDestinations(destinations));
      return;
    }
    const { listNadKeys, isFinished } = KIND_DESCRIPTORS[kind];
    if (isFinished?.(object)) return;
    const { namespace = '', name, creationTimestamp } = object.metadata;
    const references = listNadKeys ? { nads: listNadKeys(namespace, object) } : getPlanReferences(namespace, object);
    const entry: Omit<IndexEntry, 'consumer'> = { ...references, nads: this.#filterSearchedKeys(references.nads) };
    if (entry.nads.length === 0 && !entry.map) return;
    const consumer = { kind, namespace, name, createdAt: Date.parse(creationTimestamp) };
    this.#entries.set(`${kind} ${getObjectKey(object)}`, { ...entry, consumer });
  }

  delete(kind: SearchedKind, object: KubeObject): void {
    if (kind === 'NetworkMap') this.#destinations.delete(getObjectKey(object));
    else this.#entries.delete(`${kind} ${getObjectKey(object)}`);
  }

  /** The result has an entry for every key in `keys`. */
  getConsumers(keys: Iterable<string>): Map<string, Consumer[]> {
    const consumers = new Map<string, Consumer[]>();
    for (const key of keys) consumers.set(key, []);
    for (const { consumer, nads, map } of this.#entries.values()) {
      const mappedKeys =
        map &&
        this.#destinations.get(map.key)?.flatMap((destination) => parseObjectReference(destination, map.namespaces));
      for (const key of new Set([...nads, ...(mappedKeys ?? [])])) consumers.get(key)?.push(consumer);
    }
    for (const list of consumers.values()) list.sort(compareConsumers);
    return consumers;
  }

  #filterSearchedKeys(keys: readonly string[]): string[] {
    return [...new Set(keys.filter((key) => this.nadKeys.has(key)))].map((key) =>
      this.#internedKeys.getOrInsert(key, key),
    );
  }

  /** Returns the NetworkMap destinations that could match `nadKeys`, deduplicated and reduced to their names. */
  #filterDestinations(destinations: readonly unknown[]): unknown[] {
    const names = (this.#nadNames ??= new Set([...this.nadKeys].map(getNameFromKey)));
    const destinationsByKey = new Map<string, unknown>();
    for (const destination of destinations) {
      const [key] = getStringAtPath(destination, ['type']) === 'multus' ? parseObjectReference(destination, ['']) : [];
      // A key that starts with a slash has no namespace.
      if (key !== undefined && (key.startsWith('/') ? names.has(getNameFromKey(key)) : this.nadKeys.has(key)))
        destinationsByKey.set(key, { name: key });
    }
    return [...destinationsByKey.values()];
  }
}

function getPlanReferences(namespace: string, plan: KubeObject): Omit<IndexEntry, 'consumer'> {
  const namespaces = [getStringAtPath(plan, ['spec', 'targetNamespace']) ?? namespace, namespace];
  const key = getNetworkMapKey(plan);
  return {
    nads: parseObjectReference(getValueAtPath(plan, ['spec', 'transferNetwork']), namespaces),
    map: key === undefined ? undefined : { key, namespaces },
  };
}
