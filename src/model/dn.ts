export interface EpgName {
  tenant: string;
  app: string;
  epg: string;
}

const EPG_DN = /^uni\/tn-([^/]+)\/ap-([^/]+)\/epg-([^/]+)$/;
const EPG_ANNOTATION_DN = /^(uni\/tn-[^/]+\/ap-[^/]+\/epg-[^/]+)\/annotationKey-\[[^\]]*\]$/;
const BINDING_DN = /^uni\/infra\/attentp-([^/]+)\/gen-[^/]+\/rsfuncToEpg-\[(.+)\]$/s;
const AAEP_DN = /^uni\/infra\/attentp-([^/]+)$/;

/** Whether APIC accepts `name` for an AAEP, tenant, application profile or EPG. */
export const isApicName = (name: string): boolean => /^[a-zA-Z0-9_.:-]{1,64}$/.test(name);

export const buildAaepDn = (aaep: string): string => `uni/infra/attentp-${aaep}`;
export const buildEpgDn = ({ tenant, app, epg }: EpgName): string => `uni/tn-${tenant}/ap-${app}/epg-${epg}`;

export function parseEpgDn(dn: string): EpgName | undefined {
  const [, tenant, app, epg] = EPG_DN.exec(dn) ?? [];
  return tenant && app && epg ? { tenant, app, epg } : undefined;
}

/** Whether `a` and `b` are the DNs of EPGs of the same tenant and application profile. */
export function isInSameProfile(a: string, b: string): boolean {
  const [nameA, nameB] = [parseEpgDn(a), parseEpgDn(b)];
  return nameA !== undefined && nameA.tenant === nameB?.tenant && nameA.app === nameB.app;
}

/** Formats an EPG's `dn` as `tenant/app/epg`. */
export function formatEpgLabel(dn: string): string {
  const name = parseEpgDn(dn);
  return name ? `${name.tenant}/${name.app}/${name.epg}` : dn;
}

export const parseAaepDn = (dn: string): string | undefined => AAEP_DN.exec(dn)?.[1];

/** Returns the DN of the EPG that is the direct parent of the annotation `dn`, or undefined for any other parent. */
export const parseAnnotatedEpgDn = (dn: string): string | undefined => EPG_ANNOTATION_DN.exec(dn)?.[1];

/** Returns undefined for an `infraRsFuncToEpg` under `provacc`, which is the fabric's infra VLAN and not a binding. */
export function parseBindingDn(dn: string): { aaep: string; epg: string } | undefined {
  const [, aaep, epg] = BINDING_DN.exec(dn) ?? [];
  return aaep && epg && EPG_DN.test(epg) ? { aaep, epg } : undefined;
}

/** Splits `dn` at the last slash outside brackets. */
export function splitDn(dn: string): { parent: string; rn: string } {
  let [depth, separatorIndex] = [0, -1];
  for (let index = 0; index < dn.length; index++) {
    if (dn[index] === '[') depth++;
    else if (dn[index] === ']') depth--;
    else if (dn[index] === '/' && depth === 0) separatorIndex = index;
  }
  return { parent: dn.slice(0, Math.max(separatorIndex, 0)), rn: dn.slice(separatorIndex + 1) };
}
