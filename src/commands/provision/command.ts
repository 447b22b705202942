import { type Command, Option } from 'commander';
import { withExamples } from '../../cli/options.ts';
import type { ProvisionOptions } from './action.ts';
import { withIgnoredFlags } from './ignored-flags.ts';

const FLAVOR = 'openshift-vmm-lite-baremetal';

export function addProvisionCommand(program: Command): void {
  const command = program
    .command('provision')
    .description("render the manifests and set up the APIC user, with acc-provision's flags")
    .addOption(new Option('--sample', 'print a sample input file').conflicts(['apic', 'delete', 'fetchCerts']))
    .addOption(new Option('-c, --config <file>', 'the input file; - is stdin').env('VMM_LITE_CONFIG'))
    .option('-o, --output <file>', 'the output file for the manifests; - is stdout')
    .addOption(new Option('-f, --flavor <name>', "acc-provision's flavor").choices([FLAVOR]))
    .option('-a, --apic', 'create the read-only APIC user, or add the certificate to an existing one')
    .addOption(
      new Option('--apic-only', 'do what --apic does, and render no manifests, as for Helm').conflicts([
        'sample',
        'delete',
        'fetchCerts',
        'printApic',
        'output',
      ]),
    )
    .addOption(
      new Option('--print-apic', 'only print the body that --apic would post for a new user').conflicts([
        'sample',
        'delete',
        'fetchCerts',
      ]),
    )
    .addOption(new Option('-d, --delete', 'remove from APIC what --apic created').conflicts('fetchCerts'))
    .option('-u, --username <name>', 'an APIC administrator, for --apic and --delete')
    .addOption(
      new Option('-p, --password <password>', 'their password, visible in the process list (default: prompt)').env(
        'ACC_PROVISION_PASS',
      ),
    )
    .option('--apic-oobm-ip <address>', 'connect to APIC at this address; the manifests keep apic_hosts')
    .option('-w, --timeout <seconds>', 'the timeout for each APIC response')
    .option('--image <image>', 'the image, with a tag or a digest (default: daemon.image)')
    .addOption(new Option('--fetch-certs', "only show and pin the controllers' certificates").conflicts('apic'))
    .option('--accept-fingerprint <sha256...>', 'pin the certificates with these fingerprints without a prompt')
    .addOption(new Option('--list-flavors').hideHelp())
    .addOption(new Option('-v, --release').hideHelp())
    .action(async (options: ProvisionOptions & { listFlavors?: true; release?: true }) => {
      if (options.listFlavors) return console.log(FLAVOR);
      if (options.release) return console.log(program.version());
      const { runProvision } = await import('./action.ts');
      await runProvision(options, program.version() ?? '');
    });
  withExamples(withIgnoredFlags(command), [
    'vmm-lite provision --sample -o input.yaml',
    'vmm-lite provision -a -c input.yaml -u admin --image registry.example.com/vmm-lite:TAG -o vmm-lite.yaml',
    'vmm-lite provision --apic-only -c input.yaml -u admin',
    'vmm-lite provision --print-apic -c input.yaml -o apic-user.json',
    'vmm-lite provision --fetch-certs -c input.yaml',
    'vmm-lite provision -c input.yaml | kubectl diff -f -',
    'vmm-lite provision -d -c input.yaml -u admin',
  ]);
}
