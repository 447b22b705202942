import { isIP, SocketAddress } from 'node:net';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { parseMac } from '../../model/observation/workload.ts';
import { UsageError } from '../../runtime/errors.ts';
import { isObjectName, parseNamespaceArgument, withReportOptions, withSnapshotOption } from '../../cli/arguments.ts';
import { withExamples } from '../../cli/options.ts';
import type { TraceOptions } from './action.ts';
import type { WorkloadQuery } from './find.ts';

function parseWorkloadArgument(text: string): WorkloadQuery {
  const [, vm, pod, value = ''] = /^(?:(vmi?s?|virtualmachine(?:instance)?s?)|(po|pods?))\/(.*)$/is.exec(text) ?? [];
  if ((vm ?? pod) && isObjectName(value)) return { by: vm ? 'vm' : 'pod', value };
  throw new InvalidArgumentError('Specify vm/NAME or pod/NAME.');
}

function parseMacArgument(text: string): WorkloadQuery {
  const value = parseMac(text);
  if (value) return { by: 'mac', value };
  throw new InvalidArgumentError('A MAC address is written as 02:5a:c3:00:00:1f or 025a.c300.001f.');
}

function parseIpArgument(text: string): WorkloadQuery {
  const family = isIP(text) === 6 ? 'ipv6' : 'ipv4';
  // APIC matches an IPv6 address only in its compressed form.
  if (isIP(text) && !text.includes('%'))
    return { by: 'ip', value: new SocketAddress({ address: text, family }).address };
  throw new InvalidArgumentError('Specify an IPv4 or IPv6 address, without a prefix length.');
}

export function addTraceCommand(program: Command): void {
  const command = program
    .command('trace')
    .description('diagnose why a VM or pod has no network, from its NIC to the leaf')
    .argument('[workload]', 'vm/NAME or pod/NAME', parseWorkloadArgument)
    .addOption(new Option('--mac <address>', 'the workload that has this MAC address').argParser(parseMacArgument))
    .addOption(new Option('--ip <address>', 'the workload that has this IP address').argParser(parseIpArgument))
    .option(
      '-n, --namespace <name>',
      "its namespace (default: the context's; for an address, all)",
      parseNamespaceArgument,
    )
    .action(
      async (
        workloadQuery: WorkloadQuery | undefined,
        options: TraceOptions & { mac?: WorkloadQuery; ip?: WorkloadQuery },
      ) => {
        const [query, ...extraQueries] = [workloadQuery, options.mac, options.ip].filter(
          (candidate) => candidate !== undefined,
        );
        if (!query || extraQueries.length > 0)
          throw new UsageError('Specify exactly one of vm/NAME, pod/NAME, --mac and --ip.');
        return (await import('./action.ts')).showTrace(query, options);
      },
    );
  withExamples(withSnapshotOption(withReportOptions(command)), [
    'vmm-lite trace vm/web -n shop',
    'vmm-lite trace --mac 02:5a:c3:00:00:1f',
    'vmm-lite trace --ip 10.1.0.20 -o json',
  ]);
}
