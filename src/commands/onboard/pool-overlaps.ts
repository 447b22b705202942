import { formatList } from '../../model/list.ts';
import type { VlanPool } from '../../model/observation/fabric.ts';
import { formatNumberRanges, listVlansInRange } from '../../model/vlan-use.ts';
import type { OnboardSurvey } from '../../observe/onboard/survey.ts';
import type { OnboardTarget } from './target.ts';

const listPoolVlans = ({ blocks }: VlanPool): Set<number> =>
  new Set(blocks.flatMap(({ from, to }) => listVlansInRange(from, to)));

/**
 * The VLANs that the wave's pool shares with the pools of an EPG's other domains. vPC peers may map such a VLAN to
 * different VXLAN IDs, and then drop packets. Domains that share one pool do not overlap.
 */
export class PoolOverlaps {
  readonly #survey: OnboardSurvey;
  readonly #poolName: string;
  readonly #vlansByDomain = new Map<string, Set<number>>();

  constructor(survey: OnboardSurvey, target: OnboardTarget) {
    this.#survey = survey;
    this.#poolName = target.pool.name;
    const targetVlans = listPoolVlans(target.pool);
    const vlansByPool = new Map<VlanPool, Set<number>>();
    for (const [domain, pool] of survey.poolOfDomain) {
      if (!pool || pool === target.pool) continue;
      const vlans = vlansByPool.getOrInsertComputed(pool, () => listPoolVlans(pool).intersection(targetVlans));
      if (vlans.size > 0) this.#vlansByDomain.set(domain, vlans);
    }
  }

  #listDomains(epg: string): string[] {
    return this.#survey.epgs.get(epg)?.domains.filter((domain) => this.#vlansByDomain.has(domain)) ?? [];
  }

  hasOverlap(epg: string): boolean {
    return this.#listDomains(epg).length > 0;
  }

  /** Returns a predicate for whether a VLAN is outside every overlap of `epg`. */
  createOutsidePredicate(epg: string): (vlan: number) => boolean {
    const overlaps = this.#listDomains(epg).map((domain) => this.#vlansByDomain.get(domain));
    return (vlan) => !overlaps.some((vlans) => vlans?.has(vlan));
  }

  formatOverlap(epg: string): string {
    const descriptions = this.#listDomains(epg).map((domain) => {
      const ranges = formatNumberRanges([...(this.#vlansByDomain.get(domain) ?? [])].sort((a, b) => a - b));
      return `the pool ${this.#survey.poolOfDomain.get(domain)?.name} of its domain ${domain} in VLAN ${ranges}`;
    });
    return `The pool ${this.#poolName} overlaps ${formatList(descriptions, ', and ')}.`;
  }
}
