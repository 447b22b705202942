import type { Command } from 'commander';
import { type ReportOptions, withReportOptions, withSnapshotOption } from '../../cli/arguments.ts';
import { withExamples } from '../../cli/options.ts';

export function addNodesCommand(program: Command): void {
  const command = program
    .command('nodes')
    .description("show each node's AAEP and leaf ports, and check its cables, bond and trunk")
    .action(async (options: ReportOptions) => (await import('./action.ts')).showNodes(options));
  withExamples(withSnapshotOption(withReportOptions(command)), ['vmm-lite nodes', 'vmm-lite nodes -o json']);
}
