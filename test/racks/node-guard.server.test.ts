import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { FENCE_RESOURCE } from '../../src/model/fence.ts';
import { createPlacement } from '../../src/model/placement.ts';
import { NODE_AAEP_KEY } from '../../src/model/racks.ts';
import { INSTALL_NAME, INSTALL_NAMESPACE } from '../../src/model/settings.ts';
import { SandboxCluster } from '../../src/sandbox/kube/cluster.ts';
import { waitUntil } from '../../src/sandbox/wait.ts';
import { applyManifests } from '../support/commands.ts';
import { scenario } from '../support/scenario.ts';
import { NODES_PATH, type RawNode } from './racks-fixture.ts';

const readManifest = (name: string) => readFileSync(new URL(`../../manifests/${name}.yaml`, import.meta.url), 'utf8');
const KINDS = ['ClusterRole', 'ClusterRoleBinding', 'ValidatingAdmissionPolicy', 'ValidatingAdmissionPolicyBinding'];
const { resource } = createPlacement(['Rack1']);

const FORBIDDEN_PATCHES = {
  'a condition': { status: { conditions: [{ type: 'Ready', status: 'False' }] } },
  'removing the conditions': { status: { conditions: null } },
  'an address': { status: { addresses: [{ type: 'InternalIP', address: '192.0.2.8' }] } },
  'a new field': { status: { images: [{ names: ['app'] }] } },
  'a label': { metadata: { labels: { rack: '2' } } },
  'removing the labels': { metadata: { labels: null } },
  'an annotation': { metadata: { annotations: { other: 'new' } } },
  'removing the annotations': { metadata: { annotations: null } },
  'a finalizer': { metadata: { finalizers: ['example.com/hold'] } },
  'an owner': { metadata: { ownerReferences: [{ apiVersion: 'v1', kind: 'Namespace', name: 'x', uid: 'x' }] } },
  'its CPUs': { status: { capacity: { cpu: '1' } } },
  'its allocatable CPUs': { status: { allocatable: { cpu: '1' } } },
  'a new resource': { status: { capacity: { 'example.com/gpu': '1', [resource]: '1' } } },
  'removing a resource': { status: { capacity: { 'bridge.network.kubevirt.io/br-vm': null } } },
  "the fence's resource": { status: { allocatable: { [FENCE_RESOURCE]: '1' } } },
};

describe('the shipped RBAC and node guard', () => {
  scenario('let the daemon change its own resources and annotation on a node, and nothing else', async (fixture) => {
    await applyManifests(fixture, `${readManifest('node-guard')}\n---\n${readManifest('rbac')}`, KINDS);
    fixture.addCleanup(() => fixture.cluster.tryCall('DELETE', NODES_PATH));
    await fixture.cluster.call('POST', NODES_PATH, { metadata: { name: 'bare' } });
    await fixture.cluster.call('POST', NODES_PATH, {
      metadata: { name: 'full', labels: { rack: '1' }, annotations: { other: 'old' } },
      status: {
        capacity: { cpu: '8', 'bridge.network.kubevirt.io/br-vm': '1k' },
        conditions: [{ type: 'Ready', status: 'True' }],
        addresses: [{ type: 'InternalIP', address: '192.0.2.7' }],
      },
    });
    const token = await fixture.cluster.createServiceAccountToken(INSTALL_NAMESPACE, INSTALL_NAME);
    const daemon = new SandboxCluster({ ...fixture.cluster.access, token });
    fixture.addCleanup(() => daemon.agent.destroy());
    const getPatchError = (path: string, patch: object) =>
      daemon.call('PATCH', `${NODES_PATH}/${path}`, patch).then(() => 'it was accepted', String);
    const isGuarded = async () =>
      /vmm-lite may change/.test(await getPatchError('full/status?dryRun=All', FORBIDDEN_PATCHES['a label']));
    await waitUntil(isGuarded, 'the policy to be enforced', { intervalMs: 200 });

    for (const name of ['bare', 'full'])
      for (const [amount, aaep] of [
        ['100k', 'Rack1'],
        [null, null],
      ]) {
        const amounts = { [resource]: amount };
        const patch = {
          metadata: { annotations: { [NODE_AAEP_KEY]: aaep } },
          status: { capacity: amounts, allocatable: amounts },
        };
        const { status } = await daemon.call<RawNode>('PATCH', `${NODES_PATH}/${name}/status`, patch);
        assert.equal(status.allocatable?.[resource], amount ?? undefined);
      }
    for (const [title, patch] of Object.entries(FORBIDDEN_PATCHES))
      assert.match(await getPatchError('full/status', patch), /vmm-lite may change/, title);
    assert.match(await getPatchError('full', { spec: { unschedulable: true } }), /cannot patch resource \\?"nodes/);
    await fixture.cluster.call('PATCH', `${NODES_PATH}/full/status`, FORBIDDEN_PATCHES['a condition']);
  });
});
