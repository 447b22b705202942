// Detects common errors in pasted or re-encoded YAML, and reports them more clearly than the parser does.
import { type Document, visit } from 'yaml';
import { decodeText } from '../runtime/text.ts';
import { TYPOGRAPHIC_QUOTES } from './scalars.ts';

/** The first error of each line, by line number. */
export type LineErrors = Map<number, string>;

export const INVISIBLE_SPACES = {
  pattern: /[\u00a0\u00ad\u2000-\u200f\u202f\u2060\u3000\ufeff]/,
  message: 'has a no-break or invisible space, as pasted from a page; retype it',
};

/** Artifacts of copy and paste. The YAML parser would treat them as part of a key, or report the wrong line. */
const PASTE_ARTIFACTS = [
  { ...INVISIBLE_SPACES, pattern: new RegExp(`^[ -]*(?:[\\w"-]+: *)?${INVISIBLE_SPACES.pattern.source}`) },
  { ...TYPOGRAPHIC_QUOTES, pattern: /^\s*[“”‘’„][\w-]+[“”‘’]:/ },
  { pattern: /^```/, message: 'is a Markdown fence, as pasted from a page; remove it' },
  {
    pattern: /^\s*(\/\/|\/\*)|^[^#]*[,{]\s*(\/\/|\/\*)/,
    message: 'has a comment syntax that neither JSON nor YAML supports; use #',
  },
  { pattern: /^[^#]*\ufffd/, message: 'has a character that is not UTF-8; save the file as UTF-8' },
];

const SYNTAX_ADVICE: Readonly<Record<string, string>> = {
  TAB_AS_INDENT: 'is indented with a tab; YAML needs spaces',
  MULTIPLE_DOCS: 'starts a second YAML document; remove the --- line',
};

/** Decodes `bytes` and normalizes line endings to LF, because the YAML parser does not support a lone CR. */
export const decodeYamlText = (bytes: Uint8Array): string => decodeText(bytes).replace(/\r+\n|\r/g, '\n');

export function findPasteErrors(text: string, patterns = PASTE_ARTIFACTS): LineErrors {
  if (text.includes('\0')) return new Map([[1, 'is not UTF-8 text; save it as UTF-8']]);
  return new Map(
    text.split('\n').flatMap((line, index) => {
      const artifact = patterns.find(({ pattern }) => pattern.test(line));
      return artifact ? [[index + 1, artifact.message] as const] : [];
    }),
  );
}

export function findSyntaxErrors(document: Document, getLineNumber: (offset: number) => number): LineErrors {
  const lineErrors: LineErrors = new Map();
  // One tab causes many follow-on errors, so only the tab errors are reported.
  const tabErrors = document.errors.filter(({ code }) => code === 'TAB_AS_INDENT');
  for (const { code, pos, message } of tabErrors.length > 0 ? tabErrors : document.errors) {
    const line = getLineNumber(pos[0]);
    if (!lineErrors.has(line))
      lineErrors.set(line, SYNTAX_ADVICE[code] ?? `is not valid YAML: ${message.slice(0, 200)}`);
  }
  visit(document, {
    Alias(_, alias) {
      if (!alias.resolve(document))
        lineErrors.set(getLineNumber(alias.range?.[0] ?? 0), 'a value that starts with * needs quotes');
    },
  });
  return lineErrors;
}
