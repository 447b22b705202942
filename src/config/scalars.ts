import * as z from 'zod/mini';

/** A validation error with a specific message, for a value that has the expected format. */
export class ScalarError {
  readonly message: string;

  constructor(message: string) {
    this.message = message;
  }
}

const MAX_QUOTED_LENGTH = 80;
export const TYPOGRAPHIC_QUOTES = { pattern: /[“”‘’„]/, message: 'has typographic quotes; use straight ones' };

export type JsonSchema = Readonly<Record<string, unknown>>;

/** A JSON Schema for each key, because Helm cannot run these parsers. Helm validates typed values, whereas the parsers get strings. */
export const jsonSchemas = z.registry<JsonSchema>();

export function withJsonSchema<T extends z.ZodMiniType>(schema: T, json: JsonSchema): T {
  jsonSchemas.add(schema, json);
  return schema;
}

/** Defines a scalar schema. `parse` returns undefined for a value that does not match the description `expected`. */
export function defineScalar<T>(
  expected: string,
  parse: (text: string) => T | ScalarError | undefined,
  json: JsonSchema = {},
): z.ZodMiniType<T> {
  const schema = z.pipe(
    z.string({ error: `must be ${expected}, not a list or a mapping` }),
    z.transform((text: string, context) => {
      const result = TYPOGRAPHIC_QUOTES.pattern.test(text)
        ? new ScalarError(TYPOGRAPHIC_QUOTES.message)
        : (parse(text.trim()) ?? new ScalarError(`must be ${expected}, not "${text.slice(0, MAX_QUOTED_LENGTH)}"`));
      if (!(result instanceof ScalarError)) return result;
      context.issues.push({ code: 'custom', message: result.message, input: text });
      return z.NEVER;
    }),
  );
  return withJsonSchema(schema, { description: expected, type: ['string'], ...json });
}

/** Helm's regular expressions do not support lookaheads, so the chart gets a looser pattern without them. */
const LOOKAHEADS = /\(\?[=!][^)]*\)/g;

export const definePatternScalar = (pattern: RegExp, expected: string): z.ZodMiniType<string> =>
  defineScalar(expected, (text) => (pattern.test(text) ? text : undefined), {
    pattern: pattern.source.replace(LOOKAHEADS, ''),
  });

export function defineEnumScalar<const T extends string>(
  choices: readonly T[],
  synonyms: Readonly<Record<string, T>> = {},
): z.ZodMiniType<T> {
  const choiceByAlias = new Map([
    ...choices.map((choice) => [choice.toLowerCase(), choice] as const),
    ...Object.entries(synonyms),
  ]);
  return defineScalar(`one of ${choices.join(', ')}`, (text) => choiceByAlias.get(text.toLowerCase()), {
    enum: [...choices, ...Object.keys(synonyms)],
  });
}

export function parseInteger(text: string, min: number, max: number): number | undefined {
  const value = /^\+?\d+(\.0{1,2})?$/.test(text) ? Number(text) : NaN;
  return value >= min && value <= max ? value : undefined;
}

export const defineIntegerScalar = (min: number, max: number): z.ZodMiniType<number> =>
  defineScalar(`an integer from ${min} to ${max}`, (text) => parseInteger(text, min, max), {
    type: ['integer', 'string'],
    pattern: '^\\d+$',
    minimum: min,
    maximum: max,
  });

export function parseBoolean(text: string): boolean | undefined {
  if (/^(true|yes|y|on|1)$/i.test(text)) return true;
  return /^(false|no|n|off|0)$/i.test(text) ? false : undefined;
}

export const booleanScalar = defineScalar('true or false', parseBoolean, { type: ['boolean'] });
export const fileName = definePatternScalar(/^[^\p{Cc}]+$/u, 'a file path');
export const objectName = definePatternScalar(
  /^(?=.{1,253}$)[a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*$/,
  'a Kubernetes name, of a-z, 0-9, "-" and "."',
);
