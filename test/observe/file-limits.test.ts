import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { gunzipSync, gzipSync } from 'node:zlib';
import { FILE_LIMITS } from '../../src/observe/file-limits.ts';
import { encodeSnapshot, loadSnapshot } from '../../src/observe/snapshot/file.ts';
import { Workspace } from '../../src/sandbox/workspace.ts';
import { FORMAT_1_PATH, getApicReads, getStoredObjects, loadDemoSnapshot } from '../fixtures/snapshots.ts';

describe('the limits of a snapshot', () => {
  const workspace = new Workspace();
  after(() => workspace.close());

  /** The padding is incompressible, so that the file stays within `valuesPerFileByte`. */
  const formatPadding = () => `"padding":"${randomBytes(400_000).toString('base64')}"`;
  const loadJson = (json: string) => loadSnapshot(workspace.write('snapshot.json.gz', gzipSync(json, { level: 1 })));
  const assertRejected = (json: string, limit: string) =>
    assert.rejects(loadJson(json), (error) => {
      assert.deepEqual([error.exitCode, error.cause?.limit], [2, limit], error.message);
      return error.message.includes(FILE_LIMITS[limit][1]);
    });
  const createList = (length: number, getItem) => Array.from({ length }, (_, index) => getItem(index));
  const getApicObjects = (snapshot, cls: string) =>
    getApicReads(snapshot).find(({ classes }) => classes.includes(cls)).objects;
  const setAnnotationValues = (snapshot, value: string) => {
    for (const { attributes } of getApicObjects(snapshot, 'tagAnnotation')) attributes.value = value;
  };

  const jsonCases = [
    ['snapshotValues', 'empty objects', () => `[${'{},'.repeat(4e6)}{}]`],
    ['snapshotValues', 'JSON inside a string', () => `"[${'{},'.repeat(4e6)}{}]"`],
    ['keySequences', 'distinct keys', () => `[${createList(201_000, (index) => `{"k${index}":0}`)}]`],
    ['keySequences', 'numeric keys', () => `[${Array(201_000).fill('{"30":0}')}]`],
    ['snapshotBytes', 'a string of two-byte characters', () => `"€${'a'.repeat(81e6)}"`],
  ];
  for (const [limit, description, createJson] of jsonCases)
    it(`${limit} rejects ${description}`, () => assertRejected(`{${formatPadding()},"a":${createJson()}}`, limit));

  const LONG_NAME = 'a'.repeat(1025);
  const objectCases = [
    [
      'monitoredAaeps',
      'a long list',
      (snapshot) => (getStoredObjects(snapshot, 'aaepmonitors')[0].spec.aaeps = createList(257, String)),
    ],
    [
      'nads',
      'requested NADs',
      (snapshot) => setAnnotationValues(snapshot, createList(2800, (index) => `n${index}`).join(' ')),
    ],
    [
      'nads',
      'stored NADs',
      (snapshot) =>
        getStoredObjects(snapshot, 'network-attachment-definitions').push(
          ...createList(30_000, (index) => ({ metadata: { namespace: 'shop', name: `n${index}` } })),
        ),
    ],
    ['nameCharacters', 'a DN', (snapshot) => (getApicObjects(snapshot, 'fvAEPg')[0].attributes.dn = LONG_NAME)],
    [
      'nameCharacters',
      'a namespace',
      (snapshot) => (getStoredObjects(snapshot, 'pods')[0].metadata.namespace = LONG_NAME),
    ],
    ['nameCharacters', 'a bridge', (snapshot) => (snapshot.configuration.rules.network.bridge = LONG_NAME)],
    ['textCharacters', 'an annotation', (snapshot) => setAnnotationValues(snapshot, 'a'.repeat(16_385))],
    [
      'snapshotReads',
      'repeated reads',
      (snapshot) => snapshot.cluster.push(...createList(1000, () => ({ api: '', plural: '', objects: [] }))),
    ],
    [
      'publications',
      'many namespaces on many bindings',
      (snapshot) => {
        setAnnotationValues(snapshot, createList(2800, (index) => `n${index}`).join(' '));
        const bindings = getApicObjects(snapshot, 'infraRsFuncToEpg');
        bindings.push(...createList(10, () => bindings).flat());
      },
    ],
  ];
  for (const [limit, description, mutateSnapshot] of objectCases) {
    it(`${limit} rejects ${description}, also when the snapshot is saved`, async () => {
      const snapshot = await loadDemoSnapshot();
      mutateSnapshot(snapshot);
      await assertRejected(JSON.stringify(snapshot), limit);
      await assert.rejects(encodeSnapshot(snapshot), /Cannot save the snapshot: it exceeds the limit/);
    });
  }

  it('apply to the DNs that format 1 builds from its nested objects', async () => {
    const snapshot = JSON.parse(gunzipSync(readFileSync(FORMAT_1_PATH)).toString());
    const child = { cls: 'fvSubnet', attributes: { rn: 'b'.repeat(600) }, children: [] };
    snapshot.apic[0].objects.push({ cls: 'fvAEPg', attributes: { dn: 'a'.repeat(600) }, children: [child] });
    await assertRejected(JSON.stringify(snapshot), 'nameCharacters');
  });

  it('admit 15,000 EPGs and 100,000 static paths, with text outside ASCII', async () => {
    const snapshot = await loadDemoSnapshot();
    const getEpgDn = (index: number) => `uni/tn-Prod/ap-büro€/epg-e${index % 15_000}`;
    const objects = [
      ...createList(15_000, (index) => ({ cls: 'fvAEPg', attributes: { dn: getEpgDn(index) } })),
      ...createList(100_000, (index) => ({
        cls: 'fvRsPathAtt',
        attributes: {
          dn: `${getEpgDn(index)}/rspathAtt-[topology/pod-1/paths-101/pathep-[p${index}]]`,
          encap: 'vlan-9',
        },
      })),
    ];
    getApicReads(snapshot).push({ classes: ['fvRsPathAtt'], objects });
    const reloaded = await loadSnapshot(workspace.write('large.json.gz', await encodeSnapshot(snapshot)));
    assert.deepEqual(getApicReads(reloaded).at(-1).objects.at(-1), objects.at(-1));
  });
});

describe('docs/limits.md', () => {
  it('states each limit of an export or a snapshot', () => {
    const page = readFileSync(new URL('../../docs/limits.md', import.meta.url), 'utf8');
    const rows = page.split('\n').map((line) => line.toLowerCase().split(/ *\| */));
    for (const [maximum, unit] of Object.values(FILE_LIMITS))
      assert.ok(
        rows.some((cells) => cells.includes(unit.toLowerCase()) && cells.includes(maximum.toLocaleString('en'))),
        `${maximum} ${unit}`,
      );
  });
});
