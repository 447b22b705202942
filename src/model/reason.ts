import { compareText } from './order.ts';

/** Who can apply a remediation: the network administrator, the cluster administrator, the workload's owner, or either administrator. */
export type Team = 'network' | 'platform' | 'owner' | 'either';

/** A component on the path from a workload to its EPG. */
export type Hop = 'workload' | 'nad' | 'node' | 'leaf' | 'binding' | 'epg';

export interface ReasonInfo {
  /** `fail` means that a network is missing or does not work. */
  severity: 'fail' | 'warn';
  hop: Hop;
  team: Team;
  /** A human-readable title. */
  summary: string;
  remedy: string;
}

const createReasonFactory =
  (severity: ReasonInfo['severity']) =>
  (hop: Hop, team: Team, summary: string, remedy: string): ReasonInfo => ({ severity, hop, team, summary, remedy });

export const [defineFailure, defineWarning] = [createReasonFactory('fail'), createReasonFactory('warn')];

/** The reasons that a managed NAD is orphaned. */
// prettier-ignore
export const REMOVAL_REASONS = {
  CRDeleted: defineFailure('nad', 'platform', 'The monitor was deleted',
    'Apply the AaepMonitor again to keep the NAD.'),
  MonitorMissing: defineFailure('nad', 'platform', 'There is no monitor',
    'Apply an AaepMonitor named aaepmonitor that lists the AAEP.'),
  AaepRemovedFromCR: defineFailure('binding', 'platform', 'An AAEP is no longer monitored',
    "To keep the NAD, list its AAEP in the monitor's spec.aaeps, spelled as in APIC."),
  AaepNotFound: defineFailure('binding', 'either', 'An AAEP is not visible in APIC',
    "Check the AAEP's name, and that the APIC user may read access policies."),
  AaepEpgDetached: defineFailure('binding', 'network', 'An EPG was detached from its AAEP',
    'To keep the NAD, attach the EPG to the AAEP again.'),
  EpgDeleted: defineFailure('epg', 'network', 'An EPG was deleted',
    'To keep the NAD, create and annotate the EPG again.'),
  EpgNotFound: defineFailure('epg', 'network', 'An EPG is not visible in APIC',
    "Check that the APIC user may read the EPG's tenant."),
  IdentifierChanged: defineFailure('epg', 'either', "The cluster's identifier has changed",
    'Annotate the EPG with the new identifier, or set cno_identifier back.'),
  InvalidVlan: defineFailure('binding', 'network', 'A binding has no valid VLAN',
    "Set the binding's encap to a VLAN from 1 to 4094."),
  InvalidNamespace: defineFailure('epg', 'network', "An EPG's annotation names no valid namespace",
    'Set the annotation to namespace names, of lower-case letters, digits and dashes.'),
  NamespaceAnnotationRemoved: defineFailure('epg', 'network', "An EPG's annotation was removed",
    'To keep the NAD, annotate the EPG again.'),
  NamespaceAnnotationModified: defineFailure('epg', 'network', "An EPG no longer names its NAD's namespace",
    'To keep the NAD, add its namespace to the annotation.'),
  NamespaceNotAllowed: defineFailure('nad', 'either', 'An EPG is not allowed in its namespace',
    "Ask the cluster administrator for a rule in the monitor's spec.allow, or correct the annotation."),
  AaepEpgAttachedWithVlanInUse: defineFailure('binding', 'network', "An EPG is on the cluster's own VLAN",
    'Attach the EPG with another VLAN.'),
  AaepEpgAttachedWithOverlappingVlan: defineFailure('binding', 'network', 'Two EPGs have the same VLAN',
    'Give one of the two EPGs another VLAN.'),
};

/** The reasons that a desired NAD is missing or outdated. */
// prettier-ignore
export const WAITING_REASONS = {
  NamespaceMissing: defineFailure('nad', 'either', "An EPG's namespace does not exist",
    "Create the namespace, or correct the EPG's annotation."),
  NameTaken: defineFailure('nad', 'platform', "An EPG's NAD name is taken by another NAD",
    'Delete that NAD if nothing uses it, or restore its managed-by annotation if it was released.'),
  InvalidMonitor: defineFailure('nad', 'platform', "The monitor's rules are invalid",
    "Correct the monitor's spec; its Ready condition names the field."),
  UpdateWaitsForUsers: defineFailure('nad', 'owner', 'An update waits for running workloads',
    "Stop the network's pods and VMs; the update is then applied."),
  WaitsForNad: defineFailure('nad', 'platform', 'A change waits for another NAD to be deleted or updated',
    "No action is normally needed; if the change stays pending, vmm-lite status shows what blocks that NAD."),
  IsolationUnknown: defineFailure('epg', 'network', "An EPG's isolation setting could not be read from APIC",
    "Check that APIC is reachable, and that the APIC user may read the EPG's tenant."),
  WriteFailed: defineFailure('nad', 'platform', 'The API server rejects a NAD write',
    "The write is retried; check the namespace's quotas and admission policies, and the daemon's RBAC permissions."),
};

