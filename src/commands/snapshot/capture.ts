import manifest from '../../../package.json' with { type: 'json' };
import { CLUSTER_KINDS, LEASE } from '../../catalog/catalog.ts';
import type { ClusterKind } from '../../catalog/entry.ts';
import { FIRMWARE } from '../../catalog/fabric.ts';
import { KubeError } from '../../cluster/access/error.ts';
import { isRecord, parseJson } from '../../model/json.ts';
import { parseMac } from '../../model/observation/workload.ts';
import { getReadValue } from '../../model/read.ts';
import { formatTimestamp } from '../../model/time.ts';
import { listKind, readKubernetesVersion } from '../../observe/cluster.ts';
import { readDaemonState } from '../../observe/daemon.ts';
import {
  type StoredClusterObject,
  type ClusterRead,
  SNAPSHOT_FORMAT,
  FORMAT_VERSION,
  isSetupFailure,
  type SetupFailure,
  type Snapshot,
  toStoredConfiguration,
} from '../../observe/snapshot/format.ts';
import { tryRead, type ObservationSource, UnavailableError } from '../../observe/source.ts';
import { awaitAllThenThrow } from '../../runtime/async.ts';
import { UsageError } from '../../runtime/errors.ts';
import { captureFabric } from './capture-fabric.ts';
import { captureFailure } from './failure.ts';
import { projectConfiguration } from './rewrite.ts';

function toFailure(error: unknown): SetupFailure {
  if (error instanceof UnavailableError && error.reason !== 'invalid')
    return { kind: error.reason, message: error.detail, remedy: error.remediation };
  if (error instanceof KubeError) return { kind: 'cluster', ...captureFailure(error), status: error.status };
  if (error instanceof UsageError) return { kind: 'invalid', message: error.message };
  throw error;
}

async function captureKind(source: ObservationSource, kind: ClusterKind): Promise<ClusterRead> {
  const location = { api: kind.api, plural: kind.plural, namespace: kind.namespace, name: kind.name };
  try {
    return { ...location, objects: await listKind(source, kind, (object) => object as StoredClusterObject) };
  } catch (error) {
    if (!(error instanceof KubeError)) throw error;
    return { ...location, objects: [], failure: { status: error.status, ...captureFailure(error) } };
  }
}

async function captureCluster(source: ObservationSource, namespace: string): Promise<ClusterRead[]> {
  const captureWithFallback = async (kind: ClusterKind): Promise<ClusterRead[]> => {
    const clusterWideRead = await captureKind(source, kind);
    if (clusterWideRead.failure?.status !== 403 || kind.name || kind.isClusterScoped) return [clusterWideRead];
    return [clusterWideRead, await captureKind(source, { ...kind, namespace })];
  };
  const [daemon, ...reads] = await awaitAllThenThrow([
    tryRead(readDaemonState({ source })),
    ...CLUSTER_KINDS.map(captureWithFallback),
  ]);
  // A live command can observe a Lease renewal regardless of clock skew. A snapshot has only `renewTime`, so set it to now.
  const lease = reads.flat().find(({ plural }) => plural === LEASE.plural)?.objects[0]?.spec;
  if (isRecord(lease) && getReadValue(daemon)?.state === 'running') lease.renewTime = formatTimestamp(source.now);
  return reads.flat();
}

/** Collects the MAC addresses in workload fields and in annotations whose values are JSON strings. */
function collectMacs(value: unknown, macs = new Set<string>()): Set<string> {
  if (Array.isArray(value)) for (const item of value) collectMacs(item, macs);
  if (!isRecord(value)) return macs;
  for (const key in value) {
    const fieldValue = value[key];
    if (typeof fieldValue !== 'string') collectMacs(fieldValue, macs);
    else if (key.startsWith('mac')) macs.add(parseMac(fieldValue) ?? '');
    else if (fieldValue.startsWith('[')) collectMacs(parseJson(fieldValue), macs);
  }
  return macs;
}

/**
 * Reads everything that the catalog lists. A failed read is stored as a failure; only an invalid `--config` throws.
 * A kind that the user cannot list cluster-wide is listed in `namespace` instead.
 */
export async function captureSnapshot(
  source: ObservationSource,
  namespace = source.cluster.contextNamespace,
): Promise<Snapshot> {
  const settings = await tryRead(source.getConfiguration());
  const configuration =
    settings.state === 'ok' ? projectConfiguration(toStoredConfiguration(settings.value)) : toFailure(settings.error);
  const clusterRead = captureCluster(source, namespace);
  const readApic = async (): Promise<Snapshot['apic']> => {
    if (isSetupFailure(configuration)) return configuration;
    const macs = clusterRead.then(
      (reads) => [...collectMacs(reads)].filter(Boolean),
      () => [],
    );
    return source.getFabric().then((fabric) => captureFabric(fabric, configuration.rules.identifier, macs), toFailure);
  };
  const [cluster, apic, kubernetes] = await awaitAllThenThrow([
    clusterRead,
    readApic(),
    tryRead(readKubernetesVersion({ source })),
  ]);
  const firmware = isSetupFailure(apic) ? undefined : apic.find(({ classes }) => classes.includes(FIRMWARE.cls));
  return {
    format: SNAPSHOT_FORMAT,
    version: FORMAT_VERSION,
    takenInFormat: FORMAT_VERSION,
    takenAt: formatTimestamp(source.now),
    anonymized: false,
    versions: {
      program: manifest.version,
      kubernetes: getReadValue(kubernetes),
      apic: firmware?.objects[0]?.attributes.version,
    },
    contextNamespace: namespace,
    configuration,
    apic,
    cluster,
  };
}
