import type { Action } from '../model/action.ts';
import { parseJsonObject, isSameValue } from '../model/json.ts';
import type { NadContent } from '../model/nad.ts';
import type { Options } from '../model/options.ts';

/** Returns the sorted keys whose values differ, including keys that only one of `a` and `b` has. */
const findDifferingKeys = (a: Options, b: Options): string[] =>
  Object.keys({ ...a, ...b })
    .filter((key) => !isSameValue(a[key], b[key]))
    .sort();

export const formatValue = (value: unknown): string => (value === undefined ? 'not set' : JSON.stringify(value));

/** A change to one label, annotation or config key. `from` or `to` is undefined if the field is absent on that side. */
export interface FieldChange {
  field: string;
  from?: unknown;
  to?: unknown;
}

export function listFieldChanges(action: Action): FieldChange[] {
  if (action.action === 'delete') return [];
  const before = action.action === 'create' ? {} : flattenFields(action.before);
  const after = flattenFields(action.after);
  return findDifferingKeys(before, after).map((field) => ({ field, from: before[field], to: after[field] }));
}

function flattenFields({ labels, annotations, config }: NadContent): Options {
  const prefixKeys = (prefix: string, values: Options): Options =>
    Object.fromEntries(Object.entries(values).map(([key, value]) => [`${prefix}.${key}`, value]));
  const cni = parseJsonObject(config);
  return {
    ...prefixKeys('labels', labels),
    ...prefixKeys('annotations', annotations),
    ...(cni ? prefixKeys('config', cni) : { config }),
  };
}
