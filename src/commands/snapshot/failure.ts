import { findTimeoutMs } from '../../runtime/errors.ts';

/** A symbol key is not serialized, so the timeout reaches `anonymize` without being part of the snapshot format. */
const TIMEOUT_MS = Symbol('timeoutMs');

export interface CapturedFailure {
  message: string;
  status?: number | undefined;
  [TIMEOUT_MS]?: number;
}

/** HTTP statuses and Node's system error codes, which the format stores only inside `message`. */
const ERROR_CODE = /\bHTTP \d{3}\b|\bE(CONN[A-Z]+|NOTFOUND|TIMEDOUT|[A-Z]+UNREACH)\b/g;
/** Matches timeout messages in stored snapshots. Released versions wrote "no answer", so never remove that alternative. */
const RELEASED_TIMEOUT = /no (?:answer|response) within (\d+) s/;

export function captureFailure(error: Error): Omit<CapturedFailure, 'status'> {
  const timeoutMs = findTimeoutMs(error);
  return { message: error.message, ...(timeoutMs !== undefined && { [TIMEOUT_MS]: timeoutMs }) };
}

/** Returns the parts of a failure that name no host, user or object. */
export function listErrorCodes({ message, status, [TIMEOUT_MS]: timeoutMs }: CapturedFailure): string[] {
  const codes = new Set<string>(message.match(ERROR_CODE));
  if (status !== undefined) codes.add(`HTTP ${status}`);
  const seconds = timeoutMs === undefined ? RELEASED_TIMEOUT.exec(message)?.[1] : timeoutMs / 1000;
  if (seconds !== undefined) codes.add(`no response within ${seconds} s`);
  return [...codes];
}
