import { gzipSync } from 'node:zlib';
import { buffer } from 'node:stream/consumers';
import { pack } from 'tar-stream';
import type { SimulatedMo } from '../../src/sandbox/apic/mit/mo.ts';
import type { SimulatedFabric } from '../../src/sandbox/apic/fabric.ts';

export type ExportedObject = Record<string, { attributes: Record<string, string>; children?: ExportedObject[] }>;

const OPERATIONAL_CLASSES = ['fvnsRtVlanNs', 'vmmEpPD', 'fvCEp'];

/** Exports the configuration as APIC does: with empty DNs, and without operational objects or attributes. */
export function exportFabric(fabric: SimulatedFabric, mo: SimulatedMo = fabric.get('uni')!): ExportedObject {
  const { modTs, state, ...attributes } = mo.attrs;
  const children = [...mo.children]
    .filter(({ cls }) => !OPERATIONAL_CLASSES.includes(cls))
    .map((child) => exportFabric(fabric, child));
  return { [mo.cls]: { attributes: { ...attributes, dn: '' }, children } };
}

export function formatXml(object: ExportedObject): string {
  const [cls, { attributes, children = [] }] = Object.entries(object)[0]!;
  const escapeXml = (text: string) => text.replace(/[&<"\n]/g, (character) => `&#${character.charCodeAt(0)};`);
  const attributePairs = Object.entries(attributes).map(([name, value]) => ` ${name}="${escapeXml(value)}"`);
  return `<${cls}${attributePairs.join('')}>${children.map(formatXml).join('')}</${cls}>\n`;
}

export async function createArchive(files: Record<string, string>) {
  const archive = pack();
  for (const [name, text] of Object.entries(files)) archive.entry({ name }, text);
  archive.finalize();
  return gzipSync(await buffer(archive as never));
}
