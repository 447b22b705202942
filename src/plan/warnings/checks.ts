// The warnings and subnets from the last run of the fabric checks.
import { type BindingChecks, REASONS_BY_CHECK } from '../../model/fabric-checks.ts';
import type { Candidate, PlanInput } from '../types.ts';
import { mergeWarnings, toWarningSet, NO_WARNINGS, type WarningSet, toUnknownWarnings } from './warning-set.ts';

type CheckState = BindingChecks | 'off' | undefined;

const CHECK_NAMES = ['domain', 'epg', 'faults'] as const;
const UNCHECKED = toUnknownWarnings(CHECK_NAMES.flatMap((checkName) => REASONS_BY_CHECK[checkName]));

/** A subnet takes up to 44 characters, and the daemon does not read back an annotation larger than 4 KiB. */
const MAX_SUBNETS = 90;

/** Returns `undefined` if the binding has not been checked yet. */
export const getBindingChecks = ({ checks }: PlanInput, { key }: Candidate): CheckState =>
  checks === 'off' ? 'off' : checks?.get(key);

export function evaluateChecks({ binding: { aaep }, vlan }: Candidate, checks: CheckState): WarningSet {
  if (checks === 'off') return NO_WARNINGS;
  if (!checks) return UNCHECKED;
  let warningSet = NO_WARNINGS;
  for (const checkName of CHECK_NAMES) {
    const findings = checkName === 'domain' && checks.vlan !== vlan ? undefined : checks[checkName];
    if (!findings) warningSet = mergeWarnings(warningSet, toUnknownWarnings(REASONS_BY_CHECK[checkName]));
    else if (findings.length > 0)
      warningSet = mergeWarnings(
        warningSet,
        toWarningSet(findings.map((finding) => ({ ...finding, reportAaep: aaep }))),
      );
  }
  return warningSet;
}

/** Formats the value for `aci-subnets`. `currentValue` is kept if the subnets have not been read. */
export function formatSubnets(checks: CheckState, currentValue: string | undefined): string | undefined {
  if (checks === 'off') return undefined;
  const subnets = checks?.subnets;
  if (!subnets) return currentValue;
  return subnets.length > 1 ? subnets.slice(0, MAX_SUBNETS).join(',') : subnets[0];
}
