const SOURCE = Symbol('source');

interface Lazy<T> {
  /** The function that builds the fields, replaced by its result on first access. */
  [SOURCE]: T | (() => T);
}

/**
 * Returns a function that adds `keys` to an object as enumerable getters, built on the first access to any of them.
 * A plan can have 15,000 create actions, of which only a few are sent before the next plan replaces it.
 */
export function defineLazyFields<T extends object>(
  ...keys: (keyof T)[]
): <Base extends object>(base: Base, build: () => T) => Base & T {
  const createGetter = (key: keyof T): PropertyDescriptor => ({
    enumerable: true,
    get(this: Lazy<T>) {
      const source = this[SOURCE];
      return (typeof source === 'function' ? (this[SOURCE] = source()) : source)[key];
    },
  });
  const getters = Object.fromEntries(keys.map((key) => [key, createGetter(key)]));
  return <Base extends object>(base: Base, build: () => T) =>
    Object.defineProperties(Object.defineProperty(base, SOURCE, { value: build, writable: true }), getters) as Base & T;
}
