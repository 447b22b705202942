import { buildApiPath, type ResourceRef } from '../../catalog/entry.ts';
import { isRecord } from '../../model/json.ts';
import {
  INVALID_AAEPS_MESSAGE,
  isPauseValue,
  type Monitor,
  MONITOR_CRD,
  MONITOR_NAME,
  type MonitorSpec,
  type AbsentMonitor,
  parseMonitorSpec,
  PAUSED_ANNOTATION,
} from '../../model/monitor.ts';
import { isReason, type Problem } from '../../model/reason.ts';
import type { ClusterReader, KubeApi, KubeObject } from '../access/api.ts';
import { hasStatus, KubeError } from '../access/error.ts';
import type { Resource } from '../watches/watch-cache.ts';

const MONITORS_REF = { api: '/apis/aci.attachmentmonitor/v1', plural: 'aaepmonitors' };
const MONITOR_REF = { ...MONITORS_REF, name: MONITOR_NAME };
export const getCrdRef = (name: string): ResourceRef => ({
  api: '/apis/apiextensions.k8s.io/v1',
  plural: 'customresourcedefinitions',
  name,
});

interface RawMonitor extends KubeObject {
  spec?: unknown;
  status?: unknown;
}

export interface StoredMonitor extends Monitor {
  name: string;
  uid: string;
  generation: number;
  createdAt: number;
  status: Readonly<Record<string, unknown>>;
}

let lastParsed: { text: string; spec: MonitorSpec | undefined } | undefined;

/** Every reconcile reads the monitor. An unchanged spec returns the same object, which the planner's caches key on. */
function parseSpecCached(raw: unknown): MonitorSpec | undefined {
  const text = JSON.stringify(raw ?? null);
  if (lastParsed?.text !== text) lastParsed = { text, spec: parseMonitorSpec(raw) };
  return lastParsed.spec;
}

function parseStatusProblems(status: unknown): Problem[] {
  const problems: unknown[] = isRecord(status) && Array.isArray(status.problems) ? status.problems : [];
  return problems.filter(isRecord).flatMap(({ epg, aaep, namespace = '', reason, message }) => {
    if (typeof reason !== 'string' || !isReason(reason)) return [];
    return { epg: String(epg), aaep: String(aaep), namespace: String(namespace), reason, message: String(message) };
  });
}

export const MONITORS: Resource<StoredMonitor, RawMonitor> = {
  ref: MONITORS_REF,
  crd: MONITOR_CRD,
  parse: ({ metadata, spec, status }) => ({
    kind: 'present',
    name: metadata.name,
    uid: metadata.uid,
    generation: metadata.generation ?? 0,
    createdAt: Date.parse(metadata.creationTimestamp),
    ...(parseSpecCached(spec) ?? { aaeps: [], validationErrors: [INVALID_AAEPS_MESSAGE] }),
    paused: isPauseValue(metadata.annotations?.[PAUSED_ANNOTATION]),
    status: isRecord(status) ? status : {},
    reportedProblems: parseStatusProblems(status),
  }),
  isEquivalent: (a, b) => a.uid === b.uid && a.generation === b.generation && a.paused === b.paused,
};

/** Reads the monitor from the API server. `deletedMonitor` is the one whose deletion the caller observed, if any. */
export async function readMonitor(
  api: ClusterReader,
  deletedMonitor?: StoredMonitor,
  signal?: AbortSignal,
): Promise<StoredMonitor | AbsentMonitor> {
  const raw = await api.find<RawMonitor>(MONITOR_REF, signal);
  if (raw) {
    // A CRD with a looser schema admits an invalid spec. Treating it as an empty AAEP list would delete every NAD.
    if (!parseSpecCached(raw.spec)) throw new KubeError(`the AaepMonitor's ${INVALID_AAEPS_MESSAGE}`);
    return MONITORS.parse(raw);
  }
  const crd = await api.find(getCrdRef(MONITOR_CRD), signal).catch((error: unknown) => {
    if (!hasStatus(error, 403)) throw error;
  });
  const isCrdRetained = crd !== undefined && crd.metadata.deletionTimestamp === undefined;
  // A CRD created after the monitor was reinstalled, and its removal is what deleted the monitor.
  const wasDeletionObserved =
    isCrdRetained &&
    deletedMonitor !== undefined &&
    Date.parse(crd.metadata.creationTimestamp) <= deletedMonitor.createdAt;
  return { kind: 'absent', wasDeletionObserved, isCrdRetained };
}

/** Returns the monitor as the API server stored it. */
export async function patchMonitorStatus(api: KubeApi, status: object, signal?: AbortSignal): Promise<StoredMonitor> {
  return MONITORS.parse(
    await api.send<RawMonitor>({
      method: 'PATCH',
      path: `${buildApiPath(MONITOR_REF)}/status`,
      body: { status },
      signal,
    }),
  );
}
