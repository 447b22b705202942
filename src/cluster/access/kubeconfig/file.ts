import { readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { type Document, parseAllDocuments } from 'yaml';
import type * as z from 'zod/mini';
import { getErrorMessage, UsageError } from '../../../runtime/errors.ts';
import { decodeText } from '../../../runtime/text.ts';
import { KubeconfigFile, type EntryLocation } from './entries.ts';

export const createKubeconfigError = (file: string, reason: string): UsageError =>
  new UsageError(`Cannot use the kubeconfig ${file}: ${reason}.`);

/** As in kubectl, only the first YAML document is used, and the last duplicate key wins. */
export function readDocument(file: string): Document | undefined {
  const text = decodeText(readFileSync(file)).replace(/\r\n?/g, '\n');
  const [document] = parseAllDocuments(text, { merge: true, uniqueKeys: false });
  const [syntaxError] = document?.errors ?? [];
  // The parser's message quotes the lines around the error, which may contain a token.
  if (syntaxError) throw new Error(`it is not valid YAML at line ${syntaxError.linePos?.[0].line}`);
  return document;
}

export function readKubeconfig(file: string): KubeconfigFile {
  let content: unknown;
  try {
    content = readDocument(file)?.toJS({ maxAliasCount: 10_000 });
  } catch (error) {
    throw createKubeconfigError(file, getErrorMessage(error));
  }
  return validateEntry(KubeconfigFile, content, file, 'its content');
}

export function validateEntry<T>(schema: z.ZodMiniType<T>, value: unknown, file: string, description: string): T {
  const result = schema.safeParse(value ?? {});
  if (result.success) return result.data;
  const key = result.error.issues[0]?.path.join('.');
  throw createKubeconfigError(
    file,
    key ? `${key} is missing or invalid in ${description}` : `${description} is not a mapping`,
  );
}

export const resolveEntryPath = ({ file }: EntryLocation, path: string): string => resolve(dirname(file), path);

/** Reads a certificate or key from the base64 field `<key>-data`, or from the file that the field `<key>` names. */
export function readPem<K extends string>(
  entry: EntryLocation & Partial<Record<NoInfer<K> | `${NoInfer<K>}-data`, unknown>>,
  key: K,
): string | undefined {
  const [data, path] = [entry[`${key}-data`], entry[key]];
  if (typeof data === 'string') return Buffer.from(data, 'base64').toString();
  return typeof path === 'string' ? readReferencedFile(entry, key, path) : undefined;
}

export function readReferencedFile(entry: EntryLocation, key: string, path: string): string {
  try {
    return readFileSync(resolveEntryPath(entry, path), 'utf8');
  } catch (error) {
    throw createKubeconfigError(entry.file, `the ${key} of "${entry.name}" cannot be read: ${getErrorMessage(error)}`);
  }
}
