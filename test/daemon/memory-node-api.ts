import { EventEmitter, on } from 'node:events';
import { buildApiPath } from '../../src/catalog/entry.ts';
import { KubeError } from '../../src/cluster/access/error.ts';
import { sleepMs } from '../../src/runtime/async.ts';
import { buildCabledState } from '../../src/sandbox/kube/cabled-nodes.ts';

export const NODES_PATH = '/api/v1/nodes';
export const NODE_STATES_PATH = '/apis/nmstate.io/v1beta1/nodenetworkstates';

const LATENCY_MS = 5;
const LIST_TIMEOUT_MS = 30_000;

const applyPatch = (strings, patch) =>
  Object.fromEntries(Object.entries({ ...strings, ...patch }).filter(([, value]) => value !== null));

/** The bond is the uplink of both the bridge br-vm and the localnet aci. */
function buildNodeState(leafPorts) {
  const ovsBridge = { name: 'br-aci', type: 'ovs-bridge', bridge: { port: [{ name: 'bond1' }] } };
  return {
    interfaces: [...buildCabledState({ leafPorts }).interfaces, ovsBridge],
    ovn: { 'bridge-mappings': [{ localnet: 'aci', bridge: 'br-aci' }] },
  };
}

/** In-memory Nodes and NodeNetworkStates, behind the part of `KubeApi` that the rack controller uses. */
export class MemoryNodeApi {
  nodes = new Map();
  nodeStates = new Map();
  /** By node name: the HTTP status with which a write fails, or `hang`. */
  writeFaults = new Map();
  /** The result of a SelfSubjectAccessReview, or the HTTP status with which it fails. */
  reviewResult: boolean | number = true;
  /** The node name of each write, including those that fail. */
  writes = [];
  #listFaults = new Map();
  #events = [];
  #emitter = new EventEmitter();

  /** Sets the HTTP status with which lists and watches of `path` fail, or `hang`. Open watches end. */
  setListFault(path, fault) {
    if (this.#listFaults.get(path) === fault) return;
    this.#listFaults.set(path, fault);
    if (fault) this.#emitter.emit(`end ${path}`);
  }

  /** Creates or updates a node. `leafPorts` is as in `CabledNodeSpec`; without it, NMState does not report the node. */
  putNode(name, { labels = {}, leafPorts = undefined } = {}) {
    const { metadata = { name, uid: name }, status = { capacity: {} } } = this.nodes.get(name) ?? {};
    if (leafPorts)
      this.#store(NODE_STATES_PATH, { metadata: { name }, status: { currentState: buildNodeState(leafPorts) } });
    this.#store(NODES_PATH, { metadata: { ...metadata, labels }, status });
  }

  /** Sets each extended resource to 0, as a kubelet does when it registers again. */
  zeroResources(name) {
    const { metadata, status } = this.nodes.get(name);
    const capacity = Object.fromEntries(Object.keys(status.capacity).map((resource) => [resource, '0']));
    this.#store(NODES_PATH, { metadata, status: { capacity } });
  }

  /** Lists the nodes on which the scheduler may place a pod that requests the resource of `nad`. */
  listSchedulableNodes({ annotations }) {
    const resource = annotations['k8s.v1.cni.cncf.io/resourceName'];
    return [...this.nodes].flatMap(([name, { status }]) =>
      !resource || (status.capacity[resource] ?? '0') !== '0' ? name : [],
    );
  }

  #getObjects(path) {
    return path === NODES_PATH ? this.nodes : this.nodeStates;
  }

  #store(path, { metadata, status }) {
    const object = { metadata: { ...metadata, resourceVersion: String(this.#events.length + 1) }, status };
    const line = `${JSON.stringify({ type: 'MODIFIED', object })}\n`;
    this.#getObjects(path).set(metadata.name, object);
    this.#events.push({ path, line });
    this.#emitter.emit(path, line);
    return object;
  }

  async #respond(fault, timeoutMs, signal) {
    await sleepMs(fault === 'hang' ? timeoutMs : LATENCY_MS, signal);
    signal.throwIfAborted();
    if (fault === 'hang') throw new KubeError(`no response within ${timeoutMs} ms`);
    if (fault) throw new KubeError(`HTTP ${fault}`, { status: fault });
  }

  async list(ref, visit, { signal }) {
    const path = buildApiPath(ref);
    await this.#respond(this.#listFaults.get(path), LIST_TIMEOUT_MS, signal);
    for (const object of this.#getObjects(path).values()) visit(object);
    return String(this.#events.length);
  }

  /** Serves a watch. */
  async sendRequest({ path, query, timeoutMs, signal }, consume) {
    await this.#respond(this.#listFaults.get(path), timeoutMs, signal);
    const missedEvents = this.#events.slice(Number(query.resourceVersion)).filter((event) => event.path === path);
    const liveEvents = on(this.#emitter, path, { signal, close: [`end ${path}`] });
    const timer = setTimeout(() => this.#emitter.emit(`end ${path}`), 1000 * query.timeoutSeconds);
    async function* streamLines() {
      for (const { line } of missedEvents) yield line;
      for await (const [line] of liveEvents) yield line;
    }
    return consume({ setEncoding: streamLines }).finally(() => clearTimeout(timer));
  }

  async send({ path, body, timeoutMs, signal }) {
    if (path.endsWith('/selfsubjectaccessreviews')) {
      const { reviewResult } = this;
      await this.#respond(typeof reviewResult === 'number' && reviewResult, timeoutMs, signal);
      return { status: { allowed: reviewResult } };
    }
    const name = path.split('/').at(-2);
    this.writes.push(name);
    await this.#respond(this.writeFaults.get(name), timeoutMs, signal);
    const { metadata, status } = this.nodes.get(name);
    return this.#store(NODES_PATH, {
      metadata: { ...metadata, annotations: applyPatch(metadata.annotations, body.metadata.annotations) },
      status: { capacity: applyPatch(status.capacity, body.status.capacity) },
    });
  }
}
