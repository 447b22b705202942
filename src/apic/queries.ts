import { buildAaepDn, isApicName, parseBindingDn } from '../model/dn.ts';
import {
  type Binding,
  getCustomNameAnnotationKey,
  type EpgView,
  type Isolation,
  getNamespaceAnnotationKey,
} from '../model/fabric.ts';
import { getAttribute, createMalformedError, createCountMismatchError, type Mo } from './response.ts';
import { type ApicClient, buildMoPath } from './client.ts';
import type { Query } from './transport.ts';

export const BINDING_CLASS = 'infraRsFuncToEpg';
export const ANNOTATION_CLASS = 'tagAnnotation';
export const AAEP_CLASS = 'infraAttEntityP';
export const EPG_CLASS = 'fvAEPg';
/** The `pcEnfPref` value of an EPG with intra-EPG isolation. */
export const ISOLATED = 'enforced';
/** APIC allows 20 expressions per filter, and the enclosing `or` counts as one. */
export const MAX_FILTER_VALUES = 19;

/** APIC filters have no escape syntax, so `value` may contain only these characters. */
export const isFilterSafe = (value: string): boolean => /^[\w.:/-]+$/.test(value);

export function buildAnyOfFilter(property: string, values: readonly string[]): Query {
  const terms = values.map((value) => `eq(${property},"${value}")`).join(',');
  return { 'query-target-filter': values.length > 1 ? `or(${terms})` : terms };
}

export const buildAnnotationFilter = (identifier: string): Query =>
  buildAnyOfFilter(`${ANNOTATION_CLASS}.key`, [
    getNamespaceAnnotationKey(identifier),
    getCustomNameAnnotationKey(identifier),
  ]);

export function parseBinding(mo: Mo, dn: string): Binding[] {
  // Throw instead of skipping: a skipped binding would be interpreted as a detached EPG.
  if (!/[^/]\/rsfuncToEpg-\[.+\]$/s.test(dn))
    throw createMalformedError('has a binding with an unrecognized DN format');
  const aaepAndEpg = parseBindingDn(dn);
  if (!aaepAndEpg) return [];
  const {
    primaryEncap = 'unknown',
    mode = 'regular',
    state = 'formed',
    modTs = 'never',
  } = mo.attributes as Record<string, string | undefined>;
  return [
    {
      dn,
      ...aaepAndEpg,
      encap: getAttribute(mo, 'encap'),
      primaryEncap: String(primaryEncap),
      mode: String(mode),
      state: String(state),
      modTs: String(modTs),
    },
  ];
}

/** Returns the `BINDING_CLASS` objects under `aaep` by DN, including the infra VLAN; undefined if it is not visible. */
export async function readAaep(
  client: ApicClient,
  aaep: string,
  signal?: AbortSignal,
): Promise<Map<string, Mo> | undefined> {
  if (!isApicName(aaep)) return undefined;
  const dn = buildAaepDn(aaep);
  const aaepMo = await client.getObject(dn, { 'rsp-subtree': 'full', 'rsp-subtree-class': BINDING_CLASS }, signal);
  if (!aaepMo) return undefined;
  const objects = new Map<string, Mo>();
  for (const parentMo of aaepMo.children) {
    // An unrecognized structure must not be interpreted as an AAEP without bindings.
    if (parentMo.cls === BINDING_CLASS) throw createMalformedError(`has a binding as a direct child of ${dn}`);
    for (const mo of parentMo.children)
      if (mo.cls === BINDING_CLASS) objects.set(`${dn}/${getAttribute(parentMo, 'rn')}/${getAttribute(mo, 'rn')}`, mo);
  }
  return objects;
}

/**
 * Returns the bindings of `epgs` to `aaep`, or undefined if `aaep` is not visible. It uses a single request, so that an
 * AAEP that loses visibility between two requests cannot be mistaken for a deleted binding.
 */
export function readAaepBindingsByEpg(
  client: ApicClient,
  aaep: string,
  epgs: readonly string[],
  signal?: AbortSignal,
): Promise<Binding[] | undefined> {
  const terms = [`eq(${AAEP_CLASS}.name,"${aaep}")`, ...epgs.map((epg) => `eq(${BINDING_CLASS}.tDn,"${epg}")`)];
  const query = {
    'query-target': 'subtree',
    'target-subtree-class': `${AAEP_CLASS},${BINDING_CLASS}`,
    'query-target-filter': `or(${terms.join(',')})`,
  };
  return client.get(buildMoPath(buildAaepDn(aaep)), query, signal, ({ totalCount, objects }) => {
    if (totalCount !== objects.length) throw createCountMismatchError(totalCount, objects.length);
    if (!objects.some(({ cls }) => cls === AAEP_CLASS)) return undefined;
    return objects.filter(({ cls }) => cls === BINDING_CLASS).flatMap((mo) => parseBinding(mo, getAttribute(mo, 'dn')));
  });
}

/** Returns the bindings of `epgs` on all AAEPs. The query names no AAEP, so it can succeed while AAEP reads fail. */
export async function readBindingsByEpg(
  client: ApicClient,
  epgs: readonly string[],
  signal?: AbortSignal,
): Promise<Binding[]> {
  const query = buildAnyOfFilter(`${BINDING_CLASS}.tDn`, epgs);
  return (await client.getClass(BINDING_CLASS, query, (mo) => parseBinding(mo, getAttribute(mo, 'dn')), signal)).flat();
}

export type VisibleEpg = EpgView & { isVisible: true };

export function applyAnnotation(epg: VisibleEpg, annotation: Mo, identifier: string): VisibleEpg {
  const key = getAttribute(annotation, 'key');
  if (key === getNamespaceAnnotationKey(identifier)) epg.namespace = getAttribute(annotation, 'value');
  if (key === getCustomNameAnnotationKey(identifier)) epg.customName = getAttribute(annotation, 'value');
  return epg;
}

export interface EpgState {
  view: EpgView;
  /** Undefined if the EPG is not visible. */
  isolation?: Isolation;
}

function parseEpgState({ attributes: { pcEnfPref }, children }: Mo, identifier: string): EpgState {
  const view: VisibleEpg = { isVisible: true };
  for (const child of children) if (child.cls === ANNOTATION_CLASS) applyAnnotation(view, child, identifier);
  return { view, isolation: pcEnfPref === ISOLATED ? 'isolated' : pcEnfPref === 'unenforced' ? 'open' : 'unknown' };
}

/** Queries the EPG objects themselves, the only way to distinguish a missing EPG from an unannotated one. */
export async function readEpgStates(
  client: ApicClient,
  identifier: string,
  dns: readonly string[],
  signal?: AbortSignal,
): Promise<Map<string, EpgState>> {
  const query = { 'rsp-subtree': 'children', 'rsp-subtree-class': ANNOTATION_CLASS };
  const [firstDn] = dns;
  const epgMos =
    firstDn !== undefined && dns.length === 1
      ? [await client.getObject(firstDn, query, signal)]
      : await client.getClass(EPG_CLASS, { ...buildAnyOfFilter(`${EPG_CLASS}.dn`, dns), ...query }, (mo) => mo, signal);
  const epgs = new Map<string, EpgState>(dns.map((dn) => [dn, { view: { isVisible: false } }]));
  for (const mo of epgMos) if (mo) epgs.set(getAttribute(mo, 'dn'), parseEpgState(mo, identifier));
  return epgs;
}
