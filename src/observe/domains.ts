import type { ProjectedApicObject } from '../catalog/entry.ts';
import { AAEP_DOMAIN, DOMAIN_POOL, POOL, POOL_DOMAIN, VLAN_BLOCK } from '../catalog/fabric.ts';
import { parseAaepDn } from '../model/dn.ts';
import { parseEncapVlan } from '../model/fabric.ts';
import type { Domains, VlanBlock, VlanPool } from '../model/observation/fabric.ts';
import { mapBounded } from '../runtime/async.ts';
import { type ApicObjects, getParentDn } from './apic-objects.ts';
import { AbsentError, type FabricSource, type ReadOptions } from './source.ts';

const DOMAIN_READ_CONCURRENCY = 4;

/** Parses the VLAN range from the DN of an `fvnsEncapBlk`. */
export function parseBlockRange(dn: string): { from: number; to: number } | undefined {
  const [from, to] = /\/from-\[([^\]]+)\]-to-\[([^\]]+)\]$/.exec(dn)?.slice(1).map(parseEncapVlan) ?? [];
  return from && to ? { from, to } : undefined;
}

function toPool(objects: ApicObjects, { dn, name }: ProjectedApicObject<typeof POOL>): VlanPool {
  const blocks = objects.listChildren(dn, VLAN_BLOCK).flatMap((block): VlanBlock[] => {
    const range = parseBlockRange(block.dn);
    const mode = block.allocMode || 'inherit';
    const isStatic = mode === 'inherit' ? dn.endsWith('-static') : mode === 'static';
    return range ? [{ ...range, isStatic, isInternal: block.role === 'internal' }] : [];
  });
  return { name: name ?? dn, blocks: blocks.sort((a, b) => a.from - b.from) };
}

export interface DomainOptions extends ReadOptions {
  /** Selects the domains whose pool is resolved with a separate request if necessary. Defaults to all domains. */
  selectDomains?: (domainsOfAaep: Domains['domainsOfAaep']) => Promise<string[]>;
}

/** Reads every AAEP's domains and every domain's pool in one request, whose response size is independent of the EPG count. */
export async function readDomains(
  fabric: FabricSource,
  { selectDomains, ...options }: DomainOptions = {},
): Promise<Domains> {
  const subtreeOptions = { ...options, depth: 'full', ancestorClasses: [POOL] } as const;
  const objects = await fabric
    .readSubtree('uni/infra', [AAEP_DOMAIN, POOL_DOMAIN, VLAN_BLOCK], subtreeOptions)
    .catch((error: unknown) => {
      // An export has no relations from a pool back to its domains.
      if (!(error instanceof AbsentError)) throw error;
      return fabric.readSubtree('uni/infra', [AAEP_DOMAIN, VLAN_BLOCK], subtreeOptions);
    });
  const relations = objects.listByClass(AAEP_DOMAIN).filter((relation) => parseAaepDn(getParentDn(relation)));
  const pools = new Map(objects.listByClass(POOL).map((pool) => [pool.dn, toPool(objects, pool)]));
  if (relations.length === 0 && pools.size === 0)
    throw new AbsentError('No domain and no VLAN pool is visible to this APIC user');
  const domainsOfAaep = new Map(
    [...Map.groupBy(relations, getParentDn)].map(([dn, aaepRelations]) => [
      parseAaepDn(dn) ?? '',
      aaepRelations.flatMap(({ tDn }) => tDn ?? []),
    ]),
  );
  const poolOfDomain = new Map<string, VlanPool | null>();
  // A role can hide an entire class, so a pool counts as empty only if the blocks of some other pool are visible.
  if (![...pools.values()].some(({ blocks }) => blocks.length > 0)) return { domainsOfAaep, poolOfDomain };
  for (const [dn, pool] of pools)
    for (const { tDn = '' } of objects.listChildren(dn, POOL_DOMAIN)) poolOfDomain.set(tDn, pool);

  // If no pool references a domain, only reading the domain distinguishes "no pool" from "pool not visible".
  const domains = new Set(selectDomains ? await selectDomains(domainsOfAaep) : [...domainsOfAaep.values()].flat());
  const unresolvedDomains = [...domains.difference(poolOfDomain)];
  await mapBounded(unresolvedDomains, DOMAIN_READ_CONCURRENCY, async (dn) => {
    const domainObjects = await fabric.readSubtree(dn, [DOMAIN_POOL], { depth: 'children', signal: options.signal });
    const relation = domainObjects.listChildren(dn, DOMAIN_POOL).find(({ state }) => state !== 'missing-target');
    const pool = relation ? pools.get(relation.tDn ?? '') : domainObjects.has(dn) ? null : undefined;
    if (pool !== undefined) poolOfDomain.set(dn, pool);
  });
  return { domainsOfAaep, poolOfDomain };
}
