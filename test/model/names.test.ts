import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import {
  buildEpgDn,
  formatEpgLabel,
  parseAnnotatedEpgDn,
  parseAaepDn,
  parseBindingDn,
  parseEpgDn,
} from '../../src/model/dn.ts';
import { buildHashedNadName } from '../../src/model/nad.ts';
import { isNamespaceName, parseNamespaceList } from '../../src/model/namespace.ts';
import { RUN_PARAMETERS, buildTextArbitrary } from '../plan/seed.ts';

const WEB = 'uni/tn-Prod/ap-shop/epg-web';
const apicName = fc.stringMatching(/^[a-zA-Z0-9_.:-]{1,64}$/);
const epgName = fc.record({ tenant: apicName, app: apicName, epg: apicName }, { noNullPrototype: true });

describe("a NAD's name", () => {
  // Each hash is from `printf %s TENANT APP EPG OCP_AAEP | sha256sum`.
  for (const [tenant, app, epg, name] of [
    ['Prod', 'shop', 'web', 'prod-shop-web-1a3d895e205053a7'],
    ['My_Tenant', 'App.v2', 'Web_01', 'mytenant-appv2-web01-496847247b26e762'],
    ['T', 'a:b', 'c--d', 't-a-b-c--d-495c9cc923d16b35'],
    ['-T-', ':a:', '_-b', 't-a-b-d4f4fae250c9f011'],
    ['0prod', 'a', 'b', 'n0prod-a-b-994e7ca9c88d05a8'],
    ['1prod', 'a', 'b', '1prod-a-b-52a09f0c93e330d9'],
    ['_', 'a', 'b', 'n-a-b-bce7117bca3f1193'],
    ['T', 'a', '...', 't-a--4df5246ce9abc5d0'],
  ]) {
    it(`is ${name} for ${tenant}/${app}/${epg}`, () => {
      assert.equal(buildHashedNadName(buildEpgDn({ tenant, app, epg }), 'OCP_AAEP'), name);
    });
  }

  it('is accepted by Kubernetes and OpenShift, for any EPG', async () => {
    const isAccepted = (name, aaep) =>
      /^[a-z1-9][a-z0-9-]{0,251}[a-z0-9]$/.test(buildHashedNadName(buildEpgDn(name), aaep));
    await fc.assert(fc.property(epgName, apicName, isAccepted), RUN_PARAMETERS);
  });
});

describe('a DN', () => {
  for (const [parse, dn, expected] of [
    [parseEpgDn, `${WEB}/rsbd`],
    [parseEpgDn, 'uni/tn-Prod/ap-shop/esg-web'],
    [parseEpgDn, 'uni/tn-/ap-shop/epg-web'],
    [parseAaepDn, 'uni/infra/attentp-X', 'X'],
    [parseAaepDn, 'uni/infra/attentp-X/gen-default'],
    [parseAnnotatedEpgDn, `${WEB}/annotationKey-[cno-namespace]`, WEB],
    [parseAnnotatedEpgDn, `${WEB}/rsbd/annotationKey-[cno-namespace]`],
    [parseAnnotatedEpgDn, `${WEB}/rsdomAtt-[uni/phys-a]/annotationKey-[cno-namespace]`],
    [parseAnnotatedEpgDn, `${WEB}/tagKey-cno-namespace`],
    [parseAnnotatedEpgDn, `uni/infra/attentp-X/gen-default/rsfuncToEpg-[${WEB}]/annotationKey-[cno-namespace]`],
    [parseBindingDn, `uni/infra/attentp-X/gen-default/rsfuncToEpg-[${WEB}]`, { aaep: 'X', epg: WEB }],
    [parseBindingDn, `uni/infra/attentp-X/provacc/rsfuncToEpg-[${WEB}]`],
    [parseBindingDn, `uni/infra/attentp-X/gen-default/rsfuncToEpg-[${WEB}]/annotationKey-[a]`],
  ]) {
    it(`${parse.name} returns ${JSON.stringify(expected)} for ${dn}`, () => assert.deepEqual(parse(dn), expected));
  }

  it('parses back to the names that it was built from', async () => {
    const assertRoundTrip = (name, aaep) => {
      const epg = buildEpgDn(name);
      assert.deepEqual(parseEpgDn(epg), name);
      assert.deepEqual(parseBindingDn(`uni/infra/attentp-${aaep}/gen-default/rsfuncToEpg-[${epg}]`), { aaep, epg });
    };
    await fc.assert(fc.property(epgName, apicName, assertRoundTrip), RUN_PARAMETERS);
  });

  it('never makes a parser throw, and contains every parsed part', async () => {
    const dns = buildTextArbitrary(WEB, 'uni/infra/attentp-X', '/gen-a/rsfuncToEpg-[', '/annotationKey-[', ']', '/');
    const assertParsersSucceed = (dn) => {
      const parsedParts = [parseEpgDn(dn)?.epg, parseAaepDn(dn), parseAnnotatedEpgDn(dn), parseBindingDn(dn)?.epg];
      assert.ok(parsedParts.every((part = '') => dn.includes(part)));
      assert.ok(parseEpgDn(dn) || formatEpgLabel(dn) === dn);
      assert.match(buildHashedNadName(dn, dn), /^[a-z0-9-]+$/);
    };
    await fc.assert(fc.property(dns, assertParsersSucceed), {
      ...RUN_PARAMETERS,
      numRuns: RUN_PARAMETERS.numRuns * 20,
    });
  });
});

describe('a list of namespaces', () => {
  for (const [value, valid, invalid] of [
    ['shop\n', ['shop'], []],
    ['\u00a0Shop\t', ['shop'], []],
    ['b;a , B', ['a', 'b'], []],
    ['a'.repeat(63), ['a'.repeat(63)], []],
    ['a'.repeat(64), [], ['a'.repeat(64)]],
    ['shop,-a,a.b,"c"', ['shop'], ['"c"', '-a', 'a.b']],
    [' ,; ', [], ['']],
  ]) {
    it(`parses ${JSON.stringify(value)}`, () => assert.deepEqual(parseNamespaceList(value), { valid, invalid }));
  }

  it('is never empty, and lists only namespace names as valid', async () => {
    const isValidResult = (value) => {
      const { valid, invalid } = parseNamespaceList(value);
      return valid.length + invalid.length > 0 && valid.every(isNamespaceName);
    };
    await fc.assert(fc.property(buildTextArbitrary('shop', ',', ';', ' '), isValidResult), RUN_PARAMETERS);
  });
});
