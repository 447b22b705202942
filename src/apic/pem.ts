import { readFileSync } from 'node:fs';
import type { Pem } from '../model/settings.ts';
import { getErrorMessage } from '../runtime/errors.ts';
import { ApicError, type ApicFault } from './response.ts';

/** Returns a function that reads `pem` and returns the result of `parse`, which is cached until the text changes. */
export function createPemLoader<T>(
  pem: Pem,
  description: string,
  fault: ApicFault,
  parse: (text: string) => T,
): () => T {
  let cached: { text: string; value: T } | undefined;
  return () => {
    try {
      const text = 'file' in pem ? readFileSync(pem.file, 'utf8') : pem.text;
      if (cached?.text !== text) cached = { text, value: parse(text) };
      return cached.value;
    } catch (cause) {
      throw new ApicError(
        fault,
        `cannot use ${description}${'file' in pem ? ` (${pem.file})` : ''}: ${getErrorMessage(cause)}`,
        {
          cause,
        },
      );
    }
  };
}
