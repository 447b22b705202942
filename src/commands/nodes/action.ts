import { getSeverity } from '../../checks/finding.ts';
import {
  checkRacks,
  listUncheckedCauses,
  type NodeReport,
  type PortReport,
  RACK_PARTS,
} from '../../checks/racks/racks.ts';
import type { ReportOptions } from '../../cli/arguments.ts';
import { printResult, printDiagnostic } from '../../cli/output.ts';
import type { Row, Screen } from '../../cli/screen.ts';
import { runInSession } from '../../cli/session.ts';
import { type FindingText, listRemediations } from '../../model/findings/format.ts';
import { formatList } from '../../model/list.ts';
import { observeParts } from '../../observe/observe.ts';
import { requireValue } from '../../observe/source.ts';

const formatMessage = (finding: FindingText): string =>
  [finding.detail, ...listRemediations(finding).map(({ text }) => text)].join(' ');
const isFailure = (finding: FindingText): boolean => getSeverity(finding) === 'fail';

const toJson = ({ name, aaep, source, ports, findings }: NodeReport): object => ({
  name,
  aaep,
  source,
  ports: ports.map(({ name, leaf, port, policyGroup, aaep }) => ({ name, leaf, port, policyGroup, aaep })),
  findings: findings.map((finding) => ({ reason: finding.reason, message: formatMessage(finding) })),
});

const toPortCells = ({ name, leaf, port, policyGroup }: PortReport): string[] => [
  name,
  leaf === null ? 'unknown' : `${leaf} ${port}`,
  policyGroup ?? (leaf === null ? '' : 'unknown'),
];

/** Builds one row per port, with the findings under the last row. */
function toNodeRows({ name, aaep, source, ports, findings }: NodeReport): Row[] {
  const notes = findings.map((finding) => ({
    text: `${getSeverity(finding)} ${finding.reason}: ${formatMessage(finding)}`,
    style: isFailure(finding) ? ('red' as const) : ('yellow' as const),
  }));
  const portRows = ports.length > 0 ? ports.map(toPortCells) : [['-', '-', '-']];
  return portRows.map((cells, index) => ({
    cells: [name, aaep ?? 'unknown', source ?? '-', ...cells],
    styles: index > 0 ? ['dim', 'dim', 'dim'] : [],
    notes: index === portRows.length - 1 ? notes : [],
  }));
}

function drawNodes(screen: Screen, nodes: readonly NodeReport[]): void {
  if (nodes.length === 0) return screen.addText('The cluster has no nodes.');
  screen.addTable(['NODE', 'AAEP', 'SOURCE', 'PORT', 'LEAF PORT', 'POLICY GROUP'], nodes.flatMap(toNodeRows));
}

export function showNodes(options: ReportOptions): Promise<void> {
  return runInSession(options, async (source) => {
    const nodes = requireValue(checkRacks(await observeParts(source, RACK_PARTS)));
    printResult(options.output, { nodes: nodes.map(toJson) }, (screen) => drawNodes(screen, nodes));
    const readFailures = nodes.flatMap((node) => node.readFailures);
    const uncheckedCauses = nodes.flatMap((node) =>
      listUncheckedCauses(node).map((cause) => ({ name: node.name, cause })),
    );
    for (const [cause, causeEntries] of Map.groupBy(uncheckedCauses, ({ cause }) => cause))
      printDiagnostic(`Not checked on ${formatList(causeEntries.map(({ name }) => name))}: ${cause}`);
    if (nodes.some(({ findings }) => findings.some(isFailure))) process.exitCode = 1;
    else if (readFailures.some(({ state }) => state === 'failed')) process.exitCode = 3;
  });
}
