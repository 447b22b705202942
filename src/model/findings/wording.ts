import { type CheckReason, REASONS } from '../check-reasons.ts';
import type { Team } from '../reason.ts';

export interface Remediation {
  team: Team;
  text: string;
  /** A shell command that applies the fix. */
  command?: string;
}

/** Builds a remediation for the team of `reason`. `text` overrides the reason's default text. */
export const buildRemediation = (reason: CheckReason, text = REASONS[reason].remedy): Remediation => ({
  team: REASONS[reason].team,
  text,
});

/** A formatter's result, if it is more than a `detail`. */
export interface Wording {
  /** The observed condition, in complete sentences. */
  detail: string;
  /** Replaces `detail` in a NAD's event, if `detail` would disclose another tenant to the NAD's owner. */
  redactedDetail?: string;
  /** Overrides the reason's default remediation. An empty string means none. */
  remedy?: string | undefined;
  /** Replaces `remedy` if a fix needs several teams or a command. The daemon's findings have none. */
  remediations?: readonly Remediation[];
}

export type Formatter = (parameters: never) => string | Wording;

/** The union of each reason in `Formatters` with its formatter's parameters. */
export type ParametersByReason<Formatters, R extends keyof Formatters = keyof Formatters> = {
  [K in R]: { reason: K } & (Formatters[K] extends (parameters: infer P) => unknown ? P : never);
}[R];
