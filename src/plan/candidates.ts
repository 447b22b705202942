// Collects each binding of the monitored AAEPs, with its EPG's namespaces and NADs.
import { type AllowRules, evaluateAllowRules } from '../model/allow.ts';
import {
  type Binding,
  getBindingKey,
  compareBindings,
  type EpgView,
  isDangling,
  parseEncapVlan,
} from '../model/fabric.ts';
import { getMonitoredAaeps, type MonitorState } from '../model/monitor.ts';
import { isManaged, KEY, type ManagedNad } from '../model/nad.ts';
import { type Namespace, type NamespaceList, parseNamespaceList } from '../model/namespace.ts';
import { compareByKey, filterOrReuse, EMPTY_LIST } from '../model/order.ts';
import type { PlanMemo } from './memo.ts';
import type { Candidate, PlanInput } from './types.ts';

/** An annotation can list hundreds of namespaces that get no NAD. Each would be a `Problem` to build and sort. */
const MAX_LISTED_REJECTIONS = 10;

/** An EPG has one NAD per namespace for each AAEP that it was ever bound to, and the rules compare them pairwise. */
const MAX_NADS_PER_EPG_AND_NAMESPACE = 100;

/** The candidates of one monitored AAEP that is visible in APIC. */
export interface AaepCandidates {
  byEpg: ReadonlyMap<string, Candidate>;
  /** Every binding whose EPG exists, annotated or not, sorted by DN. */
  byVlan: ReadonlyMap<number | undefined, readonly Binding[]>;
}

export interface Candidates {
  /** Sorted by AAEP name, as are `visibleAaeps` and `items`. */
  aaeps: ReadonlyMap<string, AaepCandidates>;
  visibleAaeps: readonly string[];
  items: readonly Candidate[];
  /** Monitored AAEPs whose read failed or has not finished. */
  unreadAaeps: readonly string[];
  /** The managed NADs, in no particular order. */
  nads: readonly ManagedNad[];
  /** Managed NADs beyond `MAX_NADS_PER_EPG_AND_NAMESPACE`, which are skipped. */
  excessNads: readonly ManagedNad[];
}

type Namespaces = PlanInput['namespaces'];

/** Namespaces by name. Most annotations list a single namespace, and share its `singletonList`. */
type NamespaceIndex = ReadonlyMap<string, Namespace & { singletonList: NamespaceList }>;

export const isNamespaceActive = (namespaces: Namespaces, name: string): boolean =>
  namespaces.get(name)?.phase === 'active';

export const getAllowRules = (monitor: MonitorState): AllowRules | undefined =>
  monitor.kind === 'present' ? monitor.allow : undefined;

/** Whether one NAD may serve an EPG's bindings on several AAEPs. An unparsable `naming` is treated as `readable`. */
export const canShareNads = ({ monitor }: PlanInput): boolean =>
  monitor.kind === 'present' && (monitor.naming ?? 'hashed') !== 'hashed';

/** Whether `allow` denies the NAD's namespace to its EPG. Any tenant can write such a NAD, so it is untrusted. */
export function isNadDisallowed(allow: AllowRules | undefined, namespaces: Namespaces, nad: ManagedNad): boolean {
  if (allow === undefined) return false;
  if (allow === 'unreadable') return nad.annotations[KEY.syncReason] === 'NamespaceNotAllowed';
  return !evaluateAllowRules({ allow }, nad.owner.epg, nad.namespace, namespaces.get(nad.namespace)?.labels).allowed;
}

/** Whether the binding meets every condition that is checked before VLAN ownership. */
export const isEligible = ({ rules }: PlanInput, { allowedNamespaces, vlan }: Candidate): boolean =>
  vlan !== undefined && vlan !== rules.kubeapiVlan && allowedNamespaces.length > 0;

export const findCandidate = ({ aaeps }: Candidates, { aaep, epg }: ManagedNad['owner']): Candidate | undefined =>
  aaeps.get(aaep)?.byEpg.get(epg);

export const listBindingsOnVlan = ({ aaeps }: Candidates, aaep: string, vlan: number): readonly Binding[] =>
  aaeps.get(aaep)?.byVlan.get(vlan) ?? EMPTY_LIST;

export const includesNamespace = (nads: readonly { namespace: string }[], namespace: string): boolean =>
  nads.some((nad) => nad.namespace === namespace);

function resolveNamespaces(
  epg: string,
  annotationValue: string,
  epgNads: readonly ManagedNad[],
  allow: AllowRules | undefined,
  namespaceIndex: NamespaceIndex,
): Pick<Candidate, 'namespaces' | 'allowedNamespaces' | 'truncatedCount'> {
  const listed = namespaceIndex.get(annotationValue)?.singletonList ?? parseNamespaceList(annotationValue);
  const allowedNamespaces = filterOrReuse(listed.valid, (name) => {
    if (!isNamespaceActive(namespaceIndex, name)) return false;
    // While `allow` is unparsable, the EPG's existing NADs indicate the namespaces where it was last allowed.
    if (allow === 'unreadable')
      return epgNads.some((nad) => nad.namespace === name && !isNadDisallowed(allow, namespaceIndex, nad));
    return evaluateAllowRules({ allow }, epg, name, namespaceIndex.get(name)?.labels).allowed;
  });
  const listedCount = listed.valid.length + listed.invalid.length;
  if (listedCount - allowedNamespaces.length <= MAX_LISTED_REJECTIONS)
    return { namespaces: listed, allowedNamespaces, truncatedCount: 0 };
  const invalid = listed.invalid.slice(0, MAX_LISTED_REJECTIONS / 2);
  const requiredNames = new Set([...allowedNamespaces, ...epgNads.map(({ namespace }) => namespace)]);
  let remainingCount = MAX_LISTED_REJECTIONS - invalid.length;
  const valid = listed.valid.filter((name) => requiredNames.has(name) || remainingCount-- > 0);
  return {
    namespaces: { valid, invalid },
    allowedNamespaces,
    truncatedCount: listedCount - valid.length - invalid.length,
  };
}

