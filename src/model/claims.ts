// The inputs to VLAN ownership other than bindings: static paths, L3Out interfaces and encapsulation faults.

/** An object that deploys a VLAN on the ports of an AAEP. */
export interface Claim {
  kind: 'binding' | 'static-path' | 'l3out';
  dn: string;
  aaep: string;
  /** The DN of the EPG or L3Out. */
  claimant: string;
  modTs: string;
}

/** An `fvRsPathAtt` or `l3extRsPathL3OutAtt` on a port, port channel or vPC of `aaep`. */
export type PathClaim = Claim & { kind: 'static-path' | 'l3out' };

/**
 * The IDs of the leaves with an active fault F0467 `encap-already-in-use`. The key is `getBindingKey` for a binding,
 * and `dn` for a `PathClaim`.
 */
export type EncapFaults = ReadonlyMap<string, readonly number[]>;

/** `failed` means that a first read has failed or is overdue. The planner waits for a first read until then. */
export interface ClaimReads {
  /** A VLAN has no entry while its first read is in progress. */
  pathsByVlan: ReadonlyMap<number, readonly PathClaim[] | 'failed'>;
  faults: EncapFaults | 'loading' | 'failed';
  /** The unmonitored AAEPs whose first read has failed. The bindings of the others are in `Fabric.aaeps`. */
  failedAaeps: ReadonlySet<string>;
  /** The VLANs whose paths and faults were read after a plan listed them in `confirmVlans`. */
  freshVlans: ReadonlySet<number>;
}

/** The reads of paths and faults that a plan requests. */
export interface ClaimRequests {
  /** Each is read when it enters the set, and on `check_schedule`. */
  trackedVlans: ReadonlySet<number>;
  /** The VLANs that NADs are about to leave. Each is tracked only if it stays in the set, because its write waits. */
  outgoingVlans: ReadonlySet<number>;
  /** The tracked VLANs for which a restriction is lifted once they are in `freshVlans`. */
  confirmVlans: ReadonlySet<number>;
}
