// Generates the derived files: the CRD from the monitor's schema, the version from package.json, and the Helm chart's
// copies of the kustomize base and of the configuration keys.
import { writeFileSync } from 'node:fs';
import { resolveAssetPath } from '../../src/runtime/assets.ts';
import { generateChartFiles, generateSourceFiles } from './files.ts';

// The chart copies the base, so the base is written first.
for (const generate of [generateSourceFiles, generateChartFiles]) {
  for (const [path, text] of Object.entries(generate())) writeFileSync(resolveAssetPath(path), text);
}
