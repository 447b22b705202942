import { createHash } from 'node:crypto';

/** A deterministic pseudorandom generator, seeded by `seed`. */
export class Random {
  #drawCount = 0;
  readonly seed: string;

  constructor(seed: string) {
    this.seed = seed;
  }

  /** Returns an integer from `min` to `max`, inclusive. */
  pickInteger(min: number, max: number) {
    const bits = createHash('sha256').update(`${this.seed}/${this.#drawCount++}`).digest().readUInt32BE();
    return min + (bits % (max - min + 1));
  }

  pick<T>(items: readonly T[]) {
    return items[this.pickInteger(0, items.length - 1)]!;
  }

  /** Returns a key of `table`, with probability proportional to its `weight`. */
  pickWeighted<K extends string>(table: Record<K, { weight: number }>) {
    return this.pick((Object.keys(table) as K[]).flatMap((key) => Array<K>(table[key].weight).fill(key)));
  }
}
