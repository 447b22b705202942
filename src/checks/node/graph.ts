// Parses a node's interfaces from the `currentState` of its NodeNetworkState. The CRD has no schema for that field, so
// a value of the wrong type is treated as absent and does not affect other fields.
import { isRecord } from '../../model/json.ts';

export type VlanRange = readonly [from: number, to: number];

/** An LLDP neighbor of a port. */
export interface Neighbor {
  /** For a leaf, such as `topology/pod-1/node-101`. */
  systemDescription: string | undefined;
  /** For a leaf, such as `Eth1/34`. */
  portId: string | undefined;
  portDescription?: string | undefined;
}

export interface Bond {
  name: string;
  mode: string | undefined;
  /** The member names; undefined if the state does not list them. */
  members: readonly string[] | undefined;
  options: Readonly<Record<string, unknown>>;
}

export interface BridgePort {
  name: string;
  /** The VLAN sent untagged: the access VLAN, or a trunk's native VLAN. */
  untagged: number | undefined;
  /** The VLANs sent tagged; undefined if the port has no VLAN settings. */
  trunk: readonly VlanRange[] | undefined;
  hasVlanSettings: boolean;
  /** An OVS bond, which is not listed as an interface. */
  bond: Bond | undefined;
}

export interface Bridge {
  name: string;
  isOvs: boolean;
  isDown: boolean;
  /** Whether the bridge uses 802.1ad tags instead of 802.1Q. */
  isQinQ: boolean;
  ports: readonly BridgePort[];
}

export interface Interface {
  name: string;
  /** The NMState type, such as `ethernet`, `bond`, `vlan` or `ovs-interface`. */
  type: string;
  /** `no-carrier` means administratively up, with no cable or with the leaf port down. */
  state: 'up' | 'down' | 'no-carrier';
  mtu: number | undefined;
  /** The node's IP addresses on this interface, excluding link-local addresses. */
  addresses: readonly string[];
  isLldpEnabled: boolean;
  neighbors: readonly Neighbor[];
  bond: Bond | undefined;
  /** Set for a VLAN sub-interface. */
  vlan: { parent: string; id: number; isQinQ: boolean } | undefined;
  /** The interface that a macvlan, macvtap, ipvlan or MACsec interface is stacked on. */
  baseInterface: string | undefined;
  /** The interface name of each SR-IOV virtual function; undefined for one that a workload has taken from the node. */
  virtualFunctions: readonly (string | undefined)[];
  /** The other end of a patch port or a veth pair. */
  peer: string | undefined;
}

export interface NodeGraph {
  /** Keyed by name. Excludes OVS bridges, which usually have the same name as their internal interface. */
  interfaces: ReadonlyMap<string, Interface>;
  subInterfaces: readonly Interface[];
  linuxBridges: ReadonlyMap<string, Bridge>;
  ovsBridges: ReadonlyMap<string, Bridge>;
  /** The name of each localnet's OVS bridge. */
  localnets: ReadonlyMap<string, string>;
}

type RawObject = Record<string, unknown>;

const toRecord = (value: unknown): RawObject => (isRecord(value) ? value : {});
const toRecords = (value: unknown): RawObject[] => (Array.isArray(value) ? value.filter(isRecord) : []);
const toNonEmptyString = (value: unknown): string | undefined => (typeof value === 'string' && value) || undefined;
/** NMState also accepts numeric strings. It reports an unknown value as 0, or as the kernel's -1 cast to uint32. */
const toPositiveNumber = (value: unknown): number | undefined =>
  Number(value) > 0 && Number(value) < 2 ** 32 - 1 ? Number(value) : undefined;

export const isLinkLocal = (address: string): boolean => /^(169\.254\.|fe[89ab][\da-f]:)/i.test(address);

function toBond(name: string, raw: unknown): Bond | undefined {
  if (!isRecord(raw)) return undefined;
  // A Linux bond lists its members as strings, and an OVS bond as objects.
  const getMemberName = (member: unknown): string | never[] =>
    toNonEmptyString(member) ?? toNonEmptyString(toRecord(member).name) ?? [];
  // NetworkManager implements balance-slb on a Linux bond as an option of mode balance-xor.
  const isSlb = raw.mode === 'balance-xor' && ['true', '1'].includes(String(toRecord(raw.options)['balance-slb']));
  return {
    name,
    mode: isSlb ? 'balance-slb' : toNonEmptyString(raw.mode),
    members: Array.isArray(raw.port) ? raw.port.flatMap(getMemberName) : undefined,
    options: toRecord(raw.options),
  };
}

function toPort(raw: RawObject, isOvs: boolean): BridgePort {
  const name = String(raw.name);
  const vlan = toRecord(raw.vlan);
  const tags = toRecords(vlan['trunk-tags']).flatMap(({ id, 'id-range': range }): VlanRange[] => {
    const [from, to] = [id ?? toRecord(range).min, id ?? toRecord(range).max].map(Number) as [number, number];
    return from <= to ? [[from, to]] : [];
  });
  const tag = toPositiveNumber(vlan.tag);
  const isAccess = vlan.mode === 'access' || (vlan.mode !== 'trunk' && tag !== undefined && tags.length === 0);
  // An OVS trunk without trunk-tags carries all VLANs.
  const defaultTrunk: VlanRange[] | undefined = isOvs ? [[1, 4094]] : undefined;
  return {
    name,
    untagged: isAccess || String(vlan['enable-native']) === 'true' ? tag : undefined,
    trunk: isAccess ? [] : tags.length > 0 ? tags : defaultTrunk,
    hasVlanSettings: isAccess || tags.length > 0,
    bond: toBond(name, raw['link-aggregation']),
  };
}

