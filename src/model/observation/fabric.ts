import type { Read } from '../read.ts';

export interface EpgFacts {
  isShutDown: boolean;
  isIsolated: boolean;
  /** The DNs of its domains. */
  domains: readonly string[];
  /** The DN of its bridge domain, if it has one. */
  bridgeDomain: string | undefined;
  /** Set if the bridge domain does not exist: the name that the EPG references, which may be empty. */
  missingBridgeDomain?: string;
  /** Its own gateways, as `10.1.0.1/24`. */
  subnets: readonly string[];
}

export interface VlanBlock {
  from: number;
  to: number;
  /** APIC allocates the VLANs of non-static blocks to port groups. */
  isStatic: boolean;
  /** The VLANs of an internal block never reach a leaf's port. */
  isInternal: boolean;
}

export interface VlanPool {
  name: string;
  /** In ascending order. */
  blocks: readonly VlanBlock[];
}

export interface Domains {
  /** The DNs of each AAEP's domains, by the AAEP's name. An AAEP with none has no entry. */
  domainsOfAaep: ReadonlyMap<string, readonly string[]>;
  /** By domain DN. The value is `null` if the domain has no pool. There is no entry if the relation or the pool is not visible. */
  poolOfDomain: ReadonlyMap<string, VlanPool | null>;
}

/** The cause of the fault F0467 if another EPG or L3Out has the VLAN on the leaf. */
export const ENCAP_IN_USE = 'encap-already-in-use';

/** An active fault F0467: a leaf has not deployed an EPG. */
export interface LeafFault {
  leaf: string;
  /** The AAEP of the affected binding; absent for a fault on a static port or a hypervisor. */
  aaep?: string;
  /** Such as `invalid-vlan`. */
  causes: readonly string[];
  /** The leaf's debug message, which may name the conflicting EPG. */
  message: string | undefined;
}

/** The input of the fabric checks. The maps are keyed by DN and omit objects that are not visible. */
export interface FabricFacts {
  epgs: Read<ReadonlyMap<string, EpgFacts>>;
  /** Each bridge domain's gateways. */
  bridgeDomains: Read<ReadonlyMap<string, readonly string[]>>;
  domains: Read<Domains>;
  /** By the EPG's DN. */
  faults: Read<ReadonlyMap<string, readonly LeafFault[]>>;
}

/** A MAC address that a leaf has learned. */
export interface Endpoint {
  /** In lower case. */
  mac: string;
  /** The DN of the endpoint's EPG or L2Out network. */
  epg: string;
  vlan: number | undefined;
  /** The DNs of the leaf ports. */
  paths: readonly string[];
  addresses: readonly string[];
}

/** An APIC object or property with vmm-lite's annotation key or a similar key, possibly set instead of the EPG annotation. */
export interface NearMiss {
  /** `property` is the property `annotation`, which every APIC object has. */
  kind: 'annotation' | 'policy tag' | 'tag' | 'property';
  /** The DN of the object that has it: the EPG, a child of the EPG, its application profile or its tenant. */
  on: string;
  /** The key, or a tag's name. */
  key: string;
}
