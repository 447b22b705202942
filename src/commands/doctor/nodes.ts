import {
  type CheckOutput,
  buildFailOutput,
  buildPassOutput,
  buildSkipOutput,
  buildSkipOutputs,
  buildWarnOutput,
} from '../../checks/check.ts';
import { getSeverity } from '../../checks/finding.ts';
import {
  evaluateNode,
  evaluateVlans,
  getNodeRequirements,
  toNodeNetwork,
  type NodeResult,
} from '../../checks/node/evaluate.ts';
import { NodeChecker } from '../../checks/node/node-checker.ts';
import { findBridge } from '../../checks/node/uplinks.ts';
import { findNodeAaepByName } from '../../checks/racks/node-aaep.ts';
import { checkRacks, type RACK_PARTS } from '../../checks/racks/racks.ts';
import { type UsedVlans, listUsedVlans } from '../../checks/racks/trunks.ts';
import { type CheckReason, REASONS } from '../../model/check-reasons.ts';
import { describeNodeFault } from '../../model/findings/nodes.ts';
import { formatList } from '../../model/list.ts';
import { getMonitoredAaeps } from '../../model/monitor.ts';
import { isSelectable } from '../../model/nad-selection.ts';
import { isManaged } from '../../model/nad.ts';
import { type Node, listVmNodes } from '../../model/observation/cluster.ts';
import { DEFAULT_MTU } from '../../model/options.ts';
import { isReadFailure, getReadValue } from '../../model/read.ts';
import type { NetworkSettings } from '../../model/settings.ts';
import type { ObservedParts } from '../../observe/observe.ts';
import { requireValue } from '../../observe/source.ts';
import { formatCount, formatSuggestion } from '../../observe/messages.ts';
import { tryChecks } from './attempt.ts';

export const NODE_CHECKS = ['nodes', 'uplinks', 'trunks', 'racks'];
const NO_NMSTATE_DETAIL = 'No NodeNetworkState can be read; the NMState operator provides them.';

type NodeObservation = ObservedParts<(typeof RACK_PARTS)[number]>;

export async function checkNodes(observation: NodeObservation): Promise<CheckOutput[]> {
  const { network } = requireValue(observation.configuration).rules;
  const nodes = listVmNodes(requireValue(observation.nodes));
  if (observation.nodeStates.state === 'failed') requireValue(observation.nodeStates);
  if (nodes.length === 0) return buildSkipOutputs(NODE_CHECKS, 'The cluster has no nodes.');
  const nodeChecker = new NodeChecker(observation);
  const noStateDetail =
    observation.nodeStates.state === 'denied' ? `Not checked: ${observation.nodeStates.cause}` : NO_NMSTATE_DETAIL;
  const runNodeStateChecks = (): CheckOutput[] =>
    nodes.every(({ name }) => isReadFailure(nodeChecker.getGraph(name)))
      ? buildSkipOutputs(['uplinks', 'trunks'], noStateDetail)
      : [...checkUplinks(observation, nodes, nodeChecker, network), ...checkTrunks(observation, nodes, nodeChecker)];
  return [
    checkNetworkPresence(nodes, nodeChecker, network, noStateDetail),
    ...(await tryChecks(['uplinks', 'trunks'], runNodeStateChecks)),
    ...(await tryChecks(['racks'], () => checkCables(observation))),
  ];
}

