import { type ComponentChildren, h, type VNode } from 'preact';
import type { Remediation } from '../../../model/findings/wording.ts';
import type { PageLink, ReportState } from '../view.ts';

type ElementAttributes = Record<string, string | number | boolean | undefined>;

const selectorCache = new Map<string, string[]>();

/** Creates an element from a `selector` of the form `tag.class.class`. Preact escapes all text. */
export function createElement(
  selector: string,
  attributes: ElementAttributes = {},
  ...children: ComponentChildren[]
): VNode {
  // A large page has 500,000 elements but only about 100 distinct selectors, so parsed selectors are cached.
  const [tag = '', classes] = selectorCache.getOrInsertComputed(selector, () =>
    selector.replace('.', '|').replaceAll('.', ' ').split('|'),
  );
  return h<ElementAttributes>(
    tag,
    classes ? { class: classes, ...attributes } : attributes,
    children.length > 1 ? children : children[0],
  );
}

/** Creates one element for each of `items`. */
export const createElements = (selector: string, items: readonly ComponentChildren[]): VNode[] =>
  items.map((item) => createElement(selector, {}, item));

export const STATE_NAMES: Record<ReportState, string> = {
  fail: 'Failing',
  warn: 'Warning',
  skip: 'Not checked',
  pass: 'OK',
  unused: 'Not published',
};

/** The style sheet gives each state a distinct shape in addition to its label and colour. */
export const renderBadge = (state: ReportState, text = STATE_NAMES[state]): VNode =>
  createElement(`span.badge.${state}`, {}, text);

export const renderLink = ({ label, anchor }: PageLink): VNode => createElement('a', { href: `#${anchor}` }, label);

export const formatNumber = (value: number): string => (value < 1000 ? String(value) : value.toLocaleString('en-US'));

export const renderSection = (id: string, title: string, ...content: ComponentChildren[]): VNode =>
  createElement('section', { id }, createElement('h2', {}, title), ...content);

const TEAM_HEADINGS: Record<Remediation['team'], string> = {
  network: 'For the network team',
  platform: 'For the platform team',
  either: 'For the network or the platform team',
  owner: "For the workload's owner",
};

export function renderRemediation({ team, text, command }: Remediation): VNode[] {
  const lines = [...text.split('\n'), ...(command ? [createElement('code', {}, command)] : [])];
  return [createElement('h4', {}, TEAM_HEADINGS[team]), ...createElements('p', lines)];
}
