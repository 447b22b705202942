import assert from 'node:assert/strict';
import { gunzipSync, gzipSync } from 'node:zlib';
import { pack } from 'tar-stream';
import { readApicExport } from '../../src/observe/apic-export/file.ts';
import { loadExportedFabric } from '../../src/observe/apic-export/source.ts';
import { readVlanUses } from '../../src/observe/onboard/vlan-uses.ts';
import { UsageError } from '../../src/runtime/errors.ts';
import { Workspace } from '../../src/sandbox/workspace.ts';
import { createArchive, exportFabric, formatXml } from './apic-export-fixture.ts';
import { createOnboardFabric, VDS, planTestWave } from './fixture.ts';

const SECRET = 'hunter2-secret';

function buildFabric() {
  const fabric = createOnboardFabric(Array.from({ length: 12 }, (_, index) => `t${index % 3}/app/e${index}`));
  fabric.put('aaaUser', 'uni/userext/user-admin', { descr: SECRET });
  fabric.attach('A', 't0/app/e0', 100);
  fabric.attach('elsewhere', 'gone/app/gone', 101);
  fabric.annotate('t0/app/e0', 'cno-namespace', 'first & "ä"');
  fabric.addStaticPort('t1/app/e1', 150);
  fabric.addL3Out('common/wan', 102);
  fabric.enableInfraVlan('elsewhere', 103);
  fabric.put('vmmUsrAggr', `${VDS}/usraggr-firewall`);
  fabric.put('fvnsEncapBlk', `${VDS}/usraggr-firewall/from-[vlan-104]-to-[vlan-105]`);
  fabric.put('someNewClass', 'uni/tn-t0/new');
  fabric.put('vnsCIf', 'uni/tn-t0/new/cIf-[inside]', { encap: 'vlan-106' });
  fabric.linkEpg('t2/app/e2', VDS, { customEpgName: 'Büro' });
  fabric.setEpg('t2/app/e5', { annotation: 'orchestrator:msc' });
  fabric.setEpg('t2/app/e8', { isAttrBasedEPg: 'yes' });
  return fabric;
}

