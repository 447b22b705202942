import { matchesRecordedValue, parseOptionsRecord, RESET } from '../../model/options-record.ts';
import type { Options } from '../../model/options.ts';

/** Three-way merge: an option with its last applied value takes the `configured` one; a manual override is kept. */
export function mergeOptions(current: Options, appliedOptions: string | undefined, configured: Options): Options {
  if (appliedOptions === RESET) return configured;
  const recorded = parseOptionsRecord(appliedOptions);
  if (!recorded) return current;
  const keys = new Set([...Object.keys(current), ...Object.keys(configured)]);
  const merged = [...keys].map((key) => [
    key,
    matchesRecordedValue(current[key], recorded[key]) ? configured[key] : current[key],
  ]);
  return Object.fromEntries(merged.filter(([, value]) => value !== undefined)) as Options;
}
