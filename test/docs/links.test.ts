import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

const ROOT = fileURLToPath(new URL('../../', import.meta.url));
const docs = readdirSync(join(ROOT, 'docs'), { recursive: true }).filter((name) => name.endsWith('.md'));
const PAGES = ['README.md', 'CHANGELOG.md', ...docs.map((name) => join('docs', name))];

const readProse = (page) => readFileSync(join(ROOT, page), 'utf8').replace(/```[^]*?```/g, '');
/** Returns the heading anchors of `page`, as GitHub generates them. */
const listAnchors = (page) =>
  [...readProse(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .replace(/\]\(.*?\)/g, '')
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );
const listLinks = (page) =>
  [...readProse(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].map(([, path, anchor]) => ({
    page,
    target: path ? join(dirname(page), path) : page,
    anchor,
  }));

describe('the manual', () => {
  it('links only to pages and headings that exist', () => {
    const isBroken = ({ target, anchor }) =>
      !existsSync(join(ROOT, target)) || (anchor !== undefined && !listAnchors(target).includes(anchor));
    assert.ok(isBroken({ target: 'README.md', anchor: 'no-such-heading' }));
    assert.deepEqual(PAGES.flatMap(listLinks).filter(isBroken), []);
  });

  it('has every page reachable from the README', () => {
    const reachablePages = new Set(['README.md']);
    for (const page of reachablePages)
      for (const { target } of listLinks(page)) if (PAGES.includes(target)) reachablePages.add(target);
    assert.deepEqual(
      PAGES.filter((page) => !reachablePages.has(page)),
      [],
    );
  });
});
