import { waitUntil } from '../../src/sandbox/wait.ts';

/** Blocks requests that match `pattern` until `release` is called. It cannot be reset. */
export class RequestLatch {
  /** The `METHOD url` of each request that was blocked. */
  readonly blockedRequests: string[] = [];
  #released? = Promise.withResolvers<undefined>();
  readonly pattern: RegExp;

  constructor(pattern: RegExp) {
    this.pattern = pattern;
  }

  waitIfMatched(requestLine: string) {
    if (!this.#released || !this.pattern.test(requestLine)) return undefined;
    this.blockedRequests.push(requestLine);
    return this.#released.promise;
  }

  waitForRequests(count = 1) {
    return waitUntil(() => this.blockedRequests.length >= count, `a request that matches ${this.pattern}`);
  }

  release() {
    this.#released?.resolve(undefined);
    this.#released = undefined;
  }
}
