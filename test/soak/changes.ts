import { setTimeout as sleep } from 'node:timers/promises';
import { configureHostPorts } from '../../src/sandbox/apic/access-policies.ts';
import { NETWORKS, VM_KINDS, WORKLOAD_KINDS } from '../../src/sandbox/kube/cluster.ts';
import { MONITOR, NAMESPACES, paths } from '../../src/sandbox/kube/paths.ts';
import { NODES_PATH } from '../racks/racks-fixture.ts';
import { getNadKey } from '../support/nads.ts';
import type { E2eFixture } from '../support/e2e-fixture.ts';
import { AAEPS, type Binding, getClaim, REMOVAL_DELAY_MS, formatBindingId, KUBEAPI_VLAN, type Model } from './model.ts';
import { getHostName, getHostPath, getStaticPathDn, RACK_LABEL } from './owners.ts';
import { generatePolicy, getTeam } from './policy.ts';
import type { Random } from './random.ts';
import type { Oracle } from './oracle.ts';

export const TENANTS = ['Prod', 'Dev'];
const EPGS = TENANTS.flatMap((tenant) => Array.from({ length: 20 }, (_, index) => `${tenant}/app/e${index}`));
/** A small range, so that EPGs often conflict on a VLAN. */
const VLANS = [KUBEAPI_VLAN, ...Array.from({ length: 60 }, (_, index) => 100 + index)];
const MAX_WORKLOADS = 30;
const MAX_STATIC_PATHS = 20;
const CONSUMER_KINDS = ['pods', 'pods', 'pods', 'pods', 'plans', ...VM_KINDS, ...WORKLOAD_KINDS] as const;
const isOneOf = <T extends string>(kinds: readonly T[], kind: string): kind is T => kinds.includes(kind as T);

/** Applies random changes to both the model and the fixture. Each change returns a line for the journal. */
export class ChangeGenerator {
  readonly #permanentNamespaces: string[];
  /** This namespace is repeatedly created and deleted. */
  readonly #transientNamespace: string;
  #workloadCount = 0;

