// Models the monitor's `allow`, `options` and `naming` fields. It shares no code with the planner.
import type { Random } from './random.ts';

interface AllowRule {
  epgs: string[];
  namespaces?: string[];
  namespaceSelector?: { matchLabels: { team: string } };
}

export interface Policy {
  allow: AllowRule[] | null;
  options: { epgs: string[]; set: { mtu: number } }[] | null;
  naming: 'hashed' | 'readable';
}

const EPG_PATTERNS = ['Prod/*/*', 'Dev/*/*', '*/app/e1*', 'Dev/app/e*', '*/*/*3'];
/** The tenant of the episodes' EPGs, which every policy allows in all namespaces. */
export const EPISODE_TENANT = 'Episodes';

const matchesAnyPattern = (patterns: string[] = [], text: string) =>
  patterns.some((pattern) => new RegExp(`^${pattern.replaceAll('*', '[^/]*')}$`).test(text));

/** A namespace's name starts with the value of its `team` label. */
export const getTeam = (ns: string) => ns.split('-')[0]!;

export const isEpgAllowed = ({ allow }: Policy, epg: string, ns: string) =>
  allow?.some(
    ({ epgs, namespaces, namespaceSelector }) =>
      matchesAnyPattern(epgs, epg) &&
      (matchesAnyPattern(namespaces, ns) || namespaceSelector?.matchLabels.team === getTeam(ns)),
  ) ?? true;

export const getExpectedMtu = ({ options }: Policy, epg: string) =>
  options?.findLast(({ epgs }) => matchesAnyPattern(epgs, epg))?.set.mtu ?? 1500;

/** Returns a policy with a random value for each field. */
export const generatePolicy = (random: Random, namespaces: string[]): Policy => {
  const generateItems = <T>(minCount: number, maxCount: number, generateItem: () => T) =>
    Array.from({ length: random.pickInteger(minCount, maxCount) }, generateItem);
  const generateRule = (): AllowRule => {
    const ns = random.pick(namespaces);
    const namespaceFields = random.pick([
      { namespaces: [ns, random.pick(namespaces)] },
      { namespaces: [`${getTeam(ns)}-*`] },
      { namespaces: ['*'] },
      { namespaceSelector: { matchLabels: { team: getTeam(ns) } } },
    ]);
    return { epgs: generateItems(1, 2, () => random.pick(EPG_PATTERNS)), ...namespaceFields };
  };
  const options = generateItems(1, 2, () => ({
    epgs: [random.pick(EPG_PATTERNS)],
    set: { mtu: random.pick([1400, 9000]) },
  }));
  const allow = [{ epgs: [`${EPISODE_TENANT}/*/*`], namespaces: ['*'] }, ...generateItems(3, 6, generateRule)];
  return {
    allow: random.pick([allow, allow, null]),
    options: random.pick([options, null]),
    naming: random.pick(['hashed', 'readable']),
  };
};
