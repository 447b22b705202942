import assert from 'node:assert/strict';
import { getActionNad } from '../../src/model/action.ts';
import { parseMonitorSpec } from '../../src/model/monitor.ts';
import { toNad } from '../../src/model/nad.ts';
import { computePlan } from '../../src/plan/plan.ts';
import { simulateActions } from '../../src/plan/simulate.ts';
import { RecordingWriter } from '../../src/reconcile/recording-writer.ts';
import { toEpgDn } from '../../src/sandbox/apic/fabric.ts';
import { AAEP, MANAGER, computeNadName } from '../support/nads.ts';

export { AAEP };
export const START_TIME = Date.parse('2026-03-01T12:00:00Z');
const MAX_ROUNDS = 12;
export const GRACE_PERIOD_MS = 20 * 60_000;
export const KUBEAPI_VLAN = 4001;
export const DEFAULT_OPTIONS = { disableContainerInterface: true, mtu: 1500, preserveDefaultVlan: false };
export const BRIDGE = { type: 'bridge', bridge: 'br-vm', bridgeResource: false, options: DEFAULT_OPTIONS };
export const LOCALNET = { type: 'localnet', physicalNetwork: 'aci', options: { mtu: 1500 } };

/** Expands the shorthand `web` to `Prod/shop/web`. A full EPG path is returned unchanged. */
const expandEpgPath = (epg) => (epg.includes('/') ? epg : `Prod/shop/${epg}`);
export const expandEpgDn = (epg) => toEpgDn(expandEpgPath(epg));
export const resolveNadName = (epg, aaep = AAEP) => computeNadName(expandEpgPath(epg), aaep);
const getEpgName = (dn) => dn.replace(/.*\/epg-/, '');
const omitUndefined = (object) => Object.fromEntries(Object.entries(object).filter(([, value]) => value !== undefined));

export const buildNamespace = (phase, labels = {}) => ({ phase, labels });

/** Formats `action` as `create shop/web` or `delete shop/web AaepEpgDetached`. */
export function describeAction(action) {
  const { namespace, annotations } = getActionNad(action);
  const reason = action.action === 'mark' || action.action === 'delete' ? ` ${action.reason}` : '';
  return `${action.action} ${namespace}/${getEpgName(annotations['epg-dn'])}${reason}`;
}

/** Plans until no action is left. Returns the last plan, the net actions, and the resulting NADs. */
export function computeForecast(input) {
  const writer = new RecordingWriter(input.nads);
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const lastPlan = computePlan({ ...input, nads: writer.nads });
    if (!writer.submit(lastPlan.actions)) return { ...lastPlan, actions: writer.actions, result: writer.nads };
  }
  assert.fail(`The plan did not converge within ${MAX_ROUNDS} rounds.`);
}

/** The actual state of a fabric and a cluster. A reconcile sees only the parts that it requests. */
export class PlanFixture {
  rules = {
    identifier: 'cno',
    kubeapiVlan: KUBEAPI_VLAN,
    deletionGraceMs: GRACE_PERIOD_MS,
    removalDelayMs: 0,
    deletion: 'auto',
    network: BRIDGE,
  };
  monitor = { kind: 'present', aaeps: [AAEP], paused: false, validationErrors: [] };
  aaeps = new Map([[AAEP, []]]);
  epgs = new Map();
  /** AAEPs and EPGs whose direct read fails. */
  failingReads = new Set();
  namespaces = new Map(['shop', 'billing', 'lab'].map((name) => [name, buildNamespace('active')]));
  nads = new Map();
  consumersByKey = new Map();
  canListConsumers = true;
  now = START_TIME;
  /** The actions of the last reconcile. */
  actions = [];
  lastPlan;
  specFields = {};
  checks;
  isolation = new Map();
  #spec = { validationErrors: [] };
  #lastModifiedAt = START_TIME - 86_400_000;

  /** Adds an annotated EPG with a binding. */
  addEpg(epg, vlan, namespace = 'shop', binding = {}) {
    return this.annotateEpg(epg, namespace).attachEpg(epg, vlan, binding);
  }

  annotateEpg(epg, namespace, customName?) {
    this.epgs.set(expandEpgDn(epg), omitUndefined({ namespace, customName }));
    return this;
  }

  setIsolation(epg, isolation = 'isolated') {
    this.isolation.set(expandEpgDn(epg), isolation);
    return this;
  }

