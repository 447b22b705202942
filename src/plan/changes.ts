import { isSameValue } from '../model/json.ts';
import type { NadContent, StringMap } from '../model/nad.ts';

/** Values to set; `undefined` removes a key. */
export type MetadataChanges = Readonly<Record<string, string | undefined>>;

/** Applies `changes` to labels or annotations. Returns `metadata` itself if no value changes. */
export function applyChanges(metadata: StringMap, changes: MetadataChanges | undefined): StringMap {
  let changed: Record<string, string> | undefined;
  for (const key in changes) {
    const value = changes[key];
    if (metadata[key] === value) continue;
    changed ??= { ...metadata };
    if (value === undefined) delete changed[key];
    else changed[key] = value;
  }
  return changed ?? metadata;
}

/** Applies `changes` to a NAD's annotations. Returns `content` itself if no value changes. */
export function withAnnotations(content: NadContent, changes: MetadataChanges | undefined): NadContent {
  const annotations = applyChanges(content.annotations, changes);
  if (annotations === content.annotations) return content;
  const { namespace, name, labels, config } = content;
  return { namespace, name, labels, annotations, config };
}

/** Whether writing `after` would change the NAD. */
export const hasContentChanged = (before: NadContent, after: NadContent): boolean =>
  after !== before &&
  (after.config !== before.config ||
    !isSameValue(after.labels, before.labels) ||
    !isSameValue(after.annotations, before.annotations));
