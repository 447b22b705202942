import type { IncomingMessage } from 'node:http';
import { parseJsonObject } from '../../model/json.ts';
import { TransientError } from '../../runtime/errors.ts';

const MAX_MESSAGE_LENGTH = 400;
const MAX_RETRY_AFTER_MS = 300_000;
const DEFAULT_THROTTLE_DELAY_MS = 500;
const MAX_THROTTLE_DELAY_MS = 30_000;

export class KubeError extends TransientError {
  /** The HTTP status, if the API server responded. */
  readonly status: number | undefined;
  readonly retryAfterMs: number;

  constructor(message: string, details: { status?: number; retryAfterMs?: number; cause?: unknown } = {}) {
    super(message, { cause: details.cause });
    this.status = details.status;
    this.retryAfterMs = details.retryAfterMs ?? 0;
  }

  override get isTerminal(): boolean {
    return this.status === 401 || this.status === 403 || this.status === 404;
  }
}

export const hasStatus = (error: unknown, ...statuses: number[]): error is KubeError =>
  error instanceof KubeError && error.status !== undefined && statuses.includes(error.status);

/** A write may have been persisted even though it got no response or a 5xx status, such as a timeout. */
export const mayHaveTakenEffect = (error: unknown): boolean =>
  error instanceof KubeError && (error.status === undefined || error.status >= 500);

/** Returns the delay from the response's Retry-After header, or 0. */
export const getRetryAfterMs = (error: unknown): number => (error instanceof KubeError ? error.retryAfterMs : 0);

/** Returns how long to delay all requests after HTTP 429 or 503, and `undefined` for any other error. */
export const getThrottleDelayMs = (error: unknown): number | undefined =>
  hasStatus(error, 429, 503)
    ? Math.min(MAX_THROTTLE_DELAY_MS, error.retryAfterMs || DEFAULT_THROTTLE_DELAY_MS)
    : undefined;

export function createStatusError(
  requestLabel: string,
  { statusCode: status, headers }: IncomingMessage,
  body: string,
): KubeError {
  const { message } = parseJsonObject(body) ?? {};
  const detail = typeof message === 'string' ? `: ${message.slice(0, MAX_MESSAGE_LENGTH)}` : '';
  const retryAfterMs = Math.min(MAX_RETRY_AFTER_MS, 1000 * Number(headers['retry-after']) || 0);
  return new KubeError(`${requestLabel}: HTTP ${status}${detail}`, { status, retryAfterMs });
}
