// The steps of a random history. The sets of names and VLANs are small, to force collisions.
import { parseNodeRules } from '../../src/model/monitor-nodes.ts';
import { toBindingDn, toEpgDn } from '../../src/sandbox/apic/fabric.ts';
import { MINUTE } from './clock.ts';
import { getServerPath, NODE_RULES, RACKS, Site } from './history-site.ts';
import { MemoryNodeApi, NODE_STATES_PATH, NODES_PATH } from './memory-node-api.ts';
import { RULES, Simulation } from './simulation.ts';

export const EPGS = ['Prod/shop/web', 'Prod/shop/db', 'Fin/books/ledger', 'Lab/test/rig'];
/** An EPG that starts without an annotation, such as another cluster's. */
export const FOREIGN_EPG = 'Ext/other/app';
export const NETWORK_SETTINGS = {
  bridge: RULES.network,
  localnet: { type: 'localnet', physicalNetwork: 'aci', options: { mtu: 1500 } },
};
const NAMESPACES = { Prod: 'shop', Fin: 'fin', Lab: 'lab', Ext: 'lab' };
const APIC_TIMEOUT_MS = 30_000;

/** The APIC reads that can fail or hang, each with a substring of its URL. */
const APIC_READS = {
  annotations: 'tagAnnotation',
  isolation: 'pcEnfPref',
  policies: 'infraHPortS',
  paths: 'fvRsPathAtt',
  faults: 'faultInst',
  everything: '/api/',
  ...Object.fromEntries(RACKS.map((rack) => [rack, `attentp-${rack}`])),
};
const CLUSTER_READS = { nodes: NODES_PATH, nodeStates: NODE_STATES_PATH };

/** The steps that must not take a working network away from another EPG. */
const CLAIM_ADDING_STEPS = ['attach', 'addStaticPath', 'addL3Out', 'editBinding', 'restart'];

export const isFenced = ({ config, annotations }) =>
  config.includes('"bridge":"fenced by vmm-lite: ') ||
  annotations['k8s.v1.cni.cncf.io/resourceName'] === 'aci.attachmentmonitor/fenced';

/** A fabric, a cluster and a daemon. Every public method except `runStep` and `clearFaults` is a step. */
export class History {
  sim = new Simulation();
  nodeApi = new MemoryNodeApi();
  site = new Site(this.sim.fabric, this.nodeApi);
  /** By the name of a read, or of another disturbance: `fail`, `hang` or `slow`. */
  faults = new Map();
  /** Invariant violations detected at the time of a write. */
  writeViolations = [];
  /** By `rack vlan`: the EPG that had a working NAD at the last check, while only other claims were added since. */
  workingOwners = new Map();
  #podCount = 0;

  /** With `raisesFaults`, the leaves report each conflicting claim. `canListNodes` is the daemon's RBAC permission. */
  constructor({ naming, kind, nodes, bindings, raisesFaults = false, canListNodes = true }) {
    const { sim } = this;
    Object.assign(this, { kind, raisesFaults, canListNodes });
    sim.nodeApi = this.nodeApi;
    for (const args of nodes) this.addNode(...args);
    for (const epg of EPGS) this.annotate(epg, 'own');
    sim.fabric.addEpg(FOREIGN_EPG);
    for (const args of bindings) this.runStep('attach', ...args);
    sim.setMonitor({ naming, aaeps: RACKS.slice(0, 2), nodes: parseNodeRules(NODE_RULES) });
    sim.cluster.onWrite = ({ action, key }) => {
      const isEstablishedConsumer = ({ nadKey, createdAt }) => nadKey === key && performance.now() - createdAt > 2000;
      if (action === 'delete' && [...sim.cluster.pods.values()].some(isEstablishedConsumer))
        this.writeViolations.push(`${key} was deleted while in use`);
    };
    const findFault = (request) =>
      [...this.faults].find(([read]) => read in APIC_READS && request.includes(APIC_READS[read]))?.[1];
    sim.apic.fault = (request) => (['fail', 'hang'].includes(findFault(request)) ? 500 : undefined);
    sim.apic.getLatencyMs = (request) => ({ hang: APIC_TIMEOUT_MS, slow: 8000 })[findFault(request)] ?? 0;
    this.clearFaults();
    this.restart();
  }

  runStep(name, ...args) {
    this[name](...args);
    const isOwnAttach = (epg) => name === 'attach' && toEpgDn(args[1]) === epg;
    for (const [key, epg] of this.workingOwners)
      if (!CLAIM_ADDING_STEPS.includes(name) || isOwnAttach(epg)) this.workingOwners.delete(key);
    if (this.raisesFaults) this.site.deployClaims();
  }

