// The fabric paths that static paths and L3Out interfaces attach to.
import type { LeafPort } from './rack-ports.ts';

export interface FabricPath {
  /** One leaf, or the two of a vPC. */
  leaves: number[];
  /** A port, such as `eth1/4`, or the name of the policy group of a port channel or vPC. */
  name: string;
  /** Set for a single port. The numbers of a FEX port start with the FEX ID. */
  port: LeafPort | undefined;
}

const ATTACHMENT_DN =
  /\/rspath(?:L3Out)?Att-\[topology\/pod-\d+\/(?:prot)?paths-([\d-]+)(?:\/ext(?:prot)?paths-(\d+)[\d-]*)?\/pathep-\[(.+)\]\]$/;

/** Parses the path in the `dn` of an `fvRsPathAtt` or `l3extRsPathL3OutAtt`. */
export function parseAttachedPath(dn: string): FabricPath | undefined {
  const [, leafIds, fexId, name] = ATTACHMENT_DN.exec(dn) ?? [];
  if (!leafIds || !name) return undefined;
  const leaves = leafIds.split('-').map(Number);
  const numbers = /^eth(\d+(?:\/\d+)+)$/.exec(name)?.[1]?.split('/').map(Number);
  return {
    leaves,
    name,
    port: numbers && { leaf: leaves[0]!, numbers: fexId ? [Number(fexId), ...numbers] : numbers },
  };
}
