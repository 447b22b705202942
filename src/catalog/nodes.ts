import { BRIDGE_PREFIX } from '../model/placement.ts';
import { NODE_AAEP_KEY } from '../model/racks.ts';
import { defineClusterKind } from './entry.ts';
import { CORE_API, labels } from './metadata.ts';
import {
  address,
  defineMapField,
  type Field,
  projectBoolean,
  definePatternField,
  link,
  aaep,
  node,
  opaque,
  projectNumber,
  defineEnumField,
  resource,
  defineTextField,
} from './shape.ts';

const OWN_RESOURCE_PREFIX = 'aci.attachmentmonitor/';

const quantity = definePatternField(/^\d+[kM]?$/);

export const NODE = defineClusterKind(
  CORE_API,
  'nodes',
  {
    metadata: {
      name: node,
      labels,
      annotations: { [NODE_AAEP_KEY]: aaep },
    },
    status: {
      capacity: defineMapField((key) =>
        key.startsWith(BRIDGE_PREFIX) || key.startsWith(OWN_RESOURCE_PREFIX) ? [resource, quantity] : undefined,
      ),
    },
  },
  { isClusterScoped: true },
);

/** NMState reports some numbers as strings. */
const projectInteger: Field<number> = (value) =>
  projectNumber(typeof value === 'string' && /^\d+$/.test(value) ? +value : value);

const bondMode =
  defineEnumField(`balance-rr active-backup balance-xor broadcast 802.3ad balance-tlb balance-alb balance-slb
  balance-tcp lacp`);
const protocol = defineEnumField('802.1q 802.1ad');
const ADDRESSES = {
  enabled: projectBoolean,
  dhcp: projectBoolean,
  autoconf: projectBoolean,
  address: [{ ip: address, 'prefix-length': projectInteger }],
} as const;

const BRIDGE_PORT = {
  name: link,
  vlan: {
    mode: defineEnumField('trunk access'),
    tag: projectInteger,
    'enable-native': projectBoolean,
    'trunk-tags': [{ id: projectInteger, 'id-range': { min: projectInteger, max: projectInteger } }],
  },
  'link-aggregation': { mode: bondMode, port: [{ name: link }] },
} as const;

/** One TLV of an LLDP neighbor. A leaf advertises its DN as the system description. */
const LLDP_ITEM = {
  'system-description': definePatternField(/^topology\/pod-\d+\/node-\d+$/),
  'port-description': defineTextField((value, anonymizer) =>
    value.startsWith('topology/') ? anonymizer.mapDn(value) : undefined,
  ),
  'port-id': definePatternField(/^eth(ernet)?[\d/]+$/i),
};

const bondOptionKey = defineEnumField(`ad_actor_sys_prio ad_actor_system ad_select ad_user_port_key all_slaves_active
  arp_all_targets arp_interval arp_ip_target arp_missed_max arp_validate balance-slb downdelay fail_over_mac lacp_active
  lacp_rate lp_interval miimon min_links ns_ip6_target num_grat_arp num_unsol_na packets_per_slave peer_notif_delay primary
  primary_reselect resend_igmp tlb_dynamic_lb updelay use_carrier xmit_hash_policy`);
const bondOptionText = defineEnumField('true false 0 1');
const bondOptionValue: Field<string | number | boolean> = (value, anonymizer) =>
  projectNumber(value) ?? projectBoolean(value) ?? bondOptionText(value, anonymizer);

const BASE_INTERFACE = { 'base-iface': link };

const INTERFACE = {
  name: link,
  type: defineEnumField(`ethernet bond linux-bridge ovs-bridge ovs-interface vlan vxlan veth tun dummy loopback mac-vlan mac-vtap
    ipvlan macsec vrf infiniband ipsec xfrm hsr team dispatch unknown`),
  state: defineEnumField('up down absent ignore unknown'),
  mtu: projectInteger,
  driver: defineEnumField('veth'),
  ethernet: { speed: projectInteger, 'sr-iov': { vfs: [{ id: projectInteger, 'iface-name': link }] } },
  veth: { peer: link },
  patch: { peer: link },
  vlan: { ...BASE_INTERFACE, id: projectInteger, protocol },
  'mac-vlan': BASE_INTERFACE,
  'mac-vtap': BASE_INTERFACE,
  ipvlan: BASE_INTERFACE,
  macsec: BASE_INTERFACE,
  'link-aggregation': {
    mode: bondMode,
    port: [link],
    options: defineMapField(() => [bondOptionKey, bondOptionValue]),
  },
  bridge: { options: { 'vlan-protocol': protocol }, port: [BRIDGE_PORT] },
  ipv4: ADDRESSES,
  ipv6: ADDRESSES,
  lldp: { enabled: projectBoolean, neighbors: [[LLDP_ITEM]] },
} as const;

const OVN = {
  'bridge-mappings': [{ localnet: link, bridge: link, state: defineEnumField('present absent') }],
} as const;

export const NODE_STATE = defineClusterKind(
  '/apis/nmstate.io/v1beta1',
  'nodenetworkstates',
  {
    metadata: { name: node },
    status: {
      currentState: { interfaces: [INTERFACE], ovn: OVN },
    },
  },
  { isClusterScoped: true },
);

/** Only `export nmstate` reads this kind, so snapshots do not store it. */
export const NODE_POLICY = defineClusterKind(
  '/apis/nmstate.io/v1',
  'nodenetworkconfigurationpolicies',
  {
    metadata: { name: opaque },
    spec: { nodeSelector: labels, desiredState: { interfaces: [{ ...INTERFACE, controller: link }], ovn: OVN } },
  },
  { isClusterScoped: true },
);
