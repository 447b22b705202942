import type { VNode } from 'preact';
import { formatList } from '../../../model/list.ts';
import { formatNumberRanges } from '../../../model/vlan-use.ts';
import type { AaepVlans, ReportView, VlanCell } from '../view.ts';
import { createElement, renderLink, formatNumber, renderSection } from './elements.ts';

const VLANS_PER_LINE = 100;
const CELL_WIDTH = 10;

/** Each use has a distinct SVG shape, relative to the top left corner of its cell. */
const USE_STYLES = {
  used: { name: 'used', shape: 'm1 1h8v16h-8z' },
  other: { name: 'used, with no NAD here', shape: 'm1.5 1.5h7v15h-7z' },
  held: { name: 'not bound here, but in use', shape: 'm5 1l4 8l-4 8l-4-8z' },
  conflict: { name: 'in conflict', shape: 'm1 2l8 14m0-14l-8 14' },
  outside: { name: 'outside the pool', shape: 'm5 1l5 16h-10z' },
  free: { name: 'free', shape: 'm1 14h8' },
};

const formatRanges = (vlans: number[] | undefined): string => (vlans ? formatNumberRanges(vlans) || 'none' : 'unknown');

const renderShapes = (use: keyof typeof USE_STYLES, vlans: number[]): VNode =>
  createElement(`path.${use}`, {
    d: vlans.map((vlan) => `M${(vlan % VLANS_PER_LINE) * CELL_WIDTH} 0${USE_STYLES[use].shape}`).join(''),
  });

function renderCell({ vlan, use, owners }: VlanCell): VNode {
  const names = formatList(owners.map(({ label }) => label));
  const title = createElement('title', {}, `VLAN ${vlan}, ${USE_STYLES[use].name}: ${names}`);
  // The EPG list links to the same rows, so the thousands of cells are excluded from the tab order.
  return createElement(
    'a',
    { href: owners[0]?.anchor ? `#${owners[0].anchor}` : undefined, tabindex: -1 },
    title,
    renderShapes(use, [vlan]),
  );
}

function renderAaep({ name, pool, free, unknownCause, cells: vlans }: AaepVlans): VNode {
  const legend = (Object.keys(USE_STYLES) as (keyof typeof USE_STYLES)[]).map((use) => {
    const count = use === 'free' ? free?.length : vlans.filter((cell) => cell.use === use).length;
    const shape = createElement('svg', { viewBox: '0 0 10 18', 'aria-hidden': 'true' }, renderShapes(use, [0]));
    return (
      Boolean(count) &&
      createElement('li', {}, shape, createElement('b', {}, formatNumber(count ?? 0)), ` ${USE_STYLES[use].name}`)
    );
  });
  const getLineStart = (vlan: number): number => vlan - (vlan % VLANS_PER_LINE);
  const freeByLine = Map.groupBy(free ?? [], getLineStart);
  const lines = [...Map.groupBy(vlans, ({ vlan }) => getLineStart(vlan))].map(([start, lineCells]) => {
    const box = {
      viewBox: `0 0 ${VLANS_PER_LINE * CELL_WIDTH} 18`,
      preserveAspectRatio: 'none',
      'aria-hidden': 'true',
    };
    const label = createElement('span', {}, `${start || 1}–${Math.min(start + VLANS_PER_LINE - 1, 4094)}`);
    return createElement(
      'div.line',
      {},
      label,
      createElement('svg', box, renderShapes('free', freeByLine.get(start) ?? []), lineCells.map(renderCell)),
    );
  });
  const problemParagraphs = vlans.flatMap(({ vlan, use, owners }) => {
    if (use !== 'conflict' && use !== 'outside') return [];
    const links = owners.flatMap((owner, index) => [index > 0 && ', ', renderLink(owner)]);
    return createElement('p', {}, createElement('b', {}, `VLAN ${vlan} is ${USE_STYLES[use].name}: `), links);
  });
  const ranges = `Pool: ${formatRanges(pool)}. Free: ${formatRanges(free)}.`;
  const header = createElement('header', {}, createElement('h3', {}, name), createElement('ul.legend', {}, legend));
  return createElement(
    'article.aaep',
    {},
    header,
    lines,
    createElement('p.muted', {}, ranges, unknownCause && ` ${unknownCause}`),
    problemParagraphs,
  );
}

export const renderVlanMaps = ({ aaeps }: ReportView): VNode | false =>
  aaeps.length > 0 && renderSection('vlans', 'VLANs of each AAEP', aaeps.map(renderAaep));
