// Computes the resources and the AAEP annotation that each node should have. It requires no data from APIC.
import { hasFencedResource } from '../../model/fence.ts';
import { getMonitoredAaeps, type MonitorState } from '../../model/monitor.ts';
import { isManaged, KEY, type Nad } from '../../model/nad.ts';
import { isPlacementResource, type Placement, PlacementCache } from '../../model/placement.ts';
import { type NodeChange, type RackNode, resolveNodeAaep } from '../../model/racks.ts';
import { NodesByAaep } from './nodes.ts';

export interface NodeChangeInput {
  monitor: MonitorState;
  nodes: readonly RackNode[];
  /** Every NAD in the cluster, managed or not. */
  nads: ReadonlyMap<string, Nad>;
  /** The placements that a plan requires on the nodes, which no NAD may reference yet. Omitted if there is no plan. */
  desired?: Iterable<Placement>;
}

/** Maps each resource that a NAD references to its placement, or to `undefined` if no NAD has a valid record of it. */
function indexReferencedResources(nads: Iterable<Nad>): Map<string, Placement | undefined> {
  const cache = new PlacementCache();
  const referenced = new Map<string, Placement | undefined>();
  for (const nad of nads) {
    for (const previous of cache.parseList(nad.annotations[KEY.previousPlacements]))
      referenced.set(previous.resource, previous);
    // A fenced localnet needs its former resource again when the fence is lifted.
    const resource = nad.annotations[hasFencedResource(nad) ? KEY.formerResource : KEY.resourceName];
    if (!isPlacementResource(resource) || referenced.get(resource)) continue;
    const placement = cache.parse(nad.annotations[KEY.placement]);
    referenced.set(resource, placement?.resource === resource ? placement : undefined);
  }
  return referenced;
}

/** Whether `node` should advertise `resource`. `placement` is undefined if no NAD has a valid record of it. */
type ResourceTest = (node: RackNode, resource: string, placement: Placement | undefined) => boolean;

function createResourceTest(monitor: MonitorState, nodes: readonly RackNode[]): ResourceTest {
  const nodesByAaep = new NodesByAaep(nodes, monitor);
  const isMonitorUsable = monitor.kind === 'present' && monitor.aaeps.length > 0 && monitor.nodes !== 'unreadable';
  return (node, resource, placement) => {
    if (placement && isMonitorUsable) return nodesByAaep.isEligible(node, placement);
    // Without the monitor, a node that a rule selected appears unknown, and every AAEP appears unmonitored.
    const aaep = resolveNodeAaep(monitor, node)?.aaep;
    const isDecidable = placement && aaep !== undefined && (placement.isExclusive || placement.aaeps.includes(aaep));
    return isDecidable ? nodesByAaep.isEligible(node, placement) : node.resources.has(resource);
  };
}

/** Selects the resources that belong on some node, each with its placement if that is known. */
function selectResources({ monitor, nodes, nads, desired }: NodeChangeInput): Map<string, Placement | undefined> {
  const isPaused = monitor.kind === 'present' && monitor.paused;
  const referenced = indexReferencedResources(nads.values());
  const resources = new Map<string, Placement | undefined>();
  // Any tenant can write a NAD that references any resource, so a reference only retains an advertised resource.
  // Without a plan, an unreferenced resource may be one that a NAD is about to reference.
  for (const resource of nodes.flatMap((node) => [...node.resources.keys()]))
    if (referenced.has(resource) || !desired) resources.set(resource, referenced.get(resource));
  // While the monitor is paused, no NAD is updated to reference a new resource.
  for (const placement of desired ?? [])
    if (!isPaused || referenced.has(placement.resource)) resources.set(placement.resource, placement);
  return resources;
}

/** Computes the writes after which each node advertises exactly the required resources for which it is eligible. */
export function planNodeChanges(input: NodeChangeInput): NodeChange[] {
  const { monitor, nodes, nads } = input;
  if (nodes.length === 0) return [];
  const monitoredAaeps = getMonitoredAaeps(monitor);
  const required = [...selectResources(input)];
  const shouldAdvertise = createResourceTest(monitor, nodes);
  const hasRestrictedNad = nads.values().some((nad) => KEY.restricted in nad.labels && isManaged(nad));
  // The annotation lets a restarted daemon keep the resources, and a fence that an unmonitored AAEP causes.
  const needsAnnotation = ({ annotatedAaep, cabledAaep = '' }: RackNode): boolean =>
    required.length > 0 ||
    (hasRestrictedNad && !monitoredAaeps.includes(cabledAaep)) ||
    (annotatedAaep !== undefined && monitoredAaeps.length > 1);
  return nodes.flatMap((node) => {
    const { name, uid, resources, annotatedAaep, cabledAaep } = node;
    const expected = new Set(required.filter((entry) => shouldAdvertise(node, ...entry)).map(([resource]) => resource));
    const add = [...expected].filter((resource) => !resources.get(resource)).sort();
    const remove = [...resources.keys()].filter((resource) => !expected.has(resource)).sort();
    const aaep = needsAnnotation(node) ? cabledAaep : undefined;
    return add.length + remove.length > 0 || aaep !== annotatedAaep ? [{ name, uid, add, remove, aaep }] : [];
  });
}
