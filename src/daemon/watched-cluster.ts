import type { KubeApi } from '../cluster/access/api.ts';
import { hasStatus } from '../cluster/access/error.ts';
import { isCiscoMonitoring } from '../cluster/objects/cisco.ts';
import { MONITORS, readMonitor, type StoredMonitor } from '../cluster/objects/monitor.ts';
import { getNadsPath, type RawNad, writeNad } from '../cluster/objects/nads.ts';
import { NAMESPACES } from '../cluster/objects/namespaces.ts';
import { WatchCache } from '../cluster/watches/watch-cache.ts';
import { type Action, getActionNad } from '../model/action.ts';
import { MONITOR_NAME, getMonitoredAaeps, type AbsentMonitor } from '../model/monitor.ts';
import type { Nad } from '../model/nad.ts';
import type { Namespace } from '../model/namespace.ts';
import type { NetworkSettings } from '../model/settings.ts';
import type { ClusterPort } from '../reconcile/ports.ts';
import { awaitAllThenThrow } from '../runtime/async.ts';
import type { Log } from '../runtime/log.ts';
import { EventRecorder } from './events.ts';
import { NadBudget } from './nad-budget.ts';
import { createNadResource } from './nad-resource.ts';
import { WriteConflictError } from './writer.ts';

export type LiveMonitor = StoredMonitor | AbsentMonitor;

export interface ClusterListener {
  onNadChange(key?: string): void;
  onNamespaceChange(): void;
  onMonitorChange(): void;
}

interface WatchedClusterOptions {
  api: KubeApi;
  network: NetworkSettings;
  listener: ClusterListener;
  log: Log;
  /** Aborts reads. */
  signal: AbortSignal;
  /** Fires slightly later than `signal`, and aborts in-flight writes. */
  writeSignal: AbortSignal;
}

/** A cached view of the cluster, updated by the watches and by the daemon's own writes. */
export class WatchedCluster implements ClusterPort<LiveMonitor> {
  readonly #nads: WatchCache<Nad, RawNad>;
  readonly #namespaces: WatchCache<Namespace>;
  readonly #monitors: WatchCache<StoredMonitor>;
  readonly #eventRecorder: EventRecorder;
  #lastReadMonitor: LiveMonitor | undefined;
  #deletedMonitor: StoredMonitor | undefined;
  #isWatchNewer = false;
  readonly api: KubeApi;
  readonly listener: ClusterListener;
  readonly log: Log;
  readonly signal: AbortSignal;
  readonly writeSignal: AbortSignal;

  constructor({ api, network, listener, log, signal, writeSignal }: WatchedClusterOptions) {
    this.api = api;
    this.listener = listener;
    this.log = log;
    this.signal = signal;
    this.writeSignal = writeSignal;
    const [nadResource, budget] = [createNadResource(network), new NadBudget(log)];
    this.#eventRecorder = new EventRecorder(api, log, writeSignal);
    this.#nads = new WatchCache(
      api,
      { ...nadResource, parse: (raw: RawNad) => budget.reserve(nadResource.parse(raw)) },
      { onChange: (key) => listener.onNadChange(key), onEvicted: (nad) => budget.release(nad) },
      log,
    );
    this.#namespaces = new WatchCache(api, NAMESPACES, { onChange: () => listener.onNamespaceChange() }, log);
    const onDeleted = (monitor: StoredMonitor): void => {
      if (monitor.name === MONITOR_NAME) this.#deletedMonitor = monitor;
    };
    this.#monitors = new WatchCache(api, MONITORS, { onChange: () => this.#onMonitorChange(), onDeleted }, log);
  }

  async run(): Promise<void> {
    const watches = [this.#monitors, this.#namespaces, this.#nads].map((cache) => cache.run(this.signal));
    // The initial list may contain a change made after the first reconcile read the monitor.
    const firstList = this.#monitors.waitUntilLoaded().then(
      () => this.#onMonitorChange(),
      () => undefined,
    );
    await Promise.all([...watches, firstList]);
  }

  get nads(): ReadonlyMap<string, Nad> {
    return this.#nads.items;
  }

  get namespaces(): ReadonlyMap<string, Namespace> {
    return this.#namespaces.items;
  }

  get isLoaded(): boolean {
    return this.#nads.isLoaded && this.#namespaces.isLoaded;
  }

  waitUntilLoaded(): Promise<unknown> {
    return awaitAllThenThrow([this.#nads.waitUntilLoaded(), this.#namespaces.waitUntilLoaded()]);
  }

  isCiscoRunning(): Promise<boolean> {
    return isCiscoMonitoring(this.api, this.signal);
  }

  /**
   * The monitored AAEPs as last observed. A reconcile prefetches them while it calls `readMonitor`, whose result is
   * authoritative.
   */
  get prefetchAaeps(): readonly string[] {
    const monitor = this.#isWatchNewer ? this.#monitors.items.get(MONITOR_NAME) : this.#lastReadMonitor;
    return monitor ? getMonitoredAaeps(monitor) : [];
  }

  get hasMonitorChanged(): boolean {
    const [watchedMonitor, lastReadMonitor] = [this.#monitors.items.get(MONITOR_NAME), this.#lastReadMonitor];
    if (!this.#isWatchNewer || !lastReadMonitor) return false;
    return watchedMonitor && lastReadMonitor.kind === 'present'
      ? !MONITORS.isEquivalent(watchedMonitor, lastReadMonitor)
      : watchedMonitor !== undefined ||
          lastReadMonitor.kind === 'present' ||
          (this.#deletedMonitor !== undefined && !lastReadMonitor.wasDeletionObserved);
  }

  async readMonitor(): Promise<LiveMonitor> {
    const deletedMonitor = this.#deletedMonitor;
    this.#isWatchNewer = false;
    const monitor = (this.#lastReadMonitor = await readMonitor(this.api, deletedMonitor, this.signal));
    // Discard the recorded deletion once a new monitor exists, or if the old one was deleted along with its CRD.
    if (this.#deletedMonitor === deletedMonitor && (monitor.kind === 'present' || !monitor.wasDeletionObserved))
      this.#deletedMonitor = undefined;
    return monitor;
  }

  async write(action: Action): Promise<void> {
    const stored = await writeNad(this.api, action, this.writeSignal).catch(async (cause: unknown) => {
      // HTTP 404 on a create means that the namespace is missing, so re-reading the NAD would not help.
      if (!hasStatus(cause, 409) && !(hasStatus(cause, 404) && action.action !== 'create')) throw cause;
      await this.#refreshNad(action);
      throw new WriteConflictError(cause.message, { cause });
    });
    if (stored) this.#nads.recordStoredObject(stored);
    else if (action.action === 'delete')
      this.#nads.recordDeletedObject(action.key, action.before.resourceVersion, action.before);
    const { namespace, name } = getActionNad(action);
    const uid = action.action === 'create' ? (stored?.metadata.uid ?? '') : action.before.uid;
    for (const event of action.events) await this.#eventRecorder.record({ namespace, name, uid }, event);
  }

  async #refreshNad(action: Action): Promise<void> {
    const { namespace, name } = getActionNad(action);
    const cachedNad = this.nads.get(action.key);
    const state = await this.#nads.refresh(action.key, `${getNadsPath(namespace)}/${name}`, this.writeSignal);
    if (state === 'gone' && cachedNad) this.#nads.recordDeletedObject(action.key, cachedNad.resourceVersion, cachedNad);
  }

  #onMonitorChange(): void {
    this.#isWatchNewer = true;
    this.listener.onMonitorChange();
  }
}
