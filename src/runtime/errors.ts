/** An error that ends a command with its message and exit code. Any other error is a bug, and shows its stack. */
export abstract class ExitError extends Error {
  abstract readonly exitCode: number;
}

/** The request was rejected, and a retry will not change the result. */
export class RejectedError extends ExitError {
  readonly exitCode = 1;
}

/** Bad usage or configuration. */
export class UsageError extends ExitError {
  readonly exitCode = 2;
}

/** A retryable error. */
export class TransientError extends ExitError {
  readonly exitCode = 3;

  /** Whether the error requires manual intervention, such as a wrong password. The daemon still retries; a command exits with code 1. */
  get isTerminal(): boolean {
    return false;
  }
}

/** Combines `errors` into one exit error, which is retryable unless any of them is terminal. */
export function combineErrors(errors: readonly Error[]): ExitError {
  const isNonRetryable = errors.some(
    (error) => error instanceof RejectedError || (error instanceof TransientError && error.isTerminal),
  );
  const message = [...new Set(errors.map(({ message }) => message))].join('\n');
  return new (isNonRetryable ? RejectedError : TransientError)(message, { cause: errors[0] });
}

/** Returns the `timeoutMs` of `error` or of its nearest `cause` that has one. Only a request that timed out sets it. */
export function findTimeoutMs(error: unknown): number | undefined {
  if (!(error instanceof Error)) return undefined;
  return 'timeoutMs' in error && typeof error.timeoutMs === 'number' ? error.timeoutMs : findTimeoutMs(error.cause);
}

export function getErrorMessage(error: unknown): string {
  if (error instanceof AggregateError && !error.message) return error.errors.map(getErrorMessage).join('; ');
  return error instanceof Error ? error.message : String(error);
}
