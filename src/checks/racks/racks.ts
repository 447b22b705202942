// Checks each node that can run VMs: its AAEP, its leaf ports, and its cabling faults.
import { type FindingText, formatFindingsByReason } from '../../model/findings/format.ts';
import { describeCables } from '../../model/findings/racks.ts';
import { getMonitoredAaeps, type MonitorState } from '../../model/monitor.ts';
import { type Node, listVmNodes } from '../../model/observation/cluster.ts';
import type { Observation } from '../../model/observation/observation.ts';
import { compareText } from '../../model/order.ts';
import { formatPortName } from '../../model/rack-ports.ts';
import { resolveNodeAaep, type NodeAaep } from '../../model/racks.ts';
import { isReadFailure, toOkRead, type Read, type ReadFailure, getReadValue } from '../../model/read.ts';
import { buildAbsentRead } from '../finding.ts';
import type { NodeGraph } from '../node/graph.ts';
import { toNodeNetwork } from '../node/evaluate.ts';
import { NodeChecker } from '../node/node-checker.ts';
import { findBridge, type NodeNetwork, findUplinks } from '../node/uplinks.ts';
import { isLeafPort } from './cables.ts';
import { type Cable, resolveCable, hasPolicyGroup, evaluateCabling, type CablingFault } from './cabling.ts';
import { createPolicyGroupLookup, toRackNode } from './node-aaep.ts';
import { type UsedVlans, listUsedVlans, checkTrunkedVlans } from './trunks.ts';

/** The parts of an observation that `checkRacks` reads. */
export const RACK_PARTS = [
  'configuration',
  'monitor',
  'nodes',
  'nodeStates',
  'portPolicies',
  'nads',
  'fabric',
] as const;

type RackObservation = Pick<Observation, (typeof RACK_PARTS)[number]>;

/** A physical port of the uplink. Unknown values are `null`. */
export interface PortReport {
  name: string;
  leaf: number | null;
  port: string | null;
  policyGroup: string | null;
  aaep: string | null;
  bond: { name: string; mode: string | undefined } | undefined;
  /** Whether a `Miscabled` finding applies to this port's cable. */
  isMiscabled: boolean;
}

export interface NodeReport {
  name: string;
  aaep: string | null;
  source: NodeAaep['source'] | null;
  ports: PortReport[];
  /** One per reason. */
  findings: FindingText[];
  /** If not empty, a node without findings is not confirmed healthy. */
  readFailures: ReadFailure[];
  /** A clause describing the ports that cannot be traced to a policy group. Set only if the node's AAEP is known. */
  untracedPorts: string | undefined;
  /** The causes in `readFailures` and `untracedPorts` that a finding already reports. */
  reportedCauses: string[];
}

/** `readFailure` is the failed read that the finding reports. */
type RackFault = CablingFault & { readFailure?: ReadFailure };

function explainUnknownAaep(
  observation: RackObservation,
  graph: Read<NodeGraph>,
  network: NodeNetwork,
  cables: readonly Cable[],
): RackFault {
  const reason = 'NodeAaepUnknown';
  const monitor = getReadValue(observation.monitor);
  if (monitor?.kind === 'present' && monitor.nodes === 'unreadable') return { reason, variant: 'invalid-rules' };
  if (isReadFailure(graph)) return { reason, variant: 'no-state', readFailure: graph };
  if (!findBridge(graph.value, network)) return { reason, variant: 'no-network', network };
  if (cables.length === 0) return { reason, variant: 'no-port', network };
  if (cables.every(({ lldpPeer }) => lldpPeer === 'silent')) {
    const lldpDisabledCables = cables.filter(({ port }) => !port.isLldpEnabled);
    return lldpDisabledCables.length > 0
      ? { reason, variant: 'lldp-disabled', cables: lldpDisabledCables }
      : { reason, variant: 'no-neighbor', cables };
  }
  const { portPolicies } = observation;
  const readFailure =
    isReadFailure(portPolicies) && cables.some(({ lldpPeer }) => isLeafPort(lldpPeer)) ? portPolicies : undefined;
  return { reason, variant: 'unresolved', cables, readFailure };
}

function findAaepFaults({ aaep, source }: NodeAaep, monitor: MonitorState, cables: readonly Cable[]): RackFault[] {
  const faults: RackFault[] = [];
  const mismatchedCables =
    source === 'monitor' ? cables.filter(hasPolicyGroup).filter(({ group }) => group.aaep !== aaep) : [];
  if (mismatchedCables.length > 0)
    faults.push({
      reason: 'Miscabled',
      variant: 'other-aaep',
      aaep,
      cables: mismatchedCables,
      miscabled: mismatchedCables,
    });
  if (!getMonitoredAaeps(monitor).includes(aaep)) faults.push({ reason: 'AaepNotMonitored', aaep, subject: 'node' });
  return faults;
}

function findSingleLeafFault(cables: readonly Cable[]): RackFault[] {
  const [leaf, secondLeaf] = new Set(cables.map(({ lldpPeer }) => (isLeafPort(lldpPeer) ? lldpPeer.leaf : 'unknown')));
  if (typeof leaf !== 'number' || secondLeaf !== undefined) return [];
  return [{ reason: 'SingleLeaf', cables, leaf }];
}

