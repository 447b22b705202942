import { setTimeout as sleep } from 'node:timers/promises';

type Falsy = false | undefined | null | 0 | '';

export interface WaitOptions {
  seconds?: number;
  intervalMs?: number;
  signal?: AbortSignal;
}

/** Polls `condition` until it returns a truthy value, and returns that value. Throws after `seconds`. */
export async function waitUntil<T>(
  condition: () => T | Falsy | Promise<T | Falsy>,
  description: string,
  { seconds = 30, intervalMs = 25, signal }: WaitOptions = {},
): Promise<T> {
  for (const deadline = performance.now() + seconds * 1000; ; await sleep(intervalMs, undefined, { signal })) {
    const value = await condition();
    if (value) return value;
    if (performance.now() > deadline) throw new Error(`Timed out after ${seconds} s waiting for ${description}.`);
  }
}
