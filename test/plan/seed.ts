import * as fc from 'fast-check';

/** A fixed seed gives the same cases on every run. Override with `SEED=7 RUNS=5000 npx mocha -t 0 FILE`. */
export const RUN_PARAMETERS = { seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 30) };

/** Generates text that consists mostly of `pieces`, to get past a parser's first check, and partly of random data. */
export const buildTextArbitrary = (...pieces) =>
  fc
    .array(fc.oneof({ weight: 4, arbitrary: fc.constantFrom(...pieces) }, fc.string({ unit: 'binary', maxLength: 3 })))
    .map((parts) => parts.join(''));
