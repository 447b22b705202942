// Placement restricts a NAD's VMs to the nodes that carry its network. The NAD names an extended resource, KubeVirt
// requests that resource for each VM, and only the eligible nodes advertise it.
import { createHash } from 'node:crypto';
import { isApicName } from './dn.ts';
import { parseJsonObject } from './json.ts';
import { KEY, type StringMap } from './nad.ts';
import { EMPTY_LIST } from './order.ts';

/** The prefix of every resource name that the daemon advertises. */
export const PLACEMENT_PREFIX = 'aci.attachmentmonitor/on-';

/** The prefix of the resource name with which a node advertises a bridge. */
export const BRIDGE_PREFIX = 'bridge.network.kubevirt.io/';

export interface PlacementSpec {
  /** The AAEPs whose nodes may run the NAD's VMs, sorted. */
  aaeps: readonly string[];
  /** With `bridge_resource`: the bridge that a node must advertise as well. */
  bridge?: string | undefined;
  /** Set for a contested NAD. Otherwise the nodes of unknown and unmonitored AAEPs are eligible too. */
  isExclusive?: boolean | undefined;
  /** Yields another resource name, for when an ineligible node advertises the first and rejects writes. */
  revision?: number | undefined;
}

export interface Placement extends PlacementSpec {
  /** The resource name. It depends only on the `PlacementSpec`, so its meaning never changes. */
  resource: string;
  /** The value of the NAD annotation `aci-placement`. It stores the `PlacementSpec`, which `resource` only hashes. */
  record: string;
}

export const isPlacementResource = (name: string | undefined): name is string =>
  name?.startsWith(PLACEMENT_PREFIX) === true;

/** Kubernetes allows 63 characters after the slash, and the prefix and the hash take 16. */
const MAX_READABLE_LENGTH = 47;

const formatRecord = ({ aaeps, bridge, isExclusive, revision }: PlacementSpec): string =>
  JSON.stringify({ aaeps, bridge, exclusive: isExclusive || undefined, revision: revision || undefined });

export function createPlacement(aaepNames: readonly string[], options: Omit<PlacementSpec, 'aaeps'> = {}): Placement {
  const { bridge, isExclusive = false, revision = 0 } = options;
  const aaeps = [...new Set(aaepNames)].sort();
  const record = formatRecord({ aaeps, bridge, isExclusive, revision });
  const hash = createHash('sha256').update(record).digest('hex').slice(0, 12);
  const readable = aaeps
    .join('-')
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, '-')
    .slice(0, MAX_READABLE_LENGTH);
  return { aaeps, bridge, isExclusive, revision, record, resource: `${PLACEMENT_PREFIX}${readable}-${hash}` };
}

export function parsePlacement(record: string | undefined): Placement | undefined {
  const { aaeps, bridge, exclusive, revision } = parseJsonObject(record) ?? {};
  const isName = (name: unknown): name is string => typeof name === 'string' && isApicName(name);
  if (!Array.isArray(aaeps) || !aaeps.every(isName)) return undefined;
  return createPlacement(aaeps, {
    bridge: typeof bridge === 'string' ? bridge : undefined,
    isExclusive: exclusive === true,
    revision: typeof revision === 'number' ? revision : 0,
  });
}

/** Whether `placement` admits the nodes on `aaep`, which is `undefined` if unknown. No placement admits every node. */
export function isAaepAdmitted(
  placement: PlacementSpec | undefined,
  aaep: string | undefined,
  monitoredAaeps: readonly string[],
): boolean {
  if (!placement || (aaep !== undefined && placement.aaeps.includes(aaep))) return true;
  return !placement.isExclusive && (aaep === undefined || !monitoredAaeps.includes(aaep));
}

/** The maximum number of records in `aci-previous-placements`. */
export const MAX_PREVIOUS_PLACEMENTS = 16;

/** Formats the value of `aci-previous-placements`, which has one record per line. */
export const formatPlacementList = (placements: readonly Placement[]): string | undefined =>
  placements.map(({ record }) => record).join('\n') || undefined;

/** Thousands of NADs share a few placements, and building one computes a hash. */
export class PlacementCache {
  readonly #byRecord = new Map<string | undefined, Placement | undefined>();

  readonly parse = (record: string | undefined): Placement | undefined =>
    this.#byRecord.getOrInsertComputed(record, parsePlacement);

  parseList(records: string | undefined): readonly Placement[] {
    return records?.split('\n', MAX_PREVIOUS_PLACEMENTS).flatMap((record) => this.parse(record) ?? []) ?? EMPTY_LIST;
  }

  create(spec: PlacementSpec): Placement {
    return this.parse(formatRecord(spec)) ?? createPlacement(spec.aaeps, spec);
  }
}

/** Returns a NAD's placement. Annotations are editable, so the record is valid only if it yields the NAD's resource name. */
export function getNadPlacement(
  { annotations }: { annotations: StringMap },
  parse: typeof parsePlacement = parsePlacement,
): Placement | undefined {
  const resource = annotations[KEY.resourceName];
  const placement = isPlacementResource(resource) ? parse(annotations[KEY.placement]) : undefined;
  return placement?.resource === resource ? placement : undefined;
}
