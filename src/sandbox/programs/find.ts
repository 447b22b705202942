import { existsSync } from 'node:fs';
import { mkdir, rename } from 'node:fs/promises';
import { homedir } from 'node:os';
import { dirname, isAbsolute, join } from 'node:path';
import { getErrorMessage, RejectedError } from '../../runtime/errors.ts';
import { Workspace } from '../workspace.ts';
import { createCondaForgeSource } from './conda.ts';
import { createDebianSource } from './debian.ts';
import { envtestSource } from './envtest.ts';
import { findExecutable, listPathDirectories } from './search.ts';
import type { InstallContext, ProgramSource } from './source.ts';

const kubernetesSource = createCondaForgeSource(['kubernetes-server', 'kubernetes-client', 'etcd']);

const SOURCES = {
  etcd: [kubernetesSource, envtestSource],
  'kube-apiserver': [kubernetesSource, envtestSource],
  kubectl: [kubernetesSource, envtestSource],
  'kube-controller-manager': [kubernetesSource],
  'kube-scheduler': [kubernetesSource],
  kubelet: [createCondaForgeSource(['kubernetes-node'])],
  containerd: [createDebianSource(['containerd'])],
  runc: [createDebianSource(['runc'])],
  'ansible-playbook': [createCondaForgeSource(['ansible'])],
  tofu: [createCondaForgeSource(['opentofu'])],
  // conda-forge's prometheus package contains only the server. Newer Debian releases package promtool separately.
  promtool: [createDebianSource(['promtool', 'prometheus'])],
  actionlint: [createCondaForgeSource(['actionlint'])],
  helm: [createCondaForgeSource(['kubernetes-helm'])],
  kustomize: [createCondaForgeSource(['kustomize'])],
  syft: [createCondaForgeSource(['syft'])],
  // The Node version of the container image.
  node: [createCondaForgeSource(['nodejs=26'])],
} satisfies Record<string, ProgramSource[]>;

export type Program = keyof typeof SOURCES;
export type FindOptions = Partial<InstallContext>;

/** These must match the API server's version, so its directory is searched before `PATH`. */
const VERSION_MATCHED_PROGRAMS: Program[] = ['kubectl', 'kube-controller-manager', 'kube-scheduler'];

export function getCacheDirectory({ XDG_CACHE_HOME, HOME }: NodeJS.ProcessEnv): string {
  const root = XDG_CACHE_HOME && isAbsolute(XDG_CACHE_HOME) ? XDG_CACHE_HOME : join(HOME || homedir(), '.cache');
  return join(root, 'vmm-lite');
}

/** Returns the path of `name` in `KUBEBUILDER_ASSETS`, on `PATH` or in the cache, installing it there if necessary. */
export async function findProgram(name: Program, options: FindOptions = {}): Promise<string> {
  const context = { env: process.env, onProgress: () => {}, ...options };
  const { env, signal } = context;
  const cacheDirectory = getCacheDirectory(env);
  const apiServerDirectory = VERSION_MATCHED_PROGRAMS.includes(name)
    ? dirname(await findProgram('kube-apiserver', options))
    : undefined;
  const cachedDirectories = SOURCES[name].map(({ directoryName: directory }) => join(cacheDirectory, directory, 'bin'));
  // The Node on PATH may be any version.
  const searchDirectories =
    name === 'node' ? [] : [env.KUBEBUILDER_ASSETS, apiServerDirectory, ...listPathDirectories(env)];
  const executablePath = findExecutable(name, [...searchDirectories, ...cachedDirectories]);
  if (executablePath) return executablePath;

  const failures: string[] = [];
  for (const source of SOURCES[name]) {
    try {
      return await installProgram(name, source, cacheDirectory, context);
    } catch (error) {
      signal?.throwIfAborted();
      failures.push(`- from ${source.label}: ${getErrorMessage(error)}`);
    }
  }
  throw new RejectedError(
    [
      `${name} is neither in KUBEBUILDER_ASSETS nor on PATH, and could not be installed into ${cacheDirectory}`,
      ...failures,
      `Install ${name} and put it on PATH, or provide what is missing above and try again.`,
    ].join('\n'),
  );
}

/** Installs into a temporary directory and renames it, so that a concurrent run never sees a partial installation. */
async function installProgram(
  name: Program,
  source: ProgramSource,
  cacheDirectory: string,
  context: InstallContext,
): Promise<string> {
  await mkdir(cacheDirectory, { recursive: true });
  const staging = new Workspace(cacheDirectory);
  const [prefix, target] = [staging.path('prefix'), join(cacheDirectory, source.directoryName)];
  const containsProgram = (directory: string): boolean => findExecutable(name, [join(directory, 'bin')]) !== undefined;
  try {
    await source.install(prefix, staging, context, target);
    if (!containsProgram(prefix)) throw new Error(`the installed files do not include ${name}`);
    if (existsSync(target) && !containsProgram(target)) await rename(target, staging.path('damaged'));
    await rename(prefix, target).catch((error: unknown) => {
      if (!containsProgram(target)) throw error;
    });
    return join(target, 'bin', name);
  } finally {
    await staging.close();
  }
}
