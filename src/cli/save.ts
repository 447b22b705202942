import { closeSync, openSync, writeFileSync } from 'node:fs';
import { getErrorMessage, UsageError } from '../runtime/errors.ts';
import { printDiagnostic } from './output.ts';

/** Writes `content` to the `--output` file `path`, or to stdout for `-`. `content` may be an iterable of chunks, to save memory. */
export function saveOutput(path: string, content: string | Buffer | Iterable<string>): void {
  const chunks = typeof content === 'string' || Buffer.isBuffer(content) ? [content] : content;
  if (path === '-') {
    for (const chunk of chunks) process.stdout.write(chunk);
    return;
  }
  const wrapWriteError = <T>(write: () => T): T => {
    try {
      return write();
    } catch (cause) {
      throw new UsageError(`Cannot write ${path}: ${getErrorMessage(cause)}`, { cause });
    }
  };
  const descriptor = wrapWriteError(() => openSync(path, 'w'));
  try {
    for (const chunk of chunks) wrapWriteError(() => writeFileSync(descriptor, chunk));
  } finally {
    closeSync(descriptor);
  }
  printDiagnostic(`Wrote ${path}.`);
}
