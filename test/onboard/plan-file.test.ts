import assert from 'node:assert/strict';
import { parse } from 'csv-parse/sync';
import { formatPlanCsv } from '../../src/commands/onboard/formats/csv.ts';
import { parsePlanFile, readPlanFile } from '../../src/commands/onboard/plan-file.ts';
import { UsageError } from '../../src/runtime/errors.ts';
import { toEpgDn } from '../../src/sandbox/apic/distinguished-names.ts';
import { Workspace } from '../../src/sandbox/workspace.ts';
import { createOnboardFabric, buildPlanFile, VDS, planTestWave } from './fixture.ts';

const [WEB, DB] = ['Prod/shop/web', 'Prod/shop/db'];
const CLEAN_CSV = `epg,namespace,vlan\n${WEB},shop,240\n${DB},,\n`;
const matchesUsageError = (message: RegExp) => (error: Error) =>
  error instanceof UsageError && !assert.match(error.message, message);

describe('a plan file as spreadsheets save it', () => {
  const workspace = new Workspace();
  after(() => workspace.close());
  const readPlanContent = async (content: string | Buffer) =>
    readPlanFile(workspace.write('plan.csv', content as string));

  const csvVariants: Record<string, string | Buffer> = {
    'is clean': CLEAN_CSV,
    'has a BOM, CRLF and semicolons': `\uFEFF${CLEAN_CSV.replaceAll(',', ';').replaceAll('\n', '\r\n')}`,
    'is UTF-16 with tabs': Buffer.from(`\uFEFF${CLEAN_CSV.replaceAll(',', '\t')}`, 'utf16le'),
    'is Windows-1252 in a column of notes': Buffer.from(
      `epg,namespace,vlan,owner\n${WEB},shop,240,M\xfcller\n${DB}`,
      'latin1',
    ),
    'has CR and mixed line endings': `epg,namespace,vlan\r${WEB},shop,240\r\n${DB}\n`,
    'has titles and empty rows': `sep=,\n"Wave 1; the ""shop""",,\nEPG\n\n${CLEAN_CSV.replaceAll('\n', '\n,,\n\n')}`,
    'has its columns in another order and case': `,VLAN ,Note,EPG,Namespace\n,240,"a, b\nc",${WEB},SHOP\n,,5" disk,${DB},\n,,only a note,,`,
    'has spaces and quotes': `"epg", "namespace", "vlan"\n "${WEB}" , "shop", 240\u00a0\n${DB}`,
    'repeats its header': CLEAN_CSV.replace(`\n${DB}`, `\nEPG,Namespace,VLAN\n${DB}`),
    ...Object.fromEntries(
      ['vlan-240', 'VLAN 240', '240.0', '"240,00"', '0240'].map((vlanCell) => [
        `writes ${vlanCell}`,
        CLEAN_CSV.replace('240', vlanCell),
      ]),
    ),
  };
  for (const [title, content] of Object.entries(csvVariants)) {
    it(`parses to the same rows if it ${title}`, async () => {
      assert.deepEqual(
        (await readPlanContent(content)).rows.map(({ epg, namespaces, vlan }) => [epg, namespaces, vlan]),
        [
          [WEB, ['shop'], 240],
          [DB, [], undefined],
        ],
      );
    });
  }

  const invalidCases: [RegExp, string | Buffer][] = [
    [/no column named epg/, 'PK\x03\x04 a workbook'],
    [/no EPG below its header/, 'epg,vlan\n,\n'],
    [/row 1: Two columns are named vlan/, 'epg,vlan,VLAN\n'],
    [
      /row 4: "1.240" is not a valid VLAN[^]*row 5: "4095" is not a valid VLAN/,
      `Title\n\nepg,vlan\n${WEB},1.240\n${DB},4095`,
    ],
    [/row 2: "my shop" is not a valid namespace/, `epg,namespace\n${WEB},My Shop`],
    [/row 2: Its epg cell is empty/, 'epg,namespace\n,shop'],
    [/row 2: It has more cells than the header/, `epg,note,namespace\n${WEB},web,db,shop`],
    [/row 2: .* is not in UTF-8/, Buffer.from('epg\nB\xfcro', 'latin1')],
    [/is not CSV: Quote Not Closed/, `epg,note\n${WEB},"open\n${DB},x`],
    [/larger than 10 MB/, 'epg\n'.padEnd(10_000_001)],
  ];
  for (const [message, content] of invalidCases)
    it(`is rejected with ${message}`, () => assert.rejects(readPlanContent(content), matchesUsageError(message)));

  it('warns about a column whose name resembles a known column', () => {
    assert.match(parsePlanFile('p.csv', `epg,VLAN ID\n${WEB},240`).warnings.join(), /"vlan id" of p.csv is ignored/);
  });
});

