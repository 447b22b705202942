import { configureHostPorts } from '../../src/sandbox/apic/access-policies.ts';
import { buildNetworkState, type NodeSpec } from '../../src/sandbox/kube/hosts.ts';
import { paths } from '../../src/sandbox/kube/paths.ts';
import type { E2eFixture } from '../support/e2e-fixture.ts';

const LEAVES = [101, 102];

/** Adds a node whose two bonded ports have `port` of two leaves as LLDP neighbors. The access policies assign those to `aaep`. */
export async function addCabledNode(
  fixture: E2eFixture,
  name: string,
  aaep: string,
  port: number,
  spec?: NodeSpec,
  labels = {},
) {
  configureHostPorts(fixture.fabric, { host: name, aaep, leaves: LEAVES, port });
  const currentState = buildNetworkState(spec);
  for (const [index, leaf] of LEAVES.entries()) {
    const neighbor = [
      { type: 5, 'system-name': `${name}-leaf${leaf}` },
      { type: 6, 'system-description': `topology/pod-1/node-${leaf}` },
      { type: 2, 'port-id': `Eth1/${port}` },
    ];
    Object.assign(currentState.interfaces[index], { lldp: { enabled: true, neighbors: [neighbor] } });
  }
  await fixture.cluster.call('POST', '/api/v1/nodes', {
    metadata: { name, labels: { 'kubevirt.io/schedulable': 'true', 'kubernetes.io/hostname': name, ...labels } },
    status: { capacity: { 'bridge.network.kubevirt.io/br-vm': '1k' } },
  });
  fixture.addCleanup(() => fixture.cluster.tryCall('DELETE', `/api/v1/nodes/${name}`));
  await fixture.cluster.call('POST', paths.nodeNetworkStates(), {
    apiVersion: 'nmstate.io/v1beta1',
    kind: 'NodeNetworkState',
    metadata: { name },
    status: { currentState },
  });
}
