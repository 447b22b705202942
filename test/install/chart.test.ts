import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { generateChartFiles, generateSourceFiles } from '../../scripts/chart/files.ts';
import { resolveAssetPath } from '../../src/runtime/assets.ts';

describe('the CRD, the Dockerfile, the base and the Helm chart', () => {
  it("are up to date with the monitor's schema, the version, the base's objects and the configuration keys", () => {
    const staleFiles = Object.entries({ ...generateSourceFiles(), ...generateChartFiles() })
      .filter(([name, text]) => readFileSync(resolveAssetPath(name), 'utf8') !== text)
      .map(([name]) => name);
    assert.deepEqual(staleFiles, [], `Out of date: ${staleFiles.join(', ')}. Run: npm run chart`);
  });
});
