// Computes what the NADs and the fabric require of every node's trunk.
import { getNodeRequirements, toNodeNetwork } from '../../../checks/node/evaluate.ts';
import { parseVlan } from '../../../model/fabric.ts';
import type { MonitorState } from '../../../model/monitor.ts';
import { isManaged, type Nad } from '../../../model/nad.ts';
import type { Domains } from '../../../model/observation/fabric.ts';
import { resolveEpgOptions } from '../../../model/option-rules.ts';
import { DEFAULT_MTU } from '../../../model/options.ts';
import type { Rules } from '../../../model/settings.ts';
import { listNadVlanUses, listVlansInRange, type VlanUse } from '../../../model/vlan-use.ts';
import { indexNadsByDevice } from './nad-devices.ts';
import { SkipNodeError } from './skip-node-error.ts';

export interface TrunkInputs {
  rules: Rules;
  monitor: MonitorState;
  domains: Domains;
  nads: readonly Nad[];
  infraVlans: readonly number[];
}

/** What the NADs require of every node. */
export interface TrunkRequirements {
  vlans: number[];
  mtu: number;
  /** The names of all bridges that NADs attach to. */
  bridges: ReadonlySet<string>;
  /** The VLANs of the unmanaged NADs on the configured network, including those in `vlanTrunk`. */
  unmanagedUses: VlanUse[];
  /** The key of a NAD without a VLAN on the configured network. */
  untaggedNad: string | undefined;
  /** The key of a NAD that uses each interface directly, by interface name. */
  nadByDevice: ReadonlyMap<string, string>;
}

/** Any tenant may write a NAD, so neither a NAD's own MTU nor its `vlanTrunk` affects the node configuration. */
export function computeTrunkRequirements({ rules: { network }, monitor, nads }: TrunkInputs): TrunkRequirements {
  const { type, name } = toNodeNetwork(network);
  const [nadRequirements, managed] = [nads.flatMap((nad) => getNodeRequirements(nad) ?? []), nads.filter(isManaged)];
  const networkNads = nads.filter(
    (nad) => getNodeRequirements(nad)?.type === type && getNodeRequirements(nad)?.name === name,
  );
  const networkVlans = networkNads.flatMap((nad) => parseVlan(`${getNodeRequirements(nad)?.vlan}`) ?? []);
  const spec = monitor.kind === 'present' ? monitor : {};
  const options = [network.options, ...managed.map(({ owner }) => resolveEpgOptions(spec, network, owner.epg).options)];
  return {
    vlans: [...new Set([...networkVlans, ...listNadVlanUses(managed, network).map(({ vlan }) => vlan)])],
    mtu: options.reduce((maxMtu, { mtu }) => Math.max(maxMtu, Number(mtu) || 0), DEFAULT_MTU),
    bridges: new Set(
      nadRequirements.flatMap((requirements) => (requirements.type === 'bridge' ? requirements.name : [])),
    ),
    unmanagedUses: listNadVlanUses(networkNads, network).filter(({ isUnmanaged }) => isUnmanaged),
    untaggedNad: networkNads.find((nad) => getNodeRequirements(nad)?.vlan === undefined)?.key,
    nadByDevice: indexNadsByDevice(nads),
  };
}

/** Every VLAN that an EPG on `aaep` has or can be allocated, so that later bindings need no change on the nodes. */
export function computeTrunkVlans(
  { domains, infraVlans, rules }: TrunkInputs,
  requirements: TrunkRequirements,
  aaep: string,
): number[] {
  const physicalDomains = domains.domainsOfAaep.get(aaep)?.filter((dn) => dn.startsWith('uni/phys-')) ?? [];
  const domainWithoutPool = physicalDomains.find((dn) => !domains.poolOfDomain.has(dn));
  if (domainWithoutPool)
    throw new SkipNodeError(`The VLAN pool of ${domainWithoutPool}, a domain of AAEP ${aaep}, is not visible in APIC.`);
  const vlans = new Set(requirements.vlans);
  for (const { from, to, isStatic, isInternal } of physicalDomains.flatMap(
    (dn) => domains.poolOfDomain.get(dn)?.blocks ?? [],
  ))
    if (isStatic && !isInternal) for (const vlan of listVlansInRange(from, to)) vlans.add(vlan);
  for (const vlan of [...infraVlans, rules.kubeapiVlan ?? 0]) vlans.delete(vlan);
  if (vlans.size === 0)
    throw new SkipNodeError(`AAEP ${aaep} has no physical domain with static VLANs, and no NAD has a VLAN.`);
  return [...vlans].sort((a, b) => a - b);
}
