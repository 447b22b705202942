import { AAEP, ANNOTATION, BINDING, EPG, FIRMWARE } from '../catalog/fabric.ts';
import { parseAaepDn } from '../model/dn.ts';
import type { Binding, EpgAnnotations, Fabric, FabricReadResult } from '../model/fabric.ts';
import { getMonitoredAaeps } from '../model/monitor.ts';
import { isManaged, type ManagedNad } from '../model/nad.ts';
import { getReadValue } from '../model/read.ts';
import type { FabricPort } from '../reconcile/ports.ts';
import { awaitAllThenThrow } from '../runtime/async.ts';
import type { ApicObjects } from './apic-objects.ts';
import { FabricLoader } from './fabric-loader.ts';
import { collectAnnotations, listAnnotationKeys, toBindings } from './fabric-objects.ts';
import { listNadKeys } from './nads.ts';
import type { ObservationReader } from './observation-reader.ts';
import { AbsentError, tryRead, requireValue } from './source.ts';

/** Lists the managed NADs that were read. If `scope.workloads` is set, lists only the NADs that they reference. */
async function listManagedNads(reader: ObservationReader): Promise<ManagedNad[]> {
  const { byKey } = await reader.requirePart('nads');
  const { workloads } = reader.scope;
  return (workloads ? listNadKeys(workloads).flatMap((key) => byKey.get(key) ?? []) : [...byKey.values()]).filter(
    isManaged,
  );
}

/** Falls back to the AAEPs of the managed NADs if the user is not permitted to read the monitor. */
async function listAaepsInScope(reader: ObservationReader): Promise<readonly string[]> {
  if (reader.scope.spec?.aaeps) return reader.scope.spec.aaeps;
  const monitor = await reader.readPart('monitor');
  if (monitor.state !== 'denied') return getMonitoredAaeps(requireValue(monitor));
  const aaeps = [...new Set((await listManagedNads(reader)).map(({ owner }) => owner.aaep))];
  return aaeps.length > 0 ? aaeps : requireValue<never>(monitor);
}

async function listAllAnnotations({ source }: ObservationReader): Promise<ApicObjects> {
  const [fabric, { rules }] = await awaitAllThenThrow([source.getFabric(), source.getConfiguration()]);
  const where = { property: 'key', values: listAnnotationKeys(rules.identifier) };
  return fabric.read(ANNOTATION, { where, configOnly: true });
}

/** Performs a full list of the monitored AAEPs, and returns it with the port that a dry run uses for further reads. */
export async function openFabric(reader: ObservationReader): Promise<{ port: FabricPort; reading: FabricReadResult }> {
  const { source } = reader;
  const [fabric, { rules }, aaeps] = await awaitAllThenThrow([
    source.getFabric(),
    source.getConfiguration(),
    listAaepsInScope(reader),
  ]);
  const port = new FabricLoader(fabric, rules.identifier, () => reader.readOnce(listAllAnnotations));
  return { port, reading: await port.update(aaeps) };
}

export const readFabric = async (reader: ObservationReader): Promise<Fabric> =>
  (await reader.readOnce(openFabric)).reading.fabric;

export const listVisibleBindings = ({ aaeps }: Fabric): Binding[] =>
  [...aaeps.values()].flatMap((view) => (view.isVisible ? view.bindings : []));

/** Returns `scope.epgs`, or else the EPGs that have a binding or a NAD. Throws only if neither bindings nor NADs can be read. */
export async function listEpgsInScope(reader: ObservationReader): Promise<readonly string[]> {
  const { epgs, workloads } = reader.scope;
  if (epgs) return epgs;
  const [nads, fabric] = await Promise.all([
    tryRead(listManagedNads(reader)),
    workloads ? undefined : reader.readPart('fabric'),
  ]);
  const bindings = fabric?.state === 'ok' ? listVisibleBindings(fabric.value) : undefined;
  const owners = (bindings ? (getReadValue(nads) ?? []) : requireValue(nads)).map(({ owner }) => owner);
  return [...new Set([...(bindings ?? []), ...owners].map(({ epg }) => epg))];
}

export const extractBindings = (objects: ApicObjects): Binding[] => toBindings(objects.listByClass(BINDING));

export async function readBindings({ source, scope: { epgs } }: ObservationReader): Promise<readonly Binding[]> {
  const objects = await (await source.getFabric()).read(BINDING, { where: epgs && { property: 'tDn', values: epgs } });
  const requestedEpgs = epgs && new Set(epgs);
  return extractBindings(objects).filter(({ epg }) => requestedEpgs?.has(epg) ?? true);
}

export const extractAnnotations = (objects: ApicObjects, identifier: string): Map<string, EpgAnnotations> =>
  collectAnnotations(objects.listByClass(ANNOTATION), identifier);

export async function readAnnotations(reader: ObservationReader): Promise<ReadonlyMap<string, EpgAnnotations>> {
  const { source, scope } = reader;
  const [fabric, { rules }] = await awaitAllThenThrow([source.getFabric(), source.getConfiguration()]);
  const objects = await (scope.epgs
    ? fabric.read(EPG, { children: [ANNOTATION], where: { property: 'dn', values: scope.epgs } })
    : reader.readOnce(listAllAnnotations));
  return extractAnnotations(objects, rules.identifier);
}

export const readAllEpgs = async ({ source }: ObservationReader): Promise<readonly string[]> =>
  (await (await source.getFabric()).read(EPG, { namesOnly: true })).listByClass(EPG).map(({ dn }) => dn);

export const readAllAaeps = async ({ source }: ObservationReader): Promise<readonly string[]> =>
  (await (await source.getFabric()).read(AAEP, { namesOnly: true }))
    .listByClass(AAEP)
    .flatMap(({ dn }) => parseAaepDn(dn) ?? []);

export async function readApicVersion({ source }: ObservationReader): Promise<string> {
  const version = (await (await source.getFabric()).read(FIRMWARE)).listByClass(FIRMWARE)[0]?.version;
  if (!version) throw new AbsentError("APIC's firmware version is not visible to this user");
  return version;
}
