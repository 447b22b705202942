import type { NameKind, Anonymizer } from '../../../catalog/shape.ts';
import { parseBindingDn, parseEpgDn, splitDn } from '../../../model/dn.ts';

/** Any other RN prefix is followed by a name of the generic kind `name`. */
const KIND_BY_PREFIX = new Map<string, NameKind>([
  ['tn', 'tenant'],
  ['ap', 'app'],
  ['epg', 'epg'],
  ['attentp', 'aaep'],
  ['attEntitypathatt', 'aaep'],
  ['BD', 'bd'],
  ...['phys', 'dom', 'l2dom', 'l3dom', 'fc'].map((prefix): [string, NameKind] => [prefix, 'domain']),
  ['vlanns', 'pool'],
]);

/** Matches RNs that contain only APIC keywords and numbers. */
const PLAIN_RN =
  /^(uni|topology|infra|funcprof|provacc|sys|av|local|epp|resPolCont|rtdOutCont|nwissues|ctrlrfwstatuscont|ctrlrrunning|r[st][a-zA-Z]+|gen-default|vmmp-(VMware|Microsoft|Kubernetes|OpenStack|OpenShift|Redhat)|fault-F\d+|(pod|node|paths|protpaths|extpaths|extprotpaths|svc-policyelem-id)(-\d+)+|from-\[vlan-\d+\]-to-\[vlan-\d+\]|(pathep|stpathatt)-\[eth[\d/]+\])$/;

/** Replaces the names and addresses in each RN of `dn`, including DNs that are nested in brackets. */
export function replaceInDn(dn: string, names: Anonymizer): string {
  if (parseEpgDn(dn)) return names.mapEpg(dn);
  const binding = parseBindingDn(dn);
  if (binding) names.mapEpg(binding.epg, binding.aaep);
  const { parent, rn } = splitDn(dn);
  return (parent && `${names.mapDn(parent)}/`) + replaceInRn(rn, names);
}

function replaceInRn(rn: string, names: Anonymizer): string {
  if (!rn || PLAIN_RN.test(rn)) return rn;
  const [, prefix, open, inner, close] =
    /^(\w+)-(\[)(.*)(\](?:-static|-dynamic)?)$/s.exec(rn) ?? /^(\w+)-()(.*)()$/s.exec(rn) ?? [];
  if (prefix === undefined || inner === undefined) return names.mapName('name', rn);
  return `${prefix}-${open}${/^(uni|topology)\//.test(inner) ? names.mapDn(inner) : replaceName(prefix, inner, names)}${close}`;
}

function replaceName(prefix: string, name: string, names: Anonymizer): string {
  if (prefix === 'cep') return names.mapMac(name);
  if (prefix === 'subnet' || prefix === 'ip') return names.mapAddress(name);
  if (['annotationKey', 'tagKey', 'tag'].includes(prefix)) return names.mapAnnotationKey(name);
  return names.mapName(KIND_BY_PREFIX.get(prefix) ?? 'name', name);
}
