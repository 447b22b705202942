import type { Finding } from '../../model/findings/finding.ts';
import type { Nad, NadContent } from '../../model/nad.ts';
import type { Options } from '../../model/options.ts';
import type { NetworkSettings } from '../../model/settings.ts';

export const CNI_VERSION = '0.3.1';

/** The EPG, VLAN and NAD for which a config is rendered. */
export interface NadTarget {
  /** The EPG's DN. */
  epg: string;
  /** The AAEP after which a localnet's network is named. */
  networkAaep: string;
  vlan: number;
  namespace: string;
  name: string;
}

export interface RenderedConfig {
  /** The keys of the config that are not options. */
  fixedKeys: Options;
  /** The node resource that a workload on this NAD requires, ignoring placement. */
  resource?: string;
  warning?: Finding;
  /** Returns the validation errors for `options`. */
  validateOptions: (options: Options) => string[];
}

/** The behavior that differs between a bridge NAD and a localnet NAD. */
export interface NadKind<Settings = NetworkSettings> {
  /** Whether NADs with the same config `name` form one network, whose configs must match and are immutable in use. */
  sharesNetwork: boolean;
  /** Whether the option `portIsolation` can isolate workloads on the same node. */
  canIsolate: boolean;
  /** `current` is the NAD's config, or `undefined` if it has none or one of another kind. */
  render(settings: Settings, target: NadTarget, current: Options | undefined): RenderedConfig;
  /** Returns the config keys that name the configured bridge or physical network. */
  getNodeNetworkKeys(settings: Settings): Options;
  /** Returns the `resource` that a new NAD is rendered with. */
  getDefaultResource(settings: Settings): string | undefined;
  /** Returns `nad` changed so that no new workload can start on it, or `nad` itself if it is already fenced. */
  fence(nad: Nad, vlan: number, now: number): NadContent;
  /** Returns `nad` without this kind's fence and fence annotations, or `nad` itself if it has none. */
  unfence(nad: Nad, network: NetworkSettings): NadContent;
}
