import type { OutputFormat } from '../../cli/arguments.ts';
import type { AccessOptions } from '../../cli/options.ts';
import { printResult, printDiagnostic } from '../../cli/output.ts';
import type { Screen } from '../../cli/screen.ts';
import { runInSession } from '../../cli/session.ts';
import { formatEpgLabel } from '../../model/dn.ts';
import { formatLeafPort } from '../../model/findings/endpoints.ts';
import { type Inventory, type InventoryRow, readInventory } from './rows.ts';

export interface InventoryOptions extends AccessOptions {
  output: OutputFormat | 'csv';
  namespace?: string;
  allNamespaces?: boolean;
}

export function showInventory(options: InventoryOptions): Promise<void> {
  return runInSession(options, async (source) => {
    const namespace = options.allNamespaces ? undefined : (options.namespace ?? source.cluster.contextNamespace);
    const inventory = await readInventory(source, namespace);
    const { interfaces, readFailures } = inventory;
    if (options.output === 'csv') process.stdout.write((await import('./csv.ts')).toCsv(interfaces));
    else printResult(options.output, toJson(inventory), (screen) => renderInventory(screen, inventory, namespace));
    for (const { cause } of readFailures) printDiagnostic(cause);
    if (readFailures.some(({ state }) => state === 'failed')) process.exitCode = 3;
  });
}

/** `paths` is always an array in the output, so `unknown` distinguishes an empty result from a failed read. */
const toJson = ({ interfaces, readFailures }: Inventory): object => ({
  interfaces: interfaces.map((row) => (row.paths ? row : { ...row, paths: [] })),
  ...(readFailures.length > 0 && { unknown: readFailures.map(({ cause }) => cause) }),
});

function renderInventory(screen: Screen, { interfaces: rows, readFailures }: Inventory, namespace?: string): void {
  if (rows.length === 0) {
    const subject = readFailures.length > 0 ? 'None of the workloads that could be read' : 'No workload';
    return screen.addText(
      `${subject} in ${namespace ? `namespace ${namespace}` : 'any namespace'} is on a managed NAD.`,
    );
  }
  const formatCells = (row: InventoryRow): string[] =>
    [
      `${row.namespace}/${row.name}`,
      row.kind === 'Pod' ? 'pod' : 'vm',
      row.interface,
      row.node,
      row.mac,
      row.addresses.join(','),
      formatEpgLabel(row.epg),
      row.vlan,
      row.paths?.map(formatLeafPort).join(', ') ?? 'unknown',
    ].map((cell) => String(cell || '-'));
  screen.addTable(
    ['WORKLOAD', 'KIND', 'INTERFACE', 'NODE', 'MAC', 'ADDRESSES', 'EPG', 'VLAN', 'LEAF PORTS'],
    rows.map((row) => ({ cells: formatCells(row) })),
  );
}
