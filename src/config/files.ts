import { closeSync, openSync, readSync } from 'node:fs';
import { isAbsolute, join, resolve } from 'node:path';
import type { Pem } from '../model/settings.ts';
import { getErrorMessage } from '../runtime/errors.ts';

const MAX_BYTES = 1024 * 1024;

export type FileContent = { kind: 'read'; bytes: Buffer } | { kind: 'missing' | 'unreadable'; cause: string };

/** Provides the files that a configuration references. */
export interface FileStore {
  /** Returns the path of `name` for use in messages. */
  resolvePath(name: string): string;
  read(name: string): FileContent;
  getPem(name: string): Pem;
}

const MISSING_FILE: FileContent = { kind: 'missing', cause: 'does not exist' };

function toLimitedContent(bytes: Buffer): FileContent {
  return bytes.length > MAX_BYTES ? { kind: 'unreadable', cause: 'is larger than 1 MiB' } : { kind: 'read', bytes };
}

/** Reads at most `MAX_BYTES` + 1 bytes, because a pipe or a device has no size to check in advance. */
function readDescriptor(descriptor: number): FileContent {
  const buffer = Buffer.allocUnsafe(MAX_BYTES + 1);
  let length = 0;
  for (let bytesRead = -1; bytesRead !== 0 && length < buffer.length; length += bytesRead) {
    bytesRead = readSync(descriptor, buffer, length, buffer.length - length, null);
  }
  return toLimitedContent(buffer.subarray(0, length));
}

export function readPath(path: string): FileContent {
  try {
    const descriptor = openSync(path, 'r');
    try {
      return readDescriptor(descriptor);
    } finally {
      closeSync(descriptor);
    }
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === 'ENOENT') return MISSING_FILE;
    return {
      kind: 'unreadable',
      cause: code === 'EISDIR' ? 'is a directory' : `cannot be read (${getErrorMessage(error)})`,
    };
  }
}

export async function readStream(stream: AsyncIterable<Buffer>): Promise<FileContent> {
  let bytes = Buffer.alloc(0);
  for await (const chunk of stream) {
    bytes = Buffer.concat([bytes, chunk]);
    if (bytes.length > MAX_BYTES) break;
  }
  return toLimitedContent(bytes);
}

export function createDirectoryStore(directory: string): FileStore {
  const resolvePath = (name: string): string => (isAbsolute(name) ? name : join(directory, name));
  return {
    resolvePath,
    read: (name) => readPath(resolvePath(name)),
    getPem: (name) => ({ file: resolve(resolvePath(name)) }),
  };
}

export function createMemoryStore(texts: ReadonlyMap<string, string>): FileStore {
  return {
    resolvePath: (name) => name,
    read(name) {
      const text = texts.get(name);
      return text === undefined ? MISSING_FILE : toLimitedContent(Buffer.from(text));
    },
    getPem: (name) => ({ text: texts.get(name) ?? '' }),
  };
}
