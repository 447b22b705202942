import { closeSync, fchmodSync, fstatSync, ftruncateSync, constants, openSync, writeFileSync } from 'node:fs';
import { UsageError, getErrorMessage } from '../runtime/errors.ts';

export const PRIVATE_FILE_MODE = 0o600;
export const PUBLIC_FILE_MODE = 0o644;

function wrapWriteErrors(path: string, write: () => void): void {
  try {
    write();
  } catch (cause) {
    const exists = (cause as NodeJS.ErrnoException).code === 'EEXIST';
    throw new UsageError(
      exists ? `${path} exists, and is not overwritten.` : `Cannot write ${path}: ${getErrorMessage(cause)}`,
      { cause },
    );
  }
}

export function createFile(path: string, text: string, mode: number): void {
  wrapWriteErrors(path, () => writeFileSync(path, text, { flag: 'wx', mode }));
}

/** Sets an existing file's mode before writing its content. The mode of a pipe or a device is not changed. */
export function replaceFile(path: string, text: string, mode: number): void {
  wrapWriteErrors(path, () => {
    const descriptor = openSync(path, constants.O_WRONLY | constants.O_CREAT, mode);
    try {
      if (fstatSync(descriptor).isFile()) {
        fchmodSync(descriptor, mode);
        ftruncateSync(descriptor);
      }
      writeFileSync(descriptor, text);
    } finally {
      closeSync(descriptor);
    }
  });
}
