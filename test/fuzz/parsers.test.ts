import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';

const { FUZZ_SECONDS = '0' } = process.env;
/** The time in addition to `FUZZ_SECONDS` after which a case counts as hung. */
const TIMEOUT_MARGIN_MS = 300_000;

describe('a mutated file is processed or rejected, with a heap of 512 MiB', () => {
  for (const target of ['export-xml', 'export-json', 'export-archive', 'snapshot-1', 'snapshot-2']) {
    it(target, async () => {
      // After a failure, the directory is kept with the file of the failing case.
      const directory = mkdtempSync(join(tmpdir(), `fuzz-${target}-`));
      const { stdout } = await promisify(execFile)(
        process.execPath,
        ['--max-old-space-size=512', join(import.meta.dirname, 'run-target.ts'), target, directory],
        { timeout: 1000 * Number(FUZZ_SECONDS) + TIMEOUT_MARGIN_MS },
      );
      rmSync(directory, { recursive: true });
      const { caseCount, loadedCount } = JSON.parse(stdout);
      assert.ok(loadedCount > 0 && loadedCount < caseCount, `${loadedCount} of ${caseCount} files were loaded`);
      if (Number(FUZZ_SECONDS)) process.stdout.write(`${target}: ${caseCount} cases, ${loadedCount} loaded\n`);
    }).timeout(0);
  }
});
