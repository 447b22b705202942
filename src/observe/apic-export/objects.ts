import { UsageError } from '../../runtime/errors.ts';
import type { FlatObject } from '../apic-objects.ts';
import { ApicObjectBudget, assertWithinLimit } from '../file-limits.ts';

/** The fields to retain for each class. Everything else in an export, such as users and keys, is dropped during parsing. */
export type FieldsByClass = ReadonlyMap<string, readonly string[]>;

/** The retained fields of an object, plus its `dn`. */
type ExportAttributes = Record<string, string> & { dn: string };

/** An export omits DNs, so they are built from these RN templates. Naming properties are in braces. */
const RELATIVE_NAMES = new Map(
  Object.entries({
    polUni: 'uni',
    tagAnnotation: 'annotationKey-[{key}]',
    fvTenant: 'tn-{name}',
    fvAp: 'ap-{name}',
    fvAEPg: 'epg-{name}',
    fvRsDomAtt: 'rsdomAtt-[{tDn}]',
    fvRsPathAtt: 'rspathAtt-[{tDn}]',
    fvRsNodeAtt: 'rsnodeAtt-[{tDn}]',
    fvStCEp: 'stcep-{mac}-type-{type}',
    l2extOut: 'l2out-{name}',
    l2extRsEBd: 'rseBd',
    l3extOut: 'out-{name}',
    l3extLNodeP: 'lnodep-{name}',
    l3extLIfP: 'lifp-{name}',
    l3extRsPathL3OutAtt: 'rspathL3OutAtt-[{tDn}]',
    l3extVirtualLIfP: 'vlifp-[{nodeDn}]-[{encap}]',
    l3extRsDynPathAtt: 'rsdynPathAtt-[{tDn}]',
    vnsLDevVip: 'lDevVip-{name}',
    vnsLIf: 'lIf-{name}',
    vnsCDev: 'cDev-{name}',
    vnsCIf: 'cIf-[{name}]',
    mgmtMgmtP: 'mgmtp-{name}',
    mgmtInB: 'inb-{name}',
    infraInfra: 'infra',
    infraSetPol: 'settings',
    infraAttEntityP: 'attentp-{name}',
    infraRsDomP: 'rsdomP-[{tDn}]',
    infraGeneric: 'gen-{name}',
    infraProvAcc: 'provacc',
    infraRsFuncToEpg: 'rsfuncToEpg-[{tDn}]',
    infraRsVlanNs: 'rsvlanNs',
    fvnsVlanInstP: 'vlanns-[{name}]-{allocMode}',
    fvnsEncapBlk: 'from-[{from}]-to-[{to}]',
    physDomP: 'phys-{name}',
    l2extDomP: 'l2dom-{name}',
    l3extDomP: 'l3dom-{name}',
    vmmProvP: 'vmmp-{vendor}',
    vmmDomP: 'dom-{name}',
    vmmCtrlrP: 'ctrlr-{name}',
    vmmUsrAggr: 'usraggr-{name}',
    vmmUsrCustomAggr: 'usrcustomaggr-{name}',
  }),
);

const PROPERTY_PLACEHOLDER = /\{(\w+)\}/g;

const listNamingProperties = (template = ''): string[] =>
  Array.from(template.matchAll(PROPERTY_PLACEHOLDER), ([, name = '']) => name);

interface OpenElement {
  cls: string;
  /** The retained fields and the naming properties of `cls`. */
  requiredNames: ReadonlySet<string> | undefined;
  rawAttributes: Map<string, string>;
  attributeCount: number;
  children: RetainedObject[];
}

/** An object of a retained class, or an ancestor of one. */
interface RetainedObject {
  cls: string;
  rn: string;
  attributes: Record<string, string> | undefined;
  children: RetainedObject[];
}

