import type { ControllerHealth } from '../apic/health.ts';
import type { ApicClass, ProjectedApicObject } from '../catalog/entry.ts';
import type { ClusterReader } from '../cluster/access/api.ts';
import { hasStatus, KubeError } from '../cluster/access/error.ts';
import type { ObservedConfiguration } from '../model/observation/observation.ts';
import { toOkRead, type Read } from '../model/read.ts';
import { RejectedError, TransientError, UsageError } from '../runtime/errors.ts';
import type { ApicObjects } from './apic-objects.ts';

export interface ReadOptions {
  /** Requests only DNs, names and relation targets, which makes the response smaller. */
  namesOnly?: boolean;
  /** Requests only configurable properties, so not `state` or `modTs`. */
  configOnly?: boolean;
  signal?: AbortSignal | undefined;
}

export interface ClassReadOptions<C extends ApicClass> extends ReadOptions {
  /** The classes of children that are read in the same request. */
  children?: readonly ApicClass[];
  /** Selects objects whose `property` equals one of `values`, or contains one if `isSubstring` is set. */
  where?: { property: string; values: readonly string[]; isSubstring?: boolean };
  /** Objects for which this returns false may be dropped, with their children, as each page arrives. */
  predicate?: (object: ProjectedApicObject<C>) => boolean;
}

export interface SubtreeOptions extends ReadOptions {
  depth: 'children' | 'full';
  /** The classes of the requested objects' ancestors, if their properties are needed too. */
  ancestorClasses?: readonly ApicClass[];
}

/**
 * A source of APIC objects: APIC itself, a snapshot or an export. A read throws unless it is complete.
 * It may return more objects than requested, so the caller must filter the result.
 */
export interface FabricSource {
  read<C extends ApicClass>(entry: C, options?: ClassReadOptions<C>): Promise<ApicObjects>;
  /** Reads the object `dn`, if it is visible, and its descendants of `classes` in one request. */
  readSubtree(dn: string, classes: readonly ApicClass[], options: SubtreeOptions): Promise<ApicObjects>;
  /** Whether any object of the class is visible. */
  hasObjects(entry: ApicClass): Promise<boolean>;
  /** The health of the controller that served the reads so far. */
  getHealth(): ControllerHealth | undefined;
}

/** The data source of a command: the live systems, a snapshot, or a combination. */
export interface ObservationSource {
  /** The time of the observation, in milliseconds since the epoch. */
  now: number;
  cluster: ClusterReader;
  /** Set if all data comes from a snapshot. */
  fromSnapshot?: { format: number; isAnonymized: boolean; program: string };
  getConfiguration(): Promise<ObservedConfiguration>;
  getFabric(): Promise<FabricSource>;
  /** Called as objects arrive, to report progress. */
  onRead?: (count: number) => void;
  /** Shows progress until `work` settles. */
  showProgress?: <T>(work: Promise<T>) => Promise<T>;
}

/** The installation's configuration or APIC credentials cannot be loaded from the cluster. */
export class UnavailableError extends UsageError {
  readonly reason: 'missing' | 'forbidden' | 'invalid';
  readonly detail: string;
  readonly remediation: string;

  constructor(reason: 'missing' | 'forbidden' | 'invalid', detail: string, remediation = '') {
    super(`${detail} ${remediation}`.trim());
    this.reason = reason;
    this.detail = detail;
    this.remediation = remediation;
  }
}

/** The source does not contain the requested data. For example, an export contains no faults. */
export class AbsentError extends RejectedError {}

/** Converts the result or error of `read` into a `Read`. Programming errors and an invalid `--config` still throw. */
export async function tryRead<T>(read: Promise<T>): Promise<Read<T>> {
  try {
    return toOkRead(await read);
  } catch (error) {
    if (error instanceof UnavailableError)
      return { state: error.reason === 'forbidden' ? 'denied' : 'absent', cause: error.detail, error };
    if (error instanceof AbsentError || hasStatus(error, 404)) return { state: 'absent', cause: error.message, error };
    if (!(error instanceof TransientError)) throw error;
    // For the cluster, only HTTP 403 means missing RBAC permissions. An expired token or an invalid certificate does not.
    const isDenied = error instanceof KubeError ? error.status === 403 : error.isTerminal;
    return { state: isDenied ? 'denied' : 'failed', cause: error.message, error };
  }
}

/** Returns the value of a mandatory `read`, or throws its error. */
export function requireValue<T>(read: Read<T>): T {
  if (read.state === 'ok') return read.value;
  throw read.error ?? new (read.state === 'failed' ? TransientError : RejectedError)(read.cause);
}
