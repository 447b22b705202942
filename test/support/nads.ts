import { createHash } from 'node:crypto';
import { EventEmitter } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { SandboxCluster, SandboxNad } from '../../src/sandbox/kube/cluster.ts';
import { paths } from '../../src/sandbox/kube/paths.ts';

export const AAEP = 'OCP_AAEP';
export const WEB = 'Prod/shop/web';
export const DB = 'Prod/shop/db';
export const MANAGER = 'cisco-network-operator';

export const LOCALNET = { network_type: 'localnet', physical_network_name: 'physnet', bridge_name: undefined };

export const parseNadConfig = (nad: SandboxNad) => JSON.parse(nad.spec.config);
export const getAnnotations = (nad?: SandboxNad) => nad?.metadata.annotations ?? {};
export const getStaleSince = (nad?: SandboxNad) => getAnnotations(nad)['aci-stale-since'];
export const getNadKey = ({ metadata }: SandboxNad) => `${metadata.namespace}/${metadata.name}`;

/** The NAD naming rule, implemented independently of src/. */
export function computeNadName(epg: string, aaep = AAEP) {
  const parts = epg.split('/');
  const hash = createHash('sha256')
    .update(parts.join('') + aaep)
    .digest('hex');
  const sanitizePart = (part: string) =>
    part
      .toLowerCase()
      .replace(/[_.]/g, '')
      .replace(/[^a-z0-9-]/g, '-')
      .replace(/^-+|-+$/g, '');
  return [...parts.map(sanitizePart), hash.slice(0, 16)].join('-');
}

/** A watch-based cache of all NADs in the cluster. It survives a restart of the API server. */
export class NadMirror extends EventEmitter<{ change: [type: string, nad: SandboxNad] }> {
  /** Keyed by `namespace/name`. */
  readonly current = new Map<string, SandboxNad>();
  readonly history: { type: string; key: string; vlan?: string }[] = [];
  readonly #abortController = new AbortController();
  readonly cluster: SandboxCluster;

  constructor(cluster: SandboxCluster) {
    super();
    this.cluster = cluster;
  }

  async start() {
    void this.#watch(await this.#list());
  }

  close() {
    this.#abortController.abort();
  }

  async #list() {
    const { items, metadata } = await this.cluster.call<{ items: SandboxNad[]; metadata: { resourceVersion: string } }>(
      'GET',
      paths.nads(),
    );
    const uids = new Set(items.map((nad) => nad.metadata.uid));
    for (const nad of this.current.values()) if (!uids.has(nad.metadata.uid)) this.#record('DELETED', nad);
    for (const nad of items) {
      const cached = this.current.get(getNadKey(nad));
      if (cached?.metadata.resourceVersion !== nad.metadata.resourceVersion)
        this.#record(cached ? 'MODIFIED' : 'ADDED', nad);
    }
    return metadata.resourceVersion;
  }

  async #watch(initialVersion: string) {
    const { signal } = this.#abortController;
    for (let version: string | undefined = initialVersion; !signal.aborted; version = undefined) {
      try {
        for await (const { type, object } of this.cluster.watch<SandboxNad>(
          paths.nads(),
          version ?? (await this.#list()),
          signal,
        )) {
          if (type !== 'ERROR') this.#record(type, object);
        }
      } catch {
        // Some tests stop the API server or delete the CRD on purpose.
        await sleep(100);
      }
    }
  }

  #record(type: string, nad: SandboxNad) {
    if (type === 'DELETED') this.current.delete(getNadKey(nad));
    else this.current.set(getNadKey(nad), nad);
    this.history.push({ type, key: getNadKey(nad), vlan: getAnnotations(nad).vlan });
    this.emit('change', type, nad);
  }
}
