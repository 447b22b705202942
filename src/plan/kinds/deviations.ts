import { CNI_KINDS, getPluginConfig } from '../../model/cni.ts';
import { getUnfencedBridge } from '../../model/fence.ts';
import { getNadTraits } from '../../model/nad-traits.ts';
import { KEY, type Nad } from '../../model/nad.ts';
import { matchesRecordedValue } from '../../model/options-record.ts';
import type { Options } from '../../model/options.ts';
import type { NetworkSettings } from '../../model/settings.ts';
import { KINDS } from './index.ts';

export interface Deviation {
  key: string;
  actual: unknown;
  configured: unknown;
}

/** Returns the keys in which `nad` differs from the configuration, ignoring values set by a fence, isolation or placement. */
export function findDeviations(nad: Nad, network: NetworkSettings, options: Options): Deviation[] {
  const { type, cniVersion, name, vlan, vlanID, netAttachDefName, topology, ...plugin } =
    getPluginConfig(nad.cni) ?? {};
  if (nad.link.kind !== network.type) return [{ key: 'type', actual: type, configured: CNI_KINDS[network.type].type }];
  const { fenced, isolated, placedOn } = getNadTraits(nad);
  const actual: Options = {
    ...plugin,
    bridge: getUnfencedBridge(nad),
    resourceName: nad.annotations[KEY.resourceName],
  };
  const kind = KINDS[network.type];
  const configured: Record<string, unknown> = {
    ...options,
    ...kind.getNodeNetworkKeys(network),
    resourceName: kind.getDefaultResource(network),
  };
  if (fenced ?? placedOn) configured.resourceName = actual.resourceName;
  if (isolated) configured.portIsolation = true;
  return Object.keys({ ...actual, ...configured })
    .filter((key) => !matchesRecordedValue(actual[key], configured[key]))
    .sort()
    .map((key) => ({ key, actual: actual[key], configured: configured[key] }));
}
