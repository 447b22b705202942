// Renders each node's cabling: its ports on the left, and the leaf ports on the right, in one box per policy group.
// The cables of a correctly cabled bond end in one box, so a miscabled port is recognizable without colour.
import type { VNode } from 'preact';
import { getSeverity } from '../../../checks/finding.ts';
import { listUncheckedCauses, type NodeReport, type PortReport } from '../../../checks/racks/racks.ts';
import { compareText } from '../../../model/order.ts';
import { renderBadge, createElement, formatNumber, renderSection } from './elements.ts';

type NodeState = 'fail' | 'warn' | 'skip' | 'pass';

const STATES: readonly NodeState[] = ['fail', 'warn', 'skip', 'pass'];
/** The minimum number of expanded nodes per AAEP. Failing nodes are always expanded, and the rest are collapsed. */
const EXPANDED_NODE_COUNT = 6;

/** In SVG user units, which are about one pixel. */
const SIZE = { width: 360, node: 104, box: 184, row: 22, heading: 20, gap: 8, inset: 8 };
const BOX_LEFT = SIZE.width - SIZE.box;
/** The maximum label length in the node box and in a policy group box. */
const MAX_CHARACTERS = { node: 12, box: 23 };

function getNodeState(node: NodeReport): NodeState {
  const { findings } = node;
  if (findings.some((finding) => getSeverity(finding) === 'fail')) return 'fail';
  return findings.length > 0 ? 'warn' : listUncheckedCauses(node).length > 0 ? 'skip' : 'pass';
}

/** Truncates the start of `text`, because the names of adjacent ports and groups differ at the end. */
function renderLabel(selector: string, x: number, y: number, text: string, maxLength: number): VNode {
  if (text.length <= maxLength) return createElement(selector, { x, y }, text);
  return createElement(selector, { x, y }, createElement('title', {}, text), `…${text.slice(1 - maxLength)}`);
}

const renderFrame = (selector: string, x: number, y: number, width: number, height: number): VNode =>
  createElement(selector, { x: x + 1, y: y + 1, width: width - 2, height: height - 2, rx: 6 });

const formatNeighbor = ({ leaf, port }: PortReport): string =>
  leaf === null ? 'no LLDP neighbor' : `leaf ${leaf}  ${port}`;

function formatBoxTitle({ policyGroup, aaep, leaf, isMiscabled }: PortReport, node: NodeReport): string {
  if (policyGroup === null) return leaf !== null && isMiscabled ? 'no policy group' : 'unknown';
  return aaep === node.aaep ? policyGroup : `${policyGroup} · ${aaep ?? 'no AAEP'}`;
}

