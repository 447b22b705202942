import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { Fragment, h, type VNode } from 'preact';
import { renderToString } from 'preact-render-to-string';
import { compareText } from '../../../model/order.ts';
import { resolveAssetPath } from '../../../runtime/assets.ts';
import { escapeUnprintable } from '../../../runtime/text.ts';
import type { NetworkRow, ReportView } from '../view.ts';
import { createElements, createElement, renderLink, STATE_NAMES } from './elements.ts';
import { COLUMNS, renderNetwork, getTenant } from './network.ts';
import { renderProblems, renderSummary } from './problems.ts';
import { renderRacks } from './racks.ts';
import { renderVlanMaps } from './vlans.ts';

const TITLE = 'VM networks on ACI';
const STYLES = ['base', 'problems', 'racks', 'vlans', 'list', 'path', 'narrow', 'print'].map(
  (name) => `styles/${name}.css`,
);
const SCRIPTS = ['scripts/search.js', 'scripts/page.js'];
/** The browser skips style and layout for off-screen groups, which keeps a page with thousands of rows responsive. */
const ROWS_PER_GROUP = 50;

/** `printable` prevents bidirectional control characters in untrusted text from reordering adjacent text. */
const renderNodes = (...nodes: (VNode | false)[]): string => escapeUnprintable(renderToString(h(Fragment, {}, nodes)));

/** Concatenates `files`, and computes the hash with which the Content-Security-Policy allows only that text. */
function loadAssets(files: string[]): { text: string; hash: string } {
  const texts = files.map((file) => readFileSync(resolveAssetPath(`web/${file}`), 'utf8'));
  // The browser normalizes line endings before it computes the hash.
  const text = texts.join('\n').replaceAll('\r\n', '\n');
  return { text, hash: `'sha256-${createHash('sha256').update(text).digest('base64')}'` };
}

/** The controls require page.js, so they are hidden until it runs. */
function renderControls(rows: NetworkRow[]): VNode {
  const renderFilter = (name: string, label: string, choices: string[][]): VNode => {
    const options = [['', 'All'], ...choices].map(([value, text = value]) => createElement('option', { value }, text));
    return createElement('label', {}, label, createElement('select', { name }, options));
  };
  const toSortedChoices = (names: string[]): string[][] =>
    [...new Set(names.filter(Boolean))].sort(compareText).map((name) => [name]);
  const search = { type: 'search', name: 'q', placeholder: 'Name, VLAN, leaf, MAC or IP address, subnet' };
  return createElement(
    'form.controls',
    { role: 'search', autocomplete: 'off', hidden: true },
    createElement('label.search', {}, 'Search', createElement('input', search)),
    renderFilter('tenant', 'Tenant', toSortedChoices(rows.map(getTenant))),
    renderFilter('namespace', 'Namespace', toSortedChoices(rows.flatMap(({ namespaces }) => namespaces))),
    renderFilter('state', 'State', Object.entries(STATE_NAMES)),
    createElement('button', { type: 'button', name: 'expand' }, 'Open all'),
    createElement('output', { name: 'found' }),
  );
}

function* renderNetworkList({ networks, counts }: ReportView): Generator<string, void, void> {
  if (networks.length === 0) {
    const emptyMessage = 'There is no EPG to show. One appears once it is attached to a monitored AAEP, or annotated.';
    return yield renderNodes(
      createElement(
        'p.empty',
        {},
        counts.EPGs === undefined ? 'The EPGs are unknown. See the problems.' : emptyMessage,
      ),
    );
  }
  yield `<div class="list">${renderNodes(createElement('div.columns', { 'aria-hidden': 'true' }, createElements('span', COLUMNS)))}`;
  for (let start = 0; start < networks.length; start += ROWS_PER_GROUP)
    yield renderNodes(createElement('div.group', {}, networks.slice(start, start + ROWS_PER_GROUP).map(renderNetwork)));
  yield '</div>';
}

/** Renders the self-contained page in chunks, so that a large page is never completely in memory. */
export function* renderPage(view: ReportView): Generator<string, void, void> {
  const [style, script] = [loadAssets(STYLES), loadAssets(SCRIPTS)];
  const policy = `default-src 'none'; style-src ${style.hash}; script-src ${script.hash}; base-uri 'none'; form-action 'none'`;
  const time = `${view.takenAt.slice(0, 10)} ${view.takenAt.slice(11, 16)} UTC`;
  const head = renderNodes(
    createElement('meta', { charset: 'utf-8' }),
    createElement('meta', { 'http-equiv': 'Content-Security-Policy', content: policy }),
    createElement('meta', { name: 'viewport', content: 'width=device-width, initial-scale=1' }),
    createElement('title', {}, `${TITLE}, ${time}`),
  );
  const sections = { Problems: renderProblems(view), Nodes: renderRacks(view.nodes), VLANs: renderVlanMaps(view) };
  const names = [...Object.entries(sections).flatMap(([name, node]) => (node ? name : [])), 'EPGs'];
  const nav = createElement(
    'nav',
    {},
    names.map((label) => renderLink({ label, anchor: label.toLowerCase() })),
  );
  const header = renderNodes(
    createElement('header.top', {}, createElement('h1', {}, TITLE), createElement('p.muted', {}, `As of ${time}`), nav),
  );
  yield `<!doctype html>\n<html lang="en"><head>${head}<style>${style.text}</style></head><body>${header}<main>`;
  yield renderNodes(
    renderSummary(view),
    view.networks.length > 0 && renderControls(view.networks),
    ...Object.values(sections),
  );
  yield '<section id="epgs"><h2>EPGs</h2>';
  yield* renderNetworkList(view);
  const metadataItems = view.metadata.map(([name, value]) => [createElement('b', {}, name), ` ${value} `]);
  yield `</section></main>${renderNodes(createElement('footer', {}, createElements('span', metadataItems)))}<script>${script.text}</script></body></html>\n`;
}
