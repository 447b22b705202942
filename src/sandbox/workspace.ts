import { type ChildProcessByStdio, spawn } from 'node:child_process';
import { mkdtempSync, renameSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import type { Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Writable } from 'node:stream';
import { Child, type ChildOptions } from './child.ts';

/** Reads process group IDs from stdin. At EOF, however this process exits, kills the last list and deletes `$0`. */
const CLEANUP_SCRIPT = `
while read -r line; do groups=$line; done
for group in $groups; do kill -s KILL -- "-$group"; done
rm -rf -- "$0" || { sleep 1; rm -rf -- "$0"; }`;

/** A temporary directory and its child processes. Both are cleaned up when this process exits, even on SIGKILL. */
export class Workspace {
  readonly dir: string;
  readonly #children = new Set<Child>();
  readonly #cleanupProcess: ChildProcessByStdio<Writable, null, null>;
  readonly #cleanupExited: Promise<unknown>;

  constructor(parent = tmpdir()) {
    this.dir = mkdtempSync(join(parent, 'vmm-lite-'));
    this.#cleanupProcess = spawn('/bin/sh', ['-c', CLEANUP_SCRIPT, this.dir], {
      detached: true,
      stdio: ['pipe', 'ignore', 'ignore'],
    });
    this.#cleanupExited = new Promise((resolve) => this.#cleanupProcess.on('close', resolve));
    this.#cleanupProcess.unref();
    (this.#cleanupProcess.stdin as Socket).on('error', () => {}).unref();
  }

  path(name: string): string {
    return join(this.dir, name);
  }

  /** Replaces the file atomically, as the kubelet does on rotation, and returns its path. */
  write(name: string, content: string): string {
    writeFileSync(this.path(`${name}.new`), content, { mode: 0o600 });
    renameSync(this.path(`${name}.new`), this.path(name));
    return this.path(name);
  }

  spawn(program: string, args: readonly string[], options?: ChildOptions): Child {
    const child = new Child(program, args, options);
    this.#children.add(child);
    this.#sendProcessGroups();
    void child.exited.then(() => {
      this.#children.delete(child);
      this.#sendProcessGroups();
    });
    return child;
  }

  /** Runs `program` to completion and returns its stdout. On failure, throws with the last lines of its output. */
  async run(program: string, args: readonly string[], options?: ChildOptions, signal?: AbortSignal): Promise<string> {
    signal?.throwIfAborted();
    const child = this.spawn(program, args, options);
    const killChild = (): void => child.signal('SIGKILL');
    signal?.addEventListener('abort', killChild);
    const exit = await child.exited;
    signal?.removeEventListener('abort', killChild);
    signal?.throwIfAborted();
    if (exit !== 0) throw new Error(`${program} exited with ${exit}:\n${child.getLogTail()}`);
    return child.stdout;
  }

  async close(): Promise<void> {
    await Promise.all([...this.#children].map((child) => child.stop()));
    await rm(this.dir, { recursive: true, force: true, maxRetries: 5 });
    this.#cleanupProcess.ref();
    this.#cleanupProcess.stdin.end();
    await this.#cleanupExited;
  }

  #sendProcessGroups(): void {
    this.#cleanupProcess.stdin.write(`${[...this.#children].map((child) => child.process.pid).join(' ')}\n`);
  }
}
