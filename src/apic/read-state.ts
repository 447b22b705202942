import { ApicError } from './response.ts';

/** A read that is running when the third poll is due has had no response for two polls. */
const OVERDUE_POLL_COUNT = 3;

export const addSubject = (subject: string, cause: ApicError): ApicError =>
  new ApicError(cause.fault, `${cause.message} (reading ${subject})`, { cause, status: cause.status, subject });

/** The reads of one key, or of a reflector's list. A sequence number of 0 means never. */
export class ReadState {
  /** When the newest successful read started, and when the last one ended. */
  readSequence = 0;
  completedSequence = 0;
  invalidatedSequence = 0;
  /** When a plan requested a read. It is reset by a read that starts later, or by a failure. */
  requestedSequence = 0;
  /** The monotonic time at which a requested read ended, if its reconcile had stopped waiting for it. */
  lateReadAt: number | undefined;
  /** Whether to read the key after its invalidation even if it is not relevant. */
  isEager = false;
  /** Whether the next read waits for a poll or an event (after a failure), or for the list. */
  isDeferred = false;
  failure: ApicError | undefined;
  pollCount = 0;

  recordFailure(failure: ApicError): void {
    this.failure = failure;
    this.isDeferred = true;
    this.requestedSequence = 0;
  }

  /** Returns the error to report: the last failure while it persists, or that the running read is overdue. */
  getError(isReading: boolean, formatSubject: () => string): ApicError | undefined {
    if (this.failure) return this.isDeferred || isReading ? this.failure : undefined;
    if (!isReading || this.pollCount < OVERDUE_POLL_COUNT) return undefined;
    return addSubject(formatSubject(), new ApicError('unreachable', 'APIC: no response for two polls'));
  }
}
