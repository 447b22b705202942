import type { EpgName } from '../model/dn.ts';
import { isRecord } from '../model/json.ts';

export type NameKind =
  keyof EpgName | 'aaep' | 'bd' | 'domain' | 'pool' | 'ns' | 'nad' | 'vm' | 'node' | 'link' | 'host' | 'label' | 'name';

/** Maps each kind of name to a pseudonym for `snapshot --anonymize`. Equal names get equal pseudonyms. */
export interface Anonymizer {
  mapName(kind: NameKind, name: string): string;
  /** Any APIC DN. */
  mapDn(dn: string): string;
  /** An EPG's DN. If `aaep` is set, the name of that binding's NAD is mapped consistently. */
  mapEpg(dn: string, aaep?: string): string;
  /** An AAEP's name, which may be followed by a number, as in `Rack1#2`. */
  mapAaep(name: string): string;
  /** A `cno_identifier`. */
  mapIdentifier(text: string): string;
  /** A NAD's placement record. */
  mapPlacement(record: string): string;
  mapNamespace(name: string): string;
  /** The value of `<id>-namespace`. */
  mapNamespaceList(text: string): string;
  /** The value of `<id>-nad`. */
  mapCustomName(text: string): string;
  /** The key of an annotation or a tag in APIC. */
  mapAnnotationKey(key: string): string;
  /** `[namespace/]name[@interface]` */
  mapNadReference(text: string): string;
  mapWorkload(name: string): string;
  /** An interface of a node or a workload, a bridge or a physical network. */
  mapLink(name: string): string;
  /** A resource in a node's capacity. */
  mapResource(name: string): string;
  mapMac(text: string): string;
  /** An IP address or a subnet, or else any text. */
  mapAddress(text: string): string;
  /** The original names of all namespaces and EPGs seen so far. */
  readonly namespaces: readonly string[];
  readonly epgs: readonly EpgName[];
}

/** Returns the projection of `value`, or `undefined` to drop it. If `anonymizer` is set, the result is anonymized. */
export type Field<T = unknown> = (
  value: unknown,
  anonymizer?: Anonymizer,
  parent?: Record<string, unknown>,
) => T | undefined;

/**
 * The fields of an object that vmm-lite reads; `[shape]` is an array. Reading, saving and anonymizing use the same
 * shape, so `--anonymize` covers every saved field.
 */
export type Shape = Field | readonly [Shape] | { readonly [field: string]: Shape };

/** Every field is optional, because other programs and users write these objects. */
export type Projection<S> =
  S extends Field<infer T>
    ? T
    : S extends readonly [infer Item]
      ? Projection<Item>[]
      : { [K in keyof S]?: Projection<S[K]> };

/** Projects `value` to the fields in `shape`. A field of the wrong type is dropped, and the other fields are retained. */
export function projectShape<const S extends Shape>(
  value: unknown,
  shape: S,
  anonymizer?: Anonymizer,
): Projection<S> | undefined {
  return projectValue(undefined, value, shape, anonymizer) as Projection<S> | undefined;
}

function projectValue(
  parent: Record<string, unknown> | undefined,
  value: unknown,
  shape: Shape,
  anonymizer?: Anonymizer,
): unknown {
  if (typeof shape === 'function') return shape(value, anonymizer, parent);
  if (Array.isArray(shape)) {
    if (!Array.isArray(value)) return undefined;
    return value
      .map((item) => projectValue(parent, item, shape[0] as Shape, anonymizer))
      .filter((item) => item !== undefined);
  }
  if (!isRecord(value)) return undefined;
  const projection: Record<string, unknown> = {};
  const fields = shape as Record<string, Shape>;
  for (const field in fields) {
    if (value[field] === undefined) continue;
    const projectedValue = projectValue(value, value[field], fields[field] as Shape, anonymizer);
    if (projectedValue !== undefined) projection[field] = projectedValue;
  }
  return projection;
}

/** Defines a string field that `anonymize` maps in an anonymized snapshot. */
export const defineTextField =
  (
    anonymize: (value: string, anonymizer: Anonymizer, parent: Record<string, unknown>) => string | undefined,
  ): Field<string> =>
  (value, anonymizer, parent = {}) =>
    typeof value !== 'string' ? undefined : anonymizer ? anonymize(value, anonymizer, parent) : value;

/** Defines a field for a name of the given `kind`. */
export const defineNameField = (kind: NameKind): Field<string> =>
  defineTextField((value, anonymizer) => anonymizer.mapName(kind, value));

/** Defines a string field that is anonymized unless it matches `pattern`. */
export const definePatternField = (pattern: RegExp): Field<string> =>
  defineTextField((value, anonymizer) => (pattern.test(value) ? value : anonymizer.mapName('name', value)));

/** Defines a string field that is anonymized unless it is one of the space-separated `words`. */
export function defineEnumField(words: string): Field<string> {
  const allowedValues = new Set(words.split(/\s+/));
  return defineTextField((value, anonymizer) => (allowedValues.has(value) ? value : anonymizer.mapName('name', value)));
}

/** Defines a map, such as labels. `entry` returns the fields for a key and its value, or undefined to drop both. */
export const defineMapField =
  <T>(entry: (key: string) => [key: Field<string>, value: Field<T>] | undefined): Field<Record<string, T>> =>
  (value, anonymizer) => {
    if (!isRecord(value)) return undefined;
    const pairs = Object.entries(value).map(([key, entryValue]) =>
      entry(key)?.map((field, index) => field(index ? entryValue : key, anonymizer)),
    );
    return Object.fromEntries(pairs.filter((pair) => pair && !pair.includes(undefined)) as [string, T][]);
  };

export const projectNumber: Field<number> = (value) => (typeof value === 'number' ? value : undefined);
export const projectBoolean: Field<boolean> = (value) => (typeof value === 'boolean' ? value : undefined);
export const digits = definePatternField(/^\d{1,20}$/);
export const time = definePatternField(/^(\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:\d\d)|never)$/);

/** A name with no specific `NameKind`. */
export const opaque = defineNameField('name');
export const node = defineNameField('node');
export const aaep = defineNameField('aaep');
export const dn = defineTextField((value, anonymizer) => anonymizer.mapDn(value));
export const epg = defineTextField((value, anonymizer) => anonymizer.mapEpg(value));
export const namespace = defineTextField((value, anonymizer) => anonymizer.mapNamespace(value));
export const nad = defineTextField((value, anonymizer) => anonymizer.mapNadReference(value));
export const workload = defineTextField((value, anonymizer) => anonymizer.mapWorkload(value));
export const link = defineTextField((value, anonymizer) => anonymizer.mapLink(value));
export const resource = defineTextField((value, anonymizer) => anonymizer.mapResource(value));
export const mac = defineTextField((value, anonymizer) => anonymizer.mapMac(value));
export const address = defineTextField((value, anonymizer) => anonymizer.mapAddress(value));

/** Free text can contain any name, so it is redacted entirely. */
export const REDACTED_TEXT = '(The text is left out of an anonymized snapshot.)';
export const freeText = defineTextField((value) => value && REDACTED_TEXT);
