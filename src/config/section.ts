import type * as z from 'zod/mini';
import { findClosestMatch } from '../runtime/closest-match.ts';
import { type KeyPath, type ConfigSource, isMapping } from './source.ts';

export type SectionSchema = Readonly<Record<string, z.ZodMiniType>>;

/** Each key is parsed independently, so that all validation errors are reported. */
export interface Section<S extends SectionSchema> {
  /** The keys that are set and valid. */
  values: { [K in keyof S]?: z.output<S[K]> };
  /** Whether the key is set, validly or not. */
  has(key: keyof S & string): boolean;
  require(key: keyof S & string, description: string): void;
  report(key: string, message: string): void;
}

const isUnset = (value: unknown): boolean => value === undefined || value === null || value === '';

export function readSection<S extends SectionSchema>(
  source: ConfigSource,
  path: KeyPath,
  shape: S,
  unknownKeyPolicy: 'rejected' | 'ignored',
): Section<S> {
  const sectionValue = path.reduce<unknown>((value, key) => (isMapping(value) ? value[key] : undefined), source.root);
  const isMalformed = !isMapping(sectionValue) && !isUnset(sectionValue);
  if (isMalformed) source.report(path, 'must contain indented lines of the form "key: value"');
  if (path.length > 0 && source.isDuplicate(path)) source.report(path, 'is a duplicate section; merge the two');

  const mapping = isMapping(sectionValue) ? sectionValue : {};
  const reportKeyError = (key: string, message: string): void => source.report([...path, key], message);
  const unknownKeys = Object.keys(mapping).filter((key) => !Object.hasOwn(shape, key));
  if (unknownKeyPolicy === 'rejected')
    for (const key of unknownKeys) reportKeyError(key, describeUnknownKey(key, shape));

  const values: Record<string, unknown> = {};
  for (const [key, schema] of Object.entries(shape)) {
    if (source.isDuplicate([...path, key])) reportKeyError(key, 'is a duplicate key; remove one');
    if (isUnset(mapping[key])) continue;
    const result = schema.safeParse(mapping[key]);
    if (result.success) values[key] = result.data;
    for (const issue of result.error?.issues ?? []) {
      source.report([...path, key, ...(issue.path as KeyPath)], issue.message);
    }
  }

  const hasKey = (key: string): boolean => !isUnset(mapping[key]);
  return {
    values: values as Section<S>['values'],
    has: hasKey,
    report: reportKeyError,
    require(key, description) {
      if (hasKey(key) || isMalformed) return;
      const misspelledKey = unknownKeyPolicy === 'ignored' ? findClosestMatch(key, unknownKeys) : undefined;
      reportKeyError(key, `is required: ${description}${misspelledKey ? `; is ${misspelledKey} a misspelling?` : ''}`);
    },
  };
}

function describeUnknownKey(key: string, shape: SectionSchema): string {
  const knownKeys = Object.keys(shape);
  const suggestion = findClosestMatch(key, knownKeys);
  return suggestion
    ? `is not a known key; did you mean ${suggestion}?`
    : `is not a known key; the keys are ${knownKeys.join(', ')}`;
}
