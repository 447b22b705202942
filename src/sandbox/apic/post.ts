import * as z from 'zod';
import { isApicName, splitDn } from '../../model/dn.ts';
import { type SimulatedAttributes, RequestRejectedError } from './mit/response.ts';
import { MO_CLASSES, formatRn, type MoClass, parseRn } from './classes.ts';
import type { Tree } from './tree.ts';

const PostedObject = z.record(
  z.string(),
  z.object({ attributes: z.record(z.string(), z.string()).default({}), children: z.array(z.unknown()).default([]) }),
);

/** One object that a POST writes. `attrs` is undefined for a deletion. */
interface PendingWrite {
  cls: string;
  dn: string;
  attrs?: SimulatedAttributes;
}

const VALIDATORS: Record<string, (value: string, cls: string) => boolean> = {
  name: (value) => value === '' || isApicName(value),
  key: isApicName,
  value: (value) => value.length <= 2048 && !/[<>]/.test(value),
  encap: (value) => /^(unknown|vx?lan-\d+)$/.test(value),
  mode: (value, cls) => ['vmmDomP', 'lacpLagPol'].includes(cls) || ['regular', 'native', 'untagged'].includes(value),
  privType: (value) => ['readPriv', 'writePriv'].includes(value),
};

const STATUSES = ['', 'created', 'modified', 'created,modified', 'deleted'];

/** Ansible omits the brackets around the key in an annotation's DN. APIC accepts that, and responds with brackets. */
export const normalizeAnnotationDn = (dn = ''): string =>
  dn.replace(/\/annotationKey-([^[/][^/]*)$/, '/annotationKey-[$1]');

/** Merges a posted object and its children into `tree` atomically: if any part is rejected, nothing is written. */
export function applyPost(tree: Tree, urlDn: string, body: unknown): void {
  const writes = new Map<string, PendingWrite>();
  const getClass = (dn: string): string | undefined => (writes.get(dn) ?? tree.get(dn))?.cls;

  const collectWrites = (node: unknown, contextDn: string, isRoot: boolean): void => {
    const [entry, ...others] = Object.entries(PostedObject.safeParse(node).data ?? {});
    if (!entry || others.length > 0)
      throw new RequestRejectedError('Invalid request: expected one object with text attributes');
    const [cls, { attributes, children }] = entry;
    const moClass = MO_CLASSES.get(cls);
    if (!moClass) throw new RequestRejectedError(`unknown managed object class ${cls}`, 400, 122);
    const { dn: postedDn, rn, status = '', ...postedAttributes } = attributes;
    // The URL may name the posted object or its parent.
    const isUrlTarget = isRoot && parseRn(moClass, splitDn(contextDn).rn);
    const dn =
      normalizeAnnotationDn(postedDn) ||
      (isUrlTarget ? contextDn : `${contextDn}/${rn || buildRn(cls, moClass, postedAttributes)}`);
    if (contextDn && dn !== contextDn && !dn.startsWith(`${contextDn}/`))
      throw new RequestRejectedError(`${dn} is not in ${contextDn}`);
    const attrs = validateAttributes(cls, moClass, dn, postedAttributes);
    if (!STATUSES.includes(status)) throw new RequestRejectedError(`unknown status '${status}' of ${dn}`);
    if (status === 'deleted') return void writes.set(dn, { cls, dn });

    const { parent } = splitDn(dn);
    const parentClass = getClass(parent);
    if (!tree.get(dn)) validateCreation({ cls, dn }, moClass, parentClass, status);
    else if (status === 'created')
      throw new RequestRejectedError(`Cannot create ${cls}; object ${dn} already exists.`, 400, 103);
    writes.set(dn, { cls, dn, attrs: { ...writes.get(dn)?.attrs, ...attrs } });
    for (const child of children) collectWrites(child, dn, false);
  };

  collectWrites(body, urlDn, true);
  for (const { cls, dn, attrs } of writes.values()) {
    if (attrs) tree.put(cls, dn, attrs);
    else tree.remove(dn);
  }
}

function validateCreation(
  { cls, dn }: PendingWrite,
  moClass: MoClass,
  parentClass: string | undefined,
  status: string,
): void {
  if (!parentClass || status === 'modified')
    throw new RequestRejectedError(`configured object (${dn}) not found`, 400, 102);
  if (![moClass.parent ?? parentClass].flat().includes(parentClass))
    throw new RequestRejectedError(`${parentClass} cannot contain ${cls}`);
}

function buildRn(cls: string, moClass: MoClass, postedAttributes: SimulatedAttributes): string {
  return formatRn(moClass, (property) => {
    if (!postedAttributes[property]) throw new RequestRejectedError(`${cls} requires the naming property ${property}`);
    return postedAttributes[property];
  });
}

function validateAttributes(
  cls: string,
  moClass: MoClass,
  dn: string,
  postedAttributes: SimulatedAttributes,
): SimulatedAttributes {
  const naming = parseRn(moClass, splitDn(dn).rn);
  if (!naming) throw new RequestRejectedError(`${dn} is not the DN of a ${cls}`);
  const attrs = { ...naming, ...postedAttributes };
  for (const [key, value] of Object.entries(attrs)) {
    if (!Object.hasOwn({ annotation: '', ...naming, ...moClass.writable }, key)) {
      throw new RequestRejectedError(`unknown attribute '${key}' in element '${cls}'`);
    }
    if (value !== (naming[key] ?? value) || VALIDATORS[key]?.(value, cls) === false) {
      throw new RequestRejectedError(`property ${key} of ${dn} failed validation for value '${value}'`, 400, 801);
    }
  }
  return attrs;
}
