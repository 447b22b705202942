import { type CheckOutput, buildFailOutput, buildSkipOutputs, UNREACHABLE } from '../../checks/check.ts';
import { hasStatus } from '../../cluster/access/error.ts';
import { AbsentError } from '../../observe/source.ts';
import { TransientError } from '../../runtime/errors.ts';

export type CheckOutcome = CheckOutput | CheckOutput[] | Promise<CheckOutput | CheckOutput[]>;

/** Sets the reason of `check` to `Unreachable` unless `error` is terminal. */
export const markIfRetryable = (error: TransientError, check: CheckOutput): CheckOutput =>
  error.isTerminal ? check : { ...check, reason: UNREACHABLE };

/** Runs the checks `checkNames`. A read failure becomes their result, so it does not abort other checks. */
export async function tryChecks(checkNames: readonly string[], runChecks: () => CheckOutcome): Promise<CheckOutput[]> {
  try {
    return [await runChecks()].flat();
  } catch (error) {
    if (error instanceof AbsentError) return buildSkipOutputs(checkNames, error.message);
    if (!(error instanceof TransientError)) throw error;
    if (hasStatus(error, 403))
      return buildSkipOutputs(checkNames, `You lack the RBAC permission for this check: ${error.message}`);
    const remediation = error.isTerminal ? 'Correct what the other checks report.' : 'Try again.';
    return checkNames.map((name) =>
      markIfRetryable(error, buildFailOutput(name, `The check could not run: ${error.message}`, remediation)),
    );
  }
}
