import type { ApicError } from './response.ts';

const INITIAL_DELAY_MS = 60_000;
const MAX_DELAY_MS = 15 * 60_000;

interface LoginRejection {
  error: ApicError;
  retryAt: number;
}

/**
 * Repeated logins with a wrong password lock the account on all controllers. However, one controller may reject a
 * correct password, for example if it cannot reach the directory server. A second controller is therefore tried
 * immediately; after that, hosts are tried round-robin with exponential backoff.
 */
export class LoginBackoff {
  readonly #rejectionsByHost = new Map<string, LoginRejection>();
  #globalRejection: LoginRejection | undefined;
  #rejectionCount = 0;
  readonly hostCount: number;

  constructor(hostCount: number) {
    this.hostCount = hostCount;
  }

  /** Rethrows the last rejection while `host` is in backoff. */
  throwIfBackingOff(host: string): void {
    for (const rejection of [this.#rejectionsByHost.get(host), this.#globalRejection])
      if (rejection && performance.now() < rejection.retryAt) throw rejection.error;
  }

  recordRejection(host: string, error: ApicError): void {
    const exponent = ++this.#rejectionCount - Math.min(2, this.hostCount);
    const delayMs = Math.min(MAX_DELAY_MS, INITIAL_DELAY_MS * 2 ** Math.max(0, exponent));
    this.#rejectionsByHost.set(host, { error, retryAt: performance.now() + delayMs * this.hostCount });
    if (exponent >= 0) this.#globalRejection = { error, retryAt: performance.now() + delayMs };
  }

  recordSuccess(): void {
    this.#rejectionCount = 0;
    this.#globalRejection = undefined;
  }
}
