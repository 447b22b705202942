import { existsSync, readFileSync } from 'node:fs';
import { isIPv6 } from 'node:net';
import { homedir } from 'node:os';
import { delimiter, join, resolve } from 'node:path';
import type * as z from 'zod/mini';
import { INSTALL_NAMESPACE } from '../../model/settings.ts';
import { UsageError } from '../../runtime/errors.ts';
import {
  KubeconfigCluster,
  KubeconfigContext,
  type KubeconfigFile,
  type EntryLocation,
  type ConnectionTarget,
  KubeconfigUser,
} from './kubeconfig/entries.ts';
import { validateEntry, readKubeconfig, createKubeconfigError } from './kubeconfig/file.ts';

export interface ClusterAccess {
  kubeconfig?: string;
  context?: string;
}

const SERVICE_ACCOUNT_DIRECTORY = '/var/run/secrets/kubernetes.io/serviceaccount';

type LoadedFiles = (KubeconfigFile & { file: string })[];

/**
 * Uses kubectl's search order: `--kubeconfig`, the files in `KUBECONFIG`, `~/.kube/config`, the pod's service account.
 * client-node's loader rejects many files that kubectl accepts, and drops keys such as `as-groups` and `tokenFile`.
 */
export function loadKubeconfig(
  access: ClusterAccess,
  env: NodeJS.ProcessEnv,
  serviceAccountDirectory = SERVICE_ACCOUNT_DIRECTORY,
): ConnectionTarget {
  const defaultPaths = env.KUBECONFIG
    ? env.KUBECONFIG.split(delimiter)
    : [join(env.HOME ?? homedir(), '.kube', 'config')];
  const paths = access.kubeconfig ? [access.kubeconfig] : defaultPaths.filter((path) => existsSync(path));
  const files = paths.map((path) => ({ ...readKubeconfig(path), file: resolve(path) }));
  const name = access.context || files.map((file) => file['current-context']).find(Boolean);
  const inClusterTarget = name ? undefined : loadInClusterTarget(env, serviceAccountDirectory);
  if (inClusterTarget) return inClusterTarget;
  if (files.length === 0)
    throw new UsageError(`No kubeconfig at ${defaultPaths.join(' or ')}. Log in to the cluster, or pass --kubeconfig.`);

  const context = name === undefined ? undefined : findEntry(files, 'context', name, KubeconfigContext);
  const cluster = context && findEntry(files, 'cluster', context.cluster, KubeconfigCluster);
  if (!cluster) {
    const contextNames =
      files.flatMap(({ contexts = [] }) => contexts.flatMap((entry) => entry?.name ?? [])).join(', ') || 'none';
    const missingEntry = name ? `${context ? 'cluster for the ' : ''}context "${name}"` : 'current context';
    throw new UsageError(
      `The kubeconfig has no ${missingEntry}. Choose one with --context; available contexts: ${contextNames}.`,
    );
  }
  const user = findEntry(files, 'user', context.user, KubeconfigUser) ?? { name: '', file: context.file };
  return { context: name, namespace: context.namespace ?? 'default', server: parseServerUrl(cluster), cluster, user };
}

/** The first file that defines `name` takes precedence. */
function findEntry<T>(
  files: LoadedFiles,
  kind: 'cluster' | 'user' | 'context',
  name: string | undefined,
  schema: z.ZodMiniType<T>,
): (T & EntryLocation) | undefined {
  for (const { file, ...lists } of files) {
    const entry = lists[`${kind}s`]?.find((entry) => entry && entry.name === name);
    if (entry) return { ...validateEntry(schema, entry[kind], file, `the ${kind} "${name}"`), name: name ?? '', file };
  }
  return undefined;
}

function parseServerUrl({ server = '', file, name }: ConnectionTarget['cluster']): URL {
  const url = server.includes('://') ? server : `http://${server}`;
  if (/^https?:/i.test(url) && URL.canParse(url)) return new URL(url);
  throw createKubeconfigError(
    file,
    `the server of the cluster "${name}" is ${server ? 'not an HTTP or HTTPS URL' : 'empty'}`,
  );
}

function loadInClusterTarget(env: NodeJS.ProcessEnv, directory: string): ConnectionTarget | undefined {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port = '443' } = env;
  const location = { name: "the pod's service account", file: join(directory, 'token') };
  if (!host || !existsSync(location.file)) return undefined;
  return {
    context: undefined,
    namespace: readNamespaceFile(directory) ?? 'default',
    server: new URL(`https://${isIPv6(host) ? `[${host}]` : host}:${port}`),
    cluster: { ...location, 'certificate-authority': 'ca.crt' },
    user: { ...location, tokenFile: 'token' },
  };
}

function readNamespaceFile(directory: string): string | undefined {
  const file = join(directory, 'namespace');
  return existsSync(file) ? readFileSync(file, 'utf8').trim() : undefined;
}

/** Returns the pod's namespace or, outside a pod, the installation namespace. */
export const getOwnNamespace = (env: NodeJS.ProcessEnv): string =>
  env.POD_NAMESPACE || readNamespaceFile(SERVICE_ACCOUNT_DIRECTORY) || INSTALL_NAMESPACE;
