import { ANNOTATION, EPG, EPG_DOMAIN } from '../../catalog/fabric.ts';
import { VCENTER, VCENTER_PORT_GROUP, VMM_DOMAIN } from '../../catalog/onboard.ts';
import { parseAnnotatedEpgDn, parseEpgDn } from '../../model/dn.ts';
import { getNamespaceAnnotationKey } from '../../model/fabric.ts';
import { formatList } from '../../model/list.ts';
import { compareText } from '../../model/order.ts';
import { getReadValue } from '../../model/read.ts';
import { awaitAllThenThrow } from '../../runtime/async.ts';
import { RejectedError } from '../../runtime/errors.ts';
import { getParentDn } from '../apic-objects.ts';
import { tryRead, type FabricSource } from '../source.ts';
import { formatSuggestion } from '../messages.ts';

export const VMWARE_DOMAIN_DN_PREFIX = 'uni/vmmp-VMware/dom-';

export interface EpgSettings {
  /** A micro-segmented EPG has no port group: its VMs are in another EPG's port group and are classified by attributes. */
  isMicroSegmented: boolean;
  /** The tool that manages the EPG, according to its `annotation` property. */
  manager: 'Orchestrator' | 'Terraform' | undefined;
  /** The DNs of its domains. */
  domains: readonly string[];
}

/** An EPG of a VMware domain. */
export interface PortGroup {
  /** The EPG's DN. */
  epg: string;
  name: string;
  /** Whether its VMs can be classified into micro-segmented EPGs. */
  allowsMicroSegments: boolean;
}

/** Both fields are sorted by EPG DN. */
export interface EpgsAndPortGroups {
  /** Every visible EPG, by DN. */
  epgs: ReadonlyMap<string, EpgSettings>;
  /** By the name of the VMware domain. */
  portGroups: ReadonlyMap<string, readonly PortGroup[]>;
}

export function buildDefaultPortGroupName(dn: string, delimiter: string): string | undefined {
  const name = parseEpgDn(dn);
  return name && [name.tenant, name.app, name.epg].join(delimiter);
}

/** Decodes the three escapes that the vSphere API uses in object names: `%2f`, `%5c` and `%25`. */
export const decodeVsphereName = (name: string): string => name.replace(/%(?:2f|5c|25)/gi, decodeURIComponent);

/** Creates the error for a `name` that is not among the `visibleNames` of its `kind`. */
export function createNotVisibleError(kind: string, name: string, visibleNames: readonly string[]): RejectedError {
  const suggestion =
    visibleNames.length > 0
      ? ` Visible: ${formatList(visibleNames.toSorted(compareText))}.`
      : ' None is visible to this user.';
  return new RejectedError(
    `No ${kind} ${name} is visible in APIC.${formatSuggestion(name, visibleNames) || suggestion}`,
  );
}

export function requirePortGroups({ portGroups }: EpgsAndPortGroups, domain: string): readonly PortGroup[] {
  const domainPortGroups = portGroups.get(domain);
  if (!domainPortGroups) throw createNotVisibleError('VMware domain', domain, [...portGroups.keys()]);
  return domainPortGroups;
}

export function parseManager(annotation = ''): EpgSettings['manager'] {
  if (annotation.startsWith('orchestrator:msc')) return 'Orchestrator';
  return annotation.startsWith('orchestrator:terraform') ? 'Terraform' : undefined;
}

