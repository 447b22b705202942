import { MONITOR } from '../../catalog/monitor.ts';
import { NAD } from '../../catalog/nad.ts';
import { getArrayAtPath } from '../../cluster/consumers/references.ts';
import { ApicObjectBudget, assertExpansionWithinLimits, assertWithinLimit, countNamespaces } from '../file-limits.ts';
import { type ApicRead, type ClusterRead, isSetupFailure, type Snapshot } from './format.ts';

function assertNamesWithinLimit(names: readonly unknown[]): void {
  for (const name of names) if (typeof name === 'string') assertWithinLimit('nameCharacters', name.length);
}

function assertApicWithinLimits(reads: readonly ApicRead[]): void {
  const objects = reads.flatMap((read) => read.objects);
  const budget = new ApicObjectBudget();
  for (const { attributes } of objects) {
    budget.addObject();
    for (const name in attributes) budget.addProperty(name, attributes[name] ?? '');
  }
  assertExpansionWithinLimits(objects);
  assertWithinLimit(
    'nads',
    objects.reduce((count, object) => count + countNamespaces(object), 0),
  );
}

function assertClusterWithinLimits(reads: readonly ClusterRead[]): void {
  const objects = reads.flatMap((read) => read.objects);
  assertWithinLimit('clusterObjects', objects.length);
  for (const read of reads) if (read.plural === NAD.plural) assertWithinLimit('nads', read.objects.length);
  // `report` expands the VLAN pool of each monitored AAEP.
  for (const monitor of reads.flatMap((read) => (read.plural === MONITOR.plural ? read.objects : [])))
    assertWithinLimit('monitoredAaeps', getArrayAtPath(monitor, ['spec', 'aaeps']).length);
  for (const { metadata } of objects) assertNamesWithinLimit([metadata.name, metadata.namespace]);
}

/** Throws a `FileLimitError` if the parsed `snapshot` has too many objects, or a name that is too long to repeat. */
export function assertObjectsWithinLimits({ configuration, apic, cluster }: Snapshot): void {
  const apicReads = isSetupFailure(apic) ? [] : apic;
  assertWithinLimit('snapshotReads', apicReads.length + cluster.length);
  assertApicWithinLimits(apicReads);
  assertClusterWithinLimits(cluster);
  if (isSetupFailure(configuration)) return;
  assertNamesWithinLimit([configuration.rules.identifier, ...Object.values(configuration.rules.network)]);
}
