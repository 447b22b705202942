import { buildAaepDn } from '../model/dn.ts';
import { type AaepView, type Binding, type BindingRead, compareBindings, getBindingKey } from '../model/fabric.ts';
import { buildMoPath } from './client.ts';
import { findNewestModTs, ModTsPoller } from './poller.ts';
import * as queries from './queries.ts';
import { isKeyError, Reflector, type SourceContext, splitIntoBatches } from './reflector.ts';
import { getAttribute, type Mo } from './response.ts';
import { LIST } from './store.ts';

/** One term of the filter selects the AAEP itself. */
const BATCH_SIZE = queries.MAX_FILTER_VALUES - 1;
const MAX_DIRECT_READS = 3 * BATCH_SIZE;

/** The inverse of `getBindingKey`, for an EPG whose DN is safe in a filter and so has no space. */
export function parseBindingKey(key: string): BindingRead {
  const index = key.lastIndexOf(' ');
  return { aaep: key.slice(0, index), epg: key.slice(index + 1) };
}

const parseListedBinding = (mo: Mo): Binding[] => queries.parseBinding(mo, getAttribute(mo, 'dn'));
const groupByEpg = (bindings: Binding[]): Map<string, Binding[]> =>
  Map.groupBy(bindings.sort(compareBindings), ({ epg }) => epg);

/** The bindings of one AAEP, by EPG DN. An eager invalidation means that an event named the binding. */
export class AaepReflector extends Reflector<Binding[]> {
  #cachedView: { version: number; view: AaepView } | undefined;

  /** `onBound` is called for each EPG that gained its binding without an event. */
  constructor({ client, queue, signal }: SourceContext, name: string, onBound: (epg: string) => void) {
    const poller = new ModTsPoller<Binding[]>(client, signal, {
      cls: queries.BINDING_CLASS,
      path: buildMoPath(buildAaepDn(name)),
      query: { 'query-target': 'subtree', 'target-subtree-class': queries.BINDING_CLASS },
      getKey: (mo) => parseListedBinding(mo)[0]?.epg,
      merge: (bindings = [], mo) =>
        [...bindings.filter(({ dn }) => dn !== mo.attributes.dn), ...parseListedBinding(mo)].sort(compareBindings),
    });
    super(queue, {
      formatSubject: () => `AAEP ${name}`,
      countObjects: (bindings) => bindings.length,
      isRelevant: (epg) => this.store.values.has(epg),
      onMissedEvent: (epg, isAdded) => isAdded && onBound(epg),
      lister: {
        maxDirtyKeys: MAX_DIRECT_READS,
        listAll: async () => {
          const objects = await queries.readAaep(client, name, signal);
          const bindings = [...(objects ?? [])].flatMap(([dn, mo]) => queries.parseBinding(mo, dn));
          const unstoredCount = (objects?.size ?? 0) - bindings.length;
          poller.baseline = { modTs: findNewestModTs(objects?.values() ?? []), unstoredCount };
          return { entries: groupByEpg(bindings), isVisible: objects !== undefined };
        },
        // A poll cannot distinguish an empty AAEP from one that is not visible.
        listChanges: async () => (this.store.values.size > 0 ? poller.listChanges(this.store) : undefined),
      },
      getter: {
        splitKeys: (epgs) => splitIntoBatches(epgs, BATCH_SIZE),
        getByKeys: async (epgs) => {
          if (!this.isReadable || !this.metadata?.isVisible || !epgs.every(queries.isFilterSafe)) return undefined;
          const bindings = await queries.readAaepBindingsByEpg(client, name, epgs, signal).catch((error: unknown) => {
            if (!isKeyError(error)) throw error;
          });
          const entries = bindings && groupByEpg(bindings);
          // A binding that disappeared without an event is verified by a full list.
          const isMissing = (epg: string): boolean =>
            this.store.values.has(epg) && !entries?.has(epg) && !this.#hasBindingEvent(epg);
          return entries && !epgs.some(isMissing) ? entries : undefined;
        },
      },
    });
  }

  /** Whether the last list succeeded. Its result stays valid during the next, so a slow AAEP still gets its NADs. */
  get isReadable(): boolean {
    return this.metadata !== undefined && !this.store.list.failure;
  }

  /** Keeps its identity while the bindings are unchanged. */
  get view(): AaepView {
    const { version, values } = this.store;
    if (!this.metadata?.isVisible) return { isVisible: false };
    if (this.#cachedView?.version === version) return this.#cachedView.view;
    const view: AaepView = { isVisible: true, bindings: [...values.values()].flat().sort(compareBindings) };
    return (this.#cachedView = { version, view }).view;
  }

  /** Requests a fresh read of the bindings of `epgs`, or of the full list. */
  requestBindings(epgs: string[] | typeof LIST): void {
    if (!this.isReadable) return;
    if (epgs === LIST || epgs.length > MAX_DIRECT_READS) this.store.request(LIST);
    else for (const epg of epgs) this.store.request(epg);
  }

  mayBind(epg: string): boolean {
    return this.store.values.has(epg) || this.#hasBindingEvent(epg);
  }

  #hasBindingEvent(epg: string): boolean {
    const state = this.store.states.get(epg);
    return state?.isEager === true && this.store.isDirty(state);
  }
}

/**
 * Reads single bindings, by `getBindingKey`, without naming their AAEP. A deletion requires proof that the NAD cannot be
 * rebound, so without this one unreadable AAEP would block the deletions of all the others.
 */
export function createAbsenceReflector({ client, queue, signal }: SourceContext): Reflector<Binding> {
  return new Reflector(queue, {
    formatSubject: () => 'bindings',
    countObjects: () => 1,
    isRelevant: () => false,
    getter: {
      splitKeys: (keys) => splitIntoBatches(keys, queries.MAX_FILTER_VALUES),
      getByKeys: async (keys) => {
        const epgs = new Set(keys.map((key) => parseBindingKey(key).epg));
        const bindings = await queries.readBindingsByEpg(client, [...epgs], signal);
        return new Map(bindings.map((binding) => [getBindingKey(binding), binding]));
      },
    },
  });
}
