import { type ChildProcess, spawn } from 'node:child_process';

export interface ChildOptions {
  env?: NodeJS.ProcessEnv;
  cwd?: string;
  /** Written to stdin, which is then closed. */
  input?: string;
}

/** The limit per stream, so that a long-running server does not exhaust memory. */
const MAX_OUTPUT_LENGTH = 8_000_000;

const appendBounded = (output: string, chunk: string): string =>
  output.length > MAX_OUTPUT_LENGTH ? output.slice(-MAX_OUTPUT_LENGTH / 2) + chunk : output + chunk;

/** A child process in its own process group: Ctrl-C does not reach it, and stopping it also stops its descendants. */
export class Child {
  stdout = '';
  stderr = '';
  /** stdout and stderr, interleaved in arrival order. */
  log = '';
  /** The exit code or signal name, once the process has exited. */
  exit: number | string | undefined;
  readonly exited: Promise<number | string>;
  readonly process: ChildProcess;

  constructor(program: string, args: readonly string[], { env, cwd, input }: ChildOptions = {}) {
    const child = spawn(program, args, { env, cwd, detached: true });
    this.process = child;
    for (const stream of ['stdout', 'stderr'] as const) {
      child[stream].setEncoding('utf8').on('data', (chunk: string) => {
        this[stream] = appendBounded(this[stream], chunk);
        this.log = appendBounded(this.log, chunk);
      });
    }
    // A process may exit without reading stdin.
    child.stdin.on('error', () => {}).end(input);
    child.on('error', (error) => (this.log += `${error.message}\n`));
    this.exited = new Promise((resolve) =>
      child.on('close', (code, signal) => resolve((this.exit = code ?? signal ?? 'unknown'))),
    );
  }

  getLogTail(lineCount = 10): string {
    return this.log.trimEnd().split('\n').slice(-lineCount).join('\n');
  }

  signal(name: NodeJS.Signals): void {
    if (this.exit !== undefined || this.process.pid === undefined) return;
    try {
      process.kill(-this.process.pid, name);
    } catch (error) {
      // The process has just exited. macOS returns EPERM for a group of zombies.
      if (!['ESRCH', 'EPERM'].includes((error as NodeJS.ErrnoException).code ?? '')) throw error;
    }
  }

  stop(signal: NodeJS.Signals = 'SIGKILL'): Promise<number | string> {
    this.signal(signal);
    return this.exited;
  }
}
