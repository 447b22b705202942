import { KEY, type ManagedNad } from '../../model/nad.ts';
import type { RemovalReason } from '../../model/reason.ts';
import { isConfirmedByApic } from '../removal-timing.ts';
import type { PlanInput, Removal } from '../types.ts';

const CIRCUIT_BREAKER_THRESHOLD = 10;

const CONFIRMED_REASONS: ReadonlySet<string | undefined> = new Set<RemovalReason>([
  'AaepEpgDetached',
  'EpgDeleted',
  'NamespaceAnnotationRemoved',
  'NamespaceAnnotationModified',
  'AaepEpgAttachedWithVlanInUse',
  'AaepEpgAttachedWithOverlappingVlan',
]);

/** Whether so many of an AAEP's NADs are orphaned or recently deleted that a fabric fault is the likely cause. */
export function shouldTripCircuitBreaker(
  input: PlanInput,
  aaep: string,
  orphanCount: number,
  countDesiredNads: () => number,
): boolean {
  const removalCount = orphanCount + (input.history?.deletionCounts.get(aaep) ?? 0);
  return orphanCount > 0 && removalCount > CIRCUIT_BREAKER_THRESHOLD && removalCount > countDesiredNads();
}

/** Whether the circuit breaker has tripped for this NAD since it was last desired. */
export function wasCircuitTripped({ history }: PlanInput, { key, annotations }: ManagedNad): boolean {
  const {
    [KEY.unconfirmedCause]: unconfirmedCause,
    [KEY.staleSince]: staleSince,
    [KEY.syncReason]: reason,
  } = annotations;
  // The first release wrote no `aci-doubt`. It gave a confirmed removal a grace period only if the breaker had tripped.
  const isMarked =
    staleSince !== undefined &&
    (unconfirmedCause === undefined ? CONFIRMED_REASONS.has(reason) : unconfirmedCause === 'brake');
  return isMarked || history?.trippedKeys.has(key) === true;
}

/** Downgrades a confirmed `removal` if the circuit breaker has tripped or an APIC controller is not fully fit. */
export function markRemovalUnconfirmed(
  input: PlanInput,
  nad: ManagedNad,
  removal: Removal,
  isCircuitOpen: boolean,
): Removal {
  if (!isConfirmedByApic(removal)) return removal;
  if (isCircuitOpen || wasCircuitTripped(input, nad))
    return { ...removal, confidence: 'unconfirmed', unconfirmedCause: 'brake' };
  const { degraded } = input.fabric;
  return degraded !== undefined && removal.confidence === 'confirmed'
    ? { ...removal, confidence: 'unconfirmed', unconfirmedCause: 'controllers', degraded }
    : removal;
}
