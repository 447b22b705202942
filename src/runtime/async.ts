import { setMaxListeners } from 'node:events';
import pMap from 'p-map';

/** Node fires a timer with a longer delay immediately. */
const MAX_TIMER_MS = 2 ** 31 - 1;
/** A shared abort reason. Without one, each abort would allocate an error with a stack trace. */
const SCOPE_ENDED_REASON: unknown = AbortSignal.abort().reason;

/** Resolves after `ms`, or as soon as the signal aborts. A negative `ms` counts as 0, since Node would log a warning. */
export function sleepMs(ms: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    if (signal.aborted) return resolve();
    const finishSleep = (): void => {
      clearTimeout(timer);
      signal.removeEventListener('abort', finishSleep);
      resolve();
    };
    const timer = setTimeout(finishSleep, Math.min(Math.max(ms, 0), MAX_TIMER_MS));
    signal.addEventListener('abort', finishSleep);
  });
}

/** Runs `task` after each delay of `intervalMs`, until `signal` aborts. */
export async function runPeriodically(intervalMs: number, signal: AbortSignal, task: () => unknown): Promise<void> {
  for (await sleepMs(intervalMs, signal); !signal.aborted; await sleepMs(intervalMs, signal)) await task();
}

/** Runs `task` with a controller that aborts when `parent` aborts or `task` settles. */
export async function runWithAbortScope<T>(
  parent: AbortSignal | undefined,
  task: (scope: AbortController) => Promise<T>,
): Promise<T> {
  const controller = new AbortController();
  const signal = parent ? AbortSignal.any([parent, controller.signal]) : controller.signal;
  setMaxListeners(0, signal);
  try {
    return await task({ signal, abort: (reason?: unknown) => controller.abort(reason) });
  } finally {
    controller.abort(SCOPE_ENDED_REASON);
  }
}

/** Resolves to whether `promise` settles within `timeoutMs`. The underlying operation is not cancelled. */
export function waitWithTimeout(timeoutMs: number, promise: Promise<unknown>): Promise<boolean> {
  const settled = Promise.allSettled([promise]).then(() => true);
  if (timeoutMs === Infinity) return settled;
  return runWithAbortScope(undefined, ({ signal }) =>
    Promise.race([settled, sleepMs(timeoutMs, signal).then(() => false)]),
  );
}

/** Waits for a shared `promise`, and rejects as soon as `signal` aborts. The underlying operation is not cancelled. */
export function waitUnlessAborted<T>(promise: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  if (!signal) return promise;
  return new Promise((resolve, reject) => {
    const onAbort = (): void => reject(signal.reason as Error);
    if (signal.aborted) onAbort();
    else signal.addEventListener('abort', onAbort);
    void promise.then(resolve, reject).finally(() => signal.removeEventListener('abort', onAbort));
  });
}

/** Like `pMap`, but waits for all started calls to settle before it rejects. */
export function mapBounded<T, R>(
  items: readonly T[],
  concurrency: number,
  mapper: (item: T) => Promise<R>,
): Promise<R[]> {
  const started: Promise<R>[] = [];
  const startItem = (item: T): Promise<R> => {
    const result = mapper(item);
    started.push(result);
    return result;
  };
  return pMap(items, startItem, { concurrency }).finally(() => Promise.allSettled(started));
}

/** Like `Promise.all`, but waits for all `promises` to settle and then throws the first rejection in array order. */
export async function awaitAllThenThrow<T extends readonly unknown[] | []>(
  promises: T,
): Promise<{ -readonly [K in keyof T]: Awaited<T[K]> }> {
  for (const result of await Promise.allSettled(promises)) if (result.status === 'rejected') throw result.reason;
  return Promise.all(promises);
}