function checkNetworkPresence(
  nodes: Node[],
  nodeChecker: NodeChecker,
  network: NetworkSettings,
  noStateDetail: string,
): CheckOutput {
  const { name } = toNodeNetwork(network);
  const isBridge = network.type === 'bridge';
  // With bridge_resource, the scheduler uses only the node's capacity.
  const isByCapacity = isBridge && network.bridgeResource;
  const isAdvertising = isBridge && nodes.some(({ advertisedBridges }) => advertisedBridges.length > 0);
  const reportingNodes = nodes.flatMap(({ name: node, advertisedBridges }) => {
    const graph = isByCapacity ? undefined : getReadValue(nodeChecker.getGraph(node));
    const names = isBridge
      ? [...advertisedBridges, ...(graph?.linuxBridges.keys() ?? [])]
      : [...(graph?.localnets.keys() ?? [])];
    return graph || isByCapacity || isAdvertising ? { node, names } : [];
  });
  if (reportingNodes.length === 0)
    return buildSkipOutput('nodes', `${isBridge ? 'No node advertises any bridge. ' : ''}${noStateDetail}`);
  const nodesWithoutNetwork = reportingNodes.filter(({ names }) => !names.includes(name)).map(({ node }) => node);
  if (nodesWithoutNetwork.length === 0) {
    const prefix = isBridge ? `Bridge ${name} is` : `Localnet ${name} is mapped`;
    const detail = `${prefix} on ${formatCount(reportingNodes.length, 'node')} of ${nodes.length}.`;
    return reportingNodes.length < nodes.length
      ? buildSkipOutput('nodes', `${detail} The others have no NodeNetworkState.`)
      : buildPassOutput('nodes', detail);
  }
  const isMissingOnAllNodes = nodesWithoutNetwork.length === nodes.length;
  const hint = isMissingOnAllNodes ? formatSuggestion(name, new Set(reportingNodes.flatMap(({ names }) => names))) : '';
  if (!isBridge) {
    const remedy = "Add it to the nodes' ovn.bridge-mappings, or correct physical_network_name.";
    return (isMissingOnAllNodes ? buildFailOutput : buildWarnOutput)(
      'nodes',
      `Localnet ${name} has no bridge mapping on ${formatList(nodesWithoutNetwork)}.${hint}`,
      remedy,
    );
  }
  if (isMissingOnAllNodes) {
    const detail = `No node ${isByCapacity ? 'advertises' : 'has'} bridge ${name}.${hint}`;
    return buildFailOutput('nodes', detail, 'Correct bridge_name, or create the bridge on the nodes that run VMs.');
  }
  const detail = `Bridge ${name} is missing on ${formatList(nodesWithoutNetwork)}.`;
  if (isByCapacity) return buildPassOutput('nodes', `${detail} bridge_resource prevents scheduling VMs on them.`);
  return buildWarnOutput(
    'nodes',
    `${detail} A VM there has no network.`,
    'Create it there, or set bridge_resource: true.',
  );
}

interface NodeMessage {
  node: string;
  /** Absent if the node could not be checked. */
  reason?: CheckReason;
  text: string;
  remedy?: string;
}

/** Builds one output per reason, listing nodes with the same `text` together. */
function groupByReason(
  check: string,
  messages: NodeMessage[],
  formatSentence: (nodes: string, text: string) => string,
): CheckOutput[] {
  return [...Map.groupBy(messages, ({ reason }) => reason)].map(([reason, reasonMessages]) => {
    const sentences = [...Map.groupBy(reasonMessages, ({ text }) => text)].map(([text, textMessages]) =>
      formatSentence(formatList([...new Set(textMessages.map(({ node }) => node))]), text),
    );
    const detail = formatList(sentences, ' ');
    if (!reason) return buildSkipOutput(check, `Not checked. ${detail}`);
    const remedy = [...new Set(reasonMessages.map((message) => message.remedy ?? REASONS[reason].remedy))].join('\n');
    return { check, result: getSeverity({ reason }), detail, remedy, reason };
  });
}

/** The check passes only if every node does. */
function summarizeNodeResults(
  check: string,
  results: [node: string, NodeResult][],
  passDetail: string,
  skipDetail: string,
): CheckOutput[] {
  const messages = results.flatMap(([node, nodeResult]): NodeMessage[] =>
    'ok' in nodeResult
      ? []
      : [
          'unknown' in nodeResult
            ? { node, text: nodeResult.unknown }
            : { node, reason: nodeResult.reason, text: describeNodeFault(nodeResult) },
        ],
  );
  if (messages.length > 0) return groupByReason(check, messages, (nodes, text) => `On ${nodes}, ${text}.`);
  return [results.length > 0 ? buildPassOutput(check, passDetail) : buildSkipOutput(check, skipDetail)];
}

const NO_STATE_RESULT: NodeResult = { unknown: 'NMState reports no state' };

