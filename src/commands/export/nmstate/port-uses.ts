// Determines the existing uses of a node's physical ports, and so which ports a policy may reconfigure.
import type { Bond, Bridge, BridgePort, Interface, NodeGraph } from '../../../checks/node/graph.ts';
import { findPhysicalPorts } from '../../../checks/node/uplinks.ts';
import type { TrunkRequirements } from './requirements.ts';
import { SkipNodeError } from './skip-node-error.ts';

/** Interface types whose underlying port cannot be determined from the NMState fields that are parsed. */
const UNTRACEABLE_TYPES = ['mac-vlan', 'mac-vtap', 'ipvlan', 'macsec', 'team', 'hsr'];

type NadUses = Pick<TrunkRequirements, 'bridges' | 'nadByDevice'>;

export class PortUses {
  /** By port name: an interface that has a node IP address and sends its traffic through that port. */
  readonly #addressedInterfaceByPort = new Map<string, Interface>();
  readonly #bridges: Bridge[];
  readonly #nadUses: NadUses;
  readonly graph: NodeGraph;
  readonly targetBridge: Bridge | undefined;
  /** The ports of `targetBridge`, except those of workloads and of OVN. A policy replaces them all. */
  readonly targetUplinks: readonly BridgePort[];

  /** `targetBridge` is the policy's bridge, if it exists. */
  constructor(graph: NodeGraph, targetBridge: Bridge | undefined, nadUses: NadUses) {
    this.graph = graph;
    this.targetBridge = targetBridge;
    this.#nadUses = nadUses;
    this.#bridges = [...graph.linuxBridges.values(), ...graph.ovsBridges.values()];
    this.targetUplinks =
      targetBridge?.ports.filter((port) => port.name !== targetBridge.name && !this.#isWorkloadPort(port)) ?? [];
    for (const link of graph.interfaces.values()) {
      if (link.bond && !link.bond.members) throw new SkipNodeError(`NMState does not list the ports of ${link.name}.`);
      if (link.addresses.length === 0) continue;
      if (UNTRACEABLE_TYPES.includes(link.type))
        throw new SkipNodeError(`${link.name} (${link.type}) has one of the node's addresses, and may use any port.`);
      for (const { name } of findPhysicalPorts(graph, link)) this.#addressedInterfaceByPort.set(name, link);
    }
  }

  #isWorkloadPort({ name, bond }: BridgePort): boolean {
    if (/^patch-.*br-int$/.test(name)) return true;
    const link = this.graph.interfaces.get(name);
    // A veth pair can also connect two bridges.
    if (link?.peer && this.findBridge(link.peer)) return false;
    return /^(veth|tap|vnet)/.test(name) || (!link && !bond && !name.startsWith('patch-'));
  }

  /** The Linux or OVS bond that has this port. */
  findBond(port: string): Bond | undefined {
    const ovsBonds = this.#bridges.flatMap(({ ports }) => ports.map(({ bond }) => bond));
    const linuxBonds = [...this.graph.interfaces.values()].map(({ bond }) => bond);
    return [...linuxBonds, ...ovsBonds].find((bond) => bond?.members?.includes(port));
  }

  /** The bridge that has this port, or its bond. */
  findBridge(port: string): Bridge | undefined {
    const names = [port, this.findBond(port)?.name];
    return this.#bridges.find(({ ports }) => ports.some(({ name }) => names.includes(name)));
  }

  /** The names of `port`, its bond and its bridge. */
  #listStackNames(port: string): string[] {
    return [port, this.findBond(port)?.name ?? [], this.findBridge(port)?.name ?? []].flat();
  }

  /** Returns a clause that names a NAD that uses `port`, its bond, its bridge or one of its virtual functions. */
  findNadBlocker(port: string): string | undefined {
    const virtualFunctions = this.graph.interfaces.get(port)?.virtualFunctions ?? [];
    const { nadByDevice } = this.#nadUses;
    const device = [port, ...virtualFunctions]
      .flatMap((name) => (name ? this.#listStackNames(name) : []))
      .find((name) => nadByDevice.has(name));
    return device && `${port} is used by NAD ${nadByDevice.get(device)}${device === port ? '' : `, through ${device}`}`;
  }

  /** Returns a clause that explains why a policy must not reconfigure `port`, or undefined if it may. */
  findBlocker(port: string): string | undefined {
    return this.findNadBlocker(port) ?? this.#findStackBlocker(port) ?? this.#findVirtualFunctionBlocker(port);
  }

  #findStackBlocker(port: string): string | undefined {
    const [bond, bridge, stackNames] = [this.findBond(port), this.findBridge(port), this.#listStackNames(port)];
    const links = [...this.graph.interfaces.values()];
    const addressedInterface =
      this.#addressedInterfaceByPort.get(port) ??
      links.find(({ name, addresses }) => stackNames.includes(name) && addresses.length > 0);
    if (addressedInterface)
      return `${port} carries the node's own address ${addressedInterface.addresses[0]}, on ${addressedInterface.name}`;
    const subInterface = links.find(({ vlan, baseInterface }) =>
      stackNames.includes(vlan?.parent ?? baseInterface ?? ''),
    );
    if (subInterface) return `${port} carries the sub-interface ${subInterface.name}`;
    if (bond && !this.graph.interfaces.get(bond.name)?.bond) return `${port} is in the OVS bond ${bond.name}`;
    if (!bridge || bridge === this.targetBridge) return undefined;
    const isUnused = !bridge.isOvs && bridge.ports.length === 1 && !this.#nadUses.bridges.has(bridge.name);
    return isUnused ? undefined : `${port} belongs to bridge ${bridge.name}, which is in use`;
  }

  #findVirtualFunctionBlocker(port: string): string | undefined {
    for (const name of this.graph.interfaces.get(port)?.virtualFunctions ?? []) {
      if (!name || !this.graph.interfaces.has(name))
        return `${port} has a virtual function that is assigned to workloads`;
      const controller = this.findBond(name) ?? this.findBridge(name);
      const blocker = this.#findStackBlocker(name) ?? (controller && `${name} is a port of ${controller.name}`);
      if (blocker) return `${port} has the virtual function ${name}, and ${blocker}`;
    }
    return undefined;
  }
}
