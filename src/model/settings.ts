import type { Options } from './options.ts';

/** PEM text. A `file` is re-read whenever it changes, which allows rotation. */
export type Pem = { file: string } | { text: string };

export type ApicLogin = { kind: 'key'; key: Pem; certName: string } | { kind: 'password'; password: string };

export interface ApicSettings {
  /** Origins, such as `https://apic1.example.com:8443`. */
  hosts: string[];
  username: string;
  login: ApicLogin;
  /** CA or pinned certificates. Defaults to the system's root certificates. */
  trust?: Pem;
  skipTlsVerify: boolean;
  timeoutMs: number;
}

export interface BridgeNetwork {
  type: 'bridge';
  bridge: string;
  replacesBridge?: string;
  /** Whether NADs request the node resource that advertises the bridge. */
  bridgeResource: boolean;
  /** With defaults applied. */
  options: Options;
}

export interface LocalnetNetwork {
  type: 'localnet';
  physicalNetwork: string;
  options: Options;
}

export type NetworkSettings = BridgeNetwork | LocalnetNetwork;

/** The part of the configuration that the planner uses. */
export interface Rules {
  identifier: string;
  kubeapiVlan?: number;
  deletionGraceMs: number;
  /** How long a confirmed orphan is left unchanged, in case its binding is being replaced. */
  removalDelayMs: number;
  deletion: 'auto' | 'manual';
  network: NetworkSettings;
}

export type LogLevel = 'trace' | 'debug' | 'info' | 'warn' | 'error' | 'fatal';

export interface DaemonSettings {
  pollSchedule: string;
  /** When the fabric checks run; absent when `off`. */
  checkSchedule?: string;
  subscribe: boolean;
  leaderElection: boolean;
  /** Absent when `off`. Without `host`, the daemon listens on all IPv4 and IPv6 addresses. */
  listen?: { host?: string; port: number };
  logLevel: LogLevel;
}

export interface Settings {
  apic: ApicSettings;
  rules: Rules;
  daemon: DaemonSettings;
}

export const INSTALL_NAMESPACE = 'aci-containers-system';
/** The name of the Deployment, its ConfigMap, Secret, service account and Lease. */
export const INSTALL_NAME = 'vmm-lite';
