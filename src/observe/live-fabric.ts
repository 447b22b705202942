import { createCountMismatchError, getAttribute, type Mo } from '../apic/response.ts';
import type { ApicClient } from '../apic/client.ts';
import { isFilterSafe } from '../apic/queries.ts';
import type { Query } from '../apic/transport.ts';
import type { ApicClass, ProjectedApicObject } from '../catalog/entry.ts';
import { projectShape } from '../catalog/shape.ts';
import { mapBounded } from '../runtime/async.ts';
import { ApicObjects, type FlatObject } from './apic-objects.ts';
import type { ClassReadOptions, FabricSource, ReadOptions } from './source.ts';

/** APIC allows 20 expressions per filter: these terms, their `or`, and an `and` with the class's own filter. */
const MAX_TERMS = 17;
const MAX_FILTERS = 4;
/** The maximum number of values in `where`. With more, the entire class is read. */
export const MAX_FILTER_VALUES = MAX_TERMS * MAX_FILTERS;

function buildFilters({ cls, filter }: ApicClass, where: ClassReadOptions<ApicClass>['where']): (string | undefined)[] {
  const values = [...new Set(where?.values)].sort();
  // A class with its own `filter` has few objects, so one request for all of them is cheaper than several filtered ones.
  if (!where || values.length > (filter ? MAX_TERMS : MAX_FILTER_VALUES) || !values.every(isFilterSafe))
    return [filter];
  const terms = values.map((value) => `${where.isSubstring ? 'wcard' : 'eq'}(${cls}.${where.property},"${value}")`);
  const filters: string[] = [];
  while (terms.length > 0) {
    const batch = terms.splice(0, MAX_TERMS);
    const disjunction = batch.length > 1 ? `or(${batch.join()})` : batch.join();
    filters.push(filter ? `and(${filter},${disjunction})` : disjunction);
  }
  return filters;
}

/** A `namesOnly` response omits the property that the filter matched, and the caller filters by it again. */
function getImpliedAttributes(where: ClassReadOptions<ApicClass>['where']): Record<string, string> | undefined {
  const [value] = where?.values.length === 1 && !where.isSubstring ? where.values : [];
  return where && value !== undefined && isFilterSafe(value) ? { [where.property]: value } : undefined;
}

const buildSubtreeQuery = (
  depth: string,
  classes: readonly ApicClass[],
  { namesOnly, configOnly }: ReadOptions,
): Query => ({
  ...(classes.length > 0 && { 'rsp-subtree': depth, 'rsp-subtree-class': classes.map(({ cls }) => cls).join() }),
  ...(configOnly && { 'rsp-prop-include': 'config-only' }),
  ...(namesOnly && { 'rsp-prop-include': 'naming-only' }),
});

/** Returns `root` and its descendants, each with its DN. An object whose class is not in `entries` keeps only its DN. */
export function flattenSubtree(
  root: Mo,
  entries: readonly ApicClass[],
  rootDn = getAttribute(root, 'dn'),
): FlatObject[] {
  const objects: FlatObject[] = [];
  const addObject = (mo: Mo, dn: string): void => {
    const fields = entries.find(({ cls }) => cls === mo.cls)?.fields ?? {};
    objects.push({ cls: mo.cls, attributes: { dn, ...projectShape(mo.attributes, fields) } });
    for (const child of mo.children) addObject(child, `${dn}/${getAttribute(child, 'rn')}`);
  };
  addObject(root, rootDn);
  return objects;
}

/** Creates a `FabricSource` that sends requests to APIC. */
export function createLiveFabric(apic: ApicClient, onRead?: (count: number) => void): FabricSource {
  return {
    async read<C extends ApicClass>(entry: C, options: ClassReadOptions<C> = {}) {
      const { children = [], where, predicate, signal } = options;
      const entries = [entry, ...children];
      const implied = options.namesOnly ? getImpliedAttributes(where) : undefined;
      const parseObject = (mo: Mo): FlatObject[] => {
        onRead?.(1);
        const objects = flattenSubtree(implied ? { ...mo, attributes: { ...implied, ...mo.attributes } } : mo, entries);
        return !predicate || predicate(objects[0]?.attributes as ProjectedApicObject<C>) ? objects : [];
      };
      const results = await mapBounded(buildFilters(entry, where), MAX_FILTERS, (filter) => {
        const query = {
          ...(filter && { 'query-target-filter': filter }),
          ...buildSubtreeQuery('children', children, options),
        };
        return apic.getClass(entry.cls, query, parseObject, signal);
      });
      return new ApicObjects(results.flat(2));
    },
    async readSubtree(dn, classes, options) {
      const root = await apic.getObject(dn, buildSubtreeQuery(options.depth, classes, options), options.signal);
      return new ApicObjects(root ? flattenSubtree(root, [...classes, ...(options.ancestorClasses ?? [])]) : []);
    },
    hasObjects({ cls }) {
      const query = { 'rsp-prop-include': 'naming-only', 'page-size': 1, page: 0 };
      return apic.get(`/api/class/${cls}.json`, query, undefined, ({ totalCount, objects }) => {
        if (objects.length !== Math.min(1, totalCount)) throw createCountMismatchError(totalCount, objects.length);
        return totalCount > 0;
      });
    },
    getHealth: () => apic.controllers.health,
  };
}
