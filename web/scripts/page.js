// The report's filters and navigation. The page is readable without this script, which sets only text, never markup.
/* global document, location, history, addEventListener, requestAnimationFrame, buildSearchEntry, parseSearch, splitWords */

const FILTERS = ['q', 'tenant', 'namespace', 'state'];
/** A search with at most this many results expands them, and a problem shows this many of its cases. */
const MAX_EXPANDED = 3;

const form = document.querySelector('form');
const queryAll = (selector, parent = document) => [...parent.querySelectorAll(selector)];
const createElement = (tag, className, ...children) => {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
};
/** Assigns `hidden` only if it changes, because even an unchanged value triggers layout of thousands of rows. */
const setVisible = (element, isVisible) => element.hidden === isVisible && (element.hidden = !isVisible);

const rows = queryAll('.epg').map((element) => {
  const { find, vlans, subnets, namespaces, tenant, state } = element.dataset;
  const workloads = queryAll('tbody[id]', element).map((body) => {
    const [name, , node, mac, addresses, ports] = [...body.rows[0].cells].map((cell) => cell.textContent);
    return {
      body,
      namespace: name.split('/')[0],
      ...buildSearchEntry([name, node, mac, addresses, ports], splitWords(addresses)),
    };
  });
  const searchEntry = buildSearchEntry([find, subnets, namespaces], splitWords(subnets), splitWords(vlans));
  return { element, tenant, state, namespaces: splitWords(namespaces), workloads, ...searchEntry };
});
const allWorkloads = rows.flatMap(({ workloads }) => workloads);

/** The cases of each problem, with the row that each links to. Cluster-wide and node cases have no `epg`. */
const problems = queryAll('.issue').map((element) => ({
  element,
  cases: queryAll('.cases li', element).map((item) => {
    const target = document.getElementById(item.querySelector('a')?.getAttribute('href').slice(1));
    return { item, target, epg: target?.closest('.epg') };
  }),
}));

function filterProblems() {
  for (const { element, cases } of problems) {
    let visibleCount = 0;
    for (const { item, target, epg } of cases) {
      setVisible(item, !epg || !(epg.hidden || target.hidden));
      item.classList.toggle('extra', !item.hidden && ++visibleCount > MAX_EXPANDED);
    }
    setVisible(element, visibleCount > 0);
    const moreToggle = element.querySelector('.more');
    if (!moreToggle) continue;
    setVisible(moreToggle, visibleCount > MAX_EXPANDED);
    moreToggle.firstChild.textContent = `${(visibleCount - MAX_EXPANDED).toLocaleString('en-US')} more`;
  }
  for (const line of queryAll('#problems .empty'))
    setVisible(
      line,
      problems.every(({ element }) => element.hidden),
    );
}

let openedBySearch = [];

function applyFilters() {
  const [query, tenant, namespace, state] = FILTERS.map((name) => form.elements[name].value);
  const predicates = parseSearch(query, rows, allWorkloads);
  const visibleRows = rows.filter((row) => {
    // Every word that does not match the EPG itself must match the same one of its workloads.
    const remainingPredicates = predicates.filter((predicate) => !predicate(row));
    row.matches = row.workloads.filter(
      (workload) =>
        workload.namespace === (namespace || workload.namespace) &&
        remainingPredicates.every((predicate) => predicate(workload)),
    );
    const isVisible =
      (remainingPredicates.length === 0 || row.matches.length > 0) &&
      (!tenant || row.tenant === tenant) &&
      (!namespace || row.namespaces.includes(namespace)) &&
      (!state || row.state === state);
    setVisible(row.element, isVisible);
    const matches = new Set(row.matches);
    if (isVisible) for (const workload of row.workloads) setVisible(workload.body, matches.has(workload));
    row.singleMatch = remainingPredicates.length > 0 && matches.size === 1 ? row.matches[0].body : undefined;
    return isVisible;
  });
  const visibleGroups = new Set(visibleRows.map(({ element }) => element.parentElement));
  for (const group of queryAll('.group')) setVisible(group, visibleGroups.has(group));
  filterProblems();
  document.body.classList.toggle('filtered', visibleRows.length < rows.length || predicates.length > 0);

  for (const { element } of openedBySearch) element.open = false;
  const rowsToExpand = predicates.length > 0 && visibleRows.length <= MAX_EXPANDED ? visibleRows : [];
  openedBySearch = rowsToExpand.filter(({ element }) => !element.open);
  for (const { element } of rowsToExpand) element.open = true;
  selectWorkload(rowsToExpand.find(({ singleMatch }) => singleMatch)?.singleMatch);
  form.elements.found.value =
    visibleRows.length === 0 ? 'Nothing matches.' : `${visibleRows.length} of ${rows.length} shown`;
}

const createWrappableName = (name) =>
  createElement('div', '', ...name.split(/(?<=\/)/).flatMap((part) => [part, createElement('wbr', '')]));

