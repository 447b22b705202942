import type { OutgoingHttpHeaders } from 'node:http';
import type { ConnectionTarget, KubeconfigUser } from '../kubeconfig/entries.ts';
import { readPem, readReferencedFile, createKubeconfigError } from '../kubeconfig/file.ts';
import { formatBearerHeader, type CredentialProvider, type ClientCredentials } from './credential-provider.ts';

const MIGRATION_ADVICE = new Map([
  ['gcp', 'Install gke-gcloud-auth-plugin, and run "gcloud container clusters get-credentials" again'],
  ['azure', 'Install kubelogin, and run "kubelogin convert-kubeconfig"'],
]);

function validateAuthProvider({ 'auth-provider': provider, exec, name, file }: ConnectionTarget['user']): void {
  if (exec || !provider || provider.name === 'oidc') return;
  const advice = MIGRATION_ADVICE.get(provider.name) ?? 'Only oidc is supported';
  throw createKubeconfigError(
    file,
    `the auth-provider ${provider.name} of "${name}" is not supported, as in kubectl. ${advice}`,
  );
}

/** Returns the credentials in the `user` entry. Referenced files are re-read on every call, because they rotate. */
export function readStaticCredentials(user: ConnectionTarget['user']): ClientCredentials {
  validateAuthProvider(user);
  const { username, password = '' } = user;
  const basicAuthHeader = username && `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`;
  const cert = readPem(user, 'client-certificate');
  return {
    authorization: formatBearerHeader(readToken(user)) ?? basicAuthHeader,
    cert,
    key: cert && readPem(user, 'client-key'),
  };
}

function readToken(user: ConnectionTarget['user']): string | undefined {
  try {
    return (user.tokenFile && readReferencedFile(user, 'tokenFile', user.tokenFile).trim()) || user.token;
  } catch (error) {
    if (user.token) return user.token;
    throw error;
  }
}

/** Providers are imported on demand to keep the daemon's startup fast. */
export async function createCredentialProvider(
  target: ConnectionTarget,
  env: NodeJS.ProcessEnv,
): Promise<CredentialProvider | undefined> {
  const { exec, 'auth-provider': provider } = target.user;
  if (exec) return new (await import('./exec-plugin.ts')).ExecPlugin(exec, target, env);
  return provider && new (await import('./oidc.ts')).OidcProvider(target.user, env);
}

export function buildImpersonationHeaders(user: KubeconfigUser): OutgoingHttpHeaders {
  const extra = Object.entries(user['as-user-extra'] ?? {});
  const headers: [string, string | string[] | undefined][] = [
    ['User', user.as],
    ['Uid', user['as-uid']],
    ['Group', user['as-groups']],
    ...extra.map(([key, values]): [string, string[] | undefined] => [`Extra-${encodeURIComponent(key)}`, values]),
  ];
  // Node encodes headers as Latin-1, but the API server decodes them as UTF-8.
  const encodeHeaderValue = (value: string): string => Buffer.from(value).toString('latin1');
  return Object.fromEntries(
    headers.flatMap(([name, value]) =>
      value?.length ? [[`Impersonate-${name}`, [value].flat().map(encodeHeaderValue)]] : [],
    ),
  );
}
