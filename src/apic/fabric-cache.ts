import type { ChangeEvent, EpgView, FabricReadResult, FabricReads, Isolation } from '../model/fabric.ts';
import { type Binding, getBindingKey } from '../model/fabric.ts';
import { AaepReflector, createAbsenceReflector, parseBindingKey } from './binding-sources.ts';
import type { ApicClient } from './client.ts';
import { countAnnotations, createAnnotationReflector, createIsolationReflector } from './epg-sources.ts';
import { isFilterSafe } from './queries.ts';
import type { ListMetadata, Reflector, SourceContext } from './reflector.ts';
import { LIST, POLL } from './store.ts';
import { type SlowReads, WorkQueue } from './work-queue.ts';

/** A poll that comes this long after the last resync is a resync, because a change may leave `modTs` unchanged. */
const RESYNC_INTERVAL_MS = 280_000;
/** One read can require another. On a fabric that keeps changing, a reconcile waits for only this many in a row. */
const MAX_ROUNDS = 4;
/** The first lists are the largest, and little can be planned without them, so their timeout is this many times longer. */
const FIRST_LIST_TIMEOUT_FACTOR = 4;

/** The monitored AAEPs and the EPGs: a reflector for each class, and the invalidations that pass between them. */
export class FabricCache {
  #aaeps = new Map<string, AaepReflector>();
  readonly #annotations: Reflector<EpgView>;
  readonly #isolation: Reflector<Isolation>;
  readonly #absences: Reflector<Binding>;
  readonly #context: SourceContext;
  /** The annotation list whose uncertain EPGs were last requested for each AAEP. */
  readonly #verifiedLists = new WeakMap<AaepReflector, ListMetadata>();
  #lastResync: { at: number; host: string | undefined } | undefined;

