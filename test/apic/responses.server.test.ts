import assert from 'node:assert/strict';
import { AaepReflector } from '../../src/apic/binding-sources.ts';
import { createAnnotationReflector } from '../../src/apic/epg-sources.ts';
import { readEpgStates } from '../../src/apic/queries.ts';
import { LIST } from '../../src/apic/store.ts';
import { WorkQueue } from '../../src/apic/work-queue.ts';
import { buildResponse, buildErrorResponse, expectApicError, buildMo } from './fixture.ts';
import { FIRST_HOST, SECOND_HOST, useNock } from './nock-fixture.ts';

const AAEP_DN = 'uni/infra/attentp-X';
const EPG = 'uni/tn-T/ap-A/epg-web';
const buildAaepResponse = (...children) => buildResponse(buildMo('infraAttEntityP', { dn: AAEP_DN }, ...children));
const buildBinding = (epg, attributes) => buildMo('infraRsFuncToEpg', { rn: `rsfuncToEpg-[${epg}]`, ...attributes });
const buildInfraGeneric = (...bindings) => buildMo('infraGeneric', { rn: 'gen-default' }, ...bindings);
const buildAnnotation = (parent, key, value) =>
  buildMo('tagAnnotation', { dn: `${parent}/annotationKey-[${key}]`, key, value });
const HTML = '<html><body>Service Unavailable</body></html>';

/** Runs the first list of the reflector that `createReflector` returns, and throws its error. */
async function runFirstList(client, createReflector) {
  const queue = new WorkQueue();
  const reflector = createReflector({ client, queue });
  reflector.store.invalidate(LIST);
  reflector.sync();
  await queue.wait(Infinity);
  if (reflector.errors.length > 0) throw reflector.errors[0].cause;
  return reflector;
}

const readAaep = async (client, name) =>
  (await runFirstList(client, (context) => new AaepReflector(context, name))).view;
const readAnnotatedEpgs = async (client, identifier) =>
  (await runFirstList(client, (context) => createAnnotationReflector(context, identifier, {}))).store.values;

