// A fence prevents new workloads from attaching to a NAD whose VLAN was reassigned to another EPG.
import { KEY, type Nad } from './nad.ts';

/** The prefix of a fenced bridge NAD's `bridge` value. Linux rejects the value as too long for an interface name. */
export const FENCE_PREFIX = 'fenced by vmm-lite: ';

/** A fenced localnet NAD requests this resource, which no node advertises. */
export const FENCE_RESOURCE = 'aci.attachmentmonitor/fenced';

export const hasFencedBridge = ({ link }: Nad): boolean => link.bridge?.startsWith(FENCE_PREFIX) === true;
export const hasFencedResource = ({ annotations }: Nad): boolean => annotations[KEY.resourceName] === FENCE_RESOURCE;
export const isFenced = (nad: Nad): boolean => hasFencedBridge(nad) || hasFencedResource(nad);

/** Returns the bridge of a bridge NAD; for a fenced NAD, the bridge before the fence. */
export const getUnfencedBridge = (nad: Nad): string | undefined =>
  hasFencedBridge(nad) ? nad.annotations[KEY.formerBridge] : nad.link.bridge;
