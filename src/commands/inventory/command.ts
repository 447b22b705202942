import { type Command, Option } from 'commander';
import { parseNamespaceArgument, withSnapshotOption } from '../../cli/arguments.ts';
import { withAccessOptions, withExamples } from '../../cli/options.ts';
import type { InventoryOptions } from './action.ts';

export function addInventoryCommand(program: Command): void {
  const output = new Option('-o, --output <format>', 'how to print the result');
  const command = program
    .command('inventory')
    .description("list each VM's and pod's interfaces with their EPG, VLAN and leaf ports")
    .option('-n, --namespace <name>', "the workloads' namespace (default: the context's)", parseNamespaceArgument)
    .addOption(new Option('-A, --all-namespaces', 'the workloads of all namespaces').conflicts('namespace'))
    .addOption(output.choices(['table', 'json', 'yaml', 'csv']).default('table'))
    .action(async (options: InventoryOptions) => (await import('./action.ts')).showInventory(options));
  withExamples(withSnapshotOption(withAccessOptions(command)), [
    'vmm-lite inventory -n shop',
    'vmm-lite inventory -A -o csv > vms.csv',
  ]);
}
