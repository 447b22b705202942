// The fence, rebind, isolation, placement and tuning state of a managed NAD, derived from the NAD alone.
import { getPluginConfig } from './cni.ts';
import { isFenced } from './fence.ts';
import { formatList } from './list.ts';
import { KEY, type Nad } from './nad.ts';
import { getNadPlacement } from './placement.ts';

/** Whether `prune` has approved the deletion of `nad`. */
export const hasPruneApproval = (nad: Nad): boolean => KEY.pruneApproved in nad.annotations;

export interface NadTraits {
  fenced?: true;
  /** The AAEP of the NAD's original binding, if the NAD was rebound. */
  passedFrom?: string;
  isolated?: true;
  /** The AAEPs that carry the NAD's network, if placement excludes the nodes of the other monitored AAEPs. */
  placedOn?: readonly string[];
}

export function getNadTraits(nad: Nad): NadTraits {
  const { [KEY.reboundFrom]: passedFrom, [KEY.isolated]: isolated } = nad.annotations;
  return {
    fenced: isFenced(nad) || undefined,
    passedFrom,
    isolated: (isolated !== undefined && getPluginConfig(nad.cni)?.portIsolation === true) || undefined,
    placedOn: getNadPlacement(nad)?.aaeps,
  };
}

/** Returns one sentence for each trait that is set. */
export const describeTraits = ({ fenced, passedFrom, isolated, placedOn }: NadTraits): string[] =>
  [
    fenced && 'It is fenced: its VLAN belongs to another EPG or an L3Out, so no VM can start on it or migrate.',
    passedFrom && `It was created for AAEP ${passedFrom}, and was rebound when its EPG moved.`,
    isolated && 'Its EPG is isolated, so it has portIsolation.',
    placedOn &&
      `Its VMs are excluded from the nodes of every monitored AAEP${placedOn.length > 0 ? ` but ${formatList(placedOn)}` : ''}.`,
  ].filter((sentence): sentence is string => Boolean(sentence));
