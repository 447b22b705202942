// A model of NMState and of a node's traffic. It shares no code with `export nmstate`.

const SAMPLE_VLANS = [1, 7, 100, 150, 3967, 4001];

const isBridge = ({ type }) => type.endsWith('-bridge');
const findInterface = (interfaces, name) =>
  interfaces.find((entry) => entry.name === name && entry.type !== 'ovs-bridge');
const listMembers = (entry) => entry['link-aggregation']?.port ?? entry.bridge?.port.map(({ name }) => name) ?? [];
const findController = (interfaces, name) => interfaces.find((entry) => listMembers(entry).includes(name));

function removeMembers(entry, names) {
  const { 'link-aggregation': bond, bridge } = entry;
  if (bond) bond.port = bond.port.filter((name) => !names.includes(name));
  if (bridge) bridge.port = bridge.port.filter(({ name }) => !names.includes(name));
}

/** Returns `interfaces` after NMState has applied `desiredInterfaces`. */
export function applyDesiredState(interfaces, desiredInterfaces) {
  const result = structuredClone(interfaces);
  for (const desired of structuredClone(desiredInterfaces)) {
    for (const entry of result)
      removeMembers(entry, desired.state === 'absent' ? [desired.name] : listMembers(desired));
    const current = result.find(({ name, type }) => name === desired.name && type === desired.type);
    const [currentBond, desiredBond] = [current?.['link-aggregation'], desired['link-aggregation']];
    if (desiredBond && currentBond?.mode === desiredBond.mode) desiredBond.options ??= currentBond.options;
    if (current) Object.assign(current, desired);
    else result.push(desired);
  }
  return result.filter(({ state }) => state !== 'absent');
}

/** Describes every device between the interface `name` and the cables. */
function describePath(interfaces, name) {
  const entry = findInterface(interfaces, name);
  if (!entry) return `missing ${name}`;
  const controller = findController(interfaces, name);
  const describeAll = (names) => names.map((member) => describePath(interfaces, member)).sort();
  const physicalFunction = interfaces.find(({ ethernet }) =>
    ethernet?.['sr-iov']?.vfs.some((vf) => vf['iface-name'] === name),
  );
  const lowerNames = {
    vlan: () => [entry.vlan['base-iface']],
    ethernet: () => (physicalFunction ? [physicalFunction.name] : []),
    'ovs-interface': () => listMembers(controller).filter((member) => member !== name),
  }[entry.type]?.();
  const { mode, options } = entry['link-aggregation'] ?? {};
  const settings = JSON.stringify({ controller: controller?.name, mode, options });
  return `${name}${settings}(${describeAll(lowerNames ?? listMembers(entry))})`;
}

function listVlanPaths(interfaces, bridge) {
  return bridge.bridge.port.flatMap(({ name, vlan: settings }) => {
    const isTagged = (vlan) =>
      settings?.['trunk-tags'].some(
        ({ id, 'id-range': range }) => id === vlan || (range?.min <= vlan && vlan <= range.max),
      ) ?? bridge.type === 'ovs-bridge';
    const labels = [...SAMPLE_VLANS.filter(isTagged), ...(settings?.tag ? [`untagged ${settings.tag}`] : [])];
    return name === bridge.name ? [] : labels.map((label) => `VLAN ${label}: ${describePath(interfaces, name)}`);
  });
}

/** Lists the path of each address, sub-interface, bridged VLAN, and of each of `nadDevices` that exists. */
export function listTrafficPaths(interfaces, nadDevices: string[]) {
  const isEndpoint = (entry) => entry.ipv4?.address || entry.type === 'vlan' || nadDevices.includes(entry.name);
  return new Set<string>([
    ...interfaces.filter(isEndpoint).map(({ name }) => describePath(interfaces, name)),
    ...interfaces.filter(isBridge).flatMap((bridge) => listVlanPaths(interfaces, bridge)),
  ]);
}
