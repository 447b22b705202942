import type { ComponentChildren, VNode } from 'preact';
import { parseEpgDn } from '../../../model/dn.ts';
import type { Hop } from '../../../model/reason.ts';
import { HOPS, type NetworkRow, type Diagnostic, type WorkloadRow, compareBySeverity } from '../view.ts';
import { renderBadge, createElements, createElement, renderLink, formatNumber, renderRemediation } from './elements.ts';

const HOP_NAMES: Record<Hop, string> = {
  epg: 'EPG',
  binding: 'AAEP and VLAN',
  leaf: 'Leaf ports',
  node: 'Nodes',
  nad: 'NAD',
  workload: 'VMs and pods',
};
export const COLUMNS = ['State', 'EPG', 'VLAN', 'Subnets', 'Namespaces', 'VMs'];
const MAX_UNBROKEN_LENGTH = 16;

const truncateList = (items: readonly string[], maxItems = 4): readonly string[] =>
  items.length > maxItems
    ? [...items.slice(0, maxItems - 1), `and ${formatNumber(items.length - maxItems + 1)} more`]
    : items;

/** Allows a long name to wrap after a slash instead of inside a word. */
const insertWordBreaks = (name: string): ComponentChildren[] =>
  name.length > MAX_UNBROKEN_LENGTH ? name.split(/(?<=\/)/).flatMap((part) => [part, createElement('wbr')]) : [name];

function renderDiagnostic(
  { hop, state, detail, remediations }: Diagnostic,
  subject: ComponentChildren[] = [],
  index?: number,
): VNode {
  const paragraph = createElement('p', {}, createElement('b', {}, `${HOP_NAMES[hop]}: `), subject, detail);
  return createElement(
    `li.note.${state}`,
    { 'data-hop': HOPS.indexOf(hop), 'data-note': index },
    paragraph,
    remediations.flatMap(renderRemediation),
  );
}

const renderRow = (...cells: ComponentChildren[]): VNode => createElement('tr', {}, createElements('td', cells));

const createTableRenderer = (kind: string, headings: string[]): ((bodies: ComponentChildren) => VNode) => {
  const head = createElement('thead', {}, createElement('tr', {}, createElements('th', headings)));
  return (bodies) => createElement(`table.${kind}`, {}, head, bodies);
};
const renderNadTable = createTableRenderer('nads', ['NAD', 'Custom name', 'VLAN', 'State']);
const renderWorkloadTable = createTableRenderer('interfaces', [
  'VM or pod',
  'State',
  'Node',
  'MAC address',
  'IP addresses',
  'Leaf ports',
]);

/** page.js renders this row's path from its cells, its attributes, and the EPG's diagnostics at the indexes in `data-notes`. */
function renderWorkload(workloadRow: WorkloadRow, { path, nads }: NetworkRow): VNode {
  const ownDiagnostics = workloadRow.path.diagnostics
    .filter((diagnostic) => !path.diagnostics.includes(diagnostic))
    .map((diagnostic) => renderDiagnostic(diagnostic));
  const attributes = {
    id: workloadRow.anchor,
    'data-hops': HOPS.map((hop) => workloadRow.path.hops[hop]).join(' '),
    'data-binding': workloadRow.binding,
    'data-nad': workloadRow.nad,
    'data-notes':
      workloadRow.path.diagnostics.map((diagnostic) => path.diagnostics.indexOf(diagnostic)).join(' ') || undefined,
  };
  const name = [
    renderLink(workloadRow),
    createElement(
      'small',
      {},
      nads.length === 1 ? ` ${workloadRow.description}` : ` ${workloadRow.description}, on ${workloadRow.nad}`,
    ),
  ];
  const state = renderBadge(workloadRow.state, workloadRow.state === 'unused' ? 'Not running' : undefined);
  const cells = renderRow(
    name,
    state,
    workloadRow.node ?? '-',
    workloadRow.mac ?? '-',
    workloadRow.addresses.join(' ') || '-',
    workloadRow.ports ? workloadRow.ports.join(', ') || '-' : 'unknown',
  );
  return createElement(
    'tbody',
    attributes,
    cells,
    ownDiagnostics.length > 0 &&
      createElement('tr.notes', {}, createElement('td', { colspan: 6 }, createElement('ul', {}, ownDiagnostics))),
  );
}

