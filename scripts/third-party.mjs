import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

const PACKAGE_DIRECTORY = /^.*node_modules\/(@[^/]+\/)?[^/]+/;
const LICENCE_FILE = /^(licen[cs]e|copying|notice|copyright)/i;

/** Returns the directories of the packages that contribute code to the bundle, from esbuild's metafile. */
export function listBundledPackages({ outputs }) {
  const inputs = Object.values(outputs).flatMap((output) => Object.entries(output.inputs));
  return new Set(
    inputs.flatMap(([path, { bytesInOutput }]) => (bytesInOutput && PACKAGE_DIRECTORY.exec(path)?.[0]) || []),
  );
}

/** Copies each package's licence, and its package.json, from which scanners identify the bundled packages. */
export function writeThirdParty(packageDirectories, outputDirectory) {
  for (const directory of packageDirectories) {
    const { name, version } = JSON.parse(readFileSync(join(directory, 'package.json'), 'utf8'));
    const files = readdirSync(directory);
    const licences = files.filter((file) => LICENCE_FILE.test(file));
    // A few packages have their licence at the end of the README.
    const notices = licences.length > 0 ? licences : files.filter((file) => /^readme/i.test(file));
    for (const file of ['package.json', ...notices])
      cpSync(join(directory, file), join(outputDirectory, `${name}@${version}`, file), { recursive: true });
  }
}
