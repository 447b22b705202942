// The `domain`, `EPG` and `faults` checks, which the daemon also runs.
import type { CheckReason } from '../model/check-reasons.ts';
import { formatEpgLabel } from '../model/dn.ts';
import { formatDomainNames, parseDomainName } from '../model/findings/fabric.ts';
import type { Finding } from '../model/findings/finding.ts';
import { formatList } from '../model/list.ts';
import type { EpgFacts, FabricFacts, LeafFault } from '../model/observation/fabric.ts';
import { compareText } from '../model/order.ts';
import { isReadFailure, toOkRead, type Read } from '../model/read.ts';
import {
  buildFindingsResult,
  buildNotCheckedResult,
  buildAbsentRead,
  buildPassResult,
  buildSkipResult,
  type CheckResult,
} from './finding.ts';

/** An EPG on an AAEP, with a VLAN. */
export interface EpgAttachment {
  aaep: string;
  epg: string;
  vlan: number;
}

export function getEpgFacts({ epgs }: Pick<FabricFacts, 'epgs'>, epg: string): Read<EpgFacts> {
  if (isReadFailure(epgs)) return epgs;
  const facts = epgs.value.get(epg);
  return facts ? toOkRead(facts) : buildAbsentRead(`EPG ${formatEpgLabel(epg)} is not visible in APIC`);
}

/** A leaf deploys a binding only if the EPG and the AAEP share a domain whose pool has the VLAN. */
export function checkDomain(facts: FabricFacts, { aaep, epg, vlan }: EpgAttachment): CheckResult {
  const epgFacts = getEpgFacts(facts, epg);
  if (isReadFailure(epgFacts)) return buildNotCheckedResult('domain', epgFacts);
  if (isReadFailure(facts.domains)) return buildNotCheckedResult('domain', facts.domains);
  const { domainsOfAaep, poolOfDomain } = facts.domains.value;
  const [epgDomains, aaepDomains] = [epgFacts.value.domains, domainsOfAaep.get(aaep) ?? []];
  const sharedDomains = epgDomains.filter((domain) => aaepDomains.includes(domain)).sort();
  if (sharedDomains.length === 0)
    return buildFindingsResult('domain', { reason: 'DomainMissing', epg, aaep, epgDomains, aaepDomains });
  const matchingDomain = sharedDomains.find((domain) =>
    poolOfDomain.get(domain)?.blocks.some(({ from, to }) => from <= vlan && vlan <= to),
  );
  if (matchingDomain)
    return buildPassResult(
      'domain',
      `The EPG and ${aaep} share domain ${parseDomainName(matchingDomain)}, whose pool has VLAN ${vlan}.`,
    );
  const domainsWithoutVisiblePool = sharedDomains.filter((domain) => !poolOfDomain.has(domain));
  if (domainsWithoutVisiblePool.length > 0)
    return buildNotCheckedResult(
      'domain',
      buildAbsentRead(`the VLAN pool of domain ${formatDomainNames(domainsWithoutVisiblePool)} is not visible in APIC`),
    );
  const pools = sharedDomains.map((domain) => ({ domain, pool: poolOfDomain.get(domain) }));
  return buildFindingsResult('domain', { reason: 'VlanNotInPool', epg, aaep, vlan, pools });
}

export function checkEpg(facts: FabricFacts, epg: string): CheckResult {
  const epgFacts = getEpgFacts(facts, epg);
  if (isReadFailure(epgFacts)) return buildNotCheckedResult('EPG', epgFacts);
  const { isShutDown, isIsolated, missingBridgeDomain: missing } = epgFacts.value;
  const label = formatEpgLabel(epg);
  const findings: Finding<CheckReason>[] = [];
  if (isShutDown) findings.push({ reason: 'EpgShutDown', epg });
  if (missing !== undefined) findings.push({ reason: 'BridgeDomainMissing', epg, bridgeDomain: missing });
  if (isIsolated && findings.length === 0) findings.push({ reason: 'EpgIsolated', epg });
  return findings.length > 0 ? buildFindingsResult('EPG', ...findings) : buildPassResult('EPG', `${label} is up.`);
}

/** Lists the faults of the EPG's bindings on `aaeps`. Faults on static ports or ESXi hosts affect no cluster node. */
export function listBindingFaults({ faults }: FabricFacts, epg: string, aaeps: readonly string[]): LeafFault[] {
  const epgFaults = isReadFailure(faults) ? [] : (faults.value.get(epg) ?? []);
  return epgFaults.filter(({ aaep }) => aaep !== undefined && aaeps.includes(aaep));
}

export function checkFaults(facts: FabricFacts, epg: string, aaeps: readonly string[]): CheckResult {
  if (aaeps.length === 0) return buildSkipResult('faults', 'There is no binding to check.');
  if (isReadFailure(facts.faults)) return buildNotCheckedResult('faults', facts.faults);
  const faults = listBindingFaults(facts, epg, aaeps);
  if (faults.length === 0) {
    // If an EPG is not visible in APIC, neither are its faults.
    const epgFacts = getEpgFacts(facts, epg);
    return isReadFailure(epgFacts)
      ? buildNotCheckedResult('faults', epgFacts)
      : buildPassResult('faults', `No leaf has fault F0467 for the EPG on ${formatList(aaeps)}.`);
  }
  return buildFindingsResult('faults', { reason: 'FabricFault', epg, faults });
}

/** Runs `domain` for each attachment of `epg`, then `EPG` and `faults`. Requires no NAD. */
export function checkAttachments(
  facts: FabricFacts,
  epg: string,
  attachments: readonly EpgAttachment[],
): CheckResult[] {
  const aaeps = attachments.map(({ aaep }) => aaep);
  return [
    ...attachments.map((attachment) => checkDomain(facts, attachment)),
    checkEpg(facts, epg),
    checkFaults(facts, epg, aaeps),
  ];
}

/** Lists the gateway addresses of the EPG and its bridge domain, sorted. */
export function listEpgSubnets(facts: FabricFacts, epg: string): Read<readonly string[]> {
  const epgFacts = getEpgFacts(facts, epg);
  if (isReadFailure(epgFacts)) return epgFacts;
  if (isReadFailure(facts.bridgeDomains)) return facts.bridgeDomains;
  const { bridgeDomain, subnets } = epgFacts.value;
  const bridgeDomainSubnets = bridgeDomain === undefined ? [] : facts.bridgeDomains.value.get(bridgeDomain);
  if (!bridgeDomainSubnets) return buildAbsentRead(`bridge domain ${bridgeDomain} is not visible in APIC`);
  return toOkRead([...new Set([...subnets, ...bridgeDomainSubnets])].sort(compareText));
}
