import { parseNodeGraph } from '../../../checks/node/graph.ts';
import { getMonitoredAaeps } from '../../../model/monitor.ts';
import type { Node, NodeState } from '../../../model/observation/cluster.ts';
import { compareText } from '../../../model/order.ts';
import type { PortPolicies } from '../../../model/rack-ports.ts';
import { resolveNodeAaep } from '../../../model/racks.ts';
import { validateTargetBridge, findBridge } from './devices.ts';
import { listDisruptions } from './disruptions.ts';
import { type ExistingPolicy, validateExistingPolicies } from './existing-policies.ts';
import { HOSTNAME_LABEL, buildNodePolicy, type NodeLayout } from './policy.ts';
import { PortUses } from './port-uses.ts';
import {
  computeTrunkRequirements,
  computeTrunkVlans,
  type TrunkInputs,
  type TrunkRequirements,
} from './requirements.ts';
import { SkipNodeError } from './skip-node-error.ts';
import { chooseUplink, type UplinkRequest } from './uplink.ts';

export interface PolicyRequest extends UplinkRequest {
  /** The nodes of `--node`, whose existing bond and trunk a policy may change. */
  disruptableNodes: readonly string[];
}

export interface PolicyInputs extends TrunkInputs {
  /** The nodes that may run VMs. */
  nodes: readonly Node[];
  allNodes: readonly Node[];
  nodeStates: ReadonlyMap<string, NodeState>;
  portPolicies: PortPolicies;
  existingPolicies: readonly ExistingPolicy[];
}

interface NodeMessage {
  node: string;
  message: string;
}

export interface PolicyExport {
  policies: object[];
  skipped: NodeMessage[];
  warnings: NodeMessage[];
}

function getUniqueHostname({ labels }: Node, allNodes: readonly Node[]): string {
  const hostname = labels[HOSTNAME_LABEL];
  if (!hostname) throw new SkipNodeError(`It lacks the label ${HOSTNAME_LABEL}, by which its policy would select it.`);
  if (allNodes.filter((node) => node.labels[HOSTNAME_LABEL] === hostname).length > 1)
    throw new SkipNodeError(`Several nodes have the label ${HOSTNAME_LABEL}=${hostname}.`);
  return hostname;
}

function exportNode(
  request: PolicyRequest,
  inputs: PolicyInputs,
  requirements: TrunkRequirements,
  node: Node,
): Omit<PolicyExport, 'skipped'> | undefined {
  const { monitor, rules } = inputs;
  if (monitor.kind === 'present' && monitor.nodes === 'unreadable')
    throw new SkipNodeError("The monitor's spec.nodes cannot be read.");
  const assignedAaep = resolveNodeAaep(monitor, { labels: node.labels, cabledAaep: undefined })?.aaep;
  const graph = parseNodeGraph(inputs.nodeStates.get(node.name)?.currentState);
  if (!graph && request.hasAaepFilter && assignedAaep && !request.aaeps.includes(assignedAaep)) return undefined;
  if (!graph) throw new SkipNodeError('It has no NodeNetworkState, which the NMState operator provides.');
  const { name: bridge, targetBridge } = findBridge(graph, rules.network);
  const uses = new PortUses(graph, targetBridge, requirements);
  const [firstAaep, secondAaep] = new Set([...getMonitoredAaeps(monitor), ...request.aaeps]);
  const uplink = chooseUplink(uses, request, {
    policies: inputs.portPolicies,
    assignedAaep,
    soleAaep: secondAaep ? undefined : firstAaep,
  });
  if (!uplink) return undefined;
  validateTargetBridge(uses);

  const { aaep, ports, warnings, ...bondLayout } = uplink;
  const layout: NodeLayout = {
    node: node.name,
    hostname: getUniqueHostname(node, inputs.allNodes),
    network: rules.network,
    bridge,
    ...bondLayout,
    ports: ports.map(({ name }) => name),
    vlans: computeTrunkVlans(inputs, requirements, aaep),
    // A new bond would reset its ports' MTU to 1500.
    mtu: Math.max(requirements.mtu, Math.min(...ports.map(({ mtu = 0 }) => mtu))),
  };
  validateExistingPolicies(layout, node, inputs);
  const disruptions = listDisruptions(uses, layout, requirements);
  if (disruptions.length > 0 && !request.disruptableNodes.includes(node.name))
    throw new SkipNodeError(
      `Its policy ${disruptions.join('; ')}. That can interrupt running VMs, so name the node with --node to allow it.`,
    );
  const messages = [...warnings, ...disruptions.map((disruption) => `The policy ${disruption}.`)];
  return { policies: [buildNodePolicy(layout)], warnings: messages.map((message) => ({ node: node.name, message })) };
}

/** Builds one policy per node, sorted by node name. Nodes with an ambiguous or unsafe layout are listed in `skipped`. */
export function exportPolicies(request: PolicyRequest, inputs: PolicyInputs): PolicyExport {
  const requirements = computeTrunkRequirements(inputs);
  const result: PolicyExport = { policies: [], skipped: [], warnings: [] };
  for (const node of [...inputs.nodes].sort((a, b) => compareText(a.name, b.name))) {
    try {
      const { policies = [], warnings = [] } = exportNode(request, inputs, requirements, node) ?? {};
      result.policies.push(...policies);
      result.warnings.push(...warnings);
    } catch (error) {
      if (!(error instanceof SkipNodeError)) throw error;
      result.skipped.push({ node: node.name, message: error.message });
    }
  }
  return result;
}
