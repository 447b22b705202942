// Converts the catalog's objects to the planner's types.
import { parseBinding } from '../apic/queries.ts';
import type { ProjectedApicObject } from '../catalog/entry.ts';
import { type ANNOTATION, BINDING } from '../catalog/fabric.ts';
import { parseAnnotatedEpgDn } from '../model/dn.ts';
import {
  type Binding,
  type EpgAnnotations,
  getCustomNameAnnotationKey,
  getNamespaceAnnotationKey,
} from '../model/fabric.ts';

export const toBindings = (objects: readonly ProjectedApicObject<typeof BINDING>[]): Binding[] =>
  objects.flatMap((attributes) => parseBinding({ cls: BINDING.cls, attributes, children: [] }, attributes.dn));

export const listAnnotationKeys = (identifier: string): string[] => [
  getNamespaceAnnotationKey(identifier),
  getCustomNameAnnotationKey(identifier),
];

/** Returns the annotations of `identifier` by EPG DN. */
export function collectAnnotations(
  objects: readonly ProjectedApicObject<typeof ANNOTATION>[],
  identifier: string,
): Map<string, EpgAnnotations> {
  const [namespaceKey, customNameKey] = listAnnotationKeys(identifier);
  const annotations = new Map<string, EpgAnnotations>();
  for (const { dn, key, value = '' } of objects) {
    const epg = parseAnnotatedEpgDn(dn);
    const field = key === namespaceKey ? 'namespace' : key === customNameKey && 'customName';
    if (epg && field) annotations.set(epg, { ...annotations.get(epg), [field]: value });
  }
  return annotations;
}
