import { readFileSync } from 'node:fs';
import { resolveAssetPath } from '../runtime/assets.ts';

const readSample = (name: string): string => readFileSync(resolveAssetPath(`samples/${name}`), 'utf8');

/** An input file, followed by the bridge options as comments. */
export function buildSampleInput(): string {
  const options = readSample('bridge-options.yaml').trimEnd().replace(/^/gm, '# ');
  return `${readSample('input.yaml')}\n# ---- bridge-options.yaml, a file of its own ----\n${options}\n`;
}
