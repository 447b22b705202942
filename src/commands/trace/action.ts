import { hasFailed } from '../../checks/finding.ts';
import type { ReportOptions } from '../../cli/arguments.ts';
import { drawChecks, printResult } from '../../cli/output.ts';
import type { Screen } from '../../cli/screen.ts';
import { runInSession } from '../../cli/session.ts';
import { type Trace, traceWorkload } from './diagnose.ts';
import type { WorkloadQuery } from './find.ts';

export interface TraceOptions extends ReportOptions {
  namespace?: string;
}

export function showTrace(query: WorkloadQuery, options: TraceOptions): Promise<void> {
  return runInSession(options, async (source) => {
    const { isRetryable, ...result } = await traceWorkload(source, { ...query, namespace: options.namespace });
    printResult(options.output, result, drawTrace);
    if (result.interfaces.some(({ checks }) => checks.some(hasFailed))) process.exitCode = 1;
    else if (isRetryable) process.exitCode = 3;
  });
}

function drawTrace(screen: Screen, { subject, namespace, interfaces }: Omit<Trace, 'isRetryable'>): void {
  if (interfaces.length === 0) screen.addText(`${subject} in ${namespace} has no interface that names a NAD.`);
  for (const { name, mac, checks } of interfaces) {
    screen.addBlankLine();
    screen.addText(`${subject} in ${namespace}, interface ${name}${mac ? ` (${mac})` : ''}`, '', 'bold');
    drawChecks(screen, checks);
  }
}
