import { type FieldChange, formatValue } from '../../cli/differences.ts';
import { PAUSED_SUSPENSION } from '../../observe/dry-run.ts';
import { observeParts } from '../../observe/observe.ts';
import { requireValue } from '../../observe/source.ts';
import { type PlanOutput, type PlannedAction, type PlannedNodeChange, toPlanOutput } from './output.ts';
import { formatEpgLabel } from '../../model/dn.ts';
import { formatList } from '../../model/list.ts';
import { formatCount } from '../../observe/messages.ts';
import { KEY, buildNadKey } from '../../model/nad.ts';
import { REMEDIATIONS } from '../../model/reason.ts';
import { drawSuspension, drawProblems, printResult } from '../../cli/output.ts';
import type { ReportOptions } from '../../cli/arguments.ts';
import type { Screen, Style } from '../../cli/screen.ts';
import { runInSession } from '../../cli/session.ts';
import { readMonitorFile } from './monitor-file.ts';

export interface PlanOptions extends ReportOptions {
  aaep?: string[];
  monitor?: string;
  exitCode?: true;
}

const ACTION_SYMBOLS: Record<PlannedAction['action'], [string, Style]> = {
  create: ['+', 'green'],
  update: ['~', 'yellow'],
  mark: ['!', 'yellow'],
  delete: ['-', 'red'],
};

export async function showPlan(options: PlanOptions): Promise<void> {
  const file = options.monitor === undefined ? undefined : await readMonitorFile(options.monitor);
  return runInSession(options, async (source) => {
    // Fields that the file omits must not be inherited from the stored monitor.
    const fileSpec = file && {
      allow: undefined,
      options: undefined,
      naming: undefined,
      nodes: undefined,
      ...file.spec,
    };
    const spec = fileSpec ?? (options.aaep && { aaeps: [...new Set(options.aaep)] });
    const dryRun = requireValue((await observeParts(source, ['dryRun'], { spec })).dryRun);
    const planOutput = toPlanOutput({
      ...dryRun,
      suspension: dryRun.suspension ?? (file?.paused ? PAUSED_SUSPENSION : undefined),
    });
    printResult(options.output, planOutput, renderPlan);
    if (dryRun.readFailures.some(({ state }) => state === 'failed')) process.exitCode = 3;
    else if (options.exitCode && (dryRun.plan.actions.length > 0 || planOutput.nodes)) process.exitCode = 1;
  });
}

function renderPlan(
  screen: Screen,
  { hold, problems, missingAaeps, nodes = [], notes = [], ...unsuspended }: PlanOutput,
): void {
  const { actions, counts } = hold ?? unsuspended;
  for (const action of actions) renderAction(screen, action);
  renderNodeChanges(screen, nodes);
  drawProblems(screen, actions.length > 0 ? 'Problems that would remain:' : 'Problems:', problems);
  screen.addBlankLine();
  for (const aaep of missingAaeps)
    screen.addText(`AAEP ${aaep} is not visible in APIC. ${REMEDIATIONS.AaepNotFound}`, '', 'red');
  if (hold) drawSuspension(screen, hold);
  for (const note of notes) screen.addText(note, '', 'yellow');
  if (actions.length + nodes.length + notes.length === 0) screen.addText('Nothing to do.');
  const totals = Object.entries(counts).map(([verb, count]) => `${count} to ${verb}`);
  screen.addText(`${hold ? 'Suspended' : 'Plan'}: ${totals.join(', ')}.`, '', 'bold');
}

/** Nodes with the same change are grouped on one line, because a rack has many nodes. */
function renderNodeChanges(screen: Screen, nodes: PlannedNodeChange[]): void {
  for (const group of Map.groupBy(nodes, ({ name, ...change }) => JSON.stringify(change)).values()) {
    const { add = [], remove = [], aaep } = group[0] ?? {};
    screen.addBlankLine();
    screen.addText(
      formatList(group.map(({ name }) => name)),
      `~ update ${formatCount(group.length, 'node')} `,
      'yellow',
    );
    if (aaep) screen.addText(`Cabled to AAEP ${aaep}`, '    ', 'dim');
    for (const resource of add) screen.addText(resource, '    + ', 'green');
    for (const resource of remove) screen.addText(resource, '    - ', 'red');
  }
}

const NOTABLE_METADATA = [
  `annotations.${KEY.customName}`,
  `annotations.${KEY.resourceName}`,
  `labels.${KEY.restricted}`,
];

/** Selects the fields of a new NAD that are neither internal metadata nor already in its heading. */
const isNotable = ({ field, to }: FieldChange): boolean =>
  field.startsWith('config.')
    ? !['config.name', 'config.cniVersion'].includes(field)
    : to !== '' && NOTABLE_METADATA.includes(field);

function renderAction(
  screen: Screen,
  { action, namespace, name, reason, epg, aaep, message, changes }: PlannedAction,
): void {
  const [symbol, style] = ACTION_SYMBOLS[action];
  const indent = '    ';
  screen.addBlankLine();
  screen.addText(`${buildNadKey(namespace, name)} (${reason})`, `${symbol} ${action} `, style);
  screen.addText(`EPG ${formatEpgLabel(epg)} on AAEP ${aaep}`, indent, 'dim');
  if (message) screen.addText(message, indent);
  for (const { field, from, to } of action === 'create' ? changes.filter(isNotable) : changes) {
    if (from === undefined) screen.addText(`${field}: ${formatValue(to)}`, `${indent}+ `, 'green');
    else if (to === undefined) screen.addText(`${field}: ${formatValue(from)}`, `${indent}- `, 'red');
    else screen.addText(`${field}: ${formatValue(from)} -> ${formatValue(to)}`, `${indent}~ `, 'yellow');
  }
}
