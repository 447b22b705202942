import type { ReportOptions } from '../../cli/arguments.ts';
import { formatValue } from '../../cli/differences.ts';
import { drawProblems, printResult, printDiagnostic } from '../../cli/output.ts';
import type { Row, Screen } from '../../cli/screen.ts';
import { runInSession } from '../../cli/session.ts';
import { formatEpgLabel } from '../../model/dn.ts';
import { formatList } from '../../model/list.ts';
import { buildNadKey } from '../../model/nad.ts';
import { describeTraits } from '../../model/nad-traits.ts';
import { deduplicateWorkloads } from '../../model/consumer-refs.ts';
import { isReason, REMEDIATIONS } from '../../model/reason.ts';
import { formatConsumers } from '../../model/usage.ts';
import { formatCount } from '../../observe/messages.ts';
import type { NadStatus } from './nad-status.ts';
import { readStatus, type StatusReport } from './status.ts';

export interface StatusOptions extends ReportOptions {
  namespace?: string;
}

export function showStatus(options: StatusOptions): Promise<void> {
  return runInSession(options, async (source) => {
    const status = await readStatus(source, options.namespace);
    printResult(options.output, status, (screen) => drawStatus(screen, status, options.namespace));
    if (options.output === 'table') status.notes.forEach((note) => printDiagnostic(note));
  });
}

function drawStatus(screen: Screen, { monitor, nads }: StatusReport, namespace: string | undefined): void {
  if (monitor) {
    const aaeps = monitor.state === 'missing' ? '' : ` (${formatList(monitor.aaeps) || 'no AAEP'})`;
    const style = monitor.state === 'ready' ? 'green' : 'yellow';
    screen.addText(monitor.message + aaeps, `Monitor ${monitor.state.replace('-', ' ')}: `, style);
    screen.addBlankLine();
  }
  const monitored = monitor && monitor.state !== 'missing' ? monitor.aaeps : [];
  const hasAaepColumn = new Set([...monitored, ...nads.map(({ aaep }) => aaep)]).size > 1;
  const headings = ['NAD', 'NAME', 'EPG', ...(hasAaepColumn ? ['AAEP'] : []), 'VLAN', 'STATE', 'WORKLOADS'];
  const rows = nads.map((nad) => toRow(nad, hasAaepColumn));
  const namespaceSuffix = namespace ? ` in ${namespace}` : '';
  if (rows.length > 0) screen.addTable(headings, rows);
  else
    screen.addText(
      `No managed NAD${namespaceSuffix}. Run vmm-lite explain TENANT/APP/EPG to find out why an EPG has none.`,
    );
  if (!monitor || monitor.state === 'missing') return;
  drawProblems(screen, 'Problems:', monitor.problems);
  const omittedProblems = formatCount(monitor.moreProblems, 'more problem');
  if (monitor.moreProblems > 0)
    screen.addText(`The monitor's status omits ${omittedProblems}; vmm-lite plan lists all.`);
}

function formatTimeLeft(seconds: number): string {
  if (seconds < 60) return `${seconds}s`;
  const minutes = Math.ceil(seconds / 60);
  return minutes < 60 ? `${minutes}m` : `${Math.floor(minutes / 60)}h${minutes % 60}m`;
}

function describeDeletionState({ grace, prune }: NadStatus): string | undefined {
  if (prune) return prune === 'approved' ? 'approved for deletion' : 'kept until vmm-lite prune';
  return (
    grace && (grace.secondsLeft ? `grace period ends in ${formatTimeLeft(grace.secondsLeft)}` : 'grace period expired')
  );
}

function describeWarnings({ state, warnings, oldVlan, differences = [] }: NadStatus): string[] {
  const lines: string[] = [];
  if (oldVlan) {
    const pods = formatConsumers(oldVlan.pods) || `pods from before ${oldVlan.changedAt}`;
    lines.push(`still on VLAN ${oldVlan.vlans.join(' or ')}: ${pods}. ${REMEDIATIONS.WorkloadsOnOldVlan}`);
  }
  const remediation = oldVlan && state === 'in-sync' ? REMEDIATIONS.WorkloadsOnOldVlan : REMEDIATIONS.VlanReassigned;
  for (const warning of warnings) {
    if (warning === 'VlanReassigned')
      lines.push(`warning ${warning}: Its workloads are on the VLAN of another EPG or an L3Out. ${remediation}`);
    else if (warning !== 'WorkloadsOnOldVlan' || !oldVlan)
      lines.push(`warning ${warning}${isReason(warning) ? `: ${REMEDIATIONS[warning]}` : ''}`);
  }
  for (const { key, actual, configured } of differences)
    lines.push(`${key} is ${formatValue(actual)} (configured: ${formatValue(configured)})`);
  return lines;
}

function toRow(nad: NadStatus, hasAaepColumn: boolean): Row {
  const { reason } = nad;
  const workloads = deduplicateWorkloads(nad.users ?? []);
  const notes: Row['notes'] = [];
  const addWarningNote = (text: string): number => notes.push({ text, style: 'yellow' });
  if (reason ?? nad.prune) addWarningNote([reason, describeDeletionState(nad)].filter(Boolean).join('; '));
  if (workloads.length > 0) notes.push({ text: `used by ${formatConsumers(workloads)}` });
  notes.push(...describeTraits(nad).map((text) => ({ text })));
  for (const text of describeWarnings(nad)) addWarningNote(text);
  const names = [buildNadKey(nad.namespace, nad.name), nad.customName || '-', formatEpgLabel(nad.epg)];
  const identity = [...names, ...(hasAaepColumn ? [nad.aaep] : []), String(nad.vlan ?? '-')];
  const workloadCount = nad.users ? `${workloads.length}${nad.mayHaveMoreUsers ? '+' : ''}` : '?';
  return {
    cells: [...identity, nad.fenced ? 'fenced' : nad.state, workloadCount],
    styles: [...identity.map(() => undefined), nad.fenced ? 'red' : nad.state === 'in-sync' ? 'green' : 'yellow'],
    notes,
  };
}