function toPortReport({ port, lldpPeer, group }: Cable, bond: PortReport['bond'], isMiscabled: boolean): PortReport {
  const [leafPort, policyGroup] = [
    isLeafPort(lldpPeer) ? lldpPeer : undefined,
    typeof group === 'object' ? group : undefined,
  ];
  return {
    name: port.name,
    leaf: leafPort?.leaf ?? null,
    port: leafPort ? formatPortName(leafPort) : null,
    policyGroup: policyGroup?.name ?? null,
    aaep: policyGroup?.aaep ?? null,
    bond: bond && { name: bond.name, mode: bond.mode },
    isMiscabled,
  };
}

function listReadFailures(
  observation: RackObservation,
  graphRead: Read<NodeGraph>,
  cables: readonly Cable[],
): ReadFailure[] {
  if (isReadFailure(graphRead)) return [graphRead];
  const hasLeafNeighbor = cables.some(({ lldpPeer }) => isLeafPort(lldpPeer));
  const reads: Read<unknown>[] = [
    ...(hasLeafNeighbor ? [observation.portPolicies] : []),
    observation.nads,
    observation.fabric,
  ];
  return reads.filter(isReadFailure);
}

const isUntraced = ({ lldpPeer, group }: Cable): boolean => !isLeafPort(lldpPeer) || group === 'unclear';

function describeUntracedPorts(cables: readonly Cable[]): string | undefined {
  if (cables.length === 0) return 'no physical port is found under the bridge';
  return describeCables(cables.filter(isUntraced)) || undefined;
}

/** Lists why a node was not fully checked, excluding the causes that its findings already report. */
export const listUncheckedCauses = ({ readFailures, untracedPorts, reportedCauses }: NodeReport): string[] =>
  [...readFailures.map(({ cause }) => cause), ...(untracedPorts ? [untracedPorts] : [])].filter(
    (text) => !reportedCauses.includes(text),
  );

interface RackContext {
  observation: RackObservation;
  monitor: MonitorState;
  network: NodeNetwork;
  getUsedVlans: (aaep: string | undefined) => UsedVlans[];
}

function checkNode(
  { observation, monitor, network, getUsedVlans }: RackContext,
  node: Node,
  graphRead: Read<NodeGraph>,
): NodeReport {
  const graph = graphRead.state === 'ok' ? graphRead.value : undefined;
  const nodeAaep = resolveNodeAaep(monitor, toRackNode(observation, node, graph));
  const allUplinks = graph ? findUplinks(graph, network) : [];
  // Several paths, for example through two sub-interfaces, can end at the same ports.
  const uplinks = [...new Map(allUplinks.map((uplink) => [uplink.ports[0], uplink])).values()].map(
    ({ ports, bond }) => {
      return {
        bond,
        cables: ports.map((port) => resolveCable(port, createPolicyGroupLookup(observation.portPolicies))),
      };
    },
  );
  const cables = uplinks.flatMap((uplink) => uplink.cables);
  const faults: RackFault[] = [
    ...uplinks.flatMap((uplink) => evaluateCabling(uplink.cables, uplink.bond) ?? []),
    ...(graph ? checkTrunkedVlans(graph, getUsedVlans(nodeAaep?.aaep)) : []),
    ...(nodeAaep ? findAaepFaults(nodeAaep, monitor, cables) : []),
    ...findSingleLeafFault(cables),
    ...(nodeAaep ? [] : [explainUnknownAaep(observation, graphRead, network, cables)]),
  ];
  const miscabled = faults.flatMap((fault) => fault.miscabled ?? []);
  const untracedPorts = graph && nodeAaep && describeUntracedPorts(cables);
  const described = faults.flatMap(({ describedCables = [] }) => describedCables);
  const reportedCauses = faults.flatMap(({ readFailure }) => readFailure?.cause ?? []);
  if (untracedPorts && described.length > 0 && cables.filter(isUntraced).every((cable) => described.includes(cable)))
    reportedCauses.push(untracedPorts);
  return {
    name: node.name,
    aaep: nodeAaep?.aaep ?? null,
    source: nodeAaep?.source ?? null,
    ports: uplinks.flatMap(({ bond, cables }) =>
      cables.map((cable) => toPortReport(cable, bond, miscabled.includes(cable))),
    ),
    findings: formatFindingsByReason(faults),
    readFailures: listReadFailures(observation, graphRead, cables),
    untracedPorts,
    reportedCauses,
  };
}

/** Returns one report per node, sorted by name. */
export function checkRacks(observation: RackObservation): Read<NodeReport[]> {
  const { configuration, monitor, nodes, nodeStates } = observation;
  if (isReadFailure(nodes)) return nodes;
  if (isReadFailure(monitor)) return monitor;
  if (isReadFailure(configuration)) return configuration;
  if (nodeStates.state === 'ok' && [...nodeStates.value.values()].some(({ lacksDetails }) => lacksDetails))
    return buildAbsentRead("this snapshot is too old to include the nodes' cabling");
  const usedVlansByAaep = new Map<string, UsedVlans[]>();
  const context: RackContext = {
    observation,
    monitor: monitor.value,
    network: toNodeNetwork(configuration.value.rules.network),
    getUsedVlans: (aaep) => usedVlansByAaep.getOrInsertComputed(aaep ?? '', () => listUsedVlans(observation, aaep)),
  };
  const nodeChecker = new NodeChecker(observation);
  const sortedNodes = listVmNodes(nodes.value).sort((a, b) => compareText(a.name, b.name));
  return toOkRead(sortedNodes.map((node) => checkNode(context, node, nodeChecker.getGraph(node.name))));
}
