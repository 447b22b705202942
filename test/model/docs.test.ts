import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { PAGE, renderReasonsPage } from '../../scripts/reasons.ts';
import { REASONS } from '../../src/model/check-reasons.ts';
import { KEY } from '../../src/model/nad.ts';
import { readManualSection, listTableTerms } from './manual.ts';

describe('the manual', () => {
  it('lists each reason exactly once, as the code defines it', () => {
    const page = readFileSync(PAGE, 'utf8');
    assert.equal(page, renderReasonsPage(), 'Run: npm run docs');
    assert.deepEqual(
      [...page.matchAll(/^\|\**`(\w+)`/gm)].map(([, reason]) => reason),
      Object.keys(REASONS),
    );
  });

  it('lists every NAD annotation', () => {
    const documentedKeys = listTableTerms(readManualSection('sync-rules.md', '### Annotations'));
    assert.deepEqual(
      Object.values(KEY).filter((key) => !documentedKeys.includes(key)),
      [],
    );
  });
});