  readonly #weightedChanges = {
    annotate: { weight: 4, applyRandomChange: () => this.#annotate(this.random.pick(EPGS)) },
    attach: { weight: 7, applyRandomChange: () => this.#attach(this.random.pick(EPGS), this.random.pick(AAEPS)) },
    detach: { weight: 2, applyRandomChange: () => this.detach(this.#pickBinding()) },
    replace: {
      weight: 1,
      applyRandomChange: () => this.replace(this.#pickBinding(), this.random.pickInteger(0, REMOVAL_DELAY_MS / 4)),
    },
    staticPath: { weight: 2, applyRandomChange: () => this.#addOrDeleteStaticPath() },
    unannotate: { weight: 1, applyRandomChange: () => this.#removeAnnotation(this.random.pick(EPGS)) },
    deleteEpg: { weight: 1, applyRandomChange: () => this.#deleteEpg(this.random.pick(EPGS)) },
    workload: { weight: 8, applyRandomChange: () => this.#addOrDeleteWorkload() },
    namespace: { weight: 1, applyRandomChange: () => this.#createOrDeleteNamespace() },
    policy: {
      weight: 1,
      applyRandomChange: () => this.#updatePolicy(this.random.pick(['allow', 'options', 'naming'])),
    },
    deleteNad: { weight: 1, applyRandomChange: () => this.#deleteNad() },
  };
  readonly fixture: E2eFixture;
  readonly model: Model;
  readonly oracle: Oracle;
  readonly random: Random;

  constructor(fixture: E2eFixture, model: Model, oracle: Oracle, random: Random) {
    this.fixture = fixture;
    this.model = model;
    this.oracle = oracle;
    this.random = random;
    this.#permanentNamespaces = ['red', 'green', 'blue'].map((prefix) => fixture.reserveNamespaceName(prefix));
    this.#transientNamespace = fixture.reserveNamespaceName('fleeting');
  }

  async createInitialState() {
    for (const ns of this.#permanentNamespaces) await this.#createNamespace(ns);
    for (const aaep of AAEPS) this.fixture.fabric.addAaep(aaep);
    for (const epg of EPGS) {
      this.#annotate(epg);
      this.#attach(epg, this.random.pick(AAEPS));
    }
    await this.fixture.cluster.setMonitoredAaeps(...AAEPS);
    await this.#createNodes();
    await this.#updatePolicy('naming');
    await this.#updatePolicy('allow');
    this.oracle.beginRound();
  }

  async addWorkloads() {
    while (this.model.workloads.size < MAX_WORKLOADS / 2) await this.addWorkload();
  }

  /** Each change updates the model before its first `await`, so the oracle is notified before the daemon can be. */
  applyRandomChange(): string | Promise<string> {
    const description = this.#weightedChanges[this.random.pickWeighted(this.#weightedChanges)].applyRandomChange();
    this.oracle.recordChange();
    return description;
  }

  /** Creates an EPG with `binding`, published to the permanent namespace at `teamIndex`. */
  publish(binding: Binding, teamIndex = 0) {
    this.model.epgs.set(binding.epg, [this.#permanentNamespaces[teamIndex]!]);
    this.model.bindings.set(formatBindingId(binding), binding);
    this.oracle.recordChange();
    this.fixture.publishEpg(binding.epg, binding.vlan, {
      ns: this.#permanentNamespaces[teamIndex],
      aaep: binding.aaep,
    });
  }

  detach(binding: Binding) {
    this.model.bindings.delete(formatBindingId(binding));
    this.oracle.recordChange();
    this.fixture.fabric.detach(binding.aaep, binding.epg);
    return `detach ${formatBindingId(binding)}`;
  }

  addStaticPath(path: Binding) {
    this.model.staticPaths.set(formatBindingId(path), path);
    this.oracle.recordChange();
    this.fixture.fabric.addStaticPort(path.epg, path.vlan, getHostPath(path.aaep));
    return `add a static path of ${formatBindingId(path)} on VLAN ${path.vlan}`;
  }

  deleteStaticPath(path: Binding) {
    this.model.staticPaths.delete(formatBindingId(path));
    this.oracle.recordChange();
    this.fixture.fabric.remove(getStaticPathDn(path));
    return `delete the static path of ${formatBindingId(path)}`;
  }

  /** Deletes `binding` and recreates it after `absentMs`, as Terraform does. The model keeps the binding throughout. */
  async replace(binding: Binding, absentMs: number) {
    const recordReturn = this.oracle.recordAbsence(binding);
    this.fixture.fabric.detach(binding.aaep, binding.epg);
    await sleep(absentMs);
    this.fixture.fabric.attach(binding.aaep, binding.epg, binding.vlan);
    recordReturn();
    return `replace the binding of ${formatBindingId(binding)} within ${absentMs} ms`;
  }

  async addWorkload(nad = getNadKey(this.#pickNad())) {
    const [ns, name, kind] = [
      this.random.pick(this.#permanentNamespaces),
      `w${++this.#workloadCount}`,
      this.random.pick(CONSUMER_KINDS),
    ];
    const [{ cluster }, [nadNamespace = '', nadName = ''], reference] = [
      this.fixture,
      nad.split('/'),
      nad.replace(`${ns}/`, ''),
    ];
    if (isOneOf(VM_KINDS, kind)) await cluster.createVm(ns, name, reference, kind);
    else if (isOneOf(WORKLOAD_KINDS, kind)) await cluster.createWorkload(ns, name, kind, reference);
    else if (kind === 'plans') await cluster.createPlan(ns, name, { namespace: nadNamespace, name: nadName });
    else await cluster.createPod(ns, name, { [NETWORKS]: reference });
    const [path, isRunning] = [paths[kind](ns, name), kind === 'pods' || kind === 'VirtualMachineInstance'];
    this.model.workloads.add({ path, nad, isRunning, createdAt: performance.now() });
    return `create ${path} on ${nad}`;
  }

  /** Creates one node on each AAEP, and one whose AAEP is unknown. */
  async #createNodes() {
    const { cluster, fabric } = this.fixture;
    const createNode = (name: string, labels = {}) =>
      cluster.call('POST', NODES_PATH, { metadata: { name, labels }, status: { capacity: { pods: '250' } } });
    for (const [index, aaep] of AAEPS.entries()) {
      configureHostPorts(fabric, { host: getHostName(aaep), aaep, leaves: [101, 102], port: index + 1 });
      await createNode(getHostName(aaep), { [RACK_LABEL]: aaep });
    }
    await createNode('unknown');
    const nodes = AAEPS.map((aaep) => ({ aaep, nodeSelector: { matchLabels: { [RACK_LABEL]: aaep } } }));
    await cluster.call('PATCH', MONITOR, { spec: { nodes } });
  }

  #addOrDeleteStaticPath() {
    const paths = [...this.model.staticPaths.values()];
    if (this.random.pickInteger(1, MAX_STATIC_PATHS) <= paths.length)
      return this.deleteStaticPath(this.random.pick(paths));
    const epg = this.random.pick([...this.model.epgs.keys()].filter((name) => EPGS.includes(name)));
    return this.addStaticPath({ epg, aaep: this.random.pick(AAEPS), vlan: this.#pickBinding().vlan });
  }

  #annotate(epg: string) {
    const namespaces = Array.from({ length: this.random.pickInteger(1, 3) }, () =>
      this.random.pick([...this.#permanentNamespaces, this.#transientNamespace]),
    );
    const value = namespaces.join(this.random.pick([',', ', ', ';', ' ']));
    this.model.epgs.set(epg, [...new Set(namespaces)]);
    this.fixture.fabric.addEpg(epg, { 'cno-namespace': value });
    return `annotate ${epg} with ${value}`;
  }

  #removeAnnotation(epg: string) {
    this.model.epgs.set(epg, []);
    this.fixture.fabric.addEpg(epg);
    this.fixture.fabric.unannotate(epg, 'cno-namespace');
    return `unannotate ${epg}`;
  }

  #deleteEpg(epg: string) {
    if (!this.model.epgs.delete(epg)) return this.#annotate(epg);
    for (const aaep of AAEPS) this.model.staticPaths.delete(formatBindingId({ epg, aaep }));
    this.fixture.fabric.deleteEpg(epg);
    return `delete ${epg}`;
  }

  #attach(epg: string, aaep: string) {
    const otherAaepVlan = this.model.bindings.get(
      formatBindingId({ epg, aaep: AAEPS.find((otherAaep) => otherAaep !== aaep)! }),
    )?.vlan;
    const [randomVlan, reusesVlan] = [this.random.pick(VLANS), this.random.pickInteger(1, 3) === 1];
    const binding = { epg, aaep, vlan: reusesVlan ? (otherAaepVlan ?? randomVlan) : randomVlan };
    this.model.bindings.set(formatBindingId(binding), binding);
    this.fixture.fabric.attach(aaep, epg, binding.vlan);
    return `attach ${epg} to ${aaep} on VLAN ${binding.vlan}`;
  }

  #pickBinding() {
    return this.random.pick([...this.model.bindings.values()]);
  }

  #pickNad() {
    return this.random.pick(
      [...this.fixture.mirror.current.values()].sort((a, b) => getNadKey(a).localeCompare(getNadKey(b))),
    );
  }

  async #updatePolicy(field: keyof Model['policy']) {
    const spec = {
      [field]: generatePolicy(this.random, [...this.#permanentNamespaces, this.#transientNamespace])[field],
    };
    this.model.policy = { ...this.model.policy, ...spec };
    await this.fixture.cluster.call('PATCH', MONITOR, { spec });
    return `set ${JSON.stringify(spec)}`;
  }

  async #addOrDeleteWorkload() {
    if (this.random.pickInteger(1, MAX_WORKLOADS) > this.model.workloads.size) return this.addWorkload();
    const workload = this.random.pick([...this.model.workloads]);
    this.model.workloads.delete(workload);
    await this.fixture.cluster.call('DELETE', `${workload.path}?propagationPolicy=Background`);
    return `delete ${workload.path}`;
  }

  async #createNamespace(name: string) {
    await this.fixture.cluster.call('POST', NAMESPACES, { metadata: { name, labels: { team: getTeam(name) } } });
    this.model.namespaces.add(name);
  }

  async #createOrDeleteNamespace() {
    const existed = this.model.namespaces.delete(this.#transientNamespace);
    if (existed) await this.fixture.cluster.removeNamespace(this.#transientNamespace);
    else await this.#createNamespace(this.#transientNamespace);
    return `${existed ? 'delete' : 'create'} the namespace ${this.#transientNamespace}`;
  }

  async #deleteNad() {
    const nad = this.#pickNad();
    this.oracle.protectedClaims.delete(getClaim(nad));
    await this.fixture.cluster.tryCall('DELETE', paths.nads(nad.metadata.namespace, nad.metadata.name));
    return `delete the NAD ${getNadKey(nad)} manually`;
  }
}
