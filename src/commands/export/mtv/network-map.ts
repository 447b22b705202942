import { formatEpgLabel } from '../../../model/dn.ts';
import type { ReportedProblem } from '../../../model/health.ts';
import type { ObjectMetadata } from '../../../model/kubernetes.ts';
import { formatList } from '../../../model/list.ts';
import { selectNad, canUseNad, describeUnselectable, type NadAccessScope } from '../../../model/nad-selection.ts';
import { isManaged, KEY, type ManagedNad, type Nad } from '../../../model/nad.ts';
import { isNamespaceName, parseNamespaceList } from '../../../model/namespace.ts';
import { compareText } from '../../../model/order.ts';
import { NAD_REASONS, type Reason } from '../../../model/reason.ts';
import type { PortGroupReference, SourceResolver } from './sources.ts';

/** The warning reasons with which a migrated VM may have no network, or the wrong one. */
const CONNECTIVITY_REASONS: Reason[] = [
  'PartlyAttached',
  'VlanAmbiguous',
  'UntaggedBinding',
  'PrivateVlan',
  'DomainMissing',
  'VlanNotInPool',
  'EpgShutDown',
  'BridgeDomainMissing',
  'FabricFault',
];

export interface MtvReference {
  namespace: string;
  name: string;
}

export interface NetworkMapRequest {
  name: string;
  source: MtvReference;
  destination: MtvReference;
}

export interface NetworkMap {
  apiVersion: string;
  kind: 'NetworkMap';
  metadata: ObjectMetadata<'namespace'>;
  spec: {
    provider: { source: MtvReference; destination: MtvReference };
    map: { source: PortGroupReference; destination: MtvReference & { type: 'multus' } }[];
  };
}

/** An EPG's NAD with its warnings, or the reason why it has no NAD. */
export type MapDestination = { nad: Nad; warnings: string[] } | string;

/**
 * Resolves the EPGs that are published to the workload's namespace, by DN. An EPG without any NAD is known only from
 * the monitor's `problems` and APIC's `annotations`.
 */
export function resolveDestinations(
  nads: readonly Nad[],
  problems: readonly ReportedProblem[],
  annotations: ReadonlyMap<string, string>,
  workload: NadAccessScope,
): { destinations: Map<string, MapDestination>; knownEpgs: string[] } {
  const nadsByEpg = Map.groupBy(nads.filter(isManaged), ({ owner }) => owner.epg);
  const problemsByEpg = Map.groupBy(problems, ({ epg }) => epg);
  const knownEpgs = [...new Set([...nadsByEpg.keys(), ...problemsByEpg.keys(), ...annotations.keys()])].sort(
    compareText,
  );
  const destinations = new Map<string, MapDestination>();
  for (const epg of knownEpgs) {
    const epgProblems = problemsByEpg.get(epg) ?? [];
    const result = resolveNad(nadsByEpg.get(epg) ?? [], epgProblems, annotations.get(epg), workload);
    if (result)
      destinations.set(
        epg,
        typeof result === 'string' ? result : { nad: result, warnings: listConnectivityWarnings(result, epgProblems) },
      );
  }
  return { destinations, knownEpgs };
}

/** Maps by EPG, never by VLAN, because a port group's VLAN is from another pool. `messages` are shown to the user. */
export function buildNetworkMap(
  { name, source, destination }: NetworkMapRequest,
  destinations: ReadonlyMap<string, MapDestination>,
  resolveSource: SourceResolver,
): { networkMap: NetworkMap; messages: string[] } {
  const [map, warnings, unmapped] = [[] as NetworkMap['spec']['map'], [] as string[], [] as string[]];
  for (const [dn, result] of destinations) {
    const [epg, portGroup] = [formatEpgLabel(dn), resolveSource(dn)];
    if (typeof portGroup === 'string') unmapped.push(`Not mapped: ${epg}: ${portGroup}`);
    else if (typeof result === 'string') unmapped.push(`Not mapped: ${epg}: ${result}`);
    else {
      const { namespace, name } = result.nad;
      map.push({ source: portGroup, destination: { type: 'multus', namespace, name } });
      warnings.push(...result.warnings.map((warning) => `Warning: ${epg}: ${warning}`));
    }
  }
  const networkMap: NetworkMap = {
    apiVersion: 'forklift.konveyor.io/v1beta1',
    kind: 'NetworkMap',
    metadata: { name, namespace: source.namespace },
    spec: { provider: { source, destination }, map },
  };
  return { networkMap, messages: [...warnings, ...unmapped] };
}

/** Returns the NAD, the reason why there is none, or undefined if the EPG is not published to the workload's namespace. */
function resolveNad(
  nads: ManagedNad[],
  problems: ReportedProblem[],
  annotation: string | undefined,
  workload: NadAccessScope,
): Nad | string | undefined {
  const usable = nads.filter((nad) => canUseNad(workload, nad));
  const choice = selectNad(usable, workload.namespace);
  if (choice.kind === 'chosen') return choice.nad;
  if (choice.kind === 'ambiguous') {
    const keys = choice.keys.join(', ') || 'their config';
    return `Its NADs ${formatList(choice.candidates.map(({ key }) => key))} differ in ${keys}.`;
  }
  const [stale] = usable;
  if (stale) return `Its NAD ${stale.key} is ${describeUnselectable(stale)}.`;
  const usableNamespaces = [workload.namespace, ...workload.globalNamespaces];
  // An annotation without a valid namespace may have been intended for any namespace.
  const problem = problems.find(
    ({ namespace }) => usableNamespaces.includes(namespace) || (nads.length === 0 && !isNamespaceName(namespace)),
  );
  if (problem) return `It has no NAD (${problem.reason}). ${problem.message}`;
  const annotatedNamespaces = parseNamespaceList(annotation ?? '').valid;
  if (annotatedNamespaces.some((name) => usableNamespaces.includes(name)))
    return 'It is annotated, and has no NAD. vmm-lite explain says why.';
  return undefined;
}

/** Warning messages are in the monitor's status. Without permission to read it, the NAD's annotation provides the reasons. */
function listConnectivityWarnings(nad: Nad, problems: ReportedProblem[]): string[] {
  const reasons = [...(nad.annotations[KEY.warnings]?.split(',') ?? []), ...problems.map(({ reason }) => reason)];
  return CONNECTIVITY_REASONS.filter((reason) => reasons.includes(reason)).map(
    (reason) =>
      `${reason}. ${problems.find((problem) => problem.reason === reason)?.message ?? NAD_REASONS[reason].remedy}`,
  );
}
