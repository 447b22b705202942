import type { ApicClient } from '../../apic/client.ts';
import { toNodeNetwork } from '../../checks/node/evaluate.ts';
import type { KubeApi } from '../../cluster/access/api.ts';
import type { MonitorState } from '../../model/monitor.ts';
import type { Nad } from '../../model/nad.ts';
import type { NodeChange, Racks, StoredNode } from '../../model/racks.ts';
import type { NetworkSettings } from '../../model/settings.ts';
import { createLiveFabric } from '../../observe/live-fabric.ts';
import { readPortPolicies } from '../../observe/racks/port-policies.ts';
import { tryRead } from '../../observe/source.ts';
import { planNodeChanges } from '../../plan/placement/node-changes.ts';
import { sleepMs } from '../../runtime/async.ts';
import type { Log } from '../../runtime/log.ts';
import { PortGroupCache } from './leaf-ports.ts';
import { NodeResolver } from './node-resolver.ts';
import { NodeWriter } from './node-writer.ts';
import { DENIAL_THRESHOLD, OptionalWatch } from './optional-watch.ts';
import { type NodeCabling, NODES, createNodeStateResource, type RawNode, type RawNodeState } from './resources.ts';

/** While many nodes are being written, one reconcile covers the writes of this interval. */
const WRITE_DEBOUNCE_MS = 300;
/** Maximum time for which the planner waits for the first reads of nodes, their cabling and the access policies. */
const LOAD_TIMEOUT_MS = 2000;
/** Maximum time for which it waits while the first node lists are denied. */
const DENIAL_TIMEOUT_MS = LOAD_TIMEOUT_MS + DENIAL_THRESHOLD.durationMs + DENIAL_THRESHOLD.retryDelayMs;

export interface RackControllerOptions {
  kube: KubeApi;
  apic: ApicClient;
  network: NetworkSettings;
  isLeading: () => boolean;
  requestReconcile: (withinMs: number) => void;
  log: Log;
  signal: AbortSignal;
}

/** Returns every NAD in the cluster, or undefined while they cannot be listed. */
export type NadSource = () => ReadonlyMap<string, Nad> | undefined;

interface RackView {
  racks: Racks;
  /** Whether a read that may resolve a node's AAEP is in progress, even past `LOAD_TIMEOUT_MS`. */
  isReading: boolean;
  /** The error of the access policies' read, if it leaves a node's AAEP unknown. */
  policyError?: Error | undefined;
}

/** Provides each node's AAEP, leaves and extended resources to the reconciler, and writes the nodes. */
export class RackController {
  readonly #writer: NodeWriter;
  readonly #portGroups: PortGroupCache;
  readonly #resolver: NodeResolver;
  readonly #nodeWatch: OptionalWatch<StoredNode, RawNode>;
  readonly #cablingWatch: OptionalWatch<NodeCabling, RawNodeState>;
  readonly #failure = Promise.withResolvers<never>();
  #monitor: MonitorState | undefined;
  /** Cleared on each change and rebuilt on demand. */
  #cachedView: RackView | undefined;
  /** Whether anything changed since the last plan read `current`. It is undefined before the first plan. */
  #hasChanged: boolean | undefined;
  /** Set while reconciles yield no plan. */
  #getNads: NadSource | undefined;
  /** The longest start-up timeout that has expired. Once the nodes have been loaded, none applies any more. */
  #expiredTimeoutMs = 0;
  readonly options: RackControllerOptions;

