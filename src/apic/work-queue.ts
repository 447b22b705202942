import { waitWithTimeout } from '../runtime/async.ts';

const CONCURRENCY = 6;

export interface SlowReads {
  /** How long a reconcile waits for a read. A slower read continues in the background. */
  afterMs: number;
  /** Called when a background read ends with a result that requires a reconcile. */
  onRead: () => void;
}

/** Receives the sequence number of its start, and resolves to whether its result requires a reconcile. */
type Task = (sequence: number) => Promise<boolean>;

/**
 * Runs the reads of all reflectors, and owns the counter that orders them. The newest task starts first and a slow task
 * releases its slot, so that no backlog delays a new change. Without `slowReads`, every task is awaited to its end.
 */
export class WorkQueue {
  /** The sequence number at which the current reconcile started. */
  reconcileSequence = 0;
  /** Whether a reconcile is in `wait`, and will therefore see the result of a task that ends now. */
  isAwaited = false;
  readonly slowAfterMs: number;
  readonly #onRead: (() => void) | undefined;
  #sequence = 0;
  readonly #tasksByKey = new Map<object, Task>();
  readonly #runningSequences = new Set<number>();
  readonly #awaitedTasks = new Set<Promise<void>>();
  readonly #slotWaiters: (() => void)[] = [];
  #freeSlotCount = CONCURRENCY;
  #unexpected: { error: unknown } | undefined;

  constructor(slowReads?: SlowReads) {
    this.slowAfterMs = slowReads?.afterMs ?? Infinity;
    this.#onRead = slowReads?.onRead;
  }

  takeSequence(): number {
    return ++this.#sequence;
  }

  /** The sequence number of the oldest running task, or Infinity. */
  get oldestSequence(): number {
    return this.#runningSequences.values().next().value ?? Infinity;
  }

  /** Whether the last task that was added for `key` is queued or running. */
  has(key: object): boolean {
    return this.#tasksByKey.has(key);
  }

  /** `task` handles APIC errors itself. Any other error is thrown by the next `wait`. */
  add(keys: readonly object[], task: Task): void {
    for (const key of keys) this.#tasksByKey.set(key, task);
    const completion = this.#run(task)
      .catch((error: unknown) => (this.#unexpected ??= { error }))
      .then((needsReconcile) => {
        for (const key of keys) if (this.#tasksByKey.get(key) === task) this.#tasksByKey.delete(key);
        this.#awaitedTasks.delete(completion);
        if (needsReconcile && !this.isAwaited) this.#onRead?.();
      });
    this.#awaitedTasks.add(completion);
  }

  /** Waits up to `timeoutMs` for the tasks that no earlier call has waited for. Returns whether there were any. */
  async wait(timeoutMs: number): Promise<boolean> {
    const tasks = [...this.#awaitedTasks];
    this.#awaitedTasks.clear();
    this.isAwaited = tasks.length > 0 && timeoutMs > 0;
    if (this.isAwaited) await waitWithTimeout(timeoutMs, Promise.all(tasks));
    this.isAwaited = false;
    if (this.#unexpected) throw this.#unexpected.error;
    return tasks.length > 0;
  }

  async #run(task: Task): Promise<boolean> {
    if (this.#freeSlotCount > 0) this.#freeSlotCount--;
    else await new Promise<void>((resolve) => this.#slotWaiters.push(resolve));
    const sequence = this.takeSequence();
    this.#runningSequences.add(sequence);
    const result = task(sequence).finally(() => this.#runningSequences.delete(sequence));
    void waitWithTimeout(this.slowAfterMs, result).then(() => {
      if (this.#slotWaiters.length === 0) this.#freeSlotCount++;
      this.#slotWaiters.pop()?.();
    });
    return result;
  }
}
