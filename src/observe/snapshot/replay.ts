import { ApicError } from '../../apic/response.ts';
import type { ApicClass } from '../../catalog/entry.ts';
import { KubeError } from '../../cluster/access/error.ts';
import { AbsentError, type FabricSource, type ObservationSource, UnavailableError } from '../source.ts';
import { createStoredFabric } from '../stored-fabric.ts';
import { createSnapshotClusterReader } from './cluster-reader.ts';
import { type ApicRead, isSetupFailure, type SetupFailure, type Snapshot } from './format.ts';

/** If `stored` is a `SetupFailure`, rejects with the error that occurred at capture time. */
function resolveOrReject<T extends object>(stored: T | SetupFailure): Promise<T> {
  if (!isSetupFailure(stored)) return Promise.resolve(stored);
  return Promise.reject(
    stored.kind === 'cluster'
      ? new KubeError(stored.message, { status: stored.status })
      : new UnavailableError(stored.kind, stored.message, 'remedy' in stored ? stored.remedy : ''),
  );
}

function createSnapshotFabric(reads: readonly ApicRead[]): FabricSource {
  const getClassError = ({ cls }: ApicClass): Error | undefined => {
    const read = reads.find(({ classes }) => classes.includes(cls));
    if (!read) return new AbsentError(`The snapshot contains no objects of class ${cls}.`);
    return read.failure && new ApicError(read.failure.fault, read.failure.message);
  };
  return createStoredFabric(
    reads.flatMap(({ objects }) => objects),
    getClassError,
  );
}

/** Creates a source that reads only from `snapshot`, with `now` set to its capture time. */
export function createSnapshotSource(snapshot: Snapshot): ObservationSource {
  const { takenAt, takenInFormat, anonymized, versions, configuration, apic } = snapshot;
  let fabric: Promise<FabricSource> | undefined;
  return {
    now: Date.parse(takenAt),
    cluster: createSnapshotClusterReader(snapshot),
    fromSnapshot: { format: takenInFormat, isAnonymized: anonymized, program: versions.program },
    getConfiguration: () => resolveOrReject(configuration),
    getFabric: () => (fabric ??= resolveOrReject(apic).then(createSnapshotFabric)),
  };
}
