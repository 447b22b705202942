import { isIP } from 'node:net';
import { formatEpgLabel } from '../../../model/dn.ts';
import { formatList } from '../../../model/list.ts';
import {
  buildDefaultPortGroupName,
  type EpgsAndPortGroups,
  requirePortGroups,
  type VCenter,
} from '../../../observe/onboard/vmware.ts';

/** How a NetworkMap identifies a port group. MTV prefers `id` over `name`. */
export type PortGroupReference = { name: string; id?: string } | { id: string };

/** Returns an EPG's port group, or the reason why MTV could not resolve it. An unresolvable entry invalidates the entire map. */
export type SourceResolver = (epg: string) => PortGroupReference | string;

const formatAmbiguousName = (name: string, epgs: readonly string[]): string =>
  `The port group name ${name} matches ${formatList(epgs.map(formatEpgLabel).sort(), ' and ')}.`;

/** Fallback for when APIC cannot be read: assumes that each of `epgs` has a port group with ACI's default name. */
export function createDefaultNameResolver(epgs: readonly string[], delimiter: string): SourceResolver {
  const epgsByName = Map.groupBy(epgs, (epg) => buildDefaultPortGroupName(epg, delimiter));
  return (epg) => {
    const name = buildDefaultPortGroupName(epg, delimiter);
    if (name === undefined) return 'This is not the DN of an EPG.';
    if (name.includes('/')) return `MTV cannot resolve the name ${name}, since it contains a slash.`;
    const matchingEpgs = epgsByName.get(name) ?? [];
    return matchingEpgs.length > 1 ? formatAmbiguousName(name, matchingEpgs) : { name };
  };
}

/** A hostname and an IP address may refer to the same vCenter, as may a short name and an FQDN. */
function mayBeSameHost(a: string, b: string): boolean {
  const [first, second] = [`${a.toLowerCase()}.`, `${b.toLowerCase()}.`];
  return isIP(a) !== isIP(b) || first.startsWith(second) || second.startsWith(first);
}

const mayBeSameVCenter = (a: VCenter, b: VCenter): boolean =>
  a.hosts.length === 0 ||
  b.hosts.length === 0 ||
  a.hosts.some((host) => b.hosts.some((other) => mayBeSameHost(host, other)));

/** A lower bound on the number of vCenters among `hosts`. */
const countDistinctHosts = (hosts: readonly string[]): number =>
  hosts.filter((host, index) => !hosts.slice(0, index).some((other) => mayBeSameHost(host, other))).length || 1;

/** Resolves EPGs to the actual port groups of the VMware domain `domain`. */
export function createPortGroupResolver(
  fabric: EpgsAndPortGroups,
  domain: string,
  getVCenter: (domain: string) => VCenter,
): SourceResolver {
  const hasPortGroup = ({ epg }: { epg: string }): boolean => !fabric.epgs.get(epg)?.isMicroSegmented;
  const domainPortGroups = requirePortGroups(fabric, domain).filter(hasPortGroup);
  const [nameByEpg, portGroupsByName] = [
    new Map(domainPortGroups.map(({ epg, name }) => [epg, name])),
    Map.groupBy(domainPortGroups, ({ name }) => name),
  ];
  const vCenter = getVCenter(domain);
  const otherDomainByName = new Map(
    [...fabric.portGroups]
      .filter(([other]) => other !== domain && mayBeSameVCenter(vCenter, getVCenter(other)))
      .flatMap(([other, portGroups]) => portGroups.filter(hasPortGroup).map(({ name }) => [name, other])),
  );
  return (epg) => {
    const name = nameByEpg.get(epg);
    if (name === undefined) return `It has no port group in the VMware domain ${domain}.`;
    const matchingEpgs = portGroupsByName.get(name)?.map(({ epg }) => epg) ?? [];
    if (matchingEpgs.length > 1) return formatAmbiguousName(name, matchingEpgs);
    const ids = vCenter.listPortGroupIds(name);
    const id = ids.length === 1 ? ids[0] : undefined;
    const nameProblem = [
      name.includes('/') && 'contains a slash',
      otherDomainByName.has(name) && `is also in the VMware domain ${otherDomainByName.get(name)}`,
      ids.length > countDistinctHosts(vCenter.hosts) && 'several port groups of the domain have',
    ].find((problem) => problem !== false);
    if (!nameProblem) return { name, ...(id && { id }) };
    if (id) return { id };
    const idsText = ids.length > 0 ? `the ids ${formatList(ids)}` : 'no id';
    const idProblem = vCenter.idReadError
      ? `its id could not be read (${vCenter.idReadError})`
      : `APIC reports ${idsText} for it`;
    return `MTV cannot resolve the name ${name}, which ${nameProblem}, and ${idProblem}. Add an entry with the port group's id from vCenter, as source.id.`;
  };
}
