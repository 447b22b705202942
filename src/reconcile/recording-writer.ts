import type { Action } from '../model/action.ts';
import type { Nad } from '../model/nad.ts';
import { compareText } from '../model/order.ts';
import { simulateActions } from '../plan/simulate.ts';
import { type Deletion, toDeletions, type WriterPort } from './ports.ts';

/** Merges two writes to one NAD into one, unless the NAD is deleted and then recreated. */
function mergeActions(earlier: Action[], later: Action): Action[] {
  const last = earlier.at(-1);
  if (!last || last.action === 'delete' || later.action === 'create') return [...earlier, later];
  const preceding = earlier.slice(0, -1);
  if (last.action !== 'create') return [...preceding, { ...later, before: last.before }];
  return later.action === 'delete' ? preceding : [...preceding, { ...last, after: later.after }];
}

/** A writer that records actions and applies them to a copy of the NADs. */
export class RecordingWriter implements WriterPort {
  readonly deletions: Deletion[] = [];
  readonly #actionsByKey = new Map<string, Action[]>();
  nads: ReadonlyMap<string, Nad>;

  constructor(nads: ReadonlyMap<string, Nad>) {
    this.nads = nads;
  }

  /** The net effect of all submitted actions. */
  get actions(): Action[] {
    return [...this.#actionsByKey.values()].flat().sort((a, b) => compareText(a.key, b.key));
  }

  submit(actions: readonly Action[]): boolean {
    if (actions.length === 0) return false;
    for (const action of actions) {
      this.#actionsByKey.set(action.key, mergeActions(this.#actionsByKey.get(action.key) ?? [], action));
      this.deletions.push(...toDeletions(action, 0));
    }
    this.nads = simulateActions(this.nads, actions);
    return true;
  }

  isDeferred(): boolean {
    return false;
  }
}
