import type { V1SelfSubjectAccessReview } from '@kubernetes/client-node';
import { buildApiPath } from '../../catalog/entry.ts';
import type { KubeApi } from '../../cluster/access/api.ts';
import { hasStatus, KubeError, getThrottleDelayMs } from '../../cluster/access/error.ts';
import { NODE_AAEP_KEY, type NodeChange, type NodeWriteState } from '../../model/racks.ts';
import { Backoff } from '../../runtime/backoff.ts';
import { getErrorMessage } from '../../runtime/errors.ts';
import type { Log } from '../../runtime/log.ts';
import { NODES, type RawNode } from './resources.ts';

const WRITE_CONCURRENCY = 8;
/** Retries use only some of the slots, so that nodes whose writes hang do not block the others. */
const RETRY_CONCURRENCY = WRITE_CONCURRENCY / 2;
const WRITE_TIMEOUT_MS = 10_000;
const MAX_BACKOFF_MS = 60_000;
/** Each VM interface requests 1. No node can host this many, so the resource never limits scheduling. */
const RESOURCE_QUANTITY = '100k';

export interface NodeWriterOptions {
  kube: KubeApi;
  isLeading: () => boolean;
  /** Called after each write. `node` is the API server's response, or undefined if the request failed. */
  onWriteEnd: (node: RawNode | undefined) => void;
  log: Log;
  signal: AbortSignal;
}

/** One or more nodes reject writes. */
export class NodeWriteError extends KubeError {}

/** Whether RBAC denies patching nodes. An admission policy or a webhook also responds with HTTP 403, for one node. */
async function isPatchDenied(kube: KubeApi, signal: AbortSignal): Promise<boolean | undefined> {
  const review = await kube
    .send<V1SelfSubjectAccessReview>({
      method: 'POST',
      path: '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews',
      body: { spec: { resourceAttributes: { verb: 'patch', resource: 'nodes', subresource: 'status' } } },
      timeoutMs: WRITE_TIMEOUT_MS,
      signal,
    })
    .catch(() => undefined);
  return review?.status && !review.status.allowed;
}

/** The scheduler uses `allocatable`. The kubelet copies `capacity` to it, but with a delay of up to 10 s. */
function buildNodePatch({ uid, add, remove, aaep }: NodeChange): object {
  const quantities = Object.fromEntries([
    ...add.map((resource) => [resource, RESOURCE_QUANTITY] as const),
    ...remove.map((resource) => [resource, null] as const),
  ]);
  // The `uid` precondition rejects the patch on a recreated node of the same name, which may be in another rack.
  return {
    metadata: { uid, annotations: { [NODE_AAEP_KEY]: aaep ?? null } },
    status: { capacity: quantities, allocatable: quantities },
  };
}

/** Sends the planned node patches with bounded concurrency. A failing node does not block the others. */
export class NodeWriter {
  state: Exclude<NodeWriteState, 'assumed'> = 'untried';
  #queue: NodeChange[] = [];
  readonly #inFlight = new Set<string>();
  readonly #failures = new Map<string, { error: unknown; backoff: Backoff; retryAt: number }>();
  /** After HTTP 429 or 503, or while `state` is `denied`, writes to all nodes are suspended until this monotonic time. */
  #suspendedUntil = 0;
  readonly #forbiddenBackoff = new Backoff(MAX_BACKOFF_MS);
  #timer: NodeJS.Timeout | undefined;
  readonly options: NodeWriterOptions;

  constructor(options: NodeWriterOptions) {
    this.options = options;
  }

