/** The maximum time for which a VLAN stays fresh while the writes that depend on it are pending. */
const FRESHNESS_TTL_MS = 10_000;

export interface ReadRequest {
  /** Monotonic time in milliseconds. */
  requestedAt: number;
  /** Whether reads that started after the request have succeeded. */
  isComplete: () => boolean;
}

/** Tracks the reads that plans request with `confirmVlans`, and how long their results count as fresh. */
export class FreshVlans {
  readonly pendingRequests = new Map<number, ReadRequest>();
  /** `isDelivered` is true once a reconcile has started with the result. */
  readonly #results = new Map<number, { completedAt: number; isDelivered: boolean }>();

  get vlans(): Set<number> {
    return new Set(this.#results.keys());
  }

  /** Drops the requests that are not in `confirmVlans`, and returns the VLANs that require a new one. */
  trackVlans(trackedVlans: ReadonlySet<number>, confirmVlans: ReadonlySet<number>): Set<number> {
    for (const vlan of this.#results.keys()) if (!trackedVlans.has(vlan)) this.#results.delete(vlan);
    for (const vlan of this.pendingRequests.keys()) if (!confirmVlans.has(vlan)) this.pendingRequests.delete(vlan);
    return confirmVlans.difference(this.#results).difference(this.pendingRequests);
  }

  collectResults(): void {
    for (const [vlan, { isComplete }] of this.pendingRequests) {
      if (!isComplete()) continue;
      this.pendingRequests.delete(vlan);
      this.#results.set(vlan, { completedAt: performance.now(), isDelivered: false });
    }
  }

  /**
   * Called before each reconcile. A result is fresh for one entire reconcile. It stays fresh while `hasPendingWork`,
   * because a write may still be queued, or wait for a slow read of the bindings.
   */
  expireResults(hasPendingWork: boolean): void {
    for (const [vlan, result] of this.#results) {
      if ((result.isDelivered && !hasPendingWork) || performance.now() - result.completedAt > FRESHNESS_TTL_MS)
        this.#results.delete(vlan);
      result.isDelivered = true;
    }
  }
}
