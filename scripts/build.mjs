// Bundles the program into dist/, which requires only Node to run. --for-image excludes the demo's sandbox.
import { cpSync, existsSync, rmSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { build } from 'esbuild';
import manifest from '../package.json' with { type: 'json' };
import { listBundledPackages, writeThirdParty } from './third-party.mjs';

const { 'for-image': isForImage } = parseArgs({ options: { 'for-image': { type: 'boolean' } }, strict: false }).values;

const excludeDemoPlugin = {
  name: 'without-demo',
  setup: (bundle) => bundle.onResolve({ filter: /^\.\/demo\.ts$/ }, () => ({ path: resolve('scripts/no-demo.ts') })),
};

rmSync('dist', { recursive: true, force: true });
const { metafile } = await build({
  entryPoints: { 'vmm-lite': 'src/commands/main.ts' },
  outdir: 'dist',
  bundle: true,
  // Each command loads only its own code.
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node26',
  // The CommonJS dependencies call require() for Node's built-in modules.
  banner: {
    js: "import { createRequire as __createRequire } from 'node:module'; const require = __createRequire(import.meta.url);",
  },
  // An optional dependency of `debug` that is installed only with the development dependencies.
  external: ['supports-color'],
  plugins: isForImage ? [excludeDemoPlugin] : [],
  // Minified because Node keeps the source in memory. Identifiers and line breaks are preserved for stack traces.
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 160,
  legalComments: 'linked',
  logLevel: 'warning',
  metafile: true,
});

const sources = Object.keys(metafile.inputs);
const sandboxSource = sources.find((path) => path.startsWith('src/sandbox/'));
if (isForImage && sandboxSource)
  throw new Error(`${sandboxSource} would be in the image. Only the demo may import the sandbox.`);

writeThirdParty(listBundledPackages(metafile), 'dist/third-party');
const { name, version, description, type, license } = manifest;
writeFileSync('dist/package.json', `${JSON.stringify({ name, version, description, type, license }, null, 2)}\n`);
for (const directory of ['manifests', 'samples', 'web'].filter((name) => existsSync(name)))
  cpSync(directory, `dist/${directory}`, {
    recursive: true,
    dereference: true,
    filter: (path) => path !== 'manifests/chart',
  });
