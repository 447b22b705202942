import { createHash } from 'node:crypto';
import type { NameKind, Anonymizer } from '../../../catalog/shape.ts';
import { buildEpgDn, type EpgName, parseEpgDn } from '../../../model/dn.ts';
import { getCustomNameAnnotationKey, getNamespaceAnnotationKey } from '../../../model/fabric.ts';
import { FENCE_RESOURCE } from '../../../model/fence.ts';
import { isHashedName, buildHashedNadName } from '../../../model/nad.ts';
import { GLOBAL_NAMESPACES, isNamespaceName } from '../../../model/namespace.ts';
import { compareText } from '../../../model/order.ts';
import {
  BRIDGE_PREFIX,
  isPlacementResource,
  parsePlacement,
  type Placement,
  PLACEMENT_PREFIX,
  createPlacement,
} from '../../../model/placement.ts';
import { INSTALL_NAMESPACE } from '../../../model/settings.ts';
import { AddressMap } from './addresses.ts';
import { replaceInDn } from './dn.ts';

/** These names are the same in every cluster, and the rules depend on them, so they stay. */
const WELL_KNOWN_NAMESPACES = [...GLOBAL_NAMESPACES, 'kube-system', INSTALL_NAMESPACE];
const STANDARD_LINK = /^((eth|bond|net|nic)\d+|en[ops]\d+([a-z]{1,2}\d+)*|br-(ex|int)|lo|pod|default)$/;

/** The character after a name in a binding DN. Pseudonyms preserve the order of those DNs, because the lowest wins a VLAN conflict. */
const DELIMITER_BY_KIND: Partial<Record<NameKind, string>> = { tenant: '/', app: '/', epg: ']', aaep: '/' };

const stripHashSuffix = (name: string): string => name.replace(/-[^-]+$/, '');

/**
 * Maps each name to a pseudonym. Names that are seen before `assignPseudonyms` get pseudonyms with the same sort order.
 * Names that are seen later are numbered in order of appearance.
 */
export class Pseudonyms implements Anonymizer {
  readonly #names = new Map<NameKind, Map<string, string>>();
  readonly #macs = new Map<string, string>();
  readonly #addresses = new AddressMap();
  /** The EPGs by DN, each with the AAEPs for which it has, or could get, a NAD. */
  readonly #epgs = new Map<string, Set<string>>();
  /** NAD names that are derived from an EPG's name, mapped to the names derived from its pseudonym. */
  readonly #derivedNadNames = new Map<string, string>();
  /** Keyed by resource name. */
  readonly #placements = new Map<string, Placement>();
  /** Memoizes replaced DNs, because most DNs share a prefix with others. */
  readonly #dnCache = new Map<string, string>();
  #isAssigned = false;
  /** The installation's `cno_identifier`. */
  clusterIdentifier = '';

  mapName(kind: NameKind, name: string): string {
    // Every fabric has the tenant `common`, the fallback for bridge domain lookups, and its bridge domain `default`.
    if (!name || (kind === 'tenant' && name === 'common') || (kind === 'bd' && name === 'default')) return name;
    const names = this.#names.getOrInsertComputed(kind, () => new Map<string, string>());
    return names.getOrInsertComputed(name, () => (this.#isAssigned ? formatPseudonym(kind, names.size + 1, 3) : name));
  }

  assignPseudonyms(): void {
    for (const [kind, names] of this.#names) {
      const delimiter = DELIMITER_BY_KIND[kind];
      const width = Math.max(3, String(names.size).length);
      const lastPseudonymByKey = new Map<string, string>();
      [...names.keys()]
        .sort((a, b) => compareText(a + (delimiter ?? ''), b + (delimiter ?? '')))
        .forEach((name, index) => {
          // `Web` and `w_eb` give the same readable NAD name. `epg001` and `epg001_` preserve that collision.
          const key = delimiter ? name.toLowerCase().replace(/[_.]/g, '') : name;
          const collidingPseudonym = lastPseudonymByKey.get(key);
          lastPseudonymByKey.set(
            key,
            collidingPseudonym ? `${collidingPseudonym}_` : formatPseudonym(kind, index + 1, width),
          );
          names.set(name, lastPseudonymByKey.get(key) ?? '');
        });
    }
    this.#isAssigned = true;
    this.#dnCache.clear();
    for (const [dn, aaeps] of this.#epgs) {
      this.#derivedNadNames.set(
        stripHashSuffix(buildHashedNadName(dn, '')),
        stripHashSuffix(buildHashedNadName(this.mapEpg(dn), '')),
      );
      for (const aaep of aaeps)
        this.#derivedNadNames.set(
          buildHashedNadName(dn, aaep),
          buildHashedNadName(this.mapEpg(dn), this.mapAaep(aaep)),
        );
    }
  }

