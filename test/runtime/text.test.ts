import assert from 'node:assert/strict';
import { getErrorMessage } from '../../src/runtime/errors.ts';
import { createLog } from '../../src/runtime/log.ts';
import { findClosestMatch } from '../../src/runtime/closest-match.ts';
import { escapeUnprintable, escapeUnprintableLines } from '../../src/runtime/text.ts';

describe('untrusted text', () => {
  it('has its control and bidirectional characters escaped, and keeps its letters', () => {
    assert.equal(escapeUnprintable('größe\x1b[2J\r\n\x9b\u202e'), 'größe\\u001b[2J\\u000d\\u000a\\u009b\\u202e');
    assert.equal(escapeUnprintableLines('a\r\nb'), 'a\\u000d\nb');
  });

  it('is one line of JSON in the log, which parses to the same text', () => {
    const [lines, detail] = [[], 'a\n\x1b\x9b\u2028\u202e'];
    createLog('info', { write: (line) => lines.push(line) }).info({ detail }, 'found');
    assert.match(lines.join(''), /^[ -~]+\n$/);
    assert.equal(JSON.parse(lines[0]).detail, detail);
  });
});

describe('an error', () => {
  it('is logged as its message only', () => {
    const lines = [];
    const err = Object.assign(new Error('failed', { cause: 's3cret' }), { config: { headers: 's3cret' } });
    createLog('trace', { write: (line) => lines.push(line) }).debug({ err }, 'cannot read');
    assert.equal(JSON.parse(lines[0]).err, 'failed');
    assert.doesNotMatch(lines[0], /s3cret/);
  });

  it("has a message even if it is Node's AggregateError with an empty message, for a host with several addresses", () => {
    assert.equal(
      getErrorMessage(new AggregateError([new Error('v6 refused'), new Error('v4 refused')])),
      'v6 refused; v4 refused',
    );
  });
});

describe('the closest match', () => {
  it('is a candidate within the edit distance limit, ignoring case, or undefined', () => {
    const names = ['bridge_name', 'bridge_resource', 'mtu'];
    const matches = ['brigde_name', 'MTU', 'password'].map((word) => findClosestMatch(word, names));
    assert.deepEqual(matches, ['bridge_name', 'mtu', undefined]);
  });
});
