import type { ProjectedApicObject } from '../catalog/entry.ts';
import { ENDPOINT, ENDPOINT_ADDRESS, ENDPOINT_PATH } from '../catalog/fabric.ts';
import { parseEncapVlan } from '../model/fabric.ts';
import type { Endpoint } from '../model/observation/fabric.ts';
import { type ApicObjects, getParentDn } from './apic-objects.ts';
import { MAX_FILTER_VALUES } from './live-fabric.ts';
import type { ObservationReader } from './observation-reader.ts';
import type { FabricSource } from './source.ts';

const sortUnique = (values: (string | undefined)[]): string[] =>
  [...new Set(values.flatMap((value) => value || []))].sort();

/** An `lcC` of only `vmm` means that vCenter reports the endpoint but no leaf has learned it. */
const isLearned = ({ lcC }: { lcC?: string }): boolean => lcC !== 'vmm';

function toEndpoint(objects: ApicObjects, endpoint: ProjectedApicObject<typeof ENDPOINT>): Endpoint {
  const { dn, mac = '', encap = '', fabricPathDn } = endpoint;
  const ports = objects.listChildren(dn, ENDPOINT_PATH).filter(isLearned);
  return {
    mac: mac.toLowerCase(),
    epg: getParentDn(endpoint),
    vlan: parseEncapVlan(encap),
    paths: sortUnique(ports.length > 0 ? ports.map(({ tDn }) => tDn) : [fabricPathDn]),
    addresses: sortUnique(objects.listChildren(dn, ENDPOINT_ADDRESS).map(({ addr }) => addr)),
  };
}

/** Reads the `fvCEp` objects of `macs`, with their children. A fabric can have 100,000 other endpoints. */
export function readEndpointObjects(fabric: FabricSource, macs: Iterable<string>): Promise<ApicObjects> {
  const requestedMacs = new Set([...macs].map((mac) => mac.toUpperCase()));
  // Large sets are filtered by OUI (the first three bytes), which most VMs of a cluster share and vSphere VMs do not have.
  const where =
    requestedMacs.size > MAX_FILTER_VALUES
      ? { property: 'dn', values: [...requestedMacs].map((mac) => `/cep-${mac.slice(0, 8)}`), isSubstring: true }
      : { property: 'mac', values: [...requestedMacs] };
  const isRequested = ({ mac = '' }): boolean => requestedMacs.has(mac.toUpperCase());
  return fabric.read(ENDPOINT, { children: [ENDPOINT_PATH, ENDPOINT_ADDRESS], where, predicate: isRequested });
}

async function findMacsByAddress(fabric: FabricSource, address: string): Promise<string[]> {
  const objects = await fabric.read(ENDPOINT_ADDRESS, { where: { property: 'addr', values: [address] } });
  const matches = objects.listByClass(ENDPOINT_ADDRESS).filter(({ addr }) => addr === address);
  return matches.flatMap(({ dn }) => /\/cep-([^/]+)\/ip-/.exec(dn)?.[1]?.toLowerCase() ?? []);
}

export async function readEndpoints(reader: ObservationReader): Promise<ReadonlyMap<string, readonly Endpoint[]>> {
  const { address } = reader.scope;
  const macs = new Set(
    address
      ? await findMacsByAddress(await reader.source.getFabric(), address)
      : (await reader.listWorkloads()).flatMap(({ nics }) => nics.flatMap(({ nad, mac }) => (nad && mac) || [])),
  );
  if (macs.size === 0) return new Map();
  const objects = await readEndpointObjects(await reader.source.getFabric(), macs);
  const learned = objects
    .listByClass(ENDPOINT)
    .filter((endpoint) => isLearned(endpoint) && macs.has(endpoint.mac?.toLowerCase() ?? ''));
  return Map.groupBy(
    learned.map((endpoint) => toEndpoint(objects, endpoint)),
    ({ mac }) => mac,
  );
}