  constructor(options: RackControllerOptions) {
    this.options = options;
    const { kube, apic, network, isLeading, log, signal } = options;
    const onChange = (): void => this.#invalidateView();
    const onNodeChange = (name?: string): void =>
      this.#invalidateView(name !== undefined && this.#writer.isInFlight(name));
    const onWriteEnd = (node: RawNode | undefined): void => {
      if (node) this.#nodeWatch.cache.recordStoredObject(node);
      this.#invalidateView(this.#writer.isBusy);
    };
    this.#writer = new NodeWriter({ kube, isLeading, onWriteEnd, log, signal });
    this.#portGroups = new PortGroupCache(
      () => tryRead(readPortPolicies(createLiveFabric(apic), signal)),
      { onRead: onChange, onUnexpectedError: this.#failure.reject },
      log,
    );
    this.#resolver = new NodeResolver(this.#portGroups);
    this.#nodeWatch = new OptionalWatch({ kube, resource: NODES, onChange: onNodeChange, log });
    this.#cablingWatch = new OptionalWatch({
      kube,
      resource: createNodeStateResource(toNodeNetwork(network)),
      onChange,
      log,
    });
  }

  /** Runs until `options.signal` aborts. */
  async run(): Promise<void> {
    const { signal } = this.options;
    const timeouts = [LOAD_TIMEOUT_MS, DENIAL_TIMEOUT_MS].map(async (timeoutMs) => {
      await sleepMs(timeoutMs, signal);
      this.#expiredTimeoutMs = Math.max(this.#expiredTimeoutMs, timeoutMs);
      if (this.#cachedView?.racks.state === 'loading') this.#invalidateView();
    });
    try {
      const tasks = [this.#nodeWatch.run(signal), this.#cablingWatch.run(signal), ...timeouts];
      await Promise.race([Promise.all(tasks), this.#failure.promise]);
    } finally {
      this.#portGroups.trackPorts([]);
      this.#writer.cancelQueued();
    }
  }

  setMonitor(monitor: MonitorState): void {
    this.#monitor = monitor;
    // Building the view starts the read of the access policies, which then overlaps the reconcile's own reads.
    this.#cachedView = this.#buildView();
  }

  get current(): Racks {
    this.#hasChanged = false;
    return this.#view.racks;
  }

  submit(changes: readonly NodeChange[]): void {
    this.#getNads = undefined;
    this.#writer.submit(changes);
  }

  /** Until the next `submit`, keeps the resources that NADs name on the nodes, with no plan and no read of APIC. */
  maintainResources(getNads: NadSource): void {
    this.#getNads = getNads;
    const [monitor, { racks }, nads] = [this.#monitor, this.#view, getNads()];
    if (monitor && nads && racks.state === 'read')
      this.#writer.submit(planNodeChanges({ monitor, nodes: racks.nodes, nads }));
    else this.#writer.cancelQueued();
  }

  cancelQueued(): void {
    this.#getNads = undefined;
    this.#writer.cancelQueued();
  }

  /** Schedules a read of the access policies, if any node's AAEP depends on them. */
  refresh(): void {
    this.#portGroups.refresh();
  }

  get hasPendingWork(): boolean {
    return this.#hasChanged === true || this.#view.isReading || this.#writer.isBusy;
  }

  get errors(): Error[] {
    const errors = [this.#nodeWatch.error, this.#cablingWatch.error, this.#view.policyError, this.#writer.error];
    return errors.filter((error) => error !== undefined);
  }

  get #view(): RackView {
    return (this.#cachedView ??= this.#buildView());
  }

  #invalidateView(canDebounce = false): void {
    if (this.options.signal.aborted) return;
    this.#cachedView = this.#hasChanged === undefined ? this.#buildView() : undefined;
    if (this.#getNads) this.maintainResources(this.#getNads);
    // The first plan has not read `current` yet, so it needs no second reconcile.
    if (this.#hasChanged === undefined) return;
    this.#hasChanged = true;
    this.options.requestReconcile(canDebounce ? WRITE_DEBOUNCE_MS : 0);
  }

  #buildView(): RackView {
    const [nodeWatch, cablingWatch, monitor] = [this.#nodeWatch, this.#cablingWatch, this.#monitor];
    if (nodeWatch.state !== 'read' || !monitor) {
      this.#portGroups.trackPorts([]);
      if (nodeWatch.state === 'unavailable') return { racks: { state: 'denied' }, isReading: false };
      const isReading = nodeWatch.isLoading || nodeWatch.isConfirmingDenial;
      const timeoutMs = nodeWatch.isConfirmingDenial ? DENIAL_TIMEOUT_MS : LOAD_TIMEOUT_MS;
      return { racks: { state: isReading && this.#expiredTimeoutMs < timeoutMs ? 'loading' : 'unread' }, isReading };
    }
    const resolved = this.#resolver.resolveNodes(monitor, nodeWatch.cache.items.values(), cablingWatch.cache.items);
    if (!this.options.signal.aborted) this.#portGroups.trackPorts(resolved.leafPorts);
    const isAwaitingPolicies = resolved.unresolvedPorts.some((port) => this.#portGroups.isLookupPending(port));
    const isReading = isAwaitingPolicies || (cablingWatch.isLoading && resolved.nodes.length > 0);
    if (isReading && this.#expiredTimeoutMs < LOAD_TIMEOUT_MS) return { racks: { state: 'loading' }, isReading };
    this.#expiredTimeoutMs = Infinity;
    const nodes = resolved.nodes.map((node) => ({ ...node, isFailing: this.#writer.isFailing(node.name) }));
    // A managed field on any node shows that an earlier term had the RBAC permission.
    const wasWritten = nodes.some(({ resources, annotatedAaep }) => resources.size > 0 || annotatedAaep !== undefined);
    const { state } = this.#writer;
    return {
      racks: { state: 'read', nodes, writes: state === 'untried' && wasWritten ? 'working' : state },
      isReading,
      policyError: resolved.unresolvedPorts.length > 0 ? this.#portGroups.error : undefined,
    };
  }
}
