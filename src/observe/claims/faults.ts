import { FAULT } from '../../catalog/fabric.ts';
import type { ClaimReads, EncapFaults } from '../../model/claims.ts';
import { getBindingKey } from '../../model/fabric.ts';
import { ENCAP_IN_USE } from '../../model/observation/fabric.ts';
import { parseAttachedPath } from '../../model/path.ts';
import { parseActiveFault } from '../fabric-facts.ts';
import type { FabricSource } from '../source.ts';

/** An active fault F0467 `encap-already-in-use`. */
export interface EncapFault {
  /** The DN of the EPG or L3Out. */
  claimant: string;
  leaf: number;
  pathKind: 'binding' | 'path';
  /** The AAEP of a binding, or the `name` of a `FabricPath`. */
  pathName: string;
  /** Newer APIC releases name it. An L3Out can have several VLANs on one path. */
  vlan: number | undefined;
}

const FAULT_DN = /\/(?:fv|rtdOutDef)-\[([^\]]+)\]\/node-(\d+)\/(attEntity|(?:ext)?st)pathatt-\[([^\]]+)\]/;

export async function readEncapFaults(fabric: FabricSource, signal?: AbortSignal): Promise<EncapFault[]> {
  return (await fabric.read(FAULT, { signal })).listByClass(FAULT).flatMap((object) => {
    const [, claimant, leaf, prefix, pathName] = FAULT_DN.exec(object.dn) ?? [];
    const fault = parseActiveFault(object);
    if (!claimant || !pathName || !fault?.causes.includes(ENCAP_IN_USE)) return [];
    const vlan = Number(/\(vlan-(\d+)\)/.exec(fault.message ?? '')?.[1]) || undefined;
    return { claimant, leaf: Number(leaf), pathKind: prefix === 'attEntity' ? 'binding' : 'path', pathName, vlan };
  });
}

/** Assigns each of `faults` to the binding, or to the claims in `pathsByVlan`, that it was raised on. */
export function indexEncapFaults(faults: readonly EncapFault[], pathsByVlan: ClaimReads['pathsByVlan']): EncapFaults {
  const leavesByKey = new Map<string, number[]>();
  for (const { claimant, leaf, pathKind, pathName } of faults)
    if (pathKind === 'binding')
      leavesByKey.getOrInsert(getBindingKey({ aaep: pathName, epg: claimant }), []).push(leaf);
  const faultsByClaimant = Map.groupBy(
    faults.filter(({ pathKind }) => pathKind === 'path'),
    ({ claimant }) => claimant,
  );
  for (const [vlan, claims] of pathsByVlan)
    for (const { dn, claimant } of claims === 'failed' ? [] : claims) {
      const claimantFaults = faultsByClaimant.get(claimant);
      const path = claimantFaults && parseAttachedPath(dn);
      if (!path) continue;
      const leaves = claimantFaults
        .filter((fault) => fault.pathName === path.name && (fault.vlan ?? vlan) === vlan)
        .flatMap(({ leaf }) => (path.leaves.includes(leaf) ? leaf : []));
      if (leaves.length > 0) leavesByKey.set(dn, leaves);
    }
  return leavesByKey;
}
