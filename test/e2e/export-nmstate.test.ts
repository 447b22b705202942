import assert from 'node:assert/strict';
import { buildNodeNetworkPolicyCrd } from '../../src/sandbox/kube/crds.ts';
import { RacksFixture } from '../racks/racks-fixture.ts';
import { createTemporaryObject } from '../support/commands.ts';
import { scenario } from '../support/scenario.ts';

describe('export nmstate', () => {
  scenario("reads the cluster's other policies, and prints nothing if it may not", async (fixture) => {
    const racks = await RacksFixture.open(fixture, 1);
    for (const name of ['a', 'b']) await racks.addNode(name, 0);
    const runExport = (nodes: string) => fixture.runCli(['export', 'nmstate', '--node', nodes]);
    assert.match((await runExport('a,c')).stderr, /--node "c" is not a node/);

    await fixture.installCrds(buildNodeNetworkPolicyCrd());
    await createTemporaryObject(fixture, '/apis/nmstate.io/v1/nodenetworkconfigurationpolicies', {
      apiVersion: 'nmstate.io/v1',
      kind: 'NodeNetworkConfigurationPolicy',
      metadata: { name: 'older' },
      spec: {
        nodeSelector: { 'kubernetes.io/hostname': 'b' },
        desiredState: { interfaces: [{ name: 'br-vm', type: 'linux-bridge' }] },
      },
    });
    const { exit, stdout, stderr } = await runExport('a,b');
    assert.deepEqual([exit, stdout.match(/hostname: \w+/g)], [1, ['hostname: a']]);
    assert.match(stderr, /No policy for b: The NodeNetworkConfigurationPolicy older also configures br-vm/);

    fixture.gateway.fault = (_, url) => (url.includes('/nodenetworkconfigurationpolicies') ? 403 : undefined);
    const deniedResult = await runExport('a,b');
    assert.deepEqual([deniedResult.exit === 0, deniedResult.stdout], [false, '']);
  });
});
