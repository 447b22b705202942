import { findUntrunkedVlans } from '../../checks/node/frames.ts';
import { parseNodeGraph } from '../../checks/node/graph.ts';
import { toNodeNetwork } from '../../checks/node/evaluate.ts';
import { findUplinks } from '../../checks/node/uplinks.ts';
import { formatList } from '../../model/list.ts';
import { listVmNodes } from '../../model/observation/cluster.ts';
import { compareText } from '../../model/order.ts';
import { resolveNodeAaep, NODE_AAEP_KEY } from '../../model/racks.ts';
import { getReadValue } from '../../model/read.ts';
import { formatNumberRanges } from '../../model/vlan-use.ts';
import type { ClusterSurvey } from '../../observe/onboard/survey.ts';
import type { Wave } from './wave.ts';

/** What a wave requires of the cluster, in addition to the APIC change. */
export interface Prerequisites {
  missingNamespaces: string[];
  /** One entry per node whose uplink does not carry all of the wave's VLANs. */
  missingVlans: { node: string; vlans: number[] }[];
  warnings: string[];
}

function checkTrunks(
  { monitor, nodes, nodeStates, network }: ClusterSurvey,
  aaeps: readonly string[],
  vlans: number[],
): Omit<Prerequisites, 'missingNamespaces'> {
  const formatUncheckedWarning = (cause: string): string =>
    `The nodes' trunks and sub-interfaces were not checked: ${cause}`;
  if (nodeStates.state !== 'ok') {
    return {
      missingVlans: [],
      warnings: [
        formatUncheckedWarning(nodeStates.state === 'absent' ? 'the cluster has no NMState.' : nodeStates.cause),
      ],
    };
  }
  const nodeNames =
    nodes.state === 'ok' ? listVmNodes(nodes.value).map(({ name }) => name) : [...nodeStates.value.keys()];
  const { type, name } = toNodeNetwork(network);
  const [missingVlans, nodesWithoutState, nodesWithoutUplink] = [
    [] as Prerequisites['missingVlans'],
    [] as string[],
    [] as string[],
  ];
  const isOnOtherRack = (node: string): boolean => {
    const { labels = {}, annotations = {} } = getReadValue(nodes)?.get(node) ?? {};
    const aaep = resolveNodeAaep(monitor, { labels, cabledAaep: annotations[NODE_AAEP_KEY] })?.aaep;
    return aaep !== undefined && !aaeps.includes(aaep);
  };
  for (const node of nodeNames.filter((nodeName) => !isOnOtherRack(nodeName))) {
    const graph = parseNodeGraph(nodeStates.value.get(node)?.currentState);
    const uplinks = graph ? findUplinks(graph, { type, name }) : [];
    if (graph && uplinks.length > 0) missingVlans.push({ node, vlans: findUntrunkedVlans(graph, uplinks, vlans) });
    else (graph ? nodesWithoutUplink : nodesWithoutState).push(node);
  }
  return {
    missingVlans: missingVlans.filter(({ vlans }) => vlans.length > 0),
    warnings: [
      ...(nodesWithoutState.length > 0 || nodeNames.length === 0
        ? [formatUncheckedWarning(`no NodeNetworkState describes ${formatList(nodesWithoutState) || 'any node'}.`)]
        : []),
      ...(nodesWithoutUplink.length > 0
        ? [`The ${type} ${name} is missing, or has no uplink, on ${formatList(nodesWithoutUplink)}.`]
        : []),
    ],
  };
}

export const NO_PREREQUISITES: Prerequisites = { missingNamespaces: [], missingVlans: [], warnings: [] };

export function computePrerequisites({ survey: { cluster }, target, steps }: Wave): Prerequisites {
  if (!cluster) return NO_PREREQUISITES;
  const unblockedSteps = steps.filter(({ blocker }) => !blocker);
  const namespaces = [...new Set(unblockedSteps.flatMap(({ namespaces }) => namespaces))].sort(compareText);
  const vlans = unblockedSteps.flatMap(({ vlan }) => vlan ?? []).sort((a, b) => a - b);
  return {
    missingNamespaces: namespaces.filter((name) => cluster.namespaces.get(name)?.phase !== 'active'),
    ...checkTrunks(cluster, target.aaeps, vlans),
  };
}

export function describePrerequisites({ missingNamespaces, missingVlans, warnings }: Prerequisites): string[] {
  const trunkLines = [...Map.groupBy(missingVlans, ({ vlans }) => formatNumberRanges(vlans))].map(
    ([ranges, entries]) =>
      `The trunk on ${formatList(entries.map(({ node }) => node))} lacks VLAN ${ranges}. Add to its trunk-tags in the NodeNetworkConfigurationPolicy.`,
  );
  const namespaceLines = missingNamespaces.length > 0 ? [`Namespaces to create: ${missingNamespaces.join(', ')}`] : [];
  return [...namespaceLines, ...trunkLines, ...warnings.map((warning) => `Warning: ${warning}`)];
}
