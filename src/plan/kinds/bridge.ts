import { CNI_KINDS, getPluginConfig, replacePluginConfig } from '../../model/cni.ts';
import { FENCE_PREFIX, hasFencedBridge } from '../../model/fence.ts';
import { KEY, type Nad } from '../../model/nad.ts';
import { findOptionConflicts } from '../../model/options.ts';
import { BRIDGE_PREFIX } from '../../model/placement.ts';
import type { BridgeNetwork } from '../../model/settings.ts';
import { formatTimestamp } from '../../model/time.ts';
import { withAnnotations } from '../changes.ts';
import { CNI_VERSION, type NadKind } from './kind.ts';

const buildConfigWithBridge = ({ cni }: Nad, bridge: string | undefined): string =>
  JSON.stringify(replacePluginConfig(cni, { ...getPluginConfig(cni), bridge }));

const getBridgeResource = (settings: BridgeNetwork, bridge = settings.bridge): string | undefined =>
  settings.bridgeResource ? BRIDGE_PREFIX + bridge : undefined;

export const bridgeKind: NadKind<BridgeNetwork> = {
  sharesNetwork: false,
  canIsolate: true,
  getNodeNetworkKeys: ({ bridge }) => ({ bridge }),
  getDefaultResource: getBridgeResource,

  render(settings, { name, vlan }, current) {
    // CNI silently creates a misspelled bridge with no uplink, so moving a NAD also requires replaces_bridge.
    const currentBridge = current?.bridge;
    const bridge =
      typeof currentBridge === 'string' && currentBridge !== '' && currentBridge !== settings.replacesBridge
        ? currentBridge
        : settings.bridge;
    return {
      fixedKeys: { cniVersion: CNI_VERSION, name, type: CNI_KINDS.bridge.type, bridge, vlan },
      resource: getBridgeResource(settings, bridge),
      warning:
        bridge === settings.bridge
          ? undefined
          : { reason: 'BridgeMismatch', bridge, configuredBridge: settings.bridge },
      validateOptions: (options) => findOptionConflicts(options, bridge).map(({ message }) => message),
    };
  },

  // Linux rejects a bridge name this long, and the pod's event quotes it. An invalid `vlan` or `type` would also fail,
  // but would leave pods stuck in Terminating.
  fence(nad, vlan, now) {
    const fenceBridgeName = `${FENCE_PREFIX}VLAN ${vlan} now belongs to another EPG`;
    if (nad.link.bridge === fenceBridgeName) return nad;
    const fenceAnnotations = { [KEY.formerBridge]: nad.link.bridge, [KEY.fencedAt]: formatTimestamp(now) };
    return {
      ...withAnnotations(nad, hasFencedBridge(nad) ? undefined : fenceAnnotations),
      config: buildConfigWithBridge(nad, fenceBridgeName),
    };
  },

  unfence(nad, network) {
    const formerBridge = nad.annotations[KEY.formerBridge];
    if (!hasFencedBridge(nad) && formerBridge === undefined && !(KEY.fencedAt in nad.annotations)) return nad;
    const cleared = withAnnotations(nad, { [KEY.formerBridge]: undefined, [KEY.fencedAt]: undefined });
    if (!hasFencedBridge(nad)) return cleared;
    const configuredBridge = network.type === 'bridge' ? network.bridge : undefined;
    return {
      ...cleared,
      config: buildConfigWithBridge(
        nad,
        formerBridge && !formerBridge.startsWith(FENCE_PREFIX) ? formerBridge : configuredBridge,
      ),
    };
  },
};
