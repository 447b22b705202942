import { randomBytes } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import { INSTALL_NAMESPACE } from '../../src/model/settings.ts';
import type { ApicController } from '../../src/sandbox/apic/controller.ts';
import { ApicSite, type SandboxCredentials, type InputOverrides } from '../../src/sandbox/apic/site.ts';
import type { Child, ChildOptions } from '../../src/sandbox/child.ts';
import type { ControlPlane } from '../../src/sandbox/kube/control-plane.ts';
import type { Crd } from '../../src/sandbox/kube/crds.ts';
import { MONITORS, paths } from '../../src/sandbox/kube/paths.ts';
import { findProgram } from '../../src/sandbox/programs/find.ts';
import { Workspace } from '../../src/sandbox/workspace.ts';
import { Gateway } from './gateway.ts';
import { AAEP, NadMirror } from './nads.ts';

/** The built program: run `npm run build` after changing the source. */
export const PROGRAM = fileURLToPath(new URL('../../dist/vmm-lite.js', import.meta.url));

/** Sections of the input file, and options for the child process. */
export interface LaunchOptions extends InputOverrides, ChildOptions {
  login?: 'key' | 'password';
}

/** The APIC, gateway, files, namespaces and programs of one test. The control plane may be shared. */
export class BaseFixture {
  readonly workspace = new Workspace();
  readonly cluster;
  readonly site;
  readonly fabric;
  readonly gateway;
  readonly mirror;
  /** Flags for the Node.js process that runs the program. */
  nodeFlags: string[] = [];
  /** Path of the built program to run. */
  program = PROGRAM;
  apic!: ApicController;
  /** The most recently started daemon. */
  daemon!: Child;
  /** The test's default namespace, created by `open`. */
  ns!: string;
  /** Path passed to programs in `KUBECONFIG`. It has the administrator's token and points at the gateway. */
  kubeconfig!: string;
  readonly programs: Child[] = [];
  readonly #id = randomBytes(3).toString('hex');
  readonly #namespaces = new Set<string>();
  readonly #cleanups: (() => unknown)[] = [];
  #inputFileCount = 0;
  readonly plane: ControlPlane;

  constructor(plane: ControlPlane, credentials: SandboxCredentials) {
    this.plane = plane;
    this.cluster = plane.cluster;
    this.site = new ApicSite(this.workspace, credentials);
    this.fabric = this.site.fabric;
    this.gateway = new Gateway(plane);
    this.mirror = new NadMirror(this.cluster);
  }

  async open() {
    this.fabric.addAaep(AAEP);
    this.apic = await this.site.addController();
    this.kubeconfig = this.workspace.write('kubeconfig', (await this.gateway.start()).buildKubeconfig());
    this.ns = await this.createNamespace('vms');
    await this.mirror.start();
    return this;
  }

  /** Stops the fixture's programs and servers. Sufficient only if the control plane is stopped too. */
  async stop() {
    await this.workspace.close();
    this.mirror.close();
    this.gateway.close();
    await this.site.stop();
  }

  /** Stops the fixture and restores the control plane to its initial state. */
  async close() {
    await this.stop();
    for (const cleanup of this.#cleanups.reverse()) await cleanup();
    await Promise.all([
      this.cluster.tryCall('DELETE', MONITORS),
      this.cluster.tryCall('DELETE', paths.leases(INSTALL_NAMESPACE)),
      ...[...this.#namespaces].map((name) => this.cluster.removeNamespace(name)),
    ]);
  }

  addCleanup(cleanup: () => unknown) {
    this.#cleanups.push(cleanup);
  }

  /** Installs `crds`, and removes them when the test ends. */
  async installCrds(...crds: Crd[]) {
    this.addCleanup(() => Promise.all(crds.map((crd) => this.cluster.removeCrd(crd))));
    await Promise.all(crds.map((crd) => this.cluster.installCrd(crd)));
  }

  /** Returns a namespace name that is unique to this test, and registers it for cleanup. Does not create it. */
  reserveNamespaceName(prefix: string) {
    this.#namespaces.add(`${prefix}-${this.#id}`);
    return `${prefix}-${this.#id}`;
  }

  async createNamespace(prefix: string) {
    await this.cluster.createNamespace(this.reserveNamespaceName(prefix));
    return this.reserveNamespaceName(prefix);
  }

  /** Starts the built program with exactly `args`. It inherits only `PATH` from this process's environment. */
  spawn(args: string[], { env, ...options }: ChildOptions = {}) {
    const childEnv = { PATH: process.env.PATH, HOME: this.workspace.dir, KUBECONFIG: this.kubeconfig, ...env };
    const child = this.workspace.spawn(process.execPath, [...this.nodeFlags, this.program, ...args], {
      cwd: this.workspace.dir,
      ...options,
      env: childEnv,
    });
    this.programs.push(child);
    return child;
  }

  /** Like `spawn`, but adds `--config` with an input file for this fabric. */
  launch(args: string[], { login = 'key', env, cwd = this.workspace.dir, input, ...sections }: LaunchOptions = {}) {
    const usesPassword = login === 'password';
    const file = this.site.writeInput(
      {
        ...sections,
        aci_config: { ...(usesPassword && { sync_login: undefined }), ...sections.aci_config },
        daemon: { poll_schedule: '* * * * * *', ...sections.daemon },
      },
      `input-${++this.#inputFileCount}.yaml`,
    );
    const passwordEnv = usesPassword && { APIC_PASSWORD: this.site.credentials.userPassword };
    return this.spawn([...args, '--config', file], { env: { ...passwordEnv, ...env }, cwd, input });
  }

  /** Runs a command to completion. The result has `exit`, `stdout`, `stderr` and `log`. */
  async runCli(args: string[], options?: LaunchOptions) {
    const child = this.launch(args, options);
    await child.exited;
    return child;
  }

  /** Runs kubectl to completion, as an administrator. */
  async runKubectl(args: string[], input?: string) {
    const env = { HOME: this.workspace.dir, KUBECONFIG: this.plane.kubeconfig };
    const child = this.workspace.spawn(await findProgram('kubectl'), args, { env, input });
    await child.exited;
    return child;
  }

  /** Starts the daemon. It polls every second unless `options` sets `daemon.poll_schedule`. */
  startDaemon(options?: LaunchOptions) {
    return (this.daemon = this.launch(['run'], options));
  }
}
