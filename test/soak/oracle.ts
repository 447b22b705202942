import { isDeepStrictEqual } from 'node:util';
import type { SandboxNad } from '../../src/sandbox/kube/cluster.ts';
import { getAnnotations, parseNadConfig, getNadKey, type NadMirror, computeNadName } from '../support/nads.ts';
import {
  type Binding,
  parseBinding,
  getClaim,
  REMOVAL_DELAY_MS,
  GRACE_PERIOD_MS,
  formatBindingId,
  isFenced,
  isInSync,
  getNadKind,
  type Model,
  formatVlanKey,
} from './model.ts';
import { isInSameProfile } from './owners.ts';
import { isEpgAllowed, type Policy } from './policy.ts';

/** The 2 s after which a consumer must block a deletion, plus a margin for request latency on a slow machine. */
export const MIN_CONSUMER_AGE_MS = 3000;

const checkRemovalDelay = (orphanedMs: number) =>
  orphanedMs < REMOVAL_DELAY_MS ? `it had been orphaned for only ${Math.round(orphanedMs)} ms` : undefined;

const formatPublication = (epg: string, namespace: string) => `${epg} in ${namespace}`;

/** Validates each NAD creation, update and deletion as it happens. */
export class Oracle {
  readonly violations: string[] = [];
  /** Counts of the daemon's actions and of out-of-sync transitions, to show that the run exercised them. */
  readonly counts = { created: 0, edited: 0, marked: 0, rebound: 0, fenced: 0, deleted: 0 };
  /** Claims whose NADs were in sync at the start of the round, and that no order of reads could since show as orphaned. */
  protectedClaims = new Set<string>();
  #roundStartedAt = 0;
  #kind;
  /** The VLANs that each binding has had in this round. */
  #vlanKeysByBinding = new Map<string, Set<string>>();
  /** The EPGs that have had a binding or a static path on each VLAN in this round. */
  #claimantsByVlan = new Map<number, Set<string>>();
  /** The VLANs that have had a claim throughout this round. */
  #occupiedVlans = new Set<number>();
  /** Each `formatPublication` of this round. */
  #publications = new Set<string>();
  #policies = new Set<Policy>();
  /** The bindings that were deleted and recreated in this round. */
  #absences = new Map<string, { from: number; to?: number }>();
  /** When each claim was removed from `protectedClaims`: the earliest possible start of its removal delay. */
  #unprotectedAt = new Map<string, number>();
  #hiddenSince = Infinity;
  readonly #deletionChecks = new Map<string, (nad: SandboxNad) => string | undefined>();
  readonly #previousNads = new Map<string, SandboxNad>();
  readonly model: Model;
  readonly mirror: NadMirror;

