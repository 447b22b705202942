import type { Action } from '../model/action.ts';
import { KEY, type Nad } from '../model/nad.ts';
import type { Plan } from '../plan/types.ts';

/**
 * Detects the NADs that another client creates during this term, as a restore does. Each is new until a plan finds it
 * desired, or until its grace period is written; `aci-doubt` then records the restore for later terms.
 */
export class RestoredNads {
  /** The UIDs of the NADs that are not new. */
  #knownUids: Set<string> | undefined;

  readonly isNewlyRestored = ({ uid }: Nad): boolean => this.#knownUids?.has(uid) === false;

  /** Only the first call has an effect. */
  recordInitialNads(nads: ReadonlyMap<string, Nad>): void {
    this.#knownUids ??= collectUids(nads);
  }

  /** `stored` is the NAD after the successful write of `action`. */
  recordWrite(action: Action, stored: Nad | undefined): void {
    if (!stored || action.action === 'delete') return;
    if (
      action.action === 'create' ||
      action.before.annotations[KEY.staleSince] !== action.after.annotations[KEY.staleSince]
    )
      this.#knownUids?.add(stored.uid);
  }

  recordPlan(plan: Plan, nads: ReadonlyMap<string, Nad>): void {
    for (const { nad, state } of plan.nads)
      if (state === 'desired' || state === 'waiting') this.#knownUids?.add(nad.uid);
    if (this.#knownUids && this.#knownUids.size > 2 * nads.size)
      this.#knownUids = this.#knownUids.intersection(collectUids(nads));
  }
}

const collectUids = (nads: ReadonlyMap<string, Nad>): Set<string> => new Set(nads.values().map(({ uid }) => uid));
