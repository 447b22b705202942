import type { ApicResponse } from './response.ts';
import type { ApicRequest } from './transport.ts';

/** A session on one controller, which owns a websocket and its subscriptions. */
export interface SubscriptionChannel {
  socketPath: string;
  socketCookie: string;
  send(request: ApicRequest, signal: AbortSignal): Promise<ApicResponse>;
  /** Refreshes the session if due, and returns the milliseconds until the next call. Rejects once it has ended. */
  refreshSession(signal: AbortSignal): Promise<number>;
}

export interface ApicAuthenticator {
  send(host: string, request: ApicRequest, signal?: AbortSignal): Promise<ApicResponse>;
  openChannel(host: string, signal: AbortSignal): Promise<SubscriptionChannel>;
}
