import { stringify } from 'csv-stringify/sync';
import { formatEpgLabel } from '../../../model/dn.ts';
import { escapeUnprintable } from '../../../runtime/text.ts';
import type { WaveReport } from '../report.ts';

/** A spreadsheet may convert `1/2/3` to a date and `-a/b/c` to a formula, but does not convert a DN. */
const formatEpgCell = (dn: string): string => (/^[a-z]/i.test(formatEpgLabel(dn)) ? formatEpgLabel(dn) : dn);

/** Formats the wave as a `--plan` file. Only the first three columns are parsed on input. */
export function formatPlanCsv({ epgs }: WaveReport): string {
  const rows = epgs.map(({ epg, namespace = '', vlan = '', portGroup = '', state, changes, reason = '' }) =>
    // Trim first, because a spreadsheet may ignore whitespace before a formula.
    [formatEpgCell(epg), namespace, `${vlan}`, portGroup, state, changes.join(', '), reason].map((cell) =>
      escapeUnprintable(cell.trim()),
    ),
  );
  const header = ['epg', 'namespace', 'vlan', 'portGroup', 'state', 'changes', 'reason'];
  // Quote semicolons, which are the cell delimiter in some locales.
  return stringify([header, ...rows], { escape_formulas: true, quoted_match: ';' });
}
