// Applies a restriction to a NAD's content.
import type { NadEvent } from '../../model/action.ts';
import { isFenced } from '../../model/fence.ts';
import { KEY, type Nad, type NadContent, toNad } from '../../model/nad.ts';
import { formatTimestamp, parseTimestamp } from '../../model/time.ts';
import { applyChanges, withAnnotations } from '../changes.ts';
import { buildFencedEvent, FENCE_LIFTED } from '../events.ts';
import { KINDS } from '../kinds/index.ts';
import type { Restriction } from './restrictor.ts';

/** `content` has no fence. Returns `content` itself if nothing changes. */
export function applyRestriction(
  content: NadContent,
  restriction: Restriction,
  storedNad: Nad | undefined,
  now: number,
): NadContent {
  const annotated = withAnnotations(content, restriction.annotations);
  if (!restriction.isLabelled && !(KEY.restricted in content.labels)) return annotated;
  const { namespace, name, annotations, config } = annotated;
  const labels = applyChanges(content.labels, { [KEY.restricted]: restriction.isLabelled ? 'true' : undefined });
  const labelled = labels === content.labels ? annotated : { namespace, name, labels, annotations, config };
  if (!restriction.isFenced) return labelled;
  const nad = toNad({ ...labelled, uid: '', resourceVersion: '', deleting: false });
  const fencedAt = parseTimestamp(storedNad?.annotations[KEY.fencedAt]) ?? now;
  const fenced = nad.link.kind ? KINDS[nad.link.kind].fence(nad, restriction.vlan, fencedAt) : labelled;
  return withAnnotations(fenced, { [KEY.fencedAt]: formatTimestamp(fencedAt) });
}

/** Returns the event for a write that sets or lifts the fence of `storedNad`. */
export function getFenceEvent(storedNad: Nad | undefined, restriction: Restriction): NadEvent | undefined {
  if (restriction.isFenced === (storedNad !== undefined && isFenced(storedNad))) return undefined;
  return restriction.isFenced ? buildFencedEvent(restriction.vlan) : FENCE_LIFTED;
}