export async function readEpgsAndPortGroups(fabric: FabricSource): Promise<EpgsAndPortGroups> {
  const [allEpgs, relations, allDomains] = await awaitAllThenThrow([
    fabric.read(EPG),
    fabric.read(EPG_DOMAIN),
    fabric.read(VMM_DOMAIN),
  ]);
  const domains = allDomains.listByClass(VMM_DOMAIN).filter(({ dn }) => dn.startsWith(VMWARE_DOMAIN_DN_PREFIX));
  const portGroups = new Map(domains.map(({ dn }) => [dn.slice(VMWARE_DOMAIN_DN_PREFIX.length), [] as PortGroup[]]));
  const epgs = new Map<string, EpgSettings>();
  for (const { dn: epg, isAttrBasedEPg, annotation } of allEpgs.listByClass(EPG).filter(({ dn }) => parseEpgDn(dn))) {
    const epgRelations = relations.listChildren(epg, EPG_DOMAIN);
    const isMicroSegmented = isAttrBasedEPg === 'yes';
    epgs.set(epg, {
      isMicroSegmented,
      manager: parseManager(annotation),
      domains: epgRelations.flatMap(({ tDn }) => tDn ?? []),
    });
    for (const { tDn, customEpgName, delimiter, classPref } of epgRelations) {
      const domain = domains.find(({ dn }) => dn === tDn);
      if (!domain) continue;
      const name = customEpgName || (buildDefaultPortGroupName(epg, delimiter || domain.delimiter || '|') ?? '');
      portGroups
        .get(domain.dn.slice(VMWARE_DOMAIN_DN_PREFIX.length))
        ?.push({ epg, name, allowsMicroSegments: classPref === 'useg' });
    }
  }
  return { epgs, portGroups };
}

export interface NamespaceAnnotations {
  /** The raw value of this cluster's `<id>-namespace`, by EPG DN. */
  annotations: ReadonlyMap<string, string>;
  /** The keys of other clusters' `<id>-namespace` annotations, by EPG DN. */
  otherClusterKeys: ReadonlyMap<string, readonly string[]>;
}

export async function readNamespaceAnnotations(
  fabric: FabricSource,
  identifier: string,
): Promise<NamespaceAnnotations> {
  const [ownKey, keySuffix] = [getNamespaceAnnotationKey(identifier), getNamespaceAnnotationKey('')];
  const objects = await fabric.read(ANNOTATION, { where: { property: 'key', values: [keySuffix], isSubstring: true } });
  const [annotations, otherClusterKeys] = [new Map<string, string>(), new Map<string, string[]>()];
  for (const { dn, key = '', value = '' } of objects.listByClass(ANNOTATION)) {
    const epg = parseAnnotatedEpgDn(dn);
    if (!epg || !key.endsWith(keySuffix)) continue;
    if (key === ownKey) annotations.set(epg, value);
    else otherClusterKeys.getOrInsert(epg, []).push(key);
  }
  return { annotations, otherClusterKeys };
}

/** APIC's data about the vCenter of a VMware domain. An unknown list is empty, which excludes more port groups from a NetworkMap. */
export interface VCenter {
  /** Its host name or address. A domain may have several. */
  hosts: readonly string[];
  /** The ids of the port groups with this name, such as `dvportgroup-123`. */
  listPortGroupIds(name: string): string[];
  /** The cause, if the port group ids could not be read. */
  idReadError: string | undefined;
}

/** Returns a function that maps the name of a VMware domain to its vCenter. */
export async function readVCenters(fabric: FabricSource): Promise<(domain: string) => VCenter> {
  const [controllers, portGroups] = await awaitAllThenThrow([
    tryRead(fabric.read(VCENTER)),
    tryRead(fabric.read(VCENTER_PORT_GROUP)),
  ]);
  const portGroupsByName = Map.groupBy(
    getReadValue(portGroups)?.listByClass(VCENTER_PORT_GROUP) ?? [],
    ({ name = '' }) => decodeVsphereName(name),
  );
  return (domain) => ({
    hosts: (getReadValue(controllers)?.listByClass(VCENTER) ?? []).flatMap(
      (controller) => (getParentDn(controller) === VMWARE_DOMAIN_DN_PREFIX + domain && controller.hostOrIp) || [],
    ),
    idReadError: portGroups.state === 'ok' ? undefined : portGroups.cause,
    listPortGroupIds: (name) => {
      const domainPortGroups = portGroupsByName
        .get(decodeVsphereName(name))
        ?.filter(({ dn }) => dn.startsWith(`comp/prov-VMware/ctrlr-[${domain}]-`));
      return [...new Set(domainPortGroups?.flatMap(({ oid }) => oid || []))];
    },
  });
}
