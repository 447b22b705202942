import { isFilterSafe } from '../apic/queries.ts';
import { ApicError, createMalformedError } from '../apic/response.ts';
import type { ProjectedApicObject } from '../catalog/entry.ts';
import { AAEP, ANNOTATION, BINDING, EPG } from '../catalog/fabric.ts';
import { buildAaepDn, isApicName } from '../model/dn.ts';
import type { AaepView, EpgView, FabricReadResult, FabricReads, IsolationIndex } from '../model/fabric.ts';
import type { FabricPort } from '../reconcile/ports.ts';
import { awaitAllThenThrow, mapBounded } from '../runtime/async.ts';
import type { ApicObjects } from './apic-objects.ts';
import { collectAnnotations, listAnnotationKeys, toBindings } from './fabric-objects.ts';
import { MAX_FILTER_VALUES } from './live-fabric.ts';
import type { FabricSource } from './source.ts';

const AAEP_READ_CONCURRENCY = 8;

/** Adds `subject` to the message of an error that is specific to one read. An outage has one message for all reads. */
async function readWithSubject<T>(subject: string, read: Promise<T>): Promise<T> {
  try {
    return await read;
  } catch (cause) {
    if (!(cause instanceof ApicError) || (cause.fault !== 'error' && cause.fault !== 'malformed')) throw cause;
    throw new ApicError(cause.fault, `${cause.message} (reading ${subject})`, { cause, status: cause.status, subject });
  }
}

async function readAaepView(source: FabricSource, name: string): Promise<AaepView> {
  if (!isApicName(name)) return { isVisible: false };
  const dn = buildAaepDn(name);
  const objects = await source.readSubtree(dn, [BINDING], { depth: 'full', ancestorClasses: [AAEP] });
  if (!objects.has(dn)) return { isVisible: false };
  const bindings = objects.listDescendants(dn, BINDING);
  // An unrecognized structure must not be interpreted as an AAEP without bindings.
  if (bindings.some((binding) => binding.dn.startsWith(`${dn}/rsfuncToEpg-`)))
    throw createMalformedError(`has a binding as a direct child of ${dn}`);
  return { isVisible: true, bindings: toBindings(bindings) };
}

async function readIsolation(source: FabricSource): Promise<IsolationIndex> {
  const [objects, isVisible] = await awaitAllThenThrow([
    source.read(EPG, { where: { property: 'pcEnfPref', values: ['enforced'] }, namesOnly: true }),
    source.hasObjects(EPG),
  ]);
  const isolatedEpgs = objects.listByClass(EPG).filter(({ pcEnfPref }) => pcEnfPref === 'enforced');
  // A role that hides EPGs gets an empty list, which does not prove that none is isolated.
  return { byEpg: new Map(isolatedEpgs.map(({ dn }) => [dn, 'isolated'])), fallback: isVisible ? 'open' : 'unknown' };
}

/**
 * Reads the planner's `Fabric` through the catalog, for a command. Each AAEP, list and EPG is read at most once and then
 * counts as fresh. A failed read throws.
 */
export class FabricLoader implements FabricPort {
  readonly #aaeps = new Map<string, AaepView>();
  #epgs = new Map<string, EpgView>();
  readonly #directlyReadEpgs = new Set<string>();
  /** Undefined until the lists of annotations and isolated EPGs have been read. */
  #isolation: IsolationIndex | undefined;
  readonly source: FabricSource;
  readonly identifier: string;
  readonly listAnnotations: () => Promise<ApicObjects>;

  constructor(source: FabricSource, identifier: string, listAnnotations: () => Promise<ApicObjects>) {
    this.source = source;
    this.identifier = identifier;
    this.listAnnotations = listAnnotations;
  }

  async update(aaeps: readonly string[]): Promise<FabricReadResult> {
    const unreadAaeps = [...new Set(aaeps).difference(this.#aaeps)];
    const [entries] = await awaitAllThenThrow([
      mapBounded(unreadAaeps, AAEP_READ_CONCURRENCY, async (name) => {
        const view = await readWithSubject(`AAEP ${name}`, readAaepView(this.source, name));
        return [name, view] as const;
      }),
      this.#loadEpgLists(aaeps.length > 0),
    ]);
    for (const [name, view] of entries) this.#aaeps.set(name, view);
    return this.#buildResult();
  }

  async confirm({ epgs = [], annotations = false }: FabricReads): Promise<FabricReadResult> {
    await this.#loadEpgLists(annotations);
    const unreadEpgs = [...new Set(epgs).difference(this.#directlyReadEpgs)];
    while (unreadEpgs.length > 0)
      await readWithSubject('the EPGs', this.#loadEpgs(unreadEpgs.splice(0, MAX_FILTER_VALUES)));
    return this.#buildResult();
  }

  async #loadEpgLists(isRequired: boolean): Promise<void> {
    if (!isRequired || this.#isolation) return;
    const readViews = async (): Promise<Map<string, EpgView>> =>
      this.#toEpgViews((await this.listAnnotations()).listByClass(ANNOTATION));
    const [views, isolation] = await awaitAllThenThrow([
      readWithSubject('the annotations', readViews()),
      readWithSubject("the EPGs' isolation", readIsolation(this.source)),
    ]);
    this.#epgs = new Map([...views, ...this.#epgs]);
    this.#isolation = isolation;
  }

  /** Only the EPG itself distinguishes one that has no annotations from one that is not visible. */
  async #loadEpgs(dns: readonly string[]): Promise<void> {
    // A DN from a NAD's annotation can be any text, but every EPG's DN is valid in a filter.
    const where = { property: 'dn', values: dns.filter(isFilterSafe) };
    const objects = await this.source.read(EPG, { children: [ANNOTATION], where });
    for (const dn of dns) {
      const view = this.#toEpgViews(objects.listChildren(dn, ANNOTATION)).get(dn);
      this.#epgs.set(dn, view ?? { isVisible: objects.has(dn) });
      this.#directlyReadEpgs.add(dn);
    }
  }

  #toEpgViews(annotations: readonly ProjectedApicObject<typeof ANNOTATION>[]): Map<string, EpgView> {
    const keys = listAnnotationKeys(this.identifier);
    // A skipped annotation would be interpreted as an unpublished EPG.
    if (annotations.some(({ key, value }) => key === undefined || (keys.includes(key) && value === undefined)))
      throw createMalformedError(`has an object of class ${ANNOTATION.cls} without attribute key or value`);
    const entries = collectAnnotations(annotations, this.identifier).entries();
    return new Map(entries.map(([dn, fields]) => [dn, { isVisible: true, ...fields }]));
  }

  #buildResult(): FabricReadResult {
    const health = this.#isolation && this.source.getHealth();
    return {
      fabric: {
        aaeps: new Map(this.#aaeps),
        epgs: this.#epgs,
        isolation: this.#isolation ?? { byEpg: new Map(), fallback: 'unknown' },
        ...(health?.state === 'degraded' && { degraded: health.detail }),
      },
      fresh: {
        aaeps: new Set(this.#aaeps.keys()),
        bindings: new Set(),
        epgs: new Set(this.#directlyReadEpgs),
        annotations: this.#isolation !== undefined,
      },
      errors: [],
      isLoading: false,
    };
  }
}
