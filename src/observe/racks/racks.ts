import { toRackNode } from '../../checks/racks/node-aaep.ts';
import type { MonitorState } from '../../model/monitor.ts';
import { findRuleAaep, type Racks } from '../../model/racks.ts';
import type { ReadFailure } from '../../model/read.ts';
import type { ObservationReader } from '../observation-reader.ts';

const SKIPPED_READ: ReadFailure = { state: 'absent', cause: 'the monitor specifies the AAEP of every node' };

/**
 * Reads the nodes for a dry run with `monitor`. Returns undefined if this user cannot read nodes. The daemon's RBAC
 * permissions may differ from the user's, so the dry run then assumes that each NAD keeps its resource.
 */
export async function readRacks(reader: ObservationReader, monitor: MonitorState): Promise<Racks | undefined> {
  const [configuration, nodes, nodeStates] = await Promise.all([
    reader.readPart('configuration'),
    reader.readPart('nodes'),
    reader.readPart('nodeStates'),
  ]);
  if (nodes.state !== 'ok') return undefined;
  const allNodes = [...nodes.value.values()];
  const needsCabling = allNodes.some(({ labels }) => findRuleAaep(monitor, labels) === undefined);
  const portPolicies = needsCabling && nodeStates.state === 'ok' ? await reader.readPart('portPolicies') : SKIPPED_READ;
  const facts = { configuration, nodeStates, portPolicies };
  const rackNodes = allNodes.map((node) => {
    const rackNode = toRackNode(facts, node);
    const ruleAaep = findRuleAaep(monitor, node.labels);
    // The daemon does not look up the cabling of a node that a rule selects.
    if (ruleAaep === undefined) return rackNode;
    return { ...rackNode, cabledAaep: ruleAaep === rackNode.annotatedAaep ? ruleAaep : undefined };
  });
  return { state: 'read', writes: 'assumed', nodes: rackNodes };
}
