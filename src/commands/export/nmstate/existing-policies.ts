// NMState reapplies every policy in no fixed order, so two policies for one interface undo each other.
import type { ProjectedClusterObject } from '../../../catalog/entry.ts';
import type { NODE_POLICY } from '../../../catalog/nodes.ts';
import type { Node } from '../../../model/observation/cluster.ts';
import { matchesSelector, toLabelSelector } from '../../../model/selector.ts';
import { buildPolicyName, type NodeLayout } from './policy.ts';
import { SkipNodeError } from './skip-node-error.ts';

export type ExistingPolicy = ProjectedClusterObject<typeof NODE_POLICY>;
type DesiredState = NonNullable<NonNullable<ExistingPolicy['spec']>['desiredState']>;
type DesiredInterface = NonNullable<DesiredState['interfaces']>[number];

const isSelecting = ({ spec }: ExistingPolicy, { labels }: Node): boolean =>
  matchesSelector(toLabelSelector({ matchLabels: spec?.nodeSelector }), labels);

/** The interfaces that `entry` is attached to or contains. */
function listRelatedNames(entry: DesiredInterface): (string | undefined)[] {
  const bridgePorts = entry.bridge?.port ?? [];
  return [
    entry.controller,
    entry.vlan?.['base-iface'],
    ...(entry['link-aggregation']?.port ?? []),
    ...[...bridgePorts, ...bridgePorts.flatMap((port) => port['link-aggregation']?.port ?? [])].map(({ name }) => name),
  ];
}

/** Another policy may set what the printed one does not contradict, such as LLDP or the number of virtual functions. */
const isContradictingPort = (
  { state = 'up', mtu, controller, ipv4, ipv6 }: DesiredInterface,
  layout: NodeLayout,
): boolean =>
  state !== 'up' || (mtu ?? layout.mtu) !== layout.mtu || Boolean(controller || ipv4?.enabled || ipv6?.enabled);

/** Returns the name of an interface or localnet that both `desiredState` and `layout` configure. */
function findSharedName({ interfaces = [], ovn }: DesiredState, layout: NodeLayout): string | undefined {
  const { bond, bridge, replacedBonds, ports, network } = layout;
  const devices = [bond, bridge, ...replacedBonds];
  const names = interfaces.flatMap((entry) => [
    ports.includes(entry.name ?? '') && !isContradictingPort(entry, layout) ? undefined : entry.name,
    ...listRelatedNames(entry),
  ]);
  const mapping = ovn?.['bridge-mappings']?.find(
    (entry) =>
      network.type === 'localnet' &&
      entry.localnet === network.physicalNetwork &&
      (entry.state === 'absent' || entry.bridge !== bridge),
  );
  return [...devices, ...ports].find((name) => names.includes(name)) ?? (mapping && `the localnet ${mapping.localnet}`);
}

/** Applying the printed policy replaces the one with the same name, so that one is no conflict. */
export function validateExistingPolicies(
  layout: NodeLayout,
  node: Node,
  { existingPolicies, allNodes }: { existingPolicies: readonly ExistingPolicy[]; allNodes: readonly Node[] },
): void {
  for (const policy of existingPolicies) {
    const description = `The NodeNetworkConfigurationPolicy ${policy.metadata?.name}`;
    if (policy.metadata?.name === buildPolicyName(node.name)) {
      if (allNodes.some((other) => other.name !== node.name && isSelecting(policy, other)))
        throw new SkipNodeError(`${description} would be replaced, but selects another node.`);
    } else if (isSelecting(policy, node)) {
      const sharedName = findSharedName(policy.spec?.desiredState ?? {}, layout);
      if (sharedName)
        throw new SkipNodeError(
          `${description} also configures ${sharedName}. Remove that from it, or delete it; the node keeps its configuration.`,
        );
    }
  }
}
