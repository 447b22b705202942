import type { Command } from 'commander';
import { type ReportOptions, withReportOptions } from '../../cli/arguments.ts';
import { withExamples } from '../../cli/options.ts';

export function addDoctorCommand(program: Command): void {
  const command = program
    .command('doctor')
    .description('check an installation, from APIC to the nodes')
    .action(async (options: ReportOptions) => (await import('./action.ts')).showDiagnosis(options));
  withExamples(withReportOptions(command), ['vmm-lite doctor', 'vmm-lite doctor -c input.yaml -o json']);
}
