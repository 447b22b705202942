import { formatList } from '../../model/list.ts';
import { getMonitoredAaeps } from '../../model/monitor.ts';
import type { VlanPool } from '../../model/observation/fabric.ts';
import { compareText } from '../../model/order.ts';
import { createNotVisibleError } from '../../observe/onboard/vmware.ts';
import { formatSuggestion } from '../../observe/messages.ts';
import { RejectedError, UsageError } from '../../runtime/errors.ts';
import type { OnboardSurvey } from '../../observe/onboard/survey.ts';

const PHYSICAL_DOMAIN_PREFIX = 'uni/phys-';

/** The AAEPs, physical domain and VLAN pool that the EPGs are onboarded to. */
export interface OnboardTarget {
  aaeps: readonly string[];
  /** The union of `aaeps` and the monitor's AAEPs. An EPG must have the same VLAN on all of them. */
  clusterAaeps: readonly string[];
  domain: { name: string; dn: string };
  pool: VlanPool;
}

function chooseDomain(
  { domainsOfAaep, poolOfDomain }: OnboardSurvey,
  aaeps: readonly string[],
  requestedDomain: string | undefined,
): string {
  const listPhysicalDomains = (aaep: string): string[] =>
    (domainsOfAaep.get(aaep) ?? []).flatMap((dn) =>
      dn.startsWith(PHYSICAL_DOMAIN_PREFIX) ? dn.slice(PHYSICAL_DOMAIN_PREFIX.length) : [],
    );
  for (const aaep of aaeps) {
    const aaepDomains = listPhysicalDomains(aaep);
    if (aaepDomains.length === 0) {
      throw new RejectedError(`No physical domain is visible on AAEP ${aaep}. Add one that has a VLAN pool.`);
    }
    if (requestedDomain !== undefined && !aaepDomains.includes(requestedDomain)) {
      const suggestion = formatSuggestion(requestedDomain, aaepDomains) || ` It has ${formatList(aaepDomains)}.`;
      throw new RejectedError(`AAEP ${aaep} has no physical domain ${requestedDomain}.${suggestion}`);
    }
  }
  const sharedDomains = aaeps.map(listPhysicalDomains).reduce((a, b) => a.filter((name) => b.includes(name)));
  // An AAEP keeps its relation to a domain that was deleted.
  const visibleDomains = sharedDomains.filter((name) => poolOfDomain.has(PHYSICAL_DOMAIN_PREFIX + name));
  const [chosen, ...others] =
    requestedDomain === undefined ? (visibleDomains.length > 0 ? visibleDomains : sharedDomains) : [requestedDomain];
  if (chosen === undefined) {
    const descriptions = aaeps.map((aaep) => `${aaep} has ${formatList(listPhysicalDomains(aaep))}`);
    throw new RejectedError(
      `The AAEPs share no physical domain: ${formatList(descriptions, '; ')}. Add one to all of them.`,
    );
  }
  if (others.length > 0)
    throw new UsageError(`Choose one of the physical domains ${formatList(sharedDomains)} with --domain.`);
  return chosen;
}

export function resolveTarget(
  survey: OnboardSurvey,
  request: { aaep?: readonly string[]; domain?: string },
): OnboardTarget {
  const monitored = survey.cluster ? getMonitoredAaeps(survey.cluster.monitor) : [];
  const aaeps = [...new Set(request.aaep ?? monitored)].sort(compareText);
  if (aaeps.length === 0) throw new UsageError("No AaepMonitor lists an AAEP. Name the nodes' AAEP with --aaep.");
  const unknownAaep = aaeps.find((aaep) => !survey.aaeps.includes(aaep));
  if (unknownAaep !== undefined) throw createNotVisibleError('AAEP', unknownAaep, survey.aaeps);
  const name = chooseDomain(survey, aaeps, request.domain);
  const domain = { name, dn: PHYSICAL_DOMAIN_PREFIX + name };
  const pool = survey.poolOfDomain.get(domain.dn);
  if (!pool?.blocks.length) {
    throw new RejectedError(
      `No VLAN pool with a block is visible for the physical domain ${name}. Add one, or let the APIC user read it.`,
    );
  }
  return { aaeps, clusterAaeps: [...new Set([...aaeps, ...monitored])], domain, pool };
}
