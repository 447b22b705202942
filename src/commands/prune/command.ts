import { type Command, Option } from 'commander';
import { parseNamespaceArgument, withReportOptions } from '../../cli/arguments.ts';
import { withExamples } from '../../cli/options.ts';
import type { PruneOptions } from './action.ts';

export function addPruneCommand(program: Command): void {
  const command = program
    .command('prune')
    .description('approve the deletion of orphaned NADs that no workload uses')
    .option('-n, --namespace <name>', "only this namespace's NADs", parseNamespaceArgument)
    .option('-y, --yes', 'do not prompt for confirmation')
    .addOption(new Option('--dry-run', 'only list them').conflicts('yes'))
    .action(async (options: PruneOptions) => (await import('./action.ts')).runPrune(options));
  withExamples(withReportOptions(command), [
    'vmm-lite prune',
    'vmm-lite prune -n shop --yes',
    'vmm-lite prune --dry-run -o json',
  ]);
}
