import { parseVlan } from './fabric.ts';
import { KEY, type Nad } from './nad.ts';
import { parseTimestamp } from './time.ts';
import { isPodCreatedAtOrBefore, type Consumer } from './usage.ts';

export const getAnnotatedVlan = (nad: Nad): number | undefined => parseVlan(nad.annotations[KEY.vlan]);

/** Returns the VLAN to which `nad` attaches a workload. */
export const getNadVlan = (nad: Nad): number | undefined => nad.link.vlan ?? getAnnotatedVlan(nad);

/** Pods created at or before `changedAt` are on one of `vlans`. There are several only if the VLAN changed again while newer pods ran. */
export interface PreviousVlans {
  vlans: number[];
  changedAt: number;
}

/** Anyone who can edit the NAD can extend its list of previous VLANs, and each entry can add a problem to the status. */
const MAX_PREVIOUS_VLANS = 16;

export function getPreviousVlans({ annotations }: Nad): PreviousVlans | undefined {
  const changedAt = parseTimestamp(annotations[KEY.vlanChangedAt]);
  if (changedAt === undefined) return undefined;
  const items = (annotations[KEY.previousVlan] ?? '').split(',').slice(-MAX_PREVIOUS_VLANS);
  const vlans = items.flatMap((text) => parseVlan(text) ?? []);
  return vlans.length > 0 ? { vlans, changedAt } : undefined;
}

export const findPodsOnPreviousVlan = ({ changedAt }: PreviousVlans, consumers: readonly Consumer[]): Consumer[] =>
  consumers.filter((consumer) => isPodCreatedAtOrBefore(consumer, changedAt));
