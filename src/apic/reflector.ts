import type { ApicClient } from './client.ts';
import { addSubject, type ReadState } from './read-state.ts';
import { ApicError } from './response.ts';
import { LIST, Store } from './store.ts';
import type { WorkQueue } from './work-queue.ts';

export interface SourceContext {
  client: ApicClient;
  queue: WorkQueue;
  signal: AbortSignal | undefined;
}

export interface ListMetadata {
  /** False if APIC hides the listed scope, so that an empty list proves nothing. */
  isVisible: boolean;
  /** For a list of several pages: whether a shift between pages may have affected `key`. */
  isUncertain?: ((key: string) => boolean) | undefined;
}

/** The APIC queries behind one reflector. Each returns a complete result or throws an `ApicError`. */
export interface Source<Value> {
  /** Names what is being read, for errors. `keys` is absent for the list. */
  formatSubject(keys?: readonly string[]): string;
  countObjects(this: void, value: Value): number;
  lister?: {
    /** With more dirty keys than this, a full list replaces the direct reads. */
    maxDirtyKeys: number;
    listAll(): Promise<ListMetadata & { entries: Map<string, Value> }>;
    /** Returns the entries that differ from the store, or undefined if only a full list can find them. */
    listChanges(): Promise<Map<string, Value> | undefined>;
  };
  getter?: {
    splitKeys(keys: string[]): string[][];
    /** Omits the keys that do not exist. Returns undefined if only a full list can read them. */
    getByKeys(keys: string[], sequence: number): Promise<Map<string, Value> | undefined>;
  };
  /** Whether to read `key` after an invalidation that is not eager. Otherwise it stays dirty until it is relevant. */
  isRelevant(key: string): boolean;
  /** Called when a poll, or a list after the first, finds a change for which there was no event. */
  onMissedEvent?(key: string, isAdded: boolean): void;
}

/** Whether a single key in a request may have caused `error`. */
export const isKeyError = (error: unknown): boolean =>
  error instanceof ApicError &&
  (error.fault === 'malformed' || (error.fault === 'error' && error.status !== undefined && error.status !== 429));

export const splitIntoBatches = (keys: string[], size: number): string[][] =>
  Array.from({ length: Math.ceil(keys.length / size) }, (_, index) => keys.slice(index * size, (index + 1) * size));

/** Keeps a `Store` equal to its `Source`, by lists, polls and direct reads. A slow or failing key blocks no other. */
export class Reflector<Value> {
  readonly store: Store<Value>;
  /** Of the last successful list; undefined before the first. */
  metadata: ListMetadata | undefined;
  readonly #source: Source<Value>;
  readonly #queue: WorkQueue;
  #isPollDue = false;
  #lastReadMs = 0;
  #outage: { error: ApicError; sequence: number } | undefined;

  constructor(queue: WorkQueue, source: Source<Value>) {
    this.#queue = queue;
    this.#source = source;
    this.store = new Store(queue, source.countObjects);
  }

