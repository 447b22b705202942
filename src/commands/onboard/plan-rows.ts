import { parseEpg } from '../../cli/arguments.ts';
import { formatEpgLabel } from '../../model/dn.ts';
import type { Binding } from '../../model/fabric.ts';
import { formatList, quoteText } from '../../model/list.ts';
import { formatSuggestion } from '../../observe/messages.ts';
import { decodeVsphereName, type PortGroup } from '../../observe/onboard/vmware.ts';
import { createRowsError, MAX_REPORTED_ERRORS, type PlanFile, type PlanRow } from './plan-file.ts';

/** The candidate EPGs, before a plan or a pattern narrows them. */
export interface SelectionScope {
  label: string;
  epgs: string[];
  portGroups: readonly PortGroup[];
}

interface RowOptions {
  scope: SelectionScope;
  bindings: readonly Binding[];
  /** The rows of the wave. Other rows only reserve their VLANs. */
  selectedRows: ReadonlySet<PlanRow>;
  /** The namespace templates for a row whose `namespace` cell is empty. */
  defaultTemplates: readonly string[];
  requiresNamespace: boolean;
}

/** The returned function lists the DNs of the EPGs that an `epg` cell may refer to. */
function createCellResolver({ epgs, portGroups }: SelectionScope): (cell: string) => string[] {
  const [dns, portGroupsByName] = [new Set(epgs), Map.groupBy(portGroups, ({ name }) => name)];
  return (cell) => {
    const dn = parseEpg(cell) ?? '';
    const portGroupEpgs = [cell, decodeVsphereName(cell)]
      .flatMap((name) => portGroupsByName.get(name) ?? [])
      .map(({ epg }) => epg);
    // `Prod|shop|web` may be the custom port group name of another EPG, so a DN match takes precedence only with a slash.
    return dns.has(dn) && (cell.includes('/') || portGroupEpgs.length === 0) ? [dn] : [...new Set(portGroupEpgs)];
  };
}

function suggestCell(cell: string, { epgs, portGroups }: SelectionScope): string {
  return formatSuggestion(cell, cell.includes('/') ? epgs.map(formatEpgLabel) : portGroups.map(({ name }) => name));
}

/** Resolves each row's EPG. An EPG may have several rows, one per namespace. Both maps are keyed by EPG DN. */
export function resolvePlanRows(
  { file, rows }: PlanFile,
  { scope, bindings, selectedRows, defaultTemplates, requiresNamespace }: RowOptions,
): { templates: Map<string, string[]>; planned: Map<string, number> } {
  const resolveCell = createCellResolver(scope);
  const bindingKeys = new Set(bindings.map(({ epg, encap }) => `${epg} ${encap}`));
  const [templates, planned] = [new Map<string, string[]>(), new Map<string, number>()];
  const rowByVlan = new Map<number, { epg: string; row: number }>();
  const errors: { row: number; message: string }[] = [];

  /** Records the row's VLAN, or returns the conflict with an earlier row. */
  const reserveVlan = (epg: string, vlan: number, row: number): string | undefined => {
    const [otherRow, previousVlan] = [rowByVlan.get(vlan) ?? { epg, row }, planned.get(epg) ?? vlan];
    if (previousVlan !== vlan)
      return `An earlier row assigns VLAN ${previousVlan} to ${formatEpgLabel(epg)}, and this row assigns ${vlan}.`;
    // Two EPGs that already share a VLAN are a fabric misconfiguration, which blocks those EPGs but not the entire plan.
    if (otherRow.epg !== epg && ![epg, otherRow.epg].every((dn) => bindingKeys.has(`${dn} vlan-${vlan}`)))
      return `Row ${otherRow.row} assigns VLAN ${vlan} to another EPG.`;
    planned.set(epg, vlan);
    rowByVlan.set(vlan, { epg, row });
    return undefined;
  };

  /** Records the row, or returns its validation error. */
  const addRow = (planRow: PlanRow): string | undefined => {
    const { row, epg: cell, namespaces, vlan } = planRow;
    const [epg, ...otherMatches] = resolveCell(cell);
    if (epg === undefined) {
      const suggestion = errors.length < MAX_REPORTED_ERRORS ? suggestCell(cell, scope) : '';
      return `${quoteText(cell)} is not an EPG or port group in ${scope.label}.${suggestion}`;
    }
    if (otherMatches.length > 0)
      return `${quoteText(cell)} is the port group of ${formatList([epg, ...otherMatches].map(formatEpgLabel), ' and ')}. Name the EPG.`;
    if (selectedRows.has(planRow)) {
      const rowTemplates = namespaces.length > 0 ? namespaces : defaultTemplates;
      if (requiresNamespace && rowTemplates.length === 0)
        return 'It has no namespace. Fill the cell, or pass --namespace.';
      templates.getOrInsert(epg, []).push(...rowTemplates);
    }
    return vlan === undefined ? undefined : reserveVlan(epg, vlan, row);
  };

  for (const planRow of rows) {
    const message = addRow(planRow);
    if (message) errors.push({ row: planRow.row, message });
  }
  if (errors.length > 0) throw createRowsError(file, errors);
  return { templates, planned };
}
