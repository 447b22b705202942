import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { PassThrough } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { createGunzip } from 'node:zlib';
import { extract } from 'tar-stream';
import { getErrorMessage, UsageError } from '../../runtime/errors.ts';
import type { FlatObject } from '../apic-objects.ts';
import { assertExpansionWithinLimits, assertWithinLimit } from '../file-limits.ts';
import { ExportObjects, type FieldsByClass } from './objects.ts';
import { createJsonParser, createXmlParser } from './parsers.ts';

const DOCUMENT_EXTENSION = /\.(xml|json)$/i;
/** Subdirectories of an export contain no configuration. Names with a leading dot are macOS metadata files. */
const TOP_LEVEL_FILE = /^(\.\/)?[^./][^/]*$/;

async function readDocument(name: string, chunks: AsyncIterable<Uint8Array>, objects: ExportObjects): Promise<void> {
  const parser = (/\.xml$/i.test(name) ? createXmlParser : createJsonParser)(objects);
  const decoder = new TextDecoder();
  // The parser buffers one object at a time, so limiting `objectBytes` limits memory use.
  let objectBytes = 0;
  for await (const chunk of chunks) {
    const previousCount = objects.objectCount;
    parser.write(decoder.decode(chunk, { stream: true }));
    objectBytes = objects.objectCount === previousCount ? objectBytes + chunk.length : 0;
    assertWithinLimit('exportObjectBytes', objectBytes);
  }
  parser.end();
}

/** Calls `assertSize` with the number of bytes so far, before each chunk is passed on. */
async function* limitSize(
  chunks: AsyncIterable<Uint8Array>,
  assertSize: (byteCount: number) => void,
): AsyncIterable<Uint8Array> {
  let byteCount = 0;
  for await (const chunk of chunks) {
    assertSize((byteCount += chunk.length));
    yield chunk;
  }
}

async function readArchive(file: string, objects: ExportObjects): Promise<void> {
  const entries = extract();
  // Some browsers decompress a .tar.gz download and save the .tar.
  const unzip = /\.tar$/i.test(file) ? new PassThrough() : createGunzip({ chunkSize: 2 ** 16 });
  // A tar header gives the entry's size before its content is decompressed.
  const entryBytes = { exportBytes: 0, skippedBytes: 0 };
  const readEntries = async (): Promise<void> => {
    for await (const entry of entries) {
      const { name, type, size = 0 } = entry.header;
      if (!(size >= 0)) throw new Error('a tar header has an invalid size');
      const isDocument = type === 'file' && TOP_LEVEL_FILE.test(name) && DOCUMENT_EXTENSION.test(name);
      const limit = isDocument ? 'exportBytes' : 'skippedBytes';
      assertWithinLimit(limit, (entryBytes[limit] += size));
      if (isDocument) await readDocument(name, entry as AsyncIterable<Uint8Array>, objects);
      else entry.resume();
    }
  };
  const assertHeaderSize = (byteCount: number): void =>
    assertWithinLimit('headerBytes', byteCount - entryBytes.exportBytes - entryBytes.skippedBytes);
  const results = await Promise.allSettled([
    readEntries(),
    pipeline(
      createReadStream(file),
      unzip,
      (chunks: AsyncIterable<Uint8Array>) => limitSize(chunks, assertHeaderSize),
      entries,
    ),
  ]);
  const errors = results.flatMap((result): unknown[] => (result.status === 'rejected' ? [result.reason] : []));
  if (errors.length === 0) return;
  throw (
    errors.find((error) => error instanceof UsageError) ??
    new UsageError(`it is not a complete tar.gz archive (${getErrorMessage(errors[0])})`)
  );
}

const assertDocumentSize = (byteCount: number): void => assertWithinLimit('exportBytes', byteCount);

/** Reads an APIC configuration export (.tar.gz), or one XML or JSON file from it. Nothing is extracted to disk. */
export async function readApicExport(file: string, retainedFields: FieldsByClass): Promise<FlatObject[]> {
  const objects = new ExportObjects(retainedFields);
  try {
    const { size } = await stat(file);
    if (DOCUMENT_EXTENSION.test(file)) {
      assertDocumentSize(size);
      // A named pipe has the size 0.
      await readDocument(file, limitSize(createReadStream(file), assertDocumentSize), objects);
    } else await readArchive(file, objects);
    if (objects.objectCount === 0) throw new UsageError('it has no XML or JSON file with a polUni at its top level');
    const flatObjects = objects.listObjects();
    assertExpansionWithinLimits(flatObjects);
    return flatObjects;
  } catch (cause) {
    throw new UsageError(`Cannot read the APIC export ${file}: ${getErrorMessage(cause)}.`, { cause });
  }
}
