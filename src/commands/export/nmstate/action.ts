import { BINDING } from '../../../catalog/fabric.ts';
import { NODE_POLICY } from '../../../catalog/nodes.ts';
import type { ReportOptions } from '../../../cli/arguments.ts';
import { printResult, printDiagnostic } from '../../../cli/output.ts';
import { runInSession } from '../../../cli/session.ts';
import { parseEncapVlan } from '../../../model/fabric.ts';
import { formatList } from '../../../model/list.ts';
import { getMonitoredAaeps } from '../../../model/monitor.ts';
import { listVmNodes } from '../../../model/observation/cluster.ts';
import { listKind } from '../../../observe/cluster.ts';
import { observeParts } from '../../../observe/observe.ts';
import { type FabricSource, type ObservationSource, requireValue, tryRead } from '../../../observe/source.ts';
import { RejectedError } from '../../../runtime/errors.ts';
import type { ExistingPolicy } from './existing-policies.ts';
import { exportPolicies } from './export.ts';

export interface NmstateOptions extends ReportOptions {
  aaep?: string[];
  ports?: string[];
  bond?: string;
  bondMode?: string;
  node?: string[];
}

const REQUIRED_PARTS = [
  'configuration',
  'monitor',
  'nodes',
  'nodeStates',
  'portPolicies',
  'domains',
  'nads',
  'allAaeps',
] as const;

/** Reads the fabric's infrastructure VLAN, which APIC lists as a binding on each AAEP that may carry it. */
async function readInfraVlans(fabric: FabricSource): Promise<number[]> {
  const result = await fabric.read(BINDING, { where: { property: 'dn', values: ['/provacc/'], isSubstring: true } });
  return result
    .listByClass(BINDING)
    .flatMap(({ dn, encap = '' }) => (dn.includes('/provacc/') && parseEncapVlan(encap)) || []);
}

async function readExistingPolicies(source: ObservationSource): Promise<ExistingPolicy[]> {
  const read = await tryRead(listKind(source, NODE_POLICY, (policy) => policy));
  return read.state === 'absent' ? [] : requireValue(read);
}

export function showPolicies(options: NmstateOptions): Promise<void> {
  return runInSession(options, async (source) => {
    const observation = await observeParts(source, REQUIRED_PARTS);
    const [monitor, visibleAaeps] = [requireValue(observation.monitor), requireValue(observation.allAaeps)];
    const aaeps = options.aaep ?? getMonitoredAaeps(monitor);
    if (aaeps.length === 0) throw new RejectedError('No AAEP is monitored. Apply an AaepMonitor, or pass --aaep.');
    const missingAaeps = options.aaep?.filter((aaep) => !visibleAaeps.includes(aaep)) ?? [];
    if (missingAaeps.length > 0) throw new RejectedError(`AAEP ${formatList(missingAaeps)} is not visible in APIC.`);
    if (observation.nodeStates.state === 'absent')
      throw new RejectedError('The cluster has no NodeNetworkStates. Install the NMState operator first.');
    const nodes = listVmNodes(requireValue(observation.nodes));
    const unknownNode = options.node?.find((name) => !nodes.some((node) => node.name === name));
    if (unknownNode !== undefined) throw new RejectedError(`--node "${unknownNode}" is not a node that may run VMs.`);

    const { ports, bond, bondMode, node: disruptableNodes = [] } = options;
    const { policies, skipped, warnings } = exportPolicies(
      { aaeps, hasAaepFilter: options.aaep !== undefined, ports, bond, bondMode, disruptableNodes },
      {
        rules: requireValue(observation.configuration).rules,
        monitor,
        nodes,
        allNodes: [...requireValue(observation.nodes).values()],
        nodeStates: requireValue(observation.nodeStates),
        portPolicies: requireValue(observation.portPolicies),
        domains: requireValue(observation.domains),
        nads: [...requireValue(observation.nads).byKey.values()],
        existingPolicies: await readExistingPolicies(source),
        infraVlans: await readInfraVlans(await source.getFabric()),
      },
    );
    for (const [why, entries] of Map.groupBy(warnings, ({ message }) => message))
      printDiagnostic(`Warning for ${formatNodeNames(entries)}: ${why}`);
    for (const [why, entries] of Map.groupBy(skipped, ({ message }) => message))
      printDiagnostic(`No policy for ${formatNodeNames(entries)}: ${why}`);
    if (policies.length + skipped.length === 0)
      printDiagnostic(`No node that may run VMs is on AAEP ${formatList(aaeps)}.`);
    printResult(options.output, { apiVersion: 'v1', kind: 'List', items: policies });
    if (skipped.length > 0 || policies.length === 0) process.exitCode = 1;
  });
}

const formatNodeNames = (entries: readonly { node: string }[]): string => entries.map(({ node }) => node).join(', ');
