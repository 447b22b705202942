import { isConfirmedByApic } from '../plan/removal-timing.ts';
import type { Plan, PlanInput, RemovalHistory } from '../plan/types.ts';
import type { Deletion } from './ports.ts';

/** The state that one reconcile passes to the next. NADs are keyed by `namespace/name`. */
export interface ReconcileState {
  /** The monotonic time at which APIC first confirmed that each NAD is orphaned. */
  orphanedSince: ReadonlyMap<string, number>;
  /** The NADs for which the circuit breaker has tripped. Once a NAD is marked, `aci-doubt` also records this. */
  trippedKeys: ReadonlySet<string>;
}

export const INITIAL_RECONCILE_STATE: ReconcileState = { orphanedSince: new Map(), trippedKeys: new Set() };

export function buildRemovalHistory(
  { orphanedSince, trippedKeys }: ReconcileState,
  deletions: readonly Deletion[],
  { nads, rules }: Pick<PlanInput, 'nads' | 'rules'>,
  now: number,
): RemovalHistory {
  const recentDeletions = deletions.filter(
    ({ key, uid, sentAt }) => now - sentAt < rules.deletionGraceMs && nads.get(key)?.uid !== uid,
  );
  return {
    orphanedForMs: new Map([...orphanedSince].map(([key, since]) => [key, now - since])),
    trippedKeys,
    deletionCounts: new Map(
      [...Map.groupBy(recentDeletions, ({ aaep }) => aaep)].map(([aaep, aaepDeletions]) => [
        aaep,
        aaepDeletions.length,
      ]),
    ),
  };
}

/** A NAD that could not be evaluated stays in `trippedKeys`, and its removal delay restarts. */
export function computeNextState(previous: ReconcileState, plan: Plan | undefined, now: number): ReconcileState {
  if (!plan) return { ...previous, orphanedSince: new Map() };
  const orphanedSince = new Map<string, number>();
  const trippedKeys = new Set<string>();
  for (const [key, removal] of plan.removals) {
    if (isConfirmedByApic(removal)) orphanedSince.set(key, previous.orphanedSince.get(key) ?? now);
    if (removal.unconfirmedCause === 'brake') trippedKeys.add(key);
  }
  for (const { nad, state } of previous.trippedKeys.size > 0 ? plan.nads : []) {
    if ((state === 'orphaned' || state === 'skipped') && previous.trippedKeys.has(nad.key)) trippedKeys.add(nad.key);
  }
  return { orphanedSince, trippedKeys };
}
