import { type Action, getActionNad } from '../../model/action.ts';
import { KEY } from '../../model/nad.ts';
import type { NodeChange } from '../../model/racks.ts';
import type { Problem } from '../../model/reason.ts';
import { listFieldChanges, type FieldChange } from '../../cli/differences.ts';
import type { DryRun, WriteSuspension } from '../../observe/dry-run.ts';

export interface PlannedAction {
  action: Action['action'];
  namespace: string;
  name: string;
  reason: string;
  /** The EPG's DN. */
  epg: string;
  aaep: string;
  message?: string;
  changes: FieldChange[];
}

/** `add` and `remove` are resource names, and `aaep` is the AAEP that the node is cabled to. */
export type PlannedNodeChange = Omit<NodeChange, 'uid'>;

export type ActionCounts = Record<Action['action'], number>;

export interface PlanOutput {
  /** The writes of the next reconcile. */
  actions: PlannedAction[];
  counts: ActionCounts;
  problems: Problem[];
  /** Monitored AAEPs that are not visible in APIC. */
  missingAaeps: string[];
  /** The node updates that keep VMs on the correct racks, if there are any. */
  nodes?: PlannedNodeChange[];
  /** Messages about data that the dry run could not read, if any. */
  notes?: string[];
  /** Set while writes are suspended. Contains the actions that a reconcile will perform once they are resumed. */
  hold?: WriteSuspension & { actions: PlannedAction[]; counts: ActionCounts };
}

export function toPlanOutput({ plan, suspension, readFailures }: DryRun): PlanOutput {
  const { problems, missingAaeps } = plan;
  const actions = plan.actions.map(describeAction);
  const nodes = plan.nodes.map(({ name, add, remove, aaep }) => ({ name, add, remove, aaep }));
  const notes = readFailures.map(({ cause }) => cause);
  const commonFields = {
    problems,
    missingAaeps,
    ...(nodes.length > 0 && { nodes }),
    ...(notes.length > 0 && { notes }),
  };
  return suspension
    ? { ...withCounts([]), ...commonFields, hold: { ...suspension, ...withCounts(actions) } }
    : { ...withCounts(actions), ...commonFields };
}

function withCounts(actions: PlannedAction[]): Pick<PlanOutput, 'actions' | 'counts'> {
  const counts: ActionCounts = { create: 0, update: 0, mark: 0, delete: 0 };
  for (const { action } of actions) counts[action]++;
  return { actions, counts };
}

function describeAction(action: Action): PlannedAction {
  const { namespace, name, annotations } = getActionNad(action);
  return {
    action: action.action,
    namespace,
    name,
    reason: action.reason,
    epg: annotations[KEY.epg] ?? '',
    aaep: annotations[KEY.aaep] ?? '',
    message: action.events.at(-1)?.message,
    changes: listFieldChanges(action),
  };
}