  #getNadAt(index) {
    const nads = [...this.sim.cluster.nads.values()];
    return nads[index % nads.length];
  }

  #getNodeAt(index) {
    return this.site.nodes[index % this.site.nodes.length];
  }

  attach(rack, epg, vlan) {
    const { fabric } = this.sim;
    if (!this.site.isVisible(rack)) fabric.addAaep(rack);
    fabric.attach(rack, epg, vlan);
  }

  /** Changes the binding's `modTs`, if it exists, and nothing that the daemon reads. */
  editBinding(rack, epg) {
    const { fabric } = this.sim;
    const binding = fabric.get(toBindingDn(rack, epg));
    if (binding)
      fabric.put(binding.cls, binding.dn, {
        instrImedcy: binding.attrs.instrImedcy === 'immediate' ? 'lazy' : 'immediate',
      });
  }

  detach(rack, epg) {
    this.sim.fabric.detach(rack, epg);
  }

  addStaticPath(rack, epg, vlan) {
    const { fabric } = this.sim;
    if (fabric.get(toEpgDn(epg))) fabric.addStaticPort(epg, vlan, getServerPath(rack));
  }

  addL3Out(rack, vlan) {
    this.sim.fabric.addL3Out('Ext/wan', vlan, getServerPath(rack));
  }

  /** Removes the static paths and L3Out interfaces of `rack`. */
  removePaths(rack) {
    for (const claim of this.site.listClaims())
      if (claim.rack === rack && claim.cls !== 'infraRsFuncToEpg') this.sim.fabric.remove(claim.dn);
  }

  /** Adds a pod to the NAD at `index`, deletes the NAD's binding, and runs `step` to give its VLAN to `epg`. */
  moveVlan(index, step, rack, epg) {
    const nad = this.#getNadAt(index);
    if (!nad) return;
    this.addPod(index);
    this.detach(nad.owner.aaep, nad.owner.epg.replace(/uni\/tn-|(?<=\/)(ap|epg)-/g, ''));
    this[step](rack ?? nad.owner.aaep, epg, Number(nad.annotations.vlan));
  }

  annotate(epg, value) {
    const { fabric } = this.sim;
    fabric.addEpg(epg);
    if (value === undefined) fabric.unannotate(epg, 'cno-namespace');
    else fabric.annotate(epg, 'cno-namespace', value.replace('own', NAMESPACES[epg.split('/')[0]]));
  }

  deleteEpg(epg) {
    this.sim.fabric.deleteEpg(epg);
  }

  deleteRack(rack) {
    this.sim.fabric.deleteAaep(rack);
  }

  setMonitoredAaeps(aaeps) {
    this.sim.setMonitor({ aaeps });
  }

  addNode(rack, kind) {
    this.site.addNode(rack, kind);
  }

  moveNode(index, rack) {
    const node = this.#getNodeAt(index);
    if (node) this.site.cableNode(node, rack);
  }

  zeroResources(index) {
    const node = this.#getNodeAt(index);
    if (node) this.nodeApi.zeroResources(node.name);
  }

  /** `fault` is an HTTP status or `hang`. */
  rejectNodeWrites(index, fault) {
    const node = this.#getNodeAt(index);
    if (node) this.nodeApi.writeFaults.set(node.name, fault);
  }

  addPod(index) {
    const nad = this.#getNadAt(index);
    if (nad) this.sim.cluster.addPod(`vm-${++this.#podCount}`, nad.key);
  }

  addPodToEachNad() {
    [...this.sim.cluster.nads.keys()].forEach((_, index) => this.addPod(index));
  }

  deletePod(index) {
    const names = [...this.sim.cluster.pods.keys()];
    this.sim.cluster.deletePod(names[index % names.length]);
  }

  /** Simulates a user who manually removes every fence. Repairs are rate-limited, so this counts as a fault. */
  removeFences() {
    const { cluster, reconciler } = this.sim;
    for (const nad of [...cluster.nads.values()].filter(isFenced)) {
      const { 'k8s.v1.cni.cncf.io/resourceName': resource, ...annotations } = nad.annotations;
      cluster.store({ ...nad, annotations, config: nad.config.replace(/fenced by vmm-lite: [^"]*/, 'br-vm') });
      reconciler.onNadChange(nad.key);
      this.faults.set('fences', 'fail');
    }
  }

  restart() {
    this.sim.start({ network: NETWORK_SETTINGS[this.kind], deletionGraceMs: 3 * MINUTE });
  }

  /** `read` is a key of `APIC_READS` or `CLUSTER_READS`, or `pods`. */
  disturbRead(read, mode) {
    this.faults.set(read, mode);
    if (read === 'pods')
      Object.assign(this.sim.cluster, mode === 'fail' ? { canListPods: false } : { podListLatencyMs: 60_000 });
    else if (read in CLUSTER_READS && this.canListNodes)
      this.nodeApi.setListFault(CLUSTER_READS[read], mode === 'fail' ? 500 : 'hang');
  }

  dropEvents() {
    this.faults.set('events', 'fail');
    this.sim.isDroppingEvents = true;
  }

  clearFaults() {
    const { sim, nodeApi } = this;
    this.faults.clear();
    nodeApi.writeFaults.clear();
    nodeApi.setListFault(NODES_PATH, this.canListNodes ? undefined : 403);
    nodeApi.setListFault(NODE_STATES_PATH, undefined);
    Object.assign(sim.cluster, { podListLatencyMs: 10, canListPods: true });
    sim.isDroppingEvents = false;
  }
}
