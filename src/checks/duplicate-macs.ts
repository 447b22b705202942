import { isSelectable } from '../model/nad-selection.ts';
import { isManaged, type Nad } from '../model/nad.ts';
import { findNad, getObservedNads } from '../model/observation/cluster.ts';
import type { Observation } from '../model/observation/observation.ts';
import { isRunning, type Nic, formatWorkloadRef, type Workload } from '../model/observation/workload.ts';
import { isReadFailure, type ReadFailure, getReadValue } from '../model/read.ts';
import { getNodeRequirements } from './node/evaluate.ts';

/** Any tenant can give thousands of pods the same MAC address, and the message needs only a few names. */
const MAX_WORKLOADS_PER_MAC = 6;

/** A launcher pod whose VM is not visible represents that VM. A migrating VM has two launcher pods. */
const getWorkloadIdentity = (workload: Workload): string =>
  `${workload.namespace}/${workload.instance ? `vm/${workload.instance}` : formatWorkloadRef(workload)}`;

export const canSendFrames = (workload: Workload, { link, mac, nad }: Nic): boolean =>
  isRunning(workload) && link === 'up' && mac !== undefined && nad !== undefined;

/** Returns the NAD's bridge or localnet and VLAN as a key, or `nad.key` if it has no VLAN. */
function getSegmentKey(nad: Nad): string {
  const requirements = getNodeRequirements(nad);
  return requirements?.vlan ? `${requirements.type} ${requirements.name} ${requirements.vlan}` : nad.key;
}

/** The running workloads, by MAC address and EPG. */
export class DuplicateMacIndex {
  readonly #workloadsByKey = new Map<string, Workload[]>();
  /** MAC addresses used on a NAD that cannot be read, which may therefore be in any EPG. */
  readonly #readFailuresByMac = new Map<string | undefined, ReadFailure>();
  readonly #epgByUnmanagedNad = new Map<Nad, string>();
  #managedNadsBySegment: Map<string, Nad[]> | undefined;
  readonly observation: Pick<Observation, 'workloads' | 'nads'>;

  constructor(observation: Pick<Observation, 'workloads' | 'nads'>) {
    this.observation = observation;
    for (const workload of getReadValue(observation.workloads)?.items ?? []) {
      for (const nic of workload.nics.filter((candidate) => canSendFrames(workload, candidate))) {
        const nad = findNad(observation.nads, nic.nad ?? '');
        if (isReadFailure(nad)) this.#readFailuresByMac.set(nic.mac, nad);
        const workloads = this.#workloadsByKey.getOrInsertComputed(this.#buildKey(nic), () => []);
        if (workloads.length < MAX_WORKLOADS_PER_MAC && workloads.at(-1) !== workload) workloads.push(workload);
      }
    }
  }

  /** Finds the other workloads that have the MAC address of `nic` in the same EPG. */
  findDuplicates(workload: Workload, nic: Nic): Workload[] {
    const workloads = this.#workloadsByKey.get(this.#buildKey(nic)) ?? [];
    return workloads.filter(
      (other) => other !== workload && getWorkloadIdentity(other) !== getWorkloadIdentity(workload),
    );
  }

  /** Returns the read failure, if any, that may hide a duplicate from `findDuplicates`. */
  findReadFailure({ mac, nad = '' }: Nic): ReadFailure | undefined {
    const { workloads, nads } = this.observation;
    if (isReadFailure(workloads)) return workloads;
    // The `NAD` check reports a failure to read the interface's own NAD.
    return isReadFailure(findNad(nads, nad)) ? undefined : this.#readFailuresByMac.get(mac);
  }

  #buildKey({ mac, nad: key = '' }: Nic): string {
    const nad = getReadValue(findNad(this.observation.nads, key));
    return `${mac} ${nad ? (nad.owner?.epg ?? this.#epgByUnmanagedNad.getOrInsertComputed(nad, () => this.#inferEpg(nad))) : key}`;
  }

  /** Infers an unmanaged NAD's EPG from the managed NADs on its segment. Returns the segment key unless exactly one EPG matches. */
  #inferEpg(nad: Nad): string {
    this.#managedNadsBySegment ??= Map.groupBy(
      getObservedNads(this.observation.nads).filter(isManaged).filter(isSelectable),
      getSegmentKey,
    );
    const [epg, secondEpg] = new Set(
      this.#managedNadsBySegment.get(getSegmentKey(nad))?.map(({ owner }) => owner?.epg),
    );
    return epg && !secondEpg ? epg : getSegmentKey(nad);
  }
}
