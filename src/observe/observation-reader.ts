import type { MonitorSpec } from '../model/monitor.ts';
import type { Observation } from '../model/observation/observation.ts';
import type { Workload } from '../model/observation/workload.ts';
import { isReadFailure, type Read, type ReadFailure } from '../model/read.ts';
import { tryRead, type ObservationSource } from './source.ts';

/** Restricts what is read. With an empty scope, an observation covers the entire cluster and all monitored AAEPs. */
export interface ObservationScope {
  /** Applies to NADs, consumers and workloads. NADs are also read in other namespaces that those workloads reference. */
  namespace?: string;
  /** NADs, nodes, EPGs and endpoints are read only for these workloads. */
  workloads?: readonly Workload[];
  /** Skips VirtualMachines and launcher pods, for a fast list of running workloads. Each VMI represents its VM. */
  skipLaunchers?: boolean;
  /** EPG DNs for the EPG-related parts. Defaults to the EPGs that are bound to a monitored AAEP or have a NAD. */
  epgs?: readonly string[];
  /** Endpoints are read for the MAC addresses that have this IP address, instead of those of the workloads. */
  address?: string;
  /** Overrides fields of the monitor's spec, for the `fabric` and `dryRun` parts. */
  spec?: Partial<MonitorSpec>;
}

/** Reads one part of an observation. Throws on failure. */
export type PartReader<T> = (reader: ObservationReader) => Promise<T>;

type PartValue<P extends keyof Observation> = Extract<Observation[P], { state: 'ok' }>['value'];

export type PartReaders = { [P in keyof Observation]: PartReader<PartValue<P>> };

/** The state of one observation in progress. Memoizes reads, so a part that several others depend on is read once. */
export class ObservationReader {
  readonly #startedReads = new Map<PartReader<unknown>, Promise<unknown>>();
  readonly source: ObservationSource;
  readonly scope: ObservationScope;
  /** The parts that the command requested. */
  readonly requestedParts: readonly string[];
  readonly partReaders: PartReaders;

  constructor(
    source: ObservationSource,
    scope: ObservationScope,
    requestedParts: readonly string[],
    partReaders: PartReaders,
  ) {
    this.source = source;
    this.scope = scope;
    this.requestedParts = requestedParts;
    this.partReaders = partReaders;
  }

  readOnce<T>(partReader: PartReader<T>): Promise<T> {
    if (!this.#startedReads.has(partReader)) this.#startedReads.set(partReader, partReader(this));
    return this.#startedReads.get(partReader) as Promise<T>;
  }

  /** Throws if `part` cannot be read, which also fails the part that depends on it. */
  requirePart<P extends keyof Observation>(part: P): Promise<PartValue<P>> {
    return this.readOnce<PartValue<P>>(this.partReaders[part]);
  }

  readPart<P extends keyof Observation>(part: P): Promise<Read<PartValue<P>>> {
    return tryRead(this.requirePart(part));
  }

  /** Returns the denied and failed reads among those of `parts` that have been started. */
  async listReadFailures(parts: readonly (keyof Observation)[]): Promise<ReadFailure[]> {
    const startedReads = parts.flatMap((part) => this.#startedReads.get(this.partReaders[part]) ?? []);
    return (await Promise.all(startedReads.map(tryRead)))
      .filter(isReadFailure)
      .filter(({ state }) => state !== 'absent');
  }

  /** Returns `scope.workloads`, or else all observed workloads. */
  async listWorkloads(): Promise<readonly Workload[]> {
    return this.scope.workloads ?? (await this.requirePart('workloads')).items;
  }
}