describe('APIC responses', () => {
  const fixture = useNock();
  const createClientWithReply = (...reply) => {
    fixture
      .nock(FIRST_HOST)
      .persist()
      .get(/./)
      .reply(...reply);
    return fixture.createClient();
  };

  for (const [title, status, body, fault, message] of [
    ['an error in a 200', 200, buildErrorResponse(400, 'unresolved class'), 'error', /HTTP 200: unresolved class/],
    [
      'an authentication failure in a 200',
      200,
      buildErrorResponse(403, 'Token was invalid'),
      'denied',
      /Token was invalid/,
    ],
    ['a 403', 403, buildErrorResponse(403, 'no'), 'denied', /uni\/userext\/user-reader\/usercert-reader.crt/],
    ['an oversized result, as a 400', 400, buildErrorResponse(400, 'result dataset is too big'), 'error', /too big/],
    ['an oversized result, as a 503', 503, buildErrorResponse(503, 'result dataset is too big'), 'error', /too big/],
    ['HTML in a 200', 200, HTML, 'malformed', /not JSON with an imdata array/],
    ['HTML in a 404', 404, HTML, 'error', /HTTP 404/],
    ['an empty list in a 404', 404, buildResponse(), 'error', /HTTP 404/],
    ['a 502 with no body', 502, '', 'error', /HTTP 502/],
    ['a 200 with no body', 200, '', 'malformed', /not JSON with an imdata array/],
    ['truncated JSON', 200, JSON.stringify(buildAaepResponse()).slice(0, -3), 'malformed', /truncated/],
    ['JSON without imdata', 200, { totalCount: '0' }, 'malformed', /not JSON with an imdata array/],
    [
      'a count without objects',
      200,
      { totalCount: '1', imdata: [] },
      'malformed',
      /totalCount is 1, but it contains 0 objects/,
    ],
    ['no count', 200, { imdata: [] }, 'malformed', /no valid totalCount/],
    ['an empty count', 200, { totalCount: '', imdata: [] }, 'malformed', /no valid totalCount/],
    ['a blank count', 200, { totalCount: ' ', imdata: [] }, 'malformed', /no valid totalCount/],
    ['null for an object', 200, buildResponse(null), 'malformed', /not a managed object/],
    [
      'another object',
      200,
      buildResponse(buildMo('fvTenant', { dn: 'uni/tn-T' })),
      'malformed',
      /an object other than|class fvTenant/,
    ],
  ]) {
    it(`are a failed read with ${title}`, async () => {
      const client = createClientWithReply(status, body);
      for (const read of [() => readAaep(client, 'X'), () => client.getClass('tagAnnotation', {}, String)]) {
        const error = await expectApicError(read());
        assert.equal(error.fault, fault);
        assert.match(error.message, message);
      }
    });
  }

  for (const [title, body] of [
    ['a binding without an encap', buildAaepResponse(buildInfraGeneric(buildBinding(EPG, {})))],
    [
      'a binding without a name',
      buildAaepResponse(buildInfraGeneric(buildMo('infraRsFuncToEpg', { encap: 'vlan-5' }))),
    ],
    [
      'a binding with an unrecognized rn',
      buildAaepResponse(buildInfraGeneric(buildMo('infraRsFuncToEpg', { rn: '', encap: 'vlan-5' }))),
    ],
    ['a binding directly under the AAEP', buildAaepResponse(buildBinding(EPG, { encap: 'vlan-5' }))],
    [
      'children that are not an array',
      buildResponse({ infraAttEntityP: { attributes: { dn: AAEP_DN }, children: {} } }),
    ],
  ]) {
    it(`are not interpreted as an AAEP without bindings with ${title}`, async () => {
      assert.equal((await expectApicError(readAaep(createClientWithReply(200, body), 'X'))).fault, 'malformed');
    });
  }

  it('are not followed when they redirect', async () => {
    const redirectTarget = fixture.nock(SECOND_HOST).get(/./).reply(200, buildAaepResponse());
    assert.match(
      (await expectApicError(readAaep(createClientWithReply(302, '', { location: `${SECOND_HOST}/x` }), 'X'))).message,
      /HTTP 302/,
    );
    assert.equal(redirectTarget.isDone(), false);
  });

  it('distinguish an AAEP or EPG that is not visible from a failure', async () => {
    const client = createClientWithReply(200, buildResponse());
    assert.deepEqual(await readAaep(client, 'X'), { isVisible: false });
    assert.deepEqual(await readEpgStates(client, 'cno', [EPG]), new Map([[EPG, { view: { isVisible: false } }]]));
  });

  it('yield the bindings of an AAEP, without the infra VLAN', async () => {
    const attributes = {
      encap: 'vlan-101',
      primaryEncap: 'vlan-9',
      mode: 'native',
      state: 'missing-target',
      modTs: 'never',
    };
    const infra = buildMo(
      'infraProvAcc',
      { rn: 'provacc' },
      buildBinding('uni/tn-infra/ap-access/epg-default', attributes),
    );
    assert.deepEqual(
      await readAaep(
        createClientWithReply(200, buildAaepResponse(infra, buildInfraGeneric(buildBinding(EPG, attributes)))),
        'X',
      ),
      {
        isVisible: true,
        bindings: [{ dn: `${AAEP_DN}/gen-default/rsfuncToEpg-[${EPG}]`, aaep: 'X', epg: EPG, ...attributes }],
      },
    );
  });

  it('yield only the annotations directly on an EPG', async () => {
    const unrelatedAnnotations = ['uni/tn-T/ap-A', 'uni/tn-T/ap-A/epg-db/rsbd'].map((dn) =>
      buildAnnotation(dn, 'cno-namespace', 'lab'),
    );
    const body = buildResponse(
      buildAnnotation(EPG, 'cno-nad', 'Web'),
      buildAnnotation(EPG, 'cno-namespace', ' Shop'),
      ...unrelatedAnnotations,
    );
    const expected = new Map([[EPG, { isVisible: true, namespace: ' Shop', customName: 'Web' }]]);
    assert.deepEqual(
      await readAnnotatedEpgs(
        createClientWithReply(200, ({ url }) => (url.includes('modTs') ? buildResponse() : body)),
        'cno',
      ),
      expected,
    );
  });

  describe('in pages', () => {
    const buildAnnotations = (count) =>
      Array.from({ length: count }, (_, index) => buildAnnotation(`${EPG}${index}`, 'cno-namespace', 'a'));
    function startPagedRead(getPage) {
      const queries = [];
      const client = createClientWithReply(200, ({ url }) => {
        queries.push(new URL(url).searchParams);
        return getPage(Number(queries.at(-1).get('page')), queries.length);
      });
      return { queries, read: client.getClass('tagAnnotation', {}, String) };
    }
    const buildPage = (objects, page) => ({
      ...buildResponse(...objects),
      imdata: objects.slice(page * 1000, (page + 1) * 1000),
    });

    for (const [count, pageCount] of [
      [0, 1],
      [1000, 1],
      [1001, 2],
      [2500, 3],
    ]) {
      it(`yield ${count} objects in ${pageCount} ordered requests`, async () => {
        const { queries, read } = startPagedRead((page) => buildPage(buildAnnotations(count), page));
        assert.equal((await read).length, count);
        assert.deepEqual(
          queries.map((query) => ['page', 'page-size', 'order-by'].map((name) => query.get(name))).sort(),
          Array.from({ length: pageCount }, (_, page) => [String(page), '1000', 'tagAnnotation.dn']),
        );
      });
    }

    it('are read again if the fabric changed between two pages', async () => {
      const { read } = startPagedRead((page, request) =>
        buildPage(buildAnnotations(request === 1 ? 1500 : 1499), page),
      );
      assert.equal((await read).length, 1499);
    });

    for (const [title, getPage] of [
      ['one page repeats another', () => buildPage(buildAnnotations(2000), 0)],
      ['one page is empty', (page) => buildPage(buildAnnotations(1500), page && 9)],
      ['totalCount keeps changing', (page, request) => buildPage(buildAnnotations(1500 + request), page)],
      [
        'totalCount is implausibly large',
        (page) => ({ ...buildPage(buildAnnotations(1000), page), totalCount: '1000000000000000' }),
      ],
    ]) {
      it(`are a failed read if ${title}`, async () =>
        assert.equal((await expectApicError(startPagedRead(getPage).read)).fault, 'malformed'));
    }
  });

  describe('from several controllers', () => {
    for (const [title, injectFailure] of [
      ['an error', (request) => request.reply(500, HTML)],
      ['a response with an inconsistent totalCount', (request) => request.reply(200, { totalCount: '1', imdata: [] })],
      ['a broken connection', (request) => request.replyWithError('socket hang up')],
    ]) {
      it(`fail over to the next controller after ${title}, and stay there`, async () => {
        injectFailure(fixture.nock(FIRST_HOST).get(/./));
        fixture.nock(SECOND_HOST).get(/./).twice().reply(200, buildAaepResponse());
        let requestCount = 0;
        const client = fixture.createClient({ hosts: [FIRST_HOST, SECOND_HOST] }, () => requestCount++);
        for (let read = 0; read < 2; read++)
          assert.deepEqual(await readAaep(client, 'X'), { isVisible: true, bindings: [] });
        assert.equal(requestCount, 3);
      });
    }

    it('fail with the error of each controller, and with the most severe fault', async () => {
      fixture.nock(FIRST_HOST).get(/./).replyWithError('no route');
      fixture.nock(SECOND_HOST).get(/./).reply(403, buildErrorResponse(403, 'no'));
      const { fault, message } = await expectApicError(
        readAaep(fixture.createClient({ hosts: [FIRST_HOST, SECOND_HOST] }), 'X'),
      );
      assert.equal(fault, 'denied');
      assert.match(message, /^APIC 127.0.0.1:1: no route; APIC 127.0.0.1:2: HTTP 403: no/);
    });
  });
});