describe('an APIC export', () => {
  const workspace = new Workspace();
  after(() => workspace.close());
  const saveFile = async (name: string, createContent: string | Buffer | Promise<Buffer>) =>
    workspace.write(name, (await createContent) as string);
  const fabric = buildFabric();
  const tree = exportFabric(fabric);
  const [json, xml] = [JSON.stringify(tree), `<?xml version="1.0" encoding="UTF-8"?>\n${formatXml(tree)}`];
  const halves = [0, 1].map((half) => ({
    polUni: { attributes: {}, children: tree.polUni!.children!.filter((_, index) => index % 2 === half) },
  }));
  const childrenFirst = JSON.stringify(
    tree,
    (_, value) => (value.children ? { children: value.children, attributes: value.attributes } : value),
    1,
  );

  const exportVariants: Record<string, () => Promise<string>> = {
    'as XML, with subdirectories': () =>
      saveFile(
        'e.tar.gz',
        createArchive({
          'idconfig/ce2_a_1_idfile.xml': '<topRoot/>',
          'ce2_a_1.xml': xml,
          'ce2_a_1.md5': '0',
          '._ce2_a_1.xml': '\0',
        }),
      ),
    'as JSON': () => saveFile('e.tgz', createArchive({ './ce2_a_1.json': `${json}\n` })),
    'in two files': () =>
      saveFile(
        'e.tar.gz',
        createArchive({ 'ce2_a_1.xml': formatXml(halves[0]!), 'ce2_a_2.xml': formatXml(halves[1]!) }),
      ),
    unzipped: async () => saveFile('e.tar', gunzipSync(await createArchive({ 'ce2_a_1.xml': xml }))),
    'unpacked, with a BOM and a different key order': () => saveFile('e.json', `\uFEFF${childrenFirst}`),
  };
  for (const [title, createExport] of Object.entries(exportVariants)) {
    it(`yields the same wave as the live fabric, ${title}`, async () => {
      const live = await planTestWave(fabric, { aaep: ['A', 'B'] });
      const exported = await planTestWave(fabric, {
        aaep: ['A', 'B'],
        source: await loadExportedFabric(await createExport()),
      });
      assert.deepEqual(live.steps.map(({ vlan }) => vlan).slice(0, 5), [100, 107, 108, 109, 150]);
      assert.deepEqual([exported.report.epgs, exported.change], [live.report.epgs, live.change]);
      assert.match(exported.report.warnings.join(), /An export lacks.*No cluster was read/);
    });
  }

  it('allocates no VLAN that APIC may have allocated to a port group', async () => {
    const overlapping = createOnboardFabric(['a/b/c']);
    overlapping.addDomain(VDS, overlapping.addPool('vds', [[100, 109]], 'dynamic'));
    overlapping.linkAaep('elsewhere', VDS);
    const source = await loadExportedFabric(await saveFile('e.xml', formatXml(exportFabric(overlapping))));
    assert.equal((await planTestWave(overlapping, { source })).steps[0]!.vlan, 110);
  });

  it('is projected to the requested classes and fields', async () => {
    const objects = await readApicExport(await saveFile('e.xml', xml), new Map([['vmmDomP', ['delimiter']]]));
    assert.deepEqual(objects, [{ cls: 'vmmDomP', attributes: { dn: VDS, delimiter: '' } }]);
  });

  /** Contains only the tar header of a file of `size` bytes, so the rejection cannot result from reading the content. */
  function createHeaderOnlyArchive(size: number, name = 'ce2_a_1.xml') {
    const archive = pack();
    archive.entry({ name, size }).on('error', () => {});
    return new Promise<Buffer>((resolve) => archive.once('data', (header) => resolve(gzipSync(header as Buffer))));
  }

  it('does not count the files that it skips towards the size limit', async () => {
    const size = 300 * 2 ** 20;
    const zeros = Array(300).fill(gzipSync(Buffer.alloc(2 ** 20)));
    const parts = [
      await createHeaderOnlyArchive(size, 'packages/a.zip'),
      ...zeros,
      await createArchive({ 'a.xml': xml }),
    ];
    const source = await loadExportedFabric(await saveFile('e.tar.gz', Buffer.concat(parts)));
    assert.equal((await planTestWave(fabric, { source })).steps.length, 12);
  });

  const repeatText = (length: number, getText) => Array.from({ length }, (_, index) => getText(index)).join('');
  const formatTenant = (name: string, epgs: string) =>
    `<polUni><fvTenant name="${name}"><fvAp name="a">${epgs}</fvAp></fvTenant></polUni>`;
  const FULL_BLOCK = '<fvnsEncapBlk from="vlan-1" to="vlan-4094"/>';

  it('has one use per VLAN, however many trunk port groups cover it', async () => {
    const trunks = repeatText(3000, (index) => `<vmmUsrAggr name="t${index}">${FULL_BLOCK}</vmmUsrAggr>`);
    const text = `<polUni><vmmProvP vendor="VMware"><vmmDomP name="vds">${trunks}</vmmDomP></vmmProvP></polUni>`;
    const { uses } = await readVlanUses(await loadExportedFabric(await saveFile('e.xml', text)));
    assert.deepEqual([uses.length, new Set(uses.map(({ vlan }) => vlan)).size], [4094, 4094]);
  });

  it('can have 15,000 EPGs and 100,000 static paths', async () => {
    const formatPath = (index) =>
      `<fvRsPathAtt tDn="topology/pod-1/protpaths-101-102/pathep-[vpc${index}]" encap="vlan-9"/>`;
    const epgs = repeatText(15_000, (index) => `<fvAEPg name="e${index}">${repeatText(7, formatPath)}</fvAEPg>`);
    const source = await loadExportedFabric(await saveFile('e.xml', formatTenant('t'.repeat(64), epgs)));
    assert.equal((await readVlanUses(source)).uses.length, 105_000);
  });

  const invalidExports: [RegExp, string, () => string | Buffer | Promise<Buffer>][] = [
    [
      /DOCTYPE/,
      'e.tar.gz',
      () => createArchive({ 'a.xml': `<!DOCTYPE polUni [<!ENTITY a "${SECRET}">]><polUni dn="&a;"/>` }),
    ],
    [/limit of 64 levels of nesting/, 'e.xml', () => `<polUni>${'<a>'.repeat(100_000)}`],
    [/limit of 64 levels of nesting/, 'e.json', () => `{"polUni":${'['.repeat(100_000)}`],
    [/limit of 300,000,000 bytes of XML and JSON/, 'e.tar.gz', () => createHeaderOnlyArchive(301e6)],
    [/limit of 8,000,000 bytes in one object/, 'e.xml', () => `<polUni dn="${'a'.repeat(9e6)}"/>`],
    [/limit of 1,024 characters in a name or a DN/, 'e.xml', () => formatTenant('t'.repeat(1e6), '<fvAEPg name="e"/>')],
    [/limit of 1,024 characters/, 'e.xml', () => formatTenant('t'.repeat(600), `<fvAEPg name="${'e'.repeat(600)}"/>`)],
    [/limit of 1,024 characters/, 'e.json', () => `{"polUni":{"${'a'.repeat(2000)}":{}}}`],
    [
      /limit of 100,000,000 characters in the DNs/,
      'e.xml',
      () => formatTenant('t'.repeat(990), '<fvAEPg name="e"/>'.repeat(101_000)),
    ],
    [
      /limit of 2,000,000 VLANs/,
      'e.xml',
      () =>
        `<polUni><infraInfra>${repeatText(500, (index) => `<fvnsVlanInstP name="p${index}" allocMode="static">${FULL_BLOCK}</fvnsVlanInstP>`)}</infraInfra></polUni>`,
    ],
    [/bytes in files that are not read/, 'e.tar.gz', () => createHeaderOnlyArchive(5e9, 'packages/a.zip')],
    [
      /bytes of tar headers and padding/,
      'e.tar.gz',
      () => Buffer.concat(Array(60).fill(gzipSync(Buffer.alloc(2 ** 20)))),
    ],
    [/limit of 1,000 attributes/, 'e.xml', () => `<polUni${repeatText(1001, (index) => ` a${index}=""`)}/>`],
    [/XML is malformed or truncated at line 1/, 'e.xml', () => `<polUni><${SECRET}></polUni>`],
    [/XML is malformed or truncated/, 'e.tar.gz', () => createArchive({ 'a.xml': xml.slice(0, -20) })],
    [/JSON is malformed or truncated/, 'e.tar.gz', () => createArchive({ 'a.json': json.slice(0, -1) })],
    [/JSON is malformed or truncated/, 'e.json', () => `{"polUni": ${SECRET}}`],
    [/root is not polUni/, 'e.json', () => '{"totalCount":"0","imdata":[]}'],
    [/no XML or JSON file/, 'e.tar.gz', () => createArchive({ 'directory/ce2_a_1.xml': xml })],
    [/not a complete tar.gz/, 'e.tar.gz', async () => (await createArchive({ 'a.xml': xml })).subarray(0, -200)],
    [/not a complete tar.gz/, 'e.zip', () => 'PK\x03\x04'],
  ];
  for (const [message, name, createContent] of invalidExports) {
    it(`is rejected with ${message} as ${name}, without quoting its content`, async () => {
      await assert.rejects(loadExportedFabric(await saveFile(name, createContent())), (error: Error) => {
        assert.match(error.message, message);
        return error instanceof UsageError && !error.message.includes(SECRET);
      });
    });
  }
});
