import { findClosestMatch } from '../runtime/closest-match.ts';

export const formatCount = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;

/** Returns " Did you mean NAME?" with a leading space, or '' if none of `names` is close to `word`. */
export function formatSuggestion(word: string, names: Iterable<string>): string {
  // Among names with equal edit distance, one of the same length is the most likely: two letters were transposed.
  const getLengthDifference = (name: string): number => Math.abs(name.length - word.length);
  const suggestion = findClosestMatch(
    word,
    [...names].sort((a, b) => getLengthDifference(a) - getLengthDifference(b)),
  );
  return suggestion === undefined ? '' : ` Did you mean ${suggestion}?`;
}
