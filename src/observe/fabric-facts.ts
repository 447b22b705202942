import type { ApicClass, ProjectedApicObject } from '../catalog/entry.ts';
import {
  BRIDGE_DOMAIN,
  CAUSE_IN_DESCRIPTION,
  CAUSES_IN_CHANGE_SET,
  EPG,
  EPG_BRIDGE_DOMAIN,
  EPG_DOMAIN,
  FAULT,
  SUBNET,
} from '../catalog/fabric.ts';
import type { Domains, EpgFacts, FabricFacts, LeafFault } from '../model/observation/fabric.ts';
import { getReadValue } from '../model/read.ts';
import { awaitAllThenThrow } from '../runtime/async.ts';
import { ApicObjects, type FlatObject } from './apic-objects.ts';
import { readDomains } from './domains.ts';
import { MAX_FILTER_VALUES } from './live-fabric.ts';
import { tryRead, type ClassReadOptions, type FabricSource } from './source.ts';

type EpgFactsByDn = ReadonlyMap<string, EpgFacts>;

/** Filters by exact DN, or by tenant prefix if `isByTenant` is set. */
const buildDnFilter = (
  dns: readonly string[],
  isByTenant: boolean,
): { property: string; values: string[]; isSubstring: boolean } => ({
  property: 'dn',
  values: dns.map((dn) => (isByTenant ? `${dn.split('/', 2).join('/')}/` : dn)),
  isSubstring: isByTenant,
});

const listGateways = (objects: ApicObjects, dn: string): string[] =>
  objects.listChildren(dn, SUBNET).flatMap((subnet) => /\/subnet-\[(.+)\]$/.exec(subnet.dn)?.[1] ?? []);

function toEpgFacts(objects: ApicObjects, { dn, shutdown, pcEnfPref }: ProjectedApicObject<typeof EPG>): EpgFacts {
  const [relation] = objects.listChildren(dn, EPG_BRIDGE_DOMAIN);
  const { tDn, state, stateQual, tnFvBDName = '' } = relation ?? {};
  // APIC falls back to the bridge domain `default` of the tenant `common` if the named one does not exist.
  const isMissing =
    state === 'missing-target' || (stateQual === 'default-target' && !['', 'default'].includes(tnFvBDName));
  return {
    isShutDown: shutdown === 'yes',
    isIsolated: pcEnfPref === 'enforced',
    domains: objects
      .listChildren(dn, EPG_DOMAIN)
      .flatMap((domainRelation) =>
        domainRelation.tDn && domainRelation.state !== 'missing-target' ? domainRelation.tDn : [],
      ),
    bridgeDomain: (!isMissing && tDn) || undefined,
    ...(isMissing && { missingBridgeDomain: tnFvBDName }),
    subnets: listGateways(objects, dn),
  };
}

/** From this EPG count, the traffic that `readEpgsByClass` saves outweighs its additional requests. */
const SPLIT_READ_MIN_EPGS = 500;

/** Reads only the names, plus the full objects of the few in a non-default state: less than half the traffic of full EPG subtrees. */
async function readEpgsByClass(
  fabric: FabricSource,
  where: ClassReadOptions<ApicClass>['where'],
  signal?: AbortSignal,
): Promise<ApicObjects> {
  const readFlatObjects = async (entry: ApicClass, options: ClassReadOptions<ApicClass>): Promise<FlatObject[]> =>
    (await fabric.read(entry, { ...options, signal }))
      .listByClass(entry)
      .map((attributes) => ({ cls: entry.cls, attributes }));
  const buildEqualsFilter = (property: string, value: string): ClassReadOptions<ApicClass> => ({
    where: { property, values: [value] },
  });
  const parts = await awaitAllThenThrow([
    readFlatObjects(EPG, buildEqualsFilter('shutdown', 'yes')),
    readFlatObjects(EPG, buildEqualsFilter('pcEnfPref', 'enforced')),
    readFlatObjects(EPG_DOMAIN, buildEqualsFilter('state', 'missing-target')),
    readFlatObjects(EPG_BRIDGE_DOMAIN, { where }),
    ...[EPG, EPG_DOMAIN, SUBNET].map((entry) => readFlatObjects(entry, { where, namesOnly: true })),
  ]);
  // `ApicObjects` keeps the first of two objects with the same DN, which is the one with all properties.
  return new ApicObjects(parts.flat());
}

