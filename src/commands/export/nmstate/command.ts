import { type Command, Option, InvalidArgumentError } from 'commander';
import { parseAaepsArgument, withReportOptions } from '../../../cli/arguments.ts';
import { withExamples } from '../../../cli/options.ts';
import type { NmstateOptions } from './action.ts';

function parseInterfaceArgument(text: string): string {
  if (/^[\w-][\w.-]{0,14}$/.test(text)) return text;
  throw new InvalidArgumentError('An interface name has up to 15 characters from a-z A-Z 0-9 _ . -');
}

function parsePortsArgument(text: string, previous: string[] = []): string[] {
  const names = text.split(/[\s,]+/).filter(Boolean);
  if (names.length === 0) throw new InvalidArgumentError('The port list is empty.');
  return [...new Set([...previous, ...names.map(parseInterfaceArgument)])];
}

const parseNodesArgument = (text: string, previous: string[] = []): string[] => [...previous, ...text.split(',')];

export function addNmstateCommand(parent: Command): void {
  const command = parent
    .command('nmstate')
    .description(
      "print each node's NodeNetworkConfigurationPolicy: its bond, bridge and trunk, as the fabric needs them",
    )
    .option(
      '--aaep <name>',
      "only the nodes on this AAEP; may be repeated (default: the monitor's)",
      parseAaepsArgument,
    )
    .option(
      '--ports <names>',
      "the bond's ports, as ens2f0,ens2f1 (default: those with an LLDP neighbor on the AAEP)",
      parsePortsArgument,
    )
    .option(
      '--bond <name>',
      "the bond's name (default: the one that has the ports, else bond1)",
      parseInterfaceArgument,
    )
    .addOption(
      new Option('--bond-mode <mode>', "the bond's mode, where LLDP does not show the leaf").choices([
        '802.3ad',
        'balance-xor',
        'active-backup',
      ]),
    )
    .option(
      '--node <name>',
      "allow changes to this node's existing bond and trunk; may be repeated",
      parseNodesArgument,
    )
    .action(async (options: NmstateOptions) => (await import('./action.ts')).showPolicies(options));
  withExamples(withReportOptions(command, ['yaml', 'json']), [
    'vmm-lite export nmstate > policies.yaml',
    'vmm-lite export nmstate --aaep Rack2 --ports ens2f0,ens2f1',
    'vmm-lite export nmstate --node worker-3',
  ]);
}
