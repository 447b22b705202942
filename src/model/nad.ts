import { createHash } from 'node:crypto';
import { parseEpgDn } from './dn.ts';
import { type NadLink, parseNadLink, parseCniConfig } from './cni.ts';
import type { Options } from './options.ts';

export const MANAGER = 'cisco-network-operator';

/** The annotations of a managed NAD. `managedBy` and `vlan` are labels too. */
export const KEY = {
  managedBy: 'managed-by',
  vlan: 'vlan',
  aaep: 'aaep-name',
  epg: 'epg-dn',
  syncStatus: 'aci-sync-status',
  customName: 'cno-name',
  identifier: 'cno-identifier',
  home: 'aci-home',
  appliedOptions: 'aci-applied-options',
  appliedResource: 'aci-applied-resource',
  placement: 'aci-placement',
  /** The placements whose resources pending pods may still request. */
  previousPlacements: 'aci-previous-placements',
  /** The time at which an update last changed the NAD's resource. */
  placementChangedAt: 'aci-placement-changed-at',
  /** A label, with the value `true` on a fenced or contested NAD. The admission policy selects NADs by it. */
  restricted: 'aci.attachmentmonitor/restricted',
  networkAaep: 'aci-network-aaep',
  syncReason: 'aci-sync-reason',
  staleSince: 'aci-stale-since',
  lostPrecedence: 'aci-lost-rank',
  unconfirmedCause: 'aci-doubt',
  pruneApproved: 'aci-prune-approved',
  warnings: 'aci-warnings',
  subnets: 'aci-subnets',
  vlanEventDue: 'aci-vlan-event-due',
  previousVlan: 'aci-previous-vlan',
  vlanChangedAt: 'aci-vlan-changed-at',
  /** The AAEP of the NAD's original binding; set when the NAD is rebound. */
  reboundFrom: 'aci-passed-from',
  /** Set while the EPG is isolated. The value is what `portIsolation` would otherwise be: `true`, `false` or `unset`. */
  isolated: 'aci-isolated',
  /** The values that a fence replaced, which are restored when it is lifted, and the time at which the NAD was fenced. */
  formerBridge: 'aci-former-bridge',
  formerResource: 'aci-former-resource',
  fencedAt: 'aci-fenced-at',
  description: 'description',
  resourceName: 'k8s.v1.cni.cncf.io/resourceName',
} as const;

export type SyncState = 'in-sync' | 'out-of-sync';
export type StringMap = Readonly<Record<string, string>>;

/** The parts of a NAD that vmm-lite writes. */
export interface NadContent {
  namespace: string;
  name: string;
  labels: StringMap;
  annotations: StringMap;
  /** `spec.config`. */
  config: string;
}

export interface StoredNad extends NadContent {
  uid: string;
  resourceVersion: string;
  /** Deletion was requested and is blocked by a finalizer. */
  deleting: boolean;
}

/** Any NAD in the cluster, managed or unmanaged. */
export interface Nad extends StoredNad {
  /** `namespace/name`. */
  key: string;
  /** The parsed config, if it is a JSON object. */
  readonly cni: Options | undefined;
  link: NadLink;
  /** The binding that owns the NAD, if it is managed. */
  owner: { aaep: string; epg: string } | undefined;
}

export type ManagedNad = Nad & { owner: NonNullable<Nad['owner']> };

/** Parsed JSON can use 20 times the memory of its text, so a longer config is parsed on each access. */
const MAX_CACHED_CONFIG_LENGTH = 1024;

/** Longer than the name of any AAEP, or the DN of any EPG. */
const MAX_OWNER_LENGTH = 256;

const isOwnerName = (text: string | undefined): text is string => Boolean(text) && text!.length <= MAX_OWNER_LENGTH;

export const buildNadKey = (namespace: string, name: string): string => `${namespace}/${name}`;

export function toNad({
  namespace,
  name,
  labels,
  annotations,
  config,
  uid,
  resourceVersion,
  deleting,
}: StoredNad): Nad {
  const key = buildNadKey(namespace, name);
  const { [KEY.managedBy]: manager, [KEY.aaep]: aaep, [KEY.epg]: epg, [KEY.home]: home = key } = annotations;
  // A NAD whose `aci-home` names another NAD is a copy of that NAD, and is unmanaged.
  const owner =
    manager === MANAGER && isOwnerName(aaep) && isOwnerName(epg) && home === key ? { aaep, epg } : undefined;
  const cni = parseCniConfig(config);
  const link = parseNadLink(cni);
  const nad = { key, namespace, name, labels, annotations, config, uid, resourceVersion, deleting, cni, link, owner };
  return config.length > MAX_CACHED_CONFIG_LENGTH ? withLazyConfig(nad) : nad;
}

const withLazyConfig = (nad: Nad): Nad =>
  Object.defineProperty(nad, 'cni', { enumerable: true, get: () => parseCniConfig(nad.config) });

export const isManaged = (nad: Nad): nad is ManagedNad => nad.owner !== undefined;

export const getSyncState = (nad: NadContent): SyncState =>
  nad.annotations[KEY.syncStatus] === 'out-of-sync' ? 'out-of-sync' : 'in-sync';

function sanitizeNamePart(part: string): string {
  return part
    .toLowerCase()
    .replace(/[_.]/g, '')
    .replace(/[^a-z0-9-]/gu, '-')
    .replace(/^-+|-+$/g, '');
}

function buildBaseName(epgDn: string): string {
  const { tenant = '', app = '', epg = '' } = parseEpgDn(epgDn) ?? {};
  const name = `${sanitizeNamePart(tenant)}-${sanitizeNamePart(app)}-${sanitizeNamePart(epg)}`;
  // Kubernetes rejects a leading dash, and OpenShift rejects a leading zero.
  return /^[0-]/.test(name) ? `n${name}` : name;
}

/** Returns the name that Cisco's controller gives a binding's NAD. Existing VMs reference it, so it must not change. */
export function buildHashedNadName(epgDn: string, aaep: string): string {
  const { tenant = '', app = '', epg = '' } = parseEpgDn(epgDn) ?? {};
  const hash = createHash('sha256').update(`${tenant}${app}${epg}${aaep}`).digest('hex').slice(0, 16);
  // `join` returns a flat string. A template literal would retain each part in memory, including the full digest.
  return [buildBaseName(epgDn), hash].join('-');
}

export const isHashedName = (name: string): boolean => /-[0-9a-f]{16}$/.test(name);

/** Returns the NAD name in an EPG's `<id>-nad` annotation `value`, or undefined if OpenShift would reject it. */
export function parseCustomName(value = ''): string | undefined {
  const name = value.trim().toLowerCase();
  return /^[a-z1-9]([a-z0-9-]{0,251}[a-z0-9])?$/.test(name) ? name : undefined;
}

/** Returns the NAD name for `naming: readable`. `customName` is the EPG's `<id>-nad` annotation. */
export const buildReadableNadName = (epgDn: string, customName?: string): string =>
  parseCustomName(customName) ?? buildBaseName(epgDn).replace(/-+$/, '');
