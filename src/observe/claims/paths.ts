import { GROUP_AAEP } from '../../catalog/access-policies.ts';
import { L3OUT_PATH, STATIC_PATH } from '../../catalog/paths.ts';
import type { PathClaim } from '../../model/claims.ts';
import { parseAaepDn } from '../../model/dn.ts';
import { parseEncapVlan } from '../../model/fabric.ts';
import { type FabricPath, parseAttachedPath } from '../../model/path.ts';
import { findPortPolicyGroup } from '../../model/rack-ports.ts';
import { isReadFailure, type Read, toOkRead } from '../../model/read.ts';
import { awaitAllThenThrow } from '../../runtime/async.ts';
import { getParentDn } from '../apic-objects.ts';
import { MAX_FILTER_VALUES } from '../live-fabric.ts';
import { readPortPolicies } from '../racks/port-policies.ts';
import { type FabricSource, tryRead } from '../source.ts';

/** `claimantRnCount` is the number of RNs in the DN of an EPG or an L3Out, including `uni`. */
const PATH_CLASSES = [
  { kind: 'static-path', entry: STATIC_PATH, claimantRnCount: 4 },
  { kind: 'l3out', entry: L3OUT_PATH, claimantRnCount: 3 },
] as const;

type PathAttachment = Omit<PathClaim, 'aaep'> & { vlan: number; path: FabricPath };
type AaepLookup = (path: FabricPath) => string | undefined;

/** Queries by encap, in chunks: with more than `MAX_FILTER_VALUES` values, `read` would list the entire class. */
async function readAttachments(
  fabric: FabricSource,
  vlans: readonly number[],
  signal?: AbortSignal,
): Promise<PathAttachment[]> {
  const readClass = async (pathClass: (typeof PATH_CLASSES)[number]): Promise<PathAttachment[]> => {
    const { kind, entry, claimantRnCount } = pathClass;
    const attachments: PathAttachment[] = [];
    for (let index = 0; index < vlans.length; index += MAX_FILTER_VALUES) {
      const chunk = vlans.slice(index, index + MAX_FILTER_VALUES);
      const where = { property: 'encap', values: chunk.map((vlan) => `vlan-${vlan}`) };
      for (const { dn, encap = '', modTs = '' } of (await fabric.read(entry, { where, signal })).listByClass(entry)) {
        const vlan = parseEncapVlan(encap);
        const path = vlan !== undefined && chunk.includes(vlan) && parseAttachedPath(dn);
        if (path) attachments.push({ kind, dn, claimant: dn.split('/', claimantRnCount).join('/'), modTs, vlan, path });
      }
    }
    return attachments;
  };
  return (await awaitAllThenThrow(PATH_CLASSES.map(readClass))).flat();
}

async function readAaepLookup(fabric: FabricSource, signal?: AbortSignal): Promise<AaepLookup> {
  const policies = await readPortPolicies(fabric, signal);
  const { groups, overrides } = policies;
  const bundles = [...groups.values()].filter(({ kind }) => kind !== 'single ports');
  const aaepByBundle = new Map(bundles.map(({ name, aaep }) => [name, aaep]));
  // The group that overrides a port channel or vPC has a class of its own, so `groups` does not contain it.
  const overriddenBundles = Map.groupBy(
    bundles.filter(({ name }) => overrides.has(name)),
    ({ name }) => overrides.get(name)!,
  );
  if (overriddenBundles.size > 0) {
    const where = { property: 'dn', values: [...overriddenBundles.keys()].map((dn) => `${dn}/rsattEntP`) };
    for (const relation of (await fabric.read(GROUP_AAEP, { where, signal })).listByClass(GROUP_AAEP))
      for (const { name } of overriddenBundles.get(getParentDn(relation)) ?? [])
        aaepByBundle.set(name, parseAaepDn(relation.tDn ?? '') ?? aaepByBundle.get(name));
  }
  return ({ name, port }) => {
    if (!port) return aaepByBundle.get(name);
    const group = findPortPolicyGroup(policies, port);
    return typeof group === 'object' ? group.aaep : undefined;
  };
}

/**
 * Reads the static paths and L3Out interfaces of each of `vlans`, and omits those on a port without an AAEP.
 * The access policies are read only if there is a path, and their failure affects only the VLANs that have one.
 */
export async function readPathClaims(
  fabric: FabricSource,
  vlans: readonly number[],
  signal?: AbortSignal,
): Promise<Map<number, Read<readonly PathClaim[]>>> {
  const attachments = await tryRead(readAttachments(fabric, vlans, signal));
  if (isReadFailure(attachments)) return new Map(vlans.map((vlan) => [vlan, attachments]));
  const claimsByVlan = new Map<number, Read<readonly PathClaim[]>>(vlans.map((vlan) => [vlan, toOkRead([])]));
  if (attachments.value.length === 0) return claimsByVlan;
  const lookup = await tryRead(readAaepLookup(fabric, signal));
  for (const [vlan, vlanAttachments] of Map.groupBy(attachments.value, ({ vlan }) => vlan))
    claimsByVlan.set(vlan, isReadFailure(lookup) ? lookup : toOkRead(toClaims(vlanAttachments, lookup.value)));
  return claimsByVlan;
}

const toClaims = (attachments: readonly PathAttachment[], getAaep: AaepLookup): PathClaim[] =>
  attachments.flatMap(({ kind, dn, claimant, modTs, path }) => {
    const aaep = getAaep(path);
    return aaep === undefined ? [] : { kind, dn, aaep, claimant, modTs };
  });
