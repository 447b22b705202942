// A model of what the ACI provider does with the resources that `-o terraform` prints.
import assert from 'node:assert/strict';
import type { SimulatedFabric } from '../../src/sandbox/apic/fabric.ts';
import { applyPost } from '../../src/sandbox/apic/post.ts';

const parseStrings = (hcl: string): Record<string, string> =>
  Object.fromEntries(
    [...hcl.matchAll(/(\w+) += ("(?:[^"\\]|\\.)*")/g)].map(([, name, value]) => [name, JSON.parse(value!)]),
  );

export const parseResources = (hcl: string) =>
  [...hcl.matchAll(/^resource "(\w+)" "([A-Za-z_][\w-]*)" \{\n([^]*?)^\}/gm)].map(([, type, name, body]) => {
    const parseMap = (argument: string) => {
      const text = new RegExp(`^  ${argument} += \\{(.*)\\}$`, 'm').exec(body!)?.[1];
      return text === undefined ? undefined : parseStrings(text);
    };
    const { dn, class_name, parent_dn, key, value } = parseStrings(body!);
    assert.match(type!, /^aci_(annotation|rest_managed)$/);
    const object =
      type === 'aci_annotation'
        ? { cls: 'tagAnnotation', dn: `${parent_dn}/annotationKey-[${key}]`, content: { key, value } }
        : { cls: class_name!, dn: dn!, content: parseMap('content') };
    return { address: `${type}.${name}`, body: body!, ...object, contentOnDestroy: parseMap('content_on_destroy') };
  });

export function applyResources(fabric: SimulatedFabric, hcl: string): void {
  for (const { cls, dn, content } of parseResources(hcl)) applyPost(fabric, dn, { [cls]: { attributes: content } });
}

export function destroyResources(fabric: SimulatedFabric, hcl: string): void {
  for (const { cls, dn, contentOnDestroy = { status: 'deleted' } } of parseResources(hcl).toReversed())
    if (fabric.get(dn)) applyPost(fabric, dn, { [cls]: { attributes: contentOnDestroy } });
}