  /** The relevant keys whose values may be out of date. */
  get pendingKeys(): string[] {
    return [...this.store.states.keys()].filter((key) => this.#isPending(key));
  }

  /** The keys that have a fresh direct read. */
  get freshKeys(): string[] {
    return [...this.store.states].filter(([, state]) => this.store.isFresh(state)).map(([key]) => key);
  }

  /** Whether a plan is waiting for the first list or for a requested read. */
  get isLoading(): boolean {
    const { store } = this;
    const isFirstListDue = this.#source.lister && !this.metadata && !store.list.failure && store.isDirty(store.list);
    return isFirstListDue || store.iterateStates().some(({ requestedSequence }) => requestedSequence > 0);
  }

  get errors(): ApicError[] {
    const { list, states } = this.store;
    const getError = (state: ReadState, keys?: string[]): ApicError | [] =>
      state.getError(this.#queue.has(state), () => this.#source.formatSubject(keys)) ?? [];
    return [...new Set([getError(list), ...[...states].map(([key, state]) => getError(state, [key]))].flat())];
  }

  /** Schedules a poll, and a retry of each failed read. A dirty key that cannot be read makes it a full list. */
  poll(): void {
    const { store } = this;
    this.#isPollDue = true;
    const isStuck = (state: ReadState): boolean => store.isDirty(state) && (!!state.failure || this.#queue.has(state));
    if (store.states.values().some(isStuck)) store.request(LIST);
    for (const state of store.iterateStates()) if (state.failure) state.isDeferred = false;
  }

  /** Enqueues every read that is due. */
  sync(): void {
    const { store } = this;
    const { lister, getter } = this.#source;
    const dirtyKeys = this.#listDueKeys().filter((key) => store.getState(key).requestedSequence === 0);
    if (lister && dirtyKeys.length > lister.maxDirtyKeys && !store.list.failure) this.#deferToList(dirtyKeys);
    if (lister && this.#isListOrPollDue && !this.#queue.has(store.list))
      this.#queue.add([store.list], (sequence) => this.#readList(lister, sequence));
    if (getter) for (const keys of getter.splitKeys(this.#listDueKeys())) this.#enqueueKeys(getter, keys);
  }

  get #needsFullList(): boolean {
    const { list } = this.store;
    return list.failure !== undefined || list.requestedSequence > 0 || this.store.isDirty(list);
  }

  get #isListOrPollDue(): boolean {
    const { list, poll } = this.store;
    return !list.isDeferred && (this.#needsFullList || this.#isPollDue || poll.requestedSequence > 0);
  }

  #isPending(key: string): boolean {
    const state = this.store.getState(key);
    return this.store.isDirty(state) && (state.isEager || this.#source.isRelevant(key));
  }

  #listDueKeys(): string[] {
    const isDue = ([key, state]: [string, ReadState]): boolean =>
      !state.isDeferred && !this.#queue.has(state) && (state.requestedSequence > 0 || this.#isPending(key));
    return [...this.store.states].filter(isDue).map(([key]) => key);
  }

  #deferToList(keys: readonly string[]): void {
    const states = keys.map((key) => this.store.getState(key));
    // A running list may already cover the invalidations. If it does not, the keys are due again when it ends.
    if (!this.#queue.has(this.store.list) || states.some(({ requestedSequence }) => requestedSequence > 0))
      this.store.request(LIST);
    for (const state of states) Object.assign(state, { isDeferred: true, requestedSequence: 0, failure: undefined });
  }

  async #readList(lister: NonNullable<Source<Value>['lister']>, sequence: number): Promise<boolean> {
    const { store } = this;
    const { list, poll } = store;
    const wasRequested = poll.requestedSequence > 0;
    this.#isPollDue = false;
    let changes: Map<string, Value> | undefined;
    try {
      changes = this.#needsFullList || !this.metadata ? undefined : await lister.listChanges();
      if (changes) {
        this.#applyListed(changes.keys(), changes, sequence);
        for (const key of changes.keys()) store.getState(key).completedSequence = this.#queue.takeSequence();
        list.pollCount = 0;
      } else {
        const { entries, ...metadata } = await lister.listAll();
        this.#applyListed(new Set([...store.values.keys(), ...entries.keys()]), entries, sequence);
        this.metadata = metadata;
        store.recordRead(list, sequence);
      }
      store.recordRead(poll, sequence);
    } catch (error) {
      if (!(error instanceof ApicError)) throw error;
      list.recordFailure(addSubject(this.#source.formatSubject(), error));
      poll.requestedSequence = 0;
    }
    for (const state of store.states.values()) state.isDeferred &&= state.failure !== undefined;
    return changes?.size !== 0 || wasRequested || this.#isListOrPollDue || this.#listDueKeys().length > 0;
  }

  #applyListed(keys: Iterable<string>, entries: Map<string, Value>, sequence: number): void {
    for (const key of keys) {
      const isAdded = !this.store.values.has(key);
      if (this.store.applyListed(key, entries.get(key), sequence) && this.metadata)
        this.#source.onMissedEvent?.(key, isAdded);
    }
  }

  /** If a batch is unusually slow, or one key may have made it fail, each of its keys is read separately. */
  #enqueueKeys(getter: NonNullable<Source<Value>['getter']>, keys: string[]): void {
    const { slowAfterMs } = this.#queue;
    const enqueuedSequence = this.#queue.takeSequence();
    const states = keys.map((key) => Object.assign(this.store.getState(key), { pollCount: 0 }));
    let isSplit = false;
    const splitBatch = (): void => {
      isSplit = true;
      for (const key of keys) this.#enqueueKeys(getter, [key]);
    };
    this.#queue.add(states, async (sequence) => {
      const startedAt = performance.now();
      const isTimed = keys.length > 1 && slowAfterMs < Infinity;
      const timer = isTimed ? setTimeout(splitBatch, 2 * Math.max(slowAfterMs, this.#lastReadMs)) : undefined;
      try {
        // When every read is awaited, an unreachable APIC must not cost one timeout for each queued read.
        if (slowAfterMs === Infinity && this.#outage && this.#outage.sequence > enqueuedSequence)
          throw this.#outage.error;
        const entries = await getter.getByKeys(keys, sequence);
        this.#lastReadMs = performance.now() - startedAt;
        if (entries) for (const key of keys) this.store.applyRead(key, entries.get(key), sequence);
        else this.#deferToList(keys);
      } catch (error) {
        if (!(error instanceof ApicError)) throw error;
        if (error.fault === 'unreachable') this.#outage = { error, sequence: this.#queue.takeSequence() };
        if (!isSplit && keys.length > 1 && isKeyError(error)) splitBatch();
        const failure = addSubject(this.#source.formatSubject(keys), error);
        if (!isSplit) for (const state of states) state.recordFailure(failure);
      } finally {
        clearTimeout(timer);
      }
      return true;
    });
  }
}
