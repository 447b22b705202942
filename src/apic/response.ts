import { isRecord, parseJson } from '../model/json.ts';
import { compareText } from '../model/order.ts';
import { TransientError } from '../runtime/errors.ts';

export type ApicFault =
  /** No response: no route, connection refused or reset, or timeout. */
  | 'unreachable'
  | 'untrusted'
  /** The key, password or session was rejected, or the user lacks the privilege. */
  | 'denied'
  /** APIC returned another error, or the controller is partitioned from its cluster. */
  | 'error'
  /** The response is invalid or inconsistent. */
  | 'malformed';

export class ApicError extends TransientError {
  /** The HTTP status, if APIC returned an error response. */
  readonly status: number | undefined;
  readonly fault: ApicFault;
  /** What was being read, such as `AAEP Rack1`, if this error only wraps `cause` to add that context. */
  readonly subject: string | undefined;
  /** The timeout that expired, if the request timed out. */
  readonly timeoutMs: number | undefined;

  constructor(
    fault: ApicFault,
    message: string,
    options?: ErrorOptions & { status?: number; subject?: string; timeoutMs?: number },
  ) {
    super(message, options);
    this.fault = fault;
    this.status = options?.status;
    this.subject = options?.subject;
    this.timeoutMs = options?.timeoutMs;
  }

  override get isTerminal(): boolean {
    return this.fault === 'denied' || this.fault === 'untrusted';
  }
}

export const isDeniedError = (error: unknown): error is ApicError =>
  error instanceof ApicError && error.fault === 'denied';

/** An APIC managed object (MO). Nested children have `rn` instead of `dn`. */
export interface Mo {
  cls: string;
  attributes: Readonly<Record<string, unknown>>;
  /** Sorted by `rn`, because APIC guarantees no order and the output must be deterministic. */
  children: Mo[];
}

export interface ApicResponse {
  /** The object count across all pages. */
  totalCount: number;
  objects: Mo[];
  subscriptionId?: string;
}

export const createMalformedError = (detail: string): ApicError => new ApicError('malformed', `the response ${detail}`);

export const createCountMismatchError = (totalCount: number, objectCount: number): ApicError =>
  createMalformedError(
    Number.isNaN(totalCount)
      ? 'has no valid totalCount'
      : `is inconsistent: totalCount is ${totalCount}, but it contains ${objectCount} objects`,
  );

export function getAttribute({ cls, attributes }: Mo, name: string): string {
  const value = attributes[name];
  if (typeof value !== 'string') throw createMalformedError(`has an object of class ${cls} without attribute ${name}`);
  return value;
}

const getRn = ({ attributes: { rn } }: Mo): string => (typeof rn === 'string' ? rn : '');

export function parseObjects(imdata: unknown): Mo[] {
  if (!Array.isArray(imdata)) throw createMalformedError('has an imdata or children field that is not an array');
  return imdata.map((item: unknown) => {
    const [cls] = isRecord(item) ? Object.keys(item) : [];
    const body = cls !== undefined && isRecord(item) ? item[cls] : undefined;
    if (cls === undefined || !isRecord(body) || !isRecord(body.attributes))
      throw createMalformedError('contains an item that is not a managed object');
    const children = parseObjects(body.children ?? []).sort((a, b) => compareText(getRn(a), getRn(b)));
    return { cls, attributes: body.attributes, children };
  });
}

const MAX_ERROR_TEXT_LENGTH = 300;

const isCount = (value: unknown): boolean =>
  typeof value === 'number' || (typeof value === 'string' && /^\d+$/.test(value));

/** APIC can return an error object with HTTP 200, and its web server can return HTML with any status. */
export function parseApicResponse(status: number, text: string, redact: (text: string) => string): ApicResponse {
  const body = parseJson(text);
  const objects = isRecord(body) && Array.isArray(body.imdata) ? parseObjects(body.imdata) : undefined;
  const error = objects?.find(({ cls }) => cls === 'error')?.attributes;
  if (error || status < 200 || status > 299) {
    const isAuthFailure = [status, Number(error?.code)].some((code) => code === 401 || code === 403);
    const errorDetail =
      typeof error?.text === 'string' ? `: ${redact(error.text).slice(0, MAX_ERROR_TEXT_LENGTH)}` : '';
    throw new ApicError(isAuthFailure ? 'denied' : 'error', `HTTP ${status}${errorDetail}`, { status });
  }
  if (!isRecord(body) || !objects) throw createMalformedError('is truncated, or is not JSON with an imdata array');
  const { totalCount, subscriptionId } = body;
  return {
    totalCount: isCount(totalCount) ? Number(totalCount) : NaN,
    objects,
    subscriptionId: typeof subscriptionId === 'string' ? subscriptionId : undefined,
  };
}
