import type { ApicClient } from '../apic/client.ts';
import { checkBinding, hasFindings, hasNoResults } from '../checks/binding-checks.ts';
import { selectEffectiveBindings } from '../checks/bindings.ts';
import type { EpgAttachment } from '../checks/fabric.ts';
import type { BindingChecks, FabricChecks } from '../model/fabric-checks.ts';
import { type Binding, getBindingKey, isDangling, parseEncapVlan } from '../model/fabric.ts';
import { ENCAP_IN_USE, type FabricFacts, type LeafFault } from '../model/observation/fabric.ts';
import { getReadValue, isReadFailure } from '../model/read.ts';
import { readFabricFacts } from '../observe/fabric-facts.ts';
import { createLiveFabric } from '../observe/live-fabric.ts';
import { runWithAbortScope } from '../runtime/async.ts';
import { Backoff } from '../runtime/backoff.ts';
import { getErrorMessage } from '../runtime/errors.ts';
import type { Log } from '../runtime/log.ts';
import { CheckQueue } from './check-queue.ts';

/** Lets a burst of changes share one read, and lets the new NAD be written first. */
const DEBOUNCE_MS = 250;
/** Automation often binds an EPG just before it adds the domain, so a new binding that fails is rechecked once. */
const RECHECK_DELAY_MS = 5_000;
/** A class that the APIC user cannot read fails permanently, and each retry also reads the other classes. */
const MAX_RETRY_DELAY_MS = 300_000;

interface TrackedBinding extends EpgAttachment {
  modTs: string;
  /** Sequence number of the last applied read, so that a slow read cannot overwrite a later result. */
  readSequence: number;
}

/**
 * Checks each binding's domain, EPG and faults outside the reconcile loop, so that no NAD write is delayed.
 * Never throws. If a read fails, the previous results are kept.
 */
export class FabricChecker {
  #results: FabricChecks = new Map();
  #bindings: readonly Binding[] = [];
  #trackedBindings = new Map<string, TrackedBinding>();
  #readCount = 0;
  #lastFailure: string | undefined;
  readonly #backoff = new Backoff(MAX_RETRY_DELAY_MS);
  // Separate queues, so that a new binding never waits for a slow full check.
  readonly #fullCheckQueue: CheckQueue;
  readonly #changeQueue: CheckQueue;
  readonly #retryQueue: CheckQueue;
  readonly apic: ApicClient;
  readonly log: Log;
  /** `hasEncapFault` is true if an EPG whose results changed has the fault `ENCAP_IN_USE`. */
  readonly onChange: (hasEncapFault: boolean) => void;
  readonly signal: AbortSignal;

  constructor(apic: ApicClient, log: Log, onChange: (hasEncapFault: boolean) => void, signal: AbortSignal) {
    this.apic = apic;
    this.log = log;
    this.onChange = onChange;
    this.signal = signal;
    this.#fullCheckQueue = new CheckQueue((keys) => this.#checkBindings(keys), signal);
    this.#retryQueue = new CheckQueue((keys) => this.#checkBindings(keys), signal);
    this.#changeQueue = new CheckQueue((keys) => this.#checkChangedBindings(keys), signal);
  }

  /** The returned map is immutable: each change creates a new one. */
  get results(): FabricChecks {
    return this.#results;
  }

  /** Whether every requested check has been attempted. Pending retries are ignored. */
  get isIdle(): boolean {
    return this.#fullCheckQueue.isIdle && this.#changeQueue.isIdle;
  }

  /** `bindings` must be all annotated bindings of the monitored AAEPs. New and changed ones are enqueued. */
  trackBindings(bindings: readonly Binding[]): void {
    const previousBindings = this.#bindings;
    if (
      previousBindings.length === bindings.length &&
      bindings.every((binding, index) => binding === previousBindings[index])
    )
      return;
    this.#bindings = [...bindings];
    const previouslyTracked = this.#trackedBindings;
    const changedKeys: string[] = [];
    this.#trackedBindings = new Map();
    for (const binding of selectEffectiveBindings(bindings)) {
      const { aaep, epg, modTs } = binding;
      const [key, vlan] = [getBindingKey(binding), parseEncapVlan(binding.encap)];
      if (vlan === undefined || isDangling(binding)) continue;
      const tracked = previouslyTracked.get(key);
      const isUnchanged = tracked?.vlan === vlan && tracked.modTs === modTs;
      this.#trackedBindings.set(key, isUnchanged ? tracked : { aaep, epg, vlan, modTs, readSequence: 0 });
      if (!isUnchanged) changedKeys.push(key);
    }
    if (previouslyTracked.size === 0) this.#fullCheckQueue.add(changedKeys, 0);
    else this.#changeQueue.add(changedKeys, DEBOUNCE_MS);
  }

