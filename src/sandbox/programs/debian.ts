import { mkdir, readdir, rename } from 'node:fs/promises';
import { join } from 'node:path';
import { findExecutable, listPathDirectories } from './search.ts';
import type { ProgramSource } from './source.ts';

/** Unpacks the first of `names` that the system's apt sources provide, without root and without installing it. */
export const createDebianSource = (names: readonly string[]): ProgramSource => ({
  label: "the system's apt sources",
  directoryName: `deb-${names[0]}`,
  async install(prefix, staging, { env, onProgress, signal }) {
    if (!findExecutable('apt-get', listPathDirectories(env))) throw new Error('apt-get is not on PATH');
    onProgress(`Unpacking ${names[0]} from the system's apt sources`);
    const runProgram = (program: string, ...args: string[]): Promise<string> =>
      staging.run(program, args, { env, cwd: staging.dir }, signal);
    await mkdir(staging.path('lists/partial'), { recursive: true });
    const privateStateArgs = ['-o', `Dir::State::Lists=${staging.path('lists')}`, '-o', `Dir::Cache=${staging.dir}`];
    await runProgram('apt-get', ...privateStateArgs, 'update');
    const availableNames = await Promise.all(
      names.map((name) => runProgram('apt-cache', ...privateStateArgs, 'pkgnames', name)),
    );
    const name = names.find((name, index) => availableNames[index]?.split('\n').includes(name));
    if (!name) throw new Error(`none of the packages ${names.join(', ')} is available`);
    await runProgram('apt-get', ...privateStateArgs, 'download', name);
    const archives = (await readdir(staging.dir)).filter((file) => file.endsWith('.deb'));
    await runProgram('dpkg-deb', '--extract', ...archives, 'root');
    await rename(join(staging.dir, 'root', 'usr'), prefix);
  },
});
