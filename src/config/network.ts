import { DEFAULT_MTU, findOptionConflicts, withBridgeDefaults } from '../model/options.ts';
import type { BridgeNetwork, LocalnetNetwork, NetworkSettings } from '../model/settings.ts';
import { BRIDGE_OPTIONS } from './bridge-options.ts';
import type { VMM_LITE_CONFIG } from './keys.ts';
import { type Section, readSection } from './section.ts';
import type { ConfigSource } from './source.ts';

type VmmSection = Section<typeof VMM_LITE_CONFIG>;
type OptionsSection = Section<typeof BRIDGE_OPTIONS>;

const OPTION_KEYS = Object.keys(BRIDGE_OPTIONS) as (keyof typeof BRIDGE_OPTIONS)[];

export function readNetwork(vmm: VmmSection, optionsFile: ConfigSource | undefined): NetworkSettings {
  const options = optionsFile && readSection(optionsFile, [], BRIDGE_OPTIONS, 'rejected');
  // If `network_type` is invalid, the other keys determine the type.
  const isTypeInvalid = vmm.has('network_type') && !vmm.values.network_type;
  const isLocalnet = isTypeInvalid ? vmm.has('physical_network_name') : vmm.values.network_type === 'localnet';
  return isLocalnet ? readLocalnet(vmm, options) : readBridge(vmm, options);
}

function readBridge(vmm: VmmSection, section: OptionsSection | undefined): BridgeNetwork {
  const { bridge_name: bridge = '', replaces_bridge: replacesBridge, bridge_resource: bridgeResource } = vmm.values;
  vmm.require('bridge_name', 'the Linux bridge on the nodes');
  if (vmm.has('physical_network_name')) vmm.report('physical_network_name', 'needs network_type: localnet');
  if (replacesBridge === bridge) vmm.report('replaces_bridge', 'must name the previous bridge, not bridge_name itself');

  const configuredOptions = Object.fromEntries(
    Object.entries(section?.values ?? {}).filter(([, value]) => value !== undefined),
  );
  const options = withBridgeDefaults(configuredOptions);
  // An invalid option is already reported, so conflicts that involve it are skipped.
  const invalidKeys = OPTION_KEYS.filter((key) => section?.has(key) && !(key in section.values));
  for (const { key, other, message } of findOptionConflicts(options, bridge)) {
    if (!invalidKeys.some((invalidKey) => invalidKey === key || invalidKey === other)) section?.report(key, message);
  }
  return {
    type: 'bridge',
    bridge,
    ...(replacesBridge && { replacesBridge }),
    bridgeResource: bridgeResource ?? false,
    options,
  };
}

function readLocalnet(vmm: VmmSection, section: OptionsSection | undefined): LocalnetNetwork {
  vmm.require('physical_network_name', "the localnet's name in the nodes' OVN bridge mappings");
  for (const key of ['bridge_name', 'replaces_bridge', 'bridge_resource'] as const) {
    if (vmm.has(key)) vmm.report(key, 'does not apply to network_type: localnet; remove it');
  }
  for (const key of OPTION_KEYS) {
    if (key !== 'mtu' && section?.has(key))
      section.report(key, 'does not apply to network_type: localnet; only mtu does');
  }
  return {
    type: 'localnet',
    physicalNetwork: vmm.values.physical_network_name ?? '',
    options: { mtu: section?.values.mtu ?? DEFAULT_MTU },
  };
}
