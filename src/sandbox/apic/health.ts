import type { Tree } from './tree.ts';

/** A fabric has three controllers, regardless of how many are listening. */
export const CONTROLLER_IDS = [1, 2, 3];

/** Writes each controller's view of the cluster. The views of `downNodes` are removed, as they are unreachable. */
export function setClusterHealth(tree: Tree, downNodes: number[]): void {
  for (const viewer of CONTROLLER_IDS) {
    for (const node of CONTROLLER_IDS) {
      const dn = `topology/pod-1/node-${viewer}/av/node-${node}`;
      const fitness = downNodes.length > 0 ? 'data-layer-partially-diverged' : 'fully-fit';
      const state = downNodes.includes(node)
        ? { operSt: 'unavailable', health: 'unknown' }
        : { operSt: 'available', health: fitness };
      const member = { id: String(node), nodeName: `apic${node}`, adminSt: 'in-service', apicMode: 'active' };
      if (downNodes.includes(viewer)) tree.remove(dn);
      else tree.put('infraWiNode', dn, { ...member, ...state });
    }
  }
}

/** Sets the cluster health in `tree` to the view of controller `node` when it can reach no other. */
export function markPartitioned(tree: Tree, node: number): Tree {
  setClusterHealth(
    tree,
    CONTROLLER_IDS.filter((other) => other !== node),
  );
  return tree;
}
