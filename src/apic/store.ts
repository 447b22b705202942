import { isDeepStrictEqual } from 'node:util';
import { ReadState } from './read-state.ts';
import type { WorkQueue } from './work-queue.ts';

/** How long a late read stays fresh while the plan waits for another read. */
const LATE_READ_TTL_MS = 10_000;

/** The key of the full list. Invalidating it requires a new list, and ends the freshness of every key. */
export const LIST = Symbol('list');
/** The key of a poll. A full list also counts as one. */
export const POLL = Symbol('poll');
export type Key = string | typeof LIST | typeof POLL;

/** A reflector's values, and the rules that decide which of two reads is newer. It sends no requests. */
export class Store<Value> {
  /** A value keeps its identity while it is unchanged. */
  readonly values = new Map<string, Value>();
  /** Incremented by each change to `values`. */
  version = 0;
  readonly list = new ReadState();
  readonly poll = new ReadState();
  /** Only the keys with an invalidation, a request, a failure or a recent direct read. */
  readonly states = new Map<string, ReadState>();
  readonly #queue: WorkQueue;
  readonly countObjects: (value: Value) => number;

  /** `countObjects` returns how many listed APIC objects a value represents. A list omits a value with none. */
  constructor(queue: WorkQueue, countObjects: (value: Value) => number) {
    this.#queue = queue;
    this.countObjects = countObjects;
  }

  getState(key: Key): ReadState {
    if (typeof key === 'string') return this.states.getOrInsertComputed(key, () => new ReadState());
    return key === LIST ? this.list : this.poll;
  }

  isDirty(state: ReadState | undefined): boolean {
    return state !== undefined && state.invalidatedSequence > Math.max(state.readSequence, this.list.readSequence);
  }

  /** Whether the read can support a deletion: it followed every invalidation, and belongs to this reconcile. */
  isFresh({ readSequence, invalidatedSequence, lateReadAt }: ReadState): boolean {
    if (readSequence <= Math.max(invalidatedSequence, this.list.invalidatedSequence)) return false;
    return readSequence > this.#queue.reconcileSequence || lateReadAt !== undefined;
  }

  /** Whether a late read has ended since the current reconcile started. */
  get hasUnusedLateRead(): boolean {
    const { reconcileSequence } = this.#queue;
    return this.iterateStates().some(
      (state) => state.lateReadAt !== undefined && state.completedSequence > reconcileSequence,
    );
  }

  invalidate(key: Key, isEager = false): void {
    const state = this.getState(key);
    state.isEager = isEager || (state.isEager && this.isDirty(state));
    state.invalidatedSequence = this.#queue.takeSequence();
    state.isDeferred = false;
  }

  /** Requests a read that starts after this call, unless one is already requested or the last one failed. */
  request(key: Key): void {
    const state = this.getState(key);
    if (!(key === POLL ? this.list : state).isDeferred) state.requestedSequence ||= this.#queue.takeSequence();
  }

  /** Records the success of a read that started at `sequence`. */
  recordRead(state: ReadState, sequence: number): void {
    const { isAwaited, reconcileSequence } = this.#queue;
    state.readSequence = Math.max(state.readSequence, sequence);
    state.completedSequence = this.#queue.takeSequence();
    Object.assign(state, { failure: undefined, isDeferred: false, pollCount: 0 });
    if (state.requestedSequence === 0 || state.requestedSequence > sequence) return;
    if (!isAwaited || state.requestedSequence < reconcileSequence) state.lateReadAt = performance.now();
    state.requestedSequence = 0;
  }

  /** Applies the result of a direct read that started at `sequence`. */
  applyRead(key: string, value: Value | undefined, sequence: number): void {
    const state = this.getState(key);
    const hasOverlapped = Math.max(state.completedSequence, this.list.completedSequence) > sequence;
    // Start order does not prove data order, so only another read can resolve a disagreement.
    if (hasOverlapped && !this.#isEquivalent(key, value)) return this.invalidate(key, true);
    if (sequence > state.readSequence && !isDeepStrictEqual(this.values.get(key), value)) this.#set(key, value);
    this.recordRead(state, sequence);
  }

  /** Applies one entry of a list or poll that started at `sequence`. Returns whether it is a change without an event. */
  applyListed(key: string, value: Value | undefined, sequence: number): boolean {
    if (this.#isEquivalent(key, value)) return false;
    const state = this.states.get(key);
    if (state && state.completedSequence > sequence) return (this.invalidate(key, true), false);
    const wasDirty = this.isDirty(state);
    this.#set(key, value);
    if (state) state.readSequence = 0;
    return !wasDirty;
  }

  /** Deletes the values that match `predicate`, except the fresh ones. */
  evict(predicate: (value: Value) => boolean): void {
    for (const [key, value] of this.values) {
      const state = this.states.get(key);
      if (predicate(value) && !(state && this.isFresh(state))) this.#set(key, undefined);
    }
  }

  /** Called between reconciles. Expires late reads, and deletes the states that no longer affect any decision. */
  prune(shouldKeepLateReads: boolean): void {
    const cutoff = shouldKeepLateReads ? performance.now() - LATE_READ_TTL_MS : Infinity;
    for (const state of this.iterateStates()) if ((state.lateReadAt ?? 0) < cutoff) state.lateReadAt = undefined;
    for (const [key, state] of this.states) {
      const isActive = this.#queue.has(state) || state.isDeferred || state.requestedSequence > 0 || this.isDirty(state);
      if (!isActive && state.lateReadAt === undefined && state.completedSequence < this.#queue.oldestSequence)
        this.states.delete(key);
    }
  }

  *iterateStates(): Generator<ReadState> {
    yield* [this.list, this.poll];
    yield* this.states.values();
  }

  #isEquivalent(key: string, value: Value | undefined): boolean {
    const values = [this.values.get(key), value];
    return isDeepStrictEqual(values[0], value) || values.every((one) => !one || this.countObjects(one) === 0);
  }

  #set(key: string, value: Value | undefined): void {
    if (value === undefined) this.values.delete(key);
    else this.values.set(key, value);
    this.version++;
  }
}
