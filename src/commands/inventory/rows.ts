import { findInterfaceLocation } from '../../checks/endpoints.ts';
import { prefixFailureCause } from '../../model/read-failure.ts';
import { getNadVlan } from '../../model/nad-vlan.ts';
import { isManaged } from '../../model/nad.ts';
import { findNad } from '../../model/observation/cluster.ts';
import { isLive, MAX_NICS, formatWorkloadRef, type Workload } from '../../model/observation/workload.ts';
import { isReadFailure, type ReadFailure } from '../../model/read.ts';
import { requireWorkloads } from '../../observe/namespace.ts';
import { observeParts } from '../../observe/observe.ts';
import type { ObservationSource } from '../../observe/source.ts';
import { formatList } from '../../model/list.ts';
import { RejectedError, TransientError } from '../../runtime/errors.ts';

/** A workload's interface on a managed NAD. */
export interface InventoryRow {
  namespace: string;
  kind: Workload['kind'];
  name: string;
  interface: string;
  node: string | null;
  mac: string | null;
  addresses: readonly string[];
  /** `namespace/name`. */
  nad: string;
  /** A DN. */
  epg: string;
  vlan: number | null;
  /** The DNs of the leaf ports on which the fabric has learned the MAC address; `null` if that is unknown. */
  paths: string[] | null;
}

export interface Inventory {
  interfaces: InventoryRow[];
  /** The reasons for missing data. Each `cause` is a complete message. */
  readFailures: ReadFailure[];
}

/** Reads the inventory of `namespace`, or of all namespaces if it is undefined. */
export async function readInventory(source: ObservationSource, namespace?: string): Promise<Inventory> {
  const { workloads, nads, endpoints } = await observeParts(source, ['workloads', 'nads', 'endpoints'], { namespace });
  const { items, denied } = requireWorkloads(workloads, namespace);
  const liveWorkloads = items.filter(isLive);
  const interfaces: InventoryRow[] = [];
  const nadReadFailures = new Set<ReadFailure>();
  for (const { namespace, kind, name, node = null, nics } of liveWorkloads) {
    for (const nic of nics) {
      const read = nic.nad ? findNad(nads, nic.nad) : undefined;
      if (read && isReadFailure(read)) nadReadFailures.add(read);
      else if (read?.value && isManaged(read.value)) {
        const [{ key: nad, owner }, vlan] = [read.value, getNadVlan(read.value) ?? null];
        const { addresses, paths } = findInterfaceLocation(endpoints, nic, owner.epg);
        const [mac, epg] = [nic.mac ?? null, owner.epg];
        interfaces.push({ namespace, kind, name, interface: nic.name, node, mac, addresses, nad, epg, vlan, paths });
      }
    }
  }
  const [firstFailure] = nadReadFailures;
  // An empty list would be mistaken for a successful result.
  if (firstFailure && interfaces.length === 0)
    throw new (firstFailure.state === 'failed' ? TransientError : RejectedError)(
      `No NAD can be read: ${firstFailure.cause}`,
    );

  const truncatedWorkloads = liveWorkloads
    .filter(({ omittedNicCount }) => omittedNicCount > 0)
    .map((workload) => `${formatWorkloadRef(workload)} in ${workload.namespace}`);
  const readFailures = [
    ...[...denied].map(([plural, read]) =>
      prefixFailureCause(`Some workloads may be omitted, since you do not have permission to list ${plural}`, read),
    ),
    ...[...nadReadFailures].map((read) => prefixFailureCause('Some interfaces are omitted', read)),
  ];
  if (isReadFailure(endpoints) && interfaces.some(({ mac }) => mac))
    readFailures.push(prefixFailureCause('The leaf ports are omitted', endpoints));
  if (truncatedWorkloads.length > 0)
    readFailures.push(
      prefixFailureCause(`Only the first ${MAX_NICS} interfaces are counted`, {
        state: 'absent',
        cause: formatList(truncatedWorkloads),
      }),
    );
  return { interfaces, readFailures };
}
