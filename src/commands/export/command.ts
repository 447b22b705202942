import type { Command } from 'commander';
import { withExamples } from '../../cli/options.ts';
import { addMtvCommand } from './mtv/command.ts';
import { addNmstateCommand } from './nmstate/command.ts';

export function addExportCommand(program: Command): void {
  const parent = program.command('export').description('print a file for another tool');
  addMtvCommand(parent);
  addNmstateCommand(parent);
  withExamples(parent, [
    'vmm-lite export mtv -n shop --source-provider openshift-mtv/vcenter',
    'vmm-lite export nmstate',
  ]);
}
