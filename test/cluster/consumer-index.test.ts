import assert from 'node:assert/strict';
import { ConsumerIndex } from '../../src/cluster/consumers/consumer-index.ts';

const buildTemplate = (annotations) => ({ metadata: { annotations } });
const WEB_TEMPLATE = buildTemplate({ 'k8s.v1.cni.cncf.io/networks': 'web' });
const buildCondition = (type, status = 'True') => ({ status: { conditions: [{ type, status }] } });
const buildPlan = (spec = {}) => ({
  spec: { targetNamespace: 'shop', map: { network: { namespace: 'mtv', name: 'it' } }, ...spec },
});
const buildNetworkMap = (destination) => ['NetworkMap', { spec: { map: [null, { destination }] } }, 'mtv'];
const NETWORK_MAP = buildNetworkMap({ type: 'multus', namespace: 'shop', name: 'web' });

function listConsumerKinds(...objects) {
  const index = new ConsumerIndex(new Set(['shop/web']));
  for (const [kind, body, namespace = 'shop'] of objects)
    index.set(kind, { metadata: { namespace, name: 'it', creationTimestamp: '2026-01-01T00:00:00Z' }, ...body });
  return index
    .getConsumers(['shop/web'])
    .get('shop/web')
    .map(({ kind }) => kind);
}

describe("a NAD's consumers", () => {
  for (const [title, objects, expectedKinds] of [
    ['include a Deployment', [['Deployment', { spec: { template: WEB_TEMPLATE } }]], ['Deployment']],
    ['include a CronJob', [['CronJob', { spec: { jobTemplate: { spec: { template: WEB_TEMPLATE } } } }]], ['CronJob']],
    [
      'include an unfinished Job',
      [['Job', { spec: { template: WEB_TEMPLATE }, ...buildCondition('Failed', 'False') }]],
      ['Job'],
    ],
    ['exclude a completed Job', [['Job', { spec: { template: WEB_TEMPLATE }, ...buildCondition('Complete') }]], []],
    [
      'exclude a workload that references a NAD of the same name in its own namespace',
      [['DaemonSet', { spec: { template: WEB_TEMPLATE } }, 'lab']],
      [],
    ],
    [
      'exclude a workload with a malformed template',
      [['StatefulSet', { spec: { template: buildTemplate({ 'k8s.v1.cni.cncf.io/networks': 7 }) } }]],
      [],
    ],
    ['include a Plan, through its NetworkMap', [['Plan', buildPlan(), 'mtv'], NETWORK_MAP], ['Plan']],
    [
      'include a failed Plan',
      [NETWORK_MAP, ['Plan', { ...buildPlan(), ...buildCondition('Failed') }, 'mtv']],
      ['Plan'],
    ],
    [
      'include a Plan whose NetworkMap defaults to the target namespace',
      [['Plan', buildPlan(), 'mtv'], buildNetworkMap({ type: 'multus', name: 'web' })],
      ['Plan'],
    ],
    [
      'include a Plan, through its transfer network',
      [['Plan', buildPlan({ transferNetwork: { namespace: 'shop', name: 'web' } }), 'mtv']],
      ['Plan'],
    ],
    [
      'exclude a succeeded Plan',
      [NETWORK_MAP, ['Plan', { ...buildPlan(), ...buildCondition('Succeeded') }, 'mtv']],
      [],
    ],
    [
      'exclude a Plan that was later archived',
      [NETWORK_MAP, ['Plan', buildPlan(), 'mtv'], ['Plan', buildPlan({ archived: true }), 'mtv']],
      [],
    ],
    ['exclude a NetworkMap without a Plan', [NETWORK_MAP], []],
  ]) {
    it(title, () => assert.deepEqual(listConsumerKinds(...objects), expectedKinds));
  }
});
