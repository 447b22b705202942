// Projections of Node and NodeNetworkState. Both change often in fields that are omitted here, so those changes
// trigger no reconcile.
import { isDeepStrictEqual } from 'node:util';
import type { V1Node } from '@kubernetes/client-node';
import { parseNodeGraph } from '../../checks/node/graph.ts';
import type { NodeNetwork } from '../../checks/node/uplinks.ts';
import { type LldpPeer, getLldpPeer, listUplinkPorts } from '../../checks/racks/cables.ts';
import { listNodeNetworks } from '../../checks/racks/node-aaep.ts';
import type { KubeObject } from '../../cluster/access/api.ts';
import type { Resource } from '../../cluster/watches/watch-cache.ts';
import type { Serialized } from '../../model/kubernetes.ts';
import { type RackNode, type StoredNode, toStoredNode } from '../../model/racks.ts';

export type RawNode = KubeObject & Serialized<Pick<V1Node, 'status'>>;

export const NODES: Resource<StoredNode, RawNode> = {
  ref: { api: '/api/v1', plural: 'nodes' },
  parse: ({ metadata: { name, uid, labels = {}, annotations = {} }, status }) =>
    toStoredNode({ name, uid, labels, annotations, capacity: status?.capacity ?? {} }),
  isEquivalent: isDeepStrictEqual,
};

export interface NodeCabling {
  /** The LLDP neighbor of each physical port in the configured network's uplink. */
  ports: readonly LldpPeer[];
  networks: RackNode['networks'];
}

export type RawNodeState = KubeObject & { status?: { currentState?: unknown } };

export const createNodeStateResource = (network: NodeNetwork): Resource<NodeCabling, RawNodeState> => ({
  ref: { api: '/apis/nmstate.io/v1beta1', plural: 'nodenetworkstates' },
  parse({ status }) {
    const graph = parseNodeGraph(status?.currentState);
    return {
      ports: graph ? listUplinkPorts(graph, network).map(getLldpPeer) : [],
      networks: graph && listNodeNetworks(graph),
    };
  },
  isEquivalent: isDeepStrictEqual,
});
