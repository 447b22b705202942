import type { Finding } from './findings/finding.ts';

/** The warning reasons that each fabric check can report. */
export const REASONS_BY_CHECK = {
  domain: ['DomainMissing', 'VlanNotInPool'],
  epg: ['EpgShutDown', 'BridgeDomainMissing'],
  faults: ['FabricFault'],
} as const;

/** The latest fabric check results for one binding. A field is absent if not yet read, and empty if the check passed. */
export interface BindingChecks {
  /** The VLAN that was checked. `domain` is stale if the binding's VLAN differs from it. */
  vlan: number;
  domain?: readonly Finding[];
  epg?: readonly Finding[];
  faults?: readonly Finding[];
  /** The gateways of the EPG and its bridge domain, as `10.1.0.1/24`, sorted. */
  subnets?: readonly string[];
}

/** Keyed by `getBindingKey`. An entry keeps its object identity while its content is unchanged. */
export type FabricChecks = ReadonlyMap<string, BindingChecks>;
