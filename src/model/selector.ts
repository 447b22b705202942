import type { V1LabelSelectorRequirement } from '@kubernetes/client-node';
import type * as z from 'zod/mini';
import type { SELECTOR } from './monitor-schema.ts';
import type { StringMap } from './nad.ts';

interface Requirement extends Required<V1LabelSelectorRequirement> {
  operator: 'In' | 'NotIn' | 'Exists' | 'DoesNotExist';
}

/** A Kubernetes label selector: every requirement must hold, so an empty one selects everything. */
export type LabelSelector = readonly Requirement[];

export function matchesSelector(selector: LabelSelector, labels: StringMap): boolean {
  return selector.every(({ key, operator, values }) => {
    const value = Object.hasOwn(labels, key) ? labels[key] : undefined;
    const isFound = value !== undefined && (values.length === 0 || values.includes(value));
    return isFound === (operator === 'In' || operator === 'Exists');
  });
}

export const toLabelSelector = ({
  matchLabels = {},
  matchExpressions = [],
}: z.output<typeof SELECTOR>): LabelSelector => [
  ...Object.entries(matchLabels).map(([key, value]): Requirement => ({ key, operator: 'In', values: [value] })),
  ...matchExpressions.map(({ key, operator, values = [] }) => ({ key, operator, values })),
];
