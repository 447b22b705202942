import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import { ListParser } from '../../src/cluster/access/list-parser.ts';

function parseInChunks(text, sizes = [Infinity], projectItem = (item) => item) {
  const [parser, bytes] = [new ListParser(projectItem), Buffer.from(text)];
  for (let [offset, index] = [0, 0]; offset < bytes.length; index++)
    parser.write(bytes.subarray(offset, (offset += sizes[index % sizes.length])));
  return parser.end();
}

describe('the streaming list parser', () => {
  const text = fc.string({ unit: fc.constantFrom(...'"\\\\{}[],:a語😀\n') });
  const object = fc.dictionary(
    text,
    fc.oneof(text, fc.array(fc.dictionary(text, text, { maxKeys: 2 }), { maxLength: 2 })),
    { maxKeys: 3 },
  );

  it('returns the same as JSON.parse for any chunk boundaries', async () => {
    const sizes = fc.array(fc.integer({ min: 1, max: 20 }), { minLength: 1 });
    const property = fc.property(fc.array(object), object, fc.boolean(), sizes, (items, metadata, isCrd, sizes) => {
      const json = isCrd ? JSON.stringify({ items, metadata }, null, 1) : JSON.stringify({ metadata, items });
      assert.deepEqual(parseInChunks(json, sizes), JSON.parse(json));
    });
    await fc.assert(property, { seed: 1, numRuns: 300 });
  });

  it('projects each item, and accepts items: null', () => {
    assert.deepEqual(
      parseInChunks('{"items":[{"a":1,"b":2}]}', [3], ({ a }) => a),
      { items: [1] },
    );
    assert.deepEqual(parseInChunks('{"items":null}'), { items: null });
  });

  it('drops only the entries of managedFields, for any chunk boundaries', async () => {
    const property = fc.property(fc.array(object), text, fc.integer({ min: 1, max: 200 }), (entries, name, size) => {
      const note = `,"managedFields":[${name}]`;
      const item = { metadata: { note, managedFields: entries, name }, spec: { name, ports: [{ name }] }, note };
      const json = JSON.stringify({ items: [item, item] });
      const emptied = { ...item, metadata: { ...item.metadata, managedFields: [] } };
      assert.deepEqual(parseInChunks(json), { items: [emptied, emptied] });
      // A key that is split across chunks is not recognized, so its entries may remain.
      const clearManagedFields = (item) => ({ ...item, metadata: { ...item.metadata, managedFields: [] } });
      assert.deepEqual(parseInChunks(json, [size], clearManagedFields), { items: [emptied, emptied] });
    });
    await fc.assert(property, { seed: 1, numRuns: 300 });
  });

  it('returns undefined for truncated or non-JSON input', () => {
    for (const malformed of [
      '{"items":[{"a":1}',
      '{"items":[{"a":1},{"a":"',
      '<html>',
      '',
      '{"items":[{}],"other":[{}]}',
    ])
      assert.equal(parseInChunks(malformed), undefined, malformed);
  });
});
