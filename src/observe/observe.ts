import type { Read } from '../model/read.ts';
import { awaitAllThenThrow } from '../runtime/async.ts';
import { readKubernetesVersion, readNamespaces, readObservedMonitor } from './cluster.ts';
import { readDaemonState } from './daemon.ts';
import { readDomains } from './domains.ts';
import { readDryRun } from './dry-run.ts';
import { readEndpoints } from './endpoints.ts';
import { readBridgeDomains, readEpgFacts, readFaults } from './fabric-facts.ts';
import {
  listEpgsInScope,
  readAllAaeps,
  readAllEpgs,
  readAnnotations,
  readApicVersion,
  readBindings,
  readFabric,
} from './fabric.ts';
import { readNads, readConsumers } from './nads.ts';
import { readNearMisses } from './near-misses.ts';
import { readNodes, readNodeStates } from './nodes.ts';
import { ObservationReader, type PartReader, type PartReaders, type ObservationScope } from './observation-reader.ts';
import { readPortPolicies } from './racks/port-policies.ts';
import { tryRead, type ObservationSource } from './source.ts';
import { readWorkloads } from './workloads.ts';

const PART_READERS: PartReaders = {
  configuration: ({ source }) => source.getConfiguration(),
  kubernetesVersion: readKubernetesVersion,
  monitor: readObservedMonitor,
  daemon: readDaemonState,
  namespaces: readNamespaces,
  nads: readNads,
  users: readConsumers,
  workloads: readWorkloads,
  nodes: readNodes,
  nodeStates: readNodeStates,
  apicVersion: readApicVersion,
  fabric: readFabric,
  bindings: readBindings,
  annotations: readAnnotations,
  nearMisses: readNearMisses,
  allEpgs: readAllEpgs,
  allAaeps: readAllAaeps,
  endpoints: readEndpoints,
  domains: async ({ source }) => readDomains(await source.getFabric()),
  portPolicies: async ({ source }) => readPortPolicies(await source.getFabric()),
  epgs: async (reader) => readEpgFacts(await reader.source.getFabric(), await reader.readOnce(listEpgsInScope)),
  faults: async (reader) => readFaults(await reader.source.getFabric(), await reader.readOnce(listEpgsInScope)),
  bridgeDomains: async (reader) =>
    readBridgeDomains(await reader.source.getFabric(), await reader.readOnce(listEpgsInScope), () =>
      reader.requirePart('epgs'),
    ),
};

/** Adds the parts whose types are not declared in the model. */
const ALL_PART_READERS = {
  ...PART_READERS,
  dryRun: readDryRun,
};

export type ObservationPart = keyof typeof ALL_PART_READERS;
export type ObservedParts<P extends ObservationPart> = {
  [K in P]: Read<Awaited<ReturnType<(typeof ALL_PART_READERS)[K]>>>;
};

/** Reads `parts` concurrently. A failed read does not throw: its part, and each part that depends on it, contains the cause. */
export async function observeParts<P extends ObservationPart>(
  source: ObservationSource,
  parts: readonly P[],
  scope: ObservationScope = {},
): Promise<ObservedParts<P>> {
  const reader = new ObservationReader(source, scope, parts, PART_READERS);
  const readEntry = async (part: P): Promise<unknown[]> => [
    part,
    await tryRead(reader.readOnce(ALL_PART_READERS[part] as PartReader<unknown>)),
  ];
  const pendingEntries = awaitAllThenThrow(parts.map(readEntry));
  return Object.fromEntries(await (source.showProgress?.(pendingEntries) ?? pendingEntries)) as ObservedParts<P>;
}