/** Collects the objects of the classes in `retainedFields` from the events of an XML or JSON parser. */
export class ExportObjects {
  /** Keyed by class, then by DN. An object that occurs in several files, as a tenant can, is merged into one entry. */
  readonly #byClass = new Map<string, Map<string, ExportAttributes>>();
  /** The number of elements opened so far, retained or not. */
  objectCount = 0;
  #retainedCount = 0;
  #valueCount = 0;
  readonly #budget = new ApicObjectBudget();
  readonly #requiredNamesByClass: ReadonlyMap<string, ReadonlySet<string>>;
  readonly #openElements: OpenElement[] = [];
  readonly #internedStrings = new Map<string, string>();
  readonly retainedFields: FieldsByClass;

  constructor(retainedFields: FieldsByClass) {
    this.retainedFields = retainedFields;
    this.#requiredNamesByClass = new Map(
      [...RELATIVE_NAMES.keys(), ...retainedFields.keys()].map((cls) => [
        cls,
        new Set([...listNamingProperties(RELATIVE_NAMES.get(cls)), ...(retainedFields.get(cls) ?? [])]),
      ]),
    );
  }

  listObjects(): FlatObject[] {
    return [...this.#byClass].flatMap(([cls, objectsByDn]) =>
      Array.from(objectsByDn.values(), (attributes) => ({ cls, attributes })),
    );
  }

  /** Counts an object, an attribute or any other JSON value, since each takes time to parse. */
  countValue(): void {
    assertWithinLimit('exportValues', ++this.#valueCount);
  }

  openElement(cls: string): void {
    if (this.#openElements.length === 0 && cls !== 'polUni') throw new UsageError('its root is not polUni');
    assertWithinLimit('exportDepth', this.#openElements.length + 1);
    assertWithinLimit('nameCharacters', cls.length);
    assertWithinLimit('exportObjects', ++this.objectCount);
    const requiredNames = this.#requiredNamesByClass.get(cls);
    this.#openElements.push({ cls, requiredNames, rawAttributes: new Map(), attributeCount: 0, children: [] });
  }

  setAttribute(name: string, value: string): void {
    const element = this.#openElements.at(-1);
    if (element) assertWithinLimit('objectAttributes', ++element.attributeCount);
    if (!element?.requiredNames?.has(name)) return;
    this.#budget.addProperty(name, value);
    element.rawAttributes.set(name, value);
  }

  closeElement(): void {
    const element = this.#openElements.pop();
    const retained = element && this.#project(element);
    const parent = this.#openElements.at(-1);
    if (retained && parent) parent.children.push(retained);
    else if (retained) this.#store(retained, retained.rn);
  }

  #project({ cls, rawAttributes, children }: OpenElement): RetainedObject | undefined {
    const fields = this.retainedFields.get(cls);
    if (!fields && children.length === 0) return undefined;
    this.#budget.addObject();
    this.#retainedCount++;
    const template = RELATIVE_NAMES.get(cls);
    const isNamed = template && listNamingProperties(template).every((name) => rawAttributes.has(name));
    // An object whose RN cannot be built gets a numbered one, so that VLANs used by its descendants are still counted.
    const rn = isNamed
      ? template.replace(PROPERTY_PLACEHOLDER, (_, name: string) => rawAttributes.get(name) ?? '')
      : `${cls}-${this.#retainedCount}`;
    const entries = fields?.flatMap((name) =>
      rawAttributes.has(name) ? [[name, this.#copyString(rawAttributes.get(name) ?? '')]] : [],
    );
    const attributes = entries && (Object.fromEntries(entries) as Record<string, string>);
    return { cls: this.#copyString(cls), rn: this.#copyString(rn), attributes, children };
  }

  /** Interns `text`. A substring produced by the parser would otherwise keep its entire source chunk in memory. */
  #copyString(text: string): string {
    const copy = this.#internedStrings.get(text) ?? Buffer.from(text).toString();
    this.#internedStrings.set(copy, copy);
    return copy;
  }

  #store({ cls, attributes, children }: RetainedObject, dn: string): void {
    if (attributes) {
      this.#budget.addProperty('dn', dn);
      const objectsByDn = this.#byClass.getOrInsertComputed(cls, () => new Map());
      objectsByDn.set(dn, { ...objectsByDn.get(dn), ...attributes, dn });
    }
    for (const child of children) this.#store(child, `${dn}/${child.rn}`);
  }
}