/** Each hop is followed by its diagnostics. Workload-specific diagnostics are represented by one sample per title. */
function renderPath({ label, dn, subnets = [], bindings, path, nads, workloads }: NetworkRow): VNode {
  const items: Record<Hop, (string | undefined)[]> = {
    epg: dn ? [label, ...subnets] : [],
    binding: bindings,
    leaf: workloads.flatMap(({ ports }) => ports),
    node: workloads.map(({ node }) => node),
    nad: dn ? nads.map(({ key }) => key) : workloads.map(({ nad }) => nad),
    workload: workloads.map(({ label }) => label),
  };
  const workloadsWithDiagnostics = workloads.filter((workload) => workload.path.diagnostics.length > 0);
  const workloadDiagnostics = workloadsWithDiagnostics.flatMap((workload) =>
    workload.path.diagnostics.flatMap((diagnostic) =>
      path.diagnostics.includes(diagnostic) ? [] : { workload, diagnostic },
    ),
  );
  const samples = [...Map.groupBy(workloadDiagnostics, ({ diagnostic }) => diagnostic.title).values()].map((group) => {
    const { workload, diagnostic } = group[0]!;
    const subject = [renderLink(workload), group.length > 1 ? ` (and ${formatNumber(group.length - 1)} more): ` : ': '];
    return { hop: diagnostic.hop, node: renderDiagnostic(diagnostic, subject) };
  });
  const diagnostics = [
    ...path.diagnostics.map((diagnostic, index) => ({
      hop: diagnostic.hop,
      node: renderDiagnostic(diagnostic, [], index),
    })),
    ...samples,
  ];
  const steps = HOPS.map((name) => {
    const state = renderBadge(path.hops[name], path.hops[name] === 'unused' ? 'Nothing to check' : undefined);
    const texts = truncateList([...new Set(items[name])].filter((text) => text !== undefined));
    const hop = createElement(
      `li.hop.${path.hops[name]}`,
      {},
      createElement('b', {}, HOP_NAMES[name]),
      state,
      createElements('div', name === 'epg' ? texts.map(insertWordBreaks) : texts),
    );
    return [hop, ...diagnostics.filter((entry) => entry.hop === name).map(({ node }) => node)];
  });
  return createElement('ol.path', {}, steps);
}

export const getTenant = ({ dn = '' }: NetworkRow): string => parseEpgDn(dn)?.tenant ?? '';

export function renderNetwork(networkRow: NetworkRow): VNode {
  const { label, anchor, nads, workloads, workloadCount } = networkRow;
  const diagnostics = networkRow.path.diagnostics
    .concat(workloads.flatMap(({ path }) => path.diagnostics))
    .sort(compareBySeverity);
  const keywords = [
    label,
    networkRow.dn,
    ...networkRow.bindings,
    ...nads.map((nad) => `${nad.key} ${nad.customName}`),
    ...diagnostics.map(({ reason }) => reason),
  ];
  const attributes = {
    id: anchor,
    'data-state': networkRow.state,
    'data-tenant': getTenant(networkRow),
    'data-namespaces': networkRow.namespaces.join(' '),
    'data-vlans': networkRow.vlans.join(' '),
    'data-subnets': networkRow.subnets?.join(' '),
    'data-find': [...new Set(keywords)].join(' '),
  };
  const renderColumn = (name: string, items: readonly string[]): VNode =>
    createElement(`span.${name}`, {}, truncateList(items, 3).join(', '));
  const headline =
    (networkRow.state === 'fail' || networkRow.state === 'warn') && createElement('small', {}, diagnostics[0]?.title);
  const summary = [
    renderBadge(networkRow.state),
    createElement('span.name', {}, createElement('b', {}, insertWordBreaks(label)), headline),
    renderColumn('vlan', networkRow.vlans.map(String)),
    renderColumn('subnets', networkRow.subnets ?? ['unknown']),
    renderColumn('namespaces', networkRow.namespaces),
    createElement(
      'span.workloads',
      {},
      workloadCount === undefined ? '?' : workloadCount > 0 && formatNumber(workloadCount),
    ),
  ];
  const nadRows = nads.map(({ key, customName, vlan, status, isInSync, remarks }) =>
    renderRow(
      [key, remarks && createElement('small', {}, remarks)],
      customName || '-',
      vlan ?? '-',
      renderBadge(isInSync ? 'pass' : 'fail', status),
    ),
  );
  const body = [
    createElement(
      'p.caption',
      {},
      createElement('span', {}, `Path of ${label}`),
      renderLink({ anchor, label: 'Link to this row' }),
    ),
    renderPath(networkRow),
    nads.length > 0 && renderNadTable(createElement('tbody', {}, nadRows)),
    workloads.length > 0 && renderWorkloadTable(workloads.map((workload) => renderWorkload(workload, networkRow))),
  ];
  return createElement(
    'details.epg',
    attributes,
    createElement('summary', {}, summary),
    createElement('div.body', {}, body),
  );
}
