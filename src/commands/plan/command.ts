import { type Command, Option } from 'commander';
import { parseAaepsArgument, parseTextArgument, withReportOptions, withSnapshotOption } from '../../cli/arguments.ts';
import { withExamples } from '../../cli/options.ts';
import type { PlanOptions } from './action.ts';

export function addPlanCommand(program: Command): void {
  const command = program
    .command('plan')
    .description('show what the next reconcile would do, without writing anything')
    .option(
      '--aaep <name>',
      'plan as if the monitor listed just these AAEPs; repeat it for several',
      parseAaepsArgument,
    )
    .addOption(
      new Option('--monitor <file>', 'plan as if the AaepMonitor in this file were applied; - is stdin')
        .argParser(parseTextArgument)
        .conflicts('aaep'),
    )
    .option('--exit-code', 'exit with 1 if there is something to do')
    .action(async (options: PlanOptions) => (await import('./action.ts')).showPlan(options));
  withExamples(withSnapshotOption(withReportOptions(command)), [
    'vmm-lite plan',
    'vmm-lite plan -c input.yaml --aaep OCP_AAEP',
    'vmm-lite plan --monitor monitor.yaml',
    'vmm-lite plan --exit-code -o json',
  ]);
}