  /** Whether a write other than a retry is in flight or queued. */
  get isBusy(): boolean {
    const names = [...this.#inFlight, ...(this.state === 'denied' ? [] : this.#queue.map(({ name }) => name))];
    return names.some((name) => !this.#failures.has(name));
  }

  /** The daemon runs without the RBAC permission, and HTTP 404 means that the node was just deleted. */
  get error(): NodeWriteError | undefined {
    const failures = [...this.#failures].filter(([, { error }]) => !hasStatus(error, 404));
    const [name, failure] = failures[0] ?? [];
    if (!failure || this.state === 'denied') return undefined;
    const suffix = failures.length > 1 ? ` and ${failures.length - 1} more` : '';
    return new NodeWriteError(`node ${name}${suffix} cannot be written: ${getErrorMessage(failure.error)}`);
  }

  isInFlight(name: string): boolean {
    return this.#inFlight.has(name);
  }

  isFailing(name: string): boolean {
    return this.#failures.has(name);
  }

  /** Replaces the queued changes. Resource removals go first, because they keep VMs out of another EPG. */
  submit(changes: readonly NodeChange[]): void {
    // With no write to retry, a newly granted RBAC permission would never be detected.
    if (changes.length === 0 && this.state === 'denied') this.state = 'untried';
    const names = new Set(changes.map(({ name }) => name));
    for (const name of this.#failures.keys()) if (!names.has(name)) this.#failures.delete(name);
    const getPriority = ({ name, remove }: NodeChange): number =>
      this.#failures.has(name) ? 2 : remove.length > 0 ? 0 : 1;
    this.#queue = changes
      .filter(({ name }) => !this.#inFlight.has(name))
      .sort((a, b) => getPriority(a) - getPriority(b));
    this.#dispatch();
  }

  cancelQueued(): void {
    this.#queue = [];
    this.#dispatch();
  }

  #dispatch(): void {
    clearTimeout(this.#timer);
    const { signal, isLeading } = this.options;
    const getDueTime = ({ name }: NodeChange): number =>
      Math.max(this.#suspendedUntil, this.#failures.get(name)?.retryAt ?? 0);
    // While writes are denied, one request at a time is enough to detect that the permission was granted.
    const concurrency = this.state === 'denied' ? 1 : WRITE_CONCURRENCY;
    while (this.#inFlight.size < concurrency && this.#queue.length > 0 && !signal.aborted && isLeading()) {
      const now = performance.now();
      const canRetry = this.#inFlight.intersection(this.#failures).size < RETRY_CONCURRENCY;
      const sendable = this.#queue.filter(({ name }) => canRetry || !this.#failures.has(name));
      const change = sendable.find((queued) => getDueTime(queued) <= now);
      if (!change) {
        if (sendable.length > 0)
          this.#timer = setTimeout(() => this.#dispatch(), Math.min(...sendable.map(getDueTime)) - now);
        return;
      }
      this.#queue.splice(this.#queue.indexOf(change), 1);
      void this.#writeNode(change);
    }
  }

  async #writeNode(change: NodeChange): Promise<void> {
    const { kube, signal, log, onWriteEnd } = this.options;
    const { name, add, remove, aaep } = change;
    this.#inFlight.add(name);
    let node: RawNode | undefined;
    try {
      const path = `${buildApiPath({ ...NODES.ref, name })}/status`;
      node = await kube.send<RawNode>({
        method: 'PATCH',
        path,
        body: buildNodePatch(change),
        timeoutMs: WRITE_TIMEOUT_MS,
        signal,
      });
      const { resources, annotatedAaep } = NODES.parse(node);
      // If an admission webhook drops the change, it would otherwise be resent in a busy loop.
      if (
        !add.every((resource) => resources.get(resource)) ||
        remove.some((resource) => resources.has(resource)) ||
        annotatedAaep !== aaep
      )
        throw new KubeError(`the API server accepted PATCH ${path} but did not persist the change`);
      this.state = 'working';
      this.#failures.delete(name);
      this.#forbiddenBackoff.reset();
      log.info({ node: name, add, remove, aaep }, 'updated a node');
    } catch (error) {
      if (hasStatus(error, 403)) await this.#checkPermission(error);
      if (!signal.aborted) this.#recordFailure(name, error);
    }
    this.#inFlight.delete(name);
    this.#dispatch();
    onWriteEnd(node);
  }

  #recordFailure(name: string, error: unknown): void {
    const now = performance.now();
    const throttleDelayMs = getThrottleDelayMs(error);
    const backoff = this.#failures.get(name)?.backoff ?? new Backoff(MAX_BACKOFF_MS);
    this.#failures.set(name, { error, backoff, retryAt: now + backoff.getNextDelayMs() });
    if (throttleDelayMs !== undefined) this.#suspendedUntil = now + throttleDelayMs;
    if (this.state !== 'denied') this.options.log.warn({ node: name, err: error }, 'cannot update a node');
    else if (this.#suspendedUntil <= now) this.#suspendedUntil = now + this.#forbiddenBackoff.getNextDelayMs();
  }

  /** Updates `state` after a write got HTTP 403. If the review fails, `state` is unchanged. */
  async #checkPermission(err: KubeError): Promise<void> {
    const { kube, signal, log } = this.options;
    const isDenied = await isPatchDenied(kube, signal);
    if (isDenied === undefined) return;
    if (isDenied && this.state !== 'denied')
      log.warn(
        { err },
        'no RBAC permission to update nodes; VMs are not restricted to the nodes that have their network',
      );
    this.state = isDenied ? 'denied' : 'working';
  }
}