/** Renders the path of `workload` below its row, each remediation beside its hop. Only one such path is shown at a time. */
function selectWorkload(workload) {
  document.querySelector('.own-path')?.remove();
  document.querySelector('.chosen')?.classList.remove('chosen');
  if (!workload) return;
  const epg = workload.closest('.epg');
  const hops = queryAll('.hop', epg);
  const { hops: states, binding, nad, notes: noteIndexes } = workload.dataset;
  const sharedNotes = queryAll('[data-note]', epg).filter(({ dataset }) =>
    splitWords(noteIndexes).includes(dataset.note),
  );
  const notes = [...sharedNotes, ...queryAll('.note', workload)];
  const [, , node, mac, addresses, ports] = [...workload.rows[0].cells].map((cell) => cell.textContent);
  const workloadTexts = [workload.querySelector('a').textContent, mac, ...splitWords(addresses)];
  const texts = [
    [hops[0].querySelector('div')?.textContent],
    [binding],
    ports.split(', '),
    [node],
    [nad],
    workloadTexts,
  ];
  const steps = splitWords(states).flatMap((state, index) => {
    const items = texts[index].filter((text) => text && text !== '-');
    const name = [...form.elements.state.options].find(({ value }) => value === state).text;
    const title = hops[index].firstChild.cloneNode(true);
    const badge = createElement('span', `badge ${state}`, state === 'unused' ? 'Nothing to check' : name);
    const hopNotes = notes.filter(({ dataset }) => dataset.hop === String(index)).map((note) => note.cloneNode(true));
    return [createElement('li', `hop ${state}`, title, badge, ...items.map(createWrappableName)), ...hopNotes];
  });
  const cell = Object.assign(createElement('td', '', createElement('ol', 'path', ...steps)), {
    colSpan: workload.rows[0].cells.length,
  });
  workload.append(createElement('tr', 'own-path', cell));
  workload.classList.add('chosen');
}

const serializeFilters = () =>
  String(new URLSearchParams(FILTERS.map((name) => [name, form.elements[name].value]).filter(([, value]) => value)));

function setFilters(query) {
  const values = new URLSearchParams(query);
  for (const name of FILTERS) form.elements[name].value = values.get(name) ?? '';
  applyFilters();
}

/** Whether the latest history entry is a search that is still being typed. */
let isTyping = false;

/** The URL fragment is a row id, or `?` and the filters. Each history entry stores its filters, for the Back button. */
function navigateToFragment() {
  isTyping = false;
  const fragment = location.hash.slice(1);
  setFilters(fragment.startsWith('?') ? fragment : (history.state ?? serializeFilters()));
  const target = document.getElementById(fragment);
  if (target?.closest('[hidden]')) setFilters('');
  history.replaceState(serializeFilters(), '');
  const epg = target?.closest('.epg');
  if (!epg) return target?.scrollIntoView();
  epg.open = true;
  openedBySearch = openedBySearch.filter(({ element }) => element !== epg);
  selectWorkload(target === epg ? undefined : target);
  target.scrollIntoView();
  target.querySelector('summary, a').focus({ preventScroll: true });
}

function onInput({ target }) {
  applyFilters();
  const isText = target.name === 'q';
  history[isText && isTyping ? 'replaceState' : 'pushState'](serializeFilters(), '', `#?${serializeFilters()}`);
  isTyping = isText;
  // The filter bar is sticky, so scroll back to the results, which start directly below the summary.
  const { bottom } = document.querySelector('.verdict').getBoundingClientRect();
  if (bottom < 0) document.scrollingElement.scrollTop += bottom;
}

function onClick({ target }) {
  const epg = target.closest('.epg > summary')?.parentElement;
  if (epg && document.querySelector('.chosen')) {
    selectWorkload(undefined);
    history.pushState(serializeFilters(), '', `#${epg.id}`);
  }
  // The entire workload row acts as a link, unless the click ends a text selection.
  const isRowClick = !target.closest('a') && document.getSelection().isCollapsed;
  const workload = isRowClick ? target.closest('tbody[id]:not(.chosen)') : undefined;
  if (workload) {
    selectWorkload(workload);
    history.pushState(serializeFilters(), '', `#${workload.id}`);
  }
  // A second click on the same link does not change the URL, so the browser fires no `popstate` event.
  if (target.closest('a')?.getAttribute('href') === location.hash) navigateToFragment();
}

function toggleAllRows({ target: button }) {
  const open = button.toggleAttribute('data-expanded');
  for (const { element } of rows) element.open = open && !element.hidden;
  button.textContent = open ? 'Close all' : 'Open all';
}

function focusSearch(event) {
  if (event.key !== '/' || event.target.matches('input, select')) return;
  event.preventDefault();
  form.elements.q.focus();
}

/** A printed page cannot be expanded, so failing and warning rows are expanded before printing. */
let openedForPrint = [];
addEventListener('beforeprint', () => {
  openedForPrint = queryAll('.more, .epg[data-state=fail], .epg[data-state=warn]').filter(({ open }) => !open);
  for (const details of openedForPrint) details.open = true;
});
addEventListener('afterprint', () => {
  for (const details of openedForPrint) details.open = false;
});

if (form) {
  form.hidden = false;
  form.addEventListener('input', onInput);
  form.addEventListener('submit', (event) => event.preventDefault());
  form.elements.expand.addEventListener('click', toggleAllRows);
  addEventListener('keydown', focusSearch);
  addEventListener('click', onClick);
  addEventListener('popstate', navigateToFragment);
  // During loading, the browser scrolls to the position that the target had before the rows above it were laid out.
  addEventListener('load', () => requestAnimationFrame(() => document.querySelector(':target')?.scrollIntoView()));
  navigateToFragment();
}
