import type { AccessOptions } from '../../cli/options.ts';
import { printDiagnostic } from '../../cli/output.ts';
import { saveOutput } from '../../cli/save.ts';
import { runInSession } from '../../cli/session.ts';
import { renderPage } from './page/page.ts';
import { buildReportView } from './report.ts';

export interface HtmlReportOptions extends AccessOptions {
  output: string;
}

export function saveReport(options: HtmlReportOptions): Promise<void> {
  return runInSession(options, async (source) => {
    const view = await buildReportView(source);
    view.readErrors.forEach((line) => printDiagnostic(line));
    saveOutput(options.output, renderPage(view));
  });
}
