import { UNREACHABLE } from '../../checks/check.ts';
import { hasFailed } from '../../checks/finding.ts';
import { explainSubject, type ExplainSubject } from './explain.ts';
import type { ReportOptions } from '../../cli/arguments.ts';
import { drawChecks, printResult } from '../../cli/output.ts';
import { runInSession } from '../../cli/session.ts';

export function showExplanation(subject: ExplainSubject, options: ReportOptions): Promise<void> {
  return runInSession(options, async (source) => {
    const explanation = await explainSubject(source, subject);
    printResult(options.output, explanation, (screen, { checks }) => drawChecks(screen, checks));
    if (explanation.checks.some(hasFailed)) process.exitCode = 1;
    else if (explanation.checks.some(({ reason }) => reason === UNREACHABLE)) process.exitCode = 3;
  });
}
