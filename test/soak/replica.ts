import type { Child } from '../../src/sandbox/child.ts';
import { type Fault, Gateway } from '../support/gateway.ts';
import { LOCALNET } from '../support/nads.ts';
import type { E2eFixture } from '../support/e2e-fixture.ts';
import { REMOVAL_DELAY_MS, GRACE_PERIOD_MS } from './model.ts';
import type { Oracle } from './oracle.ts';

const NETWORK_CONFIGS = { bridge: {}, localnet: LOCALNET };

/** One daemon behind its own gateway, which records its deletions and Lease writes. */
export class Replica {
  readonly gateway;
  fault?: (method: string, url: string) => Fault | Promise<Fault>;
  child!: Child;
  startedAt = 0;
  leaseWrittenAt = 0;
  #isStopping = false;
  readonly fixture: E2eFixture;
  readonly oracle: Oracle;
  readonly login: 'key' | 'password';

  constructor(fixture: E2eFixture, oracle: Oracle, login: 'key' | 'password') {
    this.fixture = fixture;
    this.oracle = oracle;
    this.login = login;
    this.gateway = new Gateway(fixture.plane);
    this.gateway.fault = (method, url) => this.#onRequest(method, url);
    fixture.addCleanup(() => this.gateway.close());
  }

  async start() {
    if (!this.gateway.url) await this.gateway.start();
    const child = this.fixture.startDaemon({
      login: this.login,
      env: { KUBECONFIG: this.fixture.workspace.write(`kubeconfig-${this.login}`, this.gateway.buildKubeconfig()) },
      vmm_lite_config: NETWORK_CONFIGS[this.oracle.model.kind],
      daemon: {
        leader_election: true,
        apic_timeout: '1s',
        check_schedule: '*/3 * * * * *',
        removal_delay: `${REMOVAL_DELAY_MS / 1000}s`,
        deletion_grace: `${GRACE_PERIOD_MS / 1000}s`,
      },
    });
    [this.child, this.startedAt, this.#isStopping] = [child, performance.now(), false];
    void child.exited.then((exit) => {
      if (!this.#isStopping) this.oracle.violations.push(`a replica exited unexpectedly with ${exit}`);
    });
  }

  async stop(signal: NodeJS.Signals) {
    this.#isStopping = true;
    await this.child.stop(signal);
    this.leaseWrittenAt = 0;
  }

  #onRequest(method: string, url: string) {
    const fault = this.fault?.(method, url);
    const [, namespace, plural = '', name] =
      /\/v1\w*(?:\/namespaces\/([^/]+))?\/([^/?]+)(?:\/([^/?]+))?/.exec(url) ?? [];
    if (fault !== undefined) return fault;
    if (method !== 'GET' && plural === 'leases') this.leaseWrittenAt = performance.now();
    if (method === 'DELETE') this.oracle.onDeleteRequest(`${namespace}/${name}`);
  }
}

export const findLeader = (replicas: Replica[]) => replicas.toSorted((a, b) => b.leaseWrittenAt - a.leaseWrittenAt)[0]!;
