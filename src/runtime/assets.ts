import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

/** Resolves a file in `manifests/` or `samples/`, which are next to the bundle, or two directories above this source file. */
export function resolveAssetPath(relativePath: string): string {
  const bundledPath = fileURLToPath(new URL(relativePath, import.meta.url));
  return existsSync(bundledPath) ? bundledPath : fileURLToPath(new URL(`../../${relativePath}`, import.meta.url));
}
