/** Limits on the daemon resources that one tenant can consume. docs/limits.md lists them. */
export const LIMITS = {
  statusProblems: 200,
  /** Well below etcd's limit of 1.5 MiB for the entire monitor object. */
  statusBytes: 384 * 1024,
  /** Per message in the status or in a log line. */
  messageBytes: 2048,
  /** Per EPG, AAEP or namespace name in a problem. */
  nameBytes: 256,
  /** Warnings and errors with the same `msg`. */
  logLinesPerMinute: 1000,
  eventBytes: 1024,
  /** Per namespace. */
  eventsPerHour: 10_000,
  /** Per metric that has NAD labels. */
  nadSeries: 100,
  /** The memory for the cached NADs of one namespace. */
  namespaceBytes: 32 * 2 ** 20,
} as const;

/** Truncates `text` to at most `maxBytes` of UTF-8, at a character boundary. */
export function truncateToBytes(text: string, maxBytes: number): string {
  if (Buffer.byteLength(text) <= maxBytes) return text;
  const { read } = new TextEncoder().encodeInto(text, new Uint8Array(maxBytes));
  return text.slice(0, read);
}

/** Counts occurrences by key in fixed windows of `intervalMs`. */
export class WindowCounter {
  readonly #counts = new Map<string, number>();
  #windowEndsAt = -Infinity;
  readonly intervalMs: number;

  constructor(intervalMs: number) {
    this.intervalMs = intervalMs;
  }

  /** Increments the count of `key` and returns its count in the current window. */
  increment(key: string): number {
    if (performance.now() >= this.#windowEndsAt) {
      this.#counts.clear();
      this.#windowEndsAt = performance.now() + this.intervalMs;
    }
    const count = (this.#counts.get(key) ?? 0) + 1;
    this.#counts.set(key, count);
    return count;
  }
}
