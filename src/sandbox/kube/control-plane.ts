import { randomBytes } from 'node:crypto';
import { INSTALL_NAMESPACE } from '../../model/settings.ts';
import { getErrorMessage, TransientError } from '../../runtime/errors.ts';
import type { Child } from '../child.ts';
import { findFreePort, LOOPBACK } from '../loopback.ts';
import { type SandboxKeyPair, createLoopbackCertificate } from '../pki.ts';
import { type FindOptions, findProgram, type Program } from '../programs/find.ts';
import { waitUntil } from '../wait.ts';
import { Workspace } from '../workspace.ts';
import { formatKubeconfig } from './api.ts';
import { SandboxCluster } from './cluster.ts';
import { buildKubevirtCrds, readMonitorCrd, buildNadCrd } from './crds.ts';

export interface ControlPlaneOptions extends FindOptions {
  /** `absent` omits what installing vmm-lite creates: the AaepMonitor CRD and the namespace. */
  installation?: 'present' | 'absent';
  /** Overrides for kube-apiserver's flags. */
  apiServerFlags?: Readonly<Record<string, string>>;
}

const START_TIMEOUT_SECONDS = 120;

/** A real etcd and kube-apiserver on loopback, with RBAC, and the CRDs of Multus and KubeVirt. There are no nodes. */
export class ControlPlane {
  readonly workspace = new Workspace();
  /** Has cluster-admin permissions, as does `kubeconfig`. */
  readonly cluster: SandboxCluster;
  readonly kubeconfig: string;
  #etcd?: { child: Child; url: string };
  #apiServer?: Child;
  readonly tls: SandboxKeyPair;
  readonly port: number;
  readonly options: ControlPlaneOptions;

  private constructor(tls: SandboxKeyPair, port: number, options: ControlPlaneOptions) {
    this.tls = tls;
    this.port = port;
    this.options = options;
    const token = randomBytes(24).toString('hex');
    this.cluster = new SandboxCluster({ server: `https://${LOOPBACK}:${port}`, ca: tls.cert, token });
    this.kubeconfig = this.writeKubeconfig(token, 'kubeconfig');
  }

  static async start(options: ControlPlaneOptions = {}): Promise<ControlPlane> {
    // Install before choosing ports: installation can take minutes, during which a free port may be taken.
    for (const program of ['kube-apiserver', 'etcd'] as const) await findProgram(program, options);
    options.onProgress?.('Starting etcd and kube-apiserver on loopback');
    const plane = new ControlPlane(await createLoopbackCertificate('kube-apiserver'), await findFreePort(), options);
    try {
      await plane.#startEtcd();
      await plane.startApiServer();
      await plane.#populate();
      return plane;
    } catch (error) {
      await plane.stop();
      throw error;
    }
  }

  async stop(): Promise<void> {
    this.cluster.agent.destroy();
    await this.workspace.close();
  }

  /** Writes a kubeconfig file for `token`, and returns its path. */
  writeKubeconfig(token: string, name = `kubeconfig-${randomBytes(4).toString('hex')}`): string {
    return this.workspace.write(name, formatKubeconfig(this.cluster.access.server, this.tls.cert, { token }));
  }

  async stopApiServer(): Promise<void> {
    await this.#apiServer?.stop();
  }

  /** After `stopApiServer`, restarts on the same port with the same data. */
  async startApiServer(): Promise<void> {
    const cert = this.workspace.write('apiserver.crt', this.tls.cert);
    const key = this.workspace.write('apiserver.key', this.tls.key);
    const server = await this.#launch('kube-apiserver', {
      'etcd-servers': this.#etcd?.url,
      'bind-address': LOOPBACK,
      'advertise-address': LOOPBACK,
      'secure-port': this.port,
      'endpoint-reconciler-type': 'none',
      'tls-cert-file': cert,
      'tls-private-key-file': key,
      'token-auth-file': this.workspace.write('tokens.csv', `${this.cluster.access.token},admin,1,system:masters\n`),
      'authorization-mode': 'RBAC',
      // This plugin rejects pods without a default service account, and no controller runs to create one.
      'disable-admission-plugins': 'ServiceAccount',
      'service-account-key-file': cert,
      'service-account-signing-key-file': key,
      'service-account-issuer': `https://${LOOPBACK}`,
      'service-cluster-ip-range': '10.96.0.0/24',
      // With etcd 3.4, this feature intermittently fails a watch.
      'feature-gates': 'WatchList=false',
      ...this.options.apiServerFlags,
    });
    this.#apiServer = server;
    const isReady = (): Promise<unknown> => {
      for (const [name, child] of Object.entries({ etcd: this.#etcd?.child, 'kube-apiserver': server })) {
        if (child?.exit !== undefined) throw new Error(`${name} exited with ${child.exit}:\n${child.getLogTail()}`);
      }
      return this.cluster.call('GET', '/readyz').catch(() => false);
    };
    const { signal } = this.options;
    await waitUntil(isReady, 'kube-apiserver', { seconds: START_TIMEOUT_SECONDS, intervalMs: 100, signal }).catch(
      (cause: unknown) => {
        signal?.throwIfAborted();
        throw new TransientError(`The local control plane did not start. ${getErrorMessage(cause)}`, { cause });
      },
    );
  }

  /** Runs `controllers` until the returned process is stopped. Does not wait for them to be ready. */
  startControllerManager(controllers = ['namespace', 'garbagecollector']): Promise<Child> {
    return this.#launch('kube-controller-manager', {
      kubeconfig: this.kubeconfig,
      controllers: controllers.join(),
      'leader-elect': false,
      'secure-port': 0,
    });
  }

  /** Runs kube-scheduler until the returned process is stopped. No kubelet starts the pods that it binds. */
  startScheduler(): Promise<Child> {
    return this.#launch('kube-scheduler', {
      kubeconfig: this.kubeconfig,
      'leader-elect': false,
      'secure-port': 0,
      'feature-gates': 'WatchListClient=false',
    });
  }

  async #startEtcd(): Promise<void> {
    const [url, peer] = [`http://${LOOPBACK}:${await findFreePort()}`, `http://${LOOPBACK}:${await findFreePort()}`];
    const flags = {
      'data-dir': this.workspace.path('etcd'),
      'listen-client-urls': url,
      'advertise-client-urls': url,
      'listen-peer-urls': peer,
      'initial-advertise-peer-urls': peer,
      'initial-cluster': `default=${peer}`,
      'unsafe-no-fsync': true,
    };
    // etcd 3.4 starts on Arm only if ETCD_UNSUPPORTED_ARCH is set.
    this.#etcd = { url, child: await this.#launch('etcd', flags, { ETCD_UNSUPPORTED_ARCH: process.arch }) };
  }

  async #populate(): Promise<void> {
    const isInstalled = this.options.installation !== 'absent';
    const crds = [buildNadCrd(), ...buildKubevirtCrds(), ...(isInstalled ? [readMonitorCrd()] : [])];
    await Promise.all(crds.map((crd) => this.cluster.installCrd(crd)));
    if (isInstalled) await this.cluster.createNamespace(INSTALL_NAMESPACE);
  }

  /** Only PATH is inherited, because proxy or `ETCD_` variables would change the servers' behavior. */
  async #launch(
    program: Program,
    flags: Record<string, string | number | boolean | undefined>,
    env: NodeJS.ProcessEnv = {},
  ): Promise<Child> {
    const args = Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`);
    const path = await findProgram(program, this.options);
    return this.workspace.spawn(path, args, { env: { PATH: process.env.PATH, ...env } });
  }
}
