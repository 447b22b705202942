import { gunzipSync, gzipSync } from 'node:zlib';
import { loadExportedFabric } from '../../src/observe/apic-export/source.ts';
import { createArchive, exportFabric, formatXml } from '../onboard/apic-export-fixture.ts';
import { createOnboardFabric, planTestWave, VDS } from '../onboard/fixture.ts';
import type { Random } from '../soak/random.ts';
import { mutateBytes, mutateTree } from './mutations.ts';

const fabric = createOnboardFabric(['t/app/a', 't/app/b', 'u/app/c']);
fabric.attach('A', 't/app/a', 100);
fabric.annotate('t/app/a', 'cno-namespace', 'shop');
fabric.addStaticPort('t/app/b', 150);
fabric.addL3Out('common/wan', 102);
fabric.addDomain(VDS, fabric.addPool('vds', [[190, 299]], 'dynamic'));
fabric.put('vmmUsrAggr', `${VDS}/usraggr-firewall`);
fabric.put('fvnsEncapBlk', `${VDS}/usraggr-firewall/from-[vlan-104]-to-[vlan-105]`);
const tree = exportFabric(fabric);
const tarBytes = gunzipSync(
  await createArchive({ 'idconfig/a.xml': '<topRoot/>', 'a.xml': formatXml(tree), 'ä.json': JSON.stringify(tree) }),
);

/** Like `formatXml`, but for a mutated tree, whose values can have any type. */
function formatMutatedXml(object): string {
  const formatAttribute = ([name, value]) =>
    ` ${name}="${(typeof value === 'string' ? value : `${JSON.stringify(value)}`).replace(/[&<"]/g, '&amp;')}"`;
  const elements = Object.entries(typeof object === 'object' ? (object ?? {}) : {}).map(([cls, body]) => {
    const attributes = typeof body?.attributes === 'object' ? Object.entries(body.attributes ?? {}) : [];
    const children = Array.isArray(body?.children) ? body.children.map(formatMutatedXml) : [];
    return `<${cls}${attributes.map(formatAttribute).join('')}>${children.join('')}</${cls}>`;
  });
  return elements.join('');
}

const createDocument = (formatTree, random: Random) =>
  random.pickInteger(0, 1) ? formatTree(mutateTree(tree, random)) : mutateBytes(Buffer.from(formatTree(tree)), random);

/** Mutates a field of a tar header and recomputes the checksum, so that the header is not rejected for that alone. */
function mutateTarHeader(random: Random) {
  const bytes = Buffer.from(tarBytes);
  const headerOffsets = Array.from({ length: bytes.length / 512 }, (_, index) => index * 512).filter(
    (offset) => bytes.toString('latin1', offset + 257, offset + 262) === 'ustar',
  );
  const header = bytes.subarray(random.pick(headerOffsets));
  const [nameOffset, sizeOffset, checksumOffset, typeOffset] = [0, 124, 148, 156];
  const text = random.pick([
    '0',
    '1',
    '2',
    '5',
    'x',
    'g',
    'L',
    'K',
    '/',
    '../',
    '7777',
    '\x80\xff',
    '\xff',
    '-1',
    '\0',
  ]);
  header.write(
    text,
    random.pick([nameOffset, typeOffset, sizeOffset, sizeOffset + random.pickInteger(0, 10)]),
    'latin1',
  );
  header.fill(' ', checksumOffset, typeOffset);
  const checksum = header.subarray(0, 512).reduce((sum, byte) => sum + byte, 0);
  header.write(`${checksum.toString(8).padStart(6, '0')}\0`, checksumOffset);
  return bytes;
}

const archiveMutations = [
  (random: Random) => gzipSync(mutateTarHeader(random)),
  (random: Random) => gzipSync(mutateBytes(tarBytes, random)),
  (random: Random) => mutateBytes(gzipSync(tarBytes), random),
];

const defineTarget = (fileName: string, createContent: (random: Random) => string | Buffer) => ({
  fileName,
  createContent,
  loadFile: loadExportedFabric,
  runCommands: (source) => planTestWave(fabric, { source }),
});

export const TARGETS = {
  'export-xml': defineTarget('export.xml', (random) => createDocument(formatMutatedXml, random)),
  'export-json': defineTarget('export.json', (random) => createDocument(JSON.stringify, random)),
  'export-archive': defineTarget('export.tar.gz', (random) => random.pick(archiveMutations)(random)),
};
