import { type Command, Option } from 'commander';

export interface AccessOptions {
  config?: string;
  kubeconfig?: string;
  context?: string;
  /** A snapshot file that replaces the cluster, APIC and the configuration. */
  from?: string;
}

export function withAccessOptions(command: Command): Command {
  return command
    .addOption(new Option('-c, --config <file>', 'acc-provision input file, or controller.conf').env('VMM_LITE_CONFIG'))
    .option('--kubeconfig <file>', "kubeconfig file (default: as kubectl, else the pod's service account)")
    .option('--context <name>', 'kubeconfig context');
}

export function withExamples(command: Command, examples: string[]): Command {
  return command.addHelpText('after', `\nExamples:\n${examples.map((line) => `  ${line}`).join('\n')}`);
}