  /** Without `slowReads`, every read is awaited to its end. */
  constructor(client: ApicClient, identifier: string, options: { signal?: AbortSignal; slowReads?: SlowReads } = {}) {
    this.#context = { client, queue: new WorkQueue(options.slowReads), signal: options.signal };
    this.#absences = createAbsenceReflector(this.#context);
    this.#annotations = createAnnotationReflector(this.#context, identifier, {
      isRelevant: (epg) => this.#isBound(epg),
      onMissedEvent: (epg) => (this.#invalidateBindings(epg), this.#isolation.store.invalidate(epg)),
      onIsolation: (epg, isolation, sequence) => this.#isolation.store.applyRead(epg, isolation, sequence),
    });
    const { store } = this.#annotations;
    this.#isolation = createIsolationReflector(this.#context, {
      // While the annotations are dirty, their direct read will also return the isolation.
      isRelevant: (epg) => this.#isBound(epg) && !store.isDirty(store.states.get(epg)),
      tryVerify: (epg) => (store.invalidate(epg), this.#isBound(epg)),
    });
  }

  /** Invalidates what `event` names. Returns whether it concerns a monitored AAEP. */
  invalidate({ aaep: name, epg, isDeletion }: ChangeEvent): boolean {
    const aaep = name === undefined ? undefined : this.#aaeps.get(name);
    if (name === undefined ? this.#aaeps.size === 0 : !aaep) return false;
    if (epg === undefined) {
      const reflectors = aaep ? [aaep] : [...this.#aaeps.values(), this.#annotations, this.#isolation];
      for (const { store } of [...reflectors, this.#absences]) store.invalidate(LIST);
      return true;
    }
    if (aaep) aaep.store.invalidate(epg, true);
    else this.#invalidateBindings(epg);
    // An event retries an unreadable AAEP without waiting for the backoff.
    if (aaep?.store.list.failure) aaep.store.invalidate(LIST);
    if (!isDeletion) this.#invalidateEpg(epg);
    return this.#isBound(epg);
  }

  /** Called at each tick of the poll schedule, which measures how long a read has been running. */
  countPoll(): void {
    for (const { store } of this.#reflectors) for (const state of store.iterateStates()) state.pollCount++;
  }

  /** Starts a reconcile, and reads what events have invalidated. With `isPoll`, also finds changes without an event. */
  async update(monitoredAaeps: readonly string[], isPoll: boolean): Promise<FabricReadResult> {
    const { client, queue } = this.#context;
    // A late read serves one reconcile, or more if the plan that used it is waiting for further reads.
    const reflectors = this.#reflectors;
    const shouldKeepLateReads = reflectors.some(({ isLoading, store }) => isLoading || store.hasUnusedLateRead);
    for (const { store } of reflectors) store.prune(shouldKeepLateReads);
    queue.reconcileSequence = queue.takeSequence();
    this.#setMonitoredAaeps(monitoredAaeps, isPoll);
    if (this.#aaeps.size === 0) return { ...this.#buildResult(), errors: [], isLoading: false };
    // The event that started this reconcile may have come from a controller that was partitioned a moment ago.
    client.controllers.expireHealth();
    if (isPoll) {
      for (const reflector of this.#reflectors) reflector.poll();
      // Only a direct read produces these values, so no poll would detect that they have changed.
      this.#annotations.store.evict((view) => countAnnotations(view) === 0);
      this.#isolation.store.evict((isolation) => isolation === 'open');
      this.#absences.store.evict(() => true);
    }
    return this.#sync(queue.slowAfterMs * (this.#annotations.metadata ? 1 : FIRST_LIST_TIMEOUT_FACTOR));
  }

  /** Reads a plan's preconditions again, and the controller's health. */
  async confirm({ aaeps = [], bindings = [], epgs = [], annotations }: FabricReads): Promise<FabricReadResult> {
    const { client, queue } = this.#context;
    client.controllers.expireHealth();
    const bindingsByAaep = Map.groupBy(bindings, ({ aaep }) => aaep);
    for (const [name, aaep] of this.#aaeps)
      aaep.requestBindings(aaeps.includes(name) ? LIST : (bindingsByAaep.get(name) ?? []).map(({ epg }) => epg));
    for (const epg of epgs) this.#annotations.store.request(epg);
    if (annotations) this.#annotations.store.request(POLL);
    const result = await this.#sync(queue.slowAfterMs);
    const unprovenKeys = bindings
      .filter(
        ({ aaep, epg, isAbsenceSufficient }) =>
          isAbsenceSufficient && isFilterSafe(epg) && !result.fresh.aaeps.has(aaep),
      )
      .map(getBindingKey)
      .filter((key) => !result.fresh.bindings.has(key) && !this.#mayExist(key));
    for (const key of unprovenKeys) this.#absences.store.request(key);
    return unprovenKeys.length > 0 ? this.#sync(queue.slowAfterMs) : result;
  }

  /** Isolation is first listed after the annotations, so that it is never older than the annotation that creates a NAD. */
  get #reflectors(): (AaepReflector | Reflector<EpgView> | Reflector<Isolation> | Reflector<Binding>)[] {
    const isolation = this.#annotations.metadata ? [this.#isolation] : [];
    return [this.#annotations, ...isolation, this.#absences, ...this.#aaeps.values()];
  }

  #isBound(epg: string): boolean {
    return this.#aaeps.values().some((aaep) => aaep.mayBind(epg));
  }

  #mayExist(bindingKey: string): boolean {
    const { aaep, epg } = parseBindingKey(bindingKey);
    return this.#absences.store.values.has(bindingKey) || this.#aaeps.get(aaep)?.mayBind(epg) === true;
  }

  /** A NAD must not combine an EPG's new annotations with a binding that was read before them, or the reverse. */
  #invalidateBindings(epg: string): void {
    for (const aaep of this.#aaeps.values())
      if (aaep.mayBind(epg) || this.#context.queue.has(aaep.store.list)) aaep.store.invalidate(epg);
  }

  #invalidateEpg(epg: string): void {
    for (const { store } of [this.#annotations, this.#isolation]) store.invalidate(epg);
  }

  #setMonitoredAaeps(names: readonly string[], isPoll: boolean): void {
    const onBound = (epg: string): unknown => this.#annotations.store.values.has(epg) && this.#invalidateEpg(epg);
    const addedNames = new Set(names).difference(this.#aaeps);
    this.#aaeps = new Map(
      names.map((name) => [name, this.#aaeps.get(name) ?? new AaepReflector(this.#context, name, onBound)]),
    );
    // While no AAEP is monitored, events are ignored and the annotations become unknown.
    if (names.length === 0) this.#annotations.metadata = this.#lastResync = undefined;
    for (const aaep of addedNames) this.invalidate({ aaep });
    const [last, at, host] = [this.#lastResync, performance.now(), this.#context.client.controllers.currentHost];
    // The data of another controller may be ahead of this one's, or behind it.
    if (last && last.host === host && !(isPoll && at - last.at > RESYNC_INTERVAL_MS)) return;
    if (this.invalidate({})) this.#lastResync = { at, host };
  }

  async #sync(timeoutMs: number): Promise<FabricReadResult> {
    const deadline = performance.now() + timeoutMs;
    for (let round = 1; ; round++) {
      const remainingMs = round > MAX_ROUNDS && deadline < Infinity ? 0 : deadline - performance.now();
      this.#requestUncertainEpgs();
      for (const reflector of this.#reflectors) reflector.sync();
      if (!(await this.#context.queue.wait(remainingMs)) || remainingMs <= 0) return this.#buildResult();
    }
  }

  #requestUncertainEpgs(): void {
    const { metadata, store } = this.#annotations;
    for (const aaep of this.#aaeps.values()) {
      if (!metadata?.isUncertain || !aaep.metadata || this.#verifiedLists.get(aaep) === metadata) continue;
      this.#verifiedLists.set(aaep, metadata);
      for (const epg of aaep.store.values.keys().filter(metadata.isUncertain)) store.request(epg);
    }
  }

  #buildResult(): FabricReadResult {
    const { health } = this.#context.client.controllers;
    const [annotations, isolation] = [this.#annotations, this.#isolation];
    const aaeps = [...this.#aaeps].filter(([, aaep]) => aaep.isReadable);
    const listBindingKeys = (property: 'freshKeys' | 'pendingKeys'): string[] =>
      aaeps.flatMap(([aaep, reflector]) => reflector[property].map((epg) => getBindingKey({ aaep, epg })));
    const hasIsolationFailed = isolation.store.list.failure !== undefined;
    const pendingEpgs = [...annotations.pendingKeys, ...(hasIsolationFailed ? [] : isolation.pendingKeys)];
    // Without the annotations, the only writes are fences, which depend on the bindings alone.
    const pendingReads = {
      epgs: new Set(annotations.metadata ? pendingEpgs : []),
      bindings: new Set(listBindingKeys('pendingKeys')),
    };
    const absentKeys = this.#absences.freshKeys.filter((key) => !this.#mayExist(key));
    return {
      fabric: {
        aaeps: new Map(aaeps.map(([name, { view }]) => [name, view])),
        epgs: annotations.store.values,
        isolation: {
          byEpg: isolation.store.values,
          fallback: isolation.metadata?.isVisible && !hasIsolationFailed ? 'open' : 'unknown',
        },
        ...(!annotations.metadata && this.#aaeps.size > 0 && { areAnnotationsUnread: true }),
        ...(health?.state === 'degraded' && { degraded: health.detail }),
      },
      fresh: {
        aaeps: new Set(aaeps.filter(([, { store }]) => store.isFresh(store.list)).map(([name]) => name)),
        bindings: new Set([...listBindingKeys('freshKeys'), ...absentKeys]),
        epgs: new Set(annotations.freshKeys),
        annotations: annotations.store.isFresh(annotations.store.poll),
      },
      // The failure of an absence read adds nothing to that of its AAEP.
      errors: [...this.#aaeps.values(), annotations, isolation].flatMap(({ errors }) => errors),
      isLoading:
        this.#reflectors.some(({ isLoading }) => isLoading) || pendingReads.epgs.size + pendingReads.bindings.size > 0,
      pendingReads,
    };
  }
}