export async function readEpgFacts(
  fabric: FabricSource,
  dns: readonly string[],
  signal?: AbortSignal,
): Promise<EpgFactsByDn> {
  const requestedDns = new Set(dns);
  const isRequested = ({ dn }: ProjectedApicObject): boolean => requestedDns.has(dn);
  const where = buildDnFilter(dns, requestedDns.size > MAX_FILTER_VALUES);
  const objects = await (requestedDns.size >= SPLIT_READ_MIN_EPGS
    ? readEpgsByClass(fabric, where, signal)
    : fabric.read(EPG, { children: [EPG_DOMAIN, EPG_BRIDGE_DOMAIN, SUBNET], where, predicate: isRequested, signal }));
  return new Map(
    objects
      .listByClass(EPG)
      .filter(isRequested)
      .map((epg) => [epg.dn, toEpgFacts(objects, epg)]),
  );
}

/** Reads the gateways of the bridge domains of `epgs`. Reading only subnets could not distinguish "not visible" from "no subnets". */
export async function readBridgeDomains(
  fabric: FabricSource,
  epgs: readonly string[],
  getEpgFacts: () => Promise<EpgFactsByDn>,
  signal?: AbortSignal,
): Promise<ReadonlyMap<string, readonly string[]>> {
  const isByTenant = epgs.length > MAX_FILTER_VALUES;
  // An EPG's bridge domain is in its own tenant, or in `common`.
  const dns = isByTenant
    ? [...epgs, 'uni/tn-common']
    : [...(await getEpgFacts()).values()].flatMap(({ bridgeDomain }) => bridgeDomain ?? []);
  const where = buildDnFilter(dns, isByTenant);
  const objects = await fabric.read(BRIDGE_DOMAIN, { children: [SUBNET], where, namesOnly: true, signal });
  return new Map(objects.listByClass(BRIDGE_DOMAIN).map(({ dn }) => [dn, listGateways(objects, dn)]));
}

type FaultObject = ProjectedApicObject<typeof FAULT>;

/** Returns undefined if the fault is cleared. Older APIC releases give the cause only in `descr`. */
export function parseActiveFault({
  severity,
  lc,
  changeSet,
  descr,
}: FaultObject): Pick<LeafFault, 'causes' | 'message'> | undefined {
  if (severity === 'cleared' || lc === 'retaining') return undefined;
  const [, describedCause, message] = CAUSE_IN_DESCRIPTION.exec(descr ?? '') ?? [];
  const causes = (CAUSES_IN_CHANGE_SET.exec(changeSet ?? '')?.[1] ?? describedCause)?.split(',') ?? [];
  return { causes, message: message?.trim() };
}

/** Returns [] if the fault is cleared or is not about an EPG. */
function toLeafFault(object: FaultObject): (LeafFault & { epg: string })[] {
  const [, epg, leaf] = /\/uni\/epp\/fv-\[([^\]]+)\]\/node-(\d+)\//.exec(object.dn) ?? [];
  const fault = parseActiveFault(object);
  if (!epg || !leaf || !fault) return [];
  const aaep = /\/attEntitypathatt-\[([^\]]+)\]/.exec(object.dn)?.[1];
  return [{ epg, leaf, ...(aaep && { aaep }), ...fault }];
}

/** Returns the faults by EPG DN. A fault is not a child of its EPG, but its DN contains the EPG's DN. */
export async function readFaults(
  fabric: FabricSource,
  epgs: readonly string[],
  signal?: AbortSignal,
): Promise<ReadonlyMap<string, readonly LeafFault[]>> {
  const objects = await fabric.read(FAULT, { where: { property: 'dn', values: epgs, isSubstring: true }, signal });
  return Map.groupBy(objects.listByClass(FAULT).flatMap(toLeafFault), ({ epg }) => epg);
}

/** Reads everything that the daemon's checks need for `bindings`: four requests for a few, paginated reads by tenant for many. */
export async function readFabricFacts(
  fabric: FabricSource,
  bindings: readonly { aaep: string; epg: string }[],
  signal?: AbortSignal,
): Promise<FabricFacts> {
  const dns = [...new Set(bindings.map(({ epg }) => epg))];
  const facts = readEpgFacts(fabric, dns, signal);
  const listSharedDomains = async (domainsOfAaep: Domains['domainsOfAaep']): Promise<string[]> => {
    const factsByEpg = getReadValue(await tryRead(facts));
    return bindings.flatMap(
      ({ aaep, epg }) =>
        factsByEpg?.get(epg)?.domains.filter((domain) => domainsOfAaep.get(aaep)?.includes(domain)) ?? [],
    );
  };
  const [epgs, bridgeDomains, domains, faults] = await awaitAllThenThrow([
    tryRead(facts),
    tryRead(readBridgeDomains(fabric, dns, () => facts, signal)),
    tryRead(readDomains(fabric, { namesOnly: true, selectDomains: listSharedDomains, signal })),
    tryRead(readFaults(fabric, dns, signal)),
  ]);
  return { epgs, bridgeDomains, domains, faults };
}
