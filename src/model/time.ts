const RFC_3339 = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$/i;

/** Returns milliseconds since the epoch. Stricter than `Date.parse`, which parses "1" as the year 2001. */
export function parseTimestamp(text: string | undefined): number | undefined {
  const timestamp = text !== undefined && RFC_3339.test(text) ? Date.parse(text) : NaN;
  return Number.isNaN(timestamp) ? undefined : timestamp;
}

export const formatTimestamp = (timestamp: number): string => new Date(timestamp).toISOString();
