import { type Action, getActionNad } from '../model/action.ts';

const WRITE_CONCURRENCY = 16;
/**
 * A write in flight for longer than this no longer counts towards `WRITE_CONCURRENCY`, and limits its namespace to
 * `SLOW_NAMESPACE_CONCURRENCY`.
 */
const SLOW_WRITE_THRESHOLD_MS = 500;
const SLOW_NAMESPACE_CONCURRENCY = 2;

interface QueuedWrite {
  action: Action;
  /** Sequence number of the first `submit` call that contained this change. */
  generation: number;
}

export interface WriteSender {
  /** Checked just before sending. If it returns false, the write is dropped. */
  isStillValid(action: Action): boolean;
  /** Never rejects. */
  send(action: Action): Promise<void>;
  /** Called after each write completes or is dropped. */
  onProgress(): void;
}

/**
 * Sends writes concurrently with reconciles: round-robin over namespaces and newest first, so that a backlog does not
 * delay a new change.
 */
export class WriteQueue {
  /** Map order is the round-robin order. Each array is dequeued from its end. */
  #queuesByNamespace = new Map<string, QueuedWrite[]>();
  readonly #inFlight = new Map<string, { namespace: string; sentAt: number; completion: Promise<void> }>();
  #generation = 0;
  #pausedUntil = 0;
  #timer: NodeJS.Timeout | undefined;
  readonly sender: WriteSender;

  constructor(sender: WriteSender) {
    this.sender = sender;
  }

  get size(): number {
    let size = this.#inFlight.size;
    for (const queue of this.#queuesByNamespace.values()) size += queue.length;
    return size;
  }

  get isIdle(): boolean {
    return this.#queuesByNamespace.size + this.#inFlight.size === 0;
  }

  isInFlight(key: string): boolean {
    return this.#inFlight.has(key);
  }

  /** Replaces all queued writes with `actions`. In-flight writes are not affected. */
  submit(actions: readonly Action[]): void {
    const generation = ++this.#generation;
    const previousByKey = new Map<string, QueuedWrite>();
    for (const queue of this.#queuesByNamespace.values())
      for (const entry of queue) previousByKey.set(entry.action.key, entry);
    const nextQueues = new Map<string, QueuedWrite[]>(
      [...this.#queuesByNamespace.keys()].map((namespace) => [namespace, []]),
    );
    for (const action of actions) {
      const { namespace } = getActionNad(action);
      const queue = nextQueues.getOrInsert(namespace, []);
      queue.push({ action, generation: resolveGeneration(action, previousByKey.get(action.key), generation) });
    }
    // Deletions go first within a generation, because their preconditions expire soonest.
    const getDeletionPriority = ({ action }: QueuedWrite): number => Number(action.action === 'delete');
    for (const queue of nextQueues.values())
      queue.reverse().sort((a, b) => a.generation - b.generation || getDeletionPriority(a) - getDeletionPriority(b));
    const getNewWritePriority = (queue: QueuedWrite[]): number => Number(queue.at(-1)?.generation === generation);
    this.#queuesByNamespace = new Map(
      [...nextQueues]
        .filter(([, queue]) => queue.length > 0)
        .sort(([, a], [, b]) => getNewWritePriority(b) - getNewWritePriority(a)),
    );
    this.#dispatch();
  }

  /** Suspends sending for `durationMs`, when the API server throttles requests. */
  pause(durationMs: number): void {
    this.#pausedUntil = Math.max(this.#pausedUntil, performance.now() + durationMs);
  }

  /** Drops the queued writes and waits for those in flight. */
  async close(): Promise<void> {
    this.submit([]);
    await Promise.all([...this.#inFlight.values()].map(({ completion }) => completion));
  }

  #dispatch(): void {
    const now = performance.now();
    for (let action; now >= this.#pausedUntil && (action = this.#dequeue(now));) {
      if (this.sender.isStillValid(action)) this.#send(action, now);
      else this.sender.onProgress();
    }
    if (this.#queuesByNamespace.size === 0 || this.#timer) return;
    this.#timer = setTimeout(() => {
      this.#timer = undefined;
      this.#dispatch();
    }, SLOW_WRITE_THRESHOLD_MS / 5);
  }

  #dequeue(now: number): Action | undefined {
    const inFlight = [...this.#inFlight.values()];
    const slowNamespaces = inFlight
      .filter(({ sentAt }) => now - sentAt >= SLOW_WRITE_THRESHOLD_MS)
      .map(({ namespace }) => namespace);
    if (inFlight.length - slowNamespaces.length >= WRITE_CONCURRENCY) return undefined;
    for (const [namespace, queue] of this.#queuesByNamespace) {
      if (
        slowNamespaces.includes(namespace) &&
        inFlight.filter((write) => write.namespace === namespace).length >= SLOW_NAMESPACE_CONCURRENCY
      )
        continue;
      const entry = queue.pop();
      this.#queuesByNamespace.delete(namespace);
      if (queue.length > 0) this.#queuesByNamespace.set(namespace, queue);
      return entry?.action;
    }
    return undefined;
  }

  #send(action: Action, sentAt: number): void {
    const completion = this.sender.send(action).then(() => {
      this.#inFlight.delete(action.key);
      this.#dispatch();
      this.sender.onProgress();
    });
    this.#inFlight.set(action.key, { namespace: getActionNad(action).namespace, sentAt, completion });
  }
}

function resolveGeneration(action: Action, previous: QueuedWrite | undefined, currentGeneration: number): number {
  // No VM start depends on a NAD's subnet annotation, so these updates have the lowest priority.
  if (action.reason === 'SubnetsChanged') return 0;
  return (previous && isSameChange(previous.action, action) && previous.generation) || currentGeneration;
}

function isSameChange(a: Action, b: Action): boolean {
  // A create action builds `after` lazily, so compare `vlan` instead.
  if (a.action === 'create' || b.action === 'create')
    return a.action === 'create' && b.action === 'create' && a.vlan === b.vlan;
  return a.action === 'delete' || b.action === 'delete' ? a.action === b.action : a.after.config === b.after.config;
}
