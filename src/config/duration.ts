import type * as z from 'zod/mini';
import { ScalarError, defineScalar } from './scalars.ts';

const UNITS = [
  { symbol: 'd', ms: 86_400_000, pattern: /^(d|days?)$/ },
  { symbol: 'h', ms: 3_600_000, pattern: /^(h|hrs?|hours?)$/ },
  { symbol: 'm', ms: 60_000, pattern: /^(m|mins?|minutes?)$/ },
  { symbol: 's', ms: 1000, pattern: /^(s|secs?|seconds?)$/ },
  { symbol: 'ms', ms: 1, pattern: /^ms$/ },
] as const;

const TERM = /(\d{1,12}(?:\.\d{1,6})?) ?([a-z]+) ?/gy;

function parseDuration(text: string): number | undefined {
  const terms = [...text.matchAll(TERM)];
  if (text === '' || terms.map(([term]) => term).join('') !== text) return undefined;
  let totalMs = 0;
  for (const [, amount, unit = ''] of terms) {
    totalMs += Number(amount) * (UNITS.find(({ pattern }) => pattern.test(unit))?.ms ?? NaN);
  }
  return Number.isNaN(totalMs) ? undefined : Math.round(totalMs);
}

export function formatDuration(ms: number): string {
  const unit = UNITS.find((candidate) => ms > 0 && ms % candidate.ms === 0);
  return unit ? `${ms / unit.ms}${unit.symbol}` : '0s';
}

/** Defines a duration from `minMs` to `maxMs`, parsed to milliseconds. */
export function defineDurationScalar(minMs: number, maxMs: number): z.ZodMiniType<number> {
  const expected = `a duration from ${formatDuration(minMs)} to ${formatDuration(maxMs)}, such as 30s, 20m or 1h30m`;
  return defineScalar(
    expected,
    (text) => {
      if (/^[\d.]{1,20}$/.test(text)) return new ScalarError(`${text} needs a unit, such as ${text}s or ${text}m`);
      const ms = parseDuration(text);
      return ms !== undefined && ms >= minMs && ms <= maxMs ? ms : undefined;
    },
    { pattern: `^(${TERM.source})+$` },
  );
}