  checkAll(): void {
    this.#pruneDetachedResults();
    this.#fullCheckQueue.add(this.#trackedBindings.keys(), 0);
  }

  /** Drops the results of detached bindings. An AAEP without bindings may just be unreadable, so it is skipped. */
  #pruneDetachedResults(): void {
    const aaepKeyPrefixes = new Set(this.#bindings.map(({ aaep }) => getBindingKey({ aaep, epg: '' })));
    const isDetached = (key: string): boolean =>
      !this.#trackedBindings.has(key) && [...aaepKeyPrefixes].some((aaep) => key.startsWith(aaep));
    if ([...this.#results.keys()].some(isDetached))
      this.#results = new Map([...this.#results].filter(([key]) => !isDetached(key)));
  }

  async #checkChangedBindings(keys: string[]): Promise<void> {
    await this.#checkBindings(keys);
    const failingKeys = keys.filter((key) => hasFindings(this.#results.get(key)));
    if (failingKeys.length > 0) this.#retryQueue.add(failingKeys, RECHECK_DELAY_MS);
  }

  async #checkBindings(keys: string[]): Promise<void> {
    const readSequence = ++this.#readCount;
    const bindings = keys.flatMap((key) => this.#trackedBindings.get(key) ?? []);
    if (bindings.length === 0) return;
    let failure: string | undefined;
    try {
      const facts = await runWithAbortScope(this.signal, ({ signal }) =>
        readFabricFacts(createLiveFabric(this.apic), bindings, signal),
      );
      this.signal.throwIfAborted();
      this.#applyFacts(facts, bindings, readSequence);
      failure = [facts.epgs, facts.bridgeDomains, facts.domains, facts.faults].find(
        (result) => result.state !== 'ok',
      )?.cause;
    } catch (error) {
      failure = getErrorMessage(error);
    }
    if (!this.signal.aborted) this.#retryIfFailed(keys, failure);
  }

  #applyFacts(facts: FabricFacts, bindings: TrackedBinding[], readSequence: number): void {
    const changes: [string, BindingChecks][] = [];
    for (const binding of bindings) {
      const key = getBindingKey(binding);
      // A binding that changed during the read has been enqueued again.
      if (this.#trackedBindings.get(key) !== binding || binding.readSequence > readSequence) continue;
      if (!isReadFailure(facts.epgs)) binding.readSequence = readSequence;
      const previousChecks = this.#results.get(key);
      const checks = checkBinding(facts, binding, previousChecks);
      if (checks !== previousChecks && (previousChecks || !hasNoResults(checks))) changes.push([key, checks]);
    }
    if (changes.length === 0) return;
    this.#results = new Map([...this.#results, ...changes]);
    const listFaults = (key: string): readonly LeafFault[] =>
      getReadValue(facts.faults)?.get(this.#trackedBindings.get(key)!.epg) ?? [];
    this.onChange(changes.some(([key]) => listFaults(key).some(({ causes }) => causes.includes(ENCAP_IN_USE))));
  }

  #retryIfFailed(keys: string[], failure: string | undefined): void {
    if (failure !== undefined) {
      const level = failure === this.#lastFailure ? 'debug' : 'warn';
      this.log[level]({ err: failure }, 'a fabric check could not read APIC; keeping the previous results');
      this.#retryQueue.add(keys, this.#backoff.getNextDelayMs());
    } else if (this.#lastFailure !== undefined) {
      this.log.info('the fabric checks can read APIC again');
      this.#backoff.reset();
      this.#retryQueue.add([], 0);
    }
    this.#lastFailure = failure;
  }
}
