import { isLeafPort, listCabledLeaves, resolveCabledAaep } from '../../checks/racks/cables.ts';
import type { MonitorState } from '../../model/monitor.ts';
import type { LeafPort } from '../../model/rack-ports.ts';
import { findRuleAaep, type RackNode, type StoredNode } from '../../model/racks.ts';
import { getPortKey, type PortGroupCache } from './leaf-ports.ts';
import type { NodeCabling } from './resources.ts';

/** The AAEP last derived from a node's cabling, and the leaf ports that the node had then. */
interface LastCabling {
  aaep: string | undefined;
  portKeys: readonly string[];
}

export interface ResolvedNodes {
  nodes: RackNode[];
  /** The leaf ports of the nodes that no rule of the monitor selects. */
  leafPorts: LeafPort[];
  /** Those of `leafPorts` whose node has no AAEP. */
  unresolvedPorts: LeafPort[];
}

/** Returns the AAEP that applies while the node's current `portKeys` resolve to none. A recabled node has none. */
function getFallbackAaep(last: LastCabling, portKeys: readonly string[]): string | undefined {
  const isRecabled =
    last.portKeys.length > 0 && portKeys.length > 0 && !portKeys.some((key) => last.portKeys.includes(key));
  return isRecabled ? undefined : last.aaep;
}

/** Derives each node's AAEP and leaves from its LLDP neighbors, and retains the AAEP while that data is missing. */
export class NodeResolver {
  #lastCablingByUid = new Map<string, LastCabling>();
  readonly #portGroups: PortGroupCache;

  constructor(portGroups: PortGroupCache) {
    this.#portGroups = portGroups;
  }

  resolveNodes(
    monitor: MonitorState,
    storedNodes: Iterable<StoredNode>,
    cablingByName: ReadonlyMap<string, NodeCabling>,
  ): ResolvedNodes {
    const result: ResolvedNodes = { nodes: [], leafPorts: [], unresolvedPorts: [] };
    const lastCablingByUid = new Map<string, LastCabling>();
    for (const node of storedNodes) {
      const { ports = [], networks } = cablingByName.get(node.name) ?? {};
      const leafPorts = ports.filter(isLeafPort);
      const portKeys = leafPorts.map(getPortKey);
      const last = this.#lastCablingByUid.get(node.uid) ?? { aaep: node.annotatedAaep, portKeys: [] };
      const fallbackAaep = getFallbackAaep(last, portKeys);
      const ruleAaep = findRuleAaep(monitor, node.labels);
      // The cabling of a node that a rule selects is not looked up, so an AAEP that contradicts the rule is stale.
      let cabledAaep = ruleAaep === fallbackAaep ? fallbackAaep : undefined;
      if (ruleAaep === undefined) {
        cabledAaep = resolveCabledAaep(ports, this.#portGroups.getPolicyGroup, fallbackAaep);
        result.leafPorts.push(...leafPorts);
        if (cabledAaep === undefined) result.unresolvedPorts.push(...leafPorts);
      }
      lastCablingByUid.set(node.uid, { aaep: cabledAaep, portKeys: portKeys.length > 0 ? portKeys : last.portKeys });
      result.nodes.push({ ...node, cabledAaep, networks, leaves: listCabledLeaves(ports) });
    }
    this.#lastCablingByUid = lastCablingByUid;
    return result;
  }
}
