import type { ClaimReads, ClaimRequests, PathClaim } from '../../model/claims.ts';
import { getReadValue, isReadFailure, type Read, type ReadFailure } from '../../model/read.ts';
import type { ClaimsPort } from '../../reconcile/ports.ts';
import { type FabricSource, tryRead } from '../source.ts';
import { type EncapFault, indexEncapFaults, readEncapFaults } from './faults.ts';
import { readPathClaims } from './paths.ts';

/** The claims for a dry run, which waits for each read and makes it once. Every successful read is therefore fresh. */
export class AwaitedClaims implements ClaimsPort {
  unmonitoredAaeps: readonly string[] = [];
  readonly #paths = new Map<number, Read<readonly PathClaim[]>>();
  readonly #fabric: FabricSource;
  readonly #faults: Read<readonly EncapFault[]>;

  static async create(fabric: FabricSource): Promise<AwaitedClaims> {
    return new AwaitedClaims(fabric, await tryRead(readEncapFaults(fabric)));
  }

  private constructor(fabric: FabricSource, faults: Read<readonly EncapFault[]>) {
    this.#fabric = fabric;
    this.#faults = faults;
  }

  /** The first failed read, if any. An old snapshot lacks the faults, which is reported only if a VLAN is tracked. */
  get failures(): ReadFailure[] {
    if (this.#paths.size === 0 && this.#faults.state === 'absent') return [];
    return [this.#faults, ...this.#paths.values()].filter(isReadFailure<unknown>).slice(0, 1);
  }

  trackAaeps(_monitored: readonly string[], unmonitored: readonly string[]): void {
    this.unmonitoredAaeps = unmonitored;
  }

  getReads(): ClaimReads {
    const paths = [...this.#paths];
    const pathsByVlan = new Map(paths.map(([vlan, read]) => [vlan, getReadValue(read) ?? ('failed' as const)]));
    const faults = getReadValue(this.#faults);
    return {
      pathsByVlan,
      faults: faults ? indexEncapFaults(faults, pathsByVlan) : 'failed',
      // A dry run fails if any AAEP cannot be read.
      failedAaeps: new Set(),
      freshVlans: new Set(paths.flatMap(([vlan, read]) => (faults && read.state === 'ok' ? vlan : []))),
    };
  }

  async requestReads({ trackedVlans }: ClaimRequests): Promise<boolean> {
    const unreadVlans = [...trackedVlans.difference(this.#paths)];
    if (unreadVlans.length === 0) return false;
    for (const [vlan, read] of await readPathClaims(this.#fabric, unreadVlans)) this.#paths.set(vlan, read);
    return true;
  }
}
