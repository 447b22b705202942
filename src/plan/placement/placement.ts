// Selects the resource that a NAD references, given its eligible AAEPs and what the nodes advertise so far.
import { toNodeNetwork } from '../../checks/node/evaluate.ts';
import type { NodeNetwork } from '../../checks/node/uplinks.ts';
import { FENCE_RESOURCE } from '../../model/fence.ts';
import { getMonitoredAaeps } from '../../model/monitor.ts';
import { KEY, type Nad } from '../../model/nad.ts';
import {
  BRIDGE_PREFIX,
  getNadPlacement,
  isAaepAdmitted,
  isPlacementResource,
  type Placement,
  PlacementCache,
  type PlacementSpec,
} from '../../model/placement.ts';
import type { NodeWriteState } from '../../model/racks.ts';
import { formatTimestamp } from '../../model/time.ts';
import type { MetadataChanges } from '../changes.ts';
import type { PlanInput } from '../types.ts';
import { NodesByAaep } from './nodes.ts';
import { planPreviousPlacements } from './previous-placements.ts';

interface AaepTarget {
  aaeps: readonly string[];
  isExclusive: boolean;
  /** The AAEPs on which the NAD's VLAN has another owner. */
  conflictAaeps: readonly string[];
}

/** A fenced NAD's target is `nowhere`. It keeps its placement for when the fence is lifted. */
export type PlacementTarget = AaepTarget | 'everywhere' | 'nowhere' | 'unchanged';

export interface PlacementRequest {
  /** The stored NAD without its fence, if it exists. */
  nad: Nad | undefined;
  /** The NAD's resource without placement. */
  resource: string | undefined;
  target: PlacementTarget;
  /** Whether no workload can start on the VLAN yet. It is then harmless to reference a resource that no node has. */
  isNew: boolean;
}

export interface NadPlacement {
  /** The placement that the NAD references after the write. */
  placement: Placement | undefined;
  annotations: MetadataChanges;
  /** Whether the NAD must not be usable on its VLAN until the nodes have been read or updated. */
  mustWait: boolean;
  /** Whether no VM can start on a node that lacks the NAD's network. It is `undefined` until the nodes are read. */
  isEnforced: boolean | undefined;
  /** Whether a consumer search is required to release a previous resource. */
  needsConsumers: boolean;
}

type Selection = Pick<NadPlacement, 'placement' | 'mustWait' | 'isEnforced'>;

interface Transition {
  current: Placement | undefined;
  desired: Placement;
  /** Whether the NAD switches to `desired` without waiting for the nodes to advertise it. */
  isUrgent: boolean;
  /** Whether `current` lets a VM start where the VLAN has another owner. */
  isUnsafe: boolean;
  /** Whether the write waits for its resource. An uncontested new VLAN does not, as the old one may be contested. */
  needsResource: boolean;
}

const NOT_PLACED: Selection = { placement: undefined, mustWait: false, isEnforced: false };

const FOREIGN_RESOURCE: NadPlacement = {
  ...NOT_PLACED,
  annotations: {
    [KEY.appliedResource]: undefined,
    [KEY.placement]: undefined,
    [KEY.previousPlacements]: undefined,
    [KEY.placementChangedAt]: undefined,
  },
  needsConsumers: false,
};

function hasForeignResource({ annotations }: Nad): boolean {
  const { [KEY.resourceName]: resource, [KEY.appliedResource]: appliedResource } = annotations;
  if (resource === undefined || resource === appliedResource) return false;
  return resource !== FENCE_RESOURCE && !isPlacementResource(resource);
}

/** Returns the time at which `nad` got `resource`, or `undefined` if it has had it since its creation. */
const formatChangeTime = (nad: Nad | undefined, resource: string | undefined, now: number): string | undefined =>
  nad &&
  (nad.annotations[KEY.resourceName] === resource ? nad.annotations[KEY.placementChangedAt] : formatTimestamp(now));

/** Without RBAC permissions for nodes, a NAD loses its resource, unless that keeps its VMs out of another EPG. */
const selectWithoutNodeAccess = ({ current, desired, isUrgent }: Transition): Selection =>
  current && desired.isExclusive ? { ...NOT_PLACED, placement: isUrgent ? desired : current } : NOT_PLACED;

const selectWithoutNodeList = ({ current, desired, isUrgent, isUnsafe, needsResource }: Transition): Selection => ({
  placement: current && (isUrgent ? desired : current),
  mustWait: !current && (needsResource || isUnsafe),
  isEnforced: undefined,
});

/** Each plan uses its own instance. */
export class Placer {
  /** The placements that the nodes should advertise. */
  readonly desiredPlacements = new Set<Placement>();
  readonly #input: PlanInput;
  readonly #nodes: NodesByAaep | undefined;
  readonly #cache = new PlacementCache();

