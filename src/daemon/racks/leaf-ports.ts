import type { PolicyGroupLookup } from '../../checks/racks/cables.ts';
import { findPortPolicyGroup, type LeafPort, type PortPolicies, formatPortName } from '../../model/rack-ports.ts';
import type { Read } from '../../model/read.ts';
import { Backoff } from '../../runtime/backoff.ts';
import type { Log } from '../../runtime/log.ts';

/** Interval between reads of the access policies, unless `refresh` is called sooner. */
const REFRESH_INTERVAL_MS = 5 * 60_000;
/** Rate limit for reads. While a rack is being cabled, each new port would otherwise trigger one. */
const MIN_READ_INTERVAL_MS = 2000;

export const getPortKey = (port: LeafPort): string => `${port.leaf} ${formatPortName(port)}`;

/** Caches the policy groups of the leaf ports that are LLDP neighbors of nodes. With no such port, reads nothing. */
export class PortGroupCache {
  /** The error of the last read, unless it succeeded or the access policies are not visible to the APIC user. */
  error: Error | undefined;
  #policies: PortPolicies | undefined;
  readonly #groupsByPort = new Map<string, ReturnType<PolicyGroupLookup>>();
  #neighborPorts: readonly LeafPort[] = [];
  /** Keys of the ports that were tracked when the last completed read started. */
  #lookedUpKeys = new Set<string>();
  #isReading = false;
  #lastReadEndedAt = -Infinity;
  #nextReadAt = 0;
  #timer: NodeJS.Timeout | undefined;
  readonly #backoff = new Backoff(60_000);
  readonly readPolicies: () => Promise<Read<PortPolicies>>;
  readonly listener: { onRead(): void; onUnexpectedError(error: unknown): void };
  readonly log: Log;

  constructor(
    readPolicies: () => Promise<Read<PortPolicies>>,
    listener: { onRead(): void; onUnexpectedError(error: unknown): void },
    log: Log,
  ) {
    this.readPolicies = readPolicies;
    this.listener = listener;
    this.log = log;
  }

  /** Returns undefined if `port` was discovered after the last read and has no group in it: that read may be stale. */
  getPolicyGroup: PolicyGroupLookup = (port) => {
    if (!this.#policies) return undefined;
    const key = getPortKey(port);
    const group = this.#groupsByPort.get(key) ?? findPortPolicyGroup(this.#policies, port);
    this.#groupsByPort.set(key, group);
    return typeof group === 'object' || this.#lookedUpKeys.has(key) ? group : undefined;
  };

  /** Whether a pending read may resolve the policy group of `port`. */
  isLookupPending(port: LeafPort): boolean {
    return !this.#lookedUpKeys.has(getPortKey(port)) && this.getPolicyGroup(port) === undefined;
  }

  /** Replaces the tracked ports. If `neighborPorts` is empty, reads stop. */
  trackPorts(neighborPorts: readonly LeafPort[]): void {
    this.#neighborPorts = neighborPorts;
    this.#schedule();
  }

  refresh(): void {
    this.#nextReadAt = 0;
    this.#schedule();
  }

  #schedule(): void {
    clearTimeout(this.#timer);
    if (this.#isReading || this.#neighborPorts.length === 0) return;
    const lookupAt = this.#neighborPorts.some((port) => this.isLookupPending(port))
      ? this.#lastReadEndedAt + MIN_READ_INTERVAL_MS
      : Infinity;
    const delayMs = Math.max(0, Math.min(lookupAt, this.#nextReadAt) - performance.now());
    this.#timer = setTimeout(
      () => void this.#refreshPolicies().catch((error) => this.listener.onUnexpectedError(error)),
      delayMs,
    );
  }

  async #refreshPolicies(): Promise<void> {
    const portKeys = new Set(this.#neighborPorts.map(getPortKey));
    [this.#isReading, this.#nextReadAt] = [true, Infinity];
    const result = await this.readPolicies();
    this.error = result.state === 'failed' ? result.error : undefined;
    if (result.state === 'ok') {
      this.#policies = result.value;
      this.#groupsByPort.clear();
      this.#backoff.reset();
    } else if (this.#backoff.failureCount === 0) {
      this.log.warn({ err: result.cause }, 'cannot read the access policies; each node keeps its previous AAEP');
    }
    const retryDelayMs = result.state === 'ok' ? Infinity : this.#backoff.getNextDelayMs();
    [this.#isReading, this.#lookedUpKeys, this.#lastReadEndedAt] = [false, portKeys, performance.now()];
    this.#nextReadAt = Math.min(
      this.#nextReadAt,
      this.#lastReadEndedAt + (result.state === 'failed' ? retryDelayMs : REFRESH_INTERVAL_MS),
    );
    this.#schedule();
    this.listener.onRead();
  }
}
