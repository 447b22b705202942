// Usage: run-target.ts TARGET DIRECTORY. Exits with 1 at the first failing case, and leaves its file in DIRECTORY.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ExitError, UsageError } from '../../src/runtime/errors.ts';
import { Random } from '../soak/random.ts';

/** CPU time, unlike elapsed time, does not depend on the machine's load. */
const MAX_CASE_CPU_MS = 10_000;

const [targetName, directory] = process.argv.slice(2);
const { SEED = '1', FUZZ_SECONDS, RUNS = '30' } = process.env;
const { TARGETS } = await import(targetName.startsWith('export') ? './export-targets.ts' : './snapshot-targets.ts');
const { fileName, createContent, loadFile, runCommands } = TARGETS[targetName];
const path = join(directory, fileName);

/** Returns a rejection handler that rethrows every error that is not an `expectedClass`. */
const ignoreErrorsOf = (expectedClass) => (error: unknown) => {
  if (!(error instanceof expectedClass)) throw error;
};

const deadline = performance.now() + 1000 * Number(FUZZ_SECONDS);
const counts = { caseCount: 0, loadedCount: 0 };
while (FUZZ_SECONDS ? performance.now() < deadline : counts.caseCount < Number(RUNS)) {
  const seed = `${SEED} ${targetName} ${counts.caseCount++}`;
  writeFileSync(path, createContent(new Random(seed)));
  const startUsage = process.cpuUsage();
  try {
    const content = await loadFile(path).catch(ignoreErrorsOf(UsageError));
    if (content) {
      counts.loadedCount++;
      await runCommands(content).catch(ignoreErrorsOf(ExitError));
    }
    const cpuMs = process.cpuUsage(startUsage).user / 1000;
    assert.ok(cpuMs < MAX_CASE_CPU_MS, `took ${cpuMs} ms of CPU time`);
  } catch (cause) {
    throw new Error(`The case "${seed}" failed.`, { cause });
  }
}
process.stdout.write(JSON.stringify(counts));
