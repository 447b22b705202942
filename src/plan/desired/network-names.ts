// Renaming a localnet network requires stopping its workloads, so it keeps its name when its NADs are rebound to
// another AAEP. One binding can therefore have several networks.
import { getNadVlan } from '../../model/nad-vlan.ts';
import { KEY, type ManagedNad } from '../../model/nad.ts';
import type { PlanMemo } from '../memo.ts';
import type { Assignment } from '../ownership/assignments.ts';
import { isReclaimable } from '../ownership/names.ts';
import type { Rebinds } from '../ownership/rebind.ts';

/** The NADs of a binding that form one localnet network. */
export interface NetworkGroup {
  /** The AAEP after which the network is named. */
  aaep: string;
  nads: readonly ManagedNad[];
  /** The NADs whose manual overrides the network uses: `nads`, or the binding's orphans if `nads` is empty. */
  referenceNads: readonly ManagedNad[];
  /** Whether the binding's new NADs join it. */
  acceptsNewNads: boolean;
}

const getNetworkAaep = ({ annotations, owner }: ManagedNad): string => annotations[KEY.networkAaep] ?? owner.aaep;

/** The common case: none of the EPG's NADs belongs or belonged to another binding. */
export const hasSingleNetwork = ({ candidate: { binding, epgNads } }: Assignment, rebinds: Rebinds): boolean =>
  epgNads.every((nad) => nad.owner.aaep === binding.aaep && getNetworkAaep(nad) === binding.aaep && !rebinds.has(nad));

export const buildSingleNetwork = ({ candidate, nads }: Assignment): NetworkGroup => ({
  aaep: candidate.binding.aaep,
  nads,
  referenceNads: nads.length > 0 ? nads : candidate.epgNads,
  acceptsNewNads: true,
});

export function groupByNetwork(
  { candidate, vlan, nads, missingNamespaces }: Assignment,
  rebinds: Rebinds,
  memo: PlanMemo,
): NetworkGroup[] {
  const { binding, epgNads } = candidate;
  const { aaep } = binding;
  const isOnOtherBinding = (nad: ManagedNad): boolean => nad.owner.aaep !== aaep || rebinds.has(nad);
  const otherNetworks = Map.groupBy(
    epgNads.filter((nad) => !nads.includes(nad) && isOnOtherBinding(nad) && nad.link.network !== undefined),
    getNetworkAaep,
  );
  // Another binding's NADs may already use this AAEP in their network name. An AAEP name cannot contain `#`.
  let unusedName = aaep;
  for (let suffix = 2; otherNetworks.has(unusedName); suffix++) unusedName = `${aaep}#${suffix}`;
  const isOnVlan = (nad: ManagedNad): boolean => getNadVlan(nad) === vlan;
  const chooseNetworkName = (nad: ManagedNad): string => {
    if (nad.link.network === undefined) return nad.link.kind === undefined ? getNetworkAaep(nad) : unusedName;
    const networkMembers = nads.filter((member) => getNetworkAaep(member) === getNetworkAaep(nad));
    return networkMembers.every(isOnVlan) || (otherNetworks.get(getNetworkAaep(nad)) ?? []).every(isOnVlan)
      ? getNetworkAaep(nad)
      : unusedName;
  };

  const byName = Map.groupBy(nads, chooseNetworkName);
  const isOwn = (nad: ManagedNad): boolean => !isReclaimable(memo, nad, binding);
  const orphans = epgNads.filter((nad) => !isOnOtherBinding(nad) && isOwn(nad));
  const referenceNad = nads.find(isOwn) ?? orphans[0];
  const newNadNetworkName = referenceNad ? chooseNetworkName(referenceNad) : unusedName;
  if (missingNamespaces.length > 0 && !byName.has(newNadNetworkName)) byName.set(newNadNetworkName, []);
  return [...byName].map(([name, members]) => ({
    aaep: name,
    nads: members,
    referenceNads: members.length > 0 ? members : orphans,
    acceptsNewNads: name === newNadNetworkName,
  }));
}
