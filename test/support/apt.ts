import { execFileSync } from 'node:child_process';

/** Installs programs that depend on too many shared libraries and files to be unpacked into a cache directory. */
export function installWithApt(...packages: string[]) {
  if (process.getuid?.() !== 0) throw new Error(`Run first: sudo apt-get install ${packages.join(' ')}`);
  const options = { stdio: 'inherit', env: { ...process.env, DEBIAN_FRONTEND: 'noninteractive' } } as const;
  execFileSync('apt-get', ['update', '-qq'], options);
  execFileSync('apt-get', ['install', '-y', '-qq', '--no-install-recommends', ...packages], options);
}
