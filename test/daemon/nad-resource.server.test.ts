import assert from 'node:assert/strict';
import { KubeApi } from '../../src/cluster/access/api.ts';
import { listAll } from '../../src/cluster/watches/watch-cache.ts';
import { watchResource } from '../../src/cluster/watches/watch.ts';
import { createNadResource } from '../../src/daemon/nad-resource.ts';
import { paths } from '../../src/sandbox/kube/paths.ts';
import { waitUntil } from '../../src/sandbox/wait.ts';
import { AAEP } from '../support/nads.ts';
import { scenario } from '../support/scenario.ts';

const LARGE_CONFIG = JSON.stringify({ type: 'macvlan', note: 'x'.repeat(1_000_000) });
const BRIDGE_CONFIG = JSON.stringify({ type: 'bridge', bridge: 'br-vm', vlan: 101 });
const LOCALNET_CONFIG = JSON.stringify({ type: 'ovn-k8s-cni-overlay', name: 'shared', vlanID: 101 });
const MANAGED_ANNOTATIONS = {
  'managed-by': 'cisco-network-operator',
  'aaep-name': AAEP,
  'epg-dn': 'uni/tn-a/ap-b/epg-c',
};

function createKubeApi(fixture) {
  const api = new KubeApi({}, { KUBECONFIG: fixture.kubeconfig });
  fixture.addCleanup(() => api.close());
  return api;
}

/** In list order: an unmanaged localnet NAD, 36 large NADs, a managed NAD, 4 large NADs, and another managed NAD. */
async function listWithLargeNads(fixture, networkType, managedConfig) {
  fixture.mirror.close();
  const createNad = (name, config, annotations?) =>
    fixture.cluster.createNad({ name, namespace: fixture.ns, annotations }, config);
  await createNad('a-unmanaged', LOCALNET_CONFIG);
  for (let index = 0; index < 40; index++) await createNad(`${index < 36 ? 'b' : 'd'}-large${index}`, LARGE_CONFIG);
  for (const name of ['c-managed', 'e-managed']) await createNad(name, managedConfig, MANAGED_ANNOTATIONS);

  const resource = createNadResource({ type: networkType });
  const { items } = await listAll(createKubeApi(fixture), {
    ...resource,
    ref: { ...resource.ref, namespace: fixture.ns },
  });
  assert.equal(items.size, 43);
  const getConfig = (name) => items.get(`${fixture.ns}/${name}`).config;
  assert.deepEqual([getConfig('c-managed'), getConfig('e-managed')], [managedConfig, managedConfig]);
  return {
    unmanagedConfig: getConfig('a-unmanaged'),
    skippedCount: [...items.values()].filter(({ config }) => config === '').length,
  };
}

describe('the NAD cache, with many large unmanaged NADs,', () => {
  scenario('loads all managed configs and few unmanaged ones', async (fixture) => {
    const { skippedCount } = await listWithLargeNads(fixture, 'bridge', BRIDGE_CONFIG);
    assert.ok(skippedCount >= 32, `only ${skippedCount} configs were skipped`);
  });

  scenario('loads every config if localnets are configured', async (fixture) => {
    assert.deepEqual(await listWithLargeNads(fixture, 'localnet', BRIDGE_CONFIG), {
      unmanagedConfig: LOCALNET_CONFIG,
      skippedCount: 0,
    });
  });

  scenario('loads every config while a managed NAD is still a localnet', async (fixture) => {
    assert.deepEqual(await listWithLargeNads(fixture, 'bridge', LOCALNET_CONFIG), {
      unmanagedConfig: LOCALNET_CONFIG,
      skippedCount: 0,
    });
  });

  scenario('receives complete objects from a watch, although each arrives in many chunks', async (fixture) => {
    const api = createKubeApi(fixture);
    const abortController = new AbortController();
    const receivedConfigs = [];
    const options = {
      resourceVersion: await api.list(paths.nads(fixture.ns), () => {}),
      seconds: 20,
      signal: abortController.signal,
    };
    const watchPromise = watchResource(
      api,
      paths.nads(fixture.ns),
      options,
      ({ object }) => object.spec && receivedConfigs.push(object.spec.config),
    );
    const configs = [LARGE_CONFIG, BRIDGE_CONFIG, LARGE_CONFIG];
    for (const [index, config] of configs.entries())
      await fixture.cluster.createNad({ name: `n${index}`, namespace: fixture.ns }, config);
    await waitUntil(() => receivedConfigs.length === configs.length, 'the events');
    abortController.abort();
    await assert.rejects(watchPromise, { name: 'AbortError' });
    assert.ok(configs.every((config, index) => receivedConfigs[index] === config));
  });
});
