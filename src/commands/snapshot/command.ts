import type { Command } from 'commander';
import { parseNamespaceArgument, withFileOptions } from '../../cli/arguments.ts';
import { withExamples } from '../../cli/options.ts';
import type { SnapshotOptions } from './action.ts';

export function addSnapshotCommand(program: Command): void {
  const command = program
    .command('snapshot')
    .description('save the state of APIC and the cluster to one file, which other commands can read with --from')
    .option('--anonymize', 'replace names and addresses, without changing the results of other commands')
    .option(
      '-n, --namespace <name>',
      'the namespace to read if you cannot list all namespaces (default: as kubectl)',
      parseNamespaceArgument,
    )
    .action(async (options: SnapshotOptions) => (await import('./action.ts')).saveSnapshot(options));
  withExamples(withFileOptions(command), [
    'vmm-lite snapshot -o snapshot.json.gz',
    'vmm-lite snapshot --anonymize --from snapshot.json.gz -o to-send.json.gz',
    'vmm-lite plan --from snapshot.json.gz',
  ]);
}
