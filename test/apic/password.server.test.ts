import assert from 'node:assert/strict';
import { mock } from 'node:test';
import { waitUntil } from '../../src/sandbox/wait.ts';
import { buildResponse, buildErrorResponse, inspectDeeply, expectApicError, buildMo } from './fixture.ts';
import { FIRST_HOST, SECOND_HOST, useNock } from './nock-fixture.ts';

const PASSWORD = 'p@ss "word" \\x';
const MINUTE = 60_000;

describe('a password login', () => {
  const fixture = useNock();
  let client, requestLog, getErrorStatus, tokenCount, now;
  const createClient = (hosts) =>
    (client = fixture.createClient({
      hosts,
      username: 'apic#AD\\reader',
      login: { kind: 'password', password: PASSWORD },
    }));
  const readUni = (signal?) => client.getObject('uni', undefined, signal);
  /** Advances the clock by `ms`, runs one read, and returns the requests that it sent. */
  const readAfter = async (ms, check = (promise) => promise) => {
    now += ms;
    requestLog = [];
    await check(readUni());
    return requestLog;
  };

  beforeEach(() => {
    [requestLog, getErrorStatus, tokenCount, now] = [[], () => undefined, 0, 0];
    mock.method(performance, 'now', () => now);
    const buildSessionResponse = () => {
      const timeouts = { refreshTimeoutSeconds: '600', maximumLifetimeSeconds: '3600' };
      return buildResponse(buildMo('aaaLogin', { token: `token${++tokenCount}`, ...timeouts }));
    };
    async function handleRequest(request: Request) {
      const body = request.method === 'POST' ? await request.json() : '';
      const requestKind = /aaa(Login|Refresh)/.exec(request.url)?.[1].toLowerCase() ?? 'read';
      if (requestKind === 'login')
        assert.deepEqual(body, { aaaUser: { attributes: { name: 'apic#AD\\reader', pwd: PASSWORD } } });
      const line = `${requestKind} ${request.headers.get('cookie')?.replace('APIC-cookie=', '') ?? ''}`.trim();
      requestLog.push(line);
      const status = await getErrorStatus(line);
      if (status)
        return [status, buildErrorResponse(status, `Rejected ${line} ${JSON.stringify(body)} ${body && PASSWORD}`)];
      return [200, requestKind === 'read' ? buildResponse() : buildSessionResponse()];
    }
    for (const host of [FIRST_HOST, SECOND_HOST])
      fixture.nock(host).persist().get(/./).reply(handleRequest).post(/./).reply(handleRequest);
    createClient([FIRST_HOST]);
  });

  afterEach(() => mock.restoreAll());

  it('is shared by concurrent requests', async () => {
    await Promise.all([readUni(), readUni(), readUni()]);
    assert.deepEqual(requestLog, ['login', 'read token1', 'read token1', 'read token1']);
  });

  it('is refreshed before its token expires', async () => {
    await readUni();
    assert.deepEqual(await readAfter(4 * MINUTE), ['read token1']);
    assert.deepEqual(await readAfter(5 * MINUTE), ['refresh token1', 'read token2']);
  });

  it('is repeated once its token has expired', async () => {
    await readUni();
    assert.deepEqual(await readAfter(11 * MINUTE), ['login', 'read token2']);
  });

  it('is repeated before its maximum lifetime, although a refresh would succeed', async () => {
    await readUni();
    for (let round = 0; round < 7; round++) assert.match((await readAfter(8 * MINUTE))[0], /^refresh/);
    assert.deepEqual(await readAfter(3 * MINUTE), ['login', 'read token9']);
  });

  it('is repeated if the refresh is rejected', async () => {
    await readUni();
    getErrorStatus = (line) => line.startsWith('refresh') && 403;
    assert.deepEqual(await readAfter(6 * MINUTE), ['refresh token1', 'login', 'read token2']);
  });

  for (const status of [401, 403]) {
    it(`is repeated after HTTP ${status}, and only once`, async () => {
      await readUni();
      getErrorStatus = (line) => line === 'read token1' && status;
      assert.deepEqual(await readAfter(0), ['read token1', 'login', 'read token2']);
      getErrorStatus = (line) => line.startsWith('read') && status;
      assert.deepEqual(await readAfter(0, expectApicError), ['read token2', 'login', 'read token3']);
      assert.deepEqual(await readAfter(1000, expectApicError), ['read token3']);
    });
  }

  it('backs off for one minute after a rejection, then for two', async () => {
    getErrorStatus = () => 401;
    assert.match(
      (await expectApicError(readUni())).message,
      /login of apic#AD\\reader was rejected.*Check the password/,
    );
    assert.deepEqual(requestLog, ['login']);
    assert.deepEqual(await readAfter(MINUTE - 1, expectApicError), []);
    assert.deepEqual(await readAfter(1, expectApicError), ['login']);
    assert.deepEqual(await readAfter(2 * MINUTE - 1, expectApicError), []);
    getErrorStatus = () => undefined;
    assert.deepEqual(await readAfter(1), ['login', 'read token1']);
  });

  it('is tried on a second controller when one rejects it', async () => {
    createClient([FIRST_HOST, SECOND_HOST]);
    getErrorStatus = () => requestLog.length === 1 && 401;
    assert.deepEqual(await readAfter(0), ['login', 'login', 'read token1']);
  });

  it('does not send a wrong password to the third controller until the backoff ends', async () => {
    createClient([FIRST_HOST, SECOND_HOST, 'https://127.0.0.1:3']);
    getErrorStatus = () => 401;
    assert.deepEqual(await readAfter(0, expectApicError), ['login', 'login']);
    assert.deepEqual(await readAfter(MINUTE - 1, expectApicError), []);
    fixture.nock('https://127.0.0.1:3').post(/./).reply(500);
    await readAfter(1, async (promise) =>
      assert.match((await expectApicError(promise)).message, /127.0.0.1:3: HTTP 500/),
    );
    assert.deepEqual(requestLog, []);
  });

  it('does not back off after an error that is not a rejection', async () => {
    getErrorStatus = () => 500;
    await expectApicError(readUni());
    getErrorStatus = () => undefined;
    assert.deepEqual(await readAfter(0), ['login', 'read token1']);
  });

  it('succeeds for a request that shared it with an aborted request', async () => {
    const abortController = new AbortController();
    getErrorStatus = () => requestLog.length === 1 && new Promise(() => {});
    const reads = [readUni(abortController.signal), readUni()];
    await waitUntil(() => requestLog.length, 'the login');
    abortController.abort(new Error('aborted by the test'));
    const [aborted, other] = await Promise.allSettled(reads);
    assert.deepEqual([aborted.reason.message, other.status], ['aborted by the test', 'fulfilled']);
  });

  for (const step of ['login', 'read']) {
    it(`redacts its secrets from a ${step} error that echoes them`, async () => {
      getErrorStatus = (line) => line.startsWith(step) && 401;
      const text = inspectDeeply(await expectApicError(readUni()));
      assert.match(text, /\[hidden\]/);
      assert.doesNotMatch(text, /p@ss|token1/);
    });
  }
});
