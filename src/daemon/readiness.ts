import { ApicError } from '../apic/response.ts';
import { STOP_CISCO_COMMANDS } from '../cluster/objects/cisco.ts';
import { formatList } from '../model/list.ts';
import { compareProblems, type Problem } from '../model/reason.ts';
import type { ReconcileResult } from '../reconcile/reconcile.ts';
import { NodeWriteError } from './racks/node-writer.ts';

export interface ReadyCondition {
  ready: boolean;
  reason: string;
  message: string;
}

const createNotReadyCondition = (reason: string, message: string): ReadyCondition => ({
  ready: false,
  reason,
  message,
});

/** Computes the monitor's `Ready` condition after a reconcile. The most severe cause takes precedence. */
export function computeReadyCondition(
  { monitor, isCiscoRunning, result, errors }: ReconcileResult,
  failedWrites: readonly Problem[],
): ReadyCondition {
  const plan = result?.plan;
  if (isCiscoRunning) {
    const message = `Cisco's controller is running, so no NAD is written. Stop it and its webhook: ${STOP_CISCO_COMMANDS.join(' && ')}`;
    return createNotReadyCondition('CiscoControllerRunning', message);
  }
  const [error] = errors;
  if (error instanceof ApicError) return createNotReadyCondition('ApicUnreadable', `Cannot read ${error.message}`);
  if (error instanceof NodeWriteError)
    return createNotReadyCondition('WriteFailed', `Placement is incomplete: ${error.message}`);
  if (error) return createNotReadyCondition('ClusterUnreadable', `Cannot read the cluster: ${error.message}`);
  const [failure, ...otherFailures] = failedWrites.toSorted(compareProblems);
  if (failure)
    return createNotReadyCondition(
      'WriteFailed',
      failure.message + (otherFailures.length > 0 ? ` ${otherFailures.length} more writes are failing.` : ''),
    );
  if (plan?.missingAaeps.length) {
    const aaepNames = plan.missingAaeps.map((name) => JSON.stringify(name)).join(', ');
    return createNotReadyCondition(
      'AaepNotFound',
      `AAEP ${aaepNames} is not visible in APIC. Check the name, and that the APIC user can read access policies.`,
    );
  }
  if (monitor?.kind === 'absent')
    return { ready: true, reason: 'MonitorMissing', message: 'Waiting for an AaepMonitor named aaepmonitor.' };
  if (monitor?.validationErrors.length)
    return createNotReadyCondition(
      'InvalidMonitor',
      `The AaepMonitor has invalid fields: ${formatList(monitor.validationErrors, '; ')}.`,
    );
  if (monitor?.paused)
    return { ready: true, reason: 'Paused', message: 'No NAD is written while the monitor is annotated as paused.' };
  const degradedDetail = result?.reading.fabric.degraded;
  if (degradedDetail)
    return {
      ready: true,
      reason: 'ControllerUnfit',
      message: `${degradedDetail} Until all are, orphaned NADs are deleted only after the grace period.`,
    };
  return { ready: true, reason: 'Synced', message: 'APIC and the cluster were read, and every change was written.' };
}

/** The condition while writes are pending. `ready` is false only during a monitor's first sync, to avoid flapping. */
export const createSyncingCondition = (wasSynced: boolean): ReadyCondition => ({
  ready: wasSynced,
  reason: 'Syncing',
  message: 'APIC is being read, or NADs are being written.',
});