function buildCandidate(
  binding: Binding,
  epg: EpgView | undefined,
  epgNads: readonly ManagedNad[],
  allow: AllowRules | undefined,
  namespaceIndex: NamespaceIndex,
): Candidate {
  const annotationValue = epg?.isVisible ? epg.namespace : undefined;
  const resolved =
    annotationValue === undefined
      ? undefined
      : resolveNamespaces(binding.epg, annotationValue, epgNads, allow, namespaceIndex);
  return {
    binding,
    key: getBindingKey(binding),
    epg,
    namespaces: resolved?.namespaces,
    allowedNamespaces: resolved?.allowedNamespaces ?? EMPTY_LIST,
    truncatedCount: resolved?.truncatedCount ?? 0,
    vlan: parseEncapVlan(binding.encap),
    nads: filterOrReuse(epgNads, ({ owner }) => owner.aaep === binding.aaep),
    epgNads: filterOrReuse(epgNads, (nad) => !isNadDisallowed(allow, namespaceIndex, nad)),
  };
}

const isDefaultBinding = ({ dn }: Binding): boolean => dn.includes('/gen-default/rsfuncToEpg-[');

/** Indexes `bindings`. Of an EPG's bindings, the one under `gen-default` is effective, else the lowest DN. */
function indexBindings(bindings: readonly Binding[]): {
  effectiveBindings: Binding[];
  byVlan: AaepCandidates['byVlan'];
} {
  const sorted = bindings.toSorted(compareBindings);
  const byEpg = new Map<string, Binding>();
  for (const binding of sorted)
    if (!byEpg.has(binding.epg) || isDefaultBinding(binding)) byEpg.set(binding.epg, binding);
  return {
    effectiveBindings: [...byEpg.values()],
    byVlan: Map.groupBy(sorted, (binding) => (isDangling(binding) ? undefined : parseEncapVlan(binding.encap))),
  };
}

/**
 * Copies `liveNamespaces`, which the watch mutates. `_names` and `_values` are part of the memo key, so the same copy
 * is returned until a namespace changes.
 */
const buildNamespaceIndex = (liveNamespaces: Namespaces, _names: unknown[], _values: unknown[]): NamespaceIndex =>
  new Map(
    [...liveNamespaces].map(([name, { phase, labels }]) => [
      name,
      { phase, labels, singletonList: parseNamespaceList(name) },
    ]),
  );

function groupManagedNads(
  allNads: PlanInput['nads'],
): Pick<Candidates, 'nads' | 'excessNads'> & { nadsByEpg: Map<string, ManagedNad[]> } {
  const managed: ManagedNad[] = [];
  for (const nad of allNads.values()) if (isManaged(nad)) managed.push(nad);
  const nadsByEpg = Map.groupBy(managed, (nad) => nad.owner.epg);
  const excessNads = new Set<ManagedNad>();
  for (const group of nadsByEpg.values()) {
    if (group.length > 1) group.sort(compareByKey);
    if (group.length <= MAX_NADS_PER_EPG_AND_NAMESPACE) continue;
    const nadsByNamespace = [...Map.groupBy(group, ({ namespace }) => namespace).values()];
    for (const nad of nadsByNamespace.flatMap((nads) => nads.slice(MAX_NADS_PER_EPG_AND_NAMESPACE)))
      excessNads.add(nad);
    nadsByEpg.set(
      group[0]!.owner.epg,
      group.filter((nad) => !excessNads.has(nad)),
    );
  }
  return { nads: filterOrReuse(managed, (nad) => !excessNads.has(nad)), excessNads: [...excessNads], nadsByEpg };
}

export function collectCandidates({ monitor, fabric, ...cluster }: PlanInput, memo: PlanMemo): Candidates {
  const { nads, excessNads, nadsByEpg } = groupManagedNads(cluster.nads);
  const liveNamespaces = cluster.namespaces;
  const namespaces = memo.call(
    buildNamespaceIndex,
    liveNamespaces,
    [...liveNamespaces.keys()],
    [...liveNamespaces.values()],
  );
  const allow = getAllowRules(monitor);

  const aaeps = new Map<string, AaepCandidates>();
  const items: Candidate[] = [];
  for (const aaep of getMonitoredAaeps(monitor).toSorted()) {
    const view = fabric.aaeps.get(aaep);
    if (!view?.isVisible) continue;
    const { effectiveBindings, byVlan } = memo.call(indexBindings, view.bindings);
    const byEpg = new Map<string, Candidate>();
    for (const binding of effectiveBindings) {
      const { epg } = binding;
      const candidate = memo.call(
        buildCandidate,
        binding,
        fabric.areAnnotationsUnread ? undefined : fabric.epgs.get(epg),
        nadsByEpg.get(epg) ?? EMPTY_LIST,
        allow,
        namespaces,
      );
      byEpg.set(epg, candidate);
      items.push(candidate);
    }
    aaeps.set(aaep, { byEpg, byVlan });
  }
  return {
    aaeps,
    visibleAaeps: [...aaeps.keys()],
    items,
    nads,
    excessNads,
    unreadAaeps: getMonitoredAaeps(monitor).filter((aaep) => !fabric.aaeps.has(aaep)),
  };
}
