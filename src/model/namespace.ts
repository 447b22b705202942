import type { StringMap } from './nad.ts';

export type NamespacePhase = 'active' | 'terminating';

export interface Namespace {
  phase: NamespacePhase;
  labels: StringMap;
}

/** Multus namespace isolation lets every workload use the NADs of these namespaces. */
export const GLOBAL_NAMESPACES = ['default', 'openshift-multus', 'openshift-sriov-network-operator', 'openshift-cnv'];

export const isNamespaceName = (name: string): boolean => /^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/.test(name);

export interface NamespaceList {
  valid: string[];
  invalid: string[];
}

/** Parses the value of `<id>-namespace`. An empty `value` counts as one invalid name. */
export function parseNamespaceList(value: string): NamespaceList {
  if (isNamespaceName(value)) return { valid: [value], invalid: [] };
  const items = [...new Set(value.toLowerCase().split(/[\s,;]+/))].filter(Boolean).sort();
  if (items.length === 0) return { valid: [], invalid: [''] };
  return { valid: items.filter(isNamespaceName), invalid: items.filter((item) => !isNamespaceName(item)) };
}
