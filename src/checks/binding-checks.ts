import { isDeepStrictEqual } from 'node:util';
import type { BindingChecks } from '../model/fabric-checks.ts';
import type { Finding } from '../model/findings/finding.ts';
import type { FabricFacts } from '../model/observation/fabric.ts';
import { isReadFailure, getReadValue } from '../model/read.ts';
import { isReason } from '../model/reason.ts';
import { type EpgAttachment, checkDomain, checkEpg, checkFaults, listEpgSubnets } from './fabric.ts';
import type { CheckResult } from './finding.ts';

type Findings = readonly Finding[];

const NO_FINDINGS: Findings = [];

/** Keeps only the daemon's reasons: `EpgIsolated` is intentional and must not put a warning on the EPG's NADs. */
function toDaemonFindings(
  { readFailure, findings }: CheckResult,
  previous: Findings | undefined,
): Findings | undefined {
  if (readFailure) return previous;
  const warnings = findings.filter((finding): finding is Finding => isReason(finding.reason));
  return warnings.length > 0 ? warnings : NO_FINDINGS;
}

/** Runs the daemon's checks on one binding. Missing data keeps the `previous` value; `previous` is returned if nothing changed. */
export function checkBinding(facts: FabricFacts, attachment: EpgAttachment, previous?: BindingChecks): BindingChecks {
  const { aaep, epg, vlan } = attachment;
  let previousDomainFindings = previous?.vlan === vlan ? previous.domain : undefined;
  // With the EPG and the domains read, only a non-visible pool skips the check, so a previous DomainMissing is resolved.
  if (getReadValue(facts.epgs)?.has(epg) && !isReadFailure(facts.domains))
    previousDomainFindings = previousDomainFindings?.filter(({ reason }) => reason !== 'DomainMissing') ?? NO_FINDINGS;
  const current: BindingChecks = {
    vlan,
    domain: toDaemonFindings(checkDomain(facts, attachment), previousDomainFindings),
    epg: toDaemonFindings(checkEpg(facts, epg), previous?.epg),
    faults: toDaemonFindings(checkFaults(facts, epg, [aaep]), previous?.faults),
    subnets: getReadValue(listEpgSubnets(facts, epg)) ?? previous?.subnets,
  };
  return previous && isDeepStrictEqual(previous, current) ? previous : current;
}

export const hasFindings = (checks: BindingChecks | undefined): boolean =>
  [checks?.domain, checks?.epg, checks?.faults].some((findings) => findings?.length);

export const hasNoResults = ({ domain, epg, faults, subnets }: BindingChecks): boolean =>
  !domain && !epg && !faults && !subnets;
