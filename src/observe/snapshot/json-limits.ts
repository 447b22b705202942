import { assertWithinLimit } from '../file-limits.ts';

/** A smaller file counts as this size, because its compression ratio says little. */
const MIN_COMPRESSED_BYTES = 10_000;

const [QUOTE, BACKSLASH, COMMA, COLON, OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] = Buffer.from('"\\,:[]{}');
const [DIGIT_0 = 0, DIGIT_9 = 0, LETTER_U] = Buffer.from('09u');

const addToHash = (hash: number, value: number): number => Math.imul(hash ^ value, 0x01000193);

/** Measures JSON before it is parsed, because parsing the three bytes `{},` allocates twenty times as much memory. */
export class JsonLimitChecker {
  #byteCount = 0;
  #valueCount = 0;
  /** For each open list or object, the hash of its keys so far. */
  readonly #keyHashes: number[] = [];
  /** V8 allocates a hidden class for each distinct sequence of keys. */
  readonly #keySequences = new Set<number>();
  /** V8 stores the numeric keys of each object in a separate table. */
  #numericKeyCount = 0;
  /** The current string, or else the most recent one. */
  readonly #string = { isOpen: false, isEscaped: false, hash: 0, length: 0, isWide: false, isNumeric: true };

  /** `compressedBytes` is the number of file bytes read so far. Throws a `FileLimitError`. */
  addChunk(chunk: Buffer, compressedBytes: number): void {
    assertWithinLimit('snapshotBytes', (this.#byteCount += chunk.length));
    for (let index = 0; index < chunk.length; index++) {
      const byte = chunk[index] ?? 0;
      // These count inside strings too, since NAD configs and annotations contain JSON and lists.
      if (byte === COMMA || byte === OPEN_LIST || byte === OPEN_OBJECT) this.#valueCount++;
      if (this.#string.isOpen) this.#addStringByte(byte);
      else this.#addStructureByte(byte);
    }
    assertWithinLimit('snapshotBytes', this.#byteCount);
    assertWithinLimit('snapshotValues', this.#valueCount);
    assertWithinLimit('valuesPerFileByte', this.#valueCount / Math.max(compressedBytes, MIN_COMPRESSED_BYTES));
    assertWithinLimit('keySequences', this.#keySequences.size + this.#numericKeyCount);
  }

  #addStringByte(byte: number): void {
    const string = this.#string;
    if (byte === QUOTE && !string.isEscaped) {
      string.isOpen = false;
      // One character outside Latin-1 makes V8 store the entire string with two bytes per character.
      if (string.isWide) this.#byteCount += string.length;
      return;
    }
    const isUnicodeEscape = string.isEscaped && byte === LETTER_U;
    if (byte > 0x7f || isUnicodeEscape) string.isWide = true;
    if ((byte < DIGIT_0 || byte > DIGIT_9) && byte !== BACKSLASH && !isUnicodeEscape) string.isNumeric = false;
    string.isEscaped = byte === BACKSLASH && !string.isEscaped;
    string.hash = addToHash(string.hash, byte);
    string.length++;
  }

  #addStructureByte(byte: number): void {
    const [string, keyHashes] = [this.#string, this.#keyHashes];
    if (byte === QUOTE) {
      string.isOpen = string.isNumeric = true;
      string.isWide = false;
      string.hash = string.length = 0;
    } else if (byte === OPEN_LIST || byte === OPEN_OBJECT) assertWithinLimit('snapshotDepth', keyHashes.push(1));
    else if (byte === CLOSE_LIST || byte === CLOSE_OBJECT) keyHashes.pop();
    else if (byte === COLON) {
      const hash = addToHash(keyHashes.pop() ?? 1, string.hash);
      keyHashes.push(hash);
      this.#keySequences.add(hash);
      if (string.isNumeric) this.#numericKeyCount++;
    }
  }
}
