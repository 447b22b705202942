/** Compares by UTF-16 code unit, so that the order is independent of the locale. */
export const compareText = (a: string, b: string): number => (a < b ? -1 : a > b ? 1 : 0);

/** Like `filter`, but returns `items` itself if every item matches, which avoids thousands of copies per plan. */
export const filterOrReuse = <T>(items: readonly T[], predicate: (item: T) => boolean): readonly T[] =>
  items.every(predicate) ? items : items.filter(predicate);

export const compareByKey = (a: { key: string }, b: { key: string }): number => compareText(a.key, b.key);

/** A shared empty array, which avoids thousands of allocations per plan. */
export const EMPTY_LIST: readonly never[] = [];
