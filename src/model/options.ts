/** The tunable keys of a CNI configuration. */
export type Options = Readonly<Record<string, unknown>>;

export const DEFAULT_MTU = 1500;
/** The gateway interface is named `<bridge>.<vlan>`. Linux allows 15 characters, and a VLAN ID has up to 4 digits. */
const MAX_GATEWAY_BRIDGE_LENGTH = 10;

export function withBridgeDefaults(options: Options): Options {
  const needsInterface = options.ipam !== undefined || options.enabledad === true;
  return {
    mtu: DEFAULT_MTU,
    ...(!needsInterface && { disableContainerInterface: true }),
    preserveDefaultVlan: false,
    ...options,
  };
}

export interface OptionConflict {
  key: string;
  /** The option that `key` requires or excludes. */
  other?: string;
  message: string;
  /** Whether the bridge plugin fails with this combination. If false, only acc-provision rejects it. */
  failsInPlugin: boolean;
}

const OPTION_DEPENDENCIES = [
  ['isGateway', 'ipam'],
  ['ipMasq', 'ipam'],
  ['forceAddress', 'ipam'],
  ['isDefaultGateway', 'isGateway'],
  ['forceAddress', 'isGateway'],
  ['ipMasqBackend', 'ipMasq'],
] as const;

const EXCLUSIVE_OPTIONS = [
  { key: 'ipam', other: 'disableContainerInterface', failsInPlugin: true },
  { key: 'enabledad', other: 'disableContainerInterface', failsInPlugin: false },
  { key: 'hairpinMode', other: 'promiscMode', failsInPlugin: true },
] as const;

/** Returns the combinations in `options` that prevent a VM from starting or that acc-provision rejects. */
export function findOptionConflicts(options: Options, bridge: string): OptionConflict[] {
  const isEnabled = (key: string): boolean => {
    const value = options[key];
    // In CNI, `ipam: {}` means no IPAM.
    return typeof value === 'object' && value !== null ? Object.keys(value).length > 0 : Boolean(value);
  };
  const conflicts: OptionConflict[] = [];
  for (const [key, other] of OPTION_DEPENDENCIES) {
    if (isEnabled(key) && !isEnabled(other))
      conflicts.push({ key, other, message: `${key} needs ${other}`, failsInPlugin: false });
  }
  for (const { key, other, failsInPlugin } of EXCLUSIVE_OPTIONS) {
    if (isEnabled(key) && isEnabled(other))
      conflicts.push({ key, other, message: `${key} cannot be combined with ${other}`, failsInPlugin });
  }
  if (isEnabled('isGateway') && bridge.length > MAX_GATEWAY_BRIDGE_LENGTH) {
    const message = `isGateway needs a bridge name of at most ${MAX_GATEWAY_BRIDGE_LENGTH} characters`;
    conflicts.push({ key: 'isGateway', message, failsInPlugin: isEnabled('ipam') });
  }
  return conflicts;
}
