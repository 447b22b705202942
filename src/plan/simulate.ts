import type { Action } from '../model/action.ts';
import { type Nad, toNad } from '../model/nad.ts';

/** Returns a copy of `nads` with `actions` applied. */
export function simulateActions(nads: ReadonlyMap<string, Nad>, actions: readonly Action[]): Map<string, Nad> {
  const after = new Map(nads);
  for (const action of actions) {
    const stored = action.action === 'create' ? { uid: '', resourceVersion: '', deleting: false } : action.before;
    if (action.action === 'delete') after.delete(action.key);
    else after.set(action.key, toNad({ ...stored, ...action.after }));
  }
  return after;
}
