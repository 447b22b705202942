import { setFlagsFromString } from 'node:v8';
import { ApicError } from '../apic/response.ts';
import type { ApicClient } from '../apic/client.ts';
import type { ClusterReader, KubeApi } from '../cluster/access/api.ts';
import { hasStatus, KubeError } from '../cluster/access/error.ts';
import { loadConfiguration, loadSettings } from '../config/load.ts';
import type { ObservedConfiguration } from '../model/observation/observation.ts';
import { createLiveFabric } from '../observe/live-fabric.ts';
import { loadSnapshot } from '../observe/snapshot/file.ts';
import type { Snapshot } from '../observe/snapshot/format.ts';
import { createSnapshotSource } from '../observe/snapshot/replay.ts';
import type { FabricSource, ObservationSource } from '../observe/source.ts';
import { RejectedError, TransientError } from '../runtime/errors.ts';
import { Installation } from './installation.ts';
import { LazyCluster } from './lazy-cluster.ts';
import type { AccessOptions } from './options.ts';
import { ReadProgress } from './progress.ts';

const V8_FLAGS = [
  // By default V8 lets the heap grow to four times the live size, and a command must fit in the daemon's pod.
  '--heap-growing-percent=120',
  // The same allocation sites create long-lived and short-lived objects, and V8 would pretenure all of them.
  '--no-allocation-site-pretenuring',
  // A command exits too soon for inlining to offset its compilation time.
  '--no-turbo-inlining',
];

/** The data source that a command's flags select. Each connection is opened on first use. */
export class CommandSession implements ObservationSource {
  readonly now: number;
  readonly cluster: ClusterReader;
  readonly fromSnapshot: ObservationSource['fromSnapshot'];
  readonly onRead: ReadProgress['onRead'];
  readonly showProgress: ReadProgress['showProgress'];
  readonly #snapshotSource: ObservationSource | undefined;
  readonly #kubeApi: KubeApi;
  readonly #installation: Installation;
  #configuration: Promise<ObservedConfiguration> | undefined;
  #apic: Promise<ApicClient> | undefined;
  readonly options: AccessOptions;
  readonly snapshot: Snapshot | undefined;
  /** Loaded lazily: the client's HTTP library is slow to import, and some commands send no APIC request. */
  readonly loadClient: () => Promise<{ ApicClient: typeof ApicClient }>;

  /** If `snapshot` is set, it is the only data source. */
  constructor(
    options: AccessOptions,
    snapshot?: Snapshot,
    loadClient = (): Promise<{ ApicClient: typeof ApicClient }> => import('../apic/client.ts'),
  ) {
    this.options = options;
    this.snapshot = snapshot;
    this.loadClient = loadClient;
    this.#snapshotSource = snapshot && createSnapshotSource(snapshot);
    this.now = this.#snapshotSource?.now ?? Date.now();
    this.#kubeApi = new LazyCluster(options);
    this.cluster = this.#snapshotSource?.cluster ?? this.#kubeApi;
    this.fromSnapshot = this.#snapshotSource?.fromSnapshot;
    this.#installation = new Installation(this.cluster);
    ({ onRead: this.onRead, showProgress: this.showProgress } = new ReadProgress(process.stderr, process.env));
  }

  // These are properties instead of methods, so that a spread copy of the session is also a valid source.
  readonly getConfiguration = (): Promise<ObservedConfiguration> =>
    (this.#configuration ??= this.#snapshotSource?.getConfiguration() ?? this.#readConfiguration());

  readonly getFabric = async (): Promise<FabricSource> =>
    this.#snapshotSource?.getFabric() ?? createLiveFabric(await this.getApicClient(), this.onRead);

  /** Returns the client, for requests to a live APIC other than object reads. */
  readonly getApicClient = (): Promise<ApicClient> => (this.#apic ??= this.#openApic());

  /** Returns the client, for requests to a live API server other than object reads. */
  readonly getKubeApi = (): KubeApi => {
    if (this.snapshot) throw new Error('A session that reads a snapshot has no API server.');
    return this.#kubeApi;
  };

  close(): void {
    this.#apic?.then(
      (apic) => apic.close(),
      () => {},
    );
    this.#kubeApi.close();
  }

  async #readConfiguration(): Promise<ObservedConfiguration> {
    const { config } = this.options;
    return config ? loadConfiguration(config) : this.#installation.readConfiguration();
  }

  async #openApic(): Promise<ApicClient> {
    const { config } = this.options;
    const settings = config ? loadSettings(config, process.env) : await this.#installation.readSettings(process.env);
    return new (await this.loadClient()).ApicClient(settings.apic);
  }
}

/** Runs `task` in a new session, and appends advice to an APIC or Kubernetes error. */
export async function runInSession(
  options: AccessOptions,
  task: (session: CommandSession) => Promise<void>,
): Promise<void> {
  for (const flag of V8_FLAGS) setFlagsFromString(flag);
  const session = options.from ? new CommandSession({}, await loadSnapshot(options.from)) : new CommandSession(options);
  try {
    await task(session);
  } catch (cause) {
    if (!(cause instanceof ApicError || cause instanceof KubeError)) throw cause;
    throw new (cause.isTerminal ? RejectedError : TransientError)(`${cause.message}\n${getErrorAdvice(cause)}`, {
      cause,
    });
  } finally {
    session.close();
  }
}

function getErrorAdvice(error: ApicError | KubeError): string {
  if (hasStatus(error, 401)) return 'Log in to the cluster again.';
  if (hasStatus(error, 403))
    return 'This command reads the whole cluster. vmm-lite status -n NAMESPACE needs fewer RBAC permissions.';
  return `${error.isTerminal ? 'Run' : 'Try again, or run'} vmm-lite doctor, which checks each component.`;
}
