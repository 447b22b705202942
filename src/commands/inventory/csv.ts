import { stringify } from 'csv-stringify/sync';
import type { InventoryRow } from './rows.ts';
import { escapeUnprintable } from '../../runtime/text.ts';

const COLUMNS = [
  'namespace',
  'kind',
  'name',
  'interface',
  'node',
  'mac',
  'addresses',
  'nad',
  'epg',
  'vlan',
  'paths',
] as const satisfies (keyof InventoryRow)[];

/** An array is joined into one cell. The value is trimmed, because a spreadsheet may ignore whitespace before a formula. */
const toCell = (value: InventoryRow[keyof InventoryRow]): string => escapeUnprintable([value].flat().join(' ').trim());

export function toCsv(rows: readonly InventoryRow[]): string {
  const records = rows.map((row) =>
    COLUMNS.map((column) => (column === 'paths' && row.paths === null ? 'unknown' : toCell(row[column]))),
  );
  // Quote values with a semicolon, which some spreadsheets treat as a delimiter that starts a new cell.
  return stringify([[...COLUMNS], ...records], { escape_formulas: true, quoted_match: ';' });
}