  constructor(input: PlanInput) {
    const { racks, monitor } = (this.#input = input);
    this.#nodes = racks?.state === 'read' ? new NodesByAaep(racks.nodes, monitor) : undefined;
  }

  getPlacement(nad: Nad | undefined): Placement | undefined {
    return nad && getNadPlacement(nad, this.#cache.parse);
  }

  computePlacement(request: PlacementRequest): NadPlacement {
    const { nad, target } = request;
    if (nad && hasForeignResource(nad)) return FOREIGN_RESOURCE;
    const current = this.getPlacement(nad);
    const { placement, mustWait, isEnforced } = this.#select(request, current);
    const resource = placement?.resource ?? request.resource;
    const context = { input: this.#input, nodes: this.#nodes, cache: this.#cache };
    const previous = nad && target !== 'nowhere' ? planPreviousPlacements(context, nad, current, placement) : undefined;
    const annotations = {
      [KEY.resourceName]: resource,
      [KEY.appliedResource]: resource,
      [KEY.placement]: placement?.record,
      [KEY.previousPlacements]: previous?.records,
      [KEY.placementChangedAt]: (resource ?? previous?.records) && formatChangeTime(nad, resource, this.#input.now),
    };
    return { placement, annotations, mustWait, isEnforced, needsConsumers: previous?.needsConsumers ?? false };
  }

  #select(request: PlacementRequest, current: Placement | undefined): Selection {
    const [{ racks }, { target }] = [this.#input, request];
    if (target === 'everywhere' && racks) return NOT_PLACED;
    if (typeof target === 'string' || !racks)
      return { placement: current, mustWait: false, isEnforced: !racks && current !== undefined };
    const transition = this.#planTransition(request, target, current);
    if (racks.state === 'denied') return selectWithoutNodeAccess(transition);
    if (racks.state !== 'read' || !this.#nodes) return selectWithoutNodeList(transition);
    return this.#selectWithNodes(request, transition, this.#nodes, racks.writes);
  }

  #planTransition(request: PlacementRequest, target: AaepTarget, current: Placement | undefined): Transition {
    const { aaeps, isExclusive, conflictAaeps } = target;
    const { racks, monitor } = this.#input;
    const desired = this.#createPlacement({
      aaeps,
      isExclusive,
      bridge: request.resource?.slice(BRIDGE_PREFIX.length),
    });
    const mayHaveUnknownNode = this.#nodes?.hasUnknownNode ?? racks?.state !== 'denied';
    const isUnsafe =
      conflictAaeps.length > 0 &&
      (conflictAaeps.some((aaep) => isAaepAdmitted(current, aaep, getMonitoredAaeps(monitor))) ||
        (mayHaveUnknownNode && !current?.isExclusive) ||
        (current !== undefined && this.#nodes?.getRollout(current).hasStaleNode === true));
    // A resource without a valid record was edited manually, and may match no node.
    const isNew = request.isNew || (!current && isPlacementResource(request.nad?.annotations[KEY.resourceName]));
    const needsResource = request.isNew && (!request.nad || isExclusive);
    return { current, desired, isUrgent: isNew || isUnsafe, isUnsafe, needsResource };
  }

  /** A resource cannot be removed from a node that rejects writes, so a contested NAD then takes another name. */
  #createPlacement(spec: PlacementSpec): Placement {
    for (let revision = 0; ; revision++) {
      const placement = this.#cache.create({ ...spec, revision });
      if (!spec.isExclusive || !this.#nodes?.getRollout(placement).hasStaleNode) return placement;
    }
  }

  #selectWithNodes(
    { nad }: PlacementRequest,
    transition: Transition,
    nodes: NodesByAaep,
    writes: NodeWriteState,
  ): Selection {
    const { current, desired, isUrgent, needsResource } = transition;
    const { excludesAnyNode, hasStaleNode, progress } = nodes.getRollout(desired);
    const areAllNodesKnown = nodes.areAllNodesKnown(this.#getNodeNetwork(nad));
    // A contested NAD has a resource even if no node is excluded, because a node that joins must not be eligible.
    if (!excludesAnyNode && !desired.isExclusive) return { ...NOT_PLACED, isEnforced: areAllNodesKnown };
    this.desiredPlacements.add(desired);
    if (writes === 'denied' && progress !== 'complete') return selectWithoutNodeAccess(transition);

    // Delaying a VM's scheduling is better than starting it in another EPG. Until a node has been written, the
    // permission to do so may be missing, and the VM would never be scheduled.
    const canWriteNodes = writes === 'working' || current !== undefined || progress === 'failed';
    const canSwitch =
      progress === 'complete' || progress === 'partial' || writes === 'assumed' || (isUrgent && canWriteNodes);
    const placement = canSwitch ? desired : current;
    const isEnforced = areAllNodesKnown && placement !== undefined && !hasStaleNode;
    return { placement, mustWait: needsResource && !canSwitch, isEnforced };
  }

  /** A bridge NAD can be on another bridge than the configured one. */
  #getNodeNetwork(nad: Nad | undefined): NodeNetwork {
    const network = toNodeNetwork(this.#input.rules.network);
    const bridge = nad?.link.kind === network.type ? nad.link.bridge : undefined;
    return bridge === undefined ? network : { ...network, name: bridge };
  }
}
