import type { Observation } from '../../model/observation/observation.ts';
import { isReadFailure, toOkRead, type Read, getReadValue } from '../../model/read.ts';
import {
  buildFindingsResult,
  buildNotCheckedResult,
  buildAbsentRead,
  buildPassResult,
  type CheckResult,
  appendNote,
} from '../finding.ts';
import { type NodeGraph, parseNodeGraph } from './graph.ts';
import { evaluateNode, type NodeRequirements } from './evaluate.ts';

/** Checks the nodes of an observation. Caches each node's parsed state and each result. */
export class NodeChecker {
  readonly #graphs = new Map<string, Read<NodeGraph>>();
  readonly #results = new Map<string, CheckResult>();
  readonly observation: Pick<Observation, 'nodes' | 'nodeStates'>;

  constructor(observation: Pick<Observation, 'nodes' | 'nodeStates'>) {
    this.observation = observation;
  }

  getGraph(node: string): Read<NodeGraph> {
    const { nodeStates } = this.observation;
    if (isReadFailure(nodeStates)) return nodeStates;
    return this.#graphs.getOrInsertComputed(node, () => {
      const graph = parseNodeGraph(nodeStates.value.get(node)?.currentState);
      return graph
        ? toOkRead(graph)
        : buildAbsentRead(`${node} has no NodeNetworkState, which the NMState operator provides`);
    });
  }

  /** Runs the `node` check. `label` is the node's name in messages. */
  check(node: string, requirements: NodeRequirements, label = node): CheckResult {
    const { type, name, vlan, mtu } = requirements;
    return this.#results.getOrInsertComputed(`${label} ${type} ${vlan} ${mtu} ${name}`, () => {
      const graph = this.getGraph(node);
      if (isReadFailure(graph)) {
        // A node that advertises no bridge at all may just not run bridge-marker.
        const advertised = getReadValue(this.observation.nodes)?.get(node)?.advertisedBridges ?? [];
        if (type !== 'bridge' || advertised.length === 0 || advertised.includes(name))
          return buildNotCheckedResult('node', graph);
        return buildFindingsResult('node', {
          reason: 'BridgeMissing',
          node: label,
          bridge: name,
          foundBridges: advertised,
          isOvs: false,
        });
      }
      const nodeResult = evaluateNode(graph.value, requirements);
      const isOldSnapshot = getReadValue(this.observation.nodeStates)?.get(node)?.lacksDetails;
      if ('ok' in nodeResult)
        return appendNote(
          buildPassResult('node', `On ${label}, ${nodeResult.ok}.`),
          isOldSnapshot && 'This snapshot is too old to include carrier state.',
        );
      if (isOldSnapshot && type === 'localnet' && 'reason' in nodeResult && nodeResult.reason === 'UplinkMissing')
        return buildNotCheckedResult('node', buildAbsentRead('this snapshot is too old to include patch port peers'));
      if ('unknown' in nodeResult)
        return buildNotCheckedResult('node', buildAbsentRead(`on ${label}, ${nodeResult.unknown}`));
      return buildFindingsResult('node', { ...nodeResult, node: label });
    });
  }
}
