import type { Command } from 'commander';
import { parseTextArgument } from '../../cli/arguments.ts';
import { withExamples } from '../../cli/options.ts';

export function addDemoCommand(program: Command): void {
  const command = program
    .command('demo')
    .summary('run the daemon in a sandbox, with no fabric and no cluster')
    .description(
      'Runs the daemon against a simulated APIC and a real Kubernetes API server, both on loopback, and runs a ' +
        'short scenario. etcd and kube-apiserver are taken from KUBEBUILDER_ASSETS or PATH, or else installed into a cache directory.',
    )
    .option('--keep', 'keep the sandbox running after the scenario, and print example kubectl and curl commands')
    .option(
      '--report <file>',
      'instead of running the scenario, write the report of a fabric with a few faults',
      parseTextArgument,
    )
    .action(async ({ keep, report }: { keep?: boolean; report?: string }) => {
      const { runDemo } = await import('./demo.ts');
      await runDemo(keep ? 'keep' : 'end', report);
    });
  withExamples(command, ['vmm-lite demo', 'vmm-lite demo --keep', 'vmm-lite demo --report report.html']);
}