describe("a plan's rows", () => {
  const fabric = createOnboardFabric([WEB, DB, 'Prod/shop/one', 'Prod/shop/two', '1/2/3', '-a/b/c']);
  fabric.addEpg('Prod/shop/metal');
  fabric.linkEpg(DB, VDS, { customEpgName: '=HYPERLINK("x");Database' });
  for (const epg of ['Prod/shop/one', 'Prod/shop/two']) fabric.linkEpg(epg, VDS, { customEpgName: 'Twice' });

  it('identify an EPG by DN, label or port group name', async () => {
    const plan = buildPlanFile(toEpgDn('1/2/3'), 'Prod|shop|web', '"=HYPERLINK(""x"");Database"', 'Prod/shop/one');
    const { steps } = await planTestWave(fabric, { plan });
    assert.deepEqual(
      steps.map(({ epg }) => epg),
      ['1/2/3', DB, 'Prod/shop/one', WEB].map(toEpgDn),
    );
  });

  const invalidCases: [RegExp, string[], object?][] = [
    [/row 3: "Prod\/shop\/webb" is not an EPG .* Did you mean Prod\/shop\/web\?/, [DB, 'Prod/shop/webb']],
    [/row 2: .* in the VMware domain vds/, ['Prod/shop/metal']],
    [/row 2: "Twice" is the port group of Prod\/shop\/one and Prod\/shop\/two/, ['Twice']],
    [/row 3: Row 2 assigns VLAN 120 to another EPG/, [`${WEB},,120`, `${DB},,120`]],
    [
      /row 3: An earlier row assigns VLAN 120 to Prod\/shop\/web, and this row assigns 121/,
      [`${WEB},,120`, `${WEB},,121`],
    ],
    [/row 2: It has no namespace/, [WEB], { namespace: undefined }],
  ];
  for (const [message, rows, request] of invalidCases) {
    it(`are rejected with ${message}`, () =>
      assert.rejects(planTestWave(fabric, { plan: buildPlanFile(...rows), ...request }), matchesUsageError(message)));
  }

  it('may assign two EPGs a VLAN that both already have, which blocks only those EPGs', async () => {
    const overlapping = createOnboardFabric([WEB, DB, 'Prod/shop/one']);
    for (const epg of [WEB, DB]) overlapping.attach('A', epg, 100);
    const plan = parsePlanFile('p.csv', formatPlanCsv((await planTestWave(overlapping)).report));
    const { epgs } = (await planTestWave(overlapping, { plan })).report;
    assert.deepEqual(
      epgs.map(({ state }) => state),
      ['blocked', 'needs-changes', 'blocked'],
    );
  });

  it('are escaped for spreadsheets, and yield the same change when parsed again with no other flag', async () => {
    const { report, change } = await planTestWave(fabric, {
      namespace: 'vms-{tenant}',
      vlans: new Set([110, 120, 130, 140, 150, 160]),
    });
    const text = formatPlanCsv(report);
    assert.deepEqual(
      parse(text)
        .flat()
        .filter((cell) => /^[-=+@]|^\d+\//.test(cell)),
      [],
    );
    const reparsedWave = await planTestWave(fabric, {
      plan: parsePlanFile('p.csv', text),
      namespace: undefined,
      vmmDomain: undefined,
    });
    assert.equal(change.epgs.length, 6);
    assert.deepEqual(reparsedWave.change, change);
  });
});
