import { type Command, InvalidArgumentError, Option } from 'commander';
import type { MtvReference } from './network-map.ts';
import {
  createGlobalNamespacesOption,
  isObjectName,
  parseNamespaceArgument,
  parseReference,
  withReportOptions,
} from '../../../cli/arguments.ts';
import { parseDomainArgument } from '../../../cli/domain-argument.ts';
import { withExamples } from '../../../cli/options.ts';
import type { MtvOptions } from './action.ts';

function parseProviderArgument(text: string): MtvReference {
  const provider = parseReference(text);
  if (!provider) throw new InvalidArgumentError('A provider is namespace/name, such as openshift-mtv/vcenter.');
  return provider;
}

function parseNameArgument(text: string): string {
  if (!isObjectName(text)) throw new InvalidArgumentError('A name has lower-case letters, digits, dots and dashes.');
  return text;
}

function parseDelimiterArgument(text: string): string {
  if (!/^[!-~]$/.test(text)) throw new InvalidArgumentError('The delimiter is one character, such as | or _.');
  return text;
}

export function addMtvCommand(parent: Command): void {
  const namespacesOption = createGlobalNamespacesOption().default(['default'], 'default');
  namespacesOption.description = "the namespaces whose NADs MTV accepts, in addition to the VMs' own";
  const command = parent
    .command('mtv')
    .description('print a NetworkMap for the Migration Toolkit for Virtualization, from ACI port groups to NADs')
    .requiredOption('-n, --namespace <name>', 'the namespace that the VMs move to', parseNamespaceArgument)
    .requiredOption('--source-provider <ns/name>', "MTV's Provider for vSphere", parseProviderArgument)
    .option(
      '--destination-provider <ns/name>',
      "MTV's Provider for this cluster (default: host, in the source's namespace)",
      parseProviderArgument,
    )
    .option('--name <name>', "the NetworkMap's name (default: aci-NAMESPACE)", parseNameArgument)
    .addOption(
      new Option('--vmm-domain <name>', "the VMs' source VMware domain (default: the only one that has these EPGs)")
        .argParser(parseDomainArgument)
        .conflicts('delimiter'),
    )
    .option(
      '--delimiter <character>',
      "between tenant, app and EPG in a port group's name, if APIC cannot be read",
      parseDelimiterArgument,
      '|',
    )
    .addOption(namespacesOption)
    .action(async (options: MtvOptions) => (await import('./action.ts')).showNetworkMap(options));
  const example = 'vmm-lite export mtv -n shop --source-provider openshift-mtv/vcenter';
  withExamples(withReportOptions(command, ['yaml', 'json']), [`${example} > map.yaml`, `${example} --vmm-domain vds`]);
}
