interface CacheEntry {
  args: unknown;
  result: unknown;
}

function areArgumentsEqual(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (!Array.isArray(a) || !Array.isArray(b) || a.length !== b.length) return false;
  for (let index = 0; index < a.length; index++) if (!areArgumentsEqual(a[index], b[index])) return false;
  return true;
}

function areFieldsEqual<T extends object>(a: T, b: T): boolean {
  for (const name in a) if (!areArgumentsEqual(a[name], b[name])) return false;
  for (const name in b) if (!(name in a)) return false;
  return true;
}

/**
 * Caches the results of pure functions across plans. The cache key is the complete argument list, so no input can be
 * omitted. Arrays are compared by element and other values by identity, so arguments must not be mutated.
 */
export class PlanMemo {
  /** Keyed by function, then weakly by its first argument, so an entry is freed with that argument. */
  readonly #cache = new Map<unknown, WeakMap<object, CacheEntry>>();

  /** `pureFunction` must be declared at module level, so that it captures no variables. */
  call<Args extends [object, ...unknown[]], Result>(pureFunction: (...args: Args) => Result, ...args: Args): Result {
    const entries = this.#getEntries(pureFunction);
    const cached = entries.get(args[0]);
    if (cached && areArgumentsEqual(cached.args, args)) return cached.result as Result;
    const result = pureFunction(...args);
    entries.set(args[0], { args, result });
    return result;
  }

  /** Like `call`, for a function of one options object, whose fields are compared. The entry is freed with `key`. */
  callWithOptions<Options extends object, Result>(
    pureFunction: (options: Options) => Result,
    key: object,
    options: Options,
  ): Result {
    const entries = this.#getEntries(pureFunction);
    const cached = entries.get(key);
    if (cached && areFieldsEqual(cached.args as Options, options)) return cached.result as Result;
    const result = pureFunction(options);
    entries.set(key, { args: options, result });
    return result;
  }

  #getEntries(pureFunction: unknown): WeakMap<object, CacheEntry> {
    return this.#cache.getOrInsertComputed(pureFunction, () => new WeakMap());
  }
}
