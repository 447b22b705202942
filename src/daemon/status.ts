import { isDeepStrictEqual } from 'node:util';
import type { KubeApi } from '../cluster/access/api.ts';
import { hasStatus } from '../cluster/access/error.ts';
import { patchMonitorStatus, type StoredMonitor } from '../cluster/objects/monitor.ts';
import { isRecord } from '../model/json.ts';
import type { SyncState } from '../model/nad.ts';
import { isWarning, type Problem } from '../model/reason.ts';
import { formatTimestamp } from '../model/time.ts';
import { truncateToBytes, LIMITS } from '../runtime/limits.ts';
import { escapeUnprintable } from '../runtime/text.ts';
import { sortRoundRobin } from './fair-share.ts';
import type { ReadyCondition } from './readiness.ts';

/** If the problems exceed the status limits, a warning is selected this many times less often than other problems. */
const WARNING_WEIGHT = 10;

/** What a reconcile reports. An undefined field could not be determined, and its status fields are left unchanged. */
export interface MonitorReport {
  health: ReadyCondition;
  paused: boolean;
  nadCounts: Record<SyncState, number> | undefined;
  problems: readonly Problem[] | undefined;
}

type MonitorStatus = Readonly<Record<string, unknown>>;

function formatSummary({ health, paused, nadCounts, problems }: MonitorReport): string {
  const nadSummary = nadCounts
    ? `NADs: ${nadCounts['in-sync']} in sync, ${nadCounts['out-of-sync']} out of sync`
    : 'NADs unknown';
  const caveat = health.reason === 'ControllerUnfit' ? `. ${health.message}` : '';
  const line = health.ready
    ? `${nadSummary}. Problems: ${problems?.length ?? 0}${caveat}`
    : `Not ready: ${health.message}`;
  return paused ? `Paused, so no NAD is written. ${line}` : line;
}

/** kubectl prints the status unescaped, and `text` may come from APIC or from an untrusted NAD. */
const sanitizeText = (text: string, maxBytes: number = LIMITS.messageBytes): string =>
  truncateToBytes(escapeUnprintable(truncateToBytes(text, maxBytes)), maxBytes);

/** The size of `value` as the API server stores it: Go's JSON encoder escapes `<`, `>` and `&` to six characters. */
const countStoredBytes = (value: unknown): number =>
  Buffer.byteLength(JSON.stringify(value).replace(/[<>&]/g, '\\u0000'));

/** Returns as many `problems` as `LIMITS.statusProblems` and `LIMITS.statusBytes` allow, in their original order. */
function selectStatusProblems(problems: readonly Problem[]): Problem[] {
  const entriesByProblem = new Map<Problem, Problem>();
  let totalBytes = 0;
  for (const problem of sortRoundRobin(problems, ({ reason }) => (isWarning(reason) ? WARNING_WEIGHT : 1))) {
    const { epg, aaep, namespace, reason, message } = problem;
    const sanitizeName = (text: string): string => sanitizeText(text, LIMITS.nameBytes);
    const entry = {
      epg: sanitizeName(epg),
      aaep: sanitizeName(aaep),
      namespace: sanitizeName(namespace),
      reason,
      message: sanitizeText(message),
    };
    totalBytes += countStoredBytes(entry);
    if (entriesByProblem.size === LIMITS.statusProblems || totalBytes > LIMITS.statusBytes) break;
    entriesByProblem.set(problem, entry);
  }
  return problems.flatMap((problem) => entriesByProblem.get(problem) ?? []);
}

function findReadyCondition(status: MonitorStatus | undefined): Record<string, unknown> | undefined {
  const conditions: unknown[] = Array.isArray(status?.conditions) ? status.conditions : [];
  return conditions.filter(isRecord).find(({ type }) => type === 'Ready');
}

/** The only writer of the monitor's status. */
export class StatusWriter {
  /** Cisco's CRD prunes all status fields but one, so `stored` alone does not show what was sent. */
  #lastWrite: { uid: string; sent: MonitorStatus; stored: MonitorStatus } | undefined;

  #pendingWrite: { monitor: StoredMonitor; report: MonitorReport; readAt: number } | undefined;
  #writeChain: Promise<void> | undefined;
  #writtenAt = -Infinity;
  #selection: { allProblems?: readonly Problem[]; selectedProblems: Problem[] } = { selectedProblems: [] };
  readonly api: KubeApi;

  constructor(api: KubeApi) {
    this.api = api;
  }

  /**
   * Serializes status writes. Of the reports that arrive during a write, only the latest is sent. `readAt` is the
   * monotonic start time of the reconcile that read `monitor`.
   */
  write(monitor: StoredMonitor, report: MonitorReport, readAt: number, signal: AbortSignal): Promise<void> {
    this.#pendingWrite = { monitor, report, readAt };
    const flushPending = async (): Promise<void> => {
      for (let pending; (pending = this.#pendingWrite);) {
        this.#pendingWrite = undefined;
        await this.#patchStatus(pending.monitor, pending.report, pending.readAt, signal);
      }
    };
    return (this.#writeChain = (this.#writeChain ?? Promise.resolve()).then(flushPending, flushPending));
  }

  async #patchStatus(
    monitor: StoredMonitor,
    report: MonitorReport,
    readAt: number,
    signal: AbortSignal,
  ): Promise<void> {
    const lastWrite = this.#lastWrite?.uid === monitor.uid ? this.#lastWrite : undefined;
    const isLastWriteCurrent =
      lastWrite && (this.#writtenAt > readAt || isDeepStrictEqual(lastWrite.stored, monitor.status));
    const currentStatus = isLastWriteCurrent ? lastWrite.sent : monitor.status;
    const status = this.#buildStatus(monitor, report, findReadyCondition(currentStatus));
    if (Object.entries(status).every(([field, value]) => isDeepStrictEqual(value, currentStatus[field]))) return;
    try {
      const stored = await patchMonitorStatus(this.api, status, signal);
      this.#lastWrite = { uid: stored.uid, sent: { ...currentStatus, ...status }, stored: stored.status };
      this.#writtenAt = performance.now();
    } catch (error) {
      if (!hasStatus(error, 404)) throw error;
    }
  }

  #buildStatus(
    { generation }: StoredMonitor,
    report: MonitorReport,
    previousCondition: Record<string, unknown> | undefined,
  ): MonitorStatus {
    const { health, nadCounts, problems } = report;
    const status = health.ready ? 'True' : 'False';
    const lastTransitionTime =
      (previousCondition?.status === status && previousCondition.lastTransitionTime) ||
      formatTimestamp(Date.now()).replace(/\.\d+/, '');
    const [reason, message] = [health.reason, sanitizeText(health.message)];
    if (problems && problems !== this.#selection.allProblems)
      this.#selection = { allProblems: problems, selectedProblems: selectStatusProblems(problems) };
    const { selectedProblems } = this.#selection;
    return {
      status: sanitizeText(formatSummary(report)),
      observedGeneration: generation,
      conditions: [{ type: 'Ready', status, reason, message, lastTransitionTime, observedGeneration: generation }],
      ...(nadCounts && { inSync: nadCounts['in-sync'], outOfSync: nadCounts['out-of-sync'] }),
      ...(problems && { problems: selectedProblems, moreProblems: problems.length - selectedProblems.length }),
    };
  }
}
