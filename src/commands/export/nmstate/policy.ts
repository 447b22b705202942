// Builds a NodeNetworkConfigurationPolicy. Its CRD accepts any `desiredState`, so the API server does not catch typos here.
import { createHash } from 'node:crypto';
import type { Bond } from '../../../checks/node/graph.ts';
import type { NetworkSettings } from '../../../model/settings.ts';

export const HOSTNAME_LABEL = 'kubernetes.io/hostname';

/** Lets `kubectl apply --selector` apply one policy of the list. */
const POLICY_LABEL = 'aci.attachmentmonitor/policy';

export interface NodeLayout {
  node: string;
  hostname: string;
  network: NetworkSettings;
  bridge: string;
  bond: string;
  /** The bond that has the ports now. Its name differs from `bond` if `--bond` renames it. */
  existingBond: Bond | undefined;
  mode: string;
  ports: readonly string[];
  /** Bonds that lose their ports to `bond`. */
  replacedBonds: readonly string[];
  mtu: number;
  /** In ascending order. */
  vlans: readonly number[];
}

/** NMState copies a policy's name into a label, whose value has at most this many characters. */
const MAX_POLICY_NAME_LENGTH = 63;

/** Otherwise NetworkManager would request an address, and the node would join the untagged EPG. */
const NO_ADDRESS = { ipv4: { enabled: false }, ipv6: { enabled: false } };

export function buildPolicyName(node: string): string {
  const name = `vmm-lite-${node}`;
  if (name.length <= MAX_POLICY_NAME_LENGTH) return name;
  const hash = createHash('sha256').update(node).digest('hex').slice(0, 8);
  return `${name.slice(0, MAX_POLICY_NAME_LENGTH - hash.length - 1).replace(/[.-]+$/, '')}-${hash}`;
}

function buildTrunkTags(vlans: readonly number[]): object[] {
  const vlanSet = new Set(vlans);
  const rangeEnds = vlans.filter((vlan) => !vlanSet.has(vlan + 1));
  return vlans
    .filter((vlan) => !vlanSet.has(vlan - 1))
    .map((min, index) => (min === rangeEnds[index] ? { id: min } : { 'id-range': { min, max: rangeEnds[index] } }));
}

/** NMState resets a bond's options when its mode changes, and merges them otherwise. */
function buildLinkAggregation({ existingBond, mode, ports }: NodeLayout): object {
  // On a Linux bond, balance-slb is an option of balance-xor. Empty `options` reset it.
  const isSlbOption = existingBond?.mode === 'balance-slb' && 'balance-slb' in existingBond.options;
  if (existingBond?.mode !== mode) return { mode, ...(isSlbOption && { options: {} }), port: ports };
  const entries = Object.entries(existingBond.options).filter(
    ([key, value]) => key !== 'primary' || ports.includes(String(value)),
  );
  const options = entries.length > 0 && { options: Object.fromEntries(entries) };
  return { mode: isSlbOption ? 'balance-xor' : mode, ...options, port: ports };
}

export function buildNodePolicy(layout: NodeLayout): object {
  const { node, hostname, network, bridge, bond, ports, replacedBonds, mtu, vlans } = layout;
  const port = [{ name: bond, vlan: { mode: 'trunk', 'trunk-tags': buildTrunkTags(vlans) } }];
  // OVN-Kubernetes adds a patch port to a localnet's bridge, which NMState would otherwise remove.
  const ovsBridge = { 'allow-extra-patch-ports': true, options: { stp: false }, port };
  const linuxBridge = { options: { stp: { enabled: false } }, port };
  const interfaces = [
    ...ports.map((name) => ({ name, type: 'ethernet', state: 'up', mtu, lldp: { enabled: true } })),
    { name: bond, type: 'bond', state: 'up', mtu, ...NO_ADDRESS, 'link-aggregation': buildLinkAggregation(layout) },
    network.type === 'bridge'
      ? { name: bridge, type: 'linux-bridge', state: 'up', mtu, ...NO_ADDRESS, bridge: linuxBridge }
      : { name: bridge, type: 'ovs-bridge', state: 'up', bridge: ovsBridge },
    ...replacedBonds.map((name) => ({ name, type: 'bond', state: 'absent' })),
  ];
  const ovn = network.type === 'localnet' && {
    ovn: { 'bridge-mappings': [{ localnet: network.physicalNetwork, bridge, state: 'present' }] },
  };
  const name = buildPolicyName(node);
  return {
    apiVersion: 'nmstate.io/v1',
    kind: 'NodeNetworkConfigurationPolicy',
    metadata: { name, labels: { [POLICY_LABEL]: name } },
    spec: { nodeSelector: { [HOSTNAME_LABEL]: hostname }, desiredState: { interfaces, ...ovn } },
  };
}
