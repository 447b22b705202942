import assert from 'node:assert/strict';
import type { Kernel } from './kernel.ts';

export interface Guest {
  /** The name of the guest's network namespace. Its interface there is `net1`. */
  name: string;
  address: string;
}

let namespaceCount = 0;

/**
 * A node and its leaf, each in a network namespace. The node's bridge has a trunk uplink with VLAN 1 untagged, as
 * NMState configures it. The leaf learns MAC addresses per VLAN. All hosts share a subnet, so only VLANs isolate them.
 */
export class Network {
  readonly #node = `node${++namespaceCount}`;
  readonly #leaf = `leaf${namespaceCount}`;
  #hostCount = 0;
  readonly kernel: Kernel;
  readonly plugins: string;

  constructor(kernel: Kernel, plugins: string) {
    this.kernel = kernel;
    this.plugins = plugins;
  }

  async build(bridge = 'br-vm') {
    const bridgeScripts = [
      [this.#node, bridge, 'uplink'],
      [this.#leaf, 'leaf', 'port'],
    ].map(
      ([ns, name, port]) => `
      ip -n ${ns} link add ${name} mtu 9000 up type bridge vlan_filtering 1 mcast_snooping 0
      ip -n ${ns} link set ${port} mtu 9000 master ${name} up
      bridge -n ${ns} vlan add dev ${port} vid 2-299
      bridge -n ${ns} vlan add dev ${port} vid 4094`,
    );
    await this.kernel.run(`
      ip netns add ${this.#node}; ip netns add ${this.#leaf}
      ip -n ${this.#node} link add uplink type veth peer name port netns ${this.#leaf}
      ${bridgeScripts.join('')}`);
    return this;
  }

  remove() {
    return this.kernel.run('ip -all netns delete');
  }

  /** Calls CNI ADD on the plugin that `config` names, as Multus does for a new pod. */
  async tryAttach(config: string) {
    const guest = this.#allocateHost();
    await this.kernel.run(`ip netns add ${guest.name}`);
    return { guest, error: await this.#callPlugin('ADD', guest, config) };
  }

  /** Calls CNI DEL, as Multus does when a pod terminates. Returns the plugin's error, if any. */
  detach(guest: Guest, config: string) {
    return this.#callPlugin('DEL', guest, config);
  }

  /** Returns the interface names of `guest`, or of the node if it is omitted. */
  async listInterfaces(guest?: Guest): Promise<string[]> {
    const links = JSON.parse(await this.kernel.run(`ip -n ${guest?.name ?? this.#node} -json link show`));
    return links.map(({ ifname }) => ifname);
  }

  async #callPlugin(command: 'ADD' | 'DEL', guest: Guest, config: string) {
    const env = `CNI_COMMAND=${command} CNI_CONTAINERID=${guest.name} CNI_NETNS=/run/netns/${guest.name} CNI_IFNAME=net1`;
    const { ok, output } = await this.kernel.tryRun(`
      inside ${this.#node} env ${env} CNI_PATH='${this.plugins}' '${this.plugins}/${JSON.parse(config).type}' \\
        < '${this.kernel.write(`${guest.name}.json`, config)}'`);
    return ok ? undefined : output;
  }

  /** Like `tryAttach`, but asserts success, brings the guest's link up and assigns its address. */
  async attach(config: string) {
    const { guest, error } = await this.tryAttach(config);
    assert.equal(error, undefined);
    await this.#startHost(guest);
    return guest;
  }

  /** Adds an external server on a leaf access port in `vlan`. */
  async addServer(vlan: number) {
    const server = this.#allocateHost();
    await this.kernel.run(`
      ip netns add ${server.name}
      ip -n ${this.#leaf} link add ${server.name} mtu 9000 type veth peer name net1 mtu 9000 netns ${server.name}
      ip -n ${this.#leaf} link set ${server.name} master leaf up
      bridge -n ${this.#leaf} vlan del dev ${server.name} vid 1
      bridge -n ${this.#leaf} vlan add dev ${server.name} vid ${vlan} pvid untagged`);
    await this.#startHost(server);
    return server;
  }

  async getLink({ name }: Guest) {
    const [link] = JSON.parse(await this.kernel.run(`ip -n ${name} -json link show net1`));
    return { mac: link.address, mtu: link.mtu, isUp: link.flags.includes('UP') };
  }

  /** Sends a broadcast from `sender`, and returns those of `others` that received a frame meanwhile. */
  async findReceivers(sender: Guest, others: Guest[]) {
    const countCommands = others.map(({ name }) => `inside ${name} awk '/net1:/ { print $3 }' /proc/net/dev`);
    const broadcast = `inside ${sender.name} arping -q -U -c 1 -w 1 -I net1 ${sender.address}`;
    const received = (await this.kernel.run([...countCommands, broadcast, ...countCommands].join('\n'))).split('\n');
    return others.filter((_, index) => received[index] !== received[others.length + index]);
  }

  /** Sends a broadcast, and returns the VLANs in which the leaf learned the MAC of `guest`. Untagged is VLAN 1. */
  async listVlansAtLeaf(guest: Guest) {
    await this.findReceivers(guest, []);
    const { mac } = await this.getLink(guest);
    const learned = await this.kernel.run(`bridge -n ${this.#leaf} -json fdb show br leaf brport port dynamic`);
    return (JSON.parse(learned) as { mac: string; vlan: number }[])
      .filter((entry) => entry.mac === mac)
      .map((entry) => entry.vlan);
  }

  /** Pings with an IP packet of `size` bytes and returns its fragment count, 0 if unfragmented. Throws without a reply. */
  async countFragments(from: Guest, to: Guest, size: number) {
    const count = `inside ${from.name} awk '/^Ip: [0-9]/ { print $NF }' /proc/net/snmp`;
    const ping = `inside ${from.name} ping -c 1 -W 30 -s ${size - 28} ${to.address} > /run/ping`;
    const [before, after] = (await this.kernel.run([count, ping, count].join('\n'))).split('\n').map(Number);
    return after! - before!;
  }

  #allocateHost(): Guest {
    return { name: `host${++namespaceCount}`, address: `192.0.2.${++this.#hostCount}` };
  }

  /** Waits until all bridge ports are forwarding, which happens shortly after link up. */
  #startHost({ name, address }: Guest) {
    return this.kernel.run(`
      ip -n ${name} link set net1 up
      ip -n ${name} address add ${address}/24 dev net1
      while { bridge -n ${this.#node} link; bridge -n ${this.#leaf} link; } | grep -qv forwarding; do usleep 20000; done`);
  }
}
