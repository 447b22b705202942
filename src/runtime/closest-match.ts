import { distance } from 'fastest-levenshtein';

/** Returns the candidate with the smallest edit distance from `word`, if it is close enough to be a misspelling. */
export function findClosestMatch(word: string, candidates: Iterable<string>): string | undefined {
  let bestMatch: string | undefined;
  let minDistance = Math.max(2, Math.floor(word.length / 3)) + 1;
  for (const candidate of candidates) {
    const editDistance = distance(word.toLowerCase(), candidate.toLowerCase());
    if (editDistance < minDistance) [bestMatch, minDistance] = [candidate, editDistance];
  }
  return bestMatch;
}
