// Selects the one EPG or L3Out that owns a VLAN on an AAEP.
import type { Claim } from '../../model/claims.ts';
import { type Binding, getBindingKey, isDangling, parseEncapVlan } from '../../model/fabric.ts';
import { isFenced } from '../../model/fence.ts';
import { getMonitoredAaeps } from '../../model/monitor.ts';
import { getNadVlan } from '../../model/nad-vlan.ts';
import { getSyncState, isManaged, KEY, type ManagedNad } from '../../model/nad.ts';
import { compareText, EMPTY_LIST } from '../../model/order.ts';
import { isAaepAdmitted, parsePlacement } from '../../model/placement.ts';
import { listNodeAaeps, type Racks } from '../../model/racks.ts';
import { parseTimestamp } from '../../model/time.ts';
import { getAllowRules, isNadDisallowed } from '../candidates.ts';
import { PlanMemo } from '../memo.ts';
import type { PlanInput } from '../types.ts';

/** `unread` and `invisible` describe the AAEP. APIC hides what its user may not read, so neither means `vacant`. */
export type VlanOwner = Claim | 'vacant' | 'unread' | 'invisible';

export type VlanOwnerInput = Pick<PlanInput, 'monitor' | 'fabric' | 'claims' | 'racks' | 'nads' | 'namespaces'>;

/** A lower value takes precedence. */
const NAD_PRECEDENCE = { 'in-sync': 0, 'out-of-sync': 1, none: 2 };

function indexBindingClaims(bindings: readonly Binding[]): Map<number | undefined, Claim[]> {
  const claimsByVlan = new Map<number | undefined, Claim[]>();
  for (const binding of bindings) {
    if (isDangling(binding)) continue;
    const { dn, aaep, epg, modTs, encap } = binding;
    claimsByVlan.getOrInsert(parseEncapVlan(encap), []).push({ kind: 'binding', dn, aaep, claimant: epg, modTs });
  }
  return claimsByVlan;
}

/** Returns `undefined` unless the leaves of every node are known. */
function listNodeLeaves(racks: Racks | undefined): ReadonlySet<number> | undefined {
  if (racks?.state !== 'read' || racks.nodes.length === 0) return undefined;
  const leafLists = racks.nodes.map(({ leaves }) => leaves);
  return leafLists.every((leaves) => leaves !== undefined) ? new Set(leafLists.flat()) : undefined;
}

/** An object that was never modified has the `modTs` "never", and counts as the oldest. */
const getModifiedAt = ({ modTs }: Claim): number => parseTimestamp(modTs) ?? 0;

/** The owners of all VLANs, computed on demand. An instance is valid for one `input`. */
export class VlanOwners {
  /** The monitored AAEPs and the others that nodes are on, sorted. */
  readonly aaeps: readonly string[];
  readonly monitoredAaeps: readonly string[];
  readonly #input: VlanOwnerInput;
  readonly #bindingClaims = new Map<string, ReadonlyMap<number | undefined, readonly Claim[]>>();
  readonly #nodeLeaves: ReadonlySet<number> | undefined;
  readonly #selectedClaims = new Map<string, Claim>();
  #nadsByEpg: ReadonlyMap<string, ManagedNad[]> | undefined;

  constructor(input: VlanOwnerInput, memo = new PlanMemo()) {
    const { monitor, racks, fabric } = (this.#input = input);
    this.monitoredAaeps = getMonitoredAaeps(monitor);
    this.aaeps = [...new Set([...this.monitoredAaeps, ...listNodeAaeps(monitor, racks)])].sort();
    this.#nodeLeaves = listNodeLeaves(racks);
    for (const [aaep, view] of fabric.aaeps)
      if (view.isVisible) this.#bindingClaims.set(aaep, memo.call(indexBindingClaims, view.bindings));
  }

  getVlanOwner(aaep: string, vlan: number): VlanOwner {
    const view = this.#input.fabric.aaeps.get(aaep);
    if (!view?.isVisible) return view ? 'invisible' : 'unread';
    const claims = this.listClaims(aaep, vlan);
    if (claims.length < 2) return claims[0] ?? 'vacant';
    return this.#selectedClaims.getOrInsertComputed(`${vlan} ${aaep}`, () => this.#selectClaim(claims, vlan));
  }

  listClaims(aaep: string, vlan: number): readonly Claim[] {
    const bindings = this.#bindingClaims.get(aaep)?.get(vlan) ?? EMPTY_LIST;
    const paths = this.#input.claims?.pathsByVlan.get(vlan);
    if (paths === undefined || paths === 'failed' || paths.length === 0) return bindings;
    return [...bindings, ...paths.filter((path) => path.aaep === aaep)];
  }

  /** Whether a leaf that a node may be on reports `encap-already-in-use` for the path of `claim`. */
  hasFault({ kind, dn, aaep, claimant }: Claim): boolean {
    const faults = this.#input.claims?.faults;
    if (typeof faults !== 'object' || faults.size === 0) return false;
    const leaves = faults.get(kind === 'binding' ? getBindingKey({ aaep, epg: claimant }) : dn);
    return leaves?.some((leaf) => this.#nodeLeaves?.has(leaf) ?? true) ?? false;
  }

  #selectClaim(claims: readonly Claim[], vlan: number): Claim {
    const compareClaims = (a: Claim, b: Claim): number =>
      Number(this.hasFault(a)) - Number(this.hasFault(b)) ||
      this.#getNadPrecedence(a, vlan) - this.#getNadPrecedence(b, vlan) ||
      getModifiedAt(a) - getModifiedAt(b) ||
      compareText(a.dn, b.dn);
    return claims.reduce((best, claim) => (compareClaims(claim, best) < 0 ? claim : best));
  }

  /** A NAD on which workloads can start gives its EPG precedence, so a later claim cannot take over its VLAN. */
  #getNadPrecedence({ aaep, claimant }: Claim, vlan: number): number {
    const { monitor, namespaces, nads } = this.#input;
    this.#nadsByEpg ??= Map.groupBy(nads.values().filter(isManaged), ({ owner }) => owner.epg);
    // The daemon's own records count, so that removing a fence or a resource by hand gains no precedence.
    const isUsable = (nad: ManagedNad): boolean =>
      getNadVlan(nad) === vlan &&
      !isFenced(nad) &&
      !(KEY.fencedAt in nad.annotations) &&
      !isNadDisallowed(getAllowRules(monitor), namespaces, nad) &&
      isAaepAdmitted(parsePlacement(nad.annotations[KEY.placement]), aaep, this.monitoredAaeps);
    const usableNads = this.#nadsByEpg.get(claimant)?.filter(isUsable) ?? EMPTY_LIST;
    return usableNads.reduce((best, nad) => Math.min(best, NAD_PRECEDENCE[getSyncState(nad)]), NAD_PRECEDENCE.none);
  }
}
