import { type AllowRules, parseAllowRules } from './allow.ts';
import { isRecord } from './json.ts';
import { type NodeRules, parseNodeRules } from './monitor-nodes.ts';
import { SPEC, SPEC_SHAPE } from './monitor-schema.ts';
import { type OptionRules, parseOptionRules } from './option-rules.ts';
import type { Problem } from './reason.ts';
import { listValidationErrors } from './monitor-fields.ts';

export const MONITOR_NAME = 'aaepmonitor';
export const MONITOR_CRD = 'aaepmonitors.aci.attachmentmonitor';
export const PAUSED_ANNOTATION = 'aci.attachmentmonitor/paused';

/** The fields of the monitor's spec. The API server silently prunes a field that the installed CRD lacks. */
export const SPEC_FIELDS = Object.keys(SPEC_SHAPE) as readonly (keyof typeof SPEC_SHAPE)[];

export interface MonitorSpec {
  /** Deduplicated. */
  aaeps: readonly string[];
  allow?: AllowRules;
  options?: OptionRules;
  /** `hashed` if absent. */
  naming?: 'hashed' | 'readable' | 'unreadable';
  nodes?: NodeRules;
  /** Each error is a clause that starts with the field path. */
  validationErrors: readonly string[];
}

export interface Monitor extends MonitorSpec {
  kind: 'present';
  paused: boolean;
  /** The problems that the monitor's status currently lists. */
  reportedProblems?: readonly Problem[];
}

export interface AbsentMonitor {
  kind: 'absent';
  /** Whether this process observed the monitor's deletion. */
  wasDeletionObserved: boolean;
  /** False if the CRD is being deleted or is unreadable. Deleting a CRD cascades to its objects, which is not an explicit deletion. */
  isCrdRetained: boolean;
}

export type MonitorState = Monitor | AbsentMonitor;

export const getMonitoredAaeps = (monitor: MonitorState): readonly string[] =>
  monitor.kind === 'present' ? monitor.aaeps : [];

/** Parses the value of `PAUSED_ANNOTATION`. An unrecognized `value` counts as true, which is the more likely intention. */
export const isPauseValue = (value: string | undefined): boolean => !/^(false|no|off|0|)$/i.test(value?.trim() ?? '');

export const INVALID_AAEPS_MESSAGE = 'spec.aaeps is not a list of names';

/** Returns each validation error in a monitor's `spec` as a clause that starts with the field path. */
export const validateMonitorSpec = (value: unknown): string[] => listValidationErrors(SPEC, value, 'spec');

/**
 * Parses a monitor's `spec`. Returns `undefined` if `aaeps` is invalid, because an empty list would delete every NAD.
 * Any other error is listed in `validationErrors` and marks its field as unreadable.
 */
export function parseMonitorSpec(value: unknown): MonitorSpec | undefined {
  const { aaeps, allow, options, naming, nodes } = isRecord(value) ? value : {};
  const aaepNames = SPEC_SHAPE.aaeps.safeParse(aaeps).data;
  if (!aaepNames) return undefined;
  const isSet = (field: unknown): boolean => field !== undefined && field !== null;
  return {
    aaeps: [...new Set(aaepNames)],
    ...(isSet(allow) && { allow: parseAllowRules(allow) }),
    ...(isSet(options) && { options: parseOptionRules(options) }),
    ...(isSet(naming) && { naming: SPEC_SHAPE.naming.safeParse(naming).data ?? 'unreadable' }),
    ...(isSet(nodes) && { nodes: parseNodeRules(nodes) }),
    validationErrors: validateMonitorSpec(value),
  };
}
