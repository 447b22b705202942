import { randomUUID } from 'node:crypto';
import { stringify } from 'yaml';
import { type SandboxKeyPair, createLoopbackCertificate, createSelfSignedCertificate } from '../pki.ts';
import type { Workspace } from '../workspace.ts';
import { ApicController } from './controller.ts';
import { SimulatedFabric } from './fabric.ts';
import { CONTROLLER_IDS } from './health.ts';

export const ADMIN = 'admin';
/** The daemon's read-only user, who has both a password and a certificate. */
export const USER = 'vmmlite';

export interface SandboxCredentials {
  tls: SandboxKeyPair;
  user: SandboxKeyPair;
  userPassword: string;
  adminPassword: string;
}

export async function makeCredentials(): Promise<SandboxCredentials> {
  const [tls, user] = await Promise.all([
    createLoopbackCertificate('APIC'),
    createSelfSignedCertificate(`User ${USER}`),
  ]);
  // The user's password has special characters to test JSON and environment escaping. The admin's must be shell-safe.
  return { tls, user, userPassword: `p@ss "${randomUUID()}" &<x>`, adminPassword: randomUUID() };
}

/** Sections of an input file. Their keys override the sandbox defaults, and `undefined` removes a key. */
export type InputOverrides = Partial<Record<'aci_config' | 'vmm_lite_config' | 'daemon' | 'logging', object>>;

/** A simulated fabric with its users and controllers, and the files that vmm-lite needs to connect to it. */
export class ApicSite {
  readonly fabric = new SimulatedFabric();
  readonly controllers: ApicController[] = [];
  readonly caFile: string;
  readonly keyFile: string;
  readonly workspace: Workspace;
  readonly credentials: SandboxCredentials;

  constructor(workspace: Workspace, credentials: SandboxCredentials) {
    this.workspace = workspace;
    this.credentials = credentials;
    const { tls, user, userPassword, adminPassword } = credentials;
    this.fabric.addUser(ADMIN, { password: adminPassword, privileges: 'write' });
    this.fabric.addUser(USER, { password: userPassword, cert: user.cert, privileges: 'read' });
    this.caFile = workspace.write('apic.crt', tls.cert);
    this.keyFile = workspace.write('user.key', user.key);
  }

  async addController(tls = this.credentials.tls): Promise<ApicController> {
    const controller = await new ApicController(
      this.fabric,
      tls,
      (this.controllers.length % CONTROLLER_IDS.length) + 1,
    ).start();
    this.controllers.push(controller);
    return controller;
  }

  /** Writes an input file for a single replica with no HTTP listener, and returns its path. */
  writeInput(input: InputOverrides = {}, name = 'input.yaml'): string {
    const file = {
      ...input,
      aci_config: {
        apic_hosts: this.controllers.map(({ host }) => host),
        apic_tls_cert: this.caFile,
        sync_login: { keyfile: this.keyFile },
        ...input.aci_config,
      },
      vmm_lite_config: {
        aaep_monitoring_enabled: true,
        bridge_name: 'br-vm',
        apic_username: USER,
        kubeapi_vlan: 4001,
        ...input.vmm_lite_config,
      },
      daemon: {
        poll_schedule: '*/2 * * * * *',
        leader_election: false,
        listen: 'off',
        removal_delay: '0s',
        ...input.daemon,
      },
    };
    return this.workspace.write(name, stringify(file, { version: '1.1' }));
  }

  async stop(): Promise<void> {
    await Promise.all(this.controllers.map((controller) => controller.stop()));
  }
}
