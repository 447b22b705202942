import { isInSameProfile } from '../model/dn.ts';
import { isFenced } from '../model/fence.ts';
import { isSelectable } from '../model/nad-selection.ts';
import { getNadVlan } from '../model/nad-vlan.ts';
import { isManaged, KEY, type ManagedNad, type Nad, getSyncState } from '../model/nad.ts';
import type { Reason } from '../model/reason.ts';

/** A replaced EPG has been deleted or detached, or its annotation no longer lists the namespace. */
const REPLACEMENT_REASONS: readonly (string | undefined)[] = [
  'AaepEpgDetached',
  'EpgDeleted',
  'EpgNotFound',
  'NamespaceAnnotationRemoved',
  'NamespaceAnnotationModified',
] satisfies Reason[];

/**
 * APIC cannot rename an EPG, so administrators replace it. The successor is an in-sync NAD in the same namespace, of an
 * EPG in the same tenant and application profile, with the custom name of `oldNad` or else with its VLAN on its AAEP.
 * Returns undefined if several EPGs match.
 */
export function findSuccessor(oldNad: ManagedNad, nads: Iterable<Nad>): ManagedNad | undefined {
  if (getSyncState(oldNad) === 'in-sync' || !REPLACEMENT_REASONS.includes(oldNad.annotations[KEY.syncReason]))
    return undefined;
  const candidates = [...nads]
    .filter(isManaged)
    .filter(
      (candidate) =>
        candidate.namespace === oldNad.namespace &&
        candidate.owner.epg !== oldNad.owner.epg &&
        isInSameProfile(candidate.owner.epg, oldNad.owner.epg) &&
        isSelectable(candidate) &&
        !isFenced(candidate),
    );
  const customName = oldNad.annotations[KEY.customName];
  const sameNameNads = candidates.filter(
    (candidate) => customName && candidate.annotations[KEY.customName] === customName,
  );
  const isOnSameAaep = (candidate: ManagedNad): boolean => candidate.owner.aaep === oldNad.owner.aaep;
  const matches =
    sameNameNads.length > 0
      ? sameNameNads
      : candidates.filter((candidate) => isOnSameAaep(candidate) && getNadVlan(candidate) === getNadVlan(oldNad));
  return new Set(matches.map(({ owner }) => owner.epg)).size === 1
    ? (matches.find(isOnSameAaep) ?? matches[0])
    : undefined;
}
