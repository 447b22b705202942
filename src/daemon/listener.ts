import type { ManagedNad } from '../model/nad.ts';
import type { MonitorReport } from './status.ts';

export interface ReconcileRecord {
  durationSeconds: number;
  /** Whether the reconcile was a poll in which no read failed. */
  isFullResync: boolean;
  queuedWriteCount: number;
}

/** The managed NADs that may require operator action. */
export interface NadAlertSummary {
  /** Number of NADs in their deletion grace period. */
  gracePeriodCount: number;
  fenced: readonly ManagedNad[];
  outOfSyncInUse: readonly ManagedNad[];
}

/** Receives the daemon's activity. Implemented by `Metrics`. */
export interface DaemonListener {
  onRequest(target: 'apic' | 'kubernetes', hasFailed: boolean): void;
  onReconcile(record: ReconcileRecord): void;
  onReport(onReport: MonitorReport, summary: NadAlertSummary): void;
  onSubscriptionChange(isSubscribed: boolean): void;
  onLeadershipChange(isLeading: boolean): void;
}
