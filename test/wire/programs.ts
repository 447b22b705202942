import { existsSync } from 'node:fs';
import { mkdir, readdir, rename } from 'node:fs/promises';
import { join } from 'node:path';
import { createCondaForgeSource } from '../../src/sandbox/programs/conda.ts';
import { getCacheDirectory } from '../../src/sandbox/programs/find.ts';
import type { ProgramSource } from '../../src/sandbox/programs/source.ts';
import { Workspace } from '../../src/sandbox/workspace.ts';

/** The plugins in Debian stable do not support `disableContainerInterface`, which NADs set by default. */
const DEBIAN_TESTING =
  'deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] http://deb.debian.org/debian testing main\n';

/** A source that unpacks the packages that `apt-get` downloads with `aptArgs`. Needs no root, and installs nothing. */
const createAptSource = (directory: string, aptArgs: string[], sourceList?: string): ProgramSource => ({
  label: 'apt',
  directoryName: directory,
  async install(prefix, staging, { env, onProgress }) {
    onProgress(`Unpacking ${directory} with apt`);
    const archives = staging.path('archives');
    for (const dir of ['lists', 'archives']) await mkdir(staging.path(`${dir}/partial`), { recursive: true });
    const options = [`Dir::State::Lists=${staging.path('lists')}`, `Dir::Cache=${staging.dir}`, 'Debug::NoLocking=1'];
    options.push(`Dir::Cache::Archives=${archives}`);
    if (sourceList) {
      options.push(`Dir::Etc::SourceList=${staging.write('sources.list', sourceList)}`, 'Dir::Etc::SourceParts=-');
    }
    for (const args of [['update'], aptArgs]) {
      await staging.run('apt-get', [...options.flatMap((option) => ['-o', option]), ...args], { env, cwd: archives });
    }
    for (const file of await readdir(archives)) {
      if (file.endsWith('.deb')) await staging.run('dpkg-deb', ['--extract', join(archives, file), prefix], { env });
    }
  },
});

/** Installs `source` into the cache atomically, unless it is already there, and returns its directory. */
async function installSource(source: ProgramSource) {
  const cache = getCacheDirectory(process.env);
  const target = join(cache, source.directoryName);
  if (existsSync(target)) return target;
  await mkdir(cache, { recursive: true });
  const staging = new Workspace(cache);
  try {
    await source.install(staging.path('prefix'), staging, { env: process.env, onProgress: console.error });
    await rename(staging.path('prefix'), target).catch((error: unknown) => {
      if (!existsSync(target)) throw error;
    });
    return target;
  } finally {
    await staging.close();
  }
}

/** Returns a root directory with the kernel, its modules, busybox, iproute2, and any libraries that the host lacks. */
export const installKernel = () =>
  installSource(
    createAptSource('deb-user-mode-linux', [
      ...['install', '--yes', '--download-only', '--reinstall', '--no-install-recommends'],
      ...['user-mode-linux', 'busybox-static', 'iproute2'],
    ]),
  );

/** Each function returns a directory for `CNI_PATH`. */
export const PLUGINS = {
  old: async () => join(await installSource(createCondaForgeSource(['cni-plugins=1.3'])), 'lib/cni'),
  current: async () =>
    join(
      await installSource(
        createAptSource('deb-cni-plugins', ['download', 'containernetworking-plugins'], DEBIAN_TESTING),
      ),
      'usr/lib/cni',
    ),
};
