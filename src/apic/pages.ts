import { mapBounded } from '../runtime/async.ts';
import { type ApicResponse, getAttribute, createMalformedError, type Mo } from './response.ts';

export const PAGE_SIZE = 1000;
const PAGE_CONCURRENCY = 4;
const MAX_OBJECTS = 1_000_000;

/** Pages are separate requests, so a fabric change between two of them shifts objects from one page to another. */
export interface PagedResult<T> {
  objectsByDn: Map<string, T>;
  /** The `totalCount` of each page. */
  totalCounts: number[];
  /** The DNs on both sides of each page boundary. Any object skipped by a shift sorts between such a pair. */
  boundaryDns: string[];
}

export const isConsistent = ({ objectsByDn, totalCounts }: PagedResult<unknown>): boolean =>
  totalCounts.every((count) => count === objectsByDn.size);

/** Reads all pages. Each object is converted by `parse` immediately, so that raw pages can be garbage-collected. */
export async function readPages<T>(
  className: string,
  fetchPage: (page: number) => Promise<ApicResponse>,
  parse: (mo: Mo) => T,
): Promise<PagedResult<T>> {
  const objectsByDn = new Map<string, T>();
  const boundaryObjects: Mo[] = [];
  const readPage = async (page: number): Promise<number> => {
    const { objects, totalCount } = await fetchPage(page);
    for (const mo of objects) {
      if (mo.cls !== className) throw createMalformedError(`has an object of class ${mo.cls}; expected ${className}`);
      objectsByDn.set(getAttribute(mo, 'dn'), parse(mo));
    }
    if (page > 0) boundaryObjects.push(...objects.slice(0, 1));
    if (objects.length === PAGE_SIZE && totalCount > (page + 1) * PAGE_SIZE) boundaryObjects.push(...objects.slice(-1));
    return totalCount;
  };
  const firstTotalCount = await readPage(0);
  const remainingPageCount =
    objectsByDn.size === PAGE_SIZE && firstTotalCount <= MAX_OBJECTS ? Math.ceil(firstTotalCount / PAGE_SIZE) - 1 : 0;
  const pageNumbers = Array.from({ length: remainingPageCount }, (_, index) => index + 1);
  const totalCounts = [firstTotalCount, ...(await mapBounded(pageNumbers, PAGE_CONCURRENCY, readPage))];
  return { objectsByDn, totalCounts, boundaryDns: boundaryObjects.map((mo) => getAttribute(mo, 'dn')) };
}
