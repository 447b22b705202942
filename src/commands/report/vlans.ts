import { isDangling, parseEncapVlan } from '../../model/fabric.ts';
import { getObservedNads } from '../../model/observation/cluster.ts';
import type { Domains, VlanBlock } from '../../model/observation/fabric.ts';
import { compareText } from '../../model/order.ts';
import { isReadFailure, getReadValue } from '../../model/read.ts';
import { listNadVlanUses, listNodeVlanUses, listVlansInRange, type VlanUse } from '../../model/vlan-use.ts';
import type { ReportObservation } from './observation.ts';
import { type AaepVlans, toSentence, createEpgLink, type VlanCell } from './view.ts';

/** Returns undefined if one of the AAEP's pools is not visible, or if it has no visible domain: a role can hide domains too. */
function listVlanBlocks({ domainsOfAaep, poolOfDomain }: Domains, aaep: string): VlanBlock[] | undefined {
  const pools = domainsOfAaep.get(aaep)?.map((domain) => poolOfDomain.get(domain)) ?? [undefined];
  return pools.includes(undefined) ? undefined : [...new Set(pools)].flatMap((pool) => pool?.blocks ?? []);
}

const expandBlocks = (blocks: VlanBlock[]): Set<number> =>
  new Set(blocks.flatMap(({ from, to }) => listVlansInRange(from, to)).sort((a, b) => a - b));

/** Groups the fabric's and the cluster's uses by VLAN. A use applies to every AAEP, because any two AAEPs may share a leaf. */
function groupUsesByVlan({
  configuration,
  nads,
  nodeStates,
  endpoints,
  vlanUses,
}: ReportObservation): Map<number, VlanUse[]> {
  const rules = getReadValue(configuration)?.rules;
  const learnedEndpoints = [...(getReadValue(endpoints)?.values() ?? [])].flat();
  const uses = [
    ...(getReadValue(vlanUses)?.uses ?? []),
    { vlan: 1, description: "the switches' default VLAN" },
    ...(rules ? listNadVlanUses(getObservedNads(nads), rules.network) : []),
    ...listNodeVlanUses(getReadValue(nodeStates) ?? new Map()),
    ...learnedEndpoints.flatMap(({ vlan, mac }) => (vlan ? { vlan, description: `the workload with ${mac}` } : [])),
    ...(rules?.kubeapiVlan ? [{ vlan: rules.kubeapiVlan, description: 'the cluster itself (kubeapi_vlan)' }] : []),
  ];
  return Map.groupBy(uses, ({ vlan }) => vlan);
}

export function buildVlanMaps(observation: ReportObservation): AaepVlans[] {
  const { fabric, domains, nads, nodeStates, endpoints, vlanUses } = observation;
  const published = new Set(getObservedNads(nads).map(({ owner }) => owner?.epg));
  const usesByVlan = groupUsesByVlan(observation);
  // All AAEPs share these lists, since a VLAN can have thousands of static paths.
  const ownersByVlan = new Map(
    usesByVlan
      .entries()
      .map(([vlan, uses]) => [vlan, uses.map(({ description }) => ({ label: description, anchor: '' }))]),
  );
  const readFailure = [domains, vlanUses, nads, endpoints, ...(nodeStates.state === 'absent' ? [] : [nodeStates])].find(
    (read) => read.state !== 'ok',
  );
  const visibleAaeps = [...(getReadValue(fabric)?.aaeps ?? [])].flatMap(([name, view]) =>
    view.isVisible ? { name, ...view } : [],
  );
  return visibleAaeps
    .sort((a, b) => compareText(a.name, b.name))
    .map(({ name, bindings }) => {
      const blocks = isReadFailure(domains) ? undefined : listVlanBlocks(domains.value, name);
      const pool = blocks && expandBlocks(blocks);
      const bindingsByVlan = Map.groupBy(bindings, ({ encap }) => parseEncapVlan(encap));
      const cells = listVlansInRange(1, 4094).flatMap((vlan): VlanCell | [] => {
        const epgs = [
          ...new Set(bindingsByVlan.get(vlan)?.flatMap((binding) => (isDangling(binding) ? [] : binding.epg))),
        ];
        const owners = pool?.has(vlan) && ownersByVlan.get(vlan);
        if (epgs.length === 0) return owners ? { vlan, use: 'held', owners } : [];
        const boundUse = isReadFailure(nads) || epgs.some((epg) => published.has(epg)) ? 'used' : 'other';
        const use = epgs.length > 1 ? 'conflict' : pool?.has(vlan) === false ? 'outside' : boundUse;
        return { vlan, use, owners: epgs.map(createEpgLink) };
      });
      const unknownCause = readFailure
        ? toSentence(readFailure.cause)
        : pool
          ? undefined
          : 'Its VLAN pool is not visible in APIC.';
      // APIC allocates the VLANs of dynamic blocks to port groups, and does not allow those of internal blocks on leaf ports.
      const usable =
        blocks && !unknownCause
          ? expandBlocks(blocks.filter((block) => block.isStatic && !block.isInternal))
          : undefined;
      const free = usable && [...usable.difference(usesByVlan)];
      return { name, cells, pool: pool && [...pool], free, unknownCause };
    });
}
