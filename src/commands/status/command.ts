import type { Command } from 'commander';
import { parseNamespaceArgument, withReportOptions, withSnapshotOption } from '../../cli/arguments.ts';
import { withExamples } from '../../cli/options.ts';
import type { StatusOptions } from './action.ts';

export function addStatusCommand(program: Command): void {
  const command = program
    .command('status')
    .description("show the monitor's health, and each NAD with its EPG, VLAN, state and workloads")
    .option(
      '-n, --namespace <name>',
      "only this namespace's NADs; requires RBAC permissions only there",
      parseNamespaceArgument,
    )
    .action(async (options: StatusOptions) => (await import('./action.ts')).showStatus(options));
  withExamples(withSnapshotOption(withReportOptions(command)), ['vmm-lite status', 'vmm-lite status -n shop -o yaml']);
}
