import { getErrorMessage, RejectedError, UsageError } from '../../runtime/errors.ts';
import { hasStatus, KubeError } from './error.ts';

/** Node's error codes for a certificate that either side rejects, and for a server that does not use TLS. */
const TLS_ERROR_PATTERN =
  /CERT|UNABLE_TO_VERIFY|INVALID_(CA|PURPOSE)|UNKNOWN_CA|wrong version number|packet length too long|alert (bad cert|unknown ca)/;
/** Redirects, plain HTTP sent to a TLS port (400), and proxy authentication required (407). */
const MISCONFIGURATION_STATUSES = [301, 302, 303, 307, 308, 400, 407];

/** An error that recurs until the user fixes the kubeconfig or logs in. */
class TerminalKubeError extends KubeError {
  override get isTerminal(): boolean {
    return true;
  }
}

export function toKubeError(method: string, path: string, cause: unknown): KubeError {
  if (method === 'GET' && hasStatus(cause, ...MISCONFIGURATION_STATUSES))
    return new TerminalKubeError(cause.message, { status: cause.status, cause });
  if (cause instanceof KubeError) return cause;
  const { code } = cause as { code?: unknown };
  const isTerminal =
    cause instanceof UsageError ||
    cause instanceof RejectedError ||
    TLS_ERROR_PATTERN.test(code === 'EPROTO' ? getErrorMessage(cause) : String(code));
  return new (isTerminal ? TerminalKubeError : KubeError)(`${method} ${path}: ${getErrorMessage(cause).trim()}`, {
    cause,
  });
}
