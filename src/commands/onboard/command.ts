import { type Command, InvalidArgumentError, Option } from 'commander';
import { parseAaepsArgument, parseEpg, parseTextArgument } from '../../cli/arguments.ts';
import { parseDomainArgument } from '../../cli/domain-argument.ts';
import { withAccessOptions, withExamples } from '../../cli/options.ts';
import { formatEpgLabel } from '../../model/dn.ts';
import { parseVlan } from '../../model/fabric.ts';
import { isEpgPattern } from '../../model/pattern.ts';
import { listVlansInRange } from '../../model/vlan-use.ts';
import type { OnboardOptions } from './action.ts';
import { isNamespaceTemplate } from './namespace.ts';

const FORMATS: OnboardOptions['output'][] = ['table', 'json', 'yaml', 'csv', 'apic', 'ansible', 'terraform', 'nac'];

function parseTemplateArgument(text: string): string {
  if (isNamespaceTemplate(text)) return text;
  throw new InvalidArgumentError(
    "A namespace's name has lower-case letters, digits and dashes, and may contain {tenant}, {app} and {epg}.",
  );
}

function parsePatternsArgument(text: string, previous: string[] = []): string[] {
  const pattern = formatEpgLabel(parseEpg(text) ?? text);
  if (isEpgPattern(pattern)) return [...previous, pattern];
  throw new InvalidArgumentError('A pattern is tenant/app/epg, where * matches any characters, as in Prod/*/*.');
}

const parseWavesArgument = (text: string, previous: string[] = []): string[] => [...previous, parseTextArgument(text)];

function parseVlansArgument(text: string, previous: ReadonlySet<number> = new Set()): Set<number> {
  const vlans = text.split(',').flatMap((range) => {
    const [, first, last = first] = /^\s*(\d+)\s*(?:-\s*(\d+)\s*)?$/.exec(range) ?? [];
    const [from, to] = [parseVlan(first), parseVlan(last)];
    if (from && to && from <= to) return listVlansInRange(from, to);
    throw new InvalidArgumentError('Expected VLANs from 1 to 4094 or ascending ranges, such as 300-399,450.');
  });
  return new Set([...previous, ...vlans]);
}

export function addOnboardCommand(program: Command): void {
  const command = program
    .command('onboard')
    .description('print the APIC change that creates NADs for a wave of EPGs, without applying it')
    .option(
      '--vmm-domain <name>',
      'select the EPGs of this VMware domain (default: any EPG that --epg or --plan names)',
      parseDomainArgument,
    )
    .option('--epg <pattern>', 'select only these EPGs, such as Prod/*/*; may be repeated', parsePatternsArgument)
    .option('--exclude <pattern>', 'leave out these EPGs; may be repeated', parsePatternsArgument)
    .option(
      '--plan <file>',
      'select the EPGs in this CSV file, with the columns epg, namespace, vlan and wave',
      parseTextArgument,
    )
    .option('--wave <name>', "select only the plan's rows of this wave; may be repeated", parseWavesArgument)
    .option(
      '-n, --namespace <name>',
      "the VMs' namespace, unless the plan sets one; may contain {tenant}, {app} and {epg}",
      parseTemplateArgument,
    )
    .option('--vlans <ranges>', 'allocate new VLANs only from these ranges, such as 300-399,450', parseVlansArgument)
    .option('--aaep <name>', "the nodes' AAEP; may be repeated (default: the monitor's)", parseAaepsArgument)
    .option('--domain <name>', "the physical domain (default: the AAEPs' only one)", parseDomainArgument)
    .option(
      '--apic-export <file>',
      'read this configuration export instead of APIC; with --aaep, no cluster is needed',
      parseTextArgument,
    )
    .option(
      '--bind-only',
      'add domains and bindings, and change no annotation (default selection: every published EPG)',
    )
    .option('--skip-blocked', 'print the change for the EPGs that are not blocked')
    .option('--undo', "print the change that takes the wave's namespaces out of the annotations")
    .option('--unbind', "with --undo, also remove the wave's bindings")
    .option('--force', 'with -o nac, print the file even if removing it later would delete other objects')
    .addOption(new Option('-o, --output <format>', 'the output format').choices(FORMATS).default('table'))
    .action(async (options: OnboardOptions) => (await import('./action.ts')).showWave(options));
  withExamples(withAccessOptions(command), [
    "vmm-lite onboard --apic-export export.tar.gz --aaep OCP_AAEP --vmm-domain vds -n 'vms-{tenant}'",
    "vmm-lite onboard --vmm-domain vds -n 'vms-{tenant}' -o csv > plan.csv",
    'vmm-lite onboard --plan plan.csv --wave 1 -o ansible > wave.yml',
    'vmm-lite onboard --plan plan.csv --wave 1 -o apic --undo > undo.json',
    'vmm-lite onboard --bind-only --aaep Rack2 -o terraform > rack2.tf',
  ]);
}
