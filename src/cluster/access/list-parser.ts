import type { IncomingMessage } from 'node:http';
import { parseJsonObject } from '../../model/json.ts';

const SPACE = 0x20;
const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const [OPEN_OBJECT, CLOSE_OBJECT] = [0x7b, 0x7d];
const [OPEN_ARRAY, CLOSE_ARRAY] = [0x5b, 0x5d];
/** The nesting depth inside the list's `items` array. */
const ITEM_DEPTH = 2;
/** The nesting depth inside an item's `metadata`. */
const METADATA_DEPTH = ITEM_DEPTH + 2;
const MANAGED_FIELDS = Buffer.from(',"managedFields":');

function isPrecededBy(chunk: Buffer, offset: number, text: Buffer): boolean {
  for (let distance = 1; distance <= text.length; distance++)
    if (chunk[offset - distance] !== text[text.length - distance]) return false;
  return true;
}

/**
 * Streaming parser for a Kubernetes list. It projects each item on arrival, so a page of several megabytes is never
 * fully in memory. It only finds the item boundaries and delegates to JSON.parse, because a streaming JSON parser
 * written in JavaScript is many times slower.
 *
 * `managedFields` can be half of an object and is never read, so its entries are replaced with spaces before parsing.
 */
export class ListParser {
  readonly #items: unknown[] = [];
  /** The list's JSON text, with each item replaced by 0. */
  #envelope = '';
  /** The buffered bytes of the incomplete item. */
  #pendingChunks: Buffer[] = [];
  #depth = 0;
  #isInArray = false;
  #isInString = false;
  #isInManagedFields = false;
  /** 1 if the last chunk ended in a backslash that escapes the next byte. */
  #escapedByteCount = 0;
  readonly projectItem: (item: never) => unknown;

  constructor(projectItem: (item: never) => unknown) {
    this.projectItem = projectItem;
  }

  write(chunk: Buffer): void {
    const { length } = chunk;
    let [start, blankFrom, offset, isInString] = [0, 0, this.#escapedByteCount, this.#isInString];
    while (offset < length) {
      const byte = chunk[offset++];
      if (isInString) {
        isInString = byte !== QUOTE;
        if (byte === BACKSLASH) offset++;
      } else if (byte === QUOTE) isInString = true;
      else if (byte === OPEN_OBJECT || byte === OPEN_ARRAY) {
        const depth = this.#depth++;
        if (depth === ITEM_DEPTH - 1) this.#isInArray = byte === OPEN_ARRAY;
        else if (depth === ITEM_DEPTH && this.#isInArray) {
          this.#envelope += `${this.#takeText(chunk, start, offset - 1)}0`;
          start = offset - 1;
        } else if (depth === METADATA_DEPTH && isPrecededBy(chunk, offset - 1, MANAGED_FIELDS)) {
          this.#isInManagedFields = true;
          blankFrom = offset;
        }
      } else if (byte === CLOSE_OBJECT || byte === CLOSE_ARRAY) {
        const depth = --this.#depth;
        if (depth === ITEM_DEPTH && this.#isInArray) {
          this.#items.push(this.projectItem(JSON.parse(this.#takeText(chunk, start, offset)) as never));
          start = offset;
        } else if (depth === METADATA_DEPTH && this.#isInManagedFields) {
          this.#isInManagedFields = false;
          chunk.fill(SPACE, blankFrom, offset - 1);
        }
      }
    }
    this.#isInString = isInString;
    this.#escapedByteCount = offset - length;
    if (this.#isInManagedFields) chunk.fill(SPACE, blankFrom);
    if (start < length) this.#pendingChunks.push(chunk.subarray(start));
  }

  /** Returns the list, or `undefined` if the input was not a JSON object. */
  end(): Record<string, unknown> | undefined {
    const list = parseJsonObject(this.#envelope + Buffer.concat(this.#pendingChunks).toString());
    if (!Array.isArray(list?.items)) return list;
    return list.items.length === this.#items.length ? { ...list, items: this.#items } : undefined;
  }

  #takeText(chunk: Buffer, start: number, end: number): string {
    if (this.#pendingChunks.length === 0) return chunk.toString('utf8', start, end);
    return Buffer.concat([...this.#pendingChunks.splice(0), chunk.subarray(start, end)]).toString();
  }
}

/** Calls `onSize` with the number of bytes received so far. If it returns an error, the read is aborted. */
export function readList(
  response: IncomingMessage,
  projectItem: (item: never) => unknown,
  onSize?: (byteCount: number) => Error | undefined,
): Promise<Record<string, unknown> | undefined> {
  return new Promise((resolve, reject) => {
    const parser = new ListParser(projectItem);
    let byteCount = 0;
    const onData = (chunk: Buffer): void => {
      try {
        const error = onSize?.((byteCount += chunk.length));
        if (error) throw error;
        parser.write(chunk);
      } catch (cause) {
        response.off('data', onData);
        reject(
          cause instanceof Error && !(cause instanceof SyntaxError)
            ? cause
            : new Error('response body is not valid JSON', { cause }),
        );
      }
    };
    response
      .on('data', onData)
      .on('error', reject)
      .on('end', () => resolve(parser.end()));
  });
}
