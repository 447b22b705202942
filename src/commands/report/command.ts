import type { Command } from 'commander';
import { withFileOptions } from '../../cli/arguments.ts';
import { withExamples } from '../../cli/options.ts';
import type { HtmlReportOptions } from './action.ts';

export function addReportCommand(program: Command): void {
  const command = program
    .command('report')
    .description('write one HTML page of problems, EPGs, VLANs and VMs, for people who have no kubectl')
    .action(async (options: HtmlReportOptions) => (await import('./action.ts')).saveReport(options));
  withExamples(withFileOptions(command), [
    'vmm-lite report -o report.html',
    'vmm-lite report --from snapshot.json.gz -o report.html',
  ]);
}
