import { defineFailure, NAD_REASONS, type ReasonInfo, type Team, defineWarning } from './reason.ts';

const IN_NNCP = 'in the NodeNetworkConfigurationPolicy';

/** The reasons that only the checks of a workload report. */
// prettier-ignore
export const WORKLOAD_REASONS = {
  NotRunning: defineWarning('workload', 'owner', 'The workload is not running',
    "Start the workload; if it does not start, read its events."),
  NotAttached: defineWarning('workload', 'owner', 'A new interface or NAD is not attached yet',
    "Restart or migrate the workload."),
  TooManyInterfaces: defineWarning('workload', 'owner', 'Interfaces after the first 64 are not checked',
    "Remove the interfaces that the workload does not need."),
  ResourceNotRequested: defineWarning('workload', 'platform', "A VM's pod does not request the resource that its NAD names",
    "Install or repair the network-resources-injector, then migrate the VM."),
  LinkDown: defineFailure('workload', 'owner', "The interface's link is down",
    "Set the interface's state to up, in the VM's spec."),
  DuplicateMac: defineFailure('workload', 'owner', 'Two running workloads in one EPG have the same MAC address',
    'Give one of them another MAC address, and restart it.'),
  NadMissing: defineFailure('nad', 'owner', 'The NAD does not exist',
    "Use a NAD that vmm-lite status lists."),
  NadOutOfSync: defineFailure('nad', 'owner', 'The NAD is out of sync',
    'Move the interface to a NAD that is in sync.'),
  NadUnmanaged: defineWarning('nad', 'owner', 'The NAD is not managed, so its EPG is unknown',
    'To have the fabric checked, use a NAD that vmm-lite status lists.'),
  PodInterfaceDisabled: defineWarning('nad', 'platform', "The NAD leaves a plain pod's interface down",
    "Set disableContainerInterface: false for this EPG, in the monitor's spec.options."),
  BindingMismatch: defineFailure('binding', 'network', "The EPG is not bound with the NAD's VLAN",
    "Bind the EPG with the NAD's VLAN."),
  EpgIsolated: defineWarning('epg', 'network', 'The EPG isolates its endpoints from one another',
    "If its endpoints must communicate, set its intra-EPG isolation to unenforced."),
  EndpointElsewhere: defineFailure('leaf', 'network', 'The fabric has learned the MAC address only in another EPG or VLAN',
    'Look for another binding of the VLAN on that port, or another machine with this MAC address.'),
  EndpointNotLearnt: defineWarning('leaf', 'owner', 'The fabric has not learned the MAC address',
    'Send traffic from the guest, such as a ping to its gateway, and trace again.'),
  AddressOutsideSubnet: defineWarning('workload', 'owner', "An address is outside the EPG's subnets",
    "Give the guest an address in one of these subnets, with the gateway shown."),
};

/** The reasons for faults in a node's interfaces and cabling. */
// prettier-ignore
export const NODE_REASONS = {
  BridgeMissing: defineFailure('node', 'platform', 'The node lacks the bridge',
    `Create the bridge ${IN_NNCP}, or use a node that has it.`),
  LocalnetNotMapped: defineFailure('node', 'platform', 'The node has no bridge mapping for the localnet',
    `Add the localnet to ovn.bridge-mappings, ${IN_NNCP}.`),
  UplinkMissing: defineFailure('node', 'platform', 'The bridge leads to no physical port',
    `Make the interface that leads to the leaf a port of the bridge, ${IN_NNCP}.`),
  UplinkDown: defineFailure('node', 'platform', 'The uplink is down or has no carrier',
    `Check the cable and the leaf port, and that the interface is up ${IN_NNCP}.`),
  BondDegraded: defineWarning('node', 'platform', 'Part of a bond is down',
    'Check the cable and the leaf port of the link that is down.'),
  VlanNotTrunked: defineFailure('node', 'platform', "The uplink does not trunk a NAD's VLAN",
    `Add the VLAN to the trunk-tags of the bridge's uplink, ${IN_NNCP}.`),
  WrongTag: defineFailure('node', 'platform', 'Frames leave the node with no VLAN tag, another tag or two',
    `Connect the bridge to the bond or port itself, as a trunk, ${IN_NNCP}.`),
  VlanTakenBySubInterface: defineFailure('node', 'platform', "A sub-interface intercepts the VLAN's frames before the bridge",
    `Remove the sub-interface ${IN_NNCP}, or have the EPG bound with another VLAN.`),
  MtuTooSmall: defineFailure('node', 'platform', "The uplink's MTU is smaller than the NAD's",
    `Raise the uplink's mtu ${IN_NNCP}, or lower the NAD's.`),
  Miscabled: defineFailure('leaf', 'network', "A node is cabled to the wrong leaf ports",
    "Correct the cables, the leaves' port selectors or the monitor's spec.nodes."),
  BondModeMismatch: defineFailure('node', 'platform', "The bond's mode is incompatible with the leaf's policy group",
    `Change the bond's mode ${IN_NNCP}, or have the policy group changed.`),
  AaepNotMonitored: defineWarning('node', 'platform', 'The node is on an AAEP that the monitor does not list',
    "List the AAEP in the monitor's spec.aaeps, or keep VMs off the node."),
  SingleLeaf: defineWarning('leaf', 'network', "All of the node's ports are connected to one leaf",
    'Cable the node to two leaves.'),
  NodeAaepUnknown: defineWarning('node', 'platform', "Neither the monitor nor LLDP determines the node's AAEP",
    `Set lldp.enabled: true on the physical ports ${IN_NNCP}, or select the node in the monitor's spec.nodes.`),
};

const ALL_REASONS = { ...NAD_REASONS, ...WORKLOAD_REASONS, ...NODE_REASONS };

export type NodeReason = keyof typeof NODE_REASONS;
export type CheckReason = keyof typeof ALL_REASONS;

/** Every reason that the daemon or a command reports. */
export const REASONS: Record<CheckReason, ReasonInfo> = ALL_REASONS;

export const TEAM_NAMES: Record<Team, string> = {
  network: "The network's administrator",
  platform: "The cluster's administrator",
  either: "The network's or the cluster's administrator",
  owner: "The workload's owner",
};
