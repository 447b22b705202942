// Resolves the remote end of a node's cables from the LLDP neighbors of its ports.
import type { LeafPort, PolicyGroup } from '../../model/rack-ports.ts';
import type { Interface, Neighbor, NodeGraph } from '../node/graph.ts';
import { type NodeNetwork, findUplinks } from '../node/uplinks.ts';

/** `silent` means no LLDP neighbor. `no-leaf` is anything but one port of one leaf, such as a blade switch or a FEX. */
export type LldpPeer = LeafPort | 'silent' | 'no-leaf';

/** Returns undefined if the port is unknown, for example while the access policies cannot be read. */
export type PolicyGroupLookup = (port: LeafPort) => PolicyGroup | 'none' | 'unclear' | undefined;

/** FEX ports are numbered like breakout ports, but start with the FEX ID, which is at least this value. */
const FIRST_FEX_ID = 100;

export const isLeafPort = (lldpPeer: LldpPeer): lldpPeer is LeafPort => typeof lldpPeer === 'object';

function parseLeafPort({ systemDescription = '', portId = '', portDescription }: Neighbor): LeafPort | undefined {
  // The DN of a FEX's port has extpaths, or extprotpaths in a vPC.
  if (/\/ext(prot)?paths-/.test(portDescription ?? '')) return undefined;
  const leaf = /^topology\/pod-\d+\/node-(\d+)$/.exec(systemDescription.trim())?.[1];
  const numbers = /^eth(?:ernet)?(\d+(?:\/\d+){1,2})$/i.exec(portId.trim())?.[1]?.split('/').map(Number);
  return leaf && numbers && numbers[0]! < FIRST_FEX_ID ? { leaf: Number(leaf), numbers } : undefined;
}

export function getLldpPeer({ neighbors }: Interface): LldpPeer {
  if (neighbors.length === 0) return 'silent';
  const ports = neighbors.map(parseLeafPort);
  return (new Set(ports.map((port) => JSON.stringify(port))).size === 1 && ports[0]) || 'no-leaf';
}

/** Lists the physical ports of the uplinks of the bridge, or of the localnet's bridge. */
export const listUplinkPorts = (graph: NodeGraph, network: NodeNetwork): Interface[] => [
  ...new Set(findUplinks(graph, network).flatMap(({ ports }) => ports)),
];

/** Returns the IDs of the leaves that `ports` are cabled to, or undefined unless each port has a leaf neighbor. */
export function listCabledLeaves(ports: readonly LldpPeer[]): number[] | undefined {
  return ports.length > 0 && ports.every(isLeafPort) ? [...new Set(ports.map(({ leaf }) => leaf))] : undefined;
}

/**
 * Returns the AAEP that `ports` are cabled to, or undefined if there are none or several. Returns `previousAaep` if no
 * port resolves to an AAEP and at least one has no LLDP neighbor or cannot be looked up.
 */
export function resolveCabledAaep(
  ports: readonly LldpPeer[],
  getPolicyGroup: PolicyGroupLookup,
  previousAaep: string | undefined,
): string | undefined {
  const groups = ports.filter(isLeafPort).map(getPolicyGroup);
  const aaeps = new Set(groups.flatMap((group) => (typeof group === 'object' && group.aaep) || []));
  if (aaeps.size > 0) return aaeps.size === 1 ? [...aaeps][0] : undefined;
  return ports.length === 0 || ports.includes('silent') || groups.includes(undefined) ? previousAaep : undefined;
}
