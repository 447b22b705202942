import type { NodeNetwork } from '../../checks/node/uplinks.ts';
import { getMonitoredAaeps, type MonitorState } from '../../model/monitor.ts';
import { isAaepAdmitted, type Placement } from '../../model/placement.ts';
import { resolveNodeAaep, type RackNode } from '../../model/racks.ts';

/** The rollout state of one placement's resource on the nodes. */
export interface ResourceRollout {
  /** Whether the placement excludes some node by its AAEP. */
  excludesAnyNode: boolean;
  /** Whether an excluded node advertises the resource and rejects writes. */
  hasStaleNode: boolean;
  /**
   * - `complete`: exactly the eligible nodes advertise the resource.
   * - `partial`: only nodes that reject writes remain to be updated.
   * - `failed`: as `partial`, but no eligible node advertises the resource.
   */
  progress: 'pending' | 'failed' | 'partial' | 'complete';
}

/** Maps each node to its AAEP. Results are cached, because thousands of NADs make the same queries. */
export class NodesByAaep {
  readonly #aaeps: ReadonlyMap<RackNode, string | undefined>;
  readonly #monitoredAaeps: readonly string[];
  readonly #rollouts = new Map<string, ResourceRollout>();
  readonly #allKnownByNetwork = new Map<string, boolean>();
  readonly #containments = new Map<string, boolean>();
  readonly nodes: readonly RackNode[];
  readonly hasUnknownNode: boolean;

  constructor(nodes: readonly RackNode[], monitor: MonitorState) {
    this.nodes = nodes;
    this.#monitoredAaeps = getMonitoredAaeps(monitor);
    this.#aaeps = new Map(nodes.map((node) => [node, resolveNodeAaep(monitor, node)?.aaep]));
    this.hasUnknownNode = this.#aaeps.values().some((aaep) => aaep === undefined);
  }

  #isExcluded(node: RackNode, placement: Placement): boolean {
    return !isAaepAdmitted(placement, this.#aaeps.get(node), this.#monitoredAaeps);
  }

  isEligible(node: RackNode, placement: Placement): boolean {
    const { bridge } = placement;
    return !this.#isExcluded(node, placement) && (bridge === undefined || node.bridges.includes(bridge));
  }

  getRollout(placement: Placement): ResourceRollout {
    return this.#rollouts.getOrInsertComputed(placement.resource, (resource) => {
      const isAdvertising = (node: RackNode): boolean => node.resources.get(resource) === true;
      const outdated = this.nodes.filter((node) => isAdvertising(node) !== this.isEligible(node, placement));
      const isAvailable = this.nodes.some((node) => isAdvertising(node) && this.isEligible(node, placement));
      const settled = outdated.length === 0 ? 'complete' : isAvailable ? 'partial' : 'failed';
      return {
        excludesAnyNode: this.nodes.some((node) => this.#isExcluded(node, placement)),
        hasStaleNode: outdated.some(
          (node) => node.isFailing && isAdvertising(node) && this.#isExcluded(node, placement),
        ),
        progress: outdated.every(({ isFailing }) => isFailing) ? settled : 'pending',
      };
    });
  }

  /** Whether some node has the resource of `inner`, and `outer` excludes no node that is eligible for `inner`. */
  isAdvertisedWithin(inner: Placement, outer: Placement | undefined): boolean {
    return this.#containments.getOrInsertComputed(
      `${inner.resource} ${outer?.resource}`,
      () =>
        this.nodes.some(({ resources }) => resources.has(inner.resource)) &&
        !this.nodes.some((node) => outer && this.isEligible(node, inner) && !this.isEligible(node, outer)),
    );
  }

  /** Whether some node has this network, and every node that may have it is on a known, monitored AAEP. */
  areAllNodesKnown({ type, name }: NodeNetwork): boolean {
    const kind = `${type}s` as const;
    const key = `${kind} ${name}`;
    let isKnown = this.#allKnownByNetwork.get(key);
    if (isKnown === undefined) {
      // A node that KubeVirt has marked unschedulable is included, because that state may be temporary.
      const kubevirtNodes = this.nodes.filter(({ labels }) => 'kubevirt.io/schedulable' in labels);
      const vmNodes = new Set(kubevirtNodes.length > 0 ? kubevirtNodes : this.nodes);
      const nodesWithNetwork = this.nodes.filter((node) => {
        if (kind === 'bridges' && node.bridges.includes(name)) return true;
        if (node.networks) return node.networks[kind].includes(name);
        // Without NMState, only a node that advertises other bridges is known to lack this one.
        return vmNodes.has(node) && (kind === 'localnets' || node.bridges.length === 0);
      });
      isKnown =
        nodesWithNetwork.length > 0 &&
        nodesWithNetwork.every((node) => this.#monitoredAaeps.includes(this.#aaeps.get(node) ?? ''));
      this.#allKnownByNetwork.set(key, isKnown);
    }
    return isKnown;
  }
}
