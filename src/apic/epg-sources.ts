import { formatEpgLabel, parseAnnotatedEpgDn } from '../model/dn.ts';
import type { EpgView, Isolation } from '../model/fabric.ts';
import { formatList } from '../model/list.ts';
import { buildClassPath } from './client.ts';
import { isConsistent } from './pages.ts';
import { ModTsPoller } from './poller.ts';
import * as queries from './queries.ts';
import { Reflector, type Source, type SourceContext, splitIntoBatches } from './reflector.ts';
import { createCountMismatchError, getAttribute, type Mo } from './response.ts';

const { ANNOTATION_CLASS, EPG_CLASS, isFilterSafe } = queries;
/** Up to this many EPGs are each read by DN. For more, filtered class queries are cheaper. */
const MAX_SINGLE_READS = 4;
const NAMES_ONLY = { 'rsp-prop-include': 'naming-only' };

const getDn = (mo: Mo): string => getAttribute(mo, 'dn');

export const countAnnotations = (epg: EpgView): number =>
  epg.isVisible ? Number(epg.namespace !== undefined) + Number(epg.customName !== undefined) : 0;

function splitEpgsIntoBatches(dns: string[]): string[][] {
  const isBatched = (dn: string): boolean => dns.length > MAX_SINGLE_READS && isFilterSafe(dn);
  const singleReads = dns.filter((dn) => !isBatched(dn)).map((dn) => [dn]);
  return [...singleReads, ...splitIntoBatches(dns.filter(isBatched), queries.MAX_FILTER_VALUES)];
}

/** The annotations of each EPG, by DN. A direct read also returns the EPG's isolation, which it passes to `onIsolation`. */
export function createAnnotationReflector(
  { client, queue, signal }: SourceContext,
  identifier: string,
  hooks: Pick<Source<EpgView>, 'isRelevant' | 'onMissedEvent'> & {
    onIsolation(dn: string, isolation: Isolation | undefined, sequence: number): void;
  },
): Reflector<EpgView> {
  const filter = queries.buildAnnotationFilter(identifier);
  const mergeAnnotation = (view: EpgView | undefined, mo: Mo): EpgView =>
    queries.applyAnnotation({ ...view, isVisible: true }, mo, identifier);
  const poller = new ModTsPoller(client, signal, {
    cls: ANNOTATION_CLASS,
    path: buildClassPath(ANNOTATION_CLASS),
    query: filter,
    getKey: (mo) => parseAnnotatedEpgDn(getDn(mo)),
    merge: mergeAnnotation,
  });
  const reflector: Reflector<EpgView> = new Reflector(queue, {
    ...hooks,
    formatSubject: (dns) => (dns ? `EPG ${formatList(dns.map(formatEpgLabel))}` : 'the annotations'),
    countObjects: countAnnotations,
    lister: {
      maxDirtyKeys: 100,
      listAll: async () => {
        const query = { ...filter, 'rsp-prop-include': 'config-only' };
        const [pages, modTs] = await Promise.all([
          client.getPages(ANNOTATION_CLASS, query, (mo) => mergeAnnotation(undefined, mo), signal),
          poller.readNewestModTs(),
        ]);
        const entries = new Map<string, EpgView>();
        poller.baseline = { modTs, unstoredCount: 0 };
        for (const [dn, view] of pages.objectsByDn) {
          const epg = parseAnnotatedEpgDn(dn);
          if (epg === undefined) poller.baseline.unstoredCount++;
          else entries.set(epg, Object.assign(view, entries.get(epg)));
        }
        const [boundaryEpgs, hasShifted] = [new Set(pages.boundaryDns.map(parseAnnotatedEpgDn)), !isConsistent(pages)];
        const isUncertain = (epg: string): boolean =>
          boundaryEpgs.has(epg) || (hasShifted && !reflector.store.values.has(epg));
        return { entries, isVisible: true, isUncertain: pages.totalCounts.length > 1 ? isUncertain : undefined };
      },
      listChanges: () => poller.listChanges(reflector.store),
    },
    getter: {
      splitKeys: splitEpgsIntoBatches,
      getByKeys: async (dns, sequence) => {
        const states = await queries.readEpgStates(client, identifier, dns, signal);
        for (const [dn, { isolation }] of states) hooks.onIsolation(dn, isolation, sequence);
        return new Map(states.entries().map(([dn, { view }]) => [dn, view]));
      },
    },
  });
  return reflector;
}

/**
 * The isolation of each EPG, by DN. The list has only the isolated ones, so an EPG that leaves it may be open or no longer
 * visible. It stays isolated if `tryVerify` returns true, which promises a direct read.
 */
export function createIsolationReflector(
  { client, queue, signal }: SourceContext,
  { isRelevant, tryVerify }: Record<'isRelevant' | 'tryVerify', (epg: string) => boolean>,
): Reflector<Isolation> {
  const path = buildClassPath(EPG_CLASS);
  const query = queries.buildAnyOfFilter(`${EPG_CLASS}.pcEnfPref`, [queries.ISOLATED]);
  const listing = { cls: EPG_CLASS, path, query, getKey: getDn, merge: (): Isolation => 'isolated' };
  const poller = new ModTsPoller(client, signal, listing);
  // A role that may not read EPGs gets an empty list, not an error.
  const canReadEpgs = (): Promise<boolean> =>
    client.get(path, { ...NAMES_ONLY, 'page-size': 1, page: 0 }, signal, ({ totalCount, objects }) => {
      if (objects.length !== Math.min(1, totalCount)) throw createCountMismatchError(totalCount, objects.length);
      return totalCount > 0;
    });
  const reflector: Reflector<Isolation> = new Reflector(queue, {
    formatSubject: () => "the EPGs' isolation",
    countObjects: (isolation) => Number(isolation === 'isolated'),
    isRelevant,
    lister: {
      maxDirtyKeys: 0,
      listAll: async () => {
        const { values } = reflector.store;
        const [dns, isVisible, modTs] = await Promise.all([
          client.getClass(EPG_CLASS, { ...query, ...NAMES_ONLY }, getDn, signal),
          canReadEpgs(),
          values.values().some((isolation) => isolation === 'isolated') ? poller.readNewestModTs() : -Infinity,
        ]);
        poller.baseline = { modTs, unstoredCount: 0 };
        const entries = new Map<string, Isolation>(dns.map((dn) => [dn, 'isolated']));
        for (const [dn, isolation] of values)
          if (isolation === 'isolated' && !entries.has(dn) && (!isVisible || tryVerify(dn))) entries.set(dn, isolation);
        return { entries, isVisible };
      },
      listChanges: async () => (reflector.metadata?.isVisible ? poller.listChanges(reflector.store) : undefined),
    },
  });
  return reflector;
}
