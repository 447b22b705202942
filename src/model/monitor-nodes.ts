import { SPEC_SHAPE } from './monitor-schema.ts';
import type { StringMap } from './nad.ts';
import { type LabelSelector, matchesSelector, toLabelSelector } from './selector.ts';

export interface NodeRule {
  /** The rule's field path, such as `spec.nodes[0]`. */
  path: string;
  /** It does not have to be in the monitor's `aaeps`. */
  aaep: string;
  selector: LabelSelector;
}

/** The monitor's `spec.nodes`. One invalid rule makes the list `unreadable`, because it might be the first match for any node. */
export type NodeRules = readonly NodeRule[] | 'unreadable';

export function parseNodeRules(value: unknown): NodeRules {
  const rules = SPEC_SHAPE.nodes.safeParse(value).data;
  if (!rules) return 'unreadable';
  return rules.map(({ aaep, nodeSelector }, index) => ({
    path: `spec.nodes[${index}]`,
    aaep,
    selector: toLabelSelector(nodeSelector),
  }));
}

/** Returns the first rule whose selector matches `labels`. */
export const findNodeRule = (rules: readonly NodeRule[], labels: StringMap): NodeRule | undefined =>
  rules.find(({ selector }) => matchesSelector(selector, labels));
