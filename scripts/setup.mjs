// Lets `npm test` and `npm run demo` work in a fresh clone: installs missing dependencies, then builds.
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';

const readJson = (path) => JSON.parse(readFileSync(path, 'utf8'));
const { packages } = readJson('package-lock.json');

function isInstalled(name) {
  const directory = `node_modules/${name}`;
  return (
    existsSync(`${directory}/package.json`) &&
    readJson(`${directory}/package.json`).version === packages[directory].version
  );
}

if (!Object.keys({ ...packages[''].dependencies, ...packages[''].devDependencies }).every(isInstalled)) {
  console.error('Installing dependencies...');
  const { status } = spawnSync('npm', ['ci', '--include=dev', '--ignore-scripts'], { stdio: ['ignore', 2, 2] });
  if (status !== 0) process.exit(status ?? 1);
}
await import('./build.mjs');
