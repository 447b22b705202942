import { isAscii, isUtf8, transcode } from 'node:buffer';
import { createReadStream } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { createGunzip, createGzip } from 'node:zlib';
import type * as z from 'zod';
import type { Mo } from '../../apic/response.ts';
import { APIC_CLASSES } from '../../catalog/catalog.ts';
import { POOL, VLAN_BLOCK } from '../../catalog/fabric.ts';
import { parseJsonObject } from '../../model/json.ts';
import { getErrorMessage, RejectedError, UsageError } from '../../runtime/errors.ts';
import { assertWithinLimit, FileLimitError } from '../file-limits.ts';
import { flattenSubtree } from '../live-fabric.ts';
import { SNAPSHOT_FORMAT, FORMAT_VERSION, isSetupFailure, Snapshot, SnapshotV1 } from './format.ts';
import { JsonLimitChecker } from './json-limits.ts';
import { assertObjectsWithinLimits } from './object-limits.ts';

const OBJECTS_PER_CHUNK = 200;

/** Serializes `object` without its closing brace, so that another field can be appended. */
const serializeUnclosed = (object: object): string => JSON.stringify(object).slice(0, -1);

function* serializeReads(reads: readonly { objects: unknown[] }[]): Generator<string> {
  yield '[';
  for (const [index, { objects, ...read }] of reads.entries()) {
    yield `${index ? ',' : ''}${serializeUnclosed(read)},"objects":[`;
    for (let offset = 0; offset < objects.length; offset += OBJECTS_PER_CHUNK)
      yield (offset ? ',' : '') + JSON.stringify(objects.slice(offset, offset + OBJECTS_PER_CHUNK)).slice(1, -1);
    yield ']}';
  }
  yield ']';
}

/** Serializes the snapshot in chunks, so that the complete JSON text is never in memory. */
function* serializeSnapshot({ apic, cluster, ...rest }: Snapshot): Generator<string> {
  yield `${serializeUnclosed(rest)},"apic":`;
  yield* isSetupFailure(apic) ? [JSON.stringify(apic)] : serializeReads(apic);
  yield ',"cluster":';
  yield* serializeReads(cluster);
  yield '}';
}

/** Throws a `RejectedError` instead of producing a file that exceeds a limit, which `loadSnapshot` would reject. */
export async function encodeSnapshot(snapshot: Snapshot): Promise<Buffer> {
  function* serializeWithinLimits(): Generator<Buffer> {
    const checker = new JsonLimitChecker();
    for (const text of serializeSnapshot(snapshot)) {
      const chunk = Buffer.from(text);
      checker.addChunk(chunk, Infinity);
      yield chunk;
    }
  }
  try {
    assertObjectsWithinLimits(snapshot);
    return await pipeline(serializeWithinLimits, createGzip(), buffer);
  } catch (cause) {
    if (!(cause instanceof FileLimitError)) throw cause;
    throw new RejectedError(`Cannot save the snapshot: ${cause.message}.`, { cause });
  }
}

/** Stops as soon as the content exceeds a limit, because a few kilobytes can decompress to more than the available memory. */
async function decompressFile(path: string): Promise<Buffer> {
  const [file, checker] = [createReadStream(path), new JsonLimitChecker()];
  const chunks: Buffer[] = [];
  // `pipeline` may reject with the `AbortError` of another stream instead.
  let limitError: unknown;
  try {
    await pipeline(file, createGunzip({ chunkSize: 2 ** 20 }), async (json: AsyncIterable<Buffer>) => {
      for await (const chunk of json) {
        try {
          checker.addChunk(chunk, file.bytesRead);
        } catch (error) {
          throw (limitError = error);
        }
        chunks.push(chunk);
      }
    });
  } catch (cause) {
    throw limitError instanceof Error ? limitError : new UsageError(describeReadError(path, cause), { cause });
  }
  return Buffer.concat(chunks.splice(0));
}

/** Node stores a large string outside the JavaScript heap only if it is decoded from Latin-1 or UTF-16. */
function decodeText(bytes: Buffer): string {
  if (isAscii(bytes)) return bytes.toString('latin1');
  return isUtf8(bytes) ? transcode(bytes, 'utf8', 'utf16le').toString('utf16le') : '';
}

function describeReadError(path: string, error: unknown): string {
  const { code } = error as NodeJS.ErrnoException;
  if (code === 'Z_BUF_ERROR') return `${path} is truncated. Copy it again, or take a new snapshot.`;
  if (code === 'Z_DATA_ERROR')
    return `${path} is not a vmm-lite snapshot, or is corrupt: gzip reports "${getErrorMessage(error)}".`;
  return `Cannot read ${path}: ${getErrorMessage(error)}`;
}

const countNestedObjects = (objects: readonly Mo[]): number =>
  objects.reduce((count, { children }) => count + 1 + countNestedObjects(children), 0);

function fromFormat1({ apic, ...rest }: z.infer<typeof SnapshotV1>): Snapshot {
  if (!isSetupFailure(apic))
    assertWithinLimit('apicObjects', countNestedObjects(apic.flatMap(({ objects }) => objects)));
  const reads = isSetupFailure(apic)
    ? apic
    : apic.map(({ classes, objects, failure }) => ({
        // Format 1 stored the pools in the same read as their blocks.
        classes: classes.includes(VLAN_BLOCK.cls) ? [...classes, POOL.cls] : classes,
        objects: objects.flatMap((mo) => flattenSubtree(mo, APIC_CLASSES, String(mo.attributes.dn))),
        failure,
      }));
  return { ...rest, version: FORMAT_VERSION, takenInFormat: 1, apic: reads };
}

async function parseSnapshotFile(path: string): Promise<Snapshot> {
  const content = parseJsonObject(decodeText(await decompressFile(path)));
  if (content?.format !== SNAPSHOT_FORMAT) throw new UsageError(`${path} is not a vmm-lite snapshot.`);
  if (typeof content.version === 'number' && content.version > FORMAT_VERSION) {
    const versions = `${path} has format ${content.version}, and this vmm-lite reads up to format ${FORMAT_VERSION}.`;
    throw new UsageError(`${versions} Use a newer version of vmm-lite.`);
  }
  const { data, error } = (content.version === 1 ? SnapshotV1 : Snapshot).safeParse(content);
  if (data) return data.version === 1 ? fromFormat1(data) : data;
  const [issue] = error.issues;
  throw new UsageError(`${path} is corrupt at ${issue?.path.join('.')}: ${issue?.message}`);
}

/** Throws a `UsageError` that describes the problem if the file at `path` is invalid or exceeds a limit. */
export async function loadSnapshot(path: string): Promise<Snapshot> {
  try {
    const snapshot = await parseSnapshotFile(path);
    assertObjectsWithinLimits(snapshot);
    return snapshot;
  } catch (cause) {
    if (!(cause instanceof FileLimitError)) throw cause;
    throw new UsageError(`Cannot read the snapshot ${path}: ${cause.message}.`, { cause });
  }
}
