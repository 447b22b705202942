import { type Document, LineCounter, isMap, isNode, isPair, isScalar, isSeq, parseDocument, visit } from 'yaml';
import { getErrorMessage } from '../runtime/errors.ts';
import type { ConfigValidationError } from './validation-errors.ts';
import { findPasteErrors, findSyntaxErrors, decodeYamlText } from './yaml-text.ts';

export type KeyPath = readonly (string | number)[];
export type Mapping = Readonly<Record<string, unknown>>;

/** A parsed file. `report` records a validation error by key path. */
export interface ConfigSource {
  /** Scalars keep their source text, so that a bridge name such as `0100` or `1e3` is not parsed as a number. */
  root: Mapping;
  isDuplicate(path: KeyPath): boolean;
  report(path: KeyPath, message: string): void;
}

export const isMapping = (value: unknown): value is Mapping =>
  typeof value === 'object' && value !== null && Object.getPrototypeOf(value) === Object.prototype;

/** Returns undefined and appends to `errors` if `bytes` is not a YAML or JSON mapping. */
export function parseSource(file: string, bytes: Buffer, errors: ConfigValidationError[]): ConfigSource | undefined {
  const text = decodeYamlText(bytes);
  const lineCounter = new LineCounter();
  const document = parseDocument(text, {
    lineCounter,
    merge: true,
    uniqueKeys: false,
    prettyErrors: false,
    logLevel: 'error',
  });
  const getLineNumber = (offset: number): number => lineCounter.linePos(offset).line;

  const pasteErrors = findPasteErrors(text);
  const lineErrors = pasteErrors.size > 0 ? pasteErrors : findSyntaxErrors(document, getLineNumber);
  for (const [line, message] of lineErrors) errors.push({ file, line, message });
  if (lineErrors.size > 0) return undefined;

  let root: unknown;
  try {
    restoreScalarText(document);
    root = document.toJS() ?? {};
    // Throws on a circular value, which results from an alias inside its own anchor.
    JSON.stringify(root);
  } catch (error) {
    errors.push({ file, message: `cannot be read as YAML: ${getErrorMessage(error).split('\n')[0]}` });
    return undefined;
  }
  if (!isMapping(root)) {
    errors.push({
      file,
      line: 1,
      message: 'must contain lines of the form "key: value", with a space after the colon',
    });
    return undefined;
  }
  return {
    root,
    isDuplicate: (path) => findKeyPosition(document, path).count > 1,
    report(path, message) {
      const key = path
        .map((part) => (typeof part === 'number' ? `[${part}]` : `.${part}`))
        .join('')
        .slice(1);
      errors.push({ file, line: getLineNumber(findKeyPosition(document, path).offset), key, message });
    },
  };
}

/** `ipam` is passed to the CNI plugin unchanged, so its values keep their types, including the YAML 1.1 booleans. */
function restoreScalarText(document: Document): void {
  visit(document, {
    Scalar(role, node, ancestors) {
      if (node.type !== 'PLAIN' || node.source === undefined) return;
      if (!ancestors.some((pair) => isPair(pair) && isScalar(pair.key) && pair.key.value === 'ipam')) {
        if (typeof node.value === 'number' || typeof node.value === 'boolean') node.value = node.source;
      } else if (role !== 'key' && /^(yes|no|on|off)$/i.test(node.source)) {
        node.value = /^(yes|on)$/i.test(node.source);
      }
    },
  });
}

/** Returns the `offset` of the key at `path` or of its nearest ancestor, and the `count` of the key's occurrences. */
function findKeyPosition(document: Document, path: KeyPath): { offset: number; count: number } {
  let node: unknown = document.contents;
  let offset = 0;
  let count = 0;
  for (const part of path) {
    const pairs = isMap(node) ? node.items.filter(({ key }) => isScalar(key) && key.value === part) : [];
    const item = isSeq(node) && typeof part === 'number' ? node.items[part] : undefined;
    const marker = pairs.at(-1)?.key ?? item;
    if (!isNode(marker)) return { offset, count: 0 };
    offset = marker.range?.[0] ?? offset;
    count = pairs.length;
    node = item ?? pairs.at(-1)?.value;
  }
  return { offset, count };
}
