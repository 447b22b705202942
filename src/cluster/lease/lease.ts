import type { V1Lease } from '@kubernetes/client-node';
import type { Serialized } from '../../model/kubernetes.ts';
import { INSTALL_NAME } from '../../model/settings.ts';
import type { KubeApi } from '../access/api.ts';
import { hasStatus } from '../access/error.ts';

export type LeaseObject = Serialized<V1Lease>;

const getLeaseCollectionPath = (namespace: string): string =>
  `/apis/coordination.k8s.io/v1/namespaces/${namespace}/leases`;
export const getLeasePath = (namespace: string): string => `${getLeaseCollectionPath(namespace)}/${INSTALL_NAME}`;

const getCurrentMicroTime = (): string => new Date().toISOString().replace('Z', '000Z');

/** One replica's client for the Lease. The timestamps that it writes are informational and are never read back. */
export class Lease {
  /** The other replica that held the lease at the last read, and the number of its observed renewals. */
  otherHolder: { holder: string; renewalCount: number } | undefined;
  #heldLease: LeaseObject | undefined;
  #observed: { record: string; expiresAt: number } | undefined;
  readonly api: KubeApi;
  readonly namespace: string;
  readonly identity: string;
  readonly durationMs: number;

  constructor(api: KubeApi, namespace: string, identity: string, durationMs: number) {
    this.api = api;
    this.namespace = namespace;
    this.identity = identity;
    this.durationMs = durationMs;
  }

  /** Acquires or renews the lease unless another replica holds it. Returns whether this replica now holds it. */
  async tryAcquireOrRenew(timeoutMs: number, signal: AbortSignal): Promise<boolean> {
    const heldLease = this.#heldLease;
    this.#heldLease = undefined;
    if (heldLease && (await this.#write(heldLease, timeoutMs, signal))) return true;
    const lease = await this.api.find<LeaseObject>(getLeasePath(this.namespace), signal, timeoutMs);
    return this.#isAvailable(lease) && this.#write(lease, timeoutMs, signal);
  }

  /** Clears `holderIdentity`, so that another replica can acquire the lease immediately. */
  async release(timeoutMs: number): Promise<void> {
    const path = getLeasePath(this.namespace);
    const lease = await this.api.find<LeaseObject>(path, undefined, timeoutMs);
    if (lease?.spec?.holderIdentity !== this.identity) return;
    await this.api.send({
      method: 'PUT',
      path,
      body: { ...lease, spec: { ...lease.spec, holderIdentity: '' } },
      timeoutMs,
    });
  }

  /** Another replica's lease expires once it has been unchanged for its duration, measured on the local clock. */
  #isAvailable(lease: LeaseObject | undefined): boolean {
    const holder = lease?.spec?.holderIdentity;
    if (lease && (!holder || holder === this.identity)) {
      this.#observed = this.otherHolder = undefined;
      return true;
    }
    // A deleted lease stays in effect until it expires, because its holder may not have noticed the deletion.
    const record = JSON.stringify(lease?.spec);
    if (holder && record !== this.#observed?.record) {
      const durationMs = Math.max(this.durationMs, 1000 * (lease.spec?.leaseDurationSeconds ?? 0));
      this.#observed = { record, expiresAt: performance.now() + durationMs };
      this.otherHolder = { holder, renewalCount: this.otherHolder ? this.otherHolder.renewalCount + 1 : 0 };
    }
    return !this.#observed || performance.now() >= this.#observed.expiresAt;
  }

  async #write(lease: LeaseObject | undefined, timeoutMs: number, signal: AbortSignal): Promise<boolean> {
    const previousSpec = lease?.spec;
    const now = getCurrentMicroTime();
    const acquisitionFields =
      previousSpec?.holderIdentity === this.identity
        ? previousSpec
        : { acquireTime: now, leaseTransitions: (previousSpec?.leaseTransitions ?? -1) + 1 };
    const spec = {
      ...acquisitionFields,
      holderIdentity: this.identity,
      leaseDurationSeconds: Math.ceil(this.durationMs / 1000),
      renewTime: now,
    };
    const body = { metadata: { name: INSTALL_NAME }, ...lease, spec };
    const [method, path] = lease
      ? (['PUT', getLeasePath(this.namespace)] as const)
      : (['POST', getLeaseCollectionPath(this.namespace)] as const);
    try {
      this.#heldLease = await this.api.send<LeaseObject>({ method, path, body, timeoutMs, signal });
      this.#observed = this.otherHolder = undefined;
      return true;
    } catch (error) {
      if (hasStatus(error, 409) || (lease && hasStatus(error, 404))) return false;
      throw error;
    }
  }
}
