import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import { listPodNadKeys, listVmNadKeys } from '../../src/cluster/consumers/references.ts';
import { RUN_PARAMETERS, buildTextArbitrary } from '../plan/seed.ts';

const NETWORKS = 'k8s.v1.cni.cncf.io/networks';
const DEFAULT = 'v1.multus-cni.io/default-network';
const STATUS = 'k8s.v1.cni.cncf.io/network-status';
const isKey = (key) => /^[^/]+\/.+$/s.test(key);

describe('the NADs of a pod in the namespace shop', () => {
  for (const [annotation, value, keys] of [
    [NETWORKS, 'a', ['shop/a']],
    [NETWORKS, 'a, lab/b@eth1 ,c@net2,', ['shop/a', 'lab/b', 'shop/c']],
    [NETWORKS, ' lab / a ', ['lab/a']],
    [NETWORKS, '/a', ['shop/a']],
    [NETWORKS, '[{"name":"a"},{"name":"b","namespace":"lab","interface":"x"}]', ['shop/a', 'lab/b']],
    [NETWORKS, '\n [{"Name":"a","NAMESPACE":"lab"}]', ['lab/a']],
    [NETWORKS, '[{"name":"a","namespace":""}]', ['shop/a']],
    [NETWORKS, '[{"name":"a","NAME":"b"}]', ['shop/a', 'shop/b']],
    [NETWORKS, '[null,7,{"name":7},{"name":"a"}]', ['shop/a']],
    [NETWORKS, '{"name":"a"}', ['shop/a']],
    [NETWORKS, '[{"name":"a"', []],
    [NETWORKS, '', []],
    [DEFAULT, 'a', ['kube-system/a', 'shop/a']],
    [DEFAULT, 'lab/a', ['lab/a']],
    [DEFAULT, '[{"name":"a","namespace":"lab"}]', ['lab/a']],
    [STATUS, '[{"name":"lab/a","interface":"net1"}]', ['lab/a']],
    ['other', 'a', []],
  ]) {
    it(`are ${keys.join(', ') || 'none'} for ${annotation}: ${JSON.stringify(value)}`, () => {
      assert.deepEqual(listPodNadKeys('shop', { [annotation]: value }), keys);
    });
  }

  it('include one that is still attached after the networks annotation was edited', () => {
    assert.deepEqual(listPodNadKeys('shop', { [NETWORKS]: 'b', [STATUS]: '[{"name":"shop/a"}]' }), [
      'shop/b',
      'shop/a',
    ]);
  });

  it('are found despite any malformed value in another annotation', async () => {
    const item = fc.dictionary(fc.constantFrom('name', 'Namespace', '__proto__'), fc.jsonValue());
    const malformed = fc.oneof(fc.json(), fc.array(item).map(JSON.stringify), buildTextArbitrary(...'a/@,[]{}":'));
    const assertKeyFound = (annotations) => {
      const keys = listPodNadKeys('shop', { ...annotations, [annotations.sound]: '[{"name":"lab/a"}]' });
      assert.ok(keys.includes('lab/a'));
    };
    const validAnnotation = fc.constantFrom(NETWORKS, DEFAULT, STATUS);
    const pods = fc.record({
      sound: validAnnotation,
      [NETWORKS]: malformed,
      [DEFAULT]: malformed,
      [STATUS]: malformed,
    });
    await fc.assert(fc.property(pods, assertKeyFound), { ...RUN_PARAMETERS, numRuns: RUN_PARAMETERS.numRuns * 5 });
  });
});

describe('the NADs of a KubeVirt object', () => {
  const buildVm = (networks) => ({ spec: { template: { spec: { networks } } } });
  const listNadKeys = (object) => listVmNadKeys('shop', object, ['spec', 'template', 'spec']);

  it('are those of its Multus networks', () => {
    const networks = [
      { pod: {} },
      { multus: { networkName: 'a' } },
      { multus: { networkName: 'lab/b', default: true } },
    ];
    assert.deepEqual(listNadKeys(buildVm(networks)), ['shop/a', 'lab/b']);
  });

  it('are found without a crash in any JSON', async () => {
    const multusNetworks = fc.array(
      fc.oneof(fc.jsonValue(), buildTextArbitrary(...'a/@')).map((networkName) => ({ multus: { networkName } })),
    );
    const objects = fc.oneof(fc.jsonValue(), fc.jsonValue().map(buildVm), multusNetworks.map(buildVm));
    await fc.assert(
      fc.property(objects, (object) => listNadKeys(object).every(isKey)),
      RUN_PARAMETERS,
    );
  });
});
