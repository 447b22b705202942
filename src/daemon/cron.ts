import { createTask } from 'node-cron';

/** A timer can fire slightly early by the wall clock. Without this margin, the same run would be scheduled twice. */
const TIMER_MARGIN_MS = 5;

/**
 * Returns a function that computes the milliseconds until the next run of the cron expression `schedule`.
 * node-cron's own timer is not used, because it stops when the wall clock steps backwards.
 */
export function createNextRunDelay(schedule: string, signal: AbortSignal): () => number {
  const task = createTask(schedule, () => {});
  signal.addEventListener('abort', () => void task.destroy());
  return () => (task.getNextRuns(1)[0]?.getTime() ?? Infinity) - Date.now() + TIMER_MARGIN_MS;
}
