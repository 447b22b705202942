// The view model of the report page. Every string may be untrusted.
import type { NodeReport } from '../../checks/racks/racks.ts';
import type { CheckReason } from '../../model/check-reasons.ts';
import { formatEpgLabel } from '../../model/dn.ts';
import type { Remediation } from '../../model/findings/wording.ts';
import type { Hop } from '../../model/reason.ts';

/** Without a limit, anyone who can edit a pod or a NAD could make the page arbitrarily large. */
export const truncateText = (text: string, maxLength = 320): string =>
  text.length > maxLength ? `${text.slice(0, maxLength)}…` : text;

/** Capitalizes `cause`, which is a sentence fragment, and ends it with a period. */
export const toSentence = (cause: string): string =>
  cause.charAt(0).toUpperCase() + truncateText(cause, 1000).slice(1).replace(/\.?$/, '.');

/** In descending severity. `skip` (not checked) is more severe than `pass`. `unused` means that there is nothing to check. */
const STATES = ['fail', 'warn', 'skip', 'pass', 'unused'] as const;
export type ReportState = (typeof STATES)[number];

export const compareBySeverity = (a: { state: ReportState }, b: { state: ReportState }): number =>
  STATES.indexOf(a.state) - STATES.indexOf(b.state);

export const pickMoreSevere = (a: ReportState, b: ReportState): ReportState =>
  STATES.indexOf(b) < STATES.indexOf(a) ? b : a;

export const HOPS: readonly Hop[] = ['epg', 'binding', 'leaf', 'node', 'nad', 'workload'];

export interface PageLink {
  label: string;
  anchor: string;
}

/** Escapes characters that a URL fragment cannot contain, so that a link's fragment equals its target's id. */
export const toAnchor = (text: string): string =>
  text.replace(/[^\w./:-]/gu, (character) => `~${character.codePointAt(0)?.toString(16)}~`);

export const createEpgLink = (dn: string): PageLink => ({
  label: formatEpgLabel(dn),
  anchor: toAnchor(`epg/${formatEpgLabel(dn)}`),
});

/** A check that did not pass. */
export interface Diagnostic {
  hop: Hop;
  state: ReportState;
  title: string;
  reason?: CheckReason;
  detail: string;
  remediations: readonly Remediation[];
}

export interface PathView {
  hops: Record<Hop, ReportState>;
  /** A diagnostic that applies to all workloads of an EPG is the same object in their paths and in the EPG's. */
  diagnostics: Diagnostic[];
}

/** A group of cases with the same cause and remediation. */
export interface ReportIssue extends Omit<Diagnostic, 'hop' | 'detail'> {
  cases: { subject?: PageLink; detail: string }[];
}

/** One interface of a VM or pod. */
export interface WorkloadRow extends PageLink {
  /** The workload kind and the interface name. */
  description: string;
  nad: string;
  binding?: string;
  node?: string;
  mac?: string;
  addresses: readonly string[];
  /** Absent if they are unknown. */
  ports?: readonly string[];
  /** A stopped VM is `unused`, which is not a problem. */
  state: ReportState;
  path: PathView;
}

/** An EPG, or the workloads of one namespace whose NADs have no known EPG. */
export interface NetworkRow extends PageLink {
  /** The EPG's DN. */
  dn?: string;
  state: ReportState;
  bindings: string[];
  vlans: number[];
  /** Absent if they are unknown. */
  subnets?: readonly string[];
  namespaces: string[];
  nads: {
    key: string;
    customName: string;
    vlan?: number;
    status: 'In sync' | 'Out of sync' | 'Fenced';
    /** False for a fenced NAD too. */
    isInSync: boolean;
    remarks: string;
  }[];
  /** Absent if it is unknown. */
  workloadCount?: number;
  workloads: WorkloadRow[];
  path: PathView;
}

export interface VlanCell {
  vlan: number;
  /** `other` is bound with no NAD here. `held` is not bound to this AAEP, but something else uses it. */
  use: 'used' | 'other' | 'held' | 'conflict' | 'outside';
  owners: PageLink[];
}

export interface AaepVlans {
  name: string;
  cells: VlanCell[];
  /** Sorted. `pool` and `free` are absent if they are unknown, and `unknownCause` then gives the reason. */
  pool?: number[];
  free?: number[];
  unknownCause?: string;
}

export interface ReportView {
  takenAt: string;
  /** Name and value pairs that describe the data sources. */
  metadata: [string, string][];
  /** A count is undefined if a read that it depends on failed. */
  counts: Record<'EPGs' | 'NADs' | 'VMs and pods' | 'Nodes', number | undefined>;
  /** Messages about failed reads, which the command prints to stderr. */
  readErrors: string[];
  issues: ReportIssue[];
  nodes: NodeReport[];
  aaeps: AaepVlans[];
  networks: NetworkRow[];
}
