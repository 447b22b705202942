// Prints a CycloneDX SBOM of the packages in a build directory: the first argument, or dist/ by default.
import { execFileSync } from 'node:child_process';
import manifest from '../package.json' with { type: 'json' };
import { findProgram } from '../src/sandbox/programs/find.ts';

const [buildDirectory = 'dist'] = process.argv.slice(2);
const source = [`dir:${buildDirectory}`, '--source-name', manifest.name, '--source-version', manifest.version];
const args = ['--override-default-catalogers', 'javascript-package-cataloger', '--output', 'cyclonedx-json', '--quiet'];
execFileSync(await findProgram('syft', { onProgress: console.error }), ['scan', ...source, ...args], {
  env: { ...process.env, SYFT_CHECK_FOR_APP_UPDATE: 'false', SYFT_FILE_METADATA_SELECTION: 'none' },
  stdio: 'inherit',
});
