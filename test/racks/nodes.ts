import { KEY } from '../../src/model/nad.ts';
import { BRIDGE_PREFIX } from '../../src/model/placement.ts';
import type { NodeChange, RackNode } from '../../src/model/racks.ts';

/** Builds a node with the bridge br-vm that is cabled to `cabledAaep`. */
export const buildRackNode = (
  name: string,
  cabledAaep: string | undefined,
  overrides: Partial<RackNode> = {},
): RackNode => ({
  name,
  uid: name,
  labels: {},
  bridges: ['br-vm'],
  resources: new Map(),
  annotatedAaep: undefined,
  cabledAaep,
  networks: undefined,
  ...overrides,
});

export function applyNodeChanges(nodes: readonly RackNode[], changes: readonly NodeChange[]): RackNode[] {
  return nodes.map((node) => {
    const change = changes.find(({ name }) => name === node.name);
    if (!change) return node;
    const resources = new Map(node.resources);
    for (const resource of change.add) resources.set(resource, true);
    for (const resource of change.remove) resources.delete(resource);
    return { ...node, resources, annotatedAaep: change.aaep };
  });
}

/** The nodes on which the scheduler may place a VM that uses `nad`. */
export function listSchedulableNodes(
  nodes: readonly RackNode[],
  nad: { annotations: Record<string, string> },
): RackNode[] {
  const resource = nad.annotations[KEY.resourceName];
  return nodes.filter(
    ({ resources, bridges }) =>
      resource === undefined ||
      resources.get(resource) ||
      bridges.some((bridge) => BRIDGE_PREFIX + bridge === resource),
  );
}