  constructor(model: Model, mirror: NadMirror) {
    this.model = model;
    this.mirror = mirror;
    this.#kind = model.kind;
    mirror.on('change', (type, nad) => this.#onChange(type, nad));
  }

  /** Call this when the cluster has converged. */
  beginRound() {
    [this.#roundStartedAt, this.#kind, this.#hiddenSince] = [performance.now(), this.model.kind, Infinity];
    [this.#vlanKeysByBinding, this.#policies, this.#absences, this.#unprotectedAt] = [
      new Map(),
      new Set(),
      new Map(),
      new Map(),
    ];
    [this.#claimantsByVlan, this.#publications] = [new Map(), new Set()];
    this.#occupiedVlans = new Set(this.#listVlanClaims().map(({ vlan }) => vlan));
    this.protectedClaims = new Set([...this.mirror.current.values()].filter(isInSync).map(getClaim));
    this.recordChange();
  }

  /** Call this after each change to the model, before the daemon can observe the change. */
  recordChange() {
    this.#policies.add(this.model.policy);
    this.#recordVlanClaims();
    const bindings = [...this.model.bindings.values()];
    for (const binding of bindings) {
      this.#vlanKeysByBinding
        .getOrInsertComputed(formatBindingId(binding), () => new Set())
        .add(formatVlanKey(binding));
    }
    const isSameConfig = this.#kind === this.model.kind && this.#policies.size === 1;
    const stableBindings = bindings.filter((binding) => {
      const ownVlanKeys = this.#vlanKeysByBinding.get(formatBindingId(binding))!;
      const isContested = [...this.#vlanKeysByBinding.values()].some(
        (other) => other !== ownVlanKeys && !ownVlanKeys.isDisjointFrom(other),
      );
      return !isContested || (ownVlanKeys.size === 1 && isSameConfig && !this.#absences.has(formatBindingId(binding)));
    });
    const claims = new Set(stableBindings.flatMap((binding) => this.model.listClaims(binding)));
    for (const claim of this.protectedClaims) {
      if (claims.has(claim)) continue;
      this.protectedClaims.delete(claim);
      this.#unprotectedAt.set(claim, performance.now());
    }
  }

  /** A NAD may be deleted once its objects have not been visible in APIC for `GRACE_PERIOD_MS`. */
  recordVisibilityFault() {
    this.#hiddenSince = Math.min(this.#hiddenSince, performance.now());
  }

  /** Records that `binding` is about to be deleted temporarily. Returns a function that records its recreation. */
  recordAbsence(binding: Binding) {
    // The daemon may not observe the binding between two absences, so they are merged.
    const absence: { from: number; to?: number } = {
      from: this.#absences.get(formatBindingId(binding))?.from ?? performance.now(),
    };
    this.#absences.set(formatBindingId(binding), absence);
    this.recordChange();
    return () => (absence.to = performance.now());
  }

  /** Registers a check for the NAD `key`, which runs only if the API server then performs the deletion. */
  onDeleteRequest(key: string) {
    const now = performance.now();
    const protectedClaims = new Set(this.protectedClaims);
    const consumer = [...this.model.workloads].find(
      ({ nad, createdAt }) => nad === key && createdAt < Math.max(this.#roundStartedAt, now - MIN_CONSUMER_AGE_MS),
    );
    this.#deletionChecks.set(key, (nad) => {
      if (consumer) return `${consumer.path} had used it for ${Math.round(now - consumer.createdAt)} ms`;
      const absence = this.#absences.get(formatBindingId(parseBinding(nad)));
      if (!protectedClaims.has(getClaim(nad))) {
        const since = Math.min(this.#unprotectedAt.get(getClaim(nad)) ?? 0, absence?.from ?? now, this.#hiddenSince);
        return checkRemovalDelay(now - since);
      }
      if (now - this.#hiddenSince >= GRACE_PERIOD_MS) return undefined;
      if (!absence) return 'it was desired';
      return checkRemovalDelay(Math.min(now, absence.to ?? now) - Math.min(absence.from, this.#hiddenSince));
    });
  }

  #listVlanClaims() {
    return [...this.model.listLiveBindings(), ...this.model.staticPaths.values()];
  }

  #recordVlanClaims() {
    const vlanClaims = this.#listVlanClaims();
    for (const { epg, vlan } of vlanClaims) this.#claimantsByVlan.getOrInsertComputed(vlan, () => new Set()).add(epg);
    for (const [epg, namespaces] of this.model.epgs)
      for (const namespace of namespaces) this.#publications.add(formatPublication(epg, namespace));
    const stableClaims = vlanClaims.filter((claim) => !this.#absences.has(formatBindingId(claim)));
    this.#occupiedVlans = this.#occupiedVlans.intersection(new Set(stableClaims.map(({ vlan }) => vlan)));
  }

  /** A fence must stay while only EPGs other than the NAD's own and its successors claim the VLAN. */
  #checkLift(nad: SandboxNad) {
    const { epg, vlan } = parseBinding(nad);
    const claimants = [...(this.#claimantsByVlan.get(vlan) ?? [])];
    const mayBeOwn = (claimant: string) =>
      claimant === epg ||
      (isInSameProfile(claimant, epg) && this.#publications.has(formatPublication(claimant, nad.metadata.namespace!)));
    if (this.#occupiedVlans.has(vlan) && this.#hiddenSince === Infinity && !claimants.some(mayBeOwn))
      this.violations.push(`${getNadKey(nad)} lost its fence, although VLAN ${vlan} belonged to ${claimants}`);
  }

  #onChange(type: string, nad: SandboxNad) {
    const key = getNadKey(nad);
    const previous = this.#previousNads.get(key);
    this.#previousNads.set(key, nad);
    if (type === 'ADDED') this.#onCreation(nad);
    if (type === 'DELETED' && this.#deletionChecks.has(key)) {
      this.counts.deleted++;
      const violation = this.#deletionChecks.get(key)!(nad);
      if (violation) this.violations.push(`${key} was deleted, although ${violation}`);
      this.#deletionChecks.delete(key);
    }
    if (type !== 'MODIFIED' || !previous) return;
    if (parseBinding(previous).aaep !== parseBinding(nad).aaep) this.counts.rebound++;
    if (!isFenced(previous) && isFenced(nad)) this.counts.fenced++;
    if (isFenced(previous) && !isFenced(nad)) this.#checkLift(nad);
    if (isInSync(previous) && !isInSync(nad)) this.counts.marked++;
    // Fencing is the only update allowed for a NAD on a previous VLAN.
    if (isDeepStrictEqual(...[previous, nad].map((version) => ({ ...parseNadConfig(version), bridge: null })))) return;
    this.counts.edited++;
    this.#checkVlan(nad);
    const consumer = this.model
      .listConsumers(nad)
      .find(({ isRunning, createdAt }) => isRunning && createdAt < this.#roundStartedAt);
    if (consumer && [previous, nad].map(getNadKind).includes('localnet')) {
      this.violations.push(`${key}, a localnet NAD, was updated while in use by ${consumer.path}`);
    }
  }

  #onCreation(nad: SandboxNad) {
    this.counts.created++;
    this.#checkVlan(nad);
    const [{ epg, aaep }, { name, namespace }, policies] = [parseBinding(nad), nad.metadata, [...this.#policies]];
    const addViolation = (detail: string) => this.violations.push(`${getNadKey(nad)} was created ${detail}`);
    if (!policies.some((policy) => isEpgAllowed(policy, epg, namespace!)))
      addViolation('in a namespace where its EPG is not allowed');
    const mayBeReadable = policies.some(({ naming }) => naming === 'readable');
    const names = [computeNadName(epg, aaep), mayBeReadable && computeNadName(epg, aaep).replace(/-\w+$/, '')];
    if (!names.includes(name)) addViolation('with a wrong name');
    const isOwn = (candidate: SandboxNad) =>
      getClaim(candidate) === getClaim(nad) && !getAnnotations(candidate)['aci-passed-from'];
    const older = [...this.mirror.current.values()].find((candidate) => candidate !== nad && isOwn(candidate));
    if (older) addViolation(`as a duplicate of ${getNadKey(older)}`);
  }

  #checkVlan(nad: SandboxNad) {
    const binding = parseBinding(nad);
    if (this.#vlanKeysByBinding.get(formatBindingId(binding))?.has(formatVlanKey(binding))) return;
    this.violations.push(
      `${getNadKey(nad)} was assigned ${formatVlanKey(binding)}, which its EPG has not had in this round`,
    );
  }
}
