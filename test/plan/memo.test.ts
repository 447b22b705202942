import assert from 'node:assert/strict';
import { PlanMemo } from '../../src/plan/memo.ts';

const copyOptions = (options) => ({ ...options });

describe('memoizing a function of an options object', () => {
  const [key, nad] = [{}, {}];

  it('returns the cached result if every field is equal, comparing arrays by element', () => {
    const memo = new PlanMemo();
    const result = memo.callWithOptions(copyOptions, key, { vlan: 101, nads: [nad] });
    assert.equal(memo.callWithOptions(copyOptions, key, { vlan: 101, nads: [nad] }), result);
  });

  it('calls the function again if a field is changed, added or removed', () => {
    const memo = new PlanMemo();
    for (const options of [{ vlan: 101 }, { vlan: 102 }, { vlan: 102, nads: [nad] }, { vlan: 102 }])
      assert.deepEqual(memo.callWithOptions(copyOptions, key, options), options);
  });
});
