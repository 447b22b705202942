import { ANNOTATION, EPG, POLICY_TAG, TAG } from '../catalog/fabric.ts';
import { getNamespaceAnnotationKey } from '../model/fabric.ts';
import type { NearMiss } from '../model/observation/fabric.ts';
import { awaitAllThenThrow } from '../runtime/async.ts';
import { findClosestMatch } from '../runtime/closest-match.ts';
import { getParentDn } from './apic-objects.ts';
import type { ObservationReader } from './observation-reader.ts';
import type { FabricSource } from './source.ts';

const TAG_CLASSES = [ANNOTATION, POLICY_TAG, TAG];

/** Whether `text` could be a misspelling of `key`. */
export const isSimilarKey = (text: string, key: string): boolean =>
  /(^|-)namespace$/i.test(text) || findClosestMatch(text, [key]) !== undefined;

export const containsKey = (text: string, key: string): boolean => text.toLowerCase().includes(key.toLowerCase());

async function findNearMisses(fabric: FabricSource, epg: string, expectedKey: string): Promise<NearMiss[]> {
  const app = getParentDn({ dn: epg });
  const tenant = getParentDn({ dn: app });
  const [epgSubtree, appChildren, tenantChildren] = await awaitAllThenThrow([
    fabric.readSubtree(epg, TAG_CLASSES, { depth: 'full', ancestorClasses: [EPG] }),
    fabric.readSubtree(app, TAG_CLASSES, { depth: 'children' }),
    fabric.readSubtree(tenant, TAG_CLASSES, { depth: 'children' }),
  ]);
  const findSimilarKeys = (kind: NearMiss['kind'], objects: readonly { dn: string; key?: string }[]): NearMiss[] =>
    objects.flatMap(({ dn, key = '' }) =>
      isSimilarKey(key, expectedKey) ? [{ kind, on: getParentDn({ dn }), key }] : [],
    );
  const findContainingKey = (kind: NearMiss['kind'], texts: (string | undefined)[]): NearMiss[] =>
    texts.flatMap((key = '') => (containsKey(key, expectedKey) ? [{ kind, on: epg, key }] : []));
  const childAnnotations = epgSubtree
    .listByClass(ANNOTATION)
    .filter((annotation) => getParentDn(annotation).startsWith(`${epg}/`));
  const tags = epgSubtree.listChildren(epg, TAG).map(({ name }) => name);
  return [
    ...findSimilarKeys('annotation', epgSubtree.listChildren(epg, ANNOTATION)).filter(({ key }) => key !== expectedKey),
    ...findContainingKey('tag', tags),
    ...findSimilarKeys('policy tag', epgSubtree.listChildren(epg, POLICY_TAG)),
    ...findContainingKey('property', [epgSubtree.listByClass(EPG).find(({ dn }) => dn === epg)?.annotation]),
    ...findSimilarKeys('annotation', [
      ...childAnnotations,
      ...appChildren.listChildren(app, ANNOTATION),
      ...tenantChildren.listChildren(tenant, ANNOTATION),
    ]),
  ];
}

export async function readNearMisses({
  source,
  scope: { epgs = [] },
}: ObservationReader): Promise<readonly NearMiss[]> {
  const [fabric, { rules }] = await awaitAllThenThrow([source.getFabric(), source.getConfiguration()]);
  return (
    await awaitAllThenThrow(epgs.map((epg) => findNearMisses(fabric, epg, getNamespaceAnnotationKey(rules.identifier))))
  ).flat();
}
