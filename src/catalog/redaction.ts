import { createHmac, randomBytes } from 'node:crypto';
import { isRecord } from '../model/json.ts';
import type { Field, Anonymizer, Shape } from './shape.ts';

/** The key is never stored, so a guessed value cannot be verified against a digest. */
const HMAC_KEY = randomBytes(32);
const MAX_DEPTH = 32;

/** Replaces a `value` that a snapshot must not contain with a digest. Equal values get equal digests, which preserves comparisons. */
export const redactValue = (value: unknown): string =>
  `withheld-${createHmac('sha256', HMAC_KEY).update(JSON.stringify(value)).digest('hex').slice(0, 12)}`;

/**
 * Like `projectShape`, but redacts unknown keys and values of the wrong type instead of dropping them, because in
 * settings they can affect a result. Keys are matched case-insensitively.
 */
export const defineRedactingField =
  (shape: Shape): Field =>
  (value, anonymizer) =>
    projectOrRedact(value, shape, anonymizer, MAX_DEPTH);

function projectOrRedact(
  value: unknown,
  shape: Shape | undefined,
  anonymizer: Anonymizer | undefined,
  depth: number,
  parent = {},
): unknown {
  const projected = typeof shape === 'function' ? shape(value, anonymizer, parent) : undefined;
  if (projected !== undefined) return projected;
  if (!value || value === true) return value;
  if (depth === 0) return redactValue('too deep');
  if (Array.isArray(value)) {
    const itemShape = Array.isArray(shape) ? (shape[0] as Shape) : undefined;
    // A field may expand one string to several items, as `projectEpgPattern` does.
    return value.flatMap((item) => {
      const result = projectOrRedact(item, itemShape, anonymizer, depth - 1, parent);
      return typeof item === 'string' ? result : [result];
    });
  }
  if (!isRecord(value)) return redactValue(value);
  const fields = (isRecord(shape) ? shape : {}) as Record<string, Shape>;
  const findFieldName = (key: string): string | undefined =>
    Object.hasOwn(fields, key)
      ? key
      : Object.keys(fields).find((fieldName) => fieldName.toLowerCase() === key.toLowerCase());
  return Object.fromEntries(
    Object.entries(value).map(([key, child]) => {
      const field = findFieldName(key);
      return [
        field ? key : redactValue(key),
        projectOrRedact(child, field ? fields[field] : undefined, anonymizer, depth - 1, value),
      ];
    }),
  );
}