  get namespaces(): string[] {
    return [...WELL_KNOWN_NAMESPACES, ...(this.#names.get('ns')?.keys() ?? [])];
  }

  get epgs(): EpgName[] {
    return [...this.#epgs.keys()].flatMap((dn) => parseEpgDn(dn) ?? []);
  }

  mapEpg(dn: string, aaep?: string): string {
    const name = parseEpgDn(dn);
    if (!name) return this.mapName('name', dn);
    const aaeps = this.#epgs.getOrInsertComputed(dn, () => new Set<string>());
    if (aaep !== undefined) aaeps.add(aaep);
    return buildEpgDn({
      tenant: this.mapName('tenant', name.tenant),
      app: this.mapName('app', name.app),
      epg: this.mapName('epg', name.epg),
    });
  }

  mapDn(dn: string): string {
    return this.#dnCache.getOrInsertComputed(dn, () => replaceInDn(dn, this));
  }

  mapAaep(name: string): string {
    const [, baseName = name, suffix = ''] = /^(.+)(#\d{1,4})$/s.exec(name) ?? [];
    return this.mapName('aaep', baseName) + suffix;
  }

  /** An identifier is often a cluster's name. */
  mapIdentifier(text: string): string {
    return text === 'cno' ? text : this.mapName('name', text);
  }

  /** Any key other than vmm-lite's two was captured as a likely misspelling, so its replacement must also look like one. */
  mapAnnotationKey(key: string): string {
    const replacedIdentifier = this.mapIdentifier(this.clusterIdentifier);
    if (key === getNamespaceAnnotationKey(this.clusterIdentifier)) return getNamespaceAnnotationKey(replacedIdentifier);
    if (key === getCustomNameAnnotationKey(this.clusterIdentifier))
      return getCustomNameAnnotationKey(replacedIdentifier);
    return key && getNamespaceAnnotationKey(`${this.mapName('name', key)}-${replacedIdentifier}`);
  }

  mapPlacement(record: string): string {
    const placement = parsePlacement(record);
    if (!placement) return this.mapName('name', record);
    this.#placements.set(placement.resource, placement);
    return this.#mapPlacementFields(placement).record;
  }

  mapResource(name: string): string {
    const placement = this.#placements.get(name);
    if (placement) return this.#mapPlacementFields(placement).resource;
    if (name.startsWith(BRIDGE_PREFIX)) return BRIDGE_PREFIX + this.mapLink(name.slice(BRIDGE_PREFIX.length));
    return name === FENCE_RESOURCE
      ? name
      : (isPlacementResource(name) ? PLACEMENT_PREFIX : '') + this.mapName('name', name);
  }

  #mapPlacementFields({ aaeps, bridge, isExclusive, revision }: Placement): Placement {
    return createPlacement(
      aaeps.map((name) => this.mapAaep(name)),
      { bridge: bridge && this.mapLink(bridge), isExclusive, revision },
    );
  }

  /** A name that is not valid for a namespace gets a replacement that is not valid either. */
  mapNamespace(name: string): string {
    if (!name || WELL_KNOWN_NAMESPACES.includes(name)) return name;
    const replaced = (/^(kube|openshift)-/.exec(name)?.[0] ?? '') + this.mapName('ns', name);
    return isNamespaceName(name) ? replaced : `${replaced}_`;
  }

  mapNamespaceList(text: string): string {
    return text.replace(/[^\s,;]+/g, (item) => this.mapNamespace(item.toLowerCase()));
  }

  /** A hashed name gets a hashed replacement, because the planner distinguishes hashed names from readable ones. */
  mapNadName(name: string): string {
    const derived = this.#derivedNadNames.get(name);
    if (derived) return derived;
    const replaced = this.mapName('nad', name);
    if (!this.#isAssigned || !isHashedName(name)) return replaced;
    return `${replaced}-${createHash('sha256').update(replaced).digest('hex').slice(0, 16)}`;
  }

  mapNadReference(text: string): string {
    const [reference = '', link] = text.split('@').map((part) => part.trim());
    const parts = reference.split('/').map((part) => part.trim());
    const names = parts.map((part, index) =>
      index < parts.length - 1 ? this.mapNamespace(part) : this.mapNadName(part),
    );
    return names.join('/') + (link === undefined ? '' : `@${this.mapLink(link)}`);
  }

  /** Replaces the value of `<id>-nad`, which can be a NAD name after trimming and lowercasing. */
  mapCustomName(text: string): string {
    return text.replace(/\S(.*\S)?/s, (name) => {
      const lower = name.toLowerCase();
      if (!isNamespaceName(lower) || lower.startsWith('0')) return `Custom ${this.mapName('name', name)}`;
      return name === lower ? this.mapNadName(lower) : this.mapNadName(lower).toUpperCase();
    });
  }

  /** KubeVirt derives the names of launcher pods from the VM's name. */
  mapWorkload(name: string): string {
    const [, vm, suffix] = /^virt-launcher-(.+)-([b-df-hj-np-tv-xz24-9]{5})$/.exec(name) ?? [];
    return vm ? `virt-launcher-${this.mapName('vm', vm)}-${suffix}` : this.mapName('vm', name);
  }

  mapLink(name: string): string {
    if (STANDARD_LINK.test(name)) return name;
    // The checks identify workload ports and OVN patch ports by these prefixes and this suffix.
    const [prefix, suffix] = [
      /^(veth|tap|vnet|patch-)/.exec(name)?.[0] ?? '',
      name.endsWith('br-int') ? '-br-int' : '',
    ];
    return prefix + this.mapName('link', name) + suffix;
  }

  /** The result contains only digits, so it is the same in APIC's upper case and the cluster's lower case. */
  mapMac(text: string): string {
    const key = text.toLowerCase().replace(/[^\da-z]/g, '');
    const getNextDigits = (): string => String(this.#macs.size + 1).padStart(10, '0');
    return text && this.#macs.getOrInsertComputed(key, () => `02${getNextDigits().replace(/../g, ':$&')}`);
  }

  mapAddress(text: string): string {
    return this.#addresses.replace(text) ?? this.mapName('name', text);
  }
}

const formatPseudonym = (kind: NameKind, index: number, width: number): string =>
  kind + String(index).padStart(width, '0');
