// Chooses the bridge and the bond that a policy configures, without affecting any other device of the node.
import type { Bond, Bridge, BridgePort, NodeGraph } from '../../../checks/node/graph.ts';
import { formatList } from '../../../model/list.ts';
import type { NetworkSettings } from '../../../model/settings.ts';
import { SkipNodeError } from './skip-node-error.ts';
import type { PortUses } from './port-uses.ts';

const MAX_INTERFACE_NAME_LENGTH = 15;

const hasDevice = (graph: NodeGraph, name: string): boolean =>
  graph.interfaces.has(name) ||
  [...graph.ovsBridges.values()].some((bridge) => [bridge, ...bridge.ports].some((device) => device.name === name));

/** Returns the configured Linux bridge, or the OVS bridge that the localnet is mapped to (default: `br-` and its name). */
export function findBridge(
  graph: NodeGraph,
  network: NetworkSettings,
): { name: string; targetBridge: Bridge | undefined } {
  const isLinux = network.type === 'bridge';
  const mappedBridge = isLinux ? network.bridge : graph.localnets.get(network.physicalNetwork);
  const name = mappedBridge ?? `br-${isLinux ? '' : network.physicalNetwork}`.slice(0, MAX_INTERFACE_NAME_LENGTH);
  const targetBridge =
    mappedBridge === undefined ? undefined : (isLinux ? graph.linuxBridges : graph.ovsBridges).get(name);
  if (!targetBridge && hasDevice(graph, name))
    throw new SkipNodeError(`Its interface ${name} is not the bridge that the NADs need.`);
  return { name, targetBridge };
}

/** A policy replaces the bridge's port list, so an existing bridge may have only an uplink without other uses. */
export function validateTargetBridge(uses: PortUses): void {
  const { graph, targetBridge } = uses;
  if (!targetBridge) return;
  for (const name of [targetBridge.name, ...targetBridge.ports.map((port) => port.name)]) {
    const [address] = graph.interfaces.get(name)?.addresses ?? [];
    if (address) throw new SkipNodeError(`${name} carries the node's own address ${address}.`);
  }
  const subInterface = [...graph.interfaces.values()].find(({ vlan }) => vlan?.parent === targetBridge.name);
  if (subInterface)
    throw new SkipNodeError(`Bridge ${targetBridge.name} carries the sub-interface ${subInterface.name}.`);
  const localnetMappings = [...graph.localnets.values()].filter(
    (bridge) => targetBridge.isOvs && bridge === targetBridge.name,
  );
  if (localnetMappings.length > 1)
    throw new SkipNodeError(`Bridge ${targetBridge.name} serves other localnets too, whose VLANs are not known.`);
  for (const port of uses.targetUplinks) validateTargetUplink(uses, targetBridge, port);
}

function validateTargetUplink(uses: PortUses, bridge: Bridge, { name, bond }: BridgePort): void {
  const link = uses.graph.interfaces.get(name);
  const members = link?.type === 'ethernet' ? [name] : (bond ?? link?.bond)?.members;
  if (!members)
    throw new SkipNodeError(`Bridge ${bridge.name} has the port ${name}, which is neither a physical port nor a bond.`);
  const blocker = members.map((member) => uses.findBlocker(member)).find(Boolean);
  if (blocker) throw new SkipNodeError(`${blocker}.`);
}

/** An existing bond keeps its name, unless `requestedName` is set. */
export function chooseBond(
  uses: PortUses,
  ports: readonly string[],
  requestedName: string | undefined,
): { bond: string; existingBond: Bond | undefined; replacedBonds: string[] } {
  const { graph, targetBridge } = uses;
  const existingBonds = [...new Set(ports.flatMap((port) => uses.findBond(port) ?? []))];
  for (const { name, members = [] } of existingBonds) {
    const remainingPorts = members.filter((member) => !ports.includes(member));
    if (remainingPorts.length > 0 && !targetBridge?.ports.some((port) => port.name === name))
      throw new SkipNodeError(`${name} would lose ports, and be left with ${formatList(remainingPorts)}.`);
  }
  let bondNumber = 1;
  while (hasDevice(graph, `bond${bondNumber}`)) bondNumber++;
  const bond = requestedName ?? existingBonds[0]?.name ?? `bond${bondNumber}`;
  if (hasDevice(graph, bond) && !existingBonds.some(({ name }) => name === bond))
    throw new SkipNodeError(
      `It has an interface ${bond} already, which lacks these ports. Pass another name to --bond.`,
    );
  const existingBond = existingBonds.find(({ name }) => name === bond) ?? existingBonds[0];
  return { bond, existingBond, replacedBonds: existingBonds.map(({ name }) => name).filter((name) => name !== bond) };
}