/** Reasons that leave the NAD in sync, although some of them break the network. */
// prettier-ignore
export const WARNING_REASONS = {
  BridgeMismatch: defineWarning('nad', 'platform', 'A NAD is not on the configured bridge',
    'Correct bridge_name, or set replaces_bridge to move the NAD.'),
  InvalidOptions: defineWarning('nad', 'platform', "A NAD's options conflict",
    "Correct the NAD's config, or set its annotation aci-applied-options to reset."),
  IsolationUnsupported: defineWarning('nad', 'either', 'A localnet cannot isolate the workloads of an isolated EPG',
    "Use a bridge for this EPG, or set the EPG's intra-EPG isolation to unenforced."),
  UntaggedBinding: defineFailure('binding', 'network', 'A binding is untagged',
    "Set the binding's mode to Trunk (regular)."),
  PrivateVlan: defineWarning('binding', 'network', 'A binding is a private VLAN',
    "Clear the binding's primary encap, or the EPG's isolation that needs it."),
  PartlyAttached: defineWarning('binding', 'network', 'An EPG is on only some of the AAEPs',
    'Attach the EPG to every monitored AAEP, or keep its VMs on the nodes that have it.'),
  SharedNamespace: defineWarning('nad', 'either', 'A NAD is open to every workload',
    "Annotate the EPG with a team's own namespace, or permit this one in the monitor's spec.allow."),
  VlanAmbiguous: defineWarning('binding', 'network', 'A VLAN does not map to exactly one EPG',
    'Give each EPG one VLAN of its own across the monitored AAEPs.'),
  WorkloadsOnOldVlan: defineFailure('nad', 'owner', 'Workloads are still on a previous VLAN',
    'Restart or migrate them.'),
  VlanReassigned: defineFailure('nad', 'owner', "A NAD's VLAN now belongs to another EPG",
    'Stop them now, or move them to a NAD that is in sync; or reassign the VLAN to their EPG.'),
  WriteContested: defineWarning('nad', 'platform', 'Something keeps changing a NAD',
    'Find what keeps changing the NAD, in its managedFields or the audit log, and stop it.'),
  DomainMissing: defineFailure('binding', 'network', 'An EPG and its AAEP share no domain',
    "Add one of the AAEP's physical domains to the EPG."),
  VlanNotInPool: defineFailure('binding', 'network', "A VLAN is not in the domain's pool",
    "Add the VLAN to the domain's pool, or bind the EPG with a VLAN from that pool."),
  EpgShutDown: defineFailure('epg', 'network', 'An EPG is shut down',
    "Set the EPG's admin state to up."),
  BridgeDomainMissing: defineFailure('epg', 'network', "An EPG's bridge domain does not exist",
    'Create the bridge domain, or give the EPG one that exists.'),
  FabricFault: defineFailure('leaf', 'network', 'A leaf has not deployed an EPG',
    "Inspect the EPG's faults in APIC, and fix the cause that F0467 reports."),
};

/** The reasons that the daemon reports in the monitor's status and on NADs. */
export const NAD_REASONS = { ...REMOVAL_REASONS, ...WAITING_REASONS, ...WARNING_REASONS };

export type RemovalReason = keyof typeof REMOVAL_REASONS;
export type Reason = keyof typeof NAD_REASONS;

export const REMEDIATIONS = Object.fromEntries(
  Object.entries(NAD_REASONS).map(([name, { remedy }]) => [name, remedy]),
) as Record<Reason, string>;

export const isReason = (text: string | undefined): text is Reason =>
  text !== undefined && Object.hasOwn(NAD_REASONS, text);
export const isWarning = (reason: Reason): boolean => reason in WARNING_REASONS;

/** A finding as the monitor's status stores it. */
export interface Problem {
  /** The EPG's DN. */
  epg: string;
  aaep: string;
  namespace: string;
  reason: Reason;
  /** The observed condition followed by the remediation. */
  message: string;
}

/** Sorts missing and out-of-sync NADs before warnings, because the status lists a limited number of problems. */
export function compareProblems(a: Problem, b: Problem): number {
  return (
    Number(isWarning(a.reason)) - Number(isWarning(b.reason)) ||
    compareText(a.epg, b.epg) ||
    compareText(a.aaep, b.aaep) ||
    compareText(a.namespace, b.namespace) ||
    compareText(a.reason, b.reason) ||
    compareText(a.message, b.message)
  );
}
