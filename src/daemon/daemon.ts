import { ApicClient } from '../apic/client.ts';
import { getEarliestCertificateExpiry } from '../apic/tls.ts';
import { KubeApi } from '../cluster/access/api.ts';
import { LeaderElection, type LeadershipTerm } from '../cluster/lease/election.ts';
import { type ClusterAccess, getOwnNamespace } from '../cluster/access/kubeconfig.ts';
import type { Settings } from '../model/settings.ts';
import { runWithAbortScope } from '../runtime/async.ts';
import { combineErrors, TransientError } from '../runtime/errors.ts';
import type { Log } from '../runtime/log.ts';
import { Leader, type LeaderOptions } from './leader.ts';

/** Wires the daemon's components together. Modules that `settings` disables are never imported. */
export class Daemon {
  readonly #services: Omit<LeaderOptions, 'isOnce'>;
  readonly #election: LeaderElection | undefined;
  #leader: Leader | undefined;
  readonly settings: Settings;
  readonly log: Log;

  constructor(settings: Settings, access: ClusterAccess, env: NodeJS.ProcessEnv, log: Log) {
    this.settings = settings;
    this.log = log;
    const apic = new ApicClient(settings.apic, (hasFailed) =>
      this.#services.daemonListener?.onRequest('apic', hasFailed),
    );
    const kube = new KubeApi(access, env, (hasFailed) =>
      this.#services.daemonListener?.onRequest('kubernetes', hasFailed),
    );
    this.#services = { settings, apic, kube, log, daemonListener: undefined };
    this.#election = settings.daemon.leaderElection ? new LeaderElection(kube, getOwnNamespace(env), log) : undefined;
    if (settings.apic.skipTlsVerify) {
      log.warn(
        'daemon.insecure_skip_tls_verify is enabled: anyone who can impersonate APIC controls the VLANs of the VMs',
      );
    }
  }

  isHealthy(): boolean {
    return !this.#leader?.isStuck;
  }

  isReady(): boolean {
    return this.#leader ? this.#leader.isLoaded : this.#election?.isLeaseReachable === true;
  }

  async run(stopSignal: AbortSignal): Promise<void> {
    const closeEndpoints = await this.#startEndpoints();
    try {
      const runLeaderTerm = (term: LeadershipTerm): Promise<void> => this.#runLeaderTerm(term);
      await (this.#election
        ? this.#election.run(runLeaderTerm, stopSignal)
        : runWithoutElection(runLeaderTerm, stopSignal));
    } finally {
      closeEndpoints();
      this.#close();
    }
  }

  async runOnce(stopSignal: AbortSignal): Promise<void> {
    const runTerm = async (term: LeadershipTerm): Promise<void> => {
      const failures = await new Leader({ ...this.#services, isOnce: true }, term).runOnce();
      if (failures.length > 0) throw combineErrors(failures);
    };
    try {
      await (this.#election ? this.#election.runOnce(runTerm, stopSignal) : runWithoutElection(runTerm, stopSignal));
    } catch (error) {
      throw error instanceof TransientError ? combineErrors([error]) : error;
    } finally {
      this.#close();
    }
  }

  async #runLeaderTerm(term: LeadershipTerm): Promise<void> {
    const leader = (this.#leader = new Leader({ ...this.#services, isOnce: false }, term));
    this.#services.daemonListener?.onLeadershipChange(true);
    try {
      await leader.run();
    } finally {
      this.#leader = undefined;
      this.#services.daemonListener?.onLeadershipChange(false);
    }
  }

  async #startEndpoints(): Promise<() => void> {
    const { listen } = this.settings.daemon;
    if (!listen) return () => {};
    const [{ Metrics }, { serveEndpoints }] = await Promise.all([import('./metrics.ts'), import('./endpoints.ts')]);
    const metrics = (this.#services.daemonListener = new Metrics(() =>
      getEarliestCertificateExpiry(this.settings.apic),
    ));
    const server = await serveEndpoints(listen, this, metrics);
    return () => server.close().closeAllConnections();
  }

  #close(): void {
    this.#services.apic.close();
    this.#services.kube.close();
  }
}

/** Without leader election, the term lasts until `stopSignal` aborts. */
function runWithoutElection(runTerm: (term: LeadershipTerm) => Promise<void>, stopSignal: AbortSignal): Promise<void> {
  return runWithAbortScope(stopSignal, ({ signal }) => runTerm({ signal, isValid: () => !signal.aborted }));
}
