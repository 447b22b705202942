import assert from 'node:assert/strict';
import { parsePlanFile } from '../../src/commands/onboard/plan-file.ts';
import { formatEpgLabel } from '../../src/model/dn.ts';
import { EpgRules } from '../../src/model/pattern.ts';
import {
  applyWave,
  buildClusterSurvey,
  buildPlanFile,
  createOnboardFabric,
  getBoundVlans,
  getNamespaceAnnotation,
  NODES_DOMAIN,
  planTestWave,
  VDS,
} from './fixture.ts';

const [DB, WEB, LEDGER] = ['Prod/shop/db', 'Prod/shop/web', 'Fin/books/ledger'];

const listRows = async (request: object, fabric = createOnboardFabric([DB, WEB, LEDGER])) =>
  (await planTestWave(fabric, request)).report.epgs.map(({ epg, namespace, vlan }) => [
    formatEpgLabel(epg),
    namespace,
    vlan,
  ]);

describe('--exclude', () => {
  it('leaves out matching EPGs, and the others keep their VLANs', async () =>
    assert.deepEqual(await listRows({ exclude: ['Fin/*/*', '*/*/db'] }), [[WEB, 'shop', 102]]));

  it('accepts a pattern that matches only EPGs outside the wave', async () =>
    assert.equal((await listRows({ epg: ['Prod/*/*'], exclude: ['Fin/*/*'] })).length, 2));

  it('rejects a pattern that matches no EPG, or every selected EPG', async () => {
    await assert.rejects(listRows({ exclude: ['fin/*/*'] }), /matches fin.*Did you mean Fin/);
    await assert.rejects(listRows({ exclude: ['*/*/*'] }), /leaves out every selected EPG/);
  });
});

describe('--wave', () => {
  const parsePlan = (...lines: string[]) => parsePlanFile('plan.csv', lines.join('\n'));

  it("selects rows, and reserves other waves' VLANs", async () => {
    const plan = parsePlan(
      'Wave,epg,namespace,vlan',
      `1,${WEB},one,`,
      `2,${WEB},two,`,
      `2,${DB},,102`,
      `10,${LEDGER},x,`,
    );
    assert.deepEqual(await listRows({ plan, wave: ['1'], namespace: undefined }), [[WEB, 'one', 105]]);
    assert.deepEqual(await listRows({ plan, wave: ['2', '1'], epg: [WEB] }), [
      [WEB, 'one', 105],
      [WEB, 'two', 105],
    ]);
  });

  for (const [cell, name] of [
    ['1.0', '1'],
    ['"1,00"', '1'],
    ['01', '1'],
    [' Pilot\u00a0A ', 'pilot a'],
  ]) {
    it(`matches the cell ${cell} with ${name}`, async () => {
      const plan = parsePlan('epg,wave', `${WEB},${cell}`, `${DB},1.1`);
      assert.deepEqual(await listRows({ plan, wave: [name] }), [[WEB, 'shop', 102]]);
    });
  }

  it('warns about rows without a wave, as below a merged cell', async () => {
    const plan = parsePlan('epg,wave', `${WEB},1`, `${DB},`);
    const { report } = await planTestWave(createOnboardFabric([DB, WEB]), { plan, wave: ['1'] });
    assert.match(report.warnings.join(), /skips the rows of plan.csv that have no wave: 3/);
  });

  it('rejects an unknown wave and a missing or repeated column, which do not matter without --wave', async () => {
    const cases: [string, RegExp][] = [
      ['epg,wave,x', /has the wave "3". Its waves: "1"/],
      ['epg,phase,x', /one column named wave, but plan.csv has none/],
      ['epg,wave,wave', /plan.csv has 2/],
    ];
    for (const [header, message] of cases) {
      const plan = parsePlan(header, `${WEB},1,2`);
      await assert.rejects(listRows({ plan, wave: ['3'] }), message);
      assert.equal((await listRows({ plan })).length, 1);
    }
  });
});

describe("a port group's name in a plan", () => {
  for (const [name, cell] of [
    ['10.1.0.0/24', '10.1.0.0%2F24'],
    ['a\\b 5%', 'a%5cb 5%25'],
    ['a%2fb', 'a%252fb'],
    ['a%2fb', 'a%2fb'],
    ['5%20', '5%20'],
  ]) {
    it(`may be ${cell} for ${name}`, async () => {
      const fabric = createOnboardFabric([DB, WEB]);
      fabric.linkEpg(WEB, VDS, { customEpgName: name! });
      assert.deepEqual(await listRows({ plan: buildPlanFile(`${cell},,`) }, fabric), [[WEB, 'shop', 101]]);
    });
  }
});

describe('--bind-only', () => {
  const request = { bindOnly: true, vmmDomain: undefined, namespace: undefined, aaep: ['B'] };
  function createPublishedFabric() {
    const fabric = createOnboardFabric([DB, WEB, LEDGER]);
    for (const [index, epg] of [DB, WEB, LEDGER].entries()) fabric.attach('A', epg, 150 + index);
    fabric.annotate(DB, 'cno-namespace', 'payments');
    fabric.annotate(WEB, 'cno-namespace', ' Shop;');
    fabric.annotate(LEDGER, 'east-namespace', 'books');
    return fabric;
  }
  const listRackVlans = (fabric) => Object.entries(getBoundVlans(fabric)).filter(([key]) => key.startsWith('B '));

  it('binds every published EPG with its VLAN, adds the domain, and ignores --namespace', async () => {
    const fabric = createPublishedFabric();
    applyWave(fabric, await planTestWave(fabric, { ...request, namespace: 'other' }));
    assert.deepEqual(listRackVlans(fabric), [
      [`B ${DB}`, 150],
      [`B ${WEB}`, 151],
    ]);
    assert.deepEqual(
      [DB, WEB, LEDGER].map((epg) => getNamespaceAnnotation(fabric, epg)),
      ['payments', ' Shop;', undefined],
    );
    assert.equal(fabric.listByClass('fvRsDomAtt').filter(({ attrs }) => attrs.tDn === NODES_DOMAIN).length, 2);
  });

  it('does not select an EPG whose namespace the monitor does not allow', async () => {
    const cluster = buildClusterSurvey();
    Object.assign(cluster.monitor, {
      allow: new EpgRules([{ epgs: ['*/*/*'], hasNamespace: (name) => name === 'shop' }]),
    });
    assert.deepEqual(await listRows({ ...request, cluster }, createPublishedFabric()), [[WEB, 'shop', 151]]);
  });

  it('binds an unpublished EPG that a plan names, whatever its namespace cell', async () => {
    const fabric = createPublishedFabric();
    const planRequest = { ...request, plan: buildPlanFile(`${LEDGER},,`, `${LEDGER},books,`) };
    assert.deepEqual(await listRows(planRequest, fabric), [[LEDGER, undefined, 152]]);
    applyWave(fabric, await planTestWave(fabric, planRequest));
    assert.deepEqual(
      [listRackVlans(fabric), getNamespaceAnnotation(fabric, LEDGER)],
      [[[`B ${LEDGER}`, 152]], undefined],
    );
  });

  it('is rejected if no EPG is published', () => assert.rejects(listRows(request), /No EPG is published/));
});
