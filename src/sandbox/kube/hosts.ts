import type { KubernetesObject, V1OwnerReference } from '@kubernetes/client-node';
import type { SandboxObject } from './api.ts';
import { type SandboxCluster, NETWORKS } from './cluster.ts';
import { paths } from './paths.ts';

// Nodes and running VMs, as NMState and KubeVirt report them. The sandbox runs neither.

export interface NodeSpec {
  /** The state of the bond. */
  state?: 'up' | 'down';
  /** The state of each of the bond's links. */
  members?: ('up' | 'down')[];
  mtu?: number;
  trunk?: [min: number, max: number];
  bridge?: string;
}

/** The `currentState` of a node whose bridge has a bond as its uplink. */
export function buildNetworkState(spec: NodeSpec = {}): { interfaces: object[] } {
  const { state = 'up', members = [state, state], mtu = 9000, trunk = [2, 4094], bridge = 'br-vm' } = spec;
  const links = members.map((state, index) => ({ name: `ens2f${index}`, type: 'ethernet', state, mtu }));
  const bond = { mode: '802.3ad', port: links.map(({ name }) => name) };
  const vlan = { mode: 'trunk', 'trunk-tags': [{ 'id-range': { min: trunk[0], max: trunk[1] } }] };
  return {
    interfaces: [
      ...links,
      { name: 'bond1', type: 'bond', state, mtu, 'link-aggregation': bond },
      { name: bridge, type: 'linux-bridge', state: 'up', mtu, bridge: { port: [{ name: 'bond1', vlan }] } },
    ],
  };
}

/** Creates a Node and its NodeNetworkState. Requires the CRD from `buildNodeNetworkStateCrd`. */
export async function addNode(cluster: SandboxCluster, name: string, spec: NodeSpec = {}): Promise<void> {
  const capacity = { [`bridge.network.kubevirt.io/${spec.bridge ?? 'br-vm'}`]: '1k' };
  const labels = { 'kubevirt.io/schedulable': 'true' };
  await cluster.call('POST', '/api/v1/nodes', { metadata: { name, labels }, status: { capacity } });
  await cluster.call('POST', paths.nodeNetworkStates(), {
    apiVersion: 'nmstate.io/v1beta1',
    kind: 'NodeNetworkState',
    metadata: { name },
    status: { currentState: buildNetworkState(spec) },
  });
}

export interface VmSpec {
  namespace: string;
  name: string;
  /** The name of the NAD of its interface `nic1`. */
  nad: string;
  node: string;
  mac: string;
  addresses?: string[];
}

type Owner = SandboxObject & Required<Pick<KubernetesObject, 'apiVersion' | 'kind'>>;

const buildOwnerReferences = ({ apiVersion, kind, metadata: { name, uid = 'none' } }: Owner): V1OwnerReference[] => [
  { apiVersion, kind, name, uid, controller: true },
];

/** Builds the VirtualMachine, VirtualMachineInstance and launcher Pod of a running VM. */
export function buildVmObjects({
  namespace,
  name,
  nad,
  node,
  mac,
  addresses = [],
}: VmSpec): Record<'vm' | 'instance' | 'launcher', Owner & Record<string, unknown>> {
  const apiVersion = 'kubevirt.io/v1';
  const domain = { devices: { interfaces: [{ name: 'nic1', bridge: {}, macAddress: mac }] } };
  const spec = { domain, networks: [{ name: 'nic1', multus: { networkName: nad } }] };
  const interfaces = [{ name: 'nic1', mac, ipAddresses: addresses, linkState: 'up' }];
  const metadata = { namespace, name };
  const annotations = { [NETWORKS]: JSON.stringify([{ name: nad, namespace, mac, interface: 'pod16477688c0e' }]) };
  const instance = { apiVersion, kind: 'VirtualMachineInstance', metadata };
  const launcher = {
    namespace,
    name: `virt-launcher-${name}-x7k2p`,
    annotations,
    ownerReferences: buildOwnerReferences(instance),
  };
  return {
    vm: {
      apiVersion,
      kind: 'VirtualMachine',
      metadata,
      spec: { runStrategy: 'Always', template: { spec } },
      status: { printableStatus: 'Running' },
    },
    instance: { ...instance, spec, status: { phase: 'Running', nodeName: node, interfaces } },
    launcher: {
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: launcher,
      spec: { nodeName: node, terminationGracePeriodSeconds: 0, containers: [{ name: 'compute', image: 'launcher' }] },
      status: { phase: 'Running' },
    },
  };
}

export async function addRunningVm(cluster: SandboxCluster, spec: VmSpec): Promise<void> {
  const { namespace } = spec;
  const { vm, instance, launcher } = buildVmObjects(spec);
  const createObject = (path: string, object: Owner, owner?: Owner): Promise<Owner> =>
    cluster.call('POST', path, {
      ...object,
      metadata: { ...object.metadata, ownerReferences: owner && buildOwnerReferences(owner) },
    });
  const owner = await createObject(
    paths.VirtualMachineInstance(namespace),
    instance,
    await createObject(paths.VirtualMachine(namespace), vm),
  );
  await createObject(paths.pods(namespace), launcher, owner);
  await cluster.call('PATCH', `${paths.pods(namespace, launcher.metadata.name)}/status`, { status: launcher.status });
}
