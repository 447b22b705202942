import { WriteConflictError } from '../../src/daemon/writer.ts';
import { KubeError } from '../../src/cluster/access/error.ts';
import { getActionNad } from '../../src/model/action.ts';
import { toNad } from '../../src/model/nad.ts';
import { AAEP } from '../support/nads.ts';
import { sleep } from './clock.ts';

/** In-memory NADs, namespaces and pods. Implements `ClusterPort` and the part of `KubeApi` that searches use. */
export class MemoryCluster {
  monitor = { kind: 'present', aaeps: [AAEP], validationErrors: [], paused: false };
  namespaces = new Map(['shop', 'lab', 'fin'].map((name) => [name, { phase: 'active', labels: {} }]));
  nads = new Map();
  pods = new Map();
  prefetchAaeps = [];
  hasMonitorChanged = false;
  isLoaded = true;
  /** Each action sent, with its send time in `at`. */
  writes = [];
  podListCount = 0;
  /** The delay between taking a pod list and delivering it. */
  podListLatencyMs = 10;
  canListPods = true;
  getWriteLatencyMs = () => 5;
  /** Given an action, returns the error to fail it with, or undefined. */
  getWriteError = () => undefined;
  onWrite = () => {};
  #podEvents = [];
  #version = 0;

  readMonitor = async () => ((this.hasMonitorChanged = false), this.monitor);
  isCiscoRunning = async () => false;
  waitUntilLoaded = async () => {};

  async write(action) {
    this.writes.push({ ...action, sentAt: performance.now() });
    this.onWrite(action);
    await sleep(this.getWriteLatencyMs(action));
    const error = this.getWriteError(action);
    if (error) throw error;
    if (this.nads.get(action.key) !== action.before) throw new WriteConflictError('HTTP 409');
    if (action.action === 'delete') this.nads.delete(action.key);
    else this.store({ uid: `uid-${this.#version}`, ...action.before, ...getActionNad(action), ...action.after });
  }

  store(content) {
    const nad = toNad({ deleting: false, ...content, resourceVersion: String(++this.#version) });
    this.nads.set(nad.key, nad);
  }

  addPod(name, nadKey) {
    const annotations = { 'k8s.v1.cni.cncf.io/networks': nadKey };
    const metadata = { namespace: 'shop', name, annotations, creationTimestamp: new Date().toISOString() };
    this.pods.set(name, { metadata, nadKey, createdAt: performance.now() });
    this.#recordPodEvent('ADDED', metadata);
  }

  deletePod(name) {
    const pod = this.pods.get(name);
    if (pod) this.#recordPodEvent('DELETED', pod.metadata);
    this.pods.delete(name);
  }

  #recordPodEvent(type, metadata) {
    this.#podEvents.push({
      type,
      object: { metadata: { ...metadata, resourceVersion: String(this.#podEvents.length + 1) } },
    });
  }

  api = {
    find: async (path) => this.pods.get(path.split('/').at(-1)),
    list: async ({ plural }, visit, { onVersion }) => {
      if (plural !== 'pods') return;
      this.podListCount++;
      const [pods, version] = [[...this.pods.values()], String(this.#podEvents.length)];
      await sleep(this.podListLatencyMs);
      if (!this.canListPods) throw new KubeError('HTTP 403', { status: 403 });
      onVersion(version);
      pods.forEach((pod) => visit(pod));
    },
    sendRequest: async ({ query, signal }, consume) => {
      await sleep(1000 * query.timeoutSeconds);
      signal.throwIfAborted();
      const lines = this.#podEvents.slice(Number(query.resourceVersion)).map((event) => `${JSON.stringify(event)}\n`);
      return consume({ setEncoding: () => lines });
    },
  };
}
