import assert from 'node:assert/strict';
import { toCsv } from '../../src/commands/inventory/csv.ts';

describe("the inventory's CSV", () => {
  const formatCell = (text) =>
    toCsv([{ interface: text }])
      .split('\n')[1]
      .slice(3, -7);

  it('escapes values that a spreadsheet would evaluate as formulas', () => {
    for (const text of ['=1+1', '+1', '-1', '@SUM(A1)']) assert.equal(formatCell(text), `'${text}`);
    assert.equal(formatCell('\t =1+1'), "'=1+1");
    assert.equal(formatCell('a;=1'), '"a;=1"');
    assert.equal(formatCell('a\n=1,"b"'), '"a\\u000a=1,""b"""');
  });
});
