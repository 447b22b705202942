import { type CheckOutput, UNREACHABLE } from '../../checks/check.ts';
import { hasFailed } from '../../checks/finding.ts';
import type { ReportOptions } from '../../cli/arguments.ts';
import { CONFIGURATION_CHECK, drawChecks, printResult } from '../../cli/output.ts';
import type { Screen } from '../../cli/screen.ts';
import { runInSession } from '../../cli/session.ts';
import { runDoctorChecks } from './doctor.ts';

export function showDiagnosis(options: ReportOptions): Promise<void> {
  return runInSession(options, async (session) => {
    const checks = await runDoctorChecks(session);
    printResult(options.output, { checks }, drawDiagnosis);
    process.exitCode = computeExitCode(checks.filter(hasFailed));
  });
}

function computeExitCode(failedChecks: CheckOutput[]): number {
  if (failedChecks.length === 0) return 0;
  const terminalFailures = failedChecks.filter(({ reason }) => reason !== UNREACHABLE);
  if (terminalFailures.length === 0) return 3;
  return terminalFailures.some(({ check }) => check === CONFIGURATION_CHECK) ? 2 : 1;
}

function drawDiagnosis(screen: Screen, { checks }: { checks: CheckOutput[] }): void {
  const countResults = (expectedResult: CheckOutput['result']): number =>
    checks.filter(({ result }) => result === expectedResult).length;
  drawChecks(screen, checks);
  screen.addBlankLine();
  screen.addText(
    `${countResults('pass')} passed, ${countResults('warn')} warned, ${countResults('fail')} failed, ${countResults('skip')} skipped.`,
  );
}
