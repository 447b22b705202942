import { createReadStream } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { type Options, parse } from 'csv-parse/sync';
import { parseVlan } from '../../model/fabric.ts';
import { formatList, quoteText } from '../../model/list.ts';
import { getErrorMessage, UsageError } from '../../runtime/errors.ts';
import { decodeText } from '../../runtime/text.ts';
import { isNamespaceTemplate } from './namespace.ts';

const COLUMNS = ['epg', 'namespace', 'vlan'] as const;
const DELIMITERS = [',', ';', '\t'];
const MAX_FILE_SIZE_MB = 10;
const MAX_ROWS_ABOVE_HEADER = 100;
export const MAX_REPORTED_ERRORS = 20;

export interface PlanRow {
  /** The 1-based row number, as in a spreadsheet. */
  row: number;
  /** The raw cell value: `tenant/app/epg`, a DN, or a port group name. */
  epg: string;
  /** Empty if the cell is empty. */
  namespaces: string[];
  vlan: number | undefined;
  /** The normalized `wave` cell. Empty if the cell is empty or the column is missing. */
  wave: string;
}

export interface PlanFile {
  file: string;
  rows: PlanRow[];
  /** The number of columns named `wave`. Only `--wave` requires exactly one. */
  waveColumnCount: number;
  warnings: string[];
}

export function createRowsError(file: string, errors: readonly { row: number; message: string }[]): UsageError {
  const lines = errors.slice(0, MAX_REPORTED_ERRORS).map(({ row, message }) => `${file}, row ${row}: ${message}`);
  const omittedCount = errors.length - lines.length;
  return new UsageError([...lines, ...(omittedCount > 0 ? [`And ${omittedCount} more.`] : [])].join('\n'));
}

const parseRows = (text: string, options: Options): string[][] =>
  parse(text, { record_delimiter: ['\r\n', '\n', '\r'], relax_column_count: true, relax_quotes: true, ...options }).map(
    // With a space after the delimiter, as in `a, "b"`, the parser leaves the quotes in the cell.
    (cells) => cells.map((cell) => cell.trim().replace(/^"(.*)"$/s, '$1')),
  );

/** Tries each delimiter, and picks the row that has an `epg` cell and the most names from `COLUMNS`. */
function findHeader(text: string): { delimiter: string; rowIndex: number; columnNames: string[] } | undefined {
  const candidates = DELIMITERS.flatMap((delimiter) =>
    parseRows(text, { delimiter, to: MAX_ROWS_ABOVE_HEADER, skip_records_with_error: true })
      .map((cells, rowIndex) => ({ delimiter, rowIndex, columnNames: cells.map((cell) => cell.toLowerCase()) }))
      .filter(({ columnNames }) => columnNames.includes('epg')),
  );
  const countKnownColumns = ({ columnNames }: { columnNames: string[] }): number =>
    COLUMNS.filter((name) => columnNames.includes(name)).length;
  return candidates.sort((a, b) => countKnownColumns(b) - countKnownColumns(a))[0];
}

/** `240`, `vlan-240`, or `240.0` from a cell that is formatted as a decimal. */
const parseVlanCell = (cell: string): number | undefined =>
  parseVlan(/^(?:vlan[-\s]?)?(\d+)(?:[.,]00?)?$/i.exec(cell)?.[1]);

/** Ignores case, repeated whitespace, and the zeros that a number format adds, as in `01` or `1.0`. */
const normalizeWaveName = (name: string): string =>
  name
    .trim()
    .toLowerCase()
    .replace(/\s+/g, ' ')
    .replace(/^0*(\d+)(?:[.,]00?)?$/, '$1');

