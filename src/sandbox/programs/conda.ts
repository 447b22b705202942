import { rm } from 'node:fs/promises';
import { basename } from 'node:path';
import { getErrorMessage } from '../../runtime/errors.ts';
import { findExecutable, listPathDirectories } from './search.ts';
import type { ProgramSource } from './source.ts';

const INSTALLERS = ['micromamba', 'mamba', 'conda'];

export const createCondaForgeSource = (packages: readonly string[]): ProgramSource => ({
  label: 'conda-forge',
  directoryName: `conda-${packages[0]}`.replace('=', '-'),
  async install(prefix, staging, { env, onProgress, signal }, target = prefix) {
    const installers = INSTALLERS.flatMap((name) => findExecutable(name, listPathDirectories(env)) ?? []);
    // conda or mamba may be only a shell function, with the executable's path in one of these variables.
    installers.push(...[env.MAMBA_EXE, env.CONDA_EXE].flatMap((path) => path || []));
    const failures: string[] = [];
    for (const installer of new Set(installers)) {
      onProgress(`Installing ${packages.join(', ')} from conda-forge with ${installer}`);
      const args = ['create', '--yes', '--prefix', prefix, '--override-channels', '--channel', 'conda-forge'];
      // Package scripts contain their interpreter's absolute path. conda itself has no --relocate-prefix.
      if (basename(installer) !== 'conda') args.push('--relocate-prefix', target);
      try {
        await rm(prefix, { recursive: true, force: true });
        await staging.run(installer, [...args, ...packages], { env }, signal);
        return;
      } catch (error) {
        signal?.throwIfAborted();
        failures.push(getErrorMessage(error));
      }
    }
    throw new Error(failures.join('\n') || `none of ${INSTALLERS.join(', ')} is on PATH`);
  },
});
