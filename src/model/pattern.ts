import { formatEpgLabel } from './dn.ts';

// The patterns reject characters that no name can contain, which would otherwise silently match nothing.
export const EPG_PATTERN = '^[a-zA-Z0-9_.:*-]+/[a-zA-Z0-9_.:*-]+/[a-zA-Z0-9_.:*-]+$';
export const NAMESPACE_PATTERN = '^[a-z0-9*-]+$';

export const isEpgPattern = (text: string): boolean => new RegExp(EPG_PATTERN).test(text);
export const isNamespacePattern = (text: string): boolean => new RegExp(NAMESPACE_PATTERN).test(text);

/** Returns a matcher for one pattern segment, in which `*` matches any characters. Unlike a RegExp, it never backtracks. */
export function createGlobMatcher(pattern: string): (name: string) => boolean {
  const [head = '', ...middle] = pattern.split('*');
  const tail = middle.pop();
  if (tail === undefined) return (name) => name === head;
  return (name) => {
    if (!name.endsWith(tail) || !name.startsWith(head)) return false;
    let offset = head.length;
    for (const literal of middle) {
      const matchIndex = name.indexOf(literal, offset);
      if (matchIndex < 0) return false;
      offset = matchIndex + literal.length;
    }
    return offset <= name.length - tail.length;
  };
}

interface Branch {
  part: string;
  matches: (name: string) => boolean;
  node: PatternNode;
}

/** A trie node for the patterns with the same leading segments. Children are indexed by the text before their first `*`. */
class PatternNode {
  /** The indexes of the rules with a pattern that ends at this node. */
  readonly rules: number[] = [];
  /** The full pattern that ends at this node, if any. */
  pattern = '';
  readonly #byPrefix = new Map<string, Branch[]>();
  readonly #prefixLengths = new Set<number>();

  getOrCreateChild(part: string): PatternNode {
    const [prefix = ''] = part.split('*');
    const branches = this.#byPrefix.getOrInsert(prefix, []);
    this.#prefixLengths.add(prefix.length);
    let branch = branches.find((other) => other.part === part);
    if (!branch) branches.push((branch = { part, matches: createGlobMatcher(part), node: new PatternNode() }));
    return branch.node;
  }

  collectMatches(names: readonly string[], depth: number, matchedNodes: PatternNode[]): void {
    const name = names[depth];
    if (name === undefined) return void matchedNodes.push(this);
    for (const length of this.#prefixLengths) {
      const branches: Branch[] | undefined =
        length <= name.length ? this.#byPrefix.get(name.slice(0, length)) : undefined;
      if (branches)
        for (const { matches, node } of branches)
          if (matches(name)) node.collectMatches(names, depth + 1, matchedNodes);
    }
  }
}

/** Rules that select EPGs by pattern, indexed in a trie so that a lookup does not test every rule. */
export class EpgRules<Rule extends { epgs: readonly string[] }> {
  readonly #root = new PatternNode();
  /** Keyed by the matched patterns. EPGs with the same matches get the same array, so callers can memoize on it. */
  readonly #matchCache = new Map<string, readonly Rule[]>();
  readonly rules: readonly Rule[];

  constructor(rules: readonly Rule[]) {
    this.rules = rules;
    rules.forEach(({ epgs }, ruleIndex) => {
      for (const pattern of epgs) {
        const leaf = pattern.split('/').reduce((node, part) => node.getOrCreateChild(part), this.#root);
        leaf.pattern = pattern;
        leaf.rules.push(ruleIndex);
      }
    });
  }

  /** Returns the rules that match `epg` (a DN or `tenant/app/epg`), in rule order. */
  findMatching(epg: string): readonly Rule[] {
    const leaves: PatternNode[] = [];
    this.#root.collectMatches(formatEpgLabel(epg).split('/'), 0, leaves);
    const key = leaves.map(({ pattern }) => pattern).join(' ');
    return this.#matchCache.getOrInsertComputed(key, () => {
      const ruleIndexes = [...new Set(leaves.flatMap(({ rules }) => rules))].sort((a, b) => a - b);
      return ruleIndexes.flatMap((ruleIndex) => this.rules[ruleIndex] ?? []);
    });
  }
}

/** Returns a predicate for whether any of `patterns` matches an EPG (a DN or `tenant/app/epg`). */
export function createEpgMatcher(patterns: readonly string[]): (epg: string) => boolean {
  const rules = new EpgRules([{ epgs: patterns }]);
  return (epg) => rules.findMatching(epg).length > 0;
}
