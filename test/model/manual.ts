import { readFileSync } from 'node:fs';

/** Returns the text under `heading` in docs/`page`, including its subsections. */
export function readManualSection(page, heading) {
  const text = readFileSync(new URL(`../../docs/${page}`, import.meta.url), 'utf8');
  return text.split(`\n${heading}\n`)[1].split(new RegExp(`^#{1,${heading.indexOf(' ')}} `, 'm'))[0];
}

/** Returns the terms in the first column of the tables in `section`. */
export const listTableTerms = (section) => [...section.matchAll(/^\| `([^`]+)` +\|/gm)].map(([, term]) => term);
