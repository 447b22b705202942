import * as z from 'zod';
import type { Monitor } from './monitor.ts';

const lenientString = z.string().catch('');

/** Most fields are missing with Cisco's CRD, and before the first reconcile. */
const StatusSchema = z.object({
  status: lenientString,
  observedGeneration: z.number().optional().catch(undefined),
  conditions: z
    .array(z.object({ type: lenientString, status: lenientString, reason: lenientString, message: lenientString }))
    .catch([]),
  problems: z
    .array(
      z.object({
        epg: lenientString,
        aaep: lenientString,
        namespace: lenientString,
        reason: lenientString,
        message: lenientString,
      }),
    )
    .catch([]),
  moreProblems: z.number().catch(0),
});

export type ReportedProblem = z.infer<typeof StatusSchema>['problems'][number];

/** The status that the daemon last wrote to the monitor. */
export interface Health {
  state: 'ready' | 'not-ready' | 'paused' | 'unknown';
  aaeps: readonly string[];
  message: string;
  /** The `Ready` condition while it is False, whether or not the monitor is paused. */
  notReady?: { reason: string; message: string };
  problems: ReportedProblem[];
  moreProblems: number;
}

const PAUSED_MESSAGE = 'No NAD is written while the monitor is paused.';

export function computeHealth({
  aaeps,
  paused,
  generation,
  status: rawStatus,
}: Monitor & { generation: number; status: unknown }): Health {
  const { status, observedGeneration = generation, conditions, problems, moreProblems } = StatusSchema.parse(rawStatus);
  const ready = conditions.find(({ type }) => type === 'Ready');
  const isCurrent = observedGeneration >= generation;
  const notReady =
    isCurrent && ready && ready.status !== 'True'
      ? { reason: ready.reason, message: ready.message || status }
      : undefined;
  const buildHealth = (state: Health['state'], message: string): Health => ({
    state,
    aaeps,
    message,
    notReady,
    problems,
    moreProblems,
  });
  if (paused && notReady) return buildHealth('paused', `${PAUSED_MESSAGE} It is also not ready: ${notReady.message}`);
  // With Cisco's CRD, the `status` string is the only field that can report a failure.
  if (paused)
    return buildHealth('paused', !ready && status ? `${PAUSED_MESSAGE} Last report: ${status}` : PAUSED_MESSAGE);
  if (!ready) return buildHealth('unknown', status || 'No daemon has reported yet.');
  if (!isCurrent) return buildHealth('unknown', 'No daemon has reported since the monitor was changed.');
  if (notReady) return buildHealth('not-ready', notReady.message);
  const isMessageRedundant = ready.reason === 'Synced' || status.includes(ready.message);
  return buildHealth('ready', status && !isMessageRedundant ? `${status}. ${ready.message}` : status || ready.message);
}
