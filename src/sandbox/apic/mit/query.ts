import { compareValues, compileFilter, type MoPredicate } from './filter.ts';
import { type MitResponse, buildMitResponse, RequestRejectedError, type RenderedMo } from './response.ts';
import type { SimulatedMo, MoTree } from './mo.ts';

/** A single object, or a class that is optionally limited to the subtree at `dn`. */
export type QueryRoot = { dn: string; cls?: undefined } | { dn?: string; cls: string };

const toWordSet = (text: string): Set<string> => new Set(text.split(/\s+/));

const QUERY_OPTIONS = toWordSet(`query-target target-subtree-class query-target-filter rsp-subtree rsp-subtree-class
  rsp-subtree-filter rsp-subtree-include rsp-prop-include order-by page page-size subscription refresh-timeout _dc`);
const OPERATIONAL_PROPERTIES =
  toWordSet(`state stateQual modTs tCl tType rType forceResolve lcOwn uid childAction status configSt
  configIssues pcTag scope`);
const NAMING_PROPERTIES = toWordSet('dn rn name key tDn');

const listSubtree = (mo: SimulatedMo): SimulatedMo[] => [mo, ...[...mo.children].flatMap(listSubtree)];

const TARGETS = {
  self: (mo: SimulatedMo) => [mo],
  children: (mo: SimulatedMo) => [...mo.children],
  subtree: listSubtree,
};
const DEPTHS = { no: 0, children: 1, full: Infinity };
const PROPERTY_FILTERS = {
  all: () => true,
  'config-only': (key: string) => !OPERATIONAL_PROPERTIES.has(key),
  'naming-only': (key: string) => NAMING_PROPERTIES.has(key),
};

/** A parsed GET request, limited to the objects that are visible to one user. */
export class MitQuery {
  readonly #expandTarget: (root: SimulatedMo) => SimulatedMo[];
  readonly #matchesTarget: MoPredicate;
  readonly #matchesChild: MoPredicate;
  readonly #includesProperty: (key: string) => boolean;
  readonly tree: MoTree;
  readonly root: QueryRoot;
  readonly params: URLSearchParams;
  readonly isVisible: MoPredicate;

  constructor(tree: MoTree, root: QueryRoot, params: URLSearchParams, isVisible: MoPredicate) {
    this.tree = tree;
    this.root = root;
    this.params = params;
    this.isVisible = isVisible;
    for (const key of params.keys())
      if (!QUERY_OPTIONS.has(key)) throw new RequestRejectedError(`Invalid query option ${key}`);
    this.#expandTarget = this.#parseOption('query-target', TARGETS, 'self');
    this.#matchesTarget = this.#compilePredicate(
      this.#expandTarget === TARGETS.self ? '' : 'target-subtree-class',
      'query-target-filter',
    );
    this.#matchesChild = this.#compilePredicate('rsp-subtree-class', 'rsp-subtree-filter');
    this.#includesProperty = this.#parseOption('rsp-prop-include', PROPERTY_FILTERS, 'all');
  }

  /** Whether a subscription to this query receives change events for `mo`. */
  matchesObject(mo: SimulatedMo): boolean {
    const isBelowRoot = (ancestor?: SimulatedMo): boolean =>
      !!ancestor && (this.#isRoot(ancestor) || isBelowRoot(ancestor.parent));
    const nearest = this.#expandTarget === TARGETS.children ? mo.parent : mo;
    const isInScope = this.#expandTarget === listSubtree ? isBelowRoot(mo) : !!nearest && this.#isRoot(nearest);
    return isInScope && this.#matchesTarget(mo) && this.isVisible(mo);
  }

  run(limit: number): MitResponse {
    const { tree, root } = this;
    const depth = this.#parseOption('rsp-subtree', DEPTHS, 'no');
    const include = this.params.get('rsp-subtree-include')?.split(',') ?? [];
    const matches = (root.cls === undefined ? [tree.get(root.dn)] : tree.listByClass(root.cls))
      .flatMap((mo) => (mo && this.#isRoot(mo) ? this.#expandTarget(mo) : []))
      .filter((mo) => this.#matchesTarget(mo) && this.isVisible(mo))
      .filter((mo) => !include.includes('required') || this.#listChildren(mo, depth).length > 0);
    const totalCount = String(matches.length);
    if (include.includes('count')) return buildMitResponse({ moCount: { attributes: { count: totalCount, dn: '' } } });
    const page = this.#paginate(matches);
    if (page.length > limit) throw new RequestRejectedError('Unable to process the query, result dataset is too big');
    return { totalCount, imdata: page.map((mo) => this.#render(mo, depth, { dn: mo.dn })) };
  }

  #parseOption<T>(option: string, choices: Record<string, T>, fallback: string): T {
    const value = this.params.get(option) ?? fallback;
    if (!Object.hasOwn(choices, value)) throw new RequestRejectedError(`Invalid value ${value} of ${option}`);
    return choices[value] as T;
  }

  #compilePredicate(classOption: string, filterOption: string): MoPredicate {
    const classes = this.params.get(classOption)?.split(',');
    const filter = compileFilter(this.params.get(filterOption));
    return (mo) => (!classes || classes.includes(mo.cls)) && filter(mo);
  }

  #isRoot(mo: SimulatedMo): boolean {
    const { cls, dn } = this.root;
    return cls === undefined ? mo.dn === dn : mo.cls === cls && (!dn || mo.dn.startsWith(`${dn}/`));
  }

  /** A child that does not match is still included if it has a matching descendant. */
  #listChildren(mo: SimulatedMo, depth: number): SimulatedMo[] {
    if (depth === 0) return [];
    return [...mo.children].filter(
      (child) =>
        this.isVisible(child) && (this.#matchesChild(child) || this.#listChildren(child, depth - 1).length > 0),
    );
  }

  #paginate(matches: SimulatedMo[]): SimulatedMo[] {
    const order = this.params.get('order-by');
    for (const term of order?.split(',').reverse() ?? []) {
      const [, property, direction] = /^\w+\.(\w+)(?:\|(asc|desc))?$/.exec(term) ?? [];
      if (!property) throw new RequestRejectedError(`Invalid order-by ${term}`);
      matches.sort(({ attrs: { [property]: a = '' } }, { attrs: { [property]: b = '' } }) =>
        direction === 'desc' ? compareValues(b, a) : compareValues(a, b),
      );
    }
    if (!this.params.has('page-size')) return matches;
    const [size, page] = [Number(this.params.get('page-size')), Number(this.params.get('page'))];
    // Without order-by, APIC does not guarantee a stable order across pages.
    if (!order && page % 2 === 1) matches.reverse();
    return matches.slice(page * size, (page + 1) * size);
  }

  #render(mo: SimulatedMo, depth: number, name: { dn: string } | { rn: string }): RenderedMo {
    const { dn, ...rest } = mo.attrs;
    let attributes: SimulatedMo['attrs'] = { ...rest, ...name };
    if (this.#includesProperty !== PROPERTY_FILTERS.all) {
      attributes = Object.fromEntries(Object.entries(attributes).filter(([key]) => this.#includesProperty(key)));
    }
    const children = this.#listChildren(mo, depth).map((child) => this.#render(child, depth - 1, { rn: child.rn }));
    return { [mo.cls]: children.length > 0 ? { attributes, children } : { attributes } };
  }
}
