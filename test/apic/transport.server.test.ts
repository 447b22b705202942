import assert from 'node:assert/strict';
import { verify } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:https';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { gzipSync } from 'node:zlib';
import { buildAnnotationFilter, readAaep, readEpgStates } from '../../src/apic/queries.ts';
import { listenOnLoopback } from '../../src/sandbox/loopback.ts';
import {
  buildResponse,
  buildErrorResponse,
  inspectDeeply,
  expectApicError,
  buildMo,
  stubHealthCheck,
  useSimulatedApic,
} from './fixture.ts';

const ONE_MIB_BUFFER = Buffer.alloc(2 ** 20, ' ');

describe('the APIC transport:', () => {
  const fixture = useSimulatedApic();
  let server, hosts, requests, respond;
  const createClient = (login?, settings?) => stubHealthCheck(fixture.createClient(login, { hosts, ...settings }));
  const parseCookies = ({ cookie }) => Object.fromEntries(cookie.split('; ').map((pair) => pair.split(/=(.*)/, 2)));
  const isSigned = (request, bytes) => {
    const signature = Buffer.from(parseCookies(request)['APIC-Request-Signature'], 'base64');
    return verify('sha256', Buffer.from(bytes), fixture.site.credentials.user.cert, signature);
  };

  beforeEach(async () => {
    [requests, respond] = [[], (response) => response.end(JSON.stringify(buildResponse()))];
    server = createServer(fixture.site.credentials.tls, async (request, response) => {
      const { method, url, headers, socket } = request;
      requests.push({ method, url, cookie: headers.cookie, socket, body: await text(request) });
      if (!url.includes('aaaLogin')) return respond(response, requests.at(-1));
      response.end(JSON.stringify(buildResponse(buildMo('aaaLogin', { token: 'secret-token' }))));
    });
    hosts = [`https://127.0.0.1:${await listenOnLoopback(server)}`];
  });

  afterEach(() => {
    server.close().closeAllConnections();
    return once(server, 'close');
  });

  it('a keep-alive connection does not retain its first response in memory', async () => {
    setFlagsFromString('--expose-gc');
    const collectGarbage = runInNewContext('gc');
    const measureMemoryMiB = () => (
      collectGarbage(),
      collectGarbage(),
      (process.memoryUsage().heapUsed + process.memoryUsage().external) / 2 ** 20
    );
    respond = (response) =>
      Readable.from([JSON.stringify(buildResponse()), ...Array(10).fill(ONE_MIB_BUFFER)]).pipe(response);
    const [client, before] = [createClient(), measureMemoryMiB()];
    await Promise.all(['a', 'b', 'c', 'd'].map((name) => client.getObject(`uni/tn-${name}`)));
    assert.equal(new Set(requests.map(({ socket }) => socket).filter(({ destroyed }) => !destroyed)).size, 4);
    assert.ok(measureMemoryMiB() - before < 25, `${measureMemoryMiB() - before} MiB are retained`);
  });

  it('the bytes sent are the bytes signed, with the query unencoded', async () => {
    const client = createClient();
    await readAaep(client, 'OCP_AAEP');
    await client.getClass('tagAnnotation', buildAnnotationFilter('cno'), String);
    await client.post('uni/userext/user-x', buildMo('aaaUser', { descr: 'größer "als"' }));
    assert.deepEqual(
      requests.map(({ url }) => url),
      [
        '/api/mo/uni/infra/attentp-OCP_AAEP.json?rsp-subtree=full&rsp-subtree-class=infraRsFuncToEpg',
        '/api/class/tagAnnotation.json?query-target-filter=or(eq(tagAnnotation.key,"cno-namespace"),' +
          'eq(tagAnnotation.key,"cno-nad"))&order-by=tagAnnotation.dn&page-size=1000&page=0',
        '/api/mo/uni/userext/user-x.json',
      ],
    );
    for (const request of requests) assert.ok(isSigned(request, request.method + request.url + request.body));
    const { 'APIC-Request-Signature': signature, ...otherCookies } = parseCookies(requests[0]);
    assert.deepEqual(otherCookies, {
      'APIC-Certificate-Algorithm': 'v1.0',
      'APIC-Certificate-Fingerprint': 'fingerprint',
      'APIC-Certificate-DN': 'uni/userext/user-vmmlite/usercert-vmmlite.crt',
    });
  });

  for (const specialName of [
    'a?b=c',
    'a#b',
    'a&b',
    'a b',
    '%2e%2e',
    'a\\..\\..',
    'a\r\nX: y',
    'a"),eq(',
    'größe',
    '..',
  ]) {
    it(`the name ${JSON.stringify(specialName)} is escaped, and is signed as APIC decodes it`, async () => {
      const dn = `uni/tn-T/ap-A/epg-${specialName}`;
      await readEpgStates(createClient(), 'cno', [dn]);
      const [path, query, ...rest] = requests[0].url.split('?');
      assert.equal(decodeURIComponent(path), `/api/mo/${dn}.json`);
      assert.deepEqual([query, rest], ['rsp-subtree=children&rsp-subtree-class=tagAnnotation', []]);
      assert.ok(isSigned(requests[0], `GET${decodeURIComponent(requests[0].url)}`));
    });
  }

  it('an invalid AAEP name is not sent', async () => {
    assert.deepEqual([await readAaep(createClient(), 'x/../../userext'), requests], [undefined, []]);
  });

  it('one connection serves many requests, and one that APIC closed is replaced transparently', async () => {
    const client = createClient();
    const succeed = respond;
    respond = (response) => (requests.length === 3 ? response.socket.destroy() : succeed(response));
    for (let read = 0; read < 3; read++) await client.getObject('uni');
    assert.deepEqual(
      requests.map(({ socket }) => socket === requests[0].socket),
      [true, true, true, false],
    );
  });

  it('a response that arrives slowly is aborted at the timeout', async () => {
    respond = (response) => {
      const timer = setInterval(() => response.write(' '), 20);
      response.on('close', () => clearInterval(timer));
    };
    const { fault, message } = await expectApicError(createClient('key', { timeoutMs: 400 }).getObject('uni'));
    assert.equal(fault, 'unreachable');
    assert.match(message, /no response within 0.4 s|TLS handshake timed out/);
  });

  it('an aborted request rejects with the abort reason, not with an ApicError', async () => {
    const abortController = new AbortController();
    respond = () => abortController.abort(new Error('aborted by the test'));
    await assert.rejects(createClient().getObject('uni', undefined, abortController.signal), {
      message: 'aborted by the test',
    });
  });

  for (const [title, chunk, headers] of [
    ['an endless response', ONE_MIB_BUFFER, {}],
    ['a gzip response that expands without limit', gzipSync(ONE_MIB_BUFFER), { 'content-encoding': 'gzip' }],
  ]) {
    it(`${title} is aborted at 16 MiB`, async () => {
      const endless = new Readable({ read: () => endless.push(chunk) });
      respond = (response) => endless.pipe(response.writeHead(200, headers));
      const { fault, message } = await expectApicError(createClient('key', { timeoutMs: 55_000 }).getObject('uni'));
      assert.equal(fault, 'malformed');
      assert.match(message, /size limit of 16 MiB/);
    });
  }

  for (const [title, fail] of [
    ['a reset', (response) => response.socket.destroy()],
    [
      'a truncated response',
      (response) => response.writeHead(200).write('{"imdata":[', () => response.socket.destroy()),
    ],
    ['a response that is not HTTP', (response, { cookie }) => response.socket.end(`nonsense ${cookie}`)],
    ['an invalid gzip body', (response) => response.writeHead(200, { 'content-encoding': 'gzip' }).end('{}')],
    [
      'an error that echoes the cookie',
      (response, { cookie }) => response.end(JSON.stringify(buildErrorResponse(400, cookie))),
    ],
  ]) {
    it(`${title} is a failed read, whose error contains no secret`, async () => {
      respond = fail;
      const errors = [
        await expectApicError(createClient().getObject('uni')),
        await expectApicError(createClient('password').getObject('uni')),
      ];
      const { user, userPassword } = fixture.site.credentials;
      const signature = parseCookies(requests[0])['APIC-Request-Signature'];
      // `inspect` prints a Buffer in hex.
      const tokenHex = Buffer.from('secret-token')
        .toString('hex')
        .replace(/..(?!$)/g, '$& ');
      for (const secret of [signature, user.key.split('\n')[3], userPassword.slice(6, 30), 'secret-token', tokenHex]) {
        assert.ok(!inspectDeeply(errors).includes(secret), inspectDeeply(errors));
      }
    });
  }
});