  /** Makes the direct read of `aaepOrEpgDn` fail. */
  failRead(aaepOrEpgDn) {
    this.failingReads.add(aaepOrEpgDn);
    return this;
  }

  removeEpg(epg) {
    this.epgs.delete(expandEpgDn(epg));
    return this;
  }

  /** Each binding gets a later `modTs` than the previous one. */
  attachEpg(epg, vlan, { aaep = AAEP, container = 'gen-default', ...rest } = {}) {
    const dn = `uni/infra/attentp-${aaep}/${container}/rsfuncToEpg-[${expandEpgDn(epg)}]`;
    const encap = typeof vlan === 'number' ? `vlan-${vlan}` : vlan;
    const modTs = new Date((this.#lastModifiedAt += 1000)).toISOString();
    const otherBindings = (this.aaeps.get(aaep) ?? []).filter((binding) => binding.dn !== dn);
    const binding = {
      dn,
      aaep,
      epg: expandEpgDn(epg),
      encap,
      primaryEncap: 'unknown',
      mode: 'regular',
      state: 'formed',
      modTs,
      ...rest,
    };
    this.aaeps.set(aaep, [...otherBindings, binding]);
    return this;
  }

  detachEpg(epg, aaep = AAEP) {
    const otherBindings = this.aaeps.get(aaep)?.filter((binding) => binding.epg !== expandEpgDn(epg));
    if (otherBindings) this.aaeps.set(aaep, otherBindings);
    return this;
  }

  setMonitoredAaeps(...aaeps) {
    this.monitor = { kind: 'present', ...this.#spec, aaeps, paused: false };
    return this;
  }

  /** Sets the monitor's spec fields other than `aaeps` from their unparsed values. */
  setMonitorSpec(specFields) {
    this.specFields = specFields;
    const { aaeps, ...spec } = parseMonitorSpec({ aaeps: [], ...specFields });
    this.#spec = { allow: undefined, options: undefined, naming: undefined, ...spec };
    if (this.monitor.kind === 'present') this.monitor = { ...this.monitor, ...this.#spec };
    return this;
  }

  setNamespaceLabels(namespace, labels) {
    this.namespaces.set(namespace, buildNamespace(this.namespaces.get(namespace)?.phase ?? 'active', labels));
    return this;
  }

  configureNetwork(network) {
    this.rules = { ...this.rules, network };
    return this;
  }

  /** Stores a NAD as Cisco's controller creates it. */
  addCiscoNad(epg, vlan, { namespace = 'shop', name = resolveNadName(epg), annotations = {}, cni = {} } = {}) {
    const labels = { 'managed-by': MANAGER, vlan: String(vlan) };
    const ciscoAnnotations = {
      'aaep-name': AAEP,
      'epg-dn': expandEpgDn(epg),
      'aci-sync-status': 'in-sync',
      'cno-name': '',
    };
    const config = JSON.stringify({ cniVersion: '0.3.1', name, type: 'bridge', bridge: 'br-vm', vlan, ...cni });
    return this.storeNad({
      namespace,
      name,
      labels,
      annotations: { ...labels, ...ciscoAnnotations, ...annotations },
      config,
    });
  }

  storeNad({ labels, annotations, ...rest }) {
    const stored = { uid: 'uid', resourceVersion: '1', deleting: false, ...rest };
    const nad = toNad({ ...stored, labels: omitUndefined(labels), annotations: omitUndefined(annotations) });
    this.nads.set(nad.key, nad);
    return this;
  }

  getNad(epg, namespace = 'shop') {
    return this.nads.get(`${namespace}/${resolveNadName(epg)}`);
  }

  /** Applies a manual edit; `undefined` removes a key. */
  editEpgNad(epg, changes, namespace = 'shop') {
    return this.editNad(this.getNad(epg, namespace), changes);
  }

  editNad(nad, { labels, annotations, cni, ...rest }) {
    return this.storeNad({
      ...nad,
      labels: { ...nad.labels, ...labels },
      annotations: { ...nad.annotations, ...annotations },
      config: cni ? JSON.stringify({ ...nad.cni, ...cni }) : nad.config,
      ...rest,
    });
  }

  /** Starts a workload on the NAD of `epg`, advancing the clock by one second before and after. */
  startWorkload(epg, name = 'vm-1', { kind = 'Pod', namespace = 'shop' } = {}) {
    const key = `${namespace}/${resolveNadName(epg)}`;
    this.consumersByKey.set(key, [
      ...(this.consumersByKey.get(key) ?? []),
      { kind, namespace, name, createdAt: this.advanceClock(1000).now },
    ]);
    return this.advanceClock(1000);
  }

  stopWorkload(name = 'vm-1') {
    for (const [key, users] of this.consumersByKey)
      this.consumersByKey.set(
        key,
        users.filter((consumer) => consumer.name !== name),
      );
    return this;
  }

  advanceClock(ms) {
    this.now += ms;
    return this;
  }

  /** Builds the `PlanInput` after a full list, direct reads of `epgs`, and a consumer search if `hasSearched`. */
  buildInput({ epgs = [...this.aaeps.values()].flat().map(({ epg }) => epg), hasSearched = true } = {}) {
    const filterReadable = (names) => new Set([...names].filter((name) => !this.failingReads.has(name)));
    const [aaeps, directReads] = [filterReadable(this.monitor.aaeps ?? []), filterReadable(epgs)];
    const listed = [...this.epgs].filter(([, annotations]) => Object.keys(annotations).length > 0).map(([dn]) => dn);
    const toViewEntry = (actual, name, view) => [
      name,
      actual.has(name) ? { isVisible: true, ...view } : { isVisible: false },
    ];
    const fabric = {
      aaeps: new Map([...aaeps].map((name) => toViewEntry(this.aaeps, name, { bindings: this.aaeps.get(name) }))),
      epgs: new Map([...listed, ...directReads].map((dn) => toViewEntry(this.epgs, dn, this.epgs.get(dn)))),
      isolation: { byEpg: new Map(this.isolation), fallback: 'open' },
    };
    const buildUsage = (key) =>
      this.canListConsumers
        ? { kind: 'listed', consumers: this.consumersByKey.get(key) ?? [] }
        : { kind: 'unlistable', cause: '403' };
    const getUsage = (key) => (hasSearched ? { ...buildUsage(key), fresh: true } : undefined);
    const { rules, monitor, namespaces, nads, now } = this;
    return {
      rules,
      monitor,
      fabric,
      fresh: { aaeps, bindings: new Set(), epgs: directReads, annotations: true },
      namespaces,
      nads,
      getUsage,
      checks: this.checks,
      now,
    };
  }

  /** Plans, makes the required reads and applies the actions until none is left. Returns the sorted actions. */
  reconcile() {
    const completedReads = { epgs: new Set(), hasSearched: false };
    this.actions = [];
    for (let round = 0; ; round++) {
      assert.ok(round < MAX_ROUNDS, `The reconcile did not converge within ${MAX_ROUNDS} rounds.`);
      const { actions, requiredReads } = (this.lastPlan = computePlan(this.buildInput(completedReads)));
      const needsMoreReads =
        [...requiredReads.epgs].some((dn) => !completedReads.epgs.has(dn)) ||
        (requiredReads.consumers && !completedReads.hasSearched);
      if (actions.length === 0 && !needsMoreReads) return this.actions.map(describeAction).sort();
      for (const dn of requiredReads.epgs) completedReads.epgs.add(dn);
      completedReads.hasSearched ||= Boolean(requiredReads.consumers);
      this.nads = simulateActions(this.nads, actions);
      this.actions.push(...actions);
    }
  }

  sync() {
    this.reconcile();
    return this;
  }

  /** Formatted as `shop/web NameTaken`. */
  get problems() {
    return this.lastPlan.problems
      .map(({ namespace, epg, reason }) => `${namespace}/${getEpgName(epg)} ${reason}`)
      .sort();
  }

  /** Formatted as `shop/web in-sync`, or with the sync reason instead of `in-sync`. */
  get states() {
    return [...this.nads.values()]
      .map(
        ({ namespace, annotations }) =>
          `${namespace}/${getEpgName(annotations['epg-dn'])} ${annotations['aci-sync-reason'] ?? 'in-sync'}`,
      )
      .sort();
  }

  getProblemMessage(reason) {
    return this.lastPlan.problems.find((problem) => problem.reason === reason)?.message;
  }

  get events() {
    return this.actions.flatMap(({ events }) => events.map(({ type, reason }) => `${type} ${reason}`));
  }
}

/** Creates a fixture with the EPG `web` on VLAN 101 and its NADs in sync. */
export const createWebFixture = (namespaces = 'shop', network = BRIDGE) =>
  new PlanFixture().configureNetwork(network).addEpg('web', 101, namespaces).sync();
