import assert from 'node:assert/strict';
import { parse } from 'yaml';
import { serializeResult } from '../../src/cli/output.ts';
import { Screen, type Terminal } from '../../src/cli/screen.ts';

const ESCAPE = '\u001b';
const CELLS = ['shop/prod-shop-web-1a3d895e205053a7', 'Prod/shop/web', 'in-sync'];
const CONTROL_CHARACTERS_TEXT = `a${ESCAPE}[2J\nb\u009b\u202e\u2028`;

function renderTable(terminal: Terminal, env = {}, cells = CELLS) {
  const screen = new Screen(terminal, env);
  screen.addTable(['NAD', 'EPG', 'STATE'], [{ cells, styles: ['green'], notes: [{ text: 'a note '.repeat(20) }] }]);
  return screen.text;
}

describe('the screen', () => {
  it('fits a table to any terminal as wide as its longest cell, without truncation', () => {
    const longCells = [CELLS[0] ?? '', 'a-long-tenant/application/web', 'out-of-sync'];
    for (let columns = 38; columns < 100; columns++) {
      const text = renderTable({ isTTY: true, columns }, { NO_COLOR: '1' }, longCells);
      for (const line of text.split('\n')) assert.ok(line.length <= columns, `${columns} columns:\n${text}`);
      for (const cell of longCells) assert.ok(text.includes(cell));
    }
  });

  it('writes one line for each row and note to a pipe', () => {
    assert.equal(renderTable({ columns: 40 }).trimEnd().split('\n').length, 3);
  });

  it('uses color only on a terminal, and not with NO_COLOR', () => {
    assert.ok(renderTable({ isTTY: true }).includes(`${ESCAPE}[32m`));
    assert.ok(!renderTable({}).includes(ESCAPE));
    assert.ok(!renderTable({ isTTY: true }, { NO_COLOR: '1' }).includes(ESCAPE));
    assert.ok(!renderTable({ isTTY: true }, { TERM: 'dumb' }).includes(ESCAPE));
  });

  it('escapes control characters in untrusted text', () => {
    assert.ok(renderTable({}, {}, [CONTROL_CHARACTERS_TEXT]).includes('a\\u001b[2J\\u000ab\\u009b\\u202e\\u2028'));
  });

  it('escapes control characters in JSON and YAML losslessly', () => {
    const value = {
      name: CONTROL_CHARACTERS_TEXT,
      long: `${'word '.repeat(30)}\n${CONTROL_CHARACTERS_TEXT}`,
      word: 'off',
    };
    for (const format of ['json', 'yaml'] as const) {
      const text = serializeResult(format, value);
      assert.match(text, /^[ -~\n]*$/);
      assert.deepEqual(parse(text, { version: '1.1' }), value);
    }
  });
});
