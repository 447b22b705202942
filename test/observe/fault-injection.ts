import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { mock } from 'node:test';
import { buildMitResponse, buildErrorResponse } from '../../src/sandbox/apic/response.ts';
import type { E2eFixture } from '../support/e2e-fixture.ts';

export interface CommandOutcome {
  exit: unknown;
  stdout: string;
  stderr: string;
}

const STATUS_BY_FAULT = { empty: 404, denied: 403, failed: 500 };
export type ReadFault = keyof typeof STATUS_BY_FAULT;

const PAGINATION_PARAMETERS = ['limit', 'continue', 'page', 'page-size', 'order-by'];

/** Omits pagination parameters, so that all pages of a list have the same name. */
const formatReadName = ({ path, query = {} }: { path: string; query?: object }) =>
  [
    path,
    ...Object.entries(query).flatMap(([key, value]) => (PAGINATION_PARAMETERS.includes(key) ? [] : `${key}=${value}`)),
  ].join(' ');

/**
 * Runs commands in this process, with a fault injected into at most one read per run. That read goes to the servers,
 * which inject the fault. Responses to all other reads are cached, because about a thousand runs must be fast.
 */
export class FaultInjectingRunner {
  /** The names of the reads in the last run. */
  readonly recordedReads = new Set<string>();
  readonly #cachedResponses = new Map<string, Promise<unknown>>();
  readonly #access;
  readonly fixture: E2eFixture;

  constructor(fixture: E2eFixture) {
    this.fixture = fixture;
    this.#access = { config: fixture.site.writeInput({}, 'faulty.yaml'), kubeconfig: fixture.kubeconfig };
  }

  /** For `report`, `stdout` is the page's view model as JSON. */
  async run(args: string[], faultyRead?: string, fault: ReadFault = 'empty'): Promise<CommandOutcome> {
    // The program imports its commands dynamically, and only another dynamic import gets the same module instances.
    const { runProgram } = await import('../../src/commands/program.ts');
    const { runInSession } = await import('../../src/cli/session.ts');
    const { buildReportView } = await import('../../src/commands/report/report.ts');
    await this.#installInterceptors(faultyRead, fault);
    const outcome = { exit: 0 as unknown, stdout: '', stderr: '' };
    const appendStdout = (text: string) => Boolean((outcome.stdout += text));
    mock.method(process.stdout, 'write', appendStdout);
    mock.method(console, 'error', (text: string) => (outcome.stderr += `${text}\n`));
    const { config, kubeconfig } = this.#access;
    try {
      if (args[0] !== 'report') await runProgram([...args, '--config', config, '--kubeconfig', kubeconfig]);
      else
        await runInSession(
          this.#access,
          async (source) => void appendStdout(JSON.stringify(await buildReportView(source))),
        );
      outcome.exit = process.exitCode ?? 0;
    } finally {
      mock.reset();
      process.exitCode = this.fixture.gateway.fault = this.fixture.apic.fault = undefined;
    }
    return { ...outcome, stdout: outcome.stdout.replace(/\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:[\d.]+Z)?/g, 'TIME') };
  }

  async #installInterceptors(faultyRead: string | undefined, fault: ReadFault) {
    const { KubeTransport } = await import('../../src/cluster/access/transport.ts');
    const { KeyLogin } = await import('../../src/apic/key-login.ts');
    const [{ sendRequest: exchange }, { send }] = [KubeTransport.prototype, KeyLogin.prototype];
    const getResponse = (request: { path: string }, sendRequest: () => Promise<unknown>) => {
      const key = JSON.stringify({ ...request, signal: undefined });
      this.recordedReads.add(formatReadName(request));
      if (formatReadName(request) === faultyRead) return sendRequest();
      return this.#cachedResponses.getOrInsertComputed(key, () => sendRequest());
    };
    this.recordedReads.clear();
    mock.method(KubeTransport.prototype, 'sendRequest', async function (request, consume) {
      return consume(Readable.from([await getResponse(request, () => exchange.call(this, request, buffer))]));
    });
    mock.method(KeyLogin.prototype, 'send', function (host, request) {
      return getResponse(request, () => send.call(this, host, request));
    });

    const isFaultyRead = (url: string) => {
      const { pathname, searchParams } = new URL(url, 'https://server');
      return (
        formatReadName({ path: decodeURIComponent(pathname), query: Object.fromEntries(searchParams) }) === faultyRead
      );
    };
    const status = STATUS_BY_FAULT[fault];
    this.fixture.gateway.fault = (_, url, incoming) => {
      if (!isFaultyRead(url)) return undefined;
      if (fault !== 'empty' || !url.includes('limit=')) return status;
      incoming.url = `${url.replace(/labelSelector=[^&]*&?/, '')}&labelSelector=no-such-label`;
    };
    this.fixture.apic.fault = (url) => {
      if (!isFaultyRead(url)) return undefined;
      return fault === 'empty'
        ? { body: buildMitResponse() }
        : { status, body: buildErrorResponse(status, 'injected') };
    };
  }
}