function toBridge(raw: RawObject): Bridge {
  const { port, options } = toRecord(raw.bridge);
  const isOvs = raw.type === 'ovs-bridge';
  return {
    name: String(raw.name),
    isOvs,
    // An OVS bridge forwards even if its own link is down, which is common.
    isDown: !isOvs && raw.state === 'down',
    isQinQ: toRecord(options)['vlan-protocol'] === '802.1ad',
    ports: toRecords(port).map((rawPort) => toPort(rawPort, isOvs)),
  };
}

function toNeighbor(tlvs: unknown): Neighbor {
  const getTlvValue = (name: string): string | undefined =>
    toNonEmptyString(toRecords(tlvs).find((tlv) => name in tlv)?.[name]);
  return {
    systemDescription: getTlvValue('system-description'),
    portId: getTlvValue('port-id'),
    portDescription: getTlvValue('port-description'),
  };
}

const hasSpeed = (raw: RawObject): boolean => toPositiveNumber(toRecord(raw.ethernet).speed) !== undefined;

/** NMState reports an unplugged port as up, without a speed. Some drivers, such as virtio, never report a speed. */
function toInterface(raw: RawObject, driversWithSpeed: ReadonlySet<unknown>): Interface {
  const name = String(raw.name);
  const [vlan, lldp] = [toRecord(raw.vlan), toRecord(raw.lldp)];
  const [parent, id] = [toNonEmptyString(vlan['base-iface']), toPositiveNumber(vlan.id)];
  const peer = toNonEmptyString(toRecord(raw.patch).peer) ?? toNonEmptyString(toRecord(raw.veth).peer);
  // Some NMState releases report a veth with type `ethernet`.
  const type = raw.type === 'ethernet' && (peer || raw.driver === 'veth') ? 'veth' : String(raw.type);
  const isUnplugged = type === 'ethernet' && driversWithSpeed.has(raw.driver) && !hasSpeed(raw);
  return {
    name,
    type,
    state: raw.state === 'down' ? 'down' : isUnplugged ? 'no-carrier' : 'up',
    mtu: toPositiveNumber(raw.mtu),
    addresses: [raw.ipv4, raw.ipv6]
      .flatMap((family) => toRecords(toRecord(family).address).flatMap(({ ip }) => toNonEmptyString(ip) ?? []))
      .filter((address) => !isLinkLocal(address)),
    isLldpEnabled: lldp.enabled === true,
    neighbors: Array.isArray(lldp.neighbors) ? lldp.neighbors.map(toNeighbor) : [],
    bond: type === 'bond' ? toBond(name, toRecord(raw['link-aggregation'])) : undefined,
    vlan: parent && id ? { parent, id, isQinQ: vlan.protocol === '802.1ad' } : undefined,
    baseInterface: type === 'vlan' ? undefined : toNonEmptyString(toRecord(raw[type])['base-iface']),
    virtualFunctions: toRecords(toRecord(toRecord(raw.ethernet)['sr-iov']).vfs).map((vf) =>
      toNonEmptyString(vf['iface-name']),
    ),
    peer,
  };
}

const indexByName = <T extends { name: string }>(items: T[]): Map<string, T> =>
  new Map(items.map((item) => [item.name, item]));

/** Returns undefined if `currentState` lists no interface, as before NMState's first report. */
export function parseNodeGraph(currentState: unknown): NodeGraph | undefined {
  const { interfaces, ovn } = toRecord(currentState);
  const rawInterfaces = toRecords(interfaces).filter(({ state }) => state !== 'absent');
  if (rawInterfaces.length === 0) return undefined;
  const driversWithSpeed = new Set(
    rawInterfaces.filter(hasSpeed).flatMap(({ driver }) => toNonEmptyString(driver) ?? []),
  );
  const parseBridges = (bridgeType: string): Map<string, Bridge> =>
    indexByName(rawInterfaces.filter(({ type }) => type === bridgeType).map(toBridge));
  const mappings = toRecords(toRecord(ovn)['bridge-mappings']).filter(({ state }) => state !== 'absent');
  const links = rawInterfaces
    .filter(({ type }) => type !== 'ovs-bridge')
    .map((raw) => toInterface(raw, driversWithSpeed));
  return {
    interfaces: indexByName(links),
    subInterfaces: links.filter(({ type }) => type === 'vlan'),
    linuxBridges: parseBridges('linux-bridge'),
    ovsBridges: parseBridges('ovs-bridge'),
    localnets: new Map(mappings.map(({ localnet, bridge }) => [String(localnet), String(bridge)])),
  };
}
