import assert from 'node:assert/strict';
import { ApicError } from '../../src/apic/response.ts';
import { captureFailure, listErrorCodes } from '../../src/commands/snapshot/failure.ts';

describe('the error codes of a snapshot failure', () => {
  it('include a timeout regardless of the message, without adding a stored field', () => {
    const cause = new ApicError('unreachable', 'any text', { timeoutMs: 30_000 });
    const failure = captureFailure(new ApicError('unreachable', 'apic1: any text', { cause }));
    assert.match(listErrorCodes(failure).join(), /\b30 s$/);
    assert.equal(JSON.stringify(failure), '{"message":"apic1: any text"}');
  });

  it('include the status and system error codes, each once', () => {
    assert.deepEqual(listErrorCodes({ message: 'any text', status: 403 }), ['HTTP 403']);
    assert.deepEqual(listErrorCodes({ message: 'a: HTTP 503; b: ECONNRESET', status: 503 }), [
      'HTTP 503',
      'ECONNRESET',
    ]);
  });

  it('include a timeout stored by a released version', () => {
    assert.match(listErrorCodes({ message: 'APIC apic1: no answer within 30 s' }).join(), /^[^:]*\b30 s$/);
  });
});
