import { type Action, getActionOwner } from '../model/action.ts';
import type { ChangeEvent } from '../model/fabric.ts';

const WILDCARD_KEY = '*';
const getEventKey = ({ aaep, epg }: ChangeEvent): string => epg ?? (aaep === undefined ? WILDCARD_KEY : `aaep ${aaep}`);

/** Tracks the APIC change events that no plan reflects yet. A write that one of them may invalidate is not sent. */
export class PendingChanges {
  #pendingKeys = new Set<string>();
  #inFlightKeys = new Set<string>();

  add(event: ChangeEvent): void {
    this.#pendingKeys.add(getEventKey(event));
  }

  beginRead(): void {
    for (const key of this.#pendingKeys) this.#inFlightKeys.add(key);
    this.#pendingKeys = new Set();
  }

  /** Called after the queued writes have been replaced by those of a plan that reflects the in-flight events. */
  endRead(): void {
    this.#inFlightKeys = new Set();
  }

  isInvalidated(action: Action): boolean {
    if (this.#pendingKeys.size + this.#inFlightKeys.size === 0) return false;
    const { aaep, epg } = getActionOwner(action);
    const keys = [WILDCARD_KEY, getEventKey({ aaep }), epg, ...(action.epgPreconditions ?? [])];
    return keys.some((key) => this.#pendingKeys.has(key) || this.#inFlightKeys.has(key));
  }
}