/** Evaluates each node like `trace`, with the largest MTU per bridge. Other checks report a missing bridge or VLAN. */
function checkUplinks(
  observation: NodeObservation,
  nodes: Node[],
  nodeChecker: NodeChecker,
  network: NetworkSettings,
): CheckOutput[] {
  // Each NAD is evaluated with its own bridge, which can differ from the configured one.
  const nads = [...requireValue(observation.nads).byKey.values()].filter(isManaged).filter(isSelectable);
  const configured = { ...toNodeNetwork(network), mtu: Number(network.options.mtu ?? DEFAULT_MTU) };
  const byNetwork = Map.groupBy(
    [configured, ...nads.flatMap((nad) => getNodeRequirements(nad) ?? [])],
    (requirements) => `${requirements.type} ${requirements.name}`,
  );
  const maxMtuRequirements = [...byNetwork.values()].map((networkRequirements) =>
    networkRequirements.reduce((a, b) => (b.mtu > a.mtu ? b : a)),
  );
  const results = nodes.flatMap(({ name }): [string, NodeResult][] => {
    const graph = getReadValue(nodeChecker.getGraph(name));
    if (!graph) return [[name, NO_STATE_RESULT]];
    return maxMtuRequirements
      .filter(
        (requirements) =>
          findBridge(graph, requirements) ??
          (requirements.type === 'localnet' && graph.localnets.has(requirements.name)),
      )
      .map((requirements) => [name, evaluateNode(graph, { ...requirements, vlan: undefined })]);
  });
  const passDetail = "Every uplink is up, with an MTU no smaller than the NADs'.";
  return summarizeNodeResults('uplinks', results, passDetail, 'No node reports the bridge or the localnet.');
}

function checkTrunks(observation: NodeObservation, nodes: Node[], nodeChecker: NodeChecker): CheckOutput[] {
  const usedVlansByAaep = new Map<string | undefined, UsedVlans[]>();
  const nadAaeps = new Set(
    [...requireValue(observation.nads).byKey.values()].flatMap(({ owner }) => owner?.aaep ?? []),
  );
  const results = nodes.flatMap(({ name }): [string, NodeResult][] => {
    const [graph, aaep] = [getReadValue(nodeChecker.getGraph(name)), findNodeAaepByName(observation, name)?.aaep];
    const nodeResults = usedVlansByAaep
      .getOrInsertComputed(aaep, () => listUsedVlans(observation, aaep))
      .flatMap(({ network, vlans }) => (graph ? evaluateVlans(graph, network, vlans) : NO_STATE_RESULT));
    if (aaep && isReadFailure(observation.fabric) && [...nadAaeps].some((other) => other !== aaep))
      nodeResults.push({ unknown: "the VLANs that other AAEPs' NADs have on its AAEP cannot be read" });
    return nodeResults.map((nodeResult) => [name, nodeResult]);
  });
  const skipDetail = 'No NAD that is in sync is on a bridge whose uplink a node reports.';
  return summarizeNodeResults('trunks', results, "The bridges' uplinks carry every NAD's VLAN.", skipDetail);
}

/** Reports the findings of `vmm-lite nodes`, except those that `trunks` reports. */
async function checkCables(observation: NodeObservation): Promise<CheckOutput[]> {
  const reports = requireValue(checkRacks(observation));
  const hasMultipleAaeps = getMonitoredAaeps(requireValue(observation.monitor)).length > 1;
  const messages = reports.flatMap(({ name: node, findings }) =>
    findings
      .filter(({ reason }) => reason !== 'VlanNotTrunked')
      .map(({ reason, detail: text, remedy }): NodeMessage => {
        // With one AAEP, no VM's network depends on its node.
        return reason === 'NodeAaepUnknown' && !hasMultipleAaeps ? { node, text } : { node, reason, text, remedy };
      }),
  );
  const checks = groupByReason('racks', messages, (nodes, text) => `${nodes}: ${text}`);
  // Only the `trunks` check depends on the NADs and the bindings.
  const readFailure = reports
    .flatMap((nodeReport) => nodeReport.readFailures)
    .find((read) => read !== observation.nads && read !== observation.fabric);
  if (readFailure?.state === 'failed')
    checks.push(...(await tryChecks(['racks'], () => requireValue<CheckOutput>(readFailure))));
  else if (readFailure && checks.length === 0)
    checks.push(buildSkipOutput('racks', `Not checked: ${readFailure.cause}`));
  const aaeps = formatList([...new Set(reports.flatMap(({ aaep }) => aaep ?? []))].sort());
  return checks.length > 0
    ? checks
    : [buildPassOutput('racks', `The nodes are on ${aaeps}, and no cabling fault was found.`)];
}
