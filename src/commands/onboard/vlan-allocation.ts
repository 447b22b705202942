import { formatEpgLabel } from '../../model/dn.ts';
import { formatList } from '../../model/list.ts';
import { formatNumberRanges } from '../../model/vlan-use.ts';
import type { OnboardSurvey } from '../../observe/onboard/survey.ts';
import { formatCount } from '../../observe/messages.ts';
import type { PoolOverlaps } from './pool-overlaps.ts';
import type { VlanInventory } from './vlans.ts';

export interface AllocationRequest {
  /** The DNs of the wave's EPGs that need a new VLAN. */
  wave: readonly string[];
  /** The plan's own VLANs, by the EPG's DN. */
  planned: ReadonlyMap<string, number>;
  vmmDomain?: string;
  /** If set, only these VLANs may be allocated. */
  vlans?: ReadonlySet<number>;
}

/**
 * The candidate allocation queues, largest first. An EPG's index does not depend on which EPGs are in `wave`:
 * EPGs outside VMware are appended to the largest queue, so they shift no other index.
 */
function buildAllocationQueues(
  { portGroups }: OnboardSurvey,
  epgsNeedingVlan: readonly string[],
  { wave, vmmDomain }: AllocationRequest,
): string[][] {
  const vmwareEpgs = new Set([...portGroups.values()].flat().map(({ epg }) => epg));
  const domainEpgs = new Set(portGroups.get(vmmDomain ?? '')?.map(({ epg }) => epg));
  const vmwareQueue = epgsNeedingVlan.filter((epg) => vmwareEpgs.has(epg));
  const otherQueue = wave.every((epg) => vmwareEpgs.has(epg))
    ? []
    : epgsNeedingVlan.filter((epg) => !vmwareEpgs.has(epg));
  return [
    [...vmwareQueue, ...otherQueue],
    ...(vmmDomain ? [epgsNeedingVlan.filter((epg) => domainEpgs.has(epg))] : []),
  ];
}

/** Removes and returns the first of `candidates` that is outside the overlaps of `epg`, or else the first. */
function takePreferredVlan(candidates: number[], epg: string, overlaps: PoolOverlaps): number | undefined {
  return candidates.splice(Math.max(0, candidates.findIndex(overlaps.createOutsidePredicate(epg))), 1)[0];
}

/** Reorders `vlans` so that each of `epgs`, in turn, has its preferred VLAN at its own index. */
function orderByPreference(vlans: readonly number[], epgs: Iterable<string>, overlaps: PoolOverlaps): number[] {
  const remainingVlans = [...vlans];
  const preferredVlans = [...epgs].flatMap((epg) => takePreferredVlan(remainingVlans, epg, overlaps) ?? []);
  return [...preferredVlans, ...remainingVlans];
}

/**
 * Allocates new VLANs so that waves planned from the same fabric state do not overlap. Every EPG that needs a VLAN
 * has an index in one queue, whether or not it is in the wave, and gets the free VLAN at that index. Applying a wave
 * removes its EPGs and its VLANs together, so the remaining EPGs keep their allocations.
 */
export function allocateVlans(
  vlans: VlanInventory,
  request: AllocationRequest,
): { allocated: Map<string, number>; warnings: string[] } {
  const { wave, planned } = request;
  const { survey, overlaps } = vlans;
  const allowedVlans = vlans.free.filter((vlan) => request.vlans?.has(vlan) ?? true);
  // EPGs with an overlap come first, because fewer VLANs suit them.
  const compareByOverlap = (a: string, b: string): number =>
    Number(overlaps.hasOverlap(b)) - Number(overlaps.hasOverlap(a));
  const epgsNeedingVlan = [...survey.epgs]
    .flatMap(([epg, settings]) => (settings.isMicroSegmented || vlans.choose(epg) ? [] : epg))
    .sort(compareByOverlap);
  const queues = buildAllocationQueues(survey, epgsNeedingVlan, request);
  const queue = queues.find(({ length }) => length <= allowedVlans.length) ?? [];
  const reservingEpgs = epgsNeedingVlan.length <= allowedVlans.length ? epgsNeedingVlan : [];
  const freeVlans = orderByPreference(allowedVlans, new Set([...queue, ...reservingEpgs]), overlaps);
  const queueIndexes = new Map(queue.map((epg, index) => [epg, index]));
  const [allocated, usedVlans] = [new Map<string, number>(), new Set(planned.values())];
  const assignVlan = (epg: string, vlan: number | undefined): unknown =>
    vlan && allocated.set(epg, vlan) && usedVlans.add(vlan);

  // With enough free VLANs, the stride also skips the indexes of EPGs that are only in another wave's queue.
  const stride = 2 * epgsNeedingVlan.length <= freeVlans.length ? epgsNeedingVlan.length : queue.length;
  for (const epg of wave) {
    // If the plan uses the VLAN at the EPG's index, each step of `stride` leads to an index that no other EPG has.
    const candidates: number[] = [];
    for (let index = queueIndexes.get(epg) ?? Infinity; index < freeVlans.length; index += stride)
      candidates.push(freeVlans[index] ?? 0);
    assignVlan(
      epg,
      takePreferredVlan(
        candidates.filter((vlan) => !usedVlans.has(vlan)),
        epg,
        overlaps,
      ),
    );
  }
  const allocatedByIndexCount = allocated.size;
  const remainingVlans = [...freeVlans.slice(queue.length), ...freeVlans.slice(0, queue.length)].filter(
    (vlan) => !usedVlans.has(vlan),
  );
  for (const epg of wave.toSorted(compareByOverlap))
    if (!allocated.has(epg)) assignVlan(epg, takePreferredVlan(remainingVlans, epg, overlaps));

  const [largestQueue = []] = queues;
  const hasShortage = allocated.size > allocatedByIndexCount || (allocatedByIndexCount > 0 && queue !== largestQueue);
  const isOnlyWave = largestQueue.every((epg) => planned.has(epg) || allocated.has(epg));
  const plannedVlans = new Set(planned.values());
  const planConflicts = queue.flatMap((epg, index) =>
    plannedVlans.has(freeVlans[index] ?? 0) && !planned.has(epg) && !allocated.has(epg)
      ? `${freeVlans[index]} to ${formatEpgLabel(epg)}`
      : [],
  );
  const otherWaveVlans = new Set(freeVlans.slice(queue.length, reservingEpgs.length));
  const overlappingVlans = [...allocated.values()].filter((vlan) => otherWaveVlans.has(vlan));
  const warnings = [
    allocated.size > 0 &&
      `VLAN ${formatNumberRanges([...allocated.values()].sort((a, b) => a - b))}: not reserved. A VLAN that no plan fixes may differ when you print the wave again. To fix it, save -o csv and pass that to --plan.`,
    overlappingVlans.length > 0 &&
      `A wave of EPGs outside VMware may also be allocated VLAN ${formatList(overlappingVlans.map(String))}. Apply this wave before you print that one.`,
    hasShortage &&
      !isOnlyWave &&
      `There are too few VLANs for all waves: ${freeVlans.length} free, for ${formatCount(largestQueue.length, 'EPG')}. Another wave may be allocated the same VLANs, so apply this one before you print the next.`,
    planConflicts.length > 0 &&
      `A wave that is printed without this plan may allocate VLAN ${formatList(planConflicts)}. Keep all waves in one plan, or apply this one before you print the next.`,
  ];
  return { allocated, warnings: warnings.filter((warning) => warning !== false) };
}