function renderCabling(node: NodeReport): VNode {
  const { row, heading, gap, inset } = SIZE;
  const boxes = [...Map.groupBy(node.ports, (port) => formatBoxTitle(port, node))];
  const computeBoxHeight = (rowCount: number): number => heading + rowCount * row + inset / 2;
  const height = boxes.reduce((sum, [, ports]) => sum + computeBoxHeight(ports.length) + gap, -gap);
  const nodeTop = (height - computeBoxHeight(node.ports.length)) / 2;
  const computeRowY = (top: number, index: number): number => top + heading + (index + 0.5) * row;
  const bonds = new Set(node.ports.map(({ bond }) => bond?.name ?? 'no bond'));
  const shapes = [
    renderFrame('rect.host', 0, nodeTop, SIZE.node, computeBoxHeight(node.ports.length)),
    renderLabel('text.caption', inset, nodeTop + heading * 0.65, [...bonds].join(', '), MAX_CHARACTERS.node),
  ];
  let top = 0;
  for (const [title, ports] of boxes) {
    const boxClass = ports.some(({ isMiscabled }) => isMiscabled)
      ? '.crossed'
      : ports[0]?.policyGroup
        ? ''
        : '.unknown';
    shapes.push(renderFrame(`rect.group${boxClass}`, BOX_LEFT, top, SIZE.box, computeBoxHeight(ports.length)));
    shapes.push(
      renderLabel(`text.caption${boxClass}`, BOX_LEFT + inset, top + heading * 0.65, title, MAX_CHARACTERS.box),
    );
    for (const [index, port] of ports.entries()) {
      const [from, to] = [computeRowY(nodeTop, node.ports.indexOf(port)), computeRowY(top, index)];
      const middle = (SIZE.node + BOX_LEFT) / 2;
      const cableClass = port.isMiscabled ? '.crossed' : port.leaf === null ? '.unknown' : '';
      shapes.push(
        createElement(`path.cable${cableClass}`, {
          d: `M${SIZE.node} ${from}C${middle} ${from} ${middle} ${to} ${BOX_LEFT} ${to}`,
        }),
        renderLabel('text', inset, from, port.name, MAX_CHARACTERS.node),
        renderLabel('text', BOX_LEFT + inset, to, formatNeighbor(port), MAX_CHARACTERS.box),
      );
    }
    top += computeBoxHeight(ports.length) + gap;
  }
  const ariaLabel = node.ports
    .map((port) => `${port.name} to ${formatNeighbor(port)}, ${formatBoxTitle(port, node)}`)
    .join('; ');
  return createElement(
    'svg',
    { viewBox: `0 0 ${SIZE.width} ${height}`, role: 'img', 'aria-label': ariaLabel },
    ...shapes,
  );
}

function renderNodeCard(node: NodeReport): VNode {
  const { name, source, ports, findings } = node;
  const state = getNodeState(node);
  const notes = [
    ...findings.map(({ reason, detail }) => createElement('li', {}, createElement('b', {}, `${reason}: `), detail)),
    ...listUncheckedCauses(node).map((cause) => createElement('li.muted', {}, `Not checked: ${cause}`)),
  ];
  return createElement(
    `li.rack-node.${state}`,
    { id: `node/${name}` },
    createElement(
      'header',
      {},
      createElement('h4', {}, name),
      source === 'monitor' && createElement('small', {}, 'by its labels'),
      renderBadge(state),
    ),
    ports.length > 0 && renderCabling(node),
    notes.length > 0 && createElement('ul', {}, notes),
  );
}

function renderRack(aaep: string | null, nodes: readonly NodeReport[]): VNode {
  const sorted = STATES.flatMap((state) => nodes.filter((node) => getNodeState(node) === state));
  const expandedCount = Math.max(EXPANDED_NODE_COUNT, sorted.filter((node) => getNodeState(node) === 'fail').length);
  const renderCards = (cardNodes: NodeReport[]): VNode =>
    createElement('ul.rack-nodes', {}, cardNodes.map(renderNodeCard));
  const count = `${formatNumber(nodes.length)} ${nodes.length === 1 ? 'node' : 'nodes'}`;
  return createElement(
    'div.rack',
    {},
    createElement('h3', {}, aaep === null ? 'AAEP not known ' : `AAEP ${aaep} `, createElement('small', {}, count)),
    renderCards(sorted.slice(0, expandedCount)),
    sorted.length > expandedCount &&
      createElement(
        'details',
        {},
        createElement('summary', {}, `${formatNumber(sorted.length - expandedCount)} more`),
        renderCards(sorted.slice(expandedCount)),
      ),
  );
}

export function renderRacks(nodes: readonly NodeReport[]): VNode | false {
  const racks = [...Map.groupBy(nodes, ({ aaep }) => aaep)].sort(
    ([a], [b]) => Number(a === null) - Number(b === null) || compareText(a ?? '', b ?? ''),
  );
  return (
    nodes.length > 0 &&
    renderSection('nodes', 'Nodes and their cables', ...racks.map(([aaep, rackNodes]) => renderRack(aaep, rackNodes)))
  );
}
