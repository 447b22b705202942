import type { Command } from 'commander';
import {
  parseEpgArgument,
  createGlobalNamespacesOption,
  parseNamespaceArgument,
  parseTextArgument,
  parseVlanArgument,
  withReportOptions,
} from '../../cli/arguments.ts';
import { withExamples } from '../../cli/options.ts';
import type { ResolveOptions } from './action.ts';

export function addResolveCommand(program: Command): void {
  const command = program
    .command('resolve')
    .description('print the namespace/name of the NAD with a custom name, EPG, VLAN or resource name')
    .argument('[name]', "the custom name, from the EPG's cno-nad annotation", parseTextArgument)
    .option('--epg <epg>', 'by EPG, as tenant/app/epg or a DN', parseEpgArgument)
    .option('--vlan <id>', 'by VLAN', parseVlanArgument)
    .option('--resource-name <name>', 'by k8s.v1.cni.cncf.io/resourceName, on any NAD', parseTextArgument)
    .option('-n, --namespace <name>', "the workload's namespace (default: the context's)", parseNamespaceArgument)
    .option('--local', 'never return a NAD from another namespace')
    .addOption(createGlobalNamespacesOption())
    .action(async (name: string | undefined, options: ResolveOptions) =>
      (await import('./action.ts')).showResolution(name, options),
    );
  withExamples(withReportOptions(command), [
    'vmm-lite resolve web -n shop',
    'vmm-lite resolve --epg Prod/shop/web -n shop --local',
    'vmm-lite resolve --resource-name openshift.io/sriov_a -n shop',
  ]);
}
