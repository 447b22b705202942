// Field builders for the monitor's schema. Each schema validates a value and generates its part of the CRD.
import * as z from 'zod/mini';
import { isRecord } from './json.ts';
import { quoteText } from './list.ts';

type Keywords = Readonly<Record<string, unknown>>;

/** The CRD's keywords that zod cannot derive from a schema, such as descriptions and CEL rules. */
export const crdKeywords = z.registry<Keywords>();

export function withKeywords<T extends z.ZodMiniType>(schema: T, keywords: Keywords): T {
  crdKeywords.add(schema, { ...crdKeywords.get(schema), ...keywords });
  return schema;
}

export const defineRequiredField = <T extends z.ZodMiniType>(description: string, schema: T): T =>
  withKeywords(schema.clone(), { description });

export const defineOptionalField = <T extends z.ZodMiniType>(description: string, schema: T): z.ZodMiniOptional<T> =>
  withKeywords(z.optional(schema), { description });

/** Adds a validation rule in two forms: `cel` for the API server and `isValid` for the parser. */
export function withValidationRule<T extends z.ZodMiniType>(
  schema: T,
  { cel, message, isValid }: { cel: string; message: string; isValid: (value: z.output<T>) => boolean },
): T {
  const refinedSchema = schema.check(z.refine(isValid, `is invalid: ${message}`));
  return withKeywords(refinedSchema, { 'x-kubernetes-validations': [{ rule: cel, message }] });
}

/** Builds the error for an invalid scalar. YAML quoting determines the type, so the message says when to add or remove quotes. */
function createScalarError(
  expected: string,
  unquotedPattern?: RegExp,
): { error: (issue: { input?: unknown }) => string } {
  return {
    error({ input }) {
      if (input === undefined) return `is missing; it must be ${expected}`;
      if (typeof input === 'string') {
        const advice = unquotedPattern?.test(input) ? '; remove the quotes' : '';
        return `must be ${expected}, not ${advice && 'the string '}${quoteText(input)}${advice}`;
      }
      if (typeof input !== 'number' && typeof input !== 'boolean') return `must be ${expected}`;
      return unquotedPattern
        ? `must be ${expected}, not ${input}`
        : `must be ${expected}, but YAML reads it as the ${typeof input} ${input}; put it in quotes`;
    },
  };
}

/** `pattern` must have the same meaning in JavaScript and in the API server's Go regexp. */
export function createStringSchema(expected: string, pattern?: string): z.ZodMiniString<string> {
  const schema = z.string(createScalarError(expected));
  return pattern
    ? withKeywords(schema.check(z.regex(new RegExp(pattern), createScalarError(expected))), { pattern })
    : schema;
}

export const createEnumSchema = <const T extends string>(choices: readonly T[]): z.ZodMiniType<T> =>
  z.enum(choices, createScalarError(`one of ${choices.join(', ')}`));

export const booleanSchema = z.boolean(createScalarError('true or false', /^(true|false|yes|no|on|off)$/i));

export function createIntegerSchema(min: number, max: number): z.ZodMiniType<number> {
  const message = createScalarError(`an integer from ${min} to ${max}`, /^\d+$/);
  return z.int(message).check(z.gte(min, message), z.lte(max, message));
}

export function createArraySchema<T extends z.ZodMiniType>(item: T, maxItems?: number): z.ZodMiniArray<T> {
  const schema = z.array(item, { error: ({ input }) => (input === undefined ? 'is missing' : 'must be a list') });
  return maxItems ? schema.check(z.maxLength(maxItems, `has more than ${maxItems} items`)) : schema;
}

/** A strict object schema. A key of `shape` with a null value is treated as absent, because the API server drops it. */
export function createObjectSchema<Shape extends z.core.$ZodShape>(
  shape: Shape,
): z.ZodMiniType<z.output<z.ZodMiniObject<Shape, z.core.$strict>>> {
  const knownKeys = Object.keys(shape).join(', ');
  const object = z.strictObject(shape, {
    error(issue) {
      if (issue.code !== 'unrecognized_keys') return issue.input === undefined ? 'is missing' : 'must be a mapping';
      return `has the unknown key ${issue.keys.map((key) => quoteText(key)).join(', ')}; the valid keys are ${knownKeys}`;
    },
  });
  const isKept = ([key, value]: [string, unknown]): boolean => value !== null || !Object.hasOwn(shape, key);
  const omitNulls = (value: unknown): unknown =>
    isRecord(value) ? Object.fromEntries(Object.entries(value).filter(isKept)) : value;
  return z.pipe(z.transform(omitNulls), object);
}

/** Returns each validation error in `value` as a clause that starts with the field path, such as `spec.allow[0].epgs`. */
export function listValidationErrors(schema: z.ZodMiniType, value: unknown, root: string): string[] {
  const formatSegment = (segment: PropertyKey): string =>
    typeof segment === 'number' ? `[${segment}]` : `.${String(segment)}`;
  const issues = schema.safeParse(value).error?.issues ?? [];
  return [...new Set(issues.map(({ path, message }) => `${root}${path.map(formatSegment).join('')} ${message}`))];
}
