// A small export or snapshot can expand to more than the available memory. docs/limits.md lists these limits.
import { ANNOTATION, BINDING, POOL, VLAN_BLOCK } from '../catalog/fabric.ts';
import { parseAnnotatedEpgDn, parseBindingDn } from '../model/dn.ts';
import { parseNamespaceList } from '../model/namespace.ts';
import { UsageError } from '../runtime/errors.ts';
import { type FlatObject, getParentDn } from './apic-objects.ts';
import { parseBlockRange } from './domains.ts';

/** Each limit's maximum, and the unit that follows it in the error message. */
export const FILE_LIMITS = {
  exportBytes: [300_000_000, 'bytes of XML and JSON'],
  exportObjects: [5_000_000, 'objects of any class'],
  exportValues: [20_000_000, 'objects and attributes'],
  exportObjectBytes: [8_000_000, 'bytes in one object'],
  objectAttributes: [1000, 'attributes of one object'],
  exportDepth: [64, 'levels of nesting'],
  skippedBytes: [4_000_000_000, 'bytes in files that are not read'],
  headerBytes: [50_000_000, 'bytes of tar headers and padding'],

  snapshotBytes: [160_000_000, 'bytes of JSON'],
  snapshotValues: [6_000_000, 'JSON values'],
  valuesPerFileByte: [50, 'JSON values per compressed byte'],
  keySequences: [200_000, 'distinct sequences of JSON keys'],
  snapshotDepth: [100, 'levels of nesting'],
  snapshotReads: [1000, 'stored reads'],
  clusterObjects: [250_000, 'Kubernetes objects'],
  monitoredAaeps: [256, 'monitored AAEPs'],
  nads: [30_000, 'NADs, stored or requested by annotations'],

  apicObjects: [500_000, 'relevant APIC objects'],
  apicCharacters: [100_000_000, 'characters in the DNs and properties of APIC objects'],
  nameCharacters: [1024, 'characters in a name or a DN'],
  textCharacters: [16_384, "characters in an annotation's value or a fault's text"],
  poolVlans: [2_000_000, 'VLANs in the blocks of all pools'],
  publications: [300_000, 'pairs of a binding and a namespace'],
} as const satisfies Record<string, readonly [number, string]>;

export type FileLimit = keyof typeof FILE_LIMITS;

export class FileLimitError extends UsageError {
  readonly limit: FileLimit;

  constructor(limit: FileLimit) {
    const [maximum, unit] = FILE_LIMITS[limit];
    super(`it exceeds the limit of ${maximum.toLocaleString('en')} ${unit}`);
    this.limit = limit;
  }
}

export function assertWithinLimit(limit: FileLimit, amount: number): void {
  if (amount > FILE_LIMITS[limit][0]) throw new FileLimitError(limit);
}

const FREE_TEXT_PROPERTIES = new Set(['value', 'descr', 'changeSet']);

/** Sums the size of a file's APIC objects. It reads only lengths, so a concatenated DN is checked before it is copied. */
export class ApicObjectBudget {
  #objectCount = 0;
  #characterCount = 0;

  addObject(): void {
    assertWithinLimit('apicObjects', ++this.#objectCount);
  }

  addProperty(name: string, value: string): void {
    assertWithinLimit(FREE_TEXT_PROPERTIES.has(name) ? 'textCharacters' : 'nameCharacters', value.length);
    assertWithinLimit('apicCharacters', (this.#characterCount += value.length));
  }
}

/** Returns the number of namespaces that `<id>-namespace` lists, or 0 for any other object. */
export function countNamespaces({ cls, attributes }: FlatObject): number {
  if (cls !== ANNOTATION.cls || !attributes.key?.endsWith('-namespace')) return 0;
  const { valid, invalid } = parseNamespaceList(attributes.value ?? '');
  return valid.length + invalid.length;
}

/** Checks what the commands expand: a pool's block to its VLANs, and an annotation to its namespaces on each binding. */
export function assertExpansionWithinLimits(objects: readonly FlatObject[]): void {
  const bindingCounts = new Map<string | undefined, number>();
  const poolDns = new Set(objects.flatMap(({ cls, attributes }) => (cls === POOL.cls ? attributes.dn : [])));
  let [vlanCount, publicationCount] = [0, 0];
  for (const { cls, attributes } of objects) {
    const epg = cls === BINDING.cls && parseBindingDn(attributes.dn)?.epg;
    if (epg) bindingCounts.set(epg, (bindingCounts.get(epg) ?? 0) + 1);
    const range = cls === VLAN_BLOCK.cls && poolDns.has(getParentDn(attributes)) && parseBlockRange(attributes.dn);
    if (range) assertWithinLimit('poolVlans', (vlanCount += Math.max(0, range.to - range.from + 1)));
  }
  for (const { cls, attributes } of objects) {
    const namespaceCount = countNamespaces({ cls, attributes });
    if (namespaceCount === 0) continue;
    const bindingCount = bindingCounts.get(parseAnnotatedEpgDn(attributes.dn)) ?? 1;
    assertWithinLimit('publications', (publicationCount += namespaceCount * bindingCount));
  }
}
