import { SPEC_SHAPE } from './monitor-schema.ts';
import type { StringMap } from './nad.ts';
import { EpgRules, createGlobMatcher } from './pattern.ts';
import { matchesSelector, toLabelSelector } from './selector.ts';

export interface AllowRule {
  /** The rule's field path, such as `spec.allow[0]`. */
  path: string;
  epgs: readonly string[];
  hasNamespace: (name: string, labels: StringMap | undefined) => boolean;
}

/** The monitor's `spec.allow`. It is `unreadable` if any rule is invalid. */
export type AllowRules = EpgRules<AllowRule> | 'unreadable';

export type AllowResult =
  /** `rule` is the path of the first rule that matches both the EPG and the namespace; absent without `spec.allow`. */
  | { allowed: true; rule?: string }
  /** `rules` holds the paths of the rules that match the EPG but not the namespace. */
  | { allowed: false; isUnreadable: boolean; rules: readonly string[] };

export function parseAllowRules(value: unknown): AllowRules {
  const rules = SPEC_SHAPE.allow.safeParse(value).data;
  if (!rules) return 'unreadable';
  return new EpgRules(
    rules.map(({ epgs, namespaces = [], namespaceSelector }, index): AllowRule => {
      const matchers = namespaces.map(createGlobMatcher);
      const selector = namespaceSelector && toLabelSelector(namespaceSelector);
      return {
        path: `spec.allow[${index}]`,
        epgs,
        hasNamespace: (name, labels) =>
          matchers.some((matches) => matches(name)) ||
          (selector !== undefined && labels !== undefined && matchesSelector(selector, labels)),
      };
    }),
  );
}

/** Evaluates whether `epg` may be published to `namespace`. For a missing namespace `labels` is undefined, and no selector matches. */
export function evaluateAllowRules(
  { allow }: { allow?: AllowRules },
  epg: string,
  namespace: string,
  labels: StringMap | undefined,
): AllowResult {
  if (!allow) return { allowed: true };
  if (allow === 'unreadable') return { allowed: false, isUnreadable: true, rules: [] };
  const rules = allow.findMatching(epg);
  const rule = rules.find(({ hasNamespace }) => hasNamespace(namespace, labels));
  if (rule) return { allowed: true, rule: rule.path };
  return { allowed: false, isUnreadable: false, rules: rules.map(({ path }) => path) };
}
