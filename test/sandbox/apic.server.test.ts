import assert from 'node:assert/strict';
import { sign } from 'node:crypto';
import { request } from 'node:https';
import { text } from 'node:stream/consumers';
import { toBindingDn, toEpgDn } from '../../src/sandbox/apic/fabric.ts';
import { ADMIN, ApicSite, USER } from '../../src/sandbox/apic/site.ts';
import { Workspace } from '../../src/sandbox/workspace.ts';
import { AAEP, DB, WEB } from '../support/nads.ts';
import { getSharedCredentials } from '../support/scenario.ts';

const buildMo = (cls, attributes, ...children) => ({ [cls]: { attributes, children } });
const listAttributes = ({ imdata }) => imdata.map((object) => Object.values(object)[0].attributes);

describe('the simulated APIC', () => {
  let site, apic, fabric, sendAsAdmin;

  async function sendRequest(method, path, body, cookie = '') {
    const options = { method, ca: site.credentials.tls.cert, headers: { cookie } };
    const response = await new Promise((resolve, reject) =>
      request(`https://${apic.host}/api/${path}`, options, resolve).on('error', reject).end(JSON.stringify(body)),
    );
    const responseText = await text(response);
    return {
      status: response.statusCode,
      ...(responseText.startsWith('<') ? { html: responseText } : JSON.parse(responseText)),
    };
  }

  const sendLogin = (name, pwd) => sendRequest('POST', 'aaaLogin.json', buildMo('aaaUser', { name, pwd }));

  const createSignedSender =
    (name, key = site.credentials.user.key) =>
    (method, path, body) => {
      const signature = sign('sha256', Buffer.from(`${method}/api/${path}${JSON.stringify(body) ?? ''}`), key);
      const cert = `APIC-Certificate-DN=uni/userext/user-${name}/usercert-${name}.crt`;
      return sendRequest(method, path, body, `APIC-Request-Signature=${signature.toString('base64')}; ${cert}`);
    };

  beforeEach(async () => {
    site = new ApicSite(new Workspace(), await getSharedCredentials());
    [apic, fabric] = [await site.addController(), site.fabric];
    fabric.addAaep(AAEP);
    fabric.addEpg(WEB);
    const [{ token }] = listAttributes(await sendLogin(ADMIN, site.credentials.adminPassword));
    sendAsAdmin = (method, path, body) => sendRequest(method, path, body, `APIC-cookie=${token}`);
  });

  afterEach(() => Promise.all([site.stop(), site.workspace.close()]));

  it('rejects a wrong password, a wrong key and an unauthenticated request', async () => {
    assert.equal((await sendLogin(ADMIN, 'guess')).status, 401);
    assert.equal((await createSignedSender(USER, site.credentials.tls.key)('GET', 'class/fvAEPg.json')).status, 403);
    assert.equal((await sendRequest('GET', 'class/fvAEPg.json')).status, 403);
    assert.equal((await createSignedSender(USER)('GET', 'class/fvAEPg.json')).totalCount, '1');
  });

  it('creates nested children under the URL, and merges a second POST into them', async () => {
    const epg = buildMo('fvAEPg', { name: 'db', descr: 'data' }, buildMo('tagTag', { key: 'team', value: 'shop' }));
    await sendAsAdmin(
      'POST',
      'mo/uni.json',
      buildMo('fvTenant', { name: 'Prod' }, buildMo('fvAp', { name: 'shop' }, epg)),
    );
    await sendAsAdmin(
      'POST',
      `mo/${toEpgDn(DB)}.json`,
      buildMo('fvAEPg', {}, buildMo('tagAnnotation', { key: 'k', value: 'v' })),
    );
    const [{ fvAEPg }] = (await sendAsAdmin('GET', `mo/${toEpgDn(DB)}.json?rsp-subtree=children`)).imdata;
    assert.equal(fvAEPg.attributes.descr, 'data');
    assert.deepEqual(
      listAttributes({ imdata: fvAEPg.children }).map(({ rn }) => rn),
      ['tagKey-team', 'annotationKey-[k]'],
    );
    assert.ok(fabric.get(toEpgDn(WEB)));
  });

  it('keeps the binding of a deleted EPG as missing-target, and deletes by status and by method', async () => {
    const binding = buildMo('infraRsFuncToEpg', { tDn: toEpgDn(WEB), encap: 'vlan-7' });
    await sendAsAdmin('POST', `mo/uni/infra/attentp-${AAEP}/gen-default.json`, binding);
    const listStates = async () =>
      listAttributes(await sendAsAdmin('GET', 'class/infraRsFuncToEpg.json')).map((attributes) => attributes.state);
    assert.deepEqual(await listStates(), ['formed']);
    await sendAsAdmin('POST', 'mo.json', buildMo('fvAEPg', { dn: toEpgDn(WEB), status: 'deleted' }));
    assert.deepEqual(await listStates(), ['missing-target']);
    await sendAsAdmin('DELETE', `mo/${toBindingDn(AAEP, WEB)}.json`);
    assert.deepEqual(await listStates(), []);
  });

  for (const [description, child, message] of [
    ['an unknown class', buildMo('fvNonsense', {}), /unknown managed object class/],
    ['an unknown attribute', buildMo('tagTag', { key: 'k', colour: 'red' }), /unknown attribute 'colour'/],
    ['an invalid attribute value', buildMo('tagAnnotation', { key: 'k', value: '<b>' }), /failed validation/],
    ['a child of the wrong parent class', buildMo('aaaUser', { name: 'x' }), /fvAEPg cannot contain aaaUser/],
    ['a child with no name', buildMo('tagTag', { value: 'v' }), /naming property key/],
  ]) {
    it(`rejects an entire POST with ${description}`, async () => {
      const response = await sendAsAdmin('POST', `mo/${toEpgDn(DB)}.json`, buildMo('fvAEPg', {}, child));
      assert.equal(response.status, 400);
      assert.match(listAttributes(response)[0].text, message);
      assert.equal(fabric.get(toEpgDn(DB)), undefined);
    });
  }

  it('lets a created user sign requests and read with a role, but never write or read a password', async () => {
    const [path, sendAsNewUser] = ['mo/uni/userext/user-new.json', createSignedSender('new')];
    const cert = buildMo('aaaUserCert', { name: 'new.crt', data: site.credentials.user.cert });
    await sendAsAdmin('POST', path, buildMo('aaaUser', { name: 'new', pwd: 'hunter2' }, cert));
    assert.deepEqual(await sendAsNewUser('GET', 'class/fvAEPg.json'), { status: 200, totalCount: '0', imdata: [] });

    const role = buildMo('aaaUserRole', { name: 'read-all', privType: 'readPriv' });
    await sendAsAdmin('POST', path, buildMo('aaaUser', {}, buildMo('aaaUserDomain', { name: 'all' }, role)));
    const user = await sendAsNewUser('GET', `${path}?rsp-subtree=full`);
    assert.equal(user.totalCount, '1');
    assert.doesNotMatch(JSON.stringify(user), /pwd|hunter2/);
    assert.equal((await sendLogin('new', 'hunter2')).status, 200);
    assert.equal((await sendAsNewUser('DELETE', `mo/${toEpgDn(WEB)}.json`)).status, 401);

    await sendAsAdmin('DELETE', path);
    assert.equal((await sendAsNewUser('GET', 'class/fvAEPg.json')).status, 403);
  });

  it('paginates and filters, and silently omits objects that are not visible', async () => {
    for (const epg of [DB, 'Dev/a/b', 'Prod/shop/a']) fabric.addEpg(epg);
    const query = 'query-target-filter=ne(fvAEPg.name,"a")&order-by=fvAEPg.dn&page-size=2&page=1';
    const page = await sendAsAdmin('GET', `class/fvAEPg.json?${query}`);
    assert.deepEqual([page.totalCount, listAttributes(page).map(({ name }) => name)], ['3', ['web']]);
    fabric.hidden = ['uni/tn-Prod'];
    assert.deepEqual(
      listAttributes(await sendAsAdmin('GET', 'class/fvAEPg.json')).map(({ name }) => name),
      ['b'],
    );
  });

  it('shares the fabric between controllers, but not the sessions', async () => {
    apic = await site.addController();
    assert.equal((await sendAsAdmin('GET', 'class/fvAEPg.json')).status, 403);
    assert.equal((await createSignedSender(USER)('GET', 'class/fvAEPg.json')).totalCount, '1');
  });

  const queryValues = async (query, key) =>
    listAttributes(await sendAsAdmin('GET', query)).map((attributes) => attributes[key]);

  it('serves a stale copy while partitioned, sees no other controller, and rejects writes', async () => {
    apic.partitionFromCluster();
    fabric.addEpg(DB);
    assert.deepEqual(await queryValues('class/fvAEPg.json', 'name'), ['web']);
    assert.deepEqual(await queryValues('class/infraWiNode.json', 'operSt'), [
      'available',
      'unavailable',
      'unavailable',
    ]);
    assert.equal((await sendAsAdmin('DELETE', `mo/${toEpgDn(WEB)}.json`)).status, 503);
    assert.ok(fabric.listByClass('infraWiNode').every(({ attrs }) => attrs.health !== 'fully-fit'));
    apic.rejoinCluster();
    assert.deepEqual(await queryValues('class/fvAEPg.json', 'name'), ['web', 'db']);
    assert.deepEqual(await queryValues('class/infraWiNode.json', 'health'), Array(9).fill('fully-fit'));
  });

  it('hides a class, and throttles with an HTML response', async () => {
    fabric.annotate(WEB, 'k', 'v');
    assert.deepEqual(await queryValues('class/tagAnnotation.json', 'value'), ['v']);
    fabric.hiddenClasses = ['tagAnnotation'];
    assert.deepEqual(await queryValues('class/tagAnnotation.json', 'value'), []);
    apic.throttle = { perSecond: 0, status: 429 };
    assert.match((await sendAsAdmin('GET', 'class/fvAEPg.json')).html, /429/);
  });

  it("resolves a bridge domain in the EPG's tenant before common, and names a pool's domains", async () => {
    const getRelationTarget = () => ['tDn', 'state'].map((key) => fabric.get(`${toEpgDn(WEB)}/rsbd`).attrs[key]);
    fabric.useBridgeDomain(WEB, 'bd');
    assert.deepEqual(getRelationTarget(), ['uni/tn-common/BD-bd', 'missing-target']);
    fabric.addBridgeDomain('common/bd');
    assert.deepEqual(getRelationTarget(), ['uni/tn-common/BD-bd', 'formed']);
    fabric.addBridgeDomain('Prod/bd');
    assert.deepEqual(getRelationTarget(), ['uni/tn-Prod/BD-bd', 'formed']);
    const pool = fabric.addPool('other', [[5, 9]]);
    fabric.addDomain('uni/phys-sandbox', pool);
    assert.deepEqual(await queryValues('class/fvnsRtVlanNs.json', 'dn'), [`${pool}/rtinfraVlanNs-[uni/phys-sandbox]`]);
  });

  it('finds several classes in a subtree by one filter, newest first, or counts them', async () => {
    fabric.addStaticPort(WEB, 7);
    fabric.addL3Out('Prod/out', 8);
    fabric.attach(AAEP, WEB, 9);
    const filter = 'or(wcard(fvRsPathAtt.encap,"vlan"),ne(l3extRsPathL3OutAtt.encap,"unknown"))';
    const classes = 'fvRsPathAtt,l3extRsPathL3OutAtt,infraRsFuncToEpg';
    const query = `mo/uni.json?query-target=subtree&target-subtree-class=${classes}&query-target-filter=${filter}`;
    assert.deepEqual(await queryValues(`${query}&order-by=fvRsPathAtt.modTs|desc`, 'encap'), ['vlan-8', 'vlan-7']);
    assert.deepEqual(await queryValues(`${query}&rsp-subtree-include=count`, 'count'), ['2']);
  });
});
