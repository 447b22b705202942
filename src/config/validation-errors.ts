import { UsageError } from '../runtime/errors.ts';
import { escapeUnprintable } from '../runtime/text.ts';

export interface ConfigValidationError {
  file: string;
  line?: number;
  key?: string;
  message: string;
}

/** Enough for any real configuration. A file of the wrong type would otherwise flood the output. */
const MAX_PRINTED_ERRORS = 50;

/** Combines `errors` into one `UsageError`, sorted by file and line. */
export function createConfigurationError(errors: ConfigValidationError[]): UsageError {
  const files = [...new Set(errors.map(({ file }) => file))];
  const lines = errors
    .toSorted((a, b) => files.indexOf(a.file) - files.indexOf(b.file) || (a.line ?? 0) - (b.line ?? 0))
    .map(({ file, line, key, message }) => [line ? `${file}:${line}` : file, key, message].filter(Boolean).join(': '))
    .map(escapeUnprintable);
  const overflowLines = lines.length > MAX_PRINTED_ERRORS ? [`and ${lines.length - MAX_PRINTED_ERRORS} more`] : [];
  const title = `The configuration has ${lines.length === 1 ? 'an error' : `${lines.length} errors`}:`;
  return new UsageError([title, ...lines.slice(0, MAX_PRINTED_ERRORS), ...overflowLines].join('\n  '));
}
