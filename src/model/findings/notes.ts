// Formats the parameters that findings of several reasons share.
import { formatList } from '../list.ts';
import { formatTimestamp } from '../time.ts';
import { formatConsumers, type Usage } from '../usage.ts';

/** Why an orphaned NAD still exists. */
export interface Retention {
  isAwaitingPrune: boolean;
  /** The end of the grace period. The NAD is then deleted, or rebound to `rebindTarget`. */
  deadline: number | undefined;
  rebindTarget: { aaep: string; vlan: number } | undefined;
  /** Set if the NAD may be rebound to one of these AAEPs. */
  unreadAaeps: readonly string[] | undefined;
  usage: Usage | undefined;
}

export interface FindingNotes {
  /** Why an otherwise confirmed removal was downgraded to `unconfirmed`. */
  unconfirmedCause?: 'brake' | 'controllers' | 'annotations' | 'restored';
  /** `Fabric.degraded`, if `unconfirmedCause` is `controllers`. */
  degraded?: string;
  retention?: Retention;
  /** The number of further items in the EPG's annotation that get no NAD and no finding. */
  truncatedCount?: number;
}

/** Formats `usage` as a sentence with a leading space. Returns an empty string if no consumer is known. */
export function describeUsage(usage: Usage | undefined): string {
  if (usage?.kind === 'unlistable') return ` Its workloads cannot be listed (${usage.cause}), so it counts as in use.`;
  return usage?.consumers.length ? ` It is in use by ${formatConsumers(usage.consumers)}.` : '';
}

function describeDeadline({ isAwaitingPrune, deadline, rebindTarget }: Retention): string {
  if (isAwaitingPrune) return ' The NAD is retained until vmm-lite prune is run.';
  if (deadline === undefined) return '';
  if (!rebindTarget) return ` Unless it is in use, the NAD will be deleted at ${formatTimestamp(deadline)}.`;
  return ` At ${formatTimestamp(deadline)} the NAD will be rebound to AAEP ${rebindTarget.aaep} with VLAN ${rebindTarget.vlan}.`;
}

function describeRetention(retention: Retention): string {
  const { unreadAaeps, usage } = retention;
  const unreadText = unreadAaeps
    ? ` It is retained while AAEP ${formatList(unreadAaeps)} cannot be read, because it may be rebound there.`
    : '';
  return describeDeadline(retention) + unreadText + describeUsage(usage);
}

/** Returns the sentences that follow the reason's own, each with a leading space. */
export function formatNotes({ unconfirmedCause, degraded, retention, truncatedCount }: FindingNotes): string {
  let text = '';
  if (unconfirmedCause === 'brake')
    text += " The mass-deletion circuit breaker tripped: most of the AAEP's NADs were orphaned at once.";
  if (unconfirmedCause === 'restored')
    text += ' Another client created the NAD, as a restore does, and its EPG may not be bound yet.';
  if (degraded !== undefined) text += ` ${degraded}`;
  if (retention) text += describeRetention(retention);
  if (truncatedCount) text += ` The annotation has ${truncatedCount} more items that get no NAD.`;
  return text;
}
