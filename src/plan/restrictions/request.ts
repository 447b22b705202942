import { isFenced } from '../../model/fence.ts';
import { KEY, type ManagedNad } from '../../model/nad.ts';
import { isAaepAdmitted, type Placement } from '../../model/placement.ts';

/** A NAD as it is about to be written. */
export interface RestrictionRequest {
  /** The binding that owns the NAD. */
  owner: ManagedNad['owner'];
  namespace: string;
  vlan: number;
  /** The stored NAD, and the same without its fence. Both are `undefined` for a new NAD. */
  nad: ManagedNad | undefined;
  unfencedNad: ManagedNad | undefined;
  /** The NAD's resource without placement: its bridge's under `bridge_resource`, else `undefined`. */
  resource: string | undefined;
  /** Whether the plan is about to delete the NAD or change its VLAN. */
  isLeavingVlan?: boolean;
  /** Whether the EPG's binding on `aaep` was removed so recently that it may be about to be recreated. */
  mayBindingReappear?: ((aaep: string) => boolean) | undefined;
}

/** The restriction that a stored NAD has. A write that creates the NAD or changes its VLAN starts without one. */
export interface StoredRestriction {
  isFenced: boolean;
  /** Whether it has the label `aci.attachmentmonitor/restricted`. */
  isLabelled: boolean;
  placement: Placement | undefined;
}

export const toStoredRestriction = (nad: ManagedNad, placement: Placement | undefined): StoredRestriction => ({
  isFenced: isFenced(nad),
  isLabelled: KEY.restricted in nad.labels,
  placement,
});

/** Whether `restriction` lets a workload start on the nodes of `aaep`. */
export const isUsableOn = (
  restriction: StoredRestriction | undefined,
  aaep: string,
  monitoredAaeps: readonly string[],
): boolean =>
  restriction !== undefined && !restriction.isFenced && isAaepAdmitted(restriction.placement, aaep, monitoredAaeps);
