import type { Kernel } from './kernel.ts';

const SERVER_ADDRESS = '192.0.2.1';
/** The two bond members, and a management port that is always up. */
const PHYSICAL_PORTS = ['eth0', 'eth1', 'mgmt'];

/** In a script, `node` and `leaf` are `ip` on either side, and `vlan` is `bridge vlan` on the node. */
const SHELL_HELPERS = `
  node() { ip -n node "$@"; }
  leaf() { ip -n leaf "$@"; }
  vlan() { bridge -n node vlan "$@"; }`;

const buildBondScript = (side: string) => `
  ${side} link add bond1 mtu 9000 type bond mode balance-xor miimon 20
  for port in eth0 eth1; do ${side} link set $port master bond1; done
  ${side} link set bond1 up`;

/** Converts to NMState's bridge port format, which omits VLAN 1, and all VLANs of a bridge without VLAN filtering. */
function toNmstateVlanConfig(entries = []) {
  const native = entries.find(({ flags = [], vlan }) => vlan !== 1 && flags.includes('Egress Untagged'));
  const tagged = entries.filter((entry) => entry !== native && entry.vlan !== 1);
  if (tagged.length === 0) return native && { mode: 'access', tag: native.vlan };
  const tags = tagged.map(({ vlan, vlanEnd }) =>
    vlanEnd ? { 'id-range': { min: vlan, max: vlanEnd } } : { id: vlan },
  );
  return { mode: 'trunk', 'trunk-tags': tags, 'enable-native': Boolean(native), tag: native?.vlan };
}

/** A node with the bond `bond1` and the bridge `br-vm`, cabled to a leaf that has a server on the NAD's VLAN. */
export class WiredNode {
  readonly kernel: Kernel;
  readonly plugins: string;

  constructor(kernel: Kernel, plugins: string) {
    this.kernel = kernel;
    this.plugins = plugins;
  }

  /** Runs the script `layout`, which connects the bridge to the bond, and attaches a guest with the bridge plugin. */
  async build(layout: string, nad: { vlan: number }) {
    const env = `CNI_COMMAND=ADD CNI_CONTAINERID=guest CNI_NETNS=/run/netns/guest CNI_IFNAME=net1 CNI_PATH='${this.plugins}'`;
    await this.runScript(`
      for name in node leaf guest server; do ip netns add $name; done
      for port in ${PHYSICAL_PORTS.join(' ')}; do node link add $port type veth peer name $port netns leaf; done
      node link set mgmt up; leaf link set mgmt up
      ${buildBondScript('node')}
      ${buildBondScript('leaf')}
      leaf link add fabric mtu 9000 up type bridge vlan_filtering 1 mcast_snooping 0
      leaf link set bond1 master fabric
      bridge -n leaf vlan add dev bond1 vid 2-299
      leaf link add server up master fabric type veth peer name net1 netns server
      bridge -n leaf vlan del dev server vid 1
      bridge -n leaf vlan add dev server vid ${nad.vlan} pvid untagged
      ip -n server address add ${SERVER_ADDRESS}/24 dev net1; ip -n server link set net1 up

      node link add br-vm mtu 9000 up type bridge vlan_filtering 1 mcast_snooping 0
      ${layout}
      inside node env ${env} '${this.plugins}/bridge' < '${this.kernel.write('nad.json', JSON.stringify(nad))}'
      ip -n guest address add 192.0.2.2/24 dev net1; ip -n guest link set net1 up`);
    return this;
  }

  runScript(script: string) {
    return this.kernel.run(`${SHELL_HELPERS}\n${script}`);
  }

  /** Whether a ping of `size` bytes from the guest to the server succeeds within `attemptCount` attempts. */
  async canReachServer(size: number, attemptCount: number) {
    const ping = `inside guest ping -c 1 -W 1 -s ${size - 28} ${SERVER_ADDRESS}`;
    return (await this.kernel.tryRun(`for try in $(seq ${attemptCount}); do ${ping} && exit; done; exit 1`)).ok;
  }

  /** Returns the kernel's link state in NodeNetworkState format, because NMState itself cannot run here. */
  async readCurrentState() {
    const links = JSON.parse(await this.kernel.run('ip -n node -details -json link'));
    const vlans = JSON.parse(await this.kernel.run('bridge -n node -compressvlans -json vlan'));
    const listPorts = (master) => links.filter((link) => link.master === master).map(({ ifname }) => ifname);
    const getTypeDetails = ({ ifname, link, flags, linkinfo: { info_kind: kind, info_data: data } = {} }) => {
      if (PHYSICAL_PORTS.includes(ifname))
        return { type: 'ethernet', driver: 'ice', ethernet: flags.includes('LOWER_UP') ? { speed: 10_000 } : {} };
      if (kind === 'bond') return { type: 'bond', 'link-aggregation': { mode: data.mode, port: listPorts(ifname) } };
      if (kind === 'vlan') return { type: 'vlan', vlan: { 'base-iface': link, id: data.id } };
      if (kind === 'veth') return { type: 'veth', veth: { peer: link } };
      if (kind !== 'bridge') return { type: 'unknown' };
      const getVlanConfig = (name) =>
        data.vlan_filtering && toNmstateVlanConfig(vlans.find((entry) => entry.ifname === name)?.vlans);
      return {
        type: 'linux-bridge',
        bridge: { port: listPorts(ifname).map((name) => ({ name, vlan: getVlanConfig(name) })) },
      };
    };
    // The NMState operator omits the workloads' veths.
    const reportedLinks = links.filter(({ ifname }) => !ifname.startsWith('veth'));
    const getLinkState = ({ flags }) => (flags.includes('UP') ? 'up' : 'down');
    return {
      interfaces: reportedLinks.map((link) => ({
        name: link.ifname,
        mtu: link.mtu,
        state: getLinkState(link),
        ...getTypeDetails(link),
      })),
    };
  }
}