/** Parses a plan from CSV as spreadsheets save it. Does not check that the EPGs exist. */
export function parsePlanFile(file: string, text: string): PlanFile {
  const header = findHeader(text);
  if (!header) {
    throw new UsageError(
      `${file} has no column named epg. Save the sheet as CSV, with the columns epg, namespace and vlan.`,
    );
  }
  const { delimiter, rowIndex, columnNames } = header;
  const duplicateColumn = COLUMNS.find((name) => columnNames.indexOf(name) !== columnNames.lastIndexOf(name));
  if (duplicateColumn)
    throw createRowsError(file, [
      { row: rowIndex + 1, message: `Two columns are named ${duplicateColumn}. Rename one.` },
    ]);
  let records: string[][];
  try {
    records = parseRows(text, { delimiter });
  } catch (cause) {
    throw new UsageError(`${file} is not CSV: ${getErrorMessage(cause)}`, { cause });
  }

  const [rows, errors] = [[] as PlanRow[], [] as { row: number; message: string }[]];
  for (const [index, cells] of records.entries()) {
    const [epg = '', namespace = '', vlanCell = ''] = COLUMNS.map((name) => cells[columnNames.indexOf(name)]);
    if (index <= rowIndex || epg + namespace + vlanCell === '' || epg.toLowerCase() === 'epg') continue;
    const row = index + 1;
    const rejectRow = (message: string): unknown => errors.push({ row, message });
    const namespaces = namespace
      .toLowerCase()
      .split(/\s*[,;\n]\s*/)
      .filter(Boolean);
    const [vlan, invalidNamespace] = [parseVlanCell(vlanCell), namespaces.find((name) => !isNamespaceTemplate(name))];
    if (cells.slice(columnNames.length).some(Boolean))
      rejectRow(`It has more cells than the header. Quote any cell that contains ${quoteText(delimiter)}.`);
    else if (!epg) rejectRow('Its epg cell is empty.');
    else if (epg.includes('\ufffd')) rejectRow(`${quoteText(epg)} is not in UTF-8. Save the sheet as "CSV UTF-8".`);
    else if (vlanCell && !vlan)
      rejectRow(`${quoteText(vlanCell)} is not a valid VLAN. Expected a number from 1 to 4094, or an empty cell.`);
    else if (invalidNamespace)
      rejectRow(
        `${quoteText(invalidNamespace)} is not a valid namespace name. A name has up to 63 letters, digits and dashes.`,
      );
    else rows.push({ row, epg, namespaces, vlan, wave: normalizeWaveName(cells[columnNames.indexOf('wave')] ?? '') });
  }
  if (errors.length > 0) throw createRowsError(file, errors);
  if (rows.length === 0) throw new UsageError(`${file} has no EPG below its header.`);

  // "VLAN ID" may mean the desired VLAN or the port group's current one, so warn instead of guessing.
  const warnings = COLUMNS.filter((name) => !columnNames.includes(name)).flatMap((name) => {
    const similarColumn = columnNames.find((other) => other.replace(/[^a-z]/g, '').includes(name));
    return similarColumn
      ? `The column ${quoteText(similarColumn)} of ${file} is ignored. To use it, rename it to ${name}.`
      : [];
  });
  return { file, rows, waveColumnCount: columnNames.filter((name) => name === 'wave').length, warnings };
}

/** Returns the rows whose `wave` cell is one of `names`. */
export function selectWaveRows({ file, rows, waveColumnCount }: PlanFile, names: readonly string[]): PlanRow[] {
  if (waveColumnCount !== 1)
    throw new UsageError(`--wave requires one column named wave, but ${file} has ${waveColumnCount || 'none'}.`);
  const [waves, planWaves] = [new Set(names.map(normalizeWaveName)), new Set(rows.map(({ wave }) => wave))];
  planWaves.delete('');
  const [unknownWave] = waves.difference(planWaves);
  if (unknownWave !== undefined) {
    const planWavesText = formatList([...planWaves].map(quoteText)) || 'none';
    throw new UsageError(`No row of ${file} has the wave ${quoteText(unknownWave)}. Its waves: ${planWavesText}.`);
  }
  return rows.filter(({ wave }) => waves.has(wave));
}

export async function readPlanFile(file: string): Promise<PlanFile> {
  // A pipe has no size to check in advance, so read at most one byte past the limit.
  const bytes = await buffer(createReadStream(file, { end: MAX_FILE_SIZE_MB * 1e6 })).catch((cause: unknown) => {
    throw new UsageError(`Cannot read the plan: ${getErrorMessage(cause)}`, { cause });
  });
  if (bytes.length > MAX_FILE_SIZE_MB * 1e6) throw new UsageError(`${file} is larger than ${MAX_FILE_SIZE_MB} MB.`);
  return parsePlanFile(file, decodeText(bytes));
}
