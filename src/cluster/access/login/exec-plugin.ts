import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { basename } from 'node:path';
import { text } from 'node:stream/consumers';
import { isatty } from 'node:tty';
import * as z from 'zod/mini';
import { parseJsonObject } from '../../../model/json.ts';
import { getErrorMessage, RejectedError } from '../../../runtime/errors.ts';
import type { ExecConfig, ConnectionTarget } from '../kubeconfig/entries.ts';
import { resolveEntryPath, readPem } from '../kubeconfig/file.ts';
import { formatBearerHeader, type CredentialProvider, type ClientCredentials } from './credential-provider.ts';

/** Long enough for an interactive login in a browser. */
const TIMEOUT_MINUTES = 5;
const EXTENSION = 'client.authentication.k8s.io/exec';

const nullishString = z.nullish(z.string());
const ExecCredential = z.object({
  status: z.object({
    token: nullishString,
    clientCertificateData: nullishString,
    clientKeyData: nullishString,
    expirationTimestamp: nullishString,
  }),
});

/**
 * Runs an exec credential plugin as kubectl does. client-node's runner hides the plugin's prompts, attaches no
 * terminal, cannot kill it, and runs it for every request unless the credential has an expiration time.
 */
export class ExecPlugin implements CredentialProvider {
  #cached: { credentials: ClientCredentials; expiresAt: number } | undefined;
  readonly exec: ExecConfig;
  readonly target: ConnectionTarget;
  readonly env: NodeJS.ProcessEnv;

  constructor(exec: ExecConfig, target: ConnectionTarget, env: NodeJS.ProcessEnv) {
    this.exec = exec;
    this.target = target;
    this.env = env;
  }

  async getCredentials(signal: AbortSignal): Promise<ClientCredentials> {
    if (this.#cached && Date.now() < this.#cached.expiresAt) return this.#cached.credentials;
    const status = ExecCredential.safeParse(parseJsonObject(await this.#run(signal))).data?.status;
    const { token, clientCertificateData: cert, clientKeyData: key, expirationTimestamp } = status ?? {};
    // The message omits the plugin's output, which may contain a token.
    if (!token && !(cert && key)) throw this.#createError('printed no ExecCredential with a token or a certificate');
    const credentials = {
      ...(token && { authorization: formatBearerHeader(token) }),
      ...(cert && key && { cert, key }),
    };
    this.#cached = { credentials, expiresAt: expirationTimestamp ? Date.parse(expirationTimestamp) : Infinity };
    return credentials;
  }

  invalidateCredentials(): void {
    this.#cached = undefined;
  }

  async #run(signal: AbortSignal): Promise<string> {
    const { apiVersion, command, args = [], env = [], installHint = '', interactiveMode } = this.exec;
    const interactive = interactiveMode !== 'Never' && isatty(0);
    if (interactiveMode === 'Always' && !interactive) throw this.#createError('requires a terminal');
    const spec = { interactive, cluster: this.exec.provideClusterInfo ? this.#buildClusterInfo() : undefined };
    const child = spawn(basename(command) === command ? command : resolveEntryPath(this.target.user, command), args, {
      env: {
        ...this.env,
        ...Object.fromEntries(env.map(({ name = '', value = '' }) => [name, value])),
        KUBERNETES_EXEC_INFO: JSON.stringify({ kind: 'ExecCredential', apiVersion, spec }),
      },
      stdio: [interactive ? 'inherit' : 'ignore', 'pipe', 'inherit'],
    });
    // The plugin's child processes may keep the pipe open after it exits.
    const killPlugin = (): void => {
      child.kill('SIGKILL');
      child.stdout.destroy(new Error(`no response within ${TIMEOUT_MINUTES} minutes`));
    };
    const timer = setTimeout(killPlugin, TIMEOUT_MINUTES * 60_000);
    signal.addEventListener('abort', killPlugin);
    const [output] = await Promise.all([text(child.stdout), once(child, 'exit')])
      .catch((cause: unknown) => {
        if (child.pid === undefined)
          throw this.#createError(`cannot be run: ${getErrorMessage(cause)}\n${installHint}`.trim());
        throw new Error(`the credential plugin ${command} was stopped: ${getErrorMessage(cause)}`, { cause });
      })
      .finally(() => {
        clearTimeout(timer);
        signal.removeEventListener('abort', killPlugin);
      });
    if (child.exitCode !== 0) throw this.#createError(`exited with ${child.exitCode ?? child.signalCode}`);
    return output;
  }

  #buildClusterInfo(): object {
    const { cluster } = this.target;
    const ca = readPem(cluster, 'certificate-authority');
    return {
      server: cluster.server,
      'tls-server-name': cluster['tls-server-name'],
      'insecure-skip-tls-verify': cluster['insecure-skip-tls-verify'] || undefined,
      'certificate-authority-data': ca && Buffer.from(ca).toString('base64'),
      'proxy-url': cluster['proxy-url'],
      config: cluster.extensions?.find((entry) => entry?.name === EXTENSION)?.extension ?? null,
    };
  }

  #createError(reason: string): RejectedError {
    return new RejectedError(`the credential plugin ${this.exec.command} ${reason}`);
  }
}
