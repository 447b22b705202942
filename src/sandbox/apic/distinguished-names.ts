/** `epg` has the form `tenant/app/epg`. */
export function toEpgDn(epg: string): string {
  const [tenant, app, name] = epg.split('/');
  return `uni/tn-${tenant}/ap-${app}/epg-${name}`;
}

export const toAaepDn = (aaep: string): string => `uni/infra/attentp-${aaep}`;
export const toGenericDn = (aaep: string): string => `${toAaepDn(aaep)}/gen-default`;
export const toBindingDn = (aaep: string, epg: string): string => `${toGenericDn(aaep)}/rsfuncToEpg-[${toEpgDn(epg)}]`;

export const toPhysicalDomainDn = (name: string): string => `uni/phys-${name}`;
export const toVmwareDomainDn = (name: string): string => `uni/vmmp-VMware/dom-${name}`;
export const DEFAULT_DOMAIN = toPhysicalDomainDn('sandbox');

/** Returns the DN of a leaf port or, for two `leaves`, of a vPC. */
export const toPathDn = (leaves: number | [number, number], port: string): string =>
  `topology/pod-1/${typeof leaves === 'number' ? `paths-${leaves}` : `protpaths-${leaves.join('-')}`}/pathep-[${port}]`;
